"""The two stored documents of a query: `result.json` and `trace.json`."""

from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any, Literal, TypeVar

from pydantic import BaseModel

from deixis.errors import InputError
from deixis.files import parse_json, read_text, validated
from deixis.notices import Notice
from deixis.trace.steps import Correction, Detect, RecordedCandidate, Rung, Step
from deixis.trace.wording import amount, counted
from deixis.version import VERSION

FORMAT_VERSION = 1
Document = TypeVar("Document", bound=BaseModel)


class Found(BaseModel):
    """One object of the answer: its detector's label and score, and the box of its mask."""

    label: str
    xyxy: tuple[float, float, float, float]
    score: float
    area_m2: float | None = None
    checked_by: str | None = None  # Who has confirmed, added or redrawn it.
    change: Literal["new", "removed", "unchanged"] | None = None  # What an earlier image says of it.


class Estimate(BaseModel):
    """A count or an area as a random sample corrects it, with its 95% interval. It is in the answer's unit."""

    value: float
    low: float
    high: float


class Answer(BaseModel):
    """What `result.json` holds."""

    format_version: int = FORMAT_VERSION
    status: Literal["found", "not_found"]
    text: str
    program: str | None
    reading: str | None = None  # The program as a plain sentence.
    rung: Rung
    confidence: float
    objects: list[Found]
    answer: int | float | str | None = None
    unit: str | None = None
    estimate: Estimate | None = None
    reason: str | None = None
    unused_words: list[str] = []
    warnings: list[str] = []
    models: dict[str, str]
    seconds: dict[str, float]

    def headline(self) -> str:
        """The answer in a few words."""
        if self.answer is not None:
            return amount(self.answer, self.unit)
        if self.status == "not_found":
            return "Not found"
        labels = {found.label for found in self.objects}
        noun = labels.pop().replace("_", " ") if len(labels) == 1 else "object"
        return f"Found one {noun}" if len(self.objects) == 1 else f"Found {counted(len(self.objects), noun)}"


class Usage(BaseModel):
    """Calls of language models, those that name regions included."""

    calls: int = 0
    tokens_in: int = 0
    tokens_out: int = 0


class Trace(BaseModel):
    """What `trace.json` holds. A run that failed has no `result`, and its last step says why."""

    format_version: int = FORMAT_VERSION
    text: str
    image: str | None = None
    size: tuple[int, int] | None = None
    origin: tuple[int, int] = (0, 0)  # Steps give pixels from this corner of the image, which `--bbox` moves.
    source: str | None = None  # The image's full path, for a replay.
    picture: str | None = None  # The file beside the trace that shows the image.
    earlier_source: str | None = None  # The full path of the image that `--before` gave; empty if it had none.
    earlier_picture: str | None = None  # The file that shows that image, laid on this one and of the same size.
    pixel_metres: float | None = None  # The width of a pixel on the ground, if that is known.
    aoi: str | None = None  # The area of interest, as WKT in the pixels of the whole file.
    steps: list[Step] = []
    result: Answer | None = None
    usage: Usage = Usage()
    config: dict[str, Any] = {}  # Plain data, so that a trace opens whatever becomes of the settings.
    versions: dict[str, str] = {}

    def in_play(self) -> list[RecordedCandidate]:
        """The objects as they stood at the end, corrections included. Land cover and cut pieces are not among them."""
        found = [
            step for step in self.steps if isinstance(step, Correction) or (isinstance(step, Detect) and not step.exact)
        ]
        replaced = {id for step in found for id in step.replaces}
        return [each for step in found for each in step.candidates if each.id not in replaced]


@cache
def versions() -> dict[str, str]:
    """The releases of the packages that decide an answer."""
    found = {"deixis": VERSION}
    for package in ("torch", "transformers", "numpy"):
        try:
            found[package] = metadata.version(package)
        except metadata.PackageNotFoundError:
            found[package] = "not installed"
    return found


def read_stored(path: Path, kind: type[Document]) -> Document:
    """Open a file that this or an earlier release wrote."""
    data = parse_json(read_text(path), Notice(path))
    version = data.get("format_version") if isinstance(data, dict) else None
    if not isinstance(version, int):
        raise InputError(path, " has no format_version, so Deixis did not write it; check the path.")
    if version > FORMAT_VERSION:
        raise InputError(path, f" is in format {version}, from a later Deixis; upgrade to read it.")
    return validated(kind, data, Notice(path))
