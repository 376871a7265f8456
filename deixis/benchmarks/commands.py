"""`eval`, from its options to its summary. The command line and Python both call it."""

from dataclasses import replace
from pathlib import Path

from deixis import notices
from deixis.agent.options import Setup
from deixis.batch.commands import RunOptions, carry_out, run_with_models
from deixis.batch.folder.identity import chosen
from deixis.batch.folder.inputs import Inputs
from deixis.batch.summary import Summary
from deixis.benchmarks.boxes import selection
from deixis.benchmarks.boxes.selectors import WITH_PIXELS, WITHOUT_PIXELS, parse_selectors
from deixis.benchmarks.datasets import read_dataset
from deixis.benchmarks.predictions import Predictions
from deixis.benchmarks.scoring import ScoredJob
from deixis.benchmarks.true_classes import on_true_classes
from deixis.config import Config
from deixis.errors import InputError
from deixis.files import new_folder
from deixis.notices import Option


def evaluate(
    name: str, root: Path, setup: Setup, options: RunOptions, *, split: str | None = None, selectors: str | None = None,
    predictions: Path | None = None,
) -> tuple[Summary, Path]:  # fmt: skip
    """Score Deixis, or someone else's predictions, on a data set. Returns the summary and the run's folder."""
    if name.lower() == "selection":
        if predictions:
            raise InputError(
                Option("predictions"), " scores masks or answers, and a selection file has neither; leave it out."
            )
        out, names = options.out or new_folder(f"selection {root.stem}"), parse_selectors(selectors, WITHOUT_PIXELS)
        encoders = options.build(setup).encoders
        return selection.evaluate(root, out, encoders, names, options.limit, options.share), out
    dataset = read_dataset(name, root, split)
    assert dataset.protocol, "Every reader names its protocol."
    job = ScoredJob(protocol=dataset.protocol)
    if predictions is None:
        job = replace(job, selectors=parse_selectors(selectors, WITH_PIXELS))
        if with_truth := on_true_classes(dataset, setup):
            dataset = with_truth
            job = replace(job, on_true_classes=replace(setup, images=dataset.images if setup.examples else ()))
        return run_with_models(dataset, root, setup, job, options)
    if selectors or options.ray or options.program or setup.sources() or chosen(setup.config):
        notices.warn(
            "With ", Option("predictions"), " nothing is detected, so the options that steer Deixis were ignored."
        )
    given = Predictions(predictions, dataset, options.limit)
    setup = Setup(Config(cache=setup.config.cache))
    job = replace(job, options={"predictions": predictions.resolve().name})
    return carry_out(given.dataset, (root, predictions), setup, job, given.execute, Inputs(setup), options)
