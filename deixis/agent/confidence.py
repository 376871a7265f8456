"""The one formula for the chance that an answer is right."""

from collections.abc import Sequence

from deixis.agent.plan import Plan
from deixis.config import Agent

_MOST_UNUSED, _MOST_DESCRIPTIVE = 4, 10  # More words than these lower it no further.


def confidence(stability: float, plan: Plan, unused: Sequence[str], settings: Agent) -> float:
    """Multiply how firmly the program chose by how much of the phrase the program still says."""
    understood = settings.unused_word ** min(len(unused), _MOST_UNUSED)
    understood *= settings.descriptive_word ** min(len(plan.descriptive), _MOST_DESCRIPTIVE)
    return stability * understood * settings.weaker_rung**plan.weakened
