"""Polygons drawn in a GIS: GeoJSON and GeoPackage, in any CRS."""

import re
import warnings
from pathlib import Path
from typing import Any

import numpy as np

from deixis.errors import InputError, one_line
from deixis.files import validated
from deixis.imagery.annotations import LABEL_KEYS, Annotations, Box, Entry


class _Feature(Entry):
    geometry: dict[str, Any] | None
    properties: dict[str, Any] | None = None


class _GeoJson(Entry):
    features: list[_Feature]
    crs: dict[str, Any] | None = None


def from_geojson(path: Path, data: dict[str, Any]) -> Annotations:
    """A parsed collection, or a single feature."""
    collection = validated(_GeoJson, data if "features" in data else {"features": [data]}, str(path))
    return _from_features(path, collection.features, _crs_code(path, collection.crs))


def from_geopackage(path: Path) -> Annotations:
    """Its one layer of shapes. With no class column, the layer's name is the class."""
    import pyogrio
    import shapely

    source = f'GPKG:"{path.resolve()}"'  # The prefix keeps GDAL from trying other drivers.
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # About the extension, and about dropping measures.
            layers = [name for name, kind in pyogrio.list_layers(source) if kind]
            if len(layers) != 1:
                raise InputError(f"{path} holds {len(layers)} layers of shapes; export the one you mean on its own.")
            about, _, shapes, columns = pyogrio.raw.read(source, layer=layers[0], force_2d=True)
    except (pyogrio.errors.DataSourceError, pyogrio.errors.DataLayerError) as error:
        raise InputError(f"Cannot read {path} as a GeoPackage ({one_line(error)}); export it again.") from error
    if not about["crs"] or "Undefined" in about["crs"]:
        raise InputError(f"{path} states no CRS; assign it one, and export it again.")
    names = [name.strip().lower() for name in about["fields"]]
    unnamed = {} if set(names) & set(LABEL_KEYS) else {"label": layers[0]}
    features = []
    for shape, *row in zip(shapely.from_wkb(shapes), *(column.tolist() for column in columns), strict=True):
        filled = {name: value for name, value in zip(names, row, strict=True) if value == value}  # NULL reads as NaN.
        features.append(_Feature(geometry=shape.__geo_interface__ if shape else None, properties=filled | unnamed))
    return _from_features(path, features, about["crs"])


def _from_features(path: Path, features: list[_Feature], crs: str | None) -> Annotations:
    import shapely

    result = Annotations(path, crs=crs)
    for number, feature in enumerate(features, 1):
        where, properties = f"{path}, feature {number}", feature.properties or {}
        if feature.geometry is None:
            continue
        label = next((properties[key] for key in LABEL_KEYS if properties.get(key) is not None), None)
        if label is None:
            raise InputError(f'{where} has no class; add a "label" property.')
        try:
            outline = shapely.force_2d(shapely.geometry.shape(feature.geometry))
        except (ValueError, TypeError, KeyError, IndexError, AttributeError, shapely.errors.ShapelyError) as error:
            raise InputError(f"{where} has a broken geometry ({one_line(error)}); draw it again.") from error
        if not outline.geom_type.endswith("Polygon") or outline.is_empty:
            raise InputError(f"{where} is a {outline.geom_type}; draw a polygon or rectangle around each object.")
        if result.crs is None and (np.abs(outline.bounds) > [360, 90, 360, 90]).any():
            raise InputError(f"{where} is not in longitude and latitude, and the file names no CRS; save it in WGS 84.")
        score = properties.get("score", properties.get("confidence"))
        box = validated(Box, {"label": label, "xyxy": outline.bounds, "score": score}, where)
        result.labels.add(box.label)
        result.shapes.append((box, outline))
    return result


def _crs_code(path: Path, member: dict[str, Any] | None) -> str | None:
    """Only an authority's code reaches GDAL, which would open a path or a URL."""
    if member is None:
        return None
    properties = member.get("properties")
    name = str(properties.get("name", "")) if isinstance(properties, dict) else ""
    if name.upper().endswith("CRS84"):
        return None
    if code := re.search(r"(EPSG|ESRI)\W.*?(\d+)$", name, re.IGNORECASE):
        return f"{code[1].upper()}:{code[2]}"
    raise InputError(f"{path} names a CRS with no EPSG code; save it in WGS 84.")
