"""The orders in which features are ranked, as in "the tallest" and "with the most trees"."""

from deixis.grammar.analysis.meanings import Measure, Rank, Referent
from deixis.grammar.analysis.patterns import rule, same, wordings
from deixis.grammar.analysis.rules.figures import DegreeWords, is_time
from deixis.grammar.analysis.rules.having import number_of
from deixis.grammar.analysis.rules.overlays import Link, divided, overlap
from deixis.grammar.analysis.subjects import Subject
from deixis.grammar.words import lexicon as lex
from deixis.program import tree

wordings("end", lex.table(
    highest="highest, greatest, largest, biggest, most, maximum, max, longest, best, top, latest, most recent",
    lowest="lowest, least, smallest, fewest, minimum, min, shortest, earliest",
))  # fmt: skip
wordings("outermost", {
    f"{side}{ending}{gap}most": side for side in tree.DIRECTIONS[:4] + tree.DIRECTIONS[8:12]
    for ending in ("", "ern") for gap in ("", " ")
})  # fmt: skip


@rule("first", "<superlative>")
def _superlative(subject: Subject, superlative: DegreeWords) -> Rank:
    value = superlative.measure.value
    orders = {"area": ("smallest", "largest"), "length": ("shortest", "longest"), "width": ("narrowest", "widest")}
    if isinstance(value, tree.SizeOf):
        return Rank(orders[value.dimension][superlative.much])
    return Rank("highest" if superlative.much else "lowest", value)


@rule("first", "<end> <column>", "most recently <column>")
@rule("order", "[$be] <column> [for|at] <end>", "[$be] <column> most recently", "$be most recently <column>")
@rule("order", "(pay~|yield~|earn~|charge~|$holds) <end> <column>")
@rule("order", "$has [<nth>] <end> <measure:column>", "(whose|where) <measure:column> $be <end>")
def by_value(subject: Subject, column: Measure, end: str = "highest", nth: int | None = None) -> Rank | None:
    return Rank(end, column.value, n=nth) if column.ordered and not column.owner else None


@rule("order", "[$be] <column> <turn>")
def _by_time(subject: Subject, column: Measure, turn: str) -> Rank | None:
    return Rank(turn, column.value) if is_time(column.column) else None


wordings("turn", {"first": "lowest", "last": "highest"})


@rule("order", "<column> <end> per <size>")
def _by_ratio(subject: Subject, column: Measure, end: str, size: Measure) -> Rank | None:
    return (ratio := divided(column, size)) and Rank(end, ratio.value)


@rule("first", "most (isolated|remote)")
def _isolated(subject: Subject) -> Rank:
    return Rank("highest", tree.DistanceTo(anchor=tree.Select(noun=subject.noun)))


@rule("order", "$has <end> $own_area $lie <side> <other>", "$has <end> $part $lie <side> <other>")
@rule("order", "$lie (furthest|farthest|longest) (through|across) <other>", "$overlaps <other> <end>")
@rule("order", "$has <end> overlap with <other>", "(spend~|cover~|run~|$has) <end> distance $lie <side> <other>")
def _by_part(subject: Subject, other: Referent, end: str = "highest", side: str = "inside") -> Rank | None:
    return (part := overlap(subject, other, "m" if subject.linear else "m2", side)) and Rank(end, part.value)


rule("first", "<outermost>")(lambda subject, outermost: Rank(outermost))
same("order", "$be <first> [one|ones]")


@rule("order", "$has [<nth>] <end> <other> [<link>]", "$has more <other> [<link>] than any other [one|<noun>]")
def _by_count(
    subject: Subject, other: Referent, end: str = "highest", noun: Referent | None = None, link: Link | None = None,
    nth: int | None = None,
) -> Rank | None:  # fmt: skip
    if other.plural and not other.ground:
        return (count := number_of(subject, other, link)) and Rank(end, count.value, n=nth)
    if not other.subject.known or link not in (None, "inside") or not subject.has_area:
        return None
    return Rank(end, tree.Covered(anchor=other.node(), measure="length" if other.subject.linear else "area"), n=nth)


@rule("order", "[$be] <end> (covered|shaded|occupied) (by|in|with) <other>", "$has <end> $share of <other>")
def _by_share(subject: Subject, end: str, other: Referent) -> Rank | None:
    return (share := overlap(subject, other, "%")) and Rank(end, share.value)


@rule("order", "[$be] <contact> <end> [number of] <other>")
def _by_contacts(subject: Subject, contact: Link, end: str, other: Referent) -> Rank | None:
    return _by_count(subject, other, end, link=contact) if other.plural else None


@rule("order", "$has <end> (neighbours|neighbors)")
def _by_neighbours(subject: Subject, end: str) -> Rank | None:
    return _by_count(subject, Referent(subject, plural=True), end, link="adjacent") if subject.layer else None


wordings(
    "way", lex.table(lowest="nearest, closest", highest="farthest, furthest, most distant, most remote, longest way")
)


@rule("order", "[$be] $lie [<nth>] <way> [away] [to|from] <target>", "whose <target> $be <way> [away|off]")
def by_distance(subject: Subject, way: str, target: Measure, nth: int | None = None) -> Rank:
    value = target.value
    if isinstance(value, tree.DistanceTo) and value.to == "nearest" and (way == "lowest" or not subject.layer):
        return Rank("nearest" if way == "lowest" else "farthest", anchor=value.anchor, n=nth)
    return Rank(way, value, n=nth)
