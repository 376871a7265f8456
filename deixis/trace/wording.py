"""Numbers, units and plurals as a person would write them. Stored files keep the plain values."""

import math
import re

_FIGURES = 4
_UNCHANGED = ("aircraft", "craft", "sheep", "deer", "fish", "people")
_UNCOUNTED = r"water|grass|sand|soil|snow|ice|ground|vegetation|agriculture|cover|(?!is)\w*land"
_IRREGULAR = {"person": "people", "man": "men", "woman": "women", "child": "children"}
_ORDINALS = ("first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth", "tenth")


def number(value: float, figures: int = _FIGURES) -> str:
    """About so many significant figures, with every digit before the point and no exponent."""
    if not value or not math.isfinite(value):
        return f"{abs(value):g}"
    decimals = max(0, figures - 1 - math.floor(math.log10(abs(value))))
    text = f"{value:,.{decimals}f}"
    return text.rstrip("0").rstrip(".") if decimals else text


def unit_name(unit: str) -> str:
    """A unit, or a text that holds one, with its square raised."""
    return re.sub(r"\b(m|km|ft|mi|px)2\b", r"\1²", unit)


def amount(value: float | str, unit: str | None = None, figures: int = _FIGURES) -> str:
    """A value with its unit, such as "1,250 m²" or "1.96%". A count is a bare number."""
    text = value if isinstance(value, str) else number(value, min(figures, 3) if unit == "%" else figures)
    if unit in (None, "", "count"):
        return text
    if unit in ("%", "°"):
        return text + unit
    return f"{text} {'acres' if unit == 'acre' and text != '1' else unit_name(unit)}"


def plural(noun: str) -> str:
    """The plural of a noun or a label. One that ends in a plural's s is left as it is."""
    if " or " in noun:
        return " or ".join(map(plural, noun.split(" or ")))
    start, _, last = noun.rpartition(" ")
    if last in _IRREGULAR:
        return f"{start} {_IRREGULAR[last]}".strip()
    if re.fullmatch(_UNCOUNTED, last):
        return f"patches of {noun}"
    if last in _UNCHANGED or re.search(r"[^sui]s$", last):
        return noun
    return re.sub(r"(?<=[^aeiou])y$", "ie", noun) + ("es" if re.search(r"(s|x|z|ch|sh)$", last) else "s")


def counted(count: int, noun: str) -> str:
    """Such as "1 ship" or "1,200 ships"."""
    return f"{count:,} {noun if count == 1 else plural(noun)}"


def ordinal(rank: int) -> str:
    """Such as "third" or "21st"."""
    if rank <= len(_ORDINALS):
        return _ORDINALS[rank - 1]
    return f"{rank}{'th' if rank % 100 in (11, 12, 13) else {1: 'st', 2: 'nd', 3: 'rd'}.get(rank % 10, 'th')}"
