"""The quantity by which each operator tells candidates apart: a position, a size or a distance."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import shapely

from deixis.arrays import Floats, Ints, Mask
from deixis.geometry import TINY, areas, centres, intersection, length, sides
from deixis.program import tree
from deixis.program.tree import Node
from deixis.selection.executor import ANCHORS, Executor
from deixis.selection.fields import heading, order_key
from deixis.selection.relations import between_field
from deixis.selection.ruler import Ruler
from deixis.selection.search import choose
from deixis.selection.shape_relations import offsets, share_inside

SCORE = "score"
_EXTENTS = {"longest": "length", "shortest": "length", "widest": "width", "narrowest": "width", "tallest": "height"}
_SIDES = {"top": "above", "bottom": "below", "left": "left of", "right": "right of"}


@dataclass(frozen=True)
class Quantity:
    """One value for each of some candidates, which is NaN where there is none.

    Attributes:
        lines: The line on the picture along which each value was measured.
        rough: Which values were taken between boxes, where the outlines would give more.
        anchors: The scene's indices of the objects that they were measured from.
        guide: A shape that shows the operator itself, such as a buffer or a strip.
    """

    name: str
    unit: str | None
    values: Floats
    lines: Floats | None = None
    rough: Mask | None = None
    anchors: Ints = field(default_factory=lambda: np.empty(0, int))
    guide: Any = None


def noun_of(node: tree.Program) -> str:
    """What a set's members are called."""
    return " or ".join(tree.targets(node)) or tree.ANYTHING


def distance_from(anchor: Node, count: int) -> str:
    """The name of the distance from one anchor, or from the nearest of several."""
    return f"distance from the {'nearest ' * (count > 1)}{noun_of(anchor)}"


def side_of(direction: str) -> str:
    """A direction as it stands before an anchor, such as "left of" or "above"."""
    return _SIDES.get(direction) or f"{direction.replace('_', ' ')} of"


class Quantities:
    """Measures the candidates `among` in one scene. A method's `node` is the operator that is to be explained."""

    def __init__(self, executor: Executor, ruler: Ruler, among: Ints) -> None:
        self._executor, self._ruler, self._among = executor, ruler, among
        self._scene = scene = executor.scene
        self._real, self._boxes = scene.presence[None], scene.xyxy[among]
        self._centres, self._size = centres(self._boxes), np.array(scene.size_wh, float)

    def of(self, node: Node) -> Quantity | None:
        """An operator's own quantity. Those that only combine sets have none, and nor has a colour or a shape."""
        match node:
            case tree.Select():
                return Quantity(SCORE, None, self._scene.scores[self._among])
            case tree.At():
                return self._position(node.place)
            case tree.Band():
                return self._band(node)
            case tree.Line():
                return self._position({"middle_row": "top", "middle_column": "left"}.get(node.side, node.side))
            case tree.Is() if node.attribute in tree.SIZES:
                return self._extent("largest")
            case tree.Nth() | tree.First():
                if node.order in tree.SIZE_ORDERS:
                    return self._extent(node.order)
                return self._position(node.order) if node.anchor is None else self._from_anchor(node, node.anchor)
            case tree.Relate():
                return self._related(node)
            case tree.Tally():
                counts = self._executor.counts(node, self._executor.run(node.of, self._real), self._real)
                name, anchors = f"count of {noun_of(node.anchor)}", self._meant(node.anchor)
                return Quantity(name, "count", counts[0, self._among].round(1), anchors=anchors)
            case tree.Across():
                return self._across(node)
            case tree.Between():
                return self._between(node)
            case tree.Within() | tree.Beyond():
                return self._reach(node)
            case tree.Sized():
                return self._outlined("area" if node.unit == "m2" else "length")
            case tree.Clip():
                anchors = self._meant(node.anchor)
                guide = self._ruler.buffer(self._shapes(anchors)[0], node.metres)
                return replace(self._outlined("area"), anchors=anchors, guide=guide)
            case tree.Part():
                return self._outlined("area")
        return None

    def _measured(self, name: str, ends: Floats, starts: Floats | None = None) -> Quantity:
        lines = np.hstack([self._centres if starts is None else starts, np.broadcast_to(ends, self._centres.shape)])
        return Quantity(name, self._ruler.unit, self._ruler.lengths(lines), lines)

    def _position(self, place: str) -> Quantity:
        size, points, words = self._size, self._centres, place.replace("_", " ")
        if place == "center":
            return self._measured("distance from the centre", size / 2)
        if place == "corner":
            return self._measured("distance from the nearest corner", (points > size / 2) * size)
        if place in ("front", "back"):
            feet = np.column_stack([points[:, 0], self._boxes[:, 3]])
            return self._measured("distance from the foot of the picture", feet * [1, 0] + size * [0, 1], feet)
        if place == "edge":
            rows, side = np.arange(len(points)), np.hstack([self._boxes[:, :2], size - self._boxes[:, 2:]]).argmin(1)
            starts, ends = points.copy(), points.copy()
            starts[rows, side % 2], ends[rows, side % 2] = self._boxes[rows, side], side // 2 * size[side % 2]
            return self._measured("distance from the nearest edge", ends, starts)
        step = heading(place, self._scene.north)
        if "_" in place:
            return self._measured(f"distance from the {words} corner", (step + 1) / 2 * size)
        step = step / length(step)
        remaining = ((step > 0) * size - points) @ step
        name = f"distance from the {words} {'edge' if np.isclose(np.abs(step).max(), 1) else 'end'}"
        return self._measured(name, points + remaining[:, None] * step)

    def _band(self, node: tree.Band) -> Quantity:
        axis, backward = int(node.side in ("top", "bottom")), node.side in ("right", "bottom")
        share, strip = self._centres[:, axis] / self._size[axis], np.array([0, 0, *self._size])
        strip[[axis, axis + 2]] = np.abs(backward - np.array([node.start, node.stop])) * self._size[axis]
        lines, guide = self._position(node.side).lines, shapely.box(*strip)
        return Quantity(f"place from the {node.side}", "%", 100 * np.abs(backward - share), lines, guide=guide)

    def _extent(self, order: str) -> Quantity:
        """The very size that the order goes by, which is that of the box unless the candidates were outlined."""
        scene, ruler = self._scene, self._ruler
        boxed = scene.outlined is None
        if order not in _EXTENTS:
            values = scene.areas[self._among] * ruler.steps.prod()
            return Quantity("box's area" if boxed else "area", f"{ruler.unit}2", values)
        step = {"widest": ruler.steps[0], "tallest": ruler.steps[1]}.get(order, np.sqrt(ruler.steps.prod()))
        name = "box's diagonal" if boxed and _EXTENTS[order] == "length" else _EXTENTS[order]
        return Quantity(name, ruler.unit, np.abs(order_key(scene, order)[self._among]) * step)

    def _outlined(self, dimension: str) -> Quantity:
        ids = self._scene.source[self._among].tolist()
        unit = self._ruler.unit + "2" * (dimension == "area")
        return Quantity(dimension, unit, np.array([self._ruler.size(id, dimension) for id in ids]))

    def _shapes(self, indices: Ints, *, only_final: bool = False) -> tuple[Any, Mask]:
        scene = self._scene
        final = scene.shapes is not None and scene.shapes.exact[indices]
        return self._ruler.shapes(scene.source[indices], scene.xyxy[indices], final if only_final else True)

    def _meant(self, anchor: Node) -> Ints:
        """The anchors of a metric operator."""
        return np.flatnonzero(np.isin(self._scene.source, choose(tree.as_measured(anchor), self._scene).chosen))

    def _reach(self, node: tree.Within | tree.Beyond) -> Quantity:
        anchors, own = self._meant(node.anchor), np.full(len(self._scene), -1)
        own[anchors] = np.arange(len(anchors))
        (ours, our_boxes), (theirs, their_boxes) = self._shapes(self._among), self._shapes(anchors)
        lines, met = self._ruler.to_nearest(ours, theirs, own[self._among])
        rough = our_boxes | np.append(their_boxes, False)[met]
        name, guide = distance_from(node.anchor, len(anchors)), self._ruler.buffer(theirs, node.metres)
        return Quantity(name, self._ruler.unit, self._ruler.lengths(lines), lines, rough, anchors, guide)

    def _met(self, anchor: Node, direction: str | None = None) -> tuple[Ints, Floats]:
        met, weight = self._executor.anchors_met(anchor, self._real, self._among, ANCHORS, direction)
        return met, weight[0]

    def _best(self, met: Ints, merit: Floats) -> tuple[Ints, Mask]:
        """For each candidate, the anchor of most merit, and whether it has one at all."""
        if not met.size:
            return self._among, np.zeros(len(self._among), bool)
        return met[np.arange(len(met)), merit.argmax(axis=1)], merit.max(axis=1) > 0

    def _closest(self, anchor: Node, direction: str | None = None) -> tuple[Ints, Mask]:
        """For each candidate, the nearest anchor; with a direction, the nearest that it lies that way from."""
        met, weight = self._met(anchor, direction)
        if direction:
            apart = np.where((along := self._steps(direction, met)[0]) > 0, along, np.inf)
        elif shapes := self._scene.by_shape(self._among, met):
            apart = shapes.gaps(self._among, met)
        else:
            apart = length(self._centres[:, None] - centres(self._scene.xyxy[met]))
        return self._best(met, (weight >= 0.5) / (1 + apart))

    def _steps(self, direction: str, met: Ints) -> tuple[Floats, Floats]:
        """From each anchor to each candidate: how far the step goes in a direction, and how long it is."""
        scene = self._scene
        if shapes := scene.by_shape(self._among, met):
            ways, north = offsets(scene, shapes, direction, self._among, met), shapes.compass(scene.north)
        else:
            ways, north = self._centres[:, None] - centres(scene.xyxy[met]), scene.north
        return ways @ (step := heading(direction, north)) / length(step), length(ways)

    def _to_anchors(self, anchors: Ints) -> Floats:
        """A line from each candidate's centre to that of its anchor, or to the nearest point of a long one."""
        lines = np.hstack([self._centres, centres(self._scene.xyxy[anchors])])
        if self._scene.shapes and (long := self._scene.shapes.sprawling(anchors)).any():
            lines[long] = self._ruler.shortest(shapely.points(self._centres[long]), self._shapes(anchors[long])[0])
        return lines

    def _between_edges(self, anchors: Ints) -> Floats:
        ours, theirs = (self._shapes(each, only_final=True)[0] for each in (self._among, anchors))
        return self._ruler.shortest(ours, theirs)

    @staticmethod
    def _anchored(quantity: Quantity, anchors: Ints, has: Mask) -> Quantity:
        lines = None if quantity.lines is None else np.where(has[:, None], quantity.lines, np.nan)
        values = np.where(has, quantity.values, np.nan)
        return replace(quantity, values=values, lines=lines, anchors=np.unique(anchors[has]))

    def _from_anchor(self, node: tree.Nth | tree.First, anchor: Node) -> Quantity:
        ruler, noun, direction = self._ruler, noun_of(anchor), node.order if node.order in tree.DIRECTIONS else None
        member = self._executor.run(node.of, self._real).member[:, self._among]
        pixels = np.abs(self._executor.order_keys(node, member, self._among, self._real)[0][0])
        anchors, has = self._closest(anchor, direction)
        lines = self._to_anchors(anchors)
        if direction:
            step = heading(direction, self._scene.north)
            values = (
                pixels / length(step) * ruler.lengths(np.hstack([self._size, self._size + step / length(step)])[None])
            )
            found = Quantity(f"distance {side_of(direction)} the {noun}", ruler.unit, values, lines)
        elif self._scene.by_shape(self._among, anchors):
            lines = self._between_edges(anchors)
            found = Quantity(f"distance from the {noun}", ruler.unit, ruler.lengths(lines), lines)
        else:
            values = ruler.along(np.where(np.isfinite(pixels), pixels, np.nan), lines)
            found = Quantity(f"distance from the {noun}", ruler.unit, values, lines)
        return self._anchored(found, anchors, has & np.isfinite(pixels))

    def _related(self, node: tree.Relate) -> Quantity:
        scene, relation, noun = self._scene, node.relation, noun_of(node.anchor)
        met, weight = self._met(node.anchor, relation)
        judged = node.model_copy(update={"relation": "near"}) if relation == "far" else node
        owning = relation in ("has", "belongs")  # It may lie near one that is another's, which explains nothing.
        if met.size:
            truth, fit = self._executor.related(judged, self._among, met)
            weight = weight * (fit + TINY) * (truth > 0.5 if owning else 1)
        anchors, has = self._best(met, weight)
        theirs = scene.xyxy[anchors]
        if relation in tree.DIRECTIONS:  # Past 90 degrees, it is on the wrong side.
            along, apart = (each[:, 0] for each in self._steps(relation, anchors[:, None]))
            angles = np.degrees(np.arccos((along / (apart + TINY)).clip(-1, 1))).round(1)
            found = Quantity(
                f"angle from straight {side_of(relation)} the {noun}", "°", angles, self._to_anchors(anchors)
            )
        elif relation.endswith(("larger", "smaller", "same_size")):
            found = Quantity(f"area over the {noun}'s", "times", scene.areas[self._among] / scene.areas[anchors])
        elif relation in ("same_row", "same_column"):
            found = self._aside(theirs, int(relation == "same_row"), f"the {noun}'s {relation.removeprefix('same_')}")
        elif relation in ("inside", "contains") or (relation == "overlaps" and not scene.by_shape(self._among, met)):
            found = self._overlap(relation, anchors, noun)
        elif relation in ("front", "back") and scene.from_the_ground:
            lower = (self._boxes[:, 3] - theirs[:, 3]) * self._ruler.steps[1]
            found = Quantity(f"foot's distance below the {noun}'s", self._ruler.unit, lower)
        else:
            lines, name = self._between_edges(anchors), f"distance from {'its own' if owning else 'the'} {noun}"
            found = Quantity(name, self._ruler.unit, self._ruler.lengths(lines), lines)
        return self._anchored(found, anchors, has)

    def _overlap(self, relation: str, anchors: Ints, noun: str) -> Quantity:
        if shapes := self._scene.by_shape(self._among, anchors):
            pair = self._among[:, None], anchors[:, None]
            things, holders = pair if relation == "inside" else pair[::-1]
            share = share_inside(shapes, things, holders, shapes.gaps(self._among, pair[1]))[:, 0]
        else:
            theirs = self._scene.xyxy[anchors]
            whole = {"inside": areas(self._boxes), "contains": areas(theirs)}
            share = intersection(self._boxes, theirs) / whole.get(relation, np.minimum(*whole.values()))
        name = {"inside": "share inside the", "contains": "share of the", "overlaps": "overlap with the"}[relation]
        return Quantity(f"{name} {noun}", "%", 100 * share)

    def _aside(self, anchors: Floats, axis: int, line: str) -> Quantity:
        ends = self._centres.copy()
        ends[:, axis] = centres(anchors)[:, axis]
        return self._measured(f"distance from {line}", ends)

    def _across(self, node: tree.Across) -> Quantity:
        anchors, has = self._closest(node.anchor)
        theirs, divider = self._scene.xyxy[anchors], self._meant(node.other)[:1] if node.other else self._among[:0]
        span = sides(self._scene.xyxy[divider[0]]) if len(divider) else np.ptp(self._centres, axis=0)
        found = self._aside(theirs, int(span[1] > span[0]), f"the line that faces the {noun_of(node.anchor)}")
        found = self._anchored(found, anchors, has)
        return replace(found, anchors=np.append(found.anchors, divider))

    def _between(self, node: tree.Between) -> Quantity:
        xyxy, (ones, one_weight), (others, other_weight) = (
            self._scene.xyxy,
            self._met(node.anchor),
            self._met(node.other),
        )
        first, second = (axis.ravel() for axis in np.indices((ones.shape[1], others.shape[1])))
        ones, others = ones[:, first], others[:, second]
        fit = between_field(self._boxes[:, None], xyxy[ones], xyxy[others]).fit
        merit = one_weight[:, first] * other_weight[:, second] * (ones != others) * (fit + TINY)
        (one, has), (other, _) = self._best(ones, merit), self._best(others, merit)
        start = self._to_anchors(one)[:, 2:]
        way = self._to_anchors(other)[:, 2:] - start
        along = (((self._centres - start) * way).sum(axis=1) / (length(way) ** 2 + TINY)).clip(0, 1)
        found = self._anchored(
            self._measured("distance from the line between them", start + along[:, None] * way), one, has
        )
        ways = np.unique(np.stack([start, start + way], axis=1)[has], axis=0)
        guide = shapely.multilinestrings(shapely.linestrings(ways)) if len(ways) else None
        return replace(found, anchors=np.union1d(found.anchors, other[has]), guide=guide)
