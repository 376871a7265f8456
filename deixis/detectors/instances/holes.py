"""Decides whether a hole in a mask belongs to its object. A running track's field does, and a courtyard does not."""

from collections.abc import Callable

import cv2
import numpy as np

from deixis.arrays import Floats, Mask
from deixis.config import Segmentation
from deixis.imagery.patch import Patch


def without_holes(mask: Mask) -> Mask:
    """A mask with all that it encloses."""
    outside = np.pad(mask, 1).astype(np.uint8)
    cv2.floodFill(outside, None, (0, 0), (2,))
    return np.asarray(outside[1:-1, 1:-1] != 2)


def filled(patch: Patch, relevance: Callable[[], Floats], settings: Segmentation) -> Patch:
    """A mask with its specks filled, and with those large holes that show the noun nearly as much as the rest does.

    Args:
        relevance: Gives the noun's relevance at each pixel of the patch's picture. It is asked only for a large hole.
    """
    mask = patch.mask
    if not settings.fill_holes or not (holes := without_holes(mask) & ~mask).any():
        return patch
    _, numbers, stats, _ = cv2.connectedComponentsWithStats(holes.astype(np.uint8), connectivity=4)
    sizes, share = stats[:, cv2.CC_STAT_AREA], settings.hole_share
    stays_open = sizes > settings.speck_share * patch.area
    if stays_open[1:].any():
        everywhere = relevance()
        values = everywhere[patch.slices]
        on_mask, within = values[mask].mean(), values[mask | holes]
        outside = (everywhere.sum() - within.sum()) / max(everywhere.size - within.size, 1)
        least = share * on_mask + (1 - share) * min(outside, share * on_mask)  # More of its kind may stand around it.
        stays_open &= np.bincount(numbers.ravel(), values.ravel()) / sizes < least
    return Patch(patch.x, patch.y, mask | (holes & ~stays_open[numbers]))
