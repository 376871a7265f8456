"""The cues that the executor recorded, in the user's units and with the lines along which they were measured."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
import shapely

from deixis.arrays import Floats, Ints, Mask
from deixis.geometry import TINY, centres, length
from deixis.program import tree
from deixis.program.reading import value_name
from deixis.program.tree import Node
from deixis.selection.applied import Applied
from deixis.selection.fields import Cue
from deixis.selection.fields.degree import ANCHOR
from deixis.selection.ranks import spines
from deixis.selection.reasons.ruler import Ruler
from deixis.selection.scene import Scene
from deixis.selection.search import choose


@dataclass(frozen=True)
class DecidingQuantity:
    """A cue as it is shown. Each array has an entry for every candidate of the scene, and NaN is no value.

    Attributes:
        noise: How far another value may lie from each and still be the same.
        texts: The words of a user's column, which then has no values.
        plain: The values are a column's own numbers, such as years, and are written as they stand.
        rough: Which values were taken between boxes, where the outlines would give more.
        anchors: The scene's indices of the objects that the values were measured from.
        guide: Makes a shape that shows the operator itself, such as a buffer or a strip.
    """

    name: str
    unit: str | None
    values: Floats
    noise: Floats | float = 0.0
    factor: Floats | float = 1.0
    more: bool = False
    lines: Floats | None = None
    texts: Sequence[str | None] | None = None
    plain: bool = False
    rough: Mask | None = None
    anchors: Ints = field(default_factory=lambda: np.empty(0, int))
    guide: Callable[[], Any] | None = None

    def ahead(self, one: int, other: int) -> bool:
        """Whether it puts one candidate before another, by more than rounding could."""
        lead = (self.values[one] - self.values[other]) * (1 if self.more else -1)
        return bool(lead > np.broadcast_to(self.noise, self.values.shape)[one])


def noun_of(node: tree.Program) -> str:
    """What a set's members are called."""
    return " or ".join(tree.targets(node)) or tree.ANYTHING


def name_of(node: Node) -> str:
    """The same with the words that stand before the noun, as in "red car"."""
    words, below = [noun_of(node)], node
    while not isinstance(below, tree.Select | tree.Or | tree.Not):
        words[-1:-1] = [below.attribute] if isinstance(below, tree.Is) else []
        below = below.of
    return " ".join(words)


def distance_from(anchor: Node, count: int) -> str:
    """The name of the shortest way to one anchor, or to the nearest of several."""
    return f"distance from the {'nearest ' * (count > 1)}{name_of(anchor)} (edge to edge)"


class Quantities:
    """Shows the cues of the operators that were applied to one scene."""

    def __init__(self, scene: Scene, ruler: Ruler) -> None:
        self._scene, self._ruler, self._centres = scene, ruler, centres(scene.xyxy)

    def of(self, applied: Applied, among: Ints) -> list[list[DecidingQuantity]]:
        """The quantities of each of an operator's degrees, or of its order, for the candidates `among`.

        A metric operator was settled on the outlines before the executor ran, and those are measured here.
        """
        node = applied.node
        cues = [[applied.counting.cue]] if applied.counting else [degree.cues() for degree in applied.degrees]
        found = [[self._shown(cue, node, among) for cue in some] for some in cues]
        match node:
            case tree.Within() | tree.Beyond():
                return [[self._reach(node, among)]]
            case tree.Sized():
                size = self._size("area" if node.unit == "m2" else "length", among)
                return [[replace(size, more=node.bound in ("over", "at_least"))]]
            case tree.Clip():
                anchors = self._meant(node.anchor)
                guide = partial(self._ruler.buffer, self._shapes(anchors)[0], node.metres)
                found[0].insert(0, replace(self._size("area", among), anchors=anchors, guide=guide))
            case tree.Part() | tree.Cut():
                anchors = self._meant(node.anchor) if isinstance(node, tree.Cut) else among[:0]
                found[0].insert(0, replace(self._size("area", among), anchors=anchors))
            case tree.Where() | tree.Top() | tree.Ranked() if node in self._scene.valued:
                return [[self._value(node)]]
            case tree.Lying():
                passed, anchors = self._scene.measured[node], self._meant(node.anchor)
                name, texts = f"{node.contact.replace('_', ' ')}?", np.where(passed > 0, "yes", "no").tolist()
                return [[DecidingQuantity(name, None, np.full(len(passed), np.nan), texts=texts, anchors=anchors)]]
            case tree.Band():
                found[0][0] = replace(found[0][0], guide=partial(self._strip, node))
            case tree.Tally():
                found[0][0] = replace(found[0][0], anchors=self._meant(node.anchor))
            case tree.Across() if node.other:
                divider = self._meant(node.other)[:1]
                found[0] = [replace(each, anchors=np.append(each.anchors, divider)) for each in found[0]]
        return found

    def _shown(self, cue: Cue, node: Node, among: Ints) -> DecidingQuantity:
        scene, ruler, anchor = self._scene, self._ruler, getattr(node, "anchor", None)
        name = cue.name.replace(ANCHOR, name_of(anchor)) if anchor else cue.name
        found = DecidingQuantity(name, cue.unit, cue.values, cue.noise(scene.size_wh), cue.factor, cue.more)
        by_shape = False
        if cue.anchors is not None:
            among = among[cue.anchors[among, 0] >= 0]
            found = replace(found, anchors=np.unique(cue.anchors[among]))
            by_shape = (shapes := scene.by_shape(among, found.anchors)) is not None
            if shapes and shapes.sprawling(found.anchors).any():
                found = replace(found, name=name.replace("centre to centre", "from its own centre"))
        if not isinstance(cue.lines, str):
            found = replace(found, lines=cue.lines)
        elif cue.anchors is not None and len(among):
            found = self._with_lines(found, cue.lines, among, cue.anchors[among])
        if cue.unit not in ("px", "px2"):
            return found
        step = float(np.sqrt(ruler.steps.prod())) ** (2 if cue.unit == "px2" else 1)
        values = cue.values * step  # Shapes are measured on pixels that have been made square.
        if found.lines is not None and not by_shape:
            drawn = length(found.lines[:, 2:] - found.lines[:, :2]) > 1e-6
            values = np.where(drawn, ruler.along(cue.values, found.lines), values)
        elif found.lines is not None and isinstance(cue.lines, str) and cue.lines == "edges":
            values = ruler.lengths(found.lines)
        return replace(found, unit=ruler.unit + cue.unit[2:], values=values, noise=found.noise * step)

    def _with_lines(self, quantity: DecidingQuantity, way: str, among: Ints, anchors: Ints) -> DecidingQuantity:
        starts, guide = self._centres[among], None
        if way == "edges":
            some, paired = np.unique(anchors[:, 0], return_inverse=True)
            ours, theirs = (self._shapes(each, only_final=True)[0] for each in (among, some))
            starts, ends = np.hsplit(self._ruler.shortest(ours, theirs, paired), 2)
        elif way == "spine":
            middles, reach = self._centres[anchors[:, 0]], spines(self._scene.xyxy[anchors[:, 0]])
            ends = starts.clip(middles - reach, middles + reach)
        elif way in ("x", "y"):
            ends = np.where([way == "x", way == "y"], self._centres[anchors[:, 0]], starts)
        else:
            ends = self._nearest_points(among, anchors[:, 0])
        if way == "between":
            span = self._nearest_points(among, anchors[:, 1]) - ends
            spans = np.unique(np.stack([ends, ends + span], axis=1).round(1), axis=0)
            guide = partial(shapely.multilinestrings, spans)
            ends = ends + (((starts - ends) * span).sum(axis=1) / (length(span) ** 2 + TINY))[:, None] * span
        lines = np.full((len(self._scene), 4), np.nan)
        lines[among] = np.hstack([starts, ends])
        return replace(quantity, lines=lines, guide=guide)

    def _nearest_points(self, among: Ints, anchors: Ints) -> Floats:
        """For each candidate, the centre of its anchor, or the nearest point of a long one."""
        points = self._centres[anchors]
        if self._scene.shapes and (long := self._scene.shapes.sprawling(anchors)).any():
            some, paired = np.unique(anchors[long], return_inverse=True)
            ours = shapely.points(self._centres[among[long]])
            points[long] = self._ruler.shortest(ours, self._shapes(some)[0], paired)[:, 2:]
        return points

    def _value(self, node: tree.Where | tree.Top | tree.Ranked) -> DecidingQuantity:
        name, unit, values = value_name(node.value), node.value.unit, self._scene.valued[node]
        if values.dtype == object:
            texts = [None if cell is None else str(cell) for cell in values.tolist()]
            return DecidingQuantity(name, None, np.full(len(values), np.nan), texts=texts)
        more = node.test in ("over", "at_least") if isinstance(node, tree.Where) else node.end == "highest"
        return DecidingQuantity(
            name, unit, values, more=more, plain=unit is None and isinstance(node.value, tree.Column)
        )

    def _strip(self, node: tree.Band) -> Any:
        size, axis = self._scene.size_wh, int(node.side in ("top", "bottom"))
        strip, backward = np.array([0.0, 0.0, *size]), node.side in ("right", "bottom")
        strip[[axis, axis + 2]] = np.abs(backward - np.array([node.start, node.stop])) * size[axis]
        return shapely.box(*strip)

    def _size(self, dimension: str, among: Ints) -> DecidingQuantity:
        values = np.full(len(self._scene), np.nan)
        values[among] = [self._ruler.size(id, dimension) for id in self._scene.source[among].tolist()]
        return DecidingQuantity(dimension, self._ruler.unit + "2" * (dimension == "area"), values, more=True)

    def _shapes(self, indices: Ints, *, only_final: bool = False) -> tuple[Any, Mask]:
        scene = self._scene
        final = scene.shapes is not None and scene.shapes.exact[indices]
        return self._ruler.shapes(scene.source[indices], scene.xyxy[indices], final if only_final else True)

    def _meant(self, anchor: Node) -> Ints:
        """The anchors of an operator that takes them as a group."""
        return np.flatnonzero(np.isin(self._scene.source, choose(tree.as_measured(anchor), self._scene).chosen))

    def _reach(self, node: tree.Within | tree.Beyond, among: Ints) -> DecidingQuantity:
        scene, ruler, anchors = self._scene, self._ruler, self._meant(node.anchor)
        own, lines, rough = np.full(len(scene), -1), np.full((len(scene), 4), np.nan), np.zeros(len(scene), bool)
        own[anchors] = np.arange(len(anchors))
        (ours, our_boxes), (theirs, their_boxes) = self._shapes(among), self._shapes(anchors)
        lines[among], met = ruler.to_nearest(ours, theirs, own[among])
        rough[among] = our_boxes | np.append(their_boxes, False)[met]
        if scene.shapes is None or not (scene.shapes.exact & ~scene.shapes.traced).any():
            # Among masks, a reach runs between the centres of pixels.
            lines += np.tile(np.sign((lines[:, 2:] - lines[:, :2]).round(6)), 2) * [-0.5, -0.5, 0.5, 0.5]
        name, guide = distance_from(node.anchor, len(anchors)), partial(ruler.buffer, theirs, node.metres)
        found = DecidingQuantity(
            name, ruler.unit, ruler.lengths(lines), more=isinstance(node, tree.Beyond), lines=lines
        )
        return replace(found, rough=rough, anchors=anchors, guide=guide)
