"""The areas and lengths of objects on the ground, one by one and together."""

from typing import Any

import numpy as np
import shapely

from deixis.agent.values.things import Things
from deixis.arrays import Floats
from deixis.imagery.ground import Ground
from deixis.imagery.patch import by_blocks
from deixis.imagery.picture import Picture
from deixis.notices import warn
from deixis.tools import measure
from deixis.tools.overlay import coverage
from deixis.tools.overlay.pieces import common, dissolved


def report_thin(things: Things) -> None:
    """Warn where a question assumes more than a line or a point can say."""
    if things.thin.any():
        warn("Lines and points have no area, width or perimeter, so they count as 0. Buffer them in a GIS first.")


def sizes(things: Things, dimension: str, ground: Ground) -> Floats:
    """The area, perimeter, length or width of each."""
    found, masked = np.zeros(len(things)), things.masked
    found[masked] = [measure.DIMENSIONS[dimension](patch, ground) for patch in things.forms[masked]]
    found[~masked] = measure.of_shapes(ground.flat(things.forms[~masked]), dimension)
    return found


def total_area(things: Things, picture: Picture, ground: Ground) -> float:
    """The area that any of them covers."""
    shapes = dissolved(things.forms[~things.masked], np.zeros(np.sum(~things.masked), int))[0]
    masks = list(things.forms[things.masked])
    twice = coverage.under(by_blocks(masks, picture.size_wh), shapes, ground).sum() if masks and len(shapes) else 0.0
    of_masks = sum(ground.area(block) for block in by_blocks(masks, picture.size_wh))
    return float(shapely.area(ground.flat(shapes)).sum() + of_masks - twice)


def area_in(things: Things, regions: Any, picture: Picture, ground: Ground) -> Floats:
    """For each region, the area in it that any of them covers."""
    shapes = dissolved(things.forms[~things.masked], np.zeros(np.sum(~things.masked), int))[0]
    both = common(shapes, regions)
    found = shapely.area(ground.flat(both.pieces))
    if not (masks := list(things.forms[things.masked])):
        return np.bincount(both.theirs, found, len(regions)) * 1.0
    under = coverage.under(by_blocks(masks, picture.size_wh), np.concatenate([regions, both.pieces]), ground)
    return np.asarray(under[: len(regions)] + np.bincount(both.theirs, found - under[len(regions) :], len(regions)))
