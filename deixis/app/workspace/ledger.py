"""The verdicts on each image, in the `verdicts.json` beside it. Every query on the image starts from them."""

import contextlib
import hashlib
import threading
from collections.abc import Collection, Sequence
from functools import lru_cache

from deixis.app.workspace.folder import WorkFolder
from deixis.errors import InputError
from deixis.objects.verdicts import FILE_NAME, ImageVerdicts, JudgedImage, Verdict, VerdictFile
from deixis.trace.stored import read_stored


@lru_cache(maxsize=100_000)
def _digest_of(verdict: Verdict) -> bytes:
    return hashlib.sha256(verdict.model_dump_json(exclude={"turn"}, exclude_none=True).encode()).digest()


def stamp_of(verdicts: Sequence[Verdict]) -> str:
    """A short text that tells one list of verdicts from another."""
    return hashlib.sha256(b"".join(map(_digest_of, verdicts))).hexdigest()[:16] if verdicts else ""


class Ledger:
    """Any thread may call it. A file is written before a change counts, and read again if another server writes it."""

    def __init__(self, folder: WorkFolder) -> None:
        self._folder, self._lock = folder, threading.RLock()
        self._held: dict[str, tuple[ImageVerdicts | None, str]] = {}
        self._versions: dict[str, object] = {}

    def _version(self, image: str) -> object:
        with contextlib.suppress(OSError):
            stat = (self._folder.image_folder(image) / FILE_NAME).stat()
            return stat.st_ino, stat.st_mtime_ns, stat.st_size
        return None

    def _entry(self, image: str) -> tuple[ImageVerdicts | None, str]:
        """A damaged file is an error, since to pass it over would be to write over it."""
        with self._lock:
            if (version := self._version(image)) != self._versions.get(image) or image not in self._held:
                path = self._folder.image_folder(image) / FILE_NAME
                judged = next(iter(read_stored(path, VerdictFile).images), None) if path.is_file() else None
                if judged and (upload := self._folder.recorded_image(image)):  # The workspace may have been moved.
                    judged.image.path = str(self._folder.path_of(upload).resolve())
                self._held[image] = judged, stamp_of(judged.verdicts if judged else ())
                self._versions[image] = version
            return self._held[image]

    def on(self, image: str) -> list[Verdict]:
        """The verdicts on an image, oldest first."""
        judged = self._entry(image)[0]
        return list(judged.verdicts) if judged else []

    def stamp(self, image: str) -> str:
        """The stamp of those verdicts."""
        return self._entry(image)[1]

    def all_but(self, image: str) -> list[ImageVerdicts]:
        """The verdicts on the other images, with the image that was judged last at the end."""
        found = []
        for other in set(self._folder.ids("images")) - {image}:
            with contextlib.suppress(InputError, OSError):  # A query on that image says what is wrong with it.
                if (judged := self._entry(other)[0]) and judged.verdicts:
                    found.append(((self._folder.image_folder(other) / FILE_NAME).stat().st_mtime_ns, judged))
        return [judged for _, judged in sorted(found, key=lambda pair: pair[0])]

    def add(self, image: str, identity: JudgedImage, verdicts: Sequence[Verdict]) -> list[int]:
        """Keep some verdicts after those that there are, and return the numbers of their turns."""
        if not verdicts:
            return []
        with self._lock:
            known = self.on(image)
            shift = max(max((each.turn for each in known), default=0) + 1 - min(each.turn for each in verdicts), 0)
            new = [each.model_copy(update={"turn": each.turn + shift}) if shift else each for each in verdicts]
            self._write(image, ImageVerdicts.model_construct(image=identity, verdicts=known + new))
        return list(dict.fromkeys(each.turn for each in new))

    def take_back(self, image: str, turns: Collection[int]) -> None:
        """Remove the verdicts of some turns."""
        with self._lock:
            if turns and (judged := self._entry(image)[0]):
                left = [each for each in judged.verdicts if each.turn not in turns]
                self._write(image, judged.model_copy(update={"verdicts": left}))

    def forget(self, image: str) -> None:
        """An image has been deleted."""
        with self._lock:
            self._held.pop(image, None)

    def _write(self, image: str, judged: ImageVerdicts) -> None:
        self._folder.write(self._folder.image_folder(image) / FILE_NAME, VerdictFile.model_construct(images=[judged]))
        self._held[image], self._versions[image] = (judged, stamp_of(judged.verdicts)), self._version(image)
