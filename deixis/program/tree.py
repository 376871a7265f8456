"""The program: a closed, typed tree. Every node denotes a scored set of candidates."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Annotated, Literal, TypeAlias, get_args

from pydantic import BaseModel, ConfigDict, Field

MAX_DEPTH = 16
MAX_NODES = 64
ANYTHING = "object"

Direction: TypeAlias = Literal[
    "left", "right", "top", "bottom", "top_left", "top_right", "bottom_left", "bottom_right",
    "north", "south", "east", "west", "northwest", "northeast", "southwest", "southeast",
]  # fmt: skip
Place: TypeAlias = Literal[Direction, "center", "edge", "corner", "front", "back"]
Order: TypeAlias = Literal[
    Place, "largest", "smallest", "longest", "shortest", "widest", "narrowest", "tallest", "nearest", "farthest"
]
Colour: TypeAlias = Literal[
    "red", "orange", "yellow", "green", "cyan", "blue", "purple", "pink", "brown",
    "black", "gray", "white", "dark", "light",
]  # fmt: skip
Shape: TypeAlias = Literal["round", "oval", "square", "rectangular", "long", "horizontal", "vertical"]
Size: TypeAlias = Literal["tiny", "small", "large", "huge"]
Attribute: TypeAlias = Literal[Colour, Shape, Size]
Relation: TypeAlias = Literal[
    Direction, "near", "far", "beside", "along", "inside", "contains", "overlaps", "front", "back",
    "larger", "smaller", "slightly_larger", "slightly_smaller", "much_larger", "much_smaller", "same_size",
]  # fmt: skip
Count: TypeAlias = Annotated[int, Field(ge=1, le=1000)]

DIRECTIONS: tuple[str, ...] = get_args(Direction)
COLOURS: tuple[str, ...] = get_args(Colour)
SHAPES: tuple[str, ...] = get_args(Shape)
SIZES: tuple[str, ...] = get_args(Size)


class Operator(BaseModel):
    """The fields after `op` are the arguments of the text form, in order."""

    model_config = ConfigDict(frozen=True, extra="forbid")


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
    """Those of a colour, shape or size."""

    op: Literal["is"] = "is"
    of: Node
    attribute: Attribute


class Relate(Operator):
    """Those that stand in a relation to another object. A direction is taken from the anchor."""

    op: Literal["relate"] = "relate"
    of: Node
    relation: Relation
    anchor: Node


class Between(Operator):
    """Those that lie between two other objects."""

    op: Literal["between"] = "between"
    of: Node
    anchor: Node
    other: Node


class Nth(Operator):
    """The n-th in an order; 1 is the extreme. Only nearest and farthest take an anchor."""

    op: Literal["nth"] = "nth"
    of: Node
    n: Count
    order: Order
    anchor: Node | None = None


class First(Operator):
    """The first n in an order, as a group."""

    op: Literal["first"] = "first"
    of: Node
    n: Count
    order: Order
    anchor: Node | None = None


class Line(Operator):
    """The n-th row counted from the top or bottom, or column from the left or right."""

    op: Literal["line"] = "line"
    of: Node
    n: Count
    side: Literal["top", "bottom", "left", "right", "middle_row", "middle_column"]


class Take(Operator):
    """The n that fit best, as a group."""

    op: Literal["take"] = "take"
    of: Node
    n: Count


class All(Operator):
    """Every one that fits, as a group."""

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


Node: TypeAlias = Annotated[
    Select | At | Is | Relate | Between | Nth | First | Line | Take | All | And | Or | Not,
    Field(discriminator="op"),
]
OPERATORS: dict[str, type[Operator]] = {kind.model_fields["op"].default: kind for kind in Operator.__subclasses__()}
for _kind in OPERATORS.values():
    _kind.model_rebuild()


def children(node: Node) -> dict[str, Node]:
    """A node's sub-programs, by argument name."""
    return {name: child for name in ("of", "anchor", "other") if (child := node.__dict__.get(name)) is not None}


def walk(node: Node) -> Iterator[Node]:
    """Every node, parents first, the target's side before its anchors."""
    yield node
    for child in children(node).values():
        yield from walk(child)


def rewrite(node: Node, rule: Callable[[Node], Node]) -> Node:
    """Apply a rule to every node, children first."""
    return rule(node.model_copy(update={name: rewrite(child, rule) for name, child in children(node).items()}))


def nouns(node: Node) -> list[str]:
    """The nouns that a program needs detected, each once."""
    return list(dict.fromkeys(leaf.noun for leaf in walk(node) if isinstance(leaf, Select)))


def targets(node: Node) -> list[str]:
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
    return isinstance(node, All | Take | First)
