"""Deals with finds that are no objects of their own: things that only resemble the noun, and parts of a larger find."""

from dataclasses import replace

import cv2
import numpy as np
from scipy.special import logit

from deixis.arrays import Floats
from deixis.config import Objects
from deixis.detectors.instances.crowds import is_round_crowd
from deixis.detectors.instances.objectness import Judged
from deixis.detectors.instances.proposals import Proposal
from deixis.detectors.instances.table import ProposalTable
from deixis.geometry import gap, sigmoid
from deixis.imagery.patch import Patch, joined


def without_strays(judged: Judged, table: ProposalTable, rough: Floats, settings: Objects) -> Judged:
    """Doubt the lookalikes, and join each part to its whole. A round crowd, whose members do touch, stays as it is.

    Args:
        rough: The relevance of each cell before the smoothing.
    """
    if not judged.likely or is_round_crowd([each.patch for each in judged.likely], settings):
        return judged
    return _with_parts_joined(_with_lookalikes_doubted(judged, table, rough, settings), table, settings)


def _with_lookalikes_doubted(judged: Judged, table: ProposalTable, rough: Floats, settings: Objects) -> Judged:
    """The smoothing lends relevance to whatever looks like the noun. A find must also have some of its own."""
    own = (table.under @ rough.ravel())[judged.rows]
    lack = np.maximum(settings.own_relevance - own / np.average(own, weights=judged.chances), 0)
    chances = sigmoid(logit(judged.chances) - settings.inside * lack / settings.temperature)
    return replace(judged, chances=chances).only(np.argsort(-chances, kind="stable"))


def _with_parts_joined(judged: Judged, table: ProposalTable, settings: Objects) -> Judged:
    """A likely find that lies against a larger one, and is unlike it, is a part of it, as a wing or a sleeve is."""
    rows, proposals, chances = judged.rows[: len(judged.likely)], list(judged.proposals), judged.chances.copy()
    boxes, sizes = table.boxes[rows], table.areas[rows]
    may_hold = (table.similarity[np.ix_(rows, rows)] < 0.5) & (sizes[:, None] < sizes)
    parts: dict[int, list[int]] = {index: [] for index in range(len(proposals))}
    for index in np.argsort(sizes, kind="stable").tolist():
        patch = proposals[index].patch
        ring = _grown(patch, reach := _reach(patch, settings)).without([patch])
        near = np.flatnonzero(may_hold[index] & (gap(boxes[index], boxes) <= reach)).tolist()
        contact = {other: ring.shared(proposals[other].patch) / ring.area for other in near}
        if max(contact.values(), default=0) > settings.contact:
            parts[max(contact, key=contact.__getitem__)] += [index, *parts.pop(index)]
    for index, others in parts.items():
        if others:
            proposals[index] = _whole(proposals[index], [proposals[other] for other in others], settings)
            chances[index] = chances[[index, *others]].max()
    left = np.array(list(parts))
    return replace(judged, proposals=proposals, chances=chances).only(left[np.argsort(-chances[left], kind="stable")])


def _reach(patch: Patch, settings: Objects) -> int:
    return max(2, round(2 * settings.contact * patch.area**0.5))


def _grown(patch: Patch, reach: int) -> Patch:
    mask = cv2.dilate(np.pad(patch.mask, reach).astype(np.uint8), np.ones((2 * reach + 1,) * 2, np.uint8))
    return Patch(patch.x - reach, patch.y - reach, mask > 0)


def _whole(main: Proposal, parts: list[Proposal], settings: Objects) -> Proposal:
    """Their pixels together, with the seams between them closed."""
    reach, members = min(_reach(each.patch, settings) for each in parts), [main, *parts]
    plain = joined([each.patch for each in members])
    cover = np.sum([_grown(each.patch, reach).within(plain.xyxy) for each in members], axis=0)
    seams = Patch(plain.x, plain.y, (cover > 1) & ~plain.mask)
    return replace(
        main, patch=joined([plain, seams]), unfilled=joined([seams, *(e.unfilled or e.patch for e in members)])
    )
