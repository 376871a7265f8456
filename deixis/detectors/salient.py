"""What stands out in a picture, before any noun is known."""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy import ndimage

from deixis.arrays import Floats
from deixis.config import Proposals
from deixis.detectors import regions
from deixis.detectors.regions import Region
from deixis.geometry import iou, ramp
from deixis.imagery.patch import Patch
from deixis.imagery.picture import Picture
from deixis.models.cache import Arrays
from deixis.models.encoders import Encoders, Grid, unit
from deixis.vocabulary.labels import match

_LEAST_QUALITY = 0.3
_SAME = 0.8


@dataclass(frozen=True)
class Survey:
    """SAM's distinct regions, how alike each pair is, and how much each looks like an object."""

    grid: Grid
    regions: list[Region]
    features: Floats
    objectness: Floats

    def alike(self, settings: Proposals) -> Floats:
        """From 0 to 1 for each pair: the same sort of thing, at about the same size."""
        sizes = np.log([region.patch.area for region in self.regions]) / 2
        return np.asarray(
            ramp(self.features @ self.features.T, settings.alike_from, 1) * np.exp(-((sizes[:, None] - sizes) ** 2))
        )

    def prior(self, noun: str, settings: Proposals) -> Floats:
        """Objectness, less for a shape that things of this name do not have from above."""
        shapes = [shape for name, shape in settings.shapes.items() if match(noun, [name]).labels.get(name) == 1]
        if not shapes:
            return self.objectness
        ours, bounds = np.array([(np.log(r.stretch), r.solidity) for r in self.regions]), np.array(shapes)
        low, high = (np.column_stack([np.log(bounds[:, n]), bounds[:, n + 2]]) for n in (0, 1))
        outside = np.maximum(np.maximum(low - ours[:, None], ours[:, None] - high), 0) @ [1, settings.solidity_weight]
        return self.objectness - np.minimum(settings.shape_weight * outside.min(axis=1), settings.shape_most)

    def worth_naming(self, prior: Floats, settings: Proposals) -> list[int]:
        """The regions of the highest prior, passing over those like one already taken."""
        alike, boxes = self.alike(settings), regions.boxes_of(self.regions)
        penalty, taken = np.zeros(len(boxes)), list[int]()
        while len(taken) < min(settings.named, len(boxes)):
            taken.append(int(np.argmax(prior - penalty)))
            penalty = np.maximum(
                penalty, settings.variety * alike[taken[-1]] + 9 * (iou(boxes[taken[-1]], boxes) > 0.6)
            )
            penalty[taken] = np.inf
        return taken


def survey(encoders: Encoders, picture: Picture, settings: Proposals) -> Survey:
    """Prompt SAM on a grid and wherever the features differ from their surroundings."""
    grid = encoders.grid(picture, np.array([0, 0, *picture.size_wh]), max(1.0, 448 / max(picture.size_wh)))
    stored = encoders.cache.get(
        ("survey", encoders.identities, picture.digest, settings.grid, settings.peaks),
        lambda: _regions(encoders, picture, grid, settings),
    )
    found = [
        Region(Patch(int(x), int(y), stored[f"mask{i}"]), quality, stable)
        for i, (x, y, quality, stable) in enumerate(stored["regions"].tolist())
    ]
    patches = unit(grid.features).reshape(-1, grid.features.shape[2])
    sample = patches[:: max(1, len(patches) // 600)]
    rarity = 1 - np.sort(patches @ sample.T, axis=1)[:, -max(1, len(sample) // 5) :].mean(axis=1)
    features, objectness = [], []
    for region in found:
        cover = grid.cover(region.patch)
        ring = np.maximum(cv2.dilate(cover, np.ones((5, 5), np.uint8)) - 2 * cover, 0).ravel()
        features.append(unit(cover.ravel() @ patches))
        share = np.log(region.patch.area / np.prod(picture.size_wh))
        objectness.append(
            region.quality + region.stability / 2
            + settings.contrast_weight * (1 - features[-1] @ unit(ring @ patches))
            + cover.ravel() @ rarity / (cover.sum() + 1e-9)
            - settings.border_weight * _on_border(region.patch, picture.size_wh)
            + settings.area_weight * share - max(share - np.log(settings.largest_share), 0)
            - max(np.log(settings.smallest_side**2 / region.patch.area), 0) / 4
        )  # fmt: skip
    return Survey(grid, found, np.reshape(features, (len(found), patches.shape[1])), np.array(objectness))


def _regions(encoders: Encoders, picture: Picture, grid: Grid, settings: Proposals) -> Arrays:
    steps = (np.arange(settings.grid) + 0.5) / settings.grid
    points = [np.stack(np.meshgrid(steps, steps), axis=-1).reshape(-1, 2) * picture.size_wh]
    patches = unit(grid.features)
    for spread, count in ((1.0, settings.peaks), (2.5, settings.peaks // 3)):
        centre, around = (
            unit(ndimage.gaussian_filter(patches, (spread * wide, spread * wide, 0))) for wide in (0.7, 3)
        )
        contrast = 1 - (centre * around).sum(axis=-1)
        peaks = np.argwhere(contrast == ndimage.maximum_filter(contrast, 3))
        points.append((peaks[np.argsort(-contrast[tuple(peaks.T)], kind="stable")][:count, ::-1] + 0.5) * grid.cell)
    found = regions.prompt(
        encoders.segmenter(),
        encoders.encoding(picture, grid.window),
        grid.window,
        np.concatenate(points),
        _LEAST_QUALITY,
    )
    kept = [found[i] for i in regions.distinct(found, np.array([r.quality + r.stability for r in found]), _SAME)]
    table = np.array([(r.patch.x, r.patch.y, r.quality, r.stability) for r in kept]).reshape(-1, 4)
    return {"regions": table, **{f"mask{index}": region.patch.mask for index, region in enumerate(kept)}}


def _on_border(patch: Patch, size_wh: tuple[int, int]) -> float:
    """The share of a mask's box that it shares with the frame. Ground runs off the picture; objects seldom do."""
    touches = np.abs(patch.xyxy - [0, 0, *size_wh]) < 3
    edges = [patch.mask[:, 0].sum(), patch.mask[0].sum(), patch.mask[:, -1].sum(), patch.mask[-1].sum()]
    return float(touches @ edges / (2 * sum(patch.mask.shape)))
