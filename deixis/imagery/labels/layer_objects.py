"""A GIS layer's features as labelled objects."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import shapely

from deixis.arrays import Floats, Mask
from deixis.errors import InputError, encodable
from deixis.imagery.ground import squaring
from deixis.imagery.labels.boxes import LABEL_KEYS, SCORE_KEYS, Feature, is_number
from deixis.imagery.labels.image_names import IMAGE_KEYS, ImageNames, plain_key
from deixis.imagery.picture import Picture
from deixis.imagery.shape import cut_to
from deixis.imagery.vectors.layers import NOISE, Layer, Row
from deixis.notices import Option, warn

_MOST_NAMES = 100  # A column with more different values than this names single features, and not their classes.
_FILLED = 0.98  # A rectangle fills this much of the tightest one around it, allowing for rounded coordinates.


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

    The classes are the noun that the user gave, or else a column's values, or else the layer's name.

    Attributes:
        noun: The label of a feature that has none of its own.
        names_all: That noun also names every feature, as "road" does a layer of named streets.
        nameless: Its classes have numbers but no names.
    """

    def __init__(self, layer: Layer, noun: str | None, *, exact: bool) -> None:
        column, values = (None, set[str]()) if noun else _class_column(layer, exact)
        self.layer, self.noun, self._column = layer, noun or encodable(layer.name.strip() or layer.path.stem), column
        self.labels = {value or self.noun for value in values} if column else {self.noun}
        if not (layer.count or noun or exact):  # An empty file of detections says that nothing was found.
            self.labels = set()
        self.nameless = bool(column) and all(map(is_number, values - {""}))
        self.names_all = bool(column and (exact or self.nameless or column.lower() == "name"))
        if column and "" in values and column.lower() != "name":
            warn("Some features of ", layer.path, f' have no {column}, so they were called "{self.noun}".')
        self._image = next((name for key in IMAGE_KEYS for name in layer.fields if plain_key(name) == key), None)
        self._score = next((name for key in SCORE_KEYS for name in layer.fields if name.strip().lower() == key), None)

    def label_of(self, row: Row) -> str:
        """A feature's class."""
        return (self._column and _text(row.get(self._column))) or self.noun

    def on(self, picture: Picture, exact: bool) -> Iterator[Feature]:
        """The features on a picture, cut to its frame. Unless they are `exact`, a rectangle is only a detection."""
        found, frame = self.layer.on(picture), shapely.box(*picture.frame)
        shapes = found.shapes.copy()
        kept = np.ones(len(shapes), bool) if exact else ~are_rectangles(shapes, squaring(picture))
        upright = ~kept & (shapely.area(shapes) >= _FILLED * shapely.area(shapely.envelope(shapes)))
        bounds = shapely.bounds(shapes).reshape(-1, 4)
        passing = ((bounds[:, :2] < -NOISE) | (bounds[:, 2:] > np.add(picture.size_wh, NOISE))).any(axis=1)
        shapes[passing] = cut_to(shapes[passing], frame)
        boxes = shapely.bounds(shapes).reshape(-1, 4).round(4).clip(0, picture.size_wh * 2).tolist()
        for index in np.flatnonzero(~shapely.is_empty(shapes) & self._meant_for(picture, found.rows)).tolist():
            row = found.rows[index]
            yield Feature(
                label=self.label_of(row), xyxy=boxes[index], score=None if exact else self._score_of(row), columns=row,
                geometry=None if upright[index] else shapes[index], kept=kept[index], number=found.numbers[index],
                whole=found.shapes[index] if passing[index] and kept[index] else None,
            )  # fmt: skip

    def _meant_for(self, picture: Picture, rows: Sequence[Row]) -> Mask:
        """Which rows are for a picture. A layer in pixels may hold those of several, and say in a column which."""
        if self._image is None or picture.path is None or not self.layer.is_in_pixels(picture):
            return np.ones(len(rows), bool)
        name = self._image_names.of(picture.path)
        if name is None and plain_key(self._image) != "imagepath":  # The column may name a photograph of each object.
            warn(
                f'The column "{self._image}" of ', self.layer.path, " does not name this image, so all rows were used."
            )
            return np.ones(len(rows), bool)
        return np.array([_text(row.get(self._image)).replace("\\", "/") in (name, "") for row in rows], bool)

    @cached_property
    def _image_names(self) -> ImageNames:
        names = {_text(value).replace("\\", "/") for value in self.layer.column(self._image or "")}
        return ImageNames(self.layer.path, sorted(names), {})

    def _score_of(self, row: Row) -> float | None:
        if self._score is None or not _text(value := row.get(self._score)):
            return None
        try:
            if 0 <= (score := float(value)) <= 1:  # type: ignore[arg-type]
                return score
        except (TypeError, ValueError):
            pass
        raise InputError(
            self.layer.path, f" has a {self._score} of {value}; give scores from 0 to 1, or use ", Option("layers"), "."
        )


def are_rectangles(shapes: Any, to_ground: Floats | None = None) -> Mask:
    """Which shapes have four right angles, in the picture or in the plane that a matrix leads to."""
    plain = shapely.simplify(shapes, 2 * NOISE)
    four = (shapely.get_num_coordinates(plain) <= 6) & (shapely.area(plain) > 0)
    found = np.zeros(len(shapes), bool)
    for matrix in [np.eye(2)] if to_ground is None else [np.eye(2), to_ground]:
        seen = shapely.transform(plain[four & ~found], lambda points: points @ matrix.T)  # noqa: B023
        found[four & ~found] = shapely.area(seen) >= _FILLED * shapely.area(shapely.oriented_envelope(seen))
    return found
