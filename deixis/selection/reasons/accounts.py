"""What each operator of a program made of the candidates, as a table in the order of their ranks."""

from dataclasses import dataclass, replace

import numpy as np

from deixis.arrays import Floats, Ints, Mask
from deixis.program import tree
from deixis.selection.applied import Applied, Counting
from deixis.selection.executor import SATISFIED
from deixis.selection.reasons.quantities import DecidingQuantity, Quantities
from deixis.selection.reasons.ruler import Ruler
from deixis.selection.scene import Scene


@dataclass(frozen=True)
class Account:
    """One operator's candidates. All indices are the scene's, and `ranks` and `holds` have an entry for each.

    Attributes:
        order: The candidates that it could have kept, from the first in rank to the last. The unranked come last.
        ranks: From 1, and 0 for those that did not reach this operator. Equals in an order share a rank.
        holds: Whether each counts as being in the operator's set.
        quantities: What the operator went by. The first is the one that is drawn.
        fits: How well each fits the whole program, as a share of the best, if the ranks go by that.
    """

    applied: Applied
    order: Ints
    ranks: Ints
    holds: Mask
    quantities: tuple[DecidingQuantity, ...]
    fits: Floats | None = None

    @property
    def ranked(self) -> Ints:
        """Those of `order` that have a rank."""
        return np.asarray(self.order[self.ranks[self.order] > 0])

    def led_by(self, quantity: DecidingQuantity) -> "Account":
        """The same, with this quantity first."""
        return replace(self, quantities=(quantity, *(each for each in self.quantities if each.name != quantity.name)))


class Accounts:
    """Makes the accounts of one scene's operators, each of them once."""

    def __init__(self, scene: Scene, ruler: Ruler) -> None:
        self.scene, self._quantities = scene, Quantities(scene, ruler)
        self._known: dict[int, tuple[Applied, list[list[DecidingQuantity]]]] = {}

    def population(self, applied: Applied) -> Mask:
        """The candidates that an operator could have kept, however doubtful they are."""
        if isinstance(node := applied.node, tree.Select):
            return self.scene.named[node.noun] > 0
        if applied.of is None:
            return self.scene.measured[node] > 0
        either = applied.other is not None and isinstance(node, tree.Or) and self.population(applied.other)
        return np.asarray(self.population(applied.of) | either)

    def by_degree(self, applied: Applied) -> list[list[DecidingQuantity]]:
        """The quantities of each of an operator's degrees."""
        if id(applied) not in self._known:  # The operator is kept too, so that its id stays its own.
            self._known[id(applied)] = applied, self._quantities.of(applied, np.flatnonzero(self.population(applied)))
        return self._known[id(applied)][1]

    def of(self, applied: Applied, *, winner: int | None = None, first: DecidingQuantity | None = None) -> Account:
        """An operator's own table.

        Args:
            winner: The candidate that an order took, if that is not simply its likeliest.
            first: The quantity to sort by, if that is not the operator's first.
        """
        among, holds = np.flatnonzero(self.population(applied)), applied.holds
        if isinstance(applied.node, tree.All | tree.Take) and applied.of:
            return replace(self.of(applied.of), applied=applied, holds=holds)
        found = next(iter(self.by_degree(applied)), [])
        found = found[:1] if applied.of is None else found
        quantities = tuple({each.name: each for each in found[::-1]}.values())[::-1]
        if applied.counting:
            return _counted(applied, applied.counting, among, quantities, winner)
        given = applied.member[0] if applied.of is None or isinstance(applied.node, tree.Or) else applied.of.member[0]
        reached = holds | (given >= min(0.5, given.max() / 2 + 1e-9))
        first = first or next(iter(quantities), None)
        keys = -applied.score[0, among] if first is None else _by_quantity(first, among, holds[among])
        order, ranks = among[np.lexsort((keys, ~holds[among], ~reached[among]))], np.zeros(len(holds), int)
        ranks[order] = np.arange(1, len(order) + 1) * reached[order]
        account = Account(applied, order, ranks, holds, quantities)
        return account if first is None else account.led_by(first)


def _by_quantity(quantity: DecidingQuantity, among: Ints, holds: Mask) -> Floats:
    """Those that were kept go by their quantity, and the rest by how nearly they were kept."""
    values = quantity.values[among] * (-1 if quantity.more else 1)
    if not len(kept := values[holds & np.isfinite(values)]):
        return values
    return np.where(holds, values, np.maximum(kept.min() - values, values - kept.max()))


def _counted(
    applied: Applied, counting: Counting, among: Ints, quantities: tuple[DecidingQuantity, ...], winner: int | None
) -> Account:
    """An order as it was counted. A doubtful candidate has a rank only if the winner's place needs it."""
    node, member, holds, counts = applied.node, applied.member[0], applied.holds, counting.counted >= 0.5
    if isinstance(node, tree.Nth) and (winner is not None or member.max() >= SATISFIED):
        winner = int(member.argmax()) if winner is None else winner
        holds, counts = np.arange(len(member)) == winner, counting.up_to(winner, node.n)
    order = among[np.lexsort((counting.keys[among], ~counts[among]))]
    listed, ranks = order[counts[order]], np.zeros(len(member), int)
    level = np.abs(np.diff(counting.cue.values[listed], prepend=np.inf)) <= counting.noise[listed]
    ranks[listed] = np.maximum.accumulate(np.arange(1, len(listed) + 1) * ~level)
    return Account(applied, order, ranks, holds, quantities)
