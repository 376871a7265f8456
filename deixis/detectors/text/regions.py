"""Maps a kind of ground, such as water or roads, from its name alone. Its connected patches are the candidates.

The relevance map is coarse, and spills over the ground around a region. So each pixel also takes the mean relevance of
its colour, Otsu's method sets the threshold, and a pixel that another name clearly wins is left out. Where two kinds of
ground still claim one pixel, the stronger claim has it, whichever of them is asked for.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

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
from deixis.vocabulary.nouns import akin, concepts_of

_LEVELS = 250  # A map is held in a byte a pixel, as its square root, since most values are small.
_SIDE = 256  # Colours are compared, and a large map is sampled, at about this many pixels a side.


@dataclass(frozen=True)
class _Claim:
    """The pixels that a noun would have by itself.

    Attributes:
        bar: The relevance at the region's edge.
        there: The chance that the noun is in the picture at all.
    """

    levels: Ints
    mask: Mask
    bar: float
    there: float

    def lost_to(self, other: "_Claim") -> Mask:
        """A claim's strength is the relevance times its ratio to the bar, since some names are faint everywhere."""
        equal = np.minimum(np.arange(256) * (other.bar / self.bar) ** 0.25, 255).astype(np.uint8)
        return np.asarray(other.mask & (other.levels > equal[self.levels]))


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
            claim = self._claim(picture, label)
            if claim.there < ABSENT and effort != "desperate":
                continue
            region = self._region(picture, label, claim)
            margin = _margin(claim, region)
            quality = np.maximum(margin, 0).sum() / max(np.count_nonzero(margin > 0), 1)
            patches = patches_of(region, label)
            chances, mask_quality = (np.full(len(patches), each) for each in (claim.there, np.sqrt(quality)))
            found.append(candidates.from_patches(patches, chances, label, mask_quality))
            warn_if_faint(found[-1], label)
            doubt_adjectives(found[-1], label)
        return candidates.merge(found)

    def relevance(self, picture: Picture, label: str) -> Floats:
        """The map that `detect` made, which is cached."""
        return _values(_sample(self._map(picture, label, self._sharpened)))

    def margin(self, picture: Picture, label: str) -> Floats:
        """Zero is the edge of the region."""
        claim = self._claim(picture, label)
        return _margin(claim, self._region(picture, label, claim))

    def _region(self, picture: Picture, noun: str, claim: _Claim) -> Mask:
        region = claim.mask.copy()
        for name in _rivals(noun, self._encoders.models.config.text.ground_names):
            if (other := self._claim(picture, name)).there >= ABSENT:
                region &= ~claim.lost_to(other)
        return region

    def _claim(self, picture: Picture, noun: str) -> _Claim:
        """Otsu's method parts any map in two, so a pixel that the noun clearly wins belongs to it in any case."""
        least = self._encoders.models.config.text.contest_share
        levels, shares = self._map(picture, noun, self._sharpened), picture.blanked(self._map(picture, noun, _share))
        bar, best = _otsu(_values(_sample(levels))), float(_values(shares.max()))
        mask = ((levels > _level(bar)) & (shares > _level(least))) | (shares > _level(1 - least))
        return _Claim(levels, mask, bar, presence(best / (1 - best + 1e-9), 1))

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


def _rivals(noun: str, names: Sequence[str]) -> list[str]:
    """The widest of the names that exclude a noun. So water meets vegetation, and forest meets grass."""
    rivals = [name for name in names if not akin(noun, name)]
    return [name for name in rivals if not any(concepts_of(name) < concepts_of(other) for other in rivals)]


def _margin(claim: _Claim, region: Mask) -> Floats:
    size = np.abs(centred(_values(_sample(claim.levels)), claim.bar))
    return np.where(_sample(region), size, -size)


def _share(_: Picture, contest: Contest) -> Floats:
    """The chance of the noun against its best rival alone."""
    return np.asarray(contest.relevance / (contest.relevance + contest.rival + 1e-9))


def _level(values: Floats | float) -> Floats:
    return np.asarray(np.sqrt(values) * _LEVELS)


def _values(levels: Ints) -> Floats:
    return np.asarray(np.square(levels / _LEVELS))


def _sample(values: Any) -> Any:
    step = max(1, max(values.shape) // _SIDE)
    return values[::step, ::step]


def _otsu(values: Floats) -> float:
    unit = max(float(values.max()), 1e-9) / _LEVELS
    return (float(cv2.threshold((values / unit).astype(np.uint8), 0, 1, cv2.THRESH_OTSU)[0]) + 1) * unit
