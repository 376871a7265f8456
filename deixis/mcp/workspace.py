"""What one server may read and write, and the pictures that it has open."""

import itertools
import os
from collections import OrderedDict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from deixis.agent.results.saving import verdict_files
from deixis.api.session import ImageSession, desk_of
from deixis.errors import InputError
from deixis.files import new_folder
from deixis.imagery.labels.sources import Source
from deixis.outputs.folder import check_writable
from deixis.outputs.result import Result


class Workspace:
    """A relative path is looked for in each of the folders in turn.

    Args:
        out: Where results go. It may be read too. By default it is `runs` in the first folder.
        options: The keywords of `deixis.open` that hold for every picture.
        most: How many pictures may be open. One more closes the one that was used longest ago.
    """

    def __init__(self, folders: Sequence[Path], out: Path | None, options: Mapping[str, Any], most: int) -> None:
        if missing := [folder for folder in folders if not folder.is_dir()]:
            raise InputError(f"{missing[0]} is not a folder; give the folders that hold your images.")
        self.folders = [folder.resolve() for folder in [*folders, *filter(None, [out])]]
        self._out = self.folders[-1] if out else self.path(str(self.folders[0] / "runs"), existing=False)
        check_writable(self._out)
        self._options, self._most = options, most
        self._sessions: OrderedDict[str, ImageSession] = OrderedDict()
        self._opened = 0

    def path(self, text: str, *, existing: bool = True) -> Path:
        """A path that a client gave, with its links followed. Whether a file exists elsewhere is not given away."""
        try:
            places = [Path(os.path.realpath(folder / os.path.expanduser(text))) for folder in self.folders]
        except ValueError:
            places = []
        listed = ", ".join(map(str, self.folders))
        if not (allowed := [place for place in places if any(map(place.is_relative_to, self.folders))]):
            raise InputError(f"{text} is outside the folders that this server may use; give a path under {listed}.")
        if found := next((place for place in allowed if os.path.exists(place) or not existing), None):
            return found
        raise InputError(f"There is no file {text}; give its path under {listed}, or call list_files.")

    def source(self, text: str) -> Source:
        """A file of objects, perhaps written as `FILE::LAYER`."""
        file, _, layer = text.partition("::")
        return Source(self.path(file), layer=layer or None)

    def verdict_files(self, text: str) -> list[Path]:
        """The files of verdicts at a path. A link among them must stay within the folders too."""
        return [self.path(str(file)) for file in verdict_files(self.path(text))]

    def open(self, image: Path, options: Mapping[str, Any]) -> tuple[str, list[str]]:
        """Open a picture. Return its session's name, and those of the sessions that were closed to make room."""
        session = ImageSession(image, **{**self._options, **options})
        desk_of(session).by = "assistant"
        closed = list(self._sessions)[: max(0, len(self._sessions) + 1 - self._most)]
        for name in closed:
            self.close(name)
        self._opened += 1
        self._sessions[name := f"s{self._opened}"] = session
        return name, closed

    def session(self, name: str) -> ImageSession:
        """An open session, which now counts as the one used last."""
        if name not in self._sessions:
            others = f"The open sessions are {', '.join(self._sessions)}." if self._sessions else "None is open."
            raise InputError(
                f"The session {name[:40]!r} is not open; call open again. {others} At most {self._most} stay open."
            )
        self._sessions.move_to_end(name)
        return self._sessions[name]

    def close(self, name: str) -> None:
        """Let a picture go."""
        self.session(name).close()
        del self._sessions[name]

    def save(self, result: Result) -> Path:
        """Write a result into a folder that did not exist."""
        stem = new_folder(result.text).name
        folders = (self._out / (stem if n == 1 else f"{stem}-{n}") for n in itertools.count(1))
        return result.save(self.path(str(next(each for each in folders if not os.path.lexists(each))), existing=False))
