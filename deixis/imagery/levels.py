"""From bands of any type to 8-bit RGB."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from deixis.arrays import Mask, Pixels
from deixis.errors import InputError

MAX_PIXELS = 64_000_000
_STRETCH_PERCENTILES = (1, 99)
_SAMPLES = 1_000_000


def check_size(width: int, height: int) -> None:
    """Refuse an image before its pixels are read."""
    if width * height > MAX_PIXELS:
        raise InputError(
            f"The image is {width} x {height}, over the limit of {MAX_PIXELS // 10**6} million pixels; "
            "cut out the part you need, for example with gdal_translate -srcwin."
        )
    if not width * height:
        raise InputError("The image has no pixels; check its shape.")


def choose_bands(wanted: Sequence[int] | None, count: int) -> list[int]:
    """The three bands to show, numbered from 1."""
    bands = list(wanted or ([1, 2, 3] if count >= 3 else [1]))
    if len(bands) not in (1, 3) or not all(1 <= band <= count for band in bands):
        raise InputError(f"--bands takes one or three numbers from 1 to {count} for this image, not {bands}.")
    return bands * (3 // len(bands))


def to_bytes(values: np.ndarray[Any, Any], valid: Mask) -> Pixels:
    """Stretch (height, width, 3) values between percentiles of the valid ones. Bytes stay as they are."""
    if values.dtype == np.uint8:
        return np.ascontiguousarray(values)
    step = max(1, round((valid.size / _SAMPLES) ** 0.5))
    sample = values[::step, ::step][valid[::step, ::step]].astype(np.float32)
    pixels = np.zeros(values.shape, np.uint8)
    if sample.size:
        low, high = np.percentile(sample, _STRETCH_PERCENTILES)
        if high <= low:  # A few objects on a flat ground.
            low, high = sample.min(), sample.max()
        for band in range(3):
            scaled = (np.where(valid, values[..., band], low).astype(np.float32) - low) * (255 / ((high - low) or 1))
            pixels[..., band] = scaled.clip(0, 255).round()
    return pixels
