"""What a query returns."""

import os
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path

from deixis.arrays import Mask, Pixels
from deixis.imagery.overlay import overlay
from deixis.imagery.patch import Patch, union
from deixis.imagery.picture import Picture
from deixis.outputs.query_files import Finished
from deixis.trace.stored import Trace


class Result:
    """The answer to one query. Its attributes are those of `result.json`, with the mask."""

    def __init__(self, trace: Trace, images: Mapping[str, Pixels], picture: Picture, patches: Sequence[Patch]) -> None:
        if (answer := trace.result) is None:
            raise ValueError("a failed run has no result")
        self._query = Finished(trace, answer, images, picture, patches)
        self.status, self.text, self.program, self.rung = answer.status, answer.text, answer.program, answer.rung
        self.confidence, self.answer, self.unit, self.reason = (
            answer.confidence,
            answer.answer,
            answer.unit,
            answer.reason,
        )
        self.objects = [found.model_dump(mode="json") for found in answer.objects]
        self.unused_words, self.models, self.seconds = answer.unused_words, answer.models, answer.seconds
        self.warnings = answer.warnings

    @cached_property
    def mask(self) -> Mask:
        """A boolean array, (height, width), that lines up with the image as a viewer shows it."""
        return union(self._query.placed, self._query.picture.file_wh)

    def __repr__(self) -> str:
        what = f"{len(self.objects)} object(s)" if self.answer is None else f"{self.answer} {self.unit or ''}".strip()
        return f"<Result {self.status}: {what} by {self.program}, confidence {self.confidence:.2f}>"

    def _repr_html_(self) -> str:
        from deixis.trace.page import card

        return card(self._query.answer, overlay(self._query.picture, self._query.patches))

    def save(self, directory: str | os.PathLike[str]) -> Path:
        """Write the mask, overlay, result and trace into a folder, and return it."""
        self._query.save(Path(directory))
        return Path(directory)


def finished(result: Result) -> Finished:
    """What lies behind a result, for our own use."""
    return result._query
