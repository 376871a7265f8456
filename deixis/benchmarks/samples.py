"""A data set as the runner sees it."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

import numpy as np
from PIL import Image

from deixis.arrays import Mask
from deixis.benchmarks.metrics import Expected, Protocol, Truth
from deixis.errors import InputError, one_line

_RESERVED = {"records", "con", "prn", "aux", "nul", *(f"{port}{n}" for port in ("com", "lpt") for n in range(10))}
_LONGEST_NAME = 120


@dataclass(frozen=True, slots=True)
class Sample:
    """One query. Only `image`, `text` and `gsd` reach the agent."""

    id: str
    image: Path
    text: str
    kind: str | None = None
    truth: Callable[[], Truth] | None = None
    expected: Expected | None = None
    gsd: float | None = None


@dataclass(frozen=True)
class Dataset:
    """Samples, and the protocol that scores them; a batch has none."""

    name: str
    split: str | None
    samples: list[Sample]
    protocol: Protocol | None

    def __post_init__(self) -> None:
        if not self.samples:
            raise InputError(
                f"{self.name} holds no queries{f' in the split {self.split}' if self.split else ''}; check the file."
            )
        seen = set()
        for sample in self.samples:
            if (name := folder_name(sample.id).casefold()) in seen:
                raise InputError(
                    f'The id "{sample.id}" stands twice in {self.name}, letter case aside; make each one different.'
                )
            seen.add(name)


def folder_name(id: str) -> str:
    """An id as one harmless path component, which no other id and none of a run's own files has."""
    name = quote(id, safe="+=@,", errors="replace")
    if (
        name.startswith(".")
        or name.endswith((".", ".json", ".jsonl", ".html", ".toml", ".md", ".csv", ".svg"))
        or name.casefold() in _RESERVED
    ):
        name = f"%{ord(name[0]):02X}{name[1:]}".replace(".", "%2E") if name[0] != "%" else name.replace(".", "%2E")
    if len(name) > _LONGEST_NAME:
        name = f"{name[:80]}-{hashlib.sha256(name.encode()).hexdigest()[:32]}"
    return name


def read_mask(path: Path) -> Mask:
    """A mask image: any colour but black is the object."""
    try:
        with Image.open(path) as image:
            values = np.asarray(image.convert("RGB") if image.mode in ("RGBA", "LA") else image)
    except (OSError, ValueError, SyntaxError) as error:
        raise InputError(f"Cannot read the mask {path}: {one_line(error)}. Restore that file.") from error
    return np.asarray(values.reshape(*values.shape[:2], -1).any(axis=2))


def find(root: Path, what: str, *places: str) -> Path:
    """The first of these places under the root that exists."""
    for place in places:
        if (root / place).exists():
            return root / place
    raise InputError(
        f"Cannot find {what} under {root}: looked for {' and '.join(places)}. Point --root at the data set's folder."
    )
