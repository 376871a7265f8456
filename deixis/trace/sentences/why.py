"""Puts the reason for a choice into plain sentences. What decided is settled in `selection/reasons`."""

import re
from collections.abc import Iterator, Sequence

import numpy as np

from deixis.program import tree
from deixis.program.english import ordinal, plural
from deixis.program.reading import clause, value_name
from deixis.program.tree import Node
from deixis.selection.applied import Applied
from deixis.selection.doubts import SURE
from deixis.selection.executor import SATISFIED
from deixis.selection.fields.relations import side_of
from deixis.selection.reasons.deciding import Reason
from deixis.selection.reasons.quantities import DecidingQuantity, name_of, noun_of
from deixis.selection.scene import Scene
from deixis.selection.search import Choice
from deixis.trace.wording import amount, counted, number

_AT_LEAST = "at least "
_MOST_TEXTS = 4
_SUPERLATIVES = {
    "center": "nearest the centre", "edge": "nearest an edge", "corner": "nearest a corner",
    "medium": "nearest the median size", "front": "from the front", "back": "from the back",
}  # fmt: skip
_VERBS = {
    "with": ("has", "have"), "containing": ("contains", "contain"), "overlapping": ("overlaps", "overlap"),
    "belonging": ("belongs", "belong"), "touching": ("touches", "touch"), "crossing": ("crosses", "cross"),
    "holding": ("holds", "hold"),
}  # fmt: skip


def why(reasons: Sequence[Reason], choice: Choice, scene: Scene) -> str:
    """What was chosen, and why the runner-up was not."""
    ours = [each.node for each in choice.applied.walk()] if choice.applied and choice.chosen else []
    unmet = [
        f"{_none_of(count, noun_of(node))} {node.attribute}."
        for node, count in choice.unmet
        if node in ours and any(reason.kind != "conditions" for reason in reasons)
    ]
    sentences = (_of_an_order(each, scene) if each.kind == "order" else _of_others(each, scene) for each in reasons)
    return " ".join(dict.fromkeys([*unmet, *sentences]))


def _none_of(count: int, noun: str) -> str:
    return f"The only {noun} is not" if count == 1 else f"None of the {counted(count, noun)} is"


def _values(quantity: DecidingQuantity, indices: Sequence[int]) -> list[str]:
    """Some values, with as many figures as tell them apart. Rounding noise gets none."""
    if quantity.texts is not None:
        return [quantity.texts[index] or "empty" for index in indices]
    values, noise = quantity.values[list(indices)], np.broadcast_to(quantity.noise, quantity.values.shape)[indices[0]]
    if quantity.plain:
        return [f"{value:.12g}" for value in values.tolist()]
    least, apart = 4 if quantity.unit else 2, 1 + np.sum(np.diff(np.sort(values)) > noise)
    values = values if quantity.unit else values.round(6)
    figures = next((n for n in range(least, 9) if len({number(value, n) for value in values}) >= apart), least)
    rough = np.zeros(len(values), bool) if quantity.rough is None else quantity.rough[list(indices)]
    return [
        _AT_LEAST * boxed + amount(value, quantity.unit, figures)
        for value, boxed in zip(values.tolist(), rough.tolist(), strict=True)
    ]


def _condition(node: Node) -> str:
    """What an operator says of those that it keeps."""
    if isinstance(node, tree.Ranking):
        return "taken"
    if not isinstance(node, tree.And):
        return clause(node)
    other = node.other.of if (negated := isinstance(node.other, tree.Not)) else node.other
    other = other.of if isinstance(other, tree.All) else other
    if isinstance(other, tree.Relational | tree.Filter | tree.At | tree.Is) and isinstance(other.of, tree.Select):
        return "not " * negated + clause(other)
    return "not excepted" if negated else "in both sets"


def _holding(count: int, node: Node) -> str:
    """Such as "2 are white" or "none has a pool"."""
    subject, (word, _, rest) = f"{count:,}" if count else "none", _condition(node).partition(" ")
    if isinstance(node, tree.Ranking):
        rank = "" if node.n == 1 or isinstance(node, tree.Top) else f"{ordinal(node.n)} "
        word, rest = "with", f"the {rank}{node.end} {value_name(node.value)}"
    if word == "whose":
        return f"{subject} {'pass' if count > 1 else 'passes'} the test that the {rest}"
    verb = _VERBS[word][count > 1] if word in _VERBS else f"{'are' if count > 1 else 'is'} {word}"
    return f"{subject} {verb} {rest}".strip()


def _funnel(narrowing: Sequence[Applied], scene: Scene, *, literal: bool) -> tuple[int, str, list[str]]:
    """How many there were, what they are called, and how many each condition left.

    Args:
        literal: Places and attributes are conditions too. Otherwise they only rank.
    """
    first = narrowing[0]
    left = total = int(first.holds.sum())
    steps: list[str] = []
    for applied in narrowing[1:]:
        count = int(applied.holds.sum())
        if count < left and (literal or not isinstance(applied.node, tree.At | tree.Is)):
            said = _holding(count, applied.node)
            if not count and not literal and applied.member[0].max() >= SATISFIED:
                said = said.replace("none is ", "none is clearly ")
            steps.append(re.sub(r"^\S+", r"\g<0> of those" if steps else r"\g<0>", said))
        left = min(left, count)
    shapes = scene.shapes
    cover = total > 0 and shapes is not None and bool((shapes.traced & ~shapes.rough)[first.holds].all())
    return total, noun_of(first.node) + (" piece" if isinstance(first.node, tree.Cutting) else " patch" * cover), steps


def _narrowed(total: int, noun: str, steps: Sequence[str]) -> str:
    return f"Of {counted(total, noun)}, {', and '.join(steps)}"


def _order_words(node: tree.Nth | tree.First) -> str:
    if node.anchor is not None:
        ways = {"nearest": "nearest to", "farthest": "farthest from"}
        return f"{ways.get(node.order) or side_of(node.order)} the {name_of(node.anchor)}"
    if node.order in tree.DIRECTIONS:
        return f"from the {node.order.replace('_', ' ')}"
    return _SUPERLATIVES.get(node.order, node.order)


def _of_an_order(reason: Reason, scene: Scene) -> str:
    account, node, quantity = reason.account, reason.account.applied.node, reason.account.quantities[0]
    if not isinstance(node, tree.Nth | tree.First):
        raise TypeError("only an order has a place to word")
    (total, noun, steps), words, ranked = (
        _funnel(reason.narrowing, scene, literal=True),
        _order_words(node),
        account.ranked,
    )
    superlative = node.order not in (*tree.DIRECTIONS, "front", "back")
    place = words if superlative and node.n == 1 else f"{ordinal(node.n)} {words}"
    if not reason.chosen:
        name = name_of(node.of)
        wanted = f"{place} {name}" if node.order in tree.SIZE_ORDERS[:-1] else f"{ordinal(node.n)} {name} {words}"
        if steps and len(ranked) == reason.narrowing[-1].holds.sum():
            steps[-1] = "only " * bool(len(ranked)) + steps[-1]
            return f"There is no {wanted}: of {counted(total, noun)}, {', and '.join(steps)}."
        how_many = f"only {counted(len(ranked), name)}" if len(ranked) else f"no {name}"
        where = " on that side" if node.anchor and not superlative else ""
        return f"There is no {wanted}: {how_many} could be counted{where}."
    start = f"{_narrowed(total, noun, steps)}. Of those" if steps else f"Of {counted(len(ranked), noun)}"
    last = reason.chosen[-1]
    equal = int(np.sum(account.ranks == account.ranks[last]))
    if isinstance(node, tree.First) and node.n > 1:
        start = f"{start}, chose the {'' if superlative else 'first '}{len(reason.chosen)} {words}"
        if reason.rival is None:
            return f"{start}."
        ours, following = _values(quantity, [last, reason.rival])
        tied = account.ranks[reason.rival] == account.ranks[last]
        end = "and so is that of the next: it is a tie" if tied else f"against {following} for the next"
        return f"{start}: the last one's {quantity.name} is {ours}, {end}."
    if equal > 1:
        each = f"the {quantity.name} of each is {_values(quantity, [last])[0]}"
        return f"{start}, {equal} tie for {place}: {each}, so the choice between them is arbitrary."
    at = int(np.flatnonzero(ranked == last)[0])
    if not (others := [other for other in (at - 1, at + 1) if 0 <= other < len(ranked)]):
        sentence = f"{_narrowed(total, noun, steps)}." if steps else f"Chose the only {noun} that could be counted."
    else:
        ours, *theirs = _values(quantity, [last, *ranked[others].tolist()])
        names = ["runner-up"] if node.n == 1 else [ordinal(other + 1) for other in others]
        against = " and ".join(f"{value} for the {name}" for value, name in zip(theirs, names, strict=True))
        sentence = f"{start}, chose the {place}: its {quantity.name} is {ours}, against {against}."
    return " ".join([sentence, *_doubts_in_order(reason, scene)])


def _doubts_in_order(reason: Reason, scene: Scene) -> Iterator[str]:
    """The doubtful finds that the winner's place depends on: itself, and those that come before it."""
    account, winner = reason.account, reason.chosen[-1]
    if (counting := account.applied.counting) is None:
        return
    if scene.presence[winner] < SURE:
        yield f"It is a doubtful find, with a score of {scene.scores[winner]:.2f}."
    before = (counting.keys < counting.keys[winner]) & (scene.presence < SURE) & (counting.counted > 1 - SURE)
    for some, outcome in ((account.ranks > 0, "counted"), (account.ranks == 0, "not counted")):
        if len(scores := scene.scores[before & some]) == 1:
            yield f"A doubtful find before it, with a score of {scores[0]:.2f}, was {outcome}."
        elif len(scores):
            yield f"{len(scores):,} doubtful finds before it were {outcome}."


def _of_others(reason: Reason, scene: Scene) -> str:
    if reason.kind == "conditions":
        return _of_conditions(reason, scene)
    (total, noun, steps), n = _funnel(reason.narrowing, scene, literal=False), len(reason.chosen)
    account, quantity, last = reason.account, reason.quantity, reason.chosen[-1]
    among = counted(max(total, len(account.ranked)), noun)
    start = f"{_narrowed(total, noun, steps)}. Chose" if steps else f"Of {among}, chose"
    if reason.kind == "search":
        return f"{start} the one that wins most often as the doubtful finds are taken in and out."
    if quantity is None or reason.rival is None:
        equal = counted(int(np.sum(account.ranks == account.ranks[last])), noun)
        return f"{equal} fit equally well, so the choice between them is arbitrary."
    ours, theirs = _values(quantity, [last, reason.rival])
    whose, rival = ("its", "runner-up") if n == 1 else ("the last one's", "next")
    figures = f"{whose} {quantity.name} is {ours}, against {theirs} for the {rival}"
    if steps and n == 1 and reason.kind == "fit" and steps[-1].startswith("1 ") and reason.narrowing[-1].holds[last]:
        return f"{_narrowed(total, noun, steps)}: {figures}."
    if reason.kind == "prominence":
        best = "most prominent" if quantity.unit else "surest"
        return f"{start} the {f'{n} ' * (n > 1)}{best}, as the words do not settle it: {figures}."
    node = account.applied.node
    if n == 1 and getattr(node, "relation", "") in tree.DIRECTIONS and quantity.unit != "°" and quantity.unit:
        return f"{start} the nearest on that side: {figures}."
    return f"{start} the {'one that fits' if n == 1 else f'{n} that fit'} best: {figures}."


def _of_conditions(reason: Reason, scene: Scene) -> str:
    total, noun, steps = _funnel(reason.narrowing, scene, literal=True)
    chosen, quantity = reason.chosen, reason.quantity
    n, by_doubt = len(chosen), reason.account.applied.of is None
    if steps:
        start = _narrowed(total, noun, steps)
        start = start if total > 1 else f"The only {noun} does not fit"
        if n > reason.narrowing[-1].holds.sum():
            return f"{start}. As {n} were asked for, the answer also takes what fits less well."
    elif not n:
        start = f"No {noun} {'is sure enough to count' if len(reason.account.order) else 'was found'}"
    else:
        every = {1: f"the only {noun}", 2: f"both {plural(noun)}"}.get(n, f"all {counted(n, noun)}")
        doubtful = len(reason.account.order) - n if by_doubt else 0
        start = f"Chose {every} that {'was' if n == 1 else 'were'} found" if by_doubt else f"Chose {every}"
        start = f"Chose {counted(n, noun)}, and left out {counted(doubtful, 'doubtful find')}" if doubtful else start
    if quantity is None or (by_doubt and reason.rival is None):
        return f"{start}."
    if reason.rival is not None and not n:
        whose = "for the one that comes closest, the" if total > 1 else "its"
        silent = quantity.texts is not None or (quantity.more and not quantity.values[reason.rival].round(2))
        return f"{start}." if silent else f"{start}: {whose} {_stated(quantity, [reason.rival])}."
    whose = "their" if n > 1 else "its"
    return f"{start}: {whose} {_stated(quantity, chosen, reason.rival)}."


def _stated(quantity: DecidingQuantity, indices: Sequence[int], rival: int | None = None) -> str:
    """The quantity's values for some candidates, against that of the one that came nearest to joining them."""
    if quantity.texts is not None:
        texts = list(dict.fromkeys(_values(quantity, indices)))
        return f"{quantity.name} is {' or '.join(texts[:_MOST_TEXTS])}{', among others' * (len(texts) > _MOST_TEXTS)}"
    values = quantity.values[list(indices)]
    ends = [indices[int(values.argmin())], indices[int(values.argmax())]]
    low, high, *rest = _values(quantity, ends if rival is None else [*ends, rival])
    span = low if low == high or _AT_LEAST in low + high else f"from {low} to {high}"
    return f"{quantity.name} is {span}" + "".join(f", against {value} for the nearest miss" for value in rest)
