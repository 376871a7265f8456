"""Owns up to the words of a noun that a relevance map passes over, such as the "dead" of "dead tree"."""

import supervision as sv

from deixis.detectors import candidates
from deixis.notices import warn
from deixis.vocabulary.adjectives import describing_words


def doubt_adjectives(found: sv.Detections, noun: str) -> None:
    """Warn of such words, and give each find at most an even chance of being what was asked for."""
    if len(found) and (words := describing_words(noun)):
        warn(f'Deixis cannot tell "{" ".join(words)}" from the image, so what it found may not be a "{noun}".')
        found.data["mask_quality"] = candidates.mask_quality_of(found) / 2
