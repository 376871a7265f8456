"""Polygons, lines and points as patches, and patches as polygons. Coordinates are a picture's pixels."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import shapely

from deixis.arrays import Floats, Mask
from deixis.imagery.patch import Packed, Patch
from deixis.imagery.tracing import traced

_SMALL = 1 << 16  # A shape whose box has no more pixels than this keeps its mask.
_CHEAP = 8  # A patch is unpacked inside a region whose box is no more than this many times its size.
_traced: WeakKeyDictionary[Patch, Any] = WeakKeyDictionary()


class Shape(Patch):
    """An exact geometry, which is drawn as pixels only when they are asked for.

    A polygon has the pixels whose centres it holds, and a line or a point those that it passes through.
    """

    def __init__(self, geometry: Any, box: Sequence[int]) -> None:
        self.geometry, self._held = geometry, None
        self.x, self.y, self.width, self.height = box[0], box[1], box[2] - box[0], box[3] - box[1]

    @property
    def partial(self) -> bool:
        """Whether it is only the part of a larger shape that lies on the picture."""
        return self.whole is not None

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

    def parts(self, most: int | None = None) -> list[Patch]:
        """Its separate polygons. Lines and points stay together."""
        if not self.geometry.area:
            return [self]
        return [*as_patches(shapely.get_parts(self.geometry), (self.x + self.width, self.y + self.height))]

    def without(self, others: Sequence[Patch]) -> Patch:
        """What is left of it outside some others. That is a shape again if they all are."""
        if not others or any(other.geometry is None for other in others):
            return super().without(others)
        left = self.geometry
        for other in others:
            left = left.difference(other.geometry)
        box = [self.x, self.y, self.x + self.width, self.y + self.height]
        return Shape(left, box) if left.area and left.geom_type != "GeometryCollection" else self

    def trimmed(self) -> Patch:
        """Itself."""
        return self

    def moved(self, x: int, y: int) -> Patch:
        """The same shape, this much further across and down."""
        if not (x or y):
            return self
        geometry, whole = shapely.transform([self.geometry, self.whole], lambda points: points + np.array([x, y]))
        moved = Shape(geometry, [self.x + x, self.y + y, self.x + x + self.width, self.y + y + self.height])
        moved.whole = whole
        return moved

    def scaled(self, from_wh: tuple[int, int], to_wh: tuple[int, int]) -> Patch:
        """The shape in a resized copy of its picture."""
        if from_wh == to_wh or self.width * self.height <= _SMALL:
            return super().scaled(from_wh, to_wh)
        return as_patches([shapely.transform(self.geometry, lambda points: points * to_wh / from_wh)], to_wh)[0]


def as_patches(geometries: Any, size_wh: tuple[int, int]) -> list[Shape]:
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
    return geometries_of([patch])[0]


def whole_of(patch: Patch) -> Any:
    """A patch's shape, with any part of it that lies beyond the picture's edge."""
    return geometry_of(patch) if patch.whole is None else patch.whole


def geometries_of(patches: Sequence[Patch]) -> Any:
    """`geometry_of` each, as an array. Many small masks are traced far quicker together than one by one."""
    new = [patch for patch in patches if patch.geometry is None and patch not in _traced]
    _traced.update(zip(new, traced(new), strict=True) if new else ())
    return np.array([_traced[patch] if patch.geometry is None else patch.geometry for patch in patches], object)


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


def cut_patches(
    patches: Sequence[Patch], region: Any, size_wh: tuple[int, int], *, keep: bool = True
) -> list[Patch | None]:
    """What lies of each patch in a polygon, or with `keep` off, outside it. One that loses nothing is given back."""
    shapely.prepare(region)
    boxes = shapely.box(*np.reshape([patch.xyxy for patch in patches], (-1, 4)).T)
    shapes = np.array([patch.geometry for patch in patches], object)
    shapes = np.where(shapely.is_missing(shapes), boxes, shapes)
    inside, outside = shapely.covers(region, shapes), ~shapely.intersects(region, shapes)
    found = [patch if whole else None for patch, whole in zip(patches, inside if keep else outside, strict=True)]
    for index in np.flatnonzero(~inside & ~outside).tolist():
        if (patch := patches[index]).geometry is not None:
            (piece,) = cut_to([patch.geometry], region, keep=keep)
            found[index] = None if piece.is_empty else as_patches([piece], size_wh)[0]
            continue
        (area,) = as_patches([region], size_wh)
        near = patch.cut(area.xyxy) if keep and area.width * area.height < _CHEAP * patch.area else patch
        left = near and near.where(lambda band: area.within(band.xyxy) == keep).trimmed()  # noqa: B023
        found[index] = patch if left and left.area == patch.area else left
    return found


def centroids(patches: Sequence[Patch]) -> Floats:
    """The centroid of each, (N, 2)."""
    found, exact = np.zeros((len(patches), 2)), np.array([patch.geometry is not None for patch in patches], bool)
    shapes = np.array([patch.geometry for patch in patches], object)
    found[exact] = shapely.get_coordinates(shapely.centroid(shapes[exact]))
    for index in np.flatnonzero(~exact).tolist():
        for band in patches[index].bands():
            rows, columns = (np.arange(span.start, span.stop) + 0.5 for span in band.slices)
            found[index] += band.mask.sum(axis=0) @ columns, band.mask.sum(axis=1) @ rows
        found[index] /= max(patches[index].area, 1)
    return found


def of_dimension(geometry: Any, dimension: int) -> Any:
    """Only the polygons of a geometry, if the dimension is 2; its lines, if 1; or its points, if 0."""
    if geometry.geom_type != "GeometryCollection":
        return geometry if shapely.get_dimensions(geometry) == dimension else shapely.Polygon()
    parts = shapely.get_parts([of_dimension(part, dimension) for part in geometry.geoms] or [shapely.Polygon()])
    gather = (shapely.MultiPoint, shapely.MultiLineString, shapely.MultiPolygon)[dimension]
    return gather(list(parts[~shapely.is_empty(parts)]))
