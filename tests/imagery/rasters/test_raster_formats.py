"""Rasters as people have them, and the files that must not reach further than themselves."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pyproj
import pytest
import rasterio
import rasterio.shutil
import shapely
from PIL import Image
from rasterio.control import GroundControlPoint

import deixis
from deixis import notices
from deixis.imagery.rasters.confinement import confine, confined
from deixis.imagery.rasters.read import read_picture
from tests.helpers import ROOT, SHIPS, UTM, boxes_of, port_picture, save_tiff
from tests.imagery.layers import blank, save_layer

BOXES = [{"label": "ship", "xyxy": box} for box in SHIPS]
NOISE = np.random.default_rng(0).integers(0, 255, (200, 320, 3), np.uint8)


def placed(picture):
    return picture.georeference.crs.to_epsg(), picture.georeference.transform[:6]


@pytest.mark.parametrize(
    ("name", "driver"), [("a.jp2", "JP2OpenJPEG"), ("a.img", "HFA"), ("a.vrt", "VRT"), ("a.png", "PNG")]
)
def test_sixteen_bits_and_the_crs_survive_any_format(name, driver):
    source = save_tiff("a.tif", np.dstack([port_picture().astype(np.uint16) * 12]))
    rasterio.shutil.copy(source, name, driver, **({"reversible": "YES", "quality": 100} if "jp2" in name else {}))
    picture = read_picture(name)
    assert (picture.pixels == read_picture(source).pixels).all()
    assert placed(picture) == (32631, UTM["transform"][:6])


def test_control_points_place_an_image_and_a_poor_fit_is_reported():
    def read(error):
        corners = [(0, 0), (320, 0), (0, 200), (320, 200)]
        points = [GroundControlPoint(y, x, *UTM["transform"] @ (x + error * (x * y > 0), y)) for x, y in corners]
        with notices.collecting([]) as told:
            return read_picture(save_tiff("g.tif", port_picture(), transform=None, gcps=points)), told

    picture, told = read(0)
    assert (placed(picture), told) == ((32631, pytest.approx(UTM["transform"][:6], abs=1e-6)), [])
    assert "do not fit" in read(40)[1][0]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_a_drones_jpeg_is_placed_by_its_world_file_as_it_is_stored(encoding):
    exif, image = Image.Exif(), Image.fromarray(port_picture())
    exif[0x0112] = 6
    image.save("DJI.JPG", "MPO", save_all=True, append_images=[image.reduce(4)], exif=exif)
    Path("DJI.jgw").write_text("0.5\n0\n0\n-0.5\n500000.25\n4999999.75\n", encoding)
    Path("DJI.prj").write_text(rasterio.CRS.from_epsg(32631).to_wkt())
    picture = read_picture("DJI.JPG")
    assert (picture.size_wh, placed(picture)) == ((320, 200), (32631, UTM["transform"][:6]))


@pytest.mark.parametrize(
    ("kind", "fill"), [("float32", -999), ("float32", -3.4e38), ("int16", -32768), ("uint16", 65535)]
)
def test_a_fill_that_is_not_declared_is_no_data(kind, fill):
    values = (NOISE[..., 0] / 4 + 20).astype(kind)
    values[:, :40] = fill
    filled, tagged = read_picture(save_tiff("f.tif", values)), read_picture(save_tiff("t.tif", values, nodata=fill))
    assert (filled.pixels == tagged.pixels).all()
    assert (filled.valid == tagged.valid).all()


def test_an_open_data_set_and_its_array_give_the_files_answer(models):
    with rasterio.open(save_tiff("port.tif", port_picture())) as dataset:
        result = deixis.segment(dataset, "the area of the largest ship?")
        assert (result.answer, boxes_of(result)) == (450, SHIPS[1:2])
        assert boxes_of(deixis.segment(dataset.read(), "the largest ship", bands=[1, 2, 3])) == SHIPS[1:2]
    with pytest.raises(deixis.InputError, match="is closed"):
        read_picture(dataset)


@pytest.mark.parametrize("content", [b"II*\0", b"MM\0*\0", b"II+\0\x08\0\0\0"])
def test_a_tiff_of_a_few_bytes_is_called_damaged(content):
    Path("t.tif").write_bytes(content)
    with pytest.raises(deixis.InputError, match="damaged or cut short"):
        read_picture("t.tif")


@pytest.mark.parametrize(
    ("crs", "place", "flip"),
    [("EPSG:3031", (166.7, -77.8), 1), ("EPSG:3413", (60, 75), 1), ("EPSG:32631", (3, 45), -1)],
)
def test_north_and_east_are_true(models, crs, place, flip):
    project = pyproj.Transformer.from_crs("EPSG:4326", crs, always_xy=True)
    grid = rasterio.Affine.translation(*project.transform(*place)) @ rasterio.Affine.scale(0.5, -0.5 * flip)
    path, middles = (
        save_tiff("p.tif", port_picture(), crs=crs, transform=grid),
        np.reshape(SHIPS, (3, 2, 2)).mean(axis=1),
    )
    east, north = project.transform(*(grid @ tuple(middles.T)), direction="INVERSE")
    for word, values in (("northernmost", north), ("easternmost", east)):
        assert boxes_of(deixis.segment(path, f"the {word} ship", boxes=BOXES)) == [SHIPS[np.argmax(values)]]


def test_another_programs_proj_database_is_named_and_set_aside(tmp_path):
    code = "from deixis.imagery.rasters.read import read_picture as r; print(r('town.tif').georeference.crs.to_epsg())"
    (tmp_path / "proj.db").write_text("not a database")
    blank()
    variables = {name: value for name, value in os.environ.items() if name != "PROJ_DATA"}
    variables |= {"PROJ_LIB": str(tmp_path), "PYTHONPATH": str(ROOT)}
    run = subprocess.run([sys.executable, "-c", code], env=variables, capture_output=True, text=True)
    assert run.stdout.strip() == "32631" or "unset PROJ_LIB" in run.stderr
    assert "PROJ_LIB points at" in run.stderr


@pytest.mark.parametrize("pixel", [1, 0.5])
def test_a_share_is_of_the_part_that_a_class_raster_covers(pixel):
    grid = rasterio.Affine(pixel, 0, 500_000, 0, -pixel, 5_000_000)
    half = save_tiff("half.tif", np.full((int(200 / pixel), int(100 / pixel)), 6, np.uint8), transform=grid)
    result = deixis.segment(blank(), "what share of the image is forest?", land_cover=half, legend="6=forest")
    assert (result.answer, "no classes for 50%" in result.warnings[0]) == (100, True)
    result = deixis.segment(blank(), "how much water is there?", land_cover=half, legend="4=water")
    assert "do not occur in half.tif where the image lies: 4=water. It holds 6" in result.warnings[1]


@pytest.mark.parametrize(("pixels", "legend"), [(NOISE, "#0000ff=water"), (NOISE[..., 0], "1=water")])
def test_a_photograph_is_not_taken_for_its_own_class_raster(pixels, legend):
    with pytest.raises(deixis.InputError, match="is a photograph"):
        deixis.segment(save_tiff("a.tif", pixels), "how much water is there?", land_cover=".", legend=legend)


def test_a_confined_file_leads_to_no_other(tmp_path):
    secret, layer, uploads = blank("secret.tif"), save_layer("secret.gpkg", [shapely.box(1, 1, 9, 9)]), tmp_path / "up"
    uploads.mkdir()
    rasterio.shutil.copy(secret.resolve(), uploads / "vrt.tif", "VRT")
    pointer = f"<OGRVRTDataSource><OGRVRTLayer name='secret'><SrcDataSource>{layer.resolve()}</SrcDataSource>"
    for name in ("a.vrt", "a.shp", "a.kml"):
        (uploads / name).write_text(pointer + "</OGRVRTLayer></OGRVRTDataSource>")
    (uploads / "link.tif").symlink_to(secret.resolve())
    with rasterio.open(blank(uploads / "overview.tif"), "r+") as dataset:
        dataset.update_tags(ns="OVERVIEWS", OVERVIEW_FILE=str(secret.resolve()))
    image = blank(uploads / "town.tif")
    assert read_picture(uploads / "vrt.tif").size_wh == (400, 400)
    assert deixis.segment(image, "how many ponds are there?", layers={"pond": uploads / "a.vrt"}).answer == 1
    confine(uploads)
    for name in ("vrt.tif", "link.tif", "overview.tif"):
        with pytest.raises(deixis.InputError, match=r"point at other files|leads outside"):
            read_picture(uploads / name)
    for name in ("a.vrt", "a.shp", "a.kml"):
        with pytest.raises(deixis.InputError, match="point at other files"):
            deixis.segment(image, "all ponds", layers={"pond": uploads / name})
    for name in ("p.gpkg", "p.shp", "p.fgb", "p.kml", "p.geojson"):
        pond = save_layer(uploads / name, [shapely.box(1, 1, 9, 9)], "EPSG:4326")
        assert deixis.segment(image, "how many ponds are there?", layers={"pond": pond}).answer == 1
    with confined([uploads]), pytest.raises(deixis.InputError, match="leads outside"):
        read_picture(secret)
