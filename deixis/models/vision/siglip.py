"""SigLIP, which puts pictures and words in one space. Its two towers load apart, as the text tower is seldom needed."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from tokenizers import Tokenizer
from torch.nn import functional
from transformers import AutoConfig, SiglipTextModel, SiglipVisionModel

from deixis.arrays import Floats, Pixels
from deixis.models.hub import Device, opened, weights
from deixis.models.vision.eight_bits import quantise

_WINDOWS_PER_CALL = 4
_TEXTS_PER_CALL = 8


def _check_family(folder: str) -> None:
    if (family := AutoConfig.from_pretrained(folder).model_type) != "siglip":
        raise ValueError(f"it is a {family} model, and the matcher must be a SigLIP with a fixed input size")


class SiglipImages:
    """The image tower. It takes squares of `side` pixels."""

    def __init__(self, name: str, device: Device) -> None:
        self.name, self._device, self._batch = name, device.name, device.batch(_WINDOWS_PER_CALL)
        with opened(name) as folder:
            _check_family(folder)
            self._model = weights(SiglipVisionModel, folder, device, half=True)
        self.side: int = self._model.config.image_size
        tower = getattr(self._model, "vision_model", self._model)
        self._head, tower.use_head = tower.head, False  # On a batch it copies its weights for every patch.
        if device.int8:
            quantise(tower)

    @torch.inference_mode()
    def embed(self, images: Sequence[Pixels]) -> tuple[Floats, Floats]:
        """Unit vectors for each whole image (N, D), and for each of its patches (N, rows, columns, D)."""
        wholes, patches, across = [], [], self.side // self._model.config.patch_size
        for start in range(0, len(images), self._batch):
            batch = torch.from_numpy(np.stack(images[start : start + self._batch])).to(self._device)
            output = self._model(pixel_values=(batch.permute(0, 3, 1, 2) / 127.5 - 1).to(self._model.dtype))
            wholes += [_unit(self._head(tokens[None])) for tokens in output.last_hidden_state]
            patches.append(_unit(self._pooled_alone(output.last_hidden_state)))
        return np.concatenate(wholes), np.concatenate(patches).reshape(len(images), across, across, -1)

    def _pooled_alone(self, tokens: torch.Tensor) -> torch.Tensor:
        """What the pooling head would give if it attended to each patch alone. That is comparable with text."""
        attention, width = self._head.attention, tokens.shape[-1]
        values = functional.linear(tokens, attention.in_proj_weight[2 * width :], attention.in_proj_bias[2 * width :])
        attended: torch.Tensor = attention.out_proj(values)
        pooled: torch.Tensor = attended + self._head.mlp(self._head.layernorm(attended))
        return pooled


class SiglipTexts:
    """The text tower, which is three quarters of the weights."""

    def __init__(self, name: str, device: Device) -> None:
        self.name, self._device = name, device.name
        with opened(name) as folder:
            _check_family(folder)
            self._model = weights(SiglipTextModel, folder, device)
            self._tokenizer = Tokenizer.from_file(str(Path(folder, "tokenizer.json")))
        # SigLIP reads its answer from the last position, so every text is padded to the length it was trained on.
        length, padding = self._model.config.max_position_embeddings, self._tokenizer.padding or {}
        self._tokenizer.enable_padding(length=length, pad_id=padding.get("pad_id", self._model.config.pad_token_id))
        self._tokenizer.enable_truncation(length)
        self._tokenizer.encode_special_tokens = True  # A user's "<eos>" stays text.

    @torch.inference_mode()
    def embed(self, texts: Sequence[str]) -> Floats:
        """One unit vector for each text."""
        ids = torch.tensor([self._tokenizer.encode(text.lower()).ids for text in texts], device=self._device)
        batches = torch.split(ids, _TEXTS_PER_CALL)
        return np.concatenate([_unit(self._model(input_ids=some).pooler_output) for some in batches])


def _unit(vectors: torch.Tensor) -> Floats:
    return functional.normalize(vectors.float(), dim=-1).cpu().numpy()
