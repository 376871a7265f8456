"""The areas and lengths of objects on the ground, one by one and together."""

from typing import Any

import numpy as np
import shapely

from deixis.agent.values.things import Site, Things
from deixis.arrays import Floats
from deixis.imagery.ground import Ground
from deixis.imagery.patch import by_blocks
from deixis.imagery.picture import Picture
from deixis.notices import warn
from deixis.program import tree
from deixis.tools import measure
from deixis.tools.overlay import coverage
from deixis.tools.overlay.pieces import common, dissolved

_BENT = 1.1  # A patch whose outline makes it this many times as long as its rectangle is not straight.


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


def lengths_along(things: Things, site: Site) -> Floats:
    """The length of each, where a patch of land cover that bends or branches, as a road does, is followed along.

    Such a patch is as long as the straight strip that has its area and its perimeter.
    """
    ground = site.ground()
    found = sizes(things, "length", ground)
    if not any(site.is_extensive(noun) for noun in tree.targets(things.of)) or not site.in_image(things.of):
        return found
    edges, areas = (sizes(things, dimension, ground) for dimension in ("perimeter", "area"))
    strips = (edges + np.sqrt(np.maximum(edges**2 - 16 * areas, 0))) / 4
    if (bent := strips > _BENT * found).any():
        warn("Some patches bend or branch, so their lengths were estimated from their outlines.")
    return np.where(bent, strips, found)


def total_area(things: Things, picture: Picture, ground: Ground) -> float:
    """The area that any of them covers."""
    shapes = dissolved(things.forms[~things.masked], np.zeros(len(things), int)[~things.masked])[0]
    masks = list(things.forms[things.masked])
    twice = coverage.under(by_blocks(masks, picture.size_wh), shapes, ground).sum() if masks and len(shapes) else 0.0
    of_masks = sum(ground.area(block) for block in by_blocks(masks, picture.size_wh))
    return float(shapely.area(ground.flat(shapes)).sum() + of_masks - twice)


def area_in(things: Things, regions: Any, picture: Picture, ground: Ground) -> Floats:
    """For each region, the area in it that any of them covers."""
    shapes = dissolved(things.forms[~things.masked], np.zeros(len(things), int)[~things.masked])[0]
    both = common(shapes, regions)
    found = shapely.area(ground.flat(both.pieces))
    if not (masks := list(things.forms[things.masked])):
        return np.bincount(both.theirs, found, len(regions)) * 1.0
    under = coverage.under(by_blocks(masks, picture.size_wh), np.concatenate([regions, both.pieces]), ground)
    return np.asarray(under[: len(regions)] + np.bincount(both.theirs, found - under[len(regions) :], len(regions)))
