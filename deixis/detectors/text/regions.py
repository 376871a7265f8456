"""Maps a kind of ground, such as water or roads, from its name alone. Its connected patches are the candidates."""

from collections.abc import Sequence
from functools import partial

import cv2
import numpy as np
import supervision as sv

from deixis.arrays import Floats, Ints
from deixis.detectors import candidates
from deixis.detectors.instances.search import belief_in, warn_if_faint
from deixis.detectors.land_cover.cover import by_tiles, check_extent, patches_of
from deixis.detectors.protocol import Detector, Effort, Traits
from deixis.detectors.text.relevance import centred, relevance_of, tile_side
from deixis.imagery.picture import Picture
from deixis.models.encoders import Encoders

_LEVELS = 250  # A tile's heat is stored in a byte.


class TextRegions(Detector):
    """Its outlines are final, but unlike a class raster's they may be wrong."""

    name = "text"
    traits = Traits(final_outlines=True, tries_synonyms=True, gives_chances=True)

    def __init__(self, encoders: Encoders) -> None:
        self._encoders = encoders

    def detect(self, picture: Picture, labels: Sequence[str], effort: Effort) -> sv.Detections:
        """The patches of each noun. The more of the map is near the bar, the less sound they are taken to be."""
        check_extent(picture)
        settings, found = self._encoders.models.config.text, []
        for label in labels:
            levels = self._map(picture, label)
            peak = float(picture.blanked(levels).max()) / _LEVELS
            belief = belief_in(peak, settings.even_region_peak)
            if belief < settings.least_belief and effort != "desperate":
                continue
            sample, bar = levels[:: max(1, len(levels) // 512)], self._threshold(levels)
            patches = patches_of(levels > bar, label)
            sure, possible = (int(np.count_nonzero(sample > bar * factor)) for factor in (1.3, 1 / 1.3))
            chances, mask_quality = (np.full(len(patches), each) for each in (belief, sure / max(possible, 1)))
            found.append(candidates.from_patches(patches, chances, label, mask_quality))
            warn_if_faint(found[-1], label)
        return candidates.merge(found)

    def relevance(self, picture: Picture, label: str) -> Floats:
        """The map that `detect` made, which is cached."""
        step = max(1, max(picture.size_wh) // 256)
        return np.asarray(self._map(picture, label)[::step, ::step] / _LEVELS)

    def margin(self, picture: Picture, label: str) -> Floats:
        """Zero is the edge of the region."""
        return centred(self.relevance(picture, label), self._threshold(self._map(picture, label)) / _LEVELS)

    def _threshold(self, levels: Ints) -> float:
        """Relevance runs lower for ground than for objects, and differs by noun, so Otsu's method sets this."""
        otsu = cv2.threshold(levels[:: max(1, len(levels) // 512)], 0, 1, cv2.THRESH_OTSU)[0]
        return min(float(otsu), self._encoders.models.config.text.region_heat * _LEVELS)

    def _map(self, picture: Picture, noun: str) -> Ints:
        encoders, config = self._encoders, self._encoders.models.config
        side, identity = tile_side(picture, config), ("text region", encoders.identities, config.text, noun)
        return (
            by_tiles(picture, side or max(picture.size_wh), partial(self._levels, noun), encoders.cache, identity) - 1
        )

    def _levels(self, noun: str, tile: Picture) -> Ints:
        settings = self._encoders.models.config.text
        heat = relevance_of(self._encoders, tile, noun, settings)
        fine = cv2.resize(heat.astype(np.float32), tile.size_wh, interpolation=cv2.INTER_CUBIC)
        return np.asarray(fine.clip(0, 1) * _LEVELS).astype(np.uint8)
