"""Answers a question, and records its working. Zero is an answer like any other."""

import numpy as np
import shapely
from scipy.special import ndtr

from deixis.agent.confidence import DOUBTFUL, in_doubt
from deixis.agent.plan import Outcome
from deixis.agent.questions import zones
from deixis.agent.questions.measuring import Measuring, Value
from deixis.agent.questions.scopes import Whole
from deixis.agent.session import Session
from deixis.imagery.areas import ZoneAnswer
from deixis.imagery.shape import geometries_of
from deixis.notices import warn
from deixis.program import tree
from deixis.program.text import show
from deixis.program.tree import Node, Question
from deixis.selection.relations import relation_field
from deixis.trace import steps

_COUNT_SLACK = 0.1  # A large count is taken as right if it is within this share.


def answer_question(session: Session, question: Question) -> Outcome:
    """The answer, with what was counted or measured as the chosen objects."""
    work = _Work(session)
    found = work.value(question)
    reason = "" if found.chosen and found.value is not None else work.lacking(found)
    session.recorder.add(steps.Ladder(rung="program", answered=True, reason=reason))
    confidence = session.confidence(work.stability(), found.chosen) if found.value is not None else 0.0
    outcome = Outcome("program", tuple(dict.fromkeys(found.chosen)), confidence, reason, found.rounded, found.unit)
    return outcome if work.answers is None else zones.zoned(outcome, work.answers)


class _Work(Measuring):
    """The question on the whole picture, with a step for each part of it.

    Attributes:
        answers: The answer for each anchor, if the question is about each of them.
    """

    def __init__(self, session: Session) -> None:
        self._whole = Whole(session)
        super().__init__(session, self._whole, self._whole.anywhere)
        self._count_chances: list[float] = []
        self.answers: list[ZoneAnswer] | None = None

    def value(self, node: Question) -> Value:
        found = self._each(node) if isinstance(node, tree.CountEach | tree.Each) else super().value(node)
        step = steps.Measurement(
            program=show(node), value=found.rounded, unit=found.unit, working=found.working, chosen=found.chosen
        )
        self._session.record_measurement(node, step)
        return found

    def lacking(self, found: Value) -> str:
        """Why there is no object or no value."""
        if not self._whole.runs:
            return found.working
        nouns = (noun for node, _ in self._whole.runs for noun in tree.nouns(node))
        missing = next((noun for noun in nouns if not self._session.finder.named(noun)), None)
        return f'no "{missing}" was detected' if missing else "nothing satisfies the program"

    def stability(self) -> float:
        """How firmly the least firm of the sets was chosen. An empty one is sure only if nothing can be missing."""
        routes, chances = self._session.finder.routes, list(self._count_chances)
        for node, choice in self._whole.runs:
            found = [(routes[noun], self._session.finder.named(noun)) for noun in tree.nouns(node)]
            sure = all(route.detector.traits.complete and (ids or not route.match.guess) for route, ids in found)
            chances.append(choice.stability if choice.chosen else 1.0 if sure else 0.5)
        return min(chances, default=1.0)

    def count(self, ids: list[int]) -> int:
        """A count is right only if few of the doubtful candidates go the other way."""
        ranking = dict(self._whole.runs[-1][1].ranking)
        chances = np.array(list(ranking.values()))
        if doubtful := len(in_doubt(ranking, self._session.pool)):
            low, high = np.sum(chances >= 0.5 + DOUBTFUL), np.sum(chances > 0.5 - DOUBTFUL)
            warn(f"The detector is unsure of {doubtful} of its finds, so the count could be from {low} to {high}.")
            slack, deviation = max(0.5, _COUNT_SLACK * len(ids)), np.sqrt(np.sum(chances * (1 - chances)))
            edges = (len(ids) + np.array([-slack, slack]) - chances.sum()) / deviation
            self._count_chances.append(float(np.diff(ndtr(edges))[0]))
        self._report_uncounted(self._whole.runs[-1][0], ids)
        return len(ids)

    def _report_uncounted(self, node: Node, ids: list[int]) -> None:
        """Warn if a plain count of the user's boxes is lower than their number."""
        session = self._session
        if not isinstance(node, tree.Select) or self._whole.region is not None or session.pool.fixed_chances:
            return
        given = session.finder.named(node.noun) if session.finder.routes[node.noun].detector.traits.complete else []
        if (left_out := len(given) - len(ids)) > 0:
            warn(f"The count leaves out {left_out:,} of your boxes, for a low score or for repeating another box.")

    def _each(self, node: tree.CountEach | tree.Each) -> Value:
        """The values are listed in the order of the answer's objects, which are the anchors, from left to right."""
        session = self._session
        anchors = sorted(self._whole.members(node.anchor, cut=False).ids)
        places, outlines = zones.zones_of(session, anchors), (session.pool[id].outline for id in anchors)
        given = all(patch and patch.geometry is not None and patch.geometry.area for patch in outlines)
        if isinstance(node, tree.Each) or (given and node.relation in ("inside", "belongs")):
            question = node.of if isinstance(node, tree.Each) else tree.CountOf(of=node.of)
            self.value(question)  # The trace then shows the objects, and the confidence heeds them.
            self.answers = zones.answer_in_each(session, question, places)
        else:
            counts = self._counts_by_fit(node, anchors)
            self.answers = [ZoneAnswer(zone, count, "count") for zone, count in zip(places, counts, strict=True)]
        by_id, order = dict(zip(anchors, self.answers, strict=True)), session.pool.left_to_right(anchors)
        values = (by_id[id].answer for id in order)
        listed = ", ".join(
            f"{value:.6g}" if isinstance(value, float) else "none" if value is None else str(value) for value in values
        )
        return Value(listed or None, self.answers[0].unit if anchors else "count", order, "from left to right")

    def _counts_by_fit(self, node: tree.CountEach, anchors: list[int]) -> list[int]:
        """Each object is counted once, with the anchor that it fits best."""
        session, related = self._session, tree.Relate(of=node.of, relation=node.relation, anchor=node.anchor)
        members = self._whole.members(related, cut=False).ids
        if not members or not anchors:
            return [0] * len(anchors)
        if all(session.pool[id].traits.final_outlines for id in anchors):
            ours, theirs = (geometries_of(session.segment(ids)) for ids in (members, anchors))
            best = shapely.STRtree(theirs).query_nearest(ours, all_matches=False)[1]
        else:
            scene, theirs = session.scene(related), session.pool.boxes(anchors)
            best = [
                relation_field(scene, node.relation, box, theirs).fit.argmax() for box in session.pool.boxes(members)
            ]
        return [int(count) for count in np.bincount(best, minlength=len(anchors))]
