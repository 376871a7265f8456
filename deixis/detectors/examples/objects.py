"""Finds the objects that look like a few labelled ones: a map of likeness, and then SAM where that is high."""

import copy
from collections.abc import Sequence
from functools import partial

import numpy as np
import supervision as sv
from scipy import ndimage

from deixis.arrays import Floats
from deixis.detectors import candidates
from deixis.detectors.examples import bank as example_bank
from deixis.detectors.examples.sources import Sources
from deixis.detectors.instances.crowds import parted
from deixis.detectors.instances.objectness import Known
from deixis.detectors.instances.proposals import Proposal
from deixis.detectors.instances.search import ABSENT, as_candidates, objects_in, presence, warn_if_faint
from deixis.detectors.protocol import BaseDetector, Effort, Traits
from deixis.detectors.tiling import detect_in_tiles, map_in_tiles
from deixis.imagery.labels.boxes import Box
from deixis.imagery.picture import Picture
from deixis.imagery.tiles import fits
from deixis.models.cache import Arrays
from deixis.models.encoders import Encoders


class Examples(BaseDetector):
    """It knows the classes that the examples are labelled with."""

    name = "examples"
    traits = Traits(gives_chances=True)

    def __init__(self, sources: Sources, encoders: Encoders) -> None:
        self._sources, self._encoders, self._config = sources, encoders, encoders.models.config
        self.labels = sources.labels
        self._built: tuple[object, example_bank.Bank] | None = None

    def _bank(self, picture: Picture) -> example_bank.Bank:
        """Embed the examples, unless they are the last query's."""
        sources, config = self._sources.on(picture), self._config
        if self._built is None or self._built[0] is not sources:
            with self._encoders.models.meter.loading():
                self._built = sources, example_bank.build(self._encoders, sources, config.bands, config.lookalikes)
        return self._built[1]

    def detect(self, picture: Picture, labels: Sequence[str], effort: Effort) -> sv.Detections:
        """The look-alikes of each class, or none if it is unlikely to be there."""
        settings, bank, found = self._config.lookalikes, self._bank(picture), []
        side = round(settings.window / bank.scale)
        own = [box for source, boxes in self._sources.on(picture) if source is picture for box in boxes]
        for label in (label for label in labels if label in bank.own):
            drawn = [box for box in own if box.label == label]
            find = partial(self._in_tile, bank, label, drawn, picture, effort)
            if fits(picture.size_wh, side):
                found.append(find(picture))
            else:
                task = f"Looking for {label}"
                found.append(detect_in_tiles(picture, find, side, self._config.text.tile_overlap, task, overview=False))
            found[-1] = parted(found[-1], label, self._config.objects)
            warn_if_faint(found[-1], label)
        return candidates.merge(found)

    def relevance(self, picture: Picture, label: str) -> Floats | None:
        """How much each place looks like the examples of a class."""
        settings, bank = self._config.lookalikes, self._bank(picture)
        if label not in bank.own:
            return None
        side = round(settings.window / bank.scale)
        side = max(picture.size_wh) if fits(picture.size_wh, side) else side
        map_of = partial(self._relevance, bank, label)
        return map_in_tiles(picture, map_of, side, self._config.text.tile_overlap).clip(0, 1)

    def _relevance(self, bank: example_bank.Bank, label: str, tile: Picture) -> Floats:
        def compare() -> Arrays:
            return {"relevance": bank.relevance(self._encoders.grid(tile, tile.frame, bank.scale), label)}

        identity = ("lookalike relevance", self._encoders.identities, tile.digest, bank.digest(label))
        return self._encoders.cache.get(identity, compare)["relevance"]

    def _in_tile(
        self, bank: example_bank.Bank, label: str, drawn: list[Box], picture: Picture, effort: Effort, tile: Picture
    ) -> sv.Detections:
        encoders, settings, placed = self._encoders, self._config.lookalikes, copy.copy(tile)
        placed.origin = tile.origin[0] - picture.origin[0], tile.origin[1] - picture.origin[1]
        here = [box for box in (box.in_part(placed) for box in drawn) if box]
        least = 0.0 if effort == "desperate" else ABSENT

        def search() -> Arrays:
            seeds = [Proposal(patch, 1, 1) for _, patch in example_bank.outlined(encoders, tile, here)]
            grid = encoders.grid(tile, tile.frame, bank.scale)
            relevance = self._relevance(bank, label, tile)
            # An example is more relevant to itself than any other object can be, so the peak is taken elsewhere.
            on_seeds = sum((grid.cover(seed.patch) for seed in seeds), np.zeros_like(relevance)) > 0
            peak = float(relevance[~ndimage.maximum_filter(on_seeds, 3)].max(initial=0))
            there = presence(peak, settings.even_peak)
            relevance = np.clip(relevance, 0, peak) * (there >= least)
            cells, typical = bank.whitened(grid), bank.typical(label)
            shown = Known(seeds, bank.forms[label], lambda table: table.direction(cells) @ typical)
            suited = self._config.objects.with_examples(here=bool(seeds))
            judged = objects_in(encoders, tile, relevance, grid.centred(), suited, shown)
            found = as_candidates(judged, label, relevance, tile, self._config.segmentation)
            found.confidence = np.where(np.arange(len(found)) < len(seeds), 1, judged.chances * max(there, 1e-6))
            return candidates.pack(found)

        known = bank.digest(label)
        identity = (
            "lookalike instances",
            encoders.identities,
            settings,
            self._config.objects,
            self._config.segmentation,
            tile.digest,
            known,
            here,
            least,
        )
        return candidates.unpack(encoders.cache.get(identity, search), label)
