"""The page of a batch or an eval, written row by row so that its memory does not grow with the run."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

from deixis.batch.folder.records import RunFolder, SampleRecord
from deixis.batch.merged.map_page import MAP
from deixis.batch.samples import folder_name
from deixis.batch.summary import Summary, remarks
from deixis.trace.page import render
from deixis.trace.wording import amount

PAGE = "run.html"
_STATUSES = {"found": "found", "not_found": "not found", "error": "failed"}
Bars = tuple[str, float, dict[str, float]]
"""A bar chart's title, full scale and values."""


@dataclass(frozen=True)
class Scores:
    """What an eval adds to the page."""

    remarks: Sequence[str] = ()
    table: Sequence[Sequence[Any]] = ()
    charts: Sequence[Bars] = ()
    strata: Callable[[SampleRecord], list[str]] | None = None


def _row(folder: RunFolder, record: SampleRecord, scores: Scores) -> dict[str, Any]:
    """A filter must count what the summary counts, and that sets absent targets apart from its strata and stages."""
    name = folder_name(record.id)
    row = record.model_dump(include={"id", "index", "text", "error", "expected", "warnings"})
    row |= {
        "outcome": [_STATUSES[record.status]],
        "rung": record.rung or "error",
        "iou": None if record.absent else record.iou,
        "stage": record.failing_stage,
        "confidence": None if record.error or (record.rung == "given" and not record.confidence) else record.confidence,
        "strata": scores.strata and scores.strata(record),
        "answer": None if record.answer is None else amount(record.answer, record.unit),
        "number": record.answer if isinstance(record.answer, int | float) else None,
        "correct": record.correct,
        "folder": quote(name) if (folder.path / name / "trace.html").exists() else None,
    }
    if record.absent:
        row["outcome"] += {"found": ["false find"], "not_found": ["rightly not found"]}.get(record.status, [])
    if record.correct is not None:
        row["outcome"].append("right answer" if record.correct else "wrong answer")
    row["outcome"] += ["with warnings"] * bool(record.warnings)
    return row


def write_run_page(folder: RunFolder, summary: Summary, scores: Scores | None = None) -> None:
    """Write `run.html`. Its pictures and links point into the queries' folders."""
    scores = scores or Scores()
    values: dict[str, Any] = {"summary": summary, "remarks": remarks(summary, scores.remarks), "table": scores.table}
    values["map"] = MAP if (folder.path / MAP).is_file() and not scores.strata else None
    rungs = [("Answered by rung, %", 100, summary["rungs"])] * (summary.get("subject", "Deixis") == "Deixis")
    rows = (_row(folder, record, scores) for record in folder.records())
    with folder.drafting(PAGE) as file:
        for piece in render(
            __package__, "run", "img-src data: file: 'self'", rows=rows, plots=[*scores.charts, *rungs], **values
        ):
            file.write(piece.encode(errors="replace"))
