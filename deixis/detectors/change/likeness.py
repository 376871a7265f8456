"""How alike a place looks on two dates. Only the fine detail is compared, so brighter or duller light does no harm."""

import cv2
import numpy as np

from deixis.arrays import Floats, Ints, Mask
from deixis.imagery.patch import Patch
from deixis.imagery.picture import Picture

_FINE, _BROAD = 1.0, 4.0  # The detail lies between blurs of these radii, in the coarser image's pixels.
_NOISE = 0.1  # The variance of the detail on ground that has none.
REACH = 8  # A pixel's likeness is that of the ground this far around it.


def _detail(picture: Picture, window: Ints, coarseness: float) -> Floats:
    """It is zero where the picture holds no data, and the edge of the data adds none."""
    pixels, valid = picture.crop(window).astype(np.float32), picture.valid_in(window)
    known = np.ones(pixels.shape[:2], np.float32) if valid is None else valid.astype(np.float32)

    def blurred(radius: float) -> Floats:
        sums, weights = (cv2.GaussianBlur(each, (0, 0), radius * coarseness) for each in (pixels, known))
        return np.asarray(sums / (weights[..., None] + 1e-6))

    return np.asarray((blurred(_FINE) - blurred(_BROAD)) * known[..., None])


def _correlation(product: Floats, ours: Floats | float, theirs: Floats) -> Floats:
    return np.asarray(product / np.sqrt((ours + _NOISE) * (np.maximum(theirs, 0) + _NOISE)))


def of_object(shape: Patch, here: Picture, there: Picture, slack: int, coarseness: float) -> float:
    """The correlation under a shape and just around it, at the best of the shifts up to `slack`. 1 is the same."""
    margin = slack + round(2 * _BROAD * coarseness)
    window = (shape.xyxy + np.array([-1, -1, 1, 1]) * margin).clip(0, here.size_wh * 2).astype(int)
    ours, theirs = _detail(here, window, coarseness), _detail(there, window, coarseness)
    weights = cv2.resize(shape.within(window).astype(np.float32), ours.shape[1::-1], interpolation=cv2.INTER_NEAREST)
    weights = cv2.dilate(weights, None, iterations=round(3 * coarseness)) * theirs.any(axis=2)
    weights /= max(weights.sum(), 1)
    theirs = cv2.copyMakeBorder(theirs, slack, slack, slack, slack, cv2.BORDER_CONSTANT)
    product = cv2.matchTemplate(theirs, ours * weights[..., None], cv2.TM_CCORR)
    spread = cv2.matchTemplate(np.square(theirs).sum(axis=2), weights, cv2.TM_CCORR)
    return float(_correlation(product, float((np.square(ours).sum(axis=2) * weights).sum()), spread).max())


def of_ground(window: Ints, here: Picture, there: Picture, coarseness: float) -> Floats:
    """The correlation around each pixel of a window."""
    ours, theirs = _detail(here, window, coarseness), _detail(there, window, coarseness)
    size = (2 * round(REACH * coarseness) + 1,) * 2
    return _correlation(
        *(cv2.blur((a * b).sum(axis=2), size) for a, b in ((ours, theirs), (ours, ours), (theirs,) * 2))
    )


def seen_on_both(window: Ints, here: Picture, there: Picture) -> Mask:
    """Where in a window both pictures hold data."""
    both = np.ones((window[2:] - window[:2])[::-1], bool)
    for valid in (here.valid_in(window), there.valid_in(window)):
        if valid is not None:
            both &= cv2.resize(valid.astype(np.uint8), both.shape[::-1], interpolation=cv2.INTER_NEAREST) > 0
    return both
