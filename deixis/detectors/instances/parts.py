"""Decides between a region and the smaller ones within it, which may be its parts or may be objects themselves."""

import cv2
import numpy as np

from deixis.arrays import Floats, Ints
from deixis.config import Objects
from deixis.detectors.instances.table import ProposalTable
from deixis.geometry import ramp
from deixis.imagery.patch import Patch

_JUST_AHEAD = 0.3  # A region that is raised past another gets no more merit than this over it.
_CONTENDING = 5.0  # A region with this much less merit than the best is no object, so it need not be outranked.
_MOSTLY, _LARGER = 0.75, 1.2  # A whole holds this share of its part, and is this many times as large.


def wholes_before_parts(table: ProposalTable, merit: Floats, heat: Floats, settings: Objects) -> Floats:
    """Raise a region over the best one within it, if the rest of it is about as hot.

    A fuselage is more solid and more even than its airplane, but the wings are as much "airplane" as it is.

    Args:
        heat: The mean heat under each region.
    """
    areas, parts = table.areas, table.one_each(merit)
    parts = parts[merit[parts] > merit.max() - _CONTENDING]
    holds = (table.shared[:, parts] > _MOSTLY * areas[parts]) & (areas[:, None] > _LARGER * areas[parts])
    wholes = np.flatnonzero(holds.any(axis=1))
    best = parts[holds[wholes].argmax(axis=1)]
    rest = (heat[wholes] * areas[wholes] - heat[best] * areas[best]) / (areas[wholes] - areas[best])
    gain = np.clip(merit[best] + _JUST_AHEAD - merit[wholes], 0, settings.hot_whole_gain)
    raised = merit.copy()
    raised[wholes] += gain * (rest > settings.hot_rest * heat[best])
    return raised


def parts_before_blocks(table: ProposalTable, merit: Floats, heat: Floats, twins: Floats) -> Floats:
    """Let crisp twins outrank a region that holds them both, such as the block that holds several courts.

    There must be a gap between them, because the two halves of one court are twins too.
    """
    crisp = ramp(table.quality, 0.7, 0.9) * ramp(table.solidity, 0.85, 0.95)
    raised = merit.copy()
    for whole in table.one_each(merit):
        share = table.areas / table.areas[whole]
        parts = np.flatnonzero(
            table.inside[whole] & (share > 0.04) & (share < 0.55) & (heat > 0.9 * heat[whole]) & (crisp > 0)
        )
        pairs = twins[np.ix_(parts, parts)] * crisp[parts] * crisp[parts, None]
        for part, row in zip(parts, pairs, strict=True):
            halo = _widened(table.regions[part].patch)
            separate = (
                row[n]
                for n in np.argsort(-row)[:4]
                if halo.shared(table.regions[parts[n]].patch) < 0.01 * table.areas[part]
            )
            raised[part] = max(raised[part], min(merit[part] + 4 * next(separate, 0.0), merit[whole] + _JUST_AHEAD))
    return raised


def without_scraps(table: ProposalTable, kept: Ints, lead: Floats, twins: Floats, settings: Objects) -> Floats:
    """Doubt the regions that lie between the limbs of better objects, such as the ground between a wing and a tail.

    A twin is not doubted, as objects of one kind may be parked into each other.

    Args:
        lead: How far each kept region is over the bar. The new leads are returned.
    """
    lead, among_limbs = lead.copy(), np.zeros(len(kept))
    for place in np.argsort(-lead, kind="stable").tolist():
        lead[place] -= settings.scrap_weight * min(among_limbs[place] / settings.scrap_share, 1)
        if lead[place] > 0:
            hull = _hull(table.regions[kept[place]].patch)
            shared = np.array([hull.shared(table.regions[index].patch) for index in kept])
            among_limbs += shared / table.areas[kept] * (1 - twins[kept[place], kept])
    return lead


def _hull(patch: Patch) -> Patch:
    mask = patch.mask.astype(np.uint8)
    return Patch(patch.x, patch.y, cv2.fillConvexPoly(mask, cv2.convexHull(cv2.findNonZero(mask)), (1,)) > 0)


def _widened(patch: Patch) -> Patch:
    reach = max(2, int(0.06 * patch.area**0.5))
    mask = cv2.dilate(np.pad(patch.mask, reach).astype(np.uint8), np.ones((2 * reach + 1,) * 2, np.uint8))
    return Patch(patch.x - reach, patch.y - reach, mask > 0)
