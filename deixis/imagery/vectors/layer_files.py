"""Opens the GIS layers that GDAL reads, and gives their columns' values as they were stored."""

import datetime
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from deixis.arrays import Floats, Ints
from deixis.errors import InputError, quoted
from deixis.imagery.rasters.confinement import check_vector, is_confined
from deixis.imagery.rasters.gdal import name_for_gdal
from deixis.imagery.vectors.layers import Layer, Placed
from deixis.notices import some_of, warn

_READ_WHOLE = 2000  # A layer this small is read without a filter, which would hide the features that have no shape.
_KML_STYLING = ("altitudeMode", "tessellate", "extrude", "visibility", "drawOrder", "icon", "timestamp", "begin", "end")


class NotALayer(InputError):
    """GDAL does not recognise a file."""


@contextmanager
def _reading(path: Path) -> Iterator[Any]:
    import pyogrio

    try:
        with warnings.catch_warnings(record=True) as said:
            warnings.simplefilter("always")
            yield pyogrio
    except pyogrio.errors.DataSourceError as error:
        if "not recognized" in str(error):
            fix = "unpack it, and give the file inside" if path.suffix.lower() == ".zip" else "export it again"
            raise NotALayer(path, f" is in no format of objects that Deixis or GDAL reads; {fix}.") from error
        fix = "keep its .shx and .dbf beside it" if path.suffix.lower() == ".shp" else "export it again"
        raise InputError("Cannot read ", path, " (", quoted(error), f"); {fix}.") from error
    except (pyogrio.errors.DataLayerError, ValueError, OSError, NotImplementedError) as error:
        raise InputError("Cannot read ", path, " (", quoted(error), "); export it again.") from error
    if damage := [each for each in said if re.search("corrupt|invalid|fail|cannot", str(each.message), re.IGNORECASE)]:
        warn("GDAL met a fault in ", path, ": ", quoted(Exception(damage[0].message)), ".")


def open_layers(path: Path, wanted: str | None) -> list[Layer]:
    """A file's layers that have shapes, or only the one that is `wanted`."""
    source = str(name_for_gdal(path))
    if is_confined(path) and is_database(path):
        source = f'GPKG:"{source}"'  # The prefix keeps GDAL from trying other drivers.
    else:
        check_vector(path)
    if is_confined(path) and not set(str(path.resolve())).isdisjoint('<>"!{}'):
        raise InputError("GDAL would read the name of ", path, " as an instruction; rename it.")
    with _reading(path) as pyogrio:
        names = [str(name) for name, kind in pyogrio.list_layers(source) if kind]
    if wanted is not None:
        matching = [name for name in names if name == wanted] or [n for n in names if n.lower() == wanted.lower()]
        if not matching:
            raise InputError(path, f' has no layer "{wanted}"; its layers are {some_of(names)}.')
        names = matching[:1]
    if not names:
        raise InputError(path, " holds no shapes. If it is a spreadsheet with coordinates, save it as CSV.")
    return [_FileLayer(path, source, name) for name in names]


def is_database(path: Path) -> bool:
    """Whether a file starts as a GeoPackage does, whatever its name."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(16) == b"SQLite format 3\0"


class _FileLayer(Layer):
    """It stays on disk, and only the features that a picture needs are read."""

    def __init__(self, path: Path, source: str, name: str) -> None:
        self._source = source
        with _reading(path) as pyogrio:
            self._about = pyogrio.read_info(source, layer=name, force_feature_count=True, force_total_bounds=True)
        if self._about["features"] and not np.isfinite(self._about["total_bounds"] or np.nan).all():
            raise InputError("No feature of ", path, " has a shape; export it again with its geometry.")
        crs = self._about["crs"]
        undefined = not crs or re.search("Undefined|^(ENGCRS|LOCAL_CS)", crs)
        super().__init__(path, name, None if undefined else crs, self._about["features"])
        key = self._about["fid_column"] or "fid"  # A database's key is one of the user's columns, if they named it.
        self._key = "" if key.lower() in ("fid", "ogc_fid", "deixis_row") or key in self._about["fields"] else str(key)

    @cached_property
    def fields(self) -> list[str]:
        styling = _KML_STYLING if "KML" in self._about["driver"] else ()
        return [*filter(None, [self._key]), *(str(name) for name in self._about["fields"] if name not in styling)]

    @cached_property
    def bounds(self) -> Floats:
        return np.array(self._about["total_bounds"] or (0, 0, 0, 0), float)

    def column(self, name: str) -> list[Any]:
        return self._features([name], read_geometry=False)[1][name]

    def _first_shapes(self, most: int) -> Any:
        return self._features([], max_features=most)[0]

    def read(self, bounds: Floats | None) -> Placed:
        whole = bounds is None or self.count <= _READ_WHOLE
        shapes, table, numbers = self._features(
            self.fields, bbox=None if bounds is None or whole else tuple(bounds.tolist())
        )
        order = np.argsort(numbers, kind="stable")  # A spatial index gives them in an order of its own.
        if whole and bounds is not None:
            boxes = shapely.bounds(shapes[order])
            order = order[~((boxes[:, :2] > bounds[2:]) | (boxes[:, 2:] < bounds[:2])).any(axis=1)]
        rows = [{name: values[index] for name, values in table.items()} for index in order.tolist()]
        return Placed(shapes[order], rows, numbers[order])

    def _features(self, names: list[str], **options: Any) -> tuple[Any, dict[str, list[Any]], Ints]:
        stored = [name for name in names if name != self._key]
        shapes, table, numbers = read_features(self.path, self._source, self.name, columns=stored, **options)
        wide = (isinstance(value, float) and abs(value) >= 2**53 for values in table.values() for value in values)
        if self._about["driver"] == "ESRI Shapefile" and any(wide):  # A field of over 18 digits comes as floats.
            table = read_features(self.path, self._source, self.name, columns=stored, ADJUST_TYPE="YES", **options)[1]
        return shapes, {self._key: numbers.tolist(), **table} if self._key and self._key in names else table, numbers


def read_features(path: Path, source: str, layer: str | None, **options: Any) -> tuple[Any, dict[str, list[Any]], Ints]:
    """A layer's shapes, its columns as Python's own values, and its features' numbers. `options` go to pyogrio."""
    with _reading(path) as pyogrio:
        about, numbers, shapes, columns = pyogrio.raw.read(
            source, layer, force_2d=True, return_fids=True, datetime_as_string=True, **options
        )
        table = {}
        for name, column, kind in zip(about["fields"].tolist(), columns, about["dtypes"], strict=True):
            table[name] = _values(column, str(kind))
            if kind == "int64" and column.dtype.kind == "f" and (np.abs(column) >= 2**53).any():
                # Beside a null they came as floats, which have lost their last digits. Without it they come whole.
                only: dict[str, Any] = {
                    "columns": [name],
                    "read_geometry": options.get("bbox") is not None,
                    "return_fids": True,
                }
                if '"' in name:  # Formats differ in how they escape it. Some are slow to find features by number.
                    only |= {"fids": numbers[~np.isnan(column)], "bbox": None}
                else:
                    only |= {"where": f'"{name}" IS NOT NULL'}
                _, owners, _, (whole,) = pyogrio.raw.read(source, layer, **options | only)
                table[name] = list(map(dict(zip(owners.tolist(), whole.tolist(), strict=True)).get, numbers.tolist()))
    return None if shapes is None else shapely.from_wkb(shapes, on_invalid="fix"), table, numbers


def _values(column: Any, kind: str) -> list[Any]:
    """A column as Python's own values. Where numbers have gaps, GDAL's reader gives floats with NaN."""
    if kind.startswith("datetime"):
        return [_moment(value, date_only=kind.endswith("[D]")) for value in column.tolist()]
    if column.dtype.kind != "f":
        return [value.tolist() if isinstance(value, np.ndarray) else value for value in column.tolist()]
    restore = {"i": int, "u": int, "b": bool}.get(kind[0], float)
    values = column.astype(str).astype(float) if kind == "float32" else column  # So that 0.1 stays 0.1.
    return [None if value != value else restore(value) for value in values.tolist()]


def _moment(value: Any, *, date_only: bool) -> Any:
    """A date, or a time with the offset that it was stored with."""
    if not isinstance(value, str):
        return value
    try:
        moment = datetime.datetime.fromisoformat(value.replace("/", "-"))
    except ValueError:
        return value or None
    return moment.date() if date_only else moment
