"""A text as words that remember how they were typed, so that names, ids and quoted values can be looked up."""

import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, replace

from deixis.grammar.words.numbers import plain_digits

_HYPHEN = "\u2010"  # Stands between digits, where it may be part of an id or a date, or mean "to".
_TOKEN = re.compile(
    rf"""(?<!\w)(?:'[^']*'|"[^"]*"|`[^`]*`)(?!\w)|'s\b|\d{{4}}{_HYPHEN}\d\d{_HYPHEN}\d\d\b"""
    r"|(?:(?<![\w)])-)?(?:\d+(?:\.\d+)?|(?<!\w)\.\d+)(?:(?:st|nd|rd|th|s)\b)?|[^\W\d]\w*"
    r"|[<>!=]=|<>|(?<!\S)-+(?!\S)|(?<=\w{4})\.(?=\s)|[^\s\w.'$€£-]"
)
_SAME = {
    "?": ",", ";": ",", ":": ",", "!": ",", ".": ",", "\u2014": ",", "--": ",", _HYPHEN: "to", "&": "and", "==": "=",
    "<>": "!=", "\u2260": "!=", "\u2265": ">=", "\u2264": "<=", "%": "percent", "pct": "percent", "#": "number",
    "num": "number", "avg": "average", "an": "a", "dist": "distance", "centre": "center", "btw": "between",
}  # fmt: skip
_IDLE = frozenset(
    "the please pls plz thanks kindly currently actually presently roughly approximately approx our my".split()
)
_SPELT_OUT = (
    (r"\b(is|are|was|were|do|does|did|has|have)n'?t\b", r"\1 not"),
    (r"\b(what|that|there|who|where)'s\b|\b(what)s\b", r"\1\2 is"),
    (r"\bthey're\b", "they are"),
    (r"\bit's\b", "it is"),
    (r"\bw/o(?:ut)?\b", "without"),
    (r"\bw/ ?", "with "),
    (r"\band/or\b", "or"),
    (r"\bno\. (?=of\b)", "number "),
    (r"\s+or not\W*$", ""),
    (r"\bper cent\b", "percent"),
    (r"\b(?:percent(?:age)?[- ]wise|in percentage terms)\b", "in percent"),
    (
        r"\bper unit (?:of )?(?=area|length)|\b(?:relative to|in proportion to) (?:its|their) (?=area|size|length)",
        "per ",
    ),
    (r"^([^']*s)' (?=[^']*$)", r"\1's "),
    (r"\^2", "2"),
    (r"^\W*(?:(?:a )?quick question|question|for (?:the|a|my|our) report)\b[:,]?", ""),
    (r"(?<![\w'])'?([4-9]0)'?s\b", r"19\1s"),
    *((rf"\b{name}ties\b", f"19{tens}0s") for tens, name in enumerate("for fif six seven eigh nine".split(), 4)),
    (r"(?<=\d)[-\u2013](?=\d)", _HYPHEN),
)


@dataclass(frozen=True)
class Word:
    """A word in lower case, with where it stands in the text, and whether "the" stood before it."""

    plain: str
    start: int
    stop: int
    definite: bool


@dataclass(frozen=True)
class Wording:
    """The words of a text. "The", "please" and the closing punctuation are not among them."""

    typed: str
    words: tuple[Word, ...]

    def __len__(self) -> int:
        return len(self.words)

    def __getitem__(self, at: int) -> str:
        return self.words[at].plain if 0 <= at < len(self.words) else ""

    def plain(self, start: int = 0, stop: int | None = None) -> list[str]:
        """Some of the words."""
        return [word.plain for word in self.words[start:stop]]

    def as_typed(self, start: int, stop: int) -> str:
        """Some of the words as they were typed, without the quotes around them."""
        typed = self.typed[self.words[start].start : self.words[stop - 1].stop].replace(_HYPHEN, "-")
        return typed[1:-1] if stop == start + 1 and self.is_quoted(start) else typed

    def is_quoted(self, at: int) -> bool:
        """Whether a word is a text in quotes."""
        return len(self[at]) > 1 and self[at][0] in "'\"`" and self[at] != "'s"

    def respelt(self, words: Mapping[int, str]) -> "Wording":
        """The text with the words at some places spelt otherwise."""
        typed = self.typed
        for at in sorted(words, reverse=True):
            typed = typed[: self.words[at].start] + words[at] + typed[self.words[at].stop :]
        return split(typed, [])

    def without(self, start: int, stop: int) -> "Wording":
        """The text with some words left out."""
        return replace(self, words=self.words[:start] + self.words[stop:])


def split(text: str, warnings: list[str]) -> Wording:
    """The words of a text. A number that could be read in two ways adds a warning."""
    typed = unicodedata.normalize("NFKC", text).translate(str.maketrans("\u2018\u2019\u201c\u201d", "''\"\""))
    for pattern, spelt in _SPELT_OUT:
        typed = re.sub(pattern, spelt, typed, flags=re.IGNORECASE)
    typed = re.sub(r"(?i)\bin ?\([\d,]+\)", lambda listed: listed[0].replace(",", " , "), typed)
    pieces = re.split(r"""((?<!\w)(?:'[^']*'|"[^"]*")(?!\w))""", typed)
    typed = "".join(piece if quoted % 2 else plain_digits(piece, warnings) for quoted, piece in enumerate(pieces))
    words: list[Word] = []
    last = ""
    for found in _TOKEN.finditer(typed):
        plain = _SAME.get(found[0].casefold(), found[0].casefold())
        if plain not in _IDLE and not (plain == "," and (not words or words[-1].plain == ",")):
            words.append(Word(plain, *found.span(), definite=last == "the"))
        last = plain
    return Wording(typed, tuple(words[: -1 if words and words[-1].plain == "," else None]))
