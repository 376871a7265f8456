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
from deixis.selection.fields import Degree, amid_field, band_field, heading, order_key, place_field, size_field
from deixis.selection.posture import posture_field
from deixis.selection.ranks import expected_best, in_row, rank_chance, spine_distance
from deixis.selection.relations import across_field, between_field, in_line, owners_of, relation_field, size_relation
from deixis.selection.scene import Scene
from deixis.selection.shape_relations import between_by_shape, offsets, parted_by, relation_by_shape
from deixis.selection.tally import ranked_by_value, tally_field

ANCHORS = 24  # Past this many, a candidate meets only its nearest anchors and the largest.
_BETWEEN_ANCHORS = 8
_TALLIED, _TALLIED_PAIRS = 400, 4_000_000  # A tally meets at least this many anchors, or this many pairs in all.
_SHAPE_PAIRS = 20_000  # Past this many pairs of shapes, a spatial index says which to compare.
_SAME_OBJECT_IOU = 0.8
_TIE_BREAK = 0.1
_POSSIBLE = 0.25  # A candidate with less chance of being real owns nothing.
SATISFIED = 0.05  # A single answer needs this much membership.


@dataclass(frozen=True)
class Value:
    """What a node denotes: who belongs to the set, and how its members rank."""

    member: Floats
    score: Floats


def _relative(values: Floats) -> Floats:
    return np.asarray(values / np.maximum(values.max(axis=1, keepdims=True, initial=0.0), 1e-300))


def _chain(node: Node) -> list[Node]:
    """The operators that narrow the target itself, leaving out those of its anchors."""
    return [node] if isinstance(node, tree.Select) else [node, *_chain(node.of)]


def _is_size(node: Node) -> bool:
    return isinstance(node, tree.Is) and node.attribute in tree.SIZES


def _only_sized(program: Node) -> set[Node]:
    """The size words that are all there is to tell an object by, as in "the small ship". They act as orders."""
    tops = [
        program,
        *(child for node in tree.walk(program) for name, child in tree.children(node).items() if name != "of"),
    ]
    chains = (_chain(top) for top in tops if not isinstance(top, tree.QuestionOperator))
    narrowing = (
        [node for node in chain if not isinstance(node, tree.Select | tree.Take | tree.Or | tree.Not)]
        for chain in chains
    )
    return {nodes[0] for nodes in narrowing if len(nodes) == 1 and _is_size(nodes[0])}


def _prior(program: Node, scene: Scene) -> Floats:
    """People mean large, central things most often. Where words say more, that only settles a near tie."""
    settings, chain = scene.settings, _chain(program)
    if any(map(_is_size, chain)):
        return np.ones(len(scene))
    prior = areas(scene.unit) ** settings.area_power * bump(
        length(centres(scene.unit) - 0.5) / settings.prominence_width
    )
    peers = np.max([scene.named[noun] for noun in tree.targets(program)], axis=0) > 0
    prior = np.minimum(prior / prior[peers].max(initial=1e-300), 1)
    if not any(isinstance(node, tree.At | tree.Is | tree.Relational) for node in chain):
        return np.asarray(prior)
    return np.asarray(np.minimum(prior / settings.prominence_floor, 1) * prior**_TIE_BREAK)


class Executor:
    """Evaluates a program, or any part of it, over one scene.

    Attributes:
        unmeasured: Attributes that were passed over because there were no pixels to judge them on.
        ties: Sets of candidates that an order could not tell apart, where that decided which one it took.
    """

    def __init__(self, program: Node, scene: Scene) -> None:
        self.scene = scene
        self.unmeasured: set[str] = set()
        self.ties: list[Ints] = []
        self._place = cache(lambda place: place_field(scene, place))
        self._looks = cache(scene.looks) if scene.looks else None
        self._prominence = np.maximum(scene.scores, 1e-3) ** scene.settings.score_power * _prior(program, scene)
        self._only_sized = _only_sized(program)

    def run(self, node: Node, real: Floats, strict: bool = False) -> Value:
        """Evaluate a node.

        Args:
            strict: Take places and attributes literally, as groups and negations must. Otherwise
                they are relative: "the left ship" exists even if every ship is in the right half.
        """
        match node:
            case tree.Select():
                named = self.scene.named[node.noun]
                return Value(real * (named >= 0.5), real * named * self._prominence)
            case tree.At():
                value, degree = self.run(node.of, real, strict), self._place(node.place)
                if node.place == "center" and not strict:
                    degree = Degree(degree.truth, amid_field(self.scene, value.member, degree.fit))
                return self._narrow(value, degree, strict)
            case tree.Band():
                value, degree = (
                    self.run(node.of, real, strict),
                    band_field(self.scene, node.side, node.start, node.stop),
                )
                return self._narrow(value, degree, strict=True)
            case tree.Is():
                value = self.run(node.of, real, strict)
                return self._narrow(value, self._attribute(node, value), strict)
            case tree.Relate() | tree.Between() | tree.Across():
                value = self.run(node.of, real, strict)
                degree = self._relation(node, value, real)
                return Value(value.member * degree.truth, value.score * degree.fit)
            case tree.Tally():
                value = self.run(node.of, real, strict)
                degree = tally_field(node, self.counts(node, value, real), value.member)
                return Value(value.member * degree.truth, value.score * degree.fit)
            case tree.Nth() | tree.First():
                return self._ordinal(node, real)
            case tree.Line():
                value = self.run(node.of, real, strict)
                within = np.stack([in_row(self.scene, node, member) for member in value.member])
                return Value(value.member * within, value.score * within)
            case tree.Take():
                value = self.run(node.of, real)
                place = np.argsort(np.argsort(-value.score * (value.member > TINY), axis=1, kind="stable"), axis=1)
                holds = self._holds(node.of, real) >= SATISFIED
                taken = (place < node.n) & holds
                return Value(taken * 1.0, taken * (1 + _relative(value.score)) / 2)
            case tree.All():
                value = self.run(node.of, real, strict=True)
                member = value.member
                if isinstance(node.of, tree.Nth):  # It is one object, even if doubt is spread over several.
                    best = member.argmax(axis=1, keepdims=True)
                    member = (np.arange(len(self.scene)) == best) * (member >= SATISFIED) * 1.0
                return Value(member, member * (1 + _relative(value.score)) / 2)
            case tree.And():
                one, other = self.run(node.of, real, strict), self.run(node.other, real, strict)
                return Value(np.minimum(one.member, other.member), one.score * other.score)
            case tree.Or():
                one, other = self.run(node.of, real, strict), self.run(node.other, real, strict)
                return Value(np.maximum(one.member, other.member), np.maximum(one.score, other.score))
            case tree.Top() | tree.Ranked():
                value = self.run(node.of, real, strict=True)
                holds = ranked_by_value(node, self.scene.measured[node], value.member)
                return Value(value.member * holds, value.score * holds)
            case tree.Within() | tree.Beyond() | tree.Sized() | tree.Where() | tree.Lying():
                value, holds = self.run(node.of, real, strict), self.scene.measured[node]
                return Value(value.member * holds, value.score * holds)
            case tree.Clip() | tree.Part() | tree.Cut():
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

    def _attribute(self, node: tree.Is, value: Value) -> Degree:
        scene, floor, attribute = self.scene, self.scene.settings.attribute_floor, node.attribute
        among = np.flatnonzero(value.score.any(axis=0))
        truth = np.ones(len(scene))
        in_label = [attribute in scene.labels[i].lower().replace("_", " ").replace("-", " ").split() for i in among]
        if any(in_label):  # The detector has told them apart already, as "small vehicle".
            truth[among] = in_label
        elif attribute in tree.SIZES:
            degree = size_field(scene, attribute, value.member)
            if node not in self._only_sized:
                return degree
            key = order_key(scene, "largest" if attribute in ("large", "huge") else "smallest")
            return Degree(degree.truth, self._first_by(key, value.member) / self._prominence)
        elif attribute in tree.POSTURES and scene.view == "above":
            self.unmeasured.add(attribute)
        elif attribute in tree.POSES:
            return posture_field(scene, attribute, value.member)
        else:
            for index in among.tolist():
                seen = self._looks(attribute, int(scene.source[index])) if self._looks else None
                truth[index] = self._from_box(attribute, index) if seen is None else seen
        return Degree(truth, floor + (1 - floor) * truth)

    @staticmethod
    def _first_by(key: Floats, member: Floats) -> Floats:
        """For each candidate, about the chance that no real peer comes before it. Equals get the same."""
        ranks = np.unique(key, return_inverse=True)[1]
        absent = np.zeros((len(member), ranks.max() + 2))
        np.add.at(absent.T, ranks + 1, np.log1p(-0.9 * member.T))
        return np.asarray(np.maximum(np.exp(np.cumsum(absent, axis=1)[:, ranks]), 1e-100))

    def _from_box(self, attribute: str, index: int) -> float:
        width, height = sides(self.scene.xyxy[index])
        if attribute in ("horizontal", "vertical"):
            return float((width if attribute == "horizontal" else height) ** 2 / (width**2 + height**2))
        if attribute in tree.SHAPES:
            return float(stretch_truth(attribute, np.asarray(max(width / height, height / width))))
        self.unmeasured.add(attribute)
        return 1.0

    def anchors_met(
        self, node: Node, real: Floats, among: Ints, count: int, direction: str | None = None
    ) -> tuple[Ints, Floats]:
        """For each candidate, the anchors it meets (among, K) and their weights (contexts, among, K)."""
        scene, value = self.scene, self.run(node, real, strict=isinstance(node, tree.Select))
        # How well each fits the anchor's description, apart from how prominent it is.
        described = value.score if isinstance(node, tree.Nth) or tree.is_group(node) else value.score / self._prominence
        weight = _relative(described) * (value.member.max(axis=1, keepdims=True, initial=0.0) > TINY)
        pool = np.flatnonzero(weight.max(axis=0) > 1e-4)
        shapes = scene.by_shape(among, pool)
        met: Ints
        if len(pool) <= (2 if shapes and len(among) * len(pool) > _SHAPE_PAIRS else count):
            met = np.broadcast_to(pool, (len(among), len(pool)))
        elif shapes:
            standing = weight.max(axis=0)[pool]
            step = heading(direction, shapes.compass(scene.north)) if direction in tree.DIRECTIONS else None
            met = shapes.met(among, pool[standing >= min(0.2, standing.max())], count, step)
        else:
            standing = weight.max(axis=0)[pool]
            likely = pool[standing >= min(0.2, np.sort(standing)[-count])]
            near = likely[nearest(centres(scene.xyxy[among]), centres(scene.xyxy[likely]), count - count // 4)]
            chief = pool[np.argsort(-standing * np.sqrt(areas(scene.xyxy[pool])), kind="stable")[: count // 4]]
            met = np.concatenate([near, np.broadcast_to(chief, (len(among), len(chief)))], axis=1)
        itself = iou(scene.xyxy[among, None], scene.xyxy[met]) > _SAME_OBJECT_IOU
        itself &= scene.kinds[among, None] == scene.kinds[met]
        if shapes:
            itself &= ~(shapes.exact[among, None] | shapes.exact[met])
        return met, weight[:, met] * ~(itself | (met == among[:, None]))

    def _relation(self, node: tree.Relate | tree.Between | tree.Across, value: Value, real: Floats) -> Degree:
        xyxy, among, each = self.scene.xyxy, np.flatnonzero(value.score.any(axis=0)), False
        if isinstance(node, tree.Relate):
            met, weight = self.anchors_met(node.anchor, real, among, ANCHORS, node.relation)
            pairs = self.related(node, among, met)
            # "left of all courts" must hold for each; "inside all harbors" can only mean any.
            each = node.relation == "far" or (isinstance(node.anchor, tree.All) and node.relation in tree.DIRECTIONS)
        elif isinstance(node, tree.Across):
            met, weight = self.anchors_met(node.anchor, real, among, ANCHORS)
            pairs = self._across(node, among, met, real)
        else:
            one, one_weight = self.anchors_met(node.anchor, real, among, _BETWEEN_ANCHORS)
            other, other_weight = self.anchors_met(node.other, real, among, _BETWEEN_ANCHORS)
            first, second = (axis.ravel() for axis in np.indices((one.shape[1], other.shape[1])))
            weight = one_weight[..., first] * other_weight[..., second] * (one[:, first] != other[:, second])
            if one.size and other.size and (shapes := self.scene.by_shape(among, np.hstack([one, other]))):
                pairs = between_by_shape(self.scene, shapes, among, one, other, np.stack([first, second]))
            else:
                pairs = between_field(xyxy[among, None], xyxy[one[:, first]], xyxy[other[:, second]])
        result = Degree(np.zeros_like(real), np.zeros_like(real))
        for total, pair in zip(result, pairs, strict=True):
            if each:
                total[:, among] = np.maximum(1 - expected_best(1 - pair, weight), TINY) * weight.any(axis=2)
            else:
                total[:, among] = expected_best(pair, weight)
        return result

    def counts(self, node: tree.Tally, value: Value, real: Floats) -> Floats:
        """How many of its anchors each candidate stands in the relation to."""
        among, counts = np.flatnonzero(value.score.any(axis=0)), np.zeros_like(real)
        anchors = self.run(node.anchor, real, strict=True).member
        most = max(_TALLIED, _TALLIED_PAIRS // max(len(among) * len(real), 1))
        met = np.sort(self.anchors_met(tree.as_group(node.anchor), real, among, most, node.relation)[0], axis=1)
        fresh = (np.diff(met, axis=1, prepend=-1) > 0) & (met != among[:, None])
        counts[:, among] = (anchors[:, met] * (self.related(node, among, met).truth > 0.5) * fresh).sum(axis=2)
        return counts

    def related(self, node: tree.Relate | tree.Tally, among: Ints, met: Ints) -> Degree:
        """How far each candidate stands in the relation to each anchor that it meets."""
        scene, relation = self.scene, node.relation
        if relation.endswith(("larger", "smaller", "same_size")):
            return size_relation(scene, relation, np.log(scene.areas[among, None] / scene.areas[met]))
        shapes = scene.by_shape(among, met)
        if shapes and (by_shape := relation_by_shape(scene, shapes, relation, among, met)):
            return by_shape
        pairs = relation_field(scene, relation, scene.xyxy[among, None], scene.xyxy[met])
        if relation not in ("has", "belongs") or not met.size:
            return pairs
        # Each thing has one owner, who is chosen among all of the owner's kind.
        kind = np.max(
            [scene.named[noun] for noun in tree.targets(node.of if relation == "has" else node.anchor)], axis=0
        )
        if not (kind * scene.presence >= _POSSIBLE).any():
            return pairs
        owned = np.zeros(met.shape, bool)
        for bar in (_POSSIBLE, 0.5):  # A doubtful owner has its claim, but takes nothing from a likely one.
            if len(owners := np.flatnonzero(kind * scene.presence >= bar)):
                owner = owners[owners_of(scene.xyxy, scene.xyxy[owners])]
                owned |= owner[met] == among[:, None] if relation == "has" else owner[among, None] == met
        return Degree(pairs.truth * owned, pairs.fit * np.where(owned, 1, 0.5))

    def _across(self, node: tree.Across, among: Ints, met: Ints, real: Floats) -> Degree:
        """The gap runs along the divider. With no divider, it runs the way that the candidates are lined up."""
        xyxy, divider = self.scene.xyxy, None
        span = np.ptp(centres(xyxy[among]), axis=0) if len(among) else np.zeros(2)
        if node.other is not None:
            if not (score := self.run(node.other, real).score.mean(axis=0)).any():
                return Degree(np.zeros(met.shape), np.zeros(met.shape))
            if met.size and (shapes := self.scene.shapes) and shapes.exact[score.argmax()]:
                return parted_by(shapes, among, met, int(score.argmax()))
            span = sides(divider := xyxy[score.argmax()])
        return across_field(xyxy[among, None], xyxy[met], int(span[1] > span[0]), divider)

    def _ordinal(self, node: tree.Nth | tree.First, real: Floats) -> Value:
        member = self.run(node.of, real).member
        among = np.flatnonzero(member.any(axis=0))
        key, counted = self.order_keys(node, member[:, among], among, real)
        order, rows = np.argsort(key, axis=1, kind="stable"), np.arange(len(real))[:, None]
        ranked = rank_chance(counted[rows, order], node.n, or_earlier=isinstance(node, tree.First))
        chance = np.zeros_like(real)
        chance[rows, among[order]] = ranked
        if len(real) == 1 and node.n <= len(listed := order[0][counted[0, order[0]] > 0.5]):
            level = listed[np.isclose(key[0, listed], key[0, listed[node.n - 1]], rtol=1e-9, atol=1e-6)]
            if len(level) > 1 and (isinstance(node, tree.Nth) or level[-1] != listed[node.n - 1]):
                self.ties.append(among[level])
        if isinstance(node, tree.Nth):
            return Value(chance, chance)
        score = np.zeros_like(real)
        score[rows, among[order]] = ranked * np.linspace(1, 0.99, len(among))
        return Value(chance, score)

    def order_keys(
        self, node: tree.Nth | tree.First, member: Floats, among: Ints, real: Floats
    ) -> tuple[Floats, Floats]:
        """For the candidates `among`: a value that is lowest for the first in the order, and how far each counts."""
        scene = self.scene
        if node.order == "medium":
            sizes = np.log(scene.areas[among])
            middle = np.median(sizes[likely]) if (likely := member.mean(axis=0) > 0.5).any() else 0.0
            return np.broadcast_to(np.abs(sizes - middle), member.shape), member
        if node.anchor is None:
            return np.broadcast_to(order_key(scene, node.order)[among], member.shape), member
        met, weight = self.anchors_met(node.anchor, real, among, ANCHORS, node.order)
        ours, theirs, meant, shapes = (
            scene.xyxy[among, None],
            scene.xyxy[met],
            weight >= 0.5,
            scene.by_shape(among, met),
        )
        if node.order in tree.DIRECTIONS and shapes and shapes.sprawling(met).any():
            apart = offsets(scene, shapes, node.order, among, met) @ heading(node.order, shapes.compass(scene.north))
            meant = meant & (apart > 0)
        elif node.order in tree.DIRECTIONS:  # Count outward, and in a grid keep to the anchor's own row or column.
            step = heading(node.order, scene.north)
            apart = (centres(ours) - centres(theirs)) @ step
            meant = meant & (apart > 0)
            level = meant & (in_line(ours, theirs, int(abs(step[0]) > abs(step[1]))).truth > 0.5)
            enough = (level.any(axis=2) * member).sum(axis=1) > node.n - 0.5
            meant = np.where(enough[:, None, None], level, meant)
        else:
            apart = shapes.gaps(among, met) if shapes else spine_distance(ours, theirs)
        distance = np.where(meant, apart, np.inf).min(axis=2, initial=np.inf)
        return -distance if node.order == "farthest" else distance, member * np.isfinite(distance)
