"""Ground geometry of single objects and of masks: sizes, reaches, buffers and parts of the frame."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any

import cv2
import numpy as np
import shapely
from scipy import ndimage
from scipy.spatial import KDTree

from deixis.arrays import Floats, Ints, Mask
from deixis.errors import InputError
from deixis.geometry import sides
from deixis.imagery.ground import Ground
from deixis.imagery.patch import Patch
from deixis.imagery.picture import Picture
from deixis.imagery.rasters.levels import MAX_PIXELS
from deixis.imagery.shape import cut_patches, geometries_of, whole_of
from deixis.imagery.tracing import straightened
from deixis.notices import Option
from deixis.selection.fields import heading
from deixis.tools.overlay.pieces import subdivided, united
from deixis.tools.segment import MARGIN

_EXACT = 1 + 1e-9  # So that exactly 100 m is within 100 m, whatever the rounding.
_BLOCK = 2048
_ARC_STEPS = 32  # The straight edges that stand for a quarter of a circle.
_NUDGE = 1e-7
_CORNERS = np.array([[-0.5, -0.5], [0.5, -0.5], [-0.5, 0.5], [0.5, 0.5]])


def region_of(place: str, picture: Picture) -> Any:
    """A half or a quarter of the frame, or its middle ninth, as a polygon."""
    size = np.array(picture.size_wh, float)
    if place == "center":
        return shapely.box(*size / 3, *size * 2 / 3)
    region = shapely.box(*picture.frame)
    for side in place.replace("east", "_east").replace("west", "_west").strip("_").split("_"):
        far = heading(side, picture.north) * size.sum()
        across, middle = far[::-1] * [1, -1], size / 2 - _NUDGE  # A pixel on the line belongs to the right or below.
        region &= shapely.Polygon([middle + across, middle + across + far, middle - across + far, middle - across])
    return region


def in_place(patches: Sequence[Patch], place: str, picture: Picture) -> list[Patch | None]:
    """What lies of each in a part of the frame."""
    return cut_patches(patches, region_of(place, picture), picture.size_wh)


def _rim(patch: Patch) -> Floats:
    """The centres of the pixels on a mask's edge, and perhaps of a few more of its pixels."""
    found = []
    for band in patch.bands():
        mask = band.mask.astype(np.uint8)
        inner = cv2.erode(mask, np.ones((3, 3), np.uint8), borderType=cv2.BORDER_CONSTANT, borderValue=(0,))
        found.append(np.argwhere(mask > inner)[:, ::-1] + [band.x + 0.5, band.y + 0.5])
    return np.concatenate(found)


def of_shapes(shapes: Any, dimension: str) -> Floats:
    """One dimension of each of some exact shapes, in their own units. A line has its length along it."""
    solid = shapely.area(shapes) > 0
    if dimension in ("area", "perimeter"):
        return np.asarray(shapely.area(shapes) if dimension == "area" else shapely.length(shapes) * solid)
    found = shapely.length(shapes) * (dimension == "length")
    rings = shapely.get_exterior_ring(shapely.oriented_envelope(shapes[solid]))
    corners = [shapely.get_point(rings, number) for number in range(3)]
    edges = np.nan_to_num([shapely.distance(corners[1], corner) for corner in corners[::2]])
    found[solid] = edges.max(axis=0) if dimension == "length" else edges.min(axis=0)
    return np.asarray(found)


def _rectangle(patch: Patch, ground: Ground) -> tuple[float, float]:
    """The longer and the shorter side of the tightest rectangle, at any rotation."""
    if patch.geometry is not None:
        flat = np.array([ground.flat(whole_of(patch))])
        return float(of_shapes(flat, "length")[0]), float(of_shapes(flat, "width")[0])
    points = (_rim(patch)[:, None] + _CORNERS - [patch.x, patch.y]).reshape(-1, 2) * ground.steps(patch.xyxy)
    short, long = sorted(cv2.minAreaRect(points.astype(np.float32))[1])
    return float(long), float(short)


def area(patch: Patch, ground: Ground) -> float:
    """Square metres, of the whole shape where the picture's edge cuts it."""
    return ground.area(patch) if patch.whole is None else float(ground.flat(patch.whole).area)


def length(patch: Patch, ground: Ground) -> float:
    """The longer side of the tightest rectangle, in metres."""
    return _rectangle(patch, ground)[0]


def width(patch: Patch, ground: Ground) -> float:
    """The shorter side of that rectangle."""
    return _rectangle(patch, ground)[1]


def perimeter(patch: Patch, ground: Ground) -> float:
    """The length of an object's edges, holes included. Pixel steps are straightened, or a slant would count double."""
    shape = whole_of(patch) if patch.geometry is not None else straightened(geometries_of([patch]))[0]
    return float(ground.flat(shape).length) if shape.area else 0.0


DIMENSIONS: dict[str, Callable[[Patch, Ground], float]] = {
    "area": area,
    "perimeter": perimeter,
    "length": length,
    "width": width,
}


def near_pairs(boxes: Floats, anchors: Floats, metres: float, ground: Ground) -> tuple[Ints, Ints]:
    """The boxes that could be within reach of an anchor, and the anchors that could be within reach of a box."""
    slack = np.array([-1, -1, 1, 1]) * MARGIN  # A mask may pass its box.
    ours, theirs = (shapely.box(*(some + np.tile(sides(some), 2) * slack).T) for some in (boxes, anchors))
    reach = metres / ground.least_step + 2
    near = (
        shapely.STRtree(b).query_nearest(a, reach, all_matches=False)[0] for a, b in ((ours, theirs), (theirs, ours))
    )
    return next(near), next(near)


def generous(metres: float) -> float:
    """A reach with room for rounding, so that exactly 100 m is within 100 m."""
    return metres * _EXACT + 1e-6


def within_reach(patches: Mapping[int, Patch], anchors: Mapping[int, Patch], metres: float, ground: Ground) -> set[int]:
    """The ids of the masks that come within reach of an anchor other than themselves, from pixel centre to centre."""
    ids, others = list(patches), list(anchors)
    boxes, theirs = (np.reshape([each.xyxy for each in some.values()], (-1, 4)) for some in (patches, anchors))
    index, reached = shapely.STRtree(shapely.box(*theirs.T)), set()
    rims = cache(lambda id: KDTree(ground.metres(_rim(anchors[id]))))
    for id, shape in zip(ids, shapely.box(*boxes.T), strict=True):
        near = [others[number] for number in index.query(shape, "dwithin", metres / ground.least_step)]
        points = ground.metres(_rim(patches[id])) if near else None
        for other in (other for other in near if other != id):
            apart = rims(other).query(points, distance_upper_bound=generous(metres))[0]
            if apart.min() <= metres * _EXACT or patches[id].shared(anchors[other]):
                reached.add(id)
                break
    return reached


def buffers(shapes: Any, metres: float, picture: Picture, ground: Ground) -> Any:
    """All that lies within reach of each shape, in pixels. The scale is that in the middle of the picture."""
    corner = shapely.points(np.divide(picture.size_wh, 2) + np.array([[0.0, 0], [1, 0], [0, 1]]))
    steps = (ends := shapely.get_coordinates(ground.flat(corner)))[1:] - ends[0]
    pieces, whose = subdivided(shapely.transform(shapes, lambda points: points @ steps))
    reached = united(shapely.buffer(pieces, metres, quad_segs=_ARC_STEPS), whose, len(shapes))
    return shapely.transform(reached, lambda points: points @ np.linalg.inv(steps))


def reach_of(shapes: Any, metres: float, picture: Picture, ground: Ground) -> Any:
    """All that lies within reach of any of some shapes, as polygons that do not overlap."""
    return shapely.get_parts(shapely.union_all(buffers(shapes, metres, picture, ground)))


def buffered(
    patches: Sequence[Patch], anchors: Sequence[Patch], metres: float, picture: Picture, ground: Ground, *, keep: bool
) -> list[Patch | None]:
    """The pixels of each mask that are within reach of an anchor's, or with `keep` off, those that are not."""
    index = shapely.STRtree(shapely.box(*np.reshape([anchor.xyxy for anchor in anchors], (-1, 4)).T))
    halo = int(min(metres / ground.least_step + 1, max(picture.size_wh)))
    side = max(_BLOCK, 2 * halo)

    @cache
    def zone(x: int, y: int) -> Patch:
        block = np.minimum([x, y, x + side, y + side], picture.size_wh * 2)
        window = (block + np.array([-halo, -halo, halo, halo])).clip(0, picture.size_wh * 2)
        if np.prod(window[2:] - window[:2]) > MAX_PIXELS:
            advice = "shorten it, or choose a part with ", Option("bbox"), "."
            raise InputError(f"A buffer of {metres:g} m spans too much of this scene; ", *advice)
        free = np.ones(tuple(window[2:] - window[:2])[::-1], bool)
        for number in index.query(shapely.box(*window)):
            for band in anchors[number].bands(int(window[1]), int(window[3])):
                if (cut := band.cut(window)) is not None:
                    free[cut.moved(-int(window[0]), -int(window[1])).slices] &= ~cut.mask
        reached: Mask = ~free
        if reached.any():
            reached = ndimage.distance_transform_edt(free, sampling=ground.steps(block)[::-1]) <= metres * _EXACT
        return Patch(x, y, Patch(int(window[0]), int(window[1]), reached).within(block))

    def wanted(band: Patch) -> Mask:
        (rows, columns), reached = band.slices, np.zeros_like(band.mask)
        for y in range(rows.start // side * side, rows.stop, side):
            for x in range(columns.start // side * side, columns.stop, side):
                reached |= zone(x, y).within(band.xyxy)
        return np.asarray(reached == keep)

    return [patch.where(wanted).trimmed() for patch in patches]


def steadied(values: Floats) -> Floats:
    """Measures without the rounding error in their last digits, so that they can be compared."""
    return np.array([float(f"{value:.10g}") for value in values.tolist()])
