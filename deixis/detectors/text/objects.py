"""Finds objects from their name alone, with no detection model: a text heat map, and then SAM where it is hot."""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np
import supervision as sv

from deixis.arrays import Floats
from deixis.config import Objects
from deixis.detectors import candidates
from deixis.detectors.instances.clumps import parted
from deixis.detectors.instances.crowd_colour import checked_by_colour
from deixis.detectors.instances.search import belief_in, objects_in, warn_if_faint
from deixis.detectors.protocol import Detector, Effort, Traits
from deixis.detectors.text.regions import TextRegions
from deixis.detectors.text.relevance import (
    centred,
    clarity_of,
    crop_chance,
    patch_grid,
    peak_of,
    relevance_of,
    tile_side,
)
from deixis.detectors.tiling import detect_in_tiles, heat_in_tiles, reduced
from deixis.imagery.picture import Picture
from deixis.models.cache import Arrays
from deixis.models.encoders import Encoders
from deixis.notices import Option, warn
from deixis.vocabulary.nouns import is_region


class TextDetector(Detector):
    """A picture is seen whole, and reduced if need be. A scene that is much larger is also seen tile by tile."""

    name = "text"
    traits = Traits(tries_synonyms=True, gives_chances=True, reads_nouns=True)

    def __init__(self, encoders: Encoders) -> None:
        self._encoders, self._regions = encoders, TextRegions(encoders)

    def for_noun(self, noun: str) -> Detector:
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
        return candidates.merge(found)

    def relevance(self, picture: Picture, label: str) -> Floats:
        """The text heat of the views that `detect` has looked at, which is cached."""
        config = self._encoders.models.config
        heat_of = partial(relevance_of, self._encoders, noun=label, settings=config.text)
        if side := tile_side(picture, config):
            return heat_in_tiles(picture, heat_of, side, config.text.tile_overlap)
        return heat_of(picture.reduced(config.text.side) if max(picture.size_wh) > 2 * config.text.side else picture)

    def margin(self, picture: Picture, label: str) -> Floats:
        """Zero is the relevance at which SAM is prompted."""
        config, relevance = self._encoders.models.config, self.relevance(picture, label)
        return centred(relevance, config.objects.hot * max(float(relevance.max()), config.text.even_peak))

    def _in_tile(self, noun: str, effort: Effort, tile: Picture) -> sv.Detections:
        """Looking harder does not lower the bar. A faint noun passes it only if a close crop clearly shows it."""
        encoders, config = self._encoders, self._encoders.models.config
        settings = config.text
        belief = belief_in(peak_of(encoders, tile, noun, settings), settings.even_peak)
        if belief < {"normal": settings.least_belief, "thorough": settings.faint_belief, "desperate": 0}[effort]:
            return candidates.make([], [], [])
        if belief < settings.least_belief and effort == "thorough":
            best = self._objects(noun, tile, config.objects.at_a_glance())["xyxy"][:1]
            if not len(best) or crop_chance(encoders, tile, best[0], noun, settings) < settings.clear_crop:
                return candidates.make([], [], [])
            belief = 0.5
        stored = self._objects(noun, tile, config.objects)
        found = candidates.unpack(stored)
        if belief >= settings.least_belief and (side := self._closer_side(found, tile)):
            find, task = partial(self._in_tile, noun, effort), f"Looking closer for {noun}"
            return detect_in_tiles(tile, find, side, settings.tile_overlap, task, overview=False)
        if stored["in_rows"]:
            warn(
                f'Some finds of "{noun}" seemed to be rows, and were taken apart. Many in a row may still be missing; '
                "to find them, give a few with ", Option("examples"), ".",
            )  # fmt: skip
        found.confidence = candidates.scores_of(found) * np.maximum(belief, 1e-3)
        found, heat = parted(found, tile, noun, config.objects), relevance_of(encoders, tile, noun, settings)
        return checked_by_colour(found, tile.pixels, heat, noun, config.objects)

    def _closer_side(self, found: sv.Detections, tile: Picture) -> int | None:
        """The side of smaller tiles, if these finds are a crowd of things too small for the heat to tell apart."""
        config = self._encoders.models.config
        patches = zip(candidates.patches_of(found), candidates.scores_of(found), strict=True)
        areas = [patch.area for patch, score in patches if patch and score > 0.5]
        side = math.ceil(max(tile.size_wh) / (2 - config.text.tile_overlap)) + 1
        if len(areas) < config.objects.crowd or side < config.text.least_side:
            return None
        cell = patch_grid(self._encoders, tile, config.text).cell.prod()
        return side if np.median(areas) < config.text.least_cells * cell else None

    def _objects(self, noun: str, tile: Picture, search: Objects) -> Arrays:
        """What the heat shows if the noun is there at all, likeliest first, and packed as it is in the cache."""
        encoders, settings = self._encoders, self._encoders.models.config.text

        def compute() -> Arrays:
            heat, grid = relevance_of(encoders, tile, noun, settings), patch_grid(encoders, tile, settings)
            clarity = clarity_of(encoders, tile, noun, settings)
            judged = objects_in(encoders, tile, heat, grid, search, levelling=settings.levelling, clarity=clarity)
            found = candidates.from_patches(
                [r.patch for r in judged.regions], judged.chances, noun, judged.mask_quality
            )
            return candidates.pack(found) | {"in_rows": np.array(judged.in_rows)}

        identity = ("text instances", search, encoders.identities, settings, tile.digest, noun)
        return encoders.cache.get(identity, compute)
