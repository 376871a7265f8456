"""The ways in which a user names a file of objects, or hands one over in Python."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from deixis.errors import InputError


@dataclass(frozen=True)
class Source:
    """One file or Python object, as it was given to an option.

    Attributes:
        given: A path, a list of boxes, a `supervision.Detections`, or anything with `__geo_interface__`.
        noun: What all of its objects are, if the user said so, as in `road=lines.shp`.
        layer: The layer to read, as in `city.gpkg::roads`.
    """

    given: Any
    noun: str | None = None
    layer: str | None = None


def is_detections(given: Any) -> bool:
    """Whether it is a `supervision.Detections`. That package is slow to import, so it is not asked."""
    return all(hasattr(given, name) for name in ("xyxy", "mask", "confidence", "class_id", "data"))


def sources_of(given: Any, option: str) -> tuple[Source, ...]:
    """What an option was given: one source, a list of them, or a mapping from nouns to them."""
    if given is None or (option == "layers" and isinstance(given, list | tuple) and not given):
        return ()
    if isinstance(given, Source):
        return (given,)
    if isinstance(given, str | os.PathLike):
        return (_named(os.fspath(given)),)
    if _is_one_object(given):
        return (Source(given),)
    if isinstance(given, Mapping) and all(isinstance(noun, str) and noun.strip() for noun in given):
        named = ((noun.strip(), source) for noun, value in given.items() for source in sources_of(value, option))
        return tuple(Source(source.given, noun, source.layer) for noun, source in named)
    if isinstance(given, Sequence) and not isinstance(given, bytes):
        if given and all(isinstance(each, Source | str | os.PathLike) or _is_one_object(each) for each in given):
            if all(hasattr(each, "geom_type") and not hasattr(each, "crs") for each in given):  # Plain shapes.
                features = [{"geometry": shape.__geo_interface__} for shape in given]
                return (Source({"type": "FeatureCollection", "features": features}),)
            return tuple(source for each in given for source in sources_of(each, option))
        return (Source(given),)
    raise InputError(
        f"{option} cannot be a {type(given).__name__}; give a path, a list of boxes, a supervision.Detections, or "
        "something with __geo_interface__, such as a GeoDataFrame."
    )


def _is_one_object(given: Any) -> bool:
    if isinstance(given, Mapping):
        return "type" in given and not {"features", "geometry", "coordinates", "geometries"}.isdisjoint(given)
    return hasattr(type(given), "__geo_interface__") or hasattr(given, "__geo_interface__") or is_detections(given)


def _named(text: str) -> Source:
    """Read `NOUN=FILE::LAYER`. A file that exists under the whole name is taken as it is."""
    noun = layer = None
    if not os.path.exists(text) and "::" in text:
        text, _, layer = text.rpartition("::")
    if not os.path.exists(text) and (found := re.fullmatch(r"([^=/\\]*\w[^=/\\]*)=(.+)", text)):
        noun, text = found[1].strip(), os.path.expanduser(found[2].strip())
    return Source(Path(text), noun, layer or None)
