"""A run, from its options to its summary: the whole of `batch`, and what `eval` shares with it."""

import hashlib
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from deixis import grammar, notices
from deixis.agent.engine import Engine
from deixis.agent.options import Setup
from deixis.agent.questions.columns import as_text
from deixis.batch import runner
from deixis.batch.cluster.samples import on_ray
from deixis.batch.estimating import Sampler
from deixis.batch.folder.identity import Run, chosen
from deixis.batch.folder.inputs import Inputs
from deixis.batch.folder.records import SampleRecord, Traces
from deixis.batch.image_folder import read_folder
from deixis.batch.job import Job
from deixis.batch.query_list import read_batch
from deixis.batch.samples import Dataset
from deixis.batch.summary import Summary
from deixis.errors import InputError
from deixis.files import slug
from deixis.notices import Option
from deixis.program.tree import Program


@dataclass(frozen=True)
class RunOptions:
    """The options of a run, beside its setup.

    Attributes:
        out: By default, a folder in `runs` that depends on the command alone, so that the same command resumes.
        shard: Such as "2/8".
        build: Makes the engine.
        on_start: Is told the run's folder before any query is answered.
    """

    out: Path | None = None
    program: Program | None = None
    limit: int | None = None
    shard: str | None = None
    traces: Traces = "all"
    ray: str | None = None
    build: Callable[[Setup], Engine] = field(default=Setup.engine)
    on_start: Callable[[Path], None] | None = None
    on_record: Callable[[SampleRecord], None] | None = None

    @property
    def share(self) -> tuple[int, int]:
        """The shard's number, and how many there are."""
        found = re.fullmatch(r"([0-9]{1,9})/([0-9]{1,9})", self.shard or "1/1")
        if not found or not int(found[2]) or int(found[1]) > int(found[2]):
            raise InputError(f'Cannot read --shard "{self.shard}"; give one of N shares, such as 2/8.')
        return int(found[1]), int(found[2])


def batch(source: Path, text: str | None, setup: Setup, options: RunOptions) -> tuple[Summary, Path]:
    """Answer a file of queries, or one text for each image in a folder. Returns the summary and the run's folder."""
    if setup.columns:
        text = _text_of_columns(setup.columns, source, text, setup, options)
    if not source.is_dir():
        if text is not None:
            raise InputError(
                Option("text"), " is for a folder of images, and ", source, " is no folder; check the path."
            )
        return run_with_models(read_batch(source), source, setup, Job(), options)
    if text is None:
        raise InputError(source, " is a folder, so say what to find in its images, with ", Option("text"), ".")
    grammar.check_phrase(text)
    return run_with_models(read_folder(source, text), source, setup, Job(options={"text": text}), options)


def _text_of_columns(
    columns: Mapping[str, str], source: Path, text: str | None, setup: Setup, options: RunOptions
) -> str:
    if text is not None or options.program or not source.is_dir():
        raise InputError(Option("columns"), " asks the questions; give it a folder of images, and no text or program.")
    if setup.zones is None:
        raise InputError(Option("columns"), " gives a row for each zone; give the polygons with ", Option("zones"), ".")
    return as_text(columns)


def run_with_models(
    dataset: Dataset, source: Path, setup: Setup, job: Job, options: RunOptions
) -> tuple[Summary, Path]:
    """Answer a data set's samples, here or on Ray."""
    setup = replace(setup, images=dataset.images)
    if cells := 0 if dataset.protocol else setup.config.agent.sample:  # It is drawn once, and is no query's own.
        agent = setup.config.agent.model_copy(update={"sample": 0})
        setup = replace(setup, config=setup.config.model_copy(update={"agent": agent}))
    engine = options.build(common := job.for_engine(setup))
    execute = on_ray(options.ray, common) if options.ray else runner.in_process(engine)
    job = replace(job, traces=options.traces, program=options.program)
    sampler = Sampler(engine, dataset.samples[: options.limit], options.program, cells) if cells else None
    return carry_out(dataset, (source,), setup, job, execute, Inputs(setup, engine.example_images()), options, sampler)


def carry_out(
    dataset: Dataset, sources: tuple[Path, ...], setup: Setup, job: Job, execute: runner.Executor, inputs: Inputs,
    options: RunOptions, sampler: Sampler | None = None,
) -> tuple[Summary, Path]:  # fmt: skip
    """Do what is left of a run, in the folder of `--out` or in one that is named after the command."""
    share = options.share
    out = options.out or _default_folder(runner.describe(dataset, setup, job, inputs), sources, setup)
    if options.on_start:
        options.on_start(out)
    with notices.collecting([]):  # So that what was told at the start is not told again at the end.
        for sentence in dataset.warnings:
            notices.warn(sentence)
        job = replace(job, out=out)
        summary = runner.run(dataset, setup, job, execute, options.limit, share, options.on_record, inputs, sampler)
        for sentence in summary["warnings"]:
            notices.warn(sentence)
    return summary, out


def _default_folder(run: Run, sources: tuple[Path, ...], setup: Setup) -> Path:
    """A folder that is named after the data and the user's choices."""
    name, places = slug(f"{run.dataset} {run.split or ''}"), [str(source.resolve()) for source in sources]
    choices = repr((places, sorted(chosen(setup.config).items()), sorted(run.inputs.items()), run.selectors))
    return Path("runs", f"{name}-{hashlib.sha256(choices.encode()).hexdigest()[:8]}")
