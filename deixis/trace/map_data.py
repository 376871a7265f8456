"""The map of an answer as data: its zones and objects, each with a shape and a row, and the words beside them."""

import base64
import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import shapely
from jinja2.utils import htmlsafe_json_dumps
from PIL import Image

from deixis.imagery.vectors.write import as_text, plain
from deixis.program.english import unit_name
from deixis.trace.paths import paths_within
from deixis.trace.wording import counted

PAGE_BYTES = 9_500_000  # No page is larger than this. Each part of one has its own room, and close-ups get the rest.
COMPACT: dict[str, Any] = {"separators": (",", ":")}
_ROOMS = {"zones": (1_000_000, 800_000), "objects": (1_500_000, 600_000)}  # Bytes, for the outlines and the table.
_OUTLINE_BYTES = 120_000
_MOST_ROWS, _MOST_COLUMNS, _CELL_LETTERS = 20_000, 100, 200
_SHADED = 16  # When rows must be left out, this many times as many still get their shade.
_LABELLED = 500
_WHOLE = 2**53  # A browser's numbers are exact up to here.


@dataclass(frozen=True)
class MapFeatures:
    """Zones or objects: an array of shapes, and columns with a value for each.

    Attributes:
        units: Those of the columns that Deixis measured. Any other column is shown as it stands.
        answers: The names of the columns that hold answers. The map is first shaded by the first of them.
        noun: What one of them is called.
    """

    shapes: Any
    columns: Mapping[str, Sequence[Any]]
    units: Mapping[str, str | None] = field(default_factory=dict)
    answers: Sequence[str] = ()
    noun: str = "object"


def objects_of(shapes: Any, columns: Mapping[str, Sequence[Any]]) -> MapFeatures:
    """An answer's objects. If they changed in different ways between two dates, the map is first shaded by that."""
    return MapFeatures(
        shapes, columns, {"area": "m2"}, ["change"] * (len(set(map(str, columns.get("change", ())))) > 1)
    )


def size_of(data: Any) -> int:
    """The bytes that some data takes in a page."""
    return len(htmlsafe_json_dumps(data, **COMPACT))


def cut(text: str, letters: int) -> str:
    """The start of a text that is too long."""
    return text if len(text) <= letters else text[:letters] + "…"


def inline(content: bytes, room: float = PAGE_BYTES, kind: str = "jpeg") -> str:
    """A picture as a data URL, made coarser until it takes no more than `room` bytes."""
    if len(content) * 4 / 3 > room:
        image = Image.open(io.BytesIO(content))
        while True:
            image.save(buffer := io.BytesIO(), kind, quality=75)
            if len(content := buffer.getvalue()) * 4 / 3 <= room or max(image.size) < 16:
                break
            side = int(max(image.size) * min(0.9, (room * 3 / 4 / len(content)) ** 0.5))
            image.thumbnail((max(side, 8),) * 2)
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"


def outline(shape: Any) -> str | None:
    """The path of one shape that is drawn besides the features, such as the area of interest."""
    return None if shape is None else paths_within([shape], _OUTLINE_BYTES)[0][0]


def _cell(value: Any) -> Any:
    value = plain(value)
    if value is None or isinstance(value, float) or (type(value) is int and abs(value) < _WHOLE):
        return value
    return cut(("yes" if value else "no") if isinstance(value, bool) else as_text(value), _CELL_LETTERS)


def _column(features: MapFeatures, name: str, count: int) -> dict[str, Any]:
    unit = features.units.get(name)
    return {
        "name": cut(name, _CELL_LETTERS),
        "unit": "" if unit in (None, "count") else unit_name(unit or ""),
        "measured": name in features.units or name in features.answers,
        "answer": name in features.answers,
        "values": [_cell(value) for value in features.columns[name][:count]],
    }


def features_data(features: MapFeatures | None, kind: str, size_wh: tuple[int, int]) -> dict[str, Any] | None:
    """The `zones` or the `objects` for a page's script. All are drawn, and as many are listed as there is room for."""
    if features is None or not (total := len(features.shapes)):
        return None
    (outline_room, table_room), answers = _ROOMS[kind], list(features.answers)
    own = [name for name in features.columns if name not in answers]
    names, listed = [*own[:1], *answers, *own[1:]][:_MOST_COLUMNS], min(total, _MOST_ROWS)
    while True:
        apart = min(total, listed * _SHADED if answers else listed)
        columns = [_column(features, name, apart if [name] == answers[:1] else listed) for name in names]
        if (size := size_of(columns) + 3 * apart) <= table_room or listed == 1:
            break
        listed = max(1, int(listed * min(0.8, table_room / size)))
    paths, tolerance = paths_within(features.shapes, outline_room)
    rest = ["".join(path for path in paths[apart:] if path.endswith("Z") == closed) for closed in (True, False)]
    labelled = shapely.clip_by_rect(features.shapes if total <= _LABELLED else [], 0, 0, *size_wh)
    points = np.reshape(shapely.bounds(shapely.point_on_surface(labelled)), (-1, 4))[:, :2]
    return {
        "title": counted(total, features.noun), "total": total, "listed": listed, "columns": columns,
        "paths": paths[:apart], "rest": rest, "points": np.nan_to_num(points, nan=-1).round(1).tolist(),
        "simplified": tolerance,
    }  # fmt: skip
