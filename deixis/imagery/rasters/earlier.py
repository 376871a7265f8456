"""Lays an earlier image of a place on the grid of the later one."""

import copy
import hashlib
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from deixis.arrays import Floats, Ints, Mask, Pixels
from deixis.config.change import Change
from deixis.errors import InputError
from deixis.imagery.picture import Earlier, Georeference, Picture
from deixis.imagery.rasters import raster
from deixis.imagery.rasters.gdal import gdal
from deixis.imagery.rasters.read import ImageSource, path_of, read_picture
from deixis.imagery.tiles import blocks
from deixis.notices import Option, warn

_BEFORE = Option("before")
_OVERVIEW_SIDE = 2048
_SAMPLE_SIDE, _SAMPLES = 512, 9  # The shift is measured in this many windows of this side.
_TIE = 0.98  # Along a straight road every shift fits as well, so of those that do the least is taken.
_ANY_CRS = "EPSG:3857"  # Any will do for two grids that both have none.


def file_before(given: ImageSource, image: Path | None) -> ImageSource:
    """What was given, or if that is a folder, its file with the image's name and any ending."""
    if (folder := path_of(given)) is None or not folder.is_dir():
        return given
    if image is None:
        raise InputError(_BEFORE, " is a folder, but the image has no name to look for in it; give one file.")
    if (folder / image.name).is_file():
        return folder / image.name
    from PIL import Image

    endings = {*Image.registered_extensions(), ".vrt", ".img"}
    named = (path for path in sorted(folder.iterdir()) if path.stem == image.stem and path.suffix.lower() in endings)
    if (found := next(named, None)) is None:
        raise InputError(folder, f" holds no earlier image called {image.stem}; name each one as its later image.")
    return found


def with_earlier(
    picture: Picture, given: ImageSource, bands: Sequence[int] | None, settings: Change,
    as_classes: Callable[[Picture], Picture] | None = None,
) -> Picture:  # fmt: skip
    """A copy of a picture that has an `earlier` one.

    Args:
        as_classes: Paints a raster of class numbers, if both are such. Those are never moved to fit.
    """
    try:
        source = read_picture(file_before(given, picture.path), bands)
    except InputError as error:
        raise InputError("In ", _BEFORE, ": ", error.notice) from error
    ours, theirs = _grids(picture, source)
    same_grid = source.size_wh == picture.file_wh and ours.moved(-picture.origin[0], -picture.origin[1]) == theirs
    laid = _Laid(source, theirs, picture, ours)
    unmoved = source if same_grid and picture.size_wh == source.size_wh else laid.held()
    unmoved = as_classes(unmoved) if as_classes else unmoved
    valid = unmoved.valid
    if valid is not None and not (valid if picture.valid is None else valid & _fitted(picture.valid, valid)).any():
        raise InputError(_BEFORE, " has no data where the image lies; give an earlier image of the same place.")
    coarseness = max(laid.coarseness, 1.0)
    x, y = (0, 0) if as_classes else _shift(picture, unmoved, settings, coarseness)
    moved = _Laid(source, theirs, picture, ours.moved(-x, -y)).held() if x or y else copy.copy(unmoved)
    moved.georeference, moved.path = picture.georeference, None  # Its pixels are no longer those of its file.
    moved.later = later = copy.copy(picture)
    later.earlier = Earlier(moved, source, unmoved, same_grid, (x, y), coarseness)
    return later


def _fitted(mask: Mask, like: Mask) -> Mask:
    return np.asarray(cv2.resize(mask.astype(np.uint8), like.shape[::-1], interpolation=cv2.INTER_NEAREST) > 0)


def _grids(picture: Picture, source: Picture) -> tuple[Georeference, Georeference]:
    """Where the two lie on one map. For plain images that map is made up."""
    from rasterio import Affine

    ours, theirs = picture.georeference, source.georeference
    if ours and theirs and ours.on_earth == theirs.on_earth:
        if ours.on_earth:
            return ours, theirs
        return Georeference(ours.transform, _ANY_CRS), Georeference(theirs.transform, _ANY_CRS)
    if source.size_wh != picture.file_wh:
        sizes = [f"{width} x {height}" for width, height in (source.size_wh, picture.file_wh)]
        raise InputError(
            _BEFORE, f" is {sizes[0]} but the image is {sizes[1]}; give two images of one size, or GeoTIFFs that both "
            "state a CRS.",
        )  # fmt: skip
    if ours or theirs:
        warn("Only one of the two images has a place on a map, so they were laid on each other pixel for pixel.")
    plain = Georeference(Affine(2, 0, 2, 0, -2, -2), _ANY_CRS)
    return plain.moved(*picture.origin), plain


class _Laid(Picture):
    """A picture as seen on another's grid. Each window is resampled when it is read."""

    def __init__(self, source: Picture, theirs: Georeference, like: Picture, ours: Georeference) -> None:
        self._source, self._theirs, self._ours = source, theirs, ours
        self.path, self.georeference = source.path, like.georeference
        self.size_wh, self.file_wh, self.origin = like.size_wh, like.file_wh, like.origin

    def held(self) -> Picture:
        """A copy in memory, unless it is too large for that."""
        return self if np.prod(self.size_wh) > raster.HELD_PIXELS else self.part(self.frame)

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(repr((self._source.digest, self._theirs, self._ours, self.size_wh)).encode()).hexdigest()

    @property
    def coarseness(self) -> float:
        """The width of one of the source's pixels, in those of this grid."""
        steps = np.diff(self._in_source(np.divide(self.size_wh, 2) + np.array([[1, 0], [0, 0], [0, 1]])), axis=0)
        return float(np.abs(np.linalg.det(steps)) ** -0.5) if np.isfinite(steps).all() else 1.0

    def _in_source(self, points: Floats) -> Floats:
        on_map = self._ours.on_map(points).T
        if self._ours.crs != self._theirs.crs:
            with gdal():
                from rasterio import warp

                try:
                    on_map = np.array(warp.transform(self._ours.crs, self._theirs.crs, *on_map))
                except Exception:  # GDAL's errors have no public base class. The place is off the source's map.
                    return np.full(points.shape, np.nan)
        return np.column_stack(~self._theirs.transform @ tuple(on_map))

    def _whole(self) -> tuple[Pixels, Mask | None]:
        return self._overview

    @cached_property
    def _overview(self) -> tuple[Pixels, Mask | None]:
        return self._resampled(self.frame, min(1.0, _OVERVIEW_SIDE / max(self.size_wh)))

    def _read(self, window: Ints) -> tuple[Pixels, Mask | None]:
        return self._resampled(window, min(1.0, (raster.HELD_PIXELS / np.prod(window[2:] - window[:2])) ** 0.5))

    def _resampled(self, window: Ints, scale: float) -> tuple[Pixels, Mask | None]:
        size, source = window[2:] - window[:2], self._source
        width, height = np.maximum(np.round(size * scale), 1).astype(int).tolist()
        bands = np.zeros((4, height, width), np.uint8)
        lattice = np.stack(np.meshgrid(*np.linspace(window[:2], window[2:], 5).T), axis=-1).reshape(-1, 2)
        reached = np.nan_to_num(self._in_source(lattice), nan=-1e9, posinf=-1e9, neginf=-1e9)
        margin = 2 + 2 / (self.coarseness * scale)
        edges = np.concatenate([reached.min(axis=0) - margin, reached.max(axis=0) + margin])
        under = edges.clip(0, source.size_wh * 2).astype(int)
        if (under[2:] > under[:2]).all():
            pixels, valid = source._read(under)
            has_data = np.full(pixels.shape[:2], 255, np.uint8) if valid is None else valid * np.uint8(255)
            with gdal():
                from rasterio import warp

                warp.reproject(
                    np.moveaxis(np.dstack([pixels, has_data]), -1, 0), bands, src_crs=self._theirs.crs,
                    src_transform=_transform_of(self._theirs, under, pixels.shape[1::-1]), dst_crs=self._ours.crs,
                    dst_transform=_transform_of(self._ours, window, (width, height)), tolerance=0.01,
                    resampling=warp.Resampling.bilinear,
                )  # fmt: skip
        valid = bands[3] > 250
        return np.ascontiguousarray(np.moveaxis(bands[:3] * valid, 0, -1)), None if valid.all() else valid


def _transform_of(place: Georeference, window: Ints, size_wh: Sequence[int]) -> Any:
    """The transform of a window that is held at some size."""
    from rasterio import Affine

    return place.moved(*window[:2].tolist()).transform @ Affine.scale(*((window[2:] - window[:2]) / size_wh).tolist())


def _shift(later: Picture, earlier: Picture, settings: Change, coarseness: float) -> tuple[int, int]:
    """How far the earlier picture must move for its edges to lie on those of the later one."""
    reach = min(round(settings.most_shift * coarseness), _SAMPLE_SIDE // 8, min(later.size_wh) // 8) + 1
    fits, weight, taken = np.zeros((2 * reach + 1, 2 * reach + 1)), 0.0, 0
    windows = [each for each in blocks(later.size_wh, _SAMPLE_SIDE) if (each[2:] - each[:2]).min() > 4 * reach]
    for index in np.random.default_rng(0).permutation(len(windows))[: _SAMPLES**2].tolist():
        ours, theirs = (_edges(each.part(windows[index]), coarseness) for each in (later, earlier))
        middle = theirs[reach:-reach, reach:-reach]
        if (strength := float(min(ours.std(), middle.std()))) > 1e-3:
            fits += strength * cv2.matchTemplate(ours, middle, cv2.TM_CCOEFF_NORMED)
            weight, taken = weight + strength, taken + 1
        if taken == _SAMPLES:
            break
    if not weight or fits.max() / weight < settings.least_fit:
        return 0, 0
    shifts = np.argwhere(fits >= _TIE * fits.max()) - reach
    y, x = shifts[np.square(shifts).sum(axis=1).argmin()].tolist()
    return (0, 0) if reach in (abs(x), abs(y)) else (x, y)  # A best fit at the limit is no peak.


def _edges(picture: Picture, coarseness: float) -> Any:
    """Where the brightness changes, whichever way. Faint edges count nearly as much as strong ones."""
    grey = cv2.GaussianBlur(picture.pixels.mean(axis=2, dtype=np.float32), (0, 0), 0.7 * coarseness)
    edges = np.sqrt(cv2.magnitude(cv2.Sobel(grey, -1, 1, 0), cv2.Sobel(grey, -1, 0, 1)))
    edges -= cv2.GaussianBlur(edges, (0, 0), 4 * coarseness)
    if picture.valid is not None:  # The edge of the data is no edge on the ground.
        edges *= cv2.erode(picture.valid.astype(np.uint8), None, iterations=round(8 * coarseness))
    return edges
