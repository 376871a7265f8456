"""ReasonSeg (Lai et al. 2024): beside each image, a JSON file of its queries and polygons."""

from functools import partial
from pathlib import Path

import cv2
import numpy as np
from pydantic import BaseModel, Field

from deixis.benchmarks.metrics import LISA, Truth
from deixis.benchmarks.samples import Dataset, Sample, find
from deixis.errors import InputError, quoted
from deixis.files import parse_json, validated
from deixis.imagery.rasters.read import read_picture

_IGNORE = 255


class _Shape(BaseModel):
    label: str
    points: list[tuple[float, float]]


class _Label(BaseModel):
    text: list[str] = Field(min_length=1)
    shapes: list[_Shape]


def _label(path: Path) -> _Label:
    try:
        content = path.read_bytes()
    except OSError as error:
        raise InputError("Cannot read ", path, ": ", quoted(error), ". Download it again.") from error
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError:  # The published set mixes the two encodings.
        text = content.decode("cp1252", errors="replace")
    return validated(_Label, parse_json(text, str(path)), str(path))


def _paint(canvas: np.ndarray, shape: _Shape, value: int) -> np.ndarray:
    points = [np.array(shape.points).astype(np.int32)]
    return np.asarray(cv2.fillPoly(cv2.polylines(canvas, points, True, (value,)), points, (value,)))


def _truth(image: Path) -> Truth:
    """Shapes are painted largest first, on the upright image, so that small ones show through."""
    size = read_picture(image).pixels.shape[:2]
    shapes = [
        shape for shape in _label(image.with_suffix(".json")).shapes if shape.label.lower() != "flag" and shape.points
    ]
    shapes.sort(key=lambda shape: int(_paint(np.zeros(size, np.uint8), shape, 1).sum()))
    canvas = np.zeros(size, np.uint8)
    for shape in reversed(shapes):
        _paint(canvas, shape, _IGNORE if "ignore" in shape.label.lower() else 1)
    return Truth(canvas == 1, canvas == _IGNORE)


def read(root: Path, split: str | None) -> Dataset:
    """Only an image's first query is scored."""
    split = (split or "val").lower()
    folder = find(root, f"ReasonSeg's {split} split", f"reason_seg/ReasonSeg/{split}", f"ReasonSeg/{split}", split)
    images = sorted(
        path for path in folder.iterdir() if path.suffix.lower() == ".jpg" and not path.name.startswith("._")
    )
    labels = {path: path.with_suffix(".json") for path in images}
    samples = [
        Sample(path.stem, path, _label(label).text[0], truth=partial(_truth, path), sources=(label,))
        for path, label in labels.items()
    ]
    return Dataset("reasonseg", split, samples, LISA)
