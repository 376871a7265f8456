"""Reads back the layers that a batch's queries wrote, in one CRS."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import shapely

from deixis.batch.folder.records import ForMerging, RunFolder, SampleRecord, ZoneColumn
from deixis.batch.samples import folder_name
from deixis.errors import InputError
from deixis.imagery.picture import Georeference
from deixis.imagery.rasters.gdal import gdal, open_raster
from deixis.imagery.vectors.layer_files import open_layers
from deixis.imagery.vectors.write import measured
from deixis.migrations.runs import for_merging
from deixis.notices import some_of
from deixis.progress import track

ORIGIN_COLUMNS = ("query", "image", "text")


class MapFeature(NamedTuple):
    """A shape in map coordinates, and its columns."""

    shape: Any
    row: dict[str, Any]


@dataclass(frozen=True)
class QueryLayers:
    """One query's objects and zones, and the footprint of its image.

    Attributes:
        columns: Each column of answers in the zones, with the objects that it was measured on.
        footprint: The part of the `frame` that was looked at and holds data.
        pixel: The side of a pixel, in the units of the map.
        own_crs: The CRS that its files are in.
        corners: Those of its image, from the first pixel along the first row and on round, as one shape.
        aoi: The edge of the area of interest on its image, or None.
    """

    record: SampleRecord
    objects: list[MapFeature]
    zones: list[MapFeature]
    columns: dict[str, tuple[ZoneColumn, list[MapFeature]]]
    frame: Any
    footprint: Any
    pixel: float
    transform: Any
    own_crs: Any
    corners: Any
    aoi: Any

    @classmethod
    def read(cls, folder: Path, record: SampleRecord, crs: Any | None) -> "QueryLayers":
        """Read a query's folder into a CRS, or into its own. Raises `OSError` if a file is damaged."""
        with gdal(), open_raster(folder / "mask.tif", driver="GTiff") as mask:
            own, transform, box = mask.crs, mask.transform, shapely.box(0, 0, mask.width, mask.height)
        crs = own if crs is None else crs

        def on_map(shapes: Any) -> Any:
            shapes = shapes if crs == own else shapely.segmentize(shapes, box.length / 64)
            return reprojected(shapely.transform(shapes, Georeference(transform, own).on_map), own, crs)

        objects, zones = (
            list(map(MapFeature, reprojected(shapes, own, crs), rows))
            for shapes, rows in (_read(folder / name) for name in ("objects.gpkg", "zones.gpkg"))
        )
        merging, columns = record.merging or _as_released(record, objects, zones), {}
        for column in merging.columns:
            labels, shapes = np.array(column.objects or [], object).reshape(-1, 2).T
            shapes = on_map(shapely.from_wkt(shapes))
            sizes = {"label": labels, **measured(shapes, crs)}
            rows = (dict(zip(sizes, row, strict=True)) for row in zip(*sizes.values(), strict=True))
            columns[column.name] = column, objects if column.objects is None else list(map(MapFeature, shapes, rows))
        frame = on_map(box)
        footprint = on_map(shapely.from_wkt(merging.ground)) if merging.ground else frame
        record, pixel = record.model_copy(update={"merging": merging}), math.sqrt(frame.area / box.area)
        corners = on_map(shapely.multipoints(np.array([[0, 0], [1, 0], [1, 1], [0, 1]]) * box.bounds[2:]))
        aoi = on_map(shapely.from_wkt(merging.aoi)) if merging.aoi else None
        return cls(record, objects, zones, columns, frame, footprint, pixel, transform, own, corners, aoi)

    def is_from_layer(self, label: str) -> bool:
        """Whether the objects with a label are features of the user's layers, and no detections."""
        return bool(self.record.merging and label in self.record.merging.layer_labels)


def _as_released(record: SampleRecord, objects: list[MapFeature], zones: list[MapFeature]) -> ForMerging:
    labels = [row["label"] for _, row in objects]
    return ForMerging.model_validate(for_merging(record.models, labels, record.program, zoned=bool(zones)))


def reprojected(shapes: Any, source: Any, target: Any) -> Any:
    """Shapes in another CRS."""
    if source == target or not np.size(shapes):
        return shapes
    with gdal():
        from rasterio import warp

        return shapely.transform(shapes, lambda points: np.column_stack(warp.transform(source, target, *points.T)))


def read_layers(folder: RunFolder, records: Sequence[SampleRecord], warnings: list[str]) -> list[QueryLayers]:
    """The layers of the queries that have any, in the CRS of the first."""
    queries, unplaced, damaged = list[QueryLayers](), [], []
    for record in track([each for each in records if each.status != "error"], "Merging the objects"):
        if not ((place := folder.path / folder_name(record.id)) / "objects.gpkg").is_file():
            unplaced.append(record.id)
            continue
        try:
            queries.append(QueryLayers.read(place, record, queries[0].own_crs if queries else None))
        except OSError:
            damaged.append(record.id)
    if queries and unplaced:
        warnings.append(
            f"These images have no place on a map, so objects.gpkg lacks their objects: {some_of(unplaced)}."
        )
    if damaged:
        warnings.append(
            f"objects.gpkg lacks {some_of(damaged)}, whose files are damaged. Delete their folders and resume."
        )
    if moved := [query.record.id for query in queries if query.own_crs != queries[0].own_crs]:
        warnings.append(
            f"objects.gpkg is in the CRS of the first image. Objects were reprojected from {some_of(moved)}."
        )
    return queries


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


def with_origin(row: dict[str, Any], sources: Sequence[SampleRecord]) -> dict[str, Any]:
    """A row that also says which queries it came from. A user's column of such a name gets the prefix `source_`."""
    origins = zip(*((each.id, each.image, each.text) for each in sources), strict=True)
    own = {f"source_{name}" if name.lower() in ORIGIN_COLUMNS else name: cell for name, cell in row.items()}
    return own | {name: ", ".join(dict.fromkeys(said)) for name, said in zip(ORIGIN_COLUMNS, origins, strict=True)}


def as_columns(features: Sequence[MapFeature]) -> dict[str, list[Any]]:
    """The features' rows as columns, with a gap where a row lacks one."""
    names = dict.fromkeys(name for feature in features for name in feature.row)
    return {name: [feature.row.get(name) for feature in features] for name in names}
