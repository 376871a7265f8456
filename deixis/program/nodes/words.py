"""The keywords and numbers that operators take."""

import operator
from typing import Annotated, Literal, TypeAlias, get_args

from pydantic import Field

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
Summary: TypeAlias = Literal["total", "mean", "median", "smallest", "largest", "distinct", "each"]
Test: TypeAlias = Literal[Bound, "is", "is_not", "contains", "starts_with", "ends_with", "empty", "not_empty"]
Contact: TypeAlias = Literal[
    "touching", "overlapping", "wholly_inside", "partly_inside", "wholly_outside", "adjacent", "crossing", "holding",
]  # fmt: skip
Side: TypeAlias = Literal["inside", "outside"]
CutSide: TypeAlias = Literal[Side, "north", "south", "east", "west", "left", "right"]
End: TypeAlias = Literal["highest", "lowest"]
Region: TypeAlias = Literal[Direction, "center"]

DIRECTIONS: tuple[str, ...] = get_args(Direction)
COLOURS: tuple[str, ...] = get_args(Colour)
SHAPES: tuple[str, ...] = get_args(Shape)
SIZES: tuple[str, ...] = get_args(Size)
BOUND_TESTS = {"over": operator.gt, "under": operator.lt, "at_least": operator.ge, "at_most": operator.le}
CONTACTS: tuple[str, ...] = get_args(Contact)
SIZE_ORDERS = ("largest", "smallest", "longest", "shortest", "widest", "narrowest", "tallest", "medium")
POSTURES: tuple[str, ...] = get_args(Posture)
POSES: tuple[str, ...] = get_args(Pose)
