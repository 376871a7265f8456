"""Where a question is asked: of the whole picture or its `--aoi`, or of one zone after another.

An object belongs where its centroid lies, but an area or a length is cut at the edge.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Protocol

import numpy as np
import shapely

from deixis.agent.session import Session
from deixis.arrays import Floats, Ints
from deixis.geometry import centres
from deixis.imagery.patch import Patch
from deixis.imagery.shape import centroids, cut_patches, cut_to
from deixis.program import tree
from deixis.program.tree import Node
from deixis.selection.scene import Scene
from deixis.selection.search import Choice, choose

_SLIVER = 0.02  # Pixels. A zone that only touches the picture may reach this far into it, by rounding.


@dataclass(frozen=True)
class Members:
    """The objects of a set. `pieces` are what lies of them in the scope, if they have been cut to it."""

    ids: list[int]
    pieces: list[Patch] | None = None


class Scope(Protocol):
    """A part of the picture. `region` is its polygon, or None for the whole picture."""

    region: Any

    def members(self, node: Node, *, cut: bool) -> Members:
        """What a set holds there."""


def picks(node: Node) -> bool:
    """Whether a set chooses among its candidates, so that it has other members in a smaller place."""
    choosing = tree.Nth | tree.First | tree.Take | tree.Line
    if isinstance(node, tree.Select):
        return False
    if isinstance(node, choosing) or (isinstance(node, tree.Tally) and node.bound in ("most", "fewest")):
        return True
    return picks(node.of) or (isinstance(node, tree.And | tree.Or) and picks(node.other))


@dataclass
class Whole:
    """The picture, or its `--aoi`. Its sets are run through the session, and so are in the trace.

    Attributes:
        runs: Each set that was run, with what it chose.
    """

    session: Session
    runs: list[tuple[Node, Choice]] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.region = self.session.scenes.areas.aoi

    def members(self, node: Node, *, cut: bool) -> Members:
        """What a set holds. Parts that are cut at the edge of `--aoi` join the pool."""
        if not cut or self.region is None:
            return Members(self._run(node))
        ids = self._run(node) if picks(node) else self.anywhere(node)
        parts = self.session.scenes.cut_to_aoi(ids, self.session.segment(ids), " or ".join(tree.targets(node)))
        return Members([part for part in parts.values() if part is not None])

    def anywhere(self, node: Node) -> list[int]:
        """What a set holds on the whole picture."""
        with self.session.scenes.everywhere():
            return self._run(node)

    def _run(self, node: Node) -> list[int]:
        self.session.find_nouns(node)
        self.runs.append((node, choice := self.session.execute(tree.as_measured(node))))
        return list(choice.chosen)


class Zoning:
    """Many zones of one picture. Each set is run once, and its members are dealt out among them."""

    def __init__(self, session: Session, shapes: Sequence[Any]) -> None:
        self._session, aoi = session, session.scenes.areas.aoi
        self._shapes = np.array(shapes, object)
        self.regions = cut_to(self._shapes, shapely.box(*session.picture.frame) if aoi is None else aoi)
        self.regions[shapely.area(self.regions) < _SLIVER * shapely.length(self.regions)] = shapely.Polygon()
        self._sets: dict[tuple[Node, bool], _Dealt] = {}
        self._scenes: dict[Node, tuple[Scene, Ints, list[list[int]]]] = {}

    def scopes(self) -> list[Scope]:
        """One for each zone."""
        return [_Zone(self, number, region) for number, region in enumerate(self.regions)]

    def deal(self, points: Floats) -> list[list[int]]:
        """For each zone, the indices of the points that it holds. One on a border goes to the first zone there."""
        point, zone = shapely.STRtree(shapely.points(points)).query(self._shapes, "intersects")[::-1]
        shapely.prepare(self._shapes)
        within = shapely.contains_xy(self._shapes[zone], *points[point].T)
        first = np.zeros(len(point), bool)
        first[np.unique(point, return_index=True)[1]] = True
        held: list[list[int]] = [[] for _ in self._shapes]
        for at in np.flatnonzero(within | (first & ~np.isin(point, point[within]))):
            held[zone[at]].append(int(point[at]))
        return [sorted(each) for each in held]

    def members(self, number: int, node: Node, *, cut: bool) -> Members:
        """What a set holds in one zone."""
        if picks(node):
            ids = self.chosen(number, tree.as_measured(node))
            patches = self._session.segment(ids) if cut else []
        else:
            dealt = self._dealt(node, cut)
            some = dealt.touching(self.regions[number]) if cut else dealt.by_zone[number]
            ids, patches = [dealt.ids[at] for at in some], [dealt.patches[at] for at in some]
        if not cut:
            return Members(ids)
        pieces = cut_patches(patches, self.regions[number], self._session.picture.size_wh)
        return Members([id for id, piece in zip(ids, pieces, strict=True) if piece], list(filter(None, pieces)))

    def _dealt(self, node: Node, cut: bool) -> "_Dealt":
        if (node, cut) not in self._sets:
            session = self._session
            ids = session.scenes.members_anywhere(node) if cut else session.scenes.members(node)
            self._sets[node, cut] = _Dealt(self, ids, session.segment(ids))
        return self._sets[node, cut]

    def chosen(self, number: int, program: Node) -> list[int]:
        """What a program chooses if only one zone's objects may be the answer."""
        if program not in self._scenes:
            scene = self._session.scene(program)
            target = np.max([scene.named[noun] for noun in tree.targets(program)], axis=0, initial=0) > 0
            for node, holds in scene.measured.items():
                target |= (holds > 0) & isinstance(node, tree.Clip | tree.Part)
            ours, points = np.flatnonzero(target), centres(scene.xyxy[target])
            outlines = {at: self._session.pool[id].outline for at, id in enumerate(scene.source[ours].tolist())}
            outlined = {at: patch for at, patch in outlines.items() if patch}
            points[list(outlined)] = centroids(list(outlined.values()))
            self._scenes[program] = scene, np.flatnonzero(~target), [ours[each].tolist() for each in self.deal(points)]
        scene, others, by_zone = self._scenes[program]
        if not by_zone[number]:
            return []
        return list(choose(program, scene.only(np.sort(np.append(others, by_zone[number])))).chosen)


class _Dealt:
    """One set's members on the whole picture."""

    def __init__(self, zoning: Zoning, ids: list[int], patches: list[Patch]) -> None:
        self._zoning, self.ids, self.patches = zoning, ids, patches

    @cached_property
    def by_zone(self) -> list[list[int]]:
        return self._zoning.deal(centroids(self.patches))

    @cached_property
    def _index(self) -> Any:
        boxes = np.reshape([patch.xyxy for patch in self.patches], (-1, 4))
        return shapely.STRtree(shapely.box(*(boxes + np.array([-1, -1, 1, 1])).T))

    def touching(self, region: Any) -> list[int]:
        return sorted(self._index.query(region).tolist())


@dataclass
class _Zone:
    zoning: Zoning
    number: int
    region: Any

    def members(self, node: Node, *, cut: bool) -> Members:
        return self.zoning.members(self.number, node, cut=cut)
