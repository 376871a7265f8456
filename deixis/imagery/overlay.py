"""The answer drawn on the picture."""

from collections.abc import Sequence

import cv2
import numpy as np

from deixis.arrays import Pixels
from deixis.imagery.patch import Patch

_TINT = np.array([255, 0, 200], np.uint16)
_EDGE = (255, 240, 0)


def overlay(pixels: Pixels, patches: Sequence[Patch]) -> Pixels:
    """Each object tinted and outlined; a lone small one is ringed as well, so that it can be found."""
    drawn = pixels.copy()
    width = max(1, round(max(pixels.shape[:2]) / 800))
    for patch in patches:
        drawn[patch.slices][patch.mask] = (pixels[patch.slices][patch.mask].astype(np.uint16) * 3 + _TINT * 2) // 5
    for patch in patches:
        edges = cv2.findContours(patch.mask.astype(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE, offset=(patch.x, patch.y))[0]
        cv2.drawContours(drawn, edges, -1, _EDGE, width)
        if len(patches) <= 3 and max(patch.mask.shape) < max(pixels.shape[:2]) / 25:
            centre = patch.x + patch.mask.shape[1] // 2, patch.y + patch.mask.shape[0] // 2
            cv2.circle(drawn, centre, max(patch.mask.shape) + 8 * width, _EDGE, width + 1, cv2.LINE_AA)
    return drawn
