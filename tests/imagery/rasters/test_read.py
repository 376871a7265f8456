import numpy as np
import pytest
import rasterio
from PIL import Image

import deixis
from deixis.imagery.rasters import raster
from deixis.imagery.rasters.read import read_picture
from tests.helpers import SHIPS, UTM, boxes_of, mask_of, port_picture, save_tiff

BOXES = [{"label": "ship", "xyxy": box} for box in SHIPS]


@pytest.mark.parametrize(
    ("mode", "name"),
    [("L", "a.png"), ("RGBA", "a.png"), ("P", "a.gif"), ("CMYK", "a.jpg"), ("CMYK", "a.tif"), ("RGB", "A.WEBP")],
)
def test_colour_modes_give_the_same_mask(models, mode, name):
    Image.fromarray(port_picture()).convert(mode, palette=Image.Palette.ADAPTIVE).save(name, quality=98)
    assert (deixis.segment(name, "the largest ship", boxes=BOXES).mask ^ mask_of([SHIPS[1]])).sum() < 20


@pytest.mark.parametrize("name", ["turned.jpg", "turned.png", "turned.tif"])
def test_a_mask_lines_up_with_the_picture_as_a_viewer_shows_it(models, name):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(port_picture())).save(name, exif=exif, quality=98)
    result = deixis.segment(name, "the leftmost ship")
    assert (result.mask.shape, boxes_of(result)) == ((200, 320), [SHIPS[0]])


def test_the_stretch_ignores_nodata():
    values = np.tile(np.linspace(1000, 2000, 100), (100, 1)).astype(np.float32)
    values[:60] = -9999
    picture = read_picture(save_tiff("f.tif", values, nodata=-9999))
    assert (picture.valid == (values > 0)).all()
    assert picture.pixels[-1, [0, 50, -1], 0].tolist() == pytest.approx([0, 129, 255], abs=2)


def test_every_window_of_a_large_scene_has_the_same_stretch(monkeypatch):
    path = save_tiff("ramp.tif", np.tile(np.arange(3000, dtype=np.uint16), (50, 1)))
    whole = read_picture(path).pixels
    monkeypatch.setattr(raster, "HELD_PIXELS", 20_000)
    scene = read_picture(path)
    assert scene.pixels.shape[1] < scene.size_wh[0] == 3000
    assert (scene.crop(np.array([100, 0, 400, 50])) == whole[:, 100:400]).all()


def test_near_infrared_tagged_as_alpha_hides_nothing_but_real_alpha_does():
    fourth = np.random.default_rng(0).integers(0, 255, (200, 320), np.uint8)
    tagged = {"photometric": "RGB", "alpha": "YES"}
    assert read_picture(save_tiff("nir.tif", np.dstack([port_picture(), fourth]), **tagged)).valid is None
    assert (read_picture("nir.tif", [4, 1, 2]).pixels[..., 0] == fourth).all()
    alpha = ~mask_of([[0, 0, 100, 200]])
    picture = read_picture(save_tiff("alpha.tif", np.dstack([port_picture(), alpha * np.uint8(255)]), **tagged))
    assert (picture.valid == alpha).all()


def test_a_palette_is_shown_in_its_colours():
    with rasterio.open(save_tiff("p.tif", np.eye(4, dtype=np.uint8), photometric="PALETTE"), "r+") as dataset:
        dataset.write_colormap(1, {0: (0, 0, 255), 1: (255, 0, 0)})
    assert read_picture("p.tif").pixels[0, :2].tolist() == [[255, 0, 0], [0, 0, 255]]


def test_a_world_file_places_the_mask_and_no_crs_is_guessed(models, port, tmp_path):
    port.with_suffix(".pgw").write_text("0.5\n0\n0\n-0.5\n500000.25\n4999999.75\n")
    deixis.segment(port, "the bridge").save("out")
    with rasterio.open("out/mask.tif") as mask:
        assert (mask.transform, mask.crs) == (UTM["transform"], None)
    assert not (tmp_path / "out/objects.geojson").exists()
    with pytest.raises(deixis.InputError, match="gsd"):
        deixis.segment(port, "how large is the bridge?")


def test_nothing_is_detected_in_nodata(models):
    with rasterio.open(save_tiff("m.tif", port_picture()), "r+") as dataset:
        dataset.write_mask(~mask_of([[0, 0, 100, 200]]))
    assert boxes_of(deixis.segment("m.tif", "the leftmost ship", boxes=BOXES)) == [SHIPS[1]]


def test_north_follows_the_georeference_and_top_the_picture(models):
    path = save_tiff("south_up.tif", port_picture(), transform=rasterio.Affine(1, 0, 500_000, 0, 1, 5_000_000))
    assert boxes_of(deixis.segment(path, "the northernmost ship")) == [SHIPS[1]]
    assert boxes_of(deixis.segment(path, "the topmost ship")) == [SHIPS[2]]


def test_every_sample_raster_shows_something(shared):
    paths = [*shared.glob("geotiffs/*/*.tif"), *shared.glob("naip_trees/images/*.tif")]
    assert len(paths) == 48
    for path in paths:
        picture = read_picture(path)
        shown = picture.pixels if picture.valid is None else picture.pixels[picture.valid]
        assert shown.std() > 10, path
        assert picture.valid is None or "naip" not in str(path)
