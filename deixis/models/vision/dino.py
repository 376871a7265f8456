"""DINOv2: features that say how alike two things look."""

from collections.abc import Sequence

import numpy as np
import torch
from transformers import AutoModel

from deixis.arrays import Floats, Pixels
from deixis.models.hub import Device, opened, weights
from deixis.models.vision.eight_bits import quantise
from deixis.models.vision.tensors import normalised

_TOKENS_PER_CALL = 2048


class Dino:
    """A vision transformer's class and patch tokens."""

    def __init__(self, name: str, device: Device) -> None:
        self.name, self._device = name, device.name
        self._batch = device.batch(_TOKENS_PER_CALL)
        with opened(name) as folder:
            self._model = weights(AutoModel, folder, device, half=True)
            self.patch: int = self._model.config.patch_size
        if device.int8 and self._model.config.model_type.startswith("dinov2"):  # Others may read a layer's weights.
            quantise(self._model)

    @torch.inference_mode()
    def embed(self, images: Sequence[Pixels]) -> tuple[Floats, Floats]:
        """Class tokens (N, D) and patch tokens (N, rows, columns, D) of same-sized images."""
        rows, columns = (side // self.patch for side in images[0].shape[:2])
        step = max(1, self._batch // (rows * columns))
        batches = (normalised(images[i : i + step], self._device) for i in range(0, len(images), step))
        tokens = np.concatenate(
            [self._model(batch.to(self._model.dtype)).last_hidden_state.float().cpu().numpy() for batch in batches]
        )
        return tokens[:, 0], tokens[:, -rows * columns :].reshape(len(images), rows, columns, -1)
