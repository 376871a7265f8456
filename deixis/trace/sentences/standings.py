"""Tables of ranked candidates, in the form in which a trace stores them."""

from typing import Any

import numpy as np

from deixis.arrays import Ints
from deixis.selection.reasons.accounts import Account
from deixis.selection.reasons.quantities import DecidingQuantity
from deixis.selection.scene import Scene
from deixis.trace import steps
from deixis.trace.paths import paths_within

MOST_ROWS, _MOST_MISSES = 2000, 200  # A long table keeps its first rows, and the first of those that were left out.
_SCORED = 60
_GUIDE_BYTES = 150_000


def of_an_operator(account: Account, scene: Scene) -> steps.NodeScores:
    """An operator's candidates by rank, with the quantities that it went by."""
    among, applied = account.order, account.applied
    member, score = applied.member[0, among], applied.score[0, among]
    score = score / max(score.max(initial=0.0), 1e-300)
    best = [at for at in np.lexsort((-score, -member.round(1)))[:_SCORED].tolist() if score[at] > 0]
    table = steps.Standings()
    if account.quantities:
        first, *others = account.quantities
        table = _headed(first, scene.source[first.anchors])
        table.others = [(each.name, each.unit) for each in others]
    extend(table, account, scene)
    scores = [(scene.source[among[at]], round(member[at], 3), round(score[at], 3)) for at in best]
    return steps.NodeScores(scores=scores, standings=table)


def extend(table: steps.Standings, account: Account, scene: Scene) -> None:
    """Add an account's rows to a table, for as long as it has room."""
    order, room = account.order, MOST_ROWS - len(table.rows)
    if len(order) > room:
        holds = account.holds[order]
        wanted = np.where(holds, np.cumsum(holds) <= room - _MOST_MISSES, np.cumsum(~holds) <= _MOST_MISSES)
        order = order[np.sort(np.argsort(~wanted, kind="stable")[:room])]
    first = next(iter(account.quantities), None)
    table.unlisted += len(account.order) - len(order)
    table.rows += [
        _row(
            first, int(scene.source[at]), at, rank=int(account.ranks[at]) or None, kept=bool(account.holds[at]),
            fit=None if account.fits is None else round(float(account.fits[at]), 3),
            others=[_value(each, at) for each in account.quantities[1:]],
        )
        for at in order.tolist()
    ]  # fmt: skip


def of_values(quantity: DecidingQuantity, ids: Ints, anchors: Ints) -> steps.Standings:
    """Some objects in the order of a quantity, which has a value for each of them."""
    table, order = _headed(quantity, anchors), np.argsort(quantity.values * (-1 if quantity.more else 1), kind="stable")
    table.rows = [_row(quantity, int(ids[at]), at, rank=rank) for rank, at in enumerate(order[:MOST_ROWS].tolist(), 1)]
    table.unlisted = len(ids) - len(table.rows)
    return table


def _headed(quantity: DecidingQuantity, anchors: Ints) -> steps.Standings:
    table = steps.Standings(quantity=quantity.name, unit=quantity.unit, anchors=anchors[:MOST_ROWS].tolist())
    if quantity.guide is not None:
        table.guide = paths_within(np.array([quantity.guide()], object), _GUIDE_BYTES)[0][0] or None
    return table


def _value(quantity: DecidingQuantity, at: int) -> float | None:
    return float(f"{quantity.values[at]:.8g}") if np.isfinite(quantity.values[at]) else None


def _row(quantity: DecidingQuantity | None, id: int, at: int, **standing: Any) -> steps.Row:
    row = steps.Row(id=id, **standing)
    if quantity is None:
        return row
    row.value = _value(quantity, at)
    if quantity.texts is not None:
        row.cell = quantity.texts[at]
    elif quantity.plain and row.value is not None:
        row.cell = f"{quantity.values[at]:.12g}"
    if row.value is not None:
        row.rough = quantity.rough is not None and bool(quantity.rough[at])
        if quantity.lines is not None and np.isfinite(quantity.lines[at]).all():
            row.line = tuple(quantity.lines[at].round(1).tolist())
    return row
