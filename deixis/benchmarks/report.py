"""Tables, plots and comparisons, recomputed from a run's records with no model or data set."""

import io
import json
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from deixis.batch import summary as counting
from deixis.batch.folder.overwriting import check_others_are_safe
from deixis.batch.folder.records import RunFolder, SampleRecord
from deixis.batch.run_page import Bars, Scores, write_run_page
from deixis.batch.summary import percent
from deixis.benchmarks.metrics import THRESHOLDS, interval
from deixis.benchmarks.strata import strata
from deixis.benchmarks.summary import summarise
from deixis.errors import InputError
from deixis.files import csv_table
from deixis.notices import warn
from deixis.trace.wording import counted

Table = list[list[Any]]
# Test splits, mIoU and oIoU, as GeoSelect's project page lists them.
PUBLISHED = {
    "rrsisd": [
        ("GeoSelect (training-free)", 58.86, 59.48),
        ("RMSIN (supervised)", 63.38, 76.55),
        ("RSRefSeg2 (supervised)", 69.17, 79.45),
    ],
    "risbench": [
        ("GeoSelect (training-free)", 55.27, 55.88),
        ("RMSIN (supervised)", 63.07, 74.09),
        ("RSRefSeg2 (supervised)", 72.57, 74.77),
    ],
}


def conclude(folder: RunFolder, ids: Sequence[str]) -> dict[str, Any]:
    """Write a run's summary and its page, with the scores if it has any."""
    summary = counting.write_summary(folder, ids, summarise)
    write_run_page(folder, summary, Scores(_scores(summary), table(summary), list(_bars(summary)), _strata))
    return summary


def _strata(record: SampleRecord) -> list[str]:
    return (
        ["absent target"] if record.absent else strata(record.text) if record.correct is None else [record.kind or ""]
    )


def _bars(summary: dict[str, Any]) -> Iterator[Bars]:
    if parts := summary.get("by_stratum"):
        yield "mIoU by stratum", 100, {f"{name} ({part['n']})": part["miou"] for name, part in parts.items()}
    if stages := summary.get("failure_stages"):
        yield "IoU under 0.5, by first failing stage", max(stages.values()), stages
    if kinds := summary.get("by_type"):
        yield "Accuracy by type, %", 100, {f"{name} ({part['n']})": part["accuracy"] for name, part in kinds.items()}


def table(summary: dict[str, Any]) -> Table:
    """The figures, whole and by part, and then the published ones. The first row is the header."""
    subject = summary.get("subject", "Deixis")
    if summary.get("accuracy") is not None:
        parts = [(f"{kind}: {name}", part) for kind in ("tier", "type") for name, part in summary[f"by_{kind}"].items()]
        return [
            ["", "n", "accuracy"],
            *([name, part["n"], part["accuracy"]] for name, part in [(subject, summary), *parts]),
        ]
    if summary.get("miou") is None:
        return []

    def row(name: str, figures: dict[str, Any]) -> list[Any]:
        return [
            name,
            figures.get("n_scored", figures["n"]),
            figures["miou"],
            figures["oiou"],
            *figures["precision"].values(),
        ]

    rows = [["", "n", "mIoU", "oIoU", *(f"Pr@{bar}" for bar in THRESHOLDS)], row(subject, summary)]
    for part, word in (("selectors", "selector"), ("by_kind", "kind"), ("by_stratum", "stratum")):
        rows += [row(f"{word}: {name}", figures) for name, figures in summary[part].items()]
    if summary["split"] == "test":
        rows += [
            [f"published: {name}", "", *figures, *[""] * len(THRESHOLDS)]
            for name, *figures in PUBLISHED.get(summary["dataset"], [])
        ]
    return rows


def remarks(summary: dict[str, Any], *, warnings: bool = True) -> list[str]:
    """What the table does not say, with the run's warnings unless they are shown elsewhere."""
    return counting.remarks(summary, _scores(summary), warnings=warnings)


def _scores(summary: dict[str, Any]) -> list[str]:
    lines, own = [], summary.get("subject", "Deixis") == "Deixis"
    for name, title in (("miou", "mIoU"), ("accuracy", "Accuracy")):
        if summary.get(name) is not None:
            bounds = "95% interval {} to {}, by image".format(*summary[f"{name}_interval"])
            lines.append(f"{title} {summary[name]} ({bounds}). Protocol: {summary['protocol']}.")
    if own and summary.get("miou") is not None:
        lines.append(f"First stage to blame where IoU is under 0.5: {counting.listed(summary['failure_stages'])}.")
    if summary.get("abstentions", {}).get("absent", {}).get("n"):
        absent = "{not_found}% of {n} absent targets".format_map(summary["abstentions"]["absent"])
        lines.append(f"not_found for {absent} and {summary['abstentions']['present']['not_found']}% of present ones.")
    return lines


def write_report(folder: RunFolder) -> tuple[dict[str, Any], list[str]]:
    """Write the report's files into the run's folder. Returns the summary and their names."""
    figures = ("report.csv", "report.svg") if folder.run().protocol else ()
    check_others_are_safe(folder, (), ("predictions.json", "report.md", *figures))
    summary = conclude(folder, folder.recorded_ids())
    predictions = [
        {"id": r.id, "file_name": r.image, "text": r.text, "score": r.confidence, "segmentation": r.segmentation}
        for r in sorted((r for r in folder.records() if r.segmentation), key=lambda r: r.index)
    ]
    files = {"predictions.json": json.dumps(predictions).encode()}
    lines = [
        f"# {_markdown(summary['dataset'])} {_markdown(summary['split'] or '')}".strip(),
        "",
        *(f"- {_markdown(line)}" for line in remarks(summary)),
    ]
    if rows := table(summary):
        cells = ["| " + " | ".join(_markdown(str(cell)) for cell in row) + " |" for row in rows]
        lines += ["", cells[0], "|" + " --- |" * len(rows[0]), *cells[1:]]
        files["report.csv"] = csv_table(rows)
    if summary.get("miou") is not None:
        lines += ["", "![mIoU by stratum, and the failure split](report.svg)"]
        files["report.svg"] = _plots(summary)
    files["report.md"] = "\n".join([*lines, ""]).encode()
    for name, content in files.items():
        folder.write(name, content)
    return summary, sorted(files)


def _markdown(text: str) -> str:
    return "".join(f"\\{c}" if c in "\\`*_[]<>|&" else " " if c in "\r\n" else c for c in text)


def _plots(summary: dict[str, Any]) -> bytes:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(10, 3.6), layout="constrained")
    strata = {f"{name} ({figures['n']})": figures["miou"] for name, figures in summary["by_stratum"].items()}
    titles = ("mIoU by stratum (samples)", "Samples under 0.5 IoU, by first failing stage")
    for axes, title, values in zip(figure.subplots(1, 2), titles, (strata, summary["failure_stages"]), strict=True):
        axes.bar_label(axes.barh(list(values), list(values.values()), color="#0072b2"), padding=3)
        axes.set_title(title)
        axes.invert_yaxis()
        axes.spines[["top", "right"]].set_visible(False)
    drawn = io.BytesIO()
    figure.savefig(drawn, format="svg", metadata={"Date": None})
    return drawn.getvalue()


def _brief(record: SampleRecord) -> SampleRecord:
    return record.model_copy(update={"segmentation": None})


def _same_query(one: SampleRecord, other: SampleRecord) -> bool:
    digests = one.image_digest, other.image_digest
    return one.text == other.text and (None in digests or digests[0] == digests[1])


def compare(one: RunFolder, other: RunFolder) -> dict[str, Any]:
    """The first run's mIoU less the second's, on the samples that both scored."""
    if one.run().protocol is None or one.run().protocol != other.run().protocol:
        raise InputError(
            one.path, " and ", other.path, " were not scored by the same protocol; compare two evals of one data set."
        )
    theirs = {r.id: _brief(r) for r in other.records() if r.iou is not None and not r.absent}
    pairs = sorted(
        (r.index, r.image_key, r.iou or 0.0, theirs[r.id].iou)
        for r in one.records()
        if r.id in theirs and not r.absent and _same_query(r, theirs[r.id])
    )
    if left_out := sum(1 for run in (one, other) for r in run.records() if not r.absent) - 2 * len(pairs):
        warn(f"{counted(left_out, 'record')} had no match with the same id, text and image in the other run.")
    if not pairs:
        raise InputError(
            one.path, " and ", other.path, " have no scored sample in common; compare two evals of one data set."
        )
    ours, others = np.array([pair[2:] for pair in pairs]).T
    return {
        "n": len(pairs),
        "miou": percent(ours.mean()),
        "other_miou": percent(others.mean()),
        "difference": percent((ours - others).mean()),
        "interval": interval(ours - others, np.ones(len(pairs)), [pair[1] for pair in pairs]),
        "better": int((ours > others).sum()),
        "worse": int((ours < others).sum()),
    }
