"""The user's class raster and its legend, laid on the picture's grid."""

import re
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageColor, UnidentifiedImageError

from deixis.arrays import Pixels
from deixis.errors import InputError, one_line
from deixis.imagery.levels import check_size
from deixis.imagery.picture import Picture
from deixis.imagery.raster import gdal, georeference_of, is_tiff

Legend = dict[int | tuple[int, ...], str]
"""Names by pixel value, or by RGB colour."""
Classes = np.ndarray[Any, np.dtype[np.uint8]]
"""For each pixel, 0 for no class, or one more than the class's index among the names."""

MAX_CLASSES = 255
_COLOUR_NOISE = 10
_SHADES = ("#404040", "#e69f00", "#999999", "#56b4e9", "#d9c9a3", "#009e73", "#f0e442", "#0072b2", "#d55e00", "#cc79a7")


def parse_legend(text: str) -> Legend:
    """Read `1=water,2=forest` or `#0000ff=water,#00ff00=forest`. Several values may share a name."""
    legend: Legend = {}
    for entry in filter(str.strip, re.split(r"[,;\n]", text)):
        if not (found := re.fullmatch(r"\s*(-?[0-9]{1,10}|#[0-9a-fA-F]{6})\s*[=:]\s*(.*\w.*)", entry)):
            raise InputError(f'Cannot read "{entry.strip()}" in --legend; write 1=water,2=forest or #0000ff=water.')
        code = ImageColor.getrgb(found[1]) if found[1][0] == "#" else int(found[1])
        if legend.setdefault(code, name := found[2].strip()) != name:
            raise InputError(f"--legend gives {found[1]} two names; keep one.")
    if len({type(code) for code in legend}) != 1 or len(legend) > MAX_CLASSES:
        raise InputError(f"--legend takes 1 to {MAX_CLASSES} entries, all values or all colours, as 1=water,2=forest.")
    return legend


def names_of(legend: Legend) -> list[str]:
    """Each name once."""
    return list(dict.fromkeys(legend.values()))


def read_classes(path: Path, legend: Legend, picture: Picture) -> Classes:
    """The classes under a picture. A raster on another grid is resampled, if both state a CRS."""
    by_colour = isinstance(next(iter(legend)), tuple)
    try:
        values, covered = (_from_tiff if is_tiff(path) else _from_image)(path, picture, by_colour)
    except (OSError, ValueError, SyntaxError, UnidentifiedImageError, Image.DecompressionBombError) as error:
        raise InputError(f"Cannot read --land-cover {path}: {one_line(error)}. Give a PNG or (Geo)TIFF.") from error
    if not by_colour and values.ndim == 3:
        if (values != values[..., :1]).any():
            raise InputError(f"{path} is in colour; give --legend its colours, as #0000ff=water,#00ff00=forest.")
        values = values[..., 0]
    if by_colour and values.ndim == 2:
        raise InputError(f"{path} has one band and no palette; give --legend its values, as 1=water,2=forest.")
    classes, names = np.zeros(values.shape[:2], np.uint8), names_of(legend)
    for code, name in legend.items():
        if isinstance(code, tuple):
            here = (values >= np.subtract(code, _COLOUR_NOISE)) & (values <= np.add(code, _COLOUR_NOISE))
            classes[here.all(axis=2) & ((classes == 0) | (values == code).all(axis=2))] = names.index(name) + 1
        else:
            classes[values == code] = names.index(name) + 1
    return np.asarray(classes * covered, np.uint8)


def coloured(classes: Classes) -> Pixels:
    """A picture of the classes, for a raster whose own values are too dark to see."""
    return np.asarray(np.resize([ImageColor.getrgb(shade) for shade in _SHADES], (256, 3)).astype(np.uint8)[classes])


def _same_size(path: Path, size_wh: tuple[int, int], picture: Picture) -> None:
    if size_wh != picture.file_wh:
        raise InputError(
            f"{path} is {size_wh[0]} x {size_wh[1]} but the image is {picture.file_wh[0]} x {picture.file_wh[1]}; "
            "make them match, or use GeoTIFFs that both state a CRS."
        )


def _from_image(path: Path, picture: Picture, by_colour: bool) -> tuple[Any, Any]:
    with Image.open(path, formats=("PNG", "BMP", "GIF", "JPEG", "WEBP", "PPM")) as image:
        check_size(*image.size)
        _same_size(path, image.size, picture)
        part = image.crop(tuple(picture.frame + np.tile(picture.origin, 2)))
    return np.asarray(part.convert("RGB") if len(part.getbands()) > 1 or (by_colour and part.palette) else part), True


def _from_tiff(path: Path, picture: Picture, by_colour: bool) -> tuple[Any, Any]:
    with gdal() as rasterio, rasterio.open(path.resolve(), driver="GTiff") as dataset:
        from rasterio.vrt import WarpedVRT

        theirs, ours, (width, height) = georeference_of(dataset), picture.georeference, picture.size_wh
        bands = [1, 2, 3] if dataset.count >= 3 else [1]
        if theirs and ours and theirs.on_earth and ours.on_earth and theirs.moved(*picture.origin) != ours:
            grid = {"crs": ours.crs, "transform": ours.transform, "width": width, "height": height}
            alpha = any(role.name == "alpha" for role in dataset.colorinterp)
            with WarpedVRT(dataset, **grid, add_alpha=not alpha, tolerance=0.001) as warped:
                values, covered = warped.read(bands), warped.read(warped.count) > 0
            if not covered.any():
                raise InputError(f"{path} has no data where the image lies; give the class raster of that place.")
        else:
            _same_size(path, (dataset.width, dataset.height), picture)
            window = rasterio.windows.Window(*picture.origin, width, height)
            values, covered = dataset.read(bands, window=window), dataset.read_masks(bands, window=window).any(axis=0)
        if by_colour and dataset.colorinterp[0].name == "palette":
            return np.array(list(dataset.colormap(1).values()), np.uint8)[values[0], :3], covered
    return np.moveaxis(values, 0, -1) if len(bands) == 3 else values[0], covered
