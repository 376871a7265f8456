"""Reads back the layers that a batch's queries wrote, in one CRS."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import shapely

from deixis.batch.folder.records import SampleRecord
from deixis.errors import InputError
from deixis.imagery.rasters.gdal import gdal
from deixis.imagery.vectors.layer_files import open_layers

ORIGIN_COLUMNS = ("query", "image", "text")


class MapFeature(NamedTuple):
    """A shape in map coordinates, and its columns."""

    shape: Any
    row: dict[str, Any]


@dataclass(frozen=True)
class QueryLayers:
    """One query's objects and zones, and the footprint of its image.

    Attributes:
        pixel: The side of a pixel, in the units of the map.
        own_crs: The CRS that its files are in.
    """

    record: SampleRecord
    objects: list[MapFeature]
    zones: list[MapFeature]
    footprint: Any
    pixel: float
    own_crs: Any

    @classmethod
    def read(cls, folder: Path, record: SampleRecord, crs: Any | None) -> "QueryLayers":
        """Read a query's folder into a CRS, or into its own. Raises `OSError` if a file is damaged."""
        with gdal() as rasterio, rasterio.open((folder / "mask.tif").resolve(), driver="GTiff") as mask:
            from rasterio import warp

            own, frame = mask.crs, shapely.box(0, 0, mask.width, mask.height)

            def placed(shapes: Any) -> Any:
                if crs is None or crs == own or not np.size(shapes):
                    return shapes
                return shapely.transform(shapes, lambda points: np.column_stack(warp.transform(own, crs, *points.T)))

            outline = frame if crs is None or crs == own else frame.segmentize(frame.length / 64)
            footprint = placed(
                shapely.transform(outline, lambda points: np.column_stack(mask.transform @ tuple(points.T)))
            )
            objects, zones = (
                list(map(MapFeature, placed(shapes), rows))
                for shapes, rows in (_read(folder / name) for name in ("objects.gpkg", "zones.gpkg"))
            )
        return cls(record, objects, zones, footprint, math.sqrt(footprint.area / frame.area), own)


def _read(path: Path) -> tuple[Any, list[dict[str, Any]]]:
    if not path.is_file():
        return np.array([], object), []
    try:
        found = open_layers(path, None)[0].read(None)
    except InputError as error:
        raise OSError(error) from error
    return found.shapes, [dict(row) for row in found.rows]


def shapes_of(features: Sequence[MapFeature]) -> Any:
    """The features' shapes, as an array."""
    return np.array([feature.shape for feature in features], object)


def with_origin(row: dict[str, Any], sources: Sequence[QueryLayers]) -> dict[str, Any]:
    """A row that also says which queries it came from. A user's column of such a name gets the prefix `source_`."""
    origins = zip(*((each.record.id, each.record.image, each.record.text) for each in sources), strict=True)
    own = {f"source_{name}" if name.lower() in ORIGIN_COLUMNS else name: cell for name, cell in row.items()}
    return own | {name: ", ".join(dict.fromkeys(said)) for name, said in zip(ORIGIN_COLUMNS, origins, strict=True)}


def as_columns(features: Sequence[MapFeature]) -> dict[str, list[Any]]:
    """The features' rows as columns, with a gap where a row lacks one."""
    names = dict.fromkeys(name for feature in features for name in feature.row)
    return {name: [feature.row.get(name) for feature in features] for name in names}
