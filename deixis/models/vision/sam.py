"""SAM 2 (and SAM 1) through transformers: encode a view once, then prompt it many times."""

from functools import partial
from typing import Any

import numpy as np
import torch
from PIL import Image
from transformers import AutoConfig, Sam2Model, SamModel

from deixis.arrays import Floats, Mask, Pixels
from deixis.models.hub import Device, opened, weights
from deixis.models.protocols import Encoding
from deixis.models.vision import sam_decoder
from deixis.models.vision.eight_bits import quantise
from deixis.models.vision.tensors import normalised

_PROMPTS_PER_CALL = 16
_PROMPTS_IN_FLOAT32 = 6  # With more, a CPU spends a third of its time being handed fresh memory.


class Sam:
    """A promptable segmenter. Encoders are stretched to a square of `side` pixels."""

    def __init__(self, name: str, device: Device, side: int) -> None:
        self.name, self._device = name, device.name
        self._batch = device.batch(_PROMPTS_PER_CALL)
        with opened(name) as folder:
            config = AutoConfig.from_pretrained(folder)
            if config.model_type == "sam":  # Its position tables fix the input size.
                self._side = config.vision_config.image_size
                self._model = weights(SamModel, folder, device)
            else:
                self._side = side
                config = Sam2Model.config_class.from_pretrained(folder)
                config.prompt_encoder_config.image_size = side
                config.vision_config.backbone_config.image_size = [side, side]
                config.vision_config.backbone_feature_sizes = [[side // s] * 2 for s in (4, 8, 16)]
                self._model = weights(Sam2Model, folder, device, config=config)
        # The prompt encoder stays in float32: bfloat16 would round a box to every second pixel.
        self._type = torch.bfloat16 if device.half else torch.float32
        self._model.vision_encoder.to(self._type)
        if isinstance(self._model, Sam2Model) and (device.name, self._type) == ("cpu", torch.float32):
            self._model.mask_decoder.forward = partial(sam_decoder.decode, self._model.mask_decoder)
            self._batch = _PROMPTS_IN_FLOAT32
        if device.int8:
            quantise(self._model.vision_encoder)
        self._model.mask_decoder.to(self._type).register_forward_pre_hook(self._converted, with_kwargs=True)

    def _converted(self, _: Any, given: tuple[Any, ...], named: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
        return given, {name: each.to(self._type) if torch.is_tensor(each) else each for name, each in named.items()}

    @torch.inference_mode()
    def encode(self, pixels: Pixels) -> Encoding:
        """Run the image encoder, which is nearly all of SAM's cost."""
        square = Image.fromarray(pixels).resize((self._side, self._side), Image.Resampling.BICUBIC)
        features = self._model.get_image_embeddings(normalised([np.asarray(square)], self._device).to(self._type))
        levels = features if isinstance(features, list) else [features]
        return Encoding(
            tuple(level.half().contiguous().cpu().numpy() for level in levels), (pixels.shape[1], pixels.shape[0])
        )

    @torch.inference_mode()
    def decode(self, encoding: Encoding, prompts: Floats) -> tuple[Floats, Floats]:
        """Three masks for each point (N, 2) or box (N, 4), given in the view's pixels.

        Returns:
            Logits (N, 3, S, S) that span the view, and SAM's estimate of each one's IoU (N, 3).
        """
        logits, quality = [], []
        for chunk in torch.split(self._scaled(encoding, prompts.reshape(len(prompts), -1, 2)), self._batch):
            prompt = {"input_points": chunk[None]} if prompts.shape[1] == 2 else {"input_boxes": chunk.flatten(1)[None]}
            masks, scores = self._masks(encoding, prompt)
            logits.append(masks)
            quality.append(scores)
        return np.concatenate(logits), np.concatenate(quality)

    @torch.inference_mode()
    def steer(self, encoding: Encoding, points: Floats, on: Mask, box: Floats | None) -> tuple[Floats, Floats]:
        """Three masks (3, S, S) of one object and their quality, from points that are `on` it or not, and its box."""
        prompt = {
            "input_points": self._scaled(encoding, points)[None, None],
            "input_labels": torch.tensor(on, dtype=torch.int32, device=self._device)[None, None],
        }
        if box is not None:
            prompt["input_boxes"] = self._scaled(encoding, box.reshape(2, 2)).reshape(1, 1, 4)
        logits, quality = self._masks(encoding, prompt)
        return logits[0], quality[0]

    def _scaled(self, encoding: Encoding, points: Floats) -> torch.Tensor:
        return torch.tensor(points * self._side / np.array(encoding.size_wh), dtype=torch.float32, device=self._device)

    def _masks(self, encoding: Encoding, prompt: dict[str, torch.Tensor]) -> tuple[Floats, Floats]:
        levels = [torch.from_numpy(level).to(self._device, self._type) for level in encoding.features]
        output = self._model(image_embeddings=levels if len(levels) > 1 else levels[0], multimask_output=True, **prompt)
        return output.pred_masks[0].float().cpu().numpy(), output.iou_scores[0].float().cpu().numpy()
