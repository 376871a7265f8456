"""What the runs of earlier releases lack, or have in another form."""

import contextlib
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

# The first release did not store which settings were chosen. These are the defaults of its user settings, so a run
# that has another value chose it. Tuning constants are taken as not chosen.
_DEFAULTS = {
    **dict.fromkeys(("detector", "segmenter", "vlm", "compiler", "scorer", "chat.capable"), None),
    **dict.fromkeys(("bands", "gsd", "bbox", "land_cover", "legend"), None),
    "profile": "auto", "precision": "auto", "policy": "scripted", "always_answer": False, "chat.boxes": "auto",
    "features": "facebook/dinov2-small", "embedder": "sentence-transformers/all-MiniLM-L6-v2",
    "agent.verify": "each", "agent.accept": 0.5, "agent.refinements": 1, "agent.steps": 12, "agent.tokens": 60000,
    "agent.seconds": 300, "selection.method": "search", "selection.seed": 0, "detection.threshold": 0.15,
    "detection.tile": 768, "segmentation.fill_holes": True,
}  # fmt: skip


# Before 0.2.0 a run kept no list of its files. Each is known by a mark near its start.
_MARKS = {
    "summary.json": rb'\A\{\s+"format_version": 1,\s+"dataset"',
    "samples.jsonl": rb'\A\{"format_version": ?1,|\A\{"id": .*"rung": |\A\Z',
    "settings.toml": rb"\Aprofile = .*\ndevice = .*\nprecision = .*\npolicy = ",
    "run.html": rb"Deixis</title>",
    "answers.csv": rb"\Aid,image,text,status,answer,unit,confidence,warnings\r\n",
    "objects.gpkg": rb'CREATE TABLE "objects" [^)]*"query" TEXT, "image" TEXT, "text" TEXT',
    "zones.gpkg": rb'CREATE TABLE "zones" [^)]*"query" TEXT, "image" TEXT, "text" TEXT',
    "objects.qml": rb"\A<qgis ",
    "zones.qml": rb"\A<qgis ",
    "predictions.json": rb'\A\[(\]\Z|\{"id": .*"file_name": )',
    "report.md": rb"\A# .*\n\n- \d+ queries: ",
    "report.csv": rb"\A,n,(mIoU|accuracy)",
    "report.svg": rb"Matplotlib",
}
_MARKED_BYTES = 1 << 18
_WRITING_SECONDS = 60  # All of them were written before the summary, or just after it. A newer one has been edited.


def written_by_a_run(folder: Path) -> set[str]:
    """The names of the files at the top of a folder that an earlier release wrote for a run."""
    ours, summary = set[str](), folder / "summary.json"
    if not (summary.is_file() or (folder / "run.json").is_file()):
        return ours
    last = summary.stat().st_mtime + _WRITING_SECONDS if summary.is_file() else float("inf")
    for name, mark in _MARKS.items():
        with contextlib.suppress(OSError), (folder / name).open("rb") as file:
            if re.search(mark, file.read(_MARKED_BYTES)) and (folder / name).stat().st_mtime <= last:
                ours.add(name)
    return ours


def chosen_in(settings: Mapping[str, Any]) -> list[str]:
    """The dotted names of the settings that a run of the first release chose."""
    return [name for name, default in _DEFAULTS.items() if settings.get(name, default) != default]


def has_weak_fingerprint(fingerprint: str) -> bool:
    """Whether a record is of the first release, whose fingerprints may differ for the same files."""
    return len(fingerprint) == 16


def for_merging(models: Mapping[str, str], labels: list[str], program: str | None, *, zoned: bool) -> dict[str, Any]:
    """What a batch's record from before 0.2.0 would have noted, given the labels of its objects."""
    asked = program and (f"count({program})" if program.startswith("all(") else program)
    columns = [{"name": "answer", "question": asked}] * zoned
    return {"layer_labels": sorted(set(labels)) if "layers" in models else [], "columns": columns}


def mixed_defaults(counts: Mapping[str, int], latest: str) -> list[str]:
    """The warnings of a run that 0.1.0 resumed under other defaults, given how many records each set of them made."""
    return [
        f'{count} of the records were made under earlier defaults, and have "defaults": "{id}" in samples.jsonl. '
        "run.json lists them. For figures from one version alone, give the run's command again."
        for id, count in counts.items()
        if id != latest
    ]
