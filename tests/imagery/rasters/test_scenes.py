import numpy as np
import pytest
import rasterio
from PIL import Image
from rasterio.vrt import WarpedVRT

import deixis
from deixis.detectors import candidates
from deixis.detectors.tiling import detect_in_tiles
from deixis.imagery.picture import Picture
from deixis.imagery.rasters import raster
from measurements.scripted import ColourDetector, draw
from tests.helpers import SHIPS, boxes_of, load, mask_of, port_picture, save_tiff

pytestmark = pytest.mark.usefixtures("models")
TILED = {"tiled": True, "blockxsize": 256, "blockysize": 256, "compress": "deflate"}


@pytest.fixture
def windowed(monkeypatch, models):
    monkeypatch.setattr(raster, "HELD_PIXELS", 500_000)
    models["detector"] = ColourDetector(tile=400)


def test_each_object_comes_out_once_wherever_the_seams_fall(windowed):
    ships = [[x, y, x + 60, y + 50] for x in range(10, 1400, 97) for y in range(10, 800, 131)]
    bridge = [30, 900, 1450, 930]
    path = save_tiff("big.tif", draw((1500, 1000), {"ship": ships, "bridge": [bridge]}), **TILED)
    assert sorted(boxes_of(deixis.segment(path, "all ships"))) == ships
    (found,) = boxes_of(deixis.segment(path, "all bridges"))
    assert found == pytest.approx(bridge, abs=4)


def test_a_piece_whose_box_stops_short_of_the_seam_is_still_a_piece():
    def find(tile):
        boxes = [[300, 50, 392, 90]] if tile.origin == (0, 0) else [[20, 50, 220, 90]]
        return candidates.make(boxes, [0.9 if tile.origin == (0, 0) else 0.6], ["ship"])

    found = detect_in_tiles(Picture(draw((680, 400), {})), find, 400, 0.2, "Detecting", overview=False)
    assert found.xyxy.tolist() == [[300, 50, 500, 90]]


def test_pieces_join_where_the_overview_cannot_see_the_object(windowed):
    path = save_tiff("big.tif", draw((4000, 400), {"bridge": [[30, 200, 3900, 202]]}), **TILED)
    assert deixis.segment(path, "how many bridges are there?").answer == 1


def test_the_program_runs_over_the_whole_scene_and_sam_only_at_the_answer(windowed, models, monkeypatch, tmp_path):
    monkeypatch.setattr("deixis.outputs.query_files.MAX_PIXELS", 500_000)
    ships = [[100, 900, 130, 920], [2800, 40, 2830, 60], [1500, 500, 1530, 520]]
    deixis.segment(save_tiff("big.tif", draw((3000, 1000), {"ship": ships}), **TILED), "the northernmost ship").save(
        "out"
    )
    assert models["segmenter"].encodings == 1
    with rasterio.open("out/mask.tif") as mask:
        assert (mask.read(1) == mask_of([ships[1]], (3000, 1000)) * 255).all()
    assert not (tmp_path / "out/mask.png").exists()
    assert Image.open("out/overlay.png").width == 2048


@pytest.mark.parametrize(
    "bbox", ["500050,4999900,500160,5000000", "100,0,320,200,px", "3.00064,45.15,3.01,45.16,EPSG:4326"]
)
def test_a_bbox_limits_the_search_and_keeps_the_images_coordinates(bbox):
    result = deixis.segment(save_tiff("port.tif", port_picture()), "the leftmost ship", bbox=bbox)
    assert boxes_of(result) == [SHIPS[1]]
    assert (result.mask == mask_of([SHIPS[1]])).all()
    with rasterio.open(result.save("out") / "mask.tif") as mask:
        assert ((mask.read(1) > 0) == result.mask).all()
        assert mask.transform.c == 500_000


def test_given_boxes_follow_a_bbox(port):
    boxes = [{"label": "ship", "xyxy": box} for box in SHIPS]
    assert boxes_of(deixis.segment(port, "the leftmost ship", boxes=boxes, bbox=(100, 0, 320, 200))) == [SHIPS[1]]


def test_copies_of_a_scene_give_the_same_object():
    pixels = port_picture()
    paths = [
        save_tiff("8.tif", pixels),
        save_tiff("16.tif", pixels.astype(np.uint16) * 40),
        save_tiff("4.tif", np.dstack([pixels, pixels[::-1, :, 0]])),
    ]
    with rasterio.open(paths[0]) as source, WarpedVRT(source, crs="EPSG:4326") as warped:
        paths.append(save_tiff("wgs.tif", np.dstack(warped.read()), crs=warped.crs, transform=warped.transform))
    found = [load(deixis.segment(path, "the easternmost ship").save(path.stem) / "objects.geojson") for path in paths]
    middles = [np.reshape(each["features"][0]["geometry"]["coordinates"], (-1, 2))[:-1].mean(axis=0) for each in found]
    assert np.ptp(middles, axis=0).max() < 1e-5


def test_a_corrupt_tile_is_named(tmp_path):
    path = save_tiff("bad.tif", np.random.default_rng(0).integers(0, 9, (768, 768), np.uint8), **TILED)
    with rasterio.open(path) as dataset:
        offset = int(dataset.get_tag_item("BLOCK_OFFSET_2_1", "TIFF", 1))
    with path.open("r+b") as file:
        file.seek(offset)
        file.write(b"\xff" * 500)
    with pytest.raises(deixis.InputError, match=r"tile 2,1 \(columns 512 to 768, rows 256 to 512\)"):
        deixis.segment(path, "the ship")
    assert deixis.segment(path, "the ship", bbox="0,0,500,500,px").status == "not_found"


def test_a_scene_past_the_limit_is_refused_before_it_is_read_and_a_part_of_it_is_not():
    size = {"width": 60_000, "height": 60_000, "count": 1, "dtype": "uint8", "sparse_ok": True}
    rasterio.open("vast.tif", "w", driver="GTiff", transform=rasterio.Affine.scale(2), **size, **TILED).close()
    with pytest.raises(deixis.InputError, match=r"over the limit .*bbox"):
        deixis.segment("vast.tif", "the ship")
    with pytest.raises(deixis.InputError, match=r"Land cover is limited .*bbox"):
        deixis.segment("vast.tif", "the water", land_cover="vast.tif", legend="1=water", bbox="0,0,40000,40000,px")
    assert deixis.segment("vast.tif", "the ship", bbox="0,0,300,300,px").status == "not_found"
