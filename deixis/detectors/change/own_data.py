"""Compares two dates where the objects or the classes are the user's own."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, reduce
from typing import Any

import numpy as np
import supervision as sv

from deixis.arrays import Mask
from deixis.detectors import candidates
from deixis.detectors.change.changes import Changes, Means
from deixis.detectors.change.objects import Looking, shapes_of
from deixis.detectors.change.pair import common_ground, earlier_of
from deixis.detectors.protocol import BaseDetector, Effort, Route
from deixis.geometry import sides
from deixis.imagery.patch import Patch
from deixis.imagery.picture import Picture
from deixis.notices import warn
from deixis.progress import track
from deixis.vocabulary.dates import State


class GivenChanges(Changes):
    """The user has given the boxes or the class raster of each date, and they are taken as they are.

    Args:
        reader: The detector that reads those of the earlier date.
    """

    def __init__(self, plain: Route, means: Means, reader: BaseDetector, *, is_region: bool) -> None:
        super().__init__(plain, means, is_region=is_region)
        self._reader = reader

    def coverage(self, picture: Picture) -> Mask | None:
        """Where both dates have pixels and classes."""
        earlier = earlier_of(picture)
        if (theirs := self._reader.coverage(earlier.unmoved)) is not None:
            theirs = Patch(*earlier.shift, theirs).within(picture.frame)
        known = [common_ground(picture), theirs, self._plain.detector.coverage(picture)]
        return reduce(np.logical_and, some) if (some := [each for each in known if each is not None]) else None

    def _on(self, picture: Picture, effort: Effort, *, earlier: bool) -> sv.Detections:
        if not earlier:
            return super()._on(picture, "normal", earlier=False)
        shift = earlier_of(picture).shift
        found = self._means.search(self._reader, earlier_of(picture).unmoved, list(self._plain.match.labels), "normal")
        boxes = found.xyxy + shift * 2
        found.xyxy = boxes.clip(0, picture.size_wh * 2)
        outlines: Any = found.data["patch"]
        for index, patch in enumerate(outlines):
            moved = patch and patch.moved(*shift)
            on_picture = (found.xyxy[index] == boxes[index]).all()
            outlines[index] = moved and (moved if on_picture else moved.cut(picture.frame))
        return candidates.subset(found, np.flatnonzero(sides(found.xyxy).min(axis=1) > 0))

    def _looking(self, picture: Picture, *, from_earlier: bool) -> Looking:
        return replace(super()._looking(picture, from_earlier=from_earlier), exact=True)

    def _changed(self, masks: tuple[Mask, Mask], picture: Picture, label: str) -> Mask:
        return masks[0] & ~masks[1]


class LayerChanges(Changes):
    """The user's objects have no date, so the two images say what has become of each.

    Args:
        general: Gives the route of the detector that looks at the images.
    """

    def __init__(self, plain: Route, means: Means, general: Callable[[], Route]) -> None:
        super().__init__(plain, means, is_region=False)
        self._judge = cache(lambda: Changes(general(), means, is_region=False))

    def states(self, picture: Picture, shapes: Sequence[Patch]) -> list[State | None]:
        """Whether each of the user's shapes is new, removed or unchanged, where both dates show it."""
        forward = self._judge()._looking(picture, from_earlier=False)
        back = replace(forward, here=forward.there, there=forward.here)
        return [
            None if not forward.sees(shape)
            else "new" if forward.only_here(shape) else "removed" if back.only_here(shape) else "unchanged"
            for shape in track(shapes, "Comparing the dates")
        ]  # fmt: skip

    def _objects(self, picture: Picture, state: State, effort: Effort) -> sv.Detections:
        found = self._on(picture, "normal", earlier=False)
        warn("Your own objects have no date, so each was judged by the two images. No other object was counted.")
        found.data["mask_quality"] = candidates.mask_quality_of(found) * self._means.config.change.layer_chance
        states = self.states(picture, shapes_of(found))
        return candidates.subset(found, np.flatnonzero([each == state for each in states]))
