"""A batch's answers as one table, and its objects as one layer."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from deixis.benchmarks.records import Record, RunFolder
from deixis.benchmarks.samples import folder_name, some_of
from deixis.files import csv_table
from deixis.progress import track
from deixis.trace.wording import counted

_LAYER = "objects.gpkg"
_ANSWER_COLUMNS = ("id", "image", "text", "status", "answer", "unit", "confidence", "warnings")
_ORIGIN_COLUMNS = ("query", "image", "text")


def export(folder: RunFolder, ids: Sequence[str]) -> None:
    """Write a batch's `answers.csv` and `objects.gpkg`, and store any warnings with the run. An eval has neither."""
    if (run := folder.run()).protocol is not None:
        return
    records = [record.model_copy(update={"segmentation": None}) for record in filter(None, map(folder.record, ids))]
    folder.write("answers.csv", csv_table([_ANSWER_COLUMNS, *map(_answer_row, records)]))
    warnings = list(_write_layer(folder, [record for record in records if record.status != "error"]))
    if warnings != run.layer_warnings:
        folder.claim(run.model_copy(update={"layer_warnings": warnings}))


def _answer_row(record: Record) -> list[object]:
    told = " ".join([record.error] if record.error else record.warnings)
    confidence = None if record.error else record.confidence
    return [record.id, record.image, record.text, record.status, record.answer, record.unit, confidence, told]


@dataclass(frozen=True)
class _Found:
    """One query's layer. Its shapes and its footprint are in the CRS of the merged layer."""

    record: Record
    shapes: Any
    rows: list[dict[str, Any]]
    footprint: Any
    pixel: float


def _write_layer(folder: RunFolder, records: list[Record]) -> Iterator[str]:
    """Write the merged layer, and yield what the user should know about it."""
    placed = {record.id for record in records if (folder.path / folder_name(record.id) / _LAYER).is_file()}
    if not placed:
        _remove_stale_layer(folder.path / _LAYER)
        return
    from pyogrio.errors import DataLayerError, DataSourceError

    try:
        from deixis.imagery.vectors import layer_files
    except ImportError:
        return

    if unplaced := [record.id for record in records if record.id not in placed]:
        yield f"These images have no place on a map, so {_LAYER} lacks their objects: {some_of(unplaced)}."
    crs, by_text, moved = None, defaultdict[str, list[_Found]](list), []
    for record in track([record for record in records if record.id in placed], "Merging the objects"):
        try:
            found, own = _read(folder.path / folder_name(record.id), record, crs)
        except (DataLayerError, DataSourceError, OSError):
            yield f"The files of {record.id} are damaged, so {_LAYER} lacks its objects; delete its folder and resume."
            continue
        crs = crs or own
        moved += [record.id] * (own != crs)
        by_text[record.text].append(found)
    if crs is None:
        return
    if moved:
        yield f"{_LAYER} is in the CRS of the first image. Objects were reprojected from {some_of(moved)}."
    objects = [each for found in by_text.values() for each in _objects(found, crs)]
    shapes = np.array([shape for shape, _, _ in objects], object)
    for name, content in layer_files(shapes, _columns([row for _, row, _ in objects], crs), crs).items():
        folder.write(name, content)
    if shared := sum(parts > 1 for _, _, parts in objects):
        yield (
            f"{counted(shared, 'object')} lay in more than one image. {_LAYER} has each once, "
            "but answers.csv counts it for every image that shows it."
        )


def _remove_stale_layer(path: Path) -> None:
    """Remove the layer of an earlier command, now that no query has a place on a map."""
    if path.is_file():
        import pyogrio

        try:
            ours = set(_ORIGIN_COLUMNS) <= set(pyogrio.read_info(path)["fields"])
        except (pyogrio.errors.DataLayerError, pyogrio.errors.DataSourceError):
            ours = False
        if ours:
            path.unlink()


def _read(folder: Path, record: Record, crs: Any) -> tuple[_Found, Any]:
    """A query's objects in a CRS, or in their own if none is given; and their own."""
    import shapely
    from pyogrio import raw
    from rasterio import CRS, warp

    from deixis.imagery.raster import gdal

    about, _, geometries, values = raw.read(folder / _LAYER, layer=0, datetime_as_string=True)
    own, shapes = CRS.from_user_input(about["crs"]), shapely.from_wkb(geometries)
    cells = zip(*(column.tolist() for column in values), strict=True)
    rows = [{name: _or_none(cell) for name, cell in zip(about["fields"], row, strict=True)} for row in cells]
    with gdal() as rasterio, rasterio.open((folder / "mask.tif").resolve(), driver="GTiff") as mask:
        frame = shapely.box(0, 0, mask.width, mask.height)
        footprint, pixels = shapely.affinity.affine_transform(frame, mask.transform.to_shapely()), frame.area
        if crs and crs != own:

            def reprojected(points: Any) -> Any:
                return np.column_stack(warp.transform(own, crs, *points.T))

            shapes = shapely.transform(shapes, reprojected)
            footprint = shapely.transform(footprint.segmentize(footprint.length / 64), reprojected)
    return _Found(record, shapes, rows, footprint, math.sqrt(footprint.area / pixels)), own


def _or_none(cell: Any) -> Any:
    return None if isinstance(cell, float) and math.isnan(cell) else cell


def _objects(found: list[_Found], crs: Any) -> Iterator[tuple[Any, dict[str, Any], int]]:
    """Each object of the queries that share a text: its shape, its columns, and how many images show it."""
    from deixis.benchmarks.seams import Tile, joined, objects_across
    from deixis.imagery.vectors import measured

    varying = {"id", "score", *measured(np.array([], object), crs)}

    def kind(row: dict[str, Any]) -> str:
        return repr([(name, cell) for name, cell in row.items() if name not in varying and cell is not None])

    for group in objects_across([Tile(f.footprint, f.pixel, f.shapes, [kind(row) for row in f.rows]) for f in found]):
        sources = [found[tile] for tile in dict.fromkeys(tile for tile, _ in group)]
        shapes, rows = zip(*((found[tile].shapes[at], found[tile].rows[at]) for tile, at in group), strict=True)
        shape, row = shapes[0], dict(rows[0])
        if len(group) > 1:
            shape = joined(shapes, max(each.pixel for each in sources))
            row |= {name: column[0].item() for name, column in measured(np.array([shape], object), crs).items()}
            row["score"] = max(each.get("score") or 0.0 for each in rows)
        origin = [
            ", ".join(dict.fromkeys(getattr(f.record, name) for f in sources)) for name in ("id", "image", "text")
        ]
        row = {f"{name}_1" if name.lower() in _ORIGIN_COLUMNS else name: cell for name, cell in row.items()}
        yield shape, row | dict(zip(_ORIGIN_COLUMNS, origin, strict=True)), len(sources)


def _columns(rows: list[dict[str, Any]], crs: Any) -> dict[str, np.ndarray[Any, Any]]:
    """The rows as arrays, numbered anew. A column that holds only numbers stays one of numbers."""
    from deixis.imagery.vectors import measured

    columns = {"id": np.arange(1, len(rows) + 1)}
    if not rows:
        texts = {name: np.array([], object) for name in ("label", *_ORIGIN_COLUMNS)}
        return columns | texts | measured(np.array([], object), crs)
    for name in dict.fromkeys(name for row in rows for name in row if name != "id"):
        cells = [row.get(name) for row in rows]
        if all(isinstance(cell, int | float | None) for cell in cells) and any(cell is not None for cell in cells):
            columns[name] = np.array(cells, float if None in cells else None)
        else:
            columns[name] = np.array([None if cell is None else str(cell) for cell in cells], object)
    return columns
