"""Stand-ins for the models, which read flat colours. They let the rest be timed and tested alone."""

from collections.abc import Mapping, Sequence

import cv2
import numpy as np
import supervision as sv

from deixis.arrays import Floats, Mask, Pixels
from deixis.detectors import candidates
from deixis.detectors.protocol import BaseDetector, Effort
from deixis.detectors.tiling import detect_in_tiles
from deixis.imagery.patch import Patch
from deixis.imagery.picture import Picture
from deixis.models.protocols import Encoding

GROUND = (40, 60, 40)
COLOURS = {"ship": (240, 240, 240), "bridge": (220, 40, 40), "airplane": (40, 40, 220), "harbor": (220, 220, 40)}


def draw(size_wh: tuple[int, int], objects: Mapping[str, Sequence[Sequence[int]]]) -> Pixels:
    """Rectangles in their classes' colours, on plain ground."""
    pixels = np.full((size_wh[1], size_wh[0], 3), GROUND, np.uint8)
    for label, boxes in objects.items():
        for left, top, right, bottom in boxes:
            pixels[top:bottom, left:right] = COLOURS[label]
    return pixels


def _near(pixels: Pixels, colour: Sequence[int] | Pixels) -> Patch:
    return Patch(0, 0, cv2.inRange(pixels, np.subtract(colour, 45.0), np.add(colour, 45.0)) > 0)


class ColourDetector(BaseDetector):
    """Each blob of a class's colour is an object."""

    name = "colours"

    def __init__(self, tile: int = 1024, score: float = 0.9) -> None:
        self.labels, self.looks, self._tile, self._score = set(COLOURS), 0, tile, score

    def detect(self, picture: Picture, labels: Sequence[str], effort: Effort) -> sv.Detections:
        """Sweep the picture as a real detector does."""

        def find(tile: Picture) -> sv.Detections:
            self.looks += 1
            blobs = [(label, blob) for label in labels for blob in _near(tile.pixels, COLOURS[label]).parts()]
            boxes = [blob.xyxy.tolist() for _, blob in blobs]
            return candidates.make(boxes, [self._score] * len(blobs), [label for label, _ in blobs])

        if max(picture.size_wh) <= self._tile:
            return find(picture)
        return detect_in_tiles(picture, find, self._tile, 0.2, "Detecting", overview=True)


class ColourSegmenter:
    """The mask is whatever has the colour in the middle of the prompt."""

    name = "colour-segmenter"

    def __init__(self) -> None:
        self.encodings = 0

    def encode(self, pixels: Pixels) -> Encoding:
        """The pixels are their own features."""
        self.encodings += 1
        return Encoding((np.ascontiguousarray(pixels),), (pixels.shape[1], pixels.shape[0]))

    def decode(self, encoding: Encoding, prompts: Floats) -> tuple[Floats, Floats]:
        """The same mask three times."""
        pixels = encoding.features[0]
        middles = (
            prompts.reshape(len(prompts), -1, 2).mean(axis=1).clip(0, np.subtract(encoding.size_wh, 1)).astype(int)
        )
        logits = np.array([np.where(_near(pixels, pixels[y, x]).mask, 8, -8) for x, y in middles], np.float32)
        return np.repeat(logits[:, None], 3, axis=1), np.full((len(prompts), 3), 0.9)

    def steer(self, encoding: Encoding, points: Floats, on: Mask, box: Floats | None) -> tuple[Floats, Floats]:
        """The blobs of one colour under the points that are on the object, without those under the others."""
        pixels, mask = encoding.features[0], np.zeros(encoding.features[0].shape[:2], bool)
        for (x, y), wanted in zip(points.astype(int).tolist(), on.tolist(), strict=True):
            blobs = cv2.connectedComponents(_near(pixels, pixels[y, x]).mask.astype(np.uint8))[1]
            mask[blobs == blobs[y, x]] = wanted
        return np.repeat(np.where(mask, 8.0, -8.0)[None], 3, axis=0), np.full(3, 0.9)
