"""The candidates' shapes, for the relations in which a box says too little: a slanting road, a bending river."""

from collections.abc import Callable, Hashable
from typing import Any, TypeVar

import numpy as np
import shapely

from deixis.arrays import Floats, Ints, Mask
from deixis.geometry import Compass, length, nearest

Kept = TypeVar("Kept")
_COMPACT = 0.25  # A shape that fills less than this of the circle around it has no one place, as a road has none.
_MOST_PAIRS = 200_000  # Past this many, a candidate meets only a few of its neighbours.
_FEW = 4
_INTRICATE = 64  # The vertices from which a polygon's edge is worth an index.


def shortest_ways(ours: Any, theirs: Any, paired: Ints) -> Floats:
    """The shortest way from each of our shapes to the one of theirs that it is `paired` with, as its two ends.

    Both ends are the same point where the two meet. GEOS indexes a line but not a polygon for this, so an intricate
    polygon is reached by its edge. Each of theirs is indexed once, however many are paired with it.
    """
    edges = theirs.copy()
    intricate = (shapely.area(theirs) > 0) & (shapely.get_num_coordinates(theirs) > _INTRICATE)
    intricate &= shapely.get_type_id(theirs) != shapely.GeometryType.GEOMETRYCOLLECTION
    edges[intricate] = shapely.boundary(theirs[intricate])
    shapely.prepare(np.concatenate([edges, theirs]))
    ends = shapely.get_coordinates(shapely.shortest_line(edges[paired], ours)).reshape(*paired.shape, 2, 2)[
        ..., ::-1, :
    ]
    within = intricate[paired]
    within[within] = shapely.intersects(theirs[paired[within]], np.broadcast_to(ours, paired.shape)[within])
    ends[within, 1] = ends[within, 0]
    return np.asarray(ends)


class Shapes:
    """One for each of a scene's candidates, made when it is first needed. A candidate that has none has its box.

    Their unit is the pixel, but pixels that are not square on the ground are stretched until they are.

    Args:
        outline: Gives a candidate's outline in the picture's pixels, or None.
        exact: The candidates whose shapes are known for sure. A relation goes by shape if one of these is in it.
        traced: Those whose shapes come from a mask, which has a hole wherever another object lies on it.
        rough: Those whose masks are only a model's guess.
        squaring: The matrix that does the stretching.
    """

    def __init__(
        self, xyxy: Floats, outline: Callable[[int], Any], exact: Mask, traced: Mask, rough: Mask, squaring: Floats
    ) -> None:
        self._xyxy, self._outline, self._squaring = xyxy, outline, squaring
        self.exact, self.traced, self.rough = exact, traced, rough
        self._made = np.full(len(xyxy), None, object)
        self._centres = np.zeros((len(xyxy), 2))
        self._known: dict[Hashable, Any] = {}

    def only(self, indices: Ints) -> "Shapes":
        """The shapes of some of the candidates."""
        return Shapes(
            self._xyxy[indices], lambda index: self._outline(int(indices[index])), self.exact[indices],
            self.traced[indices], self.rough[indices], self._squaring,
        )  # fmt: skip

    def decide(self, among: Ints, anchors: Ints) -> bool:
        """Whether relations between these go by shape."""
        return bool(among.size and anchors.size and (self.exact[among].any() or self.exact[anchors].any()))

    def remembered(self, key: tuple[Hashable | Ints, ...], work: Callable[[], Kept]) -> Kept:
        """Do some work only once. A program is run in many contexts, and its geometry is the same in them all."""
        name = tuple((each.shape, each.tobytes()) if isinstance(each, np.ndarray) else each for each in key)
        if name not in self._known:
            self._known[name] = work()
        found: Kept = self._known[name]
        return found

    def of(self, indices: Ints) -> Any:
        """The shapes, in an array like that of the indices."""
        if len(new := np.unique(indices[shapely.is_missing(self._made[indices])])):
            made = np.array([self._outline(index) for index in new.tolist()], object)
            made = np.where(shapely.is_missing(made), shapely.box(*self._xyxy[new].T), made)
            if (self._squaring != np.eye(2)).any():
                made = shapely.transform(made, lambda points: points @ self._squaring.T)
            shapely.prepare(made)
            self._made[new], self._centres[new] = made, shapely.get_coordinates(shapely.centroid(made))
        return self._made[indices]

    def centres(self, indices: Ints) -> Floats:
        """Their centroids."""
        self.of(indices)
        return np.asarray(self._centres[indices])

    def areas(self, indices: Ints) -> Floats:
        """Their areas, which are 0 for lines and points."""
        return np.asarray(self._each(indices, shapely.area))

    def sprawling(self, indices: Ints) -> Mask:
        """Which are long, thin or bent, so that their middles say nothing of where they lie."""

        def sprawls(shapes: Any) -> Mask:
            circle = np.pi * shapely.minimum_bounding_radius(shapely.convex_hull(shapes)) ** 2
            return np.asarray(shapely.area(shapes) < _COMPACT * circle)

        return np.asarray(self._each(indices, sprawls) & self.exact[indices])

    def _each(self, indices: Ints, measure: Callable[[Any], Any]) -> Any:
        some, places = np.unique(indices, return_inverse=True)
        return measure(self.of(some))[places].reshape(indices.shape)

    def compass(self, north: Compass) -> Compass:
        """The directions, once the pixels are stretched."""
        steps = np.reshape(north, (-1, 2)) @ np.linalg.inv(self._squaring)
        return tuple((steps / length(steps)[:, None]).ravel().tolist())

    def gaps(self, among: Ints, met: Ints) -> Floats:
        """From each candidate's edge to that of each anchor that it meets."""

        def work() -> Floats:
            return length(np.diff(self._ways(self.of(among), met), axis=-2)[..., 0, :])

        return self.remembered(("gaps", among, met), work)

    def overlaps(self, one: Ints, other: Ints, by_boxes: Floats) -> Floats:
        """The IoU of some pairs: that of their shapes where either is exact, and otherwise the one that is given."""
        found, exact = by_boxes.copy(), self.exact[one] | self.exact[other]
        first, second = self.of(one[exact]), self.of(other[exact])
        shared = shapely.area(shapely.intersection(first, second))
        found[exact] = shared / np.maximum(shapely.area(first) + shapely.area(second) - shared, 1e-12)
        return found

    def closest_points(self, among: Ints, met: Ints) -> Floats:
        """The point of each anchor that is nearest to each candidate's centroid."""
        return self._ways(shapely.points(self.centres(among)), met)[..., 1, :]

    def _ways(self, ours: Any, met: Ints) -> Floats:
        some, paired = np.unique(met, return_inverse=True)
        return shortest_ways(ours[:, None], self.of(some), paired.reshape(met.shape))

    def rays(self, among: Ints, step: Floats) -> Any:
        """A line from each candidate's centroid, one way, to beyond every shape."""
        start, far = self.centres(among), 4 * np.abs(self._xyxy).max() * np.abs(self._squaring).max()
        return shapely.linestrings(np.stack([start, start + step * far], axis=1))

    def met(self, among: Ints, anchors: Ints, count: int, step: Floats | None) -> Ints:
        """For each candidate, up to `count` anchors that matter to it. A short row is filled with its own index.

        They are those that it touches, the nearest, the long ones that lie along a direction's `step`, and neighbours.
        """
        key = ("met", among, anchors, count, None if step is None else tuple(step.tolist()))
        return self.remembered(key, lambda: self._met(among, anchors, count, step))

    def _met(self, among: Ints, anchors: Ints, count: int, step: Floats | None) -> Ints:
        ours, theirs = self.of(among), self.of(anchors)
        index = shapely.STRtree(theirs)
        touching = shapely.STRtree(ours).query(theirs, "intersects")[::-1]
        one, other = touching
        held = shapely.intersects_xy(theirs[other], *self.centres(among)[one].T)
        held |= shapely.intersects_xy(ours[one], *self.centres(anchors)[other].T)
        found = [touching[:, held], index.query_nearest(ours, all_matches=False, exclusive=True)]
        if step is not None and len(long := np.flatnonzero(self.sprawling(anchors))):
            for way in (-step, step):
                other, one = shapely.STRtree(self.rays(among, way)).query(theirs[long], "intersects")
                order = np.argsort(length(self.centres(among)[one] - self.centres(anchors[long])[other]), kind="stable")
                found.append(_first_of_each(np.stack([one, long[other]])[:, order], _FEW))
        near = nearest(self.centres(among), self.centres(anchors), count if len(among) * count <= _MOST_PAIRS else _FEW)
        found += [touching[:, ~held], np.stack([np.repeat(np.arange(len(among)), near.shape[1]), near.ravel()])]
        pairs = np.concatenate(found, axis=1)
        pairs = pairs[:, np.sort(np.unique(pairs[0] * len(anchors) + pairs[1], return_index=True)[1])]
        one, other = _first_of_each(pairs, count)
        place = np.arange(len(one)) - np.searchsorted(one, one)
        met = np.repeat(among[:, None], place.max() + 1, axis=1)
        met[one, place] = anchors[other]
        return met


def _first_of_each(pairs: Ints, most: int) -> Ints:
    """Pairs, (2, N), grouped by their first members, each of which keeps its earliest few."""
    pairs = pairs[:, np.argsort(pairs[0], kind="stable")]
    return np.asarray(pairs[:, np.arange(pairs.shape[1]) - np.searchsorted(pairs[0], pairs[0]) < most])
