"""A finished query as the files of its folder."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from deixis.arrays import Pixels
from deixis.config import Config, as_toml
from deixis.imagery.areas import ZoneAnswer
from deixis.imagery.ground import squaring
from deixis.imagery.outlines import polygons_of
from deixis.imagery.overlay import overlay
from deixis.imagery.patch import Patch, union
from deixis.imagery.picture import Georeference, Picture
from deixis.imagery.rasters import write
from deixis.imagery.rasters.levels import MAX_PIXELS
from deixis.imagery.vectors import write as vectors
from deixis.outputs import folder, zone_table
from deixis.outputs.map_tables import object_columns, zone_features
from deixis.trace.drawn import Drawn, Scored
from deixis.trace.map_data import MapFeatures
from deixis.trace.stored import Answer, Found, Trace


@dataclass(frozen=True)
class Finished:
    """Everything that a query's files are made from. The patches are in the picture's pixels.

    Attributes:
        columns: The user's own attributes of each object, where it has any.
        kept: Whether each object's outline was given, and not drawn.
        stored: By file name, functions that give the verdicts, if there are any, and the store that a replay reads.
    """

    trace: Trace
    answer: Answer
    images: Mapping[str, Pixels]
    picture: Picture
    patches: Sequence[Patch]
    columns: Sequence[Mapping[str, Any] | None] = ()
    kept: Sequence[bool] = ()
    zone_answers: Sequence[ZoneAnswer] | None = None
    stored: Mapping[str, Callable[[], bytes]] = field(default_factory=dict)

    @cached_property
    def placed(self) -> list[Patch]:
        """The patches in the pixels of the whole file."""
        return [patch.moved(*self.picture.origin) for patch in self.patches]

    @property
    def small(self) -> bool:
        """Whether the whole mask may be held in memory."""
        return bool(self.picture.file_wh[0] * self.picture.file_wh[1] <= MAX_PIXELS)

    def save(
        self,
        directory: Path,
        *,
        traced: bool = True,
        in_run: bool = False,
        truth: Patch | None = None,
        scored: Scored | None = None,
    ) -> None:
        """Write the folder. In a run, whose page shows it, a small picture of the mask and any truth is added."""
        files = self._masks() | self._layers()
        files |= {name: content() for name, content in self.stored.items() if traced or name != "store.json"}
        if traced:
            drawn = overlay(self.picture, self.patches)
            tables = object_columns(self.answer.objects, self._own_rows), self._zone_features()
            shown = Drawn(self.picture, self.patches, truth, scored, in_run, *tables)
            files |= folder.trace_files(self.trace, self.images, shown) | {"overlay.png": write.png(drawn)}
            if in_run:
                files["compare.jpg"] = write.jpeg(overlay(self.picture, self.patches, truth) if truth else drawn, 480)
            files["settings.toml"] = as_toml(Config.model_validate(self.trace.config)).encode()
        files["result.json"] = self.answer.model_dump_json(indent=2).encode()
        folder.check_writable(directory, self.picture.earlier.source.path if self.picture.earlier else None)
        folder.replace_files(directory, files, self.picture.path)

    def _masks(self) -> dict[str, bytes]:
        picture, files = self.picture, {}
        place = picture.georeference and picture.georeference.moved(-picture.origin[0], -picture.origin[1])
        if self.small:
            files["mask.png"] = write.png(union(self.placed, picture.file_wh))
        if place or not self.small:
            files["mask.tif"] = write.geotiff(self.placed, picture.file_wh, place)
        return files

    @cached_property
    def _shapes(self) -> Any:
        """The objects as polygons, lines or points, in the picture's pixels."""
        squared = squaring(self.picture) if self.trace.config.get("square_corners") else None
        return polygons_of(self.patches, self.kept or [False] * len(self.patches), squared)

    @cached_property
    def _on_earth(self) -> Georeference | None:
        place = self.picture.georeference
        return place if place and place.on_earth else None

    @cached_property
    def _columns(self) -> dict[str, Any]:
        objects, place = self.answer.objects, self._on_earth
        columns: dict[str, Any] = {
            "label": [found.label for found in objects],
            "score": np.array([found.score for found in objects], float),
            "area_m2": np.array([found.area_m2 for found in objects], float),
            "id": np.arange(1, len(objects) + 1),
        }
        if self.picture.earlier:
            columns["change"] = [found.change for found in objects]
        if any(found.checked_by for found in objects):
            columns["checked_by"] = [found.checked_by for found in objects]
        if place:
            measures = vectors.measured(shapely.transform(self._shapes, place.on_map), place.crs)
            columns |= {name: values for name, values in measures.items() if name not in columns}
        return columns | vectors.own_columns(self._own_rows, columns)

    @cached_property
    def _own_rows(self) -> list[dict[str, Any]]:
        return [
            {name: value for name, value in (row or {}).items() if not _repeats(name, value, found)}
            for row, found in zip(self.columns, self.answer.objects, strict=False)
        ]

    def features(self) -> dict[str, Any]:
        """The objects as GeoJSON: in WGS 84, or in the file's pixels if the image has no CRS."""
        if place := self._on_earth:
            shapes = vectors.in_degrees(shapely.transform(self._shapes, place.on_map), place.crs)
        else:
            shapes = shapely.transform(self._shapes, lambda points: points + self.picture.origin)
        return vectors.feature_collection(shapes, self._columns)

    @property
    def zones(self) -> list[dict[str, Any]] | None:
        """A row for each zone, with its own columns, `answer` and `unit`. None if the query has no zones."""
        return None if self.zone_answers is None else zone_table.rows(self.zone_answers)

    def _zone_features(self) -> MapFeatures | None:
        if not (answers := self.zone_answers):
            return None
        shapes, names = np.array([each.zone.shape for each in answers], object), [a.name for a in answers[0].asked]
        return zone_features(shapes, zone_table.rows(answers), names, self.answer.program)

    def _layers(self) -> dict[str, bytes]:
        files, place = {}, self._on_earth
        if place:
            files = vectors.layer_files(shapely.transform(self._shapes, place.on_map), self._columns, place.crs)
            files["objects.geojson"] = json.dumps(self.features()).encode()
        if self.zone_answers is not None:
            files |= zone_table.files(self.zone_answers, place)
        return files


def _repeats(name: str, value: object, found: Found) -> bool:
    """Whether one of the user's attributes only says what a column of ours with the same name does."""
    if name.lower() == "score":
        return value is None or (isinstance(value, int | float) and round(value, 4) == found.score)
    return name.lower() == "label" and value == found.label
