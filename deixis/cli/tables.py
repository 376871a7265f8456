"""A run in the terminal."""

from collections.abc import Sequence
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from deixis.batch.folder.records import SampleRecord
from deixis.benchmarks import report
from deixis.cli.terminal import printable, say
from deixis.trace.wording import amount

_MOST_ROWS = 200


def _print(console: Console, rows: report.Table) -> None:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for heading, sample in zip(rows[0], rows[1], strict=True):
        table.add_column(
            Text(str(heading)), justify="right" if isinstance(sample, int | float) else "left", overflow="fold"
        )
    for row in rows[1:]:
        table.add_row(
            *(
                Text(printable("" if cell is None else f"{cell:.2f}" if isinstance(cell, float) else str(cell)))
                for cell in row
            )
        )
    console.print(table)


def show_summary(console: Console, summary: dict[str, Any], *, warnings: bool = True) -> None:
    """Print the figures of a batch or an eval, and its warnings unless they have been shown."""
    if summary["dataset"] == "selection" and "accuracy" in summary:
        parts = {"all": summary, **summary["by_kind"]}
        rows = [
            [kind, figures["n"], figures["accuracy"], *figures["selectors"].values()] for kind, figures in parts.items()
        ]
        rows.insert(0, ["right box first, %", "n", "default", *summary["selectors"]])
        _print(console, rows if len(rows) >= len(rows[0]) else [list(column) for column in zip(*rows, strict=True)])
        surer, median = summary["confident_half_accuracy"], summary["median_ms"]
        say(console, f"The more confident half is {surer}% right. Median time {median} ms.")
        return
    if figures := report.table(summary):
        _print(console, figures)
    for line in report.remarks(summary, warnings=warnings):
        say(console, line)


def show_records(console: Console, records: Sequence[SampleRecord]) -> None:
    """Print a row for each query; of a long run, the worst."""
    if len(records) > _MOST_ROWS:
        say(console, f"The worst {_MOST_ROWS} of {len(records)}; samples.jsonl has them all.")
        records = sorted(
            records, key=lambda r: (r.status != "error", r.absent, r.confidence if r.iou is None else r.iou)
        )[:_MOST_ROWS]
    if records:
        answers = any(record.answer is not None for record in records)

        def outcome(record: SampleRecord) -> object:
            if answers:
                return None if record.answer is None else amount(record.answer, record.unit)
            return None if record.absent else record.iou

        rows = [[r.id, r.text, r.status, r.rung, outcome(r), r.error or r.stage] for r in records]
        _print(console, [["id", "text", "status", "rung", "answer" if answers else "IoU", "at fault"], *rows])
