"""Decides which of SAM's proposals are whole objects of the kind that a relevance map shows.

SAM offers an object, its parts and the ground around it. Each gets an *objectness*, which is a logit. The best proposal
of each object is kept, and it is taken as real if its objectness is near that of the best of all.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from deixis.arrays import Floats, Ints, Mask
from deixis.config import Objects
from deixis.detectors.instances.proposals import Proposal
from deixis.detectors.instances.table import ProposalTable
from deixis.geometry import intersection, sigmoid

_LEAST_CHANCE = 0.1  # A less likely candidate is not listed, even for a judge.
_BACKGROUND = 0.25  # This share of a picture is taken to be background, however crowded it is.


@dataclass(frozen=True)
class Judged:
    """One proposal for each object, likeliest first.

    Attributes:
        rows: Their rows in the table of proposals.
        chances: That there is such an object there.
        mask_quality: That the proposal is the whole of it and no more.
    """

    proposals: list[Proposal]
    rows: Ints
    chances: Floats
    mask_quality: Floats

    def only(self, some: Ints) -> "Judged":
        """Some of them, in this order, without those that are too unlikely to be listed."""
        some = some[self.chances[some] > _LEAST_CHANCE]
        return Judged([self.proposals[at] for at in some], self.rows[some], self.chances[some], self.mask_quality[some])

    @property
    def likely(self) -> list[Proposal]:
        """The proposals that are more likely real than false."""
        return [each for each, chance in zip(self.proposals, self.chances, strict=True) if chance > 0.5]


@dataclass(frozen=True)
class Known:
    """What the user's examples tell of a class.

    Attributes:
        seeds: The examples that lie on this picture, which are known to be objects.
        forms: For every example, what `forms_of` gives.
        likeness: Gives the cosine between each proposal's mean look and the class's. A part lacks some of that look.
    """

    seeds: Sequence[Proposal]
    forms: Floats
    likeness: Callable[[ProposalTable], Floats | float] = lambda _: 0.0


def forms_of(found: Sequence[Proposal]) -> Floats:
    """Each proposal's size, stretch and solidity, scaled so that a step of one is about as telling in each."""
    return np.log([(p.patch.area, p.stretch**2, p.solidity**4) for p in found]).reshape(-1, 3)


def background(relevance: Floats) -> float:
    """The relevance of the ground between the objects. A crowd raises it."""
    return float(np.quantile(relevance, _BACKGROUND))


def judge(table: ProposalTable, relevance: Floats, settings: Objects, known: Known | None = None) -> Judged:
    """Choose the objects among some proposals, of which the first are the seeds.

    Args:
        relevance: For each cell of the grid, as a share of the peak.
    """
    drawn = np.arange(len(table.areas)) < len(known.seeds if known else ())
    extent = settings.extent * np.log(table.areas) - settings.grouping * table.grouping
    objectness = _among_peers(table, _alone(table, relevance, settings, known) + extent, settings, drawn)
    kept = table.one_each(np.where(drawn, np.inf, objectness))
    reality = (objectness - extent)[kept]  # Those that are kept lie apart, so none has to outrank its own parts.
    lead = np.where(drawn[kept], np.inf, reality - _threshold(reality[~drawn[kept]], relevance, settings))
    chances = sigmoid((lead - settings.shadow * _shadowing(table, kept, lead)) / settings.temperature)
    order = np.argsort(-chances, kind="stable")[: np.count_nonzero(chances > _LEAST_CHANCE)]
    mask_quality = _agreement(table, objectness, kept[order])
    if not known:  # The best of a poor lot may have no rival, so its own objectness counts too.
        mask_quality *= sigmoid(reality[order] - settings.reliable)
    return Judged([table.proposals[index] for index in kept[order]], kept[order], chances[order], np.sqrt(mask_quality))


def _alone(table: ProposalTable, relevance: Floats, settings: Objects, known: Known | None) -> Floats:
    """How much each proposal is like an object of the class, whatever the others are."""
    objectness = (
        settings.inside * (table.under @ relevance.ravel()) - settings.around * (table.around @ relevance.ravel())
        + settings.quality * table.quality + settings.edge * table.edge + settings.area * np.log(table.areas)
        + settings.evenness * np.linalg.norm(table.looks, axis=1) + settings.solidity * table.solidity
        - settings.shade * table.shade
    )  # fmt: skip
    if known:
        objectness -= np.abs(forms_of(table.proposals)[:, None] - known.forms).sum(axis=2).min(axis=1)
        objectness += 0 if known.seeds else settings.example_look * known.likeness(table)
    return np.asarray(objectness)


def _among_peers(table: ProposalTable, objectness: Floats, settings: Objects, drawn: Mask) -> Floats:
    """Objects of one kind resemble each other. A proposal gains from a similar one, and loses if unlike the best."""
    as_good = np.exp(np.minimum(objectness - objectness[:, None], 0) / 2)
    objectness = objectness + settings.similarity * (table.similarity * as_good).max(axis=1)
    references = np.flatnonzero(drawn) if drawn.any() else table.one_each(objectness)
    unlike = settings.other_size * np.abs(np.log(table.areas[:, None] / table.areas[references]))
    unlike += settings.other_look * (1 - table.likeness[:, references])
    return np.asarray(objectness + np.log(np.exp(-unlike) @ softmax(objectness[references] * (not drawn.any()))))


def _threshold(objectness: Floats, relevance: Floats, settings: Objects) -> float:
    """The objectness at which a proposal is as likely false as real.

    It lies a little under the best. The best of many stands further above the rest than the best of a few, so the
    threshold sinks with the number of those near the best, and with the share of the picture that is relevant.
    """
    if not len(objectness):
        return 0.0
    leaders = sigmoid((objectness - objectness.max() + settings.gap) / settings.temperature + 1).sum()
    relevant = np.mean(relevance > (1 + background(relevance)) / 2)
    return float(objectness.max() - settings.gap - np.log(leaders) - settings.coverage * relevant)


def _shadowing(table: ProposalTable, kept: Ints, lead: Floats) -> Floats:
    """How much darker each is than a better object whose box it reaches into, and whose shadow it may be."""
    boxes, shade = table.boxes[kept], table.shade[kept]
    beside = (intersection(boxes[:, None], boxes) > 0) & (lead > np.maximum(lead[:, None], 0))
    return np.asarray((np.maximum(shade[:, None] - shade, 0) * beside).max(axis=1))


def _agreement(table: ProposalTable, objectness: Floats, kept: Ints) -> Floats:
    """Of the proposals for each object, weighted by their objectness, the share that agree with the kept one."""
    shared, ours = table.shared[kept], table.areas[kept, None]
    offered = np.exp(np.minimum(objectness - objectness[kept, None], 0)) * table.of_one_object(kept)
    return np.asarray((offered * (shared > (ours + table.areas - shared) / 2)).sum(axis=1) / offered.sum(axis=1))
