"""Which names a verdict holds for.

That something is a yacht says that it is a ship, and that it is no ship says that it is no yacht. Neither holds the
other way round.
"""

from functools import cache

from deixis.objects.verdicts import LeastScore, OnObject, OnPoint, Verdict
from deixis.vocabulary.dates import state_of, undated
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


def holds_for(verdict: Verdict, label: str, before: str | None = None) -> bool:
    """Whether a verdict says anything about the objects of a class.

    A new building is a building, and what is no building is no new one. But what is no new building may be an old
    one, and a removed building is not in the image at all.

    Args:
        before: The digest of the earlier image, if the query has one.
    """
    said, asked = verdict.before and state_of(verdict.noun), before and state_of(label)
    noun, label = undated(verdict.noun) if said else verdict.noun, undated(label) if asked else label
    placed = isinstance(verdict, OnObject | OnPoint)
    says_yes = (
        verdict.on if isinstance(verdict, OnPoint) else isinstance(verdict, OnObject) and verdict.action != "drop"
    )
    if said and asked:
        if (said, verdict.before) != (asked, before):
            return False
    elif (said or asked) and not (placed and says_yes == bool(said) and (said or asked) != "removed"):
        return False
    if isinstance(verdict, LeastScore):  # Scores under one name say nothing of those under another.
        return key(noun) == key(label)
    if placed and {key(noun), key(label)} == _EVERYDAY_SYNONYMS:
        return True
    return is_kind_of(noun, label) if says_yes else is_kind_of(label, noun)
