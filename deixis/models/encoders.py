"""What the encoders make of a picture. Each result is computed once and cached."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from PIL import Image

from deixis.arrays import Floats, Ints, Pixels
from deixis.config import Config
from deixis.imagery.crops import square
from deixis.imagery.patch import Patch
from deixis.imagery.picture import Picture
from deixis.models.cache import Cache, default_folder
from deixis.models.loader import Models
from deixis.models.protocols import Encoding
from deixis.progress import track

_TILE_PATCHES = 38  # Attention is quadratic, so a large picture is embedded tile by tile.
_CROP_PATCHES = 7
_CROP_MARGIN = 1.2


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

    def cover(self, patch: Patch) -> Floats:
        """The share of each cell that lies under a mask."""
        rows, columns = self.features.shape[:2]
        shares = np.zeros((rows, columns), np.float32)
        box = (patch.xyxy - np.tile(self.window[:2], 2)) / np.tile(self.cell, 2)
        left, top = np.maximum(np.floor(box[:2]), 0).astype(int)
        right, bottom = np.minimum(np.ceil(box[2:]), [columns, rows]).astype(int)
        if left < right and top < bottom:
            seen = patch.within(
                np.round(np.array([left, top, right, bottom]) * np.tile(self.cell, 2)) + np.tile(self.window[:2], 2)
            )
            if seen.size:
                shares[top:bottom, left:right] = cv2.resize(
                    seen.astype(np.float32), (right - left, bottom - top), interpolation=cv2.INTER_AREA
                )
        return shares

    def under(self, patch: Patch) -> Floats:
        """The features (N, D) of the cells that a mask mostly covers."""
        cover = self.cover(patch)
        return self.features[(cover >= min(0.5, cover.max())) & (cover > 0)]


class Encoders:
    """The segmenter and the feature model behind the cache. Neither loads until a result is missing."""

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
        counts = -(-patches // _TILE_PATCHES)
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

    def appearance(self, picture: Picture, boxes: Sequence[Floats] | Floats, turns: int = 1) -> Floats:
        """How each box looks as a whole, (N * turns, 2D), turned by quarters."""
        model = self._features()
        crops = [square(picture, box, _CROP_MARGIN, _CROP_PATCHES * model.patch) for box in boxes]
        whole, patches = model.embed([np.rot90(crop, turn) for crop in crops for turn in range(turns)])
        return np.concatenate([unit(whole), unit(patches[:, 1:-1, 1:-1].mean(axis=(1, 2)))], axis=1) / np.float32(
            2**0.5
        )
