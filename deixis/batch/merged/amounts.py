"""The answers that can be worked out again from merged objects, and so for several images together."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import shapely

from deixis.agent.values.scopes import picks
from deixis.batch.merged.query_layers import MapFeature, shapes_of
from deixis.imagery.vectors.write import measured
from deixis.program import tree
from deixis.program.short_forms import in_full
from deixis.program.units import METRES, SQUARE_METRES


@dataclass(frozen=True)
class Sum:
    """An answer that is a sum over objects, or over the ground that they cover.

    Attributes:
        of_each: What an object adds, by its row. None if only the ground counts, of which `dimension` is measured.
        factor: Turns the sum, or its share of the region, into the answer's unit.
        per_area: Whether the sum is divided by the area of the region, so that answers cannot be added up.
    """

    of_each: Callable[[dict[str, Any]], float] | None = None
    dimension: str = "area_m2"
    factor: float = 1.0
    per_area: bool = False

    def over(self, objects: Sequence[MapFeature], crs: Any, region: Any = None, nudge: float = 0.0) -> float:
        """The answer for some objects, in a region if one is given. An object lies where its centroid does."""
        shapes = shapes_of(objects)
        if self.of_each is None:
            ground = shapely.union_all(shapes if region is None else shapely.intersection(shapes, region))
            total = size_of(ground, crs, self.dimension)
        else:
            # A centroid on the border of two zones is moved a hair, so that it counts in one of them.
            middles = shapely.get_coordinates(shapely.centroid(shapes)) + nudge * np.array([1e-4, -2e-4])
            inside = np.ones(len(shapes), bool) if region is None else shapely.contains_xy(region, middles)
            total = sum(self.of_each(each.row) for each, counts in zip(objects, inside, strict=True) if counts)
        return self.factor * total / (size_of(region, crs, "area_m2") or np.inf if self.per_area else 1)


def size_of(shape: Any, crs: Any, dimension: str) -> float:
    """A shape's `area_m2`, or the `length_m` of its lines."""
    parts = shapely.get_parts(shape)
    parts = parts[(shapely.get_dimensions(parts) == (2 if dimension == "area_m2" else 1)) & ~shapely.is_empty(parts)]
    return float(measured(parts, crs)[dimension].sum())


def sum_for(program: tree.Program, objects: Sequence[MapFeature]) -> Sum | None:
    """How a question's answer comes from its objects. None for one such as a distance or a median."""
    if not isinstance(program, tree.QuestionOperator):
        return None
    if isinstance(program.of, tree.QuestionOperator) or picks(program.of):
        return None
    match in_full(program):
        case tree.CountOf():
            return Sum(_one)
        case tree.Density(unit=unit):
            return Sum(_one, factor=SQUARE_METRES[unit], per_area=True)
        case tree.Area(unit=unit):
            return Sum(factor=1 / SQUARE_METRES[unit])
        case tree.Rate(number=number):
            return Sum(factor=number)
        case tree.Share(place=None):
            return Sum(factor=100, per_area=True)
        case tree.Summarise(summary="total", value=tree.SizeOf() as size, unit=asked):
            return _total(size.dimension, asked or size.unit, objects)
        case tree.Summarise(summary="total", value=tree.Column(name=name)):
            return Sum(lambda row: _number(row.get(f"source_{name}", row.get(name))))
    return None


def _total(dimension: str, unit: str, objects: Sequence[MapFeature]) -> Sum:
    factor = 1 / (SQUARE_METRES | METRES).get(unit, 1.0)
    if dimension == "area":
        return Sum(factor=factor)
    if dimension == "length" and not shapely.area(shapes_of(objects)).any():
        return Sum(dimension="length_m", factor=factor)
    return Sum(lambda row: _number(row.get(f"{dimension}_m")), factor=factor)


def _one(_: dict[str, Any]) -> float:
    return 1


def _number(cell: Any) -> float:
    return float(cell) if isinstance(cell, int | float) else 0.0


def agree(worked_out: Sequence[float], answers: Sequence[float]) -> bool:
    """Whether the objects give each image's own answers again, to within the tenth that tracing them may cost.

    Where they do not, the question means more than a `Sum` knows, and nothing is put together.
    """
    return bool(np.abs(np.subtract(worked_out, answers)).sum() <= 0.1 * np.abs(answers).sum() + 1e-9)


def tidy(value: float, like: object) -> int | float:
    """A count as a whole number, and any other amount to six figures."""
    return round(value) if isinstance(like, int) else float(f"{value:.6g}")
