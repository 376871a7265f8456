"""A data set as the runner sees it."""

import hashlib
import os
from collections.abc import Callable
from dataclasses import astuple, dataclass
from pathlib import Path
from urllib.parse import quote

from deixis.batch.truth import Expected, Protocol, Truth
from deixis.errors import InputError

_PORTS = [f"{port}{number}" for port in ("com", "lpt") for number in range(10)]
_RESERVED = {"records", "objects.gpkg", "objects.qml", "zones.gpkg", "zones.qml", "con", "prn", "aux", "nul", *_PORTS}
_LONGEST_NAME = 120


@dataclass(frozen=True, slots=True)
class TrueClasses:
    """A data set's own class raster for an image, which stands in for land cover on request. Some images have none."""

    path: Path | None
    legend: str


@dataclass(frozen=True, slots=True)
class Sample:
    """One query. Only `image`, `text`, `gsd` and the earlier image, `before`, reach the agent.

    Attributes:
        sources: The other files that its score depends on, such as its true mask. A run notices when one of them
            changes, and never writes over one.
    """

    id: str
    image: Path
    text: str
    kind: str | None = None
    truth: Callable[[], Truth] | None = None
    expected: Expected | None = None
    gsd: float | None = None
    sources: tuple[Path, ...] = ()
    true_classes: TrueClasses | None = None
    before: Path | None = None

    @property
    def asked(self) -> list[object]:
        """All of it that is not in a file, as plain data."""
        return [self.text, self.kind, self.gsd, self.expected and astuple(self.expected)]


@dataclass(frozen=True)
class Dataset:
    """Samples, and the protocol that scores them; a batch has none.

    Attributes:
        listed_in: The files that list the samples, which a run must not write over.
        warnings: What was skipped or guessed while they were read.
    """

    name: str
    split: str | None
    samples: list[Sample]
    protocol: Protocol | None
    listed_in: tuple[Path, ...] = ()
    warnings: tuple[str, ...] = ()

    @property
    def images(self) -> tuple[Path, ...]:
        """Each of the samples' images, once."""
        return tuple(dict.fromkeys(sample.image for sample in self.samples))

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


def legible(name: str | os.PathLike[str]) -> str:
    """A file's name as text that can be stored. A byte that is not UTF-8 is spelt out, as in `caf\\xe9`."""
    return os.fsencode(name).decode(errors="backslashreplace")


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
