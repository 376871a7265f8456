"""One file of a user's objects, and which of them lie on a picture."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING

import numpy as np

from deixis.errors import InputError
from deixis.imagery.labels.boxes import Box, Feature
from deixis.imagery.picture import Picture
from deixis.notices import warn

if TYPE_CHECKING:
    from deixis.imagery.labels.layer_objects import LayerObjects

__all__ = ["Annotations", "Box", "Feature", "some_of"]
_NAMED = 5


def some_of(names: Iterable[object]) -> str:
    """The first few of some names, for a message."""
    listed = [str(name) for name in names]
    return ", ".join(listed[:_NAMED]) + (f" and {len(listed) - _NAMED:,} more" if len(listed) > _NAMED else "")


@dataclass
class Annotations:
    """Its objects are either boxes in pixels, or a GIS layer's features.

    Attributes:
        labels: Every class that the file speaks for, even where it lists no object.
        by_image: Boxes by the image's name in the file; "" holds those for whichever image is asked about.
        lists_images: Whether an image that is not named was left out, rather than found empty.
        closed: No other detector may look for the classes that it lacks,
        mapped_again: except for these regions, which a trace names but holds no outlines of.
        nameless: Its classes have numbers but no names.
        groups: Names that stand for several of its labels, such as a parent category.
        relative: Its boxes are in shares of the image's width and height.
        named_loosely: The one image that it names may be any, as when a label file is only named after it.
        exact: Its shapes are the objects themselves, rectangles included.
    """

    path: Path
    labels: set[str] = field(default_factory=set)
    by_image: dict[str, list[Box]] = field(default_factory=dict)
    sizes: dict[str, tuple[int, int]] = field(default_factory=dict)
    lists_images: bool = False
    closed: bool = False
    mapped_again: frozenset[str] = frozenset()
    nameless: bool = False
    groups: dict[str, set[str]] = field(default_factory=dict)
    relative: bool = False
    named_loosely: bool = False
    exact: bool = False
    layer: "LayerObjects | None" = None
    _by_stem: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))

    def name_for(self, picture: Picture) -> str | None:
        """Its name for a picture, or None if it only names others."""
        if set(self.by_image) <= {""}:
            return ""
        if picture.path is None:
            if len(self.by_image) > 1:
                raise InputError(
                    f"{self.path} covers several images; pass the image as a path so that it can be matched."
                )
            return next(iter(self.by_image))
        if not self._by_stem:
            for name in self.by_image:
                self._by_stem[stem_of(name)].append(name)
        file_name, *folders = (part.casefold() for part in picture.path.absolute().parts[::-1])

        def agreement(name: str) -> tuple[bool, int]:
            last, *theirs = PurePosixPath(name.casefold()).parts[::-1]
            pairs = enumerate(zip(folders, theirs, strict=False))
            return last == file_name, next((index for index, (a, b) in pairs if a != b), len(theirs))

        found = sorted(self._by_stem.get(stem_of(picture.path.name), []), key=agreement, reverse=True)
        if len(found) > 1 and agreement(found[0]) == agreement(found[1]):
            raise InputError(f"{self.path} lists both {found[0]} and {found[1]}; keep the one that is {picture.path}.")
        return found[0] if found else "" if "" in self.by_image else None

    def boxes_for(self, picture: Picture, name: str | None = None) -> list[Box]:
        """The objects on a picture, in its pixels. `name` is the file's name for it, if that is not its own."""
        if self.layer:
            return list(self.layer.on(picture, self.exact))
        if (name := self.name_for(picture) if name is None else name) is None:
            return []
        if name in self.sizes and self.sizes[name] != picture.file_wh:
            raise InputError(
                f"{self.path} describes {name} at {self.sizes[name]} pixels but the image is {picture.file_wh}; "
                "use the image that the boxes were drawn on."
            )
        boxes = self._in_pixels(self.by_image.get(name, []), picture)
        whole = picture.size_wh == picture.file_wh
        plain = (box if whole and type(box) is Box else box.in_part(picture) for box in boxes)
        return [box for box in plain if box]

    def _in_pixels(self, boxes: list[Box], picture: Picture) -> list[Box]:
        """The boxes that lie on the picture's file. Any others are reported."""
        edges = np.array([box.xyxy for box in boxes]).reshape(-1, 4)
        shares = len(boxes) and edges.max() <= 1 and (edges % 1).any() and min(picture.file_wh) > 2
        if shares and not self.relative:
            warn(f"The coordinates in {self.path} are all from 0 to 1, so they were read as shares of the image.")
        if shares or self.relative:
            boxes, edges = [_scaled(box, picture.file_wh) for box in boxes], edges * (picture.file_wh * 2)
        point = (edges[:, :2] == edges[:, 2:]).all(axis=1)
        inside = edges.clip(0, picture.file_wh * 2)
        on_it = np.where(point, (inside == edges).all(axis=1), (inside[:, 2:] > inside[:, :2]).all(axis=1))
        if on_it.all():
            return boxes
        if not on_it.any() and picture.georeference and _on_map(edges[0], picture):
            raise InputError(
                f"{self.path} holds map coordinates, but its format is in pixels; save it as a GIS layer with its CRS."
            )
        width, height = picture.file_wh
        warn(
            f"{np.sum(~on_it):,} of the {len(boxes):,} boxes in {self.path} were left out, as they are empty or lie "
            f"outside the image's {width} x {height} pixels. The first is {edges[~on_it][0].tolist()}."
        )
        return [box for box, keep in zip(boxes, on_it, strict=True) if keep]

    def other_images(self) -> str:
        """The images that it names, for a message."""
        return some_of(self.by_image)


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


def stem_of(name: str) -> str:
    """What is left of an image's name when it is matched to another."""
    stem = PurePosixPath(name).stem.casefold()
    return stem.lstrip("0") if stem.isdigit() else stem  # COCO's image 154 is 000000000154.jpg.
