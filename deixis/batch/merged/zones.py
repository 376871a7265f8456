"""The answers for each zone over all of a batch's images."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any

import shapely

from deixis.batch.merged.amounts import Sum, agree, sum_for, tidy
from deixis.batch.merged.objects import Mosaic
from deixis.batch.merged.query_layers import MapFeature, QueryLayers, shapes_of, with_origin
from deixis.imagery.areas import Asked
from deixis.outputs.zone_table import answer_columns
from deixis.program import tree
from deixis.program.load import load_program
from deixis.trace.wording import counted

_CHECKED = 20
_WHOLE = 0.999
_Answered = tuple[int, MapFeature]
"""The index of a query, and a zone as that answered it."""


class _InParts(Exception):
    """No image holds all of a zone, and its answer cannot be put together."""


def merged_zones(mosaic: Mosaic, warnings: list[str]) -> Iterator[MapFeature]:
    """Each zone of the queries that share a text, once.

    Where the images are of two dates, or a single question's answer cannot be put together, each keeps its own row.
    Among several columns, such an answer is left empty.
    """
    queries = mosaic.queries
    columns = [_MergedColumn(mosaic, name) for name in dict.fromkeys(name for q in queries for name in q.columns)]
    partly, in_parts = 0, dict[str, int]()
    for answers in _by_zone(queries, answer_columns([Asked(column.name, None) for column in columns])):
        tiles, (shape, row) = {tile for tile, _ in answers}, answers[0][1]
        seen = shape & shapely.union_all([queries[tile].footprint for tile in tiles])
        apart, row = any(mosaic.overlaps.dates.get(tile, set()) & tiles for tile in tiles), dict(row)
        for column in () if apart else columns:
            try:
                row[column.name] = column.answer(answers, seen)
            except _InParts:
                row[column.name], apart = None, len(columns) == 1
                in_parts[column.name] = in_parts.get(column.name, 0) + 1
        partly += seen.area < _WHOLE * shape.area and any(column.in_image for column in columns)
        if apart:
            yield from (MapFeature(zone.shape, with_origin(zone.row, [queries[tile].record])) for tile, zone in answers)
            continue
        if len(answers) > 1:
            row |= _combined(
                [zone.row for _, zone in answers],
                seen.area / shape.area if shape.area else seen.length / (shape.length or 1),
            )
        yield MapFeature(shape, with_origin(row, [queries[tile].record for tile, _ in answers]))
    if partly:
        warnings.append(f"The images cover only a part of {counted(partly, 'zone')}, and only that was measured.")
    for name, count in in_parts.items():
        outcome = "a row for each image" if len(columns) == 1 else f'no "{name}"'
        warnings.append(
            f"No one image holds all of {counted(count, 'zone')}, and this answer cannot be put together from parts, "
            f"so there is {outcome}. Join the images with gdalbuildvrt, and ask about the one scene."
        )


def _combined(rows: Sequence[dict[str, Any]], seen: float) -> dict[str, Any]:
    """The other columns of a zone on several images. One that saw nothing of it may not know a unit."""
    row = {name: cell for each in reversed(rows) for name, cell in each.items() if name.endswith("unit") and cell}
    if all("share_seen" in each for each in rows):
        row |= {"confidence": min(each["confidence"] for each in rows), "share_seen": round(seen, 4)}
    return row


class _MergedColumn:
    """One column of answers. A sum is taken from the merged objects, so that nothing on a seam counts twice."""

    def __init__(self, whole: Mosaic, name: str) -> None:
        self.name, queries = name, whole.queries
        about = [query.columns[name][0] for query in queries if name in query.columns]
        found = [query.columns[name][1] if name in query.columns else [] for query in queries]
        same = all(each.objects is None for each in about)
        self._mosaic = mosaic = whole if same else Mosaic(queries, found, whole.crs)
        self.in_image = any(each.in_image for each in about)
        questions = {each.question for each in about} if self.in_image else {None}
        self._question = load_program(text) if len(questions) == 1 and (text := questions.pop()) else None
        amount = self._question and sum_for(self._question, mosaic.objects)
        self._amount = amount if amount and self._is_explained_by(amount) else None
        self._objects = _Lookup(mosaic.objects if self._amount else [])

    def answer(self, answers: Sequence[_Answered], seen: Any) -> Any:
        """The answer for a zone, of which the images show the part `seen`."""
        mosaic, amount = self._mosaic, self._amount
        given = [cell for _, each in answers if (cell := each.row.get(self.name)) is not None]
        pixel = mosaic.queries[answers[0][0]].pixel
        if not given or not self.in_image:
            return given[0] if given else None
        # Even a zone on one image may hold a piece of an object that lies mostly in another.
        if amount and (len(answers) > 1 or (amount.of_each and not mosaic.overlaps.dates)):
            return tidy(amount.over(self._objects.near(seen), mosaic.crs, seen, pixel), given[0])
        for tile, each in answers:
            if len(answers) == 1 or (mosaic.queries[tile].footprint & seen).area >= _WHOLE * seen.area:
                return each.row.get(self.name)
        if isinstance(self._question, tree.Exists):
            return "yes" if "yes" in given else "no"
        raise _InParts

    def _is_explained_by(self, amount: Sum) -> bool:
        """Whether a sum gives the answers that the images gave for their zones. A few of each image's are enough."""
        pairs, mosaic = [], self._mosaic
        for query, found in zip(mosaic.queries, mosaic.found, strict=True):
            objects, answered = _Lookup(found), [zone for zone in query.zones if zone.row.get(self.name) is not None]
            for zone in sorted(answered, key=lambda zone: zone.row[self.name], reverse=True)[:_CHECKED]:
                seen = zone.shape & query.footprint
                pairs.append((amount.over(objects.near(seen), mosaic.crs, seen, query.pixel), zone.row[self.name]))
        return agree([ours for ours, _ in pairs], [theirs for _, theirs in pairs])


class _Lookup:
    """Finds the objects whose boxes meet a zone's."""

    def __init__(self, objects: Sequence[MapFeature]) -> None:
        self._objects, self._tree = objects, shapely.STRtree(shapes_of(objects))

    def near(self, shape: Any) -> list[MapFeature]:
        return [self._objects[index] for index in self._tree.query(shape).tolist()]


def _by_zone(queries: Sequence[QueryLayers], ours: Collection[str]) -> list[list[_Answered]]:
    """The answers that the queries give for each zone. A zone is known by its shape and its own columns."""

    def own(zone: MapFeature) -> dict[str, Any]:
        cells = {name: cell for name, cell in zone.row.items() if name not in ours}
        return {} if set(cells) == {"zone"} else cells  # Zones with no columns are numbered anew on each image.

    def is_same(tile: int, zone: MapFeature, earlier: list[_Answered]) -> bool:
        other = earlier[0][1]
        alike = own(zone) == own(other) and zone.shape.hausdorff_distance(other.shape) < queries[tile].pixel
        return bool(alike) and all(tile != source for source, _ in earlier)

    def is_on(query: QueryLayers, shape: Any) -> bool:
        part = query.footprint & shape
        return bool(part.area > query.pixel**2 / 100 if shape.area else not part.is_empty)

    answers = [(tile, zone) for tile, query in enumerate(queries) for zone in query.zones if is_on(query, zone.shape)]
    index, groups = shapely.STRtree(shapely.centroid(shapes_of([z for _, z in answers]))), dict[int, list[_Answered]]()
    for number, (tile, zone) in enumerate(answers):
        near = sorted(index.query(index.geometries[number], "dwithin", queries[tile].pixel).tolist())
        same = (other for other in near if other in groups and is_same(tile, zone, groups[other]))
        groups.setdefault(next(same, number), []).append((tile, zone))
    return list(groups.values())
