"""Land cover from any semantic-segmentation checkpoint that transformers loads."""

from typing import Any

import numpy as np
import torch
from PIL import Image
from transformers import (
    MODEL_FOR_SEMANTIC_SEGMENTATION_MAPPING,
    AutoConfig,
    AutoImageProcessor,
    AutoModelForSemanticSegmentation,
    AutoModelForUniversalSegmentation,
)

from deixis.arrays import Ints
from deixis.detectors.land_cover.cover import by_tiles
from deixis.errors import InputError
from deixis.imagery.picture import Picture
from deixis.imagery.rasters.classes import MAX_CLASSES, Classes, parse_legend
from deixis.models.cache import Cache
from deixis.models.hub import Device, opened, weights


class CoverCheckpoint:
    """SegFormer, UPerNet, Mask2Former and their like. A legend renames the checkpoint's class ids."""

    def __init__(self, name: str, device: Device, legend: str | None, side: int, cache: Cache, identity: object):
        self.name, self._device, self._side, self._cache, self._identity = name, device.name, side, cache, identity
        with opened(name) as folder:
            config = AutoConfig.from_pretrained(folder)
            plain = type(config) in MODEL_FOR_SEMANTIC_SEGMENTATION_MAPPING
            kind = AutoModelForSemanticSegmentation if plain else AutoModelForUniversalSegmentation
            self._processor: Any = AutoImageProcessor.from_pretrained(folder)
            self._model = weights(kind, folder, device)
        if config.num_labels > MAX_CLASSES:
            raise InputError(f"{name} has {config.num_labels} classes; use a checkpoint with at most {MAX_CLASSES}.")
        names = config.id2label | (parse_legend(legend) if legend else {})
        self.names = [str(names.get(index, "")).strip() for index in range(config.num_labels)]

    def classes(self, picture: Picture) -> Classes:
        """The likeliest class of each pixel."""
        return by_tiles(picture, self._side, self._likeliest, self._cache, ("semantic", self._identity))

    @torch.inference_mode()
    def _likeliest(self, tile: Picture) -> Ints:
        cropping = {"do_center_crop": False} if getattr(self._processor, "do_center_crop", None) else {}
        inputs = self._processor(images=Image.fromarray(tile.pixels), return_tensors="pt", **cropping)
        output = self._model(**inputs.to(self._device))
        best = self._processor.post_process_semantic_segmentation(output, target_sizes=[tile.size_wh[::-1]])[0]
        return np.asarray(best.cpu().numpy())
