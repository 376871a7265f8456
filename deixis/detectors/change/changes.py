"""A detector that wraps any other, and serves the labels "new X", "removed X" and "unchanged X"."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import supervision as sv

from deixis.arrays import Floats, Mask
from deixis.config import Config
from deixis.detectors import candidates
from deixis.detectors.change import regions
from deixis.detectors.change.objects import DateSeen, Looking, are_likely, shapes_of
from deixis.detectors.change.pair import common_ground, earlier_of
from deixis.detectors.land_cover.cover import check_extent, patches_of
from deixis.detectors.protocol import BaseDetector, Effort, Route
from deixis.errors import InputError
from deixis.geometry import sides
from deixis.imagery.patch import Patch, union
from deixis.imagery.picture import Picture
from deixis.notices import Option, collecting, unlogged, warn
from deixis.progress import track
from deixis.vocabulary.dates import State, state_of, undated

_NEARLY_ALL = 0.995


@dataclass(frozen=True)
class Means:
    """What a comparison works with.

    Attributes:
        search: Runs a detector as the router does.
        outline: Draws the masks in some boxes.
    """

    search: Callable[[BaseDetector, Picture, Sequence[str], Effort], sv.Detections]
    outline: Callable[[Picture, Floats], Sequence[Patch]]
    config: Config


class Changes(BaseDetector):
    """Compares what one detector finds on the two dates.

    Args:
        plain: The route of the noun without its state.
        is_region: The noun names ground, of which a part may change, so it is compared pixel by pixel.
    """

    def __init__(self, plain: Route, means: Means, *, is_region: bool) -> None:
        self._plain, self._means, traits = plain, means, plain.detector.traits
        self.name, self.labels = plain.detector.name, ()
        self.traits = replace(traits, final_outlines=traits.final_outlines or is_region, reads_nouns=False)

    def route(self, state: State) -> Route:
        """The route of the noun with a state."""
        labels = {f"{state} {label}": fit for label, fit in self._plain.match.labels.items()}
        return Route(self, replace(self._plain.match, labels=labels))

    def detect(self, picture: Picture, labels: Sequence[str], effort: Effort) -> sv.Detections:
        """The objects or patches in the labels' state. Ground that only one date shows has none."""
        if not labels or (state := state_of(labels[0])) is None:
            return candidates.make([], [], [])
        if (valid := earlier_of(picture).unmoved.valid) is not None:
            ours = picture.valid if picture.valid is not None and picture.valid.shape == valid.shape else None
            if (share := float(valid.mean() if ours is None else valid[ours].mean())) < _NEARLY_ALL:
                warn(f"The earlier image shows only {100 * share:.3g}% of this one, and the rest was not compared.")
        found = (
            self._patches(picture, state, effort)
            if self.traits.final_outlines
            else self._objects(picture, state, effort)
        )
        found.data["class_name"] = np.array([f"{state} {label}" for label in candidates.labels_of(found)], object)
        return candidates.subset(found, np.flatnonzero(np.isin(candidates.labels_of(found), labels)))

    def states(self, picture: Picture, shapes: Sequence[Patch]) -> list[State | None]:
        """Whether each of some objects of the later date is new or unchanged, where that can be told."""
        looking, least = self._looking(picture, from_earlier=False), self._least_side(picture)
        return [
            ("new" if looking.lacks(shape) else "unchanged")
            if looking.sees(shape) and sides(shape.xyxy).max() >= least else None
            for shape in track(shapes, "Comparing the dates")
        ]  # fmt: skip

    def relevance(self, picture: Picture, label: str) -> Floats | None:
        """The signs of a class on its own date, less those on the other or, if it is unchanged, no more than those."""
        if (maps := self._maps(picture, label, self._plain.detector.relevance)) is None:
            return None
        return np.minimum(*maps) if state_of(label) == "unchanged" else np.maximum(maps[0] - maps[1], 0)

    def margin(self, picture: Picture, label: str) -> Floats | None:
        """Positive where the class is taken to be on its own date, and on the other only if it is unchanged."""
        if (maps := self._maps(picture, label, self._plain.detector.margin)) is None:
            return None
        return np.minimum(maps[0], maps[1] if state_of(label) == "unchanged" else -maps[1])

    def coverage(self, picture: Picture) -> Mask | None:
        """Where both dates are known."""
        return common_ground(picture)

    def _maps(
        self, picture: Picture, label: str, of: Callable[[Picture, str], Floats | None]
    ) -> tuple[Floats, Floats] | None:
        later, earlier = (of(each, undated(label)) for each in (picture, earlier_of(picture).picture))
        if later is None or earlier is None or later.shape != earlier.shape:
            return None
        return (earlier, later) if state_of(label) == "removed" else (later, earlier)

    def _on(self, picture: Picture, effort: Effort, *, earlier: bool) -> sv.Detections:
        """The finds of one date. That nothing has changed is no reason to lower the bar, but finding nothing is."""
        search = partial(self._means.search, self._plain.detector, earlier_of(picture).picture if earlier else picture)
        labels = list(self._plain.match.labels)
        found = search(labels, "normal")
        return found if len(found) or effort == "normal" else search(labels, effort)

    def _seen(self, picture: Picture, *, earlier: bool) -> DateSeen:
        detector, labels = self._plain.detector, self._plain.match.labels

        def find() -> list[Patch]:
            with collecting([]), unlogged():  # Doubts about finds that are not in the answer would only mislead.
                found = self._on(picture, "normal", earlier=earlier)
            likely = are_likely(found, detector.traits, picture, self._means.config)
            return shapes_of(candidates.subset(found, np.flatnonzero(likely)))

        def relevance(part: Picture) -> Floats | None:
            maps = [each for label in labels if (each := detector.relevance(part, label)) is not None]
            return np.max(maps, axis=0) if maps else None

        return DateSeen(earlier_of(picture).picture if earlier else picture, find, relevance, self._means.config)

    def _looking(self, picture: Picture, *, from_earlier: bool) -> Looking:
        here, there = (self._seen(picture, earlier=each) for each in (from_earlier, not from_earlier))
        return Looking(here, there, earlier_of(picture).coarseness)

    def _least_side(self, picture: Picture) -> float:
        coarseness = earlier_of(picture).coarseness
        return self._means.config.change.least_side * coarseness if coarseness > 1.01 else 0.0

    def _objects(self, picture: Picture, state: State, effort: Effort) -> sv.Detections:
        found = self._on(picture, effort, earlier=state == "removed")
        likely = are_likely(found, self.traits, picture, self._means.config)
        if likely.any() and np.median(sides(found.xyxy[likely]).max(axis=1)) < self._least_side(picture):
            raise InputError(
                Option("before"), f" has pixels {earlier_of(picture).coarseness:.3g} times as wide as the image's, and "
                "these objects are too small to be seen in it; give a sharper earlier image.",
            )  # fmt: skip
        looking = self._looking(picture, from_earlier=state == "removed")
        shapes = track(shapes_of(found), "Comparing the dates")
        kept = np.flatnonzero([looking.sees(each) and looking.lacks(each) != (state == "unchanged") for each in shapes])
        # A chance is relative to the best of its class, so a doubtful find must not become the best by being left.
        risen = are_likely(candidates.subset(found, kept), self.traits, picture, self._means.config) & ~likely[kept]
        return candidates.subset(found, kept[~risen] if likely[kept].any() else [])

    def _patches(self, picture: Picture, state: State, effort: Effort) -> sv.Detections:
        """What is new and what is unchanged together make up the later region, as far as both dates show it."""
        removed = state == "removed"
        ours = self._on(picture, effort, earlier=removed)
        if not len(ours):
            return candidates.make([], [], [])
        with collecting([]), unlogged():
            theirs = self._on(picture, "normal", earlier=not removed)
        label, known = candidates.labels_of(ours)[0], self.coverage(picture)
        dates = [picture, earlier_of(picture).picture][:: -1 if removed else 1]
        here, there = map(self._region, (ours, theirs), dates)
        changed = self._changed((here, there), picture, f"{state} {label}")
        mask = picture.blanked(
            (here & ~changed if state == "unchanged" else changed) & (True if known is None else known)
        )
        patches = patches_of(mask, label)
        score, quality = (
            np.full(len(patches), each(ours).mean()) for each in (candidates.scores_of, candidates.mask_quality_of)
        )
        return candidates.from_patches(patches, score, label, quality)

    def _region(self, found: sv.Detections, picture: Picture) -> Mask:
        check_extent(picture)
        likely = are_likely(found, self._plain.detector.traits, picture, self._means.config)
        patches = [patch for patch, taken in zip(candidates.patches_of(found), likely, strict=True) if taken]
        boxes = found.xyxy[likely][[patch is None for patch in patches]]
        return union([*filter(None, patches), *self._means.outline(picture, boxes)], picture.size_wh)

    def _changed(self, masks: tuple[Mask, Mask], picture: Picture, label: str) -> Mask:
        earlier, maps = earlier_of(picture), self._maps(picture, label, self._plain.detector.relevance)
        pictures = (earlier.picture, picture) if state_of(label) == "removed" else (picture, earlier.picture)
        return regions.only_here(masks, pictures, maps, self._means.config.change, earlier.coarseness)
