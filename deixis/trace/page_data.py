"""A trace as the data of its page: programs as trees tied to their words, and revisions as differences."""

import difflib
import re
from typing import Any

from deixis.grammar.origins import origins
from deixis.program import tree
from deixis.program.text import ProgramError, arguments_of, parse
from deixis.program.tree import Program
from deixis.selection.executor import SCORE
from deixis.trace import steps
from deixis.trace.opening import opening
from deixis.trace.stored import Trace
from deixis.trace.wording import amount

__all__ = ["difference", "opening", "page_data"]
_TITLES = {
    "compile": "Read the phrase", "detect": "Find candidates", "execute": "Run the program", "measure": "Measure",
    "mark": "Number the candidates", "ask": "Ask the model", "verify": "Check the choice", "revise": "Revise",
    "call": "Tool call", "rung": "No answer yet", "segment": "Outline", "note": "Note", "error": "Failed",
    "correct": "Correction", "review": "Review a sheet",
}  # fmt: skip
_CORRECTIONS = {"drop": "Drop", "add": "Add", "outline": "Fix an outline", "threshold": "Set how sure"}
_UNSHOWN: Any = {"candidates": {"__all__": {"shape", "kept"}}, "nodes": {"__all__": {"scores"}}}
_RUNGS = {
    "program": "The program as it was read", "revised": "A revised program", "fields": "The closest fit",
    "direct": "A model's own box",
}  # fmt: skip


def page_data(trace: Trace) -> dict[str, Any]:
    """Plain data for the page's script. Rungs of the ladder that follow one another become one step."""
    programs: dict[str, Any] = {}
    told: list[dict[str, Any]] = []
    (why, deciding), current, shown_at = opening(trace), None, None
    for step in trace.steps:
        if isinstance(step, steps.Ladder):
            if not told or told[-1]["kind"] != "rung":
                told.append({"kind": "rung", "title": _TITLES["rung"], "program": current, "tried": []})
            told[-1]["tried"].append(_tried(step))
            told[-1] |= {"summary": step.summary()} | ({"title": "Outcome"} if step.answered else {})
            continue
        entry = step.model_dump(mode="json", exclude=_UNSHOWN)
        entry.update(title=_title(step), summary=step.summary())
        if isinstance(step, steps.Revise):
            entry["difference"] = difference(current or "", step.program)
        if isinstance(step, steps.Compile | steps.Revise):
            current = step.program
        entry["program"] = text = entry.get("program", current)
        if text and text not in programs:
            programs[text] = _described(trace.text, text)
        for node, operator in zip(entry.get("nodes", ()), programs[text]["nodes"] if text else (), strict=False):
            _word(node["standings"], ordered=operator["op"] in ("nth", "first"))
        _word(entry.get("standings"), ordered=True)
        shown_at = len(told) if step is deciding else shown_at
        told.append(entry)
    result = trace.result and trace.result.model_dump(mode="json", exclude={"objects"})
    about = {
        "steps": told,
        "programs": programs,
        "result": result,
        "why": why,
        "deciding": shown_at,
        "scoreName": SCORE,
    }
    return trace.model_dump(mode="json", include={"text", "size", "picture", "usage"}) | about


def _title(step: steps.Step) -> str:
    if isinstance(step, steps.Detect):
        verb = "Cut" if step.detector == steps.CUT else "Find" if step.effort == "normal" else "Look harder for"
        return f"{verb} “{step.noun[:24]}”"
    if isinstance(step, steps.Correction):
        return _CORRECTIONS.get(step.action, "Apply verdicts")
    if isinstance(step, steps.Measurement):
        return f"Measure: {step.program.partition('(')[0].replace('_', ' ')}"
    return _TITLES[step.kind]


def _tried(step: steps.Ladder) -> str:
    if step.rung == "none":
        return f"That leaves nothing to try: {step.reason}."
    outcome = "gave the answer" if step.answered else "gave no answer"
    return f"{_RUNGS[step.rung]} {outcome}{f': {step.reason}' if step.reason else ''}."


def _word(standings: dict[str, Any] | None, *, ordered: bool) -> None:
    """Give each row its value as text. In an order, the rows that were not kept were still counted."""
    if standings is None:
        return
    standings["ordered"] = ordered
    for row in standings["rows"]:
        row["text"] = "" if row["value"] is None else "≥ " * row["rough"] + amount(row["value"], standings["unit"])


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
