"""What GDAL's CSV driver makes of a table: its columns' types, a column of geometries, and its `.csvt` and `.prj`."""

import csv
import re
import tempfile
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from deixis.errors import InputError
from deixis.files import read_text
from deixis.imagery.rasters.gdal import beside, gdal, prj_of
from deixis.imagery.vectors.layer_files import read_features
from deixis.imagery.vectors.layers import Row
from deixis.tables import Table

_SRID = re.compile("^SRID=([0-9]{1,7});", re.IGNORECASE)
_EXACT_DIGITS = 15  # A float holds this many.


def _stated_types(path: Path) -> list[str]:
    found = beside(path, ".csvt")
    return [kind.strip() for kind in next(csv.reader(read_text(found[0]).splitlines()), [])] if found else []


def stated_columns(path: Path) -> tuple[int, list[int]]:
    """How many columns a `.csvt` file lists, and those that it marks as a geometry, or as x and y."""
    kinds = [kind.lower() for kind in _stated_types(path)]
    marks = (("wkt",), ("coordx", "coordy"), ("point(x)", "point(y)"))
    return len(kinds), next(([kinds.index(kind) for kind in each] for each in marks if set(each) <= set(kinds)), [])


@dataclass(frozen=True)
class SpatialTable:
    """A table with typed columns.

    Attributes:
        shapes: For each row, its geometry or None.
        crs: That of a `.prj` file, or of geometries that start with `SRID=`.
    """

    table: Table
    columns: list[list[Any]]
    shapes: Any
    crs: str | None

    @classmethod
    def read(cls, table: Table, geometry: int | None) -> "SpatialTable":
        """GDAL gets a clean copy, as it cannot pass over a title. That also keeps it from opening the user's folder."""
        texts = [table.cells(column) for column in range(len(table.names))]
        names, kinds = [f"c{column}" for column in range(len(texts))], _stated_types(table.path)
        options = {"HEADERS": "YES", "EMPTY_STRING_AS_NULL": "YES", "MAX_LINE_SIZE": "-1"}
        options |= {} if geometry is None else {"GEOM_POSSIBLE_NAMES": names[geometry]}
        separator, plain = "," if table.separator == "," else ";", texts.copy()
        options["SEPARATOR"] = "COMMA" if separator == "," else "SEMICOLON"
        if geometry is not None:
            plain[geometry] = [_SRID.sub("", cell) for cell in texts[geometry]]
        with tempfile.TemporaryDirectory() as folder:
            with (copy := Path(folder, "table.csv")).open("w", newline="", encoding="utf-8") as file:
                # GDAL takes decimal commas only between semicolons. A last column keeps any line from being blank.
                writer = csv.writer(file, delimiter=separator)
                writer.writerows([*row, "end"] for row in (names, *zip(*plain, strict=True)))
            if len(kinds) == len(names):
                types = (re.sub("(?i)^(coord.|point.*)$", "Real", re.sub("(?i)^wkt$", "String", it)) for it in kinds)
                copy.with_suffix(".csvt").write_text(",".join([*types, "String"]) + "\n", encoding="utf-8")
            else:
                options |= {"AUTODETECT_TYPE": "YES", "AUTODETECT_SIZE_LIMIT": "0"}
            shapes, typed, _ = read_features(table.path, str(copy), None, **options)
        columns = [_unchanged(cells, typed[name]) for name, cells in zip(names, texts, strict=True)]
        if geometry is None:
            return cls(table, columns, None, _crs(table.path, []))
        if len(broken := np.flatnonzero(shapely.is_missing(shapes) & np.array(texts[geometry], object).astype(bool))):
            raise InputError(table.where(broken[0]), " has a geometry that cannot be read; export the table again.")
        return cls(table, columns, shapes, _crs(table.path, texts[geometry]))

    def rows(self, without: Collection[int]) -> list[Row]:
        """Each row's values by the names of their columns. A name that is used again gets a number."""
        named: dict[str, list[Any]] = {}
        for column, (name, values) in enumerate(zip(self.table.names, self.columns, strict=True)):
            if name and column not in without and not (name.lower() == "geometry" and without):
                named[f"{name}_{column + 1}" if name in named else name] = values
        return [{name: values[row] for name, values in named.items()} for row in range(len(self.table.rows))]


def _unchanged(cells: list[str], values: list[Any]) -> list[Any]:
    """A column's typed values, or its text if a type would lose something of it, as of the code 007."""
    pairs = {(cell, value) for cell, value in zip(cells, values, strict=True) if cell}
    numbers = [cell for cell, value in pairs if type(value) in (int, float)]
    lost = any(value is None or isinstance(value, bool) for _, value in pairs)
    lost |= any(re.match("[-+]?0[0-9]|[+]", cell) for cell in numbers)
    lost |= any(cell.isdigit() and len(cell) > _EXACT_DIGITS and value != int(cell) for cell, value in pairs)
    return [cell or None for cell in cells] if lost else values


def _crs(path: Path, geometries: list[str]) -> str | None:
    codes = {found[1] for cell in geometries if (found := _SRID.match(cell))} - {"0"}
    if len(codes) > 1:
        raise InputError(path, " has geometries with different SRIDs; save it in one CRS.")
    if codes:
        return f"EPSG:{codes.pop()}"
    with gdal():
        return str(crs.to_wkt()) if (crs := prj_of(path)) else None
