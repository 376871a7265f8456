"""What `image.json` and `query.json` hold."""

import time
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from deixis.app.corrections import PageCorrection
from deixis.app.options import QueryOptions
from deixis.detectors.protocol import Effort
from deixis.imagery.labels.boxes import Box
from deixis.trace.steps import Step
from deixis.trace.stored import FORMAT_VERSION

UNNAMED = "upload"
WITHOUT_FOLDERS: dict[str, Any] = {"placed": True, "layers": {"__all__": {"folder"}}}  # The API leaves these out.
_NUMBER = "^[0-9]*$"


class LayerUse(BaseModel):
    """A vector file of an image's or an earlier image of its place, and what it is used as."""

    model_config = ConfigDict(extra="forbid")
    file: str
    role: Literal["layer", "zones", "aoi", "before"] = "layer"
    noun: str | None = Field(None, max_length=120)


class KeptLayer(LayerUse):
    """One upload of that file. It lies in this `folder` of the image's layers, where it never changes."""

    folder: str = Field("", pattern=_NUMBER)


class Upload(BaseModel):
    """An image. The user knows it by its `name`, and it lies in its folder as `file`.

    Attributes:
        options: The scale and the like that the page last had for it.
        placed: The number of the folder in which it lies with its latest world file, if one came after it.
    """

    format_version: int = FORMAT_VERSION
    id: str
    name: str
    file: str
    size: tuple[int, int]
    georeferenced: bool
    placed: str = Field("", pattern=_NUMBER)
    created: float = Field(default_factory=time.time)
    layers: list[KeptLayer] = []
    options: dict[str, Any] = {}
    warnings: list[str] = []


class Inquiry(QueryOptions, BaseModel):
    """All that decides a query's answer, beside the server's own options and the verdicts.

    Attributes:
        corrections: Those that were made in its line of edits. They only tell its story: the verdicts are what holds.
        placed: That of its image when it was asked.
    """

    image: str
    text: str
    placed: str = Field("", pattern=_NUMBER)
    program: str | None = None
    columns: dict[str, str] | None = None
    examples: list[Box] = []
    layers: list[KeptLayer] = []
    corrections: list[PageCorrection] = []

    def asks_as(self, other: "Inquiry") -> bool:
        """Whether both have the same answer under the same verdicts."""
        return bool(self.model_dump(exclude={"corrections"}) == other.model_dump(exclude={"corrections"}))


class Query(BaseModel):
    """An edit is a new query, so the files under an id never change.

    Attributes:
        parent: The query that it is an edit of, and `first` the one with which that line of edits began.
        undone: Its edit was taken back. It can still be opened.
        update: It changes nothing itself, and only brings its parent in step with the image's verdicts.
        turns: Those of the image's verdicts that it gave.
        honoured: The stamp of all the verdicts that its answer rests on.
        searched: How hard each noun of its line has been looked for. It is None in an earlier release's record.
        compiled: The name of the language model that read its phrase, if one did, and the program that it wrote.
    """

    format_version: int = FORMAT_VERSION
    id: str
    request: Inquiry
    parent: str | None = None
    first: str
    created: float = Field(default_factory=time.time)
    state: Literal["queued", "running", "done", "failed", "cancelled"] = "queued"
    undone: bool = False
    update: bool = False
    turns: list[int] = []
    honoured: str = ""
    searched: dict[str, Effort] | None = None
    compiled: tuple[str, str] | None = None
    headline: str | None = None
    error: str | None = None
    message: str | None = None
    steps: list[dict[str, str | float]] = []

    def note(self, step: Step) -> None:
        """List a step that it has taken."""
        self.steps.append({"kind": step.kind, "summary": step.summary(), "seconds": step.seconds})
