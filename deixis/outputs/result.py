"""What a query returns."""

import os
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from deixis.arrays import Mask, Pixels
from deixis.errors import InputError
from deixis.imagery.overlay import overlay
from deixis.imagery.patch import Patch, union
from deixis.imagery.picture import Picture
from deixis.outputs.query_files import Finished
from deixis.trace.stored import Trace
from deixis.trace.wording import counted

if TYPE_CHECKING:
    import supervision as sv


class Result:
    """The answer to one query. Its attributes are those of `result.json`, with the mask."""

    def __init__(
        self, trace: Trace, images: Mapping[str, Pixels], picture: Picture, patches: Sequence[Patch], **details: Any
    ) -> None:
        if (answer := trace.result) is None:
            raise ValueError("a failed run has no result")
        trace = trace.model_copy(update={"steps": list(trace.steps)})  # A session may go on after this result.
        self._query = Finished(trace, answer, dict(images), picture, patches, **details)
        self.status, self.text, self.program, self.rung = answer.status, answer.text, answer.program, answer.rung
        self.confidence, self.answer, self.unit, self.reason = (
            answer.confidence,
            answer.answer,
            answer.unit,
            answer.reason,
        )
        self.objects = [found.model_dump(mode="json") for found in answer.objects]
        self.unused_words, self.models, self.seconds = answer.unused_words, answer.models, answer.seconds
        self.warnings, self.reading = answer.warnings, answer.reading
        self.estimate = answer.estimate and answer.estimate.model_dump()

    @cached_property
    def mask(self) -> Mask:
        """A boolean array, (height, width), that lines up with the image as a viewer shows it."""
        return union(self._query.placed, self._query.picture.file_wh)

    @cached_property
    def detections(self) -> "sv.Detections":
        """The objects, in the order of `objects`, each with its box, score, `class_name` and mask."""
        from deixis.outputs.detections import as_detections

        query, found = self._query, self._query.answer.objects
        columns = [each.xyxy for each in found], [each.score for each in found], [each.label for each in found]
        return as_detections(*columns, query.placed, query.picture.file_wh)

    @cached_property
    def __geo_interface__(self) -> dict[str, Any]:
        """The objects as GeoJSON, in longitude and latitude, or in pixels if the image has no CRS."""
        return self._query.features()

    @property
    def zones(self) -> list[dict[str, Any]] | None:
        """Each zone's own columns with its `answer` and `unit`, if zones were given."""
        return self._query.zones

    @property
    def trace(self) -> list[dict[str, Any]]:
        """The steps that led to the answer, as `trace.json` lists them. Each has a `kind`, such as "detect"."""
        return [step.model_dump(mode="json") for step in self._query.trace.steps]

    def __repr__(self) -> str:
        what = counted(len(self.objects), "object") if self.answer is None else self._query.answer.headline()
        return f"<Result {self.status}: {what} by {self.program}, confidence {self.confidence:.2f}>"

    def _repr_html_(self) -> str:
        from deixis.trace.page import card

        return card(self._query.answer, overlay(self._query.picture, self._query.patches))

    def save(self, directory: str | os.PathLike[str]) -> Path:
        """Write the mask, overlay, result and trace into a folder, and return it."""
        if not isinstance(directory, str | os.PathLike):
            raise InputError(f"A folder cannot be of type {type(directory).__name__}; give a path.")
        self._query.save(Path(directory))
        return Path(directory)


def finished(result: Result) -> Finished:
    """What lies behind a result, for our own use."""
    return result._query
