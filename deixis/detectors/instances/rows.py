"""Tells a row of objects, such as parked buses, from one large object. SAM outlines both equally well.

The proof is an object that stands alone. If a far larger find holds several twins of it, that find is a row of them.
They must also be much like each other, which the facets of a roof are not. After that proof, any region that holds such
a member is a row.
"""

import numpy as np

from deixis.arrays import Floats, Ints, Mask
from deixis.config import Objects
from deixis.detectors.instances.proposals import boxes_of
from deixis.detectors.instances.table import ProposalTable
from deixis.geometry import iou

_TWIN = 0.1  # It is low because a thing looks a little different beside others.
_MOST_SHARE = 0.4  # A member is no more than this share of its row.


def rows_among(table: ProposalTable, twins: Floats, likely: Ints, settings: Objects) -> Mask:
    """Which regions are rows.

    Args:
        twins: For each pair of regions, how nearly they are two separate objects of one size, shape and look.
        likely: The regions that have been taken for objects.
    """
    boxes, members, proven = boxes_of(table.regions), list[int](), False
    for whole in likely.tolist():
        elsewhere = likely[iou(boxes[whole], boxes[likely]) == 0]  # What touches it may be one of its own parts.
        if len(held := _held(table, whole, _twins_of(elsewhere, twins))) >= settings.row_twins:
            members += held
            proven |= twins[np.ix_(held, held)].max(axis=1).mean() >= settings.row_likeness
    if not proven:
        return np.zeros(len(twins), bool)
    like_a_member = _twins_of(np.array(members, int), twins)
    return np.asarray(_members(table, np.arange(len(twins)), like_a_member).any(axis=1))


def _twins_of(some: Ints, twins: Floats) -> Ints:
    return np.flatnonzero((twins[:, some] > _TWIN).any(axis=1))


def _held(table: ProposalTable, whole: int, among: Ints) -> list[int]:
    """As many of some regions as lie side by side within another."""
    held = list[int]()
    for part in among[_members(table, np.array([whole]), among)[0]].tolist():
        if table.apart[part, held].all():
            held.append(part)
    return held


def _members(table: ProposalTable, wholes: Ints, among: Ints) -> Mask:
    """For each of some regions, which of some others could be its members."""
    small = table.areas[among] < _MOST_SHARE * table.areas[wholes, None]
    return np.asarray(table.inside[np.ix_(wholes, among)] & small)
