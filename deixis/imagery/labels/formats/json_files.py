"""Tells the formats of labels in JSON apart, and reads those that give a box by its centre."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import AliasChoices, Field

from deixis.errors import InputError
from deixis.files import validated
from deixis.imagery.labels.annotations import Annotations
from deixis.imagery.labels.boxes import Box, Entry
from deixis.imagery.labels.formats.coco import from_coco
from deixis.imagery.labels.formats.drawn import DrawnLabel
from deixis.imagery.labels.formats.label_studio import from_label_studio, is_task
from deixis.imagery.labels.formats.labelme import from_labelme
from deixis.notices import Notice

_NOT_READ = {
    "the VGG Image Annotator": ({"_via_settings"}, {"_via_img_metadata"}, {"filename", "regions"}),
    "Datumaro": ({"items", "categories"},),
    "Supervisely": ({"objects", "size"},),
    "Labelbox": ({"data_row"}, {"labeled data"}),
    "SuperAnnotate": ({"instances", "metadata"},),
    "V7 Darwin": ({"item", "annotations"}, {"image", "annotations", "dataset"}),
    "VoTT": ({"asset", "regions"}, {"assets", "tags"}),
}


class _CentredBox(Entry):
    x: float
    y: float
    width: float = Field(ge=0)
    height: float = Field(ge=0)

    def drawn(self, drawing: DrawnLabel) -> Box:
        across, down = self.width / 2, self.height / 2
        return drawing.box([self.x - across, self.y - down, self.x + across, self.y + down])


class _CreateMLObject(Entry):
    label: str
    coordinates: _CentredBox


class _CreateMLImage(Entry):
    image: str = Field(validation_alias=AliasChoices("image", "imagefilename"))
    annotations: list[_CreateMLObject] = Field(validation_alias=AliasChoices("annotations", "annotation"))


class _RoboflowObject(_CentredBox):
    label: str = Field(validation_alias="class")
    confidence: float | None = None
    points: list[dict[str, float]] = Field(default_factory=list)
    image_path: str = ""


class _RoboflowReply(Entry):
    predictions: list[_RoboflowObject]
    image: dict[str, float] = Field(default_factory=dict)


def from_json(path: Path, parsed: Any) -> Annotations:
    """A parsed file's objects. It is refused if it is in no known format."""
    data = _lower_keys(parsed)
    records = data if isinstance(data, list) else [data]
    keys = set(records[0]) if records and isinstance(records[0], dict) else set()
    if keys and is_task(records[0]):
        return from_label_studio(path, records)
    first = next(iter(records[0].values())) if keys else None
    for tool, marks in _NOT_READ.items():
        if any(mark <= keys or (isinstance(first, dict) and mark <= set(first)) for mark in marks):
            raise InputError(path, f" is in the format of {tool}, which is not read; export the labels as COCO.")
    if isinstance(data, list):
        return _from_create_ml(path, data) if keys & {"annotations", "annotation"} else from_coco(path, data)
    if "shapes" in keys:
        return from_labelme(path, data)
    if "annotations" in keys and (data["annotations"] or keys & {"images", "categories"} or len(keys) == 1):
        return from_coco(path, data)
    if "predictions" in keys and "image" in keys:
        return _from_roboflow(path, data)
    raise InputError(
        path, ' is neither COCO nor GeoJSON, nor another format that is read; it needs "annotations" or "features", '
        "or to be a list of boxes.",
    )  # fmt: skip


def _lower_keys(data: Any, depth: int = 4) -> Any:
    if isinstance(data, Mapping) and depth:
        return {key.strip().lower(): _lower_keys(value, depth - 1) for key, value in data.items()}
    if isinstance(data, list) and depth and data and isinstance(data[0], Mapping):
        return [_lower_keys(item, depth) for item in data]
    return data


def _from_create_ml(path: Path, records: list[Any]) -> Annotations:
    result = Annotations(path, lists_images=True)
    for number, record in enumerate(records, 1):
        image = validated(_CreateMLImage, record, where := Notice(path, f", image {number} (read as Create ML)"))
        result.by_image.setdefault(name := image.image.replace("\\", "/"), [])
        for each in image.annotations:
            result.add(name, each.coordinates.drawn(DrawnLabel(where, each.label)))
    return result


def _from_roboflow(path: Path, data: Any) -> Annotations:
    reply = validated(_RoboflowReply, data, Notice(path, " (read as Roboflow's predictions)"))
    result = Annotations(path, by_image={"": []})
    result.state_size("", reply.image.get("width"), reply.image.get("height"))
    for number, each in enumerate(reply.predictions, 1):
        drawing = DrawnLabel(Notice(path, f", prediction {number}"), each.label, each.confidence)
        corners = [(point.get("x"), point.get("y")) for point in each.points]
        result.add("", drawing.polygon(corners) if corners else each.drawn(drawing))
        if each.image_path:
            result.stated_images[""] = each.image_path.replace("\\", "/")
    return result
