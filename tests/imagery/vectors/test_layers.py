"""The user's own shapes, against shapely."""

import json
import zipfile
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pyproj
import pytest
import rasterio
import shapely

import deixis
from deixis.imagery.rasters.read import read_picture
from deixis.imagery.vectors import layer_files
from deixis.outputs.result import finished
from deixis.selection import executor
from tests.helpers import SHIPS, boxes_of, load, port_picture, save_tiff
from tests.imagery.layers import blank, houses, in_pixels, on_map, read_layer, save_layer

ROAD = shapely.LineString([(0, 330), (90, 300), (170, 120), (260, 240), (400, 60)])
RIVER = shapely.LineString([(0, 390), (400, 340)])
ZONE = shapely.Polygon([(10, 10), (390, 30), (40, 380)])


def chosen(result):
    return sorted(feature["properties"]["n"] for feature in finished(result).features()["features"])


def town(seed, crs="EPSG:32631", pieces=False):
    found = houses(seed)
    road = list(map(shapely.LineString, zip(ROAD.coords, ROAD.coords[1:], strict=False))) if pieces else [ROAD]
    files = {"building": save_layer("b.gpkg", found, crs, n=range(len(found))), "road": save_layer("r.gpkg", road, crs)}
    return found, files | {"zone": save_layer("z.gpkg", [ZONE], crs), "river": save_layer("w.gpkg", [RIVER], crs)}


@pytest.mark.parametrize(("seed", "crs", "indexed"), [(0, "EPSG:32631", False), (1, "EPSG:4326", True)])
def test_relations_go_by_shape_and_load_no_model(seed, crs, indexed, monkeypatch):
    monkeypatch.setattr(executor, "_SHAPE_PAIRS", 0 if indexed else 10**6)
    found, layers = town(seed, crs, pieces=indexed)
    x, y = shapely.get_coordinates(shapely.centroid(found)).T
    road_y, river_y = (np.interp(x, *line.xy) for line in (ROAD, RIVER))
    apart, inside = shapely.distance(found, ROAD), shapely.area(found & ZONE) > shapely.area(found) / 2
    others = np.where(np.eye(len(found)), np.inf, shapely.distance(found[:, None], found)).min(axis=1)
    expected = {
        "all buildings within 20 m of the road": apart <= 40,
        "all buildings more than 20 m from the road": apart > 40,
        "all buildings within 8 m of another building": others <= 16,
        "all buildings inside the zone": inside,
        "all buildings outside the zone": ~inside,
        "all buildings that cross the road": apart == 0,
        "all buildings north of the road": y < road_y,
        "all buildings south of the road": y > road_y,
        "the building closest to the river": (d := shapely.distance(found, RIVER)) <= d.min(),
        "the building farthest from the road": apart == apart.max(),
        "the largest building": shapely.area(found) == shapely.area(found).max(),
    }
    image = blank()
    for text, wanted in expected.items():
        result = deixis.segment(image, text, layers=layers)
        assert set(chosen(result)) <= set(np.flatnonzero(wanted)), text
        assert len(result.objects) == (wanted.sum() if text.startswith("all") else 1), text
        assert set(result.models) == {"layers"}
    between = chosen(deixis.segment(image, "all buildings between the road and the river", layers=layers))
    assert set(between) >= set(np.flatnonzero((y > road_y + 20) & (y < river_y) & (x < 100)))
    assert not set(between) & set(np.flatnonzero(y < road_y - 60))


def test_measures_are_those_of_the_shapes():
    (found, layers), image = town(2), blank()
    answers = {
        "what is the area of the buildings?": shapely.area(found).sum() / 4,
        "what share of the image is zone?": 100 * ZONE.area / 400**2,
        "how long is the road?": ROAD.length / 2,
        "how far is the river from the zone?": ZONE.distance(RIVER) / 2,
        "how many m2 of zone lie within 10 m of the road?": (ZONE & ROAD.buffer(20, quad_segs=32)).area / 4,
        "what is the total perimeter of the buildings?": shapely.length(found).sum() / 2,
    }
    for text, answer in answers.items():
        assert deixis.segment(image, text, layers=layers).answer == pytest.approx(answer, rel=1e-5), text


def test_a_given_shape_comes_out_as_it_went_in_with_its_columns():
    found, image = houses(3, 3), blank()
    layer = save_layer("b.gpkg", found, ID=[7, 8, 9], Owner=["Ann", "Bo", "=1"], floors=[1, np.nan, 3], score=[85] * 3)
    out = deixis.segment(image, "all buildings", layers={"building": layer}).save("out")
    shapes, columns = read_layer(out / "objects.gpkg")
    order = np.argsort(columns["source_ID"])
    assert shapely.area(in_pixels(shapes[order]) ^ found).max() < 1e-3
    assert [columns["Owner"][at] for at in order] == ["Ann", "Bo", "=1"]
    assert (columns["id"], columns["source_score"], columns["score"]) == ([1, 2, 3], [85] * 3, [1] * 3)
    assert np.array(columns["perimeter_m"])[order] == pytest.approx(shapely.length(found) / 2, abs=0.01)
    assert [each["properties"]["floors"] for each in load(out / "objects.geojson")["features"]].count(None) == 1
    with rasterio.open(out / "mask.tif") as mask:
        assert (mask.read(1) > 0).sum() == pytest.approx(shapely.area(found).sum(), rel=0.05)


def test_a_road_just_off_the_image_is_still_within_reach():
    layers = {
        "house": save_layer("h.gpkg", [shapely.box(5, 5, 15, 15), shapely.box(200, 5, 210, 15)]),
        "road": save_layer("r.gpkg", [shapely.LineString([(-10, 0), (-10, 400)])]),
    }
    assert deixis.segment(blank(), "how many houses are within 10 m of the road?", layers=layers).answer == 1


def test_in_boxes_a_rectangle_is_outlined_and_any_other_shape_is_kept(models):
    triangle = shapely.Polygon([(230, 20), (290, 20), (230, 70)])
    turned = shapely.affinity.rotate(shapely.box(105, 125, 195, 185), 10)
    layer = save_layer("b.geojson", [shapely.box(15, 35, 65, 65), turned, triangle], "EPSG:4326", label=["ship"] * 3)
    result = deixis.segment(save_tiff("port.tif", port_picture()), "all ships", boxes=layer)
    assert sorted(each["area_m2"] for each in result.objects) == pytest.approx([200, triangle.area / 4, 450], rel=1e-3)


def test_slanting_neighbours_are_no_duplicates_and_share_no_pixel(models):
    hull = shapely.affinity.rotate(shapely.box(40, 95, 140, 103), 45)
    ships = [shapely.affinity.translate(hull, 14 * n) for n in range(12)]
    layer = save_layer("m.gpkg", [*ships, ships[0]], label=["ship"] * 13, score=[0.8, 0.9, 0.85] * 4 + [0.7])
    result = deixis.segment(blank(), "how many ships are there?", boxes=layer)
    assert (result.answer, result.mask.sum()) == (12, sum(each["area_m2"] for each in result.objects) * 4)
    assert "leaves out 1 of your boxes" in result.warnings[0]
    assert result.mask.sum() == pytest.approx(12 * hull.area, rel=0.05)


def test_without_outlines_boxes_answer_at_once_and_a_long_outlining_is_announced(models):
    boxes = [{"label": "car", "xyxy": [x, y, x + 4, y + 2]} for x in range(0, 1200, 150) for y in range(0, 1200, 150)]
    image = np.zeros((1200, 1200, 3), np.uint8)
    result = deixis.segment(image, "what is the area of the cars?", boxes=boxes, no_outlines=True, gsd=1)
    assert (result.answer, models["segmenter"].encodings, result.mask.sum()) == (64 * 8, 0, 64 * 8)
    assert "boxes" in result.warnings[0]
    assert "no_outlines=" in deixis.segment(image, "how many cars are there?", boxes=boxes).warnings[0]


def test_boxes_that_stand_for_their_objects_share_no_ground():
    boxes = [{"label": "car", "xyxy": xyxy} for xyxy in ([10, 10, 30, 30], [25, 20, 35, 30])]
    result = deixis.segment(blank(), "all cars", boxes=boxes, no_outlines=True)
    assert (sorted(each["area_m2"] for each in result.objects), result.mask.sum()) == ([25, 87.5], 450)


@pytest.mark.parametrize("name", ["ships.shp", "ships.fgb", "ships.kml", "ships.geojsonl", "ships.zip", "ships.gdb"])
def test_any_format_is_read_and_its_name_gives_the_noun(name):
    shapes, image = [shapely.box(*box) for box in SHIPS], blank()
    save_layer(name.replace("zip", "shp"), shapes, "EPSG:4326", name=["Ada", "Bea", "Cy"])
    if name.endswith("zip"):
        with zipfile.ZipFile(name, "w") as archive:
            for ending in ("shp", "shx", "dbf", "prj"):
                archive.write(f"ships.{ending}")
    result = deixis.segment(image, "how many ships are there?", layers=[name])
    assert (result.answer, sorted(boxes_of(result)), result.warnings) == (3, SHIPS, [])


def test_layers_of_one_file_mixed_geometry_and_several_files(deixis_cli):
    save_layer("city.gpkg", [ROAD, RIVER], layer="roads", type=["primary", "residential"])
    save_layer(
        "city.gpkg", [ZONE, shapely.Point(390, 200), shapely.Point(9, 200)], layer="parks", type=["residential"] * 3
    )
    save_layer("more.shp", [shapely.Point(200, 360)])
    common = ("--image", blank(), "--out", "out", "--json", "--text")
    assert deixis_cli(*common, "how many roads are there?", "--layer", "city.gpkg").json["answer"] == 2
    several = ("--layer", "garden=city.gpkg::PARKS", "--layer", "garden=more.shp", "--layer", "lane=city.gpkg::roads")
    assert deixis_cli(*common, "how many gardens are within 5 m of a lane?", *several).json["answer"] == 2
    assert "its layers are roads, parks" in deixis_cli(*common, "all parks", "--layer", "city.gpkg::park").error


def test_objects_in_python_bring_their_crs():
    features = [{"geometry": shape.__geo_interface__, "properties": {}} for shape in on_map(houses(0, 5), "EPSG:3857")]
    frame = SimpleNamespace(__geo_interface__={"features": features}, crs=pyproj.CRS(3857))
    layers = {"house": frame, "zone": on_map(shapely.box(0, 0, 400, 400), "EPSG:4326")}
    assert deixis.segment(blank(), "how many houses are inside the zone?", layers=layers).answer == 5


def test_only_the_features_on_the_image_are_read(monkeypatch):
    monkeypatch.setattr(layer_files, "_READ_WHOLE", 0)
    points = shapely.points(np.arange(5, 4000, 10), 7)
    (layer,) = layer_files.open_layers(save_layer("p.gpkg", points), None)
    monkeypatch.setattr(
        shapely, "from_wkb", lambda wkb, real=shapely.from_wkb, **_: sizes.append(len(wkb)) or real(wkb)
    )
    sizes = []
    assert (len(layer.on(read_picture(blank())).shapes), sizes) == (40, [40])


def test_nothing_is_ignored_in_silence(models):
    def warnings(layer, text="how many ships are there?"):
        result = deixis.segment(blank(), text, layers=layer)
        return result.confidence, " ".join(result.warnings)

    ship, bow_tie = shapely.box(*SHIPS[0]), shapely.Polygon([(0, 0), (9, 9), (9, 0), (0, 9)])
    confidence, told = warnings(save_layer("ships.gpkg", [ship], stated="EPSG:32632"))
    assert confidence <= 0.5
    assert "No feature of ships.gpkg lies on the image" in told
    told = warnings(save_layer("ships.geojson", [ship, None, bow_tie]))[1]
    assert all(part in told for part in ("were skipped", "were mended"))
    assert "was not used" in warnings(save_layer("ponds.gpkg", [ship]))[1]
    save_layer("ships.shp", [ship])
    Path("ships.prj").unlink()
    assert "states no CRS" in warnings("ships.shp")[1]


def test_misplaced_coordinates_are_refused_with_their_cause():
    swapped = shapely.transform(on_map(shapely.box(*SHIPS[0]), "EPSG:4326"), lambda points: points[:, ::-1])
    with pytest.raises(deixis.InputError, match="x and y swapped"):
        deixis.segment(blank(), "all ships", layers={"ship": swapped})
    Path("b.json").write_text(json.dumps([{"label": "ship", "xyxy": on_map(shapely.box(*SHIPS[0])).bounds}]))
    with pytest.raises(deixis.InputError, match="holds map coordinates"):
        deixis.segment(blank(), "all ships", boxes="b.json")


def test_what_land_cover_surrounds_is_inside_it():
    classes = np.triu(np.ones((200, 200), np.uint8))
    classes[20:30, 150:160], classes[150:160, 20:30] = 2, 2
    path = save_tiff("c.tif", classes)
    result = deixis.segment(path, "all buildings inside the forest", land_cover=path, legend="1=forest,2=building")
    assert boxes_of(result) == [[150, 20, 160, 30]]
