"""A trace as the data of its page: programs as trees tied to their words, and revisions as differences."""

import difflib
import re
from typing import Any

from deixis.grammar.origins import origins
from deixis.program import tree
from deixis.program.text import ProgramError, arguments_of, parse
from deixis.program.tree import Program
from deixis.trace import steps
from deixis.trace.stored import Trace

_TITLES = {
    "compile": "Read the phrase", "detect": "Find candidates", "execute": "Run the program", "measure": "Measure",
    "mark": "Number the candidates", "ask": "Ask the model", "verify": "Check the choice", "revise": "Revise",
    "call": "Tool call", "rung": "Ladder", "segment": "Outline", "note": "Note", "error": "Failed",
    "correct": "Correction",
}  # fmt: skip


def page_data(trace: Trace) -> dict[str, Any]:
    """Plain data for the page's script."""
    programs: dict[str, Any] = {}
    told, current = [], None
    for step in trace.steps:
        entry = step.model_dump(mode="json") | {"title": _TITLES[step.kind], "summary": step.summary()}
        if isinstance(step, steps.Detect):
            entry["title"] = f"{'Cut' if step.detector == steps.CUT else 'Find'} “{step.noun[:24]}”"
        if isinstance(step, steps.Revise):
            entry["difference"] = difference(current or "", step.program)
        if isinstance(step, steps.Compile | steps.Revise):
            current = step.program
        entry["program"] = text = entry.get("program", current)
        if text and text not in programs:
            programs[text] = _described(trace.text, text)
        told.append(entry)
    result = trace.result and trace.result.model_dump(mode="json")
    return trace.model_dump(mode="json", include={"text", "size", "origin", "picture", "usage"}) | {
        "steps": told,
        "programs": programs,
        "result": result,
    }


def difference(before: str, after: str) -> list[tuple[str, str]]:
    """Pieces of text, each `same`, `removed` or `added`."""
    old, new = (re.findall(r'"(?:[^"\\]|\\.)*"|\w+|\W', text) for text in (before, after))
    pieces = []
    for change, a, b, c, d in difflib.SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        pieces += [("same" if change == "equal" else "removed", "".join(old[a:b]))]
        pieces += [] if change == "equal" else [("added", "".join(new[c:d]))]
    return [piece for piece in pieces if piece[1]]


def _described(phrase: str, text: str) -> dict[str, Any]:
    try:
        program = parse(text)
    except ProgramError:
        return {"nodes": [], "words": [(phrase, None)]}
    return {"nodes": _nodes(program, 0, "of"), "words": origins(phrase, program)}


def _nodes(node: Program, depth: int, role: str) -> list[dict[str, Any]]:
    row = {"depth": depth, "role": role, "op": node.op, "arguments": ", ".join(arguments_of(node, nested=False))}
    rows = [row | {"meaning": type(node).__doc__}]
    return rows + [each for name, child in tree.children(node).items() for each in _nodes(child, depth + 1, name)]
