"""Answers a question by measuring masks. No model gives a number, and zero is an answer like any other."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import ndtr

from deixis.agent.plan import Outcome
from deixis.agent.session import Session
from deixis.imagery.ground import Ground, NoScale
from deixis.imagery.patch import Patch
from deixis.notices import warn
from deixis.program import tree, units
from deixis.program.text import show
from deixis.program.tree import Node, Question
from deixis.selection.relations import relation_field
from deixis.tools import measure
from deixis.tools.measure import passes, steadied
from deixis.trace import steps

_DOUBTFUL = 0.3  # A candidate whose chance is within this of one half could go either way.
_COUNT_SLACK = 0.1  # A large count is taken as right if it is within this share.
_DIMENSIONS: dict[str, Callable[[Patch, Ground], float]] = {
    "area": lambda patch, ground: ground.area(patch),
    "perimeter": measure.perimeter,
    "length": measure.length,
    "width": measure.width,
}
_SUMMARIES: dict[str, Callable[[list[float]], Any]] = {
    "total": sum, "mean": np.mean, "median": np.median, "smallest": min, "largest": max,
}  # fmt: skip


@dataclass(frozen=True)
class _Value:
    """None where there is nothing to measure, as for the distance to what is absent."""

    value: float | str | None
    unit: str | None
    chosen: list[int]
    working: str = ""


def answer_question(session: Session, question: Question) -> Outcome:
    """The answer, with what was counted or measured as the chosen objects."""
    work = _Work(session)
    found = work.value(question)
    reason = "" if found.chosen and found.value is not None else work.lacking or "nothing satisfies the program"
    session.recorder.add(steps.Ladder(rung="program", answered=True, reason=reason))
    confidence = (
        session.confidence(min(work.stabilities, default=1.0), found.chosen) if found.value is not None else 0.0
    )
    return Outcome("program", tuple(dict.fromkeys(found.chosen)), confidence, reason, _rounded(found.value), found.unit)


def _rounded(value: float | str | None) -> int | float | str | None:
    return float(f"{value:.8g}") if isinstance(value, float) else value


class _Work:
    def __init__(self, session: Session) -> None:
        self._session = session
        self.stabilities: list[float] = []
        self.lacking = ""
        self._chances: dict[int, float] = {}  # Those of the candidates of the set that was run last.

    def value(self, node: Question) -> _Value:
        if isinstance(node, tree.Compare | tree.Ratio | tree.More | tree.Greater):
            found = self._combined(node)
        elif isinstance(node, tree.Share):
            found = self._share(node)
        elif isinstance(node, tree.CountEach):
            found = self._count_each(node)
        elif isinstance(node, tree.Statistic) and node.dimension == "height":
            self.lacking = "height cannot be measured from above"
            warn("Height cannot be measured from above. Ask for a length, a width or an area instead.")
            found = _Value(None, None, [], self.lacking)
        else:
            found = self._measured(node, self._members(node.of))
        self._session.record_measurement(
            node,
            steps.Measurement(
                program=show(node),
                value=_rounded(found.value),
                unit=found.unit,
                working=found.working,
                chosen=found.chosen,
            ),
        )
        return found

    def _members(self, node: Node) -> list[int]:
        """What was not found is looked for once more, harder, as the ladder does."""
        session = self._session
        for noun in tree.nouns(node):
            if not (session.detect(noun) or session.detect(noun, "thorough")):
                self.lacking = self.lacking or f'no "{noun}" was detected'
        choice = session.execute(tree.as_measured(node))
        sure = all(session.finder.routes[noun].detector.traits.complete for noun in tree.nouns(node))
        self.stabilities.append(choice.stability if choice.chosen else 1.0 if sure else 0.5)
        self._chances = dict(choice.ranking)
        return list(choice.chosen)

    def _counted(self, ids: list[int]) -> int:
        """A count is right only if few of the doubtful candidates go the other way."""
        chances = np.array(list(self._chances.values()))
        doubtful = int(np.sum(np.abs(chances - 0.5) < _DOUBTFUL))
        if doubtful and not all(self._session.pool[id].traits.complete for id in self._chances):
            low, high = np.sum(chances >= 0.5 + _DOUBTFUL), np.sum(chances > 0.5 - _DOUBTFUL)
            warn(f"The detector is unsure of {doubtful} of its finds, so the count could be from {low} to {high}.")
            slack, deviation = max(0.5, _COUNT_SLACK * len(ids)), np.sqrt(np.sum(chances * (1 - chances)))
            edges = (len(ids) + np.array([-slack, slack]) - chances.sum()) / deviation
            self.stabilities.append(float(np.diff(ndtr(edges))[0]))
        return len(ids)

    def _count_each(self, node: tree.CountEach) -> _Value:
        """The counts are listed in the order of the answer's objects, which are the anchors, from left to right."""
        anchors = self._left_to_right(self._members(node.anchor))
        related = tree.Relate(of=node.of, relation=node.relation, anchor=node.anchor)
        members = self._members(related)
        scene = self._session.scene(related)
        ours, theirs = (self._session.pool.boxes(ids) for ids in (members, anchors))
        counts = np.zeros(len(anchors), int)
        for box in ours if anchors else ():  # Each is counted once, with the anchor that it fits best.
            counts[relation_field(scene, node.relation, box, theirs).fit.argmax()] += 1
        return _Value(", ".join(map(str, counts)) or None, "count", anchors, "from left to right")

    def _left_to_right(self, ids: list[int]) -> list[int]:
        return sorted(ids, key=lambda id: self._session.pool[id].xyxy.tolist())

    def _statistic(self, node: tree.Statistic, ids: list[int], scale: str) -> _Value:
        ids, ground = self._left_to_right(ids), self._session.ground()
        size = (units.SQUARE_METRES | units.METRES)[node.unit]
        values = [_DIMENSIONS[node.dimension](patch, ground) / size for patch in self._session.segment(ids)]
        if node.summary == "each":
            return _Value(", ".join(f"{value:.6g}" for value in values), node.unit, ids, f"from left to right, {scale}")
        value = float(_SUMMARIES[node.summary](values))
        measured = [ids[values.index(value)]] if node.summary in ("smallest", "largest") else ids
        return _Value(value, node.unit, measured, f"over {len(ids)} outline(s) {scale}")

    def _measured(self, node: Question, ids: list[int]) -> _Value:
        session, picture = self._session, self._session.picture
        match node:
            case tree.CountOf():
                return _Value(self._counted(ids), "count", ids)
            case tree.Exists():
                return _Value("yes" if ids else "no", None, ids, f"{len(ids)} found")
            case tree.Fragmented():
                state = "fragmented" if len(ids) > node.n else "connected"
                return _Value(state, None, ids, f"{len(ids)} patch(es), against a limit of {node.n}")
        ground, patches = session.ground(), session.segment(ids)
        scale = "at {:.4g} x {:.4g} m a pixel".format(*ground.steps(picture.frame))
        match node:
            case tree.Area():
                area = measure.total_area(patches, picture, ground)
                return _Value(area / units.SQUARE_METRES[node.unit], node.unit, ids, f"{len(ids)} outline(s) {scale}")
            case tree.Rate():
                area = measure.total_area(patches, picture, ground)
                return _Value(area * node.number, node.label, ids, f"{area:.6g} m2 x {node.number:g}, {scale}")
            case tree.Density():
                whole = measure.image_area(picture, ground) / units.SQUARE_METRES[node.unit]
                return _Value(
                    self._counted(ids) / whole, f"per {node.unit}", ids, f"{len(ids)} in {whole:.6g} {node.unit}"
                )
            case tree.Statistic() if ids:
                return self._statistic(node, ids, scale)
            case tree.Statistic() if node.summary == "total":
                return _Value(0.0, node.unit, [])
            case tree.MeanArea() if ids:
                mean = float(np.mean([ground.area(patch) for patch in patches])) / units.SQUARE_METRES[node.unit]
                return _Value(mean, node.unit, ids, f"over {len(ids)} outline(s) {scale}")
            case tree.Length() if ids:
                longest, id = max((measure.length(patch, ground), id) for id, patch in zip(ids, patches, strict=True))
                return _Value(longest / units.METRES[node.unit], node.unit, [id], scale)
            case tree.Distance() if ids and (anchors := self._others(node, ids)):
                apart = measure.distance(patches, session.segment(anchors), ground) / units.METRES[node.unit]
                return _Value(apart, node.unit, ids + anchors, f"edge to edge, {scale}")
        return _Value(None, None, [], "there is nothing to measure")

    def _others(self, node: tree.Distance, ids: list[int]) -> list[int]:
        """An object is not its own anchor."""
        ours = set(ids)
        return [id for id in self._members(node.anchor) if id not in ours]

    def _share(self, node: tree.Share) -> _Value:
        session, picture = self._session, self._session.picture
        try:
            ground, unit = session.ground(), "m2"
        except NoScale:
            ground, unit = Ground(np.eye(2)), "pixels"
        ids = self._members(tree.Part(of=node.of, place=node.place) if node.place else node.of)
        area = measure.total_area(session.segment(ids), picture, ground)
        whole = measure.image_area(picture, ground, node.place)
        return _Value(100 * area / whole if whole else None, "%", ids, f"{area:.8g} of {whole:.8g} {unit}")

    def _combined(self, node: tree.Compare | tree.Ratio | tree.More | tree.Greater) -> _Value:
        one = self.value(node.of)
        other = _Value(node.number, None, []) if isinstance(node, tree.Compare) else self.value(node.other)
        if not isinstance(one.value, int | float) or not isinstance(other.value, int | float):
            return _Value(None, None, [], "there is nothing to compare")
        working = f"{one.value:.6g} against {other.value:.6g}"
        if isinstance(node, tree.Ratio):
            return _Value(100 * one.value / other.value if other.value else None, "%", one.chosen, working)
        first, second = steadied(one.value), steadied(other.value)
        if isinstance(node, tree.Greater):
            winner, side = (one, node.of) if first >= second else (other, node.other)
            return _Value("equal" if first == second else " or ".join(tree.targets(side)), None, winner.chosen, working)
        holds = passes(first, node.bound if isinstance(node, tree.Compare) else "over", second)
        return _Value("yes" if holds else "no", None, one.chosen + other.chosen, working)
