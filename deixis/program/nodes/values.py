"""The values: what can be worked out for one object. Any of them can filter, rank, be summed up or be listed."""

from collections.abc import Callable
from typing import Any, Literal

from pydantic import Field

from deixis.program import units
from deixis.program.nodes.base import Value, ValueOperator
from deixis.program.nodes.questions import Amount, CountOf, Density, Rate, Share, Summarise
from deixis.program.nodes.sets import Node
from deixis.program.nodes.words import Contact, Dimension, Magnitude, Relation, Side

Namer = Callable[[Any], str]


class Column(ValueOperator):
    """What a column of the user's file says of it."""

    op: Literal["column"] = "column"
    name: str = Field(min_length=1, max_length=120)

    @property
    def unit(self) -> str | None:
        return units.of_column(self.name)

    def called(self, name: Namer) -> str:
        return self.name


class SizeOf(ValueOperator):
    """Its area in square metres, or its perimeter, length or width in metres."""

    needs_scale = True
    op: Literal["size"] = "size"
    dimension: Dimension

    @property
    def unit(self) -> str:
        return "m2" if self.dimension == "area" else "m"

    def called(self, name: Namer) -> str:
        return self.dimension


class DistanceTo(ValueOperator):
    """The metres to the `nearest` anchor, to the nearest `edge` of one, or to the `own_edge` of its container."""

    needs_scale = True
    op: Literal["distance_to"] = "distance_to"
    anchor: Node
    to: Literal["nearest", "edge", "own_edge"] = "nearest"

    @property
    def unit(self) -> str:
        return "m"

    def called(self, name: Namer) -> str:
        to = {"nearest": "the nearest of", "edge": "the edge of", "own_edge": "the edge of its own among"}[self.to]
        return f"distance to {to} {name(self.anchor)}"


class NumberOf(ValueOperator):
    """How many anchors lie inside it, or stand to it in another relation or contact, such as `touching`."""

    op: Literal["count_of"] = "count_of"
    anchor: Node
    link: Literal[Relation, Contact] = "inside"

    @property
    def unit(self) -> str:
        return "count"

    def called(self, name: Namer) -> str:
        return f"number of {name(self.anchor)} {self.link.replace('_', ' ')} it"


class Covered(ValueOperator):
    """The `area`, `length` or `share` of it that lies inside the anchors, or outside them. A share is a percentage."""

    op: Literal["overlap"] = "overlap"
    anchor: Node
    measure: Literal["area", "length", "share"]
    side: Side = "inside"

    @property
    def unit(self) -> str:
        return {"area": "m2", "length": "m", "share": "%"}[self.measure]

    def called(self, name: Namer) -> str:
        return f"{self.measure} {'overlapping' if self.side == 'inside' else 'outside'} {name(self.anchor)}"


class InIt(ValueOperator):
    """An amount, such as a count or a mean, of what lies in it, or within so many metres of it."""

    op: Literal["in_it"] = "in_it"
    amount: Amount
    metres: Magnitude | None = None

    @property
    def unit(self) -> str | None:
        return unit_of(self.amount)

    def called(self, name: Namer) -> str:
        return f"{name(self.amount)} {'in it' if self.metres is None else f'within {self.metres:g} m of it'}"


class Own(ValueOperator):
    """A value of the anchor that holds it, such as the zoning of a building's own parcel."""

    op: Literal["own"] = "own"
    anchor: Node
    value: Value

    @property
    def unit(self) -> str | None:
        return self.value.unit

    def called(self, name: Namer) -> str:
        return f"{self.value.called(name)} of its own among {name(self.anchor)}"


class Among(ValueOperator):
    """A summary of a value over the anchors, which is the same for each object. It is what they are compared with."""

    op: Literal["among"] = "among"
    anchor: Node
    summary: Literal["total", "mean", "median", "smallest", "largest"]
    value: Value

    @property
    def unit(self) -> str | None:
        return self.value.unit

    def called(self, name: Namer) -> str:
        return f"the {self.summary} {self.value.called(name)} of {name(self.anchor)}"


class Combine(ValueOperator):
    """One value `per`, as a `percent_of`, `plus`, `minus` or `times` another."""

    op: Literal["combine"] = "combine"
    value: Value
    sign: Literal["per", "percent_of", "plus", "minus", "times"]
    by: Value

    @property
    def unit(self) -> str | None:
        one, other = self.value.unit, self.by.unit
        if self.sign == "per":
            return None if one == other or other is None else units.per(one, other)
        if self.sign == "times":
            return other if one in (None, "count") else one if other in (None, "count") else None
        return "%" if self.sign == "percent_of" else one or other

    def called(self, name: Namer) -> str:
        sign = "as a percentage of" if self.sign == "percent_of" else self.sign
        return f"{self.value.called(name)} {sign} {self.by.called(name)}"


class Converted(ValueOperator):
    """A value in another unit, such as `ha` or `km`."""

    op: Literal["in_unit"] = "in_unit"
    value: Value
    to: Literal[units.AreaUnit, units.LengthUnit]

    @property
    def unit(self) -> str:
        return self.to

    def called(self, name: Namer) -> str:
        return f"{self.value.called(name)} in {self.to}"


def unit_of(amount: Amount) -> str | None:
    """The unit of an amount's answer."""
    match amount:
        case CountOf() | Summarise(summary="distinct"):
            return "count"
        case Share():
            return "%"
        case Rate():
            return amount.label
        case Density():
            return f"per {amount.unit}"
        case Summarise():
            return amount.unit or amount.value.unit
    return "count" if getattr(amount, "summary", "") == "distinct" else amount.unit
