"""What the encoders make of a picture. Each result is computed once and cached."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from math import log

import cv2
import numpy as np
from PIL import Image

from deixis.arrays import Floats, Ints, Pixels
from deixis.config import Config
from deixis.imagery.crops import square
from deixis.imagery.patch import Patch
from deixis.imagery.picture import Picture
from deixis.models.cache import Arrays, Cache, default_folder
from deixis.models.loader import Models
from deixis.models.protocols import Encoding
from deixis.progress import track

# Attention is quadratic, so a picture of more patches than this is embedded in tiles of that side. Seams show.
_WHOLE_PATCHES, _TILE_PATCHES = 1700, 38
_CAPTION = "a photo of a {}."


def unit(vectors: Floats) -> Floats:
    """Vectors scaled to length one."""
    return np.asarray(vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-9))


@dataclass(frozen=True)
class Grid:
    """Patch features (rows, columns, D) that span a window of the picture."""

    features: Floats
    window: Ints

    @property
    def cell(self) -> Floats:
        """One patch's width and height in pixels."""
        return np.asarray((self.window[2:] - self.window[:2]) / self.features.shape[1::-1])

    def cover_near(self, patch: Patch, margin: int = 0) -> tuple[tuple[slice, slice], Floats]:
        """The cells around a mask, with a margin of so many more, and the share of each that lies under it."""
        cell, corner = np.tile(self.cell, 2), np.tile(self.window[:2], 2)
        box, most = (patch.xyxy - corner) / cell, np.tile(self.features.shape[1::-1], 2)
        cells = np.concatenate([np.floor(box[:2]) - margin, np.ceil(box[2:]) + margin]).clip(0, most).astype(int)
        left, top, right, bottom = cells.tolist()
        shares = np.zeros((bottom - top, right - left), np.float32)
        if shares.size and (seen := patch.within(np.round(cells * cell) + corner)).size:
            shares[:] = cv2.resize(seen.astype(np.float32), shares.shape[::-1], interpolation=cv2.INTER_AREA)
        return (slice(top, bottom), slice(left, right)), shares

    def cover(self, patch: Patch) -> Floats:
        """The share of each cell that lies under a mask."""
        shares, (place, near) = np.zeros(self.features.shape[:2], np.float32), self.cover_near(patch)
        shares[place] = near
        return shares

    def centred(self) -> "Grid":
        """The features as unit vectors from their own mean, so that what the whole picture shares drops out."""
        return Grid(unit(self.features - self.features.mean(axis=(0, 1))), self.window)

    def under(self, patch: Patch) -> Floats:
        """The features (N, D) of the cells that a mask mostly covers."""
        cover = self.cover(patch)
        return self.features[(cover >= min(0.5, cover.max())) & (cover > 0)]


class Encoders:
    """The segmenter, the feature model and the matcher behind the cache. None loads until a result is missing."""

    def __init__(self, models: Models, cache: Cache) -> None:
        self.models, self.cache = models, cache
        self.segmenter, self._features = models.segmenter, models.features

    @classmethod
    def of(cls, config: Config) -> "Encoders":
        """The models and the cache that some settings name. Nothing is loaded yet."""
        return cls(Models(config), Cache(default_folder() if config.cache else None, config.cache_megabytes << 20))

    def under(self, config: Config) -> "Encoders":
        """The same loaded models and cache, for other settings that name the same models."""
        return Encoders(self.models.under(config), self.cache)

    @cached_property
    def identities(self) -> dict[str, object]:
        """What each model's outputs are filed under."""
        models = self.models
        return {
            "segmenter": (models.identity(models.name("segmenter")), models.config.segmentation.side),
            "features": models.identity(models.name("features")),
            "matcher": models.identity(models.name("matcher")),
        }

    def encoding(self, picture: Picture, window: Ints) -> Encoding:
        """The segmenter's encoding of a window."""
        stored = self.cache.get(
            ("encoding", self.identities["segmenter"], picture.digest, window.tolist()),
            lambda: {str(i): level for i, level in enumerate(self.segmenter().encode(picture.crop(window)).features)},
        )
        return Encoding(tuple(stored.values()), (int(window[2] - window[0]), int(window[3] - window[1])))

    def grid(self, picture: Picture, window: Ints, scale: float) -> Grid:
        """Patch features of a window, seen at a scale."""
        stored = self.cache.get(
            ("grid", self.identities["features"], picture.digest, window.tolist(), scale),
            lambda: {"features": self._dense(picture.crop(window), scale).astype(np.float16)},
        )
        return Grid(stored["features"].astype(np.float32), window)

    def _dense(self, pixels: Pixels, scale: float) -> Floats:
        model = self._features()
        patches = np.maximum(np.round(np.array(pixels.shape[:2]) * scale / model.patch), 1).astype(int)
        counts = -(-patches // _TILE_PATCHES) if patches.prod() > _WHOLE_PATCHES else np.ones(2, int)
        height, width = -(-patches // counts) * model.patch
        resized = np.asarray(
            Image.fromarray(pixels).resize((width * counts[1], height * counts[0]), Image.Resampling.BICUBIC)
        )
        rows = []
        for top in track(range(0, len(resized), height), "Comparing patches"):
            rows.append(
                np.concatenate(list(model.embed(np.split(resized[top : top + height], counts[1], axis=1))[1]), axis=1)
            )
        return np.concatenate(rows)

    def matched(self, picture: Picture, windows: int) -> Floats:
        """The matcher's patch vectors (rows, columns, D), with the picture cut into about this many windows."""

        def compute() -> Arrays:
            model, (columns, rows) = self.models.matcher(), _layout(picture.size_wh, windows)
            size = columns * model.side, rows * model.side
            resized = np.asarray(Image.fromarray(picture.pixels).resize(size, Image.Resampling.BICUBIC))
            strips = track(np.split(resized, rows), "Reading the picture")
            patches = [np.hstack(list(model.embed(np.split(strip, columns, axis=1))[1])) for strip in strips]
            return {"patches": np.vstack(patches).astype(np.float16)}

        return self.cache.get(("matched", self.identities["matcher"], picture.digest, windows), compute)["patches"]

    def matched_crop(self, picture: Picture, xyxy: Floats, margin: float) -> Floats:
        """The matcher's vector for a square crop around a box."""

        def compute() -> Arrays:
            model = self.models.matcher()
            return {"vector": model.embed([square(picture, xyxy, margin, model.side)])[0][0]}

        identity = ("crop", self.identities["matcher"], picture.digest, picture.origin, xyxy.tolist(), margin)
        return self.cache.get(identity, compute)["vector"]

    def names(self, names: Sequence[str]) -> Floats:
        """The matcher's vector for each name. Its text tower is loaded only if one of them is new."""

        def compute(name: str) -> Arrays:
            return {"vector": self.models.matcher_text().embed([_CAPTION.format(name)])[0]}

        identity = self.identities["matcher"]
        return np.stack([self.cache.get(("name", identity, name), partial(compute, name))["vector"] for name in names])


def _layout(size_wh: tuple[int, int], windows: int) -> tuple[int, int]:
    """The columns and rows of about so many windows, each as near to a square as can be."""
    counts = range(1, windows + 1)
    layouts = [(columns, rows) for columns in counts for rows in counts if columns * rows <= windows * 1.15]
    wide = size_wh[0] / size_wh[1]
    return min(layouts, key=lambda each: abs(log(each[0] / each[1] / wide)) + abs(log(each[0] * each[1] / windows)))
