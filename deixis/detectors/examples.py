"""Detection from a few labelled objects of each class."""

import copy
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import supervision as sv

from deixis.arrays import Floats
from deixis.config import Config
from deixis.detectors import candidates, example_bank, regions
from deixis.detectors.lookalikes import Known, Search
from deixis.detectors.protocol import Detector, Effort
from deixis.detectors.similar import spread
from deixis.detectors.tiling import detect_in_tiles
from deixis.imagery.annotations import Box
from deixis.imagery.picture import Picture
from deixis.imagery.tiles import fits
from deixis.models.cache import Arrays
from deixis.models.encoders import Encoders


class Examples(Detector):
    """Finds the look-alikes of each class."""

    name = "examples"

    def __init__(self, sources: example_bank.Sources, encoders: Encoders, config: Config) -> None:
        self._sources, self._encoders, self._settings, self._bands = sources, encoders, config.lookalikes, config.bands
        crowded = config.lookalikes.model_dump(include={"most_peaks", "most_crops"})
        self._spread = config.spread.model_copy(update=crowded)
        self.annotations, self.labels = sources.annotations, sources.labels
        self._built: tuple[object, example_bank.Bank] | None = None

    def prepare(self, picture: Picture) -> example_bank.Bank:
        """Embed the examples, unless they are the last query's."""
        sources = self._sources.on(picture)
        if self._built is None or self._built[0] is not sources:
            with self._encoders.models.meter.loading():
                self._built = sources, example_bank.build(self._encoders, sources, self._bands, self._settings)
        return self._built[1]

    def detect(self, picture: Picture, labels: Sequence[str], effort: Effort) -> sv.Detections:
        """The look-alikes of each class. A thorough search lowers the bar."""
        settings, examples, found = self._settings, self.prepare(picture), []
        side = round(settings.window / examples.scale)
        own = [box for source, boxes in self._sources.on(picture) if source is picture for box in boxes]
        for label in (label for label in labels if label in examples.known):
            find = partial(self._in_tile, examples, label, [box for box in own if box.label == label], picture)
            if fits(picture.size_wh, side):
                scored = find(picture)
            else:
                scored = detect_in_tiles(
                    picture, find, side, settings.window_overlap, f"Looking for {label}", overview=False
                )
            found.append(candidates.confident(scored, settings.bar(effort), settings.keep_share, settings.best_score))
        return candidates.merge(found)

    def _in_tile(
        self, examples: example_bank.Bank, label: str, own: list[Box], picture: Picture, tile: Picture
    ) -> sv.Detections:
        """Examples in the tile itself are lit as their kind is, and the rest of it shows more of them."""
        encoders, settings, placed = self._encoders, self._settings, copy.copy(tile)
        placed.origin = tile.origin[0] - picture.origin[0], tile.origin[1] - picture.origin[1]
        here = [box for box in (box.in_part(placed) for box in own) if box][: self._spread.most_known]
        if not here:
            return self._cached(examples, label, tile)

        def search() -> Arrays:
            seeds = [
                regions.Region(example_bank.outline_of(encoders, tile, box, np.array(box.xyxy)), 1, 1) for box in here
            ]
            grid = encoders.grid(tile, tile.frame, examples.scale)
            alike, chances = spread(encoders, tile, grid, seeds, [], self._spread, settings)
            pool, scores = [*seeds, *alike], np.concatenate([np.ones(len(seeds)), chances])
            kept = regions.distinct(pool, scores, settings.overlap, settings.nested)
            patches = [pool[index].patch for index in kept]
            return candidates.pack(candidates.from_patches(patches, scores[kept] * settings.best_score, label))

        identity = ("own", encoders.identities, settings, self._spread, examples.scale, tile.digest, here)
        return candidates.unpack(encoders.cache.get(identity, search), label)

    def _cached(self, examples: example_bank.Bank, label: str, tile: Picture) -> sv.Detections:
        known, encoders = examples.known[label], self._encoders
        identity = ("lookalikes", encoders.identities, self._settings, tile.digest, known.crops.tobytes())

        def search() -> Arrays:
            grid = encoders.grid(tile, tile.frame, examples.scale)
            search = Search(encoders, tile, grid, examples.background, self._settings)
            kept = search.objects(scores := self._two_rounds(search, known))
            return candidates.pack(
                candidates.from_patches([search.regions[i].patch for i in kept], scores[kept], label)
            )

        return candidates.unpack(encoders.cache.get((*identity, known.rivals[::97].tobytes()), search), label)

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
