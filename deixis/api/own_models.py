"""Adapters for the detector, segmenter and language models that a user passes as Python objects.

Each checks what the object returns, and reports the object's failure as a `ModelError`. An object can change unseen,
so each adapter has a random `identity`, and no cached output outlives the call or session that it was made for.
"""

import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any, cast

import numpy as np
import supervision as sv

from deixis import notices
from deixis.arrays import Floats, Pixels
from deixis.config import Config
from deixis.detectors import candidates
from deixis.detectors.protocol import BaseDetector, Effort
from deixis.detectors.tiling import detect_in_tiles
from deixis.errors import DeixisError, ModelError, described
from deixis.imagery.patch import Patch
from deixis.imagery.picture import Picture
from deixis.models.protocols import Encoding, Reply, Request
from deixis.notices import warn
from deixis.vocabulary.labels import match

_LARGEST_SIDE = 4096  # A detector function gets a larger picture in tiles.
_MASKS = 3  # The tools expect as many masks for a prompt as SAM gives.
_SURE = 8.0  # The logit of a pixel in a mask that has only yes and no.
Embed = Callable[[Sequence[str]], Floats]


class _Own:
    role = ""

    def __init__(self, model: Any) -> None:
        self._model, self.identity = model, uuid.uuid4().hex
        name = getattr(model, "name", None) or getattr(getattr(model, "func", model), "__name__", None)
        self.name = name if isinstance(name, str) else type(model).__name__

    @contextmanager
    def _calling(self) -> Iterator[None]:
        try:
            yield
        except DeixisError:
            raise
        except Exception as error:
            raise self._fault(f"failed with {described(error)}") from error

    def _fault(self, what: str) -> ModelError:
        return ModelError(f"Your {self.role} {self.name} {what}.")


class OwnDetector(_Own, BaseDetector):
    """A function from pixels and a noun to `supervision.Detections`."""

    role = "detector"

    def __init__(self, function: Any, config: Config, embed: Embed) -> None:
        super().__init__(function)
        self._config, self._embed = config, embed
        self._picture: Picture | None = None
        self._seen: dict[str, tuple[sv.Detections, list[str]]] = {}  # For that picture, by noun, with any warnings.

    def detect(self, picture: Picture, labels: Sequence[str], effort: Effort) -> sv.Detections:
        """The function sets its own bar, so looking harder gives the same candidates without calling it again."""
        if self._picture is None or self._picture.digest != picture.digest:
            self._picture, self._seen = picture, {}
        for noun in labels:
            if noun not in self._seen:
                with notices.unlogged(), notices.collecting([]) as warnings:
                    self._seen[noun] = self._search(picture, noun), warnings
            for sentence in self._seen[noun][1]:
                warn(sentence)
        found = candidates.merge([self._seen[noun][0] for noun in labels])
        patches = candidates.patches_of(found)
        scores, kept = candidates.scores_of(found), [patch is not None for patch in patches]
        return candidates.make(found.xyxy, scores, candidates.labels_of(found), patches, kept=kept)

    def _search(self, picture: Picture, noun: str) -> sv.Detections:
        if max(picture.size_wh) <= _LARGEST_SIDE:
            return self._ask(picture, noun)
        find, overlap = partial(self._ask, noun=noun), self._config.detection.tile_overlap / 2
        return detect_in_tiles(picture, find, _LARGEST_SIDE, overlap, "Detecting", overview=True)

    def _ask(self, view: Picture, noun: str) -> sv.Detections:
        with self._calling():
            found = self._model(view.crop(view.frame).copy(), noun)
        if not isinstance(found, sv.Detections):
            raise self._fault(
                f"returned a {type(found).__name__}; return supervision.Detections, or Detections.empty() for nothing"
            )
        found = cast(sv.Detections, found[self._named(found, noun)]) if len(found) else found
        boxes, scores = np.asarray(found.xyxy, float), candidates.scores_of(found)
        if not np.isfinite(boxes).all() or (boxes[:, 2:] < boxes[:, :2]).any():
            raise self._fault("returned a box that is not left, top, right, bottom; give xyxy in pixels")
        if not ((scores >= 0) & (scores <= 1)).all():
            raise self._fault("returned a confidence that is not from 0 to 1; scale it, or leave it out")
        if found.mask is None or not len(found):
            if len(found) and boxes.max() <= 1 < min(view.size_wh):
                raise self._fault("returned boxes as fractions of the picture; give xyxy in pixels")
            return candidates.make(boxes, scores, [noun] * len(found))
        if found.mask.shape[1:] != view.size_wh[::-1]:
            raise self._fault(
                f"returned masks of shape {found.mask.shape[1:]} for pixels of shape {view.size_wh[::-1]}; resize them"
            )
        patches = [Patch.tight(np.asarray(mask) > 0.5) for mask in found.mask]
        boxes = np.array([patch.xyxy if patch else box for patch, box in zip(patches, boxes, strict=True)])
        return candidates.make(boxes, scores, [noun] * len(found), patches)

    def _named(self, found: sv.Detections, noun: str) -> np.ndarray[Any, Any]:
        """Which detections are of the noun. A closed-set model returns every class, whatever it is asked for."""
        if "class_name" not in found.data:
            if found.class_id is not None and len(set(found.class_id)) > 1:
                warn(f'Your detector gave several class ids and no class_name, so all were taken as "{noun}".')
            return np.ones(len(found), bool)
        names = candidates.labels_of(found)
        named = match(noun, names, self._embed, self._config.selection.noun_similarity)
        if named.guess:
            warn(named.guess)
        elif not named.labels:
            others = ", ".join(f'"{name}"' for name in sorted(set(names))[:5])
            warn(f'Asked for "{noun}", your detector gave only other classes, which were left out: {others}.')
        if named.labels and named.ignored:
            warn(f'Your detector\'s class names do not cover these words of "{noun}": {", ".join(named.ignored)}.')
        return np.array([name in named.labels for name in names])


class OwnSegmenter(_Own):
    """An object with `encode` and `decode`."""

    role = "segmenter"

    def encode(self, pixels: Pixels) -> Encoding:
        """Its features must be plain arrays, because the cache holds them."""
        with self._calling():
            encoding = self._model.encode(pixels.copy())
        features = encoding.features if isinstance(encoding, Encoding) else None
        if not isinstance(features, tuple | list) or not all(
            isinstance(each, np.ndarray) and each.dtype.kind in "buif" for each in features
        ):
            raise self._fault("must return deixis.Encoding from encode, with a tuple of numpy arrays as its features")
        return Encoding(tuple(features), (pixels.shape[1], pixels.shape[0]))

    def decode(self, encoding: Encoding, prompts: Floats) -> tuple[Floats, Floats]:
        """One mask for each prompt will do, and so will masks that are true or false."""
        with self._calling():
            returned = self._model.decode(encoding, prompts.copy())
        try:
            masks, quality = map(np.asarray, returned)
            masks = masks[:, None] if masks.ndim == 3 else masks
            logits = masks if masks.dtype.kind == "f" and masks.min() < 0 else np.where(masks > 0.5, _SURE, -_SURE)
            count, _, height, width = logits.shape
            logits = np.broadcast_to(logits, (len(prompts), _MASKS, height, width))
            quality = np.broadcast_to(quality.reshape(len(prompts), -1), (count, _MASKS))
            return logits.astype(np.float32), quality.astype(np.float32)
        except (TypeError, ValueError, RuntimeError) as error:
            raise self._fault(
                "must return two numpy arrays from decode: masks (N, 3, H, W) and their quality (N, 3), "
                "or (N, H, W) and (N,)"
            ) from error


class OwnChat(_Own):
    """An object with `ask`."""

    role = "language model"

    def ask(self, request: Request) -> Reply:
        """Plain text will do as a reply."""
        with self._calling():
            reply = self._model.ask(request)
        if isinstance(reply, str):
            return Reply(reply)
        if not isinstance(reply, Reply) or not isinstance(reply.text, str):
            raise self._fault(f"returned a {type(reply).__name__} from ask; return text or a deixis.Reply")
        return reply


def adapted(objects: Mapping[str, Any], config: Config, embed: Embed) -> dict[str, Any]:
    """An adapter for each of the user's objects, by role."""
    kinds: dict[str, Callable[[Any], Any]] = {
        "detector": partial(OwnDetector, config=config, embed=embed),
        "segmenter": OwnSegmenter,
        "vlm": OwnChat,
        "compiler": OwnChat,
    }
    return {role: kinds[role](model) for role, model in objects.items()}
