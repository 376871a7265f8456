"""Which of a layer's columns, and which of their values, some words name. Both come from the user's file alone."""

import re
from collections.abc import Sequence
from functools import lru_cache
from weakref import WeakKeyDictionary

from deixis.program import cells, units
from deixis.program.catalogue import ColumnFacts
from deixis.vocabulary.nouns import singular, words_of
from deixis.vocabulary.spelling import is_english

OTHER_UNITS = {
    spelling: spellings.split()[0]
    for spellings in (
        "mm millimetre millimeter", "inch in", "t tonne ton", "kg kilogram kilo", "kw kilowatt", "mw megawatt",
        "w watt", "kv kilovolt", "l litre liter", "m3", "mph", "kph kmh", "psi", "usd dollar", "eur euro", "gbp pound",
        "year yr",
    )
    for spelling in spellings.split()
}  # fmt: skip
"""Units that only a column can be in, by their spellings."""

_SAME = {
    word: words.split()[0]
    for words in (
        "storey story floor level", "built build constructed construction erected", "number num no nr count cnt",
        "value worth valuation", "type kind category class", "color colour", "id identifier ref reference",
        "length len", "height ht hgt", "elevation altitude", "sown sowing", "laid laying", "max maximum limit",
        "sale sold", "price priced", "employee employed employ",
    )
    for word in words.split()
}  # fmt: skip
_STREETS = {"st": "street", "rd": "road", "ave": "avenue", "av": "avenue", "ln": "lane", "blvd": "boulevard"}
_IDLE_PARTS = frozenset("is has of in on at to per by the a".split())
_LINKING_PARTS = frozenset({"number", "flag", "yn"})
_FEW_VALUES = 100  # A column with more values than this names single features, which must then be spelt out.
_units: WeakKeyDictionary[ColumnFacts, str | None] = WeakKeyDictionary()
_indexes: WeakKeyDictionary[ColumnFacts, dict[str, list[str]]] = WeakKeyDictionary()


@lru_cache(maxsize=4096)
def stem(word: str) -> str:
    """A word without its inflection, so that "zoned", "zones" and "zoning" are one."""
    bare = re.sub(r"(?<=\w\w)(?:ing|ed)$", "", singular(word))
    return re.sub(r"([b-df-hj-np-tv-z])\1$", r"\1", bare.removesuffix("e") if len(bare) > 2 else bare)


@lru_cache(maxsize=4096)
def _root(word: str) -> str:
    """The stem of the word that this one is made from, so that "owner" and "owned" are one."""
    bare = stem(_SAME.get(singular(word), word))
    return stem(re.sub(r"(?<=\w{3})(?:ership|er|ation|ion|ment|at|ancy|ant|y)$", "", bare))


def _abbreviates(short: str, word: str) -> bool:
    """Whether it is the start of a word, as "diam" is, or that word without some letters, as "yr" and "bldg" are."""
    if len(short) < 2 or len(word) <= len(short) or not (short + word).isalpha():
        return False
    if word.startswith(short):
        return len(short) > 2 and (len(short) < 5 or not is_english(short)) and len(word) > len(short) + 1
    letters = iter(word[1:])
    inside = short[0] == word[0] and all(letter in letters for letter in short[1:])
    return inside and not re.search("[aeiou]", short[1:]) and 2 * len(short) >= min(len(word), 8)


def parts_of(column: ColumnFacts) -> list[str]:
    """The words of a column's name, without its unit."""
    return _parts(column.name, unit_of(column) is not None)


@lru_cache(maxsize=4096)
def _parts(name: str, has_unit: bool) -> list[str]:
    words = words_of(name)
    parts = [part for word in words for part in re.findall(r"\d+|\D+", word)] or [name]
    if len(words) > 1 and has_unit:
        parts = words[: -2 if " ".join(words[-2:]) in units.SPELLINGS and len(words) > 2 else -1]
    return [part for part in parts if part not in _IDLE_PARTS] or parts


def unit_of(column: ColumnFacts) -> str | None:
    """The unit that a column's name ends in, be it one of the ground or another."""
    if column not in _units:
        words = words_of(column.name)
        other = OTHER_UNITS.get(words[-1]) if len(words) > 1 else None
        other = None if other == "year" and words[0] != "age" else other
        _units[column] = column.unit or (other if other and column.kind == "number" else None)
    return _units[column]


def spelling(text: str) -> str:
    """What is left of a name without case, punctuation, plurals and leading zeros: "P-07" and "p 7" are one."""
    parts = re.findall(r"\d+|[^\W\d_]+", text.casefold().replace("&", " and "))
    parts = parts[parts[:1] == ["the"] :]
    if len(parts) > 1:
        parts[-1] = _STREETS.get(parts[-1], parts[-1])
    return singular("".join(f"{part.lstrip('0')}." if part.isdigit() else part for part in parts))


def _run_together(name: str, words: Sequence[str]) -> bool:
    """Whether a name is these words, or their abbreviations, with nothing between them, as "yrbuilt" is."""
    if len(words) == 1:
        return _root(name) == _root(words[0]) or _abbreviates(name, singular(words[0]))
    return any(
        _run_together(name[:at], words[:1]) and _run_together(name[at:], words[1:]) for at in range(2, len(name))
    )


def _fit(words: Sequence[str], column: ColumnFacts) -> int:
    """3 if the words are the column's name, 2 if they give all of its parts, 1 if some of them, and otherwise 0."""
    if spelling(" ".join(words)) == spelling(column.name):
        return 3
    said, parts = [word for word in words if word != "of"], parts_of(column)
    if not said or words[0] == "of" or words[-1] == "of":
        return 0
    if len(parts) == 1 and len(said) > 1 and _run_together(parts[0], said):
        return 2
    left = list(parts)
    for word in said:
        if not (part := next((part for part in left if _run_together(part, [word])), None)):
            return 0
        left.remove(part)
    if all(_SAME.get(part, part) in _LINKING_PARTS or len(part) == 1 for part in left):
        return 2
    # "Permit" is not `permit_expired`: a part of the name does not say what a yes means.
    return 0 if column.kind == "yes_no" or all(_SAME.get(word, word) in _LINKING_PARTS for word in said) else 1


def columns_named(words: Sequence[str], columns: Sequence[ColumnFacts], *, whole: bool = False) -> list[ColumnFacts]:
    """The columns that some words fit best. More than one means that the words are ambiguous.

    Args:
        whole: Take only a column whose whole name they give.
    """
    fits = [_fit(words, column) for column in columns]
    best = max([*fits, 2 if whole else 1])
    return [column for column, fit in zip(columns, fits, strict=True) if fit == best]


def values_named(typed: str, column: ColumnFacts) -> list[str]:
    """The values of a column of text that are spelt so. One that is typed exactly stands alone."""
    if column.kind != "text":
        return []
    if column not in _indexes:
        index = _indexes[column] = {}
        for value in {cells.folded(value): cells.as_text(value) for value in reversed(column.values)}.values():
            index.setdefault(spelling(value), []).append(value)
    found = _indexes[column].get(spelling(typed) or " ", [])
    return [value for value in found if cells.folded(value) == cells.folded(typed)] or found


def _kin(text: str) -> str:
    """What "industry" and "industrial" have in common, and "public" and "publicly"."""
    return re.sub(r"(?<=\w{5})(?:ial|al|e?ly|y|e)$", "", re.sub(r"(?<=\w{4})ally$", "al", text))


def values_like(typed: str, column: ColumnFacts) -> list[str]:
    """The values that are another form of some words, end in them, or abbreviate them, as "RES" does "residential".

    A name that is typed with a capital may also be the first word of a value.
    """
    word = typed.casefold()
    if column.kind != "text" or len(column.values) > _FEW_VALUES or len(word) < 4:
        return []
    values = {cells.folded(value): cells.as_text(value) for value in column.values}
    kinds = "name" not in words_of(column.name)
    return [
        value
        for plain, value in values.items()
        if word in (f"{plain}{ending}" for ending in ("en", "ed", "d", "ally"))
        or _kin(word) == _kin(plain)
        or (typed.istitle() and value.startswith(f"{typed} ") and not is_english(word))
        or (kinds and plain.endswith(f" {singular(word)}") and not re.search(r"\b(?:non?|not|ex|former)\b", plain))
        or (len(plain) > 2 and _abbreviates(plain, word) and (value.isupper() or not is_english(plain)))
    ]
