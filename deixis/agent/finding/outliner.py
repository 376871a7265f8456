"""Gives each candidate its one mask.

A mask depends only on the candidate, its siblings and the verdicts, never on what a query asks. So an object has the
same shape and area whether it is ranked, measured alone or counted in a total.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np
import shapely

from deixis.arrays import Floats, Ints
from deixis.detectors.change.pair import showing
from deixis.geometry import areas, iou
from deixis.imagery.ground import Ground
from deixis.imagery.patch import Patch
from deixis.imagery.picture import Picture
from deixis.imagery.shape import as_patches
from deixis.models.encoders import Encoders
from deixis.notices import Option, warn
from deixis.objects.candidate import Candidate
from deixis.objects.pool import Pool
from deixis.objects.store import Store
from deixis.progress import track
from deixis.tools import segment

_ROUGH_ZOOM = 32  # A view this many times an object's size holds many objects, and so is cheap.
_MANY_VIEWS = 50
_LEAST_FILL = 0.05


class _Family:
    """The candidates of one label from one search, and the plan for outlining them."""

    def __init__(self, ids: Sequence[int], pool: Pool, picture: Picture, encoders: Encoders) -> None:
        config, boxes = encoders.models.config, pool.boxes(ids)
        scores = np.array([pool.as_found(id).score for id in ids])
        final, likely = np.array([pool[id].is_final for id in ids]), scores >= scores.max() / 2
        self._crowd, self._settings = (likely & ~final).sum() > config.segmentation.most_zoomed, config.segmentation
        self._picture, self._open = picture, (np.array(ids)[~final].tolist(), boxes[~final])
        self.keeps_outlines = self._crowd or not config.agent.refinements
        # Where two overlap, the surer one has the pixels, or else the smaller. A second box on one object takes none.
        rank = np.argsort(np.lexsort((areas(boxes), -scores, ~final)))
        shapes = np.array([(patch := pool[id].outline) and patch.geometry for id in ids], object)
        shapes = np.where(boxed := shapely.is_missing(shapes), shapely.box(*boxes.T), shapes)
        ours, theirs = shapely.STRtree(shapes).query(shapes, "intersects")
        same = (iou(boxes[ours], boxes[theirs]) >= 0.8) & boxed[ours] & boxed[theirs]
        prior = (rank[theirs] < rank[ours]) & likely[theirs] & ~same & (shapely.area(shapes)[theirs] > 0)
        self.before: dict[int, list[int]] = defaultdict(list)
        for one, other in zip(ours[prior].tolist(), theirs[prior].tolist(), strict=True):
            self.before[ids[one]].append(ids[other])

    @cached_property
    def windows(self) -> dict[int, tuple[int, ...]]:
        """The view in which SAM outlines each."""
        (ids, boxes), settings = self._open, self._settings
        plan = segment.plan_views(
            self._picture, boxes, settings.zoom, settings.crowd_zoom if self._crowd else settings.shared_zoom
        )
        return {ids[index]: tuple(window.tolist()) for window, members in plan for index in members}


def _bounded(patch: Patch, candidate: Candidate) -> Patch:
    """SAM's mask within the rectangle that a GIS layer gave. That is taken whole if SAM found little in it."""
    if candidate.outline and candidate.outline.geometry is not None:
        bound = candidate.outline
    elif candidate.columns is not None:
        bound = Patch.box(candidate.xyxy.round(1))
    else:
        return patch
    inside = patch.where(lambda band: bound.within(band.xyxy)).trimmed()
    return inside if inside and inside.area >= _LEAST_FILL * min(bound.area, patch.area) else bound


class Outliner:
    """The masks that SAM draws are kept in the store, for later queries."""

    def __init__(self, encoders: Encoders, store: Store, pool: Pool) -> None:
        self._encoders, self._picture, self._pool, self._memory = encoders, store.picture, pool, store.outlines
        self._settings = encoders.models.config.segmentation
        self._draws = encoders.models.config.outlines
        self._families: dict[int, _Family] = {}
        self._drawn: dict[int, Patch] = {}
        self._final: dict[int, Patch] = {}
        self._rough: dict[int, Patch] = {}
        self._views: dict[tuple[float, ...], Ints] = {}  # By the box that was asked for, and by that of its mask.

    def forget(self) -> None:
        """After a verdict, the pixels that objects share may go to others."""
        self._final.clear()

    def outlines(self, ids: Sequence[int]) -> list[Patch]:
        """The candidates' masks. Those of siblings never overlap, unless the user gave both."""
        for id in ids:
            found = self._pool[id]
            if patch := found.mask or (found.outline if found.is_final and not found.redrawn else None):
                self._final[id] = patch
        if new := [id for id in dict.fromkeys(ids) if id not in self._final]:
            before = self._before(new)
            self._draw({*new, *(other for id in new for other in before[id])})
            self._final |= {id: self._drawn[id].without([self._drawn[other] for other in before[id]]) for id in new}
        return [self._final[id] for id in ids]

    def _before(self, ids: Sequence[int]) -> dict[int, list[int]]:
        """Those whose pixels each may not have: its surer siblings, and any object that a judge has drawn since."""
        pool, rejected = self._pool, self._pool.rejected
        before = {id: [other for other in self._family(id).before[id] if other not in rejected] for id in ids}
        if redrawn := [id for id in sorted(pool.active) if pool[id].redrawn]:
            ours, theirs = (shapely.box(*pool.boxes(some).T) for some in (ids, redrawn))
            for one, other in shapely.STRtree(theirs).query(ours).T.tolist():
                id, later = ids[one], redrawn[other]
                if pool[id].label == pool[later].label and (later > id or not pool[id].redrawn):
                    before[id].append(later)
        return before

    def of_boxes(self, boxes: Floats, label: str = "") -> list[Patch | None]:
        """The masks of some boxes that are no candidates yet. There are none where boxes stand for their objects."""
        patches: list[Patch | None] = [None] * len(boxes)
        if self._draws and len(boxes):
            crowd = len(boxes) > self._settings.most_zoomed
            shared = self._settings.crowd_zoom if crowd else self._settings.shared_zoom
            for window, members in track(
                segment.plan_views(self._picture, boxes, self._settings.zoom, shared), "Outlining"
            ):
                drawn = self._remembered(window.tolist(), boxes[members], [None] * len(members), [label] * len(members))
                for index, patch in zip(members, drawn, strict=True):
                    patches[index] = patch
        return patches

    def view_of(self, id: int) -> Ints | None:
        """The view in which SAM has drawn a candidate, if it has."""
        return self._views.get(tuple(self._pool[id].xyxy.tolist()))

    def apart(self, ids: Sequence[int]) -> list[Patch]:
        """The masks of an answer's objects.

        Where those of different labels overlap, the smaller has the pixels. A shape that the user gave loses none.
        """
        patches, labels = self.outlines(ids), [self._pool[id].label for id in ids]
        given = [patch.geometry is not None and self._pool[id].is_final for id, patch in zip(ids, patches, strict=True)]
        if len(set(labels)) < 2 or all(given):
            return patches
        shapes, sizes = shapely.box(*np.array([patch.xyxy for patch in patches]).T), Ground(np.eye(2)).areas(patches)
        smaller: dict[int, list[Patch]] = defaultdict(list)
        for one, other in shapely.STRtree(shapes).query(shapes).T.tolist():
            if (
                labels[one] != labels[other]
                and showing(self._picture, labels[one]) is showing(self._picture, labels[other])
                and not given[one]
                and sizes[other]
                and (sizes[other], other) < (sizes[one], one)
            ):
                smaller[one].append(patches[other])
        return [patch.without(smaller[index]) if index in smaller else patch for index, patch in enumerate(patches)]

    def _family(self, id: int) -> _Family:
        if id not in self._families:
            siblings = self._pool.siblings(id)
            self._families |= dict.fromkeys(siblings, _Family(siblings, self._pool, self._picture, self._encoders))
        return self._families[id]

    def _draw(self, ids: set[int]) -> None:
        views: dict[tuple[int, ...], list[int]] = defaultdict(list)
        boxed = []
        for id in sorted(ids - self._drawn.keys()):
            patch = self._pool[id].outline
            if patch and (self._pool[id].is_final or not self._draws):
                self._drawn[id] = patch
            elif patch and patch.geometry is None and self._family(id).keeps_outlines:
                self._drawn[id] = segment.on_data(patch, self._picture)
            elif self._draws:
                views[self._family(id).windows[id]].append(id)
            else:
                boxed.append(id)
        boxes = as_patches(shapely.box(*self._pool.boxes(boxed).T), self._picture.size_wh)
        self._drawn |= dict(zip(boxed, boxes, strict=True))
        if len(views) > _MANY_VIEWS:
            warn(
                f"Outlining these objects takes {len(views):,} passes of SAM, each some seconds long without a GPU. "
                "With ", Option("no_outlines"), ", their boxes stand for them and the answer comes at once.",
            )  # fmt: skip
        for window in track(list(views), "Outlining"):
            self._drawn |= self._in_window(window, views[window])

    def _in_window(self, window: Sequence[int], ids: list[int]) -> dict[int, Patch]:
        pool, drawn = self._pool, dict[int, Patch]()
        for is_later in (True, False):
            if some := [id for id in ids if (showing(self._picture, pool[id].label) is self._picture) == is_later]:
                hints, labels = [pool[id].outline for id in some], [pool[id].label for id in some]
                patches = self._remembered(window, pool.boxes(some), hints, labels)
                drawn |= {id: _bounded(patch, pool[id]) for id, patch in zip(some, patches, strict=True)}
        return drawn

    def _remembered(
        self, window: Sequence[int], boxes: Floats, hints: Sequence[Patch | None], labels: Sequence[str]
    ) -> list[Patch]:
        """What has been removed is outlined on the earlier image."""
        picture, view = showing(self._picture, labels[0]), np.array(window)
        keys = [(*map(int, window), *box, *[-1] * (picture is not self._picture)) for box in boxes.tolist()]
        if new := [index for index, key in enumerate(keys) if key not in self._memory]:
            some, nouns = [hints[index] for index in new], [labels[index] for index in new]
            patches = segment.outline(self._encoders, picture, view, boxes[new], some, nouns, self._settings)
            self._memory |= {keys[index]: patch for index, patch in zip(new, patches, strict=True)}
        for key in keys:
            self._views[key[4:8]] = self._views[tuple(self._memory[key].xyxy.tolist())] = view
        return [self._memory[key] for key in keys]

    def drawn(self, id: int) -> Patch | None:
        """A candidate's mask, if it has one already."""
        return self._final.get(id) or self._pool[id].mask or self._drawn.get(id) or self._pool[id].outline

    def settled(self, id: int) -> Patch | None:
        """A candidate's mask, if `outlines` has given it."""
        return self._final.get(id) or self._pool[id].mask

    def sketch(self, ids: Iterable[int]) -> None:
        """Draw quick masks for those that have none, good enough to measure a colour or a shape."""
        bare = sorted({id for id in ids if not self.sketched(id)})
        if self._draws and self._picture.has_pixels and 1 < len(bare) <= self._settings.most_measured:
            for window, members in segment.plan_views(self._picture, self._pool.boxes(bare), _ROUGH_ZOOM, _ROUGH_ZOOM):
                self._rough |= self._in_window(window.tolist(), [bare[index] for index in members])

    def sketched(self, id: int) -> Patch | None:
        """A candidate's quick mask, or its detector's, if it has either."""
        return self._rough.get(id) or self._pool[id].outline

    def is_cheap(self, ids: Sequence[int]) -> bool:
        """Whether these can all be outlined just to be measured."""
        outlines = ((self._pool[id], self._pool[id].outline) for id in ids if id not in self._drawn)
        undrawn = sum(patch is None or not (patch.geometry is None or each.is_final) for each, patch in outlines)
        return undrawn <= self._settings.most_measured or not self._draws
