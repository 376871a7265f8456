"""Outlines one object from a person's clicks, which SAM takes as points that are on it or not."""

from collections.abc import Sequence
from typing import Protocol, runtime_checkable

import cv2
import numpy as np
import shapely

from deixis.arrays import Floats, Ints, Mask
from deixis.detectors.instances.proposals import enlarged
from deixis.errors import InputError
from deixis.geometry import sides
from deixis.imagery.patch import Patch, joined
from deixis.imagery.picture import Picture
from deixis.imagery.shape import as_patches
from deixis.models.encoders import Encoders
from deixis.models.protocols import Encoding
from deixis.tools.segment import on_data

Click = tuple[float, float, bool]
"""A point, and whether it is on the object."""

_ZOOM, _LEAST_VIEW, _BLIND_VIEW = 4, 128, 512  # The last is for a click with no object of its kind to give a size.
_SPECK_SHARE = 0.05  # Of the largest piece.
_GROUND_SHARE = 0.5  # A mask that fills this much of the view is the ground that the object lies on.


class Unsteerable(InputError):
    """The segmenter takes only boxes and single points."""


@runtime_checkable
class Steerable(Protocol):
    """A segmenter that takes several points for one object."""

    def steer(self, encoding: Encoding, points: Floats, on: Mask, box: Floats | None) -> tuple[Floats, Floats]:
        """Mask logits (3, S, S) and their quality (3,), for points (N, 2) and perhaps a box."""


def outline_at(encoders: Encoders, picture: Picture, point: Floats, peers: Floats) -> Patch | None:
    """The object under a click. Of a part, the whole and its group, it is the one nearest in size to its peers."""
    typical = float(np.median(sides(peers).max(axis=1))) if len(peers) else None
    window = picture.window(np.tile(point, 2), 1, max(typical * _ZOOM, _LEAST_VIEW) if typical else _BLIND_VIEW)
    logits, quality = encoders.segmenter().decode(encoders.encoding(picture, window), point[None] - window[:2])
    merits = {}
    for each, good in zip(logits[0], quality[0].tolist(), strict=True):
        if patch := pieces_at(in_view(each, window), [point], None):
            unlike = abs(np.log(sides(patch.xyxy).max() / typical)) if typical else 0.0
            merits[patch] = good - unlike / 2 - (patch.area > _GROUND_SHARE * sides(window).prod())
    return on_data(max(merits, key=merits.__getitem__), picture) if merits else None


def steered(encoders: Encoders, picture: Picture, old: Patch, clicks: Sequence[Click]) -> Patch | None:
    """An outline drawn again to follow some clicks, or None if SAM offers none that follows the last of them.

    SAM is asked with the box, which holds the rest of the outline steady, and without, which lets it shrink. Clicks
    that only add never take a pixel away, and those that only take away never add one.
    """
    if not isinstance(segmenter := encoders.segmenter(), Steerable):
        raise Unsteerable(f"The segmenter {segmenter.name} takes no clicks; drop the object, and draw its box instead.")
    points, on = np.array([click[:2] for click in clicks]), np.array([click[2] for click in clicks])
    box, reach = (np.concatenate([each.min(axis=0), each.max(axis=0)]) for each in (
        np.vstack([old.xyxy.reshape(2, 2), some]) for some in (points[on], points)
    ))  # fmt: skip
    window = picture.window(old.xyxy, 2, _LEAST_VIEW)  # The same view for each click, while it holds them all.
    if (reach[:2] < window[:2]).any() or (reach[2:] >= window[2:]).any():
        window = picture.window(reach, 1.5, _LEAST_VIEW)
    encoding, merits = encoders.encoding(picture, window), {}
    prompt = np.vstack([heart(old, points[~on]), points]) - window[:2], np.append(True, on)
    for given in (box - np.tile(window[:2], 2), None):
        for logits, good in zip(*segmenter.steer(encoding, *prompt, given), strict=True):
            if patch := pieces_at(in_view(logits, window), points[on], old):
                if on.all():
                    patch = joined([old, patch])
                elif not on.any() and not (patch := patch.where(lambda band: old.within(band.xyxy)).trimmed()):
                    continue
                follows = np.array([_holds(patch, point) for point in points]) == on
                merits[patch] = (bool(follows[-1]), int(follows.sum()), float(good) + patch.iou(old))
    best = max(merits, key=merits.__getitem__, default=None)
    return on_data(best, picture) if best and merits[best][0] else None


def heart(patch: Patch, shunned: Floats | Sequence[Floats] = ()) -> Floats:
    """The point of a mask that is deepest in it, and far from the clicks that are not on the object."""
    depth = cv2.distanceTransform(np.pad(patch.mask, 1).astype(np.uint8), cv2.DIST_L2, 3)[1:-1, 1:-1]
    rows, columns = np.ogrid[patch.slices]
    away = [np.hypot(columns - x, rows - y) for x, y in shunned]
    row, column = np.unravel_index(np.argmax(depth * (np.min(away, axis=0) if away else 1)), depth.shape)
    return np.array([patch.x + column + 0.5, patch.y + row + 0.5])


def polygon(corners: Floats, picture: Picture) -> Patch | None:
    """The pixels of the picture that lie within some corners, given in any order."""
    return pixels_within(shapely.MultiPoint(corners).convex_hull, picture)


def pixels_within(area: shapely.Geometry, picture: Picture) -> Patch | None:
    """The pixels of the picture that lie in an area, or None if there are none."""
    shape = area.intersection(shapely.box(*picture.frame))
    if not shape.area:
        return None
    (drawn,) = as_patches([shape], picture.size_wh)
    return Patch.tight(drawn.mask, drawn.x, drawn.y)


def in_view(logits: Floats, window: Ints) -> Patch:
    """One of SAM's masks in the picture's pixels."""
    size = window[2:] - window[:2]
    return Patch(int(window[0]), int(window[1]), enlarged(logits, size / logits.shape[::-1], np.zeros(2), size))


def _holds(patch: Patch, point: Floats) -> bool:
    return bool(patch.shared(Patch.box(np.tile(np.floor(point), 2))))


def pieces_at(mask: Patch, points: Floats | Sequence[Floats], old: Patch | None) -> Patch | None:
    """The pieces of a mask that hold one of the points, and those that lie on the old outline and are no specks."""
    _, pieces, stats, _ = cv2.connectedComponentsWithStats(mask.mask.astype(np.uint8))
    cells = (np.reshape(points, (-1, 2)) - [mask.x, mask.y]).astype(int).clip(0, [mask.width - 1, mask.height - 1])
    on_old = np.unique(pieces[old.within(mask.xyxy) & mask.mask]) if old else np.empty(0, int)
    sizes = stats[on_old, cv2.CC_STAT_AREA]
    wanted = np.append(pieces[cells[:, 1], cells[:, 0]], on_old[sizes >= _SPECK_SHARE * sizes.max(initial=0)])
    return Patch.tight(np.isin(pieces, wanted) & mask.mask, mask.x, mask.y)
