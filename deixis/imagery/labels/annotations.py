"""One file of a user's objects, and which of them lie on a picture."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING

import numpy as np

from deixis.errors import InputError
from deixis.imagery.labels.boxes import Box, Feature, is_number
from deixis.imagery.labels.image_names import ImageNames
from deixis.imagery.picture import Picture
from deixis.notices import some_of, warn

if TYPE_CHECKING:
    from deixis.imagery.labels.layer_objects import LayerObjects

__all__ = ["Annotations", "Box", "Feature", "some_of"]

_SPECK = 0.1  # Pixels. No set of objects fits in so little.


@dataclass
class Annotations:
    """Its objects are either boxes in pixels, or a GIS layer's features.

    Attributes:
        labels: Every class that the file speaks for, even where it lists no object.
        by_image: Boxes by the image's name in the file; "" holds those for whichever image is asked about.
        sizes: The width and height that the file states for an image.
        stated_images: For a label file that is named after its image, the image that it also names inside.
        lists_images: Whether an image that is not named was left out, rather than found empty.
        nameless: Its classes have numbers but no names.
        groups: Names that stand for several of its labels, such as a parent category.
        relative: Its boxes are in shares of the image's width and height.
        named_loosely: The one image that it names may be any, as when a label file is only named after it.
        may_be_on_map: Its coordinates were taken for pixels, although its format does not say that they are.
        exact: Its shapes are the objects themselves, rectangles included.
    """

    path: Path
    labels: set[str] = field(default_factory=set)
    by_image: dict[str, list[Box]] = field(default_factory=dict)
    sizes: dict[str, tuple[int, int]] = field(default_factory=dict)
    stated_images: dict[str, str] = field(default_factory=dict)
    lists_images: bool = False
    nameless: bool = False
    groups: dict[str, set[str]] = field(default_factory=dict)
    relative: bool = False
    named_loosely: bool = False
    may_be_on_map: bool = False
    exact: bool = False
    layer: "LayerObjects | None" = None

    def add(self, name: str, box: Box) -> None:
        """List an object under an image's name."""
        self.by_image.setdefault(name, []).append(box)
        self.labels.add(box.label)
        self.nameless |= is_number(box.label)

    def state_size(self, name: str, width: float | None, height: float | None) -> None:
        """Note the size of an image. Some tools write 0 where they do not know it."""
        if width and height:
            self.sizes[name] = round(width), round(height)

    @cached_property
    def _names(self) -> ImageNames:
        return ImageNames(self.path, self.by_image, self.stated_images)

    def name_for(self, picture: Picture) -> str | None:
        """Its name for a picture, or None if it only names others."""
        if set(self.by_image) <= {""}:
            return ""
        if picture.path is None:
            if len(self.by_image) > 1:
                raise InputError(
                    self.path, " covers several images; pass the image as a path so that it can be matched."
                )
            return next(iter(self.by_image))
        return self._names.of(picture.path) or ("" if "" in self.by_image else None)

    def boxes_for(self, picture: Picture, name: str | None = None) -> list[Box]:
        """The objects on a picture, in its pixels. `name` is the file's name for it, if that is not its own."""
        if self.layer:
            return list(self.layer.on(picture, self.exact))
        if (name := self.name_for(picture) if name is None else name) is None:
            return []
        if name in self.sizes and self.sizes[name] != picture.file_wh:
            theirs, ours = (f"{width} x {height}" for width, height in (self.sizes[name], picture.file_wh))
            raise InputError(
                self.path, f" describes an image of {theirs} pixels, but this one has {ours}; use the image that the "
                "boxes were drawn on.",
            )  # fmt: skip
        boxes = self._in_pixels(self.by_image.get(name, []), picture)
        if self.exact:
            boxes = [box.decoded() if isinstance(box, Feature) else box for box in boxes]
        whole = picture.size_wh == picture.file_wh
        plain = (box if whole and type(box) is Box else box.in_part(picture) for box in boxes)
        return [box for box in plain if box]

    def _in_pixels(self, boxes: list[Box], picture: Picture) -> list[Box]:
        """The boxes that lie on the picture's file. Any others are reported."""
        edges = np.array([box.xyxy for box in boxes]).reshape(-1, 4)
        shares = len(boxes) and edges.max() <= 1 and (edges % 1).any() and min(picture.file_wh) > 2
        if shares and not self.relative:
            warn("The coordinates in ", self.path, " are all from 0 to 1, so they were read as shares of the image.")
        if shares or self.relative:
            boxes, edges = [_scaled(box, picture.file_wh) for box in boxes], edges * (picture.file_wh * 2)
        self._check_units(edges, picture)
        point = (edges[:, :2] == edges[:, 2:]).all(axis=1)
        inside = edges.clip(0, picture.file_wh * 2)
        on_it = np.where(point, (inside == edges).all(axis=1), (inside[:, 2:] > inside[:, :2]).all(axis=1))
        for index in np.flatnonzero(~on_it).tolist():  # A level or an upright line has a box with no area.
            if isinstance(box := boxes[index], Feature) and box.kept:
                on_it[index] = (edges[index, 2:] >= 0).all() and (edges[index, :2] <= picture.file_wh).all()
        if on_it.all():
            return boxes
        if not on_it.any() and picture.georeference and _on_map(edges[0], picture):
            raise InputError(
                self.path, " holds map coordinates, but its format is in pixels; save it as a GIS layer with its CRS."
            )
        width, height = picture.file_wh
        if self.path.exists() and not ((edges[:, 2:] >= 0) & (edges[:, :2] <= picture.file_wh)).all(axis=1).any():
            raise InputError(
                "All the boxes in ", self.path, f" lie outside the image's {width} x {height} pixels; use the image "
                "that they were drawn on.",
            )  # fmt: skip
        warn(
            f"{np.sum(~on_it):,} of the {len(boxes):,} boxes in ", self.path, " were left out, as they are empty or "
            f"lie outside the image's {width} x {height} pixels. The first is {edges[~on_it][0].tolist()}.",
        )  # fmt: skip
        return [box for box, keep in zip(boxes, on_it, strict=True) if keep]

    def _check_units(self, edges: np.ndarray, picture: Picture) -> None:
        """Refuse boxes that only seem to be in pixels."""
        from deixis.imagery.vectors import placing  # It needs shapely, which `--help` can do without.

        if self.may_be_on_map:
            placing.check_not_on_map(self.path, edges, picture)
        around = np.concatenate([edges[:, :2].min(axis=0), edges[:, 2:].max(axis=0)]) if len(edges) else np.zeros(4)
        if 0 < (around[2:] - around[:2]).max() < _SPECK and placing.is_huddled(around):
            raise InputError(self.path, " seems to be in degrees, but its format is in pixels; save it as a GIS layer.")

    def other_images(self) -> str:
        """The images that it names, for a message."""
        return some_of(PurePosixPath(self.stated_images.get(name, name)).name for name in self.by_image)


def _on_map(xyxy: np.ndarray, picture: Picture) -> bool:
    """Whether a box would lie on the picture, or close by, if its numbers were map coordinates."""
    place = picture.georeference
    pixel = np.array(~place.transform @ tuple(xyxy[:2])) if place else np.array([np.inf])
    return bool((np.abs(pixel) <= 2 * max(picture.file_wh)).all())


def _scaled(box: Box, size_wh: tuple[int, int]) -> Box:
    changed = {"xyxy": tuple(np.multiply(box.xyxy, size_wh * 2).round(2).tolist())}
    if isinstance(box, Feature) and box.geometry is not None:
        import shapely

        changed["geometry"] = shapely.transform(box.geometry, lambda points: (points * size_wh).round(2))
    return box.model_copy(update=changed)
