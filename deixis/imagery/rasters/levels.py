"""From bands of any type to 8-bit RGB, and the limits on size."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from deixis.arrays import Mask, Pixels
from deixis.errors import InputError
from deixis.notices import Notice, Option, warn

MAX_PIXELS = 64_000_000  # Of anything held in memory at full size.
MAX_SCENE_PIXELS = 2_500_000_000  # Of a raster, which is read window by window.
_STRETCH_PERCENTILES = (1, 99)
_SAMPLES = 1_000_000
_KNOWN_FILL = r"-99+|9999+|-?3276[78]|-1000+|-?214748364[78]|4294967295"
_FILL_GAP = 3  # A fill is this many times further from the other values than they are from each other.
_VARIED = 32
_SOLID_ALPHA = 0.9


def check_size(width: int, height: int, limit: int = MAX_PIXELS) -> None:
    """Refuse an image before its pixels are read."""
    if width * height > limit:
        part = Notice("choose a part with ", Option("bbox"))
        fix = part if limit > MAX_PIXELS else "save it as a tiled (Geo)TIFF, which may be larger"
        raise InputError(
            f"The image is {width} x {height}, over the limit of {limit // 10**6} million pixels; ", fix, "."
        )
    if not width * height:
        raise InputError("The image has no pixels; check its shape.")


def choose_bands(wanted: Sequence[int] | None, count: int) -> list[int]:
    """The three bands to show, numbered from 1."""
    bands = list(wanted or ([1, 2, 3] if count >= 3 else [1]))
    if len(bands) not in (1, 3) or not all(1 <= band <= count for band in bands):
        raise InputError(Option("bands"), f" takes one or three numbers from 1 to {count} for this image, not {bands}.")
    return bands * (3 // len(bands))


def stretch_of(values: np.ndarray[Any, Any], valid: Mask) -> tuple[float, float]:
    """The values that become black and white: percentiles of the valid ones, over all three bands."""
    step = max(1, round((valid.size / _SAMPLES) ** 0.5))
    sample = values[::step, ::step][valid[::step, ::step]].astype(np.float64)
    if not sample.size:
        return 0.0, 1.0
    low, high = np.percentile(sample, _STRETCH_PERCENTILES)
    return (low, high) if high > low else (sample.min(), sample.max())  # A few objects on a flat ground.


def fill_values(values: np.ndarray[Any, Any], valid: Mask) -> list[float]:
    """The values that pad (height, width, 3) data without being declared as nodata, such as -9999.

    Such a value is the same in every band, and lies far beyond all others. It is also one that programs are known to
    fill with, or else it fills much of a picture whose other values vary.
    """
    step = max(1, round((valid.size / _SAMPLES) ** 0.5))
    sample, fills = values[::step, ::step][valid[::step, ::step]], list[float]()
    for extreme in (np.min, np.max) if values.dtype.itemsize > 1 else ():
        if not len(sample) or (filled := (sample == (value := extreme(sample))).all(axis=1)).all():
            break
        rest = sample[~filled].astype(np.float64)
        low, middle, high = np.percentile(rest, (0.1, 50, 99.9))
        far = abs(float(value) - middle) > _FILL_GAP * (high - low)
        known = abs(float(value)) > 1e30 or re.fullmatch(_KNOWN_FILL, f"{value:.0f}")
        common = filled.mean() > _STRETCH_PERCENTILES[0] / 100
        varied = far and common and len(np.unique(rest[:: len(rest) // 10_000 + 1])) > _VARIED
        if filled.any() and (varied or (far and known and (value < 0 or common))):
            fills.append(value)
            sample = sample[~filled]
            warn(f"The value {value:g} lies far from all others in the image, so it was taken to mean no data.")
    return fills


def is_alpha(band: np.ndarray[Any, Any]) -> bool:
    """A real alpha band is nearly all clear or opaque. Near-infrared, which is often tagged as alpha, is not."""
    return bool(band.any() and ((band == 0) | (band == band.max())).mean() >= _SOLID_ALPHA)


def is_fill(values: np.ndarray[Any, Any], fills: Sequence[float]) -> Mask:
    """Where every band has one of these values."""
    found = np.zeros(values.shape[:2], bool)
    for fill in fills:
        found |= (values == fill).all(axis=2)
    return found


def to_bytes(values: np.ndarray[Any, Any], valid: Mask, stretch: tuple[float, float] | None = None) -> Pixels:
    """Stretch (height, width, 3) values, by their own percentiles if none is given. Bytes stay as they are."""
    if values.dtype == np.uint8:
        return np.ascontiguousarray(values)
    low, high = stretch or stretch_of(values, valid)
    pixels = np.zeros(values.shape, np.uint8)
    for band in range(3):
        scaled = (np.where(valid, values[..., band], np.float64(low)) - low) * (255 / ((high - low) or 1))
        pixels[..., band] = scaled.clip(0, 255).round()
    return pixels
