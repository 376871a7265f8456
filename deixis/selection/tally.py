"""The field of an operator that counts an object's anchors, as in "the house with two pools"."""

import numpy as np

from deixis.arrays import Floats
from deixis.geometry import TINY
from deixis.program import tree
from deixis.selection.fields import Degree


def tally_field(node: tree.Tally, counts: Floats, member: Floats) -> Degree:
    """Whether each candidate has as many anchors as the node asks for.

    Args:
        counts: For each context and candidate, the expected number of anchors that it stands in the relation to.
        member: How far each candidate is in the set, which decides who competes for "most" and "fewest".
    """
    counts, n = counts.round(), node.n
    if node.bound in ("most", "fewest"):
        signed = counts if node.bound == "most" else -counts
        best = np.where(member >= 0.5, signed, -np.inf).max(axis=1, keepdims=True, initial=-np.inf)
        holds = (signed >= best) & (signed > 0 if node.bound == "most" else True)
    else:
        holds = tree.BOUND_TESTS.get(node.bound, np.equal)(counts, n)
    return Degree(holds * 1.0, np.maximum(holds, TINY))
