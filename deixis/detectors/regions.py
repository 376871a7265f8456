"""SAM's masks as regions of a picture."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from deixis.arrays import Floats, Ints, Mask
from deixis.geometry import iou
from deixis.imagery.patch import Patch
from deixis.models.protocols import Encoding, Segmenter

_LEAST_PIXELS = 12
_STRIP = 1024


@dataclass(frozen=True, eq=False)
class Region:
    """One connected mask, with SAM's opinion of it and how little it depends on the threshold."""

    patch: Patch
    quality: float
    stability: float

    @property
    def size(self) -> float:
        """The side of a square as large as its box."""
        return float(np.sqrt(self.patch.mask.size))

    @cached_property
    def stretch(self) -> float:
        """Length over width, at any rotation."""
        return stretch(self.patch)

    @cached_property
    def solidity(self) -> float:
        """The share of its convex hull that its outer edge encloses."""
        edges = cv2.findContours(self.patch.mask.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
        edge = max(edges, key=cv2.contourArea)
        return (cv2.contourArea(edge) + 1) / (cv2.contourArea(cv2.convexHull(edge)) + 1)


def stability(logits: Floats) -> Floats:
    """The share of a mask that stays when its threshold moves."""
    return np.asarray((logits > 1).sum(axis=(-2, -1)) / ((logits > -1).sum(axis=(-2, -1)) + 1))


def stretch(patch: Patch) -> float:
    """Length over width, at any rotation."""
    moments = cv2.moments(patch.mask.astype(np.uint8), binaryImage=True)
    spread = np.array([[moments["mu20"], moments["mu11"]], [moments["mu11"], moments["mu02"]]]) / moments["m00"]
    narrow, wide = np.linalg.eigvalsh(spread + np.eye(2) / 12)
    return float(np.sqrt(wide / narrow))


def prompt(
    segmenter: Segmenter, encoding: Encoding, window: Ints, prompts: Floats, least_quality: float = 0.0
) -> list[Region]:
    """The regions at points or boxes, which are given in the picture's pixels like the window."""
    if not len(prompts):
        return []
    logits, quality = segmenter.decode(encoding, prompts - np.tile(window[:2], prompts.shape[1] // 2))
    masks = zip(logits.reshape(-1, *logits.shape[2:]), quality.ravel(), stability(logits).ravel(), strict=True)
    patches = ((_largest_part(mask, window), good, stable) for mask, good, stable in masks if good >= least_quality)
    return [Region(patch, float(good), float(stable)) for patch, good, stable in patches if patch]


def enlarged(logits: Floats, cell: Floats, low: Floats, high: Floats) -> Mask:
    """The mask between two corners of a view, given in pixels, where a logit spans `cell` of them."""
    (width, height), strips = (high - low).astype(int).tolist(), []
    for top in range(0, height, _STRIP):
        x, y = (low + np.array([0.5, top + 0.5])) / cell - 0.5
        way = np.array([[1 / cell[0], 0, x], [0, 1 / cell[1], y]])
        size, flags = (width, min(_STRIP, height - top)), cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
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


def boxes_of(regions: list[Region]) -> Floats:
    """Their boxes, (N, 4)."""
    return np.array([region.patch.xyxy for region in regions]).reshape(-1, 4)


def distinct(regions: list[Region], scores: Floats, overlap: float, nested: float = np.inf) -> list[int]:
    """The best of each group of regions that are one object, best first.

    Args:
        overlap: The box IoU past which two are the same, if their masks meet as well.
        nested: The share of the smaller's pixels inside the other past which they are part and whole.
    """
    boxes, kept = boxes_of(regions), list[int]()
    areas = [region.patch.area for region in regions]
    for index in np.argsort(-scores, kind="stable").tolist():
        overlaps = iou(boxes[index], boxes[kept])
        for near in np.flatnonzero(overlaps > 0):
            if overlaps[near] <= overlap and nested > 1:
                continue
            shared = regions[index].patch.shared(regions[kept[near]].patch)
            small, large = sorted((areas[index], areas[kept[near]]))
            if shared / small > nested or (overlaps[near] > overlap and shared / large > overlap / 2):
                break
        else:
            kept.append(index)
    return kept
