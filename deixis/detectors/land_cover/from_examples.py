"""Land cover from a few labelled areas: each cell takes the class of the examples that it is most like."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from deixis.arrays import Floats, Ints
from deixis.config import LandCover
from deixis.detectors.examples.bank import nearest_mean
from deixis.detectors.examples.sources import Sources
from deixis.detectors.land_cover.cover import by_tiles
from deixis.errors import InputError
from deixis.imagery.labels.boxes import Box
from deixis.imagery.patch import union
from deixis.imagery.picture import Picture
from deixis.imagery.rasters.classes import MAX_CLASSES, Classes
from deixis.imagery.tiles import tiles
from deixis.models.cache import Arrays
from deixis.models.encoders import Encoders, unit
from deixis.notices import warn
from deixis.progress import track

_MOST_CELLS = 1500  # Of each class.
_NEIGHBOURS = 5


class CoverFromExamples:
    """Classes compete with each other, and with whatever in the example images is unlike them all."""

    name = "examples"

    def __init__(
        self, sources: Sources, encoders: Encoders, settings: LandCover, read: Callable[[Path], Picture]
    ) -> None:
        self._sources, self._encoders, self._settings, self._read = sources, encoders, settings, read
        self.names = [*sorted(sources.labels), ""]
        if len(self.names) > MAX_CLASSES:
            raise InputError(f"The examples have {len(self.names) - 1} classes; land cover takes under {MAX_CLASSES}.")

    def classes(self, picture: Picture) -> Classes:
        """The likeliest class of each pixel."""
        if len(self.names) < 3:
            warn("Only one class has examples, so other ground may be taken for it. Give examples of the rest too.")
        seen = []
        for source, boxes in track(self._sources.on(picture), "Reading the examples"):
            drawn_on = source if isinstance(source, Picture) else self._read(source)
            shapes = [(box.label, box.xyxy, box.polygons) for box in boxes]
            identity = ("areas", self._encoders.identities, self._settings, drawn_on.digest, shapes, self.names)
            seen.append(self._encoders.cache.get(identity, partial(self._cells, drawn_on, boxes)))
        cells, labels = (np.concatenate([arrays[name] for arrays in seen]) for name in ("cells", "labels"))
        mean, rng = cells.astype(np.float32).mean(axis=0), np.random.default_rng(0)
        known = [unit(rng.permutation(cells[labels == n])[:_MOST_CELLS] - mean) for n in range(len(self.names))]
        if not sum(map(len, known[:-1])):
            raise InputError(f"Every example in {self._sources.annotations.path} lies outside its image; check them.")
        likeness = np.max([nearest_mean(known[-1], each, _NEIGHBOURS) for each in known[:-1]], axis=0)
        known[-1] = known[-1][likeness < self._settings.other_below]
        scored = ("dense", self._encoders.identities, self._settings, mean.tobytes(), labels.tobytes())
        return by_tiles(
            picture, self._settings.tile, partial(self._likeliest, known, mean), self._encoders.cache, scored
        )

    def _features(self, tile: Picture) -> Floats:
        """DINOv2's features with each cell's colour, which it largely ignores."""
        grid = self._encoders.grid(tile, tile.frame, 1.0).features
        lab = cv2.cvtColor(tile.pixels.astype(np.float32) / 255, cv2.COLOR_RGB2Lab) / [100, 40, 40]
        colour = cv2.resize(lab, grid.shape[1::-1], interpolation=cv2.INTER_AREA) * self._settings.colour_weight
        return np.concatenate([unit(grid), colour], axis=2, dtype=np.float32)

    def _cells(self, picture: Picture, boxes: list[Box]) -> Arrays:
        """The cells of every tile that holds an example, each with its class; the last class is unlabelled."""
        drawn = [[box.patch() for box in boxes if box.label == name] for name in self.names[:-1]]
        cells, labels = [], []
        for window in tiles(picture.size_wh, self._settings.tile, 0):
            size = int(window[2] - window[0]), int(window[3] - window[1])
            moved = [[patch.moved(-int(window[0]), -int(window[1])) for patch in patches] for patches in drawn]
            masks = [union(patches, size) for patches in moved]
            if any(mask.any() for mask in masks):
                features = self._features(picture.part(window))
                label = np.full(features.shape[:2], len(drawn))
                for number, mask in enumerate(masks):
                    cover = cv2.resize(mask.astype(np.float32), label.shape[::-1], interpolation=cv2.INTER_AREA)
                    label[(cover >= min(0.6, cover.max())) & (cover > 0)] = number
                cells.append(features.reshape(label.size, -1).astype(np.float16))
                labels.append(label.ravel())
        if not cells:
            raise InputError(f"Every example on {picture.path or 'the image'} lies outside it; check the boxes.")
        return {"cells": np.concatenate(cells), "labels": np.concatenate(labels)}

    def _likeliest(self, known: list[Floats], mean: Floats, tile: Picture) -> Ints:
        features = self._features(tile)
        cells = unit(features.reshape(-1, features.shape[2]) - mean)
        scores = [nearest_mean(cells, each, _NEIGHBOURS) - (not len(each)) for each in known]
        planes = (cv2.GaussianBlur(each.reshape(features.shape[:2]), (0, 0), 0.7) for each in scores)
        return np.asarray(
            np.argmax([cv2.resize(plane, tile.size_wh, interpolation=cv2.INTER_CUBIC) for plane in planes], axis=0)
        )
