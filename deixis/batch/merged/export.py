"""A batch's answers as one table, and its objects and zones as one layer each."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from deixis.batch.folder.identity import Total
from deixis.batch.folder.records import RunFolder, SampleRecord, name_of
from deixis.batch.merged.amounts import Sum, sum_for, tidy
from deixis.batch.merged.map_page import MAP, BatchMap
from deixis.batch.merged.objects import Mosaic
from deixis.batch.merged.query_layers import ORIGIN_COLUMNS, MapFeature, as_columns, read_layers, shapes_of, with_origin
from deixis.batch.merged.totals import shares_of
from deixis.batch.merged.zones import merged_zones
from deixis.files import csv_table
from deixis.imagery.vectors.qgis_style import answer_style
from deixis.imagery.vectors.write import geopackage, layer_files, measured, plain
from deixis.program.load import load_program

_OBJECTS, _ZONES = "objects.gpkg", "zones.gpkg"
MERGED_FILES, ZONE_FILES = ("answers.csv", _OBJECTS, "objects.qml", MAP), (_ZONES, "zones.qml")
_ANSWER_COLUMNS = ("id", "image", "text", "status", "answer", "unit", "confidence", "warnings")


def export(folder: RunFolder, ids: Sequence[str]) -> None:
    """Write a batch's `answers.csv`, its merged layers and its map, and store its totals and warnings with the run."""
    run, merged = folder.run(), _Merged()
    records = [record.model_copy(update={"segmentation": None}) for record in filter(None, map(folder.record, ids))]
    queries = {query.record.id: query for query in read_layers(folder, records, merged.warnings)}
    crs, by_text = next((query.own_crs for query in queries.values()), None), defaultdict[str, list[SampleRecord]](list)
    for record in records:
        by_text[record.text].append(record)
    for same_text in by_text.values():
        placed = [queries[record.id] for record in same_text if record.id in queries]
        merged.add(same_text, Mosaic(placed, [query.objects for query in placed], crs))
    table = _zone_table(records, merged.zones) if "column" in run.inputs else _answer_table(records, merged.shares)
    files = {"answers.csv": table} | (merged.files(crs) if queries else {})
    for name, content in files.items():
        folder.write(name, content)
    for name in {*MERGED_FILES, *ZONE_FILES} - files.keys():  # An earlier command's, for which nothing is left.
        folder.remove(name)
    sample = run.sample if run.sample and run.sample.of == name_of(records) else None
    run = run.model_copy(update={"layer_warnings": merged.warnings, "totals": merged.totals, "sample": sample})
    folder.note(run)
    if placed := list(queries.values()):
        drawn = BatchMap(run, records, placed, merged.objects, merged.zones, list(merged.answers), merged.shares)
        folder.write(MAP, drawn.page())


@dataclass
class _Merged:
    """What all the queries come to.

    Attributes:
        answers: The names of the zones' columns that hold answers.
        shares: By id, a query's part of its total, if that is not its own answer.
    """

    objects: list[MapFeature] = field(default_factory=list)
    zones: list[MapFeature] = field(default_factory=list)
    answers: dict[str, None] = field(default_factory=dict)
    shares: dict[str, int | float] = field(default_factory=dict)
    totals: list[Total] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def add(self, records: Sequence[SampleRecord], mosaic: Mosaic) -> None:
        """Take in the records that share a text. The mosaic has those with a place on a map."""
        placed = [query.record for query in mosaic.queries]
        amount = _amount(records, mosaic.objects if placed else [])
        if not placed:  # Nothing says that such images overlap.
            answers: list[Any] = [record.answer for record in records]
            distinct = len({record.image_key for record in records}) == len(records)
            if amount and not amount.per_area and distinct and all(isinstance(each, int | float) for each in answers):
                self._add_total(records, answers)
            return
        self.objects += mosaic.objects
        self.zones += merged_zones(mosaic, self.warnings)
        self.answers |= dict.fromkeys(name for query in mosaic.queries for name in query.columns)
        if shares := amount and shares_of(mosaic, amount):
            self.shares |= {r.id: share for r, share in zip(placed, shares, strict=True) if share != r.answer}
            if len(placed) == len(records) and not mosaic.overlaps.dates:
                self._add_total(records, shares)
        elif any(len(group) > 1 for group in mosaic.groups) and any(isinstance(r.answer, int | float) for r in placed):
            self.warnings.append(
                f'The answers to "{records[0].text}" are about single images, some of which show the same objects. '
                "Do not add them up."
            )

    def _add_total(self, records: Sequence[SampleRecord], shares: Sequence[int | float]) -> None:
        if len(records) > 1:
            total = tidy(sum(shares), sum(shares))
            self.totals.append(Total(text=records[0].text, answer=total, unit=records[0].unit, images=len(records)))

    def files(self, crs: Any) -> dict[str, bytes]:
        """The layers and their styles."""
        empty: dict[str, Any] = {"label": [], **measured([], crs), **{name: [] for name in ORIGIN_COLUMNS}}
        columns: dict[str, Any] = as_columns(self.objects) or empty
        files = layer_files(shapes_of(self.objects), columns | {"id": np.arange(1, len(self.objects) + 1)}, crs)
        if self.zones:
            files[_ZONES] = geopackage("zones", shapes_of(self.zones), answers := as_columns(self.zones), crs)
            files["zones.qml"] = answer_style(answers[first := next(iter(self.answers))], first)
        return files


def _amount(records: Sequence[SampleRecord], objects: Sequence[MapFeature]) -> Sum | None:
    """How the numbers that the records give come from the objects, if one program gave them all."""
    programs = {record.program for record in records if isinstance(record.answer, int | float)}
    if len(programs) != 1 or (program := programs.pop()) is None:
        return None
    return sum_for(load_program(program), objects)


def _zone_table(records: Sequence[SampleRecord], zones: Sequence[MapFeature]) -> bytes:
    """The table of `--column`. An image with no place on a map has rows of its own."""
    rows = [zone.row for zone in zones]
    rows += (with_origin(row, [r]) for r in records if r.merging for row in r.merging.rows or ())
    names = [name for name in dict.fromkeys(name for row in rows for name in row) if name != "text"]
    return csv_table([names, *([plain(row.get(name)) for name in names] for row in rows)])


def _answer_table(records: Sequence[SampleRecord], shares: dict[str, int | float]) -> bytes:
    """Where images overlap, `answer` adds up, and a last column has what each image shows by itself."""
    rows: list[list[object]] = [[*_ANSWER_COLUMNS, *["in_image"] * bool(shares)]]
    for record in records:
        told = " ".join([record.error] if record.error else record.warnings)
        answer, confidence = shares.get(record.id, record.answer), None if record.error else record.confidence
        rows.append([record.id, record.image, record.text, record.status, answer, record.unit, confidence, told])
        rows[-1] += [record.answer] * bool(shares)
    return csv_table(rows)
