"""What a query returns."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from deixis.agent import folder
from deixis.agent.trace import Trace
from deixis.arrays import Mask, Pixels
from deixis.imagery import write
from deixis.imagery.overlay import overlay
from deixis.imagery.patch import Patch
from deixis.imagery.picture import Picture


class Result:
    """The answer to one query. Its attributes are those of `result.json`, with the mask.

    Attributes:
        mask: A boolean array, (height, width), that lines up with the image as a viewer shows it.
    """

    def __init__(self, trace: Trace, images: Mapping[str, Pixels], picture: Picture, patches: Sequence[Patch], mask: Mask) -> None:
        if (answer := trace.result) is None:
            raise ValueError("a failed run has no result")
        self._trace, self._answer, self._images, self._picture, self._patches = trace, answer, images, picture, patches
        self.mask = mask
        self.status, self.text, self.program, self.rung = answer.status, answer.text, answer.program, answer.rung
        self.confidence, self.answer, self.unit, self.reason = answer.confidence, answer.answer, answer.unit, answer.reason
        self.objects = [found.model_dump(mode="json") for found in answer.objects]
        self.unused_words, self.models, self.seconds = answer.unused_words, answer.models, answer.seconds

    def __repr__(self) -> str:
        return f"<Result {self.status}: {len(self.objects)} object(s) by {self.program}, confidence {self.confidence:.2f}>"

    def _repr_html_(self) -> str:
        from deixis.viewer.page import card

        return card(self._answer, overlay(self._picture.pixels, self._patches))

    def save(self, directory: str | os.PathLike[str]) -> Path:
        """Write the mask, overlay, result and trace into a folder, and return it."""
        return self._save(Path(directory), traced=True)

    def _save(self, directory: Path, *, traced: bool) -> Path:
        files = {"mask.png": write.png(self.mask)}
        if traced:
            drawn = overlay(self._picture.pixels, self._patches)
            files |= folder.trace_files(self._trace, self._images, drawn) | {"overlay.png": write.png(drawn)}
        if place := self._picture.georeference:
            files["mask.tif"] = write.geotiff(self.mask, place)
            if place.crs and (place.crs.is_geographic or place.crs.is_projected):
                described = [{"label": found.label, "score": found.score} for found in self._answer.objects]
                files["objects.geojson"] = write.geojson(list(zip(self._patches, described, strict=True)), place)
        files["result.json"] = self._answer.model_dump_json(indent=2).encode()
        folder.replace_files(directory, files, self._picture.path)
        return directory
