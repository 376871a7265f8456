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
    return [
        np.array([x, y, min(x + side, width), min(y + side, height)]) for y in starts(height) for x in starts(width)
    ]


def blocks(size_wh: tuple[int, int], side: int) -> list[Ints]:
    """Windows that cover a picture without overlap."""
    width, height = size_wh
    starts = ((x, y) for y in range(0, height, side) for x in range(0, width, side))
    return [np.array([x, y, min(x + side, width), min(y + side, height)]) for x, y in starts]


def fits(size_wh: tuple[int, int], side: int) -> bool:
    """Whether a picture is so little larger than one tile that it is better seen whole."""
    return size_wh[0] * size_wh[1] <= 1.5 * side**2 and max(size_wh) <= 2 * side
