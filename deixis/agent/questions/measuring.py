"""Works out the value of a question in one scope, by measuring outlines. No model gives a number."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from deixis.agent.questions.scopes import Members, Scope
from deixis.agent.session import Session
from deixis.imagery.ground import Ground, NoScale
from deixis.imagery.patch import Patch
from deixis.imagery.shape import cut_to
from deixis.notices import warn
from deixis.program import tree, units
from deixis.program.tree import Node, Question
from deixis.tools import measure
from deixis.tools.measure import passes, steadied
from deixis.trace.wording import amount, counted, number

_SUMMARIES: dict[str, Callable[[list[float]], Any]] = {
    "total": sum, "mean": np.mean, "median": np.median, "smallest": min, "largest": max,
}  # fmt: skip
_FIGURES = 6


@dataclass(frozen=True)
class Value:
    """None where there is nothing to measure, as for the distance to what is absent."""

    value: float | str | None
    unit: str | None
    chosen: list[int]
    working: str = ""

    @property
    def rounded(self) -> int | float | str | None:
        """The value as it is stored."""
        return float(f"{self.value:.8g}") if isinstance(self.value, float) else self.value


def _report_lines(node: Question, patches: list[Patch]) -> None:
    """Warn where a question assumes more than a line or a point can say."""
    thin = sum(patch.geometry is not None and not patch.geometry.area for patch in patches)
    if not thin or isinstance(node, tree.Distance) or getattr(node, "dimension", None) == "length":
        return
    if not isinstance(node, tree.Length):
        warn("Lines and points have no area, width or perimeter, so they count as 0. Buffer them in a GIS first.")
    elif thin > 1:
        warn("Several lines fit, and this is the length of the longest. Ask for their total length to add them up.")


class Measuring:
    """Answers questions in one scope.

    Args:
        anchors: Gives the members of a set on the whole picture, as an anchor may lie outside the scope.
    """

    def __init__(self, session: Session, scope: Scope, anchors: Callable[[Node], list[int]]) -> None:
        self._session, self._scope, self._anchors = session, scope, anchors

    def value(self, node: Question) -> Value:
        """The answer to a question, or to a part of one."""
        if isinstance(node, tree.Compare | tree.Ratio | tree.More | tree.Greater):
            return self._combined(node)
        if isinstance(node, tree.Share):
            return self._share(node)
        if isinstance(node, tree.CountEach | tree.Each):
            return Value(None, None, [], "a question about each of several objects has no one answer in a zone")
        if isinstance(node, tree.Statistic) and node.dimension == "height":
            warn("Height cannot be measured from above. Ask for a length, a width or an area instead.")
            return Value(None, None, [], "height cannot be measured from above")
        return self._measured(node, self._scope.members(node.of, cut=self._cuts(node)))

    def count(self, ids: list[int]) -> int:
        """How many objects these are."""
        return len(ids)

    def _cuts(self, node: Question) -> bool:
        """Whether a question is about the ground that its objects cover, and so stops at the edge of the scope."""
        if isinstance(node, tree.Area | tree.Rate) or self._scope.region is None:
            return True
        extensive = any(map(self._session.scenes.is_extensive, tree.targets(node)))
        if isinstance(node, tree.Statistic) and node.summary == "total":
            return node.dimension == "area" or extensive
        return extensive and isinstance(node, tree.Exists | tree.Length | tree.Fragmented | tree.Distance)

    def _patches(self, members: Members) -> list[Patch]:
        session = self._session
        if not session.config.outlines and any(not session.pool[id].traits.final_outlines for id in members.ids):
            warn("With --no-outlines, sizes and distances are those of the objects' boxes, so areas are too large.")
        return session.segment(members.ids) if members.pieces is None else members.pieces

    def _measured(self, node: Question, members: Members) -> Value:
        session, picture, ids = self._session, self._session.picture, members.ids
        match node:
            case tree.CountOf():
                return Value(self.count(ids), "count", ids)
            case tree.Exists():
                return Value("yes" if ids else "no", None, ids, f"{len(ids):,} found")
            case tree.Fragmented():
                state = "fragmented" if len(ids) > node.n else "connected"
                return Value(state, None, ids, f"{counted(len(ids), 'patch')}, against a limit of {node.n}")
            case tree.Density():
                whole = self._known_area(node.of, session.ground(), self._scope.region, exact=True)
                whole /= units.SQUARE_METRES[node.unit]
                working = f"{len(ids):,} in {amount(whole, node.unit, _FIGURES)}"
                return Value(self.count(ids) / whole if whole else None, f"per {node.unit}", ids, working)
        ground, patches = session.ground(), self._patches(members)
        scale = "at {:.4g} x {:.4g} m a pixel".format(*ground.steps(picture.frame))
        _report_lines(node, patches)
        over = f"{counted(len(ids), 'outline')} {scale}"
        match node:
            case tree.Area():
                return Value(
                    measure.total_area(patches, session.picture, ground) / units.SQUARE_METRES[node.unit],
                    node.unit,
                    ids,
                    over,
                )
            case tree.Rate():
                area = measure.total_area(patches, session.picture, ground)
                working = f"{amount(area, 'm2', _FIGURES)} x {node.number:g}, {scale}"
                return Value(area * node.number, node.label, ids, working)
            case tree.Statistic() if ids:
                return self._statistic(node, dict(zip(ids, patches, strict=True)), scale)
            case tree.Statistic() if node.summary == "total":
                return Value(0.0, node.unit, [])
            case tree.MeanArea() if ids:
                mean = float(ground.areas(patches).mean()) / units.SQUARE_METRES[node.unit]
                return Value(mean, node.unit, ids, f"over {over}")
            case tree.Length() if ids:
                longest, id = max((measure.length(patch, ground), id) for id, patch in zip(ids, patches, strict=True))
                return Value(longest / units.METRES[node.unit], node.unit, [id], scale)
            case tree.Distance() if ids and (anchors := self._others(node, ids)):
                apart = measure.distance(patches, session.segment(anchors), ground) / units.METRES[node.unit]
                return Value(apart, node.unit, ids + anchors, f"edge to edge, {scale}")
        return Value(None, None, [], "there is nothing to measure")

    def _known_area(self, node: Node, ground: Ground, region: Any, *, exact: bool) -> float:
        """The area of a region in which the picture has data, and in which a set's class raster has classes."""
        picture, routes = self._session.picture, self._session.finder.routes
        masks = (routes[noun].detector.coverage(picture) for noun in tree.targets(node) if noun in routes)
        return measure.known_area(picture, ground, region, next((m for m in masks if m is not None), None), exact=exact)

    def _statistic(self, node: tree.Statistic, patches: dict[int, Patch], scale: str) -> Value:
        ids, ground = self._session.pool.left_to_right(patches), self._session.ground()
        size = (units.SQUARE_METRES | units.METRES)[node.unit]
        values = [measure.DIMENSIONS[node.dimension](patches[id], ground) / size for id in ids]
        if node.summary == "each":
            return Value(", ".join(f"{value:.6g}" for value in values), node.unit, ids, f"from left to right, {scale}")
        value = float(_SUMMARIES[node.summary](values))
        measured = [ids[values.index(value)]] if node.summary in ("smallest", "largest") else ids
        return Value(value, node.unit, measured, f"over {counted(len(ids), 'outline')} {scale}")

    def _others(self, node: tree.Distance, ids: list[int]) -> list[int]:
        """An object is not its own anchor."""
        ours = set(ids)
        return [id for id in self._anchors(node.anchor) if id not in ours]

    def _share(self, node: tree.Share) -> Value:
        session, region = self._session, self._scope.region
        try:
            ground, unit = session.ground(), "m2"
        except NoScale:
            ground, unit = Ground(np.eye(2)), "pixels"
        members = self._scope.members(tree.Part(of=node.of, place=node.place) if node.place else node.of, cut=True)
        if node.place:
            part = measure.region_of(node.place, session.picture)
            region = part if region is None else cut_to([region], part)[0]
        patches = self._patches(members)
        _report_lines(node, patches)
        exact = any(patch.geometry is not None for patch in patches)
        area, whole = (
            measure.total_area(patches, session.picture, ground),
            self._known_area(node.of, ground, region, exact=exact),
        )
        working = f"{number(area, _FIGURES)} of {amount(whole, unit, _FIGURES)}"
        return Value(min(100 * area / whole, 100.0) if whole else None, "%", members.ids, working)

    def _combined(self, node: tree.Compare | tree.Ratio | tree.More | tree.Greater) -> Value:
        one = self.value(node.of)
        other = Value(node.number, None, []) if isinstance(node, tree.Compare) else self.value(node.other)
        if not isinstance(one.value, int | float) or not isinstance(other.value, int | float):
            return Value(None, None, [], "there is nothing to compare")
        working = f"{number(one.value, _FIGURES)} against {number(other.value, _FIGURES)}"
        if isinstance(node, tree.Ratio):
            return Value(100 * one.value / other.value if other.value else None, "%", one.chosen, working)
        first, second = steadied(one.value), steadied(other.value)
        if isinstance(node, tree.Greater):
            winner, side = (one, node.of) if first >= second else (other, node.other)
            return Value("equal" if first == second else " or ".join(tree.targets(side)), None, winner.chosen, working)
        holds = passes(first, node.bound if isinstance(node, tree.Compare) else "over", second)
        return Value("yes" if holds else "no", None, one.chosen + other.chosen, working)
