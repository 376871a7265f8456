"""Detection from a few labelled objects of each class."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import supervision as sv

from deixis.arrays import Floats
from deixis.config import Lookalikes
from deixis.errors import InputError
from deixis.imagery.annotations import Annotations, Box
from deixis.imagery.picture import Picture
from deixis.imagery.tiles import windows_for
from deixis.models import candidates
from deixis.models.detectors import bank
from deixis.models.detectors.lookalikes import Known, Search
from deixis.models.detectors.views import Views
from deixis.models.protocols import Effort
from deixis.progress import track


class Examples:
    """A COCO file names the images its examples are on; other files' are on the image being asked about."""

    name = "examples"

    def __init__(self, annotations: Annotations, views: Views, settings: Lookalikes, bands: tuple[int, ...] | None) -> None:
        self.annotations, self._views, self._settings, self._bands = annotations, views, settings, bands
        self._files = bank.example_images(annotations)
        listed = [box for boxes in annotations.by_image.values() for box in boxes] + [box for box, _ in annotations.shapes]
        self.labels = {box.label for box in listed}
        if not listed:
            raise InputError(f"{annotations.path} holds no examples; draw at least one box.")
        self._bank: bank.Bank | None = None

    def prepare(self, picture: Picture) -> bank.Bank:
        """Embed the examples. Those on the query's own image are kept until one comes that has others."""
        sources: list[tuple[Path | Picture, list[Box]]] = []
        if self._files and self._bank is None:
            sources = list(self._files.items())
        elif not self._files and (boxes := self.annotations.boxes_for(picture)):
            sources = [(picture, boxes)]
        if sources:
            self._bank = bank.build(self._views, sources, self._bands, self._settings)
        if self._bank is None:
            raise InputError(f"No example in {self.annotations.path} lies on this image; draw one on it, or use a COCO file.")
        return self._bank

    def detect(self, picture: Picture, labels: Sequence[str], effort: Effort) -> sv.Detections:
        """The look-alikes of each class. A thorough search lowers the bar."""
        settings, examples = self._settings, self.prepare(picture)
        found = []
        for label in (label for label in labels if label in examples.known):
            known = examples.known[label]
            identity = ("lookalikes", self._views.identities, settings, picture.digest, label, known.crops.tobytes(), known.rivals[::97].tobytes())
            stored = self._views.cache.get(identity, lambda: candidates.pack(self._search(picture, examples, label)))  # noqa: B023
            scored = candidates.unpack(stored, label)
            found.append(candidates.confident(scored, settings.bar(effort), settings.keep_share))
        return candidates.merge(found)

    def _search(self, picture: Picture, examples: bank.Bank, label: str) -> sv.Detections:
        found = []
        for window in track(windows_for(picture.size_wh, round(self._settings.window / examples.scale)), f"Looking for {label}"):
            grid = self._views.grid(picture, window, examples.scale)
            search = Search(self._views, picture, grid, examples.background, self._settings)
            scores = self._two_rounds(search, examples.known[label])
            kept = search.objects(scores)
            found.append(candidates.from_patches([search.regions[i].patch for i in kept], scores[kept], label))
        return candidates.without_pieces(candidates.merge(found))

    def _two_rounds(self, search: Search, known: Known) -> Floats:
        """The surest finds show how the class looks in this light and at this scale; look again with them."""
        settings = self._settings
        heat = search.heat(known)
        scores = search.run(known, heat)
        kept = search.objects(scores)
        if not kept or scores[kept[0]] < settings.threshold or not settings.second_round:
            return scores
        best = scores[kept[0]]
        surest = [index for index in kept[: settings.surest] if scores[index] > settings.surest_share * best]
        local = search.learn(surest, known.rivals, known.strangers, known.crop_mean)
        both = replace(local, crops=np.concatenate([known.crops, local.crops]), misfits=np.concatenate([known.misfits, local.misfits]), stretch=known.stretch)
        again = search.run(both, (1 - settings.second_round) * heat + settings.second_round * search.heat(local))
        return np.asarray(again * best / max(again.max(), best))  # Resembling themselves makes them no surer.
