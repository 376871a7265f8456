"""An image as the models see it, with its place on the ground if it has one."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from deixis.arrays import Floats, Ints, Mask, Pixels


@dataclass(frozen=True)
class Georeference:
    """An affine transform from pixels to map coordinates, and their CRS if the file states one."""

    transform: Any
    crs: Any | None


@dataclass(frozen=True)
class Picture:
    """RGB pixels, the right way up.

    Attributes:
        valid: False where the file holds no data; None if it all does.
    """

    pixels: Pixels
    path: Path | None = None
    georeference: Georeference | None = None
    valid: Mask | None = None

    @property
    def size_wh(self) -> tuple[int, int]:
        """Width and height."""
        return self.pixels.shape[1], self.pixels.shape[0]

    @cached_property
    def digest(self) -> str:
        """A name for the content."""
        content = hashlib.sha256(repr(self.pixels.shape).encode())
        content.update(np.ascontiguousarray(self.pixels).data)
        return content.hexdigest()

    @property
    def north(self) -> tuple[float, float]:
        """The unit (x, y) step that goes north; up, unless the georeference says otherwise."""
        if self.georeference is None:
            return 0.0, -1.0
        back = ~self.georeference.transform
        size = float(np.hypot(back.b, back.e))
        return back.b / size, back.e / size

    def window(self, xyxy: Floats, zoom: float = 1.0, least: float = 1.0) -> Ints:
        """A square `zoom` times the box's longer side and at least `least` wide, moved into the frame."""
        side = np.minimum(max(float((xyxy[2:] - xyxy[:2]).max()) * zoom, least, 1.0), self.size_wh)
        corner = np.clip((xyxy[:2] + xyxy[2:] - side) / 2, 0, self.size_wh - side)
        return np.concatenate([np.floor(corner), np.ceil(corner + side)]).astype(int).clip(0, self.size_wh * 2)

    def crop(self, window: Ints) -> Pixels:
        """The pixels in a window."""
        return self.pixels[window[1] : window[3], window[0] : window[2]]
