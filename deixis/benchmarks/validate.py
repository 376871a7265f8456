"""`eval --check`: read every image, mask and phrase, and load no model."""

from itertools import islice
from pathlib import Path

import numpy as np

from deixis.batch.samples import Dataset
from deixis.benchmarks.boxes.selection import Case
from deixis.errors import InputError
from deixis.files import read_lines
from deixis.grammar import check_phrase
from deixis.imagery.rasters.read import read_picture
from deixis.progress import track

_QUOTED = 3


def check(dataset: Dataset, limit: int | None) -> int:
    """The number of samples, if all can be read."""
    samples, problems = dataset.samples[:limit], []
    sizes: dict[Path, tuple[int, ...]] = {}
    for sample in track(samples, "Checking"):
        try:
            check_phrase(sample.text)
            if sample.image not in sizes:
                sizes[sample.image] = read_picture(sample.image).pixels.shape[:2]
            if sample.truth and dataset.protocol:
                dataset.protocol.overlap(np.zeros(sizes[sample.image], bool), sample.truth())
        except InputError as error:
            problems.append(f"{sample.id}: {error}")
    if problems:
        raise InputError(f"{len(problems)} of {len(samples)} samples would fail. {' '.join(problems[:_QUOTED])}")
    return len(samples)


def check_selection(path: Path, limit: int | None) -> int:
    """The number of lines in a selection file, if all can be read."""
    return sum(1 for _ in islice(read_lines(path, Case), limit))
