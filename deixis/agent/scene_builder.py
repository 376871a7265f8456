"""Builds the scene that a program runs over, from a query's pool.

The executor itself knows only boxes. So this module first works out, on masks, which candidates pass each metric
operator, such as `within(..., 50, ...)`, and then hands the executor a scene with those answers in it.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from deixis.agent.finder import Finder
from deixis.agent.outliner import Outliner
from deixis.agent.pool import Candidate, Pool
from deixis.arrays import Floats
from deixis.config import Config
from deixis.imagery.areas import EVERYWHERE, Areas
from deixis.imagery.ground import Ground
from deixis.imagery.patch import Patch
from deixis.imagery.picture import Picture
from deixis.notices import warn
from deixis.program import tree
from deixis.program.text import show
from deixis.program.tree import Node
from deixis.selection.scene import Scene
from deixis.selection.search import choose
from deixis.tools import looks, measure
from deixis.trace import steps
from deixis.trace.recorder import Recorder


class SceneBuilder:
    """Each metric operator is worked out once for a given set of candidates, and leaves a step."""

    def __init__(
        self, picture: Picture, ground: Callable[[], Ground], pool: Pool, finder: Finder, outliner: Outliner,
        recorder: Recorder, config: Config, areas: Areas = EVERYWHERE,
    ) -> None:  # fmt: skip
        self._picture, self._ground, self._pool, self._finder = picture, ground, pool, finder
        self._outliner, self._recorder, self._settings = outliner, recorder, config.selection
        self._view = config.view or ("above" if picture.georeference or config.gsd else None)
        self.areas = areas
        self._known: dict[tuple[Node, frozenset[int]], list[int]] = {}

    def scene(self, program: Node) -> Scene:
        """The candidates that a program needs. Their nouns are detected first, if they have not been."""
        finder, pool, picture = self._finder, self._pool, self._picture
        if [id for noun in tree.targets(program) for id in finder.detect(noun, "normal")]:
            for noun in tree.nouns(program):  # Without a target, detecting the anchors would be wasted work.
                finder.detect(noun, "normal")
        self._outliner.sketch(id for noun in looks.measured_nouns(program) for id in finder.named(noun))
        measured, active = self._measured(program), pool.active
        ids = np.array(sorted(active.union(*measured.values())), int)
        named = {
            noun: finder.routes[noun].match.labels if noun in finder.routes else {} for noun in tree.nouns(program)
        }
        scores, labels = np.array([pool[id].score for id in ids]), [pool[id].label for id in ids]
        scene = Scene.build(pool.boxes(ids), scores, labels, picture.size_wh, named, self._settings)
        source = ids[scene.source]
        final = [pool[id].outline if pool[id].traits.final_outlines else None for id in source]

        def look(attribute: str, id: int) -> float | None:
            return looks.truth(attribute, picture, pool[id].xyxy, self._outliner.sketched(id))

        return replace(
            scene,
            source=source,
            named={noun: fits * np.isin(source, list(active)) for noun, fits in scene.named.items()},
            looks=look if picture.has_pixels else None,
            north=picture.north,
            view=self._view,
            chances=self._chances(source.tolist()),
            settled=np.array([pool.settled.get(id, np.nan) for id in source.tolist()]) if pool.settled else None,
            outlined=self._outlined(program, source.tolist()),
            measured={node: np.isin(source, members) * 1.0 for node, members in measured.items()},
            apart=measure.pixels_apart(lambda id: pool[id].outline or Patch.box(pool[id].xyxy)),
            filled=np.array([patch.mask.mean() if patch else np.nan for patch in final]) if any(final) else None,
        )

    def _chances(self, ids: list[int]) -> Floats | None:
        """The chance that each is real if any of its label is, where its detector gives chances."""
        found, best = [self._pool[id] for id in ids], dict[str, float]()
        if not any(each.traits.gives_chances for each in found):
            return None
        for each in found:
            best[each.label] = max(best.get(each.label, 1e-9), each.score)
        return np.array([each.score / best[each.label] if each.traits.gives_chances else np.nan for each in found])

    def _outlined(self, program: Node, ids: list[int]) -> Floats | None:
        """Where a program goes by size, it goes by the outlines that will be reported."""
        wanted = {id for noun in looks.sized_nouns(program) for id in self._finder.named(noun)}
        wanted |= {id for id in ids if wanted and self._pool[id].traits.final_outlines}
        if len(wanted) < 2 or not self._picture.has_pixels:
            return None
        if not self._outliner.is_cheap(sized := sorted(wanted)):
            warn(f"There are {len(sized)} objects to compare, so their sizes were taken from their boxes.")
            return None
        extents = dict(zip(sized, map(measure.extents, self._outliner.outlines(sized)), strict=True))
        return np.array([extents.get(id, (np.nan,) * 3) for id in ids])

    def _measured(self, program: Node) -> dict[Node, list[int]]:
        """The ids that pass each of a program's metric operators."""
        measured: dict[Node, list[int]] = {}
        for node in tree.walk(program):
            if isinstance(node, tree.Metric):
                if (key := (node, self._pool.active)) not in self._known:
                    ids, working = self._cut(node) if isinstance(node, tree.Clip | tree.Part) else self._kept(node)
                    self._known[key] = ids
                    self._recorder.add(
                        steps.Measurement(program=show(node), value=len(ids), working=working, chosen=ids)
                    )
                measured[node] = self._known[key]
        return measured

    def _members(self, node: Node) -> list[int]:
        return list(choose(asked := tree.as_measured(node), self.scene(asked)).chosen)

    def _kept(self, node: tree.Within | tree.Beyond | tree.Sized) -> tuple[list[int], str]:
        """Every candidate that the set could hold is measured, so that it is the executor that weighs doubt."""
        ground, outlines, inner = self._ground(), self._outliner.outlines, self._measured(node.of)
        ids = sorted({id for noun in tree.targets(node.of) for id in self._finder.named(noun)}.union(*inner.values()))
        if not ids:
            return [], "there is nothing to measure"
        if isinstance(node, tree.Sized):
            sizes = [ground.area(each) if node.unit == "m2" else measure.length(each, ground) for each in outlines(ids)]
            kept = [id for id, size in zip(ids, sizes, strict=True) if measure.passes(size, node.bound, node.number)]
            return kept, f"of {len(ids)}, which measure {min(sizes):.6g} to {max(sizes):.6g} {node.unit}"
        anchors, reached = self._members(node.anchor), set[int]()
        if anchors:  # Boxes rule most pairs out, and only the rest need an outline.
            near = measure.near_pairs(self._pool.boxes(ids), self._pool.boxes(anchors), node.metres, ground)
            ours, theirs = ([some[index] for index in found] for some, found in zip((ids, anchors), near, strict=True))
            masks = (dict(zip(some, outlines(some), strict=True)) for some in (ours, theirs))
            reached = measure.within_reach(next(masks), next(masks), node.metres, ground)
        kept = [id for id in ids if (id in reached) == isinstance(node, tree.Within)]
        return kept, f"of {len(ids)}, against {len(anchors)} anchor(s)"

    def _cut(self, node: tree.Clip | tree.Part) -> tuple[list[int], str]:
        """The pieces join the pool as candidates that no noun names."""
        ids = self._members(node.of)
        patches = self._outliner.outlines(ids)
        if isinstance(node, tree.Part):
            patches = [measure.in_place(patch, node.place, self._picture) for patch in patches]
        elif ids:
            anchors, keep = self._outliner.outlines(self._members(node.anchor)), node.reach == "within"
            patches = measure.buffered(patches, anchors, node.metres, self._picture, self._ground(), keep=keep)
        pieces = [
            Candidate(whole.label, piece.xyxy, whole.score, piece, replace(whole.traits, final_outlines=True))
            for whole, patch in zip((self._pool[id] for id in ids), patches, strict=True)
            for piece in patch.parts()
        ]
        new = self._finder.add(pieces, " or ".join(tree.targets(node)), steps.CUT, in_play=False)
        return new, f"piece(s), cut from {len(ids)}"
