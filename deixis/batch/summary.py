"""How a run went, from its records alone."""

import json
from array import array
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, SupportsFloat

import numpy as np

from deixis.batch.folder.identity import Run
from deixis.batch.folder.records import RunFolder, SampleRecord
from deixis.migrations.runs import mixed_defaults
from deixis.trace.stored import FORMAT_VERSION
from deixis.trace.wording import amount, counted

Summary = dict[str, Any]


def percent(share: SupportsFloat) -> float:
    """A share as the summaries give it."""
    return round(100 * float(share), 2)


def summarise(run: Run, records: Iterable[SampleRecord]) -> Summary:
    """The counts and times that every run has, scored or not."""
    counts = defaultdict[str, Counter[str]](Counter)
    seconds: dict[str, array[float]] = defaultdict(lambda: array("d"))
    first_defaults = run.first_id
    for record in records:
        counts["defaults"][record.defaults or first_defaults] += 1
        counts["warned"]["all"] += bool(record.warnings)
        counts["status"][record.status] += 1
        counts["faults"].update([record.fault] if record.fault else [])
        counts["rungs"][record.rung or "error"] += 1
        counts["programs"]["legal"] += record.program is not None
        for stage, took in record.seconds.items():
            seconds[stage].append(took)
    n = counts["status"].total()
    return {
        "format_version": FORMAT_VERSION,
        "dataset": run.dataset,
        "split": run.split,
        "n": n,
        "complete": n == run.expected,
        "found": counts["status"]["found"],
        "not_found": counts["status"]["not_found"],
        "failed": counts["status"]["error"],
        "faults": dict(sorted(counts["faults"].items())),
        "legal_programs": percent(counts["programs"]["legal"] / max(n, 1)),
        "rungs": {rung: percent(count / n) for rung, count in sorted(counts["rungs"].items())},
        "median_seconds": {stage: round(float(np.median(took)), 3) for stage, took in sorted(seconds.items())},
        "models": dict(sorted(run.models.items())),
        "subject": "predictions" if "predictions" in run.inputs else "Deixis",
        "defaults": dict(sorted(counts["defaults"].items())),
        "totals": [total.model_dump() for total in run.totals],
        "estimate": run.sample and run.sample.estimate.model_dump(),
        "sample": run.sample and run.sample.model_dump(include={"unit", "judge"}) | {"cells": len(run.sample.cells)},
        "warned": counts["warned"]["all"],
        "warnings": run.warnings + run.layer_warnings + mixed_defaults(counts["defaults"], run.id),
    }


def listed(shares: dict[str, Any], unit: str = "") -> str:
    """Named figures in a row."""
    return ", ".join(f"{name} {value}{unit}" for name, value in shares.items()) or "none"


def remarks(summary: Summary, scores: Sequence[str] = (), *, warnings: bool = True) -> list[str]:
    """A summary in sentences: the counts, any scores, and the run's warnings unless they are shown elsewhere."""
    lines = ["{n} queries: {found} found, {not_found} not found, {failed} failed.".format_map(summary)]
    if not summary["complete"]:
        lines.append("The run is not complete.")
    for total in summary.get("totals", ()):
        answer, images = amount(total["answer"], total["unit"]), counted(total["images"], "image")
        lines.append(f'In all {images}, "{total["text"]}" gives {answer}.')
    if estimate := summary.get("estimate"):
        sample = summary["sample"]
        value, low, high = (amount(estimate[name], sample["unit"]) for name in ("value", "low", "high"))
        lines.append(
            f"With what was missed, the estimate for the whole batch is {value} (95% interval {low} to {high}), from "
            f"{counted(sample['cells'], 'random cell')} that {sample['judge']} checked."
        )
    if summary.get("warned"):
        lines.append(f"There are warnings on {summary['warned']} of them, which samples.jsonl lists.")
    if summary.get("subject", "Deixis") == "Deixis":
        median = summary["median_seconds"].get("total", 0)
        lines.append(f"Answered by rung: {listed(summary['rungs'], '%')}. Median time {median} s.")
    return [*lines, *scores, *(f"Warning: {sentence}" for sentence in summary.get("warnings", ()) if warnings)]


def write_summary(
    folder: RunFolder, ids: Iterable[str], summarise: Callable[[Run, Iterable[SampleRecord]], Summary] = summarise
) -> Summary:
    """Write `samples.jsonl` and `summary.json` from the records of these samples, in their order."""
    run = folder.run()
    first_defaults = run.first_id
    with folder.drafting("samples.jsonl") as file:

        def copied() -> Iterator[SampleRecord]:
            for record in filter(None, map(folder.record, ids)):
                record.defaults = record.defaults or first_defaults
                file.write(record.model_dump_json(exclude={"merging"}).encode() + b"\n")
                yield record

        summary = summarise(run, copied())
    folder.write("summary.json", json.dumps(summary, indent=2).encode())
    return summary
