"""The arithmetic of orders, rows and doubtful anchors, on (contexts, candidates) arrays."""

from dataclasses import replace

import numpy as np

from deixis.arrays import Floats, Ints, Mask
from deixis.geometry import centres, length, sides
from deixis.program import tree
from deixis.selection.applied import MEANT, Applied, Counting, at_anchors
from deixis.selection.fields import Cue, heading
from deixis.selection.fields.degree import ANCHOR
from deixis.selection.fields.frame import order_cue, order_key
from deixis.selection.fields.relations import centre_cue, gap_cue, in_line, side_of
from deixis.selection.fields.shape_relations import offsets
from deixis.selection.scene import Scene

_ELONGATED = 3
_STAGGER = 0.3


def in_order(
    node: tree.Nth | tree.First, of: Applied, scene: Scene, among: Ints, anchors: tuple[Ints, Floats] | None
) -> tuple[Applied, Ints]:
    """An order's set, and the candidates that it could not tell apart where that decided which one it took.

    Args:
        anchors: The anchors that each of the candidates `among` meets, and their weights.
    """
    member = of.member[:, among]
    key, cue = _from_anchors(node, scene, member, among, *anchors) if anchors else _keys(node, scene, member, among)
    counted = member * np.isfinite(key)
    order, rows = np.argsort(key, axis=1, kind="stable"), np.arange(len(member))[:, None]
    ranked = rank_chance(counted[rows, order], node.n, or_earlier=isinstance(node, tree.First))
    chance, score = np.zeros_like(of.member), np.zeros_like(of.member)
    chance[rows, among[order]] = ranked
    score[rows, among[order]] = ranked * (1 if isinstance(node, tree.Nth) else np.linspace(1, 0.99, len(among)))
    counting = Counting(np.full(len(scene), np.inf), np.zeros(len(scene)), cue, cue.noise(scene.size_wh))
    counting.keys[among], counting.counted[among] = np.where(np.isfinite(key[0]), key[0], np.inf), counted[0]
    tied, listed = among[:0], among[order[0][counted[0, order[0]] > 0.5]]
    if len(member) == 1 and node.n <= len(listed):
        level = listed[counting.level_with(last := listed[node.n - 1])[listed]]
        tied = level if len(level) > 1 and (isinstance(node, tree.Nth) or level[-1] != last) else tied
    return Applied(node, chance, score, of, counting=counting), tied


def _keys(node: tree.Nth | tree.First, scene: Scene, member: Floats, among: Ints) -> tuple[Floats, Cue]:
    """A value that is lowest for the first in the order, for each context and each of `among`; and what it measures."""
    if node.order != "medium":
        return np.broadcast_to(order_key(scene, node.order)[among], member.shape), order_cue(scene, node.order)
    sizes = np.log(scene.areas)
    middle = np.median(sizes[among][likely]) if (likely := member.mean(axis=0) > 0.5).any() else 0.0
    cue = Cue("difference from the median area", "times", np.exp(apart := np.abs(sizes - middle)))
    return np.broadcast_to(apart[among], member.shape), cue


def _from_anchors(
    node: tree.Nth | tree.First, scene: Scene, member: Floats, among: Ints, met: Ints, weight: Floats
) -> tuple[Floats, Cue]:
    """The same for an order that is counted from the nearest of some anchors."""
    ours, theirs, meant, shapes = scene.xyxy[among, None], scene.xyxy[met], weight >= MEANT, scene.by_shape(among, met)
    if node.order not in tree.DIRECTIONS:
        apart, more = shapes.gaps(among, met) if shapes else spine_distance(ours, theirs), node.order == "farthest"
        cue = gap_cue(apart, by_shape=True, more=more) if shapes else centre_cue(apart, more=more)
        if not shapes and _elongated(theirs).any():
            cue = replace(cue, name=f"distance from the {ANCHOR} (centre to middle line)", lines="spine")
    else:
        if shapes and shapes.sprawling(met).any():
            step = heading(node.order, shapes.compass(scene.north))
            apart = offsets(scene, shapes, node.order, among, met) @ step
            meant = meant & (apart > 0)
        else:  # Count outward, and in a grid keep to the anchor's own row or column.
            step = heading(node.order, scene.north)
            apart = (centres(ours) - centres(theirs)) @ step
            meant = meant & (apart > 0)
            level = meant & (in_line(ours, theirs, int(abs(step[0]) > abs(step[1]))).truth > 0.5)
            enough = (level.any(axis=2) * member).sum(axis=1) > node.n - 0.5
            meant = np.where(enough[:, None, None], level, meant)
        cue = Cue(f"distance {side_of(node.order)} the {ANCHOR}", "px", apart / length(step), lines="centres")
    distances = np.where(meant, apart, np.inf)
    (cue,) = at_anchors([cue], 1 / (1 + distances[0]), [met], among, len(scene))
    distance = distances.min(axis=2, initial=np.inf)
    return -distance if node.order == "farthest" else distance, cue


def in_row(scene: Scene, node: tree.Line, member: Floats) -> Floats:
    """1 for the candidates in the wanted row or column. A gap of half an object starts a new one."""
    axis = int(node.side in ("top", "bottom", "middle_row"))
    position = centres(scene.xyxy)[:, axis] * (-1 if node.side in ("bottom", "right") else 1)
    sure = (member >= member.max(initial=0.0) / 2) & (member > 0)
    if not sure.any():
        return np.zeros_like(member)
    reach = np.median(sides(scene.xyxy[sure])[:, axis]) / 2
    stops = np.sort(position[sure])
    steps = np.diff(stops)
    if len(steps) and steps.max() <= reach and steps.max() > reach * _STAGGER and np.ptp(steps) > 0.75 * steps.max():
        reach = steps.max() * 0.99  # Rows that overlap, as a team's do, are still parted by one clear step.
    lines = np.split(stops, np.flatnonzero(steps > reach) + 1)
    wanted = len(lines) // 2 if node.side.startswith("middle") else node.n - 1
    if wanted >= len(lines):
        return np.zeros_like(member)
    return np.asarray((position >= lines[wanted][0] - reach / 2) & (position <= lines[wanted][-1] + reach / 2), float)


def spine_distance(boxes: Floats, anchors: Floats) -> Floats:
    """From each box's centre to its anchor's spine, which is the centre of a square and the middle line of a road."""
    return length(np.maximum(np.abs(centres(boxes) - centres(anchors)) - spines(anchors), 0))


def spines(boxes: Floats) -> Floats:
    """How far each box's spine reaches from its centre, across and down."""
    return np.asarray((sides(boxes) - sides(boxes).min(axis=-1, keepdims=True)) / 2 * _elongated(boxes)[..., None])


def _elongated(boxes: Floats) -> Mask:
    return np.asarray(sides(boxes).max(axis=-1) > _ELONGATED * sides(boxes).min(axis=-1))


def expected_best(values: Floats, weight: Floats) -> Floats:
    """The mean of the best value over the anchors, if each is the real one with its weight."""
    order, rows = np.argsort(-values, axis=1, kind="stable"), np.arange(len(values))[:, None]
    weight = weight[:, rows, order]
    none_better = np.cumprod(np.concatenate([np.ones_like(weight[..., :1]), 1 - weight[..., :-1]], axis=2), axis=2)
    return np.asarray((values[rows, order] * weight * none_better).sum(axis=2))


def rank_chance(member: Floats, n: int, or_earlier: bool) -> Floats:
    """The chance that each candidate, taken in order, is a member with exactly n - 1 before it.

    The count before a candidate is Poisson-binomial; its terms are running sums over the odds.
    """
    if n > member.shape[1] and not or_earlier:
        return np.zeros_like(member)
    chance = np.clip(member, 1e-300, 1 - 1e-9)
    log_absent = np.log1p(-chance)
    log_odds, log_none = np.log(chance) - log_absent, np.cumsum(log_absent, axis=1) - log_absent
    log_ways, total = np.zeros_like(member), np.exp(log_none)
    for _ in range(min(n, member.shape[1]) - 1):
        running = np.logaddexp.accumulate(log_ways + log_odds, axis=1)
        log_ways = np.concatenate([np.full((len(member), 1), -np.inf), running[:, :-1]], axis=1)
        total = np.exp(log_ways + log_none) + (total if or_earlier else 0)
    return np.asarray(member * np.minimum(total, 1))
