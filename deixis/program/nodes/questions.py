"""The operators that count and measure sets."""

from __future__ import annotations

from typing import Annotated, Literal, TypeAlias, get_args

from pydantic import Field

from deixis.program.nodes.base import Operator, Value
from deixis.program.nodes.sets import Node
from deixis.program.nodes.words import Bound, Count, Dimension, Magnitude, Region, Relation, Summary
from deixis.program.units import AreaUnit, LengthUnit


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


class Summarise(QuestionOperator):
    """A value of each of them, summed up in one number or listed. The unit is the value's own unless one is given."""

    op: Literal["summary"] = "summary"
    of: Node
    summary: Summary
    value: Value
    unit: Annotated[str, Field(min_length=1, max_length=40)] | None = None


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


class Grouped(QuestionOperator):
    """An amount for each different value that its objects have, such as a count for each kind of zoning."""

    op: Literal["grouped"] = "grouped"
    of: Amount
    value: Value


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


Amounts: TypeAlias = CountOf | Area | MeanArea | Length | Share | Distance | Rate | Statistic | Summarise | Density
Amount: TypeAlias = Annotated[Amounts, Field(discriminator="op")]
Question: TypeAlias = Amounts | CountEach | Each | Grouped | Ratio | Exists | Fragmented | Compare | More | Greater
for _kind in get_args(Question):
    _kind.model_rebuild()
