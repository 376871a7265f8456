"""The masks that SAM proposes at points and boxes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from deixis.arrays import Floats, Ints, Mask
from deixis.detectors.instances.holes import without_holes
from deixis.geometry import iou
from deixis.imagery.patch import Patch
from deixis.models.protocols import Encoding, SegmenterModel

MOSTLY = 0.85  # Boxes with this IoU are the same, and a mask lies within one that has this share of it.
_LEAST_PIXELS = 12
_AT_ONCE = 128  # The prompts whose masks are held at a time, and the rows of a mask that are enlarged at a time.


@dataclass(frozen=True, eq=False)
class Proposal:
    """One connected mask, with SAM's opinion of it and how little it depends on the threshold.

    Attributes:
        unfilled: The mask as SAM drew it, if `patch` has had its holes filled.
    """

    patch: Patch
    quality: float
    stability: float
    unfilled: Patch | None = None

    @property
    def size(self) -> float:
        """The side of a square as large as its box."""
        return float(np.sqrt(self.patch.mask.size))

    def filled(self) -> "Proposal":
        """The same proposal without its holes. SAM often leaves the field out of a track."""
        patch = self.patch
        return replace(self, patch=Patch(patch.x, patch.y, without_holes(patch.mask)), unfilled=patch)

    @cached_property
    def stretch(self) -> float:
        """Length over width, at any rotation."""
        return stretch(self.patch)

    @cached_property
    def solidity(self) -> float:
        """The share of its convex hull that its outer edge encloses."""
        return solidity(self.patch)


def solidity(patch: Patch) -> float:
    """The share of its convex hull that a mask's outer edge encloses."""
    edges = cv2.findContours(patch.mask.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    edge = max(edges, key=cv2.contourArea)
    return (cv2.contourArea(edge) + 1) / (cv2.contourArea(cv2.convexHull(edge)) + 1)


def stability(logits: Floats) -> Floats:
    """The share of a mask that stays when its threshold moves."""
    return np.asarray((logits > 1).sum(axis=(-2, -1)) / ((logits > -1).sum(axis=(-2, -1)) + 1))


def stretch(patch: Patch) -> float:
    """Length over width, at any rotation."""
    moments = cv2.moments(patch.mask.astype(np.uint8), binaryImage=True)
    covariance = np.array([[moments["mu20"], moments["mu11"]], [moments["mu11"], moments["mu02"]]]) / moments["m00"]
    narrow, wide = np.linalg.eigvalsh(covariance + np.eye(2) / 12)  # A pixel has a variance of its own.
    return float(np.sqrt(wide / narrow))


def prompt(segmenter: SegmenterModel, encoding: Encoding, window: Ints, prompts: Floats) -> list[Proposal]:
    """The proposals at points or boxes, which are given in the picture's pixels like the window."""
    found = []
    for start in range(0, len(prompts), _AT_ONCE):
        local = prompts[start : start + _AT_ONCE] - np.tile(window[:2], prompts.shape[1] // 2)
        logits, quality = segmenter.decode(encoding, local)
        masks = zip(logits.reshape(-1, *logits.shape[2:]), quality.ravel(), stability(logits).ravel(), strict=True)
        patches = ((_largest_part(mask, window), good, stable) for mask, good, stable in masks)
        found += [Proposal(patch, float(good), float(stable)) for patch, good, stable in patches if patch]
    return found


def enlarged(logits: Floats, cell: Floats, low: Floats, high: Floats) -> Mask:
    """The mask between two corners of a view, given in pixels, where a logit spans `cell` of them."""
    (width, height), strips = (high - low).astype(int).tolist(), []
    for top in range(0, height, _AT_ONCE):
        x, y = (low + np.array([0.5, top + 0.5])) / cell - 0.5
        way = np.array([[1 / cell[0], 0, x], [0, 1 / cell[1], y]])
        size, flags = (width, min(_AT_ONCE, height - top)), cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        strips.append(cv2.warpAffine(logits.astype(np.float32), way, size, None, flags, cv2.BORDER_REPLICATE) > 0)
    return np.concatenate(strips)


def _largest_part(logits: Floats, window: Ints) -> Patch | None:
    """Enlarge only the part of the logits that holds the mask's main piece."""
    count, parts, stats, _ = cv2.connectedComponentsWithStats((logits > 0).astype(np.uint8))
    if count < 2:
        return None
    main = 1 + int(stats[1:, cv2.CC_STAT_AREA].argmax())
    cell = (window[2:] - window[:2]) / logits.shape[::-1]
    low = np.maximum(np.floor((stats[main, :2] - 1) * cell), 0)
    high = np.minimum(np.ceil((stats[main, :2] + stats[main, 2:4] + 1) * cell), window[2:] - window[:2])
    mask = enlarged(np.where((parts == main) | (parts == 0), logits, -1), cell, low, high)
    patch = Patch.tight(mask, *(low + window[:2]).astype(int))
    return patch if patch and patch.area >= _LEAST_PIXELS else None


def boxes_of(proposals: Sequence[Proposal]) -> Floats:
    """Their boxes, (N, 4)."""
    return np.array([proposal.patch.xyxy for proposal in proposals]).reshape(-1, 4)


def distinct(proposals: Sequence[Proposal]) -> list[Proposal]:
    """Of each set of proposals that are the same, the one that SAM is surest of. The surest come first."""
    boxes, kept = boxes_of(proposals), list[int]()
    for index in np.argsort([-each.quality - each.stability for each in proposals], kind="stable").tolist():
        ours = proposals[index].patch
        near = (proposals[kept[number]].patch for number in np.flatnonzero(iou(boxes[index], boxes[kept]) > MOSTLY))
        if not any(ours.shared(other) > MOSTLY / 2 * max(ours.area, other.area) for other in near):
            kept.append(index)
    return [proposals[index] for index in kept]
