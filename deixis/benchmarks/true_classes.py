"""A data set's own true masks as land cover, which shows what the reasoning alone can score."""

from dataclasses import replace
from pathlib import Path

from deixis.agent.engine import Engine
from deixis.agent.options import Setup
from deixis.batch.samples import Dataset, Sample, TrueClasses
from deixis.errors import InputError

TRUE_MASKS = "the true masks"


def on_true_classes(dataset: Dataset, setup: Setup) -> Dataset | None:
    """The data set with its true masks as they lie in the folder of `--land-cover`; None if none lies there."""
    if not setup.config.land_cover or not (folder := Path(setup.config.land_cover)).is_dir():
        return None

    def placed(sample: Sample) -> Sample:
        path = sample.true_classes and sample.true_classes.path
        if not (sample.true_classes and path):
            return sample
        places = [path] if path.resolve().is_relative_to(folder.resolve()) else []
        places += [folder / path.parent.name / path.name, folder / path.name]
        found = next((place for place in places if place.is_file() and place.resolve() != sample.image.resolve()), None)
        sources = (found,) if found else sample.sources
        return replace(sample, true_classes=TrueClasses(found, sample.true_classes.legend), sources=sources)

    samples = [placed(sample) for sample in dataset.samples]
    return replace(dataset, samples=samples) if any(s.true_classes and s.true_classes.path for s in samples) else None


def with_cover(setup: Setup, path: Path | None, legend: str | None) -> Setup:
    """The same setup with another class raster, or with none."""
    return replace(setup, config=setup.config.model_copy(update={"land_cover": path and str(path), "legend": legend}))


def engine_for(sample: Sample, setup: Setup, loaded: Engine) -> Engine:
    """An engine whose land cover is a sample's true mask. The user's legend goes before the data set's."""
    if not (sample.true_classes and sample.true_classes.path):
        raise InputError(
            f"{setup.config.land_cover} has no true mask of {sample.image.name}, so it cannot be answered."
        )
    legend = setup.config.legend or sample.true_classes.legend
    return with_cover(setup, sample.true_classes.path, legend).engine(loaded.encoders)
