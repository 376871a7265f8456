"""Works out the metric operators of a program on masks, so that the executor can look them up."""

from __future__ import annotations

import operator
import weakref
from typing import TYPE_CHECKING

from deixis.detectors import candidates
from deixis.program import tree
from deixis.program.text import show
from deixis.program.tree import Node
from deixis.selection.search import choose
from deixis.tools import measure
from deixis.trace import steps
from deixis.vocabulary.labels import Match

if TYPE_CHECKING:
    from deixis.agent.session import Session

_BOUNDS = {"over": operator.gt, "under": operator.lt, "at_least": operator.ge, "at_most": operator.le}


def steadied(value: float) -> float:
    """A measure without the rounding in its last digits, fit to be compared."""
    return float(f"{value:.10g}")


def passes(value: float, bound: str, number: float) -> bool:
    """Whether a measure passes a bound."""
    return bool(_BOUNDS[bound](steadied(value), number))


class Settler:
    """Each operator is settled once for a given set of candidates, and leaves a step."""

    def __init__(self, session: Session) -> None:
        # A cycle would keep every finished query's pixels until the collector came, which is seldom in a long run.
        self._session: Session = weakref.proxy(session)
        self._known: dict[tuple[Node, frozenset[int]], list[int]] = {}

    def settle(self, program: Node) -> dict[Node, list[int]]:
        """The ids that each of its metric operators holds of."""
        session, settled = self._session, dict[Node, list[int]]()
        for node in tree.walk(program):
            if isinstance(node, tree.Metric):
                if (asked := (node, frozenset(session.active))) not in self._known:
                    ids, working = self._cut(node) if isinstance(node, tree.Clip | tree.Part) else self._kept(node)
                    self._known[asked] = ids
                    session.recorder.add(
                        steps.Measurement(program=show(node), value=len(ids), working=working, chosen=ids)
                    )
                settled[node] = self._known[asked]
        return settled

    def _members(self, node: Node) -> list[int]:
        return list(choose(group := tree.as_group(node), self._session.scene(group)).chosen)

    def _kept(self, node: tree.Within | tree.Beyond | tree.Sized) -> tuple[list[int], str]:
        """Every candidate that the set could hold is judged, so that doubt about them stays the executor's."""
        session, ground = self._session, self._session.ground
        inner = self.settle(node.of)
        ids = sorted({id for noun in tree.targets(node.of) for id in session.named(noun)}.union(*inner.values()))
        if not ids:
            return [], "there is nothing to measure"
        if isinstance(node, tree.Sized):
            sizes = [ground.area(p) if node.unit == "m2" else measure.length(p, ground) for p in session.outline(ids)]
            kept = [id for id, size in zip(ids, sizes, strict=True) if passes(size, node.bound, node.number)]
            return kept, f"of {len(ids)}, which measure {min(sizes):.6g} to {max(sizes):.6g} {node.unit}"
        anchors, reached = self._members(node.anchor), set[int]()
        if anchors:  # Boxes rule most pairs out, and only the rest need an outline.
            near = measure.near_pairs(session.pool.xyxy[ids], session.pool.xyxy[anchors], node.metres, ground)
            ours, theirs = ([some[index] for index in found] for some, found in zip((ids, anchors), near, strict=True))
            outlines = (dict(zip(some, session.outline(some), strict=True)) for some in (ours, theirs))
            reached = measure.within_reach(next(outlines), next(outlines), node.metres, ground)
        kept = [id for id in ids if (id in reached) == isinstance(node, tree.Within)]
        return kept, f"of {len(ids)}, against {len(anchors)} anchor(s)"

    def _cut(self, node: tree.Clip | tree.Part) -> tuple[list[int], str]:
        """The pieces join the pool as candidates that no noun names."""
        session, ids = self._session, self._members(node.of)
        patches = session.outline(ids)
        if isinstance(node, tree.Part):
            patches = [measure.in_place(patch, node.place, session.picture) for patch in patches]
        elif ids:
            anchors, keep = session.outline(self._members(node.anchor)), node.reach == "within"
            patches = measure.buffered(patches, anchors, node.metres, session.picture, session.ground, keep=keep)
        pieces = [(id, piece) for id, patch in zip(ids, patches, strict=True) for piece in patch.parts()]
        scores, labels = candidates.scores_of(session.pool), [session.label(id) for id, _ in pieces]
        boxes, outlines = [piece.xyxy.tolist() for _, piece in pieces], [piece for _, piece in pieces]
        found = candidates.make(boxes, [scores[id] for id, _ in pieces], labels, outlines)
        noun = " or ".join(tree.targets(node))
        new = session.add(found, noun, steps.CUT, Match(dict.fromkeys(labels, 1.0)), exact=True)
        session.active.difference_update(new)
        return new, f"piece(s), cut from {len(ids)}"
