"""Decides which of SAM's regions are whole objects of the kind that a heat map shows.

SAM offers an object, its parts and the ground around it. A region has merit if it is hot while its surroundings are
not, if SAM is sure of it, and if it looks like one solid thing with an edge, and not like a shadow. Objects of one kind
in one picture resemble each other, so a region also gains from having a twin, and loses by being unlike the best ones.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from deixis.arrays import Floats, Ints, Mask
from deixis.config import Objects
from deixis.detectors.instances.blobs import islands, land
from deixis.detectors.instances.parts import parts_before_blocks, wholes_before_parts, without_scraps
from deixis.detectors.instances.proposals import Proposal
from deixis.detectors.instances.rows import rows_among
from deixis.detectors.instances.table import ProposalTable
from deixis.geometry import ramp, sigmoid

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
        mask_quality: That the region is the whole of it and no more, and not one of the others that SAM offered for it.
        in_rows: Whether larger regions were taken for rows, and gave way to their members.
    """

    regions: list[Proposal]
    chances: Floats
    mask_quality: Floats
    in_rows: bool = False

    @property
    def likely(self) -> list[Proposal]:
        """The regions that are more likely real than false."""
        return [region for region, chance in zip(self.regions, self.chances, strict=True) if chance > 0.5]


@dataclass(frozen=True)
class Known:
    """What the user's examples tell of a class.

    Attributes:
        seeds: The examples that lie on this picture, which are known to be objects.
        forms: For every example, what `forms_of` gives.
        likeness: Gives the cosine between each region's mean look and the class's. A part lacks some of that look.
    """

    seeds: Sequence[Proposal]
    forms: Floats
    likeness: Callable[[ProposalTable], Floats | float] = lambda _: 0.0


def forms_of(found: Sequence[Proposal]) -> Floats:
    """Each region's size, stretch and solidity, scaled so that a step of one is about as telling in each."""
    return np.array([(np.log(r.patch.area), 2 * np.log(r.stretch), 5 * r.solidity) for r in found]).reshape(-1, 3)


def judge(
    table: ProposalTable, heat: Floats, settings: Objects, known: Known | None = None, *, crowded: bool = False,
    clarity: Floats | None = None,
) -> Judged:  # fmt: skip
    """Choose the objects among some regions, of which the first are the seeds.

    Args:
        heat: For each cell of the grid, its heat as a share of the peak.
        crowded: Whether an earlier judging has found a crowd.
        clarity: For each cell, the chance of the noun against its best rival alone.
    """
    drawn = np.arange(len(table.regions)) < len(known.seeds if known else ())
    twins = _twins(table)

    def contest(suited: Objects, rows: Mask) -> tuple[Floats, Ints, Floats]:
        """Every region's merit, the best region of each object, and how far each of those is over the bar."""
        merit = _merit(table, heat, twins, suited, known, drawn, rows)
        kept = table.one_each(np.where(drawn, np.inf, merit))
        reality = merit[kept] - suited.whole_weight * np.log(table.areas[kept])  # Those that are kept lie apart.
        return merit, kept, reality - _bar(reality[~drawn[kept]], heat, suited)

    rows = np.zeros_like(drawn)
    merit, kept, lead = contest(_suited(settings, known, crowded), rows)
    if not known:  # Examples show how far one object extends. Without them, the picture must.
        if (rows := rows_among(table, twins, kept[lead > 0], settings)).any():
            merit, kept, lead = contest(_suited(settings, known, crowded=True, in_rows=True), rows)
        else:
            lead += settings.misfit_weight * _fit(table, heat, clarity, kept, lead, settings)
    lead = without_scraps(table, kept, np.where(drawn[kept], np.inf, lead), twins, settings)
    chances = sigmoid(lead / settings.merit_softness)
    order = np.argsort(-chances, kind="stable")[: np.count_nonzero(chances > _LEAST_CHANCE)]
    chosen = kept[order]
    mask_quality = _agreement(table, merit, chosen)
    if not known:  # The best of a poor lot may have no rival, so its own merit counts too.
        mask_quality = np.sqrt(mask_quality) * sigmoid(
            (merit[chosen] - settings.sound_merit) / (2 * settings.merit_softness)
        )
    return Judged([table.regions[index] for index in chosen], chances[order], mask_quality, bool(rows.any()))


def _suited(settings: Objects, known: Known | None, crowded: bool, in_rows: bool = False) -> Objects:
    """The settings as they apply with examples, in a crowd, and in rows."""
    changes: dict[str, float] = {}
    if crowded:
        changes["merit_gap"] = settings.crowd_gap
    if known:  # The examples show how dark and how large the class is, and what shape it has.
        changes |= {"shade_weight": 0, "larger_weight": 0, "solidity_weight": 0}
        changes["other_size_weight"] = settings.example_size_weight
    if in_rows or (known and known.seeds):  # One object of this picture shows the extent and the look of the others.
        changes |= {"hot_whole_gain": 0, "example_look_weight": 0}
    elif known:
        changes["merit_gap"] = settings.example_gap
        if not crowded:  # A few unproven regions say less of the class's look than the examples' heat does.
            changes["other_look_weight"] = 0
    return settings.model_copy(update=changes)


def _merit(
    table: ProposalTable, heat: Floats, twins: Floats, settings: Objects, known: Known | None, drawn: Mask, rows: Mask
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
        merit += settings.example_look_weight * known.likeness(table) - settings.example_form_weight * unusual
    merit = merit + settings.twin_weight * (twins * np.exp(np.minimum(merit - merit[:, None], 0) / 2)).max(axis=1)
    merit = parts_before_blocks(table, wholes_before_parts(table, merit, inside, settings), inside, twins)
    references = np.flatnonzero(drawn) if drawn.any() else table.one_each(merit)[:_REFERENCES]
    larger = np.log(table.areas[:, None] / table.areas[references])
    unlike = settings.other_size_weight * np.abs(larger) + settings.larger_weight * np.maximum(larger, 0)
    unlike += settings.other_look_weight * (1 - table.looks @ table.looks[references].T)
    return np.asarray(merit + np.log(np.exp(-unlike) @ softmax(merit[references] * (not drawn.any()))))


def _agreement(table: ProposalTable, merit: Floats, kept: Ints) -> Floats:
    """Of the regions that SAM offered for each object, weighted by merit, the share that agree with the kept one."""
    shared, ours = table.shared[kept], table.areas[kept, None]
    offered = np.exp(np.minimum(merit - merit[kept, None], 0)) * table.of_one_object(kept)
    return np.asarray((offered * (shared > 0.5 * (ours + table.areas - shared))).sum(axis=1) / offered.sum(axis=1))


def _bar(merits: Floats, heat: Floats, settings: Objects) -> float:
    """The merit at which a region is as likely false as real.

    It lies a little under the best. The best of many stands further above the rest than the best of a few, so the bar
    sinks with the number of leaders, and with the share of the picture that is hot.
    """
    if not len(merits):
        return 0.0
    leaders = sigmoid((merits - merits.max() + _NEAR_BEST) / settings.merit_softness).sum()
    hot = land(heat, settings.hot).mean()
    return float(merits.max() - settings.merit_gap - settings.leader_gap * np.log(leaders) - settings.cover_gap * hot)


def _fit(
    table: ProposalTable, heat: Floats, clarity: Floats | None, kept: Ints, lead: Floats, settings: Objects
) -> Floats:
    """How far each kept region's best IoU with an island of heat is over the standard, or under it.

    Objects that touch share an island, and tiny ones cannot fill theirs. So if the regions over the bar all fit poorly,
    the better of them set the standard. A mere lookalike has an island too, so a good fit counts only as far as the
    noun clearly beats its rivals there.
    """
    fits = np.max([table.fit(islands(heat, height), kept) for height in _HEIGHTS], axis=0)
    over = fits - min(settings.least_fit, np.quantile(fits[lead >= min(0, lead.max())], _WELL_FITTING))
    clear = 0 if clarity is None else ramp(table.heat(clarity)[0][kept], settings.unclear, settings.clear)
    return np.asarray(np.where(over < 0, over, over * clear))


def _twins(table: ProposalTable) -> Floats:
    """From 0 to 1 for each pair: how nearly they are two separate objects of one size, shape and look."""
    differences = sum(np.log(each[:, None] / each) ** 2 for each in (table.areas, table.stretches))
    alike = ramp(table.looks @ table.looks.T, 0.5, 0.9)
    return np.asarray(np.exp(-differences / _TWIN_WIDTH**2) * alike * table.apart)
