"""`batch` and `eval`, from their options to their summary. The command line and Python both call these."""

import hashlib
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from deixis import grammar, notices
from deixis.agent.engine import Engine
from deixis.agent.options import Setup
from deixis.benchmarks import cluster, first_release, runner, selection
from deixis.benchmarks.datasets import read_dataset
from deixis.benchmarks.datasets.images import read_folder
from deixis.benchmarks.datasets.queries import read_batch
from deixis.benchmarks.inputs import Inputs
from deixis.benchmarks.predictions import Predictions
from deixis.benchmarks.records import Record, RunFolder, Traces
from deixis.benchmarks.run_page import write_run_page
from deixis.benchmarks.run_settings import Run, chosen
from deixis.benchmarks.samples import Dataset
from deixis.benchmarks.scoring import Job
from deixis.benchmarks.selectors import WITH_PIXELS, WITHOUT_PIXELS, parse_selectors
from deixis.benchmarks.true_classes import on_true_classes, with_cover
from deixis.config import Config
from deixis.errors import InputError
from deixis.files import new_folder, slug
from deixis.program.tree import Program

Summary = dict[str, Any]


@dataclass(frozen=True)
class Options:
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
    on_record: Callable[[Record], None] | None = None

    @property
    def share(self) -> tuple[int, int]:
        """The shard's number, and how many there are."""
        found = re.fullmatch(r"([0-9]{1,9})/([0-9]{1,9})", self.shard or "1/1")
        if not found or not int(found[2]) or int(found[1]) > int(found[2]):
            raise InputError(f'Cannot read --shard "{self.shard}"; give one of N shares, such as 2/8.')
        return int(found[1]), int(found[2])


def batch(source: Path, text: str | None, setup: Setup, options: Options) -> tuple[Summary, Path]:
    """Answer a file of queries, or one text for each image in a folder. Returns the summary and the run's folder."""
    if not source.is_dir():
        if text is not None:
            raise InputError(f"--text is for a folder of images, and {source} is no folder; check the path.")
        return _run(read_batch(source), source, setup, options)
    if text is None:
        raise InputError(f'{source} is a folder, so say what to find in its images, as in --text "all buildings".')
    grammar.check_phrase(text)
    return _run(read_folder(source, text), source, setup, options, named={"text": text})


def evaluate(
    name: str, root: Path, setup: Setup, options: Options, *, split: str | None = None, selectors: str | None = None,
    predictions: Path | None = None,
) -> tuple[Summary, Path]:  # fmt: skip
    """Score Deixis, or someone else's predictions, on a data set. Returns the summary and the run's folder."""
    if name.lower() == "selection":
        if predictions:
            raise InputError("--predictions scores masks or answers, and a selection file has neither; leave it out.")
        out, names = options.out or new_folder(f"selection {root.stem}"), parse_selectors(selectors, WITHOUT_PIXELS)
        encoders = options.build(setup).encoders
        return selection.evaluate(root, out, encoders, names, options.limit, options.share), out
    dataset = read_dataset(name, root, split)
    if predictions is None:
        return _run(dataset, root, setup, options, parse_selectors(selectors, WITH_PIXELS))
    if selectors or options.ray or options.program or setup.sources() or chosen(setup.config):
        notices.warn("With --predictions nothing is detected, so the options that steer Deixis were ignored.")
    given = Predictions(predictions, dataset, options.limit)
    setup = Setup(Config(cache=setup.config.cache))
    job = Job(Path(), dataset.protocol, options={"predictions": predictions.resolve().name})
    return _carry_out(given.dataset, (root, predictions), setup, job, given.execute, Inputs(setup), options)


def _run(
    dataset: Dataset, source: Path, setup: Setup, options: Options, selectors: tuple[str, ...] = (),
    named: Mapping[str, str] | None = None,
) -> tuple[Summary, Path]:  # fmt: skip
    setup = common = replace(setup, images=tuple(dict.fromkeys(sample.image for sample in dataset.samples)))
    job = Job(Path(), dataset.protocol, selectors, options.traces, options.program, named or {})
    if with_truth := on_true_classes(dataset, setup):
        dataset, common = with_truth, with_cover(setup, None, None)
        job = replace(job, on_true_classes=replace(setup, images=setup.images if setup.examples else ()))
    engine = options.build(common)
    execute = cluster.on_ray(options.ray, common) if options.ray else runner.in_process(engine)
    return _carry_out(dataset, (source,), setup, job, execute, Inputs(setup, engine.example_images()), options)


def _carry_out(
    dataset: Dataset, sources: tuple[Path, ...], setup: Setup, job: Job, execute: runner.Executor, inputs: Inputs,
    options: Options,
) -> tuple[Summary, Path]:  # fmt: skip
    share = options.share
    out = options.out or _default_folder(runner.describe(dataset, setup, job, inputs), sources, setup, job)
    if options.on_start:
        options.on_start(out)
    with notices.collecting([]):  # So that what was told at the start is not told again at the end.
        for sentence in dataset.warnings:
            notices.warn(sentence)
        job = replace(job, out=out)
        summary = runner.run(dataset, setup, job, execute, options.limit, share, options.on_record, inputs)
        for sentence in summary["warnings"]:
            notices.warn(sentence)
    write_run_page(RunFolder(out), summary)
    return summary, out


def _default_folder(run: Run, sources: tuple[Path, ...], setup: Setup, job: Job) -> Path:
    """A folder that is named after the data and the user's choices, or the one that the first release named."""
    name, places = slug(f"{run.dataset} {run.split or ''}"), [str(source.resolve()) for source in sources]
    for stored in sorted(Path("runs").glob(f"{name}-*/run.json")):
        try:
            earlier = RunFolder(stored.parent).run()
        except InputError:
            continue
        first = (earlier.earlier or [earlier])[0]
        digest = first_release.folder_digest(sources[0], first.settings, earlier.inputs, job.selectors)
        if stored.parent.name == f"{name}-{digest}" and not earlier.difference(run):
            return stored.parent
    choices = repr((places, sorted(chosen(setup.config).items()), sorted(run.inputs.items()), run.selectors))
    return Path("runs", f"{name}-{hashlib.sha256(choices.encode()).hexdigest()[:8]}")
