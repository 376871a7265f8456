"""Objects as polygons, in the two files that GIS programs open."""

import json
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from deixis.arrays import Floats
from deixis.imagery.patch import Patch
from deixis.imagery.picture import Georeference
from deixis.imagery.raster import gdal

_LONGEST_EDGE = 128  # Pixels. A longer straight edge would not bend with the projection.


def _traced(patch: Patch) -> Any:
    """A mask's outline along its pixels' edges, with its holes."""
    from rasterio import Affine, features

    parts = features.shapes(patch.mask.astype(np.uint8), patch.mask, transform=Affine.translation(patch.x, patch.y))
    return shapely.MultiPolygon([shapely.geometry.shape(part) for part, _ in parts])


def _sound(shapes: Any) -> Any:
    broken = ~shapely.is_valid(shapes)
    shapes[broken] = shapely.make_valid(shapes[broken], method="structure", keep_collapsed=False)
    return shapely.orient_polygons(shapes)


def vector_files(
    patches: Sequence[Patch], columns: Mapping[str, np.ndarray[Any, Any]], place: Georeference
) -> dict[str, bytes]:
    """GeoJSON in WGS 84, as RFC 7946 requires, and a GeoPackage in the raster's CRS."""
    from rasterio import warp

    def mapped(points: Floats) -> Floats:
        return np.column_stack(place.transform @ tuple(points.T))

    def degrees(points: Floats) -> Floats:
        return np.column_stack(warp.transform(place.crs, "EPSG:4326", *points.T))

    with gdal():
        traced = _sound(np.array([_traced(patch) for patch in patches], object))
        on_map = _sound(shapely.transform(shapely.segmentize(traced, _LONGEST_EDGE), mapped))
        on_earth = shapely.transform(on_map, degrees)
        west, _, east, _ = shapely.bounds(on_earth).T
        for index in np.flatnonzero(east - west > 180):  # GDAL cuts it at the antimeridian.
            on_earth[index] = shapely.geometry.shape(warp.transform_geom(place.crs, "EPSG:4326", on_map[index]))
    return {"objects.geojson": _geojson(_sound(on_earth), columns), "objects.gpkg": _geopackage(on_map, columns, place)}


def _geojson(shapes: Any, columns: Mapping[str, Any]) -> bytes:
    rows = zip(*(column.tolist() for column in columns.values()), strict=True)
    features = [
        {"type": "Feature", "geometry": shape.__geo_interface__, "properties": dict(zip(columns, row, strict=True))}
        for shape, row in zip(shapes, rows, strict=True)
    ]
    return json.dumps({"type": "FeatureCollection", "features": features}).encode()


def _geopackage(shapes: Any, columns: Mapping[str, Any], place: Any) -> bytes:
    from pyogrio import raw

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "objects.gpkg")
        raw.write(
            str(path), shapely.to_wkb(shapes), list(columns.values()), list(columns), driver="GPKG",
            geometry_type="MultiPolygon", promote_to_multi=True, crs=place.crs.to_wkt(),
            dataset_options={"VERSION": "1.3"},  # Older releases of QGIS warn about 1.4.
        )  # fmt: skip
        return path.read_bytes()
