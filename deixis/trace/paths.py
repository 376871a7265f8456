"""Masks and shapes as the data of SVG paths, which stay sharp at any zoom."""

from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
import shapely

from deixis.arrays import Floats
from deixis.imagery.patch import Packed, Patch
from deixis.imagery.shape import geometry_of

_MOST_POINTS = 1_000_000  # Past this many in all, outlines are simplified to about a pixel.
_SPECK = 1e-6  # The length of a lone pixel's ring, which with none would be passed over.


def _is_plain(patch: Patch) -> bool:
    return patch.geometry is None and not isinstance(patch, Packed)


def _contours(patch: Patch, *, centres: bool) -> tuple[Sequence[Any], Any]:
    mask = np.zeros((patch.height + 1, patch.width + 1), np.uint8)
    mask[:-1, :-1] = patch.mask
    corners = mask if centres else cv2.dilate(mask, np.ones((2, 2), np.uint8), anchor=(1, 1))
    return cv2.findContours(corners, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE, offset=(patch.x, patch.y))


def shape_of(patch: Patch, *, centres: bool = False) -> Any:
    """A mask as polygons along the outer edges of its pixels, or else through the `centres` of its outermost ones.

    It cuts inner corners by half a pixel, and for that is many times quicker than `geometry_of`.
    """
    if not _is_plain(patch):
        return geometry_of(patch)
    contours, family = _contours(patch, centres=centres)
    rings: dict[int, list[Any]] = {}
    for index, contour in enumerate(contours):
        ring = np.resize(contour, (max(len(contour), 4), 2)) + centres / 2
        ring[1, 0] += _SPECK * (len(contour) == 1)
        parent = int(family[0, index, 3])
        rings.setdefault(index if parent < 0 else parent, []).insert(0 if parent < 0 else 1, ring)
    return shapely.MultiPolygon([(shell, holes) for shell, *holes in rings.values()])


def _path(points: Floats, *, closed: bool) -> str:
    return "M" + " ".join(map(str, points.ravel().tolist())) + ("Z" if closed else "h0")


def _paths(shapes: Any) -> list[str]:
    wholes, owners = shapely.get_parts(shapes, return_index=True)
    parts, whole = shapely.get_parts(wholes, return_index=True)  # A collection may hold multipolygons.
    (rings, part), owners, thin = (
        shapely.get_rings(parts, return_index=True),
        owners[whole],
        shapely.get_dimensions(parts) < 2,
    )
    lines, paths = np.concatenate([rings, parts[thin]]), [""] * len(shapes)
    courses = np.split(shapely.get_coordinates(lines).round(1), np.cumsum(shapely.get_num_coordinates(lines)))
    for at, owner in enumerate(np.concatenate([owners[part], owners[thin]]).tolist()):
        paths[owner] += _path(courses[at], closed=at < len(rings)) if len(courses[at]) else ""
    return paths


def path_of(shape: Any) -> str:
    """The outline of a polygon, the course of a line, or a dot for a point."""
    return _paths(np.array([shape], object))[0]


def outlines_of(patches: Sequence[Patch]) -> list[str]:
    """A path for each mask."""
    traced = [_contours(patch, centres=False)[0] for patch in patches if _is_plain(patch)]
    shapes = np.array([geometry_of(patch) for patch in patches if not _is_plain(patch)], object)
    if sum(len(ring) for rings in traced for ring in rings) + shapely.get_num_coordinates(shapes).sum() > _MOST_POINTS:
        traced = [[cv2.approxPolyDP(ring, 1.0, closed=True) for ring in rings] for rings in traced]
        shapes = shapely.simplify(shapes, 1.0)
    plain = ("".join(_path(ring, closed=True) for ring in rings) for rings in traced)
    exact = iter(_paths(shapes))
    return [next(plain if _is_plain(patch) else exact) for patch in patches]
