"""Detection checkpoints that transformers loads: OWL, the Grounding DINO family, and closed sets."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import supervision as sv
import torch
from PIL import Image
from transformers import (
    AutoConfig,
    AutoImageProcessor,
    AutoModelForObjectDetection,
    AutoModelForZeroShotObjectDetection,
    AutoProcessor,
)

from deixis.arrays import Floats
from deixis.config import Detection
from deixis.imagery.picture import Picture
from deixis.imagery.tiles import tiles
from deixis.models import candidates
from deixis.models.hub import opened, weights
from deixis.models.protocols import Effort
from deixis.progress import track

_OWL_TOKENS = 16
_OWL_LABELS = 64
_SEAM = 2  # A box this near a tile's inner edge is a piece of an object.


class Checkpoint:
    """One pass over the whole picture; a thorough search adds overlapping tiles and a lower bar."""

    labels: set[str] | None = None

    def __init__(self, name: str, folder: str, device: str, settings: Detection) -> None:
        self.name, self._device, self._settings = name, device, settings
        self._open(folder)

    def _open(self, folder: str) -> None:
        self._processor: Any = AutoProcessor.from_pretrained(folder)
        self._model = weights(AutoModelForZeroShotObjectDetection, folder, self._device)

    def _look(self, image: Image.Image, labels: Sequence[str]) -> Iterator[tuple[Floats, Floats, Sequence[str]]]:
        """For each chunk of the labels: boxes (N, 4) in pixels, their scores (N, chunk), the chunk."""
        raise NotImplementedError

    @torch.inference_mode()
    def detect(self, picture: Picture, labels: Sequence[str], effort: Effort) -> sv.Detections:
        """Boxes of the requested labels only."""
        settings, whole = self._settings, np.array([0, 0, *picture.size_wh])
        bar = settings.bar(effort)
        if self.labels is not None:
            bar *= settings.closed_set_factor
        views = [whole]
        if max(picture.size_wh) > settings.tile * (2 if effort == "normal" else 1):
            views += tiles(picture.size_wh, settings.tile, settings.tile_overlap)
        found = []
        for view in track(views, f"Detecting with {self.name}"):
            for boxes, scores, names in self._look(Image.fromarray(picture.crop(view)), labels):
                boxes = (boxes + np.tile(view[:2], 2)).clip(np.tile(view[:2], 2), np.tile(view[2:], 2))
                cut = ((np.abs(boxes - view) < _SEAM) & (view != whole)).any(axis=1)
                solid = (boxes[:, 2:] - boxes[:, :2] >= 1).all(axis=1)  # Not so if it lay in the padding.
                rows, columns = np.nonzero((scores >= bar) & (solid & ~cut)[:, None])
                found.append(candidates.make(boxes[rows], scores[rows, columns], [names[c] for c in columns]))
        return candidates.suppressed(candidates.merge(found), settings.overlap)


def _corners(centred: torch.Tensor, size_wh: Sequence[int]) -> Floats:
    return np.asarray(sv.xcycwh_to_xyxy(centred.float().cpu().numpy()) * np.tile(size_wh, 2))


class Owl(Checkpoint):
    """OWLv2, whose boxes refer to the image padded to a square, and OWL-ViT, which stretches it."""

    def _look(self, image: Image.Image, labels: Sequence[str]) -> Iterator[tuple[Floats, Floats, Sequence[str]]]:
        pixels = self._processor.image_processor(images=image, return_tensors="pt")["pixel_values"]
        frame = [max(image.size)] * 2 if self._model.config.model_type == "owlv2" else image.size
        for start in range(0, len(labels), _OWL_LABELS):
            chunk = labels[start : start + _OWL_LABELS]
            text = self._processor.tokenizer(
                [f"a photo of a {label}" for label in chunk], padding="max_length", truncation=True,
                max_length=_OWL_TOKENS, split_special_tokens=True, return_tensors="pt",
            ).to(self._device)  # fmt: skip
            output = self._model(input_ids=text["input_ids"], attention_mask=text["attention_mask"], pixel_values=pixels.to(self._device))
            yield _corners(output.pred_boxes[0], frame), output.logits[0].sigmoid().cpu().numpy(), chunk


class GroundingDino(Checkpoint):
    """A label's score is the mean over its own tokens; decoded labels can be partial or joined."""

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
            output = self._model(input_ids=text, attention_mask=torch.ones_like(text), token_type_ids=torch.zeros_like(text), **pixels)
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


class ClosedSet(Checkpoint):
    """Any object-detection checkpoint with a fixed list of classes."""

    def _open(self, folder: str) -> None:
        self._processor = AutoImageProcessor.from_pretrained(folder)
        self._model = weights(AutoModelForObjectDetection, folder, self._device)
        self.labels = set(self._model.config.id2label.values()) - {"N/A"}

    def _look(self, image: Image.Image, labels: Sequence[str]) -> Iterator[tuple[Floats, Floats, Sequence[str]]]:
        output = self._model(**self._processor(images=image, return_tensors="pt").to(self._device))
        found = self._processor.post_process_object_detection(output, threshold=0.0, target_sizes=[image.size[::-1]])[0]
        names = np.array([self._model.config.id2label.get(int(index), "") for index in found["labels"]], object)
        scores = found["scores"].cpu().numpy()[:, None] * (names[:, None] == np.array(labels, object))
        yield found["boxes"].cpu().numpy(), scores, labels


def load(name: str, device: str, settings: Detection) -> Checkpoint:
    """Open a checkpoint with the adapter for its architecture."""
    with opened(name) as folder:
        family = AutoConfig.from_pretrained(folder).model_type
        kind = Owl if family.startswith("owl") else GroundingDino if family.endswith("grounding-dino") else ClosedSet
        return kind(name, folder, device, settings)
