"""The answer for each zone over all of a batch's images."""

from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import Any

import numpy as np
import shapely

from deixis.batch.merged.query_layers import MapFeature, QueryLayers, with_origin
from deixis.batch.merged.seams import show_one_place
from deixis.imagery.vectors.write import measured
from deixis.program.units import SQUARE_METRES

_Answered = tuple[QueryLayers, MapFeature]


def merged_zones(queries: Sequence[QueryLayers], objects: Sequence[MapFeature], crs: Any) -> Iterator[MapFeature]:
    """Each zone of the queries that share a text, once.

    A zone on one image has that image's answer. On several, a count or an area is taken from the merged objects, so
    nothing on a seam counts twice. Other answers cannot be put together from parts, so each image keeps its own row.
    """
    tree = shapely.STRtree([each.shape for each in objects])
    for answers in _by_zone(queries):
        sources, (first, zone) = [query for query, _ in answers], answers[0]
        unit, operator = zone.row["unit"], (first.record.program or "").partition("(")[0]
        is_count, is_area = (
            operator in ("count", "all") and unit == "count",
            operator == "area" and unit in SQUARE_METRES,
        )
        dates = any(show_one_place(one.footprint, other.footprint) for one, other in combinations(sources, 2))
        if len(answers) == 1 or dates or not (is_count or is_area):
            yield from (MapFeature(each.shape, with_origin(each.row, [query])) for query, each in answers)
            continue
        shapes = tree.geometries[tree.query(zone.shape)]
        if is_count:
            # A centroid on the border of two zones is moved a hair, so that it counts in one of them.
            middles = shapely.get_coordinates(shapely.centroid(shapes)) + first.pixel * np.array([1e-4, -2e-4])
            answer: float = int(shapely.contains_xy(zone.shape, middles).sum())
        else:
            inside = shapely.union_all(shapes).intersection(zone.shape)
            area = float(measured([inside], crs)["area_m2"][0]) if inside.area else 0.0
            answer = float(f"{area / SQUARE_METRES[unit]:.6g}")
        yield MapFeature(zone.shape, with_origin(zone.row | {"answer": answer}, sources))


def _by_zone(queries: Sequence[QueryLayers]) -> list[list[_Answered]]:
    """The answers that the queries give for each zone. A zone is known by its shape and its own columns."""
    answers = [
        (q, zone) for q in queries for zone in q.zones if q.footprint.intersection(zone.shape).area > q.pixel**2 / 100
    ]
    shapes = np.array([zone.shape for _, zone in answers], object)
    tree, groups = shapely.STRtree(shapely.centroid(shapes)), dict[int, list[_Answered]]()
    for index, (query, zone) in enumerate(answers):
        near = sorted(tree.query(tree.geometries[index], "dwithin", query.pixel).tolist())
        same = (other for other in near if other in groups and _same_zone(query, zone, groups[other]))
        groups.setdefault(next(same, index), []).append((query, zone))
    return list(groups.values())


def _same_zone(query: QueryLayers, zone: MapFeature, earlier: list[_Answered]) -> bool:
    def own(row: dict[str, Any]) -> dict[str, Any]:
        numbered = set(row) == {"zone", "answer", "unit"}  # Zones with no columns are numbered anew on each image.
        return {name: cell for name, cell in row.items() if not (numbered or name in ("answer", "unit"))}

    other = earlier[0][1]
    alike = own(zone.row) == own(other.row) and zone.shape.hausdorff_distance(other.shape) < query.pixel
    return bool(alike) and all(query is not source for source, _ in earlier)
