"""Decides which of SAM's regions are whole objects of the kind that a heat map shows.

SAM offers an object, its parts and the ground around it. A region has merit if it is hot while its surroundings are
not, if SAM is sure of it, and if it looks like one solid thing with an edge, and not like a shadow. Objects of one kind
in one picture resemble each other, so a region also gains from having a twin, and loses by being unlike the best ones.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from scipy.special import softmax

from deixis.arrays import Floats, Ints, Mask
from deixis.config import Objects
from deixis.detectors.islands import islands
from deixis.detectors.region_table import Table
from deixis.detectors.regions import Region
from deixis.detectors.rows import rows_among
from deixis.geometry import ramp, sigmoid
from deixis.imagery.patch import Patch

_SAME_OBJECT = 0.5  # Two that share this much of the smaller one are an object and its part.
_TAKEN = 0.25  # A region is no object if better ones have this much of it.
_TWIN_WIDTH = 0.3  # Twins differ by about this much in the logarithms of their areas and of their stretches.
_REFERENCES = 5
_LEAST_CHANCE = 0.1
_RULED_OUT = 50.0  # No region can make up for the loss of this much merit.
_NEAR_BEST = 3.0  # A region with no less merit than this under the best is one of the leaders.
_HEIGHTS = np.linspace(0.2, 0.8, 6)  # A faint object and a clear one have their shores at different heats.
_WELL_FITTING = 0.9  # The quantile of the fits that may stand in for a good one.


@dataclass(frozen=True)
class Judged:
    """One region for each object, likeliest first.

    Attributes:
        chances: That there is such an object there.
        soundness: That the region is the whole of it and no more, and not one of the others that SAM offered for it.
        in_rows: Whether larger regions were taken for rows, and gave way to their members.
    """

    regions: list[Region]
    chances: Floats
    soundness: Floats
    in_rows: bool = False

    @property
    def likely(self) -> list[Region]:
        """The regions that are more likely real than false."""
        return [region for region, chance in zip(self.regions, self.chances, strict=True) if chance > 0.5]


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


def judge(
    table: Table, heat: Floats, settings: Objects, known: Known | None = None, *, crowded: bool = False
) -> Judged:
    """Choose the objects among some regions, of which the first are the seeds.

    Args:
        heat: For each cell of the grid, its heat as a share of the peak.
        crowded: Whether an earlier judging has found a crowd.
    """
    drawn = np.arange(len(table.regions)) < len(known.seeds if known else ())
    twins = _twins(table)

    def contest(suited: Objects, rows: Mask) -> tuple[Floats, Ints, Floats]:
        """Every region's merit, the best region of each object, and how far each of those is over the bar."""
        merit = _merit(table, heat, twins, suited, known, drawn, rows)
        kept = np.array(_one_each(table, np.where(drawn, np.inf, merit)))
        reality = merit[kept] - suited.whole_weight * np.log(table.areas[kept])  # Those that are kept lie apart.
        return merit, kept, reality - _bar(reality[~drawn[kept]], heat, suited)

    rows = np.zeros_like(drawn)
    merit, kept, lead = contest(_suited(settings, known, crowded), rows)
    if not known:  # Examples show how far one object extends. Without them, the picture must.
        if (rows := rows_among(table, twins, kept[lead > 0])).any():
            merit, kept, lead = contest(_suited(settings, known, crowded=True), rows)
        else:
            lead -= settings.misfit_weight * _misfit(table, heat, kept, lead, settings.least_fit)
    chances = np.where(drawn[kept], 1.0, sigmoid(lead / settings.merit_softness))
    order = np.argsort(-chances, kind="stable")[: np.count_nonzero(chances > _LEAST_CHANCE)]
    chosen = kept[order].tolist()
    soundness = _agreement(table, merit, chosen)
    if not known:  # The best of a poor lot may have no rival, so its own merit counts too.
        soundness = np.sqrt(soundness) * sigmoid((merit[chosen] - settings.sound_merit) / (2 * settings.merit_softness))
    return Judged([table.regions[index] for index in chosen], chances[order], soundness, bool(rows.any()))


def _suited(settings: Objects, known: Known | None, crowded: bool) -> Objects:
    """The settings as they apply with examples, and in a crowd."""
    changes: dict[str, float] = {}
    if known:  # The examples show how dark and how large the class is, and what shape it has.
        changes |= {"shade_weight": 0, "larger_weight": 0, "solidity_weight": 0}
        changes["other_size_weight"] = settings.example_size_weight
    if crowded:
        changes["merit_gap"] = settings.crowd_gap
    elif known and not known.seeds:  # A few unproven regions say less of the class's look than the examples' heat does.
        changes["other_look_weight"] = 0
    return settings.model_copy(update=changes)


def _merit(
    table: Table, heat: Floats, twins: Floats, settings: Objects, known: Known | None, drawn: Mask, rows: Mask
) -> Floats:
    """Each region's merit by itself, then beside its twins, and then beside the examples or the best regions."""
    inside, around = table.heat(heat)
    merit = (
        settings.heat_weight * inside - settings.surround_weight * around
        + settings.quality_weight * table.quality + settings.solidity_weight * table.solidity
        + settings.evenness_weight * table.evenness + settings.edge_weight * table.edge
        - settings.border_weight * table.border - settings.shade_weight * table.shade
        + settings.agreement_weight * np.log(table.agreeing)
        + (settings.area_weight + settings.whole_weight) * np.log(table.areas) - _RULED_OUT * rows
    )  # fmt: skip
    if known:
        unusual = np.abs(forms_of(table.regions)[:, None] - known.forms).sum(axis=2).min(axis=1)
        merit -= settings.example_form_weight * unusual
    merit = merit + settings.twin_weight * (twins * np.exp(np.minimum(merit - merit[:, None], 0) / 2)).max(axis=1)
    merit = _parts_before_blocks(table, merit, inside, twins)
    references = np.flatnonzero(drawn) if drawn.any() else np.array(_one_each(table, merit)[:_REFERENCES])
    larger = np.log(table.areas[:, None] / table.areas[references])
    unlike = settings.other_size_weight * np.abs(larger) + settings.larger_weight * np.maximum(larger, 0)
    unlike += settings.other_look_weight * (1 - table.looks @ table.looks[references].T)
    return np.asarray(merit + np.log(np.exp(-unlike) @ softmax(merit[references] * (not drawn.any()))))


def _one_each(table: Table, merit: Floats) -> list[int]:
    """The best region of each object, best first."""
    free, covered, kept = np.ones(len(merit), bool), np.zeros(len(merit)), []
    for index in np.argsort(-merit, kind="stable").tolist():
        if free[index]:
            kept.append(index)
            covered += table.shared[index]
            free &= (table.shared[index] < _SAME_OBJECT * table.areas[index]) & (covered < _TAKEN * table.areas)
    return kept


def _agreement(table: Table, merit: Floats, kept: list[int]) -> Floats:
    """Of the regions that SAM offered for each object, weighted by merit, the share that agree with the kept one."""
    shared, ours = table.shared[kept], table.areas[kept, None]
    offered = np.exp(np.minimum(merit - merit[kept, None], 0)) * (
        shared >= _SAME_OBJECT * np.minimum(ours, table.areas)
    )
    return np.asarray((offered * (shared > 0.5 * (ours + table.areas - shared))).sum(axis=1) / offered.sum(axis=1))


def _bar(merits: Floats, heat: Floats, settings: Objects) -> float:
    """The merit at which a region is as likely false as real.

    It lies a little under the best. The best of many stands further above the rest than the best of a few, so the bar
    sinks with the number of leaders, and with the share of the picture that is hot.
    """
    if not len(merits):
        return 0.0
    leaders = sigmoid((merits - merits.max() + _NEAR_BEST) / settings.merit_softness).sum()
    hot = np.mean(islands(heat, settings.hot) > 0)
    return float(merits.max() - settings.merit_gap - settings.leader_gap * np.log(leaders) - settings.cover_gap * hot)


def _misfit(table: Table, heat: Floats, kept: Ints, lead: Floats, least: float) -> Floats:
    """How far each kept region's best IoU with an island of heat falls short of `least`.

    Objects that touch share an island, and tiny ones cannot fill theirs. So if the regions over the bar all fit poorly,
    the better of them set the standard. A good fit earns nothing, as a mere lookalike has an island too.
    """
    fits = np.max([table.fit(islands(heat, height), kept) for height in _HEIGHTS], axis=0)
    standard = min(least, np.quantile(fits[lead >= min(0, lead.max())], _WELL_FITTING))
    return np.asarray(np.maximum(standard - fits, 0))


def _twins(table: Table) -> Floats:
    """From 0 to 1 for each pair: how nearly they are two separate objects of one size, shape and look."""
    differences = sum(np.log(each[:, None] / each) ** 2 for each in (table.areas, table.stretches))
    apart = table.shared < 0.15 * np.minimum(table.areas[:, None], table.areas)
    return np.asarray(np.exp(-differences / _TWIN_WIDTH**2) * ramp(table.looks @ table.looks.T, 0.5, 0.9) * apart)


def _parts_before_blocks(table: Table, merit: Floats, heat: Floats, twins: Floats) -> Floats:
    """Let crisp twins outrank a region that holds them both, such as the block that holds several courts.

    There must be a gap between them, because the two halves of one court are twins too.
    """
    crisp = ramp(table.quality, 0.7, 0.9) * ramp(table.solidity, 0.85, 0.95)
    raised = merit.copy()
    for whole in _one_each(table, merit):
        share = table.areas / table.areas[whole]
        inside = (table.shared[whole] > 0.85 * table.areas) & (share > 0.04) & (share < 0.55)
        parts = np.flatnonzero(inside & (heat > 0.9 * heat[whole]) & (crisp > 0))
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
