"""Turns a relevance map into separate objects, by prompting SAM where the map has half of its peak or more.

SAM first sees the relevant part of the picture in one view. If the objects that it finds leave much of the map
unexplained, SAM looks again in closer views, for more objects of the size that it has just found.
"""

from collections.abc import Sequence

import cv2
import numpy as np
import supervision as sv
from scipy import ndimage

from deixis.arrays import Floats, Ints, Mask
from deixis.config import Objects, Segmentation
from deixis.detectors import candidates
from deixis.detectors.colours import enlarged_map
from deixis.detectors.instances import holes, proposals
from deixis.detectors.instances.crowds import is_round_crowd
from deixis.detectors.instances.objectness import Judged, Known, background, forms_of, judge
from deixis.detectors.instances.proposals import Proposal
from deixis.detectors.instances.rows import members_of_rows
from deixis.detectors.instances.strays import without_strays
from deixis.detectors.instances.table import ProposalTable, Surveyor
from deixis.geometry import centres, ramp
from deixis.imagery.picture import Picture
from deixis.imagery.tiles import tiles
from deixis.models.encoders import Encoders, Grid
from deixis.notices import warn
from deixis.progress import track

_BLOB_LEVELS = 0.6, 0.8
_VIEW_OBJECTS = 16  # A closer view is this many objects wide.
_UNEXPLAINED = 0.25  # The share of the relevant cells that must be left over for a closer look.
_PRESENCE_POWER = 4
ABSENT = 0.2  # A class with less chance than this of being in a picture is taken not to be there.


def presence(peak: float, even_peak: float) -> float:
    """The chance that there is any object, from the peak of a relevance map. It is one half at `even_peak`."""
    return float(1 - 1 / (1 + (max(peak, 0) / even_peak) ** _PRESENCE_POWER))


def warn_if_faint(found: sv.Detections, noun: str) -> None:
    """Tell the user if even the likeliest find is more likely false than real."""
    if len(found) and candidates.scores_of(found).max() < 0.5:
        warn(f'The signs of "{noun}" are faint, so what was found may be something else.')


def objects_in(
    encoders: Encoders, picture: Picture, relevance: Floats, grid: Grid, settings: Objects, known: Known | None = None,
    *, rough: Floats | None = None,
) -> Judged:  # fmt: skip
    """The objects that a relevance map shows, given for each cell of the grid.

    Args:
        rough: The map before it was smoothed, if it comes from a noun. Examples tell a whole from a part by themselves.
    """

    def chosen(table: ProposalTable) -> Judged:
        judged = judge(table, relevance, settings, known)
        return judged if known or rough is None else without_strays(judged, table, rough, settings)

    relevance = np.clip(relevance / max(relevance.max(), 1e-9), 0, 1)
    surveyor, seeds = Surveyor(picture.pixels, grid), known.seeds if known else ()
    found = _first_look(encoders, picture, relevance, grid, settings)
    if not found and not seeds:
        return Judged([], np.empty(0, int), np.empty(0), np.empty(0))
    first = chosen(table := surveyor.table(found, seeds))
    likely, places = first.likely, first.rows[: len(first.likely)]
    members = (
        [] if known or is_round_crowd([each.patch for each in likely], settings) else members_of_rows(table, places)
    )
    if members:  # Where one find is a row any other may be, so the members serve as the user's examples would.
        likely, known, settings = members, Known((), forms_of(members)), settings.with_examples(here=False)
    if crowded := bool(members) or len(likely) >= settings.crowd:  # Its clearest member is no measure of the rest.
        usual = np.median((table.under @ relevance.ravel())[places])
        relevance = ramp(relevance, min(background(relevance), usual / 2), usual + 1e-9)
    prompting = cv2.resize(relevance, None, fx=2, fy=2) if members else relevance  # They may be narrower than a cell.
    if closer := _look_closer(encoders, picture, prompting, likely, settings, crowded=crowded):
        table = surveyor.table(found + closer, seeds)
    return chosen(table)


def as_candidates(
    judged: Judged, label: str, relevance: Floats, picture: Picture, settings: Segmentation
) -> sv.Detections:
    """The chosen proposals, each with the holes that are not its own. An example stays as the user drew it."""
    fine = enlarged_map(relevance, picture.size_wh)
    patches = [
        holes.filled(each.unfilled, lambda: fine, settings) if each.unfilled else each.patch
        for each in judged.proposals
    ]
    return candidates.from_patches(patches, judged.chances, label, judged.mask_quality)


def _first_look(
    encoders: Encoders, picture: Picture, relevance: Floats, grid: Grid, settings: Objects
) -> list[Proposal]:
    if not (relevant := relevance > 0.5).any():
        return []
    points = _spaced(relevance, relevant, np.sqrt(relevant.sum() / settings.first_prompts), settings.first_prompts)
    cells = np.argwhere(relevant)[:, ::-1]
    hull = np.r_[cells.min(axis=0) - 2, cells.max(axis=0) + 3] * np.tile(grid.cell, 2)
    view = picture.window(hull.clip(0, picture.size_wh * 2), settings.view_zoom, min(picture.size_wh) / 2)
    blobs = _blobs(relevance, settings.box_prompts) * np.tile(grid.cell, 2)
    return _prompted(encoders, picture, view, points * grid.cell, blobs)


def _prompted(encoders: Encoders, picture: Picture, view: Ints, *prompts: Floats) -> list[Proposal]:
    encoding = encoders.encoding(picture, view)
    return [found for each in prompts for found in proposals.prompt(encoders.segmenter(), encoding, view, each)]


def _spaced(relevance: Floats, among: Mask, spacing: float, most: int) -> Floats:
    """The middles of some cells: first the peaks, and then the most relevant that are `spacing` cells from others."""
    smooth = ndimage.gaussian_filter(relevance, 0.5)
    peaks = (smooth == ndimage.maximum_filter(smooth, 3))[among]
    cells, nearest, taken = np.argwhere(among), np.full(among.sum(), np.inf), list[int]()
    for index in np.argsort(-(smooth[among] + peaks), kind="stable").tolist():
        if len(taken) < most and nearest[index] > (1 if peaks[index] else max(spacing, 1)):
            taken.append(index)
            nearest = np.minimum(nearest, np.hypot(*(cells - cells[index]).T))
    return np.asarray(cells[taken, ::-1] + 0.5)


def _blobs(relevance: Floats, most: int) -> Floats:
    """The boxes of the largest blobs, at two levels. A point alone seldom brings out a large thing of many parts."""
    boxes = []
    for level in _BLOB_LEVELS:
        parts, count = ndimage.label(relevance > level)
        places, sizes = ndimage.find_objects(parts), np.bincount(parts.ravel(), minlength=count + 1)[1:]
        largest = (places[index] for index in np.argsort(-sizes, kind="stable")[:most] if sizes[index] > 2)
        boxes += [(columns.start, rows.start, columns.stop, rows.stop) for rows, columns in largest]
    return np.reshape(list(dict.fromkeys(boxes)), (-1, 4))


def _look_closer(
    encoders: Encoders, picture: Picture, relevance: Floats, likely: Sequence[Proposal], settings: Objects,
    *, crowded: bool,
) -> list[Proposal]:  # fmt: skip
    """More proposals, where enough of the map for several more objects is left over."""
    if not likely:
        return []
    grid = Grid(relevance[..., None], picture.frame)
    relevant, cell = relevance > 0.5, float(grid.cell.mean())
    width, size = np.median([(np.sqrt(each.patch.area / each.stretch), each.size) for each in likely], axis=0)
    explained = np.asarray(sum(grid.cover(each.patch) for each in likely)) > _UNEXPLAINED
    enough = 1 if crowded else max(_UNEXPLAINED * relevant.sum(), 2 * (size / cell) ** 2)
    if (relevant & ~ndimage.maximum_filter(explained, 3)).sum() < enough:
        return []
    points = _spaced(relevance, relevant & ~explained, width / cell / np.sqrt(2), settings.most_prompts) * grid.cell
    found = []
    for view, some in track(_views(points, _VIEW_OBJECTS * size, picture, settings), "Looking closer"):
        found += [each for each in _prompted(encoders, picture, view, some) if not _cut(each, view, picture)]
    return found


def _views(points: Floats, side: float, picture: Picture, settings: Objects) -> list[tuple[Ints, Floats]]:
    """Windows of this side, or larger ones if there would be too many, each with the points nearest its middle."""
    windows = np.array(tiles(picture.size_wh, round(side), 2 / _VIEW_OBJECTS))
    nearest = np.abs(points[:, None] - centres(windows)).sum(axis=2).argmin(axis=1)
    if len(used := np.unique(nearest)) > settings.most_views:
        return _views(points, side * settings.view_zoom, picture, settings)
    return [(windows[index], points[nearest == index]) for index in used]


def _cut(proposal: Proposal, view: Ints, picture: Picture) -> bool:
    """Whether a proposal runs into an edge of the view that is not the picture's own."""
    return bool(((np.abs(proposal.patch.xyxy - view) < 2) & (view != picture.frame)).any())
