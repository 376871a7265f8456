"""Layers whose coordinates are not plainly those of a map, and features of several points."""

from pathlib import Path

import numpy as np
import pyogrio.raw
import pytest
import shapely
from PIL import Image

import deixis
from deixis.detectors.examples.sources import Sources
from deixis.detectors.given import GivenObjects
from deixis.errors import InputError
from deixis.imagery.labels.labelled import read_source
from deixis.imagery.labels.sources import Source
from deixis.imagery.rasters.read import read_picture
from deixis.imagery.shape import whole_of
from tests.imagery.labels.reading import edges, image
from tests.imagery.layers import save_layer

BOXES = [[10, 20, 30, 40], [60, 50, 90, 70]]
pytestmark = pytest.mark.filterwarnings("ignore:'crs' was not provided")


@pytest.fixture
def photo():
    Image.new("RGB", (200, 100)).save("p.png")
    return Path("p.png")


def drawn(name, boxes, crs=None, **columns):
    shapes, values = shapely.box(*np.transpose(boxes)), [np.array(each, object) for each in columns.values()]
    pyogrio.raw.write(name, shapely.to_wkb(shapes), values, list(columns), geometry_type="Polygon", crs=crs)
    return name


@pytest.mark.parametrize(
    ("name", "crs"), [("t.shp", None), ("t.geojson", None), ("t.gpkg", "EPSG:4326"), ("t.gpkg", "EPSG:3857")]
)
def test_a_layer_drawn_in_qgis_over_a_photograph(photo, name, crs):
    assert edges(drawn(name, np.multiply(BOXES, [1, -1, 1, -1]), crs), photo) == BOXES


def test_an_example_drawn_in_qgis_over_a_photograph(photo):
    files = read_source(Source(Path(drawn("t.gpkg", [[10, -40, 30, -20]], "EPSG:4326"))), "examples")
    ((_, boxes),) = Sources(files).on(read_picture(photo))
    assert [list(box.xyxy) for box in boxes] == BOXES[:1]


def test_the_extent_of_qgis_over_a_photograph(photo):
    trees = {"tree": drawn("t.shp", np.multiply(BOXES, [1, -1, 1, -1]))}
    assert deixis.segment(photo, "how many trees are there?", layers=trees, bbox="50,-80,100,-45").answer == 1
    part = read_picture(photo, bbox="50,-80,100,-45")
    assert (part.origin, part.size_wh) == ((50, 45), (50, 35))
    with pytest.raises(InputError, match="as QGIS does"):
        read_picture(photo, bbox="50,-80,100,5")


@pytest.mark.parametrize("box", [[151.2, -33.9, 151.21, -33.89], [10, 20, 30, 40]])
def test_real_degrees_are_not_a_photographs_pixels(photo, box):
    with pytest.raises(InputError, match="the image has no CRS"):
        edges(drawn("t.gpkg", [box], "EPSG:4326"), photo)


def test_a_layer_in_pixels_says_which_image_each_row_is_for(photo):
    assert edges(drawn("t.shp", BOXES, image_path=["q.png", "p.png"]), photo) == BOXES[1:]


def test_a_shapefile_in_degrees_that_lost_its_prj():
    save_layer("t.shp", shapely.box(*np.transpose(BOXES)), "EPSG:4326")
    Path("t.prj").unlink()
    assert edges("t.shp") == BOXES


def test_a_long_road_in_another_crs_is_known_whole_and_one_off_the_image_is_apart():
    roads = [shapely.LineString([(100, 50), (40_000, 50)]), shapely.LineString([(-9, 0), (-9, 99)])]
    (file,) = read_source(Source(save_layer("road.gpkg", roads, "EPSG:4326", n=[1, 2])), "layers")
    given, picture = GivenObjects("layers", [file]), read_picture(image())
    (patch,) = given.detect(picture, ["road"], None).data["patch"]
    assert (patch.geometry.length, whole_of(patch.moved(5, 5)).length) == pytest.approx((100, 39_900), rel=1e-3)
    assert ([row for _, row in given.off_picture(picture, ["road"], 20)], file.layer.layer.geometry) == (
        [{"n": 2}],
        "line",
    )


@pytest.mark.parametrize("option", ["layers", "boxes"])
def test_each_point_of_a_multipoint_is_an_object(option):
    points = shapely.MultiPoint([(20, 20), (150, 30), (160, 80), (900, 900)])
    given = {option: save_layer("trees.gpkg", [points, shapely.Point(170, 50)])}
    answers = [
        deixis.segment(image(), f"how many trees are in the {side} half?", **given) for side in ("left", "right")
    ]
    assert [each.answer for each in answers] == [1, 3]
