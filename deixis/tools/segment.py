"""From boxes to masks. Small objects are seen close up, and neighbours share one view."""

import hashlib
from collections.abc import Sequence

import cv2
import numpy as np
from scipy.spatial import KDTree
from scipy.special import softmax

from deixis.arrays import Floats, Ints
from deixis.config import Segmentation
from deixis.detectors import candidates
from deixis.detectors.colours import enlarged_map
from deixis.detectors.instances import holes
from deixis.detectors.instances.proposals import MOSTLY, enlarged, stability
from deixis.detectors.text.relevance import patch_chances
from deixis.geometry import iou, sides
from deixis.imagery.patch import Patch
from deixis.imagery.picture import Picture
from deixis.models.cache import Arrays
from deixis.models.encoders import Encoders

_LEAST_VIEW = 128
MARGIN = 0.04  # A mask may pass its box by this share of the box.


View = tuple[Ints, list[int]]
"""A window of the picture, and the indices of the boxes that are outlined in it."""


def plan_views(picture: Picture, boxes: Floats, zoom: float, shared_zoom: float) -> list[View]:
    """Windows that hold every box. The smallest box that is left decides the next window.

    Args:
        zoom: A window is at least this many times the size of that box,
        shared_zoom: and up to this many, if it can then hold neighbours too.
    """
    sizes, left, plan, index = sides(boxes).max(axis=1), np.ones(len(boxes), bool), [], KDTree(boxes)
    for first in np.argsort(sizes, kind="stable"):
        if not left[first]:
            continue
        widest, hull, members = max(sizes[first] * shared_zoom, _LEAST_VIEW), boxes[first], list[int]()
        near = np.array(index.query_ball_point(boxes[first], widest, np.inf, return_sorted=True))
        near = near[left[near]]
        for other in near[np.argsort(np.abs(boxes[near] - boxes[first]).max(axis=1), kind="stable")]:
            joined = np.concatenate([np.minimum(hull[:2], boxes[other, :2]), np.maximum(hull[2:], boxes[other, 2:])])
            if not members or sides(joined).max() + sizes[other] / 2 <= widest:
                hull, left[other] = joined, False
                members.append(int(other))
        least = max(sizes[first] * zoom, sides(hull).max() + sizes[members].max() / 2, _LEAST_VIEW)
        plan.append((picture.window(hull, 1, least), members))
    return plan


def outline(
    encoders: Encoders,
    picture: Picture,
    window: Ints,
    boxes: Floats,
    hints: Sequence[Patch | None],
    labels: Sequence[str],
    settings: Segmentation,
) -> list[Patch]:
    """One mask for each box in a window. It is the box itself if SAM finds nothing there.

    Args:
        hints: The detector's rough outlines. A slanting pier's box is mostly water, and only they tell which is meant.
        labels: What each box is of, which decides its large holes.
    """

    def draw() -> Arrays:
        patches = _drawn(encoders, picture, window, boxes, hints, settings)
        patches = [
            _filled(encoders, picture, window, label, patch, settings)
            for patch, label in zip(patches, labels, strict=True)
        ]
        return candidates.pack(candidates.from_patches(patches, np.ones(len(patches)), ""))

    models, shapes = encoders.models, [hint and _digest(hint) for hint in hints]
    models.meter.models["segmenter"] = models.name("segmenter")  # The result names it even if it is not loaded.
    asked = picture.digest, picture.origin, window.tolist(), boxes.tolist(), shapes, list(labels), models.config.text
    stored = encoders.cache.get(("outlines", encoders.identities, settings, *asked), draw)
    return [on_data(patch, picture) for patch in candidates.patches_of(candidates.unpack(stored)) if patch]


def _filled(
    encoders: Encoders, picture: Picture, window: Ints, label: str, patch: Patch, settings: Segmentation
) -> Patch:
    """One look at the view decides a mask's large holes. With no label, a hole is as good as the rest."""
    left, top, right, bottom = window.tolist()

    def relevance() -> Floats:
        if not label:
            return np.ones((bottom - top, right - left))
        chances = patch_chances(encoders, picture.part(window), label, 1, encoders.models.config.text)
        return enlarged_map(chances[..., 0], (right - left, bottom - top))

    return holes.filled(patch.moved(-left, -top), relevance, settings).moved(left, top)


def _digest(patch: Patch) -> str:
    return hashlib.sha256(patch.runs().tobytes()).hexdigest()


def _drawn(
    encoders: Encoders, picture: Picture, window: Ints, boxes: Floats, hints: Sequence[Patch | None],
    settings: Segmentation,
) -> list[Patch]:  # fmt: skip
    local, patches = boxes - np.tile(window[:2], 2), []
    inset = 0 if encoders.models.holds("segmenter") else settings.inset  # A user's own segmenter gets the box itself.
    prompts = local + np.tile(sides(local) * inset, 2) * [1, 1, -1, -1]
    logits, quality = encoders.segmenter().decode(encoders.encoding(picture, window), prompts)
    for whole, box, hint, three, good in zip(boxes, local, hints, logits, quality, strict=True):
        good = good + settings.hint_weight * _agreement(three, hint, window) if hint else good
        patch = _best_mask(three, good, box, window[2:] - window[:2], settings)
        patches.append(patch.moved(*window[:2].tolist()) if patch else Patch.box(whole))
    return patches


def on_data(patch: Patch, picture: Picture) -> Patch:
    """A mask without the pixels at which the picture holds no data."""
    valid = None if picture.valid is None else picture.valid_in(patch.xyxy.astype(int))
    if valid is None or valid.shape != patch.mask.shape:
        return patch
    return Patch.tight(patch.mask & valid, patch.x, patch.y) or patch


def _agreement(logits: Floats, hint: Patch, window: Ints) -> Floats:
    size_wh, rows = (int(window[2] - window[0]), int(window[3] - window[1])), logits.shape[1]
    small = hint.moved(-int(window[0]), -int(window[1])).scaled(size_wh, (logits.shape[2], rows))
    mask = small.within(np.array([0, 0, logits.shape[2], rows]))
    return np.asarray(((logits > 0) & mask).sum(axis=(1, 2)) / (((logits > 0) | mask).sum(axis=(1, 2)) + 1))


def _best_mask(logits: Floats, quality: Floats, box: Floats, size_wh: Ints, settings: Segmentation) -> Patch | None:
    """A blend of SAM's three that leans to the sure, stable one as large as the box; without its specks."""
    cell = np.tile(size_wh / logits.shape[:0:-1], 2)
    extents = [Patch.tight(each > 0) for each in logits]
    fit = np.array([iou(extent.xyxy * cell, box) if extent else 0.0 for extent in extents])
    filled = (logits > 0).sum(axis=(1, 2)) * cell[0] * cell[1] / sides(box).prod()
    score = quality + settings.fit_weight * fit + stability(logits) + settings.fill_weight * np.minimum(filled, 1)
    best = np.tensordot(softmax(score / settings.blend), logits, 1) - settings.threshold
    slack = np.tile(sides(box) * MARGIN, 2) * [-1, -1, 1, 1]
    place = Patch.box((box + slack).clip(0, np.tile(size_wh, 2))).xyxy
    mask = enlarged(best, cell[:2], place[:2], place[2:])
    count, parts, stats, _ = cv2.connectedComponentsWithStats(mask.astype(np.uint8))
    if count > 2:
        mask &= (stats[:, cv2.CC_STAT_AREA] >= settings.speck_share * stats[1:, cv2.CC_STAT_AREA].max())[parts]
    for each in logits if settings.fill_holes else ():  # A hole in any of the three may be real, and is judged later.
        other = enlarged(each, cell[:2], place[:2], place[2:])
        whole, ours = holes.without_holes(other), holes.without_holes(mask)
        is_same = (whole & ours).sum() > MOSTLY * (whole | ours).sum()
        if is_same and (whole & ~other).sum() > settings.speck_share * other.sum():
            mask = mask & (other | ~whole)
    return Patch.tight(mask, int(place[0]), int(place[1]))
