"""Other outlines of an object, for a judge to choose from."""

import cv2
import numpy as np

from deixis.arrays import Floats, Ints
from deixis.detectors.instances.holes import without_holes
from deixis.detectors.instances.proposals import stability
from deixis.geometry import iou, sides
from deixis.imagery.patch import Patch
from deixis.imagery.picture import Picture
from deixis.models.encoders import Encoders
from deixis.tools import steer
from deixis.tools.segment import on_data

MOST = 6
_SMOOTHING = 1.0  # In cells of SAM's masks. A frayed outline is hard to judge.
_ZOOM, _LEAST_VIEW = 3, 128
_DISTINCT = 0.93  # Two outlines with a higher IoU look the same.
_LARGEST = 0.8  # A mask that fills more of the view than this is the ground.
_AS_BOXED = 0.6  # The least IoU of an outline's box with the one that a judge drew.
_BOXLIKE = 0.55  # An outline that fills less of its turned rectangle is not of a rectangular thing.
_MOST_PIXELS = 4096**2


def alternatives(
    encoders: Encoders, picture: Picture, current: Patch, window: Ints | None = None, box: Floats | None = None
) -> list[Patch]:
    """The outline as it is, and then those that differ most from it and from each other.

    SAM is asked with the outline's box, with a wider one, and with a point in its middle, which can bring out the whole
    of which it is a part. It is also asked to leave out the darker part, which is often a shadow. The outline's turned
    rectangle and its filled form are offered too, since many things are built so.

    Args:
        window: A view of it that SAM has seen already.
        box: The box that a judge drew around it. No outline of another extent is then offered.
    """
    if current.width * current.height > _MOST_PIXELS:
        return [current]
    window = picture.window(current.xyxy, _ZOOM, _LEAST_VIEW) if window is None else window
    encoding, corner, middle = encoders.encoding(picture, window), np.tile(window[:2], 2), steer.heart(current)
    wider = (current.xyxy + np.tile(sides(current.xyxy), 2) * 0.15 * np.array([-1, -1, 1, 1])).clip(
        corner, np.tile(window[2:], 2)
    )
    segmenter, point, own = encoders.segmenter(), middle[None] - window[:2], current.xyxy if box is None else box
    asked = [segmenter.decode(encoding, np.array([own, wider]) - corner), segmenter.decode(encoding, point)]
    if isinstance(segmenter, steer.Steerable):
        asked.append(segmenter.steer(encoding, point, np.ones(1, bool), own - corner))
        if (points := _lit_and_shaded(current, picture)) is not None:
            on = np.array([True, False])
            asked += [segmenter.steer(encoding, points - window[:2], on, each) for each in (own - corner, None)]
    drawn: list[tuple[Patch | None, float]] = []
    for logits, quality in asked:
        for each, good in zip(logits.reshape(-1, *logits.shape[-2:]), quality.ravel().tolist(), strict=True):
            smooth = cv2.GaussianBlur(each.astype(np.float32).clip(-4, 4), (0, 0), _SMOOTHING)
            drawn.append(
                (steer.pieces_at(steer.in_view(smooth, window), [middle], current), good * stability(each) ** 2)
            )
    drawn += [(Patch(current.x, current.y, without_holes(current.mask)), 1.0), (_turned_box(current, picture), 0.9)]
    largest = max(_LARGEST * sides(window * 1.0).prod(), 1.3 * current.area)
    offers = [(on_data(patch, picture), good) for patch, good in drawn if patch and patch.area < largest]
    offers = [(patch, good) for patch, good in offers if patch.area > current.area / 5]
    offers = [(patch, good) for patch, good in offers if box is None or iou(patch.xyxy, box) >= _AS_BOXED]
    chosen, likeness = [current], np.array([patch.iou(current) for patch, _ in offers])
    while len(chosen) < MOST and (likeness < _DISTINCT).any():
        gains = np.where(likeness < _DISTINCT, np.minimum(1 - likeness, 0.3) * [good for _, good in offers], -1)
        chosen.append(offers[int(gains.argmax())][0])
        likeness = np.maximum(likeness, [patch.iou(chosen[-1]) for patch, _ in offers])
    return chosen


def _lit_and_shaded(patch: Patch, picture: Picture) -> Floats | None:
    """A point deep in the lighter part of a mask, and one deep in the darker, if it has both."""
    grey = cv2.cvtColor(picture.crop(patch.xyxy.astype(int)), cv2.COLOR_RGB2GRAY)
    grey = cv2.blur(cv2.resize(grey, (patch.width, patch.height)), (3, 3))
    light = grey > cv2.threshold(grey[patch.mask], 0, 1, cv2.THRESH_OTSU)[0]
    lit, shaded = (Patch.tight(patch.mask & each, patch.x, patch.y) for each in (light, ~light))
    return np.array([steer.heart(lit), steer.heart(shaded)]) if lit and shaded else None


def _turned_box(patch: Patch, picture: Picture) -> Patch | None:
    points = np.argwhere(patch.mask)[:, ::-1].astype(np.float32) + np.array([patch.x, patch.y], np.float32) + 0.5
    middle, (width, height), angle = cv2.minAreaRect(points)
    if patch.area < _BOXLIKE * width * height:
        return None
    corners: Floats = np.asarray(cv2.boxPoints((middle, (width + 1, height + 1), angle)), float)
    return steer.polygon(corners, picture)
