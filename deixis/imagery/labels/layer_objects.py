"""A GIS layer's features as labelled objects."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import shapely

from deixis.arrays import Mask
from deixis.errors import InputError
from deixis.imagery.ground import squaring
from deixis.imagery.labels.annotations import Annotations
from deixis.imagery.labels.boxes import LABEL_KEYS, SCORE_KEYS, Feature, is_number
from deixis.imagery.picture import Picture
from deixis.imagery.shape import cut_to
from deixis.imagery.vectors.layers import NOISE, Layer, Row
from deixis.notices import warn

_MOST_NAMES = 100  # A column with more different values than this names single features, and not their classes.
_FILLED = 0.98  # A rectangle fills this much of the tightest one around it, allowing for rounded coordinates.


def from_layer(layer: Layer, noun: str | None, *, exact: bool) -> Annotations:
    """The nouns are the one that the user gave, or else a column's values, or else the layer's name."""
    column, values = (None, set[str]()) if noun else _class_column(layer, exact)
    objects = LayerObjects(layer, column, noun or layer.name.strip() or layer.path.stem)
    labels = {value or objects.noun for value in values} if column else {objects.noun}
    if not (layer.count or noun or exact):  # An empty file of detections says that nothing was found.
        labels = set()
    result = Annotations(layer.path, labels, exact=exact, layer=objects)
    if column:
        result.nameless = all(map(is_number, values - {""}))
        if "" in values and column.lower() != "name":
            warn(f'Some features of {layer.path} have no {column}, so they were called "{objects.noun}".')
        if exact or result.nameless or column.lower() == "name":
            objects.names_all = True
    return result


def _class_column(layer: Layer, exact: bool) -> tuple[str | None, set[str]]:
    """The column that gives the classes, and its values. One of names comes before one of numbers."""
    fields, numbered = {name.strip().lower(): name for name in layer.fields}, None
    for column in (fields[key] for key in (*LABEL_KEYS, *(("type", "kind", "fclass") * exact)) if key in fields):
        values = set(map(_text, layer.column(column)))
        if not all(map(is_number, values - {""})):
            if column.lower() != "name" or len(values) <= _MOST_NAMES:
                return column, values
        elif values - {""} and not exact:
            numbered = numbered or (column, values)
    return numbered or (None, set())


def _text(value: object) -> str:
    return "" if value is None else str(value).strip()


class LayerObjects:
    """Says what class each feature has, and whether its shape is to be kept.

    Attributes:
        noun: The label of a feature that has none of its own.
        names_all: That noun also names every feature, as "road" does a layer of named streets.
    """

    def __init__(self, layer: Layer, column: str | None, noun: str) -> None:
        self.layer, self.noun, self.names_all, self._column = layer, noun, False, column
        self._score = next((name for key in SCORE_KEYS for name in layer.fields if name.strip().lower() == key), None)

    def label_of(self, row: Row) -> str:
        """A feature's class."""
        return (self._column and _text(row.get(self._column))) or self.noun

    def on(self, picture: Picture, exact: bool) -> Iterator[Feature]:
        """The features on a picture, cut to its frame. Unless they are `exact`, a rectangle is only a detection."""
        found, frame = self.layer.on(picture), shapely.box(*picture.frame)
        shapes = found.shapes.copy()
        kept = np.ones(len(shapes), bool) if exact else ~_are_rectangles(shapes, picture)
        upright = ~kept & (shapely.area(shapes) >= _FILLED * shapely.area(shapely.envelope(shapes)))
        bounds = shapely.bounds(shapes).reshape(-1, 4)
        passing = ((bounds[:, :2] < -NOISE) | (bounds[:, 2:] > np.add(picture.size_wh, NOISE))).any(axis=1)
        shapes[passing] = cut_to(shapes[passing], frame)
        boxes = shapely.bounds(shapes).reshape(-1, 4).round(4).clip(0, picture.size_wh * 2).tolist()
        for index in np.flatnonzero(~shapely.is_empty(shapes)).tolist():
            row = found.rows[index]
            yield Feature(
                label=self.label_of(row), xyxy=boxes[index], score=None if exact else self._score_of(row), columns=row,
                geometry=None if upright[index] else shapes[index], kept=kept[index], cut=passing[index],
                number=found.numbers[index],
            )  # fmt: skip

    def _score_of(self, row: Row) -> float | None:
        if self._score is None or not _text(value := row.get(self._score)):
            return None
        try:
            if 0 <= (score := float(value)) <= 1:  # type: ignore[arg-type]
                return score
        except (TypeError, ValueError):
            pass
        raise InputError(f"{self.layer.path} has a {self._score} of {value}; give scores from 0 to 1, or use --layer.")


def _are_rectangles(shapes: Any, picture: Picture) -> Mask:
    """Which shapes have four right angles, in the picture or on the ground."""
    plain = shapely.simplify(shapes, 2 * NOISE)
    four = (shapely.get_num_coordinates(plain) <= 6) & (shapely.area(plain) > 0)
    found = np.zeros(len(shapes), bool)
    for matrix in (np.eye(2), squaring(picture)):
        seen = shapely.transform(plain[four & ~found], lambda points: points @ matrix.T)  # noqa: B023
        found[four & ~found] = shapely.area(seen) >= _FILLED * shapely.area(shapely.oriented_envelope(seen))
    return found
