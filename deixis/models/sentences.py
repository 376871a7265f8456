"""A sentence embedding, for nouns that neither spelling nor the thesaurus can match."""

from collections.abc import Sequence

import numpy as np
import torch
from transformers import AutoModel, AutoTokenizer

from deixis.arrays import Floats
from deixis.models.hub import Device, opened, weights

_REMEMBERED = 20_000


class Sentences:
    """Mean-pooled unit vectors from a sentence-transformers checkpoint."""

    def __init__(self, name: str, device: Device) -> None:
        self.name, self._device = name, device.name
        self._known: dict[str, Floats] = {}
        with opened(name) as folder:
            self._tokenizer = AutoTokenizer.from_pretrained(folder)
            self._model = weights(AutoModel, folder, device)

    @torch.inference_mode()
    def embed(self, texts: Sequence[str]) -> Floats:
        """One row for each text."""
        if len(self._known) > _REMEMBERED:
            self._known.clear()
        if new := sorted(set(texts) - self._known.keys()):
            inputs = self._tokenizer(new, padding=True, truncation=True, max_length=32, return_tensors="pt").to(
                self._device
            )
            summed = (self._model(**inputs).last_hidden_state * inputs["attention_mask"][..., None]).sum(dim=1)
            self._known.update(zip(new, torch.nn.functional.normalize(summed).cpu().numpy(), strict=True))
        return np.stack([self._known[text] for text in texts])
