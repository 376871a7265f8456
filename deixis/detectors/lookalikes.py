"""Finds the objects that look like some known ones.

Patch similarity to the known objects, against their background, makes a heat map. Its peaks prompt
SAM, and each region is scored by its heat against its surroundings, by how its crop compares with
the known crops and with parts and wholes of them, and by its size and shape.
"""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy import ndimage

from deixis.arrays import Floats, Ints
from deixis.config import Lookalikes
from deixis.detectors import regions
from deixis.detectors.regions import Region
from deixis.geometry import iou
from deixis.imagery.picture import Picture
from deixis.models.encoders import Encoders, Grid, unit

_NEIGHBOURS = 3
_SAME_CROP = 0.75  # Boxes this alike share one crop's features.


@dataclass(frozen=True)
class Background:
    """What ordinary patches look like, and a metric in which their usual variation counts for little."""

    patches: Floats
    mean: Floats
    basis: Floats

    @classmethod
    def of(cls, patches: Floats, shrinkage: float) -> "Background":
        """Whiten by the patches' covariance, shrunk toward a sphere."""
        centred = patches - patches.mean(axis=0)
        spreads, axes = np.linalg.eigh((centred.T @ centred).astype(float) / len(patches))
        basis = axes / np.sqrt(np.maximum(spreads, 0) + shrinkage * spreads.mean() + 1e-6)
        return cls(patches, patches.mean(axis=0), basis.astype(np.float32))

    def whiten(self, features: Floats) -> Floats:
        """Unit vectors in that metric."""
        return unit((features - self.mean) @ self.basis)


@dataclass(frozen=True)
class Known:
    """What is known of one class.

    Attributes:
        patches: Whitened features on the objects; `rivals` are those of everything else.
        crops: The objects as wholes; `misfits` are parts of them and them with too much around,
            `strangers` other things.
    """

    patches: Floats
    rivals: Floats
    crops: Floats
    misfits: Floats
    strangers: Floats
    crop_mean: Floats
    size: float
    stretch: float


def misfit_boxes(xyxy: Floats, turn: int) -> list[Floats]:
    """Too much, a part, and off centre: the ways a region gets an object wrong."""
    centre, half = np.tile((xyxy[:2] + xyxy[2:]) / 2, 2), (xyxy[2:] - xyxy[:2]) / 2
    reach, aside = np.concatenate([-half, half]), np.tile(half * [(-1) ** turn, (-1) ** (turn // 2)], 2)
    return [centre + 2.2 * reach, centre + 0.45 * reach + 0.4 * aside, centre + reach - aside]


def nearest_mean(queries: Floats, among: Floats, count: int = _NEIGHBOURS) -> Floats:
    """Each query's mean similarity to its nearest few."""
    count = min(count, len(among))
    if not count:
        return np.zeros(len(queries), np.float32)
    return np.asarray(np.partition(queries @ among.T, -count, axis=1)[:, -count:].mean(axis=1))


def without_likes(background: Floats, patches: Floats, bar: float) -> Floats:
    """Background may hold objects that nobody labelled; leave out what looks like the class."""
    return background[background @ unit(patches.mean(axis=0)) < bar]


class Search:
    """The look-alikes of one class in one window. A second `run` reuses the first one's regions."""

    def __init__(
        self, encoders: Encoders, picture: Picture, grid: Grid, background: Background, settings: Lookalikes
    ) -> None:
        self._encoders, self._picture, self.grid, self._settings = encoders, picture, grid, settings
        self.background = background
        self._whitened = background.whiten(grid.features.reshape(-1, grid.features.shape[2]))
        self.regions: list[Region] = []
        self._prompted = np.empty((0, 2))
        self._crop_boxes = np.empty((0, 4))
        self._crops: list[Floats] = []

    def heat(self, known: Known) -> Floats:
        """How much more each cell is like the class than like anything else."""
        nearer = nearest_mean(self._whitened, known.patches) - nearest_mean(self._whitened, known.rivals)
        return nearer.reshape(self.grid.features.shape[:2]) + self.likeness(unit(known.patches.mean(axis=0)))

    def likeness(self, prototype: Floats) -> Floats:
        """Each cell's cosine to a whitened vector."""
        return (self._whitened @ prototype).reshape(self.grid.features.shape[:2])

    def run(self, known: Known, heat: Floats) -> Floats:
        """Prompt at new peaks, and score every region."""
        settings = self._settings
        self.prompt(known.size, heat)
        if not self.regions:
            return np.empty(0)
        inside, around = np.array([self.contrast(region, heat) for region in self.regions]).T
        sizes, stretches, quality = np.array([(r.size, r.stretch, r.quality) for r in self.regions]).T
        scores = (
            inside - settings.surround_weight * around + settings.quality_weight * quality
            - settings.size_weight * np.abs(np.log(sizes / known.size))
            - settings.stretch_weight * np.abs(np.log(stretches / known.stretch))
        )  # fmt: skip
        # Crops cost a pass of the encoder each, so only each object's likeliest regions get one.
        shortlist = self.shortlist(scores, scores.max() * settings.shortlist_share)
        looks = unit(self.crops(shortlist) - known.crop_mean)
        alike, misfit, strange = (
            nearest_mean(looks, unit(crops - known.crop_mean))
            for crops in (known.crops, known.misfits, known.strangers)
        )
        final = np.full(len(scores), -np.inf)
        final[shortlist] = (
            scores[shortlist]
            + settings.crop_weight * alike
            - settings.misfit_weight * misfit
            - settings.stranger_weight * strange
        )
        return final

    def shortlist(self, scores: Floats, bar: float) -> list[int]:
        """The few best regions of each object, down to a score."""
        settings, boxes = self._settings, regions.boxes_of(self.regions)
        chosen: list[int] = []
        for index in regions.distinct(self.regions, scores, _SAME_CROP):
            if chosen and (scores[index] < bar or len(chosen) >= settings.most_crops):
                break
            if (iou(boxes[index], boxes[chosen]) > 0.2).sum() < settings.crops_each:
                chosen.append(index)
        return chosen

    def crops(self, indices: list[int]) -> Floats:
        """The regions' appearance as wholes."""
        boxes = regions.boxes_of(self.regions)[indices]
        new = boxes[iou(boxes[:, None], self._crop_boxes).max(axis=1, initial=0) <= _SAME_CROP]
        if len(new):
            self._crop_boxes = np.concatenate([self._crop_boxes, new])
            self._crops += list(self._encoders.appearance(self._picture, new))
        return np.stack(self._crops)[iou(boxes[:, None], self._crop_boxes).argmax(axis=1)]

    def prompt(self, size: float, heat: Floats) -> None:
        """Add SAM's regions at the peaks that are new, for objects of about this size."""
        settings, grid = self._settings, self.grid
        span = size / grid.cell.mean()
        smooth = ndimage.gaussian_filter(heat, span / 8)
        bar = max(settings.least_heat, settings.peak_share * smooth.max())
        peaks = np.argwhere((smooth == ndimage.maximum_filter(smooth, max(3, int(span / 2) | 1))) & (smooth > bar))
        peaks = peaks[np.argsort(-smooth[tuple(peaks.T)], kind="stable")][: settings.most_peaks]
        points = (peaks[:, ::-1] + 0.5) * grid.cell + grid.window[:2]
        new = np.linalg.norm(points[:, None] - self._prompted, axis=2).min(axis=1, initial=np.inf) > size / 3
        peaks, points = peaks[new], points[new]
        if not len(points):
            return
        self._prompted = np.concatenate([self._prompted, points])
        blobs = np.array([self._blob(smooth, peak) for peak in peaks])
        reach = np.tile(points, 2) + np.array([-1, -1, 1, 1]) * size * 1.2
        blobs = np.concatenate([np.maximum(blobs[:, :2], reach[:, :2]), np.minimum(blobs[:, 2:], reach[:, 2:])], axis=1)
        typical = np.tile(points, 2) + np.array([-1, -1, 1, 1]) * size * 0.55
        encoding = self._encoders.encoding(self._picture, grid.window)
        # Where the blob is about the usual size, it and the typical box ask the same thing.
        for prompts in (points, np.concatenate([blobs, typical[iou(blobs, typical) < 0.6]])):
            found = regions.prompt(self._encoders.segmenter(), encoding, grid.window, prompts)
            self.regions += [r for r in found if 1 / settings.size_range < r.size / size < settings.size_range]

    def _blob(self, smooth: Floats, peak: Ints) -> Floats:
        """The box of the heat around a peak, down to half its height."""
        parts = ndimage.label(smooth > smooth[tuple(peak)] / 2)[0]
        cells = np.argwhere(parts == parts[tuple(peak)])[:, ::-1]
        return np.asarray(
            np.concatenate([cells.min(axis=0), cells.max(axis=0) + 1]) * np.tile(self.grid.cell, 2)
            + np.tile(self.grid.window[:2], 2)
        )

    def contrast(self, region: Region, heat: Floats) -> tuple[float, float]:
        """The mean heat under a region, and in a ring about it."""
        cover = self.grid.cover(region.patch)
        reach = max(1, round(region.patch.area**0.5 / 4 / self.grid.cell.mean()))
        ring = np.maximum(cv2.dilate(cover, np.ones((2 * reach + 1,) * 2, np.uint8)) - cover * 1.5, 0)
        return float((heat * cover).sum() / (cover.sum() + 1e-9)), float((heat * ring).sum() / (ring.sum() + 1e-9))

    def objects(self, scores: Floats) -> list[int]:
        """One region for each object, best first."""
        kept = regions.distinct(self.regions, scores, self._settings.overlap, self._settings.nested)
        return [index for index in kept if np.isfinite(scores[index])]
