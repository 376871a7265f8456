"""Which words of a noun phrase say what state a thing is in, and not what kind of thing it is."""

from deixis.vocabulary.dates import STATES
from deixis.vocabulary.nouns import MEANINGS, key
from deixis.vocabulary.spelling import is_english

CHANGES = frozenset([*STATES, *"newly changed recent recently appeared since loss".split()])
"""Words that compare two dates, which one image cannot."""

_STATES = frozenset(
    "broken fallen frozen sunken burnt derelict overgrown unused disused vacant illegal private public residential "
    "commercial industrial military civilian electric modern historic foreign native deciduous evergreen "
    "coniferous non".split()
)
_PURPOSES = frozenset(
    "fishing sailing shipping parking swimming cooling landing loading playing running racing training mining housing "
    "building boarding dining sleeping rowing bowling skating grazing holding settling wading driving lighting".split()
)


def _describes(word: str) -> bool:
    """Whether it is a participle, or has the "-ness" or the "-est" of an adjective."""
    if word in _STATES or word in CHANGES:
        return True
    if key(word) in MEANINGS or word in _PURPOSES or len(word) < 3:
        return False
    participle = len(word) > 4 and word.endswith(("ed", "ing", "ous", "able", "less")) and not word.endswith("eed")
    base = word[:-1] + "i" if word.endswith("y") else word
    return participle or is_english(f"{base}ness") or (is_english(f"{base}est") and is_english(f"{base}er"))


def describing_words(noun: str) -> list[str]:
    """The "dead" of "dead tree". The "cargo" of "cargo ship" is not one, and nor is any word of a known noun."""
    words = noun.split()
    head = next((at for at in range(len(words)) if key(" ".join(words[at:])) in MEANINGS), len(words) - 1)
    return [word for word in words[:head] if _describes(word)]
