"""Numbers with their units, comparisons with them, and the adjectives that stand for a value, as "tall" does."""

import calendar
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from deixis.grammar.analysis.meanings import Condition, Filter, Measure, all_of, of_column, where
from deixis.grammar.analysis.patterns import Found, know, reader, rule, same, wordings
from deixis.grammar.analysis.subjects import Names, Subject
from deixis.grammar.words import lexicon as lex
from deixis.grammar.words.numbers import with_digits
from deixis.program import tree, units
from deixis.program.catalogue import ColumnFacts
from deixis.program.english import plural
from deixis.vocabulary import columns

_SCALES = {"k": 1e3, "thousand": 1e3, "million": 1e6, "mn": 1e6, "bn": 1e9, "billion": 1e9}
_FACTORS = units.METRES | {"mm": 0.001, "inch": 0.0254}
_LENGTHS = "height depth width length diameter elevation radius spread frontage setback girth span distance".split()
_MONTHS = {
    form: number
    for number, name in enumerate(
        "january february march april may june july august september october november december".split(), 1
    )
    for form in (name, name[:3])
}
BEGINNINGS = "built installed planted laid opened completed established drilled commissioned".split()
_YEARS = range(1500, 2201)
# For each kind of value: what its column may be called, the adjectives for much of it, and those for little.
_ADJECTIVES = (
    ("height", "tall high", "low short"), ("depth", "deep", "shallow"), ("width", "wide broad", "narrow"),
    ("diameter", "thick wide", "thin narrow"), ("length", "long", "short"), ("area", "large big", "small"),
    ("age", "old", "new young recent"), ("weight", "heavy", "light"), ("speed", "fast", "slow"),
    ("value price cost rate rent fee", "expensive valuable costly pricy", "cheap"), ("elevation", "high", "low"),
    ("slope", "steep", "flat"), ("population", "populous", ""),
)  # fmt: skip


@dataclass(frozen=True)
class Figure:
    """A number, or a date as text, with its unit if it has one. The unit of a year or a date is "date"."""

    number: float | str
    unit: str | None = None


Comparison = tuple[tuple[str, Figure], ...]
"""Tests that must all be passed."""


@dataclass(frozen=True)
class DegreeWords:
    """An adjective's value, and whether the adjective means much of it."""

    measure: Measure
    much: bool


@reader("number")
def _number(names: Names, at: int, subject: Subject) -> Iterator[Found]:
    text = names.text
    for _, stop in names.spans(6, at):
        word, *more = with_digits(text.plain(at, stop))
        word = str(lex.COUNTS[word]) if word in lex.COUNTS and word not in ("both", "pair", "couple") else word
        if not more and re.fullmatch(r"-?\d{0,15}\.?\d+", word):
            money = text.typed[: text.words[at].start].rstrip()[-1:] in ("$", "€", "£")
            scale = 1e6 if money and text[stop] == "m" else _SCALES.get(text[stop])
            yield (float(word) * scale, stop + 1) if scale else (float(word), stop)
            return


@reader("date")
def _date(names: Names, at: int, subject: Subject) -> Iterator[Found]:
    word = names.text.as_typed(at, at + 1) if at < len(names.text) else ""
    if re.fullmatch(r"\d{4}-\d\d-\d\d", word):
        yield Figure(word, "date"), at + 1
    elif re.fullmatch(r"\d{4}", word) and int(word) in _YEARS:
        yield Figure(int(word), "date"), at + 1


@reader("month")
def _month(names: Names, at: int, subject: Subject) -> Iterator[Found]:
    """ "March 2023", "1 June 2022" or "June 1, 2022", as its first and last day."""
    for _, stop in names.spans(4, at):
        words = [re.sub(r"(?<=\d)(st|nd|rd|th)$", "", word) for word in names.text.plain(at, stop)]
        said = " ".join(word for word in words if word not in (",", "of"))
        found = re.fullmatch(r"(?:(\d\d?) )?([a-z]{3,9})(?: (\d\d?))? ([12]\d{3})", said)
        if found and words[0] not in (",", "of") and (month := _MONTHS.get(found[2])):
            day, last = int(found[1] or found[3] or 0), calendar.monthrange(int(found[4]), month)[1]
            if day <= last:
                yield tuple(Figure(f"{found[4]}-{month:02}-{n:02}", "date") for n in (day or 1, day or last)), stop


@rule("when", "<tense> <month>")
def _by_month(subject: Subject, tense: str, month: tuple[Figure, Figure]) -> Comparison:
    if tense == "is":
        return ("at_least", month[0]), ("at_most", month[1])
    return ((tense, month[tense in ("over", "at_most")]),)


@rule("when", "(between|from) <month:low> (and|to|until) <month:high>")
def _months(subject: Subject, low: tuple[Figure, Figure], high: tuple[Figure, Figure]) -> Comparison:
    return ("at_least", low[0]), ("at_most", high[1])


@reader("decade")
def _decade(names: Names, at: int, subject: Subject) -> Iterator[Found]:
    if re.fullmatch(r"[12]\d[1-9]0s", names.text[at]):
        start = int(names.text[at][:4])
        yield (("at_least", Figure(start, "date")), ("under", Figure(start + 10, "date"))), at + 1


_OTHER_UNITS = {
    form: unit for word, unit in columns.OTHER_UNITS.items() for form in (word, plural(word)) if word != "in"
}
wordings("unit", units.SPELLINGS | _OTHER_UNITS | {"percent": "%"})
_PARTS = {"half": 2, "third": 3, "quarter": 4, "fifth": 5, "tenth": 10}
wordings("fraction", {"half": 50} | {
    f"{count} {part}{'s' * (n > 1)}": 100 * n / whole for part, whole in _PARTS.items()
    for count, n in (("a", 1), ("one", 1), ("two", 2), ("three", 3), ("four", 4), ("nine", 9)) if n < whole
})  # fmt: skip
wordings("bound", lex.table(
    over="more than, greater than, higher than, larger than, bigger than, over, above, exceeding, exceeds, exceed, "
    "in excess of, upwards of, >",
    under="less than, fewer than, lower than, smaller than, under, below, <",
    at_least="at least, no less than, no fewer than, a minimum of, minimum, >=, greater than or equal to",
    at_most="at most, no more than, no larger than, no higher than, no greater than, no further than, "
    "no farther than, not more than, "
    "a maximum of, maximum, up to, <=, less than or equal to",
))  # fmt: skip
wordings("onward", lex.table(
    at_least="or more, or greater, or higher, or above, or over, or larger, or bigger, and above, and over, and up, "
    "+, plus, or later, or after, onwards, onward",
    at_most="or less, or fewer, or lower, or below, or under, or smaller, and below, and under, or earlier, or before",
))  # fmt: skip
know([*_SCALES, *_MONTHS])
wordings("equality", lex.table(**{"is": "=, exactly, equal to, equals, only, just", "is_not": "!=, not equal to"}))
wordings("tense", lex.table(
    under="before, prior to, earlier than, pre, predate, predates, predating", over="after, later than, post",
    at_least="since, in or after, on or after",
    at_most="until, by, in or before, on or before, no later than", **{"is": "in, during, on"},
))  # fmt: skip


@rule("figure", "<number> [<unit>]")
def _figure(subject: Subject, number: float, unit: str | None = None) -> Figure:
    return Figure(number, unit)


@rule("figure", "<fraction> [of] a <unit>", "<fraction>", "a <unit>")
def _part(subject: Subject, fraction: float = 100, unit: str | None = None) -> Figure:
    return Figure(fraction / 100, unit) if unit else Figure(fraction, "%")


same("figure", "<date>")
wordings("scale", _SCALES)
rule("figure", "a <scale>")(lambda subject, scale: Figure(scale))


@rule("comparison", "<bound:one> <figure:low> (and|but) <bound:other> <figure:high>")
@rule("comparison", "between <figure:low> and <figure:high>", "[from] <figure:low> to <figure:high>")
@rule("when", "between <date:low> and <date:high>", "[from|in] <date:low> (to|through|until) <date:high>")
def _range(subject: Subject, low: Figure, high: Figure, one: str = "at_least", other: str = "at_most") -> Comparison:
    return (one, replace(low, unit=low.unit or high.unit)), (other, high)


@rule("comparison", "<figure> <onward:test>", "<bound:test> <figure>", "[<equality:test>] <figure>")
@rule("when", "[in|from] <date:figure> <onward:test>", "[from] <tense:test> [year] <date:figure>")
def _bounded(subject: Subject, figure: Figure, test: str = "is") -> Comparison:
    return ((test, figure),)


@rule("comparison", "<number> <onward> <unit>")
def _open_ended(subject: Subject, number: float, onward: str, unit: str) -> Comparison:
    return ((onward, Figure(number, unit)),)


same("when", "[in|from|during] <decade>")


_OVER_HALF = (("over", Figure(50, "%")),)


@reader("portion")
def _most(names: Names, at: int, subject: Subject) -> Iterator[Found]:
    """ "Most of it" is over half, but "the most" is an order."""
    if names.text.plain(at, at + 2) == ["most", "of"] and not names.text.words[at].definite:
        yield _OVER_HALF, at + 1


rule("portion", "[a] (majority|bulk|greater part)")(lambda subject: _OVER_HALF)
same("portion", "<comparison>")


def is_time(column: ColumnFacts | None) -> bool:
    """Whether a column holds dates or years."""
    if column is None or not column.span:
        return False
    return column.kind == "date" or (column.span[1] in _YEARS and column.span[0] > 1000) or _is_called(column, "year")


def _is_called(column: ColumnFacts, *words: str) -> bool:
    return any(columns.columns_named([word], [column]) for word in words)


def _in_own_unit(figure: Figure, measure: Measure) -> float | str | None:
    """A figure in the unit of a value; None if it cannot be one of its values."""
    column, said = measure.column, figure.unit
    own = columns.unit_of(column) if column else measure.value.unit
    if said == "date" or isinstance(figure.number, str):
        return (
            figure.number
            if is_time(column) and (not isinstance(figure.number, str) or (column and column.kind == "date"))
            else None
        )
    if said is None or said == own:
        return figure.number
    if own is None and column:  # A column with no unit is taken to be in the one that was said, if that is likely.
        needs = _LENGTHS if said in _FACTORS else ["area", "size"] if said in units.SQUARE_METRES else None
        foreign = said in ("ft", "yd", "mi", "km", "ft2", "mi2", "km2", "ha", "acre") or (
            said == "year" and is_time(column)
        )
        return figure.number if not foreign and (needs is None or _is_called(column, *needs)) else None
    factor = _FACTORS[said] / _FACTORS[own] if said in _FACTORS and own in _FACTORS else units.factor(said, own)
    return float(f"{figure.number * factor:.12g}") if factor else None


def passes(measure: Measure | None, comparison: Comparison) -> Condition | None:
    """The condition that a value passes a comparison, if the two can be compared."""
    if measure is None or measure.owner or not measure.ordered:
        return None
    value, parts = measure.value, []
    for test, figure in comparison:
        number = _in_own_unit(replace(figure, unit=figure.unit or measure.unit), measure)
        exact = measure.column or value.unit == "count" or number == 0 or (value.unit, number) == ("%", 100)
        if number is None or (test in ("is", "is_not") and not exact):
            return None
        if isinstance(value, tree.SizeOf) and value.dimension in ("area", "length") and test in tree.BOUND_TESTS:
            test = "under" if test == "at_most" and len(comparison) > 1 else test
            parts.append(Filter("sized", {"bound": test, "number": number, "unit": value.unit}))
        else:
            parts.append(where(value, test, number))
    return all_of(*parts)


def beginning(subject: Subject) -> Measure | None:
    """The one column that says when its features began, whether they were built, laid or planted."""
    times = [each for each in subject.columns if is_time(each)]
    found = [each for each in times if _is_called(each, *BEGINNINGS) or columns.parts_of(each) in (["year"], ["yr"])]
    return of_column(found[0]) if len(found) == 1 else None


def size_of(subject: Subject, dimension: str) -> Measure | None:
    """A dimension of a subject's shapes, if they have it."""
    has = subject.has_area or (dimension == "length" and subject.linear)
    return Measure(tree.SizeOf.model_validate({"dimension": dimension})) if has else None


def _measures(subject: Subject, called: str) -> list[DegreeWords]:
    """The values that a kind of adjective may mean. The length of a line and an area are those of the shape."""
    found = [each for each in subject.columns if each.kind == "number" and _is_called(each, *called.split())]
    found = [each for each in found if len(columns.parts_of(each)) == 1] or found
    if called == "area" or (called == "length" and subject.linear) or (called in ("length", "width") and not found):
        return [DegreeWords(size, much=True)] if (size := size_of(subject, called)) else []
    if called == "age" and not found:
        times = [each for each in subject.columns if is_time(each)]
        began = [each for each in times if _is_called(each, *BEGINNINGS)]
        return [DegreeWords(of_column(each), much=False) for each in began or times]
    return [DegreeWords(of_column(each), much=True) for each in found]


def _forms(adjective: str, ending: str) -> list[str]:
    """The ways in which an ending could be put on an adjective."""
    bases = (adjective, adjective + adjective[-1], adjective[:-1] + "i", adjective.removesuffix("e"))
    return [base + ending for base in bases] if ending else [adjective]


def _degree_reader(symbol: str, ending: str, more: str, less: str) -> None:
    know(
        form for _, much, little in _ADJECTIVES for each in f"{much} {little}".split() for form in _forms(each, ending)
    )

    @reader(symbol)
    def read(names: Names, at: int, subject: Subject) -> Iterator[Found]:
        helped = names.text[at] in (more, less) and bool(ending)
        word, stop = names.text[at + helped], at + helped + 1
        for called, much, little in _ADJECTIVES:
            for adjective in (much + " " + little).split():
                if word in _forms(adjective, "" if helped else ending):
                    if len(found := _measures(subject, called)) > 1:
                        names.doubt(word, [each.measure.column.name for each in found if each.measure.column])
                    elif found:
                        flips = (adjective not in much.split()) != (helped and names.text[at] == less)
                        yield replace(found[0], much=found[0].much != flips), stop
                    if found:
                        return


_degree_reader("adjective", "", "", "")
_degree_reader("comparative", "er", "more", "less")
_degree_reader("superlative", "est", "most", "least")
