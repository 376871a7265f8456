"""A finished query as the files of its folder."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from deixis.arrays import Pixels
from deixis.config import Config, as_toml
from deixis.imagery import write
from deixis.imagery.levels import MAX_PIXELS
from deixis.imagery.overlay import overlay
from deixis.imagery.patch import Patch, union
from deixis.imagery.picture import Picture
from deixis.outputs import folder
from deixis.trace.drawn import Drawn, Scored
from deixis.trace.stored import Answer, Trace


@dataclass(frozen=True)
class Finished:
    """Everything that a query's files are made from. The patches are in the picture's pixels."""

    trace: Trace
    answer: Answer
    images: Mapping[str, Pixels]
    picture: Picture
    patches: Sequence[Patch]

    @property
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
        files = self._masks()
        if traced:
            drawn = overlay(self.picture, self.patches)
            shown = Drawn(self.picture, self.patches, truth, scored, in_run)
            files |= folder.trace_files(self.trace, self.images, shown) | {"overlay.png": write.png(drawn)}
            if in_run:
                files["compare.jpg"] = write.jpeg(overlay(self.picture, self.patches, truth) if truth else drawn, 480)
            files["settings.toml"] = as_toml(Config.model_validate(self.trace.config)).encode()
        files["result.json"] = self.answer.model_dump_json(indent=2).encode()
        folder.replace_files(directory, files, self.picture.path)

    def _masks(self) -> dict[str, bytes]:
        picture, files = self.picture, {}
        place = picture.georeference and picture.georeference.moved(-picture.origin[0], -picture.origin[1])
        if self.small:
            files["mask.png"] = write.png(union(self.placed, picture.file_wh))
        if place or not self.small:
            files["mask.tif"] = write.geotiff(self.placed, picture.file_wh, place)
        if place and place.on_earth:
            from deixis.imagery.vectors import vector_files

            objects = self.answer.objects
            columns = {
                "label": np.array([found.label for found in objects], object),
                "score": np.array([found.score for found in objects], float),
                "area_m2": np.array([found.area_m2 or 0 for found in objects], float),
            }
            files |= vector_files(self.placed, columns, place)
        return files
