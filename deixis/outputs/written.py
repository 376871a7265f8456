"""Knows which files in a folder Deixis wrote, so that it never replaces or deletes any other.

A hidden file in the folder lists the digest and name of each. A file that has been edited since is the user's.
"""

import contextlib
import hashlib
import io
import os
import re
import shutil
import sys
import tempfile
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import BinaryIO, Literal

from deixis.errors import InputError
from deixis.files import drafting
from deixis.notices import Option

_ASIDE, _OLD, _INCOMING = ".deixis-", "old-", ".incoming"
_SQLITE_HEADER = 100  # Bytes. QGIS changes them when it only opens a GeoPackage.


def _line(file: BinaryIO, name: str) -> str:
    digest = hashlib.sha256()
    file.seek(_SQLITE_HEADER if name.endswith(".gpkg") else 0)
    while block := file.read(1 << 20):
        digest.update(block)
    return f"{digest.hexdigest()} {name}"


def _line_of(path: Path, name: str) -> str:
    with path.open("rb") as file:
        return _line(file, name)


def _names_in(lines: Iterable[str]) -> set[str]:
    return {name for line in lines if (name := line.partition(" ")[2]) == Path(name).name and name}


class WrittenFiles:
    """Deixis's files in one folder. Make a new one for each job, as it reads the list only once.

    Args:
        kind: What the folder is for. A query never takes a run's files for its own, nor a run a query's.
        released: Names Deixis's files in a folder that has no list, as the releases before 0.2.0 left it.
    """

    def __init__(
        self, folder: Path, kind: Literal["query", "run"], released: Callable[[Path], Collection[str]]
    ) -> None:
        self.folder, self.listing, self._released = folder, folder / f".{kind}-files", released

    @cached_property
    def _lines(self) -> set[str]:
        if self.listing.is_file():
            return set(self.listing.read_text("utf-8", "replace").splitlines())
        return {_line_of(self.folder / name, name) for name in self._released(self.folder)}

    def is_ours(self, name: str) -> bool:
        """Whether this file is there, just as Deixis wrote it."""
        path, unsaved = self.folder / name, self.folder / f"{name}-wal"  # SQLite keeps fresh edits in the second.
        if path.is_symlink() or not path.is_file() or (unsaved.is_file() and unsaved.stat().st_size):
            return False
        return name in _names_in(self._lines) and _line_of(path, name) in self._lines

    def names(self) -> list[str]:
        """All the files that are there, just as Deixis wrote them."""
        return sorted(filter(self.is_ours, _names_in(self._lines)))

    def check(self, names: Iterable[str]) -> None:
        """Refuse if anything of the user's has one of these names."""
        for name in sorted(names):
            if os.path.lexists(path := self.folder / name) and not self.is_ours(name):
                changed = name in _names_in(self._lines)
                why = "it has changed since Deixis wrote it" if changed else "Deixis is not known to have written it"
                raise InputError(
                    f"The results would replace your {'folder' if path.is_dir() else 'file'} ", path,
                    f", and {why}; move it, or choose another ", Option("out"), ".",
                )  # fmt: skip

    def _add(self, lines: Iterable[str]) -> None:
        """Lines are added before their files move in, and in one write, as several processes may share a folder."""
        new = set(lines) - self._lines if self.listing.is_file() else {*self._lines, *lines}
        with self.listing.open("ab", buffering=0) as file:
            file.write("".join(f"{line}\n" for line in sorted(new)).encode())
        self._lines.update(new)

    @contextlib.contextmanager
    def drafting(self, name: str) -> Iterator[BinaryIO]:
        """Write one file, which takes its place in one step once the block has ended well."""
        self.check([name])
        with drafting(self.folder / name) as file:
            yield file
            file.flush()
            self._add([_line_of(Path(file.name), name)])

    def replace_all(self, files: Mapping[str, bytes], last: str) -> None:
        """Swap all of Deixis's files for these.

        All are written aside before any is moved, and a move that fails is undone. The file called `last` goes first
        and comes last, so where it stands, the rest of its set does too.
        """
        self.folder.mkdir(parents=True, exist_ok=True)
        with _alone_in(self.folder):
            _undo_killed_saves(self.folder, last)
            old = self.names()
            self.check(files.keys() - old)
            lines = [_line(io.BytesIO(content), name) for name, content in files.items()]
            with tempfile.TemporaryDirectory(dir=self.folder, prefix=_ASIDE) as aside:
                for name, content in files.items():
                    Path(aside, name).write_bytes(content)
                Path(aside, _INCOMING).write_text("".join(f"{line}\n" for line in lines), "utf-8")
                self._add(lines)
                out = [(self.folder / name, Path(aside, _OLD + name)) for name in sorted(old, key=last.__ne__)]
                _move_all(out + [(Path(aside, name), self.folder / name) for name in sorted(files, key=last.__eq__)])
                os.replace(Path(aside, _INCOMING), self.listing)


def recover(folder: Path, last: str) -> None:
    """Put back what a killed `replace_all` had moved aside, and remove what it left."""
    if folder.is_dir():
        with _alone_in(folder):
            _undo_killed_saves(folder, last)


def _undo_killed_saves(folder: Path, last: str) -> None:
    for aside in folder.glob(f"{_ASIDE}*"):
        if not re.fullmatch(rf"\{_ASIDE}[a-z0-9_]{{8}}", aside.name) or aside.is_symlink() or not aside.is_dir():
            continue
        held = {path.name for path in aside.iterdir()}
        old = {name.removeprefix(_OLD) for name in held if name.startswith(_OLD)}
        if old and any(not name.startswith((_OLD, _INCOMING)) for name in held):  # Some had yet to move in.
            for line in Path(aside, _INCOMING).read_text("utf-8").splitlines() if _INCOMING in held else ():
                for name in _names_in([line]) - held:
                    if (folder / name).is_file() and _line_of(folder / name, name) == line:
                        os.replace(folder / name, aside / name)
            for name in sorted(old, key=last.__eq__):
                if not os.path.lexists(folder / name):
                    os.replace(aside / (_OLD + name), folder / name)
        shutil.rmtree(aside)


@contextlib.contextmanager
def _alone_in(folder: Path) -> Iterator[None]:
    """Wait for any other process that is saving here. The system frees the lock of one that is killed."""
    with contextlib.ExitStack() as stack:
        if sys.platform != "win32":
            import fcntl

            stack.callback(os.close, handle := os.open(folder, os.O_RDONLY))
            with contextlib.suppress(OSError):  # Some network drives have no locks.
                fcntl.flock(handle, fcntl.LOCK_EX)
        yield


def _move_all(moves: list[tuple[Path, Path]]) -> None:
    done = []
    try:
        for source, target in moves:
            os.replace(source, target)
            done.append((source, target))
    except BaseException:
        for source, target in reversed(done):
            os.replace(target, source)
        raise
