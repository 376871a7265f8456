"""The one formula for the chance that an answer is right."""

import math
from collections.abc import Mapping, Sequence

from deixis.agent.plan import Plan
from deixis.config import Agent
from deixis.objects.candidate import Candidate
from deixis.objects.pool import Pool

_MOST_UNUSED, _MOST_DESCRIPTIVE = 4, 10  # More words than these lower it no further.
DOUBTFUL = 0.3  # A candidate whose chance is within this of one half could go either way.


def confidence(stability: float, plan: Plan, unused: Sequence[str], settings: Agent) -> float:
    """Multiply how firmly the program chose by how much of the phrase the program still says."""
    understood = settings.unused_word ** min(len(unused), _MOST_UNUSED)
    understood *= settings.descriptive_word ** min(len(plan.descriptive), _MOST_DESCRIPTIVE)
    return stability * understood * settings.weaker_rung**plan.weakened


def in_doubt(chances: Mapping[int, float], pool: Pool) -> list[int]:
    """The candidates that could as well be in a group as not, unless the user gave them all."""
    if all(pool[id].traits.complete for id in chances):
        return []
    return [id for id, chance in chances.items() if abs(chance - 0.5) < DOUBTFUL]


def detection_chance(by_noun: Sequence[Sequence[Candidate]], chosen: Sequence[Candidate]) -> float:
    """The chance that each of a program's nouns is really there, and that the chosen objects are outlined rightly.

    A detector whose scores only rank says nothing of either. The doubt about its boxes is all in the stability.
    """
    there = (max((each.score for each in found if each.traits.gives_chances), default=1.0) for found in by_noun)
    return math.prod(there) * (sum(each.mask_quality for each in chosen) / len(chosen) if chosen else 1.0)
