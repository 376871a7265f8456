"""Keeps other people's files from reaching further than themselves.

Many formats that GDAL reads, such as VRT and WMS, only point at other files or at servers. A user's own file may do
that. A file in a confined folder, such as an upload, is opened only as a format that holds its own data.
"""

import os
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path, PurePosixPath
from xml.etree import ElementTree

from deixis.errors import InputError

RASTER_DRIVERS = ("GTiff", "JP2OpenJPEG", "PNG", "JPEG", "BMP", "GIF", "WEBP")
_SIGNATURES = {".shp": b"\0\0\x27\x0a", ".fgb": b"fgb\x03fgb"}
_IN_ZIP = {".shp", ".shx", ".dbf", ".prj", ".cpg", ".qix", ".sbn", ".sbx", ".qmd", ".qpj"}
_OTHER_FORMATS = (b"<OGR", b"WFS_Capabilities", b"opengis.net/gml", b"gdal_streamed_alg", b"NetworkLink", b"<!")
_folders: set[Path] = set()
_allowed: ContextVar[tuple[Path, ...] | None] = ContextVar("allowed", default=None)


def confine(folder: Path) -> None:
    """From now on, in every thread, no file under this folder may lead out of it, or to the network."""
    _folders.add(folder.resolve())


@contextmanager
def confined(folders: Iterable[Path]) -> Iterator[None]:
    """While the block runs, every image and file of objects is confined, and must lie under one of these folders."""
    token = _allowed.set(tuple(folder.resolve() for folder in folders))
    try:
        yield
    finally:
        _allowed.reset(token)


def _bounds(path: Path) -> tuple[Path, ...] | None:
    places = Path(os.path.abspath(path)), path.resolve()
    holding = tuple(folder for folder in tuple(_folders) if any(place.is_relative_to(folder) for place in places))
    return holding or _allowed.get()


def is_confined(path: Path) -> bool:
    """Whether a file may only be opened as a format that holds its own data."""
    return _bounds(path) is not None


def may_read(path: Path, named_by: Path | None = None) -> bool:
    """Whether a file, and each link beside it that has its stem, stays where it or the file that names it must."""
    if (bounds := _bounds(named_by or path)) is None:
        return True

    def inside(each: Path) -> bool:
        return any(each.resolve().is_relative_to(folder) for folder in bounds)

    if not inside(path):
        return False
    folders = {folder for folder in (path.parent, path.resolve().parent) if folder.is_dir()}
    stems = path.stem.casefold(), path.resolve().stem.casefold()
    beside = (each for folder in folders for each in folder.iterdir() if each.name.casefold().startswith(stems))
    return all(inside(each) for each in beside if each.is_symlink())


def check_reach(path: Path, named_by: Path | None = None) -> None:
    """Refuse a file that `may_read` does not allow."""
    if not may_read(path, named_by):
        raise InputError(named_by or path, " leads outside the folders that may be read; put its files in them.")


def refusal(path: Path, kind: str, formats: str) -> InputError:
    """The error for a confined file that is in none of the formats that are safe."""
    return InputError(
        path, f" is not {kind} that can be opened here; give {formats}. A file that may point at other files, such as "
        "a VRT, is refused.",
    )  # fmt: skip


def check_vector(path: Path) -> None:
    """Refuse a confined file unless GDAL can only take it for a Shapefile, FlatGeobuf or KML."""
    if not is_confined(path):
        return
    ending = path.suffix.lower()
    try:
        if ending == ".zip":
            safe = _is_zipped_shapefile(path)
        elif ending == ".kml":
            safe = _is_plain_kml(path.read_bytes())
        else:
            with path.open("rb") as file:
                head = file.read(1024)
            safe = ending in _SIGNATURES and head.startswith(_SIGNATURES[ending]) and b"\0" in head[:12]
    except (OSError, zipfile.BadZipFile, ElementTree.ParseError, RuntimeError, ValueError):
        safe = False
    if not safe:
        raise refusal(path, "a layer", "GeoJSON, a GeoPackage, a Shapefile, FlatGeobuf or KML")


def _is_zipped_shapefile(path: Path) -> bool:
    """GDAL opens a lone member as whatever it is, and several as a folder."""
    with zipfile.ZipFile(path) as archive:
        endings = {name: PurePosixPath(name.lower()).suffix for name in archive.namelist() if not name.endswith("/")}
        shapes = [name for name, ending in endings.items() if ending == ".shp"]
        known = all(ending in _IN_ZIP or name.lower().endswith(".shp.xml") for name, ending in endings.items())
        return bool(shapes) and known and all(archive.open(name).read(4) == _SIGNATURES[".shp"] for name in shapes)


def _is_plain_kml(content: bytes) -> bool:
    bare = content.replace(b"<![CDATA[", b"").replace(b"<!--", b"")
    return not any(mark in bare for mark in _OTHER_FORMATS) and ElementTree.fromstring(content).tag.endswith("kml")
