"""The answers for a query's zones, as rows and as files."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import shapely

from deixis.files import csv_table
from deixis.imagery.areas import ANSWER, Asked, ZoneAnswer
from deixis.imagery.picture import Georeference
from deixis.imagery.vectors import write as vectors
from deixis.imagery.vectors.qgis_style import answer_style


def answer_columns(asked: Sequence[Asked]) -> list[str]:
    """The columns that Deixis adds to the user's own: each answer with its unit, the confidence and the share seen."""
    pairs = ((each.name, "unit" if each.name == ANSWER else f"{each.name}_unit") for each in asked)
    return [*(name for pair in pairs for name in pair), "confidence", "share_seen"]


def _columns(answers: Sequence[ZoneAnswer]) -> dict[str, list[Any]]:
    asked = answers[0].asked if answers else (Asked(ANSWER, None),)
    ours: list[list[Any]] = []
    for place, column in enumerate(asked):
        ours += [[each.answers[place] for each in answers], [column.unit] * len(answers)]
    ours += [[each.confidence for each in answers], [each.seen for each in answers]]
    own = vectors.own_columns([each.zone.columns for each in answers], names := answer_columns(asked))
    numbered = own or vectors.own_columns([{"zone": number} for number in range(1, len(answers) + 1)], names)
    return numbered | dict(zip(names, ours, strict=True))


def rows(answers: Sequence[ZoneAnswer]) -> list[dict[str, Any]]:
    """A row for each zone, with its own columns and then `answer_columns`."""
    columns = _columns(answers)
    return [dict(zip(columns, map(vectors.plain, row), strict=True)) for row in zip(*columns.values(), strict=True)]


def files(answers: Sequence[ZoneAnswer], place: Georeference | None) -> dict[str, bytes]:
    """The table, and if the picture has a place on Earth, the zones as a styled layer."""
    columns = _columns(answers)
    written = {"answers.csv": csv_table([list(columns), *(list(row.values()) for row in rows(answers))])}
    if place:
        shapes = shapely.transform(np.array([each.zone.shape for each in answers], object), place.on_map)
        written["zones.gpkg"] = vectors.geopackage("zones", shapes, columns, place.crs)
        name = answers[0].asked[0].name if answers else ANSWER
        written["zones.qml"] = answer_style(columns[name], name)
    return written
