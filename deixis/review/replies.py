"""Checks that a judge's reply has the form that its sheet asks for."""

from collections.abc import Mapping
from itertools import compress
from typing import Any

import numpy as np
import shapely

from deixis.arrays import Floats
from deixis.errors import InputError
from deixis.geometry import centres
from deixis.imagery.patch import Patch
from deixis.review.content import SheetContent
from deixis.tools.steer import pixels_within

_MOST_BOXES = _MOST_POINTS = 1000
_TRACED_IOU = 0.3  # A traced outline that fits none on the sheet this well is not of any object there.


class BadReply(InputError):
    """A reply does not fit its sheet. The message says what would."""


def listed(reply: Any) -> list[Any]:
    """The items of a reply."""
    if isinstance(reply, str | bytes) or not hasattr(reply, "__iter__"):
        raise BadReply(f"The reply is of type {type(reply).__name__}; give a list, or None for cannot tell.")
    return list(reply.values() if isinstance(reply, Mapping) else reply)


def indices(reply: Any, subject: SheetContent) -> list[int]:
    """The indices that a reply names. A boolean for each thing on the sheet will do too."""
    count = len(subject.points) or len(subject.patches)
    values = [each for each in listed(reply) if each is not None or subject.kind != "outlines"]
    if len(values) == count and all(isinstance(each, bool | np.bool_) for each in values):
        values = np.flatnonzero(values).tolist()
    for each in values:
        if not isinstance(each, int | np.integer) or isinstance(each, bool) or not 0 <= each < count:
            raise BadReply(f"The reply holds {repr(each)[:40]}; give indices from 0 to {count - 1}.")
    found = list(dict.fromkeys(map(int, values)))
    if subject.kind == "outlines" and len({subject.ids[index] for index in found}) < len(found):
        raise BadReply("The reply has two outlines of one object; give one index into the detections for each object.")
    return found


def outlines(reply: Any, subject: SheetContent) -> dict[int, Patch]:
    """The outline that a reply gives each candidate: one of those shown, or one that the judge traced."""
    values = listed(reply)
    traced = [hasattr(each, "__len__") and not isinstance(each, str) for each in values]
    said = indices([each for each, is_traced in zip(values, traced, strict=True) if not is_traced], subject)
    chosen = {subject.ids[index]: subject.patches[index] for index in said}
    for patch in filter(None, (_traced(each, subject) for each in compress(values, traced))):
        if max(fits := [patch.iou(each) for each in subject.patches]) >= _TRACED_IOU:
            chosen[subject.ids[int(np.argmax(fits))]] = patch
    return chosen


def _traced(written: Any, subject: SheetContent) -> Patch | None:
    try:
        points = np.array(written, float).reshape(len(written), 2)
    except (TypeError, ValueError):
        points = np.empty((0, 2))
    if not 3 <= len(points) <= _MOST_POINTS or not np.isfinite(points).all():
        raise BadReply(
            f"The reply has an outline that is no polygon; give from 3 to {_MOST_POINTS:,} points as (x, y)."
        )
    return pixels_within(shapely.Polygon(points - subject.picture.origin).buffer(0), subject.picture)


def boxes(reply: Any, subject: SheetContent) -> Floats:
    """The boxes of a reply whose centres lie in the sheet's window, in the picture's pixels."""
    given = listed(getattr(reply, "xyxy", reply))
    try:
        found = np.array(given, float).reshape(len(given), 4)
    except (TypeError, ValueError):
        raise BadReply("The reply is no list of boxes; give left, top, right and bottom for each.") from None
    if len(found) > _MOST_BOXES:
        raise BadReply(f"The reply has {len(found):,} boxes; give at most {_MOST_BOXES:,}.")
    if not np.isfinite(found).all() or (found[:, 2:] <= found[:, :2]).any():
        raise BadReply("The reply has a box that is empty or inverted; give left, top, right and bottom for each.")
    picture, window = subject.picture, subject.window
    found = (found - picture.origin * 2).clip(0, picture.size_wh * 2)
    inside = ((window[:2] <= centres(found)) & (centres(found) <= window[2:])).all(axis=1)
    return np.asarray(found[inside & (found[:, 2:] > found[:, :2]).all(axis=1)])
