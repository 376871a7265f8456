"""Conditions on how a feature lies towards others, and on what it has."""

from collections.abc import Iterator
from dataclasses import replace

from deixis.grammar.analysis.figures import Comparison, Figure, passes
from deixis.grammar.analysis.meanings import Condition, Filter, Measure, Things, all_of, any_of, conjuncts, where
from deixis.grammar.analysis.patterns import Found, define, reader, rule, same, wordings
from deixis.grammar.analysis.subjects import Names, Subject
from deixis.grammar.words import lexicon as lex
from deixis.grammar.words.cursor import Cursor
from deixis.program import tree, units
from deixis.vocabulary.nouns import concepts_of

define(
    lie="[lie~|lying|fall~|sit~|stand~|locate~|situate~|run~|found|contained|placed|grow~|built]",
    inside="(in|inside [of]|within|into|on|clipped to)",
    outside="(outside [of]|out of)",
    wholly="(completely|entirely|fully|wholly|totally|100 percent|all)",
    partly="(partly|partially|in part)",
    has="(with|has|have|having|(has|have) got|contain~|hold~|include~)",
    them="(it|them|itself|themselves)",
    edge="(edge|edges|boundary|boundaries|border|borders|perimeter|outline|line|lines|limit|limits)",
    nearest="[a|any|its|their] [next] [nearest|closest]",
    meets="(intersect~ [with|by]|touch~ [by]|cross~ [by|over|into]|meet~|"
    "(pass~|run~|go~|goes|flow~|cut~) (through|across|under|beneath|over)|"
    "(reach~|extend~) into|enter~|(affect~|hit|impact~) by)",
    overlaps="(overlap~ [with|by]|overhang~|overhung by|encroach~ (on|onto|into|upon))",
    adjoins="(adjacent to|adjoin~|border~ [on]|abut~|(neighbour~|neighbor~)|contiguous (to|with)|"
    "share~ a (boundary|border|edge) with)",
    own_area="[of [its|their] [total] (area|land|length|surface|footprint)|of $them]",
)
Link = str | float
"""How other objects stand to one: a relation, a contact, or within so many metres."""
wordings("vague", lex.table(
    near="near, near to, close to, nearby, around", beside="next to, beside", along="along, alongside",
    far="far from, far away from", larger="larger than, bigger than", smaller="smaller than",
    **{side: f"{side} of, to {side} of" for side in ("north", "south", "east", "west", "left", "right")},
))  # fmt: skip


def _relate(relation: str, other: Things, cut: str | None = None) -> Filter:
    return Filter("relate", {"relation": relation, "anchor": other.node()}, cut=cut)


def _lying(contact: str, other: Things, cut: str | None = None) -> Filter:
    return Filter("lying", {"contact": contact, "anchor": other.node()}, cut=cut)


def metres_of(figure: Figure) -> float | None:
    """A figure as metres, if it is a length."""
    fair = figure.unit in units.METRES and isinstance(figure.number, float | int) and figure.number >= 0
    return units.Quantity(float(figure.number), str(figure.unit)).base if fair else None


@rule("metres", "[a (distance|radius|buffer) of|a] <figure> [radius|buffer [zone]|distance]")
def _metres(subject: Subject, figure: Figure) -> float | None:
    return metres_of(figure)


@rule(
    "place", "$lie $wholly $lie ($inside|covered by|enclosed by) <other>", "$lie $inside <other> (completely|entirely)"
)
def _wholly_inside(subject: Subject, other: Things) -> Condition | None:
    return _lying("wholly_inside", other) if other.subject.has_area else None


@rule("place", "$lie $wholly $lie ($outside|clear of) <other>", "$lie (clear of|disjoint from) <other>")
@rule("place", "$has no (overlap|part|area|land) (with|$lie $inside) <other>", "avoid~ <other>")
@rule("place", "not $lie $inside <other> at all")
def _wholly_outside(subject: Subject, other: Things) -> Condition:
    return _lying("wholly_outside", other)


@rule("place", "$lie (at least $partly|$wholly or $partly|$partly or $wholly|even $partly) $lie $inside <other>")
@rule(
    "place",
    "$overlaps <other> [at all]",
    "$has (any|some) (part|portion|area|land|overlap) (with|$lie $inside) <other>",
)
def _overlapping(subject: Subject, other: Things) -> Condition:
    return _lying("overlapping", other) if other.subject.layer or subject.layer else _relate("overlaps", other)


@rule("place", "$lie [only] $partly $lie ($inside|$outside|covered by) <other>", "[only] $partly $overlaps <other>")
@rule("place", "((stick~|poke~|spill~) out of|extend~ (beyond|outside|past)) <other>")
@rule(
    "place",
    "(straddle~|cross~ [by]|span~|intersect~|(cut|split) by) (<other> ['s] $edge|$edge of <other>)",
    "straddle~ <other>",
)
def _partly_inside(subject: Subject, other: Things) -> Condition | None:
    return _lying("partly_inside", other) if other.subject.has_area else None


@rule("place", "$lie (mostly|mainly|largely|predominantly) $lie <side> <other>", "(mostly|mainly|largely) <other>")
def _mostly(subject: Subject, other: Things, side: str = "inside") -> Condition | None:
    return passes(overlap(subject, other, "%", side), (("over", Figure(50)),))


@rule(
    "place",
    "$meets <other> [at all]",
    "<other> [$be] ((run~|pass~|flow~|go~|goes|cut~) (through|across)|cross~|touch~)",
)
@rule("place", "$lie ($inside or $meets|$meets or $inside) <other>", "through which <other> (run~|pass~|flow~)")
def _touching(subject: Subject, other: Things) -> Condition:
    return _lying("touching", other) if other.subject.layer else _relate("overlaps", other)


@rule("place", "$lie [directly|immediately] $adjoins <other>")
def _adjacent(subject: Subject, other: Things) -> Condition:
    """Plots share an edge. A road's centre line or a detected outline touches nothing, so there it means "beside"."""
    plots = all(each.layer and each.has_area and not _is_building(each) for each in (subject, other.subject))
    return _lying("adjacent", other) if plots else _relate("beside", other)


@rule("place", "$lie [directly|right] (next to|beside) <other>")
def _next_to(subject: Subject, other: Things) -> Condition:
    return _adjacent(subject, other) if subject == other.subject else _relate("beside", other)


@rule("place", "$lie $inside <other>", "whose <other>")
def _inside(subject: Subject, other: Things) -> Condition | None:
    if not other.subject.has_area or other.subject == subject:
        return None
    return _relate("inside", other, "inside" if other.subject.layer else None)


@rule("place", "$lie $outside <other>", "$lie beyond <other>")
def _outside(subject: Subject, other: Things) -> Condition | None:
    return (inside := _inside(subject, other)) and inside.opposite()


@rule("place", "covered (by|with|in) <other>", "$lie (under|beneath) <other>")
def _covered(subject: Subject, other: Things) -> Condition | None:
    return _lying("overlapping", other, "inside") if other.subject.has_area and other.subject.known else None


@rule("place", "(minus|less|-|excluding|net of) [area of] <other>")
def _minus(subject: Subject, other: Things) -> Condition | None:
    """Of its own kind it leaves whole features out, and of another kind it cuts their ground away."""
    if other.subject == subject:
        return None
    return _lying("wholly_outside", other, "outside") if other.subject.has_area and other.subject.known else None


@rule("place", "$lie (within|in|inside) <metres> (of|from|around) $nearest <other>")
@rule("place", "$lie (closer|nearer) than <metres> (to|from) $nearest <other>")
def _within(subject: Subject, metres: float, other: Things) -> Condition:
    return Filter("within", {"metres": metres, "anchor": other.node()}, cut="inside")


@rule("place", "$lie within <metres> of [both] <other> and [of] <other:second>")
def _within_both(subject: Subject, metres: float, other: Things, second: Things) -> Condition | None:
    """With "a", both must be near. "Of roads and streams" could as well mean either."""
    both = all_of(_within(subject, metres, other), _within(subject, metres, second))
    return None if other.plural or second.plural else both


@rule("place", "$lie (farther than|further than|beyond|$outside) <metres> [away] (of|from|around) $nearest <every>")
def _beyond(subject: Subject, metres: float, every: Things) -> Condition:
    return _within(subject, metres, every).opposite()


@rule("place", "$lie [set back] <comparison> [away] (from|of) $nearest <every>")
@rule("place", "(whose|where) (nearest|closest) <every> $be <comparison> (away|off)")
def _so_far(subject: Subject, comparison: Comparison, every: Things) -> Condition | None:
    parts = []
    for test, figure in comparison:
        if (metres := metres_of(figure)) is None or test not in tree.BOUND_TESTS:
            return None
        parts.append((_within if test in ("under", "at_most") else _beyond)(subject, metres, every))
    return all_of(*parts)


@rule("boundary", "(their|its) [own] <@brief:other> ['s] $edge", "$edge of (their|its) [own] <@brief:other>")
def _own_edge(subject: Subject, other: Things) -> Measure | None:
    return Measure(tree.DistanceTo(anchor=other.node(), to="own_edge")) if other.subject.has_area else None


@rule("boundary", "$nearest ($edge of <other>|<other> ['s] $edge)")
def _edge(subject: Subject, other: Things) -> Measure | None:
    return Measure(tree.DistanceTo(anchor=other.node(), to="edge")) if other.subject.has_area else None


@rule("place", "$lie [set back] <comparison> [away] (from|of) <boundary>")
def _from_edge(subject: Subject, comparison: Comparison, boundary: Measure) -> Condition | None:
    return passes(boundary, comparison)


@rule("place", "$lie (within|(closer|nearer) than) <metres> (of|from|to) <boundary>")
def _near_edge(subject: Subject, metres: float, boundary: Measure) -> Condition:
    return where(boundary.value, "at_most", metres)


def overlap(subject: Subject, other: Things, unit: str | None, side: str = "inside") -> Measure | None:
    """How much a feature and some others have in common, as the share, area or length that a unit calls for."""
    kind = (
        "share" if unit == "%" else "area" if unit in units.SQUARE_METRES else "length" if unit in units.METRES else ""
    )
    both = (subject, other.subject)
    fair = {
        "share": other.subject.has_area and (subject.has_area or subject.linear),
        "area": all(each.has_area for each in both),
        "length": any(each.linear for each in both) and any(each.has_area for each in both),
    }
    if not fair.get(kind) or not other.subject.known:
        return None
    value = tree.Covered.model_validate({"anchor": other.node(), "measure": kind, "side": side})
    return Measure(value, unit=None if unit in ("m", "m2", "%") else unit)


wordings("side", {"in": "inside", "inside": "inside", "within": "inside", "under": "inside"} | lex.table(
    inside="inside of, covered by, covered in, covered with, occupied by, taken up by, overlapping, overlap with",
    outside="outside, outside of, not in, not inside, not within, not covered by, clear of, free of",
))  # fmt: skip


@rule("test", "$lie <comparison> $own_area [$be] $lie <side> <other>", "(covered|occupied) <comparison> by <other>")
@rule("test", "<other> (cover~|occupy|occupies|take~ up|make~ up) <comparison> $own_area")
@rule("test", "$overlaps <other> by <comparison>", "<comparison> [of] <other>")
def _so_much(subject: Subject, comparison: Comparison, other: Things, side: str = "inside") -> Condition | None:
    return passes(overlap(subject, other, comparison[0][1].unit, side), comparison)


@rule("place", "$lie <vague> <other>")
def _vaguely(subject: Subject, vague: str, other: Things) -> Condition:
    return _relate(vague, other)


@reader("spot")
def _spot(names: Names, at: int, subject: Subject) -> Iterator[Found]:
    cursor = Cursor(names.text.plain())
    cursor.at = at
    if (spot := cursor.spot()) and spot.place in (*tree.DIRECTIONS, "center") and not (spot.extreme or spot.far):
        cursor.frame()
        yield spot.place, cursor.at


@rule("place", "$lie (in|on|at) <spot>")
def _at(subject: Subject, spot: str) -> Condition:
    return Filter("at", {"place": spot}, cut="inside")


def _is_building(subject: Subject) -> bool:
    return concepts_of(subject.noun) == {"building"}


@rule("link", "[$be] $lie (within|in) <metres> [of $them]")
def _link_within(subject: Subject, metres: float) -> Link:
    return metres


rule("link", "[that] $lie $inside $them", "inside", "on site")(lambda subject: "inside")
rule("link", "[that] ($meets|$overlaps) $them", "overhanging", "(run~|pass~) through")(lambda subject: "touching")
rule("link", "[that $be] $adjoins $them")(lambda subject: "adjacent")
rule("link", "nearby", "(near|close to) $them")(lambda subject: "near")


def number_of(subject: Subject, other: Things, link: Link | None) -> Measure | None:
    """How many of some others a feature has, or has in a certain relation."""
    if not other.subject.known or other.ground:
        return None
    if isinstance(link, float):
        return Measure(tree.InIt(amount=tree.CountOf(of=other.node()), metres=link))
    if link in (None, "inside") and (not subject.has_area or (other.subject == subject and not _is_building(subject))):
        return None
    if link in (None, "inside") and other.subject.extensive:
        link = "overlapping"
    owned = "inside" if subject.layer and not _is_building(subject) else "belongs"
    return Measure(tree.NumberOf.model_validate({"anchor": other.node(), "link": link or owned}))


@rule("item", "<comparison> <other> [<link>]")
def _has_so_many(subject: Subject, comparison: Comparison, other: Things, link: Link | None = None) -> Condition | None:
    return None if comparison[0][1].unit else passes(number_of(subject, other, link), comparison)


@rule("item", "more <other> than <other:fewer>", "fewer <other:fewer> than <other>")
def _has_more(subject: Subject, other: Things, fewer: Things) -> Condition | None:
    many, few = (number_of(subject, each, None) if each.plural else None for each in (other, fewer))
    return many and few and where(tree.Combine(value=many.value, sign="minus", by=few.value), "over", 0)


@rule("item", "(multiple|several) <other> [<link>]")
def _has_several(subject: Subject, other: Things, link: Link | None = None) -> Condition | None:
    return _has_so_many(subject, (("over", Figure(1)),), other, link)


def _has(subject: Subject, other: Things, link: Link | None = None) -> Condition | None:
    if isinstance(link, float):
        return _within(subject, link, other)
    count = number_of(subject, replace(other, ground=False), link)
    if not count or not isinstance(count.value, tree.NumberOf):
        return None
    if count.value.link in tree.CONTACTS:
        return _lying(count.value.link, other)
    if count.value.link == "inside":
        return where(count.value, "over", 0)
    return _relate("near" if link == "near" else "has", other)


@rule("place", "<other> ($be $lie|lie~|sit~|stand~|fall~) $inside", "in which <other> ($be $lie|lie~|sit~|stand~)")
def _holds(subject: Subject, other: Things) -> Condition | None:
    return _has(subject, other, "inside")


# "Houses with a garage" have another building, but "fields with wheat" have a value.
rule("item", "a [single] <other> [<link>]")(_has)
same("item", "[a|its|their] <test>")
rule("item", "<other> [<link>]")(_has)
same("place", "$has <items>")


@rule("item", "(no|zero) <item>")
def _no(subject: Subject, item: Condition) -> Condition:
    return item.opposite()


@rule("items", "[both] <item> [([,] (and|but)|,) <items>]")
def _items(subject: Subject, item: Condition, items: Condition | None = None) -> Condition:
    return all_of(item, items)


@rule("items", "[either] <item> (or|nor) <items>")
def _any_item(subject: Subject, item: Condition, items: Condition) -> Condition:
    return any_of([item, items])


@rule("place", "(without|lack~|missing|(free|empty|devoid) of|$has (neither|no)) <items>")
def _without(subject: Subject, items: Condition) -> Condition | None:
    return items.opposite() if len(conjuncts(items)) == 1 else None
