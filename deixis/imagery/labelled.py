"""Opens `--boxes` and `--examples`, whichever of the formats they are in."""

import contextlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from deixis.errors import InputError
from deixis.files import parse_json, read_text, validated
from deixis.imagery.annotations import Annotations, Box
from deixis.imagery.coco import from_coco
from deixis.imagery.layers import from_geojson, from_geopackage


def _lower_keys(data: Any, depth: int = 4) -> Any:
    if isinstance(data, dict) and depth:
        return {key.strip().lower(): _lower_keys(value, depth - 1) for key, value in data.items()}
    if isinstance(data, list) and depth and data and isinstance(data[0], dict):
        return [_lower_keys(item, depth) for item in data]
    return data


def _is_database(path: Path) -> bool:
    with contextlib.suppress(OSError, ValueError), path.open("rb") as file:  # `read_text` says what is wrong.
        return file.read(15) == b"SQLite format 3"
    return False


def read_annotations(path: Path) -> Annotations:
    """Read a file. Its content decides the format, not its name."""
    if _is_database(path):
        return from_geopackage(path)
    data = _lower_keys(parse_json(read_text(path), str(path)))
    if isinstance(data, dict) and ("features" in data or "geometry" in data):
        return from_geojson(path, data)
    if isinstance(data, list) or (isinstance(data, dict) and "annotations" in data):
        return from_coco(path, data)
    raise InputError(
        f'{path} is neither COCO nor GeoJSON; it needs "annotations" or "features", or to be a list of boxes.'
    )


def from_boxes(boxes: Sequence[Any]) -> Annotations:
    """Boxes given in Python, for whichever image they are passed with."""
    checked = [validated(Box, box, f"boxes[{index}]") for index, box in enumerate(boxes)]
    return Annotations(Path("boxes"), {box.label for box in checked}, {"": checked})
