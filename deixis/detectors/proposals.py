"""Detection from text alone, with no detection model.

A few of SAM's regions, varied and object-like, are named by a region-text scorer. The other regions
borrow the belief of those they resemble, and the surest then serves as an example to find the rest.
"""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import supervision as sv
from scipy.special import softmax

from deixis import config
from deixis.arrays import Floats
from deixis.detectors import candidates, regions
from deixis.detectors.protocol import Detector, Effort, Traits
from deixis.detectors.salient import Survey, survey
from deixis.detectors.similar import spread
from deixis.detectors.tiling import detect_in_tiles, reduced
from deixis.geometry import intersection, iou
from deixis.imagery.crops import square
from deixis.imagery.picture import Picture
from deixis.imagery.tiles import fits
from deixis.models.cache import Arrays
from deixis.models.encoders import Encoders
from deixis.models.protocols import RegionText
from deixis.vocabulary import nouns

_CROP = 256
_PHOTOGRAPH = 6500  # Up to this side, a picture with no georeference may be a camera's, whose objects are large.


def name_boxes(
    scorer: RegionText, picture: Picture, boxes: Floats, names: Sequence[str], settings: config.Proposals
) -> Floats:
    """For each box, the chance that it shows one of these names rather than any other common thing."""
    own = {nouns.key(name) for name in names}
    others = [name for name in settings.other_names if nouns.key(name) not in own]
    logits = scorer.score([square(picture, box, settings.crop_margin, _CROP) for box in boxes], [*names, *others])
    return softmax(logits, axis=1)[:, : len(names)].sum(axis=1)


class Proposals(Detector):
    """A picture is seen whole, reduced if need be. A much larger one is also seen tile by tile."""

    name = "proposals"
    traits = Traits(tries_synonyms=True)

    def __init__(
        self, encoders: Encoders, scorer: Callable[[], RegionText], scorer_identity: object, settings: config.Config
    ) -> None:
        self._encoders, self._scorer, self._scorer_identity = encoders, scorer, scorer_identity
        self._settings, self._lookalikes, self._spread = settings.proposals, settings.lookalikes, settings.spread

    def detect(self, picture: Picture, labels: Sequence[str], effort: Effort) -> sv.Detections:
        """Regions for each noun; none where the scorer believes in none. More effort lowers that bar."""
        side, overlap, found = self._settings.side, self._lookalikes.window_overlap, []
        for label in labels:
            find = partial(self._believed, label, effort)
            if max(picture.size_wh) <= side:
                found.append(find(picture))
            elif fits(picture.size_wh, side) or (picture.georeference is None and max(picture.size_wh) < _PHOTOGRAPH):
                found.append(reduced(picture, find, side))
            else:
                found.append(detect_in_tiles(picture, find, side, overlap, f"Looking for {label}", overview=True))
        return candidates.merge(found)

    def _believed(self, label: str, effort: Effort, tile: Picture) -> sv.Detections:
        settings = self._settings
        tuning = (settings, self._lookalikes, self._spread)
        identity = ("proposals", self._encoders.identities, self._scorer_identity, tuning, tile.digest, label)
        stored = self._encoders.cache.get(identity, partial(self._find, tile, label))
        if stored["belief"] < settings.bar(effort):
            return candidates.make([], [], [])
        return candidates.confident(candidates.unpack(stored), 0.0, settings.keep_share, settings.best_score)

    def _find(self, picture: Picture, label: str) -> Arrays:
        settings, seen = self._settings, survey(self._encoders, picture, self._settings)
        if not seen.regions:
            return candidates.pack(candidates.make([], [], [])) | {"belief": np.array(0.0)}
        prior = seen.prior(label, settings)
        beliefs, belief = self._beliefs(picture, seen, prior, label)
        scores = beliefs**settings.belief_power * np.exp(settings.objectness_power * (prior - prior.max()))
        scores = _parts_before_blocks(seen, _wholes_before_parts(seen, scores, settings), beliefs, settings)
        pool, relative = seen.regions, scores / scores.max()
        seed = pool[int(scores.argmax())]
        alike, chances = spread(
            self._encoders, picture, seen.grid, [seed], seen.regions, self._spread, self._lookalikes
        )
        pool = [seed, *alike, *pool]
        merged = np.concatenate(
            [[1.0], np.minimum(chances * settings.alike_factor, 0.98), relative * settings.unlike_share]
        )
        kept = regions.distinct(pool, merged, self._lookalikes.overlap, self._lookalikes.nested)
        found = candidates.from_patches(
            [pool[index].patch for index in kept], merged[kept] * settings.best_score, label
        )
        return candidates.pack(found) | {"belief": np.array(belief)}

    def _beliefs(self, picture: Picture, seen: Survey, prior: Floats, label: str) -> tuple[Floats, float]:
        """The chance that each region is the noun, and the best among those really named."""
        settings, names = self._settings, nouns.names_for(label)
        names += [look for name in names for look in settings.looks_like.get(name, ())]
        named = seen.worth_naming(prior, settings)
        chances = name_boxes(self._scorer(), picture, regions.boxes_of(seen.regions)[named], names, settings)
        weights = seen.alike(settings)[:, named] ** 2
        beliefs = weights @ chances / (weights.sum(axis=1) + settings.unlike_doubt) + 1e-4
        beliefs[named] = np.maximum(beliefs[named], chances)
        return beliefs, float(chances.max())


def _wholes_before_parts(seen: Survey, scores: Floats, settings: config.Proposals) -> Floats:
    """A tower's mouth or a ship's cabin is sharper than the thing itself, and its crop shows that thing too."""
    result, patches = scores.copy(), [region.patch for region in seen.regions]
    for part in np.argsort(-scores)[:5]:
        for whole in np.flatnonzero(scores * settings.whole_factor > scores[part]):
            small, large = patches[part].area, patches[whole].area
            if 1.5 * small < large < 10 * small and patches[whole].shared(patches[part]) > 0.8 * small:
                result[whole] = max(result[whole], scores[part] + scores[whole] / 100)
    return result


def _parts_before_blocks(seen: Survey, scores: Floats, beliefs: Floats, settings: config.Proposals) -> Floats:
    """A region made of like, sharp parts that the noun also suits is a block of them: its parts take its score."""
    boxes, alike = regions.boxes_of(seen.regions), seen.alike(settings)
    areas, quality = np.array([(region.patch.area, region.quality) for region in seen.regions]).T
    inside = intersection(boxes[:, None], boxes) > 0.9 * np.prod(boxes[:, 2:] - boxes[:, :2], axis=1)
    twins = (alike > settings.twin_likeness) & (iou(boxes[:, None], boxes) < 0.3)
    result = scores.copy()
    for whole in np.argsort(-scores)[:20]:
        share = areas / areas[whole]
        parts = (
            inside[whole]
            & (share > 0.05)
            & (share < 0.55)
            & (quality > settings.twin_quality)
            & (beliefs > beliefs[whole] / 4)
        )
        if (
            len(paired := np.flatnonzero(parts & twins[:, parts].any(axis=1)))
            and areas[paired].sum() > 0.3 * areas[whole]
        ):
            result[paired] = np.maximum(result[paired], scores[whole] * scores[paired] / scores[paired].max())
            result[whole] = result[paired].min() * 0.9
    return result
