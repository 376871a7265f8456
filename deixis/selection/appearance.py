"""Colour and shape, measured on a candidate's own pixels."""

import numpy as np

from deixis.arrays import Floats, Mask, Pixels
from deixis.geometry import ramp, sigmoid

_HUES = {
    "red": (0, 20), "orange": (28, 16), "yellow": (55, 16), "green": (115, 50), "cyan": (180, 22),
    "blue": (220, 36), "purple": (280, 28), "pink": (330, 25), "brown": (28, 22),
}  # fmt: skip
"""Centre and half-width in degrees."""
_SAMPLES = 4096


def colour_truth(colour: str, pixels: Pixels) -> float:
    """How true a colour is of (N, 3) pixels. It need not cover them all: a red car has windows."""
    rgb = pixels[:: max(1, len(pixels) // _SAMPLES)] / 255
    value, chroma = rgb.max(axis=1), np.ptp(rgb, axis=1)
    vivid = ramp(chroma / np.maximum(value, 0.25), 0.12, 0.28)
    if colour in _HUES:
        red, green, blue = rgb.T
        hue = np.degrees(np.arctan2(np.sqrt(3) * (green - blue), 2 * red - green - blue))
        centre, half = _HUES[colour]
        match = vivid * sigmoid((half - np.abs((hue - centre + 180) % 360 - 180)) / 4)
        if colour == "brown":
            match = match * (1 - ramp(value, 0.6, 0.85))
        elif colour in ("orange", "yellow", "pink"):
            match = match * ramp(value, 0.35, 0.6)
    else:
        match = {
            "black": (1 - ramp(value, 0.18, 0.34)) * (1 - vivid / 2),
            "gray": (1 - vivid) * ramp(value, 0.18, 0.34) * (1 - ramp(value, 0.72, 0.88)),
            "white": (1 - vivid) * ramp(value, 0.66, 0.84),
            "dark": 1 - ramp(value, 0.3, 0.5),
            "light": ramp(value, 0.55, 0.75),
        }[colour]
    return float(ramp(match.mean(), 0.05, 0.5))


def shape_truth(shape: str, mask: Mask) -> float:
    """How true a shape is of a mask, from its moments and so at any rotation."""
    points = np.argwhere(mask)[:, ::-1].astype(float)
    points -= points.mean(axis=0)
    spreads, axes = np.linalg.eigh(points.T @ points / len(points) + np.eye(2) / 12)
    stretch = np.sqrt(spreads[1] / spreads[0])
    if shape in ("horizontal", "vertical"):
        return float(axes[int(shape == "vertical"), 1] ** 2 * ramp(stretch, 1.1, 1.5))
    # An ellipse fills 79% of its tightest rectangle, a rectangle all of it.
    angles = np.radians(np.arange(0, 180, 3))
    sample = points[:: max(1, len(points) // (4 * _SAMPLES)) | 1]
    widths = np.ptp(sample @ np.stack([np.cos(angles), np.sin(angles)]), axis=0) + 1
    boxy = ramp(len(points) / (widths[:30] * widths[30:]).min(), 0.8, 0.88)
    outline = {"round": 1 - boxy, "oval": 1 - boxy, "square": boxy, "rectangular": boxy}.get(shape, 1.0)
    return float(outline * stretch_truth(shape, np.asarray(stretch)))


def stretch_truth(shape: str, stretch: Floats) -> Floats:
    """What length over width alone says of a shape."""
    if shape in ("round", "square"):
        return sigmoid((1.3 - stretch) / 0.08)
    if shape == "long":
        return sigmoid((stretch - 1.9) / 0.2)
    return 0.6 + 0.4 * sigmoid((stretch - 1.15) / 0.05)
