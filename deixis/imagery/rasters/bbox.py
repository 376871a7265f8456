"""`--bbox`: the part of a picture that a query is about."""

import re

import numpy as np

from deixis.arrays import Ints
from deixis.errors import InputError, quoted
from deixis.imagery.picture import Georeference
from deixis.notices import Option

_NUMBER = r"([-+]?[0-9]{1,12}(?:\.[0-9]*)?)"
_FORM = re.compile("[, ]+".join([_NUMBER] * 4) + r"(?:[, ]+(px|epsg:[0-9]{1,6}))?", re.IGNORECASE)


def parse_bbox(text: str) -> tuple[list[float], str | None]:
    """The four numbers, and `PX` or the CRS if one follows them."""
    if not (found := _FORM.fullmatch(text.strip())):
        raise InputError(
            "Cannot read ", Option("bbox"), f" \"{text}\"; give xmin,ymin,xmax,ymax in the image's CRS, or add ,px or "
            ",EPSG:4326.",
        )  # fmt: skip
    edges = [float(number) for number in found.groups()[:4]]
    if edges[0] >= edges[2] or edges[1] >= edges[3]:
        raise InputError(Option("bbox"), f' "{text}" is empty or inverted; its order is xmin,ymin,xmax,ymax.')
    return edges, found[5] and found[5].upper()


def window_of(bbox: str | None, size_wh: tuple[int, int], place: Georeference | None) -> Ints:
    """The pixels that a bbox touches; all of them if there is none."""
    if bbox is None:
        return np.array([0, 0, *size_wh])
    edges, crs = parse_bbox(bbox)
    if place is None and crs is None and edges[1] + edges[3] < 0:  # QGIS lays a plain image below the x axis.
        if edges[3] > 0:
            raise InputError(
                Option("bbox"), f' "{bbox}" may count y upwards, as QGIS does, or downwards. End it at 0 for the '
                "first, or add ,px for the second.",
            )  # fmt: skip
        edges = [edges[0], -edges[3], edges[2], -edges[1]]
    if crs not in (None, "PX"):
        from rasterio import warp

        if place is None or not place.on_earth:
            raise InputError(
                Option("bbox"), f" is in {crs} but the image has no CRS; give it in pixels, ending with ,px."
            )
        try:
            edges = list(warp.transform_bounds(crs, place.crs, *edges))
        except Exception as error:  # GDAL's errors have no public base class.
            raise InputError(
                "Cannot place ", Option("bbox"), " on the image (", quoted(error), "); check its CRS."
            ) from error
    corners = np.array([[edges[x], edges[y]] for x in (0, 2) for y in (1, 3)]).T
    frame = np.array([[0, 0, size_wh[0], size_wh[0]], [0, size_wh[1], 0, size_wh[1]]])
    if place is not None and crs != "PX":
        corners, frame = np.array(~place.transform @ tuple(corners)), np.array(place.transform @ tuple(frame))
    corners = np.nan_to_num(corners).round(4)
    window = np.concatenate([np.floor(corners.min(axis=1)), np.ceil(corners.max(axis=1))]).clip(0, size_wh * 2)
    if (window[2:] <= window[:2]).any():
        spans = ",".join(f"{edge:.10g}" for edge in (*frame.min(axis=1), *frame.max(axis=1)))
        raise InputError(
            Option("bbox"), f' "{bbox}" misses the image, which spans {spans}; or add ,px or ,EPSG:4326 to it.'
        )
    return np.asarray(window, int)
