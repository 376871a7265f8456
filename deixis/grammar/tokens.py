"""A phrase as a list of plain words: case, hyphens, run-together directions and slips undone."""

import re
import unicodedata
from functools import lru_cache

from deixis.grammar import lexicon
from deixis.program.units import SPELLINGS
from deixis.vocabulary.nouns import FOUND_IN, KNOWN_NOUNS, VAGUE, WORN, is_person, singular
from deixis.vocabulary.spelling import one_slip

_SIDE = "left|right|top|bottom|upper|lower|north|south|east|west|center|centre|middle|front|back|rear|outer|fore|hind"
_JOINED = re.compile(rf"({_SIDE})(?:ern)?(?:(left|right|east|west)(?:ern)?)?(most)?")
_SHORT = {"nw": "northwest", "ne": "northeast", "sw": "southwest", "se": "southeast", "&": "and", "btw": "between"}
_KEYWORDS = sorted(
    word
    for word in {
        *lexicon.SIDES, *lexicon.SUPERLATIVES, *lexicon.ORDINALS, *lexicon.ATTRIBUTES,
        *(f"{side}most" for side in ("left", "right", "top", "bottom", "northern", "southern", "eastern", "western")),
        *("between", "inside", "beside", "above", "below", "behind", "except", "image", "located", "segment"),
        *("from", "near", "every", "containing", "adjacent", "northwest", "northeast", "southwest", "southeast"),
    }
    if len(word) >= 4
)  # fmt: skip
_REAL = frozenset().union(
    lexicon.CLOSED, lexicon.NOT_TYPOS, lexicon.ATTRIBUTES, lexicon.PLACE_NOUNS, lexicon.FRAMES, lexicon.REQUESTS,
    lexicon.PRONOUNS, lexicon.PARTITIVES, lexicon.RATE_WORDS, SPELLINGS,
    WORN, _KEYWORDS, ("oclock",), VAGUE, FOUND_IN, lexicon.POSES,
    " ".join((*KNOWN_NOUNS, *lexicon.RELATIONS)).split(),
)  # fmt: skip
# Short words have too many real neighbours to repair, bar these few, which carry the meaning.
_SHORT_KEYWORDS = ("left", "from", "near", "west", "east")
_SWAPS = {
    "teh": "the", "hte": "the", "tpo": "top", "nto": "not", "lft": "left", "rt": "right", "frm": "from",
    "blk": "black", "wht": "white", "dk": "dark", "drk": "dark", "inbetween": "between",
    "wit": "with", "ontop": "atop",
}  # fmt: skip
_JOINERS = frozenset({*lexicon.SIDES, *lexicon.COLOURS, "side", "color", "colour"} - {"up", "down", "fore", "mid"})


@lru_cache(maxsize=4096)
def _repaired(word: str) -> str:
    if word in _SWAPS:
        return _SWAPS[word]
    if len(word) < 4 or word in _REAL or singular(word) in _REAL:
        return word
    for keyword in _KEYWORDS:
        rearranged = sorted(word) == sorted(keyword)
        safe = (
            len(keyword) > 5
            or keyword in ("left", "right")
            or rearranged
            or (len(word) != len(keyword) and (len(keyword) > 4 or keyword in _SHORT_KEYWORDS))
        )
        if safe and one_slip(word, keyword):
            return keyword
    return word


@lru_cache(maxsize=4096)
def _parted(word: str) -> tuple[str, ...]:
    """The words of one that has lost a space: "topleft", "blueshirt", "manin". A greenhouse stays whole."""
    if joined := _JOINED.fullmatch(word):
        return tuple(part for part in joined.groups() if part)
    for at in range(3, len(word) - 1) if word not in _REAL and len(word) < 20 else ():
        one, other = word[:at], word[at:]
        if (
            (one in _JOINERS and (other in _JOINERS or (one in lexicon.COLOURS and singular(other) in WORN)))
            or (is_person(one) and other in ("in", "on"))
            or any(side in ("left", "right") and rest in KNOWN_NOUNS for side, rest in ((one, other), (other, one)))
        ):
            return one, other
    return (word,)


def tokenize(text: str) -> list[str]:
    """Words, numbers and punctuation, in order."""
    text = unicodedata.normalize("NFKC", text).casefold().replace("\u2019", "'")
    text = re.sub(r"\b(ca)nnot\b|\b(\w+)n'?t\b(?<=n't)|\b(is|are|does|do)nt\b", r"\1\2\3 not", text)
    text = re.sub(r"\b(that|which|what|where|who|it|there) ?'s\b|\b(that|what|where)s\b", r"\1\2 is", text)
    text = re.sub(r"(?<=\d),(?=\d{3}\b)", "", text).replace("%", " percent ").replace("^2", "2").replace("sq.", "sq ")
    text = re.sub(
        r"(?<=\d)(?!(?:st|nd|rd|th)\b)(?=[a-z]{1,10}2?\b)|(?<![\w.])(?=\.\d)",
        lambda at: " 0" if text[at.end()] == "." else " ",
        text,
    )
    text = re.sub(r"/ ?(?=(?:k?m2|ha|hectare|acre|sq|ft2|px|pixel))", " per ", text)
    text = re.sub(r"\bw/ ?", "with ", text)
    text = re.sub(r"\b(tank|t)[ -]{1,3}(top|shirts?)\b", r"\1\2", text)
    text = re.sub(r"\bo[' ]{0,3}clock\b", "oclock", text).replace("#", " number ")
    text = re.sub(r"\bclose[st](?= to (?:us|me|you|(?:the )?camera)\b)", "closest", text)
    tokens: list[str] = []
    for word in re.findall(r"\d+(?:\.\d+)?(?:st|nd|rd|th)?\b|[^\W_]+|' ?s\b|[,.;:!?()&]", text):
        word = "'s" if word[0] == "'" else _repaired(_SHORT.get(word, word))
        tokens += _parted(word)
    return tokens
