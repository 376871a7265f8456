"""Finds the shapes in neighbouring tiles that are parts, or copies, of one object."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import shapely
from scipy.cluster.hierarchy import DisjointSet

_REACH = 1.5  # In pixels. An outline that comes this near its tile's edge may go on beyond it.
_SAME_PLACE = 0.95  # Tiles with this IoU show one place, at two times perhaps, and their objects stay apart.
_SHARED = 0.5  # Two parts are one object if they share this much of the smaller one's stretch of the seam.


@dataclass(frozen=True)
class Tile:
    """One query's shapes, in map coordinates. Only shapes of the same `kind` can be one object.

    Attributes:
        pixel: The side of a pixel, in the units of the map.
    """

    footprint: Any
    pixel: float
    shapes: Sequence[Any]
    kinds: Sequence[Hashable]


Part = tuple[int, int]
"""The index of a tile, and of a shape in it."""


def objects_across(tiles: Sequence[Tile]) -> list[list[Part]]:
    """Every shape once, with those that make one object together, in the order of their first parts."""
    groups = DisjointSet([(number, index) for number, tile in enumerate(tiles) for index in range(len(tile.shapes))])
    footprints = shapely.STRtree([tile.footprint if len(tile.shapes) else None for tile in tiles])
    reaches = [_REACH * tile.pixel for tile in tiles]
    near = footprints.query(footprints.geometries, "dwithin", reaches).T.tolist() if tiles else []
    twins, neighbours = defaultdict[int, set[int]](set), []
    for one, other in sorted(pair for pair in near if pair[0] < pair[1]):
        if show_one_place(tiles[one].footprint, tiles[other].footprint):
            twins[one].add(other)
            twins[other].add(one)
        else:
            neighbours.append((one, other))
    for one, other in neighbours:
        for ours, theirs in _matches(tiles[one], tiles[other]):
            first, second = (one, ours), (other, theirs)
            if not twins or not _mix_dates(groups.subset(first), groups.subset(second), twins):
                groups.merge(first, second)
    return sorted(sorted(group) for group in groups.subsets())


def show_one_place(footprint: Any, other: Any) -> bool:
    """Whether two images are of the same ground, and are not neighbours."""
    return bool(footprint.intersection(other).area > _SAME_PLACE * footprint.union(other).area)


def _mix_dates(ours: set[Part], theirs: set[Part], twins: dict[int, set[int]]) -> bool:
    return any(twins.get(tile, set()) & {other for other, _ in theirs} for tile, _ in ours)


def _matches(one: Tile, other: Tile) -> Iterator[tuple[int, int]]:
    reach = _REACH * max(one.pixel, other.pixel)
    grown = [tile.footprint.buffer(reach, join_style="mitre") for tile in (one, other)]
    seam, common = grown[0].intersection(grown[1]), one.footprint.intersection(other.footprint)
    abutting = common.buffer(-reach).is_empty
    ours, theirs = (np.flatnonzero(shapely.intersects(tile.shapes, seam)) for tile in (one, other))
    tree = shapely.STRtree([other.shapes[index] for index in theirs.tolist()])
    for index in ours.tolist():
        for near in sorted(theirs[tree.query(one.shapes[index], "dwithin", 2 * reach)].tolist()):
            if one.kinds[index] != other.kinds[near]:
                continue
            first, second = _solid(one.shapes[index], reach), _solid(other.shapes[near], reach)
            if _coincide(first, second) or (
                _face(first, second, seam) if abutting else _coincide(first & common, second & common)
            ):
                yield index, near


def _solid(shape: Any, reach: float) -> Any:
    """A line or a point is given a little width, so that it can be compared by area."""
    return shape if shape.area else shape.buffer(reach / 10)


def _coincide(one: Any, other: Any) -> bool:
    return bool(one.intersection(other).area > _SHARED * min(one.area, other.area) > 0)


def _face(one: Any, other: Any, seam: Any) -> bool:
    """Whether two shapes meet the seam along much the same stretch of it."""
    sides = np.diff(shapely.get_coordinates(shapely.oriented_envelope(seam))[:3], axis=0)
    along = max(sides, key=np.linalg.norm)
    spans = [shapely.get_coordinates(shape.intersection(seam)) @ along for shape in (one, other)]
    if not (len(spans[0]) and len(spans[1])):
        return False
    shared = min(span.max() for span in spans) - max(span.min() for span in spans)
    return bool(shared > _SHARED * min(np.ptp(span) for span in spans))


def joined(parts: Sequence[Any], pixel: float) -> Any:
    """The parts as one shape, with any thin gap between them closed."""
    whole = shapely.union_all(parts)
    if whole.area and shapely.get_num_geometries(whole) > 1:
        reach = _REACH * pixel
        closed = whole.buffer(reach, join_style="mitre").buffer(-reach, join_style="mitre")
        gaps = shapely.get_parts(closed.difference(whole))
        bridging = [gap for gap in gaps if shapely.dwithin(parts, gap, pixel / 100).sum() > 1]
        whole = shapely.union_all([whole, *(gap.buffer(pixel / 1000, join_style="mitre") for gap in bridging)])
    return whole
