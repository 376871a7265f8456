"""Checks a crowd of round things against its own colours, which show more detail than the heat does.

A place has *support* if it is hot, and if its colour is mostly found on the crowd's members. A find with little support
is doubted. A place with much support and no find is taken for a member that SAM did not outline.
"""

import cv2
import numpy as np
import supervision as sv
from scipy import ndimage

from deixis.arrays import Floats, Mask, Pixels
from deixis.config import Objects
from deixis.detectors import candidates
from deixis.detectors.instances.clumps import round_crowd, usual_radius
from deixis.imagery.patch import Patch, union
from deixis.notices import warn

_COLOUR_STEPS = 16
_ODD = 0.4  # A find with little support keeps this share of its chance.
_GUESS = 0.6  # A guessed member has this share of the best find's chance, so it is counted but is in doubt.
_GUESSED_MASK_QUALITY = 0.25


def checked_by_colour(
    found: sv.Detections, pixels: Pixels, heat: Floats, noun: str, settings: Objects
) -> sv.Detections:
    """The finds with lower scores for the odd ones, and then the guessed members. Other sets are left as they are."""
    if not (crowd := round_crowd(found, settings)):
        return found
    radius, covered = usual_radius(crowd), union(crowd, (pixels.shape[1], pixels.shape[0]))
    support = ndimage.gaussian_filter(_colour_share(pixels, covered), radius / 4)
    support *= cv2.resize(heat.astype(np.float32), covered.shape[::-1], interpolation=cv2.INTER_CUBIC).clip(0)
    support /= max(np.median([_mean(support, patch) for patch in crowd]), 1e-9)

    patches, scores = [patch for patch in candidates.patches_of(found) if patch], candidates.scores_of(found)
    odd = np.array([_mean(support, patch) < settings.least_support for patch in patches])
    if missed := _missed(support, covered, radius, settings.member_support):
        warn(f'Some finds of "{noun}" were guessed from the colour of the others, so the count is an estimate.')
    chances = np.r_[np.where(odd, scores * _ODD, scores), np.full(len(missed), _GUESS * scores.max())]
    mask_quality = np.r_[candidates.mask_quality_of(found), np.full(len(missed), _GUESSED_MASK_QUALITY)]
    return candidates.from_patches(patches + missed, chances, noun, mask_quality)


def _mean(values: Floats, patch: Patch) -> float:
    return float(values[patch.slices][patch.mask].mean())


def _colour_share(pixels: Pixels, covered: Mask) -> Floats:
    """For each pixel, the share of the pixels of about its colour that are covered."""
    colours = cv2.GaussianBlur(cv2.cvtColor(pixels, cv2.COLOR_RGB2LAB).astype(np.float32), (0, 0), 1).reshape(-1, 3)
    steps = (colours - colours.min(axis=0)) / (np.ptp(colours, axis=0) + 1) * _COLOUR_STEPS
    cube = (_COLOUR_STEPS,) * 3
    kinds = np.ravel_multi_index(tuple(steps.astype(np.uint8).T), cube)
    ours, every = (
        ndimage.gaussian_filter(np.bincount(some, minlength=_COLOUR_STEPS**3).reshape(cube).astype(np.float32), 0.6)
        for some in (kinds[covered.ravel()], kinds)
    )
    return np.asarray((ours / (every + 1)).ravel()[kinds].reshape(covered.shape))


def _missed(support: Floats, covered: Mask, radius: float, least: float) -> list[Patch]:
    """An outline for each peak of support that stands clear of the finds. It is no wider than the usual member."""
    reach, missed = round(radius), list[Patch]()
    clear = cv2.distanceTransform((~covered).astype(np.uint8), cv2.DIST_L2, 5) > radius / 2
    peaks = (support == ndimage.maximum_filter(support, 2 * round(0.8 * radius) + 1)) & (support > least) & clear
    free = ~covered
    for row, column in np.argwhere(peaks).tolist():
        if free[row, column]:  # A flat top has many peaks.
            top, left = max(row - reach, 0), max(column - reach, 0)
            near = np.s_[top : row + reach + 1, left : column + reach + 1]
            rows, columns = np.indices(support[near].shape)
            mask = free[near] & (support[near] > support[row, column] / 2)
            mask &= np.hypot(rows + top - row, columns + left - column) <= radius
            free[near] &= ~mask
            missed += filter(None, [Patch.tight(mask, left, top)])
    return missed
