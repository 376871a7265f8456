"""Finds the shapes in neighbouring tiles that are parts, or copies, of one object."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import shapely
from scipy.cluster.hierarchy import DisjointSet

_REACH = 1.5  # In pixels. An outline that comes this near its tile's edge may go on beyond it.
_SAME_PLACE = 0.95  # Tiles with this IoU show one place, at two times perhaps, and their objects stay apart.
_SHARED = 0.5  # Two parts are one object if they share this much of the smaller one's stretch of the seam.
_SAME_OUTLINE = 0.7  # With this IoU they are one object, even if two images call it a car and a van.


@dataclass(frozen=True)
class Tile:
    """One query's shapes, in map coordinates.

    Attributes:
        pixel: The side of a pixel, in the units of the map.
        features: For a shape from the user's layers, what tells it from other features. For a detection, None.
    """

    footprint: Any
    pixel: float
    shapes: Sequence[Any]
    labels: Sequence[str]
    features: Sequence[Hashable]


Part = tuple[int, int]
"""The index of a tile, and of a shape in it."""


@dataclass(frozen=True)
class Overlaps:
    """Which of some images meet, by their indices.

    Attributes:
        neighbours: The pairs that abut or overlap, the lower index first.
        dates: For each image, the others that show the same place.
    """

    neighbours: list[tuple[int, int]]
    dates: dict[int, set[int]]

    @classmethod
    def of(cls, footprints: Sequence[Any], frames: Sequence[Any], pixels: Sequence[float]) -> "Overlaps":
        """Compare the images whose footprints lie near each other. A frame is all of an image's file."""
        found, tree = cls([], {}), shapely.STRtree(footprints)
        near = tree.query(tree.geometries, "dwithin", _REACH * np.array(pixels)).T.tolist() if len(footprints) else []
        for one, other in sorted({(min(pair), max(pair)) for pair in near if pair[0] != pair[1]}):
            if all(_same_place(shapes[one], shapes[other]) for shapes in (frames, footprints)):
                found.dates.setdefault(one, set()).add(other)
                found.dates.setdefault(other, set()).add(one)
            else:
                found.neighbours.append((one, other))
        return found


def objects_across(tiles: Sequence[Tile], overlaps: Overlaps) -> list[list[Part]]:
    """Every shape once, with those that make one object together, in the order of their first parts.

    The best matches are joined first. So a sliver that lies on two of a neighbour's objects goes to one of them.
    """
    groups = DisjointSet([(number, index) for number, tile in enumerate(tiles) for index in range(len(tile.shapes))])
    matches = [
        (misfit, (one, ours), (other, theirs))
        for one, other in overlaps.neighbours
        for misfit, ours, theirs in _matches(tiles[one], tiles[other])
    ]
    for _, first, second in sorted(matches, key=lambda match: match[0]):
        if not groups.connected(first, second) and _may_join(
            groups.subset(first), groups.subset(second), tiles, overlaps
        ):
            groups.merge(first, second)
    return sorted(sorted(group) for group in groups.subsets())


def _same_place(footprint: Any, other: Any) -> bool:
    return bool(footprint.intersection(other).area > _SAME_PLACE * footprint.union(other).area)


def _may_join(ours: set[Part], theirs: set[Part], tiles: Sequence[Tile], overlaps: Overlaps) -> bool:
    """An object is of one date. It has two parts in one image only if that image's edge cuts both, as with a bay."""
    own, others = ({tile for tile, _ in parts} for parts in (ours, theirs))
    if any(overlaps.dates.get(tile, set()) & others for tile in own):
        return False
    shared = own & others
    repeated = [(tiles[tile], index) for tile, index in (*ours, *theirs) if tile in shared]
    return all(t.footprint.boundary.dwithin(t.shapes[index], _REACH * t.pixel) for t, index in repeated)


def _matches(one: Tile, other: Tile) -> Iterator[tuple[tuple[bool, float], int, int]]:
    """The pairs of shapes that may be one object, each after a key by which the likeliest sorts first."""
    if not (len(one.shapes) and len(other.shapes)):
        return
    reach = _REACH * max(one.pixel, other.pixel)
    grown = [tile.footprint.buffer(reach, join_style="mitre") for tile in (one, other)]
    seam, common = grown[0].intersection(grown[1]), one.footprint.intersection(other.footprint)
    abutting = common.buffer(-reach).is_empty
    ours, theirs = (np.flatnonzero(shapely.intersects(tile.shapes, seam)) for tile in (one, other))
    tree = shapely.STRtree([other.shapes[index] for index in theirs.tolist()])
    for index in ours.tolist():
        for near in sorted(theirs[tree.query(one.shapes[index], "dwithin", 2 * reach)].tolist()):
            if one.features[index] != other.features[near]:
                continue
            first, second = _solid(one.shapes[index], reach), _solid(other.shapes[near], reach)
            seen = (first, second) if abutting else (first & common, second & common)
            fit = _iou(*seen)
            if renamed := one.labels[index] != other.labels[near]:
                same = fit > _SAME_OUTLINE
            else:
                same = _coincide(first, second) or (_face(first, second, seam) if abutting else _coincide(*seen))
            if same:
                yield (renamed, -fit), index, near


def _iou(one: Any, other: Any) -> float:
    shared = one.intersection(other).area
    return float(shared and shared / (one.area + other.area - shared))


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
