"""Checks that a judge's reply has the form that its sheet asks for."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from deixis.arrays import Floats
from deixis.errors import InputError
from deixis.geometry import centres
from deixis.review.content import SheetContent

_MOST_BOXES = 1000


class BadReply(InputError):
    """A reply does not fit its sheet. The message says what would."""


def _listed(reply: Any) -> list[Any]:
    if isinstance(reply, str | bytes) or not hasattr(reply, "__iter__"):
        raise BadReply(f"The reply is of type {type(reply).__name__}; give a list, or None for cannot tell.")
    return list(reply.values() if isinstance(reply, Mapping) else reply)


def indices(reply: Any, subject: SheetContent) -> list[int]:
    """The indices that a reply names. A boolean for each thing on the sheet will do too."""
    count = len(subject.points) or len(subject.patches)
    values = [each for each in _listed(reply) if each is not None or subject.kind != "outlines"]
    if len(values) == count and all(isinstance(each, bool | np.bool_) for each in values):
        values = np.flatnonzero(values).tolist()
    for each in values:
        if not isinstance(each, int | np.integer) or isinstance(each, bool) or not 0 <= each < count:
            raise BadReply(f"The reply holds {repr(each)[:40]}; give indices from 0 to {count - 1}.")
    found = list(dict.fromkeys(map(int, values)))
    if subject.kind == "outlines" and len({subject.ids[index] for index in found}) < len(found):
        raise BadReply("The reply has two outlines of one object; give one index into the detections for each object.")
    return found


def boxes(reply: Any, subject: SheetContent) -> Floats:
    """The boxes of a reply whose centres lie in the sheet's window, in the picture's pixels."""
    listed = _listed(getattr(reply, "xyxy", reply))
    try:
        found = np.array(listed, float).reshape(len(listed), 4)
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
