"""The arithmetic of orders, rows and doubtful anchors, on (contexts, candidates) arrays."""

import numpy as np

from deixis.arrays import Floats
from deixis.geometry import centres, length, sides
from deixis.program import tree
from deixis.selection.scene import Scene

_ELONGATED = 3
_STAGGER = 0.3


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
    spine = (sides(anchors) - sides(anchors).min(axis=-1, keepdims=True)) / 2
    elongated = sides(anchors).max(axis=-1, keepdims=True) > _ELONGATED * sides(anchors).min(axis=-1, keepdims=True)
    return length(np.maximum(np.abs(centres(boxes) - centres(anchors)) - spine * elongated, 0))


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
