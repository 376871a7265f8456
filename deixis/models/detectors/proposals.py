"""Detection from text alone, with no detection model.

A few of SAM's regions, varied and object-like, are named by a region-text scorer. The other regions
borrow the belief of those they resemble, and the surest then serves as an example to find the rest.
"""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import supervision as sv
from PIL import Image
from scipy.special import softmax

from deixis import config
from deixis.arrays import Floats
from deixis.imagery.patch import Patch
from deixis.imagery.picture import Picture
from deixis.models import candidates
from deixis.models.cache import Arrays
from deixis.models.detectors import regions
from deixis.models.detectors.lookalikes import Background, Search
from deixis.models.detectors.survey import Survey, survey
from deixis.models.detectors.views import Views, square
from deixis.models.protocols import Effort, RegionText
from deixis.program import nouns
from deixis.program.geometry import intersection, iou

_CROP = 256


def name_boxes(
    scorer: RegionText, picture: Picture, boxes: Floats, names: Sequence[str], settings: config.Proposals
) -> Floats:
    """For each box, the chance that it shows one of these names rather than any other common thing."""
    own = {nouns.key(name) for name in names}
    others = [name for name in settings.other_names if nouns.key(name) not in own]
    logits = scorer.score([square(picture, box, settings.crop_margin, _CROP) for box in boxes], [*names, *others])
    return np.asarray(softmax(logits, axis=1)[:, : len(names)].sum(axis=1))


class Proposals:
    """The picture is seen whole, reduced if it is large."""

    name = "proposals"
    labels = None

    def __init__(
        self, views: Views, scorer: Callable[[], RegionText], scorer_identity: object, settings: config.Config
    ) -> None:
        self._views, self._scorer, self._scorer_identity = views, scorer, scorer_identity
        self._settings, self._lookalikes = settings.proposals, settings.lookalikes

    def detect(self, picture: Picture, labels: Sequence[str], effort: Effort) -> sv.Detections:
        """Regions for each noun; none where the scorer believes in none. More effort lowers that bar."""
        settings, found = self._settings, []
        for label in labels:
            identity = (
                "proposals",
                self._views.identities,
                self._scorer_identity,
                settings,
                self._lookalikes,
                picture.digest,
                label,
            )
            stored = self._views.cache.get(identity, partial(self._find, picture, label))
            if stored["belief"] >= settings.bar(effort):
                found.append(
                    candidates.confident(
                        candidates.unpack(stored, label), 0.0, settings.keep_share, settings.best_score
                    )
                )
        return candidates.merge(found)

    def _find(self, picture: Picture, label: str) -> Arrays:
        scale = self._settings.side / max(picture.size_wh)
        if scale < 1:
            size = np.maximum(np.multiply(picture.size_wh, scale).round(), 1).astype(int)
            small = self._find(
                Picture(np.asarray(Image.fromarray(picture.pixels).resize(tuple(size), Image.Resampling.LANCZOS))),
                label,
            )
            return {
                "xyxy": small["xyxy"] * np.tile(picture.size_wh / size, 2),
                "scores": small["scores"],
                "belief": small["belief"],
            }
        seen = survey(self._views, picture, self._settings)
        if not seen.regions:
            return candidates.pack(candidates.make([], [], [])) | {"belief": np.array(0.0)}
        beliefs, belief = self._beliefs(picture, seen, label)
        scores = beliefs**self._settings.belief_power * np.exp(
            self._settings.objectness_power * (seen.objectness - seen.objectness.max())
        )
        scores = _parts_before_blocks(seen, scores, beliefs, self._settings)
        kept = regions.distinct(seen.regions, scores, self._lookalikes.overlap, self._lookalikes.nested)
        patches, relative = [seen.regions[index].patch for index in kept], scores[kept] / scores.max()
        if beliefs[kept[0]] >= self._settings.spread_from:
            patches, relative = self._spread(picture, seen, kept, relative)
        return candidates.pack(candidates.from_patches(patches, relative * self._settings.best_score, label)) | {
            "belief": np.array(belief)
        }

    def _beliefs(self, picture: Picture, seen: Survey, label: str) -> tuple[Floats, float]:
        """The chance that each region is the noun, and the best among those really named."""
        settings, named = self._settings, seen.worth_naming(self._settings)
        names = nouns.names_for(label)
        names += [look for name in names for look in settings.looks_like.get(name, ())]
        boxes = regions.boxes_of(seen.regions)[named]
        identity = (
            "names",
            self._scorer_identity,
            picture.digest,
            boxes.tolist(),
            names,
            settings.other_names,
            settings.crop_margin,
        )
        chances = self._views.cache.get(
            identity, lambda: {"chances": name_boxes(self._scorer(), picture, boxes, names, settings)}
        )["chances"]
        weights = seen.alike(settings)[:, named] ** 2
        beliefs = weights @ chances / (weights.sum(axis=1) + settings.unlike_doubt) + 1e-4
        beliefs[named] = np.maximum(beliefs[named], chances)
        return beliefs, float(chances.max())

    def _spread(self, picture: Picture, seen: Survey, kept: list[int], relative: Floats) -> tuple[list[Patch], Floats]:
        """Look for more like the surest. What does not resemble it loses standing."""
        settings, everything = self._settings, seen.grid.features.reshape(-1, seen.grid.features.shape[2])
        background = Background.of(everything, settings.shrinkage)
        search = Search(self._views, picture, seen.grid, background, self._lookalikes)
        search.regions = [seen.regions[kept[0]]]
        others = self._views.appearance(picture, regions.boxes_of(seen.regions)[seen.worth_naming(settings)])
        known = search.learn([0], background.whiten(everything), others[:0], others.mean(axis=0) * 0.7)
        heat = search.heat(known)
        scores = search.run(known, heat)
        surest = search.objects(scores)[: self._lookalikes.surest]
        surest = [index for index in surest if scores[index] >= settings.second_share * scores[surest[0]]]
        if len(surest) > 1:
            known = search.learn(surest, background.whiten(everything), others[:0], known.crop_mean)
            scores = search.run(known, search.heat(known))
        alike = search.objects(scores)
        standing = (
            np.minimum(scores[alike] / max(scores[alike].max(initial=0.0), 1e-9) / settings.alike_share, 1).clip(0) ** 2
            * 0.98
        )
        pool = [seen.regions[index] for index in kept] + [search.regions[index] for index in alike]
        merged = np.concatenate([[1.0], relative[1:] * settings.unlike_share, standing])
        final = regions.distinct(pool, merged, self._lookalikes.overlap, self._lookalikes.nested)
        return [pool[index].patch for index in final], merged[final]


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
