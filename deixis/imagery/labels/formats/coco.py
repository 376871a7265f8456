"""COCO annotations, COCO results, Ultralytics' results and plain lists of boxes."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import AliasChoices, Field, model_validator

from deixis.errors import InputError
from deixis.files import validated
from deixis.imagery.labels.annotations import Annotations
from deixis.imagery.labels.boxes import (
    SCORE_KEYS,
    Box,
    Entry,
    Feature,
    Four,
    Label,
    from_run_lengths,
    is_number,
    label_in,
)
from deixis.imagery.labels.formats.drawn import DrawnLabel
from deixis.imagery.labels.image_names import image_in
from deixis.notices import Notice, warn

_EDGES = ("xmin", "ymin", "xmax", "ymax")
_SUPERVISION = "common-objects"  # The parent that supervision gives every category.


class _Segments(Entry):
    x: list[float]
    y: list[float]


class _CocoAnnotation(Entry):
    image_id: str | None = None
    file_name: str | None = None
    category_id: str | None = None
    label: Label | None = None
    bbox: list[float] | None = None
    bbox_mode: int = 1  # Detectron2's: 0 is xyxy, 1 is COCO's own, and 4 is a centre, a size and an angle.
    xyxy: Four | None = None
    xy: tuple[float, float] | None = None
    box: dict[str, float] | None = None  # This and the next two are Ultralytics'.
    poly: list[float] | None = None
    segments: _Segments | None = None
    angle: Any = Field(None, validation_alias=AliasChoices("rotation", "angle"))
    image_width: int | None = None
    image_height: int | None = None
    score: float | None = Field(None, validation_alias=AliasChoices(*SCORE_KEYS))
    segmentation: Any = None
    iscrowd: bool = False
    attributes: Any = None  # CVAT writes these, with a box's rotation, and saves every mask as a crowd.

    @model_validator(mode="before")
    @classmethod
    def _named(cls, given: Any) -> Any:
        if not isinstance(given, Mapping):
            return given
        edges = {"box": {key: given[key] for key in _EDGES}} if all(key in given for key in _EDGES) else {}
        return {**edges, **given, "label": label_in(given), "file_name": image_in(given)}


class _CocoImage(Entry):
    id: str
    file_name: str
    width: int | None = None
    height: int | None = None


class _CocoCategory(Entry):
    id: str
    name: Label
    supercategory: str | None = None


class _Coco(Entry):
    images: list[_CocoImage] = Field(default_factory=list)
    categories: list[_CocoCategory] = Field(default_factory=list)
    annotations: list[_CocoAnnotation]


def from_coco(path: Path, data: Any) -> Annotations:
    """A parsed file's boxes, by image. Crowd regions are left out."""
    coco = validated(_Coco, {"annotations": data} if isinstance(data, list) else data, Notice(path))
    classes = {category.id: category.name for category in coco.categories}
    names = {image.id: image.file_name.replace("\\", "/") for image in coco.images}
    result = Annotations(path, set(classes.values()), {name: [] for name in names.values()}, lists_images=bool(names))
    result.sizes = {
        names[image.id]: (image.width, image.height) for image in coco.images if image.width and image.height
    }
    result.groups = _groups(coco.categories)
    by_supervision, crowds = any(each.supercategory == _SUPERVISION for each in coco.categories), []
    for number, entry in enumerate(coco.annotations, 1):
        where = Notice(path, f", annotation {number}")
        label = classes.get(entry.category_id or "", entry.label)
        if label is None and (classes or entry.category_id is None):
            raise InputError(
                where, ' has no known category; give it a "label", or list its category_id under "categories".'
            )
        if names and not entry.file_name and entry.image_id not in names:
            raise InputError(where, f' has image_id {entry.image_id}, which is not under "images"; add that image.')
        box = _box(entry, label or f"category {entry.category_id}", where)
        result.nameless |= label is None
        result.labels.add(box.label)
        name = (entry.file_name or names.get(entry.image_id or "", entry.image_id) or "").replace("\\", "/")
        result.state_size(name, entry.image_width, entry.image_height)
        only_a_mask = isinstance(entry.segmentation, dict) and (by_supervision or entry.attributes is not None)
        if entry.iscrowd and not only_a_mask:
            crowds.append((name, box, entry.segmentation))
        else:
            result.add(name, box)
    if "" in result.by_image and len(result.by_image) > 1:
        raise InputError(path, " names an image for some boxes and not for others; name one for each.")
    _sort_out(crowds, result)
    result.named_loosely = not names and len(result.by_image) == 1 and is_number(next(iter(result.by_image)))
    return result


def _box(entry: _CocoAnnotation, label: str, where: Notice) -> Box:
    drawing, box = DrawnLabel(where, label, entry.score), entry.box or {}
    if entry.segments and len(entry.segments.x) == len(entry.segments.y) >= 3:
        return drawing.polygon(np.column_stack([entry.segments.x, entry.segments.y]))
    corners = [(box[f"x{n}"], box[f"y{n}"]) for n in range(1, 5) if f"x{n}" in box and f"y{n}" in box]
    if len(corners) == 4 or entry.poly:
        return drawing.polygon(entry.poly or corners, kept=False)
    if entry.bbox_mode == 4 and entry.bbox and len(entry.bbox) == 5:
        x, y, width, height, anticlockwise = entry.bbox
        return drawing.turned([x - width / 2, y - height / 2, x + width / 2, y + height / 2], -anticlockwise)
    rings = entry.segmentation if isinstance(entry.segmentation, list) else []
    polygons = [ring for ring in rings if isinstance(ring, list) and len(ring) >= 6]
    if entry.angle and not polygons:
        raise InputError(
            where, " has an angle, and tools differ in how they measure that. Export turned boxes from CVAT, or as "
            "DOTA or YOLO."
        )  # fmt: skip
    xyxy = _edges(entry, corners, where) or _around_outline(entry, polygons, drawing, where)
    stated = entry.attributes if isinstance(entry.attributes, Mapping) else {}
    if stated.get("rotation") and (not entry.segmentation or _is_rectangle(polygons, xyxy)):
        return drawing.turned(xyxy, stated["rotation"])
    fields = {"label": label, "xyxy": xyxy, "score": entry.score, "polygons": polygons}
    if isinstance(entry.segmentation, dict):
        return validated(Feature, fields | {"run_lengths": entry.segmentation}, where)
    return validated(Box, fields, where)


def _edges(entry: _CocoAnnotation, corners: list[tuple[float, float]], where: Notice) -> Sequence[float] | None:
    """The upright box, in whichever way it is given."""
    if entry.xyxy or entry.xy or len(corners) == 2:
        return entry.xyxy or (entry.xy * 2 if entry.xy else (*corners[0], *corners[1]))
    if entry.box and all(key in entry.box for key in _EDGES):
        return [entry.box[key] for key in _EDGES]
    if not entry.bbox or (not any(entry.bbox) and entry.segmentation):
        return None
    if len(entry.bbox) != 4 or entry.bbox_mode not in (0, 1):
        raise InputError(where, ' has a "bbox" that is not [x, y, width, height]; export turned boxes as DOTA or YOLO.')
    if entry.bbox_mode == 0:
        return entry.bbox
    x, y, width, height = entry.bbox
    if min(width, height) < 0:
        raise InputError(where, ' has a negative size; "bbox" is [x, y, width, height].')
    return x, y, x + width, y + height


def _around_outline(entry: _CocoAnnotation, polygons: list[Any], drawing: DrawnLabel, where: Notice) -> Sequence[float]:
    if polygons:
        return drawing.box([number for ring in polygons for number in ring]).xyxy
    if mask := from_run_lengths(entry.segmentation):
        return [*mask.xyxy.tolist()]
    raise InputError(where, ' has no box; give "bbox" as [x, y, width, height].')


def _is_rectangle(polygons: list[Any], xyxy: Sequence[float]) -> bool:
    """Whether an outline only repeats the box, and so has not been turned yet."""
    numbers = polygons[0] if len(polygons) == 1 and len(polygons[0]) == 8 else [None]
    return all(isinstance(each, int | float) and np.isclose(each, xyxy, atol=0.01).any() for each in numbers)


def _groups(categories: list[_CocoCategory]) -> dict[str, set[str]]:
    """For each parent category, every category below it."""
    parents = {each.name: (each.supercategory or "").strip() for each in categories}
    groups: dict[str, set[str]] = {}
    for name in parents:
        parent = parents[name]
        while parent.lower() not in ("", "none", _SUPERVISION) and name not in groups.setdefault(parent, set()):
            groups[parent].add(name)
            parent = parents.get(parent, "")
    return groups


def _sort_out(crowds: list[tuple[str, Box, Any]], result: Annotations) -> None:
    """Some tools save an object as a crowd only because no single polygon can outline it. Keep those."""
    single = [(name, box) for name, box, mask in crowds if _is_one_object(box, mask, result.by_image.get(name, []))]
    for name, box in single:
        result.add(name, box)
    if single:
        warn(
            result.path, f" marks {len(single)} masks with a hole or two parts as crowds; each was taken as an object."
        )
    if left_out := len(crowds) - len(single):
        warn(
            "The crowd regions in ", result.path, f" were left out, as they are not single objects. It has {left_out}."
        )


def _is_one_object(box: Box, encoded: Any, others: list[Box]) -> bool:
    """A real crowd has many parts, or lies among objects of its class that are labelled one by one."""
    from scipy import ndimage

    left, top, right, bottom = box.xyxy
    middles = (np.reshape(other.xyxy, (2, 2)).mean(axis=0) for other in others if other.label == box.label)
    if not isinstance(encoded, dict) or any(left < x < right and top < y < bottom for x, y in middles):
        return False
    if not (patch := from_run_lengths(encoded)):
        return False
    parts = ndimage.label(patch.mask)[1]
    return bool(parts == 2 or (parts == 1 and ndimage.binary_fill_holes(patch.mask).sum() > patch.area))
