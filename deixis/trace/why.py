"""One plain sentence on a choice: what was chosen, and why not the runner-up."""

from collections.abc import Iterator, Sequence

import numpy as np

from deixis.program import tree
from deixis.selection.explain import Account
from deixis.selection.quantities import noun_of, side_of
from deixis.selection.search import Choice
from deixis.trace.wording import amount, counted, number, ordinal, plural

_EQUAL, _CLEAR_LEAD = 0.999, 1.02
_LEAVES = tree.Select | tree.Clip | tree.Part
_AT_LEAST = "at least "
_SUPERLATIVES = {
    "center": "nearest the centre", "edge": "nearest an edge", "corner": "nearest a corner",
    "medium": "nearest the median size", "front": "from the front", "back": "from the back",
}  # fmt: skip


def why(accounts: Sequence[Account], choice: Choice, nouns: Sequence[str]) -> tuple[str, int]:
    """The sentence, and the index of the operator that decided.

    Args:
        nouns: Those of the program that name no candidate at all.
    """
    if nouns or not accounts:
        return f"No {' or '.join(nouns)} was found.", 0
    side = list(_target_side(accounts, 0))
    narrowing = [
        at for at in side if not isinstance(accounts[at].node, tree.All | tree.Take | tree.And | tree.Or | tree.Not)
    ]
    top = accounts[narrowing[0]]
    plain = all(isinstance(accounts[at].node, tree.All) for at in range(narrowing[0]))
    if plain and isinstance(top.node, tree.Nth | tree.First) and top.ranks.any():
        return _of_an_order(top, top.node, choice), narrowing[0]
    root = accounts[0].node
    if not choice.chosen:
        return _of_nothing(accounts, narrowing)
    if len(choice.chosen) > 1 or (tree.is_group(root) and not isinstance(root, tree.Take)):
        return _of_a_group(accounts, narrowing, choice)
    return _of_one(accounts, narrowing, choice)


def _target_side(accounts: Sequence[Account], at: int) -> Iterator[int]:
    """The indices of the operators that act on the target itself, and not on its anchors."""
    yield at
    node = accounts[at].node
    if not isinstance(node, _LEAVES):
        yield from _target_side(accounts, at + 1)
    if isinstance(node, tree.And | tree.Or):
        yield from _target_side(accounts, at + 1 + len(list(tree.walk(node.of))))


def _entry(account: Account, id: int) -> int | None:
    return next(iter(np.flatnonzero(account.ids == id).tolist()), None)


def _values(account: Account, entries: Sequence[int]) -> tuple[str, list[str]] | None:
    """The quantity's name, and some of its values with enough figures to tell them apart."""
    if (quantity := account.quantity) is None:
        if not isinstance(account.node, tree.Is):
            return None
        return f'fit to "{account.node.attribute}"', [number(account.fit[entry], 2) for entry in entries]
    if not np.isfinite(values := quantity.values[list(entries)]).all():
        return None
    least, apart = 4 if quantity.unit else 2, len(set(values.round(6)))
    figures = next((n for n in range(least, 9) if len({number(value, n) for value in values}) == apart), least)
    rough = np.zeros(len(values), bool) if quantity.rough is None else quantity.rough[list(entries)]
    return quantity.name, [
        _AT_LEAST * boxed + amount(value, quantity.unit, figures)
        for value, boxed in zip(values.tolist(), rough.tolist(), strict=True)
    ]


def _order_words(node: tree.Nth | tree.First) -> str:
    if node.anchor is not None:
        ways = {"nearest": "nearest to", "farthest": "farthest from"}
        return f"{ways.get(node.order) or side_of(node.order)} the {noun_of(node.anchor)}"
    if node.order in tree.DIRECTIONS:
        return f"from the {node.order.replace('_', ' ')}"
    return _SUPERLATIVES.get(node.order, node.order)


def _ranked(account: Account) -> list[int]:
    return [int(entry) for entry in account.order if account.ranks[entry]]


def _of_an_order(account: Account, node: tree.Nth | tree.First, choice: Choice) -> str:
    noun, words, ranked = noun_of(node), _order_words(node), _ranked(account)
    superlative = node.order not in (*tree.DIRECTIONS, "front", "back")
    place, among = words if superlative and node.n == 1 else f"{ordinal(node.n)} {words}", counted(len(ranked), noun)
    if not choice.chosen or (entry := _entry(account, choice.chosen[0])) is None:
        wanted = f"{place} {noun}" if node.order in tree.SIZE_ORDERS[:-1] else f"{ordinal(node.n)} {noun} {words}"
        return f"There is no {wanted}: only {among} could be counted."
    if isinstance(node, tree.First):
        start = f"Of {among}, chose the {'' if superlative else 'first '}{len(choice.chosen)} {words}"
        if len(ranked) <= node.n or (found := _values(account, ranked[node.n - 1 : node.n + 1])) is None:
            return f"{start}."
        name, (last, following) = found
        end = "and so is that of the next: it is a tie" if last == following else f"against {following} for the next"
        return f"{start}: the last one's {name} is {last}, {end}."
    if account.ranks[entry] and (equal := int(np.sum(account.ranks == account.ranks[entry]))) > 1:
        each = f": the {found[0]} of each is {found[1][0]}" if (found := _values(account, [entry])) else ""
        return f"Of {among}, {equal} tie for {place}{each}, so the choice between them is arbitrary."
    if account.ranks[entry] != node.n:
        return f"Chose the {noun} that is likeliest to be the {place}, since some of the finds are doubtful."
    if len(ranked) == 1:
        return f"Chose the only {noun} that could be counted."
    others = [rank for rank in (node.n - 1, node.n + 1) if 1 <= rank <= len(ranked)]
    if (found := _values(account, [entry, *(ranked[rank - 1] for rank in others)])) is None:
        return f"Of {among}, chose the {place}."
    names = ["runner-up"] if node.n == 1 else map(ordinal, others)
    against = " and ".join(f"{value} for the {name}" for value, name in zip(found[1][1:], names, strict=True))
    return f"Of {among}, chose the {place}: its {found[0]} is {found[1][0]}, against {against}."


def _total(accounts: Sequence[Account], narrowing: Sequence[int]) -> tuple[int, str]:
    """How many candidates the program started from, and what they are called."""
    leaves = [accounts[at] for at in narrowing if isinstance(accounts[at].node, _LEAVES)]
    ids = np.unique(np.concatenate([leaf.ids[leaf.ranks > 0] for leaf in leaves]))
    cut = any(not isinstance(leaf.node, tree.Select) for leaf in leaves)
    return len(ids), noun_of(accounts[0].node) + " piece" * cut


def _of_nothing(accounts: Sequence[Account], narrowing: Sequence[int]) -> tuple[str, int]:
    total, noun = _total(accounts, narrowing)
    at = next((at for at in narrowing[::-1] if not accounts[at].holds.any()), narrowing[0])
    start = {0: f"No {noun} fits", 1: f"The only {noun} does not fit"}.get(
        total, f"None of {counted(total, noun)} fits"
    )
    if (closest := _ranked(accounts[at])[:1]) and (found := _values(accounts[at], closest)):
        return (
            f"{start}: {'for the one that comes closest, the' if total > 1 else 'its'} {found[0]} is {found[1][0]}.",
            at,
        )
    return f"{start}.", at


def _of_a_group(accounts: Sequence[Account], narrowing: Sequence[int], choice: Choice) -> tuple[str, int]:
    (total, noun), chosen = _total(accounts, narrowing), choice.chosen
    every = {1: f"the only {noun}", 2: f"both {plural(noun)}"}.get(len(chosen), f"all {counted(len(chosen), noun)}")
    start = f"Chose {every}" if len(chosen) >= total else f"Of {counted(total, noun)}, chose {len(chosen):,}"
    # The nearest miss is the best of those that got furthest. A find that was too doubtful to count comes last.
    lists = [accounts[at].ids[_ranked(accounts[at])] for at in narrowing] + [accounts[0].ids[accounts[0].order]]
    missed = (ids := np.concatenate(lists))[~np.isin(ids, chosen)][:1].tolist()

    def parts_them(account: Account) -> bool:
        entries = (_entry(account, id) for id in (*missed, chosen[0]))
        return len({entry is not None and bool(account.holds[entry]) for entry in entries}) > 1

    at = next((at for at in narrowing[::-1] if parts_them(accounts[at])), narrowing[0])
    account = accounts[at]
    if isinstance(account.node, _LEAVES) and not missed:
        return f"{start} that {'were' if len(chosen) > 1 else 'was'} found.", at
    kept, quantity = np.flatnonzero(np.isin(account.ids, chosen)), account.quantity
    kept = kept[np.argsort((quantity.values if quantity else account.fit)[kept])]
    misses = [entry for id in missed if (entry := _entry(account, id)) is not None]
    if not len(kept) or (found := _values(account, [kept[0], kept[-1], *misses])) is None:
        return f"{start}.", at
    name, (low, high, *rest) = found
    span = low if low == high or _AT_LEAST in low + high else f"from {low} to {high}"
    against = "".join(f", against {value} for the first that was left out" for value in rest)
    return f"{start}: {'their' if len(chosen) > 1 else 'its'} {name} is {span}{against}.", at


def _of_one(accounts: Sequence[Account], narrowing: Sequence[int], choice: Choice) -> tuple[str, int]:
    root, (total, noun), winner = accounts[0], _total(accounts, narrowing), choice.chosen[0]
    rivals = [id for id in (*dict(choice.ranking), *root.ids[root.order].tolist()) if id != winner]
    if not rivals:
        return f"Chose the only {noun} that was found.", narrowing[0]

    def entries(at: int) -> list[int]:
        return [entry for id in (winner, rivals[0]) if (entry := _entry(accounts[at], id)) is not None]

    def lead(at: int) -> float:
        """By what factor an operator favours the winner."""
        if len(pair := entries(at)) < 2 or isinstance(accounts[at].node, _LEAVES):
            return 1.0
        negated = at > 0 and isinstance(accounts[at - 1].node, tree.Not)
        ours, theirs = (1.001 - accounts[at].member if negated else accounts[at].fit)[pair]
        return float(ours / max(theirs, 1e-300))

    chances, at = dict(choice.ranking), max(narrowing, key=lead)
    start, account = f"Of {counted(max(total, 2), noun)}, chose the one that fits best", accounts[at]
    if (equal := sum(chance >= _EQUAL * chances.get(winner, 2.0) for chance in chances.values())) > 1:
        return f"{counted(equal, noun)} fit equally well, so the choice between them is arbitrary.", at
    if lead(at) < _CLEAR_LEAD:
        return f"{start}: the words hardly set it above the runner-up, but it is larger, more central or surer.", at
    if (found := _values(account, entries(at))) is None:
        return f"{start}.", at
    sentence = f"{start}: its {found[0]} is {found[1][0]}, against {found[1][1]} for the runner-up"
    if account.quantity and _less_is_better(accounts, at) and np.diff(account.quantity.values[entries(at)])[0] < 0:
        return f"{sentence}, whose position as a whole fits less well.", at
    return f"{sentence}.", at


def _less_is_better(accounts: Sequence[Account], at: int) -> bool:
    """Whether the quantity is how far a candidate is from where the words put it. It is then not all that counts."""
    node, quantity = accounts[at].node, accounts[at].quantity
    said = getattr(node, "place", None) or getattr(node, "relation", None)
    negated = at > 0 and isinstance(accounts[at - 1].node, tree.Not)
    placing = isinstance(node, tree.At | tree.Relate | tree.Between | tree.Across) and said not in (
        "far",
        "back",
        "front",
    )
    return placing and not negated and quantity is not None and quantity.unit in ("m", "px", "°")
