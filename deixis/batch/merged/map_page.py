"""One map of all of a georeferenced batch's images, with the zones and the objects that were merged from them."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import shapely

from deixis.batch.folder.identity import Run
from deixis.batch.folder.records import SampleRecord
from deixis.batch.merged.backdrop import Backdrop
from deixis.batch.merged.query_layers import ORIGIN_COLUMNS, MapFeature, QueryLayers, shapes_of
from deixis.imagery.vectors.write import measured
from deixis.notices import some_of
from deixis.outputs.map_tables import object_columns, zone_features
from deixis.trace.map_data import PAGE_BYTES, MapFeatures, cut, features_data, objects_of, outline, size_of
from deixis.trace.page import FRAME_BYTES, LETTERS, MOST_WARNINGS, PICTURE_BYTES, render
from deixis.trace.sentences import checks
from deixis.trace.sentences.heading import by_column, for_each
from deixis.trace.stored import Found
from deixis.trace.wording import amount, counted

MAP = "map.html"
_MOST_TEXTS = 6


@dataclass(frozen=True)
class BatchMap:
    """What a batch's map is made from. The shapes are in the CRS of the first query.

    Attributes:
        queries: Those of the `records` that have a place on a map.
        answers: The names of the zones' columns that hold answers.
        shares: By id, a query's part of its total, if that is not its own answer.
    """

    run: Run
    records: Sequence[SampleRecord]
    queries: Sequence[QueryLayers]
    objects: Sequence[MapFeature]
    zones: Sequence[MapFeature]
    answers: Sequence[str]
    shares: Mapping[str, int | float]

    def page(self) -> bytes:
        """The page, which holds all that it shows."""
        backdrop, found = Backdrop(self.queries, self.queries[0].own_crs), self._found()
        rows, size = self._rows(), backdrop.frame.size_wh
        layers = {
            "zones": rows,
            "objects": self._objects(found) if not rows or rows.noun in ("zone", "image") else None,
        }
        drawn: dict[str, Any] = {
            kind: each and features_data(replace(each, shapes=backdrop.placed(each.shapes)), kind, size)
            for kind, each in layers.items()
        }
        for name, shapes in (("tiles", [q.frame for q in self.queries]), ("aoi", [q.aoi for q in self.queries])):
            drawn[name] = outline(backdrop.placed(shapely.geometrycollections(shapes))) or None
        drawn |= {"metres": backdrop.metres, "north": backdrop.frame.north[:2]}
        room = PAGE_BYTES - FRAME_BYTES - PICTURE_BYTES - size_of(drawn)
        mosaic, sharp = backdrop.pictures(self.run.settings.get("bands"), room)
        data = {"map": drawn, "size": size, "picture": mosaic, "closeUps": sharp}
        words = self._words(rows, found, backdrop.missing)
        return "".join(render("deixis.batch", "batch", "img-src data:", ["map"], data=data, **words)).encode(
            errors="replace"
        )

    @property
    def _texts(self) -> list[str]:
        return list(dict.fromkeys(query.record.text for query in self.queries))

    def _own(self, features: Sequence[MapFeature], ours: Sequence[str] = ()) -> list[dict[str, Any]]:
        """The rows with only the origin that tells them apart. An image's column has its folder, so it never stays."""
        hidden = {*ours, *ORIGIN_COLUMNS} - ({"text"} if len(self._texts) > 1 else set())
        return [{name: cell for name, cell in row.items() if name not in hidden} for _, row in features]

    def _found(self) -> list[Found]:
        fields = ("label", "score", "area_m2", "checked_by", "change")
        # They are not validated, as a column of the user's may have one of these names.
        rows: list[dict[str, Any]] = [{name: row.get(name) for name in fields} for _, row in self.objects]
        return [Found.model_construct(**row) for row in rows]

    def _objects(self, found: Sequence[Found]) -> MapFeatures:
        own = self._own(self.objects, ["id", *Found.model_fields, *measured([], None)])
        columns = object_columns(found, own) | {"image": [row["query"] for _, row in self.objects]}
        return objects_of(shapes_of(self.objects), columns)

    def _rows(self) -> MapFeatures | None:
        """The zones, or else the images of a question, each with its answer."""
        records = [query.record for query in self.queries]
        if self.zones:
            program = records[0].program if len(self._texts) == 1 else None
            return zone_features(shapes_of(self.zones), self._own(self.zones), self.answers, program)
        if len(self._texts) > 1 or all(record.answer is None for record in records):
            return None
        rows = [
            {"image": r.id, "answer": self.shares.get(r.id, r.answer), "unit": r.unit, "confidence": r.confidence}
            for r in records
        ]
        footprints = np.array([query.footprint for query in self.queries], object)
        return replace(zone_features(footprints, rows, ["answer"], None), noun="image")

    def _words(self, rows: MapFeatures | None, found: Sequence[Found], missing: int) -> dict[str, Any]:
        run, texts, count = self.run, self._texts, len({query.record.image_key for query in self.queries})
        clean = checks.without_folders([run.settings, run.models, [record.image for record in self.records]])
        totals = [f'"{each.text}" gives ' * (len(texts) > 1) + amount(each.answer, each.unit) for each in run.totals]
        notes = [query.record.merging for query in self.queries if query.record.merging]
        readings = list(dict.fromkeys(note.reading for note in notes if note.reading))[:_MOST_TEXTS]
        detectors = {noun: detector for note in notes for noun, detector in note.detectors.items()}
        looks = list(checks.judged(found))
        if sample := run.sample:
            looks.append(f"{sample.judge} checked {counted(len(sample.cells), 'random cell')} for the estimate.")
        missed = [checks.MISSED] * (sample is None and any(each.score < 1 for each in found))
        lines = [*checks.sources_of(detectors, run.models), *(looks or [checks.UNCHECKED]), *missed]
        warnings = list(self._warnings(missing))[:MOST_WARNINGS]
        return {
            "text": cut(by_column(texts[0], self.answers), LETTERS)
            if len(texts) == 1
            else counted(len(texts), "question"),
            "headline": "; ".join(totals[:_MOST_TEXTS])
            or (for_each(rows) if rows else f"Found {counted(len(found), 'object')}"),
            "summed": bool(totals) or not rows or rows.noun != "image",
            "images": counted(count, "image"),
            "checks": [cut(clean(line), LETTERS) for line in lines],
            "answer": {
                "estimate": sample and sample.estimate,
                "unit": sample and sample.unit,
                "reading": cut(by_column("\n".join(readings), self.answers), 4 * LETTERS),
                "warnings": [cut(clean(each), LETTERS) for each in warnings],
            },
        }

    def _warnings(self, missing: int) -> Iterator[str]:
        """What the map lacks, then the run's warnings, and then the commonest of the queries' own."""
        if (waiting := self.run.expected - len(self.records)) > 0:
            yield f"The run is not complete: the map lacks {waiting:,} of its {self.run.expected:,} queries."
        if failed := [record.id for record in self.records if record.status == "error"]:
            yield f"These failed, and so are not on the map: {some_of(failed)}."
        if missing:
            yield f"The answers are shown without the picture for {counted(missing, 'image')} that could not be read."
        yield from (*self.run.warnings, *self.run.layer_warnings)
        for told, count in Counter(each for record in self.records for each in record.warnings).most_common():
            yield told if count == len(self.records) else f"For {count:,} of the {len(self.records):,}: {told}"
