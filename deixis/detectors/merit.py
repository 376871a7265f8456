"""Decides which of SAM's regions are whole objects of the kind that a heat map shows.

SAM offers an object, its parts and the ground around it. A region has merit if it is hot while its surroundings are
not, if SAM is sure of it, and if it looks like one solid thing. Objects of one kind in one picture resemble each other,
so a region also gains from having a twin, and loses by being unlike the best ones.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np
from scipy.special import softmax

from deixis.arrays import Floats
from deixis.config import Objects
from deixis.detectors import regions
from deixis.detectors.regions import Region
from deixis.geometry import iou, ramp, sigmoid
from deixis.imagery.patch import Patch
from deixis.models.encoders import Grid, unit

_SAME_REGION = 0.85  # Two regions whose boxes have this IoU are one.
_SAME_OBJECT = 0.5  # Two that share this much of the smaller one are an object and its part.
_TAKEN = 0.25  # A region is no object if better ones have this much of it.
_TWIN_WIDTH = 0.3  # Twins differ by about this much in the logarithms of their areas and of their stretches.
_REFERENCES = 5
_LEAST_CHANCE = 0.1
_WIDEST_GAP = 8


@dataclass(frozen=True)
class Judged:
    """One region for each object, likeliest first.

    Attributes:
        chances: That there is such an object there.
        soundness: That the region is the whole of it and no more, and not one of the others that SAM offered for it.
    """

    regions: list[Region]
    chances: Floats
    soundness: Floats


@dataclass(frozen=True)
class _Table:
    """What is measured of each region, and of each pair."""

    regions: list[Region]
    areas: Floats
    stretches: Floats
    heat: Floats
    merit: Floats
    looks: Floats
    shared: Floats

    def one_each(self, merit: Floats) -> list[int]:
        """The best region of each object, best first."""
        free, covered, kept = np.ones(len(merit), bool), np.zeros(len(merit)), []
        for index in np.argsort(-merit, kind="stable").tolist():
            if free[index]:
                kept.append(index)
                covered += self.shared[index]
                free &= (self.shared[index] < _SAME_OBJECT * self.areas[index]) & (covered < _TAKEN * self.areas)
        return kept


@dataclass(frozen=True)
class Known:
    """What the user's examples tell of a class.

    Attributes:
        seeds: The examples that lie on this picture, which are known to be objects.
        forms: For every example, what `forms_of` gives.
    """

    seeds: Sequence[Region]
    forms: Floats


def forms_of(found: Sequence[Region]) -> Floats:
    """Each region's size, stretch and solidity, scaled so that a step of one is about as telling in each."""
    return np.array([(np.log(r.patch.area), 2 * np.log(r.stretch), 5 * r.solidity) for r in found]).reshape(-1, 3)


def judge(found: Sequence[Region], heat: Floats, grid: Grid, settings: Objects, known: Known | None = None) -> Judged:
    """Choose the objects among some regions.

    Args:
        heat: For each cell of the grid, its heat as a share of the peak.
    """
    seeds = known.seeds if known else ()
    if not found and not seeds:
        return Judged([], np.empty(0), np.empty(0))
    table = _measure(found, seeds, heat, grid, settings)
    drawn = np.arange(len(table.regions)) < len(seeds)
    if known:
        unusual = np.abs(forms_of(table.regions)[:, None] - known.forms).sum(axis=2).min(axis=1)
        table = replace(table, merit=table.merit - settings.example_form_weight * unusual)
    twins = _twins(table)
    merit = table.merit + settings.twin_weight * (
        twins * np.exp(np.minimum(table.merit - table.merit[:, None], 0) / 2)
    ).max(axis=1)
    merit = _parts_before_blocks(table, merit, twins)
    references = np.flatnonzero(drawn) if seeds else np.array(table.one_each(merit)[:_REFERENCES])
    size_weight = settings.example_size_weight if known else settings.other_size_weight
    unlike = size_weight * np.abs(np.log(table.areas[:, None] / table.areas[references]))
    unlike += settings.other_look_weight * (1 - table.looks @ table.looks[references].T)
    merit = merit + np.log(np.exp(-unlike) @ softmax(merit[references] * (not seeds)))
    kept = table.one_each(np.where(drawn, np.inf, merit))
    bar = _bar(merit[[index for index in kept if not drawn[index]]], settings)
    chances = np.where(drawn, 1.0, sigmoid((merit - bar) / settings.merit_softness))
    kept = [index for index in kept if chances[index] > _LEAST_CHANCE]
    return Judged([table.regions[index] for index in kept], chances[kept], _soundness(table, merit, kept))


def _soundness(table: _Table, merit: Floats, kept: list[int]) -> Floats:
    """Of the regions that SAM offered for each object, weighted by merit, the share that agree with the kept one."""
    shared, ours = table.shared[kept], table.areas[kept, None]
    offered = np.exp(np.minimum(merit - merit[kept, None], 0)) * (
        shared >= _SAME_OBJECT * np.minimum(ours, table.areas)
    )
    return np.asarray((offered * (shared > 0.5 * (ours + table.areas - shared))).sum(axis=1) / offered.sum(axis=1))


def _bar(merits: Floats, settings: Objects) -> float:
    """The merit at which a region is as likely false as real.

    It starts a little under the best, and sinks as far as the regions above it vary. Airplanes on an apron score
    alike and stand clear of all else, so it stays high. Trees come in every size and shade, so it goes lower.
    """
    if not len(merits):
        return 0.0
    bar = merits.max() - settings.merit_gap
    for _ in range(10):
        above = merits[merits > bar]
        reach = settings.merit_deviations * max(above.std(), 1)
        bar = min(bar, max(above.mean() - reach, merits.max() - _WIDEST_GAP))
    return float(bar)


def _measure(found: Sequence[Region], seeds: Sequence[Region], heat: Floats, grid: Grid, settings: Objects) -> _Table:
    surest = regions.distinct(list(found), np.array([each.quality + each.stability for each in found]), _SAME_REGION)
    distinct = [*seeds, *(found[index].filled() for index in surest)]
    boxes, every_box = regions.boxes_of(distinct), regions.boxes_of(list(found))
    inside, around, looks = (
        np.array(each) for each in zip(*(_under(r.patch, heat, grid) for r in distinct), strict=True)
    )
    areas, stretches, quality, solidity, border = np.array(
        [(r.patch.area, r.stretch, r.quality, r.solidity, _on_border(r.patch, grid)) for r in distinct]
    ).T
    agreeing = np.array([max((iou(box, every_box) > 0.8).sum(), 1) for box in boxes])  # Prompts that gave this region.
    merit = (
        settings.heat_weight * inside - settings.surround_weight * around
        + settings.quality_weight * quality + settings.solidity_weight * solidity
        + settings.evenness_weight * np.linalg.norm(looks, axis=1) - settings.border_weight * border
        + settings.agreement_weight * np.log(agreeing) + settings.area_weight * np.log(areas)
    )  # fmt: skip
    shared = np.diag(areas).astype(np.float32)
    for one, other in np.argwhere(np.triu(iou(boxes[:, None], boxes) > 0, 1)).tolist():
        shared[one, other] = shared[other, one] = distinct[one].patch.shared(distinct[other].patch)
    return _Table(distinct, areas, stretches, inside, merit, unit(looks), shared)


def _under(patch: Patch, heat: Floats, grid: Grid) -> tuple[float, float, Floats]:
    """The mean heat under a mask, the mean heat in a ring around it, and its mean look."""
    reach = max(1, round(patch.area**0.5 / 4 / grid.cell.mean()))
    place, cover = grid.cover_near(patch, reach)
    ring = np.maximum(cv2.dilate(cover, np.ones((2 * reach + 1,) * 2, np.uint8)) - 1.5 * cover, 0)
    cover, ring = cover / (cover.sum() + 1e-9), ring / (ring.sum() + 1e-9)
    return (
        float((heat[place] * cover).sum()),
        float((heat[place] * ring).sum()),
        np.tensordot(cover, grid.features[place], 2),
    )


def _on_border(patch: Patch, grid: Grid) -> float:
    """How much of its box's outline a mask shares with the frame. Ground runs off a picture; objects seldom do."""
    touches = np.abs(patch.xyxy - grid.window) < 3
    edges = [patch.mask[:, 0].sum(), patch.mask[0].sum(), patch.mask[:, -1].sum(), patch.mask[-1].sum()]
    return float(touches @ edges / (2 * sum(patch.mask.shape)))


def _twins(table: _Table) -> Floats:
    """From 0 to 1 for each pair: how nearly they are two separate objects of one size, shape and look."""
    differences = sum(np.log(each[:, None] / each) ** 2 for each in (table.areas, table.stretches))
    apart = table.shared < 0.15 * np.minimum(table.areas[:, None], table.areas)
    return np.asarray(np.exp(-differences / _TWIN_WIDTH**2) * ramp(table.looks @ table.looks.T, 0.5, 0.9) * apart)


def _parts_before_blocks(table: _Table, merit: Floats, twins: Floats) -> Floats:
    """Let crisp twins outrank a region that holds them both, such as the block that holds several courts.

    There must be a gap between them, because the two halves of one court are twins too.
    """
    crisp = np.array([ramp(each.quality, 0.7, 0.9) * ramp(each.solidity, 0.85, 0.95) for each in table.regions])
    raised = merit.copy()
    for whole in table.one_each(merit):
        share = table.areas / table.areas[whole]
        inside = (table.shared[whole] > 0.85 * table.areas) & (share > 0.04) & (share < 0.55)
        parts = np.flatnonzero(inside & (table.heat > 0.9 * table.heat[whole]) & (crisp > 0))
        pairs = twins[np.ix_(parts, parts)] * crisp[parts] * crisp[parts, None]
        for part, row in zip(parts, pairs, strict=True):
            halo = _widened(table.regions[part].patch)
            separate = (
                row[n]
                for n in np.argsort(-row)[:4]
                if halo.shared(table.regions[parts[n]].patch) < 0.01 * table.areas[part]
            )
            raised[part] = max(raised[part], min(merit[part] + 4 * next(separate, 0.0), merit[whole] + 0.3))
    return raised


def _widened(patch: Patch) -> Patch:
    reach = max(2, int(0.06 * patch.area**0.5))
    mask = cv2.dilate(np.pad(patch.mask, reach).astype(np.uint8), np.ones((2 * reach + 1,) * 2, np.uint8))
    return Patch(patch.x - reach, patch.y - reach, mask > 0)
