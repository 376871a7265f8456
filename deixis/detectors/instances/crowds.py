"""Mends a crowd of round things, such as tree crowns. SAM outlines those that touch as one clump, and misses others."""

import cv2
import numpy as np
import supervision as sv
from scipy import ndimage

from deixis.arrays import Floats, Mask, Pixels
from deixis.config import Objects
from deixis.detectors import candidates
from deixis.detectors.colours import enlarged_map, mean_by_colour
from deixis.detectors.instances.proposals import MOSTLY, solidity, stretch
from deixis.imagery.patch import Patch, union
from deixis.notices import warn

_MOST_STRETCH = 1.8
_MOST_FILL = 0.8  # A disc fills 0.79 of the rectangle around it, and a roof nearly all.


def parted(found: sv.Detections, noun: str, settings: Objects) -> sv.Detections:
    """The same finds, with each clump replaced by the discs that fit in it, if they are a round crowd.

    A find that is certain is the user's own example, and is left as it is.
    """
    if not (crowd := _round_crowd(found, settings)):
        return found
    least, scores = max(2.0, settings.least_disc * _usual_radius(crowd)), candidates.scores_of(found)
    outlined = zip(filter(None, candidates.patches_of(found)), scores, strict=True)
    pieces = [_discs(patch, least) if score < 1 else [patch] for patch, score in outlined]
    if ((counts := np.array([len(each) for each in pieces])) > 1).any():
        warn(f'Some finds of "{noun}" were clumps, and were parted by their shape alone, so the count is an estimate.')
    mask_quality = candidates.mask_quality_of(found) / np.minimum(counts, 2)
    discs = [piece for each in pieces for piece in each]
    return candidates.from_patches(discs, scores.repeat(counts), noun, mask_quality.repeat(counts))


def completed(found: sv.Detections, pixels: Pixels, relevance: Floats, noun: str, settings: Objects) -> sv.Detections:
    """The finds of a round crowd, and a guessed member wherever there is support and no find.

    A place has support if it is relevant, and if its colour is mostly found on the crowd's members. A guess is just
    likely enough to be counted, so that a judge is asked about it early.
    """
    if not (crowd := _round_crowd(found, settings)):
        return found
    size_wh, radius = (pixels.shape[1], pixels.shape[0]), _usual_radius(crowd)
    covered = union(crowd, size_wh)
    support = ndimage.gaussian_filter(mean_by_colour(cv2.blur(pixels, (3, 3)), covered * 1.0), radius / 4)
    support *= enlarged_map(relevance, size_wh)
    if not (missed := _missed(support, covered, radius, settings.support * float(np.median(support[covered])))):
        return found
    warn(f'Some finds of "{noun}" were guessed from the colour of the others, so the count is an estimate.')
    chances = np.full(len(missed), settings.support * candidates.scores_of(found).max())
    return candidates.merge([found, candidates.from_patches(missed, chances, noun, np.zeros(len(missed)))])


def _round_crowd(found: sv.Detections, settings: Objects) -> list[Patch]:
    """The outlines of the likely finds, if they are a crowd and most are round, and otherwise none."""
    scores, outlined = candidates.scores_of(found), [patch for patch in candidates.patches_of(found) if patch]
    if not outlined or len(outlined) < len(found):
        return []
    likely = [patch for patch, score in zip(outlined, scores, strict=True) if score > scores.max() / 2]
    return likely if is_round_crowd(likely, settings) else []


def is_round_crowd(patches: list[Patch], settings: Objects) -> bool:
    """Whether these outlines are many, and most are round. An airplane is as wide as long, but is not convex."""
    if len(patches) < settings.crowd:
        return False
    long, boxlike, convex = np.median([(stretch(each), _fill(each), solidity(each)) for each in patches], axis=0)
    return bool(long < _MOST_STRETCH and boxlike < _MOST_FILL and convex > MOSTLY)


def _fill(patch: Patch) -> float:
    width, height = cv2.minAreaRect(cv2.findNonZero(patch.mask.astype(np.uint8)))[1]
    return float(patch.area / ((width + 1) * (height + 1)))


def _usual_radius(patches: list[Patch]) -> float:
    return float(np.sqrt(np.median([patch.area for patch in patches]) / np.pi))


def _depth(mask: Mask) -> Floats:
    return np.asarray(cv2.distanceTransform(mask.astype(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_5))


def _discs(patch: Patch, least: float) -> list[Patch]:
    """Fit the largest disc that there is room for, again and again. Each pixel goes to the nearest disc."""
    depth = _depth(np.pad(patch.mask, 1))[1:-1, 1:-1]
    places, radii, discs = np.argwhere(depth >= least), depth[depth >= least], []
    while len(radii):
        discs.append((middle := places[radii.argmax()], radius := radii.max()))
        free = np.hypot(*(places - middle).T) > radius + radii
        places, radii = places[free], radii[free]
    if len(discs) < 2:
        return [patch]
    rows, columns = np.ogrid[: patch.height, : patch.width]
    nearest, owner = np.full(depth.shape, np.inf), np.zeros(depth.shape, int)
    for index, ((row, column), radius) in enumerate(discs):
        gap = np.hypot(rows - row, columns - column) - radius
        owner[gap < nearest], nearest = index, np.minimum(gap, nearest)
    pieces = (Patch.tight(patch.mask & (owner == index), patch.x, patch.y) for index in range(len(discs)))
    return [piece for piece in pieces if piece]


def _missed(support: Floats, covered: Mask, radius: float, least: float) -> list[Patch]:
    """An outline for each peak of support that stands clear of the finds. It is no wider than the usual member."""
    reach, missed, free = round(radius), list[Patch](), ~covered
    peaks = support == ndimage.maximum_filter(support, 2 * reach + 1)
    for row, column in np.argwhere(peaks & (support > least) & (_depth(free) > radius / 2)).tolist():
        if free[row, column]:  # A flat top has many peaks.
            top, left = max(row - reach, 0), max(column - reach, 0)
            near = np.s_[top : row + reach + 1, left : column + reach + 1]
            rows, columns = np.indices(support[near].shape)
            mask = free[near] & (support[near] > support[row, column] / 2)
            mask &= np.hypot(rows + top - row, columns + left - column) <= radius
            free[near] &= ~mask
            missed += filter(None, [Patch.tight(mask, left, top)])
    return missed
