"""Adds to the trace's steps what a person needs to check them: ranks, quantities, and a sentence on the choice."""

import contextlib
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np

from deixis.arrays import Floats, Ints
from deixis.imagery.ground import Ground, NoScale
from deixis.imagery.patch import Patch
from deixis.imagery.picture import Picture
from deixis.objects.pool import Pool
from deixis.program import tree, units
from deixis.program.tree import Node, Program
from deixis.selection.explain import Account, explain
from deixis.selection.quantities import Quantity, distance_from, noun_of
from deixis.selection.ruler import Ruler
from deixis.selection.scene import Scene
from deixis.selection.search import Choice
from deixis.tools import measure
from deixis.trace import steps
from deixis.trace.paths import outlines_of, path_of, shape_of
from deixis.trace.why import why
from deixis.trace.wording import plural

_SCORED = 60
_MOST_ROWS, _MOST_MISSES = 2000, 200  # A long table keeps its first rows, and the first of those that were left out.
_RANKED_BY_FIT = tree.At | tree.Is | tree.Relate | tree.Between | tree.Across | tree.Take | tree.And | tree.Or
_UNITS = units.METRES | units.SQUARE_METRES


def packed(values: Floats) -> str:
    """Values from 0 to 1 as two hex digits each."""
    return str((255 * values.clip(0, 1)).round().astype(np.uint8).tobytes().hex())


class Explainer:
    """It draws no outline of its own, so explaining never runs a model."""

    def __init__(
        self, picture: Picture, ground: Callable[[], Ground], pool: Pool, drawn: Callable[[int], Patch | None]
    ) -> None:
        self._picture, self._ground, self._pool, self._drawn = picture, ground, pool, drawn
        self._chosen: dict[Node, Sequence[int]] = {}

    def _ruler(self, *, centres: bool) -> Ruler:
        ground = None
        with contextlib.suppress(NoScale):
            ground = self._ground()

        def outline(id: int) -> Any:
            return None if (patch := self._drawn(id)) is None else shape_of(patch, centres=centres)

        def size(id: int, dimension: str) -> float:
            patch = self._drawn(id)
            return np.nan if patch is None else measure.DIMENSIONS[dimension](patch, ground or Ground(np.eye(2)))

        return Ruler(ground, self._picture.frame, cache(outline), size)

    def execution(self, step: steps.Execute, program: Node, scene: Scene, choice: Choice) -> None:
        """Explain each operator of a program that has been run."""
        self._chosen[program] = choice.chosen
        given = scene.shapes is not None and (scene.shapes.exact & ~scene.shapes.traced).any()
        accounts = explain(program, scene, self._ruler(centres=not given))  # Among masks, a reach is between centres.
        step.nodes = [_node(account, scene) for account in accounts]
        for node, account in zip(step.nodes, accounts, strict=True):
            self._outline_anchors(node.standings)
            if isinstance(account.node, tree.Part) and node.standings:
                node.standings.guide = path_of(measure.region_of(account.node.place, self._picture))
        absent = [noun for noun in tree.nouns(program) if not scene.named[noun].any()]
        lacking = [noun for noun in tree.targets(program) if noun in absent]
        unfound = lacking if lacking == tree.targets(program) else absent
        step.why, step.decider = why(accounts, choice, [] if choice.chosen else unfound)

    def measurement(self, step: steps.Measurement, question: Program) -> None:
        """List the value of each object that a question measured."""
        ids = np.array(step.chosen, int)
        if not len(ids) or step.value is None:
            return
        if isinstance(question, tree.CountEach | tree.Each):
            if len(listed := str(step.value).replace("none", "nan").split(", ")) != len(ids):
                return
            name = "count" if isinstance(question, tree.CountEach) else question.of.op.replace("_", " ")
            quantity = Quantity(f"{name} of {plural(noun_of(question))}", step.unit, np.array(listed, float))
        elif isinstance(question, tree.Distance):
            anchors = np.setdiff1d(np.intersect1d(ids, self._members(question.anchor)), self._members(question.of))
            quantity = self._distances(ids := np.setdiff1d(ids, anchors), anchors, question)
        elif isinstance(question, tree.Area | tree.MeanArea | tree.Rate | tree.Share | tree.Length | tree.Statistic):
            if len(ids) == 1 and ids[0] in (rivals := self._members(question.of)):  # It may be the longest of many.
                ids = rivals
            ruler, unit = self._ruler(centres=False), getattr(question, "unit", None)
            dimension = getattr(question, "dimension", "length" if isinstance(question, tree.Length) else "area")
            values = np.array([ruler.size(id, dimension) for id in ids.tolist()])
            quantity = Quantity(dimension, unit or f"{ruler.unit}2", values / _UNITS.get(unit or "", 1.0))
        else:
            return
        order = np.argsort(quantity.values * (1 if isinstance(question, tree.Distance) else -1), kind="stable")
        rows = [_row(quantity, int(ids[at]), at, rank=rank) for rank, at in enumerate(order[:_MOST_ROWS].tolist(), 1)]
        step.standings = _standings(quantity, rows, len(ids), quantity.anchors)
        self._outline_anchors(step.standings)

    def _members(self, node: Node) -> Ints:
        return np.array(self._chosen.get(tree.as_measured(node), ()), int)

    def _outline_anchors(self, standings: steps.Standings | None) -> None:
        if standings:
            drawn = {id: patch for id in standings.anchors if (patch := self._drawn(id))}
            standings.anchor_outlines = dict(zip(drawn, outlines_of(list(drawn.values())), strict=True))

    def _distances(self, ids: Ints, anchors: Ints, question: tree.Distance) -> Quantity:
        ruler = self._ruler(centres=False)
        ours, theirs = (ruler.shapes(some, self._pool.boxes(some.tolist()))[0] for some in (ids, anchors))
        lines = ruler.to_nearest(ours, theirs, np.full(len(ids), -1))[0]
        name, values = distance_from(question.anchor, len(anchors)), ruler.lengths(lines)
        return Quantity(name, question.unit, values / _UNITS[question.unit], lines, anchors=anchors)


def _row(quantity: Quantity | None, id: int, at: int, **standing: Any) -> steps.Row:
    row = steps.Row(id=id, **standing)
    if quantity is not None and np.isfinite(quantity.values[at]):
        row.value = float(f"{quantity.values[at]:.8g}")
        row.rough = quantity.rough is not None and bool(quantity.rough[at])
        if quantity.lines is not None and np.isfinite(quantity.lines[at]).all():
            row.line = tuple(quantity.lines[at].round(1).tolist())
    return row


def _standings(quantity: Quantity | None, rows: list[steps.Row], total: int, anchors: Ints) -> steps.Standings:
    found = steps.Standings(rows=rows, unlisted=total - len(rows), anchors=anchors[:_MOST_ROWS].tolist())
    if quantity is not None:
        found.quantity, found.unit = quantity.name, quantity.unit
        found.guide = None if quantity.guide is None or quantity.guide.is_empty else path_of(quantity.guide)
    return found


def _node(account: Account, scene: Scene) -> steps.NodeScores:
    order, quantity, field = account.order, account.quantity, account.field
    best = [at for at in np.lexsort((-account.score, -account.member.round(1)))[:_SCORED] if account.score[at] > 0]
    if len(order) > _MOST_ROWS:
        holds = account.holds[order]
        wanted = np.where(holds, np.cumsum(holds) <= _MOST_ROWS - _MOST_MISSES, np.cumsum(~holds) <= _MOST_MISSES)
        order = order[np.sort(np.argsort(~wanted, kind="stable")[:_MOST_ROWS])]
    by_fit = isinstance(account.node, _RANKED_BY_FIT)
    rows = [
        _row(
            quantity, int(account.ids[at]), at, rank=int(account.ranks[at]) or None, kept=bool(account.holds[at]),
            fit=round(float(account.score[at]), 3) if by_fit else None,
        )
        for at in order.tolist()
    ]  # fmt: skip
    return steps.NodeScores(
        scores=[(account.ids[at], round(account.member[at], 3), round(account.score[at], 3)) for at in best],
        field=None if field is None else packed(field / max(field.max(), 1e-300)),
        standings=_standings(quantity, rows, len(account.ids), scene.source[quantity.anchors if quantity else []]),
    )
