"""An operator's field over the frame: how well an object would fit at each cell of a grid."""

from dataclasses import replace

import numpy as np

from deixis.arrays import Floats, Ints
from deixis.geometry import bump, centres, length, sides
from deixis.program import tree
from deixis.program.tree import Node
from deixis.selection.executor import Executor
from deixis.selection.fields.frame import band_field, order_key, place_field
from deixis.selection.fields.relations import between_field, relation_field
from deixis.selection.scene import Scene

CELLS = 32
_TYPICAL = 60  # A field is drawn for an object of the median size of this many.
_ANCHORS = 12
_BAND = 0.04  # The width of an order's field around the winner, as a share of the frame.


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


def field_of(node: Node, scene: Scene, executor: Executor, kept: Ints) -> Floats | None:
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
