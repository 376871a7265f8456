"""Learns what the middle of an object looks like, by ridge regression on DINOv2's features, and maps it.

The target is a bump on each known object. So the map also has a peak for each of several objects that touch.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from scipy import ndimage

from deixis.arrays import Floats
from deixis.geometry import length, nearest
from deixis.models.encoders import Grid, unit

_BUMP = 0.35  # The bump's deviation, as a share of an object's size.
_RIDGE = 3.0
_FINER = 3  # The map has this many steps to a cell.


def places_of(grid: Grid) -> Floats:
    """The middle of each cell, (N, 2), in the picture's pixels."""
    cells = np.indices(grid.features.shape[:2])[::-1].reshape(2, -1).T
    return np.asarray((cells + 0.5) * grid.cell + grid.window[:2])


def distances(places: Floats, others: Floats) -> Floats:
    """From each place to the nearest of some others. It is infinite if there are none."""
    if not len(others) or not len(places):
        return np.full(len(places), np.inf)
    return length(places - others[nearest(places, others, 1)[:, 0]])


def _rows(grid: Grid) -> Floats:
    """The last column is constant, and large enough that the ridge hardly holds its weight back."""
    features = unit(grid.features.reshape(-1, grid.features.shape[-1]))
    return np.column_stack([features, np.full(len(features), _RIDGE, features.dtype)])


@dataclass(frozen=True)
class Lesson:
    """The sums that the regression needs from one view.

    Attributes:
        on_middles: The weighted sum of the features of the cells that hold an object's middle.
        objects: The sum of those weights.
    """

    gram: Floats
    moment: Floats
    on_middles: Floats
    objects: float

    @classmethod
    def of(cls, grid: Grid, middles: Floats, size: float, trust: Floats) -> "Lesson":
        """What a view teaches, where each cell counts by its `trust`."""
        rows, places = _rows(grid), places_of(grid)
        weighed = rows * trust[:, None].astype(rows.dtype)
        bumps = np.exp(-np.square(distances(places, middles) / (_BUMP * size)) / 2)
        inside = middles[((grid.window[:2] <= middles) & (middles < grid.window[2:])).all(axis=1)]
        cells = ((inside - grid.window[:2]) // grid.cell).astype(int) @ np.array([1, grid.features.shape[1]])
        return cls(weighed.T @ rows, weighed.T @ bumps, weighed[cells].sum(axis=0), float(trust[cells].sum()))


def weights_from(lessons: Sequence[Lesson]) -> Floats | None:
    """Weights under which the middle of the usual object has a value of 1. There are none if no object was seen."""
    gram, moment, on_middles = (
        np.sum([getattr(each, name) for each in lessons], axis=0) for name in ("gram", "moment", "on_middles")
    )
    if not (objects := sum(each.objects for each in lessons)):
        return None
    weights = np.linalg.solve(gram + _RIDGE * np.eye(len(gram)), moment)
    return weights / usual if (usual := float(on_middles @ weights) / objects) > 0 else None


class MiddleMap:
    """How much each place of one view looks like the middle of an object."""

    def __init__(self, grid: Grid, weights: Floats) -> None:
        coarse = (_rows(grid) @ weights.astype(np.float32)).reshape(grid.features.shape[:2])
        self._values = cv2.resize(coarse, None, fx=_FINER, fy=_FINER, interpolation=cv2.INTER_CUBIC)
        self._corner, self._step = grid.window[:2], grid.cell / _FINER

    def at(self, places: Floats) -> Floats:
        """Its values at some places of the picture."""
        steps = ((places - self._corner) // self._step).astype(int).clip(0, np.subtract(self._values.shape[::-1], 1))
        return np.asarray(self._values[steps[:, 1], steps[:, 0]])

    def peaks(self, least: float) -> Floats:
        """The places (N, 2) of the peaks that are higher than this."""
        peaks = (self._values == ndimage.maximum_filter(self._values, 3)) & (self._values > least)
        return np.asarray((np.argwhere(peaks)[:, ::-1] + 0.5) * self._step + self._corner)
