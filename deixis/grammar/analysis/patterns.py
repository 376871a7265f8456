"""Rules written as patterns, and the parser that matches them.

In a pattern, `(a|b c)` is a choice, `[a|b]` is an optional one, and `cross~` is any form of a word. `<symbol>` is what
another rule reads, which the rule's function gets as an argument of that name, or of the one after a colon. A symbol
is read about the same subject, but `<@symbol>` about any. `$name` stands for a pattern that `define` has named.

Rules are tried in the order in which they are written, and the first reading of the whole text wins.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeAlias, TypeVar

from deixis.grammar.analysis.subjects import Names, Subject
from deixis.vocabulary.columns import stem

_MOST_READINGS = 6  # Of one symbol over the same words. It keeps the time polynomial.
Found: TypeAlias = tuple[Any, int]
"""A meaning, and where its words end."""
Reader: TypeAlias = Callable[[Names, int, Subject], Iterable[Found]]
Function = TypeVar("Function", bound=Callable[..., Any])


@dataclass(frozen=True)
class _Slot:
    symbol: str
    name: str
    any_subject: bool


_Sequence: TypeAlias = tuple["str | _Slot | list[_Sequence]", ...]
_rules: dict[str, list[tuple[str, Callable[..., Any]]]] = defaultdict(list)
_readers: dict[str, Reader] = {}
_defined: dict[str, str] = {}
_wordings: set[str] = set()


def define(**patterns: str) -> None:
    """Name some patterns."""
    _defined.update(patterns)


def rule(symbol: str, *patterns: str) -> Callable[[Function], Function]:
    """Make a function the meaning of some patterns. It gets the subject first, and returns None to turn them down."""

    def added(function: Function) -> Function:
        _rules[symbol] += [(pattern, function) for pattern in patterns]
        return function

    return added


def same(symbol: str, *patterns: str) -> None:
    """Add patterns that mean just what their one symbol does."""
    rule(symbol, *patterns)(lambda subject, **found: next(iter(found.values())))


def reader(symbol: str) -> Callable[[Reader], Reader]:
    """Make a function read a symbol from the words themselves."""
    return lambda function: _readers.setdefault(symbol, function)


def know(words: Iterable[str]) -> None:
    """Add to the vocabulary some words that only a reader reads."""
    _wordings.update(words)


def wordings(symbol: str, table: Mapping[str, Any]) -> None:
    """Make a symbol of some wordings, each of which has a meaning."""
    know(word for wording in table for word in wording.split())

    @reader(symbol)
    def read(names: Names, at: int, subject: Subject) -> Iterator[Found]:
        for _, stop in names.spans(5, at):
            if (wording := " ".join(names.text.plain(at, stop))) in table:
                yield table[wording], stop


@cache
def _literals() -> frozenset[str]:
    texts = [*_defined.values(), *(pattern for rules in _rules.values() for pattern, _ in rules)]
    return frozenset(re.findall(r"(?<![$\w])[a-z]+~?", re.sub(r"<[@\w:]+>", "", " ".join(texts))))


@cache
def vocabulary() -> frozenset[str]:
    """Every word that some rule knows."""
    verbs = [word[:-1] for word in _literals() if word.endswith("~")]
    forms = {base + ending for verb in verbs for base in (verb, verb[:-1]) for ending in ("", "s", "es", "ed", "ing")}
    return frozenset(_wordings | _literals() | {form for form in forms if is_verb(form)})


def is_verb(word: str) -> bool:
    """Whether a word is a form of one that some pattern writes with a tilde."""
    return stem(word) in _verb_stems()


@cache
def _verb_stems() -> frozenset[str]:
    return frozenset(stem(word[:-1]) for word in _literals() if word.endswith("~"))


@cache
def _compiled(pattern: str) -> _Sequence:
    return _choices(iter(re.findall(r"\\.|<[@\w:]+>|[][()|]|[^][()|\s]+", pattern)))[0]


def _choices(pieces: Iterator[str]) -> list[_Sequence]:
    choices: list[_Sequence] = [()]
    for piece in pieces:
        if piece in (")", "]"):
            return [*choices, ()] if piece == "]" else choices
        if piece == "|":
            choices.append(())
        elif piece in ("(", "["):
            choices[-1] += (_choices(pieces),)
        elif slot := re.fullmatch(r"<(@?)(\w+)(?::(\w+))?>", piece):
            choices[-1] += (_Slot(slot[2], slot[3] or slot[2], bool(slot[1])),)
        else:
            choices[-1] += _compiled(_defined[piece[1:]]) if piece[0] == "$" else (piece.removeprefix("\\"),)
    return choices


class Chart:
    """Reads symbols from one text, and remembers each reading.

    Attributes:
        reached: How many of the words some rule has got past.
        steps: How many more matches may be tried. When they run out, the text has no reading.
    """

    def __init__(self, names: Names, steps: int) -> None:
        self._names, self._words = names, [*names.text.plain(), ""]
        self._stems = [f"{stem(word)}~" for word in self._words]
        self._found: dict[tuple[str, int, Subject], list[Found]] = {}
        self.reached, self.steps = 0, steps

    def whole(self, symbol: str) -> Iterator[Any]:
        """The meanings that take in every word, the likeliest first."""
        readings = self._read(symbol, 0, Subject(""))
        return (meaning for meaning, stop in readings if stop == len(self._names.text) and self.steps > 0)

    def _read(self, symbol: str, at: int, subject: Subject) -> list[Found]:
        if (symbol, at, subject) not in self._found:
            found = self._found[symbol, at, subject] = []
            kept: Counter[int] = Counter()
            for meaning, stop in self._readings(symbol, at, subject):
                if meaning is not None and kept[stop] < _MOST_READINGS and (stop, meaning) not in _swapped(found):
                    found.append((meaning, stop))
                    kept[stop] += 1
        return self._found[symbol, at, subject]

    def _readings(self, symbol: str, at: int, subject: Subject) -> Iterator[Found]:
        if symbol in _readers:
            yield from _readers[symbol](self._names, at, subject)
        for pattern, function in _rules.get(symbol, ()):
            for arguments, stop in self._matches(_compiled(pattern), at, subject, {}):
                yield function(subject, **arguments), stop

    def _is_at(self, literal: str, at: int) -> bool:
        return self._words[at] == literal or (literal[-1] == "~" and self._stems[at] == _stemmed(literal))

    def _matches(self, items: _Sequence, at: int, subject: Subject, taken: dict[str, Any]) -> Iterator[Found]:
        self.steps -= 1
        if self.steps < 0:
            return
        if not items:
            self.reached = max(self.reached, at)
            yield taken, at
        elif isinstance(first := items[0], str):
            if self._is_at(first, at):
                yield from self._matches(items[1:], at + 1, subject, taken)
        elif isinstance(first, list):
            for choice in first:
                if not choice or not isinstance(choice[0], str) or self._is_at(choice[0], at):
                    yield from self._matches(choice + items[1:], at, subject, taken)
        else:
            for about in self._names.subjects if first.any_subject else [subject]:
                for meaning, stop in tuple(self._read(first.symbol, at, about)):
                    yield from self._matches(items[1:], stop, subject, {**taken, first.name: meaning})


def _swapped(found: list[Found]) -> Iterator[tuple[int, Any]]:
    return ((stop, meaning) for meaning, stop in found)


@cache
def _stemmed(literal: str) -> str:
    return f"{stem(literal[:-1])}~"
