"""From a mask to its outline along the pixels' edges, and from that to an outline without steps."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import shapely

from deixis.arrays import Ints
from deixis.imagery.patch import Patch

_TOLERANCES = (0.7, 0.45, 0.2)  # Pixels. An outline without its steps moves by up to this much when it is straightened,
_SAME_AREA = 0.03  # and its area changes by no more than this share.
_FEW_VERTICES = 100  # A small outline keeps even its smallest holes.
_AT_ONCE = 200_000  # The runs that are traced, or the vertices that are straightened, together.


def made_valid(geometries: Any) -> Any:
    """An array of geometries, with those that cross themselves mended in place."""
    broken = ~shapely.is_valid(geometries) & ~shapely.is_missing(geometries)
    geometries[broken] = shapely.make_valid(geometries[broken], method="structure", keep_collapsed=False)
    return geometries


def traced(patches: Sequence[Patch]) -> Any:
    """Each mask as polygons with their holes. The time that it takes goes by the outlines' length, not their area."""
    runs = [patch.runs() for patch in patches]
    outlines, counts = np.full(len(runs), shapely.Polygon(), object), np.array(list(map(len, runs)), int)
    filled = np.flatnonzero(counts)
    for batch in np.split(filled, np.flatnonzero(np.diff(np.cumsum(counts[filled]) // _AT_ONCE)) + 1):
        if len(batch):
            outlines[batch] = _traced_together([runs[index] for index in batch.tolist()])
    return outlines


def _traced_together(each: Sequence[Ints]) -> Any:
    """The masks are laid one below another with a row between them, traced as one, and moved back."""
    runs, counts = np.concatenate(each).astype(np.int64), list(map(len, each))
    tops, bottoms = np.array([(own[0, 0], own[-1, 0]) for own in each], np.int64).T
    heights = bottoms - tops + 2
    starts = np.cumsum(heights) - heights
    runs[:, 0] += np.repeat(starts - tops, counts)
    polygons = _polygons(runs)
    owners = np.searchsorted(starts, shapely.bounds(polygons)[:, 1], "right") - 1
    points = shapely.get_coordinates(polygons)
    points[:, 1] -= np.repeat((starts - tops)[owners], shapely.get_num_coordinates(polygons))
    order = np.argsort(owners, kind="stable")
    outlines = shapely.multipolygons(shapely.set_coordinates(polygons, points)[order], indices=owners[order])
    is_box = shapely.get_num_coordinates(outlines) == 5
    outlines[is_box] = shapely.box(*shapely.bounds(outlines[is_box]).T)
    return made_valid(outlines)


def _polygons(runs: Ints) -> Any:
    # Each run has two upright edges. The outline goes up the left one and down the right one.
    right, x, row = np.repeat([False, True], len(runs)), runs[:, 1:].T.ravel(), np.tile(runs[:, 0], 2)
    tails, heads = np.column_stack([x, row + ~right]), np.column_stack([x, row + right])
    order, ring, following = _rings(tails, heads, right)
    turns = x[order] != x[following[order]]
    corners = np.stack([heads[order[turns]], tails[following[order[turns]]]], axis=1).reshape(-1, 2)
    rings = shapely.linearrings(corners.astype(float), indices=np.repeat(ring[turns], 2))
    outer = np.bincount(ring, np.where(right, x, -x)[order]) > 0
    owners = np.zeros(len(rings), int)
    owners[outer] = np.arange(outer.sum())
    if outer.sum() > 1 and not outer.all():  # A hole belongs to the smallest shell around a pixel on its rim.
        edge, shells = order[np.searchsorted(ring, np.flatnonzero(~outer))], shapely.polygons(rings[outer])
        pixels = shapely.points(x[edge] + 0.5 - right[edge], row[edge] + 0.5)
        shell, hole = shapely.STRtree(pixels).query(shells, "contains")
        falling = np.argsort(-shapely.area(shells)[shell], kind="stable")
        owners[np.flatnonzero(~outer)[hole[falling]]] = shell[falling]
    grouped = np.lexsort((~outer, owners))
    return shapely.polygons(rings[grouped], indices=owners[grouped])


def _rings(tails: Ints, heads: Ints, right: Any) -> tuple[Ints, Ints, Ints]:
    """The edges ring by ring, the ring of each in that order, and for each edge the one that follows it.

    Along any line between two rows, the ends of the upright edges pair off from left to right. A ring that touches
    itself at a corner is not valid, and is very slow to mend, so its two ends there change partners, which parts it.
    """
    ends, count = np.concatenate([heads, tails]), len(heads)
    paired = np.lexsort((~np.tile(right, 2), ends[:, 0], ends[:, 1]))
    order, ring, following = _followed(paired)
    of_end = np.empty(count, int)
    of_end[order] = ring
    of_end = of_end[paired % count]
    met = np.flatnonzero((ends[paired[1:]] == ends[paired[:-1]]).all(axis=1) & (of_end[1:] == of_end[:-1]))
    if not len(met := met[met % 2 == 1]):
        return order, ring, following
    paired[met], paired[met + 1] = paired[met + 1], paired[met]
    return _followed(paired)


def _followed(paired: Ints) -> tuple[Ints, Ints, Ints]:
    pairs, count = np.sort(paired.reshape(-1, 2), axis=1), len(paired) // 2
    following = np.empty(count, int)
    following[pairs[:, 0]] = pairs[:, 1] - count
    links, order, starts = following.tolist(), list[int](), []
    for edge in range(count):
        if links[edge] >= 0:
            starts.append(len(order))
        while (after := links[edge]) >= 0:
            order.append(edge)
            links[edge], edge = -1, after
    return np.array(order), np.repeat(np.arange(len(starts)), np.diff([*starts, count])), following


def straightened(outlines: Any) -> Any:
    """Traced outlines without their pixel steps. One that this would change much, as a thin one, is left as it is."""
    batch = np.cumsum(shapely.get_num_coordinates(outlines)) // _AT_ONCE
    return np.concatenate([_straightened(some) for some in np.split(outlines, np.flatnonzero(np.diff(batch)) + 1)])


def _straightened(outlines: Any) -> Any:
    parts, owners = shapely.get_parts(outlines, return_index=True)
    if not len(parts):
        return outlines
    areas, holes = shapely.area(parts), shapely.get_num_interior_rings
    smooth, plain, left = _without_steps(parts), parts.copy(), np.arange(len(parts))
    for tolerance in _TOLERANCES:  # A small round outline shrinks as it is simplified, so it needs a finer one.
        tried = made_valid(shapely.simplify(smooth[left], tolerance, preserve_topology=False))
        alike = np.abs(shapely.area(tried) - areas[left]) <= _SAME_AREA * areas[left]
        alike &= (holes(tried) == holes(parts[left])) | (shapely.get_num_coordinates(parts[left]) >= _FEW_VERTICES)
        plain[left[alike]], left = tried[alike], left[~alike]
    pieces, pieces_of = shapely.get_parts(plain, return_index=True)
    return made_valid(shapely.multipolygons(pieces, indices=owners[pieces_of], out=np.array(outlines, object)))


def _without_steps(polygons: Any) -> Any:
    """Each step of one pixel becomes the point in its middle. Real corners, between longer edges, stay."""
    rings, owners = shapely.get_rings(polygons, return_index=True)
    points, ring = shapely.get_coordinates(rings, return_index=True)
    starts = np.flatnonzero(ring[1:] == ring[:-1])  # Each ring ends with its first point again.
    ring, step = ring[starts], np.abs(points[starts + 1] - points[starts]).sum(axis=1) < 1.5
    before = np.arange(len(ring)) - 1
    before[np.diff(ring, prepend=-1) > 0] = np.flatnonzero(np.diff(ring, append=len(rings)) > 0)
    keep = step | ~step[before]
    tiny = (np.bincount(ring, keep) < 4)[ring] | (np.bincount(ring) == 4)[ring]
    moved = np.where((step & ~tiny)[:, None], (points[starts] + points[starts + 1]) / 2, points[starts])
    return shapely.polygons(shapely.linearrings(moved[keep | tiny], indices=ring[keep | tiny]), indices=owners)
