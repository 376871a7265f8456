"""Where a noun is in a picture, by SigLIP's match between its name and each patch.

The noun competes for each cell with a general list of other names. SigLIP's patches are coarse and noisy, so each cell
then takes the mean of the cells that look like it to DINOv2.
"""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy.special import softmax

from deixis.arrays import Floats
from deixis.config import Config, Text
from deixis.imagery.ground import NoScale, ground_of
from deixis.imagery.picture import Picture
from deixis.imagery.tiles import fits
from deixis.models.cache import Arrays
from deixis.models.encoders import Encoders, Grid
from deixis.vocabulary.nouns import akin, is_region, names_for

_PHOTOGRAPH = 6500  # Up to this side, a picture with no scale may be a camera's, whose objects are large.


@dataclass(frozen=True)
class Contest:
    """The chances of the names, for each cell of `patch_grid`.

    Attributes:
        relevance: That of the noun, after smoothing. `rough` is the same before it.
        rival: That of the best name of another thing.
        scene: That of the names for a view from above, together.
    """

    relevance: Floats
    rough: Floats
    rival: Floats
    scene: Floats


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
    """The grid on which a picture's relevance is given, with DINOv2's features of each cell."""
    return encoders.grid(picture, picture.frame, settings.feature_side / np.sqrt(np.prod(picture.size_wh)))


def names_in_contest(noun: str, settings: Text) -> tuple[list[str], list[str]]:
    """The noun's own names, and those that it competes with, of which the names for the scene come last.

    A house is no rival of a building, nor a forest of a tree. A region has only its one name, because its other names
    are often those of a whole scene, as "street" is.
    """
    own = names_for(noun, 1 if is_region(noun) else settings.own_names)
    return own, [*(name for name in settings.other_names if not akin(noun, name)), *settings.scene_names]


def chances_of_names(logits: Floats, own: int) -> Floats:
    """The chance of the best of the first names, and then that of each later one."""
    contest = np.concatenate([logits[..., :own].max(axis=-1, keepdims=True), logits[..., own:]], axis=-1)
    return np.asarray(softmax(contest, axis=-1))


def centred(relevance: Floats, threshold: float) -> Floats:
    """A map from -1 to 1 that is zero at the threshold."""
    return np.asarray((relevance - threshold) / (relevance + threshold + 1e-9))


def patch_chances(encoders: Encoders, picture: Picture, noun: str, windows: int, settings: Text) -> Floats:
    """For each of SigLIP's patches in about so many windows, the chance of the noun and then of each rival."""
    with encoders.models.meter.loading():  # They are the same for every query, and are computed once.
        encoders.names([*settings.other_names, *settings.scene_names])
    own, rivals = names_in_contest(noun, settings)
    cosines = encoders.matched(picture, windows).astype(np.float32) @ encoders.names([*own, *rivals]).T
    return chances_of_names(settings.logit_scale * cosines, len(own))


def contest_of(encoders: Encoders, picture: Picture, noun: str, settings: Text) -> Contest:
    """The names compete at each scale apart, so a thing that is clear at only one scale keeps some relevance."""

    def compute() -> Arrays:
        features = patch_grid(encoders, picture, settings).centred().features
        size, looks = features.shape[1::-1], features.reshape(-1, features.shape[2])
        scales = (patch_chances(encoders, picture, noun, windows, settings) for windows in settings.windows)
        rough = np.mean([[cv2.resize(name, size) for name in each.transpose(2, 0, 1)] for each in scales], axis=0)
        weights = softmax(settings.smoothing * (looks @ looks.T), axis=0)
        smooth = (rough.reshape(len(rough), -1) @ weights).reshape(rough.shape)
        things = len(smooth) - len(settings.scene_names)
        rival, scene = smooth[1:things].max(axis=0, initial=0), smooth[things:].sum(axis=0)
        return {"relevance": smooth[0], "rough": rough[0], "rival": rival, "scene": scene}

    return Contest(**encoders.cache.get(("contest", encoders.identities, settings, picture.digest, noun), compute))
