"""A picture with its earlier image: which date a label is about, and the ground that both show."""

import numpy as np

from deixis.arrays import Mask
from deixis.errors import InputError
from deixis.imagery.picture import Earlier, Picture
from deixis.imagery.rasters.levels import MAX_PIXELS
from deixis.notices import Option
from deixis.vocabulary.dates import State, state_of


def state_on(picture: Picture, label: str) -> State | None:
    """The state that a label names. Without an earlier image, "new building" is a label like any other."""
    return state_of(label) if picture.earlier else None


def showing(picture: Picture, label: str) -> Picture:
    """The date on which a label's objects can be seen."""
    return picture.earlier.picture if picture.earlier and state_of(label) == "removed" else picture


def common_ground(picture: Picture) -> Mask | None:
    """Where the earlier image holds data, if that is only a part of the picture."""
    if not picture.earlier or picture.earlier.picture.valid is None or np.prod(picture.size_wh) > MAX_PIXELS:
        return None
    return np.asarray(picture.earlier.picture.blanked(np.ones(picture.size_wh[::-1], bool)))


def earlier_of(picture: Picture) -> Earlier:
    """A picture's earlier image, which it must have."""
    if picture.earlier is None:
        raise InputError("To compare two dates, give the earlier image with ", Option("before"), ".")
    return picture.earlier
