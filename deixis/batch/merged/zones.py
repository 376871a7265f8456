"""The answer for each zone over all of a batch's images."""

from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import Any

import numpy as np
import shapely

from deixis.batch.merged.amounts import Sum, agree, tidy
from deixis.batch.merged.objects import Mosaic
from deixis.batch.merged.query_layers import MapFeature, QueryLayers, shapes_of, with_origin
from deixis.batch.merged.seams import show_one_place

_CHECKED = 20
_Answered = tuple[QueryLayers, MapFeature]


def merged_zones(mosaic: Mosaic, amount: Sum | None) -> Iterator[MapFeature]:
    """Each zone of the queries that share a text, once.

    A sum is taken from the merged objects, so that nothing on a seam counts twice. Any other answer is that of an image
    which holds the whole zone. If none does, or if the images are of two dates, each keeps its own row.
    """
    zones = _by_zone(mosaic.queries)
    if amount and not _explains(mosaic, amount):
        amount = None
    objects = _Lookup(mosaic.objects)
    for answers in zones:
        sources, (first, zone) = [query for query, _ in answers], answers[0]
        dated = any(show_one_place(one.footprint, other.footprint) for one, other in combinations(sources, 2))
        numbers = [each.row["answer"] for _, each in answers if each.row["answer"] is not None]
        holders = [each for each in answers if each[0].footprint.buffer(first.pixel / 10).covers(zone.shape)]
        if amount and numbers and not dated and (len(answers) > 1 or amount.of_each):
            seen = zone.shape & shapely.union_all([query.footprint for query in sources])
            total = amount.over(objects.near(seen), mosaic.crs, seen, first.pixel)
            if len(answers) > 1 or not mosaic.overlaps.dates:
                yield MapFeature(zone.shape, with_origin(zone.row | {"answer": tidy(total, numbers[0])}, sources))
                continue
        kept = holders[:1] if holders and not dated else answers
        yield from (MapFeature(each.shape, with_origin(each.row, [query])) for query, each in kept)


class _Lookup:
    """Finds the objects whose boxes meet a zone's."""

    def __init__(self, objects: Sequence[MapFeature]) -> None:
        self._objects, self._tree = objects, shapely.STRtree(shapes_of(objects))

    def near(self, shape: Any) -> list[MapFeature]:
        return [self._objects[index] for index in self._tree.query(shape).tolist()]


def _explains(mosaic: Mosaic, amount: Sum) -> bool:
    """Whether the sum gives the answers that the images gave for their zones. A few of each image's are enough."""
    pairs = []
    for query, found in zip(mosaic.queries, mosaic.found, strict=True):
        objects, answered = _Lookup(found), [zone for zone in query.zones if zone.row["answer"] is not None]
        for zone in sorted(answered, key=lambda zone: zone.row["answer"], reverse=True)[:_CHECKED]:
            seen = zone.shape & query.footprint
            pairs.append((amount.over(objects.near(seen), mosaic.crs, seen, query.pixel), zone.row["answer"]))
    return agree(*np.reshape(pairs, (-1, 2)).T)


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
        cells = {name: cell for name, cell in row.items() if name not in ("answer", "unit", "confidence", "share_seen")}
        return {} if set(cells) == {"zone"} else cells  # Zones with no columns are numbered anew on each image.

    other = earlier[0][1]
    alike = own(zone.row) == own(other.row) and zone.shape.hausdorff_distance(other.shape) < query.pixel
    return bool(alike) and all(query is not source for source, _ in earlier)
