"""The page of a batch or an eval, written row by row so that its memory does not grow with the run."""

from collections.abc import Iterator
from typing import Any
from urllib.parse import quote

from deixis.benchmarks import report
from deixis.benchmarks.records import Record, RunFolder
from deixis.benchmarks.samples import folder_name
from deixis.benchmarks.strata import strata
from deixis.files import drafting
from deixis.outputs.folder import unwritable
from deixis.trace.page import render
from deixis.trace.wording import amount

PAGE = "run.html"
_STATUSES = {"found": "found", "not_found": "not found", "error": "failed"}


def _row(folder: RunFolder, record: Record) -> dict[str, Any]:
    """A filter must count what the summary counts, and that sets absent targets apart from its strata and stages."""
    name = folder_name(record.id)
    row = record.model_dump(include={"id", "index", "text", "confidence", "stage", "error", "expected", "warnings"})
    row |= {
        "outcome": [_STATUSES[record.status]],
        "rung": record.rung or "error",
        "iou": record.iou,
        "strata": strata(record.text) if record.correct is None else [record.kind or ""],
        "answer": None if record.answer is None else amount(record.answer, record.unit),
        "number": record.answer if isinstance(record.answer, int | float) else None,
        "correct": record.correct,
        "folder": quote(name) if (folder.path / name / "trace.html").exists() else None,
    }
    if record.absent:
        row |= {"iou": None, "strata": ["absent target"], "stage": None}
        row["outcome"] += {"found": ["false find"], "not_found": ["rightly not found"]}.get(record.status, [])
    if record.correct is not None:
        row["outcome"].append("right answer" if record.correct else "wrong answer")
    row["outcome"] += ["with warnings"] * bool(record.warnings)
    return row


def _plots(summary: dict[str, Any]) -> Iterator[tuple[str, float, dict[str, float]]]:
    """Each bar chart's title, full scale and values."""
    if strata := summary.get("by_stratum"):
        yield "mIoU by stratum", 100, {f"{name} ({part['n']})": part["miou"] for name, part in strata.items()}
    if stages := summary.get("failure_stages"):
        yield "IoU under 0.5, by first failing stage", max(stages.values()), stages
    if kinds := summary.get("by_type"):
        yield "Accuracy by type, %", 100, {f"{name} ({part['n']})": part["accuracy"] for name, part in kinds.items()}
    yield "Answered by rung, %", 100, summary["rungs"]


def write_run_page(folder: RunFolder, summary: dict[str, Any]) -> None:
    """Write `run.html`. Its pictures and links point into the queries' folders."""
    values = {"summary": summary, "remarks": report.remarks(summary), "table": report.table(summary)}
    rows = (_row(folder, record) for record in folder.records())
    try:
        with drafting(folder.path / PAGE) as file:
            for piece in render(
                __package__, "run", "img-src data: file: 'self'", rows=rows, plots=_plots(summary), **values
            ):
                file.write(piece.encode(errors="replace"))
    except OSError as error:
        raise unwritable(folder.path, error) from error
