"""The program: a closed, typed tree of sets, values and questions. This module offers them all, and walks over them."""

# ruff: noqa: F403, F405
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Annotated, Any, TypeAlias, TypeVar, cast, get_args

from pydantic import Field

from deixis.program.nodes.base import *
from deixis.program.nodes.questions import *
from deixis.program.nodes.sets import *
from deixis.program.nodes.values import *
from deixis.program.nodes.words import *

MAX_DEPTH = 16
MAX_NODES = 128

Program: TypeAlias = Annotated[Sets | Question, Field(discriminator="op")]
OPERATORS: dict[str, type[Operator]] = {kind.model_fields["op"].default: kind for kind in get_args(Sets | Question)}
VALUES = value_kinds()
Renamed = TypeVar("Renamed", bound=Operator)


def build_question(op: str, **arguments: Any) -> Question:
    """A question from arguments that are checked only as it is built."""
    return cast(Question, OPERATORS[op].model_validate(arguments))


def children(node: Program) -> dict[str, Program]:
    """A node's sub-programs, by argument name. A value is an argument like any other, and is not one of them."""
    return {name: child for name in ("of", "anchor", "other") if (child := node.__dict__.get(name)) is not None}


def walk(node: Program) -> Iterator[Program]:
    """Every node, parents first, the target's side before its anchors."""
    yield node
    for child in children(node).values():
        yield from walk(child)


def operators(node: Operator) -> Iterator[Operator]:
    """Every operator, with the values and all that they speak of."""
    yield node
    for child in node.__dict__.values():
        if isinstance(child, Operator):
            yield from operators(child)


def subsets(node: Node) -> dict[str, Node]:
    """The `children` of a set, which are sets too."""
    return cast(dict[str, Node], children(node))


def rewrite(node: Node, rule: Callable[[Node], Node]) -> Node:
    """Apply a rule to every node, children first."""
    return rule(node.model_copy(update={name: rewrite(child, rule) for name, child in subsets(node).items()}))


def renamed(node: Renamed, names: Mapping[str, str]) -> Renamed:
    """The program with some of its nouns replaced."""
    if isinstance(node, Select):
        return node.model_copy(update={"noun": names.get(node.noun, node.noun)})
    return node.model_copy(update={name: renamed(each, names) for name, each in node if isinstance(each, Operator)})


def nouns(node: Operator) -> list[str]:
    """The nouns that a program needs detected, each once."""
    return list(dict.fromkeys(leaf.noun for leaf in operators(node) if isinstance(leaf, Select)))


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


def needs_scale(program: Operator) -> bool:
    """Whether any part of a program speaks of metres."""
    return any(
        node.needs_scale
        or (isinstance(node, Covered) and node.measure != "share")
        or (isinstance(node, InIt) and node.metres is not None)
        for node in operators(program)
    )


def any_of(nodes: Sequence[Node]) -> Node:
    """The union of some sets, as a balanced tree, so that a long list does not nest deeply."""
    half = (len(nodes) + 1) // 2
    return nodes[0] if len(nodes) == 1 else Or(of=any_of(nodes[:half]), other=any_of(nodes[half:]))
