"""What each operator of a program made of the candidates, and its field over the frame, for the trace."""

from dataclasses import replace

import numpy as np

from deixis.arrays import Floats
from deixis.geometry import centres, length, sides
from deixis.program import tree
from deixis.program.tree import Node
from deixis.selection.executor import Executor
from deixis.selection.fields import band_field, order_key, place_field
from deixis.selection.relations import between_field, relation_field
from deixis.selection.scene import Scene

CELLS = 32
_LISTED = 60
_ANCHORS = 12


def explain(program: Node, scene: Scene) -> list[tuple[list[tuple[int, float, float]], str | None]]:
    """For each node of `tree.walk`: (id, membership, relative score) of its best, and its field if it has one."""
    if not len(scene):
        return []
    executor, explained = Executor(program, scene), []

    def visit(node: Node, strict: bool) -> None:
        value = executor.run(node, scene.presence[None], strict)
        member, score = value.member[0], value.score[0] / max(value.score.max(), 1e-300)
        best = [index for index in np.lexsort((-score, -member.round(1)))[:_LISTED] if score[index] > 0]
        rows = [(int(scene.source[i]), round(float(member[i]), 3), round(float(score[i]), 3)) for i in best]
        fit = _field(node, scene, executor)
        explained.append((rows, None if fit is None else _packed(fit)))
        inner = isinstance(node, tree.All | tree.Not) or (
            strict and not isinstance(node, tree.Nth | tree.First | tree.Take)
        )
        for name, child in tree.subsets(node).items():
            visit(child, inner and (name == "of" or isinstance(node, tree.And | tree.Or)))

    visit(program, False)
    return explained


def _packed(fit: Floats) -> str:
    return str((255 * fit / max(fit.max(), 1e-300)).round().astype(np.uint8).tobytes().hex())


def probes(scene: Scene, extent: Floats, cells: int = CELLS) -> Scene:
    """A scene with an object of this size on each cell of a grid."""
    steps = (np.arange(cells) + 0.5) / cells
    points = np.stack(np.meshgrid(steps, steps), axis=-1).reshape(-1, 2) * scene.size_wh
    return replace(
        scene, xyxy=np.concatenate([points - extent / 2, points + extent / 2], axis=1), filled=None, outlined=None
    )


def _field(node: Node, scene: Scene, executor: Executor) -> Floats | None:
    def best(of: Node, count: int) -> Floats:
        score = executor.run(of, scene.presence[None]).score[0]
        order = np.argsort(-score, kind="stable")[:count]
        return np.asarray(scene.xyxy[order[score[order] > (0 if isinstance(of, tree.Select) else score.max() / 2)]])

    if not isinstance(node, tree.At | tree.Band | tree.Relate | tree.Between | tree.Nth | tree.First):
        return None
    if not len(targets := best(node.of, _LISTED)):
        return None
    grid = probes(scene, np.median(sides(targets), axis=0))
    if isinstance(node, tree.At):
        return place_field(grid, node.place).fit
    if isinstance(node, tree.Band):
        return band_field(grid, node.side, node.start, node.stop).fit
    if isinstance(node, tree.Nth | tree.First) and node.anchor is None:
        key = None if node.order in tree.SIZE_ORDERS else order_key(grid, node.order)
        return None if key is None else key.max() - key
    if node.anchor is None or not len(anchors := best(node.anchor, _ANCHORS)):
        return None
    if isinstance(node, tree.Relate):
        sized = node.relation.endswith(("larger", "smaller", "same_size"))
        return None if sized else relation_field(scene, node.relation, grid.xyxy[:, None], anchors).fit.max(axis=1)
    if isinstance(node, tree.Between):
        others = best(node.other, _ANCHORS)
        fit = between_field(grid.xyxy[:, None, None], anchors[:, None], others).fit
        return np.asarray((fit * (anchors[:, None] != others).any(axis=2)).max(axis=(1, 2), initial=0))
    if node.order in tree.DIRECTIONS:
        return np.asarray(relation_field(scene, node.order, grid.xyxy[:, None], anchors).fit.max(axis=1))
    apart = length(centres(grid.xyxy[:, None]) - centres(anchors)).min(axis=1)
    return np.asarray(apart.max() - apart if node.order == "nearest" else apart)
