"""One reader for each data set."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from deixis.benchmarks.datasets import queries, reasonseg, refer, risbench, squid
from deixis.benchmarks.samples import Dataset
from deixis.errors import InputError

READERS: dict[str, Callable[[Path, str | None], Dataset]] = {
    "queries": queries.read_scored,
    "risbench": risbench.read,
    "reasonseg": reasonseg.read,
    "squid": squid.read,
    **{name: partial(refer.read, name) for name in refer.LAYOUTS},
}


def read_dataset(name: str, root: Path, split: str | None) -> Dataset:
    """Open a data set by its name, however that is spelt."""
    reader = READERS.get(name.lower().replace("-", ""))
    if reader is None:
        raise InputError(f'There is no data set "{name}"; use one of selection, {", ".join(READERS)}.')
    return reader(root, split)
