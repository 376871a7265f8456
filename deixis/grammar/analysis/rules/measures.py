"""The values that can be asked of a feature. Each may name the things that it is asked of, or leave them for later."""

from collections.abc import Iterator
from dataclasses import replace

from deixis.grammar.analysis.meanings import Condition, Measure, Referent, is_spatial, of_column
from deixis.grammar.analysis.patterns import Found, define, reader, rule, same, wordings
from deixis.grammar.analysis.rules import distances  # noqa: F401  Its rules come before those of columns.
from deixis.grammar.analysis.rules.figures import DegreeWords, is_time, size_of
from deixis.grammar.analysis.rules.having import number_of
from deixis.grammar.analysis.rules.overlays import Link, divided, overlap
from deixis.grammar.analysis.subjects import Names, Subject
from deixis.grammar.words import lexicon as lex
from deixis.program import tree, units
from deixis.program.tree import Question
from deixis.vocabulary.columns import columns_named, parts_of, unit_of

define(
    it="($them|each [one]|that one|<things:owner>)",
    of="(of|for|among|across)",
    share="(percent|percentage|share|proportion|fraction|portion) [share]",
    cover="(canopy (cover|coverage)|cover|coverage|canopy) [ratio|rate]",
    area="([surface|footprint|land|canopy|covered] area|footprint|footprints|extent)",
    number="([a] [total] (number|count) [of]|how many [of]|count how many|count number of|tally [of])",
    distance="[shortest|straight line] (distance|gap|clearance|setback|spacing|separation)",
    there="[[that|which] $be [there]|do|does|that|which]",
)
wordings("summary", lex.table(
    total="total, full, combined, overall, sum, sum of, summed, sum up, add up, aggregate, cumulative, sum total of",
    mean="average, mean, average of, mean of", median="median",
    smallest="smallest, minimum, min, least, lowest, shortest, earliest",
    largest="largest, biggest, maximum, max, greatest, highest, longest, latest",
))  # fmt: skip
_DIMENSIONS = lex.table(
    area="area, areas, size, sizes, surface area, land area, footprint, footprints, footprint area, footprint size, "
    "extent, acreage, canopy area, canopy size, crown area, net area, remaining area, ground area, plan area, "
    "hectarage, square footage, surface",
    perimeter="perimeter, perimeters, circumference, boundary length, perimeter length, length of boundary, "
    "length of perimeter, length of edge, length of outline, length of border, edge length, distance around",
    length="length, lengths, mileage, stretch", width="width, widths",
)  # fmt: skip
_UNITS = {"acreage": "acre", "mileage": "mi", "hectarage": "ha", "square footage": "ft2"}
wordings("dimension", {wording: wording for wording in _DIMENSIONS})


@rule("size", "<dimension>")
def _size(subject: Subject, dimension: str) -> Measure | None:
    """An area, and the length of a line, are those of the shape. For the rest, a column of that name comes first."""
    kind = _DIMENSIONS[dimension]
    by_shape = (kind == "area" and dimension != "surface") or (kind == "length" and subject.linear)
    if not by_shape and columns_named(dimension.split(), subject.columns, whole=True):
        return None
    size = None if subject.is_holder and dimension.startswith(("canopy", "crown")) else size_of(subject, kind)
    return size and replace(size, unit=_UNITS.get(dimension), several=dimension[-1] == "s")


@rule("size", "<unit>")
def _size_in(subject: Subject, unit: str) -> Measure | None:
    """ "hectares", "km", or "tonnes" where one column is in those."""
    if unit in units.SQUARE_METRES or (unit in units.METRES and subject.linear and unit != "cm"):
        size = size_of(subject, "area" if unit in units.SQUARE_METRES else "length")
        return size and replace(size, unit=unit)
    found = [column for column in subject.columns if unit_of(column) == unit and unit not in (*units.METRES, "%")]
    return Measure(tree.Column(name=found[0].name), found[0]) if len(found) == 1 else None


@reader("shadowing")
def _shadowing(names: Names, at: int, subject: Subject) -> Iterator[Found]:
    """A column that is called just `area` or `length`, and is compared by a sign, as in SQL."""
    if names.text[at] in _DIMENSIONS and names.text[at + 1] in ("<", ">", "<=", ">=", "=", "!="):
        found = [each for each in subject.columns if each.name.casefold() == names.text[at] and parts_of(each)]
        yield from ((Measure(tree.Column(name=each.name), each), at + 1) for each in found)


same("plain", "<shadowing>", "<size>", "<field>")


@rule("simple", "<plain:one> (per|/|divided by|to) <plain:other> [of (area|land)|ratio]")
def _per(subject: Subject, one: Measure, other: Measure) -> Measure | None:
    return divided(one, other)


@rule("simple", "<plain:one> (times|x|*|multiplied by) <plain:other>")
def _times(subject: Subject, one: Measure, other: Measure) -> Measure | None:
    fair = one.numeric and other.numeric and not (one.unit or other.unit)
    return Measure(tree.Combine(value=one.value, sign="times", by=other.value)) if fair else None


same("simple", "<plain>")


def _of(measure: Measure | None, owner: Referent | None) -> Measure | None:
    return measure and replace(measure, owner=owner)


def _is_cut(owner: Referent | None) -> bool:
    """Whether "the area of X in Y" is a value of each X. Otherwise "in Y" says which are meant."""
    return owner is None or owner.each or (owner.one and not owner.rank)


@rule(
    "measure",
    "how much <size> [of $it] $there $lie <side> <other>",
    "<size> of $part of $it $there $lie <side> <other>",
)
@rule(
    "measure",
    "<size> [of [its|their] $part|of $it] $there $lie <side> <other>",
    "$it 's <size> $there $lie <side> <other>",
)
@rule(
    "measure",
    "how many <size> [of $it] $there $lie <side> <other>",
    "<size> [of $it] $there $lie (not) $lie <side:flipped> <other>",
)
def _part_in(
    subject: Subject, size: Measure, other: Referent, side: str = "", flipped: str = "", owner: Referent | None = None
) -> Measure | None:
    if not isinstance(size.value, tree.SizeOf) or size.value.dimension not in ("area", "length") or not _is_cut(owner):
        return None
    if (
        owner
        and owner.each
        and not subject.linear
        and not other.subject.extensive
        and subject.is_smaller(other.subject)
    ):
        return None
    side = side or ("outside" if flipped == "inside" else "inside")
    return _of(overlap(subject, other, size.unit or size.value.unit, side), owner)


@rule("measure", "[$it 's] <size> (minus|less|excluding|net of|without) [its|their] <other>")
@rule("measure", "[open|free] <size> of $it (minus|less|excluding|net of|without) [its|their] <other>")
def _part_left(subject: Subject, size: Measure, other: Referent, owner: Referent | None = None) -> Measure | None:
    fair = other.subject != subject and (owner is None or owner.each)
    return _part_in(subject, size, other, "outside", owner=owner) if fair else None


@rule("measure", "[$it 's|its|their] (overlap|intersection) with <other>", "(overlap|intersection) of $it with <other>")
@rule("measure", "(overlap|intersection) between $it and <other>", "<@brief:other> overlap")
def _overlap(subject: Subject, other: Referent, owner: Referent | None = None) -> Measure | None:
    size = size_of(subject, "length" if subject.linear else "area")
    return size and _part_in(subject, size, other, "inside", owner=owner)


@rule("measure", "($share|how much) [of $it] [of [its] area|'s area|area] $there $lie <side> <other>")
@rule("measure", "$it 's $share $there $lie <side> <other>")
@rule("measure", "$share of $it [that] $be <other>", "$share (overlap|overlapping) with <other>")
@rule("measure", "($share|how much) of $it ['s area] ((do|does) <other> $covers|[that] $overlaps <other>)")
@rule("measure", "[$share [of]] <@brief:other> $cover [$share] [(of|in|on|for|within|inside) $it]")
@rule("measure", "[$share] $cover (of|by) <@brief:other> [(in|on|for|within|inside) $it]")
@rule(
    "measure",
    "<@brief:other> $share [(of|in|on|for) $it]",
)
@rule("measure", "[$share [of]] <@brief:other> $cover (does|do) $it have")
def _share(subject: Subject, other: Referent, side: str = "inside", owner: Referent | None = None) -> Measure | None:
    return _of(overlap(subject, other, "%", side), owner)


@rule("measure", "$share <@brief:other> [(in|on|for) $it]")
def _share_tersely(subject: Subject, other: Referent, owner: Referent | None = None) -> Measure | None:
    """ "Percent forest in the park" is of the park, but "percent parcels in the park" is of the parcels."""
    fair = not other.ground and (owner is None or owner.each or not other.plural)
    return _share(subject, other, owner=owner) if fair else None


@rule("measure", "<@brief:other> <@size> [$there $lie $inside $it]", "<@size> of <other> [$there $lie $inside $it]")
@rule("measure", "how many <@size> of <other> ($there $lie ($inside|through|across) $it|(does|do) $it (have|contain))")
@rule("measure", "<@size> of <other> $there (run~|pass~|flow~) (through|across) $it")
@rule("measure", "<@size> of (overlap|intersection) (with <other>|(between|of) $it (and|with) <other>)")
@rule("measure", "(overlap|intersection) <@size> [(of|for|between) $it] (with|and) <other>")
@rule("measure", "<@size> of (its|their) <other>", "how much <@brief:other> <@size> (does|do) $it (have|contain)")
def _amount_in(subject: Subject, size: Measure, other: Referent, owner: Referent | None = None) -> Measure | None:
    if not isinstance(size.value, tree.SizeOf) or size.value.dimension not in ("area", "length"):
        return None
    if other.subject == subject or not subject.has_area or (owner and not owner.each):
        return None
    if other.rank:  # "The largest barn in each field" is another one in each.
        return _of_first_in(subject, replace(size, owner=other), owner)
    return _of(overlap(subject, other, size.unit or size.value.unit), owner)


rule("of_first", "<simple> of <anchor>")(lambda subject, simple, anchor: _of(simple, anchor))


@rule("measure", "<@of_first:inner> $there $lie $inside $it")
def _of_first_in(subject: Subject, inner: Measure, owner: Referent | None = None) -> Measure | None:
    """ "the height of the tallest tree in each plot"."""
    theirs = inner.owner
    if not (theirs and theirs.rank and theirs.one and subject.has_area and inner.ordered) or (owner and not owner.each):
        return None
    amount = tree.Summarise(of=theirs.node(), summary="largest", value=inner.value, unit=inner.unit)
    return Measure(tree.InIt(amount=amount), owner=owner) if theirs.subject != subject else None


@rule("measure", "how much <other> ($there ($lie $inside|$passes) $it|(does|do) $it (have|contain))")
def _how_much_in(subject: Subject, other: Referent, owner: Referent | None = None) -> Measure | None:
    fair = owner is None or owner.each
    return _of(overlap(subject, other, "m" if other.subject.linear else "m2"), owner) if fair else None


@rule(
    "measure",
    "$number <other> $there $lie (within|in|inside) <metres:link> (of|from|around) $it",
    "$number <other> [$there] [<link>]",
)
@rule(
    "measure",
    "$number <other> (do|does) $it (have|contain|hold) [<link>]",
    "<@brief:other> (count|counts) [(of|in|for) $it]",
)
@rule("measure", "$number <other> (they|$it) (has|have|contain~|hold~) [<link>]")
@rule("measure", "$number <other> $there $lie <reach:link> (from|of) $it")
def _count(
    subject: Subject, other: Referent, link: Link | None = None, owner: Referent | None = None
) -> Measure | None:
    return _of(number_of(subject, other, link), owner)


@rule("measure", "[$number] <other> $there $lie $inside $it")
def _count_inside(subject: Subject, other: Referent, owner: Referent | None = None) -> Measure | None:
    return _count(subject, other, "inside", owner) if other.plural and (owner is None or owner.each) else None


@rule("measure", "$number <other> $there ($meets|$overlaps) $it", "$number <other> (does|do) $it ($meets|$overlaps)")
def _count_touching(subject: Subject, other: Referent, owner: Referent | None = None) -> Measure | None:
    return _count(subject, other, "touching", owner)


@rule(
    "measure",
    "$number <other> $there $adjoins $it",
    "$number (adjacent|adjoining|neighbouring|neighboring) <other> [(of|for) $it]",
)
@rule("measure", "$number (neighbours|neighbors) [(of|for) $it|(does|do) $it have]")
def _count_adjacent(subject: Subject, other: Referent | None = None, owner: Referent | None = None) -> Measure | None:
    return _count(subject, other or Referent(subject), "adjacent", owner) if subject.layer else None


@rule("measure", "<@brief:other> density [(of|in) $it]", "density of <@brief:other> [in $it]")
@rule("measure", "[$number] <other> per <size> [(of|in) $it]")
def _density(
    subject: Subject, other: Referent, size: Measure | None = None, owner: Referent | None = None
) -> Measure | None:
    area = size_of(subject, "area")
    if size and not size.unit:
        return None
    long = other.subject.linear and not other.plural
    amount = overlap(subject, other, "m") if long else number_of(subject, other, "inside")
    return _of(divided(amount, size or (area and replace(area, unit="ha"))), owner)


@rule("measure", "<@brief:other> <@size:theirs> per <size> [(of|in) $it]")
def _amount_per(
    subject: Subject, other: Referent, theirs: Measure, size: Measure, owner: Referent | None = None
) -> Measure | None:
    return _of(divided(_amount_in(subject, theirs, other), size), owner) if size.unit else None


@rule("measure", "<simple> [$of [all] $it]", "$it 's <simple>", "(its|their) <simple>")
@rule(
    "measure", "(what|which) <simple> ($be $it [in|made of]|(does|do) $it (have|$holds))", "how many <simple> $be $it"
)
def _own(subject: Subject, simple: Measure, owner: Referent | None = None) -> Measure | None:
    return _of(simple, owner)


@rule("measure", "how (many|much) <simple> (does|do|did|can) $it (have|hold|contain|provide|pay|$holds)")
@rule("measure", "how (many|much) <column:simple> [$be [there]|work|live|come~] [(in|at|on|across|from) $it]")
@rule("measure", "how (much|many <unit>) (does|do|did|$be) $it <column:simple> [for|at]")
def _how_much(
    subject: Subject, simple: Measure, owner: Referent | None = None, unit: str | None = None
) -> Measure | None:
    fair = (
        simple.numeric
        and not is_time(simple.column)
        and (not unit or (simple.column and unit_of(simple.column) == unit))
    )
    return replace(simple, owner=owner, adds_up=True) if fair else None


@rule(
    "measure",
    "([for] how many <unit>|how far|what (distance|length)) (does|do) $it (run|go|cover|extend) <side> <other>",
)
def _run_in(
    subject: Subject, side: str, other: Referent, unit: str = "m", owner: Referent | None = None
) -> Measure | None:
    fair = subject.linear and unit in units.METRES
    return _of(overlap(subject, other, unit, side), owner) if fair else None


@rule("measure", "length of $it ['s] $edge")
@rule("measure", "how long $be ($edge (of|around) $it|$it ['s] $edge)", "how far $be it around $it")
def _around(subject: Subject, owner: Referent | None = None) -> Measure | None:
    return _of(size_of(subject, "perimeter"), owner)


@rule("measure", "<simple> [$be] [grown|used|stored|kept] (in|at|on) $it")
def _column_at(subject: Subject, simple: Measure, owner: Referent | None = None) -> Measure | None:
    return _of(simple, owner) if simple.column else None


@rule("measure", "(what|which) <@theirs:their> $be (its|their) <@brief:other>")
@rule("measure", "<@theirs:their> of $it 's <@brief:other>", "<@theirs:their> of (its|their) [own] <@brief:other>")
def _of_holder(
    subject: Subject, their: tuple[Subject, Measure], other: Referent, owner: Referent | None = None
) -> Measure | None:
    """ "the zoning of each building's parcel"."""
    holder, measure = their
    if holder != other.subject or holder == subject or not holder.has_area or measure.unit:
        return None
    return Measure(tree.Own(anchor=other.node(), value=measure.value), measure.column, owner)


@rule("measure", "(what|which) <@named_holder:their> $be $it $lie (in|on|within)")
def _holder(subject: Subject, their: tuple[Referent, Measure], owner: Referent | None = None) -> Measure | None:
    """ "which field each well is in" is answered with that field's id."""
    holder, name = their
    listed = owner is None or owner.each
    return _of_holder(subject, (holder.subject, name), holder, owner) if listed else None


@reader("named_holder")
def _named_holder(names: Names, at: int, subject: Subject) -> Iterator[Found]:
    ids = [column for column in subject.columns if subject.is_own_id(column, names.catalogue)]
    stops = [stop for (start, stop), named in names.nouns.items() if start == at and named == subject and ids]
    return (((Referent(subject), of_column(ids[0])), stop) for stop in stops)


rule("theirs", "<simple>")(lambda subject, simple: (subject, simple))


@rule("measure", "<brief> ['s] <simple> [[$of] <conditions>]")
def _of_noun(subject: Subject, brief: Referent, simple: Measure, conditions: Condition | None = None) -> Measure | None:
    """ "road length", "building height in the flood zone"."""
    if brief.ground or brief.each or (conditions and (brief.rank or (brief.plural and not simple.numeric))):
        return None
    return _of(simple, replace(brief.that(conditions), definite=False))


@rule("measure", "how [many <unit>] <adjective> ($be $it|$it $be)")
def _how(
    subject: Subject, adjective: DegreeWords, owner: Referent | None = None, unit: str | None = None
) -> Measure | None:
    measure = adjective.measure
    fair = adjective.much and not is_time(measure.column) and (not unit or units.factor(measure.value.unit, unit))
    return replace(measure, owner=owner, unit=unit) if fair else None


@rule("measure", "(when|[in] what year) $be $it <column>")
def _when(subject: Subject, column: Measure, owner: Referent | None = None) -> Measure | None:
    return _of(column, owner) if is_time(column.column) else None


@rule("measure", "who <column> $it", "(what|how) ($be|does|did) $it <column> [as|for|at]")
def _who(subject: Subject, column: Measure, owner: Referent | None = None) -> Measure | None:
    return _of(column, owner)


@rule("inner", "<measure>")
def _inner(subject: Subject, measure: Measure) -> Measure:
    """A column needs no noun to say whose it is."""
    return replace(measure, owner=Referent(subject)) if measure.column and not measure.owner else measure


@rule("inner", "<simple> of (its|their) <things>")
def _of_its(subject: Subject, simple: Measure, things: Referent) -> Measure | None:
    return _of(simple, things) if things.plural else None


rule("sum", "$number")(lambda subject: "total")
same("sum", "<summary>")


@rule("measure", "<sum:summary> <@inner> [$there $lie $inside $it]")
@rule("measure", "<summary> <@inner> $there $lie within <metres> of $it")
def _summed_in(
    subject: Subject, summary: str, inner: Measure, metres: float | None = None, owner: Referent | None = None
) -> Measure | None:
    """ "the mean height of the buildings in it"."""
    theirs = inner.owner
    if not theirs or theirs.subject == subject or theirs.each or theirs.one or (owner and not owner.each):
        return None
    amount = summed(inner, theirs, summary)
    if not amount or not isinstance(amount, tree.Amounts) or not (subject.has_area or metres):
        return None
    return _of(Measure(tree.InIt(amount=amount, metres=metres)), owner)


@rule("measure", "<measure> [,] as a $share of ($it|[its|their] [total] area|<brief> ['s] area|area of $it)")
def _as_share(
    subject: Subject, measure: Measure, owner: Referent | None = None, brief: Referent | None = None
) -> Measure | None:
    value = measure.value
    if measure.owner or not isinstance(value, tree.Covered) or value.measure != "area":
        return None
    return Measure(
        value.model_copy(update={"measure": "share"}), owner=owner or (brief if brief and brief.each else None)
    )


@rule("measure", "ratio of <measure:one> to <measure:other> [$of $it]", "<simple:one> to <simple:other> ratio")
def _ratio(subject: Subject, one: Measure, other: Measure, owner: Referent | None = None) -> Measure | None:
    unowned = not one.owner and other.owner in (None, Referent(subject))
    return _of(divided(one, other), owner) if unowned else None


rule("said", "<conditions>")(lambda subject, conditions: (subject, conditions))


@rule("measure", "$share of <@brief:other> ($inside $it <@said>|<@said> [$inside $it])")
def _share_of_those_in(
    subject: Subject, other: Referent, said: tuple[Subject, Condition], owner: Referent | None = None
) -> Measure | None:
    """ "what share of the trees in each plot are oaks". It is of their number, or else of their ground."""
    if said[0] != other.subject or other.subject == subject or is_spatial(said[1]) or (owner and not owner.each):
        return None
    part, whole = (
        number_of(subject, each, None) if other.plural else overlap(subject, each, "m" if each.subject.linear else "m2")
        for each in (other.that(said[1]), other)
    )
    return part and whole and Measure(tree.Combine(value=part.value, sign="percent_of", by=whole.value), owner=owner)


@rule("measure", "total <measure>")
def _total(subject: Subject, measure: Measure) -> Measure | None:
    """ "Total" adds nothing to what is already a sum over what one feature holds."""
    return measure if isinstance(measure.value, tree.Covered | tree.NumberOf) and _is_cut(measure.owner) else None


def summed(measure: Measure, things: Referent, summary: str | None) -> Question | None:
    """The question about a value of some things. With no summary, it is the one that the words imply."""
    value, unit = measure.value, measure.unit
    kind = value.dimension if isinstance(value, tree.SizeOf) else None
    adds_up = kind in ("area", "perimeter") or (kind == "length" and things.subject.linear)
    adds_up |= measure.adds_up and not things.one
    adds_up |= isinstance(value, tree.Covered) and value.measure != "share"
    several = things.each or (measure.several and not things.one)
    summary = summary or ("total" if adds_up and not several and not (things.one and not kind) else "each")
    if summary != "each" and not (measure.numeric or (measure.ordered and summary in ("smallest", "largest"))):
        return None
    if kind == "area" and summary in ("total", "mean"):
        op = "area" if summary == "total" else "mean_area"
        return tree.build_question(op, of=things.measured(cut=summary == "total"), unit=unit or "m2")
    if isinstance(value, tree.Covered) and value.measure == "area" and summary == "total":
        return tree.build_question(
            "area", of=tree.Cut(of=things.measured(), side=value.side, anchor=value.anchor), unit=unit or "m2"
        )
    node = things.measured(cut=kind == "length" and summary == "total")
    return tree.build_question("summary", of=node, summary=summary, value=value, unit=unit)
