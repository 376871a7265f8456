"""Opens a file, a PIL image or an array as a `Picture`, as a viewer would show it."""

import os
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from deixis.errors import InputError, one_line
from deixis.imagery.bbox import window_of
from deixis.imagery.levels import check_size, choose_bands, to_bytes
from deixis.imagery.picture import Picture
from deixis.imagery.raster import is_tiff, read_raster, sidecar_georeference

ImageSource: TypeAlias = str | os.PathLike[str] | Image.Image | np.ndarray[Any, Any]
_FORMATS = ("JPEG", "PNG", "WEBP", "BMP", "GIF", "TIFF", "PPM", "JPEG2000", "AVIF")
_ORIENTATION = 0x0112


def read_picture(source: ImageSource, bands: Sequence[int] | None = None, bbox: str | None = None) -> Picture:
    """Read any source.

    Args:
        bands: One or three band numbers, from 1, to show as grey or as red, green and blue.
        bbox: Read only this part.
    """
    if isinstance(source, np.ndarray):
        return _cut(_from_array(source, bands), bbox)
    if not isinstance(source, str | os.PathLike | Image.Image):
        raise InputError(f"The image is a {type(source).__name__}; give a path, a PIL image or an array.")
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", Image.DecompressionBombWarning)  # Our own limit is lower.
            if isinstance(source, Image.Image):
                return _cut(_from_pil(source, bands), bbox)
            return _from_file(Path(source), bands, bbox)
    except (FileNotFoundError, IsADirectoryError, PermissionError, NotADirectoryError) as error:
        raise InputError(f"Cannot read the image {source}: {one_line(error)}. Check the path.") from error
    except UnidentifiedImageError as error:
        raise InputError(f"{source} is not an image; give a JPEG, PNG, WebP or (Geo)TIFF file.") from error
    except Image.DecompressionBombError as error:
        raise InputError(f"{source} has too many pixels; save it as a tiled (Geo)TIFF, which may be larger.") from error
    except (OSError, SyntaxError, ValueError, EOFError) as error:
        cause = one_line(error.__cause__ or error)
        raise InputError(f"The image {source} is damaged or cut short ({cause}); copy or export it again.") from error


def _cut(picture: Picture, bbox: str | None) -> Picture:
    return picture.part(window_of(bbox, picture.size_wh, picture.georeference)) if bbox else picture


def _from_file(path: Path, bands: Sequence[int] | None, bbox: str | None) -> Picture:
    if path.is_file() and not path.stat().st_size:
        raise InputError(f"The image {path} is empty (0 bytes); copy or export it again.")
    if is_tiff(path) and (picture := read_raster(path, bands, bbox, _is_photograph(path))):
        return picture
    with Image.open(path, formats=_FORMATS) as image:
        upright = image.getexif().get(_ORIENTATION, 1) == 1
        picture = _from_pil(image, bands)
        georeference = sidecar_georeference(path, image.format) if upright else None
    return _cut(Picture(picture.pixels, path, georeference, picture.valid), bbox)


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


def _from_pil(image: Image.Image, bands: Sequence[int] | None) -> Picture:
    check_size(*image.size)
    image = ImageOps.exif_transpose(image)
    if image.mode.startswith(("I", "F")):
        return _from_array(np.asarray(image), bands)
    return _from_array(np.asarray(image.convert("RGBA" if image.has_transparency_data else "RGB")), bands)


def _from_array(array: np.ndarray[Any, Any], bands: Sequence[int] | None) -> Picture:
    planes = array[..., None] if array.ndim == 2 else array
    if planes.ndim != 3 or planes.dtype.kind not in "buif" or (planes.shape[2] > 4 and not bands):
        raise InputError(
            f"An array of shape {array.shape} and type {array.dtype} is no image; give numbers as "
            "(height, width) or (height, width, channels), and `bands` if there are over four channels."
        )
    check_size(planes.shape[1], planes.shape[0])
    shown = planes[..., [band - 1 for band in choose_bands(bands, planes.shape[2])]]
    valid = np.isfinite(shown).all(axis=2)
    if planes.shape[2] in (2, 4) and planes.dtype == np.uint8 and not bands:  # Transparency shows as white.
        alpha = planes[..., -1:].astype(np.uint16)
        shown, valid = ((shown * alpha + 255 * (255 - alpha)) // 255).astype(np.uint8), alpha[..., 0] > 0
    return Picture(to_bytes(shown, valid), valid=valid)
