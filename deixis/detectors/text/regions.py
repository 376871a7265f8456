"""Maps a kind of ground, such as water or roads, from its name alone. Its connected patches are the candidates.

The relevance map is coarse, and spills over the ground around a region. So each pixel also takes the mean relevance of
its colour, Otsu's method sets the threshold, and a pixel that another name clearly wins is left out.
"""

from collections.abc import Callable, Sequence

import cv2
import numpy as np
import supervision as sv

from deixis.arrays import Floats, Ints, Mask
from deixis.detectors import candidates
from deixis.detectors.colours import enlarged_map, mean_by_colour
from deixis.detectors.instances.search import ABSENT, presence, warn_if_faint
from deixis.detectors.land_cover.cover import by_tiles, check_extent, patches_of
from deixis.detectors.protocol import BaseDetector, Effort, Traits
from deixis.detectors.text.adjectives import doubt_adjectives
from deixis.detectors.text.relevance import Contest, centred, contest_of, tile_side
from deixis.imagery.picture import Picture
from deixis.models.encoders import Encoders

_LEVELS = 250  # A map is held in a byte a pixel, as its square root, since most values are small.
_SIDE = 256  # Colours are compared, and a large map is sampled, at about this many pixels a side.


class TextRegions(BaseDetector):
    """Its outlines are final, but unlike a class raster's they may be wrong."""

    name = "text"
    traits = Traits(final_outlines=True, tries_synonyms=True, gives_chances=True)

    def __init__(self, encoders: Encoders) -> None:
        self._encoders = encoders

    def detect(self, picture: Picture, labels: Sequence[str], effort: Effort) -> sv.Detections:
        """The patches of each noun. The more of the map is near the threshold, the lower their mask quality."""
        check_extent(picture)
        found = []
        for label in labels:
            shares = picture.blanked(self._map(picture, label, _share))
            best = float(_values(shares.max()))
            there = presence(best / (1 - best + 1e-9), 1)
            if there < ABSENT and effort != "desperate":
                continue
            margin = self.margin(picture, label)
            quality = np.maximum(margin, 0).sum() / max(np.count_nonzero(margin > 0), 1)
            patches = patches_of(self._region(self._map(picture, label, self._sharpened), shares), label)
            chances, mask_quality = (np.full(len(patches), each) for each in (there, np.sqrt(quality)))
            found.append(candidates.from_patches(patches, chances, label, mask_quality))
            warn_if_faint(found[-1], label)
            doubt_adjectives(found[-1], label)
        return candidates.merge(found)

    def relevance(self, picture: Picture, label: str) -> Floats:
        """The map that `detect` made, which is cached."""
        return _values(_sample(self._map(picture, label, self._sharpened)))

    def margin(self, picture: Picture, label: str) -> Floats:
        """Zero is the edge of the region."""
        levels, shares = (_sample(self._map(picture, label, each)) for each in (self._sharpened, _share))
        size = np.abs(centred(_values(levels), _otsu(_values(levels))))
        return np.where(self._region(levels, shares), size, -size)

    def _region(self, levels: Ints, shares: Ints) -> Mask:
        """Otsu's method parts any map in two, so a pixel that the noun clearly wins belongs to it in any case."""
        least = self._encoders.models.config.text.contest_share
        above = levels > _level(_otsu(_values(_sample(levels))))
        return (above & (shares > _level(least))) | (shares > _level(1 - least))

    def _sharpened(self, tile: Picture, contest: Contest) -> Floats:
        small, weight = tile.reduced(_SIDE), self._encoders.models.config.text.colour_weight
        relevance = enlarged_map(contest.relevance, small.size_wh)
        sharp = mean_by_colour(small.pixels, relevance) ** weight * relevance ** (1 - weight)
        return np.asarray(cv2.GaussianBlur(sharp, (0, 0), 1))

    def _map(self, picture: Picture, noun: str, of: Callable[[Picture, Contest], Floats]) -> Ints:
        encoders, config = self._encoders, self._encoders.models.config

        def levels(tile: Picture) -> Ints:
            values = enlarged_map(of(tile, contest_of(encoders, tile, noun, config.text)), tile.size_wh)
            return np.asarray(_level(np.minimum(values, 1)).round(), np.uint8)

        identity = ("text region", of.__name__, encoders.identities, config.text, noun)
        side = tile_side(picture, config) or max(picture.size_wh)
        return by_tiles(picture, side, levels, encoders.cache, identity) - 1


def _share(_: Picture, contest: Contest) -> Floats:
    """The chance of the noun against its best rival alone."""
    return np.asarray(contest.relevance / (contest.relevance + contest.rival + 1e-9))


def _level(values: Floats | float) -> Floats:
    return np.asarray(np.sqrt(values) * _LEVELS)


def _values(levels: Ints) -> Floats:
    return np.asarray(np.square(levels / _LEVELS))


def _sample(levels: Ints) -> Ints:
    step = max(1, max(levels.shape) // _SIDE)
    return levels[::step, ::step]


def _otsu(values: Floats) -> float:
    unit = max(float(values.max()), 1e-9) / _LEVELS
    return (float(cv2.threshold((values / unit).astype(np.uint8), 0, 1, cv2.THRESH_OTSU)[0]) + 1) * unit
