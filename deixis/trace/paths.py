"""Masks and shapes as the data of SVG paths, which stay sharp at any zoom."""

from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
import shapely

from deixis.imagery.patch import Packed, Patch
from deixis.imagery.shape import geometry_of

_MOST_POINTS = 400_000  # Past this many in all, outlines are simplified.
_SPECK = 1e-6  # The length of a lone pixel's ring, which with none would be passed over.


def shape_of(patch: Patch, *, centres: bool = False) -> Any:
    """A mask as polygons along the outer edges of its pixels, or else through the `centres` of its outermost ones.

    It cuts inner corners by half a pixel, and for that is many times quicker than `geometry_of`.
    """
    if patch.geometry is not None or isinstance(patch, Packed):
        return geometry_of(patch)
    mask = patch.mask.astype(np.uint8)
    if not centres:
        mask = cv2.dilate(np.pad(mask, ((0, 1), (0, 1))), np.ones((2, 2), np.uint8), anchor=(1, 1))
    contours, family = cv2.findContours(mask, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    rings: dict[int, list[Any]] = {}
    for index, contour in enumerate(contours):
        ring = np.resize(contour, (max(len(contour), 4), 2)) + np.array([patch.x, patch.y]) + centres / 2
        ring[1, 0] += _SPECK * (len(contour) == 1)
        parent = int(family[0, index, 3])
        rings.setdefault(index if parent < 0 else parent, []).insert(0 if parent < 0 else 1, ring)
    return shapely.MultiPolygon([(shell, holes) for shell, *holes in rings.values()])


def path_of(shape: Any) -> str:
    """The outline of a polygon, the course of a line, or a dot for a point."""
    pieces = []
    for part in shapely.get_parts(shapely.get_parts(shape)):
        for line in shapely.get_rings(part) if (closed := part.geom_type == "Polygon") else [part]:
            points = shapely.get_coordinates(line).round(1).ravel().tolist()
            pieces.append("M" + " ".join(str(each).removesuffix(".0") for each in points) + ("Z" if closed else "h0"))
    return "".join(pieces)


def outlines_of(patches: Sequence[Patch]) -> list[str]:
    """A path for each mask."""
    shapes, tolerance = np.array([shape_of(patch) for patch in patches], object), 1.0
    while shapely.get_num_coordinates(shapes).sum() > _MOST_POINTS + 5 * len(shapes) and tolerance < 16:
        shapes, tolerance = shapely.simplify(shapes, tolerance), tolerance * 2
    return [path_of(shape) for shape in shapes]
