"""Conditions on how a feature lies towards others, and on what it has."""

from collections.abc import Iterator
from dataclasses import replace

from deixis.grammar.analysis.meanings import (
    Condition,
    Filter,
    Measure,
    Referent,
    all_of,
    where,
)
from deixis.grammar.analysis.patterns import Found, define, reader, rule, wordings
from deixis.grammar.analysis.rules.figures import Comparison, Figure, passes
from deixis.grammar.analysis.subjects import Names, Subject
from deixis.grammar.words import lexicon as lex
from deixis.grammar.words.cursor import Cursor
from deixis.program import tree, units

define(
    lie="[lie~|lying|fall~|sit~|stand~|locate~|situate~|run~|found|contained|placed|grow~|built|come~|"
    "sitting|grown|go~|goes|stay~|remain~|keep~]",
    inside="(in|inside [of]|within|into|on|clipped to)",
    outside="(outside [of]|out of)",
    wholly="(completely|entirely|fully|wholly|totally|strictly|100 percent|all)",
    partly="(partly|partially|in part|part)",
    at_all="[[,] (at all|at any point|in any way|anywhere|to any extent|"
    "(even|at least) [just] ($partly|slightly|a little|a bit)|"
    "$wholly or $partly|$partly or $wholly|in whole or in part)]",
    part="(part|parts|portion|portions|stretch|stretches|section|sections|bit|piece)",
    minus="(minus|less|-|excluding|net of|not counting)",
    removed="(removed|subtracted|excluded|deducted|erased|taken (out|away|off)|cut out)",
    remove="(subtract~|remove~|exclude~|deduct~|erase~|take~ (out|away|off)|cut~ out)",
    covers="(cover~|occupy|occupies|occupying|take~ up|make~ up|account~ for)",
    passes="(pass~|run~|go~|goes|flow~|cut~|lead~) (through|across)",
    has="(with|has|have|having|(has|have) got|contain~|hold~|include~|carry|carries|carrying|feature~)",
    them="(it|them|itself|themselves)",
    edge="(edge|edges|boundary|boundaries|border|borders|perimeter|outline|line|lines|limit|limits)",
    nearest="[a|any|its|their] [next] [nearest|closest]",
    meets="(intersect~ [with|by]|touch~ [by]|cross~ [by|over|into]|meet~|traverse~ [by]|$passes|"
    "(pass~|run~|go~|goes|flow~) (under|beneath|over)|(reach~|extend~|run~|cut~|stray~) into|enter~|"
    "(affect~|hit|impact~|clipped) by|in contact with|(connect~|join~) [to|with])",
    overlaps="(overlap~ [with|by]|overhang~|overhung by|encroach~ (on|onto|into|upon))",
    adjoins="(adjacent to|adjoin~|border~ [on]|abut~|(neighbour~|neighbor~)|contiguous (to|with)|"
    "(share~ [a]|$has a (common|shared)) [common] (boundary|border|edge|side|fence|fence line) with)",
    own_area="[[of] [its|their|whose] [total] (area|land|length|surface|footprint|ground|extent)|of ($them|which)]",
)
_SIDES = "north", "south", "east", "west", "left", "right"
Link = str | float
"""How other objects stand to one: a relation, a contact, or within so many metres."""
wordings("vague", lex.table(
    near="near, near to, close to, nearby, around", beside="next to, beside", along="along, alongside",
    far="far from, far away from", larger="larger than, bigger than", smaller="smaller than",
    **{side: f"{side} of, to {side} of, on {side} side of" for side in _SIDES},
))  # fmt: skip


def related(relation: str, other: Referent, cut: str | None = None) -> Filter:
    return Filter("relate", {"relation": relation, "anchor": other.node()}, cut=cut)


def lying(contact: str, other: Referent, cut: str | None = None) -> Filter:
    return Filter("lying", {"contact": contact, "anchor": other.node()}, cut=cut)


def meeting(contact: str, other: Referent) -> Filter:
    """The condition of a verb such as "crosses". Of "road" or "land", it holds only of the part in the other."""
    return replace(lying(contact, other, "inside" if other.subject.has_area else None), of_mass=True)


def metres_of(figure: Figure) -> float | None:
    """A figure as metres, if it is a length."""
    fair = figure.unit in units.METRES and isinstance(figure.number, float | int) and figure.number >= 0
    return units.Quantity(float(figure.number), str(figure.unit)).base if fair else None


@rule("metres", "[a (distance|radius|buffer) of|a] <figure> [radius|buffer [zone]|distance]")
def _metres(subject: Subject, figure: Figure) -> float | None:
    return metres_of(figure)


@rule("place", "$lie $wholly $lie ($inside|(covered|enclosed|contained|surrounded) by) <other>")
@rule("place", "$lie $inside <other> (completely|entirely|fully|in full|in (its|their) entirety)")
@rule(
    "place",
    "(not|never) (leave~|(stick~|poke~|spill~) out of|extend~ (beyond|outside|past)) <other>",
    "$has no ($part|area|land) $lie $outside <other>",
    "<other> $wholly (contain~|cover~|enclose~)",
    "$has (all|whole|entire) $own_area $lie $inside <other>",
)
def _wholly_inside(subject: Subject, other: Referent) -> Condition | None:
    return lying("wholly_inside", other) if other.subject.has_area else None


@rule("place", "$wholly (contain~|enclose~|hold~) <other>", "$has <other> $lie $wholly $inside [$them]")
def _holding(subject: Subject, other: Referent) -> Condition | None:
    return lying("holding", other) if subject.has_area else None


@rule("place", "$lie $wholly $lie ($outside|clear of|beyond) <other>", "$lie disjoint from <other>")
@rule("place", "$has no (overlap|part|area|land) (with|$lie $inside) <other>", "avoid~ <other>")
@rule("place", "not $lie $inside <other> at all", "$has none $own_area $lie $inside <other>")
@rule(
    "place",
    "(untouched|unaffected) by <other>",
    "$lie nowhere $inside <other>",
    "$lie $outside <other> (completely|entirely|altogether)",
)
def _wholly_outside(subject: Subject, other: Referent) -> Condition:
    return lying("wholly_outside", other)


@rule("place", "$lie (clear|free) of <other>")
def _clear_of(subject: Subject, other: Referent) -> Condition | None:
    clear = lying("wholly_outside", other, "outside" if other.subject.has_area else None)
    return replace(clear, of_mass=True) if other.subject.known else None


@rule("place", "$lie (at least $partly|$wholly or $partly|$partly or $wholly|even $partly) $lie $inside <other>")
@rule("place", "$has (any|some|a) ($part|area|land|overlap) $own_area (with|$lie $inside) <other>")
@rule(
    "place",
    "$lie $inside <other> <even>",
    "$lie anywhere $inside <other>",
    "$lie [at least] $partly (under|beneath) <other>",
)
def _overlapping(subject: Subject, other: Referent, even: bool = True) -> Condition:
    return lying("overlapping", other) if other.subject.layer or subject.layer else related("overlaps", other)


rule("even", "[,] (even|at least) [just] ($partly|slightly)", "[,] ($wholly or $partly|$partly or $wholly)")(
    lambda subject: True
)


@rule("place", "$overlaps <other> $at_all", "<other> (overlap~|overhang~|hang~ over)", "$lie over <other>")
def _overlaps(subject: Subject, other: Referent) -> Condition | None:
    if other.universal:
        return None
    return meeting("overlapping", other) if other.subject.layer or subject.layer else related("overlaps", other)


@rule("place", "$lie [only] $partly $lie ($inside|$outside|covered by) <other>", "[only] $partly $overlaps <other>")
@rule("place", "$lie $partly ([,] but not $wholly [,] $inside|$inside (and|,) $partly $outside) <other>")
@rule("place", "$lie $partly $inside <other> [,] but not $wholly", "<other> [only] $partly (cover~|overlap~|contain~)")
@rule("place", "$lie both $inside and $outside <other>", "(cut|split|divided|bisected) [in two] by <other>")
@rule(
    "place",
    "($meets|$overlaps|$lie $partly $inside) <other> [,] (but|without) $aux [not] $lie $wholly $lie $inside [it]",
)
@rule("place", "(<other> ['s] $edge|$edge of <other>) ($passes|cross~|cut~|split~)")
@rule("place", "((stick~|poke~|spill~) out of|extend~ (beyond|outside|past)) <other>")
@rule(
    "place",
    "(straddle~|cross~ [by]|span~|intersect~|overhang~|overlap~|(cut|split) by) (<other> ['s] $edge|$edge of <other>)",
    "straddle~ <other>",
)
def _partly_inside(subject: Subject, other: Referent) -> Condition | None:
    return lying("partly_inside", other) if other.subject.has_area else None


@rule("place", "(cut|split|divided|bisected) [in two] by <other>")
def _split(subject: Subject, other: Referent) -> Condition | None:
    return lying("crossing", other) if other.subject.linear else None


@rule("place", "$lie (mostly|mainly|largely|predominantly) $lie <side> <other>", "(mostly|mainly|largely) <other>")
def _mostly(subject: Subject, other: Referent, side: str = "inside") -> Condition | None:
    return passes(overlap(subject, other, "%", side), (("over", Figure(50)),))


@rule("place", "$meets <other> $at_all", "<other> [$be] ($passes|cross~|touch~|intersect~|reach~|affect~)")
def _meets(subject: Subject, other: Referent) -> Condition | None:
    if other.universal:
        return None
    return meeting("touching", other) if other.subject.layer else related("overlaps", other)


@rule(
    "place",
    "through which <other> (run~|pass~|flow~)",
)
@rule("place", "$lie ($inside|$meets|$overlaps) or $aux $lie ($inside|$meets|$overlaps) <other> $at_all")
def _touching(subject: Subject, other: Referent) -> Condition:
    return lying("touching", other) if other.subject.layer else related("overlaps", other)


@rule("place", "$lie [directly|immediately] $adjoins <other>")
def _adjacent(subject: Subject, other: Referent) -> Condition:
    """Plots share an edge. A road's centre line or a detected outline touches nothing, so there it means "beside"."""
    return lying("adjacent", other) if subject.is_plot and other.subject.is_plot else related("beside", other)


@rule("place", "<contact> (each other|one another)")
def _mutually(subject: Subject, contact: Link) -> Condition | None:
    return lying(contact, Referent(subject)) if subject.layer and isinstance(contact, str) else None


@rule("place", "$lie [directly|right] (next to|beside) <other>")
def _next_to(subject: Subject, other: Referent) -> Condition:
    return _adjacent(subject, other) if subject == other.subject else related("beside", other)


@rule("place", "$lie $inside <other>", "part of <other>")
def inside_of(subject: Subject, other: Referent) -> Condition | None:
    if not other.subject.has_area or other.subject == subject:
        return None
    if subject.layer and not other.subject.known:  # "In the register" is no place to look for.
        return None
    return related("inside", other, "inside" if other.subject.layer else None)


@rule("place", "[left] $lie $outside <other>", "$lie beyond <other>")
def _outside(subject: Subject, other: Referent) -> Condition | None:
    return (inside := inside_of(subject, other)) and inside.opposite()


@rule("place", "(covered (by|with|in)|(occupied|taken up|shaded) by) <other>", "$lie (under|beneath) <other>")
def _covered(subject: Subject, other: Referent) -> Condition | None:
    return lying("overlapping", other, "inside") if other.subject.has_area and other.subject.known else None


@rule(
    "place",
    "$minus [area (of|covered by|taken up by|under|in)] <other> [and <other:more>]",
)
@rule("place", "[$be] [left|remaining|remain~] [over] (after|once|when|if) [you|we] $remove <other> [and <other:more>]")
@rule("place", "[$be] [left|remaining|remain~] [over] (after|once|when|with) <other> [[have|has] $be] $removed")
def _minus(subject: Subject, other: Referent, more: Referent | None = None) -> Condition | None:
    """Of its own kind it leaves whole features out, and of another kind it cuts their ground away."""
    other = replace(other, also=(*other.also, more)) if more else other
    if other.subject == subject:
        return None
    return lying("wholly_outside", other, "outside") if other.subject.has_area and other.subject.known else None


@rule("place", "without <other>")
def _without_the(subject: Subject, other: Referent) -> Condition | None:
    """ "The plots without the sheds" are cut, and "the plots without sheds" are chosen."""
    return _minus(subject, other) if other.definite else None


@rule("place", "$lie (within|in|inside) <metres> (of|from|around) $nearest <other>")
@rule("place", "$lie (within|in|inside) <other> ['s] <metres>")
@rule("place", "$lie (closer|nearer) than <metres> (to|from) $nearest <other>")
def _within_any(subject: Subject, metres: float, other: Referent) -> Condition | None:
    return None if other.universal else within(subject, metres, other)


def within(subject: Subject, metres: float, other: Referent) -> Condition:
    return Filter("within", {"metres": metres, "anchor": other.node()}, cut="inside")


@rule("place", "$lie within <metres> of [both] <other> and [of] <other:second>")
def _within_both(subject: Subject, metres: float, other: Referent, second: Referent) -> Condition | None:
    """With "a", both must be near. "Of roads and streams" could as well mean either."""
    both = all_of(within(subject, metres, other), within(subject, metres, second))
    return None if other.plural or second.plural else both


@rule("place", "$lie (farther than|further than|beyond|$outside) <metres> [away] (of|from|around) $nearest <every>")
def _beyond(subject: Subject, metres: float, every: Referent) -> Condition:
    return within(subject, metres, every).opposite()


@rule("place", "$lie [set back] <comparison> [away] (from|of) $nearest <every>")
@rule("place", "(whose|where) (nearest|closest) <every> $be <comparison> (away|off)")
def _so_far(subject: Subject, comparison: Comparison, every: Referent) -> Condition | None:
    parts = []
    for test, figure in comparison:
        if (metres := metres_of(figure)) is None or test not in tree.BOUND_TESTS:
            return None
        if every.each and test in ("under", "at_most"):  # That asks about each of them.
            return None
        parts.append((within if test in ("under", "at_most") else _beyond)(subject, metres, every))
    return all_of(*parts)


@rule("boundary", "(their|its) [own] <@brief:other> ['s] $edge", "$edge of (their|its) [own] <@brief:other>")
@rule("boundary", "$edge of <@brief:other> ([that|which] (they|it) [$be] $lie $inside|[that] (contain~|hold~) $them)")
@rule("boundary", "$edge of <@brief:other> (in|on) which (they|it) [$be] $lie")
@rule("boundary", "$edge of [its|their] (containing|enclosing|parent|host|surrounding) <@brief:other>")
def _own_edge(subject: Subject, other: Referent) -> Measure | None:
    return Measure(tree.DistanceTo(anchor=other.node(), to="own_edge")) if other.subject.has_area else None


@rule("boundary", "$nearest ($edge of <other>|<other> ['s] $edge)", "<@its:other> $edge")
def _edge(subject: Subject, other: Referent) -> Measure | None:
    return Measure(tree.DistanceTo(anchor=other.node(), to="edge")) if other.subject.has_area else None


@rule("place", "$lie [set back] <comparison> [away] (from|of) <boundary>")
def _from_edge(subject: Subject, comparison: Comparison, boundary: Measure) -> Condition | None:
    return passes(boundary, comparison)


@rule("test", "(setback|clearance|gap|distance) [of|$be] <comparison> (from|to) <target>")
def _set_back(subject: Subject, comparison: Comparison, target: Measure) -> Condition | None:
    return passes(target, comparison)


@rule("place", "$lie (within|(closer|nearer) than) <metres> [[on] either side] (of|from|to) <boundary>")
def _near_edge(subject: Subject, metres: float, boundary: Measure) -> Condition:
    return where(boundary.value, "at_most", metres)


def overlap(subject: Subject, other: Referent, unit: str | None, side: str = "inside") -> Measure | None:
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
    if not fair.get(kind) or not other.subject.known or other.each:
        return None
    value = tree.Covered.model_validate({"anchor": other.node(), "measure": kind, "side": side})
    return Measure(value, unit=None if unit in ("m", "m2", "%") else unit)


def divided(one: Measure | None, other: Measure | None) -> Measure | None:
    """One value for each unit of another."""
    if not (one and other and one.numeric and other.numeric) or one.unit:
        return None
    by = tree.Converted.model_validate({"value": other.value, "to": other.unit}) if other.unit else other.value
    return Measure(tree.Combine(value=one.value, sign="per", by=by))


rule("percentage", "<comparison>")(lambda subject, comparison: comparison if comparison[0][1].unit == "%" else None)
rule("side", "(through|crosses|crossing|across)")(lambda subject: "inside" if subject.linear else None)
wordings("side", {"in": "inside", "inside": "inside", "within": "inside", "under": "inside"} | lex.table(
    inside="inside of, covered by, covered in, covered with, occupied by, taken up by, overlapping, overlap with, "
    "overlaps, overlaps with, overlap, overlapped by, beneath, shaded by, intersects, intersecting",
    outside="outside, outside of, not in, not inside, not within, not covered by, clear of, free of, beyond, out of",
))  # fmt: skip


@rule("test", "[of which] $lie [for] <portion:comparison> $own_area [$be] $lie <side> <other>")
@rule("test", "<other> $covers <portion:comparison> $own_area", "(covered|occupied) <comparison> by <other>")
@rule(
    "test",
    "($overlaps|$meets) <other> (by|for|over) <comparison> $own_area",
    "<comparison> [of] <other> [$inside $them]",
)
@rule("test", "<other> (total~|totalling|add~ up to) <comparison>")
@rule("test", "$meets <comparison> of <other>", "through which <comparison> of <other> (run~|pass~|flow~)")
@rule("test", "<comparison> [of] overlap with <other>", "$lie <side> <other> (by|for) <comparison> $own_area")
def _so_much(subject: Subject, comparison: Comparison, other: Referent, side: str = "inside") -> Condition | None:
    if comparison == (("is", Figure(100, "%")),) and other.subject.has_area:
        return lying(f"wholly_{side}", other)
    return passes(overlap(subject, other, comparison[0][1].unit, side), comparison)


@rule("test", "<other> [$be] <percentage:comparison> $own_area")
def _so_much_of_it(subject: Subject, comparison: Comparison, other: Referent) -> Condition | None:
    """ "where gaps exceed 8% of the area"."""
    return _so_much(subject, comparison, other) if other.subject != subject else None


@rule("place", "$lie <vague> <other>")
def _vaguely(subject: Subject, vague: str, other: Referent) -> Condition:
    """A road that crosses another has a part on each side, so an amount is cut there. Objects are kept whole."""
    if vague in _SIDES and other.subject.layer and not other.indefinite:
        return replace(related(vague, other, vague), of_mass=not subject.extensive)
    return related(vague, other)


@reader("spot")
def _spot(names: Names, at: int, subject: Subject) -> Iterator[Found]:
    cursor = Cursor(names.text.plain())
    cursor.at = at
    if (spot := cursor.spot()) and spot.place in (*tree.DIRECTIONS, "center") and not (spot.extreme or spot.far):
        cursor.frame()
        if not {"third", "quarter"} & {*names.text.plain(at, cursor.at)}:  # That is a strip, and no side.
            yield spot.place, cursor.at


@rule("place", "$lie (in|on|at) <spot>")
def _at(subject: Subject, spot: str) -> Condition:
    return Filter("at", {"place": spot}, cut="inside")
