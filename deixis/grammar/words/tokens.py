"""A phrase as a list of plain words: case, hyphens, run-together directions and slips undone."""

import html
import re
import unicodedata
from functools import lru_cache

from deixis.grammar.words import lexicon
from deixis.grammar.words.numbers import NUMBER_WORDS, plain_digits, with_digits
from deixis.program.units import SPELLINGS
from deixis.vocabulary.nouns import FOUND_IN, KNOWN_NOUNS, VAGUE, WORN, is_person, singular
from deixis.vocabulary.spelling import is_english, one_slip

_SIDE = "left|right|top|bottom|upper|lower|north|south|east|west|center|centre|middle|front|back|rear|outer|fore|hind"
_JOINED = re.compile(rf"({_SIDE})(?:ern)?(?:(left|right|east|west)(?:ern)?)?(most)?")
_SHORT = {"nw": "northwest", "ne": "northeast", "sw": "southwest", "se": "southeast", "&": "and", "btw": "between"}
_SHORT |= {"u": "you", "pls": "please", "plz": "please", "thx": "thanks", "col": "column", "cols": "columns"}
_MARKUP = re.compile(
    r"</?[A-Za-z][\w-]*(?:\s+[\w-]+=[^<>]*)?\s*/?>|<\|[^<>]*\|>|<!--[^<>]*-->|\[/?[A-Z]+\]|\(?https?://[^\s)]+\)?|\\[a-z]+(?=\{)"
)
_SIGNS = {">": "over", "<": "under", ">=": "at least", "\u2265": "at least", "<=": "at most", "\u2264": "at most"}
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
    lexicon.CLOSED, NUMBER_WORDS, lexicon.ATTRIBUTES, lexicon.PLACE_NOUNS, lexicon.FRAMES, lexicon.REQUESTS,
    lexicon.PRONOUNS, lexicon.PARTITIVES, lexicon.RATE_WORDS, SPELLINGS,
    WORN, _KEYWORDS, ("oclock",), VAGUE, FOUND_IN, lexicon.POSES,
    " ".join((*KNOWN_NOUNS, *lexicon.RELATIONS)).split(),
)  # fmt: skip
# Short words have too many real neighbours to repair, bar these few, which carry the meaning.
_SHORT_KEYWORDS = ("left", "from", "near", "west", "east")
_SWAPS = {
    "teh": "the", "hte": "the", "tpo": "top", "nto": "not", "lft": "left", "rt": "right", "frm": "from",
    "blk": "black", "wht": "white", "dk": "dark", "drk": "dark", "inbetween": "between",
    "ontop": "atop",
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
            return word if is_english(word) else keyword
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
            return (word,) if is_english(word) else (one, other)
    return (word,)


def _without_markup(text: str, warnings: list[str]) -> str:
    """The text without the tags, links and chat markers that come with pasting."""
    bare, count = _MARKUP.subn(" ", html.unescape(text))
    if not any(character.isalnum() for character in bare):
        return text
    if count:
        warnings.append("The phrase holds markup, which was ignored.")
    return bare


def tokenize(text: str, warnings: list[str] | None = None) -> list[str]:
    """Words, numbers and punctuation, in order. Each repair adds a sentence to `warnings`."""
    warnings = [] if warnings is None else warnings
    text = re.sub(r"(?<=\d)(?=[\u00bc-\u00be])", " ", _without_markup(text, warnings))
    text = plain_digits(unicodedata.normalize("NFKC", text).casefold().replace("\u2019", "'"), warnings)
    text = re.sub(r"(>=|<=|[<>\u2264\u2265]) ?(?=\.?\d)", lambda sign: f" {_SIGNS[sign[1]]} ", text)
    text = re.sub(r" -- | ?\u2014 ?", " , ", text)
    text = re.sub(r"[\r\n]+(?=.)", " ; ", text.strip())
    text = re.sub(r"\b(ca)nnot\b|\b(\w+)n'?t\b(?<=n't)|\b(is|are|does|do)nt\b", r"\1\2\3 not", text)
    text = re.sub(r"\b(that|which|what|where|who|it|there) ?'s\b|\b(that|what|where)s\b", r"\1\2 is", text)
    text = text.replace("%", " percent ").replace("^2", "2").replace("sq.", "sq ")
    text = re.sub(
        r"(?<=\d)(?!(?:st|nd|rd|th)\b)(?=[a-z]{1,10}2?\b)|(?<![\w.])(?=\.\d)",
        lambda at: " 0" if text[at.end()] == "." else " ",
        text,
    )
    text = re.sub(r"/ ?(?=(?:k?m2|ha|hectare|acre|sq|ft2|px|pixel))", " per ", text)
    text = re.sub(r"\bw/ ?", "with ", re.sub(r"\bw/o(?:ut)?\b", "without", text).replace("and/or", "or"))
    text = re.sub(r"(?<=[a-z]{2}s) ?[/|+] ?(?=[a-z]{3})", " and ", text)  # "cars/trucks"
    text = re.sub(r"\b(tank|t)[ -]{1,3}(top|shirts?)\b", r"\1\2", text)
    text = re.sub(r"\bo[' ]{0,3}clock\b", "oclock", text).replace("#", " number ")
    text = re.sub(r"\bclose[st](?= to (?:us|me|you|(?:the )?camera)\b)", "closest", text)
    tokens: list[str] = []
    for word in re.findall(r"\d+(?:\.\d+)?(?:st|nd|rd|th)?\b|[^\W_]+|' ?s\b|[,.;:!?()&]", text):
        meant = ("'s",) if word[0] == "'" else _parted(_repaired(word := _SHORT.get(word, word)))
        if meant[0] != "'s" and meant != (word,) and not _JOINED.fullmatch(word):
            warnings.append(f'"{word}" was read as "{" ".join(meant)}".')
        tokens += meant
    return with_digits(tokens)
