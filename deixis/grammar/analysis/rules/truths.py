"""Questions that are answered with yes or no."""

from typing import Any

from deixis.grammar.analysis.meanings import Condition, Filter, Referent, is_spatial
from deixis.grammar.analysis.patterns import rule
from deixis.grammar.analysis.rules.amounts import count_of, extent_of
from deixis.grammar.analysis.rules.attributes import is_one_of
from deixis.grammar.analysis.rules.figures import Comparison
from deixis.grammar.analysis.subjects import Cell, Subject
from deixis.program import tree, units
from deixis.program.tree import Question


@rule("truth_of", "($be|does|if|whether) (any|some) [$part] of <anchor> [$be] $lie $inside <other>")
@rule("truth_of", "(do|if|whether) <anchor> and <other> (intersect|cross|touch|meet|overlap) [each other] $at_all")
def _meet(subject: Subject, anchor: Referent, other: Referent) -> Question | None:
    touching = Filter("lying", {"contact": "touching", "anchor": other.node()})
    return _holds(subject, anchor, touching) if anchor.one else None


@rule("truth_of", "[if|whether] ($be there|there $be|do (we|i) have|have (we|i) [got]) <counted>", "any <counted>")
@rule("truth_of", "($be|do|does|if|whether) any [of] <counted>")
def _exists(subject: Subject, counted: Referent) -> Question | None:
    return None if counted.each or (counted.rank and not counted.later) else tree.Exists(of=counted.node())


@rule("truth_of", "($be|do|does|if|whether) any [one] of <anchor> <conditions>")
def _holds_of_any(subject: Subject, anchor: Referent, conditions: Condition) -> Question | None:
    return _exists(subject, anchor.of_which(conditions))


@rule(
    "truth_of",
    "($be|does) (all|whole|entirety) of <anchor> $lie $inside <other>",
    "does <other> cover all [of] <anchor>",
)
def _all_in(subject: Subject, anchor: Referent, other: Referent) -> Question | None:
    return (
        _holds(subject, anchor, Filter("lying", {"contact": "wholly_inside", "anchor": other.node()}))
        if anchor.one
        else None
    )


@rule("truth_of", "($be|do) <cell:one> and <cell:other> ($adjoin|touching|touch) [each other]")
@rule("truth_of", "($be|do) <noun> <cell:one> and <cell:other> ($adjoin|touching|touch) [each other]")
def _adjoin(subject: Subject, one: Cell, other: Cell, noun: Referent | None = None) -> Question | None:
    first, second = (Referent(subject).that(is_one_of((cell,))) for cell in (one, other))
    return tree.Exists(of=first.that(Filter("lying", {"contact": "touching", "anchor": second.node()})).node())


@rule("truth_of", "$be there [a|any] overlap between <anchor> and <other>", "do [any] <anchor> and <other> overlap")
def _overlap(subject: Subject, anchor: Referent, other: Referent) -> Question | None:
    return _exists(subject, anchor.that(Filter("lying", {"contact": "overlapping", "anchor": other.node()})))


@rule("truth_of", "($be|do|does|if|whether) <anchor> <conditions>")
def _holds(subject: Subject, anchor: Referent, conditions: Condition) -> Question | None:
    if anchor.one or not (anchor.plural or anchor.each):
        return tree.Exists(of=conditions.on(anchor.measured(), tree.Select(noun=subject.noun)))
    return _holds_of_all(subject, anchor, conditions) if anchor.each or anchor.definite or anchor.named else None


@rule("truth_of", "($be|do|if|whether) all [of] <anchor> <conditions>")
def _holds_of_all(subject: Subject, anchor: Referent, conditions: Condition) -> Question:
    base = tree.Select(noun=subject.noun)
    failing = tree.And(of=anchor.node(), other=tree.Not(of=conditions.on(base, base)))
    return tree.Compare(of=tree.CountOf(of=failing), bound="at_most", number=0)


@rule("truth_of", "$be there <comparison> <counted>")
def _so_many(subject: Subject, comparison: Comparison, counted: Referent) -> Question | None:
    return (count := count_of(subject, counted)) and _bounded(subject, count, comparison)


@rule("truth_of", "($be|does) <amount> <comparison>")
def _bounded(subject: Subject, amount: Any, comparison: Comparison) -> Question | None:
    (test, figure), *more = comparison
    if more or test not in tree.BOUND_TESTS or not isinstance(amount, tree.Amounts) or isinstance(figure.number, str):
        return None
    factor = units.factor(figure.unit, tree.unit_of(amount)) if figure.unit else 1
    return tree.build_question("compare", of=amount, bound=test, number=figure.number * factor) if factor else None


@rule("truth_of", "$be there more <things> than <@things:others>")
@rule("truth_of", "$be there (fewer|less) <@things:others> than <things>")
def _more(subject: Subject, things: Referent, others: Referent) -> Question | None:
    if any(map(is_spatial, others.conditions + things.conditions)):  # "More A than B in C" may count both in C.
        return None
    amounts = [
        count_of(subject, each) if things.plural and others.plural else extent_of(each) for each in (things, others)
    ]
    return tree.build_question("more", of=amounts[0], other=amounts[1]) if all(amounts) else None
