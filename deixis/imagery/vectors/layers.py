"""A GIS layer, in a file that GDAL reads or in memory, and its features in a picture's pixels."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from deixis.arrays import Floats, Ints
from deixis.errors import InputError, one_line
from deixis.imagery.picture import Picture
from deixis.imagery.rasters.gdal import gdal
from deixis.imagery.shape import of_dimension
from deixis.imagery.tracing import made_valid
from deixis.notices import warn

Row = dict[str, Any]
WGS84 = "EPSG:4326"
NOISE = 0.05  # Pixels. Saving and reprojecting a layer move its edges by up to this much.
_LONGEST_EDGE = 4096  # Pixels. A longer edge is divided, so that it bends with the projection.


@dataclass(frozen=True)
class Placed:
    """Features, each with its row and its number in the layer."""

    shapes: Any
    rows: Sequence[Row]
    numbers: Ints


class Layer(ABC):
    """Features with one CRS. A subclass says where they come from.

    Attributes:
        crs: None if it states none.
    """

    def __init__(self, path: Path, name: str, crs: str | None, count: int) -> None:
        self.path, self.name, self.crs, self.count = path, name, crs, count

    @property
    @abstractmethod
    def fields(self) -> list[str]:
        """The names of its columns."""

    @property
    @abstractmethod
    def bounds(self) -> Floats:
        """The box around all its features, in its own coordinates."""

    @abstractmethod
    def column(self, name: str) -> list[Any]:
        """One column's values, for all its features."""

    @abstractmethod
    def read(self, bounds: Floats | None) -> Placed:
        """The features that may meet a box, or else all of them, in its own coordinates."""

    def on(self, picture: Picture, margin: float = 0.0) -> Placed:
        """The features that meet a picture, or come within so many pixels of it. They are not cut to it."""
        window = picture.frame + np.array([-1, -1, 1, 1]) * margin
        with gdal():
            way = self._way(picture)
            found = self._sound(self.read(way.bounds_of(window)))
            shapes = way.to_pixels(found.shapes, window)
        solid = shapely.area(shapes) > 0
        frames = np.where(solid, shapely.box(*(window + np.array([1, 1, -1, -1]) * NOISE)), shapely.box(*window))
        keep = np.flatnonzero(shapely.intersects(shapes, frames))
        return Placed(shapes[keep], [found.rows[index] for index in keep.tolist()], found.numbers[keep])

    def whole(self, picture: Picture, most: int) -> Placed:
        """Every feature, wherever it lies, if there are no more than `most`. Otherwise, those on the picture."""
        with gdal():
            way = self._way(picture)
            found = self._sound(self.read(None if self.count <= most else way.bounds_of(picture.frame)))
            return Placed(way.to_pixels(found.shapes, None), found.rows, found.numbers)

    def _sound(self, found: Placed) -> Placed:
        """The features that have a shape. One that crosses itself is mended."""
        shapes = found.shapes.copy()
        shapes[~np.isfinite(shapely.bounds(shapes)).all(axis=1)] = None
        if broken := int(np.sum(~shapely.is_valid(shapes) & ~shapely.is_missing(shapes))):
            warn(f"The shapes in {self.path} that cross themselves were mended. It has {broken:,}.")
            shapes = made_valid(shapes)
        for index in np.flatnonzero(shapely.get_type_id(shapes) == shapely.GeometryType.GEOMETRYCOLLECTION):
            if (main := of_dimension(shapes[index], shapely.get_dimensions(shapes[index]))).area and (
                main.length < shapes[index].length
            ):
                warn(f"Some features in {self.path} mix polygons with lines, and only their polygons were used.")
            shapes[index] = main
        keep = np.flatnonzero(~shapely.is_missing(shapes) & ~shapely.is_empty(shapes))
        self.report_skipped(len(shapes) - len(keep))
        return Placed(shapes[keep], [found.rows[index] for index in keep.tolist()], found.numbers[keep])

    def report_skipped(self, count: int) -> None:
        """Warn of features that have no shape."""
        if count:
            warn(f"The features of {self.path} that have no usable shape were skipped. It has {count:,}.")

    def _way(self, picture: Picture) -> "_Way":
        """How its coordinates become a picture's pixels."""
        from rasterio import Affine
        from rasterio.crs import CRS

        place = picture.georeference
        if self.crs and place and place.crs:
            try:
                return _Way(self, CRS.from_user_input(self.crs), place.crs, place.transform, picture)
            except ValueError as error:
                raise InputError(f"{self.path} states a CRS that is not known; save it in WGS 84.") from error
        if self.crs:
            raise InputError(
                f"{self.path} is in map coordinates but the image has no CRS; give the image one, as a GeoTIFF or in a "
                ".prj file beside its world file, or use boxes in pixels."
            )
        way = _Way(self, None, None, place.transform if place else Affine.translation(*picture.origin), picture)
        whole = np.array([0, 0, *picture.file_wh]) - np.tile(picture.origin, 2)
        reach = whole + np.array([-1, -1, 1, 1]) * (max(picture.file_wh) * 100 if place else 0)
        if self.count and not _meet(self.bounds, way.bounds_of(reach)):
            raise InputError(
                f"{self.path} states no CRS, and its coordinates are neither degrees nor those of the image; assign it "
                "a CRS, and export it again."
            )
        meaning = "the image's own map coordinates" if place else "pixels"
        warn(f"{self.path} states no CRS, so its coordinates were taken to be {meaning}.")
        return way

    def why_missing(self, picture: Picture) -> str:
        """A sentence for a layer of which nothing lies on a picture. Raises `InputError` if it is surely misplaced."""
        if not self.count:
            return f"{self.path} holds no features."
        with gdal():
            wanted = self._way(picture).bounds_of(picture.frame)
        if wanted is None or _meet(self.bounds, wanted):
            return f"No feature of {self.path} lies on the image, though some lie around it."
        if self.crs and _meet(self.bounds[[1, 0, 3, 2]], wanted):
            raise InputError(
                f"Nothing in {self.path} lies on the image, but it would with x and y swapped; save it with the "
                "longitude or easting first."
            )
        theirs, ours = (", ".join(f"{edge:.8g}" for edge in box) for box in (self.bounds, wanted))
        crs = " ".join(str(self.crs).split('"')[1:2]) or self.crs or "no stated CRS"
        return (
            f"No feature of {self.path} lies on the image. In {crs}, the layer spans {theirs} and the image {ours}; "
            "check that the layer's CRS and zone are right."
        )


def _meet(one: Floats, other: Floats | None) -> bool:
    return other is None or bool((one[:2] <= other[2:]).all() and (other[:2] <= one[2:]).all())


@dataclass(frozen=True)
class _Way:
    """From a layer's CRS, through a picture's, to its pixels."""

    layer: Layer
    theirs: Any
    ours: Any
    transform: Any
    picture: Picture

    def bounds_of(self, window: Floats) -> Floats | None:
        """A box in the layer's coordinates that holds a window; None if there is none, as over the antimeridian."""
        from rasterio import warp

        corners = np.array(self.transform @ (window[[0, 0, 2, 2]], window[[1, 3, 1, 3]]))
        box = np.concatenate([corners.min(axis=1), corners.max(axis=1)])
        if self.theirs != self.ours:
            try:
                box = np.array(warp.transform_bounds(self.ours, self.theirs, *box))
            except Exception:  # GDAL's errors have no public base class. Placing the features will say what is wrong.
                return None
        wraps = self.theirs and self.theirs.is_geographic and max(abs(box[0]), box[2], self.layer.bounds[2]) > 180
        if not np.isfinite(box).all() or box[0] > box[2] or (wraps and self.layer.bounds[2] <= 360):
            return None
        return np.asarray(box + np.array([-1, -1, 1, 1]) * 0.001 * (box[2:] - box[:2]).max())

    def to_pixels(self, shapes: Any, window: Floats | None) -> Any:
        """Some of the layer's shapes in pixels. Given a window, their parts that are far from it may be left off."""
        if self.theirs != self.ours and len(shapes):
            frame, side = self.picture.frame if window is None else window, max(self.picture.size_wh)
            if (near := self.bounds_of(frame + np.array([-1, -1, 1, 1]) * side)) is not None:
                bounds, shapes = shapely.bounds(shapes), shapes.copy()
                if window is not None:
                    far = ((bounds[:, :2] < near[:2]) | (bounds[:, 2:] > near[2:])).any(axis=1)
                    shapes[far] = shapely.clip_by_rect(shapes[far], *near)
                step = (near[2:] - near[:2]).max() / (3 * side) * _LONGEST_EDGE
                shapes = shapely.segmentize(shapes, np.maximum(step, shapely.length(shapes) / 10_000))
        return made_valid(shapely.transform(shapes, self._points))

    def _points(self, points: Floats) -> Floats:
        from rasterio import warp

        x, y = points.T
        if self.theirs != self.ours and len(points):
            try:
                x, y = np.array(warp.transform(self.theirs, self.ours, x, y))
            except Exception as error:  # GDAL's errors have no public base class.
                raise InputError(
                    f"Cannot place {self.layer.path} on the image ({one_line(error)}); check that its CRS is right, "
                    "and that x and y are not swapped."
                ) from error
        if self.ours and self.ours.is_geographic:  # The image's longitudes may run from 0 to 360.
            x = x + 360 * np.round((self.transform.c - x) / 360) * (
                abs(self.transform.a) * self.picture.size_wh[0] < 90
            )
        pixels = np.column_stack(~self.transform @ (x, y))
        return np.asarray(np.nan_to_num(pixels, posinf=1e12, neginf=-1e12).round(7))


class HeldLayer(Layer):
    """Features in memory, under a spatial index."""

    def __init__(self, path: Path, name: str, crs: str | None, shapes: Sequence[Any], rows: Sequence[Row]) -> None:
        super().__init__(path, name, crs, len(shapes))
        self._shapes, self._rows = shapely.force_2d(np.array(shapes, object)), rows
        self._blank = int(np.sum(~np.isfinite(shapely.bounds(self._shapes)).all(axis=1)))
        self._index = shapely.STRtree(self._shapes)

    @cached_property
    def fields(self) -> list[str]:
        """The names that any feature has."""
        return list(dict.fromkeys(name for row in self._rows for name in row))

    @cached_property
    def bounds(self) -> Floats:
        """The box around all its features."""
        return np.asarray(shapely.total_bounds(self._shapes)) if self._blank < self.count else np.zeros(4)

    def column(self, name: str) -> list[Any]:
        """One column's values."""
        return [row.get(name) for row in self._rows]

    def read(self, bounds: Floats | None) -> Placed:
        """The features whose boxes meet a box."""
        numbers = np.arange(self.count) if bounds is None else np.sort(self._index.query(shapely.box(*bounds)))
        self.report_skipped(0 if bounds is None else self._blank)
        return Placed(self._shapes[numbers], [self._rows[number] for number in numbers.tolist()], numbers)
