"""What one date says of the objects of the other.

A detector misses some objects on each date, so a miss alone is no change. An object was there on the other date if
the place looks the same, if it was found there too, or if the place looks akin and the signs of it are about as strong.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import cv2
import numpy as np
import shapely
import supervision as sv

from deixis.arrays import Floats, Mask
from deixis.config import Config
from deixis.detectors import candidates
from deixis.detectors.change import likeness
from deixis.detectors.protocol import Traits
from deixis.detectors.text.relevance import tile_side
from deixis.geometry import centres, nearest
from deixis.imagery.patch import Patch, joined
from deixis.imagery.picture import Picture
from deixis.imagery.tiles import tiles
from deixis.selection.scene import Scene

_MAP_SIDE = 256


def shapes_of(found: sv.Detections) -> list[Patch]:
    """Each candidate's outline, or else its box."""
    return [patch or Patch.box(box) for patch, box in zip(candidates.patches_of(found), found.xyxy, strict=True)]


def are_likely(found: sv.Detections, traits: Traits, picture: Picture, config: Config) -> Mask:
    """Which candidates a program would take as real, if these were all."""
    scores, labels = candidates.scores_of(found), np.array(candidates.labels_of(found), str)
    if traits.final_outlines or not len(found):
        return np.ones(len(found), bool)
    scene = Scene.build(found.xyxy, scores, labels.tolist(), picture.size_wh, {}, config.selection)
    if traits.gives_chances:
        best = {label: max(scores[labels == label].max(), 1e-9) for label in set(labels.tolist())}
        scene = replace(scene, chances=scene.scores / [best[label] for label in scene.labels])
    likely: Mask = np.asarray(found.data["kept"], bool) & (scores >= 1)
    likely[scene.source] |= scene.presence >= 0.5
    return likely


@dataclass
class DateSeen:
    """What a detector makes of some classes on one date. No model runs until it is asked.

    Attributes:
        find: Gives the shapes of the likely finds.
        relevance: Gives the map of the classes in a part of the picture, if the detector has one.
    """

    picture: Picture
    find: Callable[[], Sequence[Patch]]
    relevance: Callable[[Picture], Floats | None]
    config: Config
    _maps: dict[int, Floats | None] = field(default_factory=dict)

    @cached_property
    def _finds(self) -> tuple[Sequence[Patch], shapely.STRtree]:
        found = self.find()
        return found, shapely.STRtree(shapely.box(*np.reshape([each.xyxy for each in found], (-1, 4)).T))

    def holds(self, shape: Patch) -> bool:
        """Whether the finds cover enough of a shape, or one of them has nearly its box."""
        (found, index), settings = self._finds, self.config.change
        near = [found[at] for at in index.query(shapely.box(*shape.xyxy).buffer(settings.slack)).tolist()]
        if any(np.abs(each.xyxy - shape.xyxy).max() <= settings.slack for each in near):
            return True
        parts = [part for each in near if (part := each.cut(shape.xyxy))]
        return bool(parts) and shape.shared(joined(parts)) >= settings.shared * shape.area

    @cached_property
    def _tiles(self) -> Floats:
        """The map of a whole scene is too coarse for one object. These are the views that have been searched."""
        side, overlap = tile_side(self.picture, self.config), self.config.text.tile_overlap
        return np.array(tiles(self.picture.size_wh, side, overlap) if side else [self.picture.frame], float)

    def signs(self, shape: Patch) -> float | None:
        """The mean relevance under a shape."""
        home = int(nearest(centres(shape.xyxy[None]), centres(self._tiles), 1)[0, 0])
        window = self._tiles[home].astype(int)
        if home not in self._maps:
            self._maps[home] = self.relevance(self.picture.part(window) if len(self._tiles) > 1 else self.picture)
        if (coarse := self._maps[home]) is None or (part := shape.cut(window)) is None:
            return None
        fine = cv2.resize(coarse.astype(np.float32), (_MAP_SIDE, _MAP_SIDE))
        width, height = (window[2:] - window[:2]).tolist()
        small = part.moved(*(-window[:2]).tolist()).scaled((width, height), (_MAP_SIDE, _MAP_SIDE))
        return float((fine[small.slices] * small.mask).sum() / max(small.area, 1))


@dataclass(frozen=True)
class Looking:
    """The objects of one date, which is `here`, looked for on the other.

    Attributes:
        exact: The user has given the objects of both dates, so the pixels have no say.
    """

    here: DateSeen
    there: DateSeen
    coarseness: float
    exact: bool = False

    def sees(self, shape: Patch) -> bool:
        """Whether both dates show most of the ground under a shape."""
        if self.here.picture.valid is None and self.there.picture.valid is None:
            return True
        seen = shape.where(lambda b: likeness.seen_on_both(b.xyxy.astype(int), self.here.picture, self.there.picture))
        return seen.area > shape.area / 2

    def _likeness(self, shape: Patch) -> float:
        slack = round(self.here.config.change.slack * self.coarseness)
        return likeness.of_object(shape, self.here.picture, self.there.picture, slack, self.coarseness)

    def _is_fainter(self, shape: Patch) -> bool | None:
        ours, theirs = self.here.signs(shape), self.there.signs(shape)
        return None if ours is None or theirs is None else theirs < self.here.config.change.fainter * ours

    def lacks(self, shape: Patch) -> bool:
        """Whether an object that was found here is not there."""
        if self.exact:
            return not self.there.holds(shape)
        settings = self.here.config.change
        if (alike := self._likeness(shape)) >= settings.alike or self.there.holds(shape):
            return False
        return alike < settings.akin or self._is_fainter(shape) is not False

    def only_here(self, shape: Patch) -> bool:
        """Whether a shape that has no date shows its object here, and not there."""
        if self._likeness(shape) >= self.here.config.change.alike or self.there.holds(shape):
            return False
        return self.here.holds(shape) or bool(self._is_fainter(shape))
