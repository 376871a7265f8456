"""A run's figures, from its records alone."""

import json
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from deixis.benchmarks.metrics import THRESHOLDS, Overlap, interval, percent
from deixis.benchmarks.records import Record, RunFolder
from deixis.benchmarks.run_settings import Run
from deixis.benchmarks.strata import strata
from deixis.files import drafting
from deixis.outputs.folder import unwritable
from deixis.trace.stored import FORMAT_VERSION


class _Tally:
    """Sums, which do not grow with the run."""

    def __init__(self) -> None:
        self.n, self.iou, self.intersection, self.union = 0, 0.0, 0, 0
        self.passed = [0] * len(THRESHOLDS)

    def add(self, overlap: Overlap) -> None:
        self.n, self.iou = self.n + 1, self.iou + overlap.iou
        self.intersection, self.union = self.intersection + overlap.intersection, self.union + overlap.union
        self.passed = [count + (overlap.iou >= bar) for count, bar in zip(self.passed, THRESHOLDS, strict=True)]

    def figures(self) -> dict[str, Any]:
        return {
            "n": self.n,
            "miou": percent(self.iou / self.n) if self.n else None,
            "oiou": percent(self.intersection / max(self.union, 1)) if self.n else None,
            "precision": {
                str(bar): percent(count / max(self.n, 1)) for bar, count in zip(THRESHOLDS, self.passed, strict=True)
            },
        }


def summarise(run: Run, records: Iterable[Record]) -> dict[str, Any]:
    """`n` counts every sample; `n_scored` leaves out absent targets, where the protocol sets them apart."""
    whole, counts = _Tally(), defaultdict[str, Counter[str]](Counter)
    parts: dict[str, dict[str, _Tally]] = {name: defaultdict(_Tally) for name in ("by_kind", "by_stratum", "selectors")}
    seconds: dict[str, array[float]] = defaultdict(lambda: array("d"))
    columns, images, answers = array("d"), list[str](), defaultdict[str, Counter[bool]](Counter)
    first_defaults, own = run.first_id, "predictions" not in run.inputs
    for record in records:
        counts["defaults"][record.defaults or first_defaults] += 1
        counts["warned"]["all"] += bool(record.warnings)
        counts["status"][record.status] += 1
        counts["faults"].update([record.fault] if record.fault else [])
        counts["rungs"][record.rung or "error"] += 1
        counts["absent" if record.absent else "present"][record.status] += 1
        counts["programs"]["legal"] += record.program is not None
        for stage, took in record.seconds.items():
            seconds[stage].append(took)
        if record.correct is not None:
            for part in ("all", f"by_tier {record.tier}", f"by_type {record.kind}"):
                answers[part][record.correct] += 1
            columns.extend((record.correct, 1, record.correct))
            images.append(record.image_key)
        if record.iou is None or record.absent:
            continue
        overlap = Overlap(record.intersection, record.union, record.iou)
        for tally in (
            whole,
            *(parts["by_stratum"][name] for name in strata(record.text)),
            *([parts["by_kind"][record.kind]] if record.kind else []),
        ):
            tally.add(overlap)
        for name in {"oracle", *run.selectors} if own else ():
            parts["selectors"][name].add(record.selectors.get(name, overlap))
        counts["failures"].update([record.stage] if record.stage else [])
        columns.extend(overlap)
        images.append(record.image_key)
    n = counts["status"].total()
    summary = {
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
        "subject": "Deixis" if own else "predictions",
        "defaults": dict(sorted(counts["defaults"].items())),
        "warned": counts["warned"]["all"],
        "warnings": run.warnings + run.layer_warnings + run.mixed_defaults(counts["defaults"]),
    }
    if run.protocol is None:
        return summary
    shared, either, ious = np.reshape(columns, (-1, 3)).T
    summary["protocol"], bounds = run.protocol.name, interval(ious, np.ones_like(ious), images) if images else None
    if run.protocol.answers:
        return summary | _accuracies(answers) | {"accuracy_interval": bounds}
    summary |= whole.figures() | {"n": n, "n_scored": whole.n, "miou_interval": bounds}
    summary["oiou_interval"] = interval(shared, either, images) if images else None
    for name, tallies in parts.items():
        summary[name] = {key: tally.figures() for key, tally in sorted(tallies.items())}
    summary["failure_stages"] = dict(sorted(counts["failures"].items()))
    summary["abstentions"] = {
        which: {"n": (total := counts[which].total()), "not_found": percent(counts[which]["not_found"] / max(total, 1))}
        for which in ("absent", "present")
    }
    return summary


def _accuracies(answers: dict[str, Counter[bool]]) -> dict[str, Any]:
    figures: dict[str, Any] = {"accuracy": None, "by_tier": {}, "by_type": {}}
    for part, count in sorted(answers.items()):
        kind, _, name = part.partition(" ")
        share = percent(count[True] / count.total())
        if kind == "all":
            figures["accuracy"] = share
        else:
            figures[kind][name] = {"n": count.total(), "accuracy": share}
    return figures


def finish(folder: RunFolder, ids: Iterable[str]) -> dict[str, Any]:
    """Write `samples.jsonl` and `summary.json` from the records of these samples, in their order."""
    run = folder.run()
    first_defaults = run.first_id
    try:
        with drafting(folder.path / "samples.jsonl") as file:

            def copied() -> Iterator[Record]:
                for record in filter(None, map(folder.record, ids)):
                    record.defaults = record.defaults or first_defaults
                    file.write(record.model_dump_json().encode() + b"\n")
                    yield record

            summary = summarise(run, copied())
    except OSError as error:
        raise unwritable(folder.path, error) from error
    folder.write("summary.json", json.dumps(summary, indent=2).encode())
    return summary
