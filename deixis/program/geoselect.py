"""Reads the JSON programs of GeoSelect (Jiang et al. 2026) as ours."""

from typing import Any

from deixis.program import tree
from deixis.program.text import ProgramError
from deixis.program.tree import Node

_PLACES = {
    "LEFT": "left", "RIGHT": "right", "TOP": "top", "BOTTOM": "bottom", "UL": "top_left", "UR": "top_right",
    "LL": "bottom_left", "LR": "bottom_right", "CENTER": "center", "NEAR": "center",
}  # fmt: skip
_AXES = {
    "X": ("left", "right"), "Y": ("top", "bottom"), "AREA": ("smallest", "largest"),
    "DIAG_UL_LR": ("top_left", "bottom_right"), "DIAG_UR_LL": ("top_right", "bottom_left"),
}  # fmt: skip
_RELATIONS = {
    "NEAR": "near", "ADJACENT": "beside", "CONTAINS": "contains", "INSIDE": "inside", "SMALLER": "smaller",
    "LARGER": "larger", "BETWEEN": "",
}  # fmt: skip
_OPS = ("select", "filter", "argmax", "argmin", "nth", "restrict_count", "relate", "and", "or", "not")


def translate(data: Any, depth: int = 0) -> Node:
    """Our tree for one of theirs. `kernel_mode` has no counterpart and is passed over."""
    if depth >= tree.MAX_DEPTH:
        raise ProgramError(f"The program nests deeper than {tree.MAX_DEPTH}; remove some clauses.")
    op = str(data.get("op")).lower() if isinstance(data, dict) else None
    if op not in _OPS:
        raise ProgramError(f'Each node of a GeoSelect program is an object whose "op" is one of {", ".join(_OPS)}.')

    def value(name: str) -> Any:
        if data.get(name) is None:
            raise ProgramError(f'The "{op}" node needs "{name}".')
        return data[name]

    def child(name: str = "child") -> Node:
        return translate(value(name), depth + 1)

    def word(name: str, table: dict[str, Any]) -> Any:
        if str(value(name)).upper() not in table:
            raise ProgramError(f'In the "{op}" node, "{name}" should be one of {", ".join(table)}.')
        return table[str(value(name)).upper()]

    match op:
        case "select":
            return tree.Select(noun=value("type"))
        case "filter" if str(data.get("anchor") or "image").lower() == "image":
            return tree.At(of=child(), place=word("pred", _PLACES))
        case "filter":
            return tree.Relate(
                of=child(),
                relation=word("pred", _PLACES | {"CENTER": "inside", "NEAR": "near"}),
                anchor=child("anchor"),
            )
        case "argmax" | "argmin":
            return tree.Nth(of=child(), n=1, order=word("axis", _AXES)[op == "argmax"])
        case "nth":
            if not isinstance(value("n"), int) or value("n") < 0:
                raise ProgramError('In the "nth" node, "n" should be a whole number from 0.')
            return tree.Nth(of=child(), n=value("n") + 1, order=word("axis", _AXES)[0])
        case "restrict_count":
            return tree.Take(of=child(), n=value("k"))
        case "relate" if word("rel", _RELATIONS):
            return tree.Relate(of=child(), relation=word("rel", _RELATIONS), anchor=child("anchor"))
        case "relate":
            return tree.Between(of=child(), anchor=child("anchor"), other=child("anchor2"))
        case "not":
            return tree.Not(of=child())
    return (tree.And if op == "and" else tree.Or)(of=child("left"), other=child("right"))
