"""Which image a label is for. A file's name for an image may have other folders, another ending or another case."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path, PurePosixPath
from typing import Any

from deixis.errors import InputError
from deixis.notices import warn

IMAGE_ENDINGS = (".tif", ".tiff", ".jp2", ".img", ".vrt", ".png", ".jpg", ".jpeg", ".webp", ".bmp")
IMAGE_KEYS = ("imagepath", "image", "filename", "imagename", "imagefile", "imgpath", "imgname", "img")
"""The columns that name an image, as `plain_key` writes them."""
_UPLOAD_PREFIX = re.compile("^(?!(19|20)[0-9]{6})[0-9a-f]{8}(-|__)(?=.)")  # Label Studio adds this. It is no date.


def plain_key(name: str) -> str:
    """A column's name without its capitals, marks and unit, so that `Image_Path` is `imagepath` and `X [m]` is `x`."""
    return re.sub(r"[(\[].{0,20}[)\]]$|[\W_]", "", name.casefold())


def is_image_name(name: str) -> bool:
    """Whether a name ends as that of an image file does."""
    return name.lower().endswith(IMAGE_ENDINGS)


def image_in(record: Mapping[str, Any]) -> str | None:
    """The image that a record names, under a usual key or by a value that is an image file's name."""
    names = {plain_key(str(key)): os.fspath(it) for key, it in record.items() if isinstance(it, str | os.PathLike)}
    usual = next((names[key] for key in IMAGE_KEYS if names.get(key)), None)
    others = (name for key, name in names.items() if key in ("path", "file", "source", "tile") and is_image_name(name))
    return (usual or next(others, "")).strip().replace("\\", "/") or None


def stem_of(name: str) -> str:
    """What is left of an image's name when it is matched to another."""
    return _folded(PurePosixPath(name).stem)


def stems_of(name: str) -> set[str]:
    """Each stem that a file may mean by a name, which may have no ending, or two as in `a.png.json`."""
    path = PurePosixPath(name)
    stems = {path.stem, PurePosixPath(path.stem).stem if is_image_name(path.stem) else path.stem}
    stems |= set() if is_image_name(name) else {path.name}
    return {_folded(each) for stem in stems for each in (stem, _UPLOAD_PREFIX.sub("", stem))}


def _folded(stem: str) -> str:
    return stem.lstrip("0") if stem.isdigit() else stem.casefold()  # COCO's image 154 is 000000000154.jpg.


class ImageNames:
    """The names under which a file lists its objects.

    Args:
        stated: For a label file that is named after its image, the image that it also names inside.
    """

    def __init__(self, file: Path, names: Iterable[str], stated: Mapping[str, str]) -> None:
        self._file, self._stated = file, stated
        self._by_stem, self._by_statement = defaultdict[str, list[str]](list), defaultdict[str, list[str]](list)
        for name in filter(None, names):
            for stem in stems_of(name):
                self._by_stem[stem].append(name)
        for name, image in stated.items():
            for stem in stems_of(image):
                self._by_statement[stem].append(name)

    def of(self, image: Path) -> str | None:
        """The name that stands for an image, if one does."""
        stem = stem_of(image.name)
        named = self._best(image, {name: name for name in self._by_stem.get(stem, ())})
        stating = {name: self._stated[name] for name in self._by_statement.get(stem, ())}
        if named is None:
            return self._best(image, stating)
        if named in self._stated and named not in stating:
            label_file, other = PurePosixPath(named).name, PurePosixPath(self._stated[named]).name
            if stating or (other and os.path.isfile(image.parent / other)):
                raise InputError(
                    f"{label_file} is named after ", image, f", but states that it is for {other}; correct its name "
                    "or that statement.",
                )  # fmt: skip
            warn(f"{label_file} states that it is for {other}. As it is named after ", image, ", it was used for that.")
        return named

    def _best(self, image: Path, spelt: Mapping[str, str]) -> str | None:
        """Of some names, each with its spelling of the image, the one that agrees best."""
        file_name, *folders = (part.casefold() for part in image.absolute().parts[::-1])

        def agreement(name: str) -> tuple[bool, bool, int, bool]:
            path = PurePosixPath(spelt[name])
            last, *theirs = (part.casefold() for part in path.parts[::-1])
            pairs = enumerate(zip(folders, theirs, strict=False))
            shared = next((index for index, (a, b) in pairs if a != b), len(theirs))
            return last == file_name, stem_of(path.name) == stem_of(image.name), shared, path.stem == image.stem

        found = sorted((name for name in spelt if not _is_another(spelt[name], image)), key=agreement, reverse=True)
        if len(found) > 1 and agreement(found[0]) == agreement(found[1]):
            raise InputError(self._file, f" lists both {found[0]} and {found[1]}; keep the one that is ", image, ".")
        return found[0] if found else None


def _is_another(name: str, image: Path) -> bool:
    """Whether a name is exactly that of another image in the folder, as `a.tif` may be beside `A.tif`."""
    other = image.parent / (PurePosixPath(name).stem + image.suffix)
    return other != image and os.path.isfile(other) and not other.samefile(image)
