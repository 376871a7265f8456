"""COCO annotations, COCO results, Ultralytics' results and plain lists of boxes."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import AliasChoices, Field, model_validator

from deixis.errors import InputError
from deixis.files import validated
from deixis.imagery.labels.annotations import Annotations
from deixis.imagery.labels.boxes import SCORE_KEYS, Box, Entry, Four, Label, is_number, label_in
from deixis.imagery.labels.pixel_labels import from_corners
from deixis.imagery.patch import Patch
from deixis.imagery.rasters.levels import MAX_PIXELS
from deixis.notices import warn

_SUPERVISION = "common-objects"  # The parent that supervision gives every category.


class _Segments(Entry):
    x: list[float]
    y: list[float]


class _Annotation(Entry):
    image_id: str | None = None
    file_name: str | None = Field(None, validation_alias=AliasChoices("file_name", "image"))
    category_id: str | None = None
    label: Label | None = None
    bbox: Four | None = None
    xyxy: Four | None = None
    xy: tuple[float, float] | None = None
    box: dict[str, float] | None = None  # This and the next are Ultralytics'.
    segments: _Segments | None = None
    score: float | None = Field(None, validation_alias=AliasChoices(*SCORE_KEYS))
    segmentation: Any = None
    iscrowd: bool = False
    attributes: Any = None  # CVAT writes these, and saves every mask as a crowd.

    @model_validator(mode="before")
    @classmethod
    def _named(cls, given: Any) -> Any:
        if not isinstance(given, Mapping):
            return given
        paths = {key: os.fspath(value) for key, value in given.items() if isinstance(value, os.PathLike)}
        return {**given, **paths, "label": label_in(given)}


class _Image(Entry):
    id: str
    file_name: str
    width: int | None = None
    height: int | None = None


class _Category(Entry):
    id: str
    name: Label
    supercategory: str | None = None


class _Coco(Entry):
    images: list[_Image] = Field(default_factory=list)
    categories: list[_Category] = Field(default_factory=list)
    annotations: list[_Annotation]


def from_coco(path: Path, data: Any) -> Annotations:
    """A parsed file's boxes, by image. Crowd regions are left out."""
    coco = validated(_Coco, {"annotations": data} if isinstance(data, list) else data, str(path))
    classes = {category.id: category.name for category in coco.categories}
    names = {image.id: image.file_name.replace("\\", "/") for image in coco.images}
    result = Annotations(path, set(classes.values()), {name: [] for name in names.values()}, lists_images=bool(names))
    result.sizes = {
        names[image.id]: (image.width, image.height) for image in coco.images if image.width and image.height
    }
    result.groups = _groups(coco.categories)
    by_supervision, crowds = any(each.supercategory == _SUPERVISION for each in coco.categories), []
    for number, entry in enumerate(coco.annotations, 1):
        where = f"{path}, annotation {number}"
        label = classes.get(entry.category_id or "", entry.label)
        if label is None and (classes or entry.category_id is None):
            raise InputError(
                f'{where} has no known category; give it a "label", or list its category_id under "categories".'
            )
        if names and not entry.file_name and entry.image_id not in names:
            raise InputError(f'{where} has image_id {entry.image_id}, which is not under "images"; add that image.')
        box = _box(entry, label or f"category {entry.category_id}", where)
        result.nameless |= label is None or is_number(label)
        result.labels.add(box.label)
        name = (entry.file_name or names.get(entry.image_id or "", entry.image_id) or "").replace("\\", "/")
        only_a_mask = isinstance(entry.segmentation, dict) and (by_supervision or entry.attributes is not None)
        if entry.iscrowd and not only_a_mask:
            crowds.append((name, box, entry.segmentation))
        else:
            result.by_image.setdefault(name, []).append(box)
    _sort_out(crowds, result)
    result.named_loosely = not names and len(result.by_image) == 1 and is_number(next(iter(result.by_image)))
    return result


def _box(entry: _Annotation, label: str, where: str) -> Box:
    if entry.segments and len(entry.segments.x) == len(entry.segments.y) >= 3:
        return from_corners(label, np.column_stack([entry.segments.x, entry.segments.y]), entry.score, where, kept=True)
    xyxy, box = entry.xyxy or (entry.xy and (*entry.xy, *entry.xy)), entry.box or {}
    corners = [(box[f"x{n}"], box[f"y{n}"]) for n in range(1, 5) if f"x{n}" in box and f"y{n}" in box]
    if len(corners) == 4:
        return from_corners(label, np.array(corners), entry.score, where, kept=False)
    if not xyxy and len(corners) == 2:
        xyxy = (*corners[0], *corners[1])
    if not xyxy:
        if entry.bbox is None:
            raise InputError(f'{where} has no box; give "bbox" as [x, y, width, height].')
        x, y, width, height = entry.bbox
        if min(width, height) < 0:
            raise InputError(f'{where} has a negative size; "bbox" is [x, y, width, height].')
        xyxy = (x, y, x + width, y + height)
    rings = entry.segmentation if isinstance(entry.segmentation, list) else []
    polygons = [ring for ring in rings if isinstance(ring, list) and len(ring) >= 6]
    return validated(Box, {"label": label, "xyxy": xyxy, "score": entry.score, "polygons": polygons}, where)


def _groups(categories: list[_Category]) -> dict[str, set[str]]:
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
        result.by_image.setdefault(name, []).append(box)
    if single:
        warn(
            f"{result.path} marks {len(single)} masks with a hole or two parts as crowds; each was taken as an object."
        )
    if left_out := len(crowds) - len(single):
        warn(f"The crowd regions in {result.path} were left out, as they are not single objects. It has {left_out}.")


def _is_one_object(box: Box, encoded: Any, others: list[Box]) -> bool:
    """A real crowd has many parts, or lies among objects of its class that are labelled one by one."""
    import supervision as sv
    from scipy import ndimage

    left, top, right, bottom = box.xyxy
    middles = (np.reshape(other.xyxy, (2, 2)).mean(axis=0) for other in others if other.label == box.label)
    if not isinstance(encoded, dict) or any(left < x < right and top < y < bottom for x, y in middles):
        return False
    try:
        height, width = encoded["size"]
        patch = height * width <= MAX_PIXELS and Patch.tight(sv.rle_to_mask(encoded["counts"], (width, height)) > 0)
    except (KeyError, TypeError, ValueError, IndexError, AssertionError):
        return False
    if not patch:
        return False
    parts = ndimage.label(patch.mask)[1]
    return bool(parts == 2 or (parts == 1 and ndimage.binary_fill_holes(patch.mask).sum() > patch.area))
