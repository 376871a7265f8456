"""Overlays of two arrays of shapes, in time that follows their size.

A large shape is first divided into small pieces under a spatial index. A building beside a river of 10,000 vertices is
then compared with a hundred of them.
"""

from typing import Any, NamedTuple

import numpy as np
import shapely
from scipy.sparse import coo_array, csgraph
from scipy.spatial import KDTree

from deixis.arrays import Floats, Ints, Mask
from deixis.imagery.tracing import made_valid

TOUCH = 1e-3  # Pixels. Shapes that were drawn to touch may be this far apart, or overlap so far, once reprojected.
NOTHING = shapely.Polygon()
_MOST_VERTICES, _MOST_HALVINGS = 128, 40
_SEAM = 0.4987654321  # Just off the middle, so that no line of a regular grid runs along a seam.
_GATHER = (shapely.multipoints, shapely.multilinestrings, shapely.multipolygons)


class Common(NamedTuple):
    """What pairs of shapes have in common: the index of each on its side, and a piece. A pair may have several."""

    ours: Ints
    theirs: Ints
    pieces: Any


def extents(shapes: Any) -> Floats:
    """The area of each polygon, the length of each line, and the number of each one's points."""
    measures = [shapely.get_num_coordinates(shapes), shapely.length(shapes), shapely.area(shapes)]
    return np.asarray(np.choose(shapely.get_dimensions(shapes).clip(0), measures), float)


def subdivided(shapes: Any) -> tuple[Any, Ints]:
    """The shapes as pieces of few vertices, and the index of the shape that each piece is of."""
    owners = np.flatnonzero(~shapely.is_empty(shapes))
    shapes, done = shapes[owners], []
    for _ in range(_MOST_HALVINGS):
        if not (large := shapely.get_num_coordinates(shapes) > _MOST_VERTICES).any():
            break
        done.append((shapes[~large], owners[~large]))
        halves = made_valid(np.array([half for shape in shapes[large] for half in _halves(shape)], object))
        some = ~shapely.is_empty(halves)
        shapes, owners = halves[some], np.repeat(owners[large], 2)[some]
    pieces, whose = zip(*done, (shapes, owners), strict=True)
    return np.concatenate(pieces), np.concatenate(whose)


def _halves(shape: Any) -> list[Any]:
    bounds = np.array(shape.bounds)
    axis = int(bounds[3] - bounds[1] > bounds[2] - bounds[0])
    first, second = np.tile(bounds + np.array([-1, -1, 1, 1]), (2, 1))
    first[axis + 2] = second[axis] = bounds[axis] + _SEAM * (bounds[axis + 2] - bounds[axis])
    return [shapely.clip_by_rect(shape, *half) for half in (first, second)]


def united(shapes: Any, owners: Ints, count: int) -> Any:
    """For each of `count` owners, the union of its shapes."""
    found, sizes = np.full(count, NOTHING, object), np.bincount(owners, minlength=count)
    order = np.argsort(owners, kind="stable")
    shapes, owners = shapes[order], owners[order]
    place, widths = np.arange(len(owners)) - np.searchsorted(owners, owners), 2 ** np.ceil(np.log2(sizes.clip(1)))
    for width in np.unique(widths[owners]).astype(int):  # Those with about as many shapes share one call.
        some = widths[owners] == width
        whose, rows = np.unique(owners[some], return_inverse=True)
        table = np.full((len(whose), width), None, object)
        table[rows, place[some]] = shapes[some]
        found[whose] = table[:, 0] if width == 1 else shapely.union_all(table, axis=1)
    return found


def clusters(one: Ints, other: Ints, count: int) -> tuple[int, Ints]:
    """How many groups some links make of `count` things, and the group of each."""
    links = coo_array((np.ones(len(one), bool), (one, other)), shape=(count, count))
    total, groups = csgraph.connected_components(links, directed=False)
    return int(total), groups.astype(int)


def dissolved(shapes: Any, owners: Ints) -> tuple[Any, Ints]:
    """The polygons, with those of one owner that overlap made one, so that no ground counts twice."""
    solid = shapely.area(shapes) > 0
    pieces, whole = subdivided(shapes[solid])
    shapes, owners, bounds = shapes[solid], owners[solid], shapely.bounds(pieces).reshape(-1, 4)
    one, other = shapely.STRtree(pieces).query(pieces)
    alike = (whole[one] < whole[other]) & (owners[whole[one]] == owners[whole[other]])
    one, other = one[alike], other[alike]
    deep = (np.minimum(bounds[one, 2:], bounds[other, 2:]) > np.maximum(bounds[one, :2], bounds[other, :2])).all(axis=1)
    one, other = one[deep], other[deep]
    overlap = shapely.relate_pattern(pieces[one], pieces[other], "T********")
    count, groups = clusters(whole[one[overlap]], whole[other[overlap]], len(shapes))
    return united(shapes, groups, count), owners[np.unique(groups, return_index=True)[1]]


def _substance(shapes: Any, dimensions: Ints) -> tuple[Any, Ints]:
    """The parts of an overlay's results that have the wanted dimension and are no slivers, and whose each is."""
    parts, whose = shapely.get_parts(shapes, return_index=True)
    least = np.choose(dimensions[whose], [0, TOUCH, TOUCH * shapely.length(parts) / 2]) if len(parts) else 0
    real = (shapely.get_dimensions(parts) == dimensions[whose]) & (extents(parts) > least)
    return parts[real], whose[real]


def _covers(outer: Any, inner: Any) -> Mask:
    boxes, others = shapely.bounds(outer).reshape(-1, 4), shapely.bounds(inner).reshape(-1, 4)
    found = ((boxes[:, :2] <= others[:, :2]) & (boxes[:, 2:] >= others[:, 2:])).all(axis=1)
    shapely.prepare(outer[found])
    found[found] = shapely.covers(outer[found], inner[found])
    return np.asarray(found)


def common(ours: Any, theirs: Any) -> Common:
    """The intersection of each pair, in the lower of its two dimensions. Polygons that only touch have none."""
    (first, our_index), (second, their_index) = subdivided(ours), subdivided(theirs)
    one, other = shapely.STRtree(second).query(first, "intersects")
    first, second = first[one], second[other]
    inside = _covers(second, first)
    around = ~inside & _covers(first, second)
    whole, rest = np.flatnonzero(inside | around), np.flatnonzero(~inside & ~around)
    dimensions = np.minimum(shapely.get_dimensions(first[rest]), shapely.get_dimensions(second[rest]))
    parts, whose = _substance(shapely.intersection(first[rest], second[rest]), dimensions)
    pairs = np.concatenate([whole, rest[whose]])
    pieces = np.concatenate([np.where(inside, first, second)[whole], parts])
    return Common(our_index[one[pairs]], their_index[other[pairs]], pieces)


def cut(ours: Any, theirs: Any, *, keep: bool, ids: tuple[Ints, Ints] | None = None) -> Any:
    """What lies of each of ours in their polygons, or with `keep` off, outside them. One that loses nothing is itself.

    Args:
        ids: Who ours and theirs are, so that nothing is cut by itself.
    """
    pieces, whose = subdivided(np.where(shapely.area(theirs) > 0, theirs, NOTHING))
    one, other = shapely.STRtree(pieces).query(ours, "intersects")
    if ids is not None:
        one, other = np.stack([one, other])[:, ids[0][one] != ids[1][whose[other]]]
    inside = np.isin(np.arange(len(ours)), one[_covers(pieces[other], ours[one])])
    found = np.where(inside == keep, ours, NOTHING)
    crossing, rows = np.unique(one[~inside[one]], return_inverse=True)
    regions, dimensions = (
        united(pieces[other[~inside[one]]], rows, len(crossing)),
        shapely.get_dimensions(ours[crossing]),
    )
    parts, of = _substance((shapely.intersection if keep else shapely.difference)(ours[crossing], regions), dimensions)
    left = np.full(len(crossing), NOTHING, object)
    for dimension in np.unique(dimensions[of]).tolist():
        _GATHER[dimension](parts[dimensions[of] == dimension], indices=of[dimensions[of] == dimension], out=left)
    found[crossing] = np.where(all_of(ours[crossing], extents(left)), ours[crossing], left)
    return found


def all_of(shapes: Any, amounts: Floats) -> Mask:
    """Whether some areas, lengths or numbers of points are those of the whole shapes, but for slivers."""
    slack = np.choose(shapely.get_dimensions(shapes).clip(0), [0, TOUCH, TOUCH * shapely.length(shapes) / 100])
    return np.asarray((amounts > 0) & (amounts >= extents(shapes) - slack))


def _indexable(shapes: Any) -> tuple[Any, Ints]:
    """Small pieces. A line with no length becomes a point, since GEOS's index crashes on it."""
    pieces, whose = subdivided(shapes)
    hollow = (shapely.get_dimensions(pieces) > 0) & (shapely.length(pieces) == 0)
    pieces[hollow] = shapely.centroid(pieces[hollow])
    return pieces, whose


def near(ours: Any, theirs: Any, reach: float) -> tuple[Ints, Ints]:
    """Each pair that is no further apart than the reach, once."""
    (first, our_index), (second, their_index) = _indexable(ours), _indexable(theirs)
    one, other = shapely.STRtree(second).query(first, "dwithin", reach)
    return np.divmod(np.unique(our_index[one] * len(theirs) + their_index[other]), max(len(theirs), 1))


def nearest(ours: Any, theirs: Any, ids: tuple[Ints, Ints]) -> Floats:
    """The distance from each of ours to the nearest of theirs with another id; NaN if there is none."""
    (first, our_index), (second, their_index) = _indexable(ours), _indexable(theirs)
    found, index = np.full(len(ours), np.nan), shapely.STRtree(second)
    also_theirs = np.isin(ids[0][our_index], ids[1])
    (one, _), apart = index.query_nearest(first[~also_theirs], return_distance=True, all_matches=False)
    np.fmin.at(found, our_index[~also_theirs][one], apart)
    others, firsts = np.unique(ids[1][their_index], return_index=True)
    if also_theirs.any() and len(others) > 1:  # The way to any point of another says how far to look.
        first, our_index = first[also_theirs], our_index[also_theirs]
        starts, ends = (shapely.get_coordinates(shapely.point_on_surface(each)) for each in (first, second[firsts]))
        reach = np.full(len(ours), np.inf)
        np.minimum.at(reach, our_index, KDTree(ends).query(starts, 2)[0][:, 1])
        one, other = index.query(first, "dwithin", reach[our_index] * (1 + 1e-9))
        one, other = np.stack([one, other])[:, ids[0][our_index[one]] != ids[1][their_index[other]]]
        np.fmin.at(found, our_index[one], shapely.distance(first[one], second[other]))
    return found
