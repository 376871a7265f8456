"""Runs a data set's samples. The same call again does only those that are missing, failed or changed."""

import os
from collections.abc import Callable, Iterable, Iterator
from itertools import chain

from deixis import progress
from deixis.agent.engine import Engine
from deixis.agent.options import Setup
from deixis.batch.estimating import Sampler
from deixis.batch.folder.identity import Run, chosen, deciding
from deixis.batch.folder.inputs import Inputs
from deixis.batch.folder.overwriting import check_inputs_are_safe, check_others_are_safe
from deixis.batch.folder.records import RunFolder, SampleRecord
from deixis.batch.folder.resume import Group, left_to_do
from deixis.batch.folder.versions import take_folder
from deixis.batch.job import Answerer, Job
from deixis.batch.merged.export import MERGED_FILES, ZONE_FILES
from deixis.batch.samples import Dataset
from deixis.batch.summary import Summary
from deixis.config import as_toml
from deixis.errors import InputError, ModelError
from deixis.notices import Option
from deixis.outputs.folder import check_replaceable
from deixis.program.text import show
from deixis.trace.stored import versions
from deixis.version import build

Executor = Callable[[Job, list[Group]], Iterable[SampleRecord]]
_MODEL_FAULTS = 3  # So many in a row mean that the model is down, not that the samples are bad.


def in_process(engine: Engine) -> Executor:
    """Answer the samples here, one after another."""

    def execute(job: Job, groups: list[Group]) -> Iterator[SampleRecord]:
        answerer = Answerer(engine)
        return (answerer.run(job, index, sample) for group in groups for index, sample in group)

    return execute


def describe(dataset: Dataset, setup: Setup, job: Job, inputs: Inputs, limit: int | None = None) -> Run:
    """What a command's run is, before any of it is done."""
    options = inputs.by_option() | ({"program": show(job.program)} if job.program else {}) | dict(job.options)
    return Run(
        dataset=dataset.name,
        split=dataset.split,
        protocol=dataset.protocol,
        selectors=sorted(job.selectors),
        settings=deciding(setup.config) if job.uses_models else {},
        chosen=list(chosen(setup.config)),
        inputs=options,
        expected=len(dataset.samples[:limit]),
        versions=versions() | {"deixis": build()},
        warnings=list(dataset.warnings),
    )


@progress.heeding_ctrl_c()
def run(
    dataset: Dataset,
    setup: Setup,
    job: Job,
    execute: Executor,
    limit: int | None = None,
    shard: tuple[int, int] = (1, 1),
    on_record: Callable[[SampleRecord], None] | None = None,
    inputs: Inputs | None = None,
    sampler: Sampler | None = None,
) -> Summary:
    """Run what is left to do, and return the summary of all that the folder holds."""
    folder, inputs = RunFolder(job.out), inputs or Inputs(setup)
    if setup.config.bbox and dataset.protocol:
        raise InputError("An eval scores whole images; leave ", Option("bbox"), " out.")
    _check_folder(folder, dataset, inputs)
    merged = () if dataset.protocol else MERGED_FILES + ZONE_FILES * (setup.zones is not None)
    check_others_are_safe(folder, (sample.id for sample in dataset.samples), merged)
    described = take_folder(folder, describe(dataset, setup, job, inputs, limit))
    if job.uses_models and not (job.out / "settings.toml").exists():  # One that is there may be the user's --config.
        folder.write("settings.toml", as_toml(setup.config).encode())
    work, defaults, faults = left_to_do(folder, described, dataset.samples, inputs, shard), described.id, 0
    for _, sample in chain(*work.groups):
        if os.path.lexists(place := job.folder_of(sample)):
            check_replaceable(place, tables=setup.zones is not None)
    job.judged[:] = map(job.folder_of, work.judged)
    total, ids = work.tally.done + len(work.fingerprints), [sample.id for sample in dataset.samples[:limit]]
    progress.report("Queries", work.tally.done, total)
    for record in execute(job, work.groups) if work.groups else ():
        progress.stop_if_interrupted()  # An answer that swallowed an exception is not to be trusted.
        if not record.models.items() <= described.models.items():  # A run never changes a model midway.
            described = take_folder(folder, described.model_copy(update={"models": described.models | record.models}))
        record.fingerprint, record.defaults = work.fingerprints[record.index], defaults
        record.image_digest = inputs.image_digest(dataset.samples[record.index])
        folder.save(record)
        job.judged.extend([job.folder_of(dataset.samples[record.index])] * record.judged)
        work.tally.add(record)
        progress.report(f"Queries | {work.tally}", work.tally.done, total)
        if on_record:
            on_record(record)
        faults = faults + 1 if record.fault == "model" else 0 if record.fault is None else faults
        if faults == _MODEL_FAULTS:
            job.conclude(ids)
            raise ModelError(
                f"Stopped after {faults} model failures in a row; the same command resumes. {record.error}"
            )
    try:
        if sampler:
            sampler.sample(folder, dataset.samples[:limit])
    finally:  # The answers stand, even if the judge fails.
        summary = job.conclude(ids)
    return summary


def _check_folder(folder: RunFolder, dataset: Dataset, inputs: Inputs) -> None:
    if folder.path.is_dir():
        ids = [sample.id for sample in dataset.samples] + [record.id for record in folder.all_records()]
        own = (file for sample in dataset.samples for file in inputs.files_of(sample))
        check_inputs_are_safe(folder.path, ids, [*dataset.listed_in, *inputs.shared_files, *own])
