"""GeoSelect's published fields as a baseline.

This is our own rewrite of the formulas and frozen settings described in Avalon-S/GeoSelect (Jiang et al. 2026).
"""

import numpy as np

from deixis.arrays import Floats
from deixis.geometry import areas, centres, gap, intersection, length, sides
from deixis.program import tree
from deixis.program.tree import Node
from deixis.selection.fields import heading
from deixis.selection.scene import Scene


def baseline(program: Node, scene: Scene) -> tuple[int, ...]:
    """What GeoSelect's formulas choose for our program. Scores survive only as the order of ties."""
    scores, member = _run(program, scene)
    if not member.any():
        scores = member = np.max([scene.named[noun] for noun in tree.targets(program)], axis=0)
    order = np.lexsort((scene.source, -scene.scores, -scores))
    order = order[member[order] > 0]
    if tree.is_group(program) and len(order):
        return tuple(scene.source[order[scores[order] >= 0.8 * scores[order[0]]]].tolist())
    return tuple(scene.source[order[:1]].tolist())


def _run(node: Node, scene: Scene) -> tuple[Floats, Floats]:
    """Scores, and 1 for the candidates that are in the set at all."""
    if isinstance(node, tree.Select):
        return ((scene.named[node.noun] > 0) * 1.0,) * 2
    scores, member = _run(node.of, scene)
    boxes, frame = scene.xyxy, np.array([0.0, 0.0, *scene.size_wh])
    match node:
        case tree.At():
            return scores * _field(scene, node.place, frame), member
        case tree.Relate() if len(anchors := _anchors(node.anchor, scene)):
            return scores * np.max([_relation(scene, node.relation, anchor) for anchor in anchors], axis=0), member
        case tree.Between() if len(ones := _anchors(node.anchor, scene)) and len(others := _anchors(node.other, scene)):
            return scores * np.max([_between(boxes, one, other) for one in ones for other in others], axis=0), member
        case tree.Nth() | tree.First():
            value = _axis(node, scene)
            order = np.flatnonzero(scores > 0)[np.argsort(-value[scores > 0], kind="stable")]
            picked = (
                np.isin(np.arange(len(scene)), order[node.n - 1 if isinstance(node, tree.Nth) else 0 : node.n]) * 1.0
            )
            return picked, picked
        case tree.Take():
            picked = member * np.isin(np.arange(len(scene)), np.lexsort((-member, -scores))[: node.n])
            return picked, picked
        case tree.And() | tree.Or():
            combine = np.minimum if isinstance(node, tree.And) else np.maximum
            other = _run(node.other, scene)
            return combine(scores, other[0]), combine(member, other[1])
        case tree.Not():
            return 1 - scores, np.ones(len(scene))
    return scores, member  # It has no colours, size words or rows.


def _anchors(node: Node, scene: Scene) -> Floats:
    scores, member = _run(node, scene)
    if isinstance(node, tree.Select | tree.All) or not member.any():
        return scene.xyxy[member > 0]
    return scene.xyxy[[np.argmax(scores + member)]]


def _axis(node: tree.Nth | tree.First, scene: Scene) -> Floats:
    if node.anchor is not None and len(anchors := _anchors(node.anchor, scene)):
        return np.asarray(-gap(scene.xyxy[:, None], anchors).min(axis=1) * (1 if node.order == "nearest" else -1))
    if node.order in tree.DIRECTIONS:
        return centres(scene.xyxy) @ heading(node.order, scene.north)
    return areas(scene.xyxy) * (-1 if node.order in ("smallest", "shortest", "narrowest") else 1)


def _field(scene: Scene, place: str, anchor: Floats) -> Floats:
    offset = centres(scene.xyxy) - centres(anchor)
    if place == "center":
        return np.asarray(np.exp(-(length(offset) ** 2) / (2 * (0.25 * min(scene.size_wh)) ** 2)))
    if place not in tree.DIRECTIONS:
        return np.ones(len(scene))
    step = np.round(heading(place, scene.north))
    return np.asarray((offset * step / scene.size_wh).clip(0, 1)[:, step != 0].min(axis=1))


def _relation(scene: Scene, relation: str, anchor: Floats) -> Floats:
    boxes, own, other = scene.xyxy, areas(scene.xyxy), areas(anchor)
    if relation in tree.DIRECTIONS:
        return _field(scene, relation, anchor)
    if relation in ("inside", "contains"):
        return intersection(boxes, anchor) / (own if relation == "inside" else other)
    if relation.endswith(("larger", "smaller", "same_size")):
        fit = np.minimum(own, other) / np.maximum(own, other) if relation == "same_size" else own / (own + other)
        return np.asarray((1 - fit if relation.endswith("smaller") else fit) * (np.abs(boxes - anchor).max(axis=1) > 1))
    reach = (0.25 if relation in ("beside", "overlaps", "along") else 1.5) * sides(anchor).mean()
    near = np.exp(-(gap(boxes, anchor) ** 2) / (2 * reach**2))
    return np.asarray(1 - near if relation == "far" else near)


def _between(boxes: Floats, one: Floats, other: Floats) -> Floats:
    way, offset = centres(other) - centres(one), centres(boxes) - centres(one)
    span = max(float(length(way)), 1e-6)
    along, aside = offset @ way / span**2, offset @ (way[::-1] * [1, -1]) / span
    beyond = np.maximum(0, np.maximum(-along, along - 1))
    return np.asarray(np.exp(-(aside**2) / (2 * (0.35 * span + sides(boxes).mean(axis=1)) ** 2) - beyond**2 / 0.125))
