"""Numbers and amounts as a person would write them. Stored files keep the plain values."""

import math

from deixis.program.english import plural, unit_name

_FIGURES = 4


def number(value: float, figures: int = _FIGURES) -> str:
    """About so many significant figures, with every digit before the point and no exponent."""
    if not value or not math.isfinite(value):
        return f"{abs(value):g}"
    decimals = max(0, figures - 1 - math.floor(math.log10(abs(value))))
    text = f"{value:,.{decimals}f}"
    return text.rstrip("0").rstrip(".") if decimals else text


def amount(value: float | str, unit: str | None = None, figures: int = _FIGURES) -> str:
    """A value with its unit, such as "1,250 m²" or "1.96%". A count is a bare number."""
    text = value if isinstance(value, str) else number(value, min(figures, 3) if unit == "%" else figures)
    if unit in (None, "", "count"):
        return text
    if unit in ("%", "°"):
        return text + unit
    return f"{text} {'acres' if unit == 'acre' and text != '1' else unit_name(unit)}"


def counted(count: int, noun: str) -> str:
    """Such as "1 ship" or "1,200 ships"."""
    return f"{count:,} {noun if count == 1 else plural(noun)}"
