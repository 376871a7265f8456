"""Turns a heat map into separate objects, by prompting SAM where it is hot.

SAM first sees the hot part of the picture in one view. If the objects that it finds leave much heat unexplained, the
place is crowded, and SAM looks again in closer views, for more objects of the size that it has just found.
"""

import cv2
import numpy as np
import supervision as sv
from scipy import ndimage

from deixis.arrays import Floats, Ints, Mask
from deixis.config import Objects
from deixis.detectors import candidates
from deixis.detectors.instances import proposals
from deixis.detectors.instances.blobs import ground_heat, summits
from deixis.detectors.instances.objectness import Judged, Known, judge
from deixis.detectors.instances.proposals import Proposal
from deixis.detectors.instances.table import ProposalTable, Surveyor
from deixis.geometry import centres, iou, ramp
from deixis.imagery.picture import Picture
from deixis.imagery.tiles import tiles
from deixis.models.encoders import Encoders, Grid
from deixis.notices import warn
from deixis.progress import track

_LEAST_SPACING = 1.2  # The cells between two prompts.
_BLOB_LEVELS, _BLOBS_EACH = (0.5, 0.75), 6
_VIEW_OBJECTS = 16  # A closer view is this many objects wide.
_UNEXPLAINED = 0.25  # The share of the hot cells that must be left over for a closer look.


def belief_in(peak: float, even_peak: float) -> float:
    """The chance that there is any object, from the heat of the hottest cell. It is one half at `even_peak`."""
    return max(peak, 0.0) ** 4 / (peak**4 + even_peak**4)


def warn_if_faint(found: sv.Detections, noun: str) -> None:
    """Tell the user if even the likeliest find is more likely false than real."""
    if len(found) and candidates.scores_of(found).max() < 0.5:
        warn(f'The signs of "{noun}" are faint, so what was found may be something else.')


def objects_in(
    encoders: Encoders, picture: Picture, heat: Floats, grid: Grid, settings: Objects, known: Known | None = None,
    levelling: float = 1.0, clarity: Floats | None = None,
) -> Judged:  # fmt: skip
    """The objects that a heat map shows, given for each cell of the grid.

    Args:
        levelling: Regions are judged by the heat raised to this power. SAM is still prompted only where it is highest.
        clarity: For each cell, the chance of the noun against its best rival alone.
    """
    heat = np.clip(heat / max(heat.max(), 1e-9), 0, 1)
    surveyor, seeds = Surveyor(picture.pixels, grid), known.seeds if known else ()
    found = _first_look(encoders, picture, heat, grid, settings)
    if not found and not seeds:
        return Judged([], np.empty(0), np.empty(0))
    table, level = surveyor.table(found, seeds), heat**levelling
    judged = judge(table, level, settings, known, clarity=clarity)
    usual, crowded = _heat_of_crowd(judged.likely, table, level, settings), False
    if usual is not None:  # A crowd's hottest member is no measure of the rest.
        cold, crowded = ground_heat(level), True
        heat = level = ramp(level, cold, max(usual, cold + 0.1))
    if closer := _look_closer(encoders, picture, heat, grid, judged.likely, settings, crowded=crowded):
        table = surveyor.table(found + closer, seeds)
    return judge(table, level, settings, known, crowded=crowded, clarity=clarity)


def _first_look(encoders: Encoders, picture: Picture, heat: Floats, grid: Grid, settings: Objects) -> list[Proposal]:
    if not (hot := heat > settings.hot).any():
        return []
    points = _spaced(heat, hot, np.sqrt(hot.sum() / settings.first_prompts), settings.first_prompts, grid)
    return _prompted(encoders, picture, _view_of(hot, grid, picture), points, _blobs(heat, grid))


def _heat_of_crowd(likely: list[Proposal], table: ProposalTable, heat: Floats, settings: Objects) -> float | None:
    """The heat of a crowd's usual member, or None if there is no crowd.

    A few clear objects can keep many faint ones from being found at first. Those still show as islands of heat.
    """
    if len(likely) >= settings.crowd:
        return float(np.median(table.heat(heat)[0][[table.regions.index(region) for region in likely]]))
    peaks = summits(heat, settings.hot)
    return float(np.median(peaks)) if len(peaks) >= settings.crowd_islands else None


def _prompted(encoders: Encoders, picture: Picture, view: Ints, *prompts: Floats) -> list[Proposal]:
    encoding = encoders.encoding(picture, view)
    return [region for each in prompts for region in proposals.prompt(encoders.segmenter(), encoding, view, each)]


def _view_of(hot: Mask, grid: Grid, picture: Picture) -> Ints:
    """A window around all the hot cells, with a margin, and not far from a square."""
    cells, size_wh = np.argwhere(hot)[:, ::-1], np.array(picture.size_wh)
    low, high = cells.min(axis=0) * grid.cell, (cells.max(axis=0) + 1) * grid.cell
    sides = np.maximum((high - low) * 1.2 + 4 * grid.cell, size_wh.min() / 3)
    sides = np.minimum(np.maximum(sides, sides.max() / 1.5), size_wh)
    corner = np.clip((low + high - sides) / 2, 0, size_wh - sides)
    return np.concatenate([np.floor(corner), np.ceil(corner + sides)]).astype(int).clip(0, np.tile(size_wh, 2))


def _spaced(heat: Floats, among: Mask, spacing: float, most: int, grid: Grid) -> Floats:
    """Points on some of the cells: first on the peaks, and then on the hottest that are `spacing` cells from others."""
    smooth = ndimage.gaussian_filter(heat, 0.7)
    peaks = (smooth == ndimage.maximum_filter(smooth, 3))[among]
    cells, nearest, taken = np.argwhere(among), np.full(among.sum(), np.inf), list[int]()
    for index in np.argsort(-(smooth[among] + peaks), kind="stable").tolist():
        if len(taken) < most and nearest[index] > (_LEAST_SPACING if peaks[index] else max(spacing, _LEAST_SPACING)):
            taken.append(index)
            nearest = np.minimum(nearest, np.hypot(*(cells - cells[index]).T))
    return np.asarray((cells[taken, ::-1] + 0.5) * grid.cell)


def _blobs(heat: Floats, grid: Grid) -> Floats:
    """The boxes of the largest blobs of heat. A point alone seldom brings out a large thing of many parts."""
    boxes: list[Floats] = []
    for level in _BLOB_LEVELS:
        parts, count = ndimage.label(heat > level)
        places, masses = ndimage.find_objects(parts), ndimage.sum_labels(heat, parts, range(1, count + 1))
        for index in np.argsort(-masses, kind="stable")[:_BLOBS_EACH]:
            rows, columns = places[index]
            box = np.array([columns.start, rows.start, columns.stop, rows.stop]) * np.tile(grid.cell, 2)
            if masses[index] > 2 and not any(iou(box, other) > 0.7 for other in boxes):
                boxes.append(box)
    return np.reshape(boxes, (-1, 4))


def _look_closer(
    encoders: Encoders, picture: Picture, heat: Floats, grid: Grid, likely: list[Proposal], settings: Objects, *,
    crowded: bool,
) -> list[Proposal]:  # fmt: skip
    """More regions, where enough heat for several more objects is left over."""
    if not likely:
        return []
    hot, cell = heat > settings.hot, float(grid.cell.mean())
    width = float(np.median([np.sqrt(region.patch.area / region.stretch) for region in likely]))
    size = float(np.median([region.size for region in likely]))
    explained = np.asarray(sum(grid.cover(region.patch) for region in likely)) > 0.2
    halo = cv2.dilate(np.asarray(explained, np.uint8), np.ones((3, 3), np.uint8)) > 0
    enough = 1 if crowded else max(_UNEXPLAINED * hot.sum(), 2 * (size / cell) ** 2)
    if (hot & ~halo).sum() < enough:
        return []
    points = _spaced(heat, hot & ~explained, 0.7 * width / cell, settings.most_prompts, grid)
    found = []
    for view, some in track(_views(points, _VIEW_OBJECTS * size, picture, settings.most_views), "Looking closer"):
        found += [region for region in _prompted(encoders, picture, view, some) if not _cut(region, view, picture)]
    return found


def _views(points: Floats, side: float, picture: Picture, most: int) -> list[tuple[Ints, Floats]]:
    """Windows of this side, or larger ones if there would be too many, each with the points nearest its middle."""
    windows = np.array(tiles(picture.size_wh, round(side), 2 / _VIEW_OBJECTS))
    nearest = np.abs(points[:, None] - centres(windows)).sum(axis=2).argmin(axis=1)
    if len(used := np.unique(nearest)) > most:
        return _views(points, side * 1.2, picture, most)
    return [(windows[index], points[nearest == index]) for index in used]


def _cut(region: Proposal, view: Ints, picture: Picture) -> bool:
    """Whether a region runs into an edge of the view that is not the picture's own."""
    return bool(((np.abs(region.patch.xyxy - view) < 2) & (view != picture.frame)).any())
