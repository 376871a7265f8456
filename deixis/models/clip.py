"""Any contrastive image-text checkpoint, as a judge of crops."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from PIL import Image
from transformers import AutoModel, AutoProcessor

from deixis.arrays import Floats, Pixels
from deixis.models.hub import Device, opened, weights


class Clip:
    """A contrastive image-text model: CLIP, SigLIP, RemoteCLIP and their like."""

    def __init__(self, name: str, device: Device) -> None:
        self.name, self._device = name, device.name
        with opened(name) as folder:
            self._processor: Any = AutoProcessor.from_pretrained(folder)
            self._model = weights(AutoModel, folder, device)
            self._length = self._model.config.text_config.max_position_embeddings

    @torch.inference_mode()
    def score(self, crops: Sequence[Pixels], names: Sequence[str]) -> Floats:
        """The model's own logits."""
        text = self._processor.tokenizer(
            [f"a photo of a {name}" for name in names], padding="max_length", truncation=True,
            max_length=self._length, split_special_tokens=True, return_tensors="pt",
        )  # fmt: skip
        images = self._processor.image_processor(images=[Image.fromarray(crop) for crop in crops], return_tensors="pt")
        return np.asarray(
            self._model(**text.to(self._device), **images.to(self._device)).logits_per_image.float().cpu().numpy()
        )
