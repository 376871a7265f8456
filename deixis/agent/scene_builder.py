"""Builds the scene that a program runs over, from a query's pool.

The executor knows nothing of metres. So this module first works out, on the outlines, which candidates pass each metric
operator, such as `within(..., 50, ...)`, and then hands the executor a scene with those answers in it.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
import shapely

from deixis.agent.finder import Finder
from deixis.agent.outliner import Outliner
from deixis.agent.pool import Candidate, Pool
from deixis.arrays import Floats
from deixis.config import Config
from deixis.geometry import centres
from deixis.imagery.areas import EVERYWHERE, Areas
from deixis.imagery.ground import Ground, squaring
from deixis.imagery.patch import Patch
from deixis.imagery.picture import Picture
from deixis.imagery.shape import centroids, cut_patches, geometry_of
from deixis.notices import warn
from deixis.program import tree
from deixis.program.text import show
from deixis.program.tree import Node
from deixis.selection.scene import Scene
from deixis.selection.search import choose
from deixis.selection.shapes import Shapes
from deixis.tools import looks, measure
from deixis.trace import steps
from deixis.trace.recorder import Recorder
from deixis.trace.wording import amount, counted, number


class SceneBuilder:
    """Each metric operator is worked out once for a given set of candidates, and leaves a step."""

    def __init__(
        self, picture: Picture, ground: Callable[[], Ground], pool: Pool, finder: Finder, outliner: Outliner,
        recorder: Recorder, config: Config, areas: Areas = EVERYWHERE,
    ) -> None:  # fmt: skip
        self._picture, self._ground, self._pool, self._finder = picture, ground, pool, finder
        self._outliner, self._recorder, self._settings = outliner, recorder, config.selection
        self._view = config.view or ("above" if picture.georeference or config.gsd else None)
        self.areas, self._aoi = areas, areas.aoi
        self._known: dict[tuple[Node, frozenset[int], bool], list[int]] = {}
        self._extensive: dict[str, bool] = {}
        self._in_aoi: dict[int, int | None] = {}  # What stands for each candidate there: itself, a piece or nothing.

    @contextmanager
    def everywhere(self) -> Iterator[None]:
        """While the block runs, objects may lie outside `--aoi`, as anchors always may."""
        was, self._aoi = self._aoi, None
        try:
            yield
        finally:
            self._aoi = was

    def scene(self, program: Node) -> Scene:
        """The candidates that a program needs. Their nouns are detected first, if they have not been."""
        finder, pool, picture = self._finder, self._pool, self._picture
        if [id for noun in tree.targets(program) for id in finder.detect(noun, "normal")]:
            for noun in tree.nouns(program):  # Without a target, detecting the anchors would be wasted work.
                finder.detect(noun, "normal")
        self._outliner.sketch(id for noun in looks.measured_nouns(program) for id in finder.named(noun))
        measured, active = self._measured(program), pool.active
        limited = {noun: self._eligible(noun) for noun in tree.targets(program) if self._aoi is not None}
        ids = np.array(sorted(active.union(*measured.values(), *limited.values())), int)
        named = {
            noun: finder.routes[noun].match.labels if noun in finder.routes else {} for noun in tree.nouns(program)
        }
        scores, labels = np.array([pool[id].score for id in ids]), [pool[id].label for id in ids]
        scene = Scene.build(pool.boxes(ids), scores, labels, picture.size_wh, named, self._settings)
        source = ids[scene.source]
        found = [pool[id] for id in source.tolist()]
        final = np.array([each.is_final for each in found], bool)

        def look(attribute: str, id: int) -> float | None:
            return looks.truth(attribute, picture, pool[id].xyxy, self._outliner.sketched(id))

        return replace(
            scene,
            source=source,
            named={noun: fits * np.isin(source, list(limited.get(noun, active))) for noun, fits in scene.named.items()},
            looks=look if picture.has_pixels else None,
            north=picture.north,
            view=self._view,
            chances=self._chances(source.tolist()),
            fixed_chances=np.array([pool.fixed_chances.get(id, np.nan) for id in source.tolist()])
            if pool.fixed_chances
            else None,
            outlined=self._outlined(program, source.tolist()),
            measured={node: np.isin(source, members) * 1.0 for node, members in measured.items()},
            filled=np.where(final, 1.0, np.nan) if final.any() else None,
            shapes=self._shapes(found, scene.xyxy, final),
        )

    def _shapes(self, found: Sequence[Candidate], boxes: Floats, final: Any) -> Shapes | None:
        drawn = np.array([each.outline is not None and each.outline.geometry is not None for each in found], bool)
        if not (exact := final | drawn).any():
            return None
        rough = final & ~drawn & np.array([each.traits.gives_chances for each in found], bool)

        def outline(index: int) -> Any:
            return (patch := found[index].outline) and geometry_of(patch)

        return Shapes(boxes, outline, exact, final & ~drawn, rough, squaring(self._picture))

    def is_extensive(self, noun: str) -> bool:
        """Whether a noun names land cover or lines, which lie wherever they reach and not only at their centroids."""
        if noun not in self._extensive:
            outlines = (self._pool[id].outline for id in self._finder.detect(noun, "normal"))
            lines = any(
                patch and patch.geometry is not None and shapely.get_dimensions(patch.geometry) == 1
                for patch in outlines
            )
            self._extensive[noun] = lines or self._finder.routes[noun].detector.traits.final_outlines
        return self._extensive[noun]

    def _eligible(self, noun: str) -> list[int]:
        """A noun's candidates in `--aoi`: the objects whose centroids it holds, and its parts of regions and lines."""
        ids, pool = self._finder.named(noun), self._pool
        if self._aoi is None:
            return ids
        new = {id: pool[id].outline for id in ids if id not in self._in_aoi}
        outlined = {id: patch for id, patch in new.items() if patch}
        cut = list(outlined) if self.is_extensive(noun) else []
        middles = dict(zip(new, centres(pool.boxes(new)), strict=True))
        middles |= dict(zip(outlined, centroids(list(outlined.values())), strict=True))
        inside = shapely.intersects_xy(self._aoi, *np.reshape(list(middles.values()), (-1, 2)).T)
        self._in_aoi |= {id: id if held else None for id, held in zip(middles, inside, strict=True)}
        self._in_aoi |= self.cut_to_aoi(cut, [outlined[id] for id in cut], noun)
        return [kept for id in ids if (kept := self._in_aoi[id]) is not None]

    def cut_to_aoi(self, ids: Sequence[int], patches: Sequence[Patch], noun: str) -> dict[int, int | None]:
        """For each candidate, the id of its part in `--aoi`. That is its own if it lies wholly there."""
        left = dict(zip(ids, cut_patches(patches, self.areas.aoi, self._picture.size_wh), strict=True))
        pieces = {
            id: piece for id, patch in zip(ids, patches, strict=True) if (piece := left[id]) and piece is not patch
        }
        new = self._add_pieces(list(pieces.items()), noun) if pieces else []
        return {id: id if left[id] else None for id in ids} | dict(zip(pieces, new, strict=True))

    def _add_pieces(self, pieces: Sequence[tuple[int, Patch]], noun: str) -> list[int]:
        """The pieces join the pool as candidates that no noun names."""
        found = [
            replace(
                whole := self._pool[id], xyxy=piece.xyxy, outline=piece, soundness=1.0,
                traits=replace(whole.traits, final_outlines=True),
            )
            for id, piece in pieces
        ]  # fmt: skip
        new = self._finder.add(found, noun, steps.CUT, in_play=False)
        self._pool.fixed_chances |= dict.fromkeys(new, 1.0)
        return new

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
        labels = {self._pool[id].label for id in wanted}  # Pieces are named by no noun, but have their labels.
        wanted |= {id for id in ids if self._pool[id].traits.final_outlines and self._pool[id].label in labels}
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
                if (key := (node, self._pool.active, self._aoi is None)) not in self._known:
                    ids, working = self._cut(node) if isinstance(node, tree.Clip | tree.Part) else self._kept(node)
                    self._known[key] = ids
                    self._recorder.add(
                        steps.Measurement(program=show(node), value=len(ids), working=working, chosen=ids)
                    )
                measured[node] = self._known[key]
        return measured

    def members(self, node: Node) -> list[int]:
        """What a set holds, as a question would measure it. Its choice leaves no step in the trace."""
        return list(choose(asked := tree.as_measured(node), self.scene(asked)).chosen)

    def members_anywhere(self, node: Node) -> list[int]:
        """The same on the whole picture, whatever `--aoi` is."""
        with self.everywhere():
            return self.members(node)

    def _anchors(self, node: tree.Within | tree.Beyond | tree.Clip) -> tuple[list[int], list[Any]]:
        """The anchors, and the shapes of those of a layer that lie off the picture but within reach of it."""
        anchors = self.members_anywhere(node.anchor)
        plain = node.anchor.of if isinstance(node.anchor, tree.All) else node.anchor
        if not isinstance(plain, tree.Select) or plain.noun in tree.targets(node):
            return anchors, []
        route, margin = self._finder.routes[plain.noun], node.metres / self._ground().least_step
        return anchors, route.detector.around(self._picture, list(route.match.labels), margin)

    def _kept(self, node: tree.Within | tree.Beyond | tree.Sized) -> tuple[list[int], str]:
        """Every candidate that the set could hold is measured, so that it is the executor that weighs doubt."""
        ground, outlines, inner = self._ground(), self._outliner.outlines, self._measured(node.of)
        named = (id for noun in tree.targets(node.of) for id in (*self._finder.named(noun), *self._eligible(noun)))
        if not (ids := sorted(set(named).union(*inner.values()))):
            return [], "there is nothing to measure"
        if isinstance(node, tree.Sized):
            patches = outlines(ids)
            sizes = (
                ground.areas(patches).tolist() if node.unit == "m2" else [measure.length(p, ground) for p in patches]
            )
            kept = [id for id, size in zip(ids, sizes, strict=True) if measure.passes(size, node.bound, node.number)]
            return kept, f"of {len(ids):,}, which measure {number(min(sizes))} to {amount(max(sizes), node.unit)}"
        (anchors, beyond), reached = self._anchors(node), set[int]()
        if anchors or beyond:  # Boxes rule most pairs out, and only the rest need an outline.
            boxes = np.vstack([self._pool.boxes(anchors), shapely.bounds(np.array(beyond, object)).reshape(-1, 4)])
            near, near_anchors = measure.near_pairs(self._pool.boxes(ids), boxes, node.metres, ground)
            ours, theirs = [ids[at] for at in near], [anchors[at] for at in near_anchors if at < len(anchors)]
            masks = (dict(zip(some, outlines(some), strict=True)) for some in (ours, theirs))
            reached = measure.within_reach(next(masks), next(masks), node.metres, ground, beyond)
        kept = [id for id in ids if (id in reached) == isinstance(node, tree.Within)]
        return kept, f"of {len(ids):,}, against {counted(len(anchors), 'anchor')}"

    def _cut(self, node: tree.Clip | tree.Part) -> tuple[list[int], str]:
        ids = self.members(node.of)
        patches, picture, left = self._outliner.outlines(ids), self._picture, list[Patch | None]()
        if isinstance(node, tree.Part):
            left = measure.in_place(patches, node.place, picture)
        elif ids:
            anchors, beyond = self._anchors(node)
            around, keep = self._outliner.outlines(anchors), node.reach == "within"
            left = measure.buffered(patches, around, node.metres, picture, self._ground(), keep=keep, beyond=beyond)
        pieces = [(id, piece) for id, patch in zip(ids, left, strict=True) if patch for piece in patch.parts()]
        return self._add_pieces(pieces, " or ".join(tree.targets(node))), f"pieces, cut from {len(ids):,}"
