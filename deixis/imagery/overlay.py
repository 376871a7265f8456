"""The answer drawn on the picture."""

from collections.abc import Sequence

import cv2
import numpy as np

from deixis.arrays import Pixels
from deixis.imagery.patch import Patch, by_blocks
from deixis.imagery.picture import Picture

_TINT = np.array([255, 0, 200], np.uint16)
_EDGE = (255, 240, 0)
_TRUTH = (0, 230, 255)
_CROSS = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))


def overlay(picture: Picture, patches: Sequence[Patch], truth: Patch | None = None) -> Pixels:
    """Each object tinted and outlined; a lone small one is ringed as well, so that it can be found."""
    drawn = picture.pixels.copy()
    size_wh, width = (drawn.shape[1], drawn.shape[0]), max(1, round(max(drawn.shape) / 800))
    shown = [patch.scaled(picture.size_wh, size_wh) for patch in patches]
    for block in by_blocks(shown, size_wh):
        under = picture.pixels[block.slices][block.mask].astype(np.uint16)
        drawn[block.slices][block.mask] = (under * 3 + _TINT * 2) // 5
    for patch in shown:
        _outline(drawn, patch, _EDGE, width)
        if len(shown) <= 3 and (side := max(patch.width, patch.height)) < max(size_wh) / 25:
            centre = patch.x + patch.width // 2, patch.y + patch.height // 2
            cv2.circle(drawn, centre, side + 8 * width, _EDGE, width + 1, cv2.LINE_AA)
    if truth:
        _outline(drawn, truth.scaled(picture.size_wh, size_wh), _TRUTH, 2 * width + 1)
    return drawn


def _outline(drawn: Pixels, patch: Patch, colour: tuple[int, int, int], width: int) -> None:
    """Paint the pixels along a mask's edge, in a line of some width."""
    left, top = max(patch.x - width, 0), max(patch.y - width, 0)
    window = drawn[top : patch.y + patch.height + width, left : patch.x + patch.width + width]
    mask = np.zeros(window.shape[:2], np.uint8)
    mask[patch.y - top :, patch.x - left :][: patch.height, : patch.width] = patch.mask
    edge = mask - cv2.erode(mask, _CROSS, borderType=cv2.BORDER_CONSTANT, borderValue=(0,))
    window[(cv2.dilate(edge, np.ones((width, width), np.uint8)) if width > 1 else edge) > 0] = colour
