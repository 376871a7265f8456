"""Ground geometry on masks: areas, lengths, distances, buffers and parts of the frame."""

import operator
from collections.abc import Callable, Mapping, Sequence
from functools import cache

import cv2
import numpy as np
import shapely
from scipy import ndimage
from scipy.spatial import KDTree

from deixis.arrays import Floats, Ints, Mask
from deixis.errors import InputError
from deixis.imagery.ground import Ground
from deixis.imagery.levels import MAX_PIXELS
from deixis.imagery.patch import Patch, by_blocks
from deixis.imagery.picture import Picture
from deixis.imagery.tiles import blocks
from deixis.selection.fields import heading

_EXACT = 1 + 1e-9  # So that exactly 100 m is within 100 m, whatever the rounding.
_BOUNDS = {"over": operator.gt, "under": operator.lt, "at_least": operator.ge, "at_most": operator.le}
_BLOCK = 2048
_CORNERS = np.array([[-0.5, -0.5], [0.5, -0.5], [-0.5, 0.5], [0.5, 0.5]])


def total_area(patches: Sequence[Patch], picture: Picture, ground: Ground) -> float:
    """The area that any of them covers."""
    return sum((ground.area(block) for block in by_blocks(patches, picture.size_wh)), 0.0)


def image_area(picture: Picture, ground: Ground, place: str | None = None) -> float:
    """The area that holds data, in the whole picture or a part of it."""
    total = 0.0
    for window in blocks(picture.size_wh, _BLOCK):
        valid = picture.valid_in(window)
        block = Patch.box(window) if valid is None else Patch(int(window[0]), int(window[1]), valid)
        total += ground.area(in_place(block, place, picture) if place else block)
    return total


def in_place(patch: Patch, place: str, picture: Picture) -> Patch:
    """What lies in a half or a quarter of the frame, or in its middle ninth."""
    (rows, columns), (width, height) = patch.slices, picture.size_wh
    x = (np.arange(columns.start, columns.stop) + 0.5 - width / 2)[None].astype(np.float32)
    y = (np.arange(rows.start, rows.stop) + 0.5 - height / 2)[:, None].astype(np.float32)
    if place == "center":
        return Patch(patch.x, patch.y, patch.mask & (np.abs(x) < width / 6) & (np.abs(y) < height / 6))
    mask = patch.mask
    for side in place.replace("east", "_east").replace("west", "_west").strip("_").split("_"):
        step = heading(side, picture.north).round(6).astype(np.float32)
        along = x * step[0] + y * step[1]
        mask = mask & (along >= 0 if side in ("right", "bottom", "east", "south") else along > 0)
    return Patch(patch.x, patch.y, mask)


def _rim(patch: Patch) -> Floats:
    """The centres of the pixels on a mask's edge."""
    mask = patch.mask.astype(np.uint8)
    inner = cv2.erode(mask, np.ones((3, 3), np.uint8), borderType=cv2.BORDER_CONSTANT, borderValue=(0,))
    return np.asarray(np.argwhere(mask > inner)[:, ::-1] + [patch.x + 0.5, patch.y + 0.5])


def pixels_apart(outline_of: Callable[[int], Patch]) -> Callable[[int, int], float]:
    """A remembering measure of the gap between two outlines, by their ids."""
    rims = cache(lambda id: _rim(outline_of(id)))
    trees = cache(lambda id: KDTree(rims(id)))

    @cache
    def apart(one: int, other: int) -> float:
        return 0.0 if outline_of(one).shared(outline_of(other)) else float(trees(other).query(rims(one))[0].min())

    return apart


def _corners(patches: Sequence[Patch]) -> Floats:
    return np.unique(np.concatenate([(_rim(patch)[:, None] + _CORNERS).reshape(-1, 2) for patch in patches]), axis=0)


def _rectangle(patch: Patch, steps: Floats) -> tuple[float, float]:
    """The longer and the shorter side of the tightest rectangle, at any rotation."""
    points = (_corners([patch]) - [patch.x, patch.y]) * steps
    short, long = sorted(cv2.minAreaRect(points.astype(np.float32))[1])
    return float(long), float(short)


def extents(patch: Patch) -> tuple[float, float, float]:
    """A mask's area, length and width, in pixels."""
    return patch.area, *_rectangle(patch, np.ones(2))


def length(patch: Patch, ground: Ground) -> float:
    """The longer side of the tightest rectangle, in metres."""
    return _rectangle(patch, ground.steps(patch.xyxy))[0]


def width(patch: Patch, ground: Ground) -> float:
    """The shorter side of that rectangle."""
    return _rectangle(patch, ground.steps(patch.xyxy))[1]


def perimeter(patch: Patch, ground: Ground) -> float:
    """The length of a mask's edges, holes included. Pixel steps are straightened, or a slant would count double."""
    from rasterio import features

    parts = (shapely.geometry.shape(part) for part, _ in features.shapes(patch.mask.astype(np.uint8), patch.mask))
    straight = shapely.simplify(list(parts), 1.0 if min(patch.mask.shape) > 2 else 0.0)
    return float(shapely.length(shapely.transform(straight, lambda points: points * ground.steps(patch.xyxy))).sum())


def near_pairs(boxes: Floats, anchors: Floats, metres: float, ground: Ground) -> tuple[Ints, Ints]:
    """The boxes that could be within reach of an anchor, and the anchors that could be within reach of a box."""
    ours, theirs = shapely.box(*boxes.T), shapely.box(*anchors.T)
    reach = metres / ground.least_step + 2
    near = (
        shapely.STRtree(b).query_nearest(a, reach, all_matches=False)[0] for a, b in ((ours, theirs), (theirs, ours))
    )
    return next(near), next(near)


def within_reach(patches: Mapping[int, Patch], anchors: Mapping[int, Patch], metres: float, ground: Ground) -> set[int]:
    """The ids of those with a pixel within reach of a pixel of an anchor other than themselves."""
    ids, others = list(patches), list(anchors)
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
    ours, theirs = (shapely.box(*np.array([patch.xyxy for patch in some]).T) for some in (patches, anchors))
    if any(patches[one].shared(anchors[other]) for one, other in shapely.STRtree(theirs).query(ours).T):
        return 0.0
    return float(KDTree(ground.metres(_corners(anchors))).query(ground.metres(_corners(patches)))[0].min())


def buffered(
    patches: Sequence[Patch], anchors: Sequence[Patch], metres: float, picture: Picture, ground: Ground, *, keep: bool
) -> list[Patch]:
    """Each patch's pixels that are within reach of an anchor, or with `keep` off, those that are not."""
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
            if (cut := anchors[number].cut(window)) is not None:
                free[cut.moved(-int(window[0]), -int(window[1])).slices] &= ~cut.mask
        reached: Mask = ~free
        if reached.any():
            reached = ndimage.distance_transform_edt(free, sampling=ground.steps(block)[::-1]) <= metres * _EXACT
        return Patch(x, y, Patch(int(window[0]), int(window[1]), reached).within(block))

    clipped = []
    for patch in patches:
        (rows, columns), reached = patch.slices, np.zeros_like(patch.mask)
        for y in range(rows.start // side * side, rows.stop, side):
            for x in range(columns.start // side * side, columns.stop, side):
                reached |= zone(x, y).within(patch.xyxy)
        clipped.append(Patch(patch.x, patch.y, patch.mask & (reached == keep)))
    return clipped


def steadied(value: float) -> float:
    """A measure without the rounding error in its last digits, so that it can be compared."""
    return float(f"{value:.10g}")


def passes(value: float, bound: str, number: float) -> bool:
    """Whether a measure passes a bound, such as "at_least"."""
    return bool(_BOUNDS[bound](steadied(value), number))
