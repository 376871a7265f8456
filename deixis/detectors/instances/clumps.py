"""Parts the clumps in a crowd of round things, such as tree crowns that touch. SAM outlines a clump as one."""

import cv2
import numpy as np
import supervision as sv

from deixis.config import Objects
from deixis.detectors import candidates
from deixis.detectors.instances.proposals import stretch
from deixis.imagery.patch import Patch
from deixis.imagery.picture import Picture
from deixis.notices import warn

_MOST_STRETCH, _MOST_FILL = 1.6, 0.8  # A disc fills 0.79 of the rectangle around it, and a roof nearly all.
_SAMPLE = 200  # This many finds show how light a crowd is.
_APART = 0.8  # The middles of two discs are at least this share of their two radii apart.


def parted(found: sv.Detections, picture: Picture, noun: str, settings: Objects) -> sv.Detections:
    """The same finds, with each clump replaced by its discs, if they are a crowd and most are round.

    A find that is certain is the user's own example, and is left as it is.
    """
    if not (likely := round_crowd(found, settings)):
        return found
    scores, mask_quality = candidates.scores_of(found), candidates.mask_quality_of(found)
    outlined = [patch for patch in candidates.patches_of(found) if patch]
    least = max(2.0, settings.disc_radius * usual_radius(likely))
    pieces = [_discs(patch, least) if score < 1 else [patch] for patch, score in zip(outlined, scores, strict=True)]
    counts = np.array([len(each) for each in pieces])
    if (counts > 1).any():
        dark = settings.disc_shade * np.median([_lightness(patch, picture) for patch in likely[:_SAMPLE]])
        pieces = [_lit(each, picture, dark) if len(each) > 1 else each for each in pieces]
        mask_quality, counts = (
            np.where(counts > 1, mask_quality / 2, mask_quality),
            np.array([len(each) for each in pieces]),
        )
        warn(f'Some finds of "{noun}" were clumps, and were parted by their shape alone, so the count is an estimate.')
    discs = [piece for each in pieces for piece in each]
    return candidates.from_patches(discs, scores.repeat(counts), noun, mask_quality.repeat(counts))


def round_crowd(found: sv.Detections, settings: Objects) -> list[Patch]:
    """The outlines of the likely finds, if they are a crowd and most are round, and otherwise none."""
    scores, outlined = candidates.scores_of(found), [patch for patch in candidates.patches_of(found) if patch]
    if not outlined or len(outlined) < len(found):
        return []
    likely = [patch for patch, score in zip(outlined, scores, strict=True) if score > scores.max() / 2]
    return likely if len(likely) >= settings.crowd and _are_round(likely) else []


def usual_radius(patches: list[Patch]) -> float:
    """The radius of a disc as large as the median outline."""
    return float(np.sqrt(np.median([patch.area for patch in patches]) / np.pi))


def _lightness(patch: Patch, picture: Picture) -> float:
    grey = cv2.cvtColor(picture.crop(patch.xyxy.astype(int)), cv2.COLOR_RGB2GRAY)
    return float(np.median(cv2.resize(grey, patch.mask.shape[::-1])[patch.mask]))  # A very large crop comes reduced.


def _lit(discs: list[Patch], picture: Picture, dark: float) -> list[Patch]:
    """A clump's discs without those that are only the shadows of the others."""
    lights = [_lightness(disc, picture) for disc in discs]
    return [disc for disc, light in zip(discs, lights, strict=True) if light >= min(dark, max(lights))]


def _are_round(patches: list[Patch]) -> bool:
    def fill(patch: Patch) -> float:
        width, height = cv2.minAreaRect(cv2.findNonZero(patch.mask.astype(np.uint8)))[1]
        return float(patch.area / ((width + 1) * (height + 1)))

    usual_stretch, usual_fill = np.median([(stretch(patch), fill(patch)) for patch in patches], axis=0)
    return bool(usual_stretch < _MOST_STRETCH and usual_fill < _MOST_FILL)


def _discs(patch: Patch, least: float) -> list[Patch]:
    """Fit the largest disc that there is room for, again and again. Each pixel goes to the nearest disc."""
    depth = cv2.distanceTransform(np.pad(patch.mask, 1).astype(np.uint8), cv2.DIST_L2, 5)[1:-1, 1:-1]
    places, radii, discs = np.argwhere(depth >= least), depth[depth >= least], []
    while len(radii):
        discs.append((middle := places[radii.argmax()], radius := radii.max()))
        free = np.hypot(*(places - middle).T) > _APART * (radius + radii)
        places, radii = places[free], radii[free]
    if len(discs) < 2:
        return [patch]
    rows, columns = np.ogrid[: patch.height, : patch.width]
    nearest, owner = np.full(depth.shape, np.inf), np.zeros(depth.shape, int)
    for index, ((row, column), radius) in enumerate(discs):
        gap = np.hypot(rows - row, columns - column) - radius
        owner[gap < nearest], nearest = index, np.minimum(gap, nearest)
    pieces = (Patch.tight(patch.mask & (owner == index), patch.x, patch.y) for index in range(len(discs)))
    return [piece for piece in pieces if piece]
