"""The executor's record of its own work, from which the reason for a choice is read."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from deixis.arrays import Floats, Ints, Mask
from deixis.program.tree import Node
from deixis.selection.fields import Cue, Degree

MEANT = 0.5  # An anchor with this much weight is one that the words mean.


@dataclass(frozen=True)
class Counting:
    """An order as it was counted. Each array has an entry for every candidate.

    Attributes:
        keys: Lowest for the first in the order, and infinite for those that have no place in it.
        counted: How far each was counted.
        cue: What the keys measure.
        noise: How far a value of the cue may be from another and still be level with it.
    """

    keys: Floats
    counted: Floats
    cue: Cue
    noise: Floats

    def level_with(self, index: int) -> Mask:
        """The candidates that only rounding sets apart from one."""
        return np.asarray(np.abs(self.cue.values - self.cue.values[index]) <= self.noise[index])

    def up_to(self, winner: int, n: int) -> Mask:
        """Those that count if this one is the n-th: the n - 1 likeliest before it, and the likely ones after it."""
        order = np.argsort(self.keys, kind="stable")
        before = order[: int(np.flatnonzero(order == winner)[0])]
        counts = self.counted >= min(0.5, self.counted[winner])
        counts[before] = False
        counts[before[np.argsort(-self.counted[before], kind="stable")[: n - 1]]] = True
        return counts


@dataclass(frozen=True)
class Applied:
    """One operator as it was applied: who belongs to its set, and how its members rank.

    Attributes:
        member: For each context and candidate, how far it belongs; and `score` likewise how well it fits.
        of: The set that it was applied to, and `other` the second set of "and" and "or".
        degrees: What this operator multiplied the score of `of` by. One that starts afresh has none.
    """

    node: Node
    member: Floats
    score: Floats
    of: "Applied | None" = None
    other: "Applied | None" = None
    degrees: tuple[Degree, ...] = ()
    counting: Counting | None = None

    @property
    def holds(self) -> Mask:
        """Which candidates count as members, in the first context."""
        return np.asarray(self.member[0] >= 0.5)

    def walk(self) -> Iterator["Applied"]:
        """This, and every operator below it that acts on the target and not on an anchor."""
        yield self
        for below in filter(None, (self.of, self.other)):
            yield from below.walk()


def at_anchors(cues: Sequence[Cue], weight: Floats, anchors: Sequence[Ints], among: Ints, total: int) -> list[Cue]:
    """Cues about pairs, (among, K), as cues about each of `total` candidates, taken at its pair of most weight.

    Args:
        anchors: The anchor of each pair, and a second array where a pair has two.
    """
    rows = np.flatnonzero(weight.max(axis=1, initial=0) > 0)
    columns = weight[rows].argmax(axis=1) if len(rows) else rows

    def taken(values: Floats | Ints | float, absent: float) -> Floats:
        found = np.full(total, absent)
        found[among[rows]] = np.broadcast_to(values, weight.shape)[rows, columns]
        return found

    met = np.column_stack([taken(each, -1) for each in anchors]).astype(int)
    return [
        replace(cue, values=taken(cue.values, np.nan), factor=taken(cue.factor, np.nan), anchors=met) for cue in cues
    ]
