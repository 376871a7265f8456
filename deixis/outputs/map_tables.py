"""The tables of a query's objects and zones, as the map on its page lists them."""

from collections.abc import Mapping, Sequence
from typing import Any

from deixis.imagery.areas import Asked
from deixis.imagery.vectors.write import own_columns
from deixis.outputs import zone_table
from deixis.trace.map_data import MapFeatures
from deixis.trace.sentences.heading import rows_called
from deixis.trace.stored import Found


def object_columns(objects: Sequence[Found], own: Sequence[Mapping[str, Any]]) -> dict[str, Sequence[Any]]:
    """Each object's number, the user's `own` attributes, and those of ours that say something of any object."""
    ours: dict[str, list[Any]] = {
        "label": [found.label for found in objects],
        "change": [found.change for found in objects],
        "area": [found.area_m2 or None for found in objects],
        "score": [found.score for found in objects] if any(found.score < 1 for found in objects) else [],
        "checked by": [found.checked_by for found in objects],
    }
    ours = {name: values for name, values in ours.items() if any(values)}
    return {"#": range(1, len(objects) + 1), **own_columns(own, ["#", *ours]), **ours}


def zone_features(
    shapes: Any, rows: Sequence[Mapping[str, Any]], names: Sequence[str], program: str | None
) -> MapFeatures:
    """Zones, from the rows of their table. A unit goes into its column's heading.

    Args:
        names: Those of the columns that hold answers.
    """
    *pairs, _, seen = zone_table.answer_columns([Asked(name, None) for name in names])
    columns = {name: [row.get(name) for row in rows] for name in dict.fromkeys(name for row in rows for name in row)}
    units: dict[str, str | None] = {"confidence": None, "% seen": None}
    for name, unit in zip(names, pairs[1::2], strict=True):
        found = set(columns.get(unit, ())) - {None}
        units[name] = next(iter(found)) if len(found) == 1 else None
        if len(found) < 2:
            columns.pop(unit, None)
    if any(share is not None and share < 1 for share in columns.get(seen, ())):
        columns["% seen"] = [None if share is None else 100 * share for share in columns[seen]]
    columns.pop(seen, None)
    return MapFeatures(shapes, columns, units, names, rows_called(program) or "zone")
