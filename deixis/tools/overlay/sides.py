"""The ground that lies to one side of some shapes, such as north of a road."""

from typing import Any

import numpy as np
import shapely

from deixis.arrays import Floats

_CLEARANCE = 1e-7  # Pixels. A line along the edge, such as the anchor itself, lies on neither side.


def beyond(shapes: Any, step: Floats, across: Floats, frame: Floats) -> Any:
    """The ground that lies further along `step` than all the shapes, as a polygon that reaches past a frame.

    Its edge follows the shapes' far side, and goes straight over a gap between them. Past their ends it runs along
    `across`, so the ground beyond a single point is a half-plane.
    """
    basis = np.array([across, step])
    inverse = np.linalg.inv(basis)
    parts = shapely.transform(shapely.get_parts(shapes), lambda points: points @ inverse)
    lines = np.concatenate([shapely.get_rings(parts), parts[shapely.get_dimensions(parts) < 2]])
    points, whose = shapely.get_coordinates(lines, return_index=True)
    corners = np.vstack([shapely.get_coordinates(shapely.box(*frame)) @ inverse, points])
    low, high = corners.min(axis=0) - 1, corners.max(axis=0) + 1
    edges = np.stack([points[:-1], points[1:]], axis=1)[whose[:-1] == whose[1:]]
    edges = np.concatenate([edges, _bridges(points, shapely.bounds(lines), low[0], high[0])])
    edges = edges[edges[:, 0, 0] != edges[:, 1, 0]]
    feet = edges[:, ::-1] * [1, 0] + [0, low[1]]
    behind = shapely.union_all(shapely.polygons(np.concatenate([edges, feet], axis=1)))
    ground = shapely.buffer(shapely.box(*low, *high) - behind, -_CLEARANCE, join_style="mitre")
    return shapely.transform(ground, lambda points: points @ basis)


def _bridges(points: Floats, bounds: Floats, left: float, right: float) -> Floats:
    """The segments, (N, 2, 2), that join the tops of the lines' ends over each gap, and lead on to both sides."""
    bounds = bounds[bounds[:, 0].argsort()]
    reached = np.maximum.accumulate(bounds[:, 2])
    gaps = bounds[1:, 0] > reached[:-1]
    ends = np.concatenate([bounds[:1, 0], np.column_stack([reached[:-1], bounds[1:, 0]])[gaps].ravel(), reached[-1:]])
    points = points[np.lexsort(points.T[::-1])]
    tops = points[np.searchsorted(points[:, 0], ends, "right") - 1]
    return np.vstack([[left, tops[0, 1]], tops, [right, tops[-1, 1]]]).reshape(-1, 2, 2)
