"""The user's own objects: detections that SAM outlines, and shapes that are kept as they are."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import shapely
import supervision as sv

from deixis.detectors import candidates
from deixis.detectors.protocol import BaseDetector, Effort, Traits
from deixis.errors import InputError
from deixis.imagery.labels.annotations import Annotations
from deixis.imagery.labels.boxes import Box, Feature
from deixis.imagery.patch import Patch
from deixis.imagery.picture import Picture
from deixis.imagery.shape import as_patches
from deixis.imagery.vectors.layers import Row, meeting
from deixis.notices import Notice, collecting, unlogged, warn
from deixis.vocabulary.labels import Embed, Match, match
from deixis.vocabulary.nouns import concepts_of, key

_ANY_IMAGE = ("labels", "boxes", "detections", "predictions", "annotations", "points", "objects")
_WIDEST_MARGIN = 1e6  # Pixels.


class GivenObjects(BaseDetector):
    """The objects of some files, taken to be all there are of the classes that they name.

    Args:
        in_batch: The run has several images, so a file may well have nothing on one of them.
    """

    traits = Traits(complete=True)

    def __init__(self, name: str, files: Sequence[Annotations], *, in_batch: bool = False) -> None:
        self.name, self.files, self._in_batch = name, files, in_batch
        self._whole_names = [whole_name(file) for file in files]
        self.labels = {label for number in range(len(files)) for label in self._labels_of(number)}
        self._layer_names = {
            file.layer.noun
            for file, whole in zip(files, self._whole_names, strict=True)
            if file.layer and (whole or file.labels == {file.layer.noun})
        }
        self._picture: Picture | None = None
        self._read: dict[int, tuple[list[Box], list[str]]] = {}

    def _labels_of(self, number: int) -> set[str]:
        return self.files[number].labels | set(filter(None, [self._whole_names[number]]))

    def offered(self) -> dict[str, set[str]]:
        """The classes of each file, by its name."""
        found: dict[str, set[str]] = {}
        for number, file in enumerate(self.files):
            found.setdefault(str(file.path), set()).update(self._labels_of(number))
        return found

    def named_by(self, noun: str, embed: Embed | None, least: float) -> Match:
        """The labels that a noun names. A parent category stands for all those below it."""
        if any(key(name) == key(noun) for name in self._layer_names):  # A layer's own name takes in no kindred class.
            return Match({label: 1.0 for label in sorted(self.labels or ()) if key(label) == key(noun)})
        groups = [(parent, children) for file in self.files for parent, children in file.groups.items()]
        found = match(noun, self.labels or (), embed, least)
        if groups and max(found.labels.values(), default=0) < 1:
            by_parent = match(noun, [parent for parent, _ in groups])
            found = by_parent if max(by_parent.labels.values(), default=0) == 1 else found
        below = {
            child: found.labels[parent] for parent, children in groups if parent in found.labels for child in children
        }
        return replace(found, labels=below | found.labels)

    def _wanted(self, labels: Sequence[str]) -> list[int]:
        return [number for number in range(len(self.files)) if not self._labels_of(number).isdisjoint(labels)]

    def _boxes(self, number: int, picture: Picture) -> list[Box]:
        """One file's objects on a picture. They are read once, but what was wrong with them is told to every query."""
        if picture is not self._picture:
            self._picture, self._read = picture, {}
        if number not in self._read:
            file, name = self.files[number], None
            with collecting([]) as told, unlogged():
                if self._stands_in(file, picture):
                    name = next(iter(file.by_image))
                    if Path(name).stem.lower() not in _ANY_IMAGE:
                        warn(file.path, f' is for an image called "{Path(name).stem}", which was taken to be this one.')
                self._read[number] = file.boxes_for(picture, name), told
        for sentence in self._read[number][1]:
            warn(sentence)
        return self._read[number][0]

    def _stands_in(self, file: Annotations, picture: Picture) -> bool:
        """Whether a lone file, which names no image for sure, is meant for this one although its name differs."""
        if not file.named_loosely or self._in_batch or not file.by_image or picture.path is None:
            return False
        if any(not other.layer and other.name_for(picture) for other in self.files):
            return False
        numbered = picture.path.stem.isdigit() and Path(next(iter(file.by_image))).stem.isdigit()
        return not numbered and sum(other.named_loosely for other in self.files) == 1

    def missing(self, picture: Picture, labels: Sequence[str]) -> str | None:
        """Warn of each file of these classes that has nothing on a picture. Return why, if that is suspicious."""
        wanted = self._wanted(labels)
        in_pixels = [self.files[number] for number in wanted if not self.files[number].layer]
        reasons: list[str] = [
            layer.layer.why_missing(picture)
            for number in wanted
            if (layer := self.files[number].layer) and not self._boxes(number, picture)
        ]
        if in_pixels and all(
            file.name_for(picture) is None and not self._stands_in(file, picture) for file in in_pixels
        ):
            file, image = in_pixels[0], picture.path.name if picture.path else "given"
            if file.lists_images:
                raise InputError(file.path, f" does not list the image {image}; add it, or check its file_name.")
            reasons.append(
                Notice("Nothing in ", file.path, f" is for the image {image}. It names only {file.other_images()}.")
            )
        for reason in reasons:
            warn(reason)
        return reasons[0] if reasons and not self._in_batch else None

    def detect(self, picture: Picture, labels: Sequence[str], effort: Effort) -> sv.Detections:
        """The picture's objects of these classes, in the order of their files."""
        found, wanted = [], set(labels)
        for number in self._wanted(labels):
            whole = self._whole_names[number] if self._whole_names[number] in wanted else None
            boxes = [box for box in self._boxes(number, picture) if whole or box.label in wanted]
            found.append(_as_candidates(boxes, whole, self.files[number].exact, picture))
        return candidates.merge(found)

    def off_picture(self, picture: Picture, labels: Sequence[str], margin: float) -> list[tuple[Any, Row]]:
        """The features of the user's layers that lie wholly off the picture but within a margin, with their columns."""
        features: list[tuple[Any, Row]] = []
        for number in self._wanted(labels):
            if (objects := self.files[number].layer) and self.files[number].exact:
                found, whole = objects.layer.on(picture, min(margin + 1, _WIDEST_MARGIN)), self._whole_names[number]
                features += [
                    (found.shapes[at], found.rows[at])
                    for at in np.flatnonzero(~meeting(found.shapes, picture.frame)).tolist()
                    if whole in labels or objects.label_of(found.rows[at]) in labels
                ]
        return features


def whole_name(file: Annotations) -> str | None:
    """A layer's own name, if it names all its features: "roads" does, where a column only tells their kinds apart."""
    if not file.layer or not file.layer.names_all:
        return None
    noun, others = file.layer.noun, file.labels - {file.layer.noun}
    says_more = any(key(label) == key(noun) for label in others) or all(map(concepts_of, others))
    return None if says_more else noun


def _as_candidates(boxes: Sequence[Box], label: str | None, exact: bool, picture: Picture) -> sv.Detections:
    shapes = {at: shape for at, box in enumerate(boxes) if (shape := _geometry(box, exact)) is not None}
    patches: list[Patch | None] = [box.mask if isinstance(box, Feature) else None for box in boxes]
    xyxy = np.reshape([box.xyxy for box in boxes], (-1, 4)).astype(float)
    for at, patch in zip(shapes, as_patches(list(shapes.values()), picture.size_wh), strict=True):
        patches[at], patch.whole = patch, getattr(boxes[at], "whole", None)
    thin = np.tile(xyxy[:, 2:] - xyxy[:, :2] < 1e-3, 2) & np.isin(np.arange(len(boxes)), list(shapes))[:, None]
    return candidates.make(
        xyxy + thin * np.array([-0.5, -0.5, 0.5, 0.5]),
        [1.0 if exact or box.score is None else box.score for box in boxes],
        [label or box.label for box in boxes],
        patches,
        kept=[exact or box.is_point or (isinstance(box, Feature) and box.kept) for box in boxes],
        columns=[box.columns if isinstance(box, Feature) else None for box in boxes],
    )


def _geometry(box: Box, exact: bool) -> Any:
    """The shape that comes with a box, if one does. In a layer, a box that has no other is its own shape."""
    if isinstance(box, Feature) and (box.geometry is not None or box.mask is not None):
        return box.geometry
    if box.is_point:
        return shapely.Point(box.xyxy[:2])
    if not exact:
        return None
    rings = [np.reshape(ring[: len(ring) // 2 * 2], (-1, 2)) for ring in box.polygons]
    drawn = (
        shapely.build_area(shapely.node(shapely.MultiLineString([[*ring, ring[0]] for ring in rings])))
        if rings
        else None
    )
    return drawn or shapely.box(*box.xyxy)
