"""What a raster's file states about its bands and its nodata, and names that GDAL cannot take."""

import os
import shutil
from pathlib import Path

import numpy as np
import pytest
import rasterio
import shapely

import deixis
from deixis.imagery.rasters.read import read_picture
from tests.helpers import UTM, save_tiff
from tests.imagery.layers import save_layer

SHARE = "what share of the image is building?"


@pytest.mark.parametrize(
    ("names", "shown"),
    [
        (["Blue", "Green", "Red"], [3, 2, 1]),
        (["Coastal Blue", "blue", "green", "RedEdge", "red", "near infra-red"], [5, 3, 2]),
        (["SR_B2 (blue)", "Band_Green", "B4: RED", "NIR"], [3, 2, 1]),
        (["B02", "B03", "B04", "B08"], [3, 2, 1]),
        (["B2", "B3", "B4", "B8"], [3, 2, 1]),
        (["b1", "b2", "b3", "b4"], [1, 2, 3]),
        (["B", "G", "R"], [3, 2, 1]),
        (["NIR", "Red", "Green"], [1, 2, 3]),
        ([0.443, 0.49, 0.56, 0.665, 0.705], [4, 3, 2]),
    ],
)
def test_bands_are_shown_as_they_are_named(names, shown):
    path = save_tiff("b.tif", np.ones((4, 4, 1), np.uint8) * np.arange(1, len(names) + 1, dtype=np.uint8))
    with rasterio.open(path, "r+") as dataset:
        for band, name in enumerate(names, 1):
            if isinstance(name, str):
                dataset.set_band_description(band, name)
            else:
                dataset.update_tags(band, wavelength=name)
    assert read_picture(path).pixels[0, 0].tolist() == shown
    assert read_picture(path, [1, 1, 2]).pixels[0, 0].tolist() == [1, 1, 2]


def classes(name="m.tif", second=0, **profile):
    values = np.zeros((40, 40), np.uint8)
    values[:5], values[5:10] = 1, second
    return save_tiff(name, values, **{"nodata": 0} | profile)


@pytest.mark.parametrize("where", ["itself", "the same grid", "another grid"])
@pytest.mark.parametrize(
    ("legend", "second", "share"),
    [
        ("0=other,1=building", 0, 12.5),
        ("1=building", 0, 12.5),
        ("0=other,1=building,2=water", 2, 12.5),
        ("1=building,2=water", 2, 50),
        ("0=nodata,1=building,2=water", 2, 50),
    ],
)
def test_nodata_is_ground_where_it_is_a_class_or_a_masks_background(where, legend, second, share):
    scale = 2 if where == "another grid" else 1
    photo = np.full((40 * scale, 40 * scale, 3), 90, np.uint8)
    save_tiff("i.tif", photo, transform=UTM["transform"] @ rasterio.Affine.scale(1 / scale))
    mask = classes(second=second)
    assert deixis.segment(mask if where == "itself" else "i.tif", SHARE, land_cover=mask, legend=legend).answer == share


@pytest.mark.parametrize("where", [b"caf\xe9", b"caf\xe9/plain"])
def test_a_name_that_is_not_utf8(where):
    stem = os.fsdecode(where)
    try:
        Path(stem).parent.mkdir(exist_ok=True)
        shutil.move(classes(), f"{stem}.tif")
    except OSError:
        pytest.skip("this file system takes only UTF-8")
    save_layer("t.shp", [shapely.Point(5, 2)])
    for ending in ("shp", "shx", "dbf", "prj"):
        shutil.move(f"t.{ending}", f"{stem}.{ending}")
    result = deixis.segment(f"{stem}.tif", "how many trees are there?", layers={"tree": f"{stem}.shp"})
    assert (result.answer, (result.save("out") / "objects.gpkg").is_file()) == (1, True)
