"""Any contrastive image-text checkpoint, as a judge of crops."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from PIL import Image
from transformers import AutoModel, AutoProcessor

from deixis.arrays import Floats, Pixels
from deixis.models.hub import Device, Unsuitable, opened, weights


class ClipModel:
    """A contrastive image-text model: CLIP or SigLIP, in the format of transformers."""

    def __init__(self, name: str, device: Device) -> None:
        self.name, self._device = name, device.name
        with opened(name) as folder:
            self._model = weights(AutoModel, folder, device)
            if not (hasattr(self._model, "get_text_features") and hasattr(self._model, "logit_scale")):
                raise Unsuitable("it does not compare images with text; give a CLIP or SigLIP checkpoint as the scorer")
            self._processor: Any = AutoProcessor.from_pretrained(folder)
            self._length = self._model.config.text_config.max_position_embeddings

    @torch.inference_mode()
    def score(self, crops: Sequence[Pixels], names: Sequence[str]) -> Floats:
        """The model's own logits."""
        text = self._processor.tokenizer(
            [f"a photo of a {name.lower()}" for name in names], padding="max_length", truncation=True,
            max_length=self._length, split_special_tokens=True, return_tensors="pt",
        )  # fmt: skip
        images = self._processor.image_processor(images=[Image.fromarray(crop) for crop in crops], return_tensors="pt")
        return np.asarray(
            self._model(**text.to(self._device), **images.to(self._device)).logits_per_image.float().cpu().numpy()
        )
