"""The folder in which the app keeps its work: `images/<id>/` and `queries/<id>/`.

An id is a few words of the file's name or of the phrase, and then some random digits. The disk is the only index, so
what is there after a restart is what is listed.
"""

import re
import secrets
import shutil
from collections.abc import Iterator
from pathlib import Path, PureWindowsPath
from typing import Literal, TypeVar

from pydantic import BaseModel

from deixis.app.workspace.records import UNNAMED, Query, Upload
from deixis.errors import InputError
from deixis.files import slug, write_whole
from deixis.notices import warn
from deixis.objects import verdicts
from deixis.outputs.folder import unwritable
from deixis.trace.stored import read_stored

ID = "^[a-z0-9][a-z0-9-]{0,79}$"
PREVIEW, LAYERS, PLACED = "preview.jpg", "layers", "placed"
_IMAGE, _QUERY = "image.json", "query.json"
_MOST_NAME_BYTES = 160
Kept = TypeVar("Kept", bound=BaseModel)


class Unknown(InputError):
    """No image or query has that id."""


def new_id(about: str, otherwise: str) -> str:
    """A name for a new folder."""
    return f"{slug(about, 40, otherwise)}-{secrets.token_hex(5)}"


def file_name(given: str) -> str:
    """A user's name for a file, as one that any system takes, with no folder in it and none of our own names."""
    name = re.sub(r'[\x00-\x1f\x7f<>:"|?*=]', "_", PureWindowsPath(given.replace(":", "_")).name).strip(". ")
    stem, dot, ending = name.rpartition(".") if "." in name[-12:] else (name, "", "")
    name = stem.encode(errors="replace")[:_MOST_NAME_BYTES].decode(errors="ignore") + dot + ending or UNNAMED
    ours = PREVIEW, LAYERS, PLACED, _IMAGE, verdicts.FILE_NAME
    taken = name.casefold() in ours or re.fullmatch(r"(?i)con|prn|aux|nul|(com|lpt)\d", stem)
    return f"_{name}" if taken else name


class WorkFolder:
    """Reads and writes the records."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def image_folder(self, id: str) -> Path:
        """Where an image lies, with its world file, its preview, its layers and its verdicts."""
        return self.path / "images" / id

    def query_folder(self, id: str) -> Path:
        """Where a query's files lie."""
        return self.path / "queries" / id

    def path_of(self, image: Upload) -> Path:
        """An image's file."""
        folder = self.image_folder(image.id)
        return (folder / PLACED / image.placed if image.placed else folder) / file_name(image.file)

    def ids(self, kind: Literal["images", "queries"]) -> Iterator[str]:
        """The names of the folders that may hold one."""
        return (path.name for path in (self.path / kind).glob("*") if re.fullmatch(ID, path.name))

    def recorded_image(self, id: str) -> Upload | None:
        """An image's record, if it has one."""
        return self.read(self.image_folder(id) / _IMAGE, Upload)

    def image(self, id: str) -> Upload:
        """An image's record."""
        if (image := self.recorded_image(id)) is None:
            raise Unknown("There is no such image; it may have been deleted. Upload it again.")
        return image

    def recorded_query(self, id: str) -> Query | None:
        """A query as it was last saved, if it was."""
        return self.read(self.query_folder(id) / _QUERY, Query)

    def save(self, record: Upload | Query) -> None:
        """Write a record."""
        if isinstance(record, Upload):
            self.write(self.image_folder(record.id) / _IMAGE, record)
        else:
            self.write(self.query_folder(record.id) / _QUERY, record)

    def write(self, path: Path, record: BaseModel) -> None:
        """Write any of our files in one step."""
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            write_whole(path, record.model_dump_json().encode())
        except OSError as error:
            raise unwritable(self.path, error) from error

    def remove(self, folder: Path) -> None:
        """Delete a folder of ours."""
        try:
            if folder.exists():
                shutil.rmtree(folder)
        except OSError as error:
            raise unwritable(self.path, error) from error

    @staticmethod
    def read(path: Path, kind: type[Kept]) -> Kept | None:
        """One of our files, if it is there. A damaged one must not hide the rest of the work."""
        try:
            return read_stored(path, kind) if path.is_file() else None
        except InputError as error:
            warn(error.notice, " It was passed over.")
            return None
