"""The ground area of masks under polygons. Each pixel counts by the share of it that a polygon covers."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import shapely

from deixis.arrays import Floats, Mask
from deixis.imagery.ground import Ground
from deixis.imagery.patch import Patch
from deixis.imagery.picture import Picture
from deixis.imagery.tiles import blocks
from deixis.tools.overlay.pieces import NOTHING, cut, subdivided

_BLOCK = 2048
_PRECISION = 1e-7  # exactextract gives the share of each pixel on a polygon's edge to about this much.


def under(masks: Iterable[Patch], polygons: Any, ground: Ground) -> Floats:
    """For each polygon, the area of some plain masks, which do not overlap, that lies in it."""
    pieces, whose = subdivided(np.where(shapely.area(polygons) > 0, polygons, NOTHING))
    found, index, cell = np.zeros(len(polygons)), shapely.STRtree(pieces), 0.0
    for mask in masks:
        if len(some := index.query(shapely.box(*mask.xyxy))) and mask.mask.any():
            cells = ground.cells(*(np.arange(span.start, span.stop) + 0.5 for span in mask.slices))
            np.add.at(found, whose[some], _sums((mask.mask * cells)[::-1], mask.xyxy, pieces[some]))
            cell = max(cell, float(cells.max()))
    step = 10 ** np.ceil(np.log10(_PRECISION * (cell or 1) * (shapely.length(polygons) + 1)))
    return np.asarray(np.round(found / step) * step)


def _sums(values: Floats, extent: Floats, polygons: Any) -> list[float]:
    from exactextract import exact_extract
    from exactextract.raster import NumPyRasterSource

    raster = NumPyRasterSource(np.ascontiguousarray(values), *extent.tolist())
    features = [{"type": "Feature", "geometry": polygon.__geo_interface__} for polygon in polygons]
    return [feature["properties"]["sum"] for feature in exact_extract(raster, features, "sum")]


def known(polygons: Any, picture: Picture, ground: Ground, coverage: Mask | None = None) -> Floats:
    """For each polygon, its area on the picture where that holds data, and where `coverage` is true."""
    polygons = cut(polygons, np.array([shapely.box(*picture.frame)]), keep=True)
    index = shapely.STRtree(polygons)

    def gaps() -> Iterator[Patch]:
        for window in blocks(picture.size_wh, _BLOCK):
            if len(index.query(shapely.box(*window))):
                left, top, right, bottom = window.tolist()
                there = picture.valid_in(window)
                if coverage is not None:
                    there = coverage[top:bottom, left:right] & (True if there is None else there)
                if there is not None:
                    yield Patch(left, top, ~there)

    whole = shapely.area(ground.flat(polygons))
    left = whole - under(gaps(), polygons, ground)
    return np.where(left > 1e-5 * whole, left, 0.0)
