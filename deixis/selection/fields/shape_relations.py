"""Relations that go by shape. Each function pairs the candidates `among` with the anchors `met`, (among, K).

Where it can, a function reduces each pair to two small boxes that stand for it, and leaves the rest to `relations`.
"""

from dataclasses import replace
from typing import Any

import numpy as np
import shapely

from deixis.arrays import Floats, Ints
from deixis.geometry import TINY, length, sigmoid
from deixis.program.tree import DIRECTIONS
from deixis.selection.fields.degree import ANCHOR, Cue, Degree
from deixis.selection.fields.frame import heading
from deixis.selection.fields.relations import between_field, centre_cue, gap_cue, relation_field, share_cue
from deixis.selection.scene import Scene
from deixis.selection.shapes import Shapes

_POINT = 0.01  # A point or a line counts as this large, as a share of the frame.
_TOUCH = 1e-3  # Pixels. Shapes that were drawn to touch may be this far apart once they are reprojected.
_RIM = 2.0  # The pixels around an object that say what it lies on.
_PLOT = 10  # An owner that is this many times as large as a thing can only own it by holding it.


def relation_by_shape(scene: Scene, shapes: Shapes, relation: str, among: Ints, met: Ints) -> Degree | None:
    """How far each candidate stands in the relation to each anchor. None if boxes serve as well."""
    if relation in ("same_row", "same_column") or (relation in ("front", "back") and scene.from_the_ground):
        return None
    return shapes.remembered((relation, among, met), lambda: _related(scene, shapes, relation, among, met))


def _related(scene: Scene, shapes: Shapes, relation: str, among: Ints, met: Ints) -> Degree | None:
    ours, theirs = np.broadcast_to(among[:, None], met.shape), met
    boxes = _boxes(shapes.centres(among), _sizes(scene, shapes, among))[:, None]
    if relation in DIRECTIONS:
        ends = shapes.centres(among)[:, None] - offsets(scene, shapes, relation, among, met)
        return relation_field(replace(scene, north=shapes.compass(scene.north)), relation, boxes, _boxes(ends, 1.0))
    gaps = shapes.gaps(among, met)
    if relation not in ("inside", "contains", "overlaps", "has", "belongs"):
        return relation_field(scene, relation, boxes, boxes, gaps)
    sizes = _sizes(scene, shapes, ours)
    if relation == "overlaps":
        share = 1.0 * (gaps <= np.where(shapes.rough[theirs], sizes / 2, _TOUCH))
    else:
        thing, holder = (ours, theirs) if relation in ("inside", "belongs") else (theirs, ours)
        share = share_inside(shapes, thing, holder, gaps) * (ours != theirs)
        plots = np.median(shapes.areas(holder)) > _PLOT * np.median(shapes.areas(thing))
        if relation in ("has", "belongs") and not (shapes.exact[holder].any() and (plots or (share > 0.5).any())):
            return None
    floor, close = scene.settings.contact_floor, 1 / (1 + gaps / sizes / scene.settings.near_gap) ** 2

    def cues() -> list[Cue]:
        apart = gap_cue(gaps, close, by_shape=True)
        return [apart] if relation == "overlaps" else [share_cue(relation, share, floor), apart]

    return Degree(sigmoid((share - 0.499) / 2e-4), (share + floor * close) / (1 + floor), cues)


def _sizes(scene: Scene, shapes: Shapes, indices: Ints) -> Floats:
    areas = shapes.areas(indices)
    return np.where(areas > 0, np.sqrt(areas), _POINT * max(scene.size_wh))


def _boxes(middles: Floats, sizes: Any) -> Floats:
    half = np.asarray(sizes)[..., None] / 2
    return np.concatenate([middles - half, middles + half], axis=-1)


def share_inside(shapes: Shapes, things: Ints, holders: Ints, gaps: Floats) -> Floats:
    """How much of each thing's area, or of its length, lies in its holder. Whatever touches a line is on it."""
    share, flat = np.zeros(things.shape), shapes.areas(holders) == 0
    share[flat & (gaps <= _TOUCH) & (things != holders)] = 1
    reach = np.where(shapes.rough[holders], np.maximum(np.sqrt(shapes.areas(things)) / 2, _RIM), _RIM)
    near = ~flat & (things != holders) & (gaps <= np.where(shapes.traced[holders], reach, 0))
    thing, holder = shapes.of(things[near]), shapes.of(holders[near])
    found = _share(thing, holder)
    # A mask stops at an object's edge, so what lies in it is what it surrounds.
    around = (
        shapes.traced[holders[near]] & (found < 0.5) & (shapely.area(thing) < shapely.area(shapely.envelope(holder)))
    )
    hulls = shapely.convex_hull(thing[around])
    rims = shapely.difference(shapely.buffer(hulls, reach[near][around], quad_segs=2), hulls)
    found[around] = np.maximum(found[around], np.minimum(_share(rims, holder[around]) / 1.2, 1))
    share[near] = found
    return share


def _share(things: Any, holders: Any) -> Floats:
    share = shapely.covers(holders, things) * 1.0
    for index in np.flatnonzero((share == 0) & shapely.intersects(holders, things)):
        thing, holder = things[index], holders[index]
        if shapely.get_num_coordinates(holder) > 1000:  # Overlay is slow, so it gets only the part that matters.
            holder = shapely.make_valid(shapely.clip_by_rect(holder, *(thing.bounds + np.array([-1, -1, 1, 1]))))
        amount = shapely.area if thing.area else shapely.length if thing.length else shapely.get_num_coordinates
        share[index] = amount(shapely.intersection(thing, holder)) / amount(thing)
    return np.asarray(share)


def offsets(scene: Scene, shapes: Shapes, direction: str, among: Ints, met: Ints) -> Floats:
    """The step from each anchor to each candidate, as it bears on a direction.

    A candidate is north of a road if, going south from it, one meets the road. Past the road's ends, the step is from
    its nearest point. From a compact anchor it is from the centroid, unless going south or north says otherwise.
    """
    step = heading(direction, shapes.compass(scene.north))
    diagonal, step = length(step) > 1.2, step / length(step)
    middles, anchors, long = shapes.centres(among)[:, None], shapes.of(met), shapes.sprawling(met)
    away, rays = (
        middles - shapes.closest_points(among, met),
        [shapes.rays(among, way)[:, None] for way in (-step, step)],
    )
    behind, ahead = (shapely.intersects(anchors, each) & (met != among[:, None]) for each in rays)
    side, apart = behind * 1.0 - ahead, length(away)
    rows, columns = np.nonzero(behind & ahead & (apart > 0))  # It lies in a bend, so the nearer bank decides.
    points = shapely.points(middles[rows, 0])
    back, forth = (shapely.distance(points, shapely.intersection(anchors[rows, columns], r[rows, 0])) for r in rays)
    side[rows, columns] = np.sign(forth - back)
    hit, straight, central = behind | ahead, (side * apart)[..., None] * step, middles - shapes.centres(met)
    overruled = hit & shapes.exact[met] & (np.sign(central @ step) != side) & (~diagonal | (apart == 0))
    found = np.where((long & hit | overruled)[..., None], straight, np.where(long[..., None], away, central))
    # A road is often drawn in several pieces. Those that are not met defer to the nearest one that is.
    long &= met != among[:, None]
    deciding = np.where(long, apart + ~hit * (apart.max() + 1), np.inf).argmin(axis=1)
    return np.where((long & ~hit)[..., None], found[np.arange(len(met)), deciding][:, None], found)


def between_by_shape(scene: Scene, shapes: Shapes, among: Ints, one: Ints, other: Ints, pairs: Ints) -> Degree:
    """How far each candidate lies between two anchors. `pairs`, (2, P), are columns of `one` and of `other`."""

    middles, rows = shapes.centres(among)[:, None], np.arange(len(among))[:, None]

    def ends(met: Ints) -> tuple[Ints, Floats, Floats]:
        """A road is often drawn in pieces, so the nearest long anchor stands for all the long ones."""
        long, closest = shapes.sprawling(met), shapes.closest_points(among, met)
        nearest = np.where(long & (met != among[:, None]), length(closest - middles), np.inf).argmin(axis=1)[:, None]
        met = np.where(long, met[rows, nearest], met)
        points = np.where(long[..., None], closest[rows, nearest], shapes.centres(met))
        return met, points, _boxes(points, np.where(long, TINY, np.sqrt(shapes.areas(met))))

    def work() -> Degree:
        (first, a, a_boxes), (second, b, b_boxes) = (
            [each[:, columns] for each in ends(met)] for met, columns in zip((one, other), pairs, strict=True)
        )
        degree = between_field(_boxes(middles, _sizes(scene, shapes, among)[:, None]), a_boxes, b_boxes)
        # Between two long things lies whatever has them on opposite sides, however close it is to one of them.
        opposed = ((a - middles) * (b - middles)).sum(axis=-1) < -TINY
        truth = np.where(shapes.sprawling(first) & shapes.sprawling(second), opposed, degree.truth)
        for anchors, goal in ((first, b), (second, a)):  # The way to one must not cross the other.
            some = (truth > 0.01) & shapes.sprawling(anchors)
            ways = shapely.linestrings(np.stack([np.broadcast_to(middles, goal.shape)[some], goal[some]], axis=1))
            truth[some] *= ~shapely.crosses(shapes.of(anchors[some]), ways)
        return Degree(truth, degree.fit, degree.cues)

    return shapes.remembered(("between", among, one, other), work)


def parted_by(shapes: Shapes, among: Ints, met: Ints, divider: int) -> Degree:
    """How far each candidate faces each anchor from the other side of a shape, such as a road."""
    ours, theirs = np.broadcast_to(shapes.centres(among)[:, None], (*met.shape, 2)), shapes.centres(met)
    road = np.full((len(among), 1), divider)
    beyond = shapely.intersects(shapes.of(road), shapely.linestrings(np.stack([ours, theirs], axis=2)))
    across, way = shapes.closest_points(among, road) - ours, theirs - ours
    aside = np.abs(way[..., 0] * across[..., 1] - way[..., 1] * across[..., 0]) / (length(across) + TINY)
    extent = np.maximum((np.sqrt(shapes.areas(among))[:, None] + np.sqrt(shapes.areas(met))) / 2, 1)
    return Degree(
        beyond * sigmoid((1.5 - aside / extent) / 0.05),
        beyond / (1 + (aside + length(way)) / extent) ** 2,
        lambda: [
            Cue(
                f"distance from the line that faces the {ANCHOR}",
                "px",
                np.where(beyond, aside, np.nan),
                1 / (1 + aside / extent),
            ),
            centre_cue(length(way), 1 / (1 + length(way) / extent)),
        ],
    )
