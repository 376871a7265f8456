"""Runs a program over a scene, in many contexts at once.

A context says how far each candidate is real. All values are (contexts, candidates) arrays.
"""

from functools import cache

import numpy as np

from deixis.arrays import Floats, Ints
from deixis.geometry import TINY, areas, centres, iou, nearest, sides
from deixis.program import tree
from deixis.program.tree import Node
from deixis.selection.appearance import stretch_truth
from deixis.selection.applied import MEANT, Applied, at_anchors
from deixis.selection.fields import Cue, Degree, frame, heading, relations
from deixis.selection.fields.degree import ANCHOR
from deixis.selection.fields.posture import posture_field
from deixis.selection.fields.shape_relations import between_by_shape, parted_by, relation_by_shape
from deixis.selection.prominence import only_sized, prior
from deixis.selection.ranks import expected_best, in_order, in_row
from deixis.selection.scene import Scene
from deixis.selection.tally import ranked_by_value, tally_field

ANCHORS = 24  # Past this many, a candidate meets only its nearest anchors and the largest.
_BETWEEN_ANCHORS = 8
_TALLIED, _TALLIED_PAIRS = 400, 4_000_000  # A tally meets at least this many anchors, or this many pairs in all.
_SHAPE_PAIRS = 20_000  # Past this many pairs of shapes, a spatial index says which to compare.
_SAME_OBJECT_IOU = 0.8
_FAINT = 0.25  # A colour or a shape that is less true than this of every candidate is not there.
_POSSIBLE = 0.25  # A candidate with less chance of being real owns nothing.
SATISFIED = 0.05  # A single answer needs this much membership.
SCORE = "score"  # The name of the cue that is the detector's score.


def _relative(values: Floats) -> Floats:
    return np.asarray(values / np.maximum(values.max(axis=1, keepdims=True, initial=0.0), 1e-300))


def _narrowed(node: Node, of: Applied, degree: Degree, strict: bool = True) -> Applied:
    """A set with one more condition. Unless it is `strict`, the condition holds of whatever meets it best."""
    score, truth = of.score * degree.fit, degree.truth
    if not strict:
        best = (truth * of.member).max(axis=1, keepdims=True, initial=0.0)
        most = of.member.max(axis=1, keepdims=True, initial=0.0)
        truth = np.maximum(np.minimum(truth * most / np.maximum(best, 1e-300), 1), _relative(score) >= 1)
    return Applied(node, of.member * truth, score, of, degrees=(degree,))


class Executor:
    """Evaluates a program, or any part of it, over one scene.

    Attributes:
        unmeasured: Attributes that were passed over because there were no pixels to judge them on.
        unmet: The colours and shapes that no candidate has, with how many candidates there were.
        ties: Sets of candidates that an order could not tell apart, where that decided which one it took.
    """

    def __init__(self, program: Node, scene: Scene) -> None:
        self.scene = scene
        self.unmeasured: set[str] = set()
        self.unmet: dict[tree.Is, int] = {}
        self.ties: list[Ints] = []
        self._place = cache(lambda place: frame.place_field(scene, place))
        self._looks = cache(scene.looks) if scene.looks else None
        self._sureness = np.maximum(scene.scores, 1e-3) ** scene.settings.score_power
        self._prior = prior(program, scene)
        self._prominence = self._sureness * self._prior.fit
        self._only_sized = only_sized(program)

    def run(self, node: Node, real: Floats, strict: bool = False) -> Applied:
        """Evaluate a node.

        Args:
            strict: Take places and attributes literally, as groups and negations must. Otherwise
                they are relative: "the left ship" exists even if every ship is in the right half.
        """
        match node:
            case tree.Select():
                return self._found(node, real, self.scene.named[node.noun])
            case tree.Clip() | tree.Part() | tree.Cut():
                return self._found(node, real, self.scene.measured[node])
            case tree.At():
                of, degree = self.run(node.of, real, strict), self._place(node.place)
                if node.place == "center" and not strict:
                    degree = frame.amid_field(self.scene, of.member, degree)
                return _narrowed(node, of, degree, strict)
            case tree.Band():
                degree = frame.band_field(self.scene, node.side, node.start, node.stop)
                return _narrowed(node, self.run(node.of, real, strict), degree)
            case tree.Is():
                of = self.run(node.of, real, strict)
                return _narrowed(node, of, self._attribute(node, of), strict)
            case tree.Relate() | tree.Between() | tree.Across():
                of = self.run(node.of, real, strict)
                return _narrowed(node, of, self._relation(node, of, real))
            case tree.Tally():
                of = self.run(node.of, real, strict)
                return _narrowed(node, of, self._tally(node, of, real))
            case tree.Nth() | tree.First():
                return self._ordinal(node, real)
            case tree.Line():
                of, side = self.run(node.of, real, strict), {"middle_row": "top", "middle_column": "left"}
                within = np.stack([in_row(self.scene, node, member) for member in of.member])
                degree = Degree(within, within, lambda: [frame.order_cue(self.scene, side.get(node.side, node.side))])
                return _narrowed(node, of, degree)
            case tree.Take():
                of = self.run(node.of, real)
                place = np.argsort(np.argsort(-of.score * (of.member > TINY), axis=1, kind="stable"), axis=1)
                taken = (place < node.n) & (self._holds(node.of, real) >= SATISFIED)
                return Applied(node, taken * 1.0, taken * (1 + _relative(of.score)) / 2, of)
            case tree.All():
                of = self.run(node.of, real, strict=True)
                member = of.member
                if isinstance(node.of, tree.Nth):  # It is one object, even if doubt is spread over several.
                    best = member.argmax(axis=1, keepdims=True)
                    member = (np.arange(len(self.scene)) == best) * (member >= SATISFIED) * 1.0
                return Applied(node, member, member * (1 + _relative(of.score)) / 2, of)
            case tree.And():
                of, other = self.run(node.of, real, strict), self.run(node.other, real, strict)
                return Applied(node, np.minimum(of.member, other.member), of.score * other.score, of, other)
            case tree.Or():
                of, other = self.run(node.of, real, strict), self.run(node.other, real, strict)
                return Applied(node, np.maximum(of.member, other.member), np.maximum(of.score, other.score), of, other)
            case tree.Within() | tree.Beyond() | tree.Sized() | tree.Where() | tree.Lying():
                holds = self.scene.measured[node]
                return _narrowed(node, self.run(node.of, real, strict), Degree(holds, holds))
            case tree.Top() | tree.Ranked():
                of = self.run(node.of, real, strict=True)
                holds = ranked_by_value(node, self.scene.measured[node], of.member)
                return _narrowed(node, of, Degree(holds, holds))
            case tree.Not():
                of = self.run(node.of, real, strict=True)
                outside = 1 - np.minimum(of.member / np.maximum(real, TINY), 1)
                return Applied(node, real * outside, (real > 0) * outside, of)

    def _found(self, node: Node, real: Floats, named: Floats) -> Applied:
        """The set that a program starts from. Its degrees are how sure each find is, and how prominent."""
        scores, sure = self.scene.scores, real * self._sureness

        def cues() -> list[Cue]:
            return [
                Cue(SCORE, None, scores, sure[0], more=True),
                Cue("chance of being an object of its own", None, real[0].round(4), real[0], more=True),
                Cue("label's likeness to the noun", None, np.where(named > 0, named, np.nan), named, more=True),
            ]

        degrees = Degree(member := real * (named >= 0.5), sure * named, cues), self._prior
        return Applied(node, member, real * named * self._prominence, degrees=degrees)

    def _holds(self, node: Node, real: Floats) -> Floats:
        """Membership with places and attributes left out: they rank a counted group, no more."""
        while isinstance(node, tree.At | tree.Is):
            node = node.of
        return self.run(node, real).member

    def _attribute(self, node: tree.Is, of: Applied) -> Degree:
        scene, floor, attribute = self.scene, self.scene.settings.attribute_floor, node.attribute
        among = np.flatnonzero(of.score.any(axis=0))
        truth = np.ones(len(scene))
        in_label = [attribute in scene.labels[i].lower().replace("_", " ").replace("-", " ").split() for i in among]
        if any(in_label):  # The detector has told them apart already, as "small vehicle".
            truth[among] = in_label
        elif attribute in tree.SIZES:
            degree = frame.size_field(scene, attribute, of.member)
            if node not in self._only_sized:
                return degree
            key = frame.order_key(scene, "largest" if attribute in ("large", "huge") else "smallest")
            return degree._replace(fit=self._first_by(key, of.member) / self._prominence)
        elif attribute in tree.POSTURES and scene.view == "above":
            self.unmeasured.add(attribute)
        elif attribute in tree.POSES:
            return posture_field(scene, attribute, of.member)
        else:
            for index in among.tolist():
                seen = self._looks(attribute, int(scene.source[index])) if self._looks else None
                truth[index] = self._from_box(attribute, index) if seen is None else seen
            if len(of.member) == 1 and of.holds.any() and truth[of.holds].max() < _FAINT:
                self.unmet[node] = int(of.holds.sum())
        cue = Cue(f'fit to "{attribute}"', None, truth.round(3), more=True)
        return Degree(truth, floor + (1 - floor) * truth, lambda: [cue])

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

    def _relation(self, node: tree.Relate | tree.Between | tree.Across, of: Applied, real: Floats) -> Degree:
        xyxy, among, each = self.scene.xyxy, np.flatnonzero(of.score.any(axis=0)), False
        if isinstance(node, tree.Relate):
            met, weight = self.anchors_met(node.anchor, real, among, ANCHORS, node.relation)
            pairs, anchors = self.related(node, among, met), [met]
            # "left of all courts" must hold for each; "inside all harbors" can only mean any.
            each = node.relation == "far" or (isinstance(node.anchor, tree.All) and node.relation in tree.DIRECTIONS)
        elif isinstance(node, tree.Across):
            met, weight = self.anchors_met(node.anchor, real, among, ANCHORS)
            pairs, anchors = self._across(node, among, met, real), [met]
        else:
            one, one_weight = self.anchors_met(node.anchor, real, among, _BETWEEN_ANCHORS)
            other, other_weight = self.anchors_met(node.other, real, among, _BETWEEN_ANCHORS)
            first, second = (axis.ravel() for axis in np.indices((one.shape[1], other.shape[1])))
            anchors = [one[:, first], other[:, second]]
            weight = one_weight[..., first] * other_weight[..., second] * (anchors[0] != anchors[1])
            if one.size and other.size and (shapes := self.scene.by_shape(among, np.hstack([one, other]))):
                pairs = between_by_shape(self.scene, shapes, among, one, other, np.stack([first, second]))
            else:
                pairs = relations.between_field(xyxy[among, None], xyxy[anchors[0]], xyxy[anchors[1]])

        def cues() -> list[Cue]:
            """Those of the anchor that counted most, which is the worst one where the relation must hold for each."""
            pair_weight = (
                1 / (pairs.fit + TINY) if each else (pairs.fit + 1e-200) * np.where(pairs.truth > 0.5, 1, 1e-3)
            )
            if getattr(node, "relation", "") in ("has", "belongs"):  # What is another's explains nothing.
                pair_weight = pair_weight * (pairs.truth > 0.5)
            return at_anchors(pairs.cues(), pair_weight * weight[0] * (weight[0] >= MEANT), anchors, among, len(xyxy))

        result = Degree(np.zeros_like(real), np.zeros_like(real), cues)
        for total, pair in ((result.truth, pairs.truth), (result.fit, pairs.fit)):
            if each:
                total[:, among] = np.maximum(1 - expected_best(1 - pair, weight), TINY) * weight.any(axis=2)
            else:
                total[:, among] = expected_best(pair, weight)
        return result

    def _tally(self, node: tree.Tally, of: Applied, real: Floats) -> Degree:
        """Whether each candidate stands in the relation to as many anchors as the node asks for."""
        among, counts = np.flatnonzero(of.score.any(axis=0)), np.zeros_like(real)
        anchors = self.run(node.anchor, real, strict=True).member
        most = max(_TALLIED, _TALLIED_PAIRS // max(len(among) * len(real), 1))
        met = np.sort(self.anchors_met(tree.as_group(node.anchor), real, among, most, node.relation)[0], axis=1)
        fresh = (np.diff(met, axis=1, prepend=-1) > 0) & (met != among[:, None])
        counts[:, among] = (anchors[:, met] * (self.related(node, among, met).truth > 0.5) * fresh).sum(axis=2)
        cue = Cue(f"{ANCHOR} count", "count", counts[0].round(), more=node.bound in ("over", "at_least", "most"))
        return tally_field(node, counts, of.member)._replace(cues=lambda: [cue])

    def related(self, node: tree.Relate | tree.Tally, among: Ints, met: Ints) -> Degree:
        """How far each candidate stands in the relation to each anchor that it meets."""
        scene, relation = self.scene, node.relation
        if relation.endswith(("larger", "smaller", "same_size")):
            return relations.size_relation(scene, relation, np.log(scene.areas[among, None] / scene.areas[met]))
        shapes = scene.by_shape(among, met)
        if shapes and (by_shape := relation_by_shape(scene, shapes, relation, among, met)):
            return by_shape
        pairs = relations.relation_field(scene, relation, scene.xyxy[among, None], scene.xyxy[met])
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
                owner = owners[relations.owners_of(scene.xyxy, scene.xyxy[owners])]
                owned |= owner[met] == among[:, None] if relation == "has" else owner[among, None] == met
        return Degree(pairs.truth * owned, pairs.fit * np.where(owned, 1, 0.5), pairs.cues)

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
        return relations.across_field(xyxy[among, None], xyxy[met], int(span[1] > span[0]), divider)

    def _ordinal(self, node: tree.Nth | tree.First, real: Floats) -> Applied:
        of = self.run(node.of, real)
        among = np.flatnonzero(of.member.any(axis=0))
        anchors = None if node.anchor is None else self.anchors_met(node.anchor, real, among, ANCHORS, node.order)
        applied, tied = in_order(node, of, self.scene, among, anchors)
        self.ties.append(tied)
        return applied
