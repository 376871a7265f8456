"""Runs a program over a scene, in many contexts at once.

A context says how far each candidate is real. All values are (contexts, candidates) arrays.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np

from deixis.arrays import Floats, Ints
from deixis.geometry import TINY, areas, bump, centres, iou, length, nearest, sides
from deixis.program import tree
from deixis.program.tree import Node
from deixis.selection.appearance import stretch_truth
from deixis.selection.fields import Degree, amid_field, order_key, place_field, size_field
from deixis.selection.posture import implied_by, posture_field
from deixis.selection.relations import between_field, relation_field
from deixis.selection.scene import Scene

_ANCHORS = 24  # Past this many, a candidate meets only its nearest anchors and the largest.
_BETWEEN_ANCHORS = 8
_SAME_OBJECT_IOU = 0.8
SATISFIED = 0.05  # A single answer needs this much membership.


@dataclass(frozen=True)
class Value:
    """What a node denotes: who belongs to the set, and how its members rank."""

    member: Floats
    score: Floats


def _relative(values: Floats) -> Floats:
    return np.asarray(values / np.maximum(values.max(axis=1, keepdims=True, initial=0.0), 1e-300))


def _by_looks_alone(program: Node) -> bool:
    looks = (*tree.COLOURS, *tree.SHAPES)
    return (
        isinstance(program, tree.Is)
        and program.attribute in looks
        and (isinstance(program.of, tree.Select) or _by_looks_alone(program.of))
    )


def _noticed(scene: Scene, noun: str, afar: bool) -> tuple[Floats, Floats]:
    """In a photograph, how far a speaker would count each candidate under this noun, and mean it.

    Args:
        afar: The phrase points to where distant things are, so being small does not tell against one.
    """
    counted, near = scene.foreground(scene.named[noun])
    if noun == tree.ANYTHING:
        peers = np.bincount(scene.kinds, counted)[scene.kinds] - counted
        counted = counted * (1 - (1 - scene.settings.alone) * np.maximum(1 - peers, 0))
    return counted, (1.0 if afar else near) * implied_by(scene, noun)


class Executor:
    """Evaluates a program, or any part of it, over one scene.

    Attributes:
        unmeasured: Attributes that were passed over because there were no pixels to judge them on.
    """

    def __init__(self, program: Node, scene: Scene) -> None:
        self.scene = scene
        said = {getattr(node, name, None) for node in tree.walk(program) for name in ("order", "attribute")}
        self._in_perspective = scene.photograph and not said & {"smallest", "shortest", "narrowest", "small", "tiny"}
        self.unmeasured: set[str] = set()
        self._place = cache(lambda place: place_field(scene, place))
        far = (node for node in tree.walk(program) if isinstance(node, tree.At) and node.place in ("back", "top"))
        afar = {noun for node in far for noun in tree.targets(node)}
        self._noticed = cache(lambda noun: _noticed(scene, noun, noun in afar))
        self._looks = cache(scene.looks) if scene.looks else None
        off_centre = length(centres(scene.unit) - 0.5)
        self._prominence = np.maximum(scene.scores, 1e-3) ** scene.settings.score_power * (
            np.exp(scene.settings.outward_lean * (off_centre - 1))
            if _by_looks_alone(program) and not (scene.looks or scene.photograph)
            else areas(scene.unit) ** scene.view.area_power * bump(off_centre / scene.view.prominence_width)
        )

    def run(self, node: Node, real: Floats, strict: bool = False) -> Value:
        """Evaluate a node.

        Args:
            strict: Take places and attributes literally, as groups and negations must. Otherwise
                they are relative: "the left ship" exists even if every ship is in the right half.
        """
        match node:
            case tree.Select():
                named = self.scene.named[node.noun]
                counted, meant = self._noticed(node.noun) if self._in_perspective and not strict else (1.0, 1.0)
                return Value(real * counted * (named >= 0.5), real * counted * meant * named * self._prominence)
            case tree.At():
                value, degree = self.run(node.of, real, strict), self._place(node.place)
                if node.place == "center" and not strict:
                    degree = Degree(degree.truth, amid_field(self.scene, value.member, degree.fit))
                return self._narrow(value, degree, strict)
            case tree.Is():
                value = self.run(node.of, real, strict)
                return self._narrow(value, self._attribute(node.attribute, value), strict)
            case tree.Relate() | tree.Between():
                value = self.run(node.of, real, strict)
                degree = self._relation(node, value, real)
                return Value(value.member * degree.truth, value.score * degree.fit)
            case tree.Nth() | tree.First():
                return self._ordinal(node, real)
            case tree.Line():
                value = self.run(node.of, real, strict)
                within = np.stack([self._line(node, member) for member in value.member])
                return Value(value.member * within, value.score * within)
            case tree.Take():
                value = self.run(node.of, real)
                place = np.argsort(np.argsort(-value.score * (value.member > TINY), axis=1, kind="stable"), axis=1)
                holds = self._holds(node.of, real) >= SATISFIED
                taken = (place < node.n) & holds
                return Value(taken * 1.0, taken * (1 + _relative(value.score)) / 2)
            case tree.All():
                value = self.run(node.of, real, strict=True)
                return Value(value.member, value.member * (1 + _relative(value.score)) / 2)
            case tree.And():
                one, other = self.run(node.of, real, strict), self.run(node.other, real, strict)
                return Value(np.minimum(one.member, other.member), one.score * other.score)
            case tree.Or():
                one, other = self.run(node.of, real, strict), self.run(node.other, real, strict)
                return Value(np.maximum(one.member, other.member), np.maximum(one.score, other.score))
            case tree.Within() | tree.Beyond() | tree.Sized():
                value, holds = self.run(node.of, real, strict), self.scene.measured[node]
                return Value(value.member * holds, value.score * holds)
            case tree.Clip() | tree.Part():
                pieces = real * self.scene.measured[node]
                return Value(pieces, pieces * self._prominence)
            case tree.Not():
                outside = 1 - np.minimum(self.run(node.of, real, strict=True).member / np.maximum(real, TINY), 1)
                return Value(real * outside, (real > 0) * outside)

    def _holds(self, node: Node, real: Floats) -> Floats:
        """Membership with places and attributes left out: they rank a counted group, no more."""
        while isinstance(node, tree.At | tree.Is):
            node = node.of
        return self.run(node, real).member

    @staticmethod
    def _narrow(value: Value, degree: Degree, strict: bool) -> Value:
        score = value.score * degree.fit
        if strict:
            return Value(value.member * degree.truth, score)
        best = (degree.truth * value.member).max(axis=1, keepdims=True, initial=0.0)
        most = value.member.max(axis=1, keepdims=True, initial=0.0)
        truth = np.maximum(np.minimum(degree.truth * most / np.maximum(best, 1e-300), 1), _relative(score) >= 1)
        return Value(value.member * truth, score)

    def _attribute(self, attribute: str, value: Value) -> Degree:
        scene, floor = self.scene, self.scene.settings.attribute_floor
        among = np.flatnonzero(value.score.any(axis=0))
        truth = np.ones(len(scene))
        in_label = [attribute in scene.labels[i].lower().replace("_", " ").replace("-", " ").split() for i in among]
        if any(in_label):  # The detector has told them apart already, as "small vehicle".
            truth[among] = in_label
        elif attribute in tree.SIZES:
            return size_field(scene, attribute, value.member)
        elif attribute in tree.POSTURES and not scene.photograph:
            self.unmeasured.add(attribute)
        elif attribute in tree.POSES:
            return posture_field(scene, attribute, value.member)
        else:
            for index in among.tolist():
                seen = self._looks(attribute, int(scene.source[index])) if self._looks else None
                truth[index] = self._from_box(attribute, index) if seen is None else seen
        return Degree(truth, floor + (1 - floor) * truth)

    def _from_box(self, attribute: str, index: int) -> float:
        width, height = sides(self.scene.xyxy[index])
        if attribute in ("horizontal", "vertical"):
            return float((width if attribute == "horizontal" else height) ** 2 / (width**2 + height**2))
        if attribute in tree.SHAPES:
            return float(stretch_truth(attribute, np.asarray(max(width / height, height / width))))
        self.unmeasured.add(attribute)
        return 1.0

    def _anchors(self, node: Node, real: Floats, among: Ints, count: int) -> tuple[Ints, Floats]:
        """For each candidate, the anchors it meets (among, K) and their weights (contexts, among, K)."""
        scene, value = self.scene, self.run(node, real, strict=isinstance(node, tree.Select))
        # How well each fits the anchor's description, apart from how prominent it is.
        described = value.score if isinstance(node, tree.Nth) or tree.is_group(node) else value.score / self._prominence
        weight = _relative(described) * (value.member.max(axis=1, keepdims=True, initial=0.0) > TINY)
        pool = np.flatnonzero(weight.max(axis=0) > 1e-4)
        if len(pool) <= count:
            met = np.broadcast_to(pool, (len(among), len(pool)))
        else:
            standing = weight.max(axis=0)[pool]
            likely = pool[standing >= min(0.2, np.sort(standing)[-count])]
            near = likely[nearest(centres(scene.xyxy[among]), centres(scene.xyxy[likely]), count - count // 4)]
            chief = pool[np.argsort(-standing * np.sqrt(areas(scene.xyxy[pool])), kind="stable")[: count // 4]]
            met = np.concatenate([near, np.broadcast_to(chief, (len(among), len(chief)))], axis=1)
        itself = iou(scene.xyxy[among, None], scene.xyxy[met]) > _SAME_OBJECT_IOU
        itself &= scene.kinds[among, None] == scene.kinds[met]
        return met, weight[:, met] * ~(itself | (met == among[:, None]))

    def _relation(self, node: tree.Relate | tree.Between, value: Value, real: Floats) -> Degree:
        xyxy, among = self.scene.xyxy, np.flatnonzero(value.score.any(axis=0))
        if isinstance(node, tree.Relate):
            met, weight = self._anchors(node.anchor, real, among, _ANCHORS)
            gaps = self.scene.gaps(among, met) if node.relation in ("near", "far", "beside", "along") else None
            pairs = relation_field(self.scene, node.relation, xyxy[among, None], xyxy[met], gaps)
            # "left of all courts" must hold for each; "inside all harbors" can only mean any.
            each = node.relation == "far" or (isinstance(node.anchor, tree.All) and node.relation in tree.DIRECTIONS)
        else:
            one, one_weight = self._anchors(node.anchor, real, among, _BETWEEN_ANCHORS)
            other, other_weight = self._anchors(node.other, real, among, _BETWEEN_ANCHORS)
            first, second = (axis.ravel() for axis in np.indices((one.shape[1], other.shape[1])))
            weight = one_weight[..., first] * other_weight[..., second] * (one[:, first] != other[:, second])
            pairs, each = between_field(xyxy[among, None], xyxy[one[:, first]], xyxy[other[:, second]]), False
        result = Degree(np.zeros_like(real), np.zeros_like(real))
        for total, pair in zip(result, pairs, strict=True):
            if each:
                total[:, among] = np.maximum(1 - _expected_best(1 - pair, weight), TINY) * weight.any(axis=2)
            else:
                total[:, among] = _expected_best(pair, weight)
        return result

    def _ordinal(self, node: tree.Nth | tree.First, real: Floats) -> Value:
        scene, value = self.scene, self.run(node.of, real)
        member, among = value.member, np.flatnonzero(value.member.any(axis=0))
        if node.anchor is None:
            key = np.broadcast_to(order_key(scene, node.order)[among], (len(real), len(among)))
        else:
            met, weight = self._anchors(node.anchor, real, among, _ANCHORS)
            if (apart := scene.gaps(among, met)) is None:
                apart = length(centres(scene.xyxy[among, None]) - centres(scene.xyxy[met]))
            distance = np.where(weight >= 0.5, apart, np.inf).min(axis=2, initial=np.inf)
            member = member.copy()
            member[:, among] *= np.isfinite(distance)
            key = distance if node.order == "nearest" else -distance
        order, rows = among[np.argsort(key, axis=1, kind="stable")], np.arange(len(real))[:, None]
        chance = np.zeros_like(real)
        chance[rows, order] = _rank_chance(member[rows, order], node.n, or_earlier=isinstance(node, tree.First))
        if isinstance(node, tree.Nth):
            return Value(chance, chance)
        score = np.zeros_like(real)
        score[rows, order] = chance[rows, order] * np.linspace(1, 0.99, len(among))
        return Value(chance, score)

    def _line(self, node: tree.Line, member: Floats) -> Floats:
        """1 for the candidates in the wanted row or column. A gap of half an object starts a new one."""
        axis = int(node.side in ("top", "bottom", "middle_row"))
        position = centres(self.scene.xyxy)[:, axis] * (-1 if node.side in ("bottom", "right") else 1)
        sure = (member >= member.max(initial=0.0) / 2) & (member > 0)
        if not sure.any():
            return np.zeros_like(member)
        reach = np.median(sides(self.scene.xyxy[sure])[:, axis]) / 2
        stops = np.sort(position[sure])
        steps = np.diff(stops)
        needed = 2 if node.side.startswith("middle") else max(node.n - 1, 1)
        if self.scene.photograph and needed <= len(steps):  # Rows hide each other, so the widest gaps part them.
            reach = np.clip(np.sort(steps)[-needed] * 0.99, reach * self.scene.settings.photo.row_gap, reach)
        lines = np.split(stops, np.flatnonzero(steps > reach) + 1)
        wanted = len(lines) // 2 if node.side.startswith("middle") else node.n - 1
        if wanted >= len(lines):
            return np.zeros_like(member)
        return np.asarray(
            (position >= lines[wanted][0] - reach / 2) & (position <= lines[wanted][-1] + reach / 2), float
        )


def _expected_best(values: Floats, weight: Floats) -> Floats:
    """The mean of the best value over the anchors, if each is the real one with its weight."""
    order, rows = np.argsort(-values, axis=1, kind="stable"), np.arange(len(values))[:, None]
    weight = weight[:, rows, order]
    none_better = np.cumprod(np.concatenate([np.ones_like(weight[..., :1]), 1 - weight[..., :-1]], axis=2), axis=2)
    return np.asarray((values[rows, order] * weight * none_better).sum(axis=2))


def _rank_chance(member: Floats, n: int, or_earlier: bool) -> Floats:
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
