"""COCO annotations, COCO results and plain lists of boxes."""

from pathlib import Path
from typing import Any

from pydantic import AliasChoices, Field

from deixis.errors import InputError
from deixis.files import validated
from deixis.imagery.annotations import LABEL_KEYS, Annotations, Box, Entry, Four, Label


class _Annotation(Entry):
    image_id: str | None = None
    file_name: str | None = None
    category_id: str | None = None
    label: Label | None = Field(None, validation_alias=AliasChoices(*LABEL_KEYS))
    bbox: Four | None = None
    xyxy: Four | None = None
    score: float | None = Field(None, validation_alias=AliasChoices("score", "confidence"))
    segmentation: Any = None
    iscrowd: bool = False


class _Image(Entry):
    id: str
    file_name: str
    width: int | None = None
    height: int | None = None


class _Category(Entry):
    id: str
    name: Label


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
    for number, entry in enumerate(coco.annotations, 1):
        where = f"{path}, annotation {number}"
        label = classes.get(entry.category_id or "", entry.label)
        if label is None and (classes or entry.category_id is None):
            raise InputError(
                f'{where} has no known category; give it a "label", or list its category_id under "categories".'
            )
        if names and not entry.file_name and entry.image_id not in names:
            raise InputError(f'{where} has image_id {entry.image_id}, which is not under "images"; add that image.')
        if (xyxy := entry.xyxy) is None:
            if entry.bbox is None:
                raise InputError(f'{where} has no box; give "bbox" as [x, y, width, height].')
            x, y, width, height = entry.bbox
            if min(width, height) < 0:
                raise InputError(f'{where} has a negative size; "bbox" is [x, y, width, height].')
            xyxy = (x, y, x + width, y + height)
        result.nameless |= label is None
        polygons = entry.segmentation if isinstance(entry.segmentation, list) else []
        fields = {"label": label or f"category {entry.category_id}", "xyxy": xyxy, "score": entry.score}
        box = validated(
            Box, fields | {"polygons": [ring for ring in polygons if isinstance(ring, list) and len(ring) >= 6]}, where
        )
        result.labels.add(box.label)
        if not entry.iscrowd:
            name = (entry.file_name or names.get(entry.image_id or "", entry.image_id) or "").replace("\\", "/")
            result.by_image.setdefault(name, []).append(box)
    return result
