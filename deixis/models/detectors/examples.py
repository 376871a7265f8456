"""Detection from a few labelled objects of each class."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import supervision as sv

from deixis.arrays import Floats
from deixis.config import Lookalikes
from deixis.imagery.picture import Picture
from deixis.imagery.tiles import fits
from deixis.models import candidates
from deixis.models.cache import Arrays
from deixis.models.detectors import bank
from deixis.models.detectors.lookalikes import Known, Search
from deixis.models.detectors.sweep import sweep
from deixis.models.detectors.views import Views
from deixis.models.protocols import Effort


class Examples:
    """Finds the look-alikes of each class."""

    name = "examples"

    def __init__(
        self, sources: bank.Sources, views: Views, settings: Lookalikes, bands: tuple[int, ...] | None
    ) -> None:
        self._sources, self._views, self._settings, self._bands = sources, views, settings, bands
        self.annotations, self.labels = sources.annotations, sources.labels
        self._built: tuple[object, bank.Bank] | None = None

    def prepare(self, picture: Picture) -> bank.Bank:
        """Embed the examples, unless they are the last query's."""
        sources = self._sources.on(picture)
        if self._built is None or self._built[0] is not sources:
            self._built = sources, bank.build(self._views, sources, self._bands, self._settings)
        return self._built[1]

    def detect(self, picture: Picture, labels: Sequence[str], effort: Effort) -> sv.Detections:
        """The look-alikes of each class. A thorough search lowers the bar."""
        settings, examples, found = self._settings, self.prepare(picture), []
        side = round(settings.window / examples.scale)
        for label in (label for label in labels if label in examples.known):
            find = partial(self._cached, examples, label)
            if fits(picture.size_wh, side):
                scored = find(picture)
            else:
                scored = sweep(picture, find, side, settings.window_overlap, f"Looking for {label}", overview=False)
            found.append(candidates.confident(scored, settings.bar(effort), settings.keep_share, settings.best_score))
        return candidates.merge(found)

    def _cached(self, examples: bank.Bank, label: str, tile: Picture) -> sv.Detections:
        known, views = examples.known[label], self._views
        identity = ("lookalikes", views.identities, self._settings, tile.digest, known.crops.tobytes())

        def search() -> Arrays:
            grid = views.grid(tile, tile.frame, examples.scale)
            search = Search(views, tile, grid, examples.background, self._settings)
            kept = search.objects(scores := self._two_rounds(search, known))
            return candidates.pack(
                candidates.from_patches([search.regions[i].patch for i in kept], scores[kept], label)
            )

        return candidates.unpack(views.cache.get((*identity, known.rivals[::97].tobytes()), search), label)

    def _two_rounds(self, search: Search, known: Known) -> Floats:
        """The surest finds show how large the class is in this picture; look again for that size."""
        settings = self._settings
        heat = search.heat(known)
        scores = search.run(known, heat)
        kept = search.objects(scores)
        if not kept or scores[kept[0]] < settings.thorough_threshold:
            return scores
        best = scores[kept[0]]
        surest = [index for index in kept[: settings.surest] if scores[index] > settings.surest_share * best]
        again = search.run(replace(known, size=float(np.median([search.regions[i].size for i in surest]))), heat)
        return np.asarray(again * best / max(again.max(), best))  # Fitting their own size makes them no surer.
