"""A batch's answers as one table, and its objects and zones as one layer each."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from deixis.batch.folder.identity import Total
from deixis.batch.folder.records import RunFolder, SampleRecord
from deixis.batch.merged.amounts import Sum, sum_for, tidy
from deixis.batch.merged.objects import Mosaic
from deixis.batch.merged.query_layers import ORIGIN_COLUMNS, MapFeature, QueryLayers, as_columns, shapes_of
from deixis.batch.merged.totals import shares_of
from deixis.batch.merged.zones import merged_zones
from deixis.batch.samples import folder_name
from deixis.files import csv_table
from deixis.imagery.vectors.qgis_style import answer_style
from deixis.imagery.vectors.write import geopackage, layer_files, measured
from deixis.notices import some_of
from deixis.program.load import load_program
from deixis.progress import track

_OBJECTS, _ZONES = "objects.gpkg", "zones.gpkg"
MERGED_FILES, ZONE_FILES = ("answers.csv", _OBJECTS, "objects.qml", "map.html"), (_ZONES, "zones.qml")
_ANSWER_COLUMNS = ("id", "image", "text", "status", "answer", "unit", "confidence", "warnings")


def export(folder: RunFolder, ids: Sequence[str]) -> None:
    """Write a batch's `answers.csv` and its merged layers, and store its totals and any warnings with the run."""
    records = [record.model_copy(update={"segmentation": None}) for record in filter(None, map(folder.record, ids))]
    merged, by_text = _Merged(), defaultdict[str, list[QueryLayers]](list)
    queries = _read_layers(folder, [record for record in records if record.status != "error"], merged.warnings)
    for query in queries:
        by_text[query.record.text].append(query)
    asked = Counter(record.text for record in records)
    for text, same_text in by_text.items():
        merged.add(Mosaic(same_text, [query.objects for query in same_text], queries[0].own_crs), asked[text])
    files = {"answers.csv": _answer_table(records, merged.shares)} | (
        merged.files(queries[0].own_crs) if queries else {}
    )
    for name, content in files.items():
        folder.write(name, content)
    for name in {*MERGED_FILES, *ZONE_FILES} - files.keys():  # An earlier command's, for which nothing is left.
        folder.remove(name)
    folder.note(folder.run().model_copy(update={"layer_warnings": merged.warnings, "totals": merged.totals}))


@dataclass
class _Merged:
    """What all the queries come to.

    Attributes:
        shares: By id, a query's part of its total, if that is not its own answer.
    """

    objects: list[MapFeature] = field(default_factory=list)
    zones: list[MapFeature] = field(default_factory=list)
    shares: dict[str, int | float] = field(default_factory=dict)
    totals: list[Total] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def add(self, mosaic: Mosaic, asked: int) -> None:
        """Take in the queries that share a text, of which there are `asked` with those that have no layers."""
        records = [query.record for query in mosaic.queries]
        amount = _amount(records, mosaic.objects)
        self.objects += mosaic.objects
        self.zones += merged_zones(mosaic, amount)
        shares = amount and shares_of(mosaic, amount)
        if not shares:
            if any(len(group) > 1 for group in mosaic.groups) and any(r.answer is not None for r in records):
                self.warnings.append(
                    f'The answers to "{records[0].text}" are about single images, some of which show the same objects. '
                    "Do not add them up."
                )
            return
        self.shares |= {r.id: share for r, share in zip(records, shares, strict=True) if share != r.answer}
        if 1 < len(records) == asked and not mosaic.overlaps.dates:
            total = tidy(sum(shares), sum(shares))
            self.totals.append(Total(text=records[0].text, answer=total, unit=records[0].unit, images=asked))

    def files(self, crs: Any) -> dict[str, bytes]:
        """The layers and their styles."""
        empty: dict[str, Any] = {"label": [], **measured([], crs), **{name: [] for name in ORIGIN_COLUMNS}}
        columns: dict[str, Any] = as_columns(self.objects) or empty
        files = layer_files(shapes_of(self.objects), columns | {"id": np.arange(1, len(self.objects) + 1)}, crs)
        if self.zones:
            files[_ZONES] = geopackage("zones", shapes_of(self.zones), answers := as_columns(self.zones), crs)
            files["zones.qml"] = answer_style(answers["answer"])
        return files


def _amount(records: Sequence[SampleRecord], objects: Sequence[MapFeature]) -> Sum | None:
    """How the answers come from the objects, if one program gave them all."""
    programs = {record.program for record in records if record.answer is not None or record.status == "found"}
    if len(programs) != 1 or (program := programs.pop()) is None:
        return None
    return sum_for(load_program(program), objects)


def _answer_table(records: Sequence[SampleRecord], shares: dict[str, int | float]) -> bytes:
    """Where images overlap, `answer` adds up, and a last column has what each image shows by itself."""
    rows: list[list[object]] = [[*_ANSWER_COLUMNS, *["in_image"] * bool(shares)]]
    for record in records:
        told = " ".join([record.error] if record.error else record.warnings)
        answer, confidence = shares.get(record.id, record.answer), None if record.error else record.confidence
        rows.append([record.id, record.image, record.text, record.status, answer, record.unit, confidence, told])
        rows[-1] += [record.answer] * bool(shares)
    return csv_table(rows)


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
