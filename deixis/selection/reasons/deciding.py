"""What decided a choice, read from the executor's record.

A candidate's score is the product of one factor for each operator. The operator whose factor favours the winner most
over the runner-up decided, and within it the quantity that favours the winner most. A group is decided by the
conditions that its members passed and the others did not.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from deixis.arrays import Floats, Ints, Mask
from deixis.program import tree
from deixis.selection.applied import Applied
from deixis.selection.doubts import EQUAL
from deixis.selection.reasons.accounts import Account, Accounts
from deixis.selection.reasons.quantities import DecidingQuantity
from deixis.selection.search import Choice

_CLEAR_LEAD = 1.02  # With none of its quantities ahead, an operator must favour the winner this much to be the reason.


@dataclass(frozen=True)
class Reason:
    """Why some candidates were chosen. All indices are the scene's.

    Attributes:
        kind: What decided: a place in an `order`, the `fit` of the words, `prominence` where the words did not, the
            `conditions` of a group, the `search` over doubtful finds, or nothing at all, which is a `tie`.
        account: That of the operator that decided.
        narrowing: The set that the candidates started as, and then each operator that they went through.
        rival: The runner-up, or the candidate that came nearest to being chosen.
        quantity: What puts the chosen ahead of the rival.
    """

    kind: Literal["order", "fit", "prominence", "conditions", "search", "tie"]
    account: Account
    narrowing: tuple[Applied, ...]
    chosen: tuple[int, ...]
    rival: int | None = None
    quantity: DecidingQuantity | None = None


def reasons_for(choice: Choice, accounts: Accounts) -> list[Reason]:
    """The reason for a choice, or one for each part of a group that is a union."""
    if choice.applied is None:
        return []
    index = {id: at for at, id in enumerate(accounts.scene.source.tolist())}
    chances = np.zeros(len(index))
    chances[[index[id] for id, _ in choice.ranking]] = [chance for _, chance in choice.ranking]
    chosen = np.array([index[id] for id in choice.chosen], int)
    if tree.is_group(choice.applied.node) or not len(chosen):
        return list(_of_a_set(choice.applied, chosen, accounts))
    ranking = np.array([index[id] for id, _ in choice.ranking], int)
    return [_of_the_best(choice.applied, ranking, 1, chances, accounts, searched=choice.contexts > 1)]


def _narrowing(applied: Applied) -> tuple[Applied, ...]:
    if isinstance(applied.node, tree.All) and applied.of:
        return _narrowing(applied.of)
    if applied.of is None or applied.counting or isinstance(applied.node, tree.Or | tree.Take | tree.Not):
        return (applied,)
    return (*_narrowing(applied.of), applied)


def _of_a_set(applied: Applied, chosen: Ints, accounts: Accounts) -> Iterator[Reason]:
    node, of, other = applied.node, applied.of, applied.other
    if of and isinstance(node, tree.All):
        yield from _of_a_set(of, chosen, accounts)
    elif of and other and isinstance(node, tree.Or) and any(each.of and not each.other for each in applied.walk()):
        for side, rest in ((of, other), (other, of)):
            ours = side.holds[chosen] | (side.member[0, chosen] >= rest.member[0, chosen])
            yield from _of_a_set(side, chosen[ours], accounts)
    elif of and isinstance(node, tree.Take) and len(chosen) == node.n:
        scores = of.score[0] * (of.member[0] > 1e-12)
        ranking = np.lexsort((-scores, ~applied.holds))[: max(np.count_nonzero(scores), node.n)]
        yield _of_the_best(of, ranking, node.n, scores**accounts.scene.settings.sharpness, accounts, searched=False)
    elif of and isinstance(node, tree.Take):
        yield _of_conditions(of, chosen, accounts)
    elif applied.counting:
        yield _of_an_order(applied, chosen, accounts)
    else:
        yield _of_conditions(applied, chosen, accounts)


def _of_an_order(applied: Applied, chosen: Ints, accounts: Accounts) -> Reason:
    account = accounts.of(applied, winner=int(chosen[0]) if len(chosen) == 1 else None)
    ranked = account.ranked
    places = np.flatnonzero(np.isin(ranked, chosen))
    following = ranked[places[-1] + 1 :][:1].tolist() if len(places) else []
    narrowing, taken = _narrowing(applied.of or applied), tuple(ranked[places].tolist())
    return Reason("order", account, narrowing, taken, next(iter(following), None), account.quantities[0])


def _parting(applied: Applied, kept: int, dropped: int) -> tuple[Applied, bool]:
    """The operator that parts one candidate from another, and whether it does so under a negation."""
    if isinstance(applied.node, tree.Not) and applied.of:
        found, negated = _parting(applied.of, dropped, kept)
        return found, not negated
    for below in filter(None, (applied.of, applied.other)):
        if below.holds[kept] and not below.holds[dropped]:
            return _parting(below, kept, dropped)
    return applied, False


def _of_conditions(applied: Applied, chosen: Ints, accounts: Accounts) -> Reason:
    """The last condition that left anything out decided, or with nothing chosen, the one that left nothing."""
    narrowing = _narrowing(applied)
    given = [accounts.population(narrowing[0]), *(each.holds for each in narrowing[:-1])]
    losses = [(each, before & ~each.holds) for each, before in zip(narrowing, given, strict=True)]
    for _, lost in losses:
        lost[chosen] = False
    deciding, dropped = next(((each, lost) for each, lost in losses[::-1] if lost.any()), losses[-1])
    if len(chosen) and dropped.any():
        deciding = _parting(deciding, int(chosen[0]), int(dropped.argmax()))[0]
    reason = Reason("conditions", account := accounts.of(deciding), narrowing, tuple(chosen.tolist()))
    for quantity in account.quantities:
        if quantity.texts is not None and len(chosen) and isinstance(deciding.node, tree.Where):
            return replace(reason, quantity=quantity)
        rival = _nearest_miss(quantity, chosen, dropped)
        if rival is not None or (not dropped.any() and len(chosen) and np.isfinite(quantity.values[chosen]).all()):
            return replace(reason, account=accounts.of(deciding, first=quantity), rival=rival, quantity=quantity)
    return reason


def _nearest_miss(quantity: DecidingQuantity, chosen: Ints, dropped: Mask) -> int | None:
    """The one that a quantity puts nearest to the chosen. There is none unless it parts them from all the dropped."""
    values, others = quantity.values, np.flatnonzero(dropped & np.isfinite(quantity.values))
    if not len(others) or not np.isfinite(values[chosen]).all():
        return None
    if not len(chosen):
        return int(others[(values[others] * (-1 if quantity.more else 1)).argmin()])
    beyond = np.maximum(values[chosen].min() - values[others], values[others] - values[chosen].max())
    return int(others[beyond.argmin()]) if beyond.min() > 0 else None


def _ratio(factor: Floats | float, winner: int, rival: int) -> float:
    """By how much a factor favours the winner. It may be one number, or have a row for each context."""
    if not np.ndim(factor):
        return 1.0
    row = np.atleast_2d(factor)[0]
    return float(np.nan_to_num(row[winner] / max(row[rival], 1e-300)))


def _leads(applied: Applied, winner: int, rival: int) -> Iterator[tuple[float, Applied, int]]:
    """The factors of the winner's score over the rival's, each with its operator and the number of its degree."""
    of, other, whole = applied.of, applied.other, _ratio(applied.score, winner, rival)
    if applied.counting or isinstance(applied.node, tree.Not):
        yield whole, applied, 0
    elif of and other and isinstance(applied.node, tree.Or):
        ours, theirs = (of if of.score[0, each] >= other.score[0, each] else other for each in (winner, rival))
        if ours is theirs:
            yield from _leads(ours, winner, rival)
        elif all(each.other or not each.of for each in applied.walk()):  # Plain nouns share their prominence.
            leaf = max((each for each in ours.walk() if not each.of), key=lambda each: each.score[0, winner])
            yield (prominence := _ratio(leaf.degrees[1].fit, winner, rival)), leaf, 1
            yield whole / max(prominence, 1e-300), leaf, 0
        else:
            yield whole, applied, 0
    else:
        yield from ((_ratio(each.fit, winner, rival), applied, at) for at, each in enumerate(applied.degrees))
        for below in filter(None, (of, other)):
            yield from _leads(below, winner, rival)


def _of_the_best(
    applied: Applied, ranking: Ints, n: int, chances: Floats, accounts: Accounts, *, searched: bool
) -> Reason:
    """Why the first n of a ranking were taken: what puts the last of them ahead of the next."""
    chosen, narrowing = ranking[:n], _narrowing(applied)
    if applied.counting and n == 1:
        return _of_an_order(applied, chosen, accounts)
    if len(ranking) <= n:
        return _of_conditions(applied, chosen, accounts)
    winner, rival = ranking[n - 1 : n + 1].tolist()
    reason = Reason("tie", accounts.of(applied), narrowing, tuple(chosen.tolist()), rival)
    leads = sorted(_leads(applied, winner, rival), key=lambda found: -found[0])
    for lead, operator, degree in leads if chances[rival] < EQUAL * chances[winner] else ():
        if lead > 1 and (found := _deciding(operator, degree, lead, winner, rival, accounts)):
            account, quantity = found
            kind: Literal["fit", "prominence"] = "fit" if operator.of else "prominence"
            reason = replace(reason, kind=kind, account=account.led_by(quantity), quantity=quantity)
            break
    else:
        reason = replace(reason, kind="search" if searched and chances[rival] < EQUAL * chances[winner] else "tie")
    return replace(reason, account=_by_ranking(reason, ranking, chances, accounts))


def _deciding(
    operator: Applied, degree: int, lead: float, winner: int, rival: int, accounts: Accounts
) -> tuple[Account, DecidingQuantity] | None:
    """The operator's account, and the quantity by which it favours the winner most. Rounding is not one."""
    fits, negated = operator.degrees[degree].fit if operator.degrees else operator.score, False
    if isinstance(operator.node, tree.Not):
        operator, negated = _parting(operator, winner, rival)
    quantities = [*accounts.by_degree(operator), []][degree]
    if negated:
        quantities = [replace(each, more=not each.more, factor=1.0) for each in quantities]
    if ahead := [each for each in quantities if each.ahead(winner, rival)]:
        return accounts.of(operator), max(ahead, key=lambda each: _ratio(each.factor, winner, rival))
    if lead < _CLEAR_LEAD:
        return None
    row = np.atleast_2d(fits)[0]
    shares = row / max(row[accounts.population(operator)].max(initial=0.0), row[winner])
    return accounts.of(operator), DecidingQuantity("fit to these words", None, shares, more=True)


def _by_ranking(reason: Reason, ranking: Ints, chances: Floats, accounts: Accounts) -> Account:
    """The deciding operator's table in the order of the whole program's ranking, so that the winner comes first."""
    account, counts = reason.account, reason.narrowing[0].holds.copy()
    counts[ranking[: len(reason.chosen) + 1]] = True
    listed, everyone = ranking[counts[ranking]], np.flatnonzero(accounts.population(reason.narrowing[0]))
    level, ranks = np.zeros(len(listed), bool), np.zeros(len(chances), int)
    if reason.kind == "tie":
        last = len(reason.chosen) - 1
        level[last + 1 :] = chances[listed[last + 1 :]] >= EQUAL * chances[listed[last + 1]]
    ranks[listed] = np.maximum.accumulate(np.arange(1, len(listed) + 1) * ~level)
    fits = (chances / max(chances.max(), 1e-300)) ** (1 / accounts.scene.settings.sharpness)
    order = np.concatenate([listed, everyone[ranks[everyone] == 0]])
    return replace(account, order=order, ranks=ranks, holds=reason.narrowing[-1].holds, fits=fits)
