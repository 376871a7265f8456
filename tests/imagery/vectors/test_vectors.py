import json

import numpy as np
import pyogrio.raw
import pyproj
import pytest
import rasterio
import shapely

import deixis
from tests.helpers import SHIPS, UTM, boxes_of, load, port_picture, save_tiff

COCO = {
    "images": [{"id": 7, "file_name": "images\\PORT.png"}, {"id": 8, "file_name": "other.png"}],
    "categories": [{"id": 1, "name": "Ship"}],
    "annotations": [
        {"image_id": image, "category_id": 1, "bbox": [a, b, c - a, d - b]}
        for image, (a, b, c, d) in zip((7, 7, 8), SHIPS, strict=True)
    ],
}


def on_map(box, crs):
    corners = [UTM["transform"] @ point for point in shapely.box(*box).exterior.coords]
    return shapely.Polygon(pyproj.Transformer.from_crs(UTM["crs"], crs, always_xy=True).itransform(corners))


def test_layers_hold_valid_polygons_with_holes_in_the_right_place():
    classes = np.zeros((40, 40), np.uint8)
    classes[10:30, 10:30], classes[15:20, 15:20], classes[30, 30] = 1, 0, 1
    path = save_tiff("c.tif", classes)
    deixis.segment(path, "the water", land_cover=path, legend={1: "water"}).save("out")
    with rasterio.open("out/mask.tif") as mask:
        assert (mask.crs, mask.transform) == (UTM["crs"], UTM["transform"])
        assert (mask.profile["tiled"], mask.profile["compress"]) == (True, "deflate")
    about, _, (wkb,), (label, score, area, *_) = pyogrio.raw.read("out/objects.gpkg")
    shape = shapely.from_wkb(wkb)
    assert (about["crs"], label[0], score[0], area[0], shape.area) == ("EPSG:32631", "water", 1, 94, 94)
    assert shape.is_valid
    assert shape.bounds == (500_005, 4_999_984.5, 500_015.5, 4_999_995)
    (feature,) = load("out/objects.geojson")["features"]
    shape = shapely.geometry.shape(feature["geometry"])
    assert shape.is_valid
    assert sorted(len(part.interiors) for part in shape.geoms) == [0, 1]
    assert all(part.exterior.is_ccw for part in shape.geoms)
    assert shape.bounds == pytest.approx(on_map([10, 10, 31, 31], "EPSG:4326").bounds, abs=1e-8)


def test_an_empty_answer_gives_empty_layers(models):
    deixis.segment(save_tiff("port.tif", port_picture()), "the airplane").save("out")
    assert load("out/objects.geojson")["features"] == []
    assert pyogrio.read_info("out/objects.gpkg")["features"] == 0


@pytest.mark.parametrize("crs", ["EPSG:4326", "EPSG:3857", "EPSG:32631"])
@pytest.mark.parametrize("name", ["drawn.geojson", "drawn layer.gpkg"])
def test_boxes_may_be_drawn_in_any_crs(models, name, crs):
    shapes = shapely.to_wkb([on_map(box, crs) for box in SHIPS[:2]])
    columns = [np.array(["yacht", "yacht"], object), np.array([0.9, np.nan])]
    pyogrio.raw.write(name, shapes, columns, ["Class", "score"], crs=crs, geometry_type="Polygon")
    assert boxes_of(deixis.segment(save_tiff("port.tif", port_picture()), "the right yacht", boxes=name)) == [SHIPS[1]]


@pytest.mark.parametrize(
    "content",
    [
        json.dumps(COCO).encode(),
        b"\xef\xbb\xbf" + json.dumps(COCO, indent=1).replace("\n", "\r\n\r\n").replace("bbox", "BBox").encode(),
        json.dumps([{"image_id": "port", "category_name": "ship", "bbox": [120, 140, 60, 30], "score": 0.8}]).encode(),
    ],
    ids=["clean", "as saved on Windows", "results"],
)
def test_coco_boxes_are_matched_by_file_name(models, port, tmp_path, content):
    (tmp_path / "b.json").write_bytes(content)
    assert boxes_of(deixis.segment(port, "the rightmost ship", boxes="b.json")) == [SHIPS[1]]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ({"hello": 1}, "neither COCO nor GeoJSON"),
        (COCO | {"images": [{"id": 7, "file_name": "x.png"}, {"id": 8, "file_name": "y.png"}]}, "does not list"),
        (COCO | {"annotations": [{"image_id": 7, "category_id": 1, "bbox": [1, 1, -5, 5]}]}, "negative size"),
        ([{"image_id": "port", "category_id": 3, "bbox": [1, 1, 5, 5]}], "does not name them"),
        ({"geometry": shapely.box(3, 45, 4, 46).__geo_interface__, "properties": {"label": "ship"}}, "has no CRS"),
    ],
)
def test_unusable_boxes_say_why(models, port, tmp_path, data, cause):
    (tmp_path / "b.json").write_text(json.dumps(data))
    with pytest.raises(deixis.InputError, match=cause):
        deixis.segment(port, "the ship", boxes="b.json")
