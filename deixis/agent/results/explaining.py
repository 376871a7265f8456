"""Adds to the trace's steps what a person needs to check them: ranks, quantities, and the reason for a choice."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from deixis.arrays import Floats, Ints
from deixis.imagery.ground import Ground, NoScale
from deixis.imagery.patch import Patch
from deixis.imagery.picture import Picture
from deixis.imagery.shape import geometries_of
from deixis.objects.pool import Pool
from deixis.program import tree, units
from deixis.program.reading import sentence
from deixis.program.text import show
from deixis.program.tree import Node, Program
from deixis.selection.applied import Applied
from deixis.selection.executor import Executor
from deixis.selection.reasons.accounts import Accounts
from deixis.selection.reasons.deciding import reasons_for
from deixis.selection.reasons.field_grid import field_of
from deixis.selection.reasons.quantities import DecidingQuantity, distance_from, noun_of
from deixis.selection.reasons.ruler import Ruler
from deixis.selection.scene import Scene
from deixis.selection.search import Choice
from deixis.tools import measure
from deixis.trace import steps
from deixis.trace.paths import path_of, paths_within
from deixis.trace.recorder import Recorder
from deixis.trace.sentences import standings
from deixis.trace.sentences.why import why
from deixis.trace.wording import amount, counted

_UNITS = units.METRES | units.SQUARE_METRES
_ZONES_SHOWN = 30  # A choice that is made in each zone shows the ranks in this many of them.
_ANCHOR_BYTES = 200_000  # The room for the outlines of one operator's anchors.


def packed(values: Floats) -> str:
    """Values from 0 to 1 as two hex digits each."""
    return str((255 * values.clip(0, 1)).round().astype(np.uint8).tobytes().hex())


class Explainer:
    """It draws no outline of its own, so explaining never runs a model.

    Args:
        drawn: Gives a candidate's outline, if it has one yet.
        named: Gives the ids that a noun names on the whole picture, whatever the area of interest.
    """

    def __init__(
        self, picture: Picture, ground: Callable[[], Ground], pool: Pool, drawn: Callable[[int], Patch | None],
        recorder: Recorder, named: Callable[[str], Sequence[int]],
    ) -> None:  # fmt: skip
        self._picture, self._ground, self._pool, self._drawn = picture, ground, pool, drawn
        self._recorder, self._named = recorder, named
        self._runs: dict[Node, steps.Execute] = {}
        self._measured: dict[Program, steps.Measurement] = {}

    def _ruler(self) -> Ruler:
        ground = None
        with contextlib.suppress(NoScale):
            ground = self._ground()

        def size(id: int, dimension: str) -> float:
            patch = self._drawn(id)
            return np.nan if patch is None else measure.DIMENSIONS[dimension](patch, ground or Ground(np.eye(2)))

        ruler = Ruler(ground, self._picture.frame, self._outlines, size)
        if ground:
            self._recorder.trace.pixel_metres = float(ruler.steps[0])
        return ruler

    def _outlines(self, ids: Ints) -> Any:
        shapes = np.full(len(ids), None, object)
        drawn = {at: patch for at, patch in enumerate(map(self._drawn, ids.tolist())) if patch is not None}
        shapes[list(drawn)] = geometries_of(list(drawn.values()))
        return shapes

    def execution(self, step: steps.Execute, program: Node, scene: Scene, choice: Choice) -> None:
        """Explain each operator of a program that has been run."""
        self._runs[program], ruler = step, self._ruler()
        if choice.applied is not None:
            self._explain(step, choice, choice.applied, Accounts(scene, ruler))
        absent = [noun for noun in tree.nouns(program) if not scene.named[noun].any()]
        lacking = [noun for noun in tree.targets(program) if noun in absent]
        unfound = lacking if lacking == tree.targets(program) else absent
        outside = self._outside(program, scene)
        step.outside, many = outside[: standings.MOST_ROWS], counted(len(outside), noun_of(program))
        if unfound and not choice.chosen:
            step.why = f"No {' or '.join(unfound)} was found{' in the area of interest' * bool(outside)}."
        if outside:
            area = "it" if unfound and not choice.chosen else "the area of interest"
            step.why += f" {many} {'lies' if len(outside) == 1 else 'lie'} outside {area}."

    def _outside(self, program: Node, scene: Scene) -> list[int]:
        """The objects that the area of interest leaves out. A region is cut to it instead, so it has none."""
        found: set[int] = set()
        for noun in tree.targets(program):
            everywhere, inside = set(self._named(noun)), set(scene.source[scene.named[noun] > 0].tolist())
            found |= everywhere - inside if inside <= everywhere else set()
        return sorted(found.intersection(scene.source[scene.presence >= 0.5].tolist()))

    def _explain(self, step: steps.Execute, choice: Choice, root: Applied, accounts: Accounts) -> None:
        scene, reasons = accounts.scene, reasons_for(choice, accounts)
        deciding = {id(reason.account.applied): reason.account for reason in reasons}
        executor = Executor(root.node, scene)
        operators = list(_with_anchors(root, executor))
        for applied in operators:
            account = deciding.get(id(applied)) or accounts.of(applied)
            step.nodes.append(node := standings.of_an_operator(account, scene))
            if (field := field_of(applied.node, scene, executor, np.flatnonzero(account.holds))) is not None:
                node.field = packed(field / max(field.max(), 1e-300))
            if isinstance(applied.node, tree.Part) and node.standings:
                node.standings.guide = path_of(measure.region_of(applied.node.place, self._picture))
            self._outline_anchors(node.standings)
        step.why = why(reasons, choice, scene)
        step.decider = next(at for at, applied in enumerate(operators) if applied is reasons[0].account.applied)

    def in_zones(self, program: Node, choices: Sequence[Choice | None]) -> float:
        """Record the run of a program that chose in each zone on its own, and give the stability of the least firm.

        A zone with no candidates has no choice.
        """
        made, ruler = [each for each in choices if each and each.chosen], self._ruler()
        chosen = list(dict.fromkeys(id for each in made for id in each.chosen))
        stability = round(min((each.stability for each in made), default=0.0), 4)
        step = steps.Execute(program=show(program), chosen=chosen, ranking=[], stability=stability, contexts=1)
        answered = [at for at, each in enumerate(choices) if each and each.chosen]
        for zone, choice in zip(answered[:_ZONES_SHOWN] if self._recorder.pictured else (), made, strict=False):
            if choice.applied is None or choice.scene is None:
                continue
            accounts = Accounts(choice.scene, ruler)
            if not step.nodes:
                self._explain(step, choice, choice.applied, accounts)
            elif shown := step.nodes[step.decider].standings:
                account = reasons_for(choice, accounts)[0].account
                same = [each for each in account.quantities if each.name == shown.quantity]
                standings.extend(shown, replace(account, quantities=tuple(same)), choice.scene)
            for row in (row for node in step.nodes if node.standings for row in node.standings.rows):
                row.zone = zone if row.zone is None else row.zone
        for node in step.nodes:
            node.field = None  # It would be that of one zone alone.
        some = f"{len(made):,} of the {len(choices):,}" if len(made) < len(choices) else "each"
        first = f"{step.why[:1].lower()}{step.why[1:]}"
        if len(choices) == 1:
            step.why = f"In the zone, {first}" if first else "The zone holds no such object."
        else:
            verb = "have" if 1 < len(made) < len(choices) else "has"
            step.why = f"The choice was made in each zone on its own, and {some if made else 'none'} {verb} an answer."
            step.why += f" In {'the first of those' if len(made) > 1 else 'that one'}, {first}" if first else ""
        self._recorder.add(step)
        return stability

    def measurement(self, step: steps.Measurement, question: Program) -> None:
        """Say what a question's value rests on, and list the value of each object that it measured."""
        self._measured[question], ids = step, np.array(step.chosen, int)
        if step.standings is None and len(ids) and step.value is not None:
            step.standings = self._sizes(question, ids)
            self._outline_anchors(step.standings)
        parts = list(tree.children(question).values())
        values = [
            (sentence(part)[:-1], "unknown" if found.value is None else amount(found.value, found.unit))
            for part in parts
            if (found := self._measured.get(part))
        ]
        if len(values) == 2:
            (one, first), (other, second) = values
            step.why = f"{one} is {first}, and {other[0].lower()}{other[1:]} is {second}."
        elif isinstance(question, tree.Distance) and step.standings and step.standings.rows:
            step.why = f"The answer is the least {step.standings.quantity}, along the line that is drawn."
        else:
            step.why = " ".join(dict.fromkeys(filter(None, map(self._why, parts))))
            run = self._runs.get(tree.as_measured(parts[0])) if isinstance(parts[0], tree.Sets) else None
            if self._recorder.trace.aoi and run and set(run.chosen) != set(step.chosen):
                verb = "reaches" if len(ids) < 2 else "reach"
                step.why += f" Of those, {len(ids) or 'none'} {verb} into the area of interest"
                step.why += ", and only what lies in it was measured." if len(ids) else "."

    def _why(self, part: Program) -> str:
        if isinstance(part, tree.QuestionOperator):
            return self._measured[part].why if part in self._measured else ""
        return run.why if (run := self._runs.get(tree.as_measured(part))) else ""

    def _sizes(self, question: Program, ids: Ints) -> steps.Standings | None:
        ruler = self._ruler()
        if isinstance(question, tree.Distance):
            anchors = np.setdiff1d(np.intersect1d(ids, self._members(question.anchor)), self._members(question.of))
            ids = np.setdiff1d(ids, anchors)
            ours, theirs = (ruler.shapes(some, self._pool.boxes(some.tolist()))[0] for some in (ids, anchors))
            lines = ruler.to_nearest(ours, theirs, np.full(len(ids), -1))[0]
            name, values = distance_from(question.anchor, len(anchors)), ruler.lengths(lines) / _UNITS[question.unit]
            return standings.of_values(DecidingQuantity(name, question.unit, values, lines=lines), ids, anchors)
        if not isinstance(question, tree.Area | tree.Rate | tree.Share):
            return None
        unit = getattr(question, "unit", None)
        values = np.array([ruler.size(id, "area") for id in ids.tolist()]) / _UNITS.get(unit or "", 1.0)
        return standings.of_values(DecidingQuantity("area", unit or f"{ruler.unit}2", values, more=True), ids, ids[:0])

    def _members(self, node: Node) -> Ints:
        run = self._runs.get(tree.as_measured(node))
        return np.array(run.chosen if run else (), int)

    def _outline_anchors(self, table: steps.Standings | None) -> None:
        if table and table.anchors:
            paths, _ = paths_within(self._outlines(np.array(table.anchors)), _ANCHOR_BYTES)
            table.anchor_outlines = {id: path for id, path in zip(table.anchors, paths, strict=True) if path}


def _with_anchors(applied: Applied, executor: Executor) -> Iterator[Applied]:
    """The record of each operator, in the order of `tree.walk`. Those of anchors are run again, only to be shown."""
    yield applied
    for name, child in tree.subsets(applied.node).items():
        below = getattr(applied, name, None) or executor.run(child, executor.scene.presence[None])
        yield from _with_anchors(below, executor)
