"""Where a question is asked: in each of many zones at once.

An object belongs where its centroid lies, but an area or a length is cut at the edge.
"""

from contextlib import nullcontext
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

import numpy as np
import shapely

from deixis.agent.values.sizes import area_in
from deixis.agent.values.things import Site, Things, overhang
from deixis.arrays import Floats, Ints, Mask
from deixis.geometry import centres
from deixis.imagery.ground import Ground
from deixis.program import tree
from deixis.program.tree import Node
from deixis.progress import track
from deixis.selection.search import Choice, choose
from deixis.tools import measure
from deixis.tools.overlay import pieces
from deixis.tools.overlay.pieces import NOTHING

_SLIVER = 0.02  # Pixels. A zone that only touches the picture may reach this far into it, by rounding.


@dataclass(frozen=True)
class Held:
    """What a set holds in a scope. An object comes once for each zone that holds it, and `zones` says which."""

    things: Things
    zones: Ints

    def area(self, count: int, ground: Ground) -> Floats:
        """For each zone, the area that any of its objects covers."""
        shapes, zones = pieces.dissolved(self.things.shapes, self.zones)
        return np.bincount(zones, shapely.area(ground.flat(shapes)), count) * 1.0


class Scope(Protocol):
    """Some zones. `bounded` is False where the one zone is the whole picture."""

    count: int
    bounded: bool

    def held(self, node: Node, *, cut: bool) -> Held:
        """What a set holds in each zone; with `cut`, whatever reaches into it, and only that part."""

    def covered(self, node: Node, ground: Ground) -> tuple[Things, Floats]:
        """A set's members, and the area that they cover in each zone."""

    def regions(self, node: Node) -> Any:
        """The polygon of each zone, as far as a set is known there."""

    def anchors(self, node: Node) -> list[int]:
        """What a set holds on the whole picture, as an anchor may lie outside the scope."""


def picks(node: Node) -> bool:
    """Whether a set chooses among its candidates, so that it has other members in a smaller place."""
    choosing = tree.Nth | tree.First | tree.Take | tree.Line | tree.Ranking
    if isinstance(node, tree.Select):
        return False
    if isinstance(node, choosing) or (isinstance(node, tree.Tally) and node.bound in ("most", "fewest")):
        return True
    return picks(node.of) or (isinstance(node, tree.And | tree.Or) and picks(node.other))


def holders(points: Floats, polygons: Any) -> tuple[Ints, Ints]:
    """Each point with each polygon that holds it. One on a border goes to the first polygon there."""
    zone, point = shapely.STRtree(shapely.points(points)).query(polygons, "intersects")
    shapely.prepare(polygons[np.unique(zone)])
    within = shapely.contains_xy(polygons[zone], *points[point].T)
    first = np.isin(np.arange(len(point)), np.unique(point, return_index=True)[1])
    kept = within | (first & ~np.isin(point, point[within]))
    return point[kept], zone[kept]


class Zones:
    """Many zones of one picture. Each set is run once, and its members are dealt out among them.

    Args:
        ids: The candidates that the zones are. None of them holds itself.
        metres: Each zone is all that lies within this reach of its shape, and holds whatever comes into it.
        aoi: Only what lies in this polygon counts.
    """

    bounded = True

    def __init__(
        self, site: Site, shapes: Any, ids: Ints | None = None, metres: float | None = None, aoi: Any = None
    ) -> None:
        self._site, self._cores, self._ids, self._metres, self.count = site, shapes, ids, metres, len(shapes)
        if metres is not None:
            shapes = measure.buffers(shapes, metres, site.picture, site.ground())
        self._shapes = np.where(shapely.area(shapes) > 0, shapes, NOTHING)
        self._whole = self._shapes if aoi is None else pieces.cut(self._shapes, np.array([aoi]), keep=True)
        self._members = site.members_anywhere if aoi is None else site.members

    @cached_property
    def _on_picture(self) -> Any:
        regions = pieces.cut(self._whole, np.array([shapely.box(*self._site.picture.frame)]), keep=True)
        was_cut = shapely.area(regions) < shapely.area(self._whole)
        return np.where(was_cut & (shapely.area(regions) < _SLIVER * shapely.length(regions)), NOTHING, regions)

    @property
    def void(self) -> Mask:
        """The zones that can hold nothing: lines, points, and those off the picture."""
        return np.asarray(shapely.is_empty(self._on_picture))

    def regions(self, node: Node) -> Any:
        """Each zone whole, or only its part on the picture if the set is known no further."""
        return self._on_picture if self._site.in_image(node) else self._whole

    def anchors(self, node: Node) -> list[int]:
        """What a set holds on the whole picture."""
        return self._site.members_anywhere(node)

    def all_of(self, node: Node, *, cut: bool) -> Things:
        """The members of a set that may lie in some zone, those off the picture included."""
        site, regions = self._site, self.regions(node)
        ids = site.members_anywhere(node) if cut else self._members(node)
        return site.things(node, ids) + site.off_picture(node, overhang(shapely.bounds(regions), site.picture))

    def held(self, node: Node, *, cut: bool) -> Held:
        """What a set holds in each zone. One that picks, as "the largest house" does, picks in each."""
        if not picks(node):
            return self.dealt(self.all_of(node, cut=cut), cut=cut)
        chosen = [choice.chosen if choice else () for choice in self.choices(tree.as_measured(node))]
        things = self._site.things(node, [id for ids in chosen for id in ids])
        zones = np.repeat(np.arange(self.count), [len(ids) for ids in chosen])
        if not cut:
            return Held(things, zones)
        both = pieces.common(things.shapes, self.regions(node))
        own = zones[both.ours] == both.theirs
        return self._cut(things, pieces.Common(*(each[own] for each in both)))

    def dealt(self, things: Things, *, cut: bool) -> Held:
        """Some objects, each with the zones that hold it."""
        if cut:
            return self._cut(things, pieces.common(things.shapes, self.regions(things.of)))
        if self._metres is None:
            which, zones = holders(things.centroids, self._shapes)
        else:
            flat = self._site.ground().flat
            which, zones = pieces.near(flat(things.shapes), flat(self._cores), measure.generous(self._metres))
        others = self._others(things.ids[which], zones)
        return Held(things.some(which[others]), zones[others])

    def _others(self, ids: Ints, zones: Ints) -> Mask:
        return np.ones(len(ids), bool) if self._ids is None else np.asarray(ids != self._ids[zones])

    def _cut(self, things: Things, both: pieces.Common) -> Held:
        others = self._others(things.ids[both.ours], both.theirs)
        pairs, rows = np.unique((both.ours * self.count + both.theirs)[others], return_inverse=True)
        which, zones = np.divmod(pairs, max(self.count, 1))
        return Held(things.some(which, pieces.united(both.pieces[others], rows, len(pairs))), zones)

    def covered(self, node: Node, ground: Ground) -> tuple[Things, Floats]:
        """A set's members, and the area that they cover in each zone."""
        if picks(node):
            held = self.held(node, cut=True)
            return held.things, held.area(self.count, ground)
        things = self.all_of(node, cut=True)
        return things, self.area_of(things, ground)

    def area_of(self, things: Things, ground: Ground) -> Floats:
        """The area that some objects cover in each zone."""
        if self._ids is not None and np.isin(things.ids, self._ids).any():
            return self.dealt(things, cut=True).area(self.count, ground)
        return area_in(things, self.regions(things.of), self._site.picture, ground)

    def choices(self, program: Node) -> list[Choice | None]:
        """What a program chooses in each zone, if only that zone's objects may be the answer."""
        with self._site.everywhere() if self._members == self._site.members_anywhere else nullcontext():
            scene = self._site.scene(program)
        target = np.max([scene.named[noun] for noun in tree.targets(program)], axis=0, initial=0) > 0
        for node, holds in scene.measured.items():
            target |= (holds > 0) & isinstance(node, tree.Cutting)
        ours, others, points = np.flatnonzero(target), np.flatnonzero(~target), centres(scene.xyxy[target])
        drawn = self._site.are_outlined(ids := scene.source[ours])
        points[drawn] = self._site.things(program, ids[drawn].tolist()).centroids
        which, zones = holders(points, self._shapes)
        apart = self._others(ids[which], zones)
        by_zone = np.split(ours[which[apart]], np.searchsorted(zones[apart], np.arange(1, self.count)))
        anchored = set(tree.targets(program)) != {
            leaf.noun for leaf in tree.walk(program) if isinstance(leaf, tree.Select)
        }
        return [
            choose(program, scene.only(np.sort(np.append(others, some) if anchored else some))) if len(some) else None
            for some in track(by_zone[: self.count], "Choosing in each zone")
        ]
