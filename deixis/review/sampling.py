"""A count or an area that includes what the detector missed, from a judge's check of random cells.

Each cell has a known chance of being drawn, which is higher where more was found and is never zero. The judge sees a
cell with nothing marked in it. The estimate is the detector's total, corrected by a regression of what the judge saw on
what was found, and its variance is Hájek's for such a sample.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import shapely
from scipy.special import stdtrit

from deixis.arrays import Floats, Ints
from deixis.config import Judging
from deixis.config.agent import LEAST_CELLS
from deixis.errors import InputError
from deixis.geometry import areas, centres
from deixis.imagery.patch import Patch, joined
from deixis.imagery.picture import Picture
from deixis.notices import warn
from deixis.review import replies
from deixis.review.content import SheetContent
from deixis.review.planning import counts_in, grid_of, widest_view
from deixis.review.sheet import Sheet
from deixis.trace.stored import Estimate

_LEAST_SIDE = 48  # Pixels.
_POINTS = 16  # In a cell whose area is sampled. Half lie on what was found.


@dataclass(frozen=True)
class SurveySite:
    """One image of a survey, with what was found on it, in the pixels of its picture.

    Attributes:
        picture: Reads it. That is only done if one of its cells is drawn.
        patches: The outlines of what was found. Only an area needs them.
        region: The polygon that counts, if that is not the whole picture.
        pixel: What one pixel adds to an area, in the answer's unit.
    """

    size_wh: tuple[int, int]
    picture: Callable[[], Picture]
    boxes: Floats
    patches: Sequence[Patch] = ()
    region: Any = None
    pixel: float = 1.0


@dataclass(frozen=True)
class SurveyCell:
    """A window of a site, the amount that was found in it, and its chance of being drawn."""

    site: SurveySite
    window: Ints
    found: float
    chance: float


class Survey:
    """One sample. Its sheets are answered one after another, and it then gives the estimate.

    Args:
        area: Estimate the area that the noun covers, and not the number of its objects.
    """

    def __init__(
        self, sites: Sequence[SurveySite], noun: str, size: int, seed: int, settings: Judging, *, area: bool
    ) -> None:
        self._noun, self._area, self._random = noun, area, np.random.default_rng(seed)
        side = _cell_side(sites, size, settings, area)
        cells = [(site, window, found) for site in sites for window, found in self._cells_of(site, side)]
        amounts = np.array([found for *_, found in cells])
        chances = _chances(np.sqrt(amounts + (amounts.mean() if amounts.any() else 1)), size)
        self._all = [SurveyCell(*cell, chance) for cell, chance in zip(cells, chances.tolist(), strict=True)]
        order = self._random.permutation(len(cells))  # Equal steps along the chances, laid end to end in this order.
        hits = np.diff(np.floor(np.append(0, np.cumsum(chances[order])) + self._random.random())) > 0
        self.cells = [self._all[index] for index in np.sort(order[hits]).tolist()]
        self._seen: list[tuple[SurveyCell, float]] = []
        self._done = 0
        self._asked: tuple[SheetContent, Floats] | None = None

    def _cells_of(self, site: SurveySite, side: float) -> Iterator[tuple[Ints, float]]:
        windows = grid_of(site.size_wh, side)
        if self._area:
            amounts = np.zeros(len(windows))
            for patch in site.patches:
                rows = np.flatnonzero(
                    ((windows[:, :2] < patch.xyxy[2:]) & (windows[:, 2:] > patch.xyxy[:2])).all(axis=1)
                )
                amounts[rows] += [part.area * site.pixel if (part := patch.cut(windows[row])) else 0 for row in rows]
        else:
            amounts = counts_in(windows, centres(site.boxes))
        inside = np.ones(len(windows), bool)
        if site.region is not None:
            inside = shapely.area(shapely.intersection(shapely.box(*windows.T), site.region)) > 0
        return zip(windows[inside], amounts[inside].tolist(), strict=True)

    @property
    def left(self) -> int:
        """How many cells are still to be checked."""
        return len(self.cells) - self._done

    def next_sheet(self) -> SheetContent | None:
        """What to ask about the next cell, or None when all have been checked."""
        if self._asked is None and self.left:
            cell = self.cells[self._done]
            picture = cell.site.picture()
            points, weights = self._points_in(cell, picture) if self._area else (np.empty((0, 2)), np.empty(0))
            kind: Any = "points" if self._area else "gaps"
            self._asked = SheetContent(kind, self._noun, picture, cell.window, points=points), weights
            if self._area and not len(points):  # The image has no data there.
                self.take([])
                return self.next_sheet()
        return self._asked and self._asked[0]

    def _points_in(self, cell: SurveyCell, picture: Picture) -> tuple[Floats, Floats]:
        """Random points on and off what was found, each with the area that it stands for."""
        window, site = cell.window, cell.site
        parts = list(filter(None, (patch.cut(window) for patch in site.patches)))
        xs, ys = np.meshgrid(np.arange(window[0], window[2]) + 0.5, np.arange(window[1], window[3]) + 0.5)
        found = joined(parts).within(window) if parts else np.zeros(xs.shape, bool)
        counts = np.ones(xs.shape, bool) if site.region is None else shapely.contains_xy(site.region, xs, ys)
        if (valid := picture.valid_in(window)) is not None:
            counts &= valid
        strata = [pixels for side in (found, ~found) if len(pixels := np.flatnonzero(side & counts))]
        each = _POINTS // max(len(strata), 1)
        drawn = [
            pixels[((np.arange(each) + self._random.random(each)) / each * len(pixels)).astype(int)]
            for pixels in strata
        ]
        weights = np.repeat([len(pixels) * site.pixel / each for pixels in strata], each)
        order = self._random.permutation(len(weights))  # So that a point's number does not say what was found there.
        at = np.concatenate([np.empty(0, int), *drawn])[order]
        return np.column_stack([xs.ravel()[at], ys.ravel()[at]]), weights[order]

    def take(self, reply: Any) -> float | None:
        """Take the reply to the sheet that was last given, and return the amount that it finds in its cell."""
        if self._asked is None:
            raise InputError("No cell of the sample is waiting for a reply; ask for the next sheet first.")
        (subject, weights), cell, amount = self._asked, self.cells[self._done], None
        if reply is not None and self._area:
            amount = float(weights[replies.indices(reply, subject)].sum())
        elif reply is not None:
            middles, region = centres(replies.boxes(reply, subject)), cell.site.region
            middles = middles[(middles < cell.window[2:]).all(axis=1)]
            amount = float(len(middles) if region is None else shapely.intersects_xy(region, *middles.T).sum())
        if amount is not None:
            self._seen.append((cell, amount))
        self._done, self._asked = self._done + 1, None
        return amount

    def run(self, answer: Callable[[Sheet], Any], told: Callable[[Sheet, float | None], None] | None = None) -> None:
        """Put every sheet to a judge, and tell a listener of each."""
        while subject := self.next_sheet():
            amount = self.take(answer(sheet := Sheet(subject)))
            if told:
                told(sheet, amount)

    def estimate(self) -> Estimate | None:
        """The total with its 95% interval, or None if the judge could tell too little."""
        seen, drawn = len(self._seen), len(self.cells)
        if seen < drawn:
            if seen < max(LEAST_CELLS, drawn / 2):
                warn(f"The judge could check only {seen} of the sample's {drawn} cells, so there is no estimate.")
                return None
            warn(
                f"The judge could not check {drawn - seen} of the sample's {drawn} cells. "
                "The estimate takes them to be like the rest."
            )
        true = np.array([amount for _, amount in self._seen])
        if not self._area and seen == len(self._all):
            return Estimate(value=true.sum(), low=true.sum(), high=true.sum())
        if seen < LEAST_CELLS:
            warn("The image has too few cells to sample, so there is no estimate.")
            return None
        cells = [cell for cell, _ in self._seen]
        chances = np.array([cell.chance for cell in cells]) * seen / drawn
        value, weights, errors, freedom = _regression(cells, true, chances, self._all)
        if self._area:  # Points see only a part of a cell, so doubt is left even about a cell that is sure to be drawn.
            least = np.mean([areas(cell.window * 1.0) * cell.site.pixel for cell in cells]) / _POINTS
        else:
            weights, least = weights * np.sqrt(1 - chances), 1.0
        below, above = _reaches(weights, errors, float(least), freedom)
        floor = 0.0 if self._area else float(true.sum())
        value = max(value, floor)
        return Estimate(value=_rounded(value), low=_rounded(max(value - below, floor)), high=_rounded(value + above))


def _regression(
    cells: Sequence[SurveyCell], true: Floats, chances: Floats, every: Sequence[SurveyCell]
) -> tuple[float, Floats, Floats, int]:
    """The total, the weight and the error of each checked cell in it, and the degrees of freedom that are left.

    A small sample only learns the detector's mean error, and a larger one how that grows with what was found.
    """
    found, total = np.array([cell.found for cell in cells]), sum(cell.found for cell in every)
    count = 2 if len(cells) >= 2 * LEAST_CELLS and np.ptp(found) else 1
    terms, missed = np.column_stack([np.ones(len(cells)), found])[:, :count], true - found
    inverse = np.linalg.inv(terms.T @ (terms / chances[:, None]))
    weights = terms @ inverse @ np.array([len(every), total])[:count] / chances
    leverage = np.einsum("ij,jk,ik->i", terms, inverse, terms) / chances
    errors = (missed - terms @ inverse @ (terms.T @ (missed / chances))) / np.sqrt(np.maximum(1 - leverage, 0.1))
    return total + float(weights @ missed), weights, errors, len(cells) - count


def _reaches(weights: Floats, errors: Floats, least: float, freedom: int) -> tuple[float, float]:
    """How far the interval reaches below and above the value.

    Misses come in clumps, so a sample that meets few of them is both too low and too sure. The interval is therefore
    widened on the side that the errors lean to, by Johnson's correction. Even if every cell was right, another sample
    might have met two errors of the `least` size.
    """
    terms, factor = weights * errors, float(stdtrit(freedom, 0.975))
    variance = float(np.square(terms).sum() + 2 * least**2 * np.square(weights).mean())
    lean = float(np.sum(terms**3)) / max(variance, 1e-12) * (2 * factor**2 + 1) / 6
    reach = factor * math.sqrt(variance)
    return reach + max(-lean, 0), reach + max(lean, 0)


def _rounded(value: float) -> float:
    return float(f"{value:.6g}")


def _cell_side(sites: Sequence[SurveySite], size: int, settings: Judging, area: bool) -> float:
    """A cell holds few enough objects to be checked in full. For an area, about half the cells are drawn."""
    ground = sum(math.prod(site.size_wh) if site.region is None else site.region.area for site in sites)
    boxes = np.vstack([site.boxes for site in sites])
    if area:
        return float(np.clip(math.sqrt(ground / size / 2), _LEAST_SIDE / 4, 1024))
    crowded = math.sqrt(ground * settings.cell_finds / max(len(boxes), 1))
    return max(min(crowded, widest_view(boxes, settings), 1024), _LEAST_SIDE)


def _chances(sizes: Floats, count: int) -> Floats:
    """Chances in proportion to some sizes that add up to a count, none of them above 1."""
    certain = np.full(len(sizes), count >= len(sizes))
    while not certain.all():
        chances = np.where(certain, 1.0, sizes * (count - certain.sum()) / sizes[~certain].sum())
        if (chances <= 1).all():
            return chances
        certain |= chances >= 1
    return np.ones(len(sizes))
