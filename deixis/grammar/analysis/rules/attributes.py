"""Conditions on columns and other values, in plain English or as in SQL."""

import re
from collections.abc import Iterator
from dataclasses import replace

from deixis.grammar.analysis.meanings import Condition, Measure, Referent, any_of, of_column, where
from deixis.grammar.analysis.patterns import Found, define, reader, rule, same, wordings
from deixis.grammar.analysis.rules.figures import Comparison, DegreeWords, Figure, beginning, is_time, passes, size_of
from deixis.grammar.analysis.subjects import Cell, Names, Subject
from deixis.grammar.words import lexicon as lex
from deixis.program import cells, tree, units
from deixis.program.catalogue import ColumnFacts
from deixis.vocabulary.columns import columns_named, unit_of, values_named

_FAR_BOUND = re.compile(r"(and|but) (not? more than|less than|under|at most) \S+ \w+ (away )?from\b")
define(
    be="(is|are|was|were|be|been|being)",
    equals="[$be|=|,|equals|[$be] equal to|[$be] set to|of|as|by|for|with|in|on|from|to]",
    deemed="(class~|classified|list~|mark~|record~|label~|labelled|tag~|designate~|flag~|rated|graded|coded|"
    "categorised|categorized|registered|certified|described|identified|reported|considered|deemed) [as|for]",
    holds="(grow~|handle~|store~|storing|carry|carries|carrying|serve~|sell~|produce~|offer~|keep~|house~|use~|"
    "supply|supplies|supplying|accommodate~|host~)",
    called="(of (type|kind|class)|type|$deemed|(use~|serve~|farmed|managed|held|kept|run) (as|for)|$holds|"
    "(run~|powered|fuelled|fueled) (on|by)|"
    "(made|built|constructed) (of|from|with|in|out of)|(plant~|sown|stocked|cropped) (with|to|in)|named|called|"
    "(clad|faced|surfaced|roofed|lined|finished|filled) (in|with)|dominated by|"
    "(own~|run|manage~|operate~|held|maintained|occupied|leased|rented|farmed|made|supplied|used) by|"
    "(belong~|leased|let|rented|assigned|allocated|devoted|dedicated|given over|down|registered) to|"
    "(reserved|set aside|intended|meant) for|for|in|on|under|of)",
    fitting="(status|installed|fitted|system|supply|connection|hookup|hook up|access|certificate|certification|"
    "on (file|record)|in place)",
    joint="([,] (or|and|nor) [by|of|as|for|to|from]|,|/) [a]",
    sort="(type|types|kind|class|category|status|code|material)",
    blank="(null|empty|blank|missing|unknown|not (recorded|known|set))",
)
Cells = tuple[Cell, ...]
wordings("likeness", lex.table(
    contains="contains, containing, includes", starts_with="starts with, starting with, begins with, beginning with",
    ends_with="ends with, ending with, ends in, ending in",
))  # fmt: skip


@reader("column")
def _column(names: Names, at: int, subject: Subject) -> Iterator[Found]:
    for span in names.spans(4, at):
        if len(found := names.columns(subject, span)) > 1:
            names.doubt(names.text.as_typed(*span), [column.name for column in found])
        elif found:
            yield of_column(found[0]), span[1]


@reader("rival")
def _rival(names: Names, at: int, subject: Subject) -> Iterator[Found]:
    """Each of the columns that some words fit equally, as "sold" fits a date and a price. What follows must decide."""
    for span in names.spans(2, at):
        if len(found := names.columns(subject, span)) > 1:
            yield found, span[1]


@rule("test", "<rival> <when>", "<rival> (for|at) <comparison>")
def _decided(
    subject: Subject, rival: list[ColumnFacts], when: Comparison | None = None, comparison: Comparison = ()
) -> Condition | None:
    fit = [column for column in rival if column.span and is_time(column) == bool(when)]
    return passes(of_column(fit[0]), when or comparison) if len(fit) == 1 else None


@rule("test", "<rival> $equals [a] <lones>", "[a] <lones> <rival>")
def _decided_by_value(subject: Subject, rival: list[ColumnFacts], lones: Cells) -> Condition | None:
    return is_one_of(lones) if lones[0].column in rival else None


@rule("field", "<column> $sort", "$sort of <column>")
def _kind_of(subject: Subject, column: Measure) -> Measure | None:
    return column if column.column and column.column.kind in ("text", "yes_no") else None


same("field", "<column>", "(number|count) of <column>", "<column> count")


@rule("field", "<column> (value|values|rating|score|figure|figures|amount|level)")
def _figure_of(subject: Subject, column: Measure) -> Measure:
    return column


@reader("cell")
def _cell(names: Names, at: int, subject: Subject) -> Iterator[Found]:
    """A value beside the name of its column."""
    return ((cell, stop) for (start, stop), found in names.cells(subject).items() if start == at for cell in found)


@reader("lone")
def _lone(names: Names, at: int, subject: Subject) -> Iterator[Found]:
    """A value that has to say by itself which column it is of."""
    for span, found in names.cells(subject).items():
        a_class = span in names.nouns and names.nouns[span].layer is subject.layer
        if span[0] == at and not names.is_small(span) and not a_class:
            if len(found) > 1:
                names.doubt(names.text.as_typed(*span), [f"{cell.column.name} = '{cell.value}'" for cell in found])
            else:
                yield found[0], span[1]


@rule("cells", "<cell:first> [$joint <cells:rest>]")
@rule("lones", "<lone:first> [$joint <cells:rest>]")
def _listed(subject: Subject, first: Cell, rest: Cells = ()) -> Cells | None:
    return (first, *rest) if all(cell.column is first.column for cell in rest) else None


def is_one_of(listed: Cells) -> Condition:
    """The condition that a column holds one of these values."""
    return any_of([where(tree.Column(name=cell.column.name), "is", cell.value) for cell in listed])


@rule(
    "test",
    "<field> $equals [either] [a] <cells>",
    "<field> [$be] in \\( <cells> \\)",
    "[[fall~] $called] [a] <cells> <field>",
)
@rule("test", "[a] <cells> (as|for|$be) [a|its|their] <field>")
@rule("prefix", "<cells> <field>", "<field> <cells>")
def _has_value(subject: Subject, field: Measure, cells: Cells) -> Condition | None:
    return is_one_of(cells) if field.column is cells[0].column else None


@rule("test", "[of a] <field> ([$be] (not|neither|other than) [equal to|as]|!=) [a] <cells>")
@rule("test", "<field> [$be] not in \\( <cells> \\)")
def _has_other_value(subject: Subject, field: Measure, cells: Cells) -> Condition | None:
    return is_one_of(cells).opposite() if field.column is cells[0].column else None


@rule("test", "[$called] [either] [a] <lones> [$sort|built|framed|clad|surfaced|owned|lined|ones|<noun>]")
@rule("prefix", "<lones> [$sort|'s|owned|run|operated|framed|frame|built|clad|surfaced|based|only]")
def _is_value(subject: Subject, lones: Cells, noun: Referent | None = None) -> Condition:
    return is_one_of(lones)


@reader("flag")
def _flag(names: Names, at: int, subject: Subject) -> Iterator[Found]:
    """A column of yes and no, as in "irrigated", or the opposite of it or of a value, as in "unpaved"."""
    for measure, stop in _column(names, at, subject):
        if measure.column.kind == "yes_no":
            yield where(measure.value, "is", "yes"), stop
    for prefix in ("un", "non"):
        if names.text[at].startswith(prefix) and not names.columns(subject, (at, at + 1)):
            bare = names.text[at].removeprefix(prefix)
            if len(found := columns_named([bare], subject.columns)) == 1 and found[0].kind == "yes_no":
                yield where(tree.Column(name=found[0].name), "is", "no"), at + 1
            denied = [(column, value) for column in subject.columns for value in values_named(bare, column)]
            if len(denied) == 1 and len(bare) > 3 and (at, at + 1) not in names.cells(subject):
                yield where(tree.Column(name=denied[0][0].name), "is_not", denied[0][1]), at + 1


@reader("truth")
def _truth(names: Names, at: int, subject: Subject) -> Iterator[Found]:
    if at < len(names.text) and (truth := cells.as_truth(names.text.as_typed(at, at + 1))) is not None:
        yield "yes" if truth else "no", at + 1


@reader("quoted")
def _quoted(names: Names, at: int, subject: Subject) -> Iterator[Found]:
    if names.text.is_quoted(at):
        yield names.text.as_typed(at, at + 1), at + 1


@rule("test", "<field> [$be] [<equality>|,|set to] <truth>", "$deemed <truth> (for|on|under) <field>")
def _flagged(subject: Subject, field: Measure, truth: str, equality: str = "is") -> Condition | None:
    return where(field.value, equality, truth) if field.column and field.column.kind == "yes_no" else None


same("test", "[$deemed|(equipped|fitted|served|provided) (with|by) [a]|connected to|on] <flag> [$fitting]")
same("prefix", "[certified] <flag>")


@rule("test", "(missing|lack~) [a] <flag>")
def _lacking(subject: Subject, flag: Condition) -> Condition:
    return flag.opposite()


@rule("test", "<field> [$be] $blank", "[a] $blank [a] <field>", "no (recorded|known) <field>")
@rule("test", "no <field> (recorded|listed|given|on record)")
def _blank(subject: Subject, field: Measure) -> Condition:
    return where(field.value, "empty")


@rule("test", "<field> [$be] (not (null|empty|blank|missing)|known|recorded)", "[a] (known|recorded) <field>")
def _filled(subject: Subject, field: Measure) -> Condition:
    return where(field.value, "not_empty")


@rule("item", "[a|any] <column>")
def _has_any(subject: Subject, column: Measure) -> Condition | None:
    """ "with a name", "with fireplaces". Where a column can say "none" or 0, that is not having any."""
    facts = column.column
    if facts is None or facts.kind == "yes_no":
        return None
    if facts.span and facts.span[0] == 0 and not facts.has_gaps:
        return where(column.value, "over", 0)
    none = [value for value in facts.values[:100] if cells.folded(value) in ("none", "no", "0", "n/a", "unknown")]
    if none:
        return None if facts.has_gaps or len(none) > 1 else where(column.value, "is_not", none[0])
    return where(column.value, "not_empty")


@rule("test", "<field> [that] <likeness> <quoted>")
def _alike(subject: Subject, field: Measure, likeness: str, quoted: str) -> Condition | None:
    return where(field.value, likeness, quoted) if quoted else None


@rule("test", "<field> (like|ilike) <quoted>")
def _like(subject: Subject, field: Measure, quoted: str) -> Condition | None:
    test = {(True, True): "contains", (False, True): "starts_with", (True, False): "ends_with", (False, False): "is"}
    bare = quoted.strip("%")
    fair = bare and "%" not in bare and "_" not in bare
    return where(field.value, test[quoted.startswith("%"), quoted.endswith("%")], bare) if fair else None


@rule(
    "test",
    "<field> [$be|$be last|date|year] <when>",
    "(last|first|originally) <field> <when>",
    "(dating|date~) [back] <when>",
)
@rule("test", "<when>")
@rule("prefix", "<when> [<field>]")
def _dated(subject: Subject, when: Comparison, field: Measure | None = None) -> Condition | None:
    times = [of_column(column) for column in subject.columns if is_time(column)]
    return passes(field or (times[0] if len(times) == 1 else None), when)


@rule("test", "(built|constructed|erected|put up|installed|laid|completed|established) <when>")
def _begun(subject: Subject, when: Comparison) -> Condition | None:
    return passes(beginning(subject), when)


@rule(
    "test",
    "<measure> [$be [of|at]|of|at|for|,|that [$be]|totalling|totaling|come~ to|add~ up to] <comparison>",
    "<comparison> [of|in] <measure>",
)
def _compared(subject: Subject, measure: Measure, comparison: Comparison) -> Condition | None:
    return passes(measure, comparison)


@rule("test", "<measure> [$be] not <comparison>")
def _not_compared(subject: Subject, measure: Measure, comparison: Comparison) -> Condition | None:
    return (held := passes(measure, comparison)) and held.opposite()


@rule("test", "<comparison> <column> (high|tall)", "<comparison> <column>")
@rule("prefix", "<comparison> <column>")
def _so_many(subject: Subject, comparison: Comparison, column: Measure) -> Condition | None:
    return passes(column, comparison)


@rule("test", "<figure> <measure> <onward>")
def _so_many_or_more(subject: Subject, figure: Figure, measure: Measure, onward: str) -> Condition | None:
    return passes(measure, ((onward, figure),))


@rule("test", "(multi|multiple|several) <column>")
@rule("prefix", "multi <column>")
def _several(subject: Subject, column: Measure) -> Condition | None:
    return passes(column, (("over", Figure(1)),))


@rule("test", "(single|one) <column>")
@rule("prefix", "single <column>")
def _single(subject: Subject, column: Measure) -> Condition | None:
    return passes(column, (("is", Figure(1)),))


@rule("figures", "<figure> [(,|or|, or) <figures>]")
def _figures(subject: Subject, figure: Figure, figures: tuple[Figure, ...] = ()) -> tuple[Figure, ...]:
    return figure, *figures


@rule("test", "<column> in \\( <figures> \\)", "<column> [$be|=|of] <figures>", "<figures> <column>")
@rule("prefix", "<figures> <column>")
def _among(subject: Subject, column: Measure, figures: tuple[Figure, ...]) -> Condition | None:
    tests = [test for figure in figures if (test := passes(column, (("is", figure),)))]
    return any_of(tests) if len(tests) == len(figures) else None


@rule("test", "<measure:one> [$be] <bound> [its|their] <measure:other>")
def _against(subject: Subject, one: Measure, bound: str, other: Measure) -> Condition | None:
    fair = one.numeric and other.numeric and not (one.owner or other.owner) and one.value.unit == other.value.unit
    return where(tree.Combine(value=one.value, sign="minus", by=other.value), bound, 0) if fair else None


wordings("middle", {"average": "mean", "mean": "mean", "median": "median"})


@rule("yardstick", "<middle> [for|of] [<anchor>]", "[that of|any|every|all] <anchor>")
def _yardstick(subject: Subject, middle: str = "", anchor: Referent | None = None) -> tuple[str, Referent] | None:
    return (middle, anchor or Referent(subject)) if middle or (anchor and anchor.one) else None


@rule("test", "<measure> [$be] <bound> <yardstick>")
def _against_others(
    subject: Subject, measure: Measure, bound: str, yardstick: tuple[str, Referent]
) -> Condition | None:
    """ "height above the average", "value higher than that of P-14"."""
    summary, others = yardstick
    if measure.owner or not measure.numeric:
        return None
    among = {"anchor": replace(others, definite=False).node(), "summary": summary or "mean", "value": measure.value}
    return where(tree.Combine(value=measure.value, sign="minus", by=tree.Among.model_validate(among)), bound, 0)


@rule("test", "<comparative> than <yardstick>")
def _more_than_others(subject: Subject, comparative: DegreeWords, yardstick: tuple[str, Referent]) -> Condition | None:
    return _against_others(subject, comparative.measure, "over" if comparative.much else "under", yardstick)


wordings("more", {"more": "over", "higher": "over", "greater": "over", "larger": "over", "bigger": "over"} | lex.table(
    under="less, fewer, lower, smaller"
))  # fmt: skip
rule("test", "<more:bound> <measure> than <yardstick>")(_against_others)


@rule("test", "<bound> <middle> <measure>")
def _above_average(subject: Subject, bound: str, middle: str, measure: Measure) -> Condition | None:
    return _against_others(subject, measure, bound, (middle, Referent(subject)))


@rule("test", "[stand~|rise~|reach~] <comparative> than <figure> [<column>]")
def _more_than(
    subject: Subject, comparative: DegreeWords, figure: Figure, column: Measure | None = None
) -> Condition | None:
    measure = comparative.measure
    if is_time(measure.column) and figure.unit != "date":  # "Older than 50" needs today's date.
        return None
    return passes(column or measure, (("over" if comparative.much else "under", figure),))


@rule("test", "no <comparative> than <figure>")
def _no_more_than(subject: Subject, comparative: DegreeWords, figure: Figure) -> Condition | None:
    return (more := _more_than(subject, comparative, figure)) and more.opposite()


@rule("test", "<figure> or <comparative>")
def _or_more(subject: Subject, figure: Figure, comparative: DegreeWords) -> Condition | None:
    if is_time(comparative.measure.column) and figure.unit != "date":
        return None
    return passes(comparative.measure, (("at_least" if comparative.much else "at_most", figure),))


@rule("test", "[stand~|rise~] <comparison> <adjective>")
@rule("prefix", "<comparison> <adjective>")
def _so_tall(subject: Subject, comparison: Comparison, adjective: DegreeWords) -> Condition | None:
    return passes(adjective.measure, comparison) if adjective.much and not is_time(adjective.measure.column) else None


@reader("complete")
def _complete(names: Names, at: int, subject: Subject) -> Iterator[Found]:
    """Reads nothing, and only where the rest of a range of distances does not follow."""
    if not _FAR_BOUND.match(" ".join(names.text.plain(at, len(names.text)))):
        yield True, at


@rule("test", "[cover~|measure~|rate~ [at]|weigh~|hold~|produce~|of] <comparison> <complete>")
@rule("prefix", "<comparison>")
def _sized(subject: Subject, comparison: Comparison, complete: bool = True) -> Condition | None:
    """ "over 2 ha", "above 5 MW". A bare length is that of a line, unless the line has a width that could be meant.

    Of anything else it is the height or the depth, if a column gives just one of those.
    """
    unit = comparison[0][1].unit
    in_unit = [column for column in subject.columns if unit and unit_of(column) == unit]
    if len(in_unit) == 1 and unit not in (*units.METRES, *units.SQUARE_METRES, "%"):
        return passes(of_column(in_unit[0]), comparison)
    if unit in units.SQUARE_METRES:
        return passes(size_of(subject, "area"), comparison)
    upright = [each for word in ("height", "depth") for each in columns_named([word], subject.columns)]
    if unit in units.METRES and not subject.linear and len(upright) == 1:
        return passes(of_column(upright[0]), comparison)
    broad = columns_named(["width"], subject.columns) or columns_named(["diameter"], subject.columns)
    long = unit in ("km", "mi") or (unit in units.METRES and not broad)
    return passes(size_of(subject, "length"), comparison) if subject.linear and long else None


@rule("prefix", "(non|not) <prefix>")
def _non(subject: Subject, prefix: Condition) -> Condition:
    return replace(prefix.opposite(), denied=False)


@rule("test", "non <prefix>")
def _is_non(subject: Subject, prefix: Condition) -> Condition:
    return prefix.opposite()
