"""Our own format: `id`, `image`, `text`, and for scoring `mask` and `kind`, as JSON Lines or CSV."""

from functools import partial
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, ConfigDict, StringConstraints

from deixis.benchmarks.metrics import NATIVE, Truth
from deixis.benchmarks.samples import Dataset, Sample, read_mask
from deixis.errors import InputError
from deixis.files import read_lines, read_rows

_Name = Annotated[str, StringConstraints(strip_whitespace=True)]


class _Query(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)
    id: _Name | None = None
    image: Annotated[_Name, StringConstraints(min_length=1)]
    text: _Name
    mask: _Name | None = None
    kind: _Name | None = None


def _truth(path: Path) -> Truth:
    return Truth(read_mask(path))


def _samples(path: Path) -> list[Sample]:
    def beside(name: str) -> Path:
        return path.parent / name.replace("\\", "/")

    is_table = path.suffix.lower() in (".csv", ".tsv")
    queries = read_rows(path, _Query, "id,image,text") if is_table else read_lines(path, _Query)
    return [
        Sample(
            q.id or str(number),
            beside(q.image),
            q.text,
            q.kind or None,
            partial(_truth, beside(q.mask)) if q.mask else None,
            sources=(beside(q.mask),) if q.mask else (),
        )
        for number, q in enumerate(queries, 1)
    ]


def read_batch(path: Path) -> Dataset:
    """Queries to answer, not to score."""
    return Dataset(path.name, None, _samples(path), None, (path,))


def read_scored(path: Path, split: str | None) -> Dataset:
    """Queries with their true masks."""
    samples = _samples(path := path / "queries.jsonl" if path.is_dir() else path)
    if bare := next((sample for sample in samples if sample.truth is None), None):
        raise InputError(f'The query "{bare.id}" in {path} has no "mask"; add one, or run it with `batch`.')
    return Dataset("queries", None, samples, NATIVE, (path,))
