"""Finds objects from their name alone, with no detection model: a relevance map, and then SAM where that is high."""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np
import supervision as sv

from deixis.arrays import Floats
from deixis.detectors import candidates
from deixis.detectors.instances import crowds
from deixis.detectors.instances.search import ABSENT, as_candidates, objects_in, presence, warn_if_faint
from deixis.detectors.protocol import BaseDetector, Effort, Traits
from deixis.detectors.text.adjectives import doubt_adjectives
from deixis.detectors.text.regions import TextRegions
from deixis.detectors.text.relevance import Contest, centred, contest_of, patch_grid, tile_side
from deixis.detectors.tiling import detect_in_tiles, map_in_tiles, reduced
from deixis.imagery.picture import Picture
from deixis.models.cache import Arrays
from deixis.models.encoders import Encoders
from deixis.vocabulary.nouns import is_region


class TextDetector(BaseDetector):
    """A picture is seen whole, and reduced if need be. A scene that is much larger is also seen tile by tile."""

    name = "text"
    traits = Traits(tries_synonyms=True, gives_chances=True, reads_nouns=True)

    def __init__(self, encoders: Encoders) -> None:
        self._encoders, self._regions = encoders, TextRegions(encoders)

    def for_noun(self, noun: str) -> BaseDetector:
        """Water, roads and the like are mapped pixel by pixel."""
        return self._regions if is_region(noun) else self

    def detect(self, picture: Picture, labels: Sequence[str], effort: Effort) -> sv.Detections:
        """The objects of each noun, or none if it is unlikely to be there."""
        config, found = self._encoders.models.config, []
        side = tile_side(picture, config)
        for label in labels:
            find = partial(self._in_tile, label, effort)
            if side:
                task = f"Looking for {label}"
                found.append(detect_in_tiles(picture, find, side, config.text.tile_overlap, task, overview=True))
            elif max(picture.size_wh) > 2 * config.text.side:
                found.append(reduced(picture, find, config.text.side))
            else:
                found.append(find(picture))
            warn_if_faint(found[-1], label)
            doubt_adjectives(found[-1], label)
        return candidates.merge(found)

    def relevance(self, picture: Picture, label: str) -> Floats:
        """The map of the views that `detect` has looked at, which is cached."""
        config = self._encoders.models.config
        map_of = partial(self._relevance, label)
        if side := tile_side(picture, config):
            return map_in_tiles(picture, map_of, side, config.text.tile_overlap)
        return map_of(picture.reduced(config.text.side) if max(picture.size_wh) > 2 * config.text.side else picture)

    def margin(self, picture: Picture, label: str) -> Floats:
        """Zero is the relevance at which SAM is prompted."""
        relevance = self.relevance(picture, label)
        return centred(relevance, max(float(relevance.max()), self._encoders.models.config.text.even_relevance) / 2)

    def _relevance(self, noun: str, tile: Picture) -> Floats:
        return contest_of(self._encoders, tile, noun, self._encoders.models.config.text).relevance

    def _in_tile(self, noun: str, effort: Effort, tile: Picture) -> sv.Detections:
        """Looking harder does not lower the threshold of presence, unless the noun is known to be there."""
        config = self._encoders.models.config
        contest = contest_of(self._encoders, tile, noun, config.text)
        there = presence(peak_of(contest), config.text.even_relevance)
        if there < ABSENT and effort != "desperate":
            return candidates.make([], [], [])
        found = candidates.unpack(self._objects(noun, tile, contest))
        if there >= ABSENT and (side := self._closer_side(found, tile)):
            find, task = partial(self._in_tile, noun, effort), f"Looking closer for {noun}"
            return detect_in_tiles(tile, find, side, config.text.tile_overlap, task, overview=False)
        found.confidence = candidates.scores_of(found) * np.maximum(there, 1e-6)
        found = crowds.parted(found, noun, config.objects)
        return crowds.completed(found, tile.pixels, contest.relevance, noun, config.objects)

    def _closer_side(self, found: sv.Detections, tile: Picture) -> int | None:
        """The side of smaller tiles, if these finds are a crowd of things too small for the map to tell apart."""
        config = self._encoders.models.config
        patches = zip(candidates.patches_of(found), candidates.scores_of(found), strict=True)
        areas = [patch.area for patch, score in patches if patch and score > 0.5]
        side = math.ceil(max(tile.size_wh) / (2 - config.text.tile_overlap)) + 1
        if len(areas) < config.objects.crowd or side < config.text.least_side:
            return None
        cell = patch_grid(self._encoders, tile, config.text).cell.prod()
        return side if np.median(areas) < config.text.least_cells * cell else None

    def _objects(self, noun: str, tile: Picture, contest: Contest) -> Arrays:
        """What the map shows if the noun is there at all, likeliest first, and packed as it is in the cache."""
        encoders, config = self._encoders, self._encoders.models.config
        from_above = contest.scene.mean() >= config.text.overhead_share
        settings = config.objects if from_above else config.objects.from_the_ground()

        def compute() -> Arrays:
            grid = patch_grid(encoders, tile, config.text).centred()
            judged = objects_in(encoders, tile, contest.relevance, grid, settings, rough=contest.rough)
            return candidates.pack(as_candidates(judged, noun, contest.relevance, tile, config.segmentation))

        used = settings, config.text, config.segmentation
        return encoders.cache.get(("text instances", encoders.identities, *used, tile.digest, noun), compute)


def peak_of(contest: Contest) -> float:
    """How far the best sign of the noun stands out. It is taken before the smoothing, which thins a small object."""
    return float(contest.rough.max() - np.median(contest.rough))
