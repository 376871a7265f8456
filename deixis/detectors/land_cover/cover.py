"""Land cover: a class for every pixel, whose connected patches are the candidates."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Protocol

import numpy as np
import supervision as sv

from deixis.arrays import Ints, Mask
from deixis.detectors import candidates
from deixis.detectors.protocol import BaseDetector, Effort, Traits
from deixis.errors import InputError
from deixis.imagery.patch import Patch
from deixis.imagery.picture import Picture
from deixis.imagery.rasters.classes import Classes, ClassesRead, as_code, names_of, parse_legend, read_classes
from deixis.imagery.rasters.levels import MAX_PIXELS
from deixis.imagery.tiles import tiles
from deixis.models.cache import Cache
from deixis.notices import Option, some_of, warn
from deixis.progress import track
from deixis.vocabulary.labels import Match

MAX_PATCHES = 200_000
RASTER_ENDINGS = (".tif", ".tiff", ".png", ".bmp", ".img", ".vrt", ".jp2", ".asc")
_OVERLAP = 0.125


class ClassMap(Protocol):
    """A source of classes."""

    name: str
    names: list[str]

    def classes(self, picture: Picture) -> Classes:
        """One for each of the picture's pixels."""


class ClassRaster:
    """The user's own: one file, or a folder with a file for each image."""

    def __init__(self, path: Path, legend: str | None) -> None:
        if legend is None:
            raise InputError(
                Option("land_cover"), " ", path, " needs ", Option("legend"), ", such as 1=water,2=forest."
            )
        self.name, self._path, self._legend = path.name, path, parse_legend(legend)
        self.names = names_of(self._legend)
        self._last: tuple[Picture, ClassesRead] | None = None

    def file_for(self, picture: Picture) -> Path:
        """In a folder, the file that has the image's name, with any extension. The image itself comes last."""
        if not self._path.is_dir():
            return self._path
        stem = picture.path.stem if picture.path else ""
        named = (self._path / f"{stem}{each}" for suffix in RASTER_ENDINGS for each in (suffix, suffix.upper()))
        if not (paths := [path for path in named if path.is_file()]):
            raise InputError(self._path, f" holds no {stem}.tif or {stem}.png; name each class raster as its image.")
        return min(paths, key=lambda path: _is_image(path, picture))

    def read(self, picture: Picture) -> ClassesRead:
        """The file's classes on a picture's grid. They are kept until another picture comes."""
        if self._last is None or self._last[0] is not picture:
            self._last = picture, read_classes(self.file_for(picture), self._legend, picture)
        return self._last[1]

    def classes(self, picture: Picture) -> Classes:
        """Read the file."""
        return self.read(picture).classes

    def report(self, picture: Picture, wanted: Sequence[str]) -> None:
        """Warn of what a user who asks for these classes should know about the file."""
        path, found = self.file_for(picture), self.read(picture)
        if self._path.is_dir() and _is_image(path, picture):
            warn(self._path, " holds no class raster for this image, so the image itself was read as one.")
        if found.covered is not None and not _is_image(path, picture):
            has_data = picture.blanked(np.ones_like(found.covered))
            if (missing := 100 * np.sum(has_data & ~found.covered) / max(has_data.sum(), 1)) > 0:
                warn(
                    path,
                    f" has no classes for {missing:.3g}% of the image. Nothing was found there, and a share is "
                    "of the rest.",
                )
        absent = [name for name in self.names if name not in found.present]
        if absent and (found.unnamed or set(wanted) <= set(absent)):
            codes = some_of(f"{as_code(code)}={name}" for code, name in self._legend.items() if name in absent)
            others = f" It holds {some_of(found.unnamed)}, which the legend does not name." if found.unnamed else ""
            where = f" where the image lies: {codes}.{others}"
            warn("These values of ", Option("legend"), " do not occur in ", path, where)


def _is_image(path: Path, picture: Picture) -> bool:
    return picture.path is not None and path.resolve() == picture.path.resolve()


def check_extent(picture: Picture) -> None:
    """The classes of a whole picture are held in memory."""
    width, height = picture.size_wh
    if width * height > MAX_PIXELS:
        raise InputError(
            f"Land cover is limited to {MAX_PIXELS // 10**6} million pixels, and the image is {width} x {height}; "
            "choose a part with ", Option("bbox"), ".",
        )  # fmt: skip


def by_tiles(
    picture: Picture, side: int, classify: Callable[[Picture], Ints], cache: Cache, identity: Sequence[object]
) -> Classes:
    """The classes by a model that gives each pixel of a tile a class index. Each tile gives its middle."""
    classes = np.zeros(picture.size_wh[::-1], np.uint8)
    for window in track(tiles(picture.size_wh, side, _OVERLAP), "Classifying the ground"):
        tile = picture.part(window)
        best = cache.get((*identity, tile.digest), lambda: {"best": classify(tile).astype(np.uint8)})  # noqa: B023
        left, top = np.where(window[:2] > 0, int(side * _OVERLAP / 2), 0)
        classes[window[1] + top : window[3], window[0] + left : window[2]] = best["best"][top:, left:] + 1
    return classes


def patches_of(mask: Mask, label: str) -> list[Patch]:
    """The 8-connected patches of one class."""
    try:
        return Patch(0, 0, mask).parts(MAX_PATCHES)
    except OverflowError:
        raise InputError(
            f'"{label}" has over {MAX_PATCHES} patches; remove the specks with gdal_sieve, or use ', Option("bbox"), "."
        ) from None  # fmt: skip


class Cover(BaseDetector):
    """A detector over a class map. Its outlines are final, and it misses nothing.

    Args:
        mask_quality: The chance that the map of a class is about right.
    """

    traits = Traits(complete=True, final_outlines=True)

    def __init__(self, source: ClassMap, mask_quality: float = 1.0) -> None:
        self.source, self.name, self._mask_quality = source, source.name, mask_quality
        self.labels = set(source.names) - {""}
        self.unions: dict[str, list[str]] = {}
        self._last: tuple[Picture, Classes] | None = None

    def to_search(self, match: Match) -> Match:
        """Join several classes under one label, so that forest beside farmland is one patch of vegetation."""
        self.unions[name := " or ".join(sorted(match.labels))] = list(match.labels)
        return replace(match, labels={name: 1.0})

    def classes(self, picture: Picture) -> Classes:
        """The picture's classes, with none where it has no data."""
        if self._last is None or self._last[0] is not picture:
            check_extent(picture)
            self._last = picture, picture.blanked(self.source.classes(picture))
        return self._last[1]

    def coverage(self, picture: Picture) -> Mask | None:
        """Where the user's raster has classes, if that is only a part of the picture."""
        return self.source.read(picture).covered if isinstance(self.source, ClassRaster) else None

    def detect(self, picture: Picture, labels: Sequence[str], effort: Effort) -> sv.Detections:
        """The 8-connected patches of each label."""
        found = []
        for label in labels:
            wanted = np.zeros(256, bool)
            names, classes = self.unions.get(label, [label]), self.classes(picture)
            wanted[1 : len(self.source.names) + 1] = np.isin(self.source.names, names)
            patches = patches_of(wanted[classes], label)
            if isinstance(self.source, ClassRaster):
                self.source.report(picture, names)
            sure = np.ones(len(patches))
            found.append(candidates.from_patches(patches, sure, label, sure * self._mask_quality))
        return candidates.merge(found)
