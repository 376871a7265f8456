"""The fields of operators that go by a number: "the house with two pools", or "the five dearest parcels"."""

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


def ranked_by_value(node: tree.Ranking, values: Floats, member: Floats) -> Floats:
    """For each context, 1 for the members whose value has a rank that the node asks for. Equals share their ranks."""
    signed = np.where(member >= 0.5, -values if node.end == "highest" else values, np.nan)
    ordered = np.sort(np.pad(signed, ((0, 0), (0, 1)), constant_values=np.nan), axis=1)
    last = ordered[:, min(node.n, len(values) + 1) - 1, None]
    level = np.isclose(signed, last, rtol=1e-10, atol=0)
    taken = level | (signed < np.nan_to_num(last, nan=np.inf)) if isinstance(node, tree.Top) else level
    return np.asarray(taken, float)
