"""Which bands of a raster are red, green and blue, by what its file says of them."""

import re
from collections.abc import Sequence
from typing import Any

_COLOURS = ("red", "green", "blue")
_LETTERS = {"r": "red", "g": "green", "b": "blue"}
_SATELLITE = {"B4": "red", "B3": "green", "B2": "blue"}
_OTHER_LIGHT = {"edge", "infra", "near", "far", "coastal", "deep", "ultra"}
_NANOMETRES = {"red": (620, 650, 690), "green": (520, 555, 590), "blue": (450, 480, 515)}  # The least, best and most.


def colour_bands(dataset: Any) -> list[int] | None:
    """The red, green and blue band's numbers, from 1. None if the file does not tell all three.

    Names and wavelengths come before colour tags, which GDAL gives to the first three bands of bytes unasked.
    """
    tagged = [role.name for role in dataset.colorinterp]
    names = [name or "" for name in dataset.descriptions]
    for colours in (list(map(_colour_named, names)), _by_wavelength(dataset), _by_satellite(names), tagged):
        if set(_COLOURS) <= set(colours):
            return [list(colours).index(colour) + 1 for colour in _COLOURS]
    return None


def _colour_named(description: str) -> str | None:
    """The colour in a name such as `Red`, `SR_B2 (blue)` or `R`. The red edge and near infra-red are not red."""
    words = set(re.findall("[a-z]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", description).lower()))
    if len(named := words.intersection(_COLOURS)) == 1:
        return None if words & _OTHER_LIGHT else named.pop()
    return _LETTERS.get(description.strip().lower())


def _by_satellite(names: Sequence[str]) -> Sequence[str | None]:
    """Sentinel-2 and Landsat 8 number their bands alike. Names that start at B1 may only count the file's bands."""
    codes = [name.strip().upper().removeprefix("SR_") for name in names]
    codes = [] if "B1" in codes and "B8A" not in codes else codes
    return [_SATELLITE.get(code.replace("B0", "B")) for code in codes]


def _by_wavelength(dataset: Any) -> Sequence[str | None]:
    lengths = [_wavelength(dataset, band) for band in dataset.indexes]
    colours: list[str | None] = [None] * len(lengths)
    for colour, (least, best, most) in _NANOMETRES.items():
        if within := [(abs(length - best), index) for index, length in enumerate(lengths) if least <= length <= most]:
            colours[min(within)[1]] = colour
    return colours


def _wavelength(dataset: Any, band: int) -> float:
    """In nanometres, or 0 if none is stated. Visible light is below 1 only in micrometres."""
    tags = {name.lower(): value for name, value in (dataset.tags(band) | dataset.tags(band, ns="IMAGERY")).items()}
    stated = re.match(r"\s*[0-9]*\.?[0-9]+", tags.get("central_wavelength_um") or tags.get("wavelength") or "")
    length = float(stated[0]) if stated else 0.0
    return length * 1000 if length < 1 else length
