"""What a judge has said about an image. This is the format of `verdicts.json`.

A verdict names a place and a noun, and never a candidate. So it holds for any later query, whatever finds the objects
then. Places are in the pixels of the whole file.
"""

import hashlib
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Annotated, Literal, TypeAlias

from pydantic import BaseModel, ConfigDict, Field

from deixis.imagery.patch import Patch
from deixis.imagery.picture import Picture
from deixis.objects.stored_outline import StoredOutline

FILE_NAME = "verdicts.json"
_BLOCK, _MOST_BLOCKS = 1 << 20, 256  # Of a file with more blocks than this, only so many are read to tell it by.
Edges: TypeAlias = tuple[float, float, float, float]


class _Said(BaseModel):
    """What every verdict has.

    Attributes:
        by: The judge, such as a model's name or "hand".
        turn: Verdicts that were given together have the same number, and are undone together.
        before: A digest of the earlier image, if the noun compares two dates. The verdict is about that pair.
    """

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)
    noun: str = Field(min_length=1, max_length=1000)
    by: str
    turn: int = 0
    before: str | None = None


class OnObject(_Said):
    """An object is the noun (`keep`), is not (`drop`), was missed (`add`), or has this outline (`outline`).

    Attributes:
        was: The box of the object whose outline is replaced.
        chance: How likely the detector held the object to be, if it had found it. Teaching starts from this.
    """

    action: Literal["keep", "drop", "add", "outline"]
    xyxy: Edges
    outline: StoredOutline | None = None
    was: Edges | None = None
    chance: float | None = Field(None, ge=0, le=1)

    @cached_property
    def patch(self) -> Patch | None:
        """Its outline, if it has one."""
        return self.outline.patch() if self.outline else None


class OnPoint(_Said):
    """A point lies on the noun, or does not."""

    action: Literal["point"] = "point"
    xy: tuple[float, float]
    on: bool


class Searched(_Said):
    """The judge has looked in a window for what was missed, while the finds with the boxes `shown` were outlined."""

    action: Literal["searched"] = "searched"
    xyxy: Edges
    shown: tuple[Edges, ...] = ()


class LeastScore(_Said):
    """The finds with this score or more are real, and the others are not."""

    action: Literal["threshold"] = "threshold"
    score: float = Field(ge=0, le=1)


Verdict: TypeAlias = Annotated[OnObject | OnPoint | Searched | LeastScore, Field(discriminator="action")]


class JudgedImage(BaseModel):
    """Tells an image by its content, so that it may be renamed, moved or georeferenced.

    Attributes:
        path: Where it was. It is read again when its verdicts teach on another image.
        pixels: A digest of its pixels, if they were all read.
        file: A digest of its file, which is the same whichever part or bands are looked at.
    """

    size: tuple[int, int]
    path: str | None = None
    pixels: str | None = None
    file: str | None = None

    @classmethod
    def of(cls, picture: Picture) -> "JudgedImage":
        """The image that a picture is all or a part of."""
        whole = picture.size_wh == picture.file_wh and type(picture) is Picture  # A large scene is not held.
        image = cls(size=picture.file_wh, pixels=picture.digest if whole else None)
        if picture.path and picture.path.is_file():
            path = picture.path.resolve()
            image.path = str(path).encode(errors="replace").decode()
            image.file = _digest_of(path, path.stat().st_size, path.stat().st_mtime_ns)
        return image

    def is_same(self, other: "JudgedImage") -> bool:
        """Whether both are one image."""
        digests = ((self.pixels, other.pixels), (self.file, other.file))
        return self.size == other.size and any(ours and ours == theirs for ours, theirs in digests)


@lru_cache(maxsize=64)
def _digest_of(path: Path, size: int, changed: int) -> str:
    digest = hashlib.sha256(str(size).encode())
    with path.open("rb") as file:
        for start in range(0, size, max(_BLOCK, size // _MOST_BLOCKS)):
            file.seek(start)
            digest.update(file.read(_BLOCK))
    return digest.hexdigest()


class ImageVerdicts(BaseModel):
    """The verdicts on one image, oldest first. Where two disagree, the later one holds."""

    image: JudgedImage
    verdicts: list[Verdict] = []


class VerdictFile(BaseModel):
    """What `verdicts.json` holds. A query's has one image, and a run's may have many."""

    format_version: int = 1
    images: list[ImageVerdicts]
