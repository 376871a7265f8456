"""Which bands of a raster are red, green and blue, by what its file says of them."""

import re
from collections.abc import Sequence
from typing import Any

_COLOURS = ("red", "green", "blue")
_CODES = {"r": "red", "g": "green", "b": "blue", "b04": "red", "b03": "green", "b02": "blue"}  # B04 is Sentinel-2's.
_OTHER_LIGHT = {"edge", "infra", "near", "far", "coastal", "deep", "ultra"}
_NANOMETRES = {"red": (620, 650, 690), "green": (520, 555, 590), "blue": (450, 480, 515)}  # The least, best and most.


def colour_bands(dataset: Any) -> list[int] | None:
    """The red, green and blue band's numbers, from 1. None if the file does not tell all three.

    Names and wavelengths come before colour tags, which GDAL gives to the first three bands of bytes unasked.
    """
    tagged = [role.name for role in dataset.colorinterp]
    for colours in ([_colour_named(name or "") for name in dataset.descriptions], _by_wavelength(dataset), tagged):
        if set(_COLOURS) <= set(colours):
            return [list(colours).index(colour) + 1 for colour in _COLOURS]
    return None


def _colour_named(description: str) -> str | None:
    """The colour in a name such as `Red`, `SR_B2 (blue)` or `R`. The red edge and near infra-red are not red."""
    words = set(re.findall("[a-z]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", description).lower()))
    if len(named := words.intersection(_COLOURS)) == 1:
        return None if words & _OTHER_LIGHT else named.pop()
    return _CODES.get(description.strip().lower())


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
