"""The operators that denote a scored set of candidates."""

from __future__ import annotations

from typing import Annotated, Literal, TypeAlias, get_args

from pydantic import Field

from deixis.program.nodes.base import Operator, Value
from deixis.program.nodes.words import (
    Attribute,
    Bound,
    Contact,
    Count,
    CutSide,
    End,
    Fraction,
    Magnitude,
    Order,
    Place,
    Region,
    Relation,
    Test,
)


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


class Where(Operator):
    """Those whose value passes a test. One that has no value passes only `empty`. Letter case does not matter."""

    op: Literal["where"] = "where"
    of: Node
    value: Value
    test: Test
    literal: int | Annotated[float, Field(allow_inf_nan=False)] | Annotated[str, Field(max_length=500)] | None = None


class Top(Operator):
    """The n whose value is highest or lowest, with any that tie with the last of them."""

    gives_group = True
    op: Literal["top"] = "top"
    of: Node
    n: Count
    end: End
    value: Value


class Ranked(Operator):
    """Whichever has the n-th highest or lowest value; all of them if there is a tie."""

    gives_group = True
    counts_peers = True
    op: Literal["ranked"] = "ranked"
    of: Node
    n: Count
    end: End
    value: Value


class Lying(Operator):
    """Those whose exact shapes lie in a certain way towards the anchors, such as wholly inside them."""

    op: Literal["lying"] = "lying"
    of: Node
    contact: Contact
    anchor: Node


class Cut(Operator):
    """The parts of these that lie inside the anchors (their intersection), outside them, or to one side of them."""

    gives_group = True
    op: Literal["cut"] = "cut"
    of: Node
    side: CutSide
    anchor: Node


Filter: TypeAlias = Within | Beyond | Sized | Where | Lying
"""The operators that keep or drop each object by measuring it."""
Ranking: TypeAlias = Top | Ranked
"""The operators that order objects by a value."""
Cutting: TypeAlias = Clip | Part | Cut
"""The operators whose members are pieces of objects."""
Metric: TypeAlias = Filter | Ranking | Cutting
"""The operators that are settled on outlines and columns before the executor runs."""
Relational: TypeAlias = Relate | Tally | Between | Across
"""The operators that keep an object for how it stands to others."""
Sets: TypeAlias = Select | At | Band | Is | Relational | Nth | First | Line | Take | All | And | Or | Not | Metric
Node: TypeAlias = Annotated[Sets, Field(discriminator="op")]
for _kind in get_args(Sets):
    _kind.model_rebuild()
