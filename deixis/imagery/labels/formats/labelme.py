"""LabelMe's JSON, which AnyLabeling also writes. A file is for one image."""

import base64
import io
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from deixis.errors import InputError
from deixis.files import validated
from deixis.imagery.labels.annotations import Annotations
from deixis.imagery.labels.boxes import Box, Entry
from deixis.imagery.labels.formats.drawn import DrawnLabel, with_groups_joined
from deixis.notices import Notice

_NOT_CLASSES = ("__ignore__", "_background_")
_POINTS = ("point", "points")


class _LabelMeShape(Entry):
    label: str
    points: list[tuple[float, float]]
    shape_type: str | None = None
    group_id: str | None = None
    score: float | None = None
    mask: str | None = None


class _LabelMeFile(Entry):
    shapes: list[_LabelMeShape]
    flags: dict[str, Any] | None = None
    imagepath: str | None = None
    imagewidth: int | None = None
    imageheight: int | None = None


def from_labelme(path: Path, data: Any) -> Annotations:
    """A parsed file's objects, under the name "". Points in a group with another shape are that one's keypoints."""
    file, result = validated(_LabelMeFile, data, Notice(path)), Annotations(path, by_image={"": []})
    if not file.shapes and any((file.flags or {}).values()):
        raise InputError(path, " holds only LabelMe's flags of the whole image; draw the objects, and save it again.")
    if file.imagepath:
        result.stated_images[""] = file.imagepath.replace("\\", "/")
    result.state_size("", file.imagewidth, file.imageheight)
    drawn = {shape.group_id for shape in file.shapes if shape.shape_type not in _POINTS} - {None}
    objects = (
        (box, shape.group_id)
        for number, shape in enumerate(file.shapes, 1)
        if shape.label not in _NOT_CLASSES and not (shape.shape_type in _POINTS and shape.group_id in drawn)
        for box in _objects(shape, Notice(path, f", shape {number}"))
    )
    for box in with_groups_joined(objects):
        result.add("", box)
    return result


def _objects(shape: _LabelMeShape, where: Notice) -> Iterator[Box]:
    drawing, points = DrawnLabel(where, shape.label.strip(), shape.score), shape.points
    match (shape.shape_type or "polygon").strip().lower():
        case "rectangle" if len(points) > 1:
            yield drawing.box(points)
        case "rotation" | "oriented_rectangle":
            yield drawing.polygon(points, kept=False)
        case "polygon":
            yield drawing.polygon(points)
        case "circle" if len(points) == 2:
            yield drawing.ellipse(points[0], [math.dist(*points)] * 2)
        case "line" | "linestrip":
            yield drawing.line(points)
        case "point" | "points":
            yield from drawing.points(points)
        case "mask" if shape.mask and points:
            yield drawing.mask(_decoded(shape.mask, where), int(points[0][0]), int(points[0][1]))
        case kind:
            raise InputError(
                where, f' is a "{kind}" that cannot be read; draw it in LabelMe as a rectangle or a polygon.'
            )


def _decoded(mask: str, where: Notice) -> Any:
    try:
        with Image.open(io.BytesIO(base64.b64decode(mask)), formats=["PNG"]) as image:
            return np.asarray(image.convert("L")) > 0
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise InputError(where, " has a mask that cannot be read; save the file again in LabelMe.") from error
