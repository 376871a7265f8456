"""A JSON Lines or CSV file of queries: `id`, `image`, `text`, perhaps `before`, and for scoring `mask` and `kind`."""

from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, ConfigDict, StringConstraints

from deixis.batch.samples import Dataset, Sample, legible
from deixis.files import read_lines
from deixis.tables import read_rows

_Name = Annotated[str, StringConstraints(strip_whitespace=True)]


class _Query(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)
    id: _Name | None = None
    image: Annotated[_Name, StringConstraints(min_length=1)]
    text: _Name
    before: _Name | None = None
    mask: _Name | None = None
    kind: _Name | None = None


def listed_samples(path: Path) -> list[Sample]:
    """The file's queries. The mask that a row names is its sample's one source."""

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
            sources=(beside(q.mask),) if q.mask else (),
            before=beside(q.before) if q.before else None,
        )
        for number, q in enumerate(queries, 1)
    ]


def read_batch(path: Path) -> Dataset:
    """Queries to answer, not to score."""
    return Dataset(legible(path.name), None, listed_samples(path), None, (path,))
