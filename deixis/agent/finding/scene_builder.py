"""Builds the scene that a program runs over, from a query's pool.

The executor knows nothing of metres. So this module first works out, on the outlines, which candidates pass each metric
operator, such as `within(..., 50, ...)`, and then hands the executor a scene with those answers in it.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import shapely

from deixis import notices
from deixis.agent.finding.finder import Finder
from deixis.agent.finding.outliner import Outliner
from deixis.agent.values import filters
from deixis.agent.values.sizes import sizes
from deixis.agent.values.things import Things, forms_of, objects
from deixis.arrays import Floats, Ints, Mask
from deixis.config import Config
from deixis.detectors.change.pair import showing
from deixis.geometry import centres
from deixis.imagery.areas import EVERYWHERE, Areas, Zone
from deixis.imagery.ground import Ground, squaring
from deixis.imagery.patch import Patch
from deixis.imagery.picture import Picture
from deixis.imagery.shape import whole_of
from deixis.imagery.vectors.layers import NOISE
from deixis.notices import Option, warn
from deixis.objects.candidate import Candidate
from deixis.objects.pool import Pool
from deixis.program import tree
from deixis.program.text import show
from deixis.program.tree import Node
from deixis.selection.scene import Scene
from deixis.selection.search import choose
from deixis.selection.shapes import Shapes
from deixis.tools import looks
from deixis.trace import steps
from deixis.trace.recorder import Recorder


@dataclass(frozen=True)
class _Settled:
    """A metric operator, worked out.

    Attributes:
        ids: The candidates that pass it, or the pieces that it cut.
        measured: The candidates that it measured, each with one of its `values`, and that as one of its `numbers`.
        off_picture: The pieces that lie wholly off the picture.
    """

    ids: list[int]
    working: str
    measured: Sequence[int] = ()
    values: Any = None
    numbers: Floats | None = None
    off_picture: Things | None = None


class SceneBuilder:
    """Each metric operator is worked out once for a given set of candidates, and leaves a step.

    It is also the `Site` on which values are worked out.
    """

    def __init__(
        self, picture: Picture, ground: Callable[[], Ground], pool: Pool, finder: Finder, outliner: Outliner,
        recorder: Recorder, config: Config, areas: Areas = EVERYWHERE,
    ) -> None:  # fmt: skip
        self.picture, self.ground, self._pool, self._finder = picture, ground, pool, finder
        self._outliner, self._recorder, self._settings = outliner, recorder, config.selection
        self._view = config.view or ("above" if picture.georeference or config.gsd else None)
        self.areas, self._aoi, self._draws = areas, areas.aoi, config.outlines
        self._known: dict[tuple[Node, object, bool], _Settled] = {}
        self._off_picture: dict[str, tuple[float, Things]] = {}  # For each noun, a margin and the features in it.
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
        """The candidates that a program needs. Their nouns have been detected."""
        finder, pool, picture = self._finder, self._pool, self.picture
        self._outliner.sketch(id for noun in looks.measured_nouns(program) for id in finder.named(noun))
        settled, active = self._measured(program), pool.active
        limited = {noun: self._eligible(noun) for noun in tree.targets(program) if self._aoi is not None}
        ids = np.array(sorted(active.union(*(each.ids for each in settled.values()), *limited.values())), int)
        named = {
            noun: finder.routes[noun].match.labels if noun in finder.routes else {} for noun in tree.nouns(program)
        }
        scores, labels = np.array([pool[id].score for id in ids]), [pool[id].label for id in ids]
        scene = Scene.build(pool.boxes(ids), scores, labels, picture.size_wh, named, self._settings)
        source = ids[scene.source]
        found = [pool[id] for id in source.tolist()]
        final = np.array([each.is_final for each in found], bool)

        places = dict(zip(source.tolist(), range(len(source)), strict=True))

        def spread(each: _Settled, values: Any) -> Any:
            found = np.full(len(source) + 1, None if values.dtype == object else np.nan, values.dtype)
            found[[places.get(id, -1) for id in each.measured]] = values
            return found[:-1]

        def look(attribute: str, id: int) -> float | None:
            return looks.truth(attribute, showing(picture, pool[id].label), pool[id].xyxy, self._outliner.sketched(id))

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
            measured={
                node: spread(each, each.numbers) if isinstance(node, tree.Ranking) else np.isin(source, each.ids) * 1.0
                for node, each in settled.items()
            },
            valued={node: spread(each, each.values) for node, each in settled.items() if each.values is not None},
            filled=np.where(final, 1.0, np.nan) if final.any() else None,
            shapes=self._shapes(found, scene.xyxy, final),
        )

    def _shapes(self, found: Sequence[Candidate], boxes: Floats, final: Any) -> Shapes | None:
        drawn = np.array([each.outline is not None and each.outline.geometry is not None for each in found], bool)
        if not (exact := final | drawn).any():
            return None
        rough = final & ~drawn & np.array([each.traits.gives_chances for each in found], bool)

        def outline(index: int) -> Any:
            return (patch := found[index].outline) and whole_of(patch)

        return Shapes(boxes, outline, exact, final & ~drawn, rough, squaring(self.picture))

    def is_extensive(self, noun: str) -> bool:
        """Whether a noun names land cover or lines, which lie wherever they reach and not only at their centroids."""
        if noun not in self._extensive:
            outlines = (self._pool[id].outline for id in self._finder.named(noun))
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
        new, named = np.array([id for id in ids if id not in self._in_aoi], int), tree.Select(noun=noun)
        outlined, middles = self.are_outlined(new), centres(pool.boxes(new.tolist()))
        own = forms_of([patch for id in new.tolist() if (patch := pool[id].outline)])
        middles[outlined] = self.things(named, new[outlined].tolist(), own).centroids
        inside = shapely.intersects_xy(self._aoi, *middles.T)
        self._in_aoi |= {id: id if held else None for id, held in zip(new.tolist(), inside, strict=True)}
        if self.is_extensive(noun):
            self._in_aoi |= self.cut_to_aoi(self.things(named, new[outlined].tolist(), own))
        return [kept for id in ids if (kept := self._in_aoi[id]) is not None]

    def cut_to_aoi(self, things: Things) -> dict[int, int | None]:
        """For each candidate, the id of its part in `--aoi`. That is its own if it lies wholly there."""
        left = filters.inside_of(things, [self.areas.aoi])
        whole = np.array([piece is form for piece, form in zip(left, things.forms, strict=True)], bool)
        pieces = filters.as_pieces(things.some(~whole), left[~whole], self.picture, split=False)[0]
        new = self._add_pieces(pieces, " or ".join(tree.targets(things.of))) if pieces else []
        kept = {id: id if same else None for id, same in zip(things.ids.tolist(), whole, strict=True)}
        return kept | {id: piece for (id, _), piece in zip(pieces, new, strict=True)}

    def _add_pieces(self, pieces: Sequence[tuple[int, Patch]], noun: str) -> list[int]:
        """The pieces join the pool as candidates that no noun names."""
        found = [
            replace(
                whole := self._pool[id], xyxy=piece.xyxy, outline=piece, mask_quality=1.0, mask=None, redrawn=False,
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
        if len(wanted) < 2 or not self.picture.has_pixels:
            return None
        if not self._outliner.is_cheap(sized := sorted(wanted)):
            warn(f"There are {len(sized)} objects to compare, so their sizes were taken from their boxes.")
            return None
        things, pixels = (
            self.things(program, sized, forms_of(self._outliner.outlines(sized))),
            Ground(np.eye(2)),
        )
        area, length, width = (sizes(things, dimension, pixels) for dimension in ("area", "length", "width"))
        area = np.maximum(np.where(area > 0, area, length * 1e-6), 1e-9)  # So that sizes can be divided.
        extents = dict(zip(sized, np.column_stack([area, length, width]).tolist(), strict=True))
        return np.array([extents.get(id, (np.nan,) * 3) for id in ids])

    def _measured(self, program: Node) -> dict[Node, _Settled]:
        return {node: self._settled(node) for node in tree.walk(program) if isinstance(node, tree.Metric)}

    def _settled(self, node: tree.Metric) -> _Settled:
        active = self._pool.active
        fixed = frozenset(each for each in self._pool.fixed_chances.items() if each[0] in active)
        if (key := (node, (active, fixed), self._aoi is None)) not in self._known:
            self._known[key] = found = self._cut(node) if isinstance(node, tree.Cutting) else self._kept(node)
            step = steps.Measurement(program=show(node), value=len(found.ids), working=found.working, chosen=found.ids)
            self._recorder.add(step)
        return self._known[key]

    def members(self, node: Node) -> list[int]:
        """What a set holds, as a question would measure it. Its choice leaves no step in the trace."""
        return list(choose(asked := tree.as_measured(node), self.scene(asked)).chosen)

    def members_anywhere(self, node: Node) -> list[int]:
        """The same on the whole picture, whatever `--aoi` is."""
        with self.everywhere():
            return self.members(node)

    def things(self, node: Node, ids: Sequence[int], forms: Any = None) -> Things:
        """Some candidates as members of a set, with these forms or else with their masks."""
        pool, numbers = self._pool, np.array(ids, int)
        found, bounds = [pool[id] for id in ids], pool.boxes(ids)
        wholes = objects([each.outline and each.outline.whole for each in found])
        bounds = np.where(shapely.is_missing(wholes)[:, None], bounds, shapely.bounds(wholes).reshape(-1, 4))

        def outlined(which: Ints) -> Any:
            if forms is not None:
                return forms[which]
            if not self._draws and not all(found[at].traits.final_outlines for at in which.tolist()):
                warn(
                    "With ", Option("no_outlines"), ", sizes and distances are those of boxes, so areas are too large."
                )
            return forms_of(self._outliner.apart(numbers[which].tolist()))

        return Things(node, numbers, objects([each.columns for each in found]), bounds, outlined)

    def are_outlined(self, ids: Ints) -> Mask:
        """Which candidates came with an outline."""
        return np.array([id < 0 or self._pool[id].outline is not None for id in ids.tolist()], bool)

    def in_image(self, node: Any) -> bool:
        """Whether any noun of a program is known only as far as the image goes, as one from a layer is not."""
        routes = self._finder.routes
        return any(noun not in routes or routes[noun].detector.name != "layers" for noun in tree.nouns(node))

    def coverage(self, node: Node) -> Mask | None:
        """Where a set's class raster has classes, if that is only a part of the picture."""
        routes = self._finder.routes
        masks = (routes[noun].detector.coverage(self.picture) for noun in tree.targets(node) if noun in routes)
        return next((mask for mask in masks if mask is not None), None)

    def off_picture(self, node: Node, margin: float) -> Things:
        """What a set holds off the picture. One that goes by places in the frame, or by an order, holds nothing."""
        match node:
            case tree.Select() if margin > NOISE and not self.in_image(node):
                if margin > self._off_picture.get(node.noun, (0.0,))[0]:
                    route = self._finder.routes[node.noun]
                    found = route.detector.off_picture(self.picture, list(route.match.labels), margin)
                    things = Things.off_picture(node, [shape for shape, _ in found], [row for _, row in found])
                    self._off_picture[node.noun] = margin, things
                return self._off_picture[node.noun][1]
            case tree.All():
                return self.off_picture(node.of, margin)
            case tree.Or() | tree.And():
                negated = isinstance(node.other, tree.Not)
                second = node.other.of if isinstance(node.other, tree.Not) else node.other
                one, other = (self.off_picture(each, margin) for each in (node.of, second))
                if isinstance(node, tree.And):
                    return one.some(np.isin(one.ids, other.ids) != negated)
                return one if negated else one + other.some(~np.isin(other.ids, one.ids))
            case tree.Clip() | tree.Cut():
                left = filters.left_of(node, some := self.off_picture(node.of, margin), self)
                with self.everywhere():
                    cut_off = self._settled(node).off_picture or Things.off_picture(node)
                return cut_off + some.some(kept := shapely.is_geometry(left), left[kept])
        if isinstance(node, tree.Filter) and not self.in_image(node) and len(some := self.off_picture(node.of, margin)):
            with notices.collecting([]), notices.unlogged():
                return some.some(filters.judged(node, some, self).holds)
        return Things.off_picture(node)

    def read_off_picture(self) -> dict[str, list[Zone]]:
        """For each noun, the features off the picture that have been read so far."""
        found = {noun: zip(each.shapes, each.rows, strict=True) for noun, (_, each) in self._off_picture.items()}
        return {noun: [Zone(*feature) for feature in features] for noun, features in found.items()}

    def _reachable(self, node: Node) -> set[int]:
        """Every candidate that a set could hold, so that it is the executor that weighs doubt."""
        if isinstance(node, tree.Select):
            return {*self._finder.named(node.noun), *self._eligible(node.noun)}
        if isinstance(node, tree.Metric):
            return set(self._settled(node).ids)
        if isinstance(node, tree.Not):
            return set(self._pool.active)
        return self._reachable(node.of) | (self._reachable(node.other) if isinstance(node, tree.Or) else set())

    def _kept(self, node: tree.Filter | tree.Ranking) -> _Settled:
        things = self.things(node.of, sorted(self._reachable(node.of)))
        found = filters.judged(node, things, self)
        kept = things.ids[found.holds].tolist()
        return _Settled(kept, found.working, things.ids.tolist(), found.values, found.numbers)

    def _cut(self, node: tree.Cutting) -> _Settled:
        things = self.things(node.of, self.members(node.of))
        pieces, off = filters.as_pieces(things, filters.left_of(node, things, self), self.picture, split=True)
        ids = self._add_pieces(pieces, " or ".join(tree.targets(node)))
        return _Settled(ids, f"pieces, cut from {len(things):,}", off_picture=off)
