"""`eval selection`: is the right box first? No pixels, so thousands of expressions take seconds."""

import json
import time
from collections import Counter, defaultdict
from itertools import islice
from pathlib import Path
from typing import Any, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, model_validator

from deixis import notices
from deixis.agent.boxes_only import select_among
from deixis.batch.folder.overwriting import check_inputs_are_safe
from deixis.batch.folder.records import RunFolder
from deixis.batch.summary import percent
from deixis.benchmarks.boxes.selectors import by_geometry
from deixis.config import Positive
from deixis.errors import InputError
from deixis.files import read_lines
from deixis.geometry import areas, intersection
from deixis.imagery.labels.boxes import Box
from deixis.models.encoders import Encoders
from deixis.notices import Option
from deixis.outputs.folder import check_writable
from deixis.program.text import show
from deixis.progress import track
from deixis.trace.stored import FORMAT_VERSION, versions


class Case(BaseModel):
    """One line of a selection file."""

    model_config = ConfigDict(coerce_numbers_to_str=True, allow_inf_nan=False)
    id: str
    text: str
    size: tuple[Positive, Positive]
    boxes: list[Box]
    target: int
    kind: str | None = None

    @model_validator(mode="after")
    def _target_exists(self) -> Self:
        if not 0 <= self.target < len(self.boxes):
            raise ValueError(f"target {self.target} is not the index of one of its {len(self.boxes)} boxes")
        return self


def _answer(case: Case, encoders: Encoders, selectors: tuple[str, ...]) -> dict[str, Any]:
    meter, program = encoders.models.meter, None
    row: dict[str, Any] = {"id": case.id, "text": case.text, "kind": case.kind, "rung": "none", "confidence": 0.0}
    chosen: dict[str, tuple[int, ...]] = {"oracle": (case.target,)}
    start, loaded = time.perf_counter(), meter.load_seconds
    try:
        session, outcome = select_among(case.text, case.boxes, case.size, encoders)
    except InputError as error:
        row |= {"error": str(error), "seconds": time.perf_counter() - start}
    else:
        row["seconds"] = time.perf_counter() - start - (meter.load_seconds - loaded)
        row |= {"rung": outcome.rung, "confidence": round(outcome.confidence, 4), "warnings": session.recorder.warnings}
        if (program := session.plan.program) is None:
            row["error"] = outcome.reason
        chosen |= {name: by_geometry(name, session, outcome) for name in selectors if name != "oracle"}
        chosen[""] = outcome.chosen
    row["program"] = program and show(program)
    first, target = chosen.get("", ())[:1], np.array(case.boxes[case.target].xyxy)
    box = np.array(case.boxes[first[0]].xyxy) if first else np.zeros(4)
    shared = float(intersection(box, target))
    return row | {
        "chosen": list(chosen.get("", ())), "correct": first == (case.target,),
        "intersection": shared, "union": float(areas(box) + areas(target)) - shared,
        "selectors": {name: chosen.get(name, ())[:1] == (case.target,) for name in selectors},
    }  # fmt: skip


def _scores(rows: list[dict[str, Any]]) -> dict[str, Any]:
    selectors = {name: percent(np.mean([row["selectors"][name] for row in rows])) for name in rows[0]["selectors"]}
    return {"n": len(rows), "accuracy": percent(np.mean([row["correct"] for row in rows])), "selectors": selectors}


def evaluate(
    path: Path, out: Path, encoders: Encoders, selectors: tuple[str, ...], limit: int | None, shard: tuple[int, int]
) -> dict[str, Any]:
    """Score a file, and write `summary.json` and `samples.jsonl`. The IoUs are those of boxes."""
    if (out / "run.json").exists():
        raise InputError(out, " holds a run with pixels; choose another ", Option("out"), ".")
    check_inputs_are_safe(out, (), [path])
    check_writable(out)
    (folder := RunFolder(out)).written.check(("samples.jsonl", "summary.json"))
    cases = list(islice(read_lines(path, Case), limit))[(shard[0] - 1) % shard[1] :: shard[1]]
    if not cases:
        raise InputError(path, " holds no expressions; check the file.")
    with notices.unlogged():  # Thousands of warnings would bury the table, and each row keeps its own.
        rows = [_answer(case, encoders, selectors) for case in track(cases, "Selecting")]
    kinds = defaultdict(list)
    for row in rows:
        kinds[row["kind"] or "all"].append(row)
    surer = sorted(rows, key=lambda row: -row["confidence"])[: max(1, len(rows) // 2)]
    shared, either = (np.array([row[name] for row in rows]) for name in ("intersection", "union"))
    summary = {
        "format_version": FORMAT_VERSION, "dataset": "selection", **_scores(rows),
        "miou": percent((shared / either).mean()), "oiou": percent(shared.sum() / either.sum()),
        "by_kind": {kind: _scores(some) for kind, some in sorted(kinds.items())},
        "confident_half_accuracy": _scores(surer)["accuracy"],
        "legal_programs": percent(np.mean([row["program"] is not None for row in rows])),
        "rungs": {rung: percent(count / len(rows)) for rung, count in Counter(row["rung"] for row in rows).items()},
        "median_ms": round(1000 * float(np.median([row["seconds"] for row in rows])), 2),
        "config": encoders.models.config.model_dump(mode="json", include={"selection", "embedder", "always_answer"}),
        "versions": versions(),
    }  # fmt: skip
    folder.write("samples.jsonl", "".join(json.dumps(row) + "\n" for row in rows).encode())
    folder.write("summary.json", json.dumps(summary, indent=2).encode())
    return summary
