"""Sends each noun to the first detector that covers it: boxes, then examples, then the general one."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import supervision as sv

from deixis.errors import InputError
from deixis.imagery.annotations import Annotations
from deixis.imagery.patch import Patch
from deixis.imagery.picture import Picture
from deixis.models import candidates
from deixis.models.detectors.examples import Examples
from deixis.models.detectors.given import GivenBoxes
from deixis.models.protocols import Detector, Effort
from deixis.models.stack import Stack
from deixis.program.labels import Match, match


@dataclass(frozen=True)
class Route:
    """The detector for a noun, and its labels that the noun names. `exhaustive`: it misses nothing."""

    detector: Detector
    match: Match
    exhaustive: bool = False


class Detectors:
    """The detectors of a run, in their order of precedence."""

    def __init__(self, stack: Stack, boxes: Annotations | None = None, examples: Annotations | None = None) -> None:
        self._stack, self._boxes = stack, boxes
        self._own: list[Detector] = [GivenBoxes(boxes)] if boxes else []
        if examples:
            self._own.append(Examples(examples, stack.views, stack.config.lookalikes, stack.config.bands))

    def route(self, noun: str) -> Route:
        """Who looks for a noun."""
        stack = self._stack
        least = stack.config.selection.noun_similarity
        for embed in (None, stack.embed):  # A plain match anywhere comes before a guess.
            for detector in self._own:
                if (found := match(noun, detector.labels or (), embed, least)).labels:
                    return Route(detector, found, isinstance(detector, GivenBoxes))
        if self._boxes and self._boxes.nameless:
            raise InputError(
                f'{self._boxes.path} numbers its classes but does not name them, so "{noun}" cannot be matched; '
                'give each box a "category_name", or list them under "annotations" beside "categories".'
            )
        if self._boxes and not self._boxes.labels and len(self._own) == 1:  # The user's detector found nothing at all.
            return Route(self._own[0], Match({}), exhaustive=True)
        general = stack.detector()
        return Route(general, Match({noun: 1.0}) if general.labels is None else match(noun, general.labels, stack.embed, least))

    def detect(self, detector: Detector, picture: Picture, labels: Sequence[str], effort: Effort) -> sv.Detections:
        """Candidates in the frame and on valid pixels, surest first whatever order they were found in."""
        if isinstance(detector, Examples):
            with self._stack.loading():
                detector.prepare(picture)
        if isinstance(detector, GivenBoxes | Examples):
            self._stack.meter.models[detector.name] = detector.annotations.path.name
        found = detector.detect(picture, labels, effort)
        found.xyxy = found.xyxy.clip(0, np.tile(picture.size_wh, 2))
        keep = (found.xyxy[:, 2:] > found.xyxy[:, :2]).all(axis=1)
        if picture.valid is not None:
            for index in np.flatnonzero(keep):
                keep[index] = picture.valid[Patch.box(found.xyxy[index]).slices].mean() > 0.25
        order = np.lexsort((*found.xyxy.T[::-1], -candidates.scores_of(found)))
        return candidates.subset(found, order[keep[order]])
