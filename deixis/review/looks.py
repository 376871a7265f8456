"""Describes how objects and places look, so that a verdict on one says something of its like."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from deixis.arrays import Floats, Ints, Pixels
from deixis.detectors.text.relevance import patch_grid, tile_side
from deixis.errors import InputError
from deixis.geometry import centres, nearest
from deixis.imagery.patch import Patch
from deixis.imagery.picture import Picture
from deixis.imagery.rasters.read import read_picture
from deixis.imagery.tiles import tiles
from deixis.models.encoders import Encoders, Grid, unit
from deixis.objects.verdicts import ImageVerdicts, JudgedImage

_COLOUR_STEP = np.array([25.0, 10.0, 10.0])  # Differences in L, a and b that make two things look unlike.
_SIZE_STEP = 0.7  # Likewise, in the logarithm of the area.
_MOST_SIDE = 96  # A larger object's colours are measured on a reduced copy.


def lab(pixels: Pixels) -> Floats:
    """Colours in units in which a distance of one is a clear difference."""
    return np.asarray(cv2.cvtColor(pixels.astype(np.float32) / 255, cv2.COLOR_RGB2Lab) / _COLOUR_STEP, np.float32)


def plain_looks(picture: Picture, patches: Sequence[Patch]) -> Floats:
    """Each object's mean colour, the spread of its lightness, and its size. No model is needed for these."""
    rows = np.zeros((len(patches), 5))
    for row, patch in zip(rows, patches, strict=True):
        if not (part := patch.cut(picture.frame)):
            continue
        size = min(part.width, _MOST_SIDE), min(part.height, _MOST_SIDE)
        mask = cv2.resize(part.mask.astype(np.uint8), size, interpolation=cv2.INTER_NEAREST) > 0
        colours = lab(cv2.resize(picture.crop(part.xyxy.astype(int)), size))[mask | ~mask.any()]
        row[:] = [*colours.mean(axis=0), 2 * colours[:, 0].std(), np.log(max(patch.area, 1)) / _SIZE_STEP]
    return rows


def views_of(picture: Picture, encoders: Encoders) -> Ints:
    """The windows in which the text detector sees a picture, so that their features are in the cache."""
    config = encoders.models.config
    side = tile_side(picture, config)
    return np.array(tiles(picture.size_wh, side, config.text.tile_overlap) if side else [picture.frame], int)


def features_in(encoders: Encoders, picture: Picture, view: Ints) -> Grid:
    """DINOv2's features in one of those windows."""
    seen = picture if (view == picture.frame).all() else picture.part(view)
    return Grid(patch_grid(encoders, seen, encoders.models.config.text).features, view)


def learned_looks(encoders: Encoders, picture: Picture, patches: Sequence[Patch]) -> Floats:
    """The mean of DINOv2's features under each object."""
    views = views_of(picture, encoders)
    homes = nearest(centres(np.array([patch.xyxy for patch in patches])), centres(views * 1.0), 1)[:, 0]
    rows: dict[int, Floats] = {}
    for home in np.unique(homes).tolist():
        grid = features_in(encoders, picture, views[home]).centred()
        for index in np.flatnonzero(homes == home).tolist():
            place, shares = grid.cover_near(patches[index])
            rows[index] = np.tensordot(shares, grid.features[place], 2)
    return unit(np.array([rows[index] for index in range(len(patches))]))


def picture_of(judged: ImageVerdicts, encoders: Encoders) -> Picture:
    """The image that some verdicts were given on, read again from its file."""
    if judged.image.path is None:
        raise InputError("That image was not read from a file, so it cannot be looked at again.")
    picture = read_picture(path := Path(judged.image.path), encoders.models.config.bands, None)
    if not JudgedImage.of(picture).is_same(judged.image):
        raise InputError(path, " has changed since it was judged.")
    return picture


def squared_distances(ours: Floats, theirs: Floats) -> Floats:
    """Between each row of one and each row of the other."""
    lengths = np.square(ours).sum(axis=1)[:, None] + np.square(theirs).sum(axis=1)
    return np.asarray(np.maximum(lengths - 2 * ours @ theirs.T, 0))
