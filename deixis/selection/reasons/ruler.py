"""Lengths and areas as a trace shows them: on the ground if the scale is known, and otherwise in pixels."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import shapely

from deixis.arrays import Floats, Ints, Mask
from deixis.geometry import TINY, length
from deixis.imagery.ground import Ground
from deixis.selection.shapes import shortest_ways

_BUFFER_DETAIL = 50  # A drawn buffer is true to one part in so many of its width.


@dataclass(frozen=True)
class Ruler:
    """A line is (x, y, x, y) in pixels, and shapes are shapely's, in pixels too.

    Attributes:
        outlines: The shapes of the candidates with some ids, with None for each of which only the box is known.
        size: A candidate's "area" or its "length", by its outline, or NaN.
    """

    ground: Ground | None
    frame: Ints
    outlines: Callable[[Ints], Any]
    size: Callable[[int, str], float]

    @property
    def unit(self) -> str:
        """The unit of its lengths."""
        return "m" if self.ground else "px"

    @cached_property
    def steps(self) -> Floats:
        """A pixel's width and height."""
        return self.ground.steps(self.frame) if self.ground else np.ones(2)

    def lengths(self, lines: Floats) -> Floats:
        """The length of each line. One that holds NaN has none."""
        found, known = np.full(len(lines), np.nan), np.isfinite(lines).all(axis=1)
        if known.any():
            ends = [self.ground.metres(end) if self.ground else end for end in (lines[known, :2], lines[known, 2:])]
            found[known] = np.linalg.norm(ends[1] - ends[0], axis=1)
        return found

    def along(self, pixels: Floats, lines: Floats) -> Floats:
        """Lengths in pixels, each taken in the direction of its line, in this ruler's unit."""
        return np.asarray(pixels * self.lengths(lines) / (length(lines[:, 2:] - lines[:, :2]) + TINY))

    def shapes(self, ids: Ints, boxes: Floats, wanted: Mask | bool = True) -> tuple[Any, Mask]:
        """Each candidate's outline, where one is wanted and known, or else its box; and which are only boxes."""
        shapes, some = np.full(len(ids), None, object), np.broadcast_to(wanted, len(ids))
        shapes[some] = self.outlines(ids[some])
        boxed = shapely.is_missing(shapes)
        shapes[boxed] = shapely.box(*boxes[boxed].T)
        return shapes, boxed

    def shortest(self, ours: Any, theirs: Any, paired: Ints) -> Floats:
        """The shortest line from each of our shapes to the one of theirs that it is `paired` with."""
        return self._in_pixels(shortest_ways(self._flat(ours), self._flat(theirs), paired))

    def _in_pixels(self, ways: Floats) -> Floats:
        return np.asarray((ways / self.steps).reshape(-1, 4))

    def to_nearest(self, ours: Any, theirs: Any, same: Ints) -> tuple[Floats, Ints]:
        """The shortest line from each of our shapes to any of theirs, and the index of that one, or -1.

        Args:
            same: For each of ours, its own index among theirs, or -1. Nothing is its own neighbour.
        """
        lines, met = np.full((len(ours), 4), np.nan), np.full(len(ours), -1)
        if not len(ours) or not len(theirs):
            return lines, met
        ours, theirs = self._flat(ours), self._flat(theirs)
        # The boxes first say which few pairs could be the nearest.
        index, boxes, reach = shapely.STRtree(shapely.envelope(theirs)), shapely.envelope(ours), np.zeros(len(ours))
        one, other = index.query_nearest(boxes, all_matches=False, exclusive=True)
        reach[one] = length(np.diff(shortest_ways(ours[one], theirs, other), axis=1)[:, 0])
        one, other = index.query(boxes, "dwithin", reach + 1e-6)
        one, other = one[other != same[one]], other[other != same[one]]
        ways = self._in_pixels(shortest_ways(ours[one], theirs, other))
        order = np.lexsort((length((ways[:, 2:] - ways[:, :2]) * self.steps), one))
        best = order[np.unique(one[order], return_index=True)[1]]
        lines[one[best]], met[one[best]] = ways[best], other[best]
        return lines, met

    def buffer(self, shapes: Any, reach: float) -> Any:
        """The part of the frame that lies within reach of any of the shapes."""
        detail = max(reach / _BUFFER_DETAIL, float(self.steps.min()) / 2)
        zone = shapely.union_all(shapely.buffer(shapely.simplify(self._flat(shapes), detail), reach))
        return shapely.clip_by_rect(shapely.transform(zone, lambda points: points / self.steps), *self.frame.tolist())

    def _flat(self, shapes: Any) -> Any:
        """The shapes in this ruler's unit. One with no length becomes a point, since GEOS's index crashes on it."""
        shapes = np.where(shapely.length(shapes) > 0, shapes, shapely.centroid(shapes))
        return shapely.transform(shapes, lambda points: points * self.steps)
