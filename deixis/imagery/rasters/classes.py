"""The user's class raster and its legend, laid on the picture's grid."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageColor, UnidentifiedImageError

from deixis.arrays import Mask
from deixis.errors import InputError, quoted
from deixis.imagery.picture import Picture
from deixis.imagery.rasters.confinement import check_reach
from deixis.imagery.rasters.gdal import gdal, georeference_of, is_tiff, open_raster
from deixis.imagery.rasters.levels import check_size
from deixis.imagery.rasters.read import frame_of
from deixis.notices import Option, warn

Legend = dict[int | tuple[int, ...], str]
"""Names by pixel value, or by RGB colour."""
Classes = np.ndarray[Any, np.dtype[np.uint8]]
"""For each pixel, 0 for no class, or one more than the class's index among the names."""

MAX_CLASSES = 255
_COLOUR_NOISE = 10
_PLAIN = ("PNG", "BMP", "GIF", "JPEG", "WEBP", "PPM")
_SAMPLES = 50_000
_PHOTO_VALUES = 100
_MASK_SAMPLE_SIDE = 2048
_NO_DATA = re.compile(r"no[ _-]?data|null|missing", re.IGNORECASE)
_SHADES = ("#404040", "#e69f00", "#999999", "#56b4e9", "#d9c9a3", "#009e73", "#f0e442", "#0072b2", "#d55e00", "#cc79a7")


def parse_legend(text: str) -> Legend:
    """Read `1=water,2=forest` or `#0000ff=water,#00ff00=forest`. Several values may share a name."""
    legend: Legend = {}
    for entry in filter(str.strip, re.split(r"[,;\n]", text)):
        if not (found := re.fullmatch(r"\s*(-?[0-9]{1,10}|#[0-9a-fA-F]{6})\s*[=:]\s*(.*\w.*)", entry)):
            raise InputError(
                f'Cannot read "{entry.strip()}" in ', Option("legend"), "; write 1=water,2=forest or #0000ff=water."
            )
        code = ImageColor.getrgb(found[1]) if found[1][0] == "#" else int(found[1])
        if legend.setdefault(code, name := found[2].strip()) != name:
            raise InputError(Option("legend"), f" gives {found[1]} two names; keep one.")
    if len({type(code) for code in legend}) != 1 or len(legend) > MAX_CLASSES:
        raise InputError(
            Option("legend"), f" takes 1 to {MAX_CLASSES} entries, all values or all colours, as 1=water,2=forest."
        )
    return legend


def _is_by_colour(legend: Legend) -> bool:
    return isinstance(next(iter(legend)), tuple)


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
        nodata_is_class: The value that the file declares as nodata is a class, or the background of a mask.
    """

    classes: Classes
    covered: Mask | None
    present: frozenset[str]
    unnamed: list[str]
    nodata_is_class: bool


def read_classes(path: Path, legend: Legend, picture: Picture) -> ClassesRead:
    """The classes under a picture. A raster on another grid is resampled, if both are georeferenced."""
    import cv2

    by_colour = _is_by_colour(legend)
    check_reach(path)
    try:
        plain = not is_tiff(path) and frame_of(path) is None and _opens_in_pil(path)
        values, covered, restored = (_from_image if plain else _from_raster)(path, picture, legend)
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise InputError(
            "Cannot read ", Option("land_cover"), " ", path, ": ", quoted(error), ". Give a PNG or (Geo)TIFF."
        ) from error
    covered = np.broadcast_to(covered, values.shape[:2])
    if _is_photograph(values, covered):
        raise InputError(
            path, " is a photograph, and not a class raster: its pixels take too many values. Give ",
            Option("land_cover"), " a raster that has one value or colour for each class.",
        )  # fmt: skip
    if not by_colour and values.ndim == 3:
        if (values != values[..., :1]).any():
            raise InputError(
                path, " is in colour; give ", Option("legend"), " its colours, as #0000ff=water,#00ff00=forest."
            )
        values = values[..., 0]
    if by_colour and values.ndim == 2:
        raise InputError(
            path, " has one band and no palette; give ", Option("legend"), " its values, as 1=water,2=forest."
        )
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
    return ClassesRead(classes, None if covered.all() else covered, present, unnamed, restored)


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


def shown_as_classes(picture: Picture, read: ClassesRead) -> Picture:
    """A picture that is its own class raster, in colours if its values are too dark to see."""
    in_colour = bool(np.ptp(picture.pixels, axis=2).any())
    if in_colour and not read.nodata_is_class:
        return picture
    known = np.ones(read.classes.shape, bool) if read.covered is None else read.covered
    shades = np.resize([ImageColor.getrgb(shade) for shade in _SHADES], (256, 3)).astype(np.uint8)
    return picture.repainted(shades[read.classes], known if read.nodata_is_class else None)


def _same_size(path: Path, size_wh: tuple[int, int], picture: Picture) -> None:
    if size_wh != picture.file_wh:
        raise InputError(
            path, f" is {size_wh[0]} x {size_wh[1]} but the image is {picture.file_wh[0]} x {picture.file_wh[1]}; "
            "make them match, or use GeoTIFFs that both state a CRS.",
        )  # fmt: skip


def _from_image(path: Path, picture: Picture, legend: Legend) -> tuple[Any, Any, bool]:
    with Image.open(path, formats=_PLAIN) as image:
        check_size(*image.size)
        _same_size(path, image.size, picture)
        part = image.crop(tuple(picture.frame + np.tile(picture.origin, 2)))
    in_colour = len(part.getbands()) > 1 or (_is_by_colour(legend) and part.palette)
    return np.asarray(part.convert("RGB") if in_colour else part), True, False


def _nodata_is_class(dataset: Any, path: Path, legend: Legend) -> bool:
    """Programs often save a mask with nodata 0, so that its background is not drawn. That ground is still known."""
    if (nodata := dataset.nodata) is None or not np.isfinite(nodata):
        return False
    code = (nodata,) * 3 if _is_by_colour(legend) else nodata
    if _is_by_colour(legend) and dataset.colorinterp[0].name == "palette":
        code = dataset.colormap(1).get(int(nodata), ())[:3]
    if code in legend:
        return not _NO_DATA.fullmatch(legend[code])
    if nodata or len(legend) > 1 or dataset.count > 1:
        return False
    sample = dataset.read(1, out_shape=tuple(np.minimum(dataset.shape, _MASK_SAMPLE_SIDE).tolist()))
    if is_mask := set(np.unique(sample).tolist()) in ({0}, {0, 1}, {0, 255}):
        warn(path, " is a mask of one class, so its 0 was taken for the rest of the ground, and not for missing data.")
    return is_mask


def _from_raster(path: Path, picture: Picture, legend: Legend) -> tuple[Any, Any, bool]:
    with gdal() as rasterio, open_raster(path) as dataset:
        from rasterio.vrt import WarpedVRT

        theirs, ours, (width, height) = georeference_of(dataset, path), picture.georeference, picture.size_wh
        bands, size = [1, 2, 3] if dataset.count >= 3 else [1], (dataset.width, dataset.height)
        restored = _nodata_is_class(dataset, path, legend)
        comparable = theirs and ours and (theirs.on_earth == ours.on_earth)
        if theirs and ours and comparable and (theirs.moved(*picture.origin) != ours or size != picture.file_wh):
            unnamed = rasterio.CRS.from_epsg(3857)  # Any will do for two grids that both have none.
            grid = {"crs": ours.crs or unnamed, "transform": ours.transform, "width": width, "height": height}
            grid |= {"src_crs": theirs.crs or unnamed, "src_transform": theirs.transform}
            grid |= {"src_nodata": None, "nodata": None} if restored else {}
            alpha = any(role.name == "alpha" for role in dataset.colorinterp)
            with WarpedVRT(dataset, **grid, add_alpha=not alpha, tolerance=0.001) as warped:
                values, covered = warped.read(bands), warped.read(warped.count) > 0
            if not covered.any():
                raise InputError(path, " has no data where the image lies; give the class raster of that place.")
        else:
            _same_size(path, size, picture)
            window = rasterio.windows.Window(*picture.origin, width, height)
            values, covered = dataset.read(bands, window=window), dataset.read_masks(bands, window=window).any(axis=0)
            covered |= restored and "nodata" in {flag.name for flag in dataset.mask_flag_enums[0]}
        if _is_by_colour(legend) and dataset.colorinterp[0].name == "palette":
            return np.array(list(dataset.colormap(1).values()), np.uint8)[values[0], :3], covered, restored
    return np.moveaxis(values, 0, -1) if len(bands) == 3 else values[0], covered, restored
