"""`--aoi`, `--zones` and "in each parcel", against shapely."""

from pathlib import Path

import numpy as np
import pytest
import shapely

import deixis
from deixis.imagery.rasters import raster
from deixis.outputs.result import finished
from tests.helpers import SHIPS, boxes_of, port_picture, save_tiff
from tests.imagery.layers import blank, houses, read_layer, read_rows, save_layer

PARCELS = np.array([shapely.Polygon([(0, 0), (400, 0), (0, 400)]), shapely.Polygon([(400, 0), (400, 400), (0, 400)])])
FOUND = houses(5)
HELD = shapely.contains(PARCELS[:, None], shapely.centroid(FOUND))
CLIPPED = shapely.area(PARCELS[:, None] & FOUND).sum(axis=1) / 4


@pytest.fixture
def layers():
    parcels = save_layer("parcels.gpkg", PARCELS, id=[11, 12], owner=["Ann", "=Bo"], answer=["x", "y"])
    return {"building": save_layer("b.gpkg", FOUND), "parcel": parcels}


@pytest.mark.parametrize(
    ("text", "each", "answers", "unit"),
    [
        ("how many buildings are there?", "how many buildings are in each parcel?", HELD.sum(axis=1), "count"),
        ("what is the area of buildings?", "what is the area of buildings in each parcel?", CLIPPED, "m2"),
        ("what share of the image is buildings?", "what share of each parcel is buildings?", CLIPPED / 200, "%"),
        ("the largest building", "the largest building in each parcel", [1, 1], "count"),
    ],
)
def test_each_zone_has_its_answer_and_its_own_columns(layers, text, each, answers, unit):
    zoned = deixis.segment(blank(), text, layers={"building": layers["building"]}, zones=layers["parcel"])
    for result in (zoned, deixis.segment(blank(), each, layers=layers)):
        rows = read_rows(result.save("out") / "answers.csv")
        assert [float(row["answer"]) for row in rows] == pytest.approx(answers)
        assert [(row["id"], row["owner"], row["unit"]) for row in rows] == [("11", "Ann", unit), ("12", "'=Bo", unit)]
        shapes, columns = read_layer("out/zones.gpkg")
        assert (columns["answer"], columns["source_answer"]) == (pytest.approx(answers), ["x", "y"])
        assert shapely.area(shapes).tolist() == [20_000, 20_000]
        if text.startswith("the largest"):
            largest = (shapely.area(FOUND) * HELD).max(axis=1) / 4
            assert sorted(found["area_m2"] for found in result.objects) == pytest.approx(sorted(largest))


def test_an_aoi_limits_the_answer_but_not_its_anchors(layers):
    def ask(text):
        road = save_layer("r.gpkg", [shapely.LineString([(300, 200), (200, 300)])])
        given = {"building": layers["building"], "road": road}
        return deixis.segment(blank(), text, layers=given, aoi=save_layer("aoi.geojson", PARCELS[:1], "EPSG:4326"))

    assert ask("how many buildings are there?").answer == HELD[0].sum()
    result = ask("what is the area of the buildings?")
    assert result.answer == pytest.approx(CLIPPED[0]) == sum(found["area_m2"] for found in result.objects)
    assert ask("the largest building").objects[0]["area_m2"] == pytest.approx(shapely.area(FOUND[HELD[0]]).max() / 4)
    near = shapely.distance(FOUND, shapely.LineString([(300, 200), (200, 300)])) <= 120
    assert ask("how many buildings are within 60 m of the road?").answer == (near & HELD[0]).sum() > 0


def test_land_cover_is_cut_at_the_edge_of_an_aoi_and_of_each_zone():
    classes = np.zeros((100, 100), np.uint8)
    classes[:, 10:60] = 1
    path, halves = save_tiff("c.tif", classes), [shapely.box(0, 0, 20, 100), shapely.box(20, 0, 120, 100)]
    options = {"land_cover": path, "legend": "1=forest"}
    result = deixis.segment(path, "all forest", aoi=save_layer("aoi.gpkg", halves[:1]), **options)
    assert (boxes_of(result), result.mask.sum()) == ([[10, 0, 20, 100]], 1000)
    assert deixis.segment(path, "what share of the image is forest?", aoi="aoi.gpkg", **options).answer == 50
    zones = save_layer("z.gpkg", [*halves, shapely.box(500, 0, 600, 100)])
    for text, answers in {"how much forest is there?": [250, 1000], "is there any forest?": ["yes", "yes"]}.items():
        result = deixis.segment(path, text, zones=zones, **options)
        assert [row["answer"] for row in finished(result).zones] == [*answers, None]
    assert ["off the image" in warning for warning in result.warnings] == [True, True]


def test_a_centroid_on_a_border_is_counted_once():
    zones = save_layer("z.gpkg", [shapely.box(0, 0, 200, 400), shapely.box(200, 0, 400, 400)])
    layers = {"tree": save_layer("t.gpkg", shapely.points([[200, 50], [10, 10], [300, 9]]))}
    result = deixis.segment(blank(), "all trees", layers=layers, zones=zones)
    assert [row["answer"] for row in finished(result).zones] == [2, 1]


def test_of_a_large_scene_only_the_part_around_the_aoi_is_searched(models, monkeypatch):
    monkeypatch.setattr(raster, "HELD_PIXELS", 500_000)
    path = save_tiff("big.tif", np.pad(port_picture(), ((0, 100), (3000, 0), (0, 0))))
    result = deixis.segment(path, "all ships", aoi=save_layer("aoi.gpkg", [shapely.box(3000, 0, 3100, 100)]))
    assert (boxes_of(result), models["detector"].looks) == ([np.add(SHIPS[0], [3000, 0] * 2).tolist()], 1)


def test_the_zones_of_an_earlier_run_are_removed_but_the_users_own_file_is_not(layers):
    deixis.segment(blank(), "all buildings", layers=layers, zones=layers["parcel"], out="out")
    deixis.segment(blank(), "all buildings", layers=layers, out="out")
    assert not Path("out/answers.csv").exists()
    own = save_layer("out/zones.gpkg", PARCELS)
    deixis.segment(blank(), "all buildings", layers=layers, out="out")
    with pytest.raises(deixis.InputError, match="would replace your file"):
        deixis.segment(blank(), "all buildings", layers=layers, zones=own, out="out")
    assert len(read_layer(own)[0]) == 2


@pytest.mark.parametrize(
    ("shape", "cause"), [(shapely.Point(5, 5), "only lines or points"), (shapely.box(900, 0, 950, 9), "No feature")]
)
def test_unusable_polygons_say_why(layers, shape, cause):
    with pytest.raises(deixis.InputError, match=cause):
        deixis.segment(blank(), "all buildings", layers=layers, aoi=save_layer("aoi.gpkg", [shape]))
