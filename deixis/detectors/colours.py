"""Sharpens a coarse map with the picture's own colours."""

import cv2
import numpy as np
from scipy import ndimage

from deixis.arrays import Floats, Pixels

_BINS = 16  # Along each axis of the picture's own range of colours.


def mean_by_colour(pixels: Pixels, values: Floats) -> Floats:
    """For each pixel, the mean of a map over all the pixels of about its colour. This is histogram back-projection."""
    colours = cv2.cvtColor(pixels, cv2.COLOR_RGB2LAB).astype(np.float32).reshape(-1, 3)
    steps = (colours - colours.min(axis=0)) / (np.ptp(colours, axis=0) + 1) * _BINS
    cube = (_BINS,) * 3
    bins = np.ravel_multi_index(tuple(steps.astype(np.uint8).T), cube)
    sums, counts = (
        ndimage.gaussian_filter(np.bincount(bins, weights, _BINS**3).reshape(cube).astype(np.float32), 0.5).ravel()
        for weights in (values.ravel(), None)
    )
    return np.asarray((sums[bins] / counts[bins]).reshape(values.shape))


def enlarged_map(coarse: Floats, size_wh: tuple[int, int]) -> Floats:
    """A map with a value for each pixel."""
    return np.asarray(cv2.resize(coarse.astype(np.float32), size_wh, interpolation=cv2.INTER_CUBIC).clip(0))
