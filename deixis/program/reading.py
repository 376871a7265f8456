"""A program read back as a plain sentence, so that a person can see how they were understood."""

from dataclasses import dataclass, replace
from typing import Any, cast

from deixis.program import tree
from deixis.program.english import is_uncounted, ordinal, plural, unit_name
from deixis.program.tree import Node, Program

_BOUNDS = {"over": "more than", "under": "less than", "at_least": "at least", "at_most": "at most"}
_RELATIONS = {
    "top": "above", "bottom": "below", "far": "far from", "contains": "containing", "overlaps": "overlapping",
    "front": "in front of", "back": "behind", "has": "with", "belongs": "belonging to",
    "same_size": "about the size of", "same_row": "in the same row as", "same_column": "in the same column as",
}  # fmt: skip
_PLACES = {"left": "on the left", "right": "on the right", "corner": "in a corner", "center": "in the centre"}
_ORDERS = {
    "center": "most central", "edge": "outermost", "medium": "medium-sized", "front": "frontmost", "back": "rearmost",
    **{side: f"{side}most" for side in ("left", "right", "top", "bottom")},
    **{side: f"{side}ernmost" for side in tree.DIRECTIONS if side.endswith(("north", "south", "east", "west"))},
}  # fmt: skip
_SUMMARIES = {"smallest": "least", "largest": "greatest", "distinct": "number of different values of"}
_TESTS = {
    "is": "", "is_not": "other than", "contains": "containing", "starts_with": "starting with",
    "ends_with": "ending with", "at_least": "of at least", "at_most": "of at most",
}  # fmt: skip
_CONTACTS = {"adjacent": "adjacent to", "partly_inside": "only partly inside", "touching": "touching or overlapping"}


@dataclass(frozen=True)
class _Named:
    """A set in words, before it is known whether one of it is meant or several.

    Attributes:
        pick: What stands first and says which are taken, such as "the third" or "all".
        several: Whether that takes more than one. It is None while nothing has been picked.
        whole: Words that stand for the noun and never change, as those for a union do.
    """

    noun: str
    before: tuple[str, ...] = ()
    after: tuple[str, ...] = ()
    pick: str = ""
    several: bool | None = None
    whole: bool = False

    def said(self, pick: str, several: bool) -> str:
        """In words. The pick and the number are used only if the set has none of its own."""
        if self.several is not None:
            pick, several = self.pick, self.several
        mass = is_uncounted(self.noun) and pick in ("", "a", "all", "any", "every")
        name = " ".join([*self.before, plural(self.noun) if several and not (self.whole or mass) else self.noun])
        if self.whole or (mass and pick in ("a", "every")):
            pick = ""
        pick = "an" if pick == "a" and name[0] in "aeiou" else pick
        return " ".join(filter(None, [pick, name, ", and ".join(self.after)]))

    def that(self, condition: str) -> "_Named":
        """With one more condition. One that follows a pick tests what was picked."""
        picked = self.several is not None and self.pick not in ("all", "")
        return replace(self, after=(*self.after, f"(only if {condition})" if picked else condition))


def sentence(program: Program) -> str:
    """What a program asks for, such as "The second ship from the left."."""
    asks = isinstance(program, tree.QuestionOperator)
    text = _question(program) if asks else _named(cast(Node, program)).said("the", several=False)
    return text[0].upper() + text[1:] + "."


def _group(node: Node, pick: str = "") -> str:
    return _named(node.of if isinstance(node, tree.All) else node).said(pick, several=True)


def _anchor(node: Node, pick: str = "a") -> str:
    """An anchor with conditions of its own is bracketed, so that they are not taken for the subject's."""
    named = _named(node)
    text = replace(named, pick="any", several=False) if named.pick == "all" else named
    return f"({text.said(pick, several=False)})" if named.after or named.whole else text.said(pick, several=False)


def _figure(number: float, unit: str = "") -> str:
    digits = f"{number:,.12g}" if abs(number) >= 10_000 else f"{number:.12g}"
    unit = "" if unit == "count" else unit
    return f"{digits}{unit}" if unit in ("", "%") else f"{digits} {unit_name(unit)}"


def _words(keyword: str) -> str:
    return keyword.replace("_", " ")


def _place(place: str) -> str:
    preposition = "at" if place in ("top", "bottom", "edge", "front", "back") else "in"
    return _PLACES.get(place, f"{preposition} the {_words(place)}")


def _relation(relation: str) -> str:
    if relation.endswith(("larger", "smaller")):
        return f"{_words(relation)} than"
    return _RELATIONS.get(relation, f"{_words(relation)} of" if relation in tree.DIRECTIONS else relation)


def _named(node: Node) -> _Named:
    match node:
        case tree.Select():
            return _Named(_words(node.noun))
        case tree.Is() if (of := _named(node.of)).several is None and not of.whole:
            return replace(of, before=(node.attribute, *of.before))
        case tree.All():
            of = _named(node.of)
            return of if of.several is not None else replace(of, pick="all", several=True)
        case tree.Take():
            of = _named(node.of)
            pick = "the" if node.n == 1 else f"the {node.n} best-fitting"
            return of if of.several is False else replace(of, pick=pick, several=node.n > 1)
        case tree.Nth() | tree.First():
            return _ordered(node)
        case tree.Top() | tree.Ranked():
            return _by_value(node)
        case tree.Or() if (either := _either(node)) is not None:
            return either
        case tree.Or():
            joint = "and" if tree.is_group(node) else "or"
            sides = (_named(side).said("any", several=False) for side in (node.of, node.other))
            return _Named(f", {joint} ".join(sides), whole=True)
        case tree.And():
            return _both(node)
        case tree.Not():
            return _Named(f"anything but {_group(node.of)}", whole=True)
        case tree.Clip() | tree.Part() | tree.Cut():
            return _Named(f"the parts of {_group(node.of)} that lie {clause(node)}", whole=True)
    return _named(node.of).that(clause(node))


def _either(node: tree.Or) -> _Named | None:
    """Two conditions on one noun are said with that noun once."""
    one, other = _named(node.of), _named(node.other)
    if one == _Named(one.noun) and other == _Named(other.noun):
        return _Named(f"{one.noun} or {other.noun}")
    plain = all(each.several is None and not each.before and len(each.after) == 1 for each in (one, other))
    return replace(one, after=(f"{one.after[0]} or {other.after[0]}",)) if plain and one.noun == other.noun else None


def _by_value(node: tree.Top | tree.Ranked) -> _Named:
    of, several = _named(node.of), isinstance(node, tree.Top) and node.n > 1
    if of.whole or (of.several is not None and of.pick != "all"):
        of = _Named("one", after=(f"of ({_group(node.of)})",))
    rank = "" if several or node.n == 1 else f"{ordinal(node.n)} "
    among = f", of those {', and '.join(of.after)}" if of.after else ""
    after = f"with the {rank}{node.end} {value_name(node.value)}{among}"
    return replace(of, pick=f"the {node.n}" if several else "the", several=several, after=(after,))


def value_name(value: tree.ValueOperator) -> str:
    """A value as a noun phrase, such as "distance to the nearest road"."""

    def name(part: Any) -> str:
        if isinstance(part, tree.QuestionOperator):
            return _question(part).removeprefix("the ")
        return f"({_group(part)})" if _named(part).after else _group(part)

    match value:
        case tree.DistanceTo() if value.to == "own_edge":
            return f"distance to the edge of {_anchor(value.anchor, 'its own')}"
        case tree.DistanceTo():
            return f"distance to {'the edge of ' * (value.to == 'edge')}{_anchor(value.anchor, 'the nearest')}"
        case tree.Covered(side="inside", measure="share"):
            return f"share covered by {name(value.anchor)}"
        case tree.Covered(side="inside"):
            return f"{value.measure} in common with {name(value.anchor)}"
        case tree.Own():
            return f"{value_name(value.value)} of {_anchor(value.anchor, 'its own')}"
    return value.called(name)


def _both(node: tree.And) -> _Named:
    """The second set is often the first one's noun with a condition, and then only the condition is said."""
    of, negated = _named(node.of), isinstance(node.other, tree.Not)
    other = node.other.of if isinstance(node.other, tree.Not) else node.other
    theirs = _named(other)
    if theirs.noun == of.noun and theirs.several is None and len(conditions := theirs.before + theirs.after) == 1:
        return of.that("not " * negated + conditions[0])
    return replace(of, after=(*of.after, f"{'other than' if negated else 'among'} {_group(other)}"))


def _ordered(node: tree.Nth | tree.First) -> _Named:
    of = _named(node.of)
    if of.whole or (of.several is not None and of.pick != "all"):
        of = _Named("one", after=(f"of ({_group(node.of)})",))
    several = isinstance(node, tree.First) and node.n > 1
    rank = "the" if node.n == 1 else f"the {node.n}" if several else f"the {ordinal(node.n)}"
    if node.anchor is not None:
        way = {"nearest": "nearest to", "farthest": "farthest from"}.get(node.order)
        after = f"{way or 'next ' + _relation(node.order)} {_anchor(node.anchor)}"
    elif node.order in tree.SIZE_ORDERS or (node.order in _ORDERS and (several or node.n == 1)):
        return replace(of, pick=f"{rank} {_ORDERS.get(node.order, node.order)}", several=several)
    else:
        after = f"{'from' if node.n > 1 and not several else 'nearest'} the {_words(node.order)}"
    among = f", of those {', and '.join(of.after)}" if of.after else ""
    return replace(of, pick=rank, several=several, after=(after + among,))


def clause(node: Any) -> str:
    """What an operator says of each member of its set."""
    match node:
        case tree.At() | tree.Part():
            return _place(node.place)
        case tree.Is():
            return node.attribute
        case tree.Band():
            return f"between {100 * node.start:.0f}% and {100 * node.stop:.0f}% of the way from the {node.side}"
        case tree.Relate():
            return f"{_relation(node.relation)} {_anchor(node.anchor)}"
        case tree.Tally():
            extreme = node.bound in ("most", "fewest")
            many = f"the {node.bound}" if extreme else f"{_BOUNDS.get(node.bound, node.bound)} {node.n}"
            anchors = _named(node.anchor.of if isinstance(node.anchor, tree.All) else node.anchor)
            return f"{_relation(node.relation)} {many} {anchors.said('', several=extreme or node.n != 1)}"
        case tree.Between():
            return f"between {_anchor(node.anchor)} and {_anchor(node.other)}"
        case tree.Across():
            return f"across {_anchor(node.other) + ' ' if node.other else ''}from {_anchor(node.anchor)}"
        case tree.Line() if node.side.startswith("middle"):
            return f"in the {_words(node.side)}"
        case tree.Line():
            return (
                f"in the {ordinal(node.n)} {'row' if node.side in ('top', 'bottom') else 'column'} from the {node.side}"
            )
        case tree.Where(value=tree.NumberOf() as count, test=test) if test in _BOUNDS or test == "is":
            none = node.literal == 0 and test in ("is", "at_most")
            many = "no" if none else f"{_BOUNDS.get(test, 'exactly')} {node.literal}".replace("more than 0", "any")
            return f"with {many} {value_name(count).removeprefix('number of ').replace('inside it', 'inside')}"
        case tree.Where(value=tree.Combine(sign="minus") as both, literal=0) if node.test in _BOUNDS:
            return f"with {value_name(both.value)} of {_BOUNDS[node.test]} {value_name(both.by)}"
        case tree.Where(value=tree.Covered(measure="share") as share, literal=int() | float() as n) if (
            node.test in _BOUNDS
        ):
            how = "covered by" if share.side == "inside" else "outside"
            return f"{_BOUNDS[node.test]} {_figure(n, '%')} {how} {_anchor(tree.All(of=share.anchor))}"
        case tree.Where():
            literal, unit = node.literal, node.value.unit or ""
            said = (
                f' "{literal}"' if isinstance(literal, str) else "" if literal is None else f" {_figure(literal, unit)}"
            )
            return f"with {value_name(node.value)} {_TESTS.get(node.test, _words(node.test))}".rstrip() + said
        case tree.Lying():
            return f"{_CONTACTS.get(node.contact, _words(node.contact))} {_anchor(node.anchor)}"
        case tree.Cut() if node.side in tree.DIRECTIONS:
            return f"{node.side} of {_anchor(node.anchor, 'every')}"
        case tree.Cut():
            return f"{node.side} {_anchor(node.anchor, 'a' if node.side == 'inside' else 'every')}"
        case tree.Top() | tree.Ranked():
            return f"ranked by {value_name(node.value)}"
        case tree.Sized():
            dimension = "an area" if node.unit == "m2" else "a length"
            return f"with {dimension} of {_BOUNDS[node.bound]} {_figure(node.number, node.unit)}"
    if getattr(node, "reach", node.op) == "within":
        return f"within {_figure(node.metres, 'm')} of {_anchor(node.anchor)}"
    return f"more than {_figure(node.metres, 'm')} from {_anchor(node.anchor, 'every')}"


def _question(node: Any) -> str:
    unit = f", in {unit_name(node.unit)}" if getattr(node, "unit", None) else ""
    match node:
        case tree.CountOf():
            return f"the number of {_group(node.of, 'separate' if is_uncounted(tree.targets(node)[0]) else '')}"
        case tree.Area():
            return f"the area covered by {_group(node.of)}{unit}"
        case tree.MeanArea():
            return f"the mean area of {_group(node.of)}{unit}"
        case tree.Length():
            longest = "" if _named(node.of).several is False else "the longest of the "
            return f"the length of {longest}{_group(node.of)}{unit}"
        case tree.Statistic() if node.summary == "each":
            return f"the {node.dimension} of {_named(node.of).said('each', several=False)}{unit}"
        case tree.Statistic():
            return f"the {_SUMMARIES.get(node.summary, node.summary)} {node.dimension} of {_group(node.of)}{unit}"
        case tree.Summarise() if node.summary == "each":
            return f"for {_named(node.of).said('each', several=False)}, the {value_name(node.value)}{unit}"
        case tree.Summarise():
            over = " of" if isinstance(node.value, tree.Column | tree.SizeOf) else ", over"
            summary = _SUMMARIES.get(node.summary, node.summary)
            return f"the {summary} {value_name(node.value)}{over} {_group(node.of)}{unit}"
        case tree.Grouped():
            return f"for each {value_name(node.value)}, {_question(node.of)}"
        case tree.Density():
            return f"the number of {_group(node.of)}, per {unit_name(node.unit)}"
        case tree.CountEach():
            return f"for {_anchor(node.anchor, 'each')}, the number of {_group(node.of)} {_relation(node.relation)} it"
        case tree.Each():
            return f"in {_anchor(node.anchor, 'each')}, {_question(node.of)}"
        case tree.Share():
            whole = f"the ground {_place(node.place)}" if node.place else "the ground"
            return f"the percentage of {whole} that is covered by {_group(node.of)}"
        case tree.Distance():
            return f"the shortest distance from {_anchor(node.of, 'any')} to {_anchor(node.anchor, 'any')}{unit}"
        case tree.Rate():
            return f"the area of {_group(node.of)}, times {_figure(node.number)} {node.label} per m²"
        case tree.Ratio():
            return f"{_question(node.of)}, as a percentage of {_question(node.other)}"
        case tree.Exists():
            return f"whether there is {_named(node.of).said('any', several=False)}"
        case tree.Fragmented():
            return f"whether there are more than {node.n} {_group(node.of)}"
        case tree.Compare():
            return f"whether {_question(node.of)} is {_BOUNDS[node.bound]} {_figure(node.number)}"
        case tree.More():
            return f"whether {_question(node.of)} is greater than {_question(node.other)}"
    return f"which is greater: {_question(node.of)}, or {_question(node.other)}"
