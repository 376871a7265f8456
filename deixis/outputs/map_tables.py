"""The tables of a query's objects and zones, as the map on its page lists them."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from deixis.imagery.areas import ZoneAnswer
from deixis.imagery.vectors.write import own_columns
from deixis.outputs import zone_table
from deixis.trace.map_data import Features
from deixis.trace.stored import Found


def object_columns(objects: Sequence[Found], own: Sequence[Mapping[str, Any]]) -> dict[str, Sequence[Any]]:
    """Each object's number, the user's `own` attributes, and those of ours that say something of any object."""
    ours: dict[str, list[Any]] = {
        "label": [found.label for found in objects],
        "area": [found.area_m2 or None for found in objects],
        "score": [found.score for found in objects] if any(found.score < 1 for found in objects) else [],
        "checked by": [found.checked_by for found in objects],
    }
    ours = {name: values for name, values in ours.items() if any(values)}
    return {"#": range(1, len(objects) + 1), **own_columns(own, ["#", *ours]), **ours}


def zone_features(answers: Sequence[ZoneAnswer] | None) -> Features | None:
    """The zones with their own columns and their answers. A unit goes into its column's heading."""
    if not answers:
        return None
    rows, asked = zone_table.rows(answers), answers[0].asked
    *pairs, _, seen = zone_table.answer_columns(asked)
    columns = {name: [row[name] for row in rows] for name in rows[0] if name not in pairs[1::2]}
    columns["% seen"] = [None if share is None else 100 * share for share in columns.pop(seen)]
    units = {each.name: each.unit for each in asked} | {"confidence": None, "% seen": None}
    shapes = np.array([each.zone.shape for each in answers], object)
    return Features(shapes, columns, units, [each.name for each in asked])
