"""Detections and examples in the formats that other tools write."""

import json
from pathlib import Path

import numpy as np
import pytest
import shapely
import supervision as sv

import deixis
from deixis.agent.options import Setup
from deixis.detectors.examples.sources import Sources
from deixis.imagery.labels.labelled import read_source
from deixis.imagery.rasters.read import read_picture
from tests.helpers import SHIPS, UTM, boxes_of, mask_of, port_picture, save_tiff
from tests.imagery.layers import save_layer

pytestmark = pytest.mark.usefixtures("models")
COUNT = "how many ships are there?"
CORNERS = [[a, b, c, b, c, d, a, d] for a, b, c, d in SHIPS]
NAMED = {"name": "ship", "class": 8, "confidence": 0.9}


def lines(rows):
    return "".join(" ".join(map(str, row)) + "\n" for row in rows)


def shares(numbers):
    return (np.reshape(numbers, (-1, 2)) / (320, 200)).ravel()


def ultralytics(corners):
    return {f"{'xy'[at % 2]}{at // 2 + 1}": value for at, value in enumerate(corners)}


YOLO = lines([1, *shares([(a + c) / 2, (b + d) / 2, c - a, d - b]), 0.9] for a, b, c, d in SHIPS)
VOC = "<object><name>ship</name><bndbox><xmin>{}</xmin><ymin>{}</ymin><xmax>{}</xmax><ymax>{}</ymax></bndbox></object>"
FILES = {
    "yolo": {"set/labels/val/port.txt": YOLO, "set/data.yaml": "names:\n  0: car\n  1: ship\n"},
    "yolo folder": {"labels": None, "labels/port.txt": YOLO, "labels/b.txt": "", "labels/classes.txt": "car\nship\n"},
    "yolo data set": {"data.yaml": "names: [car, ship]", "train/labels/port.txt": YOLO},
    "yolo, turned": {"port.txt": lines([0, *shares(each)] for each in CORNERS), "classes.txt": "ship"},
    "dota": {"port.txt": "imagesource:x\ngsd:0.5\n" + lines([*each, "ship", 0] for each in CORNERS)},
    "voc": {"port.xml": f"<annotation>{''.join(VOC.format(*box) for box in SHIPS)}</annotation>"},
    "deepforest": {
        "t.csv": "image_path,xmin,ymin,xmax,ymax,label\nb.png,1,1,9,9,Ship\n"
        + lines(["port.png", *box, "Ship"] for box in SHIPS).replace(" ", ",")
    },
    "ultralytics": {"u.json": json.dumps([NAMED | {"box": ultralytics(box)} for box in SHIPS])},
    "ultralytics, turned": {"u.json": json.dumps([NAMED | {"box": ultralytics(each)} for each in CORNERS])},
    "a number beside the name": {"u.json": json.dumps([NAMED | {"xyxy": box} for box in SHIPS])},
}


@pytest.mark.parametrize(
    "saved", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n\r\n")], ids=["clean", "windows"]
)
@pytest.mark.parametrize("kind", FILES)
def test_each_format_gives_the_same_objects(port, kind, saved):
    for name, text in FILES[kind].items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        if text is not None:
            Path(name).write_bytes(saved(text).encode())
    result = deixis.segment(port, COUNT, boxes=next(iter(FILES[kind])))
    assert (result.answer, sorted(boxes_of(result)), result.warnings) == (3, SHIPS, [])


def test_numbered_classes_are_refused_until_they_are_named(port):
    Path("port.txt").write_text(YOLO)
    with pytest.raises(deixis.InputError, match="does not name them"):
        deixis.segment(port, COUNT, boxes="port.txt")
    assert deixis.segment(port, COUNT, boxes="ship=port.txt").answer == 3


def test_an_empty_layer_of_detections_says_that_there_are_none(port):
    Path("none.geojson").write_text('{"type": "FeatureCollection", "features": []}')
    assert deixis.segment(port, COUNT, boxes="none.geojson").answer == 0


def test_a_name_comes_before_a_number_in_a_layer():
    layer = save_layer("n.gpkg", shapely.box(*np.transpose(SHIPS)), **{"class": [1] * 3, "class_name": ["ship"] * 3})
    assert deixis.segment(save_tiff("port.tif", port_picture()), COUNT, boxes=layer).answer == 3


def coco(name, annotations, categories=({"id": 1, "name": "ship"},)):
    listed = [{"image_id": 1, "category_id": 1, "bbox": [a, b, c - a, d - b]} for a, b, c, d in SHIPS]
    rows = [row | extra for row, extra in zip(listed, annotations, strict=True)]
    images = {"images": [{"id": 1, "file_name": "port.png"}], "categories": categories, "annotations": rows}
    Path(name).write_text(json.dumps(images if categories else rows))
    return name


def test_results_for_another_image_are_never_a_silent_zero(port):
    result = deixis.segment(port, COUNT, boxes=coco("one.json", [{"label": "ship"}] * 3, None))
    assert (result.answer, "taken to be this one" in result.warnings[0]) == (3, True)
    result = deixis.segment(
        port, COUNT, boxes=coco("two.json", [{"label": "ship", "image_id": n} for n in (1, 2, 2)], None)
    )
    assert (result.answer, result.confidence, "Nothing in two.json" in result.warnings[0]) == (0, 0.5, True)


def test_an_object_with_a_hole_is_no_crowd_but_a_crowd_is(port):
    def crowd(mask):
        return {"iscrowd": 1, "segmentation": {"counts": sv.mask_to_rle(mask), "size": [200, 320]}}

    holed = mask_of(SHIPS[:1]) & ~mask_of([[30, 45, 33, 48]])
    many = mask_of([[120 + 10 * n, 140, 125 + 10 * n, 170] for n in range(6)])
    result = deixis.segment(port, COUNT, boxes=coco("c.json", [crowd(holed), crowd(many), {}]))
    assert (sorted(boxes_of(result)), len(result.warnings)) == (SHIPS[::2], 2)


def test_a_parent_category_names_its_children(port):
    names = [("fleet", "none"), ("alpha", "fleet"), ("beta", "alpha")]
    categories = [{"id": id, "name": name, "supercategory": parent} for id, (name, parent) in enumerate(names)]
    boxes = coco("c.json", [{}, {}, {"category_id": 2}], categories)
    assert [deixis.segment(port, f"how many {name} are there?", boxes=boxes).answer for name, _ in names] == [3, 3, 1]


def test_the_masks_of_detections_are_kept(port, models):
    masks = np.array([mask_of([box]) for box in np.add(SHIPS, [2, 2, -2, -2])])
    found = sv.Detections(np.array(SHIPS, float), masks, data={"class_name": np.array(["ship"] * 3)})
    assert (deixis.segment(port, "all ships", boxes=found).mask == masks.any(axis=0)).all()
    assert models["segmenter"].encodings == 0
    found.mask = None
    assert sorted(boxes_of(deixis.segment(port, "all ships", boxes=found))) == SHIPS


def drawn_on(examples, asked, images=()):
    files = [file for source in Setup.of(examples=examples).sources()["examples"] for file in read_source(source, "x")]
    sources = Sources(files, images)
    found = [sources.on(read_picture(path)) for path in asked]
    return [[(getattr(on, "path", on).name, [box.xyxy for box in boxes]) for on, boxes in each] for each in found]


@pytest.fixture
def tiles():
    Path("tiles").mkdir()
    moved = (UTM["transform"] @ UTM["transform"].translation(320 * n, 0) for n in range(3))
    return [save_tiff(f"tiles/{n}.tif", port_picture(), transform=each) for n, each in enumerate(moved)]


def test_points_drawn_on_one_tile_serve_the_others_in_any_order(tiles):
    layer, expected = save_layer("ships.gpkg", [shapely.Point(360, 50)]), [("1.tif", [(40, 50, 40, 50)])]
    assert drawn_on(layer, tiles) == drawn_on(layer, tiles[::-1]) == drawn_on(layer, tiles, tiles) == [expected] * 3


def test_a_list_or_a_table_of_examples_may_name_its_image(tiles):
    Path("1.csv").write_text("x,y\n40,50\n")
    for examples in ([{"label": "ship", "xy": [40, 50], "image": tiles[1]}], "ship=1.csv"):
        assert drawn_on(examples, tiles[:1]) == [[("1.tif", [(40, 50, 40, 50)])]]


def test_examples_that_lie_on_no_image_are_refused(tiles):
    with pytest.raises(deixis.InputError, match="put the image that they were drawn on"):
        drawn_on(save_layer("ships.gpkg", [shapely.Point(9000, 50)]), tiles[:1])
