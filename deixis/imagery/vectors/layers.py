"""A GIS layer, in a file that GDAL reads or in memory, and its features in a picture's pixels."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import numpy as np
import shapely

from deixis.arrays import Floats, Ints, Mask
from deixis.errors import InputError
from deixis.imagery.picture import Picture
from deixis.imagery.rasters.gdal import gdal
from deixis.imagery.shape import of_dimension
from deixis.imagery.tracing import made_valid
from deixis.imagery.vectors.placing import meet, way_of
from deixis.notices import Notice, warn

Row = dict[str, Any]
NOISE = 0.05  # Pixels. Saving and reprojecting a layer move its edges by up to this much.
_SAMPLED = 1000
_KINDS: tuple[Literal["point", "line", "polygon"], ...] = ("point", "line", "polygon")


@dataclass(frozen=True)
class Placed:
    """Features, each with its row and its number in the layer."""

    shapes: Any
    rows: Sequence[Row]
    numbers: Ints


def meeting(shapes: Any, window: Floats | Ints) -> Mask:
    """Which shapes lie at least partly in a window. A polygon that only borders on it does not."""
    inner = shapely.box(*(window + np.array([1, 1, -1, -1]) * NOISE))
    return np.asarray(shapely.intersects(shapes, np.where(shapely.area(shapes) > 0, inner, shapely.box(*window))))


class Layer(ABC):
    """Features with one CRS. A subclass says where they come from.

    Attributes:
        crs: None if it states none.
        may_be_pixels: Its format is also used for an image's pixels, and it does not say that it is on a map.
    """

    may_be_pixels = False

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

    @cached_property
    def geometry(self) -> Literal["point", "line", "polygon"] | None:
        """The kind of shape that its first features all have. None if they differ, or there are none."""
        shapes = self._first_shapes(_SAMPLED)
        dimensions = set(shapely.get_dimensions(shapes[~shapely.is_empty(shapes)]).tolist()) - {-1}
        return _KINDS[dimensions.pop()] if len(dimensions) == 1 else None

    @abstractmethod
    def _first_shapes(self, most: int) -> Any:
        """The shapes of its first features."""

    def on(self, picture: Picture, margin: float = 0.0) -> Placed:
        """The features that meet a picture, or come within so many pixels of it. They are not cut to it."""
        window = picture.frame + np.array([-1, -1, 1, 1]) * margin
        with gdal():
            way = way_of(self, picture)
            found = self._sound(self.read(way.bounds_of(window)))
            shapes = way.to_pixels(found.shapes, window)
        keep = np.flatnonzero(meeting(shapes, window))
        return Placed(shapes[keep], [found.rows[index] for index in keep.tolist()], found.numbers[keep])

    def whole(self, picture: Picture, most: int) -> Placed:
        """Every feature, wherever it lies, if there are no more than `most`. Otherwise, those on the picture."""
        with gdal():
            way = way_of(self, picture)
            found = self._sound(self.read(None if self.count <= most else way.bounds_of(picture.frame)))
            return Placed(way.to_pixels(found.shapes, None), found.rows, found.numbers)

    def _sound(self, found: Placed) -> Placed:
        """The features that have a shape. One that crosses itself is mended, and each point of several stands alone."""
        shapes = found.shapes.copy()
        shapes[~np.isfinite(shapely.bounds(shapes)).all(axis=1)] = None
        if broken := int(np.sum(~shapely.is_valid(shapes) & ~shapely.is_missing(shapes))):
            warn("The shapes in ", self.path, f" that cross themselves were mended. It has {broken:,}.")
            shapes = made_valid(shapes)
        for index in np.flatnonzero(shapely.get_type_id(shapes) == shapely.GeometryType.GEOMETRYCOLLECTION):
            if (main := of_dimension(shapes[index], shapely.get_dimensions(shapes[index]))).area and (
                main.length < shapes[index].length
            ):
                warn("Some features in ", self.path, " mix polygons with lines, and only their polygons were used.")
            shapes[index] = main
        keep = np.flatnonzero(~shapely.is_missing(shapes) & ~shapely.is_empty(shapes))
        self.report_skipped(len(shapes) - len(keep))
        shapes = shapes[keep]
        if (several := shapely.get_type_id(shapes) == shapely.GeometryType.MULTIPOINT).any():
            points, counts = (
                shapely.get_parts(shapes[several]),
                np.where(several, shapely.get_num_geometries(shapes), 1),
            )
            shapes, keep = np.repeat(shapes, counts), np.repeat(keep, counts)
            shapes[np.repeat(several, counts)] = points
        return Placed(shapes, [found.rows[index] for index in keep.tolist()], found.numbers[keep])

    def report_skipped(self, count: int) -> None:
        """Warn of features that have no shape."""
        if count:
            warn("The features of ", self.path, f" that have no usable shape were skipped. It has {count:,}.")

    def has_any_in(self, bounds: Floats) -> bool:
        """Whether a feature's box meets a box, in its own coordinates."""
        return bool(len(self.read(bounds).shapes))

    def is_in_pixels(self, picture: Picture) -> bool:
        """Whether its coordinates are taken for a picture's pixels."""
        with gdal():
            return way_of(self, picture).in_pixels

    def why_missing(self, picture: Picture) -> Notice:
        """A sentence for a layer of which nothing lies on a picture. Raises `InputError` if it is surely misplaced."""
        if not self.count:
            return Notice(self.path, " holds no features.")
        with gdal():
            way = way_of(self, picture)
            wanted = way.bounds_of(picture.frame)
        if wanted is None or meet(self.bounds, wanted):
            return Notice("No feature of ", self.path, " lies on the image, though some lie around it.")
        if way.theirs and meet(self.bounds[[1, 0, 3, 2]], wanted):
            raise InputError(
                "Nothing in ", self.path, " lies on the image, but it would with x and y swapped; save it with the "
                "longitude or easting first.",
            )  # fmt: skip
        theirs, ours = (", ".join(f"{edge:.8g}" for edge in box) for box in (self.bounds, wanted))
        crs = " ".join(str(self.crs).split('"')[1:2]) or self.crs or "no stated CRS"
        return Notice(
            "No feature of ", self.path, f" lies on the image. In {crs}, the layer spans {theirs} and the image "
            f"{ours}; check that the layer's CRS and zone are right.",
        )  # fmt: skip


class HeldLayer(Layer):
    """Features in memory, under a spatial index."""

    def __init__(self, path: Path, name: str, crs: str | None, shapes: Sequence[Any], rows: Sequence[Row]) -> None:
        super().__init__(path, name, crs, len(shapes))
        self._shapes, self._rows = shapely.force_2d(np.array(shapes, object)), rows
        self._blank = int(np.sum(~np.isfinite(shapely.bounds(self._shapes)).all(axis=1)))
        if self.count and self._blank == self.count:
            raise InputError("No feature of ", path, " has a shape; export it again with its geometry.")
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

    def _first_shapes(self, most: int) -> Any:
        return self._shapes[:most]

    def read(self, bounds: Floats | None) -> Placed:
        """The features whose boxes meet a box."""
        numbers = np.arange(self.count) if bounds is None else np.sort(self._index.query(shapely.box(*bounds)))
        self.report_skipped(0 if bounds is None else self._blank)
        return Placed(self._shapes[numbers], [self._rows[number] for number in numbers.tolist()], numbers)
