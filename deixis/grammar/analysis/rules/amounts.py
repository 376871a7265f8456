"""Questions that are answered with one number."""

from dataclasses import replace

from deixis.grammar.analysis.meanings import Condition, Filter, Measure, Referent, conjuncts, is_spatial
from deixis.grammar.analysis.patterns import rule, same, wordings
from deixis.grammar.analysis.rules.figures import DegreeWords, is_time, size_of
from deixis.grammar.analysis.rules.having import number_of
from deixis.grammar.analysis.rules.measures import summed
from deixis.grammar.analysis.subjects import Subject
from deixis.program import tree, units
from deixis.program.tree import Question


@rule("amount", "$number (different|distinct|unique) <field> [$exist] [($of|in) <things>]")
def _distinct(subject: Subject, field: Measure, things: Referent | None = None) -> Question:
    return tree.Summarise(of=(things or Referent(subject)).node(), summary="distinct", value=field.value)


same("counted", "<things>", "<unnamed>")


@rule("counted", "<anchor:things> ($be there|there $be|(do|did) (we|i) have|exist) [$here] <conditions>")
def _interrupted(subject: Subject, things: Referent, conditions: Condition) -> Referent:
    return things.of_which(conditions)


@rule("counted", "<unnamed> [,] <noun>", "<noun> , <unnamed>")
def _noun_last(subject: Subject, unnamed: Referent, noun: Referent) -> Referent:
    return unnamed


@rule("counted", "[union of] <brief> (and|or) <@things>")
def _both(subject: Subject, brief: Referent, things: Referent) -> Referent | None:
    """ "pools and buildings". What follows the second could be said of both, so it is left to the other grammar."""
    bare = not any(map(is_spatial, things.conditions)) and brief.plural and things.plural
    return replace(brief, also=(things,)) if bare and things.subject != subject else None


@rule("unnamed", "[features|everything|anything] <conditions>")
def _unnamed(subject: Subject, conditions: Condition) -> Referent | None:
    """Conditions with no noun are about the layer whose column they begin with."""
    first = conjuncts(conditions)[0]
    whole = subject.layer and subject.layer.noun == subject.noun
    things = Referent(subject, plural=True).that(conditions)
    return things if whole and not (is_spatial(first) or things.is_contradictory) else None


@rule("amount", "$number [separate|individual] <counted>", "<counted> [,|-] (how many|count)", "<brief:counted> total")
@rule("amount", "(of|among|out of) <things:counted> [,] how many <conditions>")
@rule("amount", "count \\( * \\) from <counted>", "<brief:counted> count <conditions>")
def count_of(subject: Subject, counted: Referent, conditions: Condition | None = None) -> Question | None:
    things = replace(counted.of_which(conditions), definite=False)
    return None if things.each or things.ground or things.parts else tree.CountOf(of=things.node())


def extent_of(things: Referent, unit: str | None = None) -> Question | None:
    """The length of lines, or else the area."""
    linear = things.subject.linear and (unit in units.METRES if unit else things.subject.layer is not None)
    size = size_of(things.subject, "length" if linear else "area")
    return summed(replace(size, unit=unit), things, "total") if size and not things.each else None


@rule("amount", "$share (of [total] <anchor:whole>|<several:whole>) <conditions>")
@rule("amount", "(of|among|out of) <things:whole> [,] what $share <conditions>")
def _share_that(subject: Subject, whole: Referent, conditions: Condition) -> Question | None:
    """A share of their number. Of land, of one thing, or of what is covered, it is a share of the ground."""
    cut = [each for each in conjuncts(conditions) if isinstance(each, Filter) and each.cut]
    covered = any(each.op == "lying" and not each.of_mass for each in cut)
    if whole.each or whole.also:
        return None
    if whole.plural and not whole.ground and not covered:
        return tree.Ratio(of=tree.CountOf(of=whole.of_which(conditions).node()), other=tree.CountOf(of=whole.node()))
    return _share_of_ground(subject, whole, conditions)


@rule(
    "amount",
    "$share of [total] (area|length) of <anchor:whole> <conditions>",
    "how much of <anchor:whole> <conditions>",
)
@rule(
    "amount",
    "($share|how much) of [total] <anchor:whole> [,] by (area|length) [,] <conditions>",
    "($share|how much) of [total] <anchor:whole> <conditions> [,] by (area|length)",
)
def _share_of_ground(subject: Subject, whole: Referent, conditions: Condition) -> Question | None:
    if whole.rank or whole.each or not (total := extent_of(replace(whole, definite=False))):
        return None
    part = extent_of(replace(whole.that(conditions), definite=False, ground=True))
    return tree.build_question("ratio", of=part, other=total)


@rule("amount", "($share|how much) of [total] <anchor:whole> ($be [made up of]|consists of) <other>")
@rule("amount", "($share|how much) of [total] [area of] <anchor:whole> ['s area] (do|does) <other> $covers")
@rule("amount", "<other> $covers (what $share|how much) of <anchor:whole>")
def _share_is(subject: Subject, whole: Referent, other: Referent) -> Question | None:
    if other.subject == subject or not (other.subject.known and other.subject.has_area):
        return None
    covered = Filter("lying", {"contact": "overlapping", "anchor": other.node()}, cut="inside")
    return _share_of_ground(subject, whole, covered)


@rule(
    "amount", "($share|how much) of [this|whole] (image|map|scene|area|land|ground) $be [covered (by|in|with)] <things>"
)
@rule(
    "amount",
    "[$share [of]] [total|overall] <brief:things> (canopy (cover|coverage)|cover|coverage|canopy $share) [$share]",
)
@rule("amount", "[$share [of]] [total|overall] <brief:things> canopy")
@rule("amount", "($share [$be]|[how much $be]) covered (by|in|with) <things>", "$share $be <things>")
def _share_of_image(subject: Subject, things: Referent) -> Question | None:
    fair = subject.has_area and subject.known and not (things.each or things.rank or things.named)
    return tree.Share(of=things.node(cut=True)) if fair else None


@rule(
    "amount",
    "[total] (area of (overlap|intersection)|(overlap|overlapping|intersection) area) "
    "(between|of) <anchor> (and|with) <other>",
)
@rule(
    "amount",
    "[(size|extent) of|how (large|big) $be] (overlap|intersection) (between|of) <anchor> (and|with) <other>",
    "how much (do|does) <anchor> (overlap [with] <other>|and <other> overlap)",
)
@rule(
    "amount",
    "[total] area (where <anchor> ($overlaps|cover~|and) <other> [overlap]|(shared by|common to) <anchor> and <other>)",
)
@rule("amount", "[total] <anchor> [/|and|intersect] <other> (overlap|intersection) [area]")
def _common(subject: Subject, anchor: Referent, other: Referent) -> Question | None:
    if not (subject.has_area and other.subject.has_area) or anchor.each:
        return None
    return tree.Area(of=tree.Cut(of=anchor.node(), side="inside", anchor=other.node()), unit="m2")


@rule("amount", "[by] how many <unit> (do|does) <anchor> (overlap [with] <other>|and <other> overlap)")
@rule("amount", "[how many] <unit> of overlap [$be there] between <anchor> and <other>")
def _common_in(subject: Subject, unit: str, anchor: Referent, other: Referent) -> Question | None:
    common = _common(subject, anchor, other) if unit in units.SQUARE_METRES else None
    return common and common.model_copy(update={"unit": unit})


@rule("amount", "[shortest|minimum|min|smallest] distance between <anchor> and $nearest <other>")
@rule("amount", "how far (apart $be|$be it between) <anchor> and <other>")
def _between(subject: Subject, anchor: Referent, other: Referent) -> Question | None:
    return None if anchor.each else tree.Distance(of=anchor.measured(), anchor=other.measured(), unit="m")


@rule("amount", "(shortest|minimum|min|smallest) $distance between [any] [two|pair of] <anchor>")
@rule("amount", "how close [together] $be two (closest|nearest) <anchor>")
def _closest_pair(subject: Subject, anchor: Referent) -> Question | None:
    return summed(Measure(tree.DistanceTo(anchor=anchor.node())), anchor, "smallest") if anchor.plural else None


@rule(
    "amount", "how many <unit> [of] <counted>", "[total] <unit> of <counted>", "how much <counted> [$exist in <unit>]"
)
@rule("amount", "[total|how much] area [$be] (covered|occupied|taken up) by <counted>")
@rule("amount", "(how (much|large a)|what) [total] (area|ground|land|space) (do|does) <counted> (cover|occupy|take up)")
@rule("amount", "how many <unit> (do|does) <counted> (cover|occupy|take up)", "how many <unit> $be <counted>")
def _how_much(subject: Subject, counted: Referent, unit: str | None = None) -> Question | None:
    fair = unit is None or unit in units.SQUARE_METRES or (unit in units.METRES and subject.linear)
    return extent_of(replace(counted, ground=True), unit) if fair and (subject.known or unit) else None


@rule("amount", "[total|how much|how many] <size> [$be] <conditions>")
def _extent_that(subject: Subject, size: Measure, conditions: Condition) -> Question | None:
    """ "hectares under wheat"."""
    first = conjuncts(conditions)[0]
    fair = subject.layer and getattr(size.value, "dimension", "") == "area" and not is_spatial(first)
    of_column = isinstance(first, Filter) and first.op == "where" and first.arguments["test"] in ("is", "is_not")
    return summed(size, Referent(subject, ground=True).that(conditions), "total") if fair and of_column else None


@rule("amount", "(clip|intersect|overlay) <anchor> (to|with|by|and) <other> $then <size>")
def _clipped(
    subject: Subject, anchor: Referent, other: Referent, size: Measure, side: str = "inside"
) -> Question | None:
    """The steps of a GIS: an overlay, and then a sum."""
    cut = Filter("lying", {"contact": "overlapping", "anchor": other.node()}, cut=side)
    fair = other.subject.has_area and getattr(size.value, "dimension", "") in ("area", "length")
    return summed(size, anchor.that(cut), "total") if fair and not (anchor.each or anchor.rank) else None


@rule("amount", "$remove <other> from <anchor> $then <size> [[that $be] (left|remaining)]")
def _erased(subject: Subject, anchor: Referent, other: Referent, size: Measure) -> Question | None:
    return _clipped(subject, anchor, other, size, "outside")


@rule("amount", "$number <counted> per <unit>", "$number <counted> $be there per <unit>")
def _density(subject: Subject, counted: Referent, unit: str) -> Question | None:
    fair = unit in units.SQUARE_METRES and not counted.each and not any(map(is_spatial, counted.conditions))
    return tree.build_question("density", of=counted.node(), unit=unit) if fair else None


@rule("amount", "[$be] (left|remaining) of <things>")
def _left_of(subject: Subject, things: Referent) -> Question | None:
    last = things.conditions[-1] if things.conditions else None
    return extent_of(things) if isinstance(last, Filter) and last.op == "lying" and last.cut == "outside" else None


@rule("amount", "how <adjective> $be [a] <summary> <things>")
def _how_on_average(subject: Subject, adjective: DegreeWords, summary: str, things: Referent) -> Question | None:
    fair = summary in ("mean", "median") and adjective.much and not is_time(adjective.measure.column)
    return summed(adjective.measure, replace(things, definite=False), summary) if fair else None


@rule("amount", "[<summary>] <measure>", "<measure> [,] (in|on) <summary>", "<measure> , <summary>")
@rule("amount", "<measure> per <things> [,] on <summary>", "<summary> <measure> (in|on) <some:things>")
@rule(
    "amount",
    "<summary> <tally:measure> (per <things>|(in|on) <some:things>)",
    "<most:summary> <tally:measure> (in|on) <some:things>",
)
@rule("amount", "<summary> <measure> (per|$of [all]) <things>", "<summary> \\( <measure> \\) from <things>")
@rule("amount", "<measure> <summary> $of <things>")
@rule("amount", "on <summary> [,] <measure>", "<summary> <measure> [for] <conditions>")
def summary_of(
    subject: Subject, measure: Measure, summary: str | None = None, things: Referent | None = None,
    conditions: Condition | None = None,
) -> Question | None:  # fmt: skip
    if measure.owner and (things or conditions):
        return None
    owner, value = things or measure.owner, measure.value
    summary = summary or ("total" if measure.adds_up and not owner else None)
    if not owner and summary and isinstance(value, tree.Column | tree.Combine) and not tree.nouns(value):
        owner = Referent(subject).that(conditions) if measure.column or not conditions else None
    if not owner or (owner.each and summary in (None, "total")) or (conditions and not measure.column):
        return None
    if things:
        owner = replace(owner, definite=owner.definite and owner.one)
    if (
        not summary
        and isinstance(value, tree.DistanceTo)
        and value.to == "nearest"
        and (owner.one or (owner.definite and not owner.plural) or not measure.several)
    ):
        return tree.Distance(of=owner.measured(), anchor=value.anchor, unit="m")
    if not summary and isinstance(value, tree.Covered) and value.measure == "share" and not owner.one:
        covered = Filter("lying", {"contact": "overlapping", "anchor": value.anchor}, cut=value.side)
        return _share_of_ground(subject, owner, covered)
    return summed(measure, owner, summary)


rule("several", "<named>")(lambda subject, named: named if named.plural or named.ground else None)
wordings("most", {"most": "largest", "fewest": "smallest"})
rule("tally", "[number of] <other>")(lambda subject, other: number_of(subject, other, None) if other.plural else None)


@rule("some", "(a|a single|any|any one|any single|one) <named>")
def _some(subject: Subject, named: Referent) -> Referent | None:
    """The "any one field" of "the most shrubs on any one field"."""
    return None if named.plural or named.named else named


@rule("amount", "total <counted>")
def _total(subject: Subject, counted: Referent) -> Question | None:
    return (
        extent_of(counted)
        if counted.ground
        else count_of(subject, counted)
        if counted.plural and subject.known
        else None
    )
