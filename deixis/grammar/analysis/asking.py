"""Whole requests: a list of features, a number, a value for each, or yes and no."""

from dataclasses import replace
from typing import Any

from deixis.grammar.analysis.attributes import is_one_of
from deixis.grammar.analysis.figures import Comparison, Degree, is_time, size_of
from deixis.grammar.analysis.meanings import Condition, Filter, Measure, Rank, Things, conjuncts, is_spatial
from deixis.grammar.analysis.measures import summed
from deixis.grammar.analysis.overlays import Link, number_of
from deixis.grammar.analysis.patterns import define, rule, same, wordings
from deixis.grammar.analysis.subjects import Cell, Subject
from deixis.program import tree, units
from deixis.program.tree import Program, Question

define(
    polite="[(hi|hey|hello|ok|okay|so|now) [,]] [(can|could|would|will) (you|i|we)|do you know|"
    "(i|we) (want|need|would like|d like) [to]|i (am|m|was) (looking for|wondering|curious|after)|let me]",
    command="[(tell|give|show|get|find|list) [me|us] [out]|know|see|calculate|compute|measure|work out|report|"
    "determine|estimate|select|highlight|identify|return|display|map|outline|mark|locate|pick out|pull [up]|"
    "extract|flag|break down|tabulate|summarise|summarize|filter [to|for]|segment|check] "
    "[[a] (list|table|breakdown) (of|with|showing)]",
    what="[(what|which) [$be]|(where|who) $be|which [one|ones] of]",
    here="[(in|on|across) [this] [whole|entire] (image|map|scene|picture|layer|data|dataset|study area|$site)|here]",
    site="(town|city|site|estate|farm|campus)",
    exist="[$be there|there $be|(do|did) (we|i|you) (have|see)|exist|exists|$be present] "
    "[[,] (in (total|all)|altogether|total|combined|overall)] $here",
    adjoin="(adjacent|neighbours|neighbors|adjoining|adjoin|next to|share a (boundary|border|edge))",
    beside="([along|together] with|and|showing)",
    then="[,] [and] [then] $command $what [total|sum [up]|add up]",
    per="(per|for (each|every)|(in|on) (each|every)|[grouped|broken down|split] by [each])",
)
same("request", "$polite [tell me|check|know|see] <@truth_of> $exist")
same("request", "$polite $command $what <@question> $here [for me]")
same("request", "$polite $command $what <@ground> $here [for me]")


@rule("question", "[* from] <counted>")
def _features(subject: Subject, counted: Things) -> Program | None:
    """ "Parcel area" and "tree cover" ask for a number, so they are taken as features only if nothing else fits."""
    return None if counted.ground else counted.sought()


@rule(
    "question",
    "<amount> $exist [,] $per <field> [of <noun>]",
    "(for (each|every)|per|by) <field> [,] $command $what <amount>",
)
@rule("question", "<amount> [$be there] of each <field>", "<amount> group by <field>")
def _grouped(subject: Subject, amount: Question, field: Measure, noun: Things | None = None) -> Question | None:
    lists = getattr(amount, "summary", "") == "each" or not isinstance(amount, tree.Amounts)
    kinds = field.column and (field.column.kind != "number" or len(field.column.values) < 20)
    return tree.build_question("grouped", of=amount, value=field.value) if kinds and not lists else None


@rule("question", "<measure>")
def _of_each(subject: Subject, measure: Measure) -> Question | None:
    return summed(measure, measure.owner, "each") if measure.owner and measure.owner.each else None


@rule("each", "(for|in|within) <things>")
def _each(subject: Subject, things: Things) -> Things | None:
    return things if things.each else None


@rule("question", "for all <things> [,] $command $what <measure>")
@rule("question", "for [all] <things> [,] $command $what <measure> (in|on|of|for) each [one]")
def _for_all(subject: Subject, things: Things, measure: Measure) -> Question | None:
    return _for_each(subject, things, measure)


@rule("question", "(for|among|across) <things> [,] $command $what [<summary>] <measure>")
def _for_them(subject: Subject, things: Things, measure: Measure, summary: str | None = None) -> Question | None:
    return None if things.each else _summary(subject, measure, summary, things)


@rule("each", "(per|[grouped|broken down|split|<noun>] by) <things>", "on a per <things> basis")
def _per(subject: Subject, things: Things, noun: Things | None = None) -> Things | None:
    return None if things.definite or things.plural or things.rank or things.named else replace(things, each=True)


@rule("question", "[a] <each> [,] $command $what [total] <measure> $exist", "[total] <measure> $exist [,] <each>")
def _for_each(subject: Subject, each: Things, measure: Measure) -> Question | None:
    return None if measure.owner else summed(measure, each, "each")


@rule("question", "<other> [<link>] [,] <each>", "<each> [,] [count] <other> [<link>]")
def _count_for_each(subject: Subject, other: Things, each: Things, link: Link | None = None) -> Question | None:
    return (count := number_of(subject, other, link)) and summed(count, each, "each") if other.plural else None


@rule("question", "<other> $lie within <metres:link> of <things:each>")
def _count_around_each(subject: Subject, other: Things, link: float, each: Things) -> Question | None:
    return _count_for_each(subject, other, each, link) if each.each else None


@rule(
    "question",
    "<measure> [,] (one by one|individually|separately|respectively|for each|each|per <noun>|<noun> by <noun:again>)",
)
def _one_by_one(
    subject: Subject, measure: Measure, noun: Things | None = None, again: Things | None = None
) -> Question | None:
    return (
        summed(measure, measure.owner, "each")
        if measure.owner and (measure.owner.plural or measure.owner.each)
        else None
    )


@rule("question", "<things> [,] $beside (its|their) <measure>")
def _with_their(subject: Subject, things: Things, measure: Measure) -> Question | None:
    return _for_each(subject, things, measure)


@rule("question", "<things> [,] $beside <measure> [(for|in|of) each [one]]")
def _with_value(subject: Subject, things: Things, measure: Measure) -> Question | None:
    """ "the fields, with the number of shrubs in each". Without "their", a column would be a condition."""
    listed = isinstance(measure.value, tree.NumberOf | tree.InIt | tree.DistanceTo | tree.SizeOf)
    return _for_each(subject, things, measure) if listed and (things.plural or things.each) else None


@rule("question", "<measure> [,] (in (total|all)|altogether|total|combined|all together|between them)")
def _in_total(subject: Subject, measure: Measure) -> Question | None:
    return _summary(subject, measure, "total")


same("question", "<amount> $exist")


@rule("amount", "$number (different|distinct|unique) <field> [$exist] [($of|in) <things>]")
def _distinct(subject: Subject, field: Measure, things: Things | None = None) -> Question:
    return tree.Summarise(of=(things or Things(subject)).node(), summary="distinct", value=field.value)


same("counted", "<things>", "<unnamed>")


@rule("counted", "<anchor:things> ($be there|there $be|(do|did) (we|i) have|exist) [$here] <conditions>")
def _interrupted(subject: Subject, things: Things, conditions: Condition) -> Things:
    return things.that(conditions)


@rule("counted", "<unnamed> [,] <noun>", "<noun> , <unnamed>")
def _noun_last(subject: Subject, unnamed: Things, noun: Things) -> Things:
    return unnamed


@rule("counted", "[union of] <brief> (and|or) <@things>")
def _both(subject: Subject, brief: Things, things: Things) -> Things | None:
    """ "pools and buildings". What follows the second could be said of both, so it is left to the other grammar."""
    bare = not any(map(is_spatial, things.conditions)) and brief.plural and things.plural
    return replace(brief, also=(things,)) if bare and things.subject != subject else None


@rule("unnamed", "[features|everything|anything] <conditions>")
def _unnamed(subject: Subject, conditions: Condition) -> Things | None:
    """Conditions with no noun are about the layer whose column they begin with."""
    first = conjuncts(conditions)[0]
    whole = subject.layer and subject.layer.noun == subject.noun
    return Things(subject, plural=True).that(conditions) if whole and not is_spatial(first) else None


@rule("amount", "$number [separate|individual] <counted>", "<counted> [,|-] (how many|count)", "<brief:counted> total")
@rule("amount", "(of|among|out of) <things:counted> [,] how many <conditions>")
@rule("amount", "count \\( * \\) from <counted>", "<brief:counted> count <conditions>")
def _count(subject: Subject, counted: Things, conditions: Condition | None = None) -> Question | None:
    things = replace(counted.that(conditions), definite=False)
    return None if things.each or things.ground or things.parts else tree.CountOf(of=things.node())


def _extent(things: Things, unit: str | None = None) -> Question | None:
    """The length of lines, or else the area."""
    linear = things.subject.linear and (unit in units.METRES if unit else things.subject.layer is not None)
    size = size_of(things.subject, "length" if linear else "area")
    return summed(replace(size, unit=unit), things, "total") if size and not things.each else None


@rule("amount", "$share of [total] <anchor:whole> <conditions>")
@rule("amount", "(of|among|out of) <things:whole> [,] what $share <conditions>")
def _share_that(subject: Subject, whole: Things, conditions: Condition) -> Question | None:
    """A share of their number. Of land, of one thing, or of what is covered, it is a share of the ground."""
    cut = [each for each in conjuncts(conditions) if isinstance(each, Filter) and each.cut]
    covered = any(each.op == "lying" and not each.of_mass for each in cut)
    if whole.each or whole.also:
        return None
    if whole.plural and not whole.ground and not covered:
        return tree.Ratio(of=tree.CountOf(of=whole.that(conditions).node()), other=tree.CountOf(of=whole.node()))
    return _share_of_ground(subject, whole, conditions)


@rule(
    "amount",
    "$share of [total] (area|length) of <anchor:whole> <conditions>",
    "how much of <anchor:whole> <conditions>",
)
@rule(
    "amount",
    "$share of [total] <anchor:whole> ([,] by (area|length) [,] <conditions>|<conditions> [,] by (area|length))",
)
def _share_of_ground(subject: Subject, whole: Things, conditions: Condition) -> Question | None:
    if whole.rank or whole.each or not (total := _extent(replace(whole, definite=False))):
        return None
    part = _extent(replace(whole.that(conditions), definite=False, ground=True))
    return tree.build_question("ratio", of=part, other=total)


@rule("amount", "($share|how much) of [total] <anchor:whole> ($be [made up of]|consists of) <other>")
@rule("amount", "($share|how much) of [total] [area of] <anchor:whole> ['s area] (do|does) <other> $covers")
@rule("amount", "<other> $covers (what $share|how much) of <anchor:whole>")
def _share_is(subject: Subject, whole: Things, other: Things) -> Question | None:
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
def _share_of_image(subject: Subject, things: Things) -> Question | None:
    fair = subject.has_area and subject.known and not (things.each or things.rank or things.named)
    return tree.Share(of=things.node(cut=True)) if fair else None


@rule(
    "amount",
    "[total] (area of (overlap|intersection)|(overlap|overlapping|intersection) area) "
    "(between|of) <anchor> (and|with) <other>",
)
@rule(
    "amount",
    "(overlap|intersection) (between|of) <anchor> and <other>",
    "how much (do|does) <anchor> (overlap [with] <other>|and <other> overlap)",
)
@rule(
    "amount",
    "[total] area (where <anchor> ($overlaps|and) <other> [overlap]|(shared by|common to) <anchor> and <other>)",
)
@rule("amount", "[total] <anchor> [/|and|intersect] <other> (overlap|intersection) [area]")
def _common(subject: Subject, anchor: Things, other: Things) -> Question | None:
    if not (subject.has_area and other.subject.has_area) or anchor.each:
        return None
    return tree.Area(of=tree.Cut(of=anchor.node(), side="inside", anchor=other.node()), unit="m2")


@rule("amount", "[by] how many <unit> (do|does) <anchor> (overlap [with] <other>|and <other> overlap)")
@rule("amount", "[how many] <unit> of overlap [$be there] between <anchor> and <other>")
def _common_in(subject: Subject, unit: str, anchor: Things, other: Things) -> Question | None:
    common = _common(subject, anchor, other) if unit in units.SQUARE_METRES else None
    return common and common.model_copy(update={"unit": unit})


@rule("amount", "[shortest|minimum|min|smallest] distance between <anchor> and $nearest <other>")
@rule("amount", "how far (apart $be|$be it between) <anchor> and <other>")
def _between(subject: Subject, anchor: Things, other: Things) -> Question | None:
    return None if anchor.each else tree.Distance(of=anchor.measured(), anchor=other.measured(), unit="m")


@rule("amount", "(shortest|minimum|min|smallest) $distance between [any] [two|pair of] <anchor>")
@rule("amount", "how close [together] $be two (closest|nearest) <anchor>")
def _closest_pair(subject: Subject, anchor: Things) -> Question | None:
    return summed(Measure(tree.DistanceTo(anchor=anchor.node())), anchor, "smallest") if anchor.plural else None


@rule(
    "amount", "how many <unit> [of] <counted>", "[total] <unit> of <counted>", "how much <counted> [$exist in <unit>]"
)
@rule("amount", "[total|how much] area [$be] (covered|occupied|taken up) by <counted>")
@rule("amount", "(how (much|large a)|what) [total] (area|ground|land|space) (do|does) <counted> (cover|occupy|take up)")
@rule("amount", "how many <unit> (do|does) <counted> (cover|occupy|take up)", "how many <unit> $be <counted>")
def _how_much(subject: Subject, counted: Things, unit: str | None = None) -> Question | None:
    fair = unit is None or unit in units.SQUARE_METRES or (unit in units.METRES and subject.linear)
    return _extent(replace(counted, ground=True), unit) if fair and (subject.known or unit) else None


@rule("amount", "[total|how much|how many] <size> [$be] <conditions>")
def _extent_that(subject: Subject, size: Measure, conditions: Condition) -> Question | None:
    """ "hectares under wheat"."""
    first = conjuncts(conditions)[0]
    fair = subject.layer and getattr(size.value, "dimension", "") == "area" and not is_spatial(first)
    of_column = isinstance(first, Filter) and first.op == "where" and first.arguments["test"] in ("is", "is_not")
    return summed(size, Things(subject, ground=True).that(conditions), "total") if fair and of_column else None


@rule("amount", "(clip|intersect|overlay) <anchor> (to|with|by|and) <other> $then <size>")
def _clipped(subject: Subject, anchor: Things, other: Things, size: Measure, side: str = "inside") -> Question | None:
    """The steps of a GIS: an overlay, and then a sum."""
    cut = Filter("lying", {"contact": "overlapping", "anchor": other.node()}, cut=side)
    fair = other.subject.has_area and getattr(size.value, "dimension", "") in ("area", "length")
    return summed(size, anchor.that(cut), "total") if fair and not (anchor.each or anchor.rank) else None


@rule("amount", "$remove <other> from <anchor> $then <size> [[that $be] (left|remaining)]")
def _erased(subject: Subject, anchor: Things, other: Things, size: Measure) -> Question | None:
    return _clipped(subject, anchor, other, size, "outside")


@rule("question", "buffer <things> by <metres> $then $number <other> [$lie (inside|within|in) [it|each|that|buffer]]")
def _buffered(subject: Subject, things: Things, metres: float, other: Things) -> Question | None:
    if things.each:
        return (count := number_of(subject, other, metres)) and summed(count, things, "each")
    return _count(other.subject, other.that(Filter("within", {"metres": metres, "anchor": things.node()})))


@rule("amount", "[$be] (left|remaining) of <things>")
def _left_of(subject: Subject, things: Things) -> Question | None:
    last = things.conditions[-1] if things.conditions else None
    return _extent(things) if isinstance(last, Filter) and last.op == "lying" and last.cut == "outside" else None


@rule("amount", "how <adjective> $be [a] <summary> <things>")
def _how_on_average(subject: Subject, adjective: Degree, summary: str, things: Things) -> Question | None:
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
def _summary(
    subject: Subject, measure: Measure, summary: str | None = None, things: Things | None = None,
    conditions: Condition | None = None,
) -> Question | None:  # fmt: skip
    if measure.owner and (things or conditions):
        return None
    owner, value = things or measure.owner, measure.value
    summary = summary or ("total" if measure.adds_up and not owner else None)
    if not owner and summary and isinstance(value, tree.Column | tree.Combine) and not tree.nouns(value):
        owner = Things(subject).that(conditions) if measure.column or not conditions else None
    if not owner or (owner.each and summary in (None, "total")) or (conditions and not measure.column):
        return None
    if things:
        owner = replace(owner, definite=owner.definite and owner.one)
    if (
        not summary
        and isinstance(value, tree.DistanceTo)
        and value.to == "nearest"
        and (owner.one or not measure.several)
    ):
        return tree.Distance(of=owner.measured(), anchor=value.anchor, unit="m")
    if not summary and isinstance(value, tree.Covered) and value.measure == "share" and not owner.one:
        covered = Filter("lying", {"contact": "overlapping", "anchor": value.anchor}, cut=value.side)
        return _share_of_ground(subject, owner, covered)
    return summed(measure, owner, summary)


wordings("most", {"most": "largest", "fewest": "smallest"})
rule("tally", "[number of] <other>")(lambda subject, other: number_of(subject, other, None) if other.plural else None)


@rule("some", "(a|a single|any|any one|any single|one) <named>")
def _some(subject: Subject, named: Things) -> Things | None:
    """The "any one field" of "the most shrubs on any one field"."""
    return None if named.plural or named.named else named


@rule("question", "<amount:part> [,] as a $share of <@amount:whole>")
def _as_share(subject: Subject, part: Any, whole: Any) -> Question | None:
    fair = all(
        isinstance(each, tree.CountOf | tree.Area) or getattr(each, "summary", "") == "total" for each in (part, whole)
    )
    return tree.Ratio(of=part, other=whole) if fair else None


@rule("amount", "total <counted>")
def _total(subject: Subject, counted: Things) -> Question | None:
    return (
        _extent(counted) if counted.ground else _count(subject, counted) if counted.plural and subject.known else None
    )


@rule("truth_of", "[if|whether] ($be there|there $be|do (we|i) have|have (we|i) [got]) <counted>", "any <counted>")
@rule("truth_of", "($be|do|does|if|whether) any [of] <counted>")
def _exists(subject: Subject, counted: Things) -> Question | None:
    return None if counted.each or counted.rank else tree.Exists(of=counted.node())


@rule(
    "truth_of",
    "($be|does) (all|whole|entirety) of <anchor> $lie $inside <other>",
    "does <other> cover all [of] <anchor>",
)
def _all_in(subject: Subject, anchor: Things, other: Things) -> Question | None:
    return (
        _holds(subject, anchor, Filter("lying", {"contact": "wholly_inside", "anchor": other.node()}))
        if anchor.one
        else None
    )


@rule("truth_of", "($be|do) <cell:one> and <cell:other> ($adjoin|touching|touch) [each other]")
@rule("truth_of", "($be|do) <noun> <cell:one> and <cell:other> ($adjoin|touching|touch) [each other]")
def _adjoin(subject: Subject, one: Cell, other: Cell, noun: Things | None = None) -> Question | None:
    first, second = (Things(subject).that(is_one_of((cell,))) for cell in (one, other))
    return tree.Exists(of=first.that(Filter("lying", {"contact": "touching", "anchor": second.node()})).node())


@rule("truth_of", "$be there [a|any] overlap between <anchor> and <other>", "do [any] <anchor> and <other> overlap")
def _overlap(subject: Subject, anchor: Things, other: Things) -> Question | None:
    return _exists(subject, anchor.that(Filter("lying", {"contact": "overlapping", "anchor": other.node()})))


@rule("truth_of", "($be|does|if|whether) (any|some) [$part] of <anchor> [$be] $lie $inside <other>")
@rule("truth_of", "(do|if|whether) <anchor> and <other> (intersect|cross|touch|meet|overlap) [each other] $at_all")
def _meet(subject: Subject, anchor: Things, other: Things) -> Question | None:
    touching = Filter("lying", {"contact": "touching", "anchor": other.node()})
    return _holds(subject, anchor, touching) if anchor.one else None


@rule("truth_of", "($be|do|does|if|whether) <anchor> <conditions>")
def _holds(subject: Subject, anchor: Things, conditions: Condition) -> Question | None:
    if anchor.one or not (anchor.plural or anchor.each):
        return tree.Exists(of=conditions.on(anchor.measured(), tree.Select(noun=subject.noun)))
    return _holds_of_all(subject, anchor, conditions) if anchor.each or anchor.definite or anchor.named else None


@rule("truth_of", "($be|do|if|whether) all [of] <anchor> <conditions>")
def _holds_of_all(subject: Subject, anchor: Things, conditions: Condition) -> Question:
    base = tree.Select(noun=subject.noun)
    failing = tree.And(of=anchor.node(), other=tree.Not(of=conditions.on(base, base)))
    return tree.Compare(of=tree.CountOf(of=failing), bound="at_most", number=0)


@rule("truth_of", "$be there <comparison> <counted>")
def _so_many(subject: Subject, comparison: Comparison, counted: Things) -> Question | None:
    return (count := _count(subject, counted)) and _bounded(subject, count, comparison)


@rule("truth_of", "($be|does) <amount> <comparison>")
def _bounded(subject: Subject, amount: Any, comparison: Comparison) -> Question | None:
    (test, figure), *more = comparison
    if more or test not in tree.BOUND_TESTS or not isinstance(amount, tree.Amounts) or isinstance(figure.number, str):
        return None
    factor = units.factor(figure.unit, tree.unit_of(amount)) if figure.unit else 1
    return tree.build_question("compare", of=amount, bound=test, number=figure.number * factor) if factor else None


@rule("truth_of", "$be there more <things> than <@things:others>")
@rule("truth_of", "$be there (fewer|less) <@things:others> than <things>")
def _more(subject: Subject, things: Things, others: Things) -> Question | None:
    if any(map(is_spatial, others.conditions + things.conditions)):  # "More A than B in C" may count both in C.
        return None
    amounts = [_count(subject, each) if things.plural and others.plural else _extent(each) for each in (things, others)]
    return tree.build_question("more", of=amounts[0], other=amounts[1]) if all(amounts) else None


@rule("question", "<things> [$lie] (in|on|within|inside|for) <@things:holder>")
def _first_in_each(subject: Subject, things: Things, holder: Things) -> Program | None:
    """ "the tallest tree in each plot". Each plot is then a zone."""
    if not (things.rank and holder.each and holder.subject.layer and holder.subject.has_area):
        return None
    return things.that(Filter("relate", {"relation": "inside", "anchor": tree.All(of=holder.node())})).sought()


@rule(
    "question",
    "[distinct|different|unique] <field> ($be there|exist|do (we|i) have)",
    "(distinct|different|unique) <field>",
)
def _kinds(subject: Subject, field: Measure) -> Question | None:
    return _grouped(subject, tree.CountOf(of=Things(subject).node()), field)


@rule("question", "<things> [,] (per|[grouped|broken down|split] by) <field>")
def _counts_by(subject: Subject, things: Things, field: Measure) -> Question | None:
    fair = things.plural and not (things.rank or field.numeric)
    return _grouped(subject, tree.CountOf(of=things.node()), field) if fair else None


@rule("question", "<field> , <amount> group by <field:again>")
def _grouped_in_sql(subject: Subject, field: Measure, amount: Question, again: Measure) -> Question | None:
    return _grouped(subject, amount, field) if field == again else None


@rule("question", "<things> (,|-) $what [<summary>] <measure>", "<things> <summary> <measure>")
@rule("question", "[<summary>] <measure> (,|-) <things> [only]")
def _tersely(subject: Subject, things: Things, measure: Measure, summary: str | None = None) -> Question | None:
    return _summary(subject, measure, summary, things)


@rule("question", "(do|does) <things> (add up|come|amount) to in <measure>")
def _adding_up(subject: Subject, things: Things, measure: Measure) -> Question | None:
    return _summary(subject, measure, "total", things)


@rule("question", "<brief> ['s] <measure>")
def _of_one(subject: Subject, brief: Things, measure: Measure) -> Question | None:
    return _summary(subject, measure, None, brief) if brief.named else None


@rule("question", "<things> [,] as a $share of <things:whole>")
def _share_of_them(subject: Subject, things: Things, whole: Things) -> Question | None:
    counts = [_count(subject, each) if each.plural else None for each in (things.that(*whole.conditions), whole)]
    return _as_share(subject, *counts)


@rule("ground", "<counted>")
def _ground(subject: Subject, counted: Things) -> Program:
    return counted.sought()


@rule(
    "question",
    "<brief> ($be|does) <other> $lie (in|on|within|inside)",
    "(in|on) (what|which) <brief> ($be|does) <other> $lie",
)
@rule("question", "<brief> does <other> belong to")
def _holder(subject: Subject, brief: Things, other: Things) -> Program | None:
    count = number_of(subject, other, "inside")
    return count and brief.that(Filter("where", {"value": count.value, "test": "over", "literal": 0})).sought()


@rule("question", "<brief> (do|does) <other> <contact> $at_all")
def _met(subject: Subject, brief: Things, other: Things, contact: Link) -> Program | None:
    lying = Filter("lying", {"contact": contact, "anchor": other.node()})
    return brief.that(lying).sought() if isinstance(contact, str) else None


@rule("question", "(in|on) (what|which) <brief> $be [there] <end> <other>")
def _where_most(subject: Subject, brief: Things, end: str, other: Things) -> Program | None:
    count = number_of(subject, other, None) if other.plural else None
    return count and replace(brief, rank=Rank(end, count.value)).sought()
