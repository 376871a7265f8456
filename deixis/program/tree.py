"""The program: a closed, typed tree. A node denotes a scored set of candidates; a question measures such sets."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Annotated, Any, ClassVar, Literal, TypeAlias, cast, get_args

from pydantic import BaseModel, ConfigDict, Field

from deixis.program.units import AreaUnit, LengthUnit

MAX_DEPTH = 16
MAX_NODES = 128
ANYTHING = "object"

Direction: TypeAlias = Literal[
    "left", "right", "top", "bottom", "top_left", "top_right", "bottom_left", "bottom_right",
    "north", "south", "east", "west", "northwest", "northeast", "southwest", "southeast",
]  # fmt: skip
Place: TypeAlias = Literal[Direction, "center", "edge", "corner", "front", "back"]
Order: TypeAlias = Literal[
    Place, "largest", "smallest", "longest", "shortest", "widest", "narrowest", "tallest", "medium",
    "nearest", "farthest",
]  # fmt: skip
Colour: TypeAlias = Literal[
    "red", "orange", "yellow", "green", "cyan", "blue", "purple", "pink", "brown",
    "black", "gray", "white", "dark", "light",
]  # fmt: skip
Shape: TypeAlias = Literal["round", "oval", "square", "rectangular", "long", "horizontal", "vertical"]
Size: TypeAlias = Literal["tiny", "small", "large", "huge"]
Posture: TypeAlias = Literal["standing", "sitting", "lying"]
Pose: TypeAlias = Literal[Posture, "partial", "whole"]
Attribute: TypeAlias = Literal[Colour, Shape, Size, Pose]
Relation: TypeAlias = Literal[
    Direction, "near", "far", "beside", "along", "inside", "contains", "overlaps", "front", "back",
    "larger", "smaller", "slightly_larger", "slightly_smaller", "much_larger", "much_smaller", "same_size",
    "has", "belongs", "same_row", "same_column",
]  # fmt: skip
Count: TypeAlias = Annotated[int, Field(ge=1, le=1000)]
Magnitude: TypeAlias = Annotated[float, Field(ge=0, le=1e15)]
Bound: TypeAlias = Literal["over", "under", "at_least", "at_most"]
Fraction: TypeAlias = Annotated[float, Field(ge=0, le=1)]
Dimension: TypeAlias = Literal["area", "perimeter", "length", "width", "height"]
Summary: TypeAlias = Literal["total", "mean", "median", "smallest", "largest", "each"]
Region: TypeAlias = Literal[Direction, "center"]

DIRECTIONS: tuple[str, ...] = get_args(Direction)
COLOURS: tuple[str, ...] = get_args(Colour)
SHAPES: tuple[str, ...] = get_args(Shape)
SIZES: tuple[str, ...] = get_args(Size)
BOUND_TESTS = {"over": operator.gt, "under": operator.lt, "at_least": operator.ge, "at_most": operator.le}
SIZE_ORDERS = ("largest", "smallest", "longest", "shortest", "widest", "narrowest", "tallest", "medium")
POSTURES: tuple[str, ...] = get_args(Posture)
POSES: tuple[str, ...] = get_args(Pose)


class Operator(BaseModel):
    """The fields after `op` are the arguments of the text form, in order.

    Attributes:
        gives_group: Its answer is every member of its set, and not the one that fits best.
        needs_scale: It speaks of metres, so the size of a pixel must be known.
        counts_peers: It counts along its set, so one missing member changes which object it means.
    """

    model_config = ConfigDict(frozen=True, extra="forbid")
    gives_group: ClassVar[bool] = False
    needs_scale: ClassVar[bool] = False
    counts_peers: ClassVar[bool] = False


class Select(Operator):
    """Every candidate that the noun names. "object" names them all."""

    op: Literal["select"] = "select"
    noun: str = Field(min_length=1, max_length=120)


class At(Operator):
    """Those in a part of the frame."""

    op: Literal["at"] = "at"
    of: Node
    place: Place


class Is(Operator):
    """Those of a colour, shape, size or pose."""

    op: Literal["is"] = "is"
    of: Node
    attribute: Attribute


class Relate(Operator):
    """Those that stand in a relation to another object. A direction is taken from the anchor."""

    op: Literal["relate"] = "relate"
    of: Node
    relation: Relation
    anchor: Node


class Tally(Operator):
    """Those that stand in a relation to so many anchors. With "most" or "fewest", n is not used."""

    op: Literal["tally"] = "tally"
    of: Node
    relation: Relation
    anchor: Node
    bound: Literal[Bound, "exactly", "most", "fewest"]
    n: Annotated[int, Field(ge=0, le=1000)] = 0


class Between(Operator):
    """Those that lie between two other objects."""

    op: Literal["between"] = "between"
    of: Node
    anchor: Node
    other: Node


class Across(Operator):
    """Those that face an anchor from the next row, or from the far side of `other`, such as a road."""

    op: Literal["across"] = "across"
    of: Node
    anchor: Node
    other: Node | None = None


class Band(Operator):
    """Those whose centre lies in a strip of the frame. Its two ends are shares of the frame, counted from a side."""

    op: Literal["band"] = "band"
    of: Node
    side: Literal["left", "right", "top", "bottom"]
    start: Fraction
    stop: Fraction


class Nth(Operator):
    """The n-th in an order; 1 is the extreme. With a direction and an anchor, counting goes outward from the anchor."""

    counts_peers = True
    op: Literal["nth"] = "nth"
    of: Node
    n: Count
    order: Order
    anchor: Node | None = None


class First(Operator):
    """The first n in an order, as a group."""

    gives_group = True
    op: Literal["first"] = "first"
    of: Node
    n: Count
    order: Order
    anchor: Node | None = None


class Line(Operator):
    """The n-th row counted from the top or bottom, or column from the left or right."""

    counts_peers = True
    op: Literal["line"] = "line"
    of: Node
    n: Count
    side: Literal["top", "bottom", "left", "right", "middle_row", "middle_column"]


class Take(Operator):
    """The n that fit best, as a group."""

    gives_group = True
    op: Literal["take"] = "take"
    of: Node
    n: Count


class All(Operator):
    """Every one that fits, as a group."""

    gives_group = True
    op: Literal["all"] = "all"
    of: Node


class And(Operator):
    """Those in both sets."""

    op: Literal["and"] = "and"
    of: Node
    other: Node


class Or(Operator):
    """Those in either set."""

    op: Literal["or"] = "or"
    of: Node
    other: Node


class Not(Operator):
    """The candidates outside a set."""

    op: Literal["not"] = "not"
    of: Node


class Within(Operator):
    """Those that come within so many metres of an anchor."""

    needs_scale = True
    op: Literal["within"] = "within"
    of: Node
    metres: Magnitude
    anchor: Node


class Beyond(Operator):
    """Those that lie wholly further than so many metres from every anchor."""

    needs_scale = True
    op: Literal["beyond"] = "beyond"
    of: Node
    metres: Magnitude
    anchor: Node


class Sized(Operator):
    """Those whose area in square metres, or length in metres, passes a bound."""

    needs_scale = True
    op: Literal["sized"] = "sized"
    of: Node
    bound: Bound
    number: Magnitude
    unit: Literal["m2", "m"]


class Clip(Operator):
    """The pixels of these that lie within, or beyond, so many metres of an anchor."""

    gives_group = True
    needs_scale = True
    op: Literal["clip"] = "clip"
    of: Node
    reach: Literal["within", "beyond"]
    metres: Magnitude
    anchor: Node


class Part(Operator):
    """The pixels of these that lie in a half or a quarter of the frame, or in its middle ninth."""

    gives_group = True
    op: Literal["part"] = "part"
    of: Node
    place: Region


class QuestionOperator(Operator):
    """The operators of questions. Each takes its sets as groups."""


class CountOf(QuestionOperator):
    """How many there are."""

    op: Literal["count"] = "count"
    of: Node


class Area(QuestionOperator):
    """The area that they cover together."""

    needs_scale = True
    op: Literal["area"] = "area"
    of: Node
    unit: AreaUnit


class MeanArea(QuestionOperator):
    """The mean of their areas."""

    needs_scale = True
    op: Literal["mean_area"] = "mean_area"
    of: Node
    unit: AreaUnit


class Length(QuestionOperator):
    """The length of the longest."""

    needs_scale = True
    op: Literal["length"] = "length"
    of: Node
    unit: LengthUnit


class Statistic(QuestionOperator):
    """One dimension of each of them, summed up in one number or listed."""

    needs_scale = True
    op: Literal["statistic"] = "statistic"
    of: Node
    summary: Summary
    dimension: Dimension
    unit: Literal[AreaUnit, LengthUnit]


class Density(QuestionOperator):
    """How many there are in each unit of the image's area."""

    needs_scale = True
    op: Literal["density"] = "density"
    of: Node
    unit: AreaUnit


class CountEach(QuestionOperator):
    """For each anchor, how many of them stand in a relation to it."""

    op: Literal["count_each"] = "count_each"
    of: Node
    relation: Relation
    anchor: Node


class Each(QuestionOperator):
    """An amount for each anchor, such as each parcel. Only what lies in that anchor counts towards it."""

    op: Literal["each"] = "each"
    of: Amount
    anchor: Node


class Share(QuestionOperator):
    """The percentage that they cover of the image, or of a part of it."""

    op: Literal["share"] = "share"
    of: Node
    place: Region | None = None


class Distance(QuestionOperator):
    """The shortest way from any of them to any anchor."""

    needs_scale = True
    op: Literal["distance"] = "distance"
    of: Node
    anchor: Node
    unit: LengthUnit


class Rate(QuestionOperator):
    """Their area in square metres times a number. The label is the answer's unit."""

    needs_scale = True
    op: Literal["rate"] = "rate"
    of: Node
    number: Magnitude
    label: str = Field(min_length=1, max_length=40)


class Ratio(QuestionOperator):
    """One amount as a percentage of another."""

    op: Literal["ratio"] = "ratio"
    of: Amount
    other: Amount


class Exists(QuestionOperator):
    """Yes if there is any."""

    op: Literal["exists"] = "exists"
    of: Node


class Fragmented(QuestionOperator):
    """Fragmented if there are more than n, and otherwise connected."""

    op: Literal["fragmented"] = "fragmented"
    of: Node
    n: Count


class Compare(QuestionOperator):
    """Yes if an amount passes a bound."""

    op: Literal["compare"] = "compare"
    of: Amount
    bound: Bound
    number: Magnitude


class More(QuestionOperator):
    """Yes if the first amount is the greater."""

    op: Literal["more"] = "more"
    of: Amount
    other: Amount


class Greater(QuestionOperator):
    """The noun of the greater amount."""

    op: Literal["greater"] = "greater"
    of: Amount
    other: Amount


Metric: TypeAlias = Within | Beyond | Sized | Clip | Part
"""The operators that are settled on masks before the executor runs."""
Relational: TypeAlias = Relate | Tally | Between | Across
"""The operators that keep an object for how it stands to others."""
_Sets: TypeAlias = Select | At | Band | Is | Relational | Nth | First | Line | Take | All | And | Or | Not | Metric
_Amounts: TypeAlias = CountOf | Area | MeanArea | Length | Share | Distance | Rate | Statistic | Density
Node: TypeAlias = Annotated[_Sets, Field(discriminator="op")]
Amount: TypeAlias = Annotated[_Amounts, Field(discriminator="op")]
Question: TypeAlias = _Amounts | CountEach | Each | Ratio | Exists | Fragmented | Compare | More | Greater
Program: TypeAlias = Annotated[_Sets | Question, Field(discriminator="op")]
OPERATORS: dict[str, type[Operator]] = {kind.model_fields["op"].default: kind for kind in get_args(_Sets | Question)}
for _kind in OPERATORS.values():
    _kind.model_rebuild()


def build_question(op: str, **arguments: Any) -> Question:
    """A question from arguments that are checked only as it is built."""
    return cast(Question, OPERATORS[op].model_validate(arguments))


def children(node: Program) -> dict[str, Program]:
    """A node's sub-programs, by argument name."""
    return {name: child for name in ("of", "anchor", "other") if (child := node.__dict__.get(name)) is not None}


def walk(node: Program) -> Iterator[Program]:
    """Every node, parents first, the target's side before its anchors."""
    yield node
    for child in children(node).values():
        yield from walk(child)


def subsets(node: Node) -> dict[str, Node]:
    """The `children` of a set, which are sets too."""
    return cast(dict[str, Node], children(node))


def rewrite(node: Node, rule: Callable[[Node], Node]) -> Node:
    """Apply a rule to every node, children first."""
    return rule(node.model_copy(update={name: rewrite(child, rule) for name, child in subsets(node).items()}))


def renamed(node: Node, names: Mapping[str, str]) -> Node:
    """The program with some of its nouns replaced."""
    return rewrite(
        node, lambda each: Select(noun=names.get(each.noun, each.noun)) if isinstance(each, Select) else each
    )


def nouns(node: Program) -> list[str]:
    """The nouns that a program needs detected, each once."""
    return list(dict.fromkeys(leaf.noun for leaf in walk(node) if isinstance(leaf, Select)))


def targets(node: Program) -> list[str]:
    """The nouns that the answer can be; anchors and exceptions are left out."""
    if isinstance(node, Select):
        return [node.noun]
    if isinstance(node, Not):
        return []
    others = targets(node.other) if isinstance(node, And | Or) else []
    return list(dict.fromkeys(targets(node.of) + others))


def is_group(node: Node) -> bool:
    """Whether the answer is all that fit, rather than the one that fits best."""
    if isinstance(node, And | Or):
        return is_group(node.of) or is_group(node.other)
    return node.gives_group


def as_group(node: Node) -> Node:
    """The program that answers with all of a set."""
    return node if is_group(node) else All(of=node)


def as_measured(node: Node) -> Node:
    """The program whose answer a question measures. One object is chosen just as the phrase alone would choose it."""
    if isinstance(node, Take) and node.n == 1:
        return node.of
    return node if isinstance(node, Nth) else as_group(node)


def needs_scale(program: Program) -> bool:
    """Whether any part of a program speaks of metres."""
    return any(node.needs_scale for node in walk(program))


def any_of(nodes: Sequence[Node]) -> Node:
    """The union of some sets, as a balanced tree, so that a long list does not nest deeply."""
    half = (len(nodes) + 1) // 2
    return nodes[0] if len(nodes) == 1 else Or(of=any_of(nodes[:half]), other=any_of(nodes[half:]))
