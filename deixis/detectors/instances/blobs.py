"""The islands of a heat map, which are its separate hot places."""

import numpy as np
from scipy import ndimage

from deixis.arrays import Floats, Ints, Mask

_COLD = 0.25  # This share of a picture is taken to be ground, however crowded it is.


def ground_heat(heat: Floats) -> float:
    """The heat of the ground between the objects. A crowd warms it."""
    return float(np.quantile(heat, _COLD))


def islands(heat: Floats, height: float) -> Ints:
    """Each cell's island, numbered from 1, or 0 if the cell is cold.

    Args:
        heat: Each cell's heat as a share of the peak.
        height: Where cold ends, from 0 at the heat of the ground to 1 at the peak.
    """
    return np.asarray(ndimage.label(land(heat, height))[0])


def land(heat: Floats, height: float) -> Mask:
    """The cells that are on any island."""
    cold = ground_heat(heat)
    return heat > cold + height * (1 - cold)


def summits(heat: Floats, height: float) -> Floats:
    """The heat of the hottest cell of each island."""
    numbers = islands(heat, height)
    return np.asarray(ndimage.maximum(heat, numbers, np.arange(1, numbers.max() + 1)), float)
