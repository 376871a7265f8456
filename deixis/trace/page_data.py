"""A trace's steps as the data of its page: programs as trees tied to their words, and revisions as differences."""

import contextlib
import difflib
import re
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Any

from deixis.grammar.origins import origins
from deixis.program import tree
from deixis.program.text import ProgramError, arguments_of, parse
from deixis.program.tree import Program
from deixis.selection.executor import SCORE
from deixis.trace import steps
from deixis.trace.map_data import cut, size_of
from deixis.trace.sentences.opening import opening
from deixis.trace.stored import Trace
from deixis.trace.wording import amount, counted

_TITLES = {
    "compile": "Read the phrase", "detect": "Find candidates", "execute": "Run the program", "measure": "Measure",
    "mark": "Number the candidates", "ask": "Ask the model", "verify": "Check the choice", "revise": "Revise",
    "call": "Tool call", "rung": "No answer yet", "segment": "Outline", "note": "Note", "error": "Failed",
    "correct": "Correction",
}  # fmt: skip
_SHEETS = {"objects": "close-ups", "outlines": "outlines", "gaps": "what is missing", "points": "points"}
_CORRECTIONS = {
    "drop": "Drop", "keep": "Keep", "add": "Add", "outline": "Fix an outline", "threshold": "Set how sure",
    "undo": "Undo",
}  # fmt: skip
_RUNGS = {
    "program": "The program as it was read", "revised": "A revised program", "fields": "The closest fit",
    "direct": "A model's own box",
}  # fmt: skip
_LISTS = ("chosen", "replaces", "shown", "outside")  # The fields of a step that hold ids.
_UNSHOWN = {*_LISTS, "candidates", "nodes", "standings", "ranking"}
_parsed = lru_cache(64)(parse)
_STEP_BYTES, _DRAWING_BYTES = 1_100_000, 500_000
_ROWS = (2000, 700, 250, 80, 25, 8, 2)  # A table is cut to the first of these at which all the steps fit their room.


def page_data(trace: Trace, clean: Callable[[str], str]) -> dict[str, Any]:
    """Plain data for the page's script, with `clean` applied to what the steps say."""
    for most in _ROWS:
        teller = _Teller(trace, clean, most)
        if size_of(data := teller.data()) <= _STEP_BYTES:
            break
    return data | {"drawings": list(teller.drawings)}


class _Teller:
    """Tells the steps with at most so many rows to a table. Fewer rows also mean shorter texts and fewer steps.

    Attributes:
        drawings: The paths of anchors and guides, each of them once, with its number.
    """

    def __init__(self, trace: Trace, clean: Callable[[str], str], most: int) -> None:
        self._trace, self._clean, self._most = trace, clean, most
        self.drawings: dict[str, int] = {}
        self._room, self._ids = _DRAWING_BYTES, set[int]()

    def data(self) -> dict[str, Any]:
        trace, (_, deciding) = self._trace, opening(self._trace)
        first = self._entry(deciding) if deciding else {}  # It gets the first of the room for drawings.
        told: list[dict[str, Any]] = []
        current, shown_at, runs = None, None, list[tuple[int, steps.Execute | steps.Measurement]]()
        for step in self._kept(deciding):
            entry = first if step is deciding else self._entry(step)
            if isinstance(step, steps.Revise):
                entry["difference"] = difference(current or "", step.program)
            current = step.program if isinstance(step, steps.Compile | steps.Revise) else current
            entry.setdefault("program", current)
            if not (told and _joined(told[-1], entry)):
                told.append(entry)
            shown_at = len(told) - 1 if step is deciding else shown_at
            if isinstance(step, steps.Execute | steps.Measurement):
                runs.append((len(told) - 1, step))
        texts = [*(entry["program"] for entry in told), trace.result.program if trace.result else None]
        found = (each for step in trace.steps for each in getattr(step, "candidates", ()) if each.id in self._ids)
        return {
            "steps": told,
            "programs": {text: _described(trace.text, text, runs) for text in dict.fromkeys(filter(None, texts))},
            "deciding": shown_at,
            "candidates": {each.id: [cut(each.label, 100), round(each.score, 3), *_edges(each)] for each in found},
            "scoreName": SCORE,
        }

    def _kept(self, deciding: steps.Step | None) -> Iterator[steps.Step]:
        """The steps, or of very many, the first and the last."""
        everything, half = self._trace.steps, 3 * self._most
        for at, step in enumerate(everything):
            if min(at, len(everything) - 1 - at) < half or step is deciding:
                yield step
            elif at == half:
                yield steps.Note(text=f"{counted(len(everything) - 2 * half, 'step')} are only in trace.json.")

    def _text(self, text: str) -> str:
        return cut(self._clean(text), 500 + 20 * self._most)

    def _some(self, ids: list[int]) -> list[int]:
        self._ids.update(ids := ids[: self._most])
        return ids

    def _entry(self, step: steps.Step) -> dict[str, Any]:
        entry = step.model_dump(mode="json", exclude=_UNSHOWN) | {"title": _title(step), "summary": step.summary()}
        said = {name: value for name, value in entry.items() if isinstance(value, str) and name != "program"}
        entry |= {name: self._text(value) for name, value in said.items()}
        entry |= {name: self._some(getattr(step, name)) for name in _LISTS if hasattr(step, name)}
        self._ids.update([*getattr(step, "marks", {}).values(), *getattr(step, "beliefs", ())])
        if isinstance(step, steps.Detect | steps.Correction):
            entry["candidates"] = self._some([each.id for each in step.candidates[: self._most]])
            entry["unlisted"] = len(step.candidates) - len(entry["candidates"])
        elif isinstance(step, steps.Ladder):
            entry |= {"tried": [self._text(_tried(step))]} | ({"title": "Outcome"} if step.answered else {})
        elif isinstance(step, steps.Review) and step.sampled:
            entry |= {"kind": "sample", "cells": [[entry["window"], entry["noun"], entry["outcome"]]]}
        elif isinstance(step, steps.Measurement):
            entry["standings"] = self._table(step.standings, step.chosen)
        elif isinstance(step, steps.Execute):
            entry["nodes"] = [
                {"field": node.field, "standings": self._table(node.standings, step.chosen)} for node in step.nodes
            ]
        return entry

    def _table(self, table: steps.Standings | None, chosen: list[int]) -> dict[str, Any] | None:
        """A table with its values as text. If it must be cut, it keeps the rows around the last that was chosen."""
        if table is None:
            return None
        rows, picked = table.rows, set(chosen)
        last = max((at for at, row in enumerate(rows) if row.id in picked), default=0)
        end = min(len(rows), max(self._most, last + 1 + self._most // 10))
        rows = rows[: self._most // 2] + rows[end - (self._most + 1) // 2 : end] if end > self._most else rows[:end]
        self._ids.update(row.id for row in rows)
        anchors = self._some(table.anchors)
        return {
            "quantities": [table.quantity, *(name for name, _ in table.others)] if table.quantity else [],
            "rows": [_row(row, table, picked=row.id in picked) for row in rows],
            "unlisted": table.unlisted + len(table.rows) - len(rows),
            "guide": self._drawing(table.guide),
            "anchors": [[id, self._drawing(table.anchor_outlines.get(id))] for id in anchors],
        }

    def _drawing(self, path: str | None) -> int | None:
        if path and path not in self.drawings and len(path) + 3 <= self._room:
            self.drawings[path], self._room = len(self.drawings), self._room - len(path) - 3
        return self.drawings.get(path or "")


def _edges(found: steps.RecordedCandidate) -> list[float]:
    return [round(edge, 1) for edge in found.xyxy]


def _row(row: steps.Row, table: steps.Standings, *, picked: bool) -> dict[str, Any]:
    values, units = [row.value, *row.others], [table.unit, *(unit for _, unit in table.others)]
    texts = ["" if value is None else amount(value, unit) for value, unit in zip(values, units, strict=False)]
    if table.quantity == SCORE and row.value is not None:
        texts[0] = f"{row.value:.2f}"
    texts[0] = cut(row.cell, 100) if row.cell else "≥ " * row.rough + texts[0]
    told = {"id": row.id, "rank": row.rank, "texts": texts, "fit": row.fit, "line": row.line, "zone": row.zone}
    flags = {"kept": row.kept, "picked": picked}
    return {name: value for name, value in told.items() if value is not None} | {n: 1 for n in flags if flags[n]}


def _joined(last: dict[str, Any], entry: dict[str, Any]) -> bool:
    """Add a step to the one before, if the two are shown as one: rungs, sampled cells, or a sheet and its verdicts."""
    kinds = last["kind"], entry["kind"]
    if kinds == ("rung", "rung"):
        last |= entry | {"tried": last["tried"] + entry["tried"]}
    elif kinds == ("sample", "sample"):
        last["cells"] += entry["cells"]
        last["summary"] = f"{entry['judge']} checked cells that were drawn at random."
    elif kinds == ("review", "correct") and entry["action"] == "review":
        last |= {name: entry[name] for name in ("candidates", "replaces")}
    else:
        return False
    return True


def _title(step: steps.Step) -> str:
    if isinstance(step, steps.Detect):
        verb = "Cut" if step.detector == steps.CUT else "Find" if step.effort == "normal" else "Look harder for"
        return f"{verb} “{step.noun[:24]}”"
    if isinstance(step, steps.Correction):
        return _CORRECTIONS.get(step.action, "Apply verdicts")
    if isinstance(step, steps.Review):
        return "Check a sample" if step.sampled else f"Review {_SHEETS[step.sheet]}"
    if isinstance(step, steps.Measurement):
        return f"Measure: {step.program.partition('(')[0].replace('_', ' ')}"
    return _TITLES[step.kind]


def _tried(step: steps.Ladder) -> str:
    if step.rung == "none":
        return f"That leaves nothing to try: {step.reason}."
    outcome = "gave the answer" if step.answered else "gave no answer"
    return f"{_RUNGS[step.rung]} {outcome}{f': {step.reason}' if step.reason else ''}."


def difference(before: str, after: str) -> list[tuple[str, str]]:
    """Pieces of text, each `same`, `removed` or `added`."""
    old, new = (re.findall(r'"(?:[^"\\]|\\.)*"|\w+|\W', text) for text in (before, after))
    pieces = []
    for change, a, b, c, d in difflib.SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        pieces += [("same" if change == "equal" else "removed", "".join(old[a:b]))]
        pieces += [] if change == "equal" else [("added", "".join(new[c:d]))]
    return [piece for piece in pieces if piece[1]]


def _described(phrase: str, text: str, runs: list[tuple[int, steps.Execute | steps.Measurement]]) -> dict[str, Any]:
    """A program's operators, each with the last step that ran or measured it, and its number in that step."""
    try:
        program = parse(text)
    except ProgramError:
        return {"nodes": [], "words": [(phrase, None)]}
    places: dict[Program, tuple[int, int | None]] = {}
    for at, step in sorted(runs, key=lambda run: isinstance(run[1], steps.Execute)):
        with contextlib.suppress(ProgramError):
            ran = _parsed(step.program)
            numbered = list(enumerate(tree.walk(ran)))[::-1] if isinstance(step, steps.Execute) else [(None, ran)]
            places |= {node: (at, number) for number, node in numbered}
    return {"nodes": _nodes(program, 0, "of", places), "words": origins(phrase, program)}


def _nodes(node: Program, depth: int, role: str, places: dict[Program, Any]) -> list[dict[str, Any]]:
    row = {"depth": depth, "role": role, "op": node.op, "arguments": ", ".join(arguments_of(node, nested=False))}
    place = places.get(node) or (places.get(node.of) if isinstance(node, tree.All | tree.Take) else None)
    below = (_nodes(child, depth + 1, name, places) for name, child in tree.children(node).items())
    return [row | {"meaning": type(node).__doc__, "place": place}, *(each for rows in below for each in rows)]
