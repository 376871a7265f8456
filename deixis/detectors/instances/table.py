"""Measures SAM's proposals against the picture and its relevance map, one by one and in pairs."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from scipy import sparse

from deixis.arrays import Floats, Ints, Mask, Pixels
from deixis.detectors.instances.proposals import MOSTLY, Proposal, boxes_of, distinct
from deixis.geometry import iou, ramp
from deixis.imagery.patch import Patch
from deixis.models.encoders import Grid, unit

_LIT = 0.8  # Shade begins at this share of the picture's median lightness, and is full at half of that.
_NOISE = 5  # A gradient of this strength is no edge.
_SIMILAR_WIDTH = 0.3  # Similar proposals differ by about this much in the logarithms of their areas and stretches.
_RING = 0.25  # The ring around a proposal is this share of its size wide.


@dataclass(frozen=True)
class ProposalTable:
    """What is measured of each proposal, whatever the noun.

    Attributes:
        edge: The logarithm of how much stronger the gradient is along its outline than in the whole picture.
        shade: From 0 to 1, how nearly it is as dark as a shadow.
        looks: The mean of its cells' features. Its length says how alike they are.
        shared: For each pair, the pixels that are in both.
        under: For each proposal, weights that sum to one over the cells under it, and in `around` over a ring.
    """

    proposals: list[Proposal]
    areas: Floats
    stretches: Floats
    quality: Floats
    solidity: Floats
    edge: Floats
    shade: Floats
    looks: Floats
    shared: Floats
    under: sparse.csr_array
    around: sparse.csr_array

    @cached_property
    def boxes(self) -> Floats:
        """Their boxes, (N, 4)."""
        return boxes_of(self.proposals)

    @cached_property
    def likeness(self) -> Floats:
        """For each pair, the cosine between their looks."""
        return np.asarray(unit(self.looks) @ unit(self.looks).T)

    @cached_property
    def similarity(self) -> Floats:
        """From 0 to 1 for each pair: how nearly they are two separate objects of one size, shape and look."""
        differences = sum(np.log(each[:, None] / each) ** 2 for each in (self.areas, self.stretches))
        apart = self.shared < (1 - MOSTLY) * np.minimum(self.areas[:, None], self.areas)
        return np.asarray(np.exp(-differences / _SIMILAR_WIDTH**2) * ramp(self.likeness, 0.5, MOSTLY) * apart)

    @cached_property
    def holds(self) -> Mask:
        """For each pair, whether the second is far smaller than the first, and lies in it."""
        return (self.shared > MOSTLY * self.areas) & (self.areas[:, None] > 2 * self.areas)

    @cached_property
    def grouping(self) -> Floats:
        """From 0 to 1: how clearly each holds a far smaller object of which there are several, as a block of courts."""
        crisp = ramp(self.quality * self.solidity, 2 * MOSTLY - 1, MOSTLY)
        repeated = crisp * (self.similarity * crisp * (self.shared == 0)).max(axis=1)
        return np.asarray((self.holds * repeated).max(axis=1))

    def of_one_object(self, among: Ints) -> Mask:
        """For some of the proposals, which of all of them outline the same object or a part of it."""
        return self.shared[among] >= np.minimum(self.areas[among, None], self.areas) / 2

    def one_each(self, objectness: Floats) -> Ints:
        """Non-maximum suppression: the best proposal of each object, best first."""
        left, covered, kept = objectness.astype(float), np.zeros(len(objectness)), []
        while left[index := int(left.argmax())] > -np.inf:
            kept.append(index)
            covered += self.shared[index]
            left[(self.shared[index] >= self.areas[index] / 2) | (covered >= self.areas / 2)] = -np.inf
        return np.array(kept, int)

    def direction(self, features: Floats) -> Floats:
        """The direction of the mean of the cells' features under each proposal."""
        return unit(self.under @ features.reshape(-1, features.shape[-1]))


@dataclass(frozen=True)
class _Row:
    proposal: Proposal
    numbers: tuple[float, ...]
    under: sparse.csr_array
    around: sparse.csr_array


class Surveyor:
    """Makes tables for one picture. A proposal that is in several of them is measured once."""

    def __init__(self, pixels: Pixels, grid: Grid) -> None:
        self._pixels, self._grid = pixels, grid
        self._known: dict[Proposal, _Row] = {}

    def table(self, found: Sequence[Proposal], seeds: Sequence[Proposal]) -> ProposalTable:
        """The seeds, and then the distinct proposals among those found, without their holes."""
        rows = [*(self._row(each, fill=False) for each in seeds), *(self._row(p, fill=True) for p in distinct(found))]
        proposals, features = [row.proposal for row in rows], self._grid.features
        areas, stretches, quality, solidity, edge, shade = np.array([row.numbers for row in rows]).T
        under, around = sparse.vstack([row.under for row in rows]), sparse.vstack([row.around for row in rows])
        boxes, shared = boxes_of(proposals), np.diag(areas).astype(np.float32)
        for one, other in np.argwhere(np.triu(iou(boxes[:, None], boxes) > 0, 1)).tolist():
            shared[one, other] = shared[other, one] = proposals[one].patch.shared(proposals[other].patch)
        looks = under @ features.reshape(-1, features.shape[-1])
        return ProposalTable(proposals, areas, stretches, quality, solidity, edge, shade, looks, shared, under, around)

    def _row(self, found: Proposal, *, fill: bool) -> _Row:
        if found not in self._known:
            proposal = found.filled() if fill else found
            patch = proposal.patch
            form = patch.area, proposal.stretch, proposal.quality, proposal.solidity
            reach = max(1, round(_RING * patch.area**0.5 / self._grid.cell.mean()))
            cover = self._grid.cover(patch)
            ring = cv2.dilate(cover, np.ones((2 * reach + 1,) * 2, np.uint8)) * (1 - cover) ** 2
            self._known[found] = _Row(proposal, (*form, *self._edge_and_shade(patch)), _weights(cover), _weights(ring))
        return self._known[found]

    @cached_property
    def _gradient_and_lightness(self) -> tuple[Floats, Floats]:
        """Both are shares of what is usual in the picture."""
        colours = cv2.cvtColor(self._pixels.astype(np.float32) / 255, cv2.COLOR_RGB2Lab)
        squares = cv2.Sobel(colours, -1, 1, 0) ** 2 + cv2.Sobel(colours, -1, 0, 1) ** 2
        gradient, lightness = np.sqrt(squares @ np.ones(3, np.float32)) + _NOISE, colours[..., 0]
        return gradient / gradient.mean(), lightness / (np.median(lightness[::2, ::2]) + 1)

    def _edge_and_shade(self, patch: Patch) -> tuple[float, float]:
        gradient, lightness = (each[patch.slices] for each in self._gradient_and_lightness)
        inner = cv2.erode(patch.mask.astype(np.uint8), np.ones((3, 3), np.uint8), borderValue=(0,)) > 0
        shade = ramp(np.median(lightness[patch.mask]), _LIT, _LIT / 2)
        return float(np.log(gradient[patch.mask & ~inner].mean())), float(shade)


def _weights(cells: Floats) -> sparse.csr_array:
    return sparse.csr_array(cells.reshape(1, -1) / (cells.sum() + 1e-9))
