"""Tells a packed row of objects, such as parked buses, from one large object. SAM outlines both equally well."""

import numpy as np

from deixis.arrays import Ints
from deixis.detectors.instances.proposals import MOSTLY, Proposal
from deixis.detectors.instances.table import ProposalTable


def members_of_rows(table: ProposalTable, likely: Ints) -> list[Proposal]:
    """Examples of one object, if any of these finds is a row, and otherwise none.

    A row is far larger than the best find, and holds about two twins of other finds. Those twins may be short rows
    themselves, so the examples are the finds of about the best one's size.

    Args:
        likely: The rows of the table that are taken for objects, best first.
    """
    if not len(likely):
        return []
    sizes = table.areas[likely] / table.areas[likely[0]]
    holds = table.holds[likely[sizes > 2]]
    twinship = table.similarity[:, likely].max(axis=1) * holds.any(axis=0)
    twins = table.one_each(np.where(twinship > 1 - MOSTLY, twinship, -np.inf))
    if not (holds[:, twins] @ twinship[twins] > 2 * MOSTLY).any():
        return []
    return [table.proposals[index] for index in likely[(sizes > 0.5) & (sizes < 1 / MOSTLY)]]
