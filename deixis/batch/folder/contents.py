"""Names for what files hold, so that a run notices when one of its inputs changes."""

import hashlib
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from deixis.batch.folder.records import RUN_FILES
from deixis.models.cache import Cache

MISSING = "missing"
_EMPTY = hashlib.sha256().hexdigest()  # A program that has a GeoPackage open keeps an empty journal beside it.
_REMEMBERED_BYTES = 64 << 20  # The digest of a larger file is cached, as long as the file is not touched.
_SIDECAR = re.compile(r".+\.(prj|dbf|shx|cpg|wld|hdr|rrd|ige|aux|aux\.xml|ovr|msk|rpb|gpkg-wal|(?!raw)[a-z0-9]{2,4}w)")
_CLASS_LIST = re.compile(r"classes\.txt|.+\.(names|ya?ml)")


def is_sidecar(path: Path) -> bool:
    """Whether a file's name is one that GDAL reads beside another, such as a world file's or a shapefile's table's."""
    return bool(_SIDECAR.fullmatch(path.name.lower()))


class Contents:
    """Reads each file and lists each folder once."""

    def __init__(self, cache: Cache) -> None:
        self._cache = cache
        self._digests: dict[Path, str] = {}
        self._listings: dict[Path, dict[str, list[Path]]] = {}

    def digest(self, path: Path) -> str:
        """The SHA-256 of a file, or `MISSING` if it cannot be read."""
        if path not in self._digests:
            try:
                self._digests[path] = self._read(path) if path.is_file() else MISSING
            except (OSError, ValueError):
                self._digests[path] = MISSING
        return self._digests[path]

    def _read(self, path: Path) -> str:
        def computed() -> str:
            with path.open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest()

        if (status := path.stat()).st_size < _REMEMBERED_BYTES:
            return computed()
        identity = ("digest", path.resolve(), status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino)
        return str(self._cache.get(identity, lambda: {"digest": np.array(computed())})["digest"])

    def digests(self, paths: Iterable[Path]) -> list[str]:
        """The digest of each file."""
        return [self.digest(path) for path in paths]

    def named_after(self, folder: Path, stem: str) -> list[Path]:
        """The files in a folder whose names are a stem and any endings, in any letter case."""
        if folder not in self._listings:
            by_stem = self._listings[folder] = defaultdict[str, list[Path]](list)
            for path in _files_in(folder):
                name = path.name.lower()
                for dot in re.finditer(r"\.", name):
                    by_stem[name[: dot.start()]].append(path)
        return self._listings[folder].get(stem.lower(), [])

    def with_companions(self, path: Path) -> list[Path]:
        """A file and those that are read with it: its sidecars, and the sources of a VRT."""
        found, waiting = {path: None}, [path]
        while waiting:
            each = waiting.pop()
            real = each.resolve() if each.is_symlink() else each
            beside = (other for place in {each: 0, real: 0} for other in self.named_after(place.parent, place.stem))
            found |= dict.fromkeys(other for other in beside if is_sidecar(other) and self.digest(other) != _EMPTY)
            sources = [source for source in _vrt_sources(each) if source not in found]
            found |= dict.fromkeys(sources)
            waiting += sources
        return list(found)

    def behind_option(self, path: Path) -> list[Path]:
        """The files behind a path that is given to an option such as `--boxes`, which may be a folder of labels."""
        files = list(_files_under(path)) if path.is_dir() else self.with_companions(path)
        if path.suffix.lower() in (".yaml", ".yml"):  # YOLO's description of a data set stands for the labels below it.
            files += (file for file in _files_under(path.parent) if file.suffix.lower() == ".txt")
        if path.is_dir() or path.suffix.lower() == ".txt":  # YOLO keeps its class names in a folder above its labels.
            above = (file for folder in path.resolve().parents[:3] for file in _files_in(folder, _CLASS_LIST))
            files += above
        return files


def _files_in(folder: Path, pattern: re.Pattern[str] | None = None) -> list[Path]:
    try:
        with os.scandir(folder) as entries:
            named = (entry for entry in entries if pattern is None or pattern.fullmatch(entry.name.lower()))
            return [folder / name for name in sorted(entry.name for entry in named if entry.is_file())]
    except (OSError, ValueError):
        return []


def model_files(folder: Path) -> list[Path]:
    """The files of a checkpoint that transformers reads."""
    return _files_in(folder, re.compile(r".*\.(json|txt|jinja|model|safetensors)"))


def _files_under(folder: Path) -> Iterator[Path]:
    """Every file in and below a folder, but for hidden ones and those that Deixis wrote."""
    for place, folders, names in os.walk(folder):
        is_run, is_query = "run.json" in names, "result.json" in names or "trace.json" in names
        folders[:] = sorted(name for name in folders if not (name.startswith(".") or (is_run and name == "records")))
        if not is_query:
            kept = (name for name in sorted(names) if not (name.startswith(".") or (is_run and name in RUN_FILES)))
            yield from (Path(place, name) for name in kept)


def _vrt_sources(path: Path) -> list[Path]:
    if path.suffix.lower() != ".vrt":
        return []
    from deixis.imagery.rasters.gdal import gdal

    try:
        with gdal() as rasterio, rasterio.open(path.resolve()) as dataset:
            return [Path(name).resolve() for name in dataset.files[1:]]
    except OSError:  # The query that reads it reports why.
        return []
