"""Which names a verdict holds for.

That something is a yacht says that it is a ship, and that it is no ship says that it is no yacht. Neither holds the
other way round.
"""

from functools import cache

from deixis.objects.verdicts import LeastScore, OnObject, OnPoint, Verdict
from deixis.vocabulary.nouns import MEANINGS, PARTICULAR, key, words_of

_EVERYDAY_SYNONYMS = {"car", "vehicle"}  # One is wider than the other, but people use them for the same things.


@cache
def is_kind_of(narrow: str, wide: str) -> bool:
    """Whether everything that one name means is also meant by another."""
    words = words_of(narrow)
    endings = [key(" ".join(words[start:])) for start in range(len(words))]
    head, wider = next((ending for ending in endings if ending in MEANINGS), None), key(wide)
    if wider == key(narrow) or wider == head or (head is None and wider in endings):
        return True
    if head is None or wider not in MEANINGS or wider in PARTICULAR:
        return False
    return MEANINGS[head] <= MEANINGS[wider]


def holds_for(verdict: Verdict, label: str) -> bool:
    """Whether a verdict says anything about the objects of a class."""
    if isinstance(verdict, LeastScore):  # Scores under one name say nothing of those under another.
        return key(verdict.noun) == key(label)
    if not isinstance(verdict, OnObject | OnPoint):
        return is_kind_of(label, verdict.noun)
    if {key(verdict.noun), key(label)} == _EVERYDAY_SYNONYMS:
        return True
    says_yes = verdict.on if isinstance(verdict, OnPoint) else verdict.action != "drop"
    return is_kind_of(verdict.noun, label) if says_yes else is_kind_of(label, verdict.noun)
