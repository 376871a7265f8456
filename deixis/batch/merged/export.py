"""A batch's answers as one table, and its objects and zones as one layer each."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from deixis.batch.folder.records import RunFolder, SampleRecord
from deixis.batch.merged.query_layers import ORIGIN_COLUMNS, MapFeature, QueryLayers, as_columns, with_origin
from deixis.batch.merged.seams import Tile, joined, objects_across
from deixis.batch.merged.zones import merged_zones
from deixis.batch.samples import folder_name
from deixis.files import csv_table
from deixis.imagery.labels.annotations import some_of
from deixis.imagery.vectors.qgis_style import answer_style
from deixis.imagery.vectors.write import geopackage, layer_files, measured
from deixis.progress import track
from deixis.trace.wording import counted

_OBJECTS, _ZONES = "objects.gpkg", "zones.gpkg"
_ANSWER_COLUMNS = ("id", "image", "text", "status", "answer", "unit", "confidence", "warnings")


def export(folder: RunFolder, ids: Sequence[str]) -> None:
    """Write a batch's `answers.csv` and its merged layers, and store any warnings with the run."""
    run = folder.run()
    records = [record.model_copy(update={"segmentation": None}) for record in filter(None, map(folder.record, ids))]
    folder.write("answers.csv", csv_table([_ANSWER_COLUMNS, *map(_answer_row, records)]))
    warnings: list[str] = []
    queries = _read_layers(folder, [record for record in records if record.status != "error"], warnings)
    files = _merged(queries, warnings) if queries else {}
    for name, content in files.items():
        folder.write(name, content)
    for name in {_OBJECTS, _ZONES} - files.keys():
        _remove_stale_layer(folder.path / name)
    if warnings != run.layer_warnings:
        folder.note(run.model_copy(update={"layer_warnings": warnings}))


def _answer_row(record: SampleRecord) -> list[object]:
    told = " ".join([record.error] if record.error else record.warnings)
    confidence = None if record.error else record.confidence
    return [record.id, record.image, record.text, record.status, record.answer, record.unit, confidence, told]


def _read_layers(folder: RunFolder, records: list[SampleRecord], warnings: list[str]) -> list[QueryLayers]:
    """The layers of the queries that have any, in the CRS of the first."""
    queries, unplaced, damaged = list[QueryLayers](), [], []
    for record in track(records, "Merging the objects"):
        if not ((place := folder.path / folder_name(record.id)) / _OBJECTS).is_file():
            unplaced.append(record.id)
            continue
        try:
            queries.append(QueryLayers.read(place, record, queries[0].own_crs if queries else None))
        except OSError:
            damaged.append(record.id)
    if queries and unplaced:
        warnings.append(f"These images have no place on a map, so {_OBJECTS} lacks their objects: {some_of(unplaced)}.")
    if damaged:
        warnings.append(
            f"{_OBJECTS} lacks {some_of(damaged)}, whose files are damaged. Delete their folders and resume."
        )
    if moved := [query.record.id for query in queries if query.own_crs != queries[0].own_crs]:
        warnings.append(f"{_OBJECTS} is in the CRS of the first image. Objects were reprojected from {some_of(moved)}.")
    return queries


def _merged(queries: list[QueryLayers], warnings: list[str]) -> dict[str, bytes]:
    crs, by_text = queries[0].own_crs, defaultdict[str, list[QueryLayers]](list)
    for query in queries:
        by_text[query.record.text].append(query)
    objects, zones, shared = list[MapFeature](), list[MapFeature](), 0
    for same_text in by_text.values():
        found = list(_objects(same_text, crs))
        objects += (features := [feature for feature, _ in found])
        zones += merged_zones(same_text, features, crs)
        shared += sum(images > 1 for _, images in found)
    if shared:
        warnings.append(
            f"{counted(shared, 'object')} lay in more than one image. {_OBJECTS} has each once, "
            "but answers.csv counts it for every image that shows it."
        )
    empty: dict[str, Any] = {"label": [], **measured([], crs), **{name: [] for name in ORIGIN_COLUMNS}}
    columns: dict[str, Any] = as_columns(objects) or empty
    files = layer_files(_shapes(objects), columns | {"id": np.arange(1, len(objects) + 1)}, crs)
    if zones:
        files[_ZONES] = geopackage("zones", _shapes(zones), answers := as_columns(zones), crs)
        files["zones.qml"] = answer_style(answers["answer"])
    return files


def _shapes(features: Sequence[MapFeature]) -> Any:
    return np.array([feature.shape for feature in features], object)


def _objects(queries: list[QueryLayers], crs: Any) -> Iterator[tuple[MapFeature, int]]:
    """Each object of the queries that share a text, and how many images show it."""
    varying = {"id", "score", *measured([], crs)}

    def kind(row: dict[str, Any]) -> str:
        return repr([(name, cell) for name, cell in row.items() if name not in varying and cell is not None])

    tiles = [Tile(q.footprint, q.pixel, _shapes(q.objects), [kind(row) for _, row in q.objects]) for q in queries]
    for group in objects_across(tiles):
        sources = [queries[tile] for tile in dict.fromkeys(tile for tile, _ in group)]
        shapes, rows = zip(*(queries[tile].objects[index] for tile, index in group), strict=True)
        shape, row = shapes[0], dict(rows[0])
        if len(group) > 1:
            shape = joined(shapes, max(source.pixel for source in sources))
            row |= {name: column[0].item() for name, column in measured([shape], crs).items()}
            row["score"] = max(each.get("score") or 0.0 for each in rows)
        yield MapFeature(shape, with_origin(row, sources)), len(sources)


def _remove_stale_layer(path: Path) -> None:
    """Remove the layer of an earlier command, now that no query has anything for it."""
    if path.is_file():
        import pyogrio

        try:
            ours = set(ORIGIN_COLUMNS) <= set(pyogrio.read_info(path)["fields"])
        except (pyogrio.errors.DataLayerError, pyogrio.errors.DataSourceError):
            ours = False
        if ours:
            path.unlink()
