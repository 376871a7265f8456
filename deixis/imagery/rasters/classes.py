"""The user's class raster and its legend, laid on the picture's grid."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageColor, UnidentifiedImageError

from deixis.arrays import Mask, Pixels
from deixis.errors import InputError, one_line
from deixis.imagery.picture import Picture
from deixis.imagery.rasters.confinement import check_reach
from deixis.imagery.rasters.gdal import gdal, georeference_of, is_tiff, open_raster
from deixis.imagery.rasters.levels import check_size
from deixis.imagery.rasters.read import frame_of

Legend = dict[int | tuple[int, ...], str]
"""Names by pixel value, or by RGB colour."""
Classes = np.ndarray[Any, np.dtype[np.uint8]]
"""For each pixel, 0 for no class, or one more than the class's index among the names."""

MAX_CLASSES = 255
_COLOUR_NOISE = 10
_PLAIN = ("PNG", "BMP", "GIF", "JPEG", "WEBP", "PPM")
_SAMPLES = 50_000
_PHOTO_VALUES = 100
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


def as_code(code: int | tuple[int, ...]) -> str:
    """A value or a colour as `--legend` writes it."""
    return "#{:02x}{:02x}{:02x}".format(*code) if isinstance(code, tuple) else f"{code:g}"


@dataclass(frozen=True)
class ClassesRead:
    """A class raster on a picture's grid.

    Attributes:
        covered: Where it has data, or None if it has everywhere.
        present: The legend's names that occur there.
        unnamed: The commonest of its values that the legend lacks, leaving out zero.
    """

    classes: Classes
    covered: Mask | None
    present: frozenset[str]
    unnamed: list[str]


def read_classes(path: Path, legend: Legend, picture: Picture) -> ClassesRead:
    """The classes under a picture. A raster on another grid is resampled, if both are georeferenced."""
    import cv2

    by_colour = isinstance(next(iter(legend)), tuple)
    check_reach(path)
    try:
        plain = not is_tiff(path) and frame_of(path) is None and _opens_in_pil(path)
        values, covered = (_from_image if plain else _from_raster)(path, picture, by_colour)
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise InputError(f"Cannot read --land-cover {path}: {one_line(error)}. Give a PNG or (Geo)TIFF.") from error
    covered = np.broadcast_to(covered, values.shape[:2])
    if _is_photograph(values, covered):
        raise InputError(
            f"{path} is a photograph, and not a class raster: its pixels take too many values. Give --land-cover a "
            "raster that has one value or colour for each class."
        )
    if not by_colour and values.ndim == 3:
        if (values != values[..., :1]).any():
            raise InputError(f"{path} is in colour; give --legend its colours, as #0000ff=water,#00ff00=forest.")
        values = values[..., 0]
    if by_colour and values.ndim == 2:
        raise InputError(f"{path} has one band and no palette; give --legend its values, as 1=water,2=forest.")
    classes, names = np.zeros(values.shape[:2], np.uint8), names_of(legend)
    colours = np.ascontiguousarray(values.clip(0, 255), np.uint8) if by_colour else values
    for code, name in legend.items():
        if isinstance(code, tuple):
            near = cv2.inRange(colours, np.subtract(code, _COLOUR_NOISE), np.add(code, _COLOUR_NOISE)) > 0
            classes[near & ((classes == 0) | (cv2.inRange(colours, code, code) > 0))] = names.index(name) + 1
        else:
            classes[values == code] = names.index(name) + 1
    classes *= covered
    counts = sum(np.bincount(classes[top : top + 256].ravel(), minlength=256) for top in range(0, len(classes), 256))
    present = frozenset(name for name, count in zip(names, np.asarray(counts)[1:], strict=False) if count)
    sample, here = _sample(values), _sample(covered & (classes == 0))
    _, first, counts = np.unique(_as_numbers(sample[here]), return_index=True, return_counts=True)
    common = [code for code in sample[here][first[np.argsort(-counts, kind="stable")]].tolist() if np.any(code)]
    unnamed = [as_code(tuple(map(int, code)) if by_colour else code) for code in common]
    return ClassesRead(classes, None if covered.all() else covered, present, unnamed)


def _as_numbers(pixels: Any) -> Any:
    """A number for each of a list of values or colours."""
    return pixels if pixels.ndim == 1 else pixels @ 65536.0 ** np.arange(pixels.shape[1])


def _sample(values: Any) -> Any:
    step = max(1, round((values.shape[0] * values.shape[1] / _SAMPLES) ** 0.5))
    return values[::step, ::step]


def _is_photograph(values: Any, covered: Mask) -> bool:
    """A photograph has many values, and few of its pixels are the same as the next."""
    step = max(1, len(values) // 64)
    rows, known = np.atleast_3d(values[::step, :4096]), covered[::step, 1:4096]
    same = (rows[:, 1:] == rows[:, :-1]).all(axis=2)[known]
    return bool(len(same) and same.mean() < 0.5 and len(np.unique(_as_numbers(rows[:, 1:][known]))) > _PHOTO_VALUES)


def _opens_in_pil(path: Path) -> bool:
    try:
        Image.open(path, formats=_PLAIN).close()
    except UnidentifiedImageError:
        return False
    return True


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
    with Image.open(path, formats=_PLAIN) as image:
        check_size(*image.size)
        _same_size(path, image.size, picture)
        part = image.crop(tuple(picture.frame + np.tile(picture.origin, 2)))
    return np.asarray(part.convert("RGB") if len(part.getbands()) > 1 or (by_colour and part.palette) else part), True


def _from_raster(path: Path, picture: Picture, by_colour: bool) -> tuple[Any, Any]:
    with gdal() as rasterio, open_raster(path) as dataset:
        from rasterio.vrt import WarpedVRT

        theirs, ours, (width, height) = georeference_of(dataset, path), picture.georeference, picture.size_wh
        bands, size = [1, 2, 3] if dataset.count >= 3 else [1], (dataset.width, dataset.height)
        comparable = theirs and ours and (theirs.on_earth == ours.on_earth)
        if theirs and ours and comparable and (theirs.moved(*picture.origin) != ours or size != picture.file_wh):
            unnamed = rasterio.CRS.from_epsg(3857)  # Any will do for two grids that both have none.
            grid = {"crs": ours.crs or unnamed, "transform": ours.transform, "width": width, "height": height}
            grid |= {"src_crs": theirs.crs or unnamed, "src_transform": theirs.transform}
            alpha = any(role.name == "alpha" for role in dataset.colorinterp)
            with WarpedVRT(dataset, **grid, add_alpha=not alpha, tolerance=0.001) as warped:
                values, covered = warped.read(bands), warped.read(warped.count) > 0
            if not covered.any():
                raise InputError(f"{path} has no data where the image lies; give the class raster of that place.")
        else:
            _same_size(path, size, picture)
            window = rasterio.windows.Window(*picture.origin, width, height)
            values, covered = dataset.read(bands, window=window), dataset.read_masks(bands, window=window).any(axis=0)
        if by_colour and dataset.colorinterp[0].name == "palette":
            return np.array(list(dataset.colormap(1).values()), np.uint8)[values[0], :3], covered
    return np.moveaxis(values, 0, -1) if len(bands) == 3 else values[0], covered
