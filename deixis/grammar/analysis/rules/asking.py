"""Whole requests: a list of features, a number, a value for each, or yes and no."""

from dataclasses import replace
from typing import Any

from deixis.grammar.analysis.meanings import Filter, Measure, Rank, Referent
from deixis.grammar.analysis.patterns import define, rule, same
from deixis.grammar.analysis.rules.amounts import count_of, summary_of
from deixis.grammar.analysis.rules.having import number_of
from deixis.grammar.analysis.rules.measures import summed
from deixis.grammar.analysis.rules.overlays import Link
from deixis.grammar.analysis.subjects import Subject
from deixis.program import tree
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
def _features(subject: Subject, counted: Referent) -> Program | None:
    """ "Parcel area" and "tree cover" ask for a number, so they are taken as features only if nothing else fits."""
    return None if counted.ground else counted.sought()


@rule(
    "question",
    "<amount> $exist [,] $per <field> [of <noun>]",
    "(for (each|every)|per|by) <field> [,] $command $what <amount>",
)
@rule("question", "<amount> [$be there] of each <field>", "<amount> group by <field>")
def _grouped(subject: Subject, amount: Question, field: Measure, noun: Referent | None = None) -> Question | None:
    lists = getattr(amount, "summary", "") == "each" or not isinstance(amount, tree.Amounts)
    kinds = field.column and (field.column.kind != "number" or len(field.column.values) < 20)
    return tree.build_question("grouped", of=amount, value=field.value) if kinds and not lists else None


@rule("question", "<measure>")
def _of_each(subject: Subject, measure: Measure) -> Question | None:
    return summed(measure, measure.owner, "each") if measure.owner and measure.owner.each else None


@rule("each", "(for|in|within) <things>")
def _each(subject: Subject, things: Referent) -> Referent | None:
    return things if things.each else None


@rule("question", "for all <things> [,] $command $what <measure>")
@rule("question", "for [all] <things> [,] $command $what <measure> (in|on|of|for) each [one]")
def _for_all(subject: Subject, things: Referent, measure: Measure) -> Question | None:
    return _for_each(subject, things, measure)


@rule("question", "(for|among|across) <things> [,] $command $what [<summary>] <measure>")
def _for_them(subject: Subject, things: Referent, measure: Measure, summary: str | None = None) -> Question | None:
    return None if things.each else summary_of(subject, measure, summary, things)


@rule("each", "(per|[grouped|broken down|split|<noun>] by) <things>", "on a per <things> basis")
def _per(subject: Subject, things: Referent, noun: Referent | None = None) -> Referent | None:
    return None if things.definite or things.plural or things.rank or things.named else replace(things, each=True)


@rule("question", "[a] <each> [,] $command $what [total] <measure> $exist", "[total] <measure> $exist [,] <each>")
def _for_each(subject: Subject, each: Referent, measure: Measure) -> Question | None:
    return None if measure.owner else summed(measure, each, "each")


@rule("question", "<other> [<link>] [,] <each>", "<each> [,] [count] <other> [<link>]")
def _count_for_each(subject: Subject, other: Referent, each: Referent, link: Link | None = None) -> Question | None:
    return (count := number_of(subject, other, link)) and summed(count, each, "each") if other.plural else None


@rule("question", "<other> $lie within <metres:link> of <things:each>")
def _count_around_each(subject: Subject, other: Referent, link: float, each: Referent) -> Question | None:
    return _count_for_each(subject, other, each, link) if each.each else None


@rule(
    "question",
    "<measure> [,] (one by one|individually|separately|respectively|for each|each|per <noun>|<noun> by <noun:again>)",
)
def _one_by_one(
    subject: Subject, measure: Measure, noun: Referent | None = None, again: Referent | None = None
) -> Question | None:
    return (
        summed(measure, measure.owner, "each")
        if measure.owner and (measure.owner.plural or measure.owner.each)
        else None
    )


@rule("question", "<things> [,] $beside (its|their) <measure>")
def _with_their(subject: Subject, things: Referent, measure: Measure) -> Question | None:
    return _for_each(subject, things, measure)


@rule("question", "<things> [,] $beside <measure> [(for|in|of) each [one]]")
def _with_value(subject: Subject, things: Referent, measure: Measure) -> Question | None:
    """ "the fields, with the number of shrubs in each". Without "their", a column would be a condition."""
    listed = isinstance(measure.value, tree.NumberOf | tree.InIt | tree.DistanceTo | tree.SizeOf)
    return _for_each(subject, things, measure) if listed and (things.plural or things.each) else None


@rule("question", "<measure> [,] (in (total|all)|altogether|total|combined|all together|between them)")
def _in_total(subject: Subject, measure: Measure) -> Question | None:
    return summary_of(subject, measure, "total")


same("question", "<amount> $exist")


@rule("question", "buffer <things> by <metres> $then $number <other> [$lie (inside|within|in) [it|each|that|buffer]]")
def _buffered(subject: Subject, things: Referent, metres: float, other: Referent) -> Question | None:
    if things.each:
        return (count := number_of(subject, other, metres)) and summed(count, things, "each")
    return count_of(other.subject, other.that(Filter("within", {"metres": metres, "anchor": things.node()})))


@rule("question", "<amount:part> [,] as a $share of <@amount:whole>")
def _as_share(subject: Subject, part: Any, whole: Any) -> Question | None:
    fair = all(
        isinstance(each, tree.CountOf | tree.Area) or getattr(each, "summary", "") == "total" for each in (part, whole)
    )
    return tree.Ratio(of=part, other=whole) if fair else None


@rule("question", "<things> [$lie] (in|on|within|inside|for) <@things:holder>")
def _first_in_each(subject: Subject, things: Referent, holder: Referent) -> Program | None:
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
    return _grouped(subject, tree.CountOf(of=Referent(subject).node()), field)


@rule("question", "<things> [,] (per|[grouped|broken down|split] by) <field>")
def _counts_by(subject: Subject, things: Referent, field: Measure) -> Question | None:
    fair = things.plural and not (things.rank or field.numeric)
    return _grouped(subject, tree.CountOf(of=things.node()), field) if fair else None


@rule("question", "<field> , <amount> group by <field:again>")
def _grouped_in_sql(subject: Subject, field: Measure, amount: Question, again: Measure) -> Question | None:
    return _grouped(subject, amount, field) if field == again else None


@rule("question", "<things> (,|-) $what [<summary>] <measure>", "<things> <summary> <measure>")
@rule("question", "[<summary>] <measure> (,|-) <things> [only]")
def _tersely(subject: Subject, things: Referent, measure: Measure, summary: str | None = None) -> Question | None:
    return summary_of(subject, measure, summary, things)


@rule("question", "(do|does) <things> (add up|come|amount) to in <measure>")
def _adding_up(subject: Subject, things: Referent, measure: Measure) -> Question | None:
    return summary_of(subject, measure, "total", things)


@rule("question", "<brief> ['s] <measure>")
def _of_one(subject: Subject, brief: Referent, measure: Measure) -> Question | None:
    if brief.each:
        return _for_each(subject, brief, measure)
    return summary_of(subject, measure, None, brief) if brief.named else None


@rule("question", "<things> [,] as a $share of <things:whole>")
def _share_of_them(subject: Subject, things: Referent, whole: Referent) -> Question | None:
    counts = [count_of(subject, each) if each.plural else None for each in (things.that(*whole.conditions), whole)]
    return _as_share(subject, *counts)


@rule("ground", "<counted>")
def _ground(subject: Subject, counted: Referent) -> Program:
    return counted.sought()


@rule(
    "question",
    "<brief> ($be|does) <other> $lie (in|on|within|inside)",
    "(in|on) (what|which) <brief> ($be|does) <other> $lie",
)
@rule("question", "<brief> does <other> belong to")
def _holder(subject: Subject, brief: Referent, other: Referent) -> Program | None:
    count = number_of(subject, other, "inside")
    return count and brief.that(Filter("where", {"value": count.value, "test": "over", "literal": 0})).sought()


@rule("question", "<brief> (do|does) <other> <contact> $at_all")
def _met(subject: Subject, brief: Referent, other: Referent, contact: Link) -> Program | None:
    lying = Filter("lying", {"contact": contact, "anchor": other.node()})
    return brief.that(lying).sought() if isinstance(contact, str) else None


@rule("question", "(in|on) (what|which) <brief> $be [there] <end> <other>")
def _where_most(subject: Subject, brief: Referent, end: str, other: Referent) -> Program | None:
    count = number_of(subject, other, None) if other.plural else None
    return count and replace(brief, rank=Rank(end, count.value)).sought()
