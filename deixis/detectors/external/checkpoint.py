"""Detection checkpoints that transformers loads: OWL, the Grounding DINO family, SAM 3, and closed sets."""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import supervision as sv
import torch
from PIL import Image
from safetensors import safe_open
from transformers import (
    AutoConfig,
    AutoImageProcessor,
    AutoModelForObjectDetection,
    AutoModelForZeroShotObjectDetection,
    AutoProcessor,
    Sam3Model,
    Sam3Processor,
)

from deixis.arrays import Floats
from deixis.config import Detection
from deixis.detectors import candidates
from deixis.detectors.protocol import BaseDetector, Effort
from deixis.detectors.tiling import detect_in_tiles
from deixis.imagery.picture import Picture
from deixis.models.cache import Arrays, Cache, model_identity
from deixis.models.hub import Device, opened, weights

_OWL_TOKENS = 16
_OWL_LABELS = 64
_OWL_PADDING = (128, 128, 128)
_SAM3_TOKENS = 32
_HEAD = re.compile(r"(?:model\.decoder\.)?(bbox|class)_embed\.[1-9]")


class Checkpoint(BaseDetector):
    """One pass over the whole picture; a thorough search adds overlapping tiles and a lower bar."""

    def __init__(self, name: str, folder: str, device: Device, settings: Detection, cache: Cache) -> None:
        self.name, self._device, self._settings, self._cache = name, device.name, settings, cache
        self._chosen_device = device
        self._open(folder, device)

    def __reduce__(self) -> tuple[object, ...]:
        """A copy on another machine loads the weights there."""
        return load, (self.name, self._chosen_device, self._settings, self._cache), {"_of": model_identity(self.name)}

    def _open(self, folder: str, device: Device) -> None:
        self._processor: Any = AutoProcessor.from_pretrained(folder)
        self._model = weights(AutoModelForZeroShotObjectDetection, folder, device)

    def _look(self, image: Image.Image, labels: Sequence[str]) -> Iterator[tuple[Floats, Floats, Sequence[str]]]:
        """For each chunk of the labels: boxes (N, 4) in pixels, their scores (N, chunk), the chunk."""
        raise NotImplementedError

    def detect(self, picture: Picture, labels: Sequence[str], effort: Effort) -> sv.Detections:
        """Boxes of the requested labels only."""
        settings, find = self._settings, partial(self._confident, labels, effort)
        if max(picture.size_wh) <= settings.tile * (2 if effort == "normal" else 1):
            return find(picture)
        task = f"Detecting with {self.name}"
        return detect_in_tiles(picture, find, settings.tile, settings.tile_overlap, task, overview=True)

    def _confident(self, labels: Sequence[str], effort: Effort, tile: Picture) -> sv.Detections:
        settings, factor = self._settings, 1 if self.labels is None else self._settings.closed_set_factor
        identity = ("checkpoint", model_identity(self.name), settings, tile.digest, labels)
        stored = self._cache.get(identity, lambda: self._all(tile, labels, settings.bar("desperate") * factor))
        found = candidates.unpack(stored)
        return candidates.subset(found, np.flatnonzero(candidates.scores_of(found) >= settings.bar(effort) * factor))

    @torch.inference_mode()
    def _all(self, tile: Picture, labels: Sequence[str], bar: float) -> Arrays:
        found = []
        for boxes, scores, names in self._look(Image.fromarray(tile.pixels), labels):
            boxes = boxes.clip(0, tile.size_wh * 2)
            solid = (boxes[:, 2:] - boxes[:, :2]).min(axis=1) >= 1  # Not so if it lay in the padding.
            rows, columns = np.nonzero((scores >= bar) & solid[:, None])
            found.append(candidates.make(boxes[rows], scores[rows, columns], [names[c] for c in columns.tolist()]))
        return candidates.pack(candidates.suppressed(candidates.merge(found), self._settings.overlap))


def _corners(centred: torch.Tensor, size_wh: Sequence[int]) -> Floats:
    return np.asarray(sv.xcycwh_to_xyxy(centred.float().cpu().numpy()) * np.tile(size_wh, 2))


class Owl(Checkpoint):
    """OWLv2, whose boxes refer to the image padded to a square, and OWL-ViT, which stretches it."""

    def _look(self, image: Image.Image, labels: Sequence[str]) -> Iterator[tuple[Floats, Floats, Sequence[str]]]:
        if self._model.config.model_type == "owlv2":  # It was trained on grey padding, and its processor adds black.
            square = Image.new("RGB", (max(image.size),) * 2, _OWL_PADDING)
            square.paste(image)
            image = square
        pixels = self._processor.image_processor(images=image, return_tensors="pt")["pixel_values"]
        for start in range(0, len(labels), _OWL_LABELS):
            chunk = labels[start : start + _OWL_LABELS]
            text = self._processor.tokenizer(
                [f"a photo of a {label}" for label in chunk], padding="max_length", truncation=True,
                max_length=_OWL_TOKENS, split_special_tokens=True, return_tensors="pt",
            ).to(self._device)  # fmt: skip
            output = self._model(
                input_ids=text["input_ids"], attention_mask=text["attention_mask"], pixel_values=pixels.to(self._device)
            )
            yield _corners(output.pred_boxes[0], image.size), output.logits[0].sigmoid().cpu().numpy(), chunk


class GroundingDino(Checkpoint):
    """A label's score is the mean over its own tokens; decoded labels can be partial or joined."""

    def _open(self, folder: str, device: Device) -> None:
        # transformers takes the decoder's layers to share their heads unless the config denies it, and the configs of
        # MM-Grounding-DINO and LLMDet do not say. So a checkpoint that stores a head for each layer decides.
        config = AutoConfig.from_pretrained(folder)
        stored = {found[1] for name in _weight_names(folder) if (found := _HEAD.match(name))}
        config.decoder_bbox_embed_share &= "bbox" not in stored
        if "class" in stored:
            config.decoder_cls_embed_share = False
        self._processor = AutoProcessor.from_pretrained(folder)
        self._model = weights(AutoModelForZeroShotObjectDetection, folder, device, config=config)

    def _look(self, image: Image.Image, labels: Sequence[str]) -> Iterator[tuple[Floats, Floats, Sequence[str]]]:
        pixels = self._processor.image_processor(images=image, return_tensors="pt").to(self._device)
        tokenizer = self._processor.tokenizer
        stop = tokenizer.convert_tokens_to_ids(".")
        for chunk in self._chunks(labels):
            ids, spans = [tokenizer.cls_token_id], []
            for tokens in chunk.values():
                spans.append(slice(len(ids), len(ids) + len(tokens)))
                ids += [*tokens, stop]
            text = torch.tensor([[*ids, tokenizer.sep_token_id]], device=self._device)
            output = self._model(
                input_ids=text, attention_mask=torch.ones_like(text), token_type_ids=torch.zeros_like(text), **pixels
            )
            chances = output.logits[0].sigmoid()
            scores = torch.stack([chances[:, span].mean(dim=1) for span in spans], dim=1)
            yield _corners(output.pred_boxes[0], image.size), scores.cpu().numpy(), list(chunk)

    def _chunks(self, labels: Sequence[str]) -> Iterator[dict[str, list[int]]]:
        """Labels and their tokens, as many at a time as fit: the model cuts longer text silently."""
        room = self._model.config.max_text_len - 2
        chunk: dict[str, list[int]] = {}
        for label in labels:
            words = "".join(character if character.isalnum() else " " for character in label.lower())
            tokens = self._processor.tokenizer(words, add_special_tokens=False)["input_ids"][: room - 1]
            if chunk and sum(len(each) + 1 for each in (*chunk.values(), tokens)) > room:
                yield chunk
                chunk = {}
            if tokens:
                chunk[label] = tokens
        if chunk:
            yield chunk


def _weight_names(folder: str) -> Iterator[str]:
    for path in Path(folder).glob("model*.safetensors"):
        with safe_open(path, "pt") as stored:
            yield from stored.keys()


class Sam3(Checkpoint):
    """SAM 3 finds every instance of one phrase at a time. The picture is encoded once for all of them."""

    def _open(self, folder: str, device: Device) -> None:
        self._processor = Sam3Processor.from_pretrained(folder)
        self._model = weights(Sam3Model, folder, device)

    def _look(self, image: Image.Image, labels: Sequence[str]) -> Iterator[tuple[Floats, Floats, Sequence[str]]]:
        pixels = self._processor.image_processor(images=image, return_tensors="pt")["pixel_values"]
        seen = self._model.get_vision_features(pixel_values=pixels.to(self._device))
        for label in labels:
            text = self._processor.tokenizer(
                [label], padding="max_length", truncation=True, max_length=_SAM3_TOKENS, split_special_tokens=True,
                return_tensors="pt",
            ).to(self._device)  # fmt: skip
            output = self._model(vision_embeds=seen, input_ids=text["input_ids"], attention_mask=text["attention_mask"])
            # This multiplies each box's score by the chance that the phrase is in the picture at all.
            found = self._processor.post_process_object_detection(output, 0.0, [image.size[::-1]])[0]
            yield found["boxes"].cpu().numpy(), found["scores"].cpu().numpy()[:, None], [label]


class ClosedSet(Checkpoint):
    """Any object-detection checkpoint with a fixed list of classes."""

    def _open(self, folder: str, device: Device) -> None:
        self._processor = AutoImageProcessor.from_pretrained(folder)
        self._model = weights(AutoModelForObjectDetection, folder, device)
        self.labels = set(self._model.config.id2label.values()) - {"N/A"}

    def _look(self, image: Image.Image, labels: Sequence[str]) -> Iterator[tuple[Floats, Floats, Sequence[str]]]:
        output = self._model(**self._processor(images=image, return_tensors="pt").to(self._device))
        found = self._processor.post_process_object_detection(output, threshold=0.0, target_sizes=[image.size[::-1]])[0]
        names = np.array([self._model.config.id2label.get(int(index), "") for index in found["labels"]], object)
        scores = found["scores"].cpu().numpy()[:, None] * (names[:, None] == np.array(labels, object))
        yield found["boxes"].cpu().numpy(), scores, labels


def load(name: str, device: Device, settings: Detection, cache: Cache) -> Checkpoint:
    """Open a checkpoint with the adapter for its architecture."""
    with opened(name) as folder:
        family = AutoConfig.from_pretrained(folder).model_type
        adapters = {"owl": Owl, "grounding-dino": GroundingDino, "sam3": Sam3}
        kind = next((kind for part, kind in adapters.items() if part in family), ClosedSet)
        return kind(name, folder, device, settings, cache)
