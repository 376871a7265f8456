"""The folder in which the app keeps its work: `images/<id>/` and `queries/<id>/`.

An id is a few words of the file's name or of the phrase, and then some random digits. The disk is the only index, so
what is there after a restart is what is listed.
"""

import re
import secrets
import shutil
import time
from collections.abc import Iterator
from pathlib import Path, PureWindowsPath
from typing import Annotated, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field

from deixis.app.corrections import Correction
from deixis.errors import InputError
from deixis.files import slug, write_whole
from deixis.imagery.labels.annotations import Box
from deixis.notices import warn
from deixis.outputs.folder import unwritable
from deixis.trace.steps import Compile, Step
from deixis.trace.stored import FORMAT_VERSION, Trace, read_stored

ID = "^[a-z0-9][a-z0-9-]{0,79}$"
PREVIEW, UNNAMED, LAYERS = "preview.jpg", "upload", "layers"
_IMAGE, _QUERY = "image.json", "query.json"
_MOST_NAME_BYTES = 160
Scale = Annotated[float, Field(ge=1e-6, le=1e6)]
View = Literal["above", "ground"]
Kept = TypeVar("Kept", bound=BaseModel)


class Unknown(InputError):
    """No image or query has that id."""


class Layer(BaseModel):
    """A vector file of an image's, and what it is used as."""

    model_config = ConfigDict(extra="forbid")
    file: str
    role: Literal["layer", "zones", "aoi"] = "layer"
    noun: str | None = Field(None, max_length=120)


class Image(BaseModel):
    """What `image.json` holds. The user knows it by its `name`, and it lies in its folder as `file`."""

    format_version: int = FORMAT_VERSION
    id: str
    name: str
    file: str
    size: tuple[int, int]
    georeferenced: bool
    created: float = Field(default_factory=time.time)
    layers: list[Layer] = []
    warnings: list[str] = []


class Request(BaseModel):
    """All that decides a query's answer, beside the server's own options."""

    image: str
    text: str
    program: str | None = None
    examples: list[Box] = []
    gsd: float | None = None
    view: View | None = None
    layers: list[Layer] = []
    corrections: list[Correction] = []


class Query(BaseModel):
    """What `query.json` holds. An edit is a new query, so the files under an id never change.

    Attributes:
        parent: The query that it is an edit of, and `first` the one with which that line of edits began.
        undone: Its edit was taken back. It can still be opened.
    """

    format_version: int = FORMAT_VERSION
    id: str
    request: Request
    parent: str | None = None
    first: str
    created: float = Field(default_factory=time.time)
    state: Literal["queued", "running", "done", "failed", "cancelled"] = "queued"
    undone: bool = False
    headline: str | None = None
    error: str | None = None
    message: str | None = None
    steps: list[dict[str, str | float]] = []

    def note(self, step: Step) -> None:
        """List a step that it has taken."""
        self.steps.append({"kind": step.kind, "summary": step.summary(), "seconds": step.seconds})


def new_id(about: str, otherwise: str) -> str:
    """A name for a new folder."""
    return f"{slug(about, 40, otherwise)}-{secrets.token_hex(5)}"


def file_name(given: str) -> str:
    """A user's name for a file, as one that any system takes, with no folder in it and none of our own names."""
    name = re.sub(r'[\x00-\x1f\x7f<>:"|?*=]', "_", PureWindowsPath(given.replace(":", "_")).name).strip(". ")
    stem, dot, ending = name.rpartition(".") if "." in name[-12:] else (name, "", "")
    name = stem.encode(errors="replace")[:_MOST_NAME_BYTES].decode(errors="ignore") + dot + ending or UNNAMED
    taken = name.casefold() in (PREVIEW, LAYERS, _IMAGE) or re.fullmatch(r"(?i)con|prn|aux|nul|(com|lpt)\d", stem)
    return f"_{name}" if taken else name


class Workspace:
    """Reads and writes the records. The first release kept none, so its queries are described from their traces."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def image_folder(self, id: str) -> Path:
        """Where an image lies, with its world file, its preview and its layers."""
        return self.folder / "images" / id

    def query_folder(self, id: str) -> Path:
        """Where a query's files lie."""
        return self.folder / "queries" / id

    def path_of(self, image: Image) -> Path:
        """An image's file."""
        return self.image_folder(image.id) / file_name(image.file)

    def ids(self, kind: Literal["images", "queries"]) -> Iterator[str]:
        """The names of the folders that may hold one."""
        return (path.name for path in (self.folder / kind).glob("*") if re.fullmatch(ID, path.name))

    def recorded_image(self, id: str) -> Image | None:
        """An image's record, if it has one."""
        return self._read(self.image_folder(id) / _IMAGE, Image)

    def query(self, id: str) -> Query:
        """A query as it was last saved."""
        folder = self.query_folder(id)
        if query := self._read(folder / _QUERY, Query):
            return query
        if (trace := self._read(folder / "trace.json", Trace)) is None:
            raise Unknown("There is no such query; it may have been deleted. Ask it again.")
        written = [step.program for step in trace.steps if isinstance(step, Compile) and step.by == "user"]
        image = PureWindowsPath(trace.image or "").parent.name
        request = Request(image=image, text=trace.text, program=next(iter(written), None), gsd=trace.config.get("gsd"))
        query = Query(id=id, first=id, request=request, created=(folder / "trace.json").stat().st_mtime, state="failed")
        for step in trace.steps:
            if step.kind == "error":
                query.error = step.summary()
            else:
                query.note(step)
        if trace.result:
            query.state, query.headline = "done", trace.result.headline()
        self.save(query)
        return query

    def save(self, record: Image | Query) -> None:
        """Write a record."""
        path = (
            self.image_folder(record.id) / _IMAGE
            if isinstance(record, Image)
            else self.query_folder(record.id) / _QUERY
        )
        self.write(path, record)

    def write(self, path: Path, record: BaseModel) -> None:
        """Write any of our files in one step."""
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            write_whole(path, record.model_dump_json().encode())
        except OSError as error:
            raise unwritable(self.folder, error) from error

    def remove(self, folder: Path) -> None:
        """Delete an image's or a query's folder."""
        try:
            if folder.exists():
                shutil.rmtree(folder)
        except OSError as error:
            raise unwritable(self.folder, error) from error

    @staticmethod
    def _read(path: Path, kind: type[Kept]) -> Kept | None:
        """A damaged record must not hide the rest of the work."""
        try:
            return read_stored(path, kind) if path.is_file() else None
        except InputError as error:
            warn(f"{error} It was passed over.")
            return None
