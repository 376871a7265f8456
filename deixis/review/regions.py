"""Verdicts on a few points redraw a region, such as all the water.

The detector's relevance map is the mean of a Gaussian process over a grid of cells. Two cells go together if they are
alike in DINOv2's features and in colour, and more so if they are near each other.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
import shapely
from scipy.special import ndtr

from deixis.arrays import Floats, Ints, Mask
from deixis.detectors.text.relevance import patch_grid
from deixis.imagery.patch import Patch, union
from deixis.imagery.picture import Picture
from deixis.models.encoders import Encoders, unit
from deixis.objects.verdicts import OnPoint
from deixis.review.looks import lab, squared_distances

_CELLS = 160  # Along the picture's longer side.
_FEATURES = 48  # The main components of DINOv2's features that are kept.
_TRIED = 1200  # The cells among which the next points are chosen.
_NEAR = 0.15  # Of the picture's longer side.
_LEAST_PATCH = 4  # In cells. A smaller patch is noise.
_MOST_POINTS = 600


@dataclass(frozen=True)
class _Fit:
    cells: Ints
    weights: Floats
    inverse: Floats


class RegionModel:
    """What is believed of one noun at each cell. A positive value means that the cell is the noun.

    Args:
        margin: The detector's relevance, from -1 to 1, with zero at its bar. Without it only `patches` are known.
        patches: The region as the detector drew it.
        dated: The noun compares two dates, so cells go together only if they are alike on both.
    """

    def __init__(
        self, encoders: Encoders, picture: Picture, margin: Floats | None, patches: Sequence[Patch], *, learned: bool,
        dated: bool = False,
    ) -> None:  # fmt: skip
        self._picture, self._patches, self._noise = picture, patches, encoders.models.config.judging.point_noise
        self._size = tuple(
            np.maximum(np.multiply(picture.size_wh, _CELLS / max(picture.size_wh)), 1).astype(int).tolist()
        )
        self._cell = np.divide(picture.size_wh, self._size)
        if margin is None:
            margin = union([patch.scaled(picture.size_wh, self._size) for patch in patches], self._size) - 0.5
        margin = cv2.resize(np.asarray(margin, np.float32), self._size).ravel()
        self._prior = margin if patches else np.minimum(margin, -0.05)
        dates = [picture, picture.earlier.picture] if dated and picture.earlier else [picture]
        small = (cv2.resize(each.pixels, self._size, interpolation=cv2.INTER_AREA) for each in dates)
        self._colours = np.hstack([lab(each).reshape(-1, 3) for each in small])
        self._places = (np.indices(self._size[::-1])[::-1].reshape(2, -1).T + 0.5) * self._cell
        self._features = np.zeros((len(margin), 1), np.float32)
        if learned:
            self._features = np.hstack([self._learned(encoders, each) for each in dates])
        self._dates, self._valid = dates, np.ones(len(margin), bool)
        for valid in (each.valid for each in dates if each.valid is not None):
            self._valid &= cv2.resize(valid * 1.0, self._size).ravel() > 0.9

    def _learned(self, encoders: Encoders, picture: Picture) -> Floats:
        features = patch_grid(encoders, picture, encoders.models.config.text).centred().features
        flat = features.reshape(-1, features.shape[-1])
        main = np.linalg.eigh(flat.T @ flat)[1][:, -_FEATURES:]
        return unit(cv2.resize((features @ main).astype(np.float32), self._size).reshape(-1, main.shape[1]))

    def _likeness(self, ours: Ints | slice, theirs: Ints) -> Floats:
        learned = np.exp(-squared_distances(self._features[ours], self._features[theirs]))
        colour = np.exp(-squared_distances(self._colours[ours], self._colours[theirs]))
        reach = _NEAR * max(self._picture.size_wh)
        near = np.exp(-squared_distances(self._places[ours] / reach, self._places[theirs] / reach))
        slope = np.outer(self._prior[ours], self._prior[theirs])
        return np.asarray(0.1 + 0.3 * slope + 0.3 * learned + colour * (0.1 + 0.4 * learned + 0.2 * near))

    def _fit(self, verdicts: Sequence[OnPoint]) -> _Fit:
        points = np.reshape([each.xy for each in verdicts], (-1, 2)) - self._picture.origin
        inside = np.flatnonzero(((points >= 0) & (points < self._picture.size_wh)).all(axis=1))[-_MOST_POINTS:]
        cells = (points[inside] // self._cell).astype(int) @ np.array([1, self._size[0]])
        said = np.array([1.0 if verdicts[index].on else -1.0 for index in inside.tolist()])
        inverse = np.linalg.inv(self._likeness(cells, cells) + self._noise * np.eye(len(cells)))
        return _Fit(cells, inverse @ (said - self._prior[cells]), inverse)

    def region(self, verdicts: Sequence[OnPoint]) -> tuple[list[Patch], float]:
        """The region's patches after these verdicts, and the chance that they are about right."""
        fit, picture = self._fit(verdicts), self._picture
        change = (self._likeness(slice(None), fit.cells) @ fit.weights).astype(np.float32)
        strength, correction = (
            cv2.resize(each.reshape(self._size[::-1]), picture.size_wh) for each in (np.abs(self._prior), change)
        )
        # The detector's own edge is finer than the cells on a large scene, so its side of the bar is taken from that.
        mask = np.where(union(self._patches, picture.size_wh), strength, -strength) + correction > 0
        for date in self._dates:
            date.blanked(mask)
        least, values = _LEAST_PATCH * self._cell.prod(), self._prior + change
        patches = [part for part in Patch(0, 0, mask).parts() if part.area >= least]
        return patches, float(np.sum(values > 0.15) / max(np.sum(values > -0.15), 1))

    def next_points(self, verdicts: Sequence[OnPoint], count: int, among: Mask | None = None) -> tuple[Floats, float]:
        """The points whose verdicts would most reduce the doubt, and the share of the region that is in doubt."""
        fit, allowed = self._fit(verdicts), np.flatnonzero(self._valid if among is None else self._valid & among)
        cells = np.random.default_rng(len(verdicts)).permutation(np.setdiff1d(allowed, fit.cells))[:_TRIED]
        toward = self._likeness(cells, fit.cells)
        mean, spread = (
            self._prior[cells] + toward @ fit.weights,
            self._likeness(cells, cells) - toward @ fit.inverse @ toward.T,
        )
        chances = ndtr(mean / np.sqrt(np.diag(spread).clip(1e-6)))
        doubt, chosen = np.minimum(chances, 1 - chances), list[int]()
        plain = 1 / (1 + 2 * self._edges()[cells])  # A judge can only guess at a point that lies on an edge.
        for _ in range(min(count, len(cells))):
            gains = doubt @ np.square(spread) / (np.diag(spread) + self._noise) * (doubt + 0.05) * plain
            gains[chosen] = -1
            chosen.append(best := int(gains.argmax()))
            spread = spread - np.outer(spread[best], spread[best]) / (spread[best, best] + self._noise)
        return self._places[cells[chosen]], float(doubt.sum() / max(chances.sum(), 1e-9))

    def _edges(self) -> Floats:
        """The variance of the colours in and around each cell."""
        colours = self._colours.reshape(*self._size[::-1], -1)
        return np.asarray((cv2.blur(colours**2, (3, 3)) - cv2.blur(colours, (3, 3)) ** 2).sum(axis=2).ravel().clip(0))

    def cells_in(self, shape: object) -> Mask:
        """Whether each cell lies in a polygon."""
        return np.asarray(shapely.contains_xy(shape, *self._places.T))
