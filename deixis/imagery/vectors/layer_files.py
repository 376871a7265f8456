"""Opens GIS layers: GeoJSON, objects in Python, tables of longitudes and latitudes, and whatever GDAL reads."""

import re
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from deixis.arrays import Floats
from deixis.errors import InputError, one_line
from deixis.imagery.labels.annotations import some_of
from deixis.imagery.rasters.confinement import check_vector, is_confined
from deixis.imagery.vectors.layers import WGS84, HeldLayer, Layer, Placed, Row
from deixis.notices import warn

_DEGREES = (("longitude", "latitude"), ("lon", "lat"), ("lng", "lat"), ("long", "lat"))
_READ_WHOLE = 2000  # A layer this small is read without a filter, which would hide the features that have no shape.
_KML_STYLING = ("altitudeMode", "tessellate", "extrude", "visibility", "drawOrder", "icon", "timestamp", "begin", "end")


class NotALayer(InputError):
    """GDAL does not recognise a file."""


def _member(record: Any, name: str) -> Any:
    """A member of a GeoJSON object, in any letter case."""
    if not isinstance(record, Mapping):
        return None
    return record.get(name) or next((value for key, value in record.items() if str(key).lower() == name), None)


def is_geojson(data: Any) -> bool:
    """Whether parsed JSON is a collection, a feature or a geometry. Esri's JSON is left to GDAL."""
    keys = {str(key).lower() for key in data} if isinstance(data, Mapping) else set()
    return bool(keys & {"features", "geometry", "coordinates", "geometries"}) and not keys & {"geometrytype", "fields"}


def from_geojson(path: Path, data: Any, crs: str | None = None) -> Layer:
    """Parsed GeoJSON. If it states no CRS, it is in WGS 84 wherever its numbers can be degrees."""
    if (features := _member(data, "features")) is None:
        features = [data if _member(data, "coordinates") is None else {"geometry": data}]
        features = [{"geometry": each} for each in _member(data, "geometries") or ()] or features
    if not isinstance(features, Sequence) or not all(isinstance(feature, Mapping) for feature in features):
        raise InputError(f'The "features" of {path} are not a list of features; export it again.')
    shapes = [_shape(_member(feature, "geometry"), path, number) for number, feature in enumerate(features, 1)]
    crs = crs or _crs_code(path, _member(data, "crs"))
    name = _member(data, "name")
    layer = HeldLayer(path, name if isinstance(name, str) else path.stem, crs, shapes, list(map(_row, features)))
    if crs is None and (np.abs(layer.bounds) <= [360, 180, 360, 180]).all():  # Swapped axes are reported later.
        layer.crs = WGS84
    return layer


def _row(feature: Any) -> Row:
    properties = _member(feature, "properties")
    row = {str(name): value for name, value in properties.items()} if isinstance(properties, Mapping) else {}
    return row if "id" in row or feature.get("id") is None else {"id": feature["id"], **row}


def _shape(geometry: Any, path: Path, number: int) -> Any:
    if geometry is None:
        return None
    try:
        if "type" not in geometry or ("coordinates" not in geometry and "geometries" not in geometry):
            geometry = {key.lower(): value for key, value in geometry.items()}
        return shapely.geometry.shape(geometry)
    except (ValueError, TypeError, KeyError, IndexError, AttributeError, shapely.errors.ShapelyError) as error:
        raise InputError(
            f"{path}, feature {number} has a broken geometry ({one_line(error)}); draw it again."
        ) from error


def _crs_code(path: Path, member: Any) -> str | None:
    """Only an authority's code reaches GDAL, which would open a path or a URL."""
    if member is None:
        return None
    name = str(_member(_member(member, "properties"), "name") or "")
    if name.upper().endswith("CRS84"):
        return WGS84
    if code := re.search(r"(EPSG|ESRI)\W.*?(\d+)$", name, re.IGNORECASE):
        return f"{code[1].upper()}:{code[2]}"
    raise InputError(f"{path} names a CRS with no EPSG code; save it in WGS 84.")


def from_object(given: Any, name: str) -> Layer:
    """Anything with `__geo_interface__`, in its `crs` if it has one, as a GeoDataFrame does."""
    data, crs = getattr(given, "__geo_interface__", given), getattr(given, "crs", None)
    if not is_geojson(data):
        raise InputError(f"The __geo_interface__ of {name} is not a geometry, a feature or a collection of them.")
    if hasattr(given, "columns"):  # A data frame's index is not one of its columns.
        data = {"features": [{**feature, "id": None} for feature in data["features"]]}
    stated = crs.to_wkt() if crs and hasattr(crs, "to_wkt") else f"EPSG:{crs}" if isinstance(crs, int) else crs
    return from_geojson(Path(name), data, str(stated) if stated else None)


def from_degrees(path: Path, rows: list[dict[str, str]]) -> Layer | None:
    """A table of points. None if it has no columns of longitude and latitude."""
    names = {name.lower(): name for name in rows[0]}
    if (pair := next((pair for pair in _DEGREES if all(name in names for name in pair)), None)) is None:
        return None
    points, rows = [], [row for row in rows if any(row.values())]
    for number, row in enumerate(rows, 1):
        try:
            cells = [row[names[name]] for name in pair]
            points.append(shapely.Point(*map(float, cells)) if any(cells) else None)
        except ValueError:
            raise InputError(f"{path}, row {number}: write {' and '.join(pair)} as numbers like 45.153.") from None
    return HeldLayer(path, path.stem, WGS84, points, rows)


@contextmanager
def _reading(path: Path) -> Iterator[Any]:
    import pyogrio

    try:
        with warnings.catch_warnings(record=True) as said:
            warnings.simplefilter("always")
            yield pyogrio
    except pyogrio.errors.DataSourceError as error:
        if "not recognized" in str(error):
            raise NotALayer(f"{path} is in no format of objects that Deixis or GDAL reads; export it again.") from error
        fix = "keep its .shx and .dbf beside it" if path.suffix.lower() == ".shp" else "export it again"
        raise InputError(f"Cannot read {path} ({one_line(error)}); {fix}.") from error
    except (pyogrio.errors.DataLayerError, ValueError, OSError, NotImplementedError) as error:
        raise InputError(f"Cannot read {path} ({one_line(error)}); export it again.") from error
    if damage := [each for each in said if re.search("corrupt|invalid|fail|cannot", str(each.message), re.IGNORECASE)]:
        warn(f"GDAL met a fault in {path}: {one_line(Exception(damage[0].message))}.")


def open_layers(path: Path, wanted: str | None) -> list[Layer]:
    """A file's layers that have shapes, or only the one that is `wanted`."""
    source = str(path.resolve())
    if is_confined(path) and is_database(path):
        source = f'GPKG:"{source}"'  # The prefix keeps GDAL from trying other drivers.
    else:
        check_vector(path)
    if is_confined(path) and not set(str(path.resolve())).isdisjoint('<>"!{}'):
        raise InputError(f"GDAL would read the name of {path} as an instruction; rename it.")
    with _reading(path) as pyogrio:
        names = [str(name) for name, kind in pyogrio.list_layers(source) if kind]
    if wanted is not None:
        matching = [name for name in names if name == wanted] or [n for n in names if n.lower() == wanted.lower()]
        if not matching:
            raise InputError(f'{path} has no layer "{wanted}"; its layers are {some_of(names)}.')
        names = matching[:1]
    if not names:
        raise InputError(
            f"{path} holds no shapes. The first row of a table must name the columns xmin, ymin, xmax and ymax, or x "
            "and y, or lon and lat."
        )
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
        crs = self._about["crs"]
        undefined = not crs or re.search("Undefined|^(ENGCRS|LOCAL_CS)", crs)
        super().__init__(path, name, None if undefined else crs, self._about["features"])

    @cached_property
    def fields(self) -> list[str]:
        styling = _KML_STYLING if "KML" in self._about["driver"] else ()
        return [str(name) for name in self._about["fields"] if name not in styling]

    @cached_property
    def bounds(self) -> Floats:
        return np.array(self._about["total_bounds"] or (0, 0, 0, 0), float)

    def column(self, name: str) -> list[Any]:
        with _reading(self.path) as pyogrio:
            about, _, _, (values,) = pyogrio.raw.read(self._source, self.name, columns=[name], read_geometry=False)
        return _values(values, about["dtypes"][0])

    def read(self, bounds: Floats | None) -> Placed:
        whole = bounds is None or self.count <= _READ_WHOLE
        with _reading(self.path) as pyogrio:
            about, numbers, shapes, columns = pyogrio.raw.read(
                self._source, self.name, columns=self.fields, force_2d=True, return_fids=True,
                bbox=None if bounds is None or whole else tuple(bounds.tolist()),
            )  # fmt: skip
        order = np.argsort(numbers, kind="stable")  # A spatial index gives them in an order of its own.
        shapes = shapely.from_wkb(shapes, on_invalid="fix")
        if whole and bounds is not None:
            boxes = shapely.bounds(shapes[order])
            order = order[~((boxes[:, :2] > bounds[2:]) | (boxes[:, 2:] < bounds[:2])).any(axis=1)]
        table = {
            str(name): _values(values[order], kind)
            for name, values, kind in zip(about["fields"], columns, about["dtypes"], strict=True)
        }
        rows = [dict(zip(table, row, strict=True)) for row in zip(*table.values(), strict=True)]
        return Placed(shapes[order], rows or [{} for _ in order], numbers[order])


def _values(column: Any, kind: Any) -> list[Any]:
    """A column as Python's own values. Where numbers have gaps, GDAL's reader gives floats with NaN."""
    restore = {"i": int, "u": int, "b": bool}.get(str(kind)[0], float) if column.dtype.kind == "f" else None
    if restore is None:
        return [value.tolist() if isinstance(value, np.ndarray) else value for value in column.tolist()]
    return [None if value != value else restore(value) for value in column.tolist()]
