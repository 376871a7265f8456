"""Answers a question by measuring masks. No model gives a number, and zero is an answer like any other."""

from dataclasses import dataclass

import numpy as np

from deixis.agent.plan import Outcome
from deixis.agent.session import Session
from deixis.imagery.ground import Ground, NoScale
from deixis.program import tree, units
from deixis.program.text import show
from deixis.program.tree import Node, Question
from deixis.tools import measure
from deixis.tools.measure import passes, steadied
from deixis.trace import steps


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
    confidence = session.confidence(min(work.stabilities, default=1.0))
    return Outcome("program", tuple(dict.fromkeys(found.chosen)), confidence, reason, _rounded(found.value), found.unit)


def _rounded(value: float | str | None) -> int | float | str | None:
    return float(f"{value:.8g}") if isinstance(value, float) else value


class _Work:
    def __init__(self, session: Session) -> None:
        self._session = session
        self.stabilities: list[float] = []
        self.lacking = ""

    def value(self, node: Question) -> _Value:
        if isinstance(node, tree.Compare | tree.Ratio | tree.More | tree.Greater):
            found = self._combined(node)
        elif isinstance(node, tree.Share):
            found = self._share(node)
        else:
            found = self._measured(node, self._members(node.of))
        self._session.recorder.add(
            steps.Measurement(
                program=show(node),
                value=_rounded(found.value),
                unit=found.unit,
                working=found.working,
                chosen=found.chosen,
            )
        )
        return found

    def _members(self, node: Node) -> list[int]:
        """What was not found is looked for once more, harder, as the ladder does."""
        session = self._session
        for noun in tree.nouns(node):
            if not (session.detect(noun) or session.detect(noun, "thorough")):
                self.lacking = self.lacking or f'no "{noun}" was detected'
        choice = session.execute(tree.as_group(node))
        sure = all(session.finder.routes[noun].detector.traits.complete for noun in tree.nouns(node))
        self.stabilities.append(choice.stability if choice.chosen else 1.0 if sure else 0.5)
        return list(choice.chosen)

    def _measured(self, node: Question, ids: list[int]) -> _Value:
        session, picture = self._session, self._session.picture
        match node:
            case tree.CountOf():
                return _Value(len(ids), "count", ids)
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
