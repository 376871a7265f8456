"""What a layer's coordinates mean on a picture, and the way from them to its pixels."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import shapely

from deixis.arrays import Floats
from deixis.errors import InputError, quoted
from deixis.imagery.picture import Georeference, Picture
from deixis.imagery.tracing import made_valid
from deixis.notices import warn

WGS84 = "EPSG:4326"
_LONGEST_EDGE = 4096  # Pixels. A longer edge is divided, so that it bends with the projection.
_PROJECTION_REACH = 1_500_000  # Metres. Further from the image than this, its projection may fold or fail.
_DEGREE = 111_000  # Metres.
_GROWN = np.array([-1, -1, 1, 1])
_MAP_REACH = 100  # A layer with no CRS may be in the image's own, if it is within this many times the image's size.
_HUDDLE = 2  # Objects that all lie within this many units of each other are not in pixels.
_SMALL_IMAGE = 0.1  # Degrees. Coordinates in pixels would not fall on so small an image by chance.
_SAY_WHICH = (
    "Say which with a .prj file beside it, or call a table's columns lon and lat, easting and northing, or pixel_x and "
    "pixel_y."
)


class Located(Protocol):
    """A layer, as far as placing it goes.

    Attributes:
        may_be_pixels: Its format is also used for an image's pixels, and it does not say that it is on a map.
    """

    path: Path
    crs: str | None
    count: int
    may_be_pixels: bool

    @property
    def bounds(self) -> Floats:
        """The box around all its features."""

    def has_any_in(self, bounds: Floats) -> bool:
        """Whether a feature may meet a box."""


def may_be_degrees(shapes: Any) -> bool:
    """Whether coordinates that could be pixels are in the range of degrees, and as finely written as those are."""
    points = shapely.get_coordinates(shapes)
    if (
        not len(points)
        or not _in_range(bounds := shapely.total_bounds(shapes))
        or (points.min() >= 0 and points.max() <= 1)
    ):
        return False
    finely = np.abs(points.round(2) - points).max() > 1e-9
    return bool(finely or (len(points) > 1 and is_huddled(bounds) and (points % 1).any()))


def _in_range(bounds: Floats) -> bool:
    """Longitudes may run to 360, and x and y may have been swapped."""
    return bool((np.abs(bounds) <= [360, 180, 360, 180]).all() and min(np.abs(bounds.reshape(2, 2)).max(axis=0)) <= 90)


def is_huddled(bounds: Floats) -> bool:
    """Whether a box around some objects is too small to be in pixels, and could be in degrees."""
    return bool(_in_range(bounds) and (bounds[2:] - bounds[:2]).max() < _HUDDLE and (bounds % 1).any())


def meet(one: Floats, other: Floats | None) -> bool:
    """Whether two boxes have a point in common. None stands for everywhere."""
    return other is None or bool((one[:2] <= other[2:]).all() and (other[:2] <= one[2:]).all())


def way_of(layer: Located, picture: Picture) -> "Way":
    """How a layer's coordinates become a picture's pixels. It is refused if they could mean two things."""
    if (place := picture.georeference) is None:
        return _over_plain_image(layer, picture)
    if layer.crs is None:
        return _with_no_crs(layer, picture, place)
    if not place.crs:
        raise _needs_crs(layer)
    return Way(layer, _crs_of(layer), place.crs, place.transform, picture)


def _crs_of(layer: Located) -> Any:
    from rasterio.crs import CRS

    try:
        return CRS.from_user_input(layer.crs)
    except ValueError as error:
        raise InputError(layer.path, " states a CRS that is not known; save it in WGS 84.") from error


def _needs_crs(layer: Located) -> InputError:
    return InputError(
        layer.path, " is in map coordinates but the image has no CRS; give the image one, as a GeoTIFF or in a .prj "
        "file beside its world file. If the layer is in pixels, save it as a Shapefile with no CRS.",
    )  # fmt: skip


def _in_pixels(layer: Located, picture: Picture, *, y_is_negative: bool = False) -> "Way":
    from rasterio import Affine

    transform = Affine.scale(1, -1 if y_is_negative else 1) @ Affine.translation(*picture.origin)
    return Way(layer, None, None, transform, picture, in_pixels=True)


def _over_plain_image(layer: Located, picture: Picture) -> "Way":
    """QGIS lays such an image below the x axis, and gives a layer that is drawn on it whatever CRS the project has."""
    bounds, (width, height) = layer.bounds, picture.file_wh
    negative = bool(bounds[1] + bounds[3] < 0)
    frame = np.array([0, -height, width, 0] if negative else [0, 0, width, height])
    if layer.count and layer.crs:
        near = frame + _GROWN * max(width, height) / 2
        fits = meet(bounds, frame) and (bounds[:2] >= near[:2]).all() and (bounds[2:] <= near[2:]).all()
        if not fits or not negative or (is_huddled(bounds) and _crs_of(layer).is_geographic):
            raise _needs_crs(layer)
    elif layer.count and not meet(bounds, frame):
        raise InputError(
            layer.path, f" lies outside the image's {width} x {height} pixels, and the image has no place on a map; "
            "use the georeferenced image that the layer was drawn on.",
        )  # fmt: skip
    elif layer.count and is_huddled(bounds) and (layer.count > 1 or layer.may_be_pixels):
        raise InputError(
            layer.path, " seems to be in degrees, but the image has no CRS; give the image one. If a table's points "
            "are in pixels, call its columns pixel_x and pixel_y.",
        )  # fmt: skip
    cause = "The image has no CRS, so the coordinates of " if layer.crs else ""
    meaning = "pixels, with y negative as QGIS shows such an image" if negative else "pixels"
    warn(cause, layer.path, "" if cause else " states no CRS, so its coordinates", f" were taken to be {meaning}.")
    return _in_pixels(layer, picture, y_is_negative=negative)


def _with_no_crs(layer: Located, picture: Picture, place: Georeference) -> "Way":
    """The image's own map coordinates, degrees or pixels: whichever puts the layer on the image."""
    from rasterio.crs import CRS

    bounds, whole = layer.bounds, np.array([0, 0, *picture.file_wh]) - np.tile(picture.origin, 2)
    own = Way(layer, None, None, place.transform, picture)
    ways = {"the image's own map coordinates": own}
    if place.crs and place.on_earth and _in_range(bounds) and (bounds % 1).any():
        degrees = Way(layer, CRS.from_user_input(WGS84), place.crs, place.transform, picture)
        ways = {"degrees": own} if place.crs.is_geographic else ways | {"degrees": degrees}
    on_it = {name: way for name, way in ways.items() if meet(bounds, way.bounds_of(whole))}
    huddled = is_huddled(bounds) and (layer.count > 1 or not layer.may_be_pixels)
    if layer.may_be_pixels and not huddled and meet(bounds, np.array([0, 0, *picture.file_wh])):
        seen = ways["degrees"].bounds_of(whole) if "degrees" in on_it else None
        if seen is None or (seen[2:] - seen[:2]).max() > _SMALL_IMAGE or not layer.has_any_in(seen):
            on_it["pixels"] = _in_pixels(layer, picture)
            on_it |= {"degrees": ways["degrees"]} if is_huddled(bounds) and "degrees" in ways else {}
    if len(on_it) > 1 and layer.count:
        raise InputError(layer.path, f" states no CRS, and its coordinates may be {' or '.join(on_it)}. {_SAY_WHICH}")
    if not on_it and huddled and "degrees" in ways:
        on_it = {"degrees": ways["degrees"]}
    reach = whole + _GROWN * max(picture.file_wh) * _MAP_REACH
    if not on_it and layer.count and not meet(bounds, own.bounds_of(reach)):
        raise InputError(
            layer.path, " states no CRS, and its coordinates are neither degrees nor those of the image; assign it a "
            "CRS, or put a .prj file beside it.",
        )  # fmt: skip
    meaning, way = next(iter((on_it or ways).items()))
    warn(layer.path, f" states no CRS, so its coordinates were taken to be {meaning}.")
    return way


def check_not_on_map(path: Path, edges: Floats, picture: Picture) -> None:
    """Refuse boxes that were taken for pixels, if as map coordinates they would all lie elsewhere on the image."""
    if (place := picture.georeference) is None or not len(edges):
        return
    corners = edges.reshape(-1, 2)
    pixels = np.column_stack(~place.transform @ tuple(corners.T)) + picture.origin
    if ((pixels >= 0) & (pixels <= picture.file_wh)).all() and not np.allclose(pixels, corners, atol=1):
        raise InputError(path, f" states no CRS, and its coordinates may be pixels or the image's own. {_SAY_WHICH}")


@dataclass(frozen=True)
class Way:
    """From a layer's CRS, through a picture's, to its pixels."""

    layer: Located
    theirs: Any
    ours: Any
    transform: Any
    picture: Picture
    in_pixels: bool = False

    def bounds_of(self, window: Floats) -> Floats | None:
        """A box in the layer's coordinates that holds a window; None if there is none, as over the antimeridian."""
        from rasterio import warp

        corners = np.array(self.transform @ (window[[0, 0, 2, 2]], window[[1, 3, 1, 3]]))
        box = np.concatenate([corners.min(axis=1), corners.max(axis=1)])
        if self.theirs != self.ours:
            try:
                box = np.array(warp.transform_bounds(self.ours, self.theirs, *box))
            except Exception:  # GDAL's errors have no public base class. Placing the features will say what is wrong.
                return None
        wraps = self.theirs and self.theirs.is_geographic and max(abs(box[0]), box[2], self.layer.bounds[2]) > 180
        if not np.isfinite(box).all() or box[0] > box[2] or (wraps and self.layer.bounds[2] <= 360):
            return None
        return np.asarray(box + np.array([-1, -1, 1, 1]) * 0.001 * (box[2:] - box[:2]).max())

    def to_pixels(self, shapes: Any, window: Floats | None) -> Any:
        """Shapes in pixels. Given a window, what lies beyond the projection's reach of it is left off."""
        if self.theirs != self.ours and len(shapes):
            frame, side = self.picture.frame if window is None else window, max(self.picture.size_wh)
            if (near := self.bounds_of(frame + np.array([-1, -1, 1, 1]) * side)) is not None:
                bounds, shapes = shapely.bounds(shapes), shapes.copy()
                if window is not None:
                    unit = self.theirs.linear_units_factor[1] if self.theirs.is_projected else _DEGREE
                    reach = near + _GROWN * _PROJECTION_REACH / unit
                    far = ((bounds[:, :2] < reach[:2]) | (bounds[:, 2:] > reach[2:])).any(axis=1)
                    shapes[far] = shapely.clip_by_rect(shapes[far], *reach)
                step = (near[2:] - near[:2]).max() / (3 * side) * _LONGEST_EDGE
                shapes = shapely.segmentize(shapes, np.maximum(step, shapely.length(shapes) / 10_000))
        return made_valid(shapely.transform(shapes, self._points))

    def _points(self, points: Floats) -> Floats:
        from rasterio import warp

        x, y = points.T
        if self.theirs != self.ours and len(points):
            try:
                x, y = np.array(warp.transform(self.theirs, self.ours, x, y))
            except Exception as error:  # GDAL's errors have no public base class.
                raise InputError(
                    "Cannot place ", self.layer.path, " on the image (", quoted(error), "); check that its CRS is "
                    "right, and that x and y are not swapped.",
                ) from error  # fmt: skip
        if self.ours and self.ours.is_geographic:  # The image's longitudes may run from 0 to 360.
            x = x + 360 * np.round((self.transform.c - x) / 360) * (
                abs(self.transform.a) * self.picture.size_wh[0] < 90
            )
        pixels = np.column_stack(~self.transform @ (x, y))
        return np.asarray(np.nan_to_num(pixels, posinf=1e12, neginf=-1e12).round(7))
