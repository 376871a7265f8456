"""Masks and objects as the bytes of files that other programs open."""

import io
import json
from collections.abc import Sequence
from typing import Any

import numpy as np
from PIL import Image

from deixis.arrays import Mask, Pixels
from deixis.imagery.patch import Patch
from deixis.imagery.picture import Georeference


def png(pixels: Pixels | Mask) -> bytes:
    """A PNG; a mask becomes 0 and 255."""
    buffer = io.BytesIO()
    Image.fromarray(pixels * np.uint8(255) if pixels.dtype == bool else pixels).save(buffer, "PNG", compress_level=3)
    return buffer.getvalue()


def jpeg(pixels: Pixels) -> bytes:
    """A JPEG fine enough to read small numbers in."""
    buffer = io.BytesIO()
    Image.fromarray(pixels).save(buffer, "JPEG", quality=90, subsampling=0)
    return buffer.getvalue()


def geotiff(mask: Mask, georeference: Georeference) -> bytes:
    """A tiled, compressed 0/255 mask on the source's grid."""
    from rasterio.io import MemoryFile

    height, width = mask.shape
    with MemoryFile() as file:
        with file.open(
            driver="GTiff", width=width, height=height, count=1, dtype="uint8",
            crs=georeference.crs, transform=georeference.transform, tiled=True, compress="deflate",
        ) as dataset:  # fmt: skip
            dataset.write(mask * np.uint8(255), 1)
        return bytes(file.read())


def geojson(objects: Sequence[tuple[Patch, dict[str, Any]]], georeference: Georeference) -> bytes:
    """One feature per object in WGS 84, as RFC 7946 requires, with its area on the ellipsoid."""
    import shapely
    from rasterio import Affine, features, warp

    collection = []
    for patch, properties in objects:
        transform = georeference.transform * Affine.translation(patch.x, patch.y)
        parts = features.shapes(patch.mask.astype(np.uint8), patch.mask, transform=transform)
        outline = shapely.union_all([shapely.geometry.shape(part) for part, _ in parts])
        on_earth = shapely.geometry.shape(warp.transform_geom(georeference.crs, "EPSG:4326", outline))
        equal_area = shapely.geometry.shape(warp.transform_geom(georeference.crs, "EPSG:6933", outline))
        valid = shapely.make_valid(on_earth, method="structure", keep_collapsed=False)
        geometry = shapely.geometry.mapping(shapely.orient_polygons(valid))
        collection.append({"type": "Feature", "geometry": geometry, "properties": properties | {"area_m2": round(equal_area.area, 3)}})
    return json.dumps({"type": "FeatureCollection", "features": collection}).encode()
