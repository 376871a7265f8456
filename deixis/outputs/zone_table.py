"""The answers for a query's zones, as rows and as files."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import shapely

from deixis.files import csv_table
from deixis.imagery.areas import ZoneAnswer
from deixis.imagery.picture import Georeference
from deixis.imagery.vectors import write as vectors
from deixis.imagery.vectors.qgis_style import answer_style


def _columns(answers: Sequence[ZoneAnswer]) -> dict[str, list[Any]]:
    own = vectors.own_columns([each.zone.columns for each in answers], ("answer", "unit"))
    numbered = own or {"zone": list(range(1, len(answers) + 1))}
    return numbered | {"answer": [each.answer for each in answers], "unit": [each.unit for each in answers]}


def rows(answers: Sequence[ZoneAnswer]) -> list[dict[str, Any]]:
    """A row for each zone, with its own columns, `answer` and `unit`."""
    columns = _columns(answers)
    return [dict(zip(columns, map(vectors.plain, row), strict=True)) for row in zip(*columns.values(), strict=True)]


def files(answers: Sequence[ZoneAnswer], place: Georeference | None) -> dict[str, bytes]:
    """The table, and if the picture has a place on Earth, the zones as a styled layer."""
    columns = _columns(answers)
    written = {"answers.csv": csv_table([list(columns), *(list(row.values()) for row in rows(answers))])}
    if place:
        shapes = shapely.transform(np.array([each.zone.shape for each in answers], object), place.on_map)
        written["zones.gpkg"] = vectors.geopackage("zones", shapes, columns, place.crs)
        written["zones.qml"] = answer_style(columns["answer"])
    return written
