"""The distance from a feature to others, or to their edges."""

from collections.abc import Iterator
from dataclasses import replace

from deixis.grammar.analysis.meanings import Filter, Measure, Referent
from deixis.grammar.analysis.patterns import Found, reader, rule, same
from deixis.grammar.analysis.subjects import Names, Subject
from deixis.grammar.words.numbers import NUMBER_WORDS
from deixis.program import tree, units

same("target", "<boundary>")


@reader("unnumbered")
def _unnumbered(names: Names, at: int, subject: Subject) -> Iterator[Found]:
    """Reads nothing, and only where no number goes before. "Metres to the road" is a value, and "5 metres" is none."""
    if not (names.text[at - 1][-1:].isdigit() or names.text[at - 1] in NUMBER_WORDS):
        yield True, at


@rule("target", "[its|their] (nearest|closest) [neighbouring|neighboring] <other>")
def _own_nearest(subject: Subject, other: Referent) -> Measure:
    """Several things have a nearest one each. "From the houses to the road" is the one shortest way."""
    return Measure(tree.DistanceTo(anchor=other.node()), several=True)


@rule("target", "$nearest <other>")
def _nearest(subject: Subject, other: Referent) -> Measure:
    return Measure(tree.DistanceTo(anchor=other.node()))


@rule("target", "$nearest (neighbour|neighbor|other one)")
def _neighbour(subject: Subject) -> Measure:
    return _own_nearest(subject, Referent(subject))


@rule(
    "measure", "$distance (from|of|between) $it (to|from|and) <target>", "$distance (to|from) <target> [(for|from) $it]"
)
@rule("measure", "how (far|close) [away] [$be] $it [away] (from|to) <target>", "$it 's $distance (to|from) <target>")
@rule("measure", "how far [away] $be [it to] <target> [away] [from $it]", "<target> $distance [(of|for) $it]")
@rule("measure", "how (far|close) [away] (does|do) $it $lie (from|to) <target>", "how (close|near) $be <target> to $it")
@rule("measure", "$it to <target> $distance", "how far [away] (they|$it) $be from <target>")
@rule("measure", "how far [away] from $it $be <target>", "distance separating $it (from|and) <target>")
@rule("measure", "how far $be it from $it to <target>", "how far (from|to) <target> [$be $it]")
@rule("measure", "how (close|near) (does|do) $it (get|come) to <target>")
def _distance(subject: Subject, target: Measure, owner: Referent | None = None) -> Measure | None:
    return replace(target, owner=owner)


@rule("measure", "$distance of <target> from $it")
def _distance_of_nearest(subject: Subject, target: Measure, owner: Referent | None = None) -> Measure | None:
    return replace(target, owner=owner) if target.several else None


@rule("measure", "distances (from|of|between) $it (to|from|and) <target>")
@rule("measure", "distances (to|from) <target> [(for|from) $it]", "[$it to] <target> distances [(of|for) $it]")
def _distances(subject: Subject, target: Measure, owner: Referent | None = None) -> Measure:
    return replace(target, owner=owner, several=True)


@rule("measure", "[how many] <unnumbered> <unit> [away] [$be it] [from $it|$be $it [away]] (to|from) <target>")
def _distance_in(
    subject: Subject, unnumbered: bool, unit: str, target: Measure, owner: Referent | None = None
) -> Measure | None:
    return replace(target, owner=owner, unit=unit) if unit in units.METRES and unit != "cm" else None


@rule("measure", "how (far|deep) (inside|into|within) <other> ($be|does) $it $lie")
def _depth_in(subject: Subject, other: Referent, owner: Referent | None = None) -> Measure | None:
    inside = owner and owner.that(Filter("lying", {"contact": "touching", "anchor": other.node()}))
    return Measure(tree.DistanceTo(anchor=other.node(), to="edge"), owner=inside) if other.subject.has_area else None
