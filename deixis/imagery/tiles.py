"""Overlapping windows that cover a picture."""

import math

import numpy as np

from deixis.arrays import Ints


def tiles(size_wh: tuple[int, int], side: int, overlap: float) -> list[Ints]:
    """Equal xyxy windows, evenly spread and flush with the edges, that overlap by at least this share."""

    def starts(length: int) -> Ints:
        count = max(1, math.ceil((length - side) / (side * (1 - overlap))) + 1)
        return np.linspace(0, max(length - side, 0), count).round().astype(int)

    width, height = size_wh
    return [np.array([x, y, min(x + side, width), min(y + side, height)]) for y in starts(height) for x in starts(width)]


def windows_for(size_wh: tuple[int, int], side: int) -> list[Ints]:
    """The whole picture if it is not much larger than one window, else overlapping windows."""
    if size_wh[0] * size_wh[1] <= 1.5 * side**2 and max(size_wh) <= 2 * side:
        return [np.array([0, 0, *size_wh])]
    return tiles(size_wh, side, 0.15)
