"""Numbers as people write them: in words, in groups of three, and with a decimal comma."""

import re

from deixis.grammar.words import lexicon as lex
from deixis.program.units import SPELLINGS

_UNIT = "|".join(
    sorted({spelling.split()[0] for spelling in SPELLINGS} | {"percent", "w", "kw"}, key=len, reverse=True)
)
_BEFORE_UNIT = rf"(?= ?(?:%|(?:{_UNIT})\b))"
_SMALL = {word: n for word, n in lex.COUNTS.items() if word not in ("both", "pair", "couple")} | {"zero": 0}
_TENS = {word: 10 * n for n, word in enumerate("twenty thirty forty fifty sixty seventy eighty ninety".split(), 2)}
_SCALES = {"dozen": 12, "hundred": 100, "thousand": 1000, "million": 1_000_000}
_TENTHS = {f"{word[:-1]}ieth": n for word, n in _TENS.items()} | {"hundredth": 100}
_FRACTIONS = {"half": 0.5, "quarter": 0.25, "quarters": 0.25, "tenth": 0.1, "tenths": 0.1}
NUMBER_WORDS = frozenset({*_SMALL, *_TENS, *_SCALES, *_TENTHS})


def plain_digits(text: str, warnings: list[str]) -> str:
    """The text with each number written as digits and a decimal point. An ambiguous one adds a warning."""

    def joined(found: re.Match[str]) -> str:
        return re.sub(r"\D", "", found[1]) + (f".{found[2]}" if found[2] else "")

    def doubted(found: re.Match[str]) -> str:
        warnings.append(
            f'"{found[0]}" was read as {float(found[0]):g}. Write {found[0].replace(".", "")} for thousands.'
        )
        return found[0]

    start = r"(?<![\w.,])"
    text = re.sub(rf"{start}([1-9]\d{{0,2}}(?:[ ']\d{{3}})+)(?:[.,](\d+))?(?!\d)", joined, text)
    text = re.sub(rf"{start}([1-9]\d{{0,2}}(?:\.\d{{3}})+),(\d+)", joined, text)
    text = re.sub(rf"{start}([1-9]\d{{0,2}}(?:\.\d{{3}}){{2,}})()(?!\d)", joined, text)
    text = re.sub(rf"{start}[1-9]\d{{0,2}}\.\d{{3}}{_BEFORE_UNIT}", doubted, text)
    text = re.sub(rf"{start}([1-9]\d{{0,2}}(?:,\d{{2,3}})*,\d{{3}})(?:\.(\d+))?(?!\d)", joined, text)
    text = re.sub(rf"{start}(\d+),(\d+){_BEFORE_UNIT}", joined, text)
    text = re.sub(
        rf"{start}(?:(\d{{1,6}}) )?(\d{{1,3}})[/\u2044]([1-9]\d{{0,2}}){_BEFORE_UNIT}",
        lambda found: f"{int(found[1] or 0) + int(found[2]) / int(found[3]):.6f}",
        text,
    )
    return re.sub(r"(?<=\d) ?[-\u2013] ?(?=\d)", " to ", text)


def with_digits(tokens: list[str]) -> list[str]:
    """The tokens with each number of several words, such as "two hundred and fifty", made into one of digits."""
    result, at = [], 0
    while at < len(tokens):
        number, stop = _spelt(tokens, at)
        result.append(number or tokens[at])
        at = stop if number else at + 1
    return result


def _spelt(tokens: list[str], start: int) -> tuple[str | None, int]:
    """The number that starts here, unless it is a single small one, and where it ends."""
    total, group, at = 0.0, 0.0, start

    def word(ahead: int = 0) -> str:
        return tokens[at + ahead] if at + ahead < len(tokens) else ""

    while True:
        round_so_far = group % 100 == 0
        if (
            at == start
            and (word() in ("a", "an") or _is_decimal(word()))
            and (word(1) in _SCALES or _part(tokens, at + 1))
        ):
            group = float(word()) if _is_decimal(word()) else 1
        elif word() in _SCALES and at > start:
            group *= _SCALES[word()]
            total, group = (total + group, 0) if _SCALES[word()] >= 1000 else (total, group)
        elif word() in _TENS and round_so_far:
            group += _TENS[word()]
        elif word() in _SMALL and (round_so_far or (tokens[at - 1] in _TENS and _SMALL[word()] < 10)):
            group += _SMALL[word()]
        elif not (word() == "and" and at > start and tokens[at - 1] in _SCALES and word(1) in _SMALL | _TENS):
            break
        at += 1
    value = total + group
    if word() == "hundredth" and 0 < value < 10:
        return f"{int(value) * 100}th", at + 1
    if word() in _TENTHS and round_so_far:
        return f"{int(value) + _TENTHS[word()]}th", at + 1
    if at == start:
        return None, start
    if tokens[at - 1] in _TENS and lex.ORDINALS.get(word(), 10) < 10:
        return f"{int(value) + lex.ORDINALS[word()]}th", at + 1
    if tokens[at : at + 3] == ["and", "a", "half"]:
        value, at = value + 0.5, at + 3
    elif part := _part(tokens, at):
        value, at = value * _FRACTIONS[word()], at + part
    elif word() == "point" and word(1) in _SMALL:
        value, at = value + _SMALL[word(1)] / 10, at + 2
    single = at == start + 1 and tokens[start] in lex.COUNTS
    return None if single else f"{value:.6f}".rstrip("0").rstrip("."), at


def _is_decimal(word: str) -> bool:
    return re.fullmatch(r"[0-9]{1,9}(\.[0-9]+)?", word) is not None


def _part(tokens: list[str], at: int) -> int:
    """How many words stand here between a number and its unit in "a quarter of a mile"; 0 if that is not the form."""
    if at >= len(tokens) or tokens[at] not in _FRACTIONS:
        return 0
    size = 1
    while tokens[at + size : at + size + 1] in (["of"], ["a"], ["an"]):
        size += 1
    return size if any(" ".join(tokens[at + size : at + size + n]) in SPELLINGS for n in (1, 2)) else 0
