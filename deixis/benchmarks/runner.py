"""Runs a data set's samples. The same call again does only those that are missing or failed."""

import hashlib
import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from deixis import progress
from deixis.agent.engine import Engine
from deixis.agent.options import Boxes, Setup
from deixis.benchmarks.records import Record, Run, RunFolder, deciding, fingerprint
from deixis.benchmarks.samples import Dataset, Sample, folder_name
from deixis.benchmarks.scoring import Job, run_sample
from deixis.benchmarks.summary import finish
from deixis.config import as_toml
from deixis.errors import InputError, ModelError, one_line
from deixis.program.text import show
from deixis.program.tree import Program
from deixis.trace.stored import versions

Group = list[tuple[int, Sample]]
"""The samples about one image, each with its place in the data set."""
Executor = Callable[[Job, list[Group]], Iterable[Record]]
_MODEL_FAULTS = 3  # So many in a row mean that the model is down, not that the samples are bad.


def in_process(engine: Engine) -> Executor:
    """Answer the samples here, one after another."""

    def execute(job: Job, groups: list[Group]) -> Iterator[Record]:
        return (run_sample(engine, job, index, sample) for group in groups for index, sample in group)

    return execute


def run(
    dataset: Dataset,
    setup: Setup,
    job: Job,
    execute: Executor,
    limit: int | None = None,
    shard: tuple[int, int] = (1, 1),
    on_record: Callable[[Record], None] | None = None,
) -> dict[str, Any]:
    """Run what is left to do, and return the summary of all that the folder holds."""
    samples, folder = dataset.samples[:limit], RunFolder(job.out)
    if setup.config.bbox and dataset.protocol:
        raise InputError("An eval scores whole images; leave --bbox out.")
    described = Run(
        dataset=dataset.name,
        split=dataset.split,
        protocol=dataset.protocol,
        selectors=sorted(job.selectors),
        settings=deciding(setup.config),
        inputs=_inputs(setup, job.program),
        expected=len(samples),
        versions=versions(),
    )
    described = folder.claim(described)
    folder.write("settings.toml", as_toml(setup.config).encode())
    groups, done, ious = _left_to_do(samples, folder, job, shard)
    total, faults = done + sum(map(len, groups)), 0
    progress.report("Queries", done, total)
    for record in execute(job, groups):
        if not record.models.items() <= described.models.items():  # A run never changes a model midway.
            described = folder.claim(described.model_copy(update={"models": described.models | record.models}))
        folder.save(record)
        done += 1
        ious.add(record)
        progress.report(f"Queries | {ious}", done, total)
        if on_record:
            on_record(record)
        faults = faults + 1 if record.fault == "model" else 0 if record.fault is None else faults
        if faults == _MODEL_FAULTS:
            finish(folder, (sample.id for sample in samples))
            raise ModelError(
                f"Stopped after {faults} model failures in a row; the same command resumes. {record.error}"
            )
    return finish(folder, (sample.id for sample in samples))


class _RunningMean:
    def __init__(self) -> None:
        self._sum, self._count = 0.0, 0

    def add(self, record: Record) -> None:
        if record.iou is not None and not record.absent:
            self._sum, self._count = self._sum + record.iou, self._count + 1

    def __str__(self) -> str:
        return f"mIoU {100 * self._sum / self._count:.1f}" if self._count else ""


def _left_to_do(
    samples: list[Sample], folder: RunFolder, job: Job, shard: tuple[int, int]
) -> tuple[list[Group], int, _RunningMean]:
    """This shard's unfinished samples, by image so that each is encoded once; and how the rest went."""
    by_image: dict[Path, Group] = defaultdict(list)
    for index, sample in enumerate(samples):
        by_image[sample.image].append((index, sample))
    groups, done, ious = [], 0, _RunningMean()
    for group in list(by_image.values())[(shard[0] - 1) % shard[1] :: shard[1]]:
        left = []
        for index, sample in group:
            record = folder.record(sample.id)
            kept = job.protocol is not None or (job.out / folder_name(sample.id) / "result.json").exists()
            if record and kept and record.status != "error" and record.fingerprint == fingerprint(sample):
                if record.index != index:
                    folder.save(record.model_copy(update={"index": index}))
                done += 1
                ious.add(record)
            else:
                left.append((index, sample))
        groups += [left] * bool(left)
    return groups, done, ious


def digest(source: Path, setup: Setup, program: Program | None, selectors: tuple[str, ...]) -> str:
    """A short name for a run's data and settings."""
    return hashlib.sha256(
        repr((source.resolve(), deciding(setup.config), _inputs(setup, program), selectors)).encode()
    ).hexdigest()[:8]


def _inputs(setup: Setup, program: Program | None) -> dict[str, str]:
    cover = setup.config.land_cover
    given = {
        "boxes": setup.boxes,
        "examples": setup.examples,
        "land-cover": cover if Path(cover or "").is_file() else None,
    }
    digests = {name: _content(source) for name, source in given.items() if source}
    return digests | ({"program": show(program)} if program else {})


def _content(source: Boxes) -> str:
    if not isinstance(source, str | os.PathLike):
        return hashlib.sha256(repr(source).encode()).hexdigest()
    try:
        with open(source, "rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise InputError(f"Cannot read {source}: {one_line(error)}. Check the path.") from error
