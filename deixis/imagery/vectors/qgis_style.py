"""The styles that QGIS loads by itself, from a `.qml` file beside a layer."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any
from xml.etree.ElementTree import Element, SubElement, tostring

import numpy as np
import shapely

_TINT, _EDGE, _DARK = "255,0,200,90", "255,240,0,255", "40,40,40,255"  # The overlay's colours.
_RAMP = ("255,255,204,170", "161,218,180,170", "65,182,196,170", "44,127,184,170", "37,52,148,170")


def plain_style(shapes: Any) -> bytes:
    """One symbol for all, of the kind that most of the shapes need."""
    dimensions = shapely.get_dimensions(np.asarray(shapes, object))
    root, renderer = _document(type="singleSymbol")
    _symbol(SubElement(renderer, "symbols"), 0, int(np.bincount(dimensions).argmax()) if len(dimensions) else 2, _TINT)
    return bytes(tostring(root, "utf-8"))


def answer_style(answers: Sequence[object], column: str = "answer") -> bytes:
    """Zones that are shaded by a column: in equal steps if it holds only numbers, and else by its value."""
    values = [answer for answer in answers if answer is not None and answer == answer]
    numbers = [value for value in values if isinstance(value, int | float)]
    varied = len(set(numbers)) > len(_RAMP) or any(isinstance(value, float) for value in numbers)
    attribute = column if column.isidentifier() else '"{}"'.format(column.replace('"', '""'))
    if varied and len(numbers) == len(values):
        root, renderer = _document(type="graduatedSymbol", attr=attribute)
        edges = np.linspace(min(numbers), max(numbers), len(_RAMP) + 1).tolist()
        classes, tag = SubElement(renderer, "ranges"), "range"
        steps = dict.fromkeys(pairwise(edges))
        entries = [{"lower": repr(a), "upper": repr(b), "label": f"{a:.4g} to {b:.4g}"} for a, b in steps]
    else:
        root, renderer = _document(type="categorizedSymbol", attr=attribute)
        classes, tag = SubElement(renderer, "categories"), "category"
        texts = dict.fromkeys(map(str, sorted(values, key=_order)))
        entries = [{"value": text, "label": text} for text in list(texts)[:100]]
    symbols = SubElement(renderer, "symbols")
    for number, entry in enumerate(entries):
        SubElement(classes, tag, entry, symbol=str(number), render="true")
        _symbol(symbols, number, 2, _RAMP[number * (len(_RAMP) - 1) // max(len(entries) - 1, 1)], _DARK)
    return bytes(tostring(root, "utf-8"))


def _order(value: object) -> tuple[float, str]:
    return (value, "") if isinstance(value, int | float) else (0, str(value))


def _document(**renderer: str) -> tuple[Element, Element]:
    root = Element("qgis", version="3.22", styleCategories="Symbology")
    return root, SubElement(root, "renderer-v2", renderer)


def _symbol(symbols: Element, number: int, dimension: int, fill: str, edge: str = _EDGE) -> None:
    options: Mapping[str, str] = {"color": fill, "outline_color": edge, "outline_width": "0.4"}
    kind, painter = (("marker", "SimpleMarker"), ("line", "SimpleLine"), ("fill", "SimpleFill"))[dimension]
    if dimension == 1:
        options = {"line_color": edge, "line_width": "0.6"}
    symbol = SubElement(symbols, "symbol", type=kind, name=str(number), alpha="1")
    listed = SubElement(SubElement(symbol, "layer", {"class": painter}, enabled="1"), "Option", type="Map")
    for name, value in options.items():
        SubElement(listed, "Option", type="QString", name=name, value=value)
