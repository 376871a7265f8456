"""Units of length and area, and how a phrase spells them."""

import re
from dataclasses import dataclass
from typing import Literal, TypeAlias

AreaUnit: TypeAlias = Literal["m2", "ha", "km2", "acre", "ft2", "mi2"]
LengthUnit: TypeAlias = Literal["m", "km", "ft", "yd", "mi"]

METRES = {"m": 1.0, "km": 1000.0, "cm": 0.01, "ft": 0.3048, "yd": 0.9144, "mi": 1609.344}
SQUARE_METRES = {"m2": 1.0, "ha": 1e4, "km2": 1e6, "acre": 4046.8564224, "ft2": 0.3048**2, "mi2": 1609.344**2}
WATTS = {"w": 1.0, "watt": 1.0, "watts": 1.0, "kw": 1e3, "kilowatt": 1e3, "kilowatts": 1e3}
WATTS |= {"mw": 1e6, "megawatt": 1e6, "megawatts": 1e6, "gw": 1e9, "gigawatts": 1e9}

_LENGTHS = {
    "m": "m meter meters metre metres", "km": "km kilometer kilometers kilometre kilometres",
    "cm": "cm centimeters centimetres", "ft": "ft foot feet", "yd": "yd yard yards", "mi": "mi mile miles",
}  # fmt: skip
SPELLINGS = {word: unit for unit, words in _LENGTHS.items() for word in words.split()}
SPELLINGS |= {
    form.format(word): f"{unit}2"
    for word, unit in SPELLINGS.items()
    for form in ("{} 2", "{}2", "square {}", "sq {}", "sq{}", "{} squared")
    if f"{unit}2" in SQUARE_METRES
} | {"ha": "ha", "hectare": "ha", "hectares": "ha", "acre": "acre", "acres": "acre"}

_PERCENT = ("pct", "percent", "%")


def of_column(name: str) -> str | None:
    """The unit that a column's name ends in, as `height_m` and "Area (ha)" do."""
    words = re.findall(r"[^\W_]+|%", name.lower().replace("²", "2"))
    for ending in (" ".join(words[-2:]), *words[-1:]):
        if ending in SPELLINGS and (len(words) > 1 or len(ending) > 2):
            return SPELLINGS[ending]
    return "%" if words and words[-1] in _PERCENT else None


def per(unit: str | None, other: str) -> str | None:
    """The unit of a ratio, such as "per ha" or "m per m2"."""
    if other == "count":
        return unit
    return f"per {other}" if unit in (None, "count") else f"{unit} per {other}"


def factor(unit: str | None, wanted: str | None) -> float | None:
    """What a number in one unit is multiplied by to be in another; None if they measure different things."""
    if unit == wanted:
        return 1.0
    if unit and wanted and "per " in unit and "per " in wanted:
        (top, bottom), (new_top, new_bottom) = (map(str.strip, each.split("per ", 1)) for each in (unit, wanted))
        above, below = factor(top, new_top), factor(bottom, new_bottom)
        return above / below if above and below else None
    table = next((each for each in (METRES, SQUARE_METRES) if unit in each and wanted in each), None)
    return table[str(unit)] / table[str(wanted)] if table else None


@dataclass(frozen=True)
class Quantity:
    """A number with a unit of length or of area."""

    number: float
    unit: str

    @property
    def is_area(self) -> bool:
        """Whether it is one, and not a length."""
        return self.unit in SQUARE_METRES

    @property
    def base(self) -> float:
        """In metres, or square metres."""
        return float(f"{self.number * (METRES | SQUARE_METRES)[self.unit]:.12g}")
