"""Our own format: `id`, `image`, `text`, and for scoring `mask` and `kind`, as JSON Lines or CSV."""

import csv
import io
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, ConfigDict, StringConstraints

from deixis.benchmarks.metrics import NATIVE, Truth
from deixis.benchmarks.samples import Dataset, Sample, read_mask
from deixis.errors import InputError
from deixis.files import read_lines, read_text, validated

_Name = Annotated[str, StringConstraints(strip_whitespace=True)]


class _Query(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)
    id: _Name | None = None
    image: Annotated[_Name, StringConstraints(min_length=1)]
    text: _Name
    mask: _Name | None = None
    kind: _Name | None = None


def _rows(path: Path) -> Iterator[_Query]:
    """A spreadsheet's rows. The header is the first line that names both columns, and shows the separator."""
    lines = io.StringIO(read_text(path)).readlines()
    headers = (
        (number, separator, names)
        for number, line in enumerate(lines[:20])
        for separator in ",;\t|"
        if {"image", "text"} <= set(names := [name.strip(' "\n').lower() for name in line.split(separator)])
    )
    if (header := next(headers, None)) is None:
        raise InputError(f'{path} has no header with "image" and "text"; start it with the line id,image,text.')
    start, separator, names = header
    if repeated := [name for name in _Query.model_fields if names.count(name) > 1]:
        raise InputError(f'{path} has two columns called "{repeated[0]}"; rename one.')
    reader = csv.reader(lines[start + 1 :], delimiter=separator, skipinitialspace=True, strict=True)
    try:
        for row in reader:
            where = f"{path}, line {start + 1 + reader.line_num}"
            if any(cell.strip() for cell in row[len(names) :]):
                raise InputError(
                    f'{where} has more cells than the header; put quotes around text that holds "{separator}".'
                )
            if any(cell.strip() for cell in row) and [cell.strip().lower() for cell in row] != names:
                yield validated(_Query, dict(zip(names, row, strict=False)), where)
    except csv.Error as error:
        raise InputError(f"{path}, line {start + 1 + reader.line_num}: {error}. Close the quotes there.") from error


def _truth(path: Path) -> Truth:
    return Truth(read_mask(path))


def _samples(path: Path) -> list[Sample]:
    def beside(name: str) -> Path:
        return path.parent / name.replace("\\", "/")

    queries = _rows(path) if path.suffix.lower() in (".csv", ".tsv") else read_lines(path, _Query)
    return [
        Sample(
            q.id or str(number),
            beside(q.image),
            q.text,
            q.kind or None,
            partial(_truth, beside(q.mask)) if q.mask else None,
        )
        for number, q in enumerate(queries, 1)
    ]


def read_batch(path: Path) -> Dataset:
    """Queries to answer, not to score."""
    return Dataset(path.name, None, _samples(path), None)


def read_scored(path: Path, split: str | None) -> Dataset:
    """Queries with their true masks."""
    samples = _samples(path / "queries.jsonl" if path.is_dir() else path)
    if bare := next((sample for sample in samples if sample.truth is None), None):
        raise InputError(f'The query "{bare.id}" in {path} has no "mask"; add one, or run it with `batch`.')
    return Dataset("queries", None, samples, NATIVE)
