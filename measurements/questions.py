"""Scores an analyst's questions about one place as right, wrong or refused. No model is used.

A place is a folder with `image.tif`, a file for each noun in `layers/`, and `questions.jsonl`. Each question has a
`text`, and a `want`: a number, a word, the `refs` of the features to choose, a value for `each` ref, or null where no
answer is right. A feature's ref is the value in the first column of its layer.
"""

import json
import math
from collections import Counter
from pathlib import Path
from typing import Any

import pyogrio
import supervision as sv
import typer

import deixis
from deixis import notices
from deixis.program.units import METRES, SQUARE_METRES

_TOLERANCE = 0.01
_SIZES = METRES | SQUARE_METRES


def _agrees(got: Any, want: Any, got_unit: str | None, unit: str | None) -> bool:
    """Counts must be exact, and other numbers within 1%."""
    if not isinstance(got, int | float) or not isinstance(want, int | float):
        return bool(got == want)
    if got_unit in _SIZES and unit in _SIZES:
        got *= _SIZES[got_unit] / _SIZES[unit]
    return got == want if unit == "count" else math.isclose(got, want, rel_tol=_TOLERANCE, abs_tol=0.002)


def is_right(result: deixis.Result, question: dict[str, Any], keys: set[str]) -> bool:
    """Whether an answer is the wanted one. `keys` are the columns that hold refs."""

    def ref(row: dict[str, Any]) -> Any:
        return next((row[key] for key in keys if row.get(key) is not None), None)

    want, unit = question["want"], question.get("unit")
    if not isinstance(want, dict):
        return want is not None and _agrees(result.answer, want, result.unit, unit)
    if "refs" in want:
        chosen = [ref(feature["properties"]) for feature in result.__geo_interface__["features"]]
        return result.answer is None and Counter(chosen) == Counter(want["refs"])
    rows = {ref(row): row for row in result.zones or ()}
    return rows.keys() == want["each"].keys() and all(
        _agrees(rows[name]["answer"], value, rows[name]["unit"], unit) for name, value in want["each"].items()
    )


def judge(place: Path, question: dict[str, Any]) -> tuple[str, str]:
    """The verdict on one question, and what Deixis made of it. A refusal is right where no answer is."""
    layers = {path.stem.replace("_", " "): path for path in sorted((place / "layers").iterdir())}
    sought: list[str] = []

    def detector(pixels: Any, noun: str) -> sv.Detections:
        sought.append(noun)
        return sv.Detections.empty()

    try:
        with notices.unlogged():
            result = deixis.segment(place / "image.tif", question["text"], layers=layers, detector=detector)
    except deixis.InputError as error:
        return "right" if question["want"] is None else "refused", str(error).splitlines()[0]
    if sought:  # Every noun of a place has a layer.
        return "wrong", f'"{sought[0]}" was sought in the image, by {result.program}'
    keys = {str(name) for path in layers.values() for name in pyogrio.read_info(path)["fields"][:1]}
    return "right" if is_right(result, question, keys) else "wrong", f"{result.answer!s:.40} by {result.program}"


def main(place: Path, only: str = "", show_all: bool = False) -> None:
    """Print each question that is not answered rightly, and the totals. `only` takes the ids that hold some text."""
    verdicts: Counter[str] = Counter()
    for question in map(json.loads, (place / "questions.jsonl").read_text("utf-8").splitlines()):
        if only in question["id"]:
            verdict, made = judge(place, question)
            verdicts[verdict] += 1
            if show_all or verdict != "right":
                print(f"{verdict:8}{question['id']}: {question['text']}\n{'':8}{made}", flush=True)
    print(", ".join(f"{verdicts[verdict]} {verdict}" for verdict in ("right", "wrong", "refused")))


if __name__ == "__main__":
    typer.run(main)
