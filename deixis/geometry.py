"""Arithmetic on xyxy boxes. Every function broadcasts over the leading axes."""

from typing import Any, TypeAlias

import numpy as np

from deixis.arrays import Floats, Ints

Compass: TypeAlias = tuple[float, ...]
"""The unit (x, y) step that goes north in a picture, and then the one that goes east."""
UPRIGHT: Compass = (0.0, -1.0, 1.0, 0.0)
TINY = 1e-12
_DENSE_PAIRS = 4096


def sigmoid(x: Any) -> Floats:
    """A soft step from 0 to 1 at zero."""
    return np.asarray(1 / (1 + np.exp(-np.clip(x, -60, 60))))


def bump(x: Any) -> Floats:
    """A bell of height 1 and unit width that never reaches zero, so that far things still rank."""
    return np.asarray((1 + np.square(x) / 8) ** -4)


def ramp(x: Any, low: Any, high: Any) -> Floats:
    """0 up to `low`, 1 from `high`, straight between."""
    return np.asarray(np.clip((x - low) / (high - low), 0, 1))


def centres(boxes: Floats) -> Floats:
    """Centre points, (..., 2)."""
    return np.asarray((boxes[..., :2] + boxes[..., 2:]) / 2)


def sides(boxes: Floats) -> Floats:
    """Widths and heights, (..., 2), never zero."""
    return np.asarray(np.maximum(boxes[..., 2:] - boxes[..., :2], 1e-6))


def areas(boxes: Floats) -> Floats:
    """Areas, never zero."""
    return np.asarray(sides(boxes).prod(axis=-1))


def length(vectors: Floats) -> Floats:
    """Euclidean length along the last axis."""
    return np.asarray(np.hypot(vectors[..., 0], vectors[..., 1]))


def _overlap(a: Floats, b: Floats) -> Floats:
    return np.asarray(np.minimum(a[..., 2:], b[..., 2:]) - np.maximum(a[..., :2], b[..., :2]))


def intersection(a: Floats, b: Floats) -> Floats:
    """The area that two boxes share."""
    return np.asarray(np.maximum(_overlap(a, b), 0).prod(axis=-1))


def iou(a: Floats, b: Floats) -> Floats:
    """Intersection over union."""
    shared = intersection(a, b)
    return np.asarray(shared / (areas(a) + areas(b) - shared))


def gap(a: Floats, b: Floats) -> Floats:
    """The shortest distance between two boxes; 0 where they touch."""
    return length(np.maximum(-_overlap(a, b), 0))


def nearest(points: Floats, among: Floats, count: int) -> Ints:
    """For each point, the indices of its nearest in `among`, without comparing all pairs."""
    count = min(count, len(among))
    if len(points) * len(among) <= _DENSE_PAIRS:
        return np.argsort(np.square(points[:, None] - among).sum(axis=-1), axis=1, kind="stable")[:, :count]
    from scipy.spatial import KDTree  # Slow to import, and small scenes never need it.

    return np.asarray(KDTree(among).query(points, k=count)[1]).reshape(len(points), count)
