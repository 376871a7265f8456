"""Tells a row of objects, such as parked buses, from one large object. SAM outlines both equally well.

The proof is an object that stands alone. If a far larger find holds several twins of it, that find is a row of them.
"""

import numpy as np

from deixis.arrays import Floats, Ints, Mask
from deixis.detectors.region_table import Table
from deixis.detectors.regions import boxes_of
from deixis.geometry import iou

_PROOF = 3  # One find must hold this many twins. After that, any region that holds one is a row.
_TWIN = 0.1  # It is low because a thing looks a little different beside others.
_MOST_SHARE = 0.4  # A member is no more than this share of its row.
_INSIDE, _APART = 0.85, 0.15  # Shares of the smaller region.


def rows_among(table: Table, twins: Floats, likely: Ints) -> Mask:
    """Which regions are rows.

    Args:
        twins: For each pair of regions, how nearly they are two separate objects of one size, shape and look.
        likely: The regions that have been taken for objects.
    """
    boxes, members = boxes_of(table.regions), list[int]()
    for whole in likely.tolist():
        elsewhere = likely[iou(boxes[whole], boxes[likely]) == 0]  # What touches it may be one of its own parts.
        if len(held := _held(table, whole, _twins_of(elsewhere, twins))) >= _PROOF:
            members += held
    like_a_member = _twins_of(np.array(members, int), twins)
    return np.array([bool(_held(table, whole, like_a_member)) for whole in range(len(twins))])


def _twins_of(some: Ints, twins: Floats) -> Ints:
    return np.flatnonzero((twins[:, some] > _TWIN).any(axis=1))


def _held(table: Table, whole: int, among: Ints) -> list[int]:
    """As many of some regions as lie side by side within another."""
    areas, held = table.areas, list[int]()
    inside = (table.shared[whole, among] > _INSIDE * areas[among]) & (areas[among] < _MOST_SHARE * areas[whole])
    for part in among[inside].tolist():
        if (table.shared[part, held] < _APART * np.minimum(areas[part], areas[held])).all():
            held.append(part)
    return held
