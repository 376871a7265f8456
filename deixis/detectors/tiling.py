"""Runs a detector over a large picture tile by tile, and joins what the seams cut."""

from collections.abc import Callable
from functools import partial

import cv2
import numpy as np
import shapely
import supervision as sv
from scipy.sparse import coo_array, csgraph

from deixis.arrays import Floats, Ints, Mask
from deixis.detectors import candidates
from deixis.detectors.sweeps import sweep
from deixis.geometry import areas, centres, intersection, iou, nearest, sides
from deixis.imagery.patch import Patch, joined
from deixis.imagery.picture import Picture
from deixis.imagery.tiles import tiles
from deixis.models.cache import Arrays

Find = Callable[[Picture], sv.Detections]
_SEAM = 3  # A box this near a tile's inner edge is a piece of an object.
_MAP_SIDE = 256
_SAME = 0.5
_SHARED = 0.3  # Two outlines that share this much of the smaller are of one object.
_WITHIN = 0.7


def detect_in_tiles(
    picture: Picture, find: Find, side: int, overlap: float, task: str, *, overview: bool
) -> sv.Detections:
    """What `find` sees in each tile that holds data, each object once.

    Args:
        overview: Also look at the whole, reduced to one tile, for objects too large for the overlap.
    """
    windows, found, seen_in = tiles(picture.size_wh, side, overlap), [], []
    for window, packed in sweep(picture, windows, partial(_packed_finds, find), task):
        found.append(_placed(packed, window))
        seen_in += [window] * len(found[-1])
    if overview and len(windows) > 1:
        whole = reduced(picture, find, side)
        found.append(candidates.subset(whole, np.flatnonzero(sides(whole.xyxy).max(axis=1) > side * overlap)))
        seen_in += [picture.frame] * len(found[-1])
    return _merged(candidates.merge(found), np.reshape(seen_in, (-1, 4)), picture.frame)


def map_in_tiles(picture: Picture, map_of: Callable[[Picture], Floats], side: int, overlap: float) -> Floats:
    """One coarse map of a whole picture, from the map of each tile. Where tiles overlap, the higher counts."""
    scale = min(1, _MAP_SIDE / max(picture.size_wh))
    whole = np.zeros(np.ceil(np.array(picture.size_wh[::-1]) * scale).astype(int), np.float32)
    windows = tiles(picture.size_wh, side, overlap)
    for window, seen in sweep(picture, windows, partial(_packed_map, map_of), "Mapping what was seen"):
        place = whole[Patch.box(window * scale).slices]
        np.maximum(place, cv2.resize(seen["map"], place.shape[::-1]), out=place)
    return whole


def reduced(picture: Picture, find: Find, side: int) -> sv.Detections:
    """The boxes found in a copy of the picture that is no longer than `side`."""
    small = picture.reduced(side)
    found = find(small)
    xyxy = found.xyxy * np.tile(np.divide(picture.size_wh, small.size_wh), 2)
    return candidates.make(
        xyxy, candidates.scores_of(found), candidates.labels_of(found), None, candidates.mask_quality_of(found)
    )


def _packed_map(map_of: Callable[[Picture], Floats], tile: Picture) -> Arrays:
    return {"map": map_of(tile).astype(np.float32)}


def _packed_finds(find: Find, tile: Picture) -> Arrays:
    """An outline need not start where its box does."""
    found = find(tile)
    corners = [patch.xyxy[:2] if patch else (0, 0) for patch in candidates.patches_of(found)]
    return candidates.pack(found) | {"corners": np.array(corners, int).reshape(-1, 2)}


def _placed(packed: Arrays, window: Ints) -> sv.Detections:
    found = candidates.unpack(packed)
    corners = zip(candidates.patches_of(found), (packed["corners"] + window[:2]).tolist(), strict=True)
    patches = [patch and Patch(x, y, patch.mask) for patch, (x, y) in corners]
    xyxy = found.xyxy + np.tile(window[:2], 2)
    return candidates.make(
        xyxy, candidates.scores_of(found), candidates.labels_of(found), patches, candidates.mask_quality_of(found)
    )


def _merged(found: sv.Detections, windows: Floats, frame: Ints) -> sv.Detections:
    if not len(found):
        return found
    boxes, scores, labels = found.xyxy, candidates.scores_of(found), np.array(candidates.labels_of(found), object)
    cut = (((boxes - windows) * [1, 1, -1, -1] < _SEAM) & (windows != frame)).any(axis=1)
    one, other = shapely.STRtree(shapes := shapely.box(*boxes.T)).query(shapes)
    related = (labels[one] == labels[other]) & (windows[one] != windows[other]).any(axis=1)
    one, other = one[related], other[related]

    # A piece goes if another view saw the whole object; a whole one goes if another saw it better.
    reduced_view = (windows == frame).all(axis=1)
    patches = candidates.patches_of(found)
    rank = np.argsort(np.lexsort((-scores, reduced_view)))
    inside = intersection(boxes[one], boxes[other]) > _WITHIN * areas(boxes[one])
    same = iou(boxes[one], boxes[other]) > _SAME
    for pair, (ours, theirs) in enumerate((patches[a], patches[b]) for a, b in zip(one, other, strict=True)):
        if ours and theirs:
            same[pair] = ours.shared(theirs) > _SHARED * min(ours.area, theirs.area)
    dropped = _nearer_another(boxes, windows, frame) & np.array([bool(patch) for patch in patches]) & ~cut
    # A detector's box may stop short of the seam, so a piece is also known by its whole crossing that seam.
    crosses = ((boxes[other] - windows[one]) * [1, 1, -1, -1]).min(axis=1) < -_SEAM
    piece = cut[one] | (inside & crosses & ~reduced_view[other])
    whole = ~cut[other] & (piece | ~dropped[other]) & ~np.isin(other, one[piece & ~cut[one]])
    dropped[one[whole & np.where(piece, inside | same, same & (rank[other] < rank[one]))]] = True

    # Pieces that are left belong together if they agree where their tiles overlap.
    low, high = np.maximum(windows[one], windows[other])[:, :2], np.minimum(windows[one], windows[other])[:, 2:]
    in_both = [boxes[each].clip(np.tile(low, 2), np.tile(high, 2)) for each in (one, other)]
    linked = (cut & ~dropped)[one] & (cut & ~dropped)[other] & (iou(*in_both) > _SAME)
    graph = coo_array((np.ones(linked.sum()), (one[linked], other[linked])), (len(found), len(found)))
    groups: dict[int, list[int]] = {}
    for index, group in enumerate(csgraph.connected_components(graph, directed=False)[1].tolist()):
        if not dropped[index]:
            groups.setdefault(group, []).append(index)
    return candidates.make(
        [[*boxes[group, :2].min(axis=0), *boxes[group, 2:].max(axis=0)] for group in groups.values()],
        [scores[group].max() for group in groups.values()],
        [labels[group[0]] for group in groups.values()],
        [_outline([patches[index] for index in group]) for group in groups.values()],
        [candidates.mask_quality_of(found)[group].min() for group in groups.values()],
    )


def _nearer_another(boxes: Floats, windows: Floats, frame: Ints) -> Mask:
    """Whether another tile that found objects holds each box, and nearer to its middle.

    Two tiles may cut a crowd into different outlines, so in their overlap only one of them may have its say.
    """
    others = np.unique(windows[(windows != frame).any(axis=1)], axis=0)
    if not len(others):
        return np.zeros(len(boxes), bool)
    best = others[nearest(centres(boxes), centres(others), 1)[:, 0]]
    holds = (((boxes - best) * [1, 1, -1, -1] > _SEAM) | (best == frame)).all(axis=1)
    return np.asarray(holds & (best != windows).any(axis=1) & (windows != frame).any(axis=1))


def _outline(pieces: list[Patch | None]) -> Patch | None:
    return joined([piece for piece in pieces if piece]) if all(pieces) else None
