"""Polygons, lines and points as patches, and patches as polygons. Coordinates are a picture's pixels."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import shapely

from deixis.arrays import Mask
from deixis.imagery.patch import Packed, Patch

_SMALL = 1 << 16  # A shape whose box has no more pixels than this keeps its mask.
_traced: WeakKeyDictionary[Patch, Any] = WeakKeyDictionary()


class Shape(Patch):
    """An exact geometry, which is drawn as pixels only when they are asked for.

    A polygon has the pixels whose centres it holds, and a line or a point those that it passes through.
    """

    def __init__(self, geometry: Any, box: Sequence[int]) -> None:
        self.geometry, self._held = geometry, None
        self.x, self.y, self.width, self.height = box[0], box[1], box[2] - box[0], box[3] - box[1]

    @property
    def mask(self) -> Mask:
        """Its pixels. There is always at least one."""
        if (mask := self._held) is not None:
            return mask
        mask = self._drawn(self.x, self.y, self.x + self.width, self.y + self.height)
        if not mask.any():
            mask[self.height // 2, self.width // 2] = True
        self._held = mask if mask.size <= _SMALL else None  # type: ignore[assignment]
        return mask

    def _pixels(self, left: int, top: int, right: int, bottom: int) -> Mask:
        small = self.width * self.height <= _SMALL
        return super()._pixels(left, top, right, bottom) if small else self._drawn(left, top, right, bottom)

    def _drawn(self, left: int, top: int, right: int, bottom: int) -> Mask:
        size = bottom - top, right - left
        if self.width == self.height == 1 or self.geometry.area > self.width * self.height - 1e-3:
            return np.ones(size, bool)
        if self.geometry.area and size[0] * size[1] <= _SMALL // 16:  # GDAL takes long to start.
            columns, rows = np.arange(left, right) + 0.5, np.arange(top, bottom)[:, None] + 0.5
            return np.asarray(shapely.contains_xy(self.geometry, columns, rows))
        from rasterio import Affine, features

        return np.asarray(features.rasterize([self.geometry], size, transform=Affine.translation(left, top)) > 0)

    def bands(self, top: int | None = None, bottom: int | None = None) -> Iterator[Patch]:
        """Itself if it is small, or else a few rows at a time."""
        if self.width * self.height <= _SMALL:
            yield self
            return
        for start, stop in self._row_spans(top, bottom):
            here = shapely.clip_by_rect(self.geometry, self.x - 1, start - 1, self.x + self.width + 1, stop + 1)
            if here.is_empty:
                continue
            if band := self.cut(np.array([here.bounds[0] - 1, start, here.bounds[2] + 2, stop])):
                yield band

    def where(self, keep: Callable[[Patch], Mask]) -> Patch:
        """The pixels of it for which a function of each band is true. They have no geometry."""
        return Packed.of(Patch.where(band, keep) for band in self.bands())

    def moved(self, x: int, y: int) -> Patch:
        """The same shape, this much further across and down."""
        if not (x or y):
            return self
        geometry = shapely.transform(self.geometry, lambda points: points + np.array([x, y]))
        return Shape(geometry, [self.x + x, self.y + y, self.x + x + self.width, self.y + y + self.height])

    def scaled(self, from_wh: tuple[int, int], to_wh: tuple[int, int]) -> Patch:
        """The shape in a resized copy of its picture."""
        if from_wh == to_wh or self.width * self.height <= _SMALL:
            return super().scaled(from_wh, to_wh)
        return as_patches([shapely.transform(self.geometry, lambda points: points * to_wh / from_wh)], to_wh)[0]


def as_patches(geometries: Any, size_wh: tuple[int, int]) -> list[Patch]:
    """Geometries that lie in a frame, none of them empty, as patches."""
    geometries = np.asarray(geometries, object)
    bounds, solid = shapely.bounds(geometries).reshape(-1, 4), (shapely.area(geometries) > 0)[:, None]
    start = np.where(solid, np.ceil(bounds[:, :2] - 0.5), np.floor(bounds[:, :2] + 1e-6))
    stop = np.where(solid, np.floor(bounds[:, 2:] + 0.5), np.floor(bounds[:, 2:] + 1e-6) + 1)
    start = start.clip(0, np.subtract(size_wh, 1))
    boxes = np.hstack([start, stop.clip(start + 1, size_wh)]).astype(int).tolist()
    return [Shape(geometry, box) for geometry, box in zip(geometries, boxes, strict=True)]


def geometry_of(patch: Patch) -> Any:
    """A patch's own geometry, or else its outline along its pixels' edges, with its holes."""
    if patch.geometry is not None:
        return patch.geometry
    if patch not in _traced:
        _traced[patch] = _trace(patch)
    return _traced[patch]


def geometries_of(patches: Sequence[Patch]) -> Any:
    """`geometry_of` each, as an array."""
    return np.array([geometry_of(patch) for patch in patches], object)


def _trace(patch: Patch) -> Any:
    from rasterio import Affine, features

    pieces = []
    for band in patch.bands():
        if (mask := band.mask).all():
            pieces.append(shapely.box(*band.xyxy))
            continue
        parts = features.shapes(mask.astype(np.uint8), mask, transform=Affine.translation(band.x, band.y))
        rings = ([np.array(ring) for ring in part["coordinates"]] for part, _ in parts)
        pieces.append(shapely.MultiPolygon([shapely.Polygon(each[0], each[1:]) for each in rings]))
    whole = made_valid(np.array(pieces, object))
    return whole[0] if len(whole) == 1 else shapely.union_all(whole)


def made_valid(geometries: Any) -> Any:
    """An array of geometries, with those that cross themselves mended in place."""
    broken = ~shapely.is_valid(geometries) & ~shapely.is_missing(geometries)
    geometries[broken] = shapely.make_valid(geometries[broken], method="structure", keep_collapsed=False)
    return geometries


def cut_to(geometries: Any, regions: Any, *, keep: bool = True) -> Any:
    """The part of each geometry in its region, or with `keep` off, outside it. An edge that only touches is no part."""
    geometries = np.asarray(geometries, object)
    shapely.prepare(regions)
    pieces, regions = geometries.copy(), np.broadcast_to(np.asarray(regions, object), geometries.shape)
    inside, meets = shapely.covers(regions, geometries), shapely.intersects(regions, geometries)
    pieces[~meets if keep else inside] = shapely.Polygon()
    crossing = np.flatnonzero(meets & ~inside)
    cuts = (shapely.intersection if keep else shapely.difference)(geometries[crossing], regions[crossing])
    for index, cut, dimension in zip(crossing, cuts, shapely.get_dimensions(geometries[crossing]), strict=True):
        pieces[index] = of_dimension(cut, dimension)
    return pieces


def of_dimension(geometry: Any, dimension: int) -> Any:
    """Only the polygons of a geometry, if the dimension is 2; its lines, if 1; or its points, if 0."""
    if geometry.geom_type != "GeometryCollection":
        return geometry if shapely.get_dimensions(geometry) == dimension else shapely.Polygon()
    parts = shapely.get_parts([of_dimension(part, dimension) for part in geometry.geoms] or [shapely.Polygon()])
    gather = (shapely.MultiPoint, shapely.MultiLineString, shapely.MultiPolygon)[dimension]
    return gather(list(parts[~shapely.is_empty(parts)]))
