"""GeoJSON, and objects in Python that have `__geo_interface__`, as layers."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from deixis.errors import InputError, quoted
from deixis.imagery.vectors.layers import HeldLayer, Layer, Row
from deixis.imagery.vectors.placing import WGS84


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
        raise InputError('The "features" of ', path, " are not a list of features; export it again.")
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
            path, f", feature {number} has a broken geometry (", quoted(error), "); draw it again."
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
    raise InputError(path, " names a CRS with no EPSG code; save it in WGS 84.")


def from_object(given: Any, name: str) -> Layer:
    """Anything with `__geo_interface__`, in its `crs` if it has one, as a GeoDataFrame does."""
    data, crs = getattr(given, "__geo_interface__", given), getattr(given, "crs", None)
    if not is_geojson(data):
        raise InputError(f"The __geo_interface__ of {name} is not a geometry, a feature or a collection of them.")
    if hasattr(given, "columns"):  # A data frame's index is not one of its columns.
        data = {"features": [{**feature, "id": None} for feature in data["features"]]}
    stated = crs.to_wkt() if crs and hasattr(crs, "to_wkt") else f"EPSG:{crs}" if isinstance(crs, int) else crs
    return from_geojson(Path(name), data, str(stated) if stated else None)
