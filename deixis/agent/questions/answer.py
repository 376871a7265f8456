"""Answers a question, and records its working. Zero is an answer like any other."""

from typing import Any

import numpy as np
from scipy.special import ndtr

from deixis.agent.plan import Outcome
from deixis.agent.questions import table
from deixis.agent.questions.whole import Groups, WholePicture
from deixis.agent.results.confidence import in_doubt
from deixis.agent.session import Session
from deixis.agent.values.amounts import Answers, Measuring
from deixis.agent.values.evaluation import name_of, numbers, work_out
from deixis.agent.values.scopes import Held
from deixis.agent.values.things import objects
from deixis.arrays import Floats, Ints
from deixis.imagery.areas import Zone, ZoneAnswer
from deixis.notices import Option, warn
from deixis.program import cells, tree, units
from deixis.program.short_forms import in_full
from deixis.program.text import show
from deixis.program.tree import Node, Question
from deixis.tools.overlay.pieces import united
from deixis.trace import steps

_COUNT_SLACK = 0.1  # A large count is taken as right if it is within this share.
_MOST_ROWS = 2000  # The trace lists the values of this many objects.


def answer_question(session: Session, question: Question) -> Outcome:
    """The answer, with what was counted or measured as the chosen objects."""
    session.find_nouns(question)
    work = _Work(session)
    found = work.answers(question)
    answer, chosen = _stored(found), _in_pool(found)
    reason = "" if chosen and answer is not None else work.lacking(found)
    session.recorder.add(steps.Ladder(rung="program", answered=True, reason=reason))
    confidence = session.confidence(work.stability(), chosen) if answer is not None else 0.0
    outcome = Outcome("program", tuple(chosen), confidence, reason, answer, found.unit)
    return outcome if work.rows is None else table.zoned(outcome, work.rows)


def _stored(found: Answers) -> int | float | str | None:
    (cell,) = found.cells()
    return cell if cell is None or type(cell) in (int, float) else cells.as_text(cell)


def _in_pool(found: Answers) -> list[int]:
    return list(dict.fromkeys(found.chosen[found.chosen >= 0].tolist()))


def _asked_in_it(value: tree.ValueOperator) -> Question | None:
    """The question that a value asks of the ground that its object covers, if it is such a value."""
    match value:
        case tree.InIt(metres=None):
            return value.amount
        case tree.NumberOf(link="inside" | "belongs"):
            return tree.CountOf(of=value.anchor)
        case tree.Covered(side="inside", measure="area" | "share"):
            return tree.Area(of=value.anchor, unit="m2") if value.measure == "area" else tree.Share(of=value.anchor)
    return None


class _Work(Measuring):
    """The question on the whole picture, with a step for each part of it.

    Attributes:
        rows: The answer for each object or group, if the question is about each of them.
    """

    def __init__(self, session: Session) -> None:
        self._session, self._whole = session, WholePicture(session)
        super().__init__(session.scenes, self._whole)
        self._count_chances: list[float] = []
        self.rows: list[ZoneAnswer] | None = None

    def answers(self, node: Question) -> Answers:
        full = in_full(node)
        if isinstance(full, tree.Summarise | tree.Grouped):
            for anchor in _anchors_in(full.value):  # The trace then shows them, and the confidence heeds them.
                self._whole.anchors(anchor)
        if isinstance(full, tree.Grouped):
            found = self._grouped(full)
        else:
            listed = isinstance(full, tree.Summarise) and full.summary == "each"
            found = self._listed(full) if listed else super().answers(full)  # type: ignore[arg-type]
        step = steps.Measurement(
            program=show(node), value=_stored(found), unit=found.unit, working=found.working, chosen=_in_pool(found)
        )
        if isinstance(full, tree.Summarise) and found.each is not None and self._session.recorder.pictured:
            step.standings = _standings(full.value.called(name_of), found.unit, *found.each)
        self._session.record_measurement(full, step)
        return found

    def lacking(self, found: Answers) -> str:
        """Why there is no object or no value."""
        if not self._whole.runs:
            return found.working
        nouns = (noun for node, _ in self._whole.runs for noun in tree.nouns(node))
        missing = next((noun for noun in nouns if not self._session.finder.named(noun)), None)
        return f'no "{missing}" was detected' if missing else "nothing satisfies the program"

    def stability(self) -> float:
        """How firmly the least firm of the sets was chosen. An empty one is sure only if nothing can be missing."""
        finder, chances = self._session.finder, list(self._count_chances)
        for node, choice in self._whole.runs:
            sure = all(
                finder.is_complete(noun) and (finder.named(noun) or not finder.routes[noun].match.guess)
                for noun in tree.nouns(node)
            )
            chances.append(choice.stability if choice.chosen else 1.0 if sure else 0.5)
        return min(chances, default=1.0)

    def counts(self, held: Held) -> Floats:
        """A count is right only if few of the doubtful candidates go the other way."""
        ids, ranking = held.things.ids.tolist(), dict(self._whole.runs[-1][1].ranking)
        chances = np.array(list(ranking.values()))
        if doubtful := len(in_doubt(ranking, self._session.pool)):
            warn(
                f"The detector is unsure of {doubtful} of its finds, and what it missed is not counted. ",
                Option("sample"), " has a judge check the count, and gives an interval.",
            )  # fmt: skip
            slack, deviation = max(0.5, _COUNT_SLACK * len(ids)), np.sqrt(np.sum(chances * (1 - chances)))
            edges = (len(ids) + np.array([-slack, slack]) - chances.sum()) / deviation
            self._count_chances.append(float(np.diff(ndtr(edges))[0]))
        self._report_uncounted(self._whole.runs[-1][0], ids)
        return super().counts(held)

    def _report_uncounted(self, node: Node, ids: list[int]) -> None:
        """Warn if a plain count of the user's boxes is lower than their number."""
        session = self._session
        if not isinstance(node, tree.Select) or self._whole.bounded or session.pool.fixed_chances:
            return
        given = session.finder.named(node.noun) if session.finder.routes[node.noun].detector.traits.complete else []
        if (left_out := len(given) - len(ids)) > 0:
            warn(f"The count leaves out {left_out:,} of your boxes, for a low score or for repeating another box.")

    def _listed(self, node: tree.Summarise) -> Answers:
        """The user's features keep the order of their file, and other objects go from left to right."""
        session, things = self._session, self._whole.held(node.of, cut=False).things
        things = things.some(things.ids >= 0)
        own_order = all(row is not None for row in things.rows)
        things = things.some(np.argsort(things.ids) if own_order else np.lexsort(things.bounds.T[::-1]))
        found, unit = work_out(node.value, things, self._site), tree.unit_of(node)
        if (factor := units.factor(node.value.unit, unit) or 1.0) != 1:
            found = numbers(node.value, found) * factor
        each = Answers(found, unit, things.ids)
        answers, labels = each.cells(), [session.pool[id].label for id in things.ids.tolist()]
        zones = [
            Zone(shape, row or {"id": number, "label": label})
            for number, (shape, row, label) in enumerate(zip(things.shapes, things.rows, labels, strict=True), 1)
        ]
        question = _asked_in_it(node.value)
        measured = next((choice.chosen for run, choice in self._whole.runs if question and run == question.of), ())
        about = node if self._site.in_image(node.of) else node.value
        self.rows = table.rows_of(session, zones, answers, unit, about, question, measured)
        if all(answer is None for answer in answers):
            reason = f"they have no {node.value.called(name_of)}" if answers else "there is nothing to measure"
            return Answers(objects([None]), None, things.ids, reason)
        text = answers[0] if len(answers) == 1 else table.as_list(table.names_of(list(things.rows), labels), answers)
        return Answers(
            objects([text]), unit, things.ids, f"for {len(things):,} {name_of(node.of)}", (things.ids, each.numbers)
        )

    def _grouped(self, node: tree.Grouped) -> Answers:
        groups, name = Groups(self._session, self._whole, node), node.value.called(name_of)
        found, members = Measuring(self._site, groups).answers(node.of), groups.members
        shapes = united(members.things.shapes, members.zones, groups.count)
        zones = [Zone(shape, {name: key}) for shape, key in zip(shapes, groups.keys, strict=True)]
        self.rows = table.rows_of(self._session, zones, found.cells(), found.unit, node)
        text = table.as_list(
            [f"no {name}" if key is None else cells.as_text(key) for key in groups.keys], found.cells()
        )
        return Answers(objects([text]), found.unit, members.things.ids, f"by {name}")


def _anchors_in(value: tree.Operator) -> list[Node]:
    """The sets that a value speaks of."""
    found: list[Any] = []
    for _, part in value:
        if isinstance(part, tree.Operator):
            found += [part] if isinstance(part, tree.Sets) else _anchors_in(part)
    return found


def _standings(name: str, unit: str | None, ids: Ints, values: Floats) -> steps.Standings:
    known = np.flatnonzero(~np.isnan(values) & (ids >= 0))
    order = known[np.argsort(-values[known], kind="stable")][:_MOST_ROWS].tolist()
    rows = [steps.Row(id=int(ids[at]), rank=rank, value=float(f"{values[at]:.8g}")) for rank, at in enumerate(order, 1)]
    return steps.Standings(quantity=name, unit=unit, rows=rows, unlisted=len(known) - len(rows))
