"""Shapes and their columns, as the files that GIS programs open."""

import datetime
import json
import tempfile
import warnings
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from deixis.arrays import Floats
from deixis.errors import InputError, encodable, quoted
from deixis.geometry import length
from deixis.imagery.ground import TRUE_SCALE, flattened
from deixis.imagery.rasters.gdal import gdal
from deixis.imagery.shape import of_dimension
from deixis.imagery.tracing import made_valid
from deixis.imagery.vectors.qgis_style import plain_style

Columns = Mapping[str, Any]
"""A list or an array of values for each name."""
_RESERVED = ("fid", "geom")  # A GeoPackage's own columns.
_LONGEST_EDGE = 1000  # Metres. A longer straight edge would not bend with the projection.
_KINDS = ("MultiPoint", "MultiLineString", "MultiPolygon")


def measured(shapes: Any, crs: Any) -> dict[str, Floats]:
    """The ground measures of shapes in map coordinates. The bearing is that of the long side, from true north."""
    shapes = np.asarray(shapes, object)
    if not len(shapes):
        return dict.fromkeys(("area_m2", "perimeter_m", "length_m", "width_m", "bearing_deg"), np.zeros(0))
    with gdal() as rasterio:
        crs, middle = rasterio.CRS.from_user_input(crs), np.median(shapely.bounds(shapes).reshape(-1, 2), axis=0)
        flat = flattened(shapes, crs, middle.tolist())
        scale = _map_scale(crs, middle)
    rectangles, solid = shapely.oriented_envelope(flat), shapely.get_dimensions(shapes) == 2
    points, owner = shapely.get_coordinates(rectangles, return_index=True)
    first, last = (np.searchsorted(owner, np.arange(len(shapes)), side) for side in ("left", "right"))
    sides = np.diff(points[np.minimum(first[:, None] + np.arange(3), last[:, None] - 1)], axis=1)
    long = sides[np.arange(len(shapes)), length(sides).argmax(axis=1)]
    edge, bearing = shapely.length(flat) * scale, np.degrees(np.arctan2(*long.T)).round(1) % 180
    return {
        "area_m2": (shapely.area(flat) * scale**2).round(4),
        "perimeter_m": (edge * solid).round(3),
        "length_m": np.where(solid, length(long) * scale, edge).round(3),
        "width_m": (length(sides).min(axis=1) * scale * solid).round(3),
        "bearing_deg": np.where(edge > 0, bearing, np.nan),
    }


def _map_scale(crs: Any, middle: Floats) -> float:
    """The map's metres in one on the ground, where it is so nearly true that it is measured in its own units."""
    if not crs.is_projected:
        return 1.0
    step = shapely.linestrings(middle + np.array([[[0, 0], [1, 0]], [[0, 0], [0, 1]]]))
    scales = crs.linear_units_factor[1] / shapely.length(flattened(step, crs, middle.tolist()))
    return float(scales.mean()) if np.abs(scales - 1).max() < TRUE_SCALE else 1.0


def own_columns(rows: Sequence[Mapping[str, Any] | None], taken: Collection[str]) -> dict[str, list[Any]]:
    """The user's attributes as columns. One whose name is `taken`, in any letter case, gets the prefix `source_`."""
    used, columns = {name.lower() for name in (*taken, *_RESERVED)}, {}
    for own in dict.fromkeys(name for row in rows for name in row or ()):
        name = own or "column"
        while name.lower() in used:
            name = f"source_{name}"
        used.add(name.lower())
        columns[name] = [row.get(own) if row else None for row in rows]
    return columns


def layer_files(shapes: Any, columns: Columns, crs: Any) -> dict[str, bytes]:
    """`objects.gpkg`, and the style that QGIS loads with it."""
    return {"objects.gpkg": geopackage("objects", shapes, columns, crs), "objects.qml": plain_style(shapes)}


def geopackage(name: str, shapes: Any, columns: Columns, crs: Any) -> bytes:
    """A file with one layer."""
    import pyogrio

    shapes = shapely.orient_polygons(made_valid(np.array(shapes, object)))
    kinds = {_KINDS[dimension] for dimension in np.unique(shapely.get_dimensions(shapes))} or {_KINDS[2]}
    values, gaps, zones = zip(*map(_typed, columns.values()), strict=True)
    offsets = {name: zone for name, zone in zip(columns, zones, strict=True) if zone is not None}
    try:
        with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings():
            warnings.simplefilter("ignore")
            pyogrio.raw.write(
                str(path := Path(folder, f"{name}.gpkg")), shapely.to_wkb(shapes), list(values), list(columns),
                field_mask=list(gaps), driver="GPKG", geometry_type=kinds.pop() if len(kinds) == 1 else "Unknown",
                promote_to_multi=True, crs=crs if isinstance(crs, str) else crs.to_wkt(), gdal_tz_offsets=offsets,
                dataset_options={"VERSION": "1.3"},  # Older releases of QGIS warn about 1.4.
            )  # fmt: skip
            return path.read_bytes()
    except (pyogrio.errors.DataSourceError, pyogrio.errors.DataLayerError, OSError) as error:
        raise InputError(
            f"Cannot write {name}.gpkg (", quoted(error), "); free some space in the folder for temporary files, or "
            "set TMPDIR to another.",
        ) from error  # fmt: skip


def _typed(column: Any) -> tuple[Any, Any, Any]:
    """A column as an array of one type, where it has no value, and the time zones of its times."""
    if isinstance(column, np.ndarray) and column.dtype != object:
        return column.astype(object) if column.dtype.kind == "U" else column, None, None
    values = [value.item() if isinstance(value, np.generic) else value for value in column]
    gaps, kinds = np.array([value is None for value in values], bool), set(map(type, values)) - {type(None)}
    if kinds and all(issubclass(kind, datetime.datetime) for kind in kinds):
        local = [0 if value is None else value.replace(tzinfo=None) for value in values]
        return np.array(local, "datetime64[ms]"), gaps, np.array([_zone_flag(value) for value in values])
    widest = max((abs(value) for value in values if isinstance(value, int)), default=0)
    known = ({bool}, bool, 2), ({int}, np.int64, 2**63), ({int, float}, float, 2**53), ({datetime.date}, "M8[D]", 1)
    for allowed, kind, limit in known:
        if kinds and kinds <= allowed and widest < limit:
            return np.array([0 if value is None else value for value in values], kind), gaps, None
    return np.array([None if value is None else as_text(value) for value in values], object), None, None


def _zone_flag(moment: datetime.datetime | None) -> int:
    """GDAL counts quarters of an hour from 100, which is UTC. With 0, a time has no zone."""
    offset = moment.utcoffset() if moment else None
    return 0 if offset is None else 100 + offset // datetime.timedelta(minutes=15)


def plain(value: Any) -> Any:
    """A value as JSON can hold it."""
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, float):
        return value if np.isfinite(value) else None
    if isinstance(value, list | tuple):
        return [plain(each) for each in value]
    if isinstance(value, dict):
        return {str(name): plain(each) for name, each in value.items()}
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    return value if isinstance(value, str | int | None) else value.hex() if isinstance(value, bytes) else str(value)


def as_text(value: Any) -> str:
    """A value as a text cell holds it."""
    return encodable(simple if isinstance(simple := plain(value), str) else json.dumps(simple))


def in_degrees(shapes: Any, crs: Any) -> Any:
    """Shapes in WGS 84, as RFC 7946 requires. One that passes the antimeridian is cut there."""
    from rasterio import warp

    def degrees(points: Floats) -> Floats:
        return np.column_stack(warp.transform(crs, "EPSG:4326", *points.T)) if len(points) else points

    with gdal():
        if crs.is_projected:
            shapes = shapely.segmentize(shapes, _LONGEST_EDGE / crs.linear_units_factor[1])
        found = shapely.transform(shapes, degrees)
        west, _, east, _ = shapely.bounds(found).reshape(-1, 4).T
        for index in np.flatnonzero(east - west > 180) if crs.is_projected else ():  # GDAL knows about the poles too.
            found[index] = shapely.geometry.shape(warp.transform_geom(crs, "EPSG:4326", shapes[index]))
    west, _, east, _ = shapely.bounds(found := made_valid(found)).reshape(-1, 4).T
    for index in np.flatnonzero((west < -180) | (east > 180)):
        turns = (shapely.transform(found[index], lambda p, by=by: p + np.array([by, 0])) for by in (-360, 0, 360))
        parts = shapely.GeometryCollection([turn & shapely.box(-180, -90, 180, 90) for turn in turns])
        found[index] = of_dimension(parts, shapely.get_dimensions(found[index]))
    return found


def feature_collection(shapes: Any, columns: Columns) -> dict[str, Any]:
    """GeoJSON, in which every polygon is a multipolygon that runs anticlockwise."""
    shapes = shapely.orient_polygons(np.array(shapes, object))
    single = shapely.get_type_id(shapes) == shapely.GeometryType.POLYGON
    shapes[single] = shapely.multipolygons(shapes[single, None]) if single.any() else []
    geometries = json.loads(f"[{','.join(shapely.to_geojson(shapes))}]")
    rows = zip(*([plain(value) for value in column] for column in columns.values()), strict=True)
    features = [
        {"type": "Feature", "geometry": geometry, "properties": dict(zip(columns, row, strict=True))}
        for geometry, row in zip(geometries, rows, strict=True)
    ]
    return {"type": "FeatureCollection", "features": features}
