"""An eval's scores, from its records alone."""

from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Any

import numpy as np

from deixis.batch import summary as counting
from deixis.batch.folder.identity import Run
from deixis.batch.folder.records import SampleRecord
from deixis.batch.summary import percent
from deixis.batch.truth import Overlap
from deixis.benchmarks.metrics import THRESHOLDS, interval
from deixis.benchmarks.strata import strata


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


def summarise(run: Run, records: Iterable[SampleRecord]) -> dict[str, Any]:
    """`n` counts every sample; `n_scored` leaves out absent targets, where the protocol sets them apart."""
    whole, counts = _Tally(), defaultdict[str, Counter[str]](Counter)
    parts: dict[str, dict[str, _Tally]] = {name: defaultdict(_Tally) for name in ("by_kind", "by_stratum", "selectors")}
    columns, images, answers = array("d"), list[str](), defaultdict[str, Counter[bool]](Counter)
    own = "predictions" not in run.inputs

    def scored(record: SampleRecord) -> SampleRecord:
        counts["absent" if record.absent else "present"][record.status] += 1
        if record.correct is not None:
            for part in ("all", f"by_tier {record.tier}", f"by_type {record.kind}"):
                answers[part][record.correct] += 1
            columns.extend((record.correct, 1, record.correct))
            images.append(record.image_key)
        if record.iou is None or record.absent:
            return record
        overlap = Overlap(record.intersection, record.union, record.iou)
        for tally in (
            whole,
            *(parts["by_stratum"][name] for name in strata(record.text)),
            *([parts["by_kind"][record.kind]] if record.kind else []),
        ):
            tally.add(overlap)
        for name in {"oracle", *run.selectors} if own else ():
            parts["selectors"][name].add(record.selectors.get(name, overlap))
        counts["failures"].update([record.failing_stage] if record.failing_stage else [])
        columns.extend(overlap)
        images.append(record.image_key)
        return record

    summary = counting.summarise(run, map(scored, records))
    if run.protocol is None:
        return summary
    shared, either, ious = np.reshape(columns, (-1, 3)).T
    summary["protocol"], bounds = run.protocol.name, interval(ious, np.ones_like(ious), images) if images else None
    if run.protocol.answers:
        return summary | _accuracies(answers) | {"accuracy_interval": bounds}
    summary |= whole.figures() | {"n": summary["n"], "n_scored": whole.n, "miou_interval": bounds}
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
