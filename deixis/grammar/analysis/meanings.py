"""What the rules build: conditions, the things that a noun phrase names, and what is measured of them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeAlias, cast, final

from deixis.grammar.analysis.subjects import Subject
from deixis.program import tree
from deixis.program.catalogue import ColumnFacts
from deixis.program.tree import Node, ValueOperator
from deixis.vocabulary.nouns import MEANINGS, is_region, key

_OPPOSITES = {
    one: other
    for pair in ("over at_most", "under at_least", "is is_not", "empty not_empty", "within beyond", "inside outside")
    for one, other in (pair.split(), pair.split()[::-1])
}
_VAGUE = ("at", "is", "relate", "between")


@dataclass(frozen=True)
class Filter:
    """An operator that waits for the set that it narrows.

    Attributes:
        cut: For an area or a length, the side of the anchor on which the objects are cut, and not kept whole.
        denied: It was said with "not", which may reach past an "or".
        of_mass: It cuts only what is not counted: "road that crosses it", but not "roads that cross it".
    """

    op: str
    arguments: dict[str, Any]
    negative: bool = False
    cut: str | None = None
    denied: bool = False
    of_mass: bool = False

    def opposite(self) -> "Filter":
        """Its negation. A feature with an empty cell passes neither a test nor the test's opposite."""
        # No cut says "not north of", so an amount that needs one is refused.
        flipped = replace(self, cut=self.cut and _OPPOSITES.get(self.cut, f"not {self.cut}"))
        if self.op in ("within", "beyond"):
            return replace(flipped, op=_OPPOSITES[self.op])
        if (test := self.arguments.get("test")) in _OPPOSITES:
            return replace(self, arguments=self.arguments | {"test": _OPPOSITES[test]})
        return replace(flipped, negative=not self.negative)

    def on(self, node: Node, base: Node) -> Node:
        """Apply it to a set. The base is all that the set's noun names."""
        kept = cast(Node, tree.OPERATORS[self.op](of=base if self.negative else node, **self.arguments))  # type: ignore[call-arg]
        return tree.And(of=node, other=tree.Not(of=kept)) if self.negative else kept

    def cutting(self, node: Node) -> Node:
        """The parts of a set that lie where this condition says."""
        if self.op in ("within", "beyond"):
            return tree.Clip.model_validate({"of": node, "reach": self.op, **self.arguments})
        if self.op == "at":
            return tree.Part(of=node, **self.arguments)
        return tree.Cut.model_validate({"of": node, "side": self.cut, "anchor": self.arguments["anchor"]})


@dataclass(frozen=True)
class Joined:
    """Conditions of which all must hold, or any one."""

    parts: tuple["Condition", ...]
    every: bool
    denied: bool = False

    def opposite(self) -> "Joined":
        """Its negation."""
        return Joined(tuple(part.opposite() for part in self.parts), not self.every)

    def on(self, node: Node, base: Node) -> Node:
        """Apply it to a set."""
        if not self.every:
            either = tree.any_of([part.on(base, base) for part in self.parts])
            return either if node == base else tree.And(of=node, other=either)
        for part in self.parts:
            node = part.on(node, base)
        return node


@dataclass(frozen=True)
class Rank:
    """An order. It is by a value, or else one of the orders of `nth`, perhaps from an anchor."""

    order: str
    value: ValueOperator | None = None
    anchor: Node | None = None
    n: int | None = None

    def on(self, node: Node, count: int | None, nth: int | None) -> Node:
        """The first few of a set, or its n-th."""
        n = count or self.n or nth or 1
        if self.value is not None:
            kind = tree.Ranked if self.n or nth else tree.Top
            return kind.model_validate({"of": node, "n": n, "end": self.order, "value": self.value})
        short = tree.First if (count or 1) > 1 else tree.Nth
        return short.model_validate({"of": node, "n": n, "order": self.order, "anchor": self.anchor})


Condition: TypeAlias = Filter | Joined


def where(value: ValueOperator, test: str, literal: Any = None) -> Filter:
    """The condition that a value passes a test."""
    whole = isinstance(literal, float) and literal.is_integer()
    return Filter("where", {"value": value, "test": test, "literal": int(literal) if whole else literal})


def all_of(*parts: Condition | None) -> Condition:
    """The condition that each of these holds."""
    flat = tuple(each for part in parts if part for each in conjuncts(part))
    return flat[0] if len(flat) == 1 else Joined(flat, every=True)


def any_of(parts: Sequence[Condition]) -> Condition:
    """The condition that one of these holds."""
    return parts[0] if len(parts) == 1 else Joined(tuple(parts), every=False)


def conjuncts(condition: Condition) -> tuple[Condition, ...]:
    """The conditions that must each hold for this one to."""
    return condition.parts if isinstance(condition, Joined) and condition.every else (condition,)


def is_spatial(condition: Condition) -> bool:
    """Whether a condition speaks of other objects."""
    if isinstance(condition, Joined):
        return any(map(is_spatial, condition.parts))
    return "anchor" in condition.arguments or (
        condition.op == "where" and bool(tree.nouns(condition.arguments["value"]))
    )


@dataclass(frozen=True)
class Referent:
    """What a noun phrase names.

    Attributes:
        each: It was said with "each" or "every".
        universal: It was said with "all".
        named: It was called by its name or id.
        parts: It means only the parts of which its conditions hold, as "the stretch of road in the park" does.
        ground: It means the ground that they cover, as "residential land" does.
        count: How many are taken in the order of `rank`. With `nth`, only that one is.
        later: The conditions that narrow what `rank` has taken.
        also: Other things that the phrase names as well.
    """

    subject: Subject
    conditions: tuple[Condition, ...] = ()
    plural: bool = False
    definite: bool = False
    indefinite: bool = False
    each: bool = False
    universal: bool = False
    named: bool = False
    parts: bool = False
    ground: bool = False
    rank: Rank | None = None
    count: int | None = None
    nth: int | None = None
    later: tuple[Condition, ...] = ()
    also: tuple["Referent", ...] = ()

    def that(self, *parts: Condition | None) -> "Referent":
        """With some more conditions."""
        return replace(self, conditions=self.conditions + tuple(c for part in parts if part for c in conjuncts(part)))

    def of_which(self, condition: Condition | None) -> "Referent":
        """Those of them of which something holds. "Of the ten largest, those with a pool" are ranked first."""
        return replace(self, later=(*self.later, condition)) if self.rank and condition else self.that(condition)

    @property
    def is_contradictory(self) -> bool:
        """Whether it gives one column two values, which is never what was meant."""
        tests = [each.arguments for each in self.conditions if isinstance(each, Filter)]
        equal = {(each["value"], each["literal"]) for each in tests if each.get("test") == "is"}
        return len(dict(equal)) < len(equal)

    @property
    def one(self) -> bool:
        """Whether it names a single feature."""
        picked = self.rank is not None and (self.count or 1) == 1
        return not (self.also or self.each) and (picked or (not self.plural and (self.named or self._the_one)))

    @property
    def _the_one(self) -> bool:
        """Whether it is "the pool on the left", which is the one that fits best, and not all that do."""
        if self.plural or self.each or self.rank or self.named or self.ground or self.parts:
            return False
        cut = any(isinstance(part, Filter) and part.cut for part in self.conditions)
        if is_region(self.subject.noun) or (cut and self.subject.extensive):
            return False
        ops = [part.op if isinstance(part, Filter) else "" for part in self.conditions]
        return self.definite and all(op in _VAGUE for op in ops) and (bool(ops) or key(self.subject.noun) in MEANINGS)

    def _is_cut_by(self, condition: Filter) -> bool:
        counted = self.plural and not (self.ground or self.parts)
        return bool(condition.cut) and not (self.rank or self._the_one or (condition.of_mass and counted))

    def node(self, *, cut: bool = False) -> Node:
        """The set. For an area or a length, its objects are `cut` where a condition's region ends."""
        node: Node = tree.Select(noun=self.subject.noun)
        base, cuts = node, []
        for condition in self.conditions:
            if isinstance(condition, Filter) and (cut or self.parts) and self._is_cut_by(condition):
                cuts.append(condition)
            else:
                node = condition.on(node, base)
        for condition in cuts:
            node = condition.cutting(node)
        if self.rank:
            node = self.rank.on(node, self.count, self.nth)
        for condition in self.later:
            node = condition.on(node, base)
        return tree.any_of([node, *(other.node(cut=cut) for other in self.also)])

    def measured(self, *, cut: bool = False) -> Node:
        """The set as a question takes it."""
        return tree.Take(of=self.node(), n=1) if self._the_one and not self.also else self.node(cut=cut)

    def sought(self) -> Node:
        """The program that answers with these things."""
        last = self.conditions[-1] if self.conditions else None
        erased = (
            isinstance(last, Filter) and last.arguments.get("contact") == "wholly_outside" and last.cut == "outside"
        )
        erased = erased and not getattr(last, "of_mass", False)
        spreads = is_region(self.subject.noun) and self.subject.extensive and not (self.named or self.each)
        node = self.node(cut=not self.plural and (erased or spreads))
        if self.also:
            return tree.any_of([tree.as_group(each.node()) for each in (replace(self, also=()), *self.also)])
        vague = all(isinstance(part, Filter) and part.op in _VAGUE for part in self.conditions)
        any_one = self.indefinite and vague and not (self.plural or self.rank)
        return node if self._the_one or any_one or isinstance(node, tree.Nth) else tree.as_group(node)


@final
@dataclass(frozen=True)
class Measure:
    """A value, with the things that it was said to be of, and the unit that it was asked in."""

    value: ValueOperator
    column: ColumnFacts | None = None
    owner: Referent | None = None
    unit: str | None = None
    several: bool = False  # It was said in the plural, as in "the lengths of the roads".
    adds_up: bool = False  # It was asked for as one amount, as in "how many beds do the cabins have".

    @property
    def numeric(self) -> bool:
        """Whether it can be added up."""
        return self.column is None or self.column.kind == "number"

    @property
    def ordered(self) -> bool:
        """Whether it has a highest and a lowest."""
        return self.column is None or self.column.kind in ("number", "date")


def of_column(column: ColumnFacts) -> Measure:
    """What a column says."""
    return Measure(tree.Column(name=column.name), column)
