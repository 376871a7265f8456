"""Our own format: a batch's file of queries, in which each row also names its true mask."""

from dataclasses import replace
from functools import partial
from pathlib import Path

from deixis.batch.query_list import listed_samples
from deixis.benchmarks.metrics import NATIVE, Truth
from deixis.benchmarks.samples import Dataset, read_mask
from deixis.errors import InputError


def _truth(path: Path) -> Truth:
    return Truth(read_mask(path))


def read_scored(path: Path, split: str | None) -> Dataset:
    """Queries with their true masks."""
    samples = listed_samples(path := path / "queries.jsonl" if path.is_dir() else path)
    if bare := next((sample for sample in samples if not sample.sources), None):
        raise InputError(f'The query "{bare.id}" in ', path, ' has no "mask"; add one, or run it with `batch`.')
    scored = [replace(sample, truth=partial(_truth, sample.sources[0])) for sample in samples]
    return Dataset("queries", None, scored, NATIVE, (path,))
