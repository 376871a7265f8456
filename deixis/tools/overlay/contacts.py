"""How shapes lie towards one another: touching, overlapping, wholly or partly inside, adjacent and so on."""

from typing import Any

import numpy as np
import shapely

from deixis.arrays import Ints, Mask
from deixis.tools.overlay.pieces import TOUCH, all_of, common, cut, extents, near


def pairs(ours: Any, contact: str, theirs: Any, ids: tuple[Ints, Ints]) -> tuple[Ints, Ints]:
    """Each of ours with each of theirs that it is in some contact with. `ids` keep anything from meeting itself."""
    one, other = near(ours, theirs, TOUCH)
    one, other = np.stack([one, other])[:, ids[0][one] != ids[1][other]]
    if contact == "touching":
        return one, other
    both, keys = common(ours, theirs), one * len(theirs) + other
    wanted = np.isin(their_keys := both.ours * len(theirs) + both.theirs, keys)
    shared = np.bincount(np.searchsorted(keys, their_keys[wanted]), extents(both.pieces[wanted]), len(keys))
    first, second = ours[one], theirs[other]
    our_kind, their_kind = shapely.get_dimensions(first), shapely.get_dimensions(second)
    inside = (our_kind <= their_kind) & all_of(first, shared)
    holding = (our_kind >= their_kind) & all_of(second, shared)
    lines = (our_kind == 1) & (their_kind == 1)
    overlapping = (shared > 0) | lines | (our_kind == 0) | (their_kind == 0)
    crossing = overlapping & ~inside & ~holding
    if contact == "crossing":  # A line that only ends on another does not cross it.
        crossing[lines] = shapely.crosses(first[lines], second[lines])
    holds = {
        "overlapping": overlapping,
        "wholly_inside": inside,
        "holding": holding,
        "partly_inside": overlapping & ~inside,
        "crossing": crossing,
        "adjacent": ~inside & ~holding & ~(overlapping & (our_kind == 2) & (their_kind == 2)),
    }[contact]
    return one[holds], other[holds]


def lying(ours: Any, contact: str, theirs: Any, ids: tuple[Ints, Ints]) -> Mask:
    """Which of ours are in some contact with any of theirs. To be inside, it may lie across several of them."""

    def with_any(contact: str) -> Mask:
        return np.isin(np.arange(len(ours)), pairs(ours, contact, theirs, ids)[0])

    if contact == "wholly_outside":
        return ~with_any("overlapping")
    if contact not in ("wholly_inside", "partly_inside"):
        return with_any(contact)
    inside: Mask = shapely.is_empty(cut(ours, theirs, keep=False, ids=ids))
    if not shapely.area(theirs).all():
        inside |= with_any("wholly_inside")
    return inside if contact == "wholly_inside" else with_any("overlapping") & ~inside
