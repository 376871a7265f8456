"""Shapes as the data of SVG paths, which stay sharp at any zoom."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import shapely

from deixis.arrays import Ints, Mask
from deixis.imagery.patch import Patch
from deixis.imagery.shape import geometries_of

_SCREEN_BYTES = 12_000_000  # The room for outlines that are sent to a browser but not kept in a page.
_FINEST = 0.75  # Pixels. Simplifying by this much straightens the steps of a mask's edge.


def _lines(shapes: Any) -> tuple[Any, Ints, Mask]:
    """Every ring, line and point of some shapes, with the index of its shape and whether it is a ring."""
    wholes, owners = shapely.get_parts(shapes, return_index=True)
    parts, whole = shapely.get_parts(wholes, return_index=True)  # A collection may hold multipolygons.
    rings, part = shapely.get_rings(parts, return_index=True)
    thin = (shapely.get_dimensions(parts) < 2) & ~shapely.is_empty(parts)
    lines = np.concatenate([rings, parts[thin]])
    return lines, np.concatenate([owners[whole][part], owners[whole][thin]]), np.arange(len(lines)) < len(rings)


def _written(lines: Any, owners: Ints, closed: Mask, count: int, decimals: int) -> list[str]:
    numbers = [f"{value:.10g}" for value in shapely.get_coordinates(lines).round(decimals).ravel().tolist()]
    stops, pieces = (2 * np.cumsum(shapely.get_num_coordinates(lines))).tolist(), [list[str]() for _ in range(count)]
    for start, stop, owner, ring in zip([0, *stops], stops, owners.tolist(), closed.tolist(), strict=False):
        pieces[owner].append(f"M{' '.join(numbers[start : stop - 2 * ring])}{'Z' if ring else 'h0'}")
    return ["".join(each) for each in pieces]


def _simplified(lines: Any, owners: Ints, closed: Mask, tolerance: float) -> tuple[Any, Ints, Mask]:
    """The lines, true to a tolerance. Specks go, but a shape that is only a speck stays as a dot, one to a place."""
    boxes = shapely.bounds(lines)
    large = (boxes[:, 2:] - boxes[:, :2]).max(axis=1) > 3 * tolerance
    points, line = shapely.get_coordinates(lines[large], return_index=True)
    simple = shapely.simplify(shapely.linestrings(points, indices=line), tolerance, preserve_topology=False)
    specks = np.flatnonzero(~np.isin(owners, owners[large]))
    middles = (boxes[specks, :2] + boxes[specks, 2:]) / 2
    first = np.unique((middles // tolerance) @ [1, 2**26], return_index=True)[1]
    return (
        np.concatenate([simple, shapely.points(middles[first])]),
        np.concatenate([owners[large], owners[specks[first]]]),
        np.concatenate([closed[large], np.zeros(len(first), bool)]),
    )


def paths_within(shapes: Any, room: int) -> tuple[list[str], float]:
    """A path for each shape, in about so many bytes in all; and by how many pixels they were simplified to fit."""
    lines, owners, closed = found = _lines(np.asarray(shapes, object))
    digits, tolerance = len(f"{np.abs(shapely.bounds(lines)).max(initial=0):.0f}"), 0.0
    while 2 * (digits + (1 if tolerance > 1 else 3)) * shapely.get_num_coordinates(lines).sum() > room:
        tolerance = max(_FINEST, 2 * tolerance)
        lines, owners, closed = _simplified(*found, tolerance)
    return _written(lines, owners, closed, len(shapes), 0 if tolerance > 1 else 1), tolerance


def path_of(shape: Any) -> str:
    """The outline of a polygon, the course of a line, or a dot for a point."""
    return paths_within([shape], _SCREEN_BYTES)[0][0]


def outlines_of(patches: Sequence[Patch]) -> list[str]:
    """A path for each mask."""
    return paths_within(geometries_of(patches), _SCREEN_BYTES)[0]
