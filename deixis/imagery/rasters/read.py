"""Opens a file, a PIL image or an array as a `Picture`, as a viewer would show it."""

import contextlib
import os
import struct
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Protocol, TypeAlias, runtime_checkable

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from deixis.errors import InputError, quoted
from deixis.imagery.picture import EmptyFrame, Picture
from deixis.imagery.rasters.bbox import window_of
from deixis.imagery.rasters.confinement import check_reach
from deixis.imagery.rasters.gdal import gdal, georeference_of, is_tiff, open_raster, sidecar_georeference
from deixis.imagery.rasters.levels import MAX_PIXELS, check_size, choose_bands, fill_values, is_alpha, is_fill, to_bytes
from deixis.imagery.rasters.raster import WindowedRaster, read_raster
from deixis.notices import warn


@runtime_checkable
class OpenRaster(Protocol):
    """What `rasterio.open` gives."""

    @property
    def closed(self) -> bool:
        """Whether it can no longer be read."""

    def read_masks(self) -> Any:
        """Where it holds data."""


ImageSource: TypeAlias = str | os.PathLike[str] | Image.Image | np.ndarray[Any, Any] | OpenRaster
_PHOTOGRAPHS = ("JPEG", "PNG", "WEBP", "BMP", "GIF", "PPM", "AVIF")  # PIL shows these as a viewer does.
_ORIENTATION = 0x0112
_MOST_BANDS = 16  # An array's first axis is taken for its bands if it is no longer than this, and its last is.


def read_picture(source: ImageSource, bands: Sequence[int] | None = None, bbox: str | None = None) -> Picture:
    """Read any source.

    Args:
        bands: One or three band numbers, from 1, to show as grey or as red, green and blue.
        bbox: Read only this part.
    """
    if isinstance(source, np.ndarray):
        return _cut(_from_array(source, bands), bbox)
    if isinstance(source, OpenRaster):
        if source.closed:
            raise InputError("The rasterio data set is closed; pass it inside its `with` block, or pass its path.")
        return read_raster(source, path_of(source), bands, bbox)
    if not isinstance(source, str | os.PathLike | Image.Image):
        raise InputError(
            f"The image is a {type(source).__name__}; give a path, a PIL image, an array or an open rasterio data set."
        )
    named = str(source) if isinstance(source, Image.Image) else Path(source)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", Image.DecompressionBombWarning)  # Our own limit is lower.
            if isinstance(source, Image.Image):
                return _cut(_from_pil(source, bands), bbox)
            return _from_file(Path(source), bands, bbox)
    except (FileNotFoundError, IsADirectoryError, PermissionError, NotADirectoryError) as error:
        raise InputError("Cannot read the image ", named, ": ", quoted(error), ". Check the path.") from error
    except UnidentifiedImageError as error:
        raise InputError(named, " is not an image; give a JPEG, a PNG, or a raster that GDAL reads.") from error
    except Image.DecompressionBombError as error:
        raise InputError(named, " has too many pixels; save it as a tiled (Geo)TIFF, which may be larger.") from error
    except (OSError, SyntaxError, ValueError, EOFError, struct.error) as error:
        raise InputError(
            "The image ", named, " is damaged or cut short (", quoted(error.__cause__ or error), "); copy or export "
            "it again.",
        ) from error  # fmt: skip


def _cut(picture: Picture, bbox: str | None) -> Picture:
    return picture.part(window_of(bbox, picture.size_wh, picture.georeference)) if bbox else picture


def path_of(source: object) -> Path | None:
    """The file behind an image, if it has one."""
    if isinstance(source, Picture):
        return source.path
    if isinstance(source, OpenRaster):
        name = str(getattr(source, "name", ""))
        return Path(name) if os.path.isfile(name) else None
    return Path(source) if isinstance(source, str | os.PathLike) else None


def frame_of(path: Path) -> tuple[Picture, int] | None:
    """A georeferenced file's size and place, and the number of its bands. No pixel is read."""
    with contextlib.suppress(OSError, InputError, ValueError):
        check_reach(path)
        with gdal(), open_raster(path) as dataset:
            frame = EmptyFrame((dataset.width, dataset.height))
            frame.path, frame.georeference = path, georeference_of(dataset, path)
            return (frame, dataset.count) if frame.georeference else None
    return None


def size_of(path: Path) -> tuple[int, int]:
    """The width and height of an image file, as it is shown."""
    return found[0].size_wh if (found := frame_of(path)) else read_picture(path).size_wh


def _from_file(path: Path, bands: Sequence[int] | None, bbox: str | None) -> Picture:
    part = None
    if "::" in path.name and not path.exists():
        name, _, part = path.name.rpartition("::")
        path = path.with_name(name)
    check_reach(path)
    if not path.stat().st_size and path.is_file():
        raise InputError("The image ", path, " is empty (0 bytes); copy or export it again.")
    if path.is_file() and not is_tiff(path):
        with contextlib.suppress(UnidentifiedImageError), _opened(path) as image:
            if image and (picture := _from_photograph(image, path, bands)):
                return _cut(picture, bbox)
    with gdal(), contextlib.ExitStack() as closing:
        dataset = closing.enter_context(_open_with_gdal(path, part))
        if dataset.driver == "GTiff" and _is_photograph(path) and georeference_of(dataset) is None:
            with Image.open(path, formats=["TIFF"]) as image:
                picture = _from_pil(image, bands)
            return _cut(Picture(picture.pixels, path, None, picture.valid), bbox)
        if isinstance(raster := read_raster(dataset, path, bands, bbox), WindowedRaster):
            closing.pop_all()
        return raster


def _opened(path: Path) -> contextlib.AbstractContextManager[Image.Image | None]:
    """The file in PIL. One that is too large for that is left to GDAL, but only if it is georeferenced."""
    try:
        image = Image.open(path, formats=_PHOTOGRAPHS)
    except Image.DecompressionBombError:
        if frame_of(path) is None:
            raise
        return contextlib.nullcontext()
    if image.width * image.height > MAX_PIXELS and frame_of(path):
        image.close()
        return contextlib.nullcontext()
    return image


def _open_with_gdal(path: Path, part: str | None) -> Any:
    try:
        return open_raster(path, part)
    except OSError as error:
        if path.is_dir():
            raise IsADirectoryError(0, "It is a folder") from error
        if "not recognized" in str(error) and not is_tiff(path):
            raise UnidentifiedImageError from error
        raise


def _from_photograph(image: Image.Image, path: Path, bands: Sequence[int] | None) -> Picture | None:
    """None for a PNG with 16 bits in each of several bands, of which PIL would keep only the first 8."""
    if image.format == "PNG" and not image.mode.startswith("I") and ";16" in str(getattr(image, "tile", "")):
        check_size(*image.size)
        return None
    place = sidecar_georeference(path, image.format)
    if place and image.getexif().get(_ORIENTATION, 1) != 1:
        warn("The image's world file places its pixels as they are stored, so its EXIF rotation was ignored.")
    picture = _from_pil(image, bands, upright=place is None)
    return Picture(picture.pixels, path, place, picture.valid)


def _is_photograph(path: Path) -> bool:
    """Whether a TIFF needs what only PIL does: turning upright, or leaving a print colour space."""
    from PIL.TiffImagePlugin import ImageFileDirectory_v2

    with path.open("rb") as file:
        header = file.read(8)
        if b"*" not in header[2:4]:
            return False
        tags = ImageFileDirectory_v2(header)
        file.seek(tags.next)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # A damaged directory is GDAL's to report.
            tags.load(file)
        return tags.get(_ORIENTATION, 1) != 1 or tags.get(0x0106) in (0, 5, 8)


def _from_pil(image: Image.Image, bands: Sequence[int] | None, *, upright: bool = True) -> Picture:
    check_size(*image.size)
    image = ImageOps.exif_transpose(image) if upright else image
    if image.mode.startswith(("I", "F")):
        return _from_array(np.asarray(image), bands)
    return _from_array(np.asarray(image.convert("RGBA" if image.has_transparency_data else "RGB")), bands)


def _from_array(array: np.ndarray[Any, Any], bands: Sequence[int] | None) -> Picture:
    planes = array[..., None] if array.ndim == 2 else array
    if array.ndim == 3 and array.shape[2] > max(4, array.shape[0]) and array.shape[0] <= _MOST_BANDS < array.shape[1]:
        warn(f"The array's shape is {array.shape}, so its first axis was taken for the bands, as rasterio reads them.")
        planes = np.moveaxis(array, 0, -1)
    if planes.ndim != 3 or planes.dtype.kind not in "buif" or (planes.shape[2] > 4 and not bands):
        raise InputError(
            f"An array of shape {array.shape} and type {array.dtype} is no image; give numbers as "
            "(height, width) or (height, width, channels), and `bands` if there are over four channels."
        )
    check_size(planes.shape[1], planes.shape[0])
    shown = planes[..., [band - 1 for band in choose_bands(bands, planes.shape[2])]]
    hidden, shown, planes = np.ma.getmaskarray(shown).all(axis=2), np.asarray(shown), np.asarray(planes)
    valid = np.isfinite(shown).all(axis=2) & ~hidden
    valid &= ~is_fill(shown, fill_values(shown, valid))
    has_alpha = planes.shape[2] in (2, 4) and planes.dtype == np.uint8
    if has_alpha and planes.shape != np.atleast_3d(array).shape:  # It came from a raster, so it is shown as one is.
        if is_alpha(planes[..., -1]) and planes.shape[2] not in (bands or ()):
            valid &= planes[..., -1] > 0
            shown = shown * valid[..., None]
    elif has_alpha and not bands:  # Transparency shows as white.
        alpha = planes[..., -1:].astype(np.uint16)
        shown, valid = ((shown * alpha + 255 * (255 - alpha)) // 255).astype(np.uint8), valid & (alpha[..., 0] > 0)
    return Picture(to_bytes(shown, valid), valid=valid)
