"""From masks to polygons that are worth keeping: few vertices, no overlaps, and right angles if they are asked for."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import shapely
from shapely import affinity

from deixis.arrays import Floats
from deixis.imagery.patch import Patch
from deixis.imagery.shape import geometries_of, of_dimension, whole_of
from deixis.imagery.tracing import made_valid, straightened

_SAMPLES = 20  # For each wall.
_SLIVER = 0.1  # An outline that has more than this share on a larger given shape lies on it, and is left whole.
_RECTANGLE = 0.85  # An outline that fills this much of its tightest rectangle becomes a rectangle.
_LIKE = 0.75  # A squared outline must have this IoU with the one that it replaces.
_WALL = 0.08  # A wall is at least this share of the square root of its outline's area,
_LEAST_WALL = 1.5  # and this many pixels.


def polygons_of(patches: Sequence[Patch], kept: Sequence[bool], squaring: Floats | None = None) -> Any:
    """A shape for each patch, in pixels. A geometry that is `kept` stays as it is, whole, and no other overlaps one.

    Args:
        squaring: If given, masks get right angles, in the plane that this matrix leads to.
    """
    traced = geometries_of(patches)
    masked = np.array([patch.geometry is None for patch in patches], bool)
    shapes, given = traced.copy(), np.array(kept, bool) & ~masked
    for index in np.flatnonzero(given).tolist():
        shapes[index] = whole_of(patches[index])
    if masked.any():
        shapes[masked] = straightened(traced[masked])
    if squaring is not None:
        there, back = squaring.T, np.linalg.inv(squaring).T
        flat = shapely.transform(shapes[masked], lambda points: points @ there)
        squared = [shapely.union_all([_squared(part) for part in shapely.get_parts(each)]) for each in flat]
        shapes[masked] = shapely.transform(np.array(squared, object), lambda points: points @ back)
    return shapes if given.all() else _apart(made_valid(shapes), given)


def _apart(shapes: Any, given: Any) -> Any:
    """Where two overlap, the smaller has the ground. Nothing is taken from a given shape, or all of any other."""
    one, other = shapely.STRtree(shapes).query(shapes, "intersects")
    areas = shapely.area(shapes)
    rank = np.argsort(np.argsort(areas, kind="stable"))
    sliver = given[other] & (rank[other] > rank[one])  # Only what straightening has pushed over a given shape's edge.
    yields = ~given[one] & (areas[other] > 0) & ((rank[other] < rank[one]) | sliver)
    one, other, found = one[yields], other[yields], shapes.copy()
    shared = shapely.area(shapely.intersection(shapes[one], shapes[other]))
    yields = (shared > 0) & ((rank[other] < rank[one]) | (shared < _SLIVER * areas[one]))
    for index, rival in zip(one[yields].tolist(), other[yields].tolist(), strict=True):
        if (left := found[index].difference(shapes[rival])).area:
            found[index] = of_dimension(left, 2)
    return found


def _squared(polygon: Any) -> Any:
    """A polygon whose edges all run along or across its main direction. It is left as it is if none is like it."""
    edges = np.diff(shapely.get_coordinates(polygon.exterior), axis=0) @ [1, 1j]
    # Four times an angle is the same for edges that are square to each other. Long edges count for more.
    angle, middle = np.angle(np.sum(np.abs(edges) ** 2 * np.exp(4j * np.angle(edges))), deg=True) / 4, polygon.centroid
    upright = affinity.rotate(polygon, -angle, middle)
    if upright.area >= _RECTANGLE * upright.envelope.area and not upright.interiors:
        shrink = (upright.area / upright.envelope.area) ** 0.5
        squared = affinity.scale(upright.envelope, shrink, shrink)
    else:
        least = max(_WALL * upright.area**0.5, _LEAST_WALL)
        shell, *holes = (_walls(ring, least) for ring in shapely.get_rings(upright))
        (squared,) = made_valid(np.array([shell - shapely.union_all(holes)], object))
    like = squared.intersection(upright).area / squared.union(upright).area
    return affinity.rotate(squared, angle, middle) if like >= _LIKE else polygon


def _walls(ring: Any, least: float) -> Any:
    """A ring as level and upright walls. Each stands at the median place of the stretch that it replaces."""
    points = shapely.get_coordinates(shapely.simplify(shapely.Polygon(ring), least).exterior)
    steps, edges = np.abs(np.diff(points, axis=0)), shapely.linestrings(np.stack([points[:-1], points[1:]], axis=1))
    level = steps[:, 0] >= steps[:, 1]
    turns = np.flatnonzero(level != np.roll(level, 1))
    if len(turns) < 4:
        return shapely.envelope(shapely.Polygon(ring))
    runs = np.split(np.roll(np.arange(len(level)), -turns[0]), turns[1:] - turns[0])
    along = shapely.line_interpolate_point(ring, np.linspace(0, 1, _SAMPLES * len(edges)), normalized=True)
    samples = np.vstack([shapely.get_coordinates(along), (points[:-1] + points[1:]) / 2])
    edge = np.append(shapely.STRtree(edges).query_nearest(along, all_matches=False)[1], np.arange(len(edges)))
    places = [np.median(samples[np.isin(edge, run), int(level[run[0]])]) for run in runs]
    pairs = zip(runs, places, np.roll(places, -1), strict=True)
    corners = [(after, place) if level[run[0]] else (place, after) for run, place, after in pairs]
    return made_valid(np.array([shapely.Polygon(corners)], object))[0]
