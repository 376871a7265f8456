"""Where a noun is in a picture, by SigLIP's match between its name and each patch.

The noun competes for each cell with a general list of other names. SigLIP's patches are coarse and noisy, so each cell
then takes the mean heat of the cells that look like it to DINOv2.
"""

import cv2
import numpy as np
from scipy.special import softmax

from deixis.arrays import Floats
from deixis.config import Config, Text
from deixis.imagery.crops import square
from deixis.imagery.ground import NoScale, ground_of
from deixis.imagery.picture import Picture
from deixis.imagery.tiles import fits
from deixis.models.cache import Arrays
from deixis.models.encoders import Encoders, Grid
from deixis.vocabulary.nouns import akin, is_region, names_for

_PHOTOGRAPH = 6500  # Up to this side, a picture with no scale may be a camera's, whose objects are large.
_CROP_SIDE = 256
_CROP_SHARPNESS = 100  # SigLIP was trained to compare whole pictures at about this temperature.


def tile_side(picture: Picture, config: Config) -> int | None:
    """The side of the tiles in which to search a picture, or None if it is best seen whole.

    Where the scale is known, a tile spans about the same ground whatever the resolution.
    """
    settings = config.text
    try:
        pixels = settings.ground_side / ground_of(picture, config.gsd).steps(picture.frame).mean()
        side = round(float(np.clip(pixels, settings.least_side, settings.side)))
    except NoScale:
        if picture.georeference is None and max(picture.size_wh) < _PHOTOGRAPH:
            return None
        side = settings.side
    return None if fits(picture.size_wh, side) else side


def patch_grid(encoders: Encoders, picture: Picture, settings: Text) -> Grid:
    """The grid on which a picture's heat is given, with the look of each cell."""
    return encoders.grid(picture, picture.frame, settings.feature_side / np.sqrt(np.prod(picture.size_wh))).centred()


def rivals_of(noun: str, settings: Text) -> list[str]:
    """The other names that a noun competes with.

    A house is no rival of a building, nor a forest of a tree. A name for the whole scene is no rival of a region.
    """
    names = settings.other_names if is_region(noun) else (*settings.other_names, *settings.scene_names)
    return [name for name in names if not akin(noun, name)]


def _vectors(encoders: Encoders, noun: str, settings: Text) -> tuple[Floats, int]:
    """The vectors of the noun's own names and then of its rivals, and how many are its own."""
    with encoders.models.meter.loading():  # They are the same for every query, and are computed once.
        encoders.names([*settings.other_names, *settings.scene_names])
    own = names_for(noun, settings.own_names)
    return encoders.names([*own, *rivals_of(noun, settings)]), len(own)


def _chances(logits: Floats, own: int) -> Floats:
    """The chance of the best of the first names, and then that of each later one."""
    contest = np.concatenate([logits[..., :own].max(axis=-1, keepdims=True), logits[..., own:]], axis=-1)
    return np.asarray(softmax(contest, axis=-1))


def relevance_of(encoders: Encoders, picture: Picture, noun: str, settings: Text) -> Floats:
    """For each cell of `patch_grid`, the chance that the noun names it better than any other name does."""
    return _maps(encoders, picture, noun, settings)["heat"]


def clarity_of(encoders: Encoders, picture: Picture, noun: str, settings: Text) -> Floats:
    """For each cell, the chance of the noun against its best rival alone. A name for the scene is none of those."""
    return _maps(encoders, picture, noun, settings)["clarity"]


def peak_of(encoders: Encoders, picture: Picture, noun: str, settings: Text) -> float:
    """How strong the best sign of the noun is.

    Smoothing thins the heat of small objects, but without it one stray patch could pass for an object. So this is the
    geometric mean of the peaks before and after.
    """
    maps = _maps(encoders, picture, noun, settings)
    return float(np.sqrt(maps["heat"].max() * maps["rough"].max()))


def centred(relevance: Floats, threshold: float) -> Floats:
    """A map from -1 to 1 that is zero at the threshold."""
    return np.asarray((relevance - threshold) / (relevance + threshold + 1e-9))


def _maps(encoders: Encoders, picture: Picture, noun: str, settings: Text) -> Arrays:
    identity = ("text heat and clarity", encoders.identities, settings, picture.digest, noun)
    return encoders.cache.get(identity, lambda: _matched(encoders, picture, noun, settings))


def _matched(encoders: Encoders, picture: Picture, noun: str, settings: Text) -> Arrays:
    grid = patch_grid(encoders, picture, settings)
    vectors, own = _vectors(encoders, noun, settings)
    size = grid.features.shape[1::-1]
    scales = (encoders.matched(picture, windows).astype(np.float32) @ vectors.T for windows in settings.windows)
    cosines = (np.dstack([cv2.resize(name, size) for name in each.transpose(2, 0, 1)]) for each in scales)
    # The names compete at each scale apart. A thing that is clear at one scale then keeps its heat.
    chances = np.mean([_chances(settings.sharpness * each, own) for each in cosines], axis=0)
    things = np.array([name not in settings.scene_names for name in rivals_of(noun, settings)], bool)
    rough, rival = chances[..., 0], chances[..., 1:][..., things].max(axis=-1, initial=1e-9)
    looks = grid.features.reshape(-1, grid.features.shape[2])
    weights = np.exp(settings.smoothing * (looks @ looks.T - 1))
    heat = (weights @ rough.ravel() / weights.sum(axis=1)).reshape(rough.shape)
    return {"rough": rough, "heat": heat, "clarity": rough / (rough + rival)}


def crop_chance(encoders: Encoders, picture: Picture, xyxy: Floats, noun: str, settings: Text) -> float:
    """The chance that a close crop of a box shows the noun, and not one of the other names."""
    if scorer := encoders.models.scorer():
        own = names_for(noun, settings.own_names)
        crop = square(picture, xyxy, settings.crop_margin, _CROP_SIDE)
        return float(_chances(scorer.score([crop], [*own, *rivals_of(noun, settings)])[0], len(own))[0])
    vectors, count = _vectors(encoders, noun, settings)
    cosines = vectors @ encoders.matched_crop(picture, xyxy, settings.crop_margin)
    return float(_chances(_CROP_SHARPNESS * cosines, count)[0])
