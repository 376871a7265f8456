"""Ground geometry: areas, lengths, distances, buffers and parts of the frame.

Masks are measured on their pixels. As soon as one of the objects has an exact shape, all are measured as polygons.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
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
from deixis.imagery.patch import Patch, by_blocks
from deixis.imagery.picture import Picture
from deixis.imagery.rasters.levels import MAX_PIXELS
from deixis.imagery.shape import as_patches, cut_patches, geometries_of
from deixis.imagery.tiles import blocks
from deixis.imagery.tracing import straightened
from deixis.program.tree import BOUND_TESTS
from deixis.selection.fields import heading
from deixis.tools.segment import MARGIN

_EXACT = 1 + 1e-9  # So that exactly 100 m is within 100 m, whatever the rounding.
_BLOCK = 2048
_FEW_ANCHORS = 1000
_NUDGE = 1e-7
_CORNERS = np.array([[-0.5, -0.5], [0.5, -0.5], [-0.5, 0.5], [0.5, 0.5]])


def _any_exact(patches: Iterable[Patch]) -> bool:
    return any(patch.geometry is not None for patch in patches)


def total_area(patches: Sequence[Patch], picture: Picture, ground: Ground) -> float:
    """The area that any of them covers."""
    if not _any_exact(patches):
        return sum((ground.area(block) for block in by_blocks(patches, picture.size_wh)), 0.0)
    shapes = geometries_of(patches)
    one, other = shapely.STRtree(shapes).query(shapes, "intersects")
    joined = np.isin(np.arange(len(shapes)), one[one != other])
    parts = np.append(shapes[~joined], shapely.disjoint_subset_union_all(shapes[joined]))
    return float(shapely.area(ground.flat(parts)).sum())


def known_area(
    picture: Picture, ground: Ground, region: Any = None, coverage: Mask | None = None, *, exact: bool = False
) -> float:
    """The area that holds data, in the whole picture or in a polygon.

    Args:
        coverage: Only where this is true.
        exact: Go by the polygon itself, and not by the pixels whose centres it holds.
    """
    if region is not None and region.is_empty:
        return 0.0
    whole = as_patches([shapely.box(*picture.frame) if region is None else region], picture.size_wh)[0]
    total = unknown = 0.0
    for block in blocks((whole.width, whole.height), _BLOCK):
        window = block + np.array([whole.x, whole.y] * 2)
        here, known = Patch(int(window[0]), int(window[1]), whole.within(window)), picture.valid_in(window)
        if coverage is not None:
            known = coverage[here.slices] if known is None else known & coverage[here.slices]
        total += ground.area(here)
        unknown += 0.0 if known is None else ground.area(Patch(here.x, here.y, here.mask & ~known))
    return (ground.area(whole) if exact and unknown < total else total) - unknown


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


def _corners(patches: Sequence[Patch]) -> Floats:
    return np.unique(np.concatenate([(_rim(patch)[:, None] + _CORNERS).reshape(-1, 2) for patch in patches]), axis=0)


def _rectangle(patch: Patch, ground: Ground) -> tuple[float, float]:
    """The longer and the shorter side of the tightest rectangle, at any rotation. A line has its length along it."""
    if patch.geometry is None:
        points = (_rim(patch)[:, None] + _CORNERS - [patch.x, patch.y]).reshape(-1, 2) * ground.steps(patch.xyxy)
    elif not (flat := ground.flat(patch.geometry)).area:
        return float(flat.length), 0.0
    else:
        points = shapely.get_coordinates(flat) - flat.bounds[:2]
    short, long = sorted(cv2.minAreaRect(points.astype(np.float32))[1])
    return float(long), float(short)


def extents(patch: Patch) -> tuple[float, float, float]:
    """An object's area, length and width, in pixels. Each is above zero, so that sizes can be divided."""
    pixels = Ground(np.eye(2))
    long, short = _rectangle(patch, pixels)
    return max(pixels.area(patch) or long * 1e-6, 1e-9), long, short


def length(patch: Patch, ground: Ground) -> float:
    """The longer side of the tightest rectangle, in metres."""
    return _rectangle(patch, ground)[0]


def width(patch: Patch, ground: Ground) -> float:
    """The shorter side of that rectangle."""
    return _rectangle(patch, ground)[1]


def perimeter(patch: Patch, ground: Ground) -> float:
    """The length of an object's edges, holes included. Pixel steps are straightened, or a slant would count double."""
    shape = patch.geometry if patch.geometry is not None else straightened(geometries_of([patch]))[0]
    return float(ground.flat(shape).length) if shape.area else 0.0


DIMENSIONS: dict[str, Callable[[Patch, Ground], float]] = {
    "area": lambda patch, ground: ground.area(patch),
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


def within_reach(
    patches: Mapping[int, Patch],
    anchors: Mapping[int, Patch],
    metres: float,
    ground: Ground,
    beyond: Sequence[Any] = (),
) -> set[int]:
    """The ids of those that come within reach of an anchor other than themselves, or of a shape `beyond` the frame."""
    ids, others = list(patches), list(anchors)
    if ids and (beyond or _any_exact([*patches.values(), *anchors.values()])):
        flat = ground.flat(geometries_of(list(patches.values())))
        flat_anchors = ground.flat(np.array([*geometries_of(list(anchors.values())), *beyond], object))
        reach = metres * _EXACT + 1e-6
        if len(flat_anchors) <= _FEW_ANCHORS:
            other, one = shapely.STRtree(flat).query(flat_anchors, "dwithin", reach)
        else:  # Listing every pair could take the square of their number.
            index = shapely.STRtree(flat_anchors)
            one, other = np.hstack([index.query_nearest(flat, reach, exclusive=each) for each in (True, False)])
        ours = np.array(ids)[one]
        return set(ours[ours != np.array([*others, *[-1] * len(beyond)], int)[other]].tolist())
    boxes, theirs = (np.reshape([each.xyxy for each in some.values()], (-1, 4)) for some in (patches, anchors))
    index, reached = shapely.STRtree(shapely.box(*theirs.T)), set()
    rims = cache(lambda id: KDTree(ground.metres(_rim(anchors[id]))))
    for id, shape in zip(ids, shapely.box(*boxes.T), strict=True):
        near = [others[number] for number in index.query(shape, "dwithin", metres / ground.least_step)]
        points = ground.metres(_rim(patches[id])) if near else None
        for other in (other for other in near if other != id):
            apart = rims(other).query(points, distance_upper_bound=metres * _EXACT + 1e-6)[0]
            if apart.min() <= metres * _EXACT or patches[id].shared(anchors[other]):
                reached.add(id)
                break
    return reached


def distance(patches: Sequence[Patch], anchors: Sequence[Patch], ground: Ground) -> float:
    """The shortest way from the edge of one set to the edge of the other; 0 if they touch."""
    if _any_exact([*patches, *anchors]):
        flat, flat_anchors = (ground.flat(geometries_of(some)) for some in (patches, anchors))
        return float(shapely.STRtree(flat).query_nearest(flat_anchors, return_distance=True)[1].min())
    ours, theirs = (shapely.box(*np.array([patch.xyxy for patch in some]).T) for some in (patches, anchors))
    if any(patches[one].shared(anchors[other]) for one, other in shapely.STRtree(theirs).query(ours).T):
        return 0.0
    return float(KDTree(ground.metres(_corners(anchors))).query(ground.metres(_corners(patches)))[0].min())


def buffered(
    patches: Sequence[Patch], anchors: Sequence[Patch], metres: float, picture: Picture, ground: Ground, *, keep: bool,
    beyond: Sequence[Any] = (),
) -> list[Patch | None]:  # fmt: skip
    """The part of each that is within reach of an anchor, or with `keep` off, the part that is not."""
    if beyond or _any_exact([*patches, *anchors]):
        reached = ground.buffered([*geometries_of(anchors), *beyond], metres, picture.frame)
        return cut_patches(patches, reached & shapely.box(*picture.frame), picture.size_wh, keep=keep)
    index = shapely.STRtree(shapely.box(*np.reshape([anchor.xyxy for anchor in anchors], (-1, 4)).T))
    halo = int(min(metres / ground.least_step + 1, max(picture.size_wh)))
    side = max(_BLOCK, 2 * halo)

    @cache
    def zone(x: int, y: int) -> Patch:
        block = np.minimum([x, y, x + side, y + side], picture.size_wh * 2)
        window = (block + np.array([-halo, -halo, halo, halo])).clip(0, picture.size_wh * 2)
        if np.prod(window[2:] - window[:2]) > MAX_PIXELS:
            raise InputError(f"A buffer of {metres:g} m spans too much of this scene; shorten it, or use --bbox.")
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


def steadied(value: float) -> float:
    """A measure without the rounding error in its last digits, so that it can be compared."""
    return float(f"{value:.10g}")


def passes(value: float, bound: str, number: float) -> bool:
    """Whether a measure passes a bound, such as "at_least"."""
    return bool(BOUND_TESTS[bound](steadied(value), number))
