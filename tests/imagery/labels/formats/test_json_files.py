"""COCO and its kin, LabelMe, Label Studio, Create ML and Roboflow."""

import base64
import math

import numpy as np
import pytest
import supervision as sv

import deixis
from deixis.errors import InputError
from deixis.imagery.rasters.write import png
from tests.helpers import load, mask_of
from tests.imagery.labels.reading import area, edges, image, objects, saved

UPRIGHT, TURNED = [[50, 40, 150, 60]], [[90, 0, 110, 100]]
SIZE = {"original_width": 200, "original_height": 100}
RECTANGLE = {"x": 25, "y": 40, "width": 50, "height": 20, "rotation": 0}
CENTRED = {"x": 100, "y": 50, "width": 100, "height": 20}
MASK = base64.b64encode(png(np.ones((2, 3), bool))).decode()
CAR = {"rectanglelabels": ["car"]}


def coco(**fields):
    annotation = {"image_id": 1, "category_id": 1, "bbox": [50, 40, 100, 20], "segmentation": []} | fields
    images = [{"id": 1, "file_name": "i.tif"}]
    return {"images": images, "categories": [{"id": 1, "name": "car"}], "annotations": [annotation]}


def labelme(*shapes, **fields):
    listed = [{"label": "car", "shape_type": kind, "points": points, **dict(*more)} for kind, points, *more in shapes]
    return {"shapes": listed, "imagePath": "..\\i.tif", "imageWidth": 200, "imageHeight": 100} | fields


def studio(*values, image="/data/upload/3/8a7b3c2d-i.tif", key="annotations", copies=1):
    result = [SIZE | {"id": value.get("id", str(index)), "value": value} for index, value in enumerate(values)]
    skipped = [{"result": [], "was_cancelled": True}] * (key == "annotations")
    return [{"data": {"image": image}, key: [{"result": result}] * copies + skipped}]


def test_cvats_rotation_turns_the_box_and_its_bearing():
    boxes = saved("c.json", coco(attributes={"rotation": 90.0}))
    out = deixis.segment(image(), "the car", boxes=boxes, no_outlines=True).save("out")
    assert load(out / "result.json")["objects"][0]["xyxy"] == TURNED[0]
    assert load(out / "objects.geojson")["features"][0]["properties"]["bearing_deg"] == 0


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (coco(attributes={"rotation": "90"}, segmentation=[[50, 40, 150, 40, 150, 60, 50, 60]]), TURNED),
        (coco(attributes={"rotation": 0.0}, keypoints=[60, 50, 2]), UPRIGHT),
        (coco(bbox=[0, 0, 0, 0], segmentation=[[50, 40, 150, 40, 150, 60]]), UPRIGHT),
        (coco(bbox=[50, 40, 150, 60], bbox_mode=0), UPRIGHT),
        (coco(bbox=[100, 50, 100, 20, 90], bbox_mode=4), TURNED),
        (coco(poly=[90, 0, 110, 0, 110, 100, 90, 100]), TURNED),
        ([{"label": "car", "box": {"xmin": 50, "ymin": 40, "xmax": 150, "ymax": 60}}], UPRIGHT),
        ([{"label": "car", "xyxy": UPRIGHT[0], "image_path": name} for name in ("i.tif", "j.tif")], UPRIGHT),
        (labelme(("rectangle", [[150, 60], [50, 40]], {"group_id": 1}), ("point", [[9, 9]], {"group_id": 1})), UPRIGHT),
        (labelme(("rotation", [[90, 0], [110, 0], [110, 100], [90, 100]])), TURNED),
        (labelme(("circle", [[50, 50], [53, 54]]), ("point", [[9, 8]])), [[45, 45, 55, 55], [9, 8, 9, 8]]),
        (labelme(*[("polygon", [[x, 0], [x + 4, 0], [x, 3]], {"group_id": 0}) for x in (0, 9)]), [[0, 0, 13, 3]]),
        (labelme(("mask", [[5, 6], [7, 7]], {"mask": MASK})), [[5, 6, 8, 8]]),
        (studio(RECTANGLE | CAR, {"choices": ["day"]}), UPRIGHT),
        (studio(RECTANGLE | CAR, image="/data/local-files/?d=my%20set/i.tif", key="predictions"), UPRIGHT),
        (studio(RECTANGLE | CAR | {"x": 55, "y": 0, "rotation": 90}), TURNED),
        (studio(RECTANGLE | {"id": "a"}, RECTANGLE | {"id": "a", "labels": ["car"]}), UPRIGHT),
        (studio({"points": [[25, 40], [75, 40], [75, 60]], "polygonlabels": ["car"]}), UPRIGHT),
        (studio({"x": 50, "y": 50, "radiusX": 25, "radiusY": 10, "ellipselabels": ["car"]}), UPRIGHT),
        (studio({"x": 50, "y": 50, "width": 0.3, "keypointlabels": ["car"]}), [[100, 50, 100, 50]]),
        ([{"image": "s3://bucket/i.tif", "label": [RECTANGLE | CAR | SIZE]}], UPRIGHT),
        ([{"image": "i.tif", "annotations": [{"label": "car", "coordinates": CENTRED}]}], UPRIGHT),
        ({"image": {"width": 200, "height": 100}, "predictions": [CENTRED | {"class": "car"}]}, UPRIGHT),
    ],
)  # fmt: skip
def test_each_shape_is_where_its_tool_drew_it(content, expected):
    assert edges(saved("labels.json", content)) == expected
    assert {box.label for box in objects("labels.json")} == {"car"}


def test_a_circle_is_no_square_and_a_layers_mask_is_no_box():
    assert area(*objects(saved("i.json", labelme(("circle", [[50, 50], [60, 50]]))))) == pytest.approx(
        100 * math.pi, 1e-3
    )
    mask = mask_of([[50, 40, 150, 45], [50, 45, 55, 60]], (200, 100))
    saved("c.json", coco(segmentation={"size": [100, 200], "counts": sv.mask_to_rle(mask)}))
    assert deixis.segment(image(), "what is the area of the cars?", layers="c.json").answer == mask.sum() / 4


def test_a_folder_of_labelme_files():
    for name, count in (("i", 2), ("j", 1)):
        saved(f"labels/{name}.json", labelme(*[("point", [[9, 8]])] * count, imagePath=f"{name}.tif"))
    assert [len(objects("labels", on)) for on in ("i.tif", "j.tif")] == [2, 1]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (coco(bbox=[100, 50, 100, 20, 0.5]), "turned boxes"),
        (coco(bbox=[500, 400, 100, 20]), "lie outside the image"),
        (coco(bbox=[9.0002, 45.153, 0.0001, 0.0001]), "seems to be in degrees"),
        (labelme(flags={"car": True}), "flags"),
        (coco(angle=0.5), "has an angle"),
        (labelme(imageWidth=400), "400 x 100"),
        (labelme(("cuboid", [[0, 0]] * 8)), '"cuboid"'),
        (studio({"rle": [0, 1], "brushlabels": ["car"]}), "brush mask"),
        (studio({"choices": ["car"]}), "no drawn region"),
        (studio(RECTANGLE | CAR, copies=2), "2 sets of labels"),
        ([{"data": {"image": "i.tif"}, "annotations": []}], "no drawn region"),
        ({"i.tif123": {"filename": "i.tif", "regions": []}}, "VGG Image Annotator"),
        ({"items": [], "categories": {}}, "Datumaro"),
        ({"item": {}, "annotations": []}, "Darwin"),
        ({"annotations": [], "objects": [{"label": "car"}]}, "neither COCO"),
        ({"features": [{"geometry": None, "properties": {"bbox": [1, 2, 3, 4]}}]}, "has a shape"),
    ],
)
def test_what_is_not_understood_is_refused_by_name(content, cause):
    with pytest.raises(InputError, match=cause):
        objects(saved("labels.json", content))
