"""Measures SAM's regions against the picture and its heat map, one by one and in pairs."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from deixis.arrays import Floats, Ints, Mask, Pixels
from deixis.detectors.instances import proposals
from deixis.detectors.instances.proposals import Proposal
from deixis.geometry import iou, ramp
from deixis.imagery.patch import Patch
from deixis.models.encoders import Grid, unit

_SAME_REGION = 0.85  # Two regions whose boxes have this IoU are one.
_AGREEING = 0.8  # Two prompts agree if the boxes of their regions have this IoU.
_INSIDE, _APART = 0.85, 0.15  # Shares of the smaller of two regions that they have in common.
_SAME_OBJECT = 0.5  # Two that share this much of the smaller one are an object and its part.
_TAKEN = 0.25  # A region is no object if better ones have this much of it.
_LIT, _SHADED = 0.8, 0.4  # Shares of the picture's median lightness.
_NOISE = 5  # A gradient of this strength is no edge.


@dataclass(frozen=True)
class ProposalTable:
    """What is measured of each region, whatever the heat.

    Attributes:
        border: The share of its box's outline that it has in common with the frame.
        agreeing: How many prompts gave it.
        edge: The logarithm of how much stronger the gradient is along its outline than in the whole picture.
        shade: From 0 to 1, how nearly it is as dark as a shadow.
        evenness: From 0 to 1, how alike its cells look. `looks` is the direction of their mean.
        shared: For each pair, the pixels that are in both.
    """

    regions: list[Proposal]
    areas: Floats
    stretches: Floats
    quality: Floats
    solidity: Floats
    border: Floats
    agreeing: Floats
    edge: Floats
    shade: Floats
    evenness: Floats
    looks: Floats
    shared: Floats
    footprints: list["_Footprint"]

    @cached_property
    def inside(self) -> Mask:
        """For each pair, whether the second lies within the first."""
        return self.shared > _INSIDE * self.areas

    @cached_property
    def apart(self) -> Mask:
        """For each pair, whether they hardly overlap."""
        return self.shared < _APART * np.minimum(self.areas[:, None], self.areas)

    def of_one_object(self, among: Ints) -> Mask:
        """For some of the regions, which of all the regions outline the same object or a part of it."""
        return self.shared[among] >= _SAME_OBJECT * np.minimum(self.areas[among, None], self.areas)

    def one_each(self, merit: Floats) -> Ints:
        """The best region of each object, best first."""
        free, covered, kept = np.ones(len(merit), bool), np.zeros(len(merit)), []
        for index in np.argsort(-merit, kind="stable").tolist():
            if free[index]:
                kept.append(index)
                covered += self.shared[index]
                free &= (self.shared[index] < _SAME_OBJECT * self.areas[index]) & (covered < _TAKEN * self.areas)
        return np.array(kept)

    def heat(self, heat: Floats) -> tuple[Floats, Floats]:
        """The mean heat under each region, and in a ring around it."""
        means = [(np.vdot(heat[f.place], f.cover), np.vdot(heat[f.place], f.ring)) for f in self.footprints]
        inside, around = np.array(means, float).T
        return inside, around

    def direction(self, features: Floats) -> Floats:
        """The direction of the mean of the cells' features under each region."""
        return unit(np.array([np.tensordot(each.cover, features[each.place], 2) for each in self.footprints]))

    def fit(self, islands: Ints, among: Ints) -> Floats:
        """For some of the regions, the best IoU with any island. The islands' cells are numbered from 1."""
        sizes, fits = np.bincount(islands.ravel()), []
        for each in (self.footprints[index] for index in among):
            shared = each.cells * np.bincount(islands[each.place].ravel(), each.cover.ravel(), len(sizes))[1:]
            fits.append((shared / (each.cells + sizes[1:] - shared)).max(initial=0))
        return np.array(fits)


@dataclass(frozen=True)
class _Footprint:
    """The cells near a region, with weights that sum to one for those under it and for those around it."""

    place: tuple[slice, slice]
    cover: Floats
    ring: Floats
    cells: float  # The region's area.


class Surveyor:
    """Makes tables for one picture. A region that is in several of them is measured once."""

    def __init__(self, pixels: Pixels, grid: Grid) -> None:
        self._pixels, self._grid = pixels, grid
        self._known: dict[Proposal, tuple[Proposal, _Footprint, Floats, tuple[float, ...]]] = {}

    def table(self, found: Sequence[Proposal], seeds: Sequence[Proposal]) -> ProposalTable:
        """The seeds, and then the distinct regions among those found, without their holes."""
        surest = proposals.distinct(list(found), np.array([r.quality + r.stability for r in found]), _SAME_REGION)
        rows = [*(self._row(seed, fill=False) for seed in seeds), *(self._row(found[n], fill=True) for n in surest)]
        distinct, footprints, looks, numbers = (list(column) for column in zip(*rows, strict=True))
        areas, stretches, quality, solidity, border, edge, shade = np.array(numbers).T
        boxes, every_box = proposals.boxes_of(distinct), proposals.boxes_of(list(found))
        agreeing = np.array([max((iou(box, every_box) > _AGREEING).sum(), 1) for box in boxes])
        shared = np.diag(areas).astype(np.float32)
        for one, other in np.argwhere(np.triu(iou(boxes[:, None], boxes) > 0, 1)).tolist():
            shared[one, other] = shared[other, one] = distinct[one].patch.shared(distinct[other].patch)
        return ProposalTable(
            distinct, areas, stretches, quality, solidity, border, agreeing, edge, shade,
            np.linalg.norm(looks, axis=1), unit(np.array(looks)), shared, footprints,
        )  # fmt: skip

    def _row(self, found: Proposal, *, fill: bool) -> tuple[Proposal, _Footprint, Floats, tuple[float, ...]]:
        if found not in self._known:
            region = found.filled() if fill else found
            patch, footprint = region.patch, self._footprint(region.patch)
            look = np.tensordot(footprint.cover, self._grid.features[footprint.place], 2)
            form = patch.area, region.stretch, region.quality, region.solidity, self._on_border(patch)
            self._known[found] = region, footprint, look, (*form, *self._edge_and_shade(patch))
        return self._known[found]

    def _footprint(self, patch: Patch) -> _Footprint:
        reach = max(1, round(patch.area**0.5 / 4 / self._grid.cell.mean()))
        place, cover = self._grid.cover_near(patch, reach)
        ring = np.maximum(cv2.dilate(cover, np.ones((2 * reach + 1,) * 2, np.uint8)) - 1.5 * cover, 0)
        return _Footprint(place, cover / (cover.sum() + 1e-9), ring / (ring.sum() + 1e-9), float(cover.sum()))

    def _on_border(self, patch: Patch) -> float:
        touches = np.abs(patch.xyxy - self._grid.window) < 3
        edges = [patch.mask[:, 0].sum(), patch.mask[0].sum(), patch.mask[:, -1].sum(), patch.mask[-1].sum()]
        return float(touches @ edges / (2 * sum(patch.mask.shape)))

    @cached_property
    def _gradient_and_lightness(self) -> tuple[Floats, Floats]:
        """Both are shares of what is usual in the picture."""
        colours = cv2.cvtColor(self._pixels.astype(np.float32) / 255, cv2.COLOR_RGB2Lab)
        squares = cv2.Sobel(colours, -1, 1, 0) ** 2 + cv2.Sobel(colours, -1, 0, 1) ** 2
        gradient, lightness = np.sqrt(squares @ np.ones(3, np.float32)) + _NOISE, colours[..., 0]
        return gradient / gradient.mean(), lightness / (np.median(lightness[::4, ::4]) + 1)

    def _edge_and_shade(self, patch: Patch) -> tuple[float, float]:
        gradient, lightness = (each[patch.slices] for each in self._gradient_and_lightness)
        inner = cv2.erode(patch.mask.astype(np.uint8), np.ones((3, 3), np.uint8), borderValue=(0,)) > 0
        shade = ramp(np.median(lightness[patch.mask]), _LIT, _SHADED)
        return float(np.log(gradient[patch.mask & ~inner].mean())), float(shade)
