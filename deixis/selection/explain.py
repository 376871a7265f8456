"""What each operator of a program made of the candidates, and its field over the frame, for the trace."""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from deixis.arrays import Floats, Ints, Mask
from deixis.geometry import bump, centres, length, sides
from deixis.program import tree
from deixis.program.tree import Node
from deixis.selection.executor import SATISFIED, Executor, Value
from deixis.selection.fields import band_field, order_key, place_field
from deixis.selection.quantities import Quantities, Quantity
from deixis.selection.relations import between_field, relation_field
from deixis.selection.ruler import Ruler
from deixis.selection.scene import Scene

CELLS = 32
_TYPICAL = 60  # A field is drawn for an object of the median size of this many.
_ANCHORS = 12
_BAND = 0.04  # The width of an order's field around the winner, as a share of the frame.
_COMBINING = tree.All | tree.Take | tree.And | tree.Or | tree.Not
_FILTERS = tree.Within | tree.Beyond | tree.Sized | tree.Band | tree.Line | tree.Tally


@dataclass(frozen=True)
class Account:
    """One operator's candidates. Each array has an entry for every candidate that the operator could have kept.

    Attributes:
        among: Their indices in the scene, and `ids` their ids.
        order: The entries from the first in rank to the last. Those without a rank come at the end.
        ranks: From 1, and 0 for those that did not reach this operator. Equals in an order share a rank.
        member: How far each is in the operator's set, and `holds` whether it counts as being in it.
        score: Its score so far, as a share of the best; and `fit` the factor that this operator gave it.
    """

    node: Node
    among: Ints
    ids: Ints
    order: Ints
    ranks: Ints
    member: Floats
    holds: Mask
    score: Floats
    fit: Floats
    quantity: Quantity | None
    field: Floats | None


def explain(program: Node, scene: Scene, ruler: Ruler) -> list[Account]:
    """An account of each node of `tree.walk`."""
    return _Explainer(program, scene, ruler).accounts(program, strict=False) if len(scene) else []


class _Explainer:
    def __init__(self, program: Node, scene: Scene, ruler: Ruler) -> None:
        self._scene, self._ruler, self._executor, self._real = (
            scene,
            ruler,
            Executor(program, scene),
            scene.presence[None],
        )
        self._run = cache(lambda node, strict: self._executor.run(node, self._real, strict))

    def accounts(self, node: Node, strict: bool) -> list[Account]:
        inner = isinstance(node, tree.All | tree.Not) or (
            strict and not isinstance(node, tree.Nth | tree.First | tree.Take)
        )
        below = [
            account
            for name, child in tree.subsets(node).items()
            for account in self.accounts(child, inner and (name == "of" or isinstance(node, tree.And | tree.Or)))
        ]
        return [self._account(node, strict, inner, below[0] if below else None), *below]

    def _population(self, node: Node) -> Mask:
        if isinstance(node, tree.Select):
            return self._scene.named[node.noun] > 0
        if isinstance(node, tree.Cutting):
            return self._scene.measured[node] > 0
        return self._population(node.of) | (isinstance(node, tree.Or) and self._population(node.other))

    def _account(self, node: Node, strict: bool, inner: bool, of: Account | None) -> Account:
        among, value = np.flatnonzero(self._population(node)), self._run(node, strict)
        given = value
        if not isinstance(node, tree.Select | tree.Cutting | tree.Or):
            given = self._run(node.of, inner)
        member, score = value.member[0, among], value.score[0, among]
        fit, holds = score / np.maximum(given.score[0, among], 1e-300), member >= 0.5
        quantity = Quantities(self._executor, self._ruler, among).of(node) if len(among) else None
        combines = isinstance(node, _COMBINING) and of is not None and len(of.among) == len(among)
        if isinstance(node, tree.Nth | tree.First) and len(among):
            order, ranks, holds = self._counted(node, among, given, member)
        else:
            reached = given.member[0, among] >= min(0.5, given.member.max() / 2 + 1e-9)
            if combines and of:
                quantity, reached = of.quantity, of.ranks > 0
            by_fit = strict or isinstance(node, _FILTERS | tree.All | tree.Not)
            if combines and of and by_fit:
                keys = [np.argsort(of.order) * (-1 if isinstance(node, tree.Not) else 1)]
            else:
                keys = [_by_quantity(node, quantity, holds), -(fit if by_fit else score).round(9)]
            order = np.lexsort((*keys, ~holds & by_fit, ~(reached := reached | holds)))
            ranks = (np.argsort(order) + 1) * reached
        share = score / max(score.max(initial=0.0), 1e-300)
        field = _field(node, self._scene, self._executor, among[holds])
        return Account(node, among, self._scene.source[among], order, ranks, member, holds, share, fit, quantity, field)

    def _counted(
        self, node: tree.Nth | tree.First, among: Ints, given: Value, member: Floats
    ) -> tuple[Ints, Ints, Mask]:
        """The order as it was counted. A doubtful candidate has a rank only if the winner is as doubtful."""
        key, counted = (each[0] for each in self._executor.order_keys(node, given.member[:, among], among, self._real))
        winner = (np.arange(len(among)) == member.argmax()) & (member >= SATISFIED)
        ranked = counted >= counted[winner].min(initial=0.5)
        key = np.where(ranked, key, np.inf).round(6)
        holds = winner if isinstance(node, tree.Nth) else member >= 0.5
        return np.lexsort((key, ~ranked)), (np.searchsorted(np.sort(key), key) + 1) * ranked, holds


def _by_quantity(node: Node, quantity: Quantity | None, holds: Mask) -> Floats:
    """What orders candidates that fit alike: those kept by their quantity, and the rest by how nearly they were."""
    if quantity is None:
        return np.zeros(len(holds))
    falling = isinstance(node, tree.Beyond | tree.Select | tree.Cutting)
    falling |= isinstance(node, tree.Sized | tree.Tally) and node.bound in ("over", "at_least", "most")
    values = quantity.values * (-1 if falling else 1)
    if not len(kept := values[holds & np.isfinite(values)]):
        return values
    return np.where(holds, values, np.maximum(kept.min() - values, values - kept.max()))


def probes(scene: Scene, extent: Floats, cells: int = CELLS) -> Scene:
    """A scene with an object of this size on each cell of a grid."""
    steps = (np.arange(cells) + 0.5) / cells
    points = np.stack(np.meshgrid(steps, steps), axis=-1).reshape(-1, 2) * scene.size_wh
    return replace(
        scene,
        xyxy=np.concatenate([points - extent / 2, points + extent / 2], axis=1),
        filled=None,
        outlined=None,
        shapes=None,
        fixed_chances=None,
    )


def _field(node: Node, scene: Scene, executor: Executor, kept: Ints) -> Floats | None:
    """How an object would fit at each cell. That of an order is brightest level with the objects that it `kept`."""

    def best(of: Node, count: int) -> Floats:
        score = executor.run(of, scene.presence[None]).score[0]
        order = np.argsort(-score, kind="stable")[:count]
        return np.asarray(scene.xyxy[order[score[order] > (0 if isinstance(of, tree.Select) else score.max() / 2)]])

    if not isinstance(node, tree.At | tree.Band | tree.Relate | tree.Between | tree.Nth | tree.First):
        return None
    if not len(targets := best(node.of, _TYPICAL)):
        return None
    grid = probes(scene, np.median(sides(targets), axis=0))
    if isinstance(node, tree.At):
        return place_field(grid, node.place).fit
    if isinstance(node, tree.Band):
        return band_field(grid, node.side, node.start, node.stop).fit
    if isinstance(node, tree.Nth | tree.First) and node.anchor is None:
        if node.order in (*tree.SIZE_ORDERS, "front", "back", "edge", "corner"):
            return None
        return _level(node, scene, order_key(grid, node.order), order_key(scene, node.order)[kept])
    if scene.shapes is not None:  # A relation may then go by shape, and the field of a box would mislead.
        return None
    if node.anchor is None or not len(anchors := best(node.anchor, _ANCHORS)):
        return None
    if isinstance(node, tree.Relate):
        sized = node.relation.endswith(("larger", "smaller", "same_size"))
        return None if sized else relation_field(scene, node.relation, grid.xyxy[:, None], anchors).fit.max(axis=1)
    if isinstance(node, tree.Between):
        others = best(node.other, _ANCHORS)
        fit = between_field(grid.xyxy[:, None, None], anchors[:, None], others).fit
        return np.asarray((fit * (anchors[:, None] != others).any(axis=2)).max(axis=(1, 2), initial=0))
    if node.order not in ("nearest", "farthest"):
        return None
    cells, ours = (
        length(centres(boxes[:, None]) - centres(anchors)).min(axis=1) * (1 if node.order == "nearest" else -1)
        for boxes in (grid.xyxy, scene.xyxy[kept])
    )
    return _level(node, scene, cells, ours)


def _level(node: tree.Nth | tree.First, scene: Scene, cells: Floats, kept: Floats) -> Floats | None:
    if not len(kept):
        return None
    beyond = cells - kept.max()
    earlier_too = isinstance(node, tree.First) or node.n == 1
    return bump((np.maximum(beyond, 0) if earlier_too else beyond) / (_BAND * max(scene.size_wh)))
