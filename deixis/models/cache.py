"""Model outputs, kept in memory and on disk under a name made of content, model and settings."""

import contextlib
import hashlib
import io
import os
import time
from collections import OrderedDict
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from deixis.files import write_whole
from deixis.version import build

Arrays = dict[str, np.ndarray[Any, Any]]
_LAYOUT = 4  # Raise it when the code behind a shared value changes.
# An identity starts with its kind. These are what a model makes of pixels or words, and every version shares them.
_SHARED = frozenset(("encoding", "grid", "matched", "crop", "name", "digest"))
# Anything else is a find, and is filed under the version and under this code too.
_FINDING_CODE = ("detectors/**/*.py", "models/encoders.py", "models/vision/*.py", "tools/segment.py", "vocabulary/*.py")
_MEMORY_BYTES = 256 << 20
_MEMORY_ENTRIES = 256
_SMALL_BYTES = 1 << 20  # Detections are smaller than this, and outlive the encodings that they came from.
_ABANDONED_SECONDS = 3600
_SEAL_BYTES = 32


def default_folder() -> Path:
    """`DEIXIS_CACHE`, or `deixis` in the user's cache folder."""
    home = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    return Path(os.environ.get("DEIXIS_CACHE") or Path(home, "deixis"))


def model_identity(name: str) -> object:
    """A hub id, or for a folder its files' sizes and dates: new weights must not meet old outputs."""
    if not Path(name).is_dir():
        return name
    return sorted((str(path.resolve()), path.stat().st_size, path.stat().st_mtime_ns) for path in Path(name).iterdir())


def _name(identity: Sequence[object]) -> str:
    maker = () if str(identity[0]) in _SHARED else (build(*_FINDING_CODE),)
    return hashlib.sha256(repr((_LAYOUT, *identity, *maker)).encode()).hexdigest()


def _size(arrays: Arrays | None) -> int:
    return sum(array.nbytes for array in (arrays or {}).values())


def _seal(name: str, content: bytes | memoryview) -> bytes:
    checksum = hashlib.sha256(name.encode())
    checksum.update(content)
    return checksum.digest()


class Cache:
    """One file an entry, each replaced in one step, so that a kill or a second process does no harm.

    Each file ends in a checksum of its name and content, so a damaged one is only a miss. The least recently used
    entries go when the folder outgrows its limit. A folder that cannot be written only makes things slower.
    """

    def __init__(self, folder: Path | None, limit_bytes: int) -> None:
        self._folder, self._limit = folder and folder / "outputs", limit_bytes
        self._memory: OrderedDict[str, Arrays] = OrderedDict()
        self._held = 0
        self._unchecked = limit_bytes  # Bytes written since the folder was last measured.

    def get(self, identity: Sequence[object], compute: Callable[[], Arrays]) -> Arrays:
        """The arrays stored under this identity, computed if there are none."""
        name = _name(identity)
        if (arrays := self._memory.get(name)) is None and (arrays := self._read(name)) is None:
            self._write(name, arrays := compute())
        self._hold(name, arrays)
        return arrays

    def put(self, identity: Sequence[object], arrays: Arrays) -> None:
        """Store arrays under this identity, in place of any that it had."""
        self._write(name := _name(identity), arrays)
        self._hold(name, arrays)

    def _hold(self, name: str, arrays: Arrays) -> None:
        self._held += _size(arrays) - _size(self._memory.pop(name, None))
        self._memory[name] = arrays
        while len(self._memory) > 1 and (self._held > _MEMORY_BYTES or len(self._memory) > _MEMORY_ENTRIES):
            self._held -= _size(self._memory.popitem(last=False)[1])

    def _read(self, name: str) -> Arrays | None:
        if self._folder is None:
            return None
        path = self._folder / f"{name}.npz"
        try:
            content = path.read_bytes()
        except OSError:
            return None
        if content[-_SEAL_BYTES:] != _seal(name, memoryview(content)[:-_SEAL_BYTES]):
            return None
        with np.load(io.BytesIO(content), allow_pickle=False) as stored:
            arrays = dict(stored)
        with contextlib.suppress(OSError):
            os.utime(path)
        return arrays

    def _write(self, name: str, arrays: Arrays) -> None:
        if self._folder is None:
            return
        buffer = io.BytesIO()
        np.savez(buffer, allow_pickle=False, **arrays)
        buffer.write(_seal(name, buffer.getvalue()))
        with contextlib.suppress(OSError):
            self._folder.mkdir(parents=True, exist_ok=True)
            write_whole(self._folder / f"{name}.npz", buffer.getvalue())
            self._unchecked += buffer.tell()
            if self._unchecked > self._limit / 10:
                self._trim(self._folder)

    def _trim(self, folder: Path) -> None:
        self._unchecked, entries = 0, []
        for path in folder.iterdir():
            with contextlib.suppress(OSError):  # Another process may be trimming too.
                status = path.stat()
                if path.suffix == ".npz":
                    entries.append((status.st_size < _SMALL_BYTES, status.st_mtime_ns, status.st_size, path))
                elif path.suffix == ".part" and time.time() - status.st_mtime > _ABANDONED_SECONDS:
                    path.unlink()
        room = self._limit * 0.9
        for _, _, size, path in sorted(entries, reverse=True):
            room -= size
            if room < 0:
                path.unlink(missing_ok=True)
