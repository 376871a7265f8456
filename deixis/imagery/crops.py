"""Square crops around objects, as models are shown them."""

import numpy as np
from PIL import Image

from deixis.arrays import Floats, Pixels
from deixis.imagery.picture import Picture


def square(picture: Picture, xyxy: Floats, margin: float, side: int) -> Pixels:
    """A square crop centred on a box, even at the picture's edge, where it is filled with black."""
    half = max(float((xyxy[2:] - xyxy[:2]).max()) * margin / 2, 2)
    wanted = np.round(np.tile((xyxy[:2] + xyxy[2:]) / 2, 2) + np.array([-1, -1, 1, 1]) * half).astype(int)
    seen = np.clip(wanted, [0, 0, 1, 1], np.tile(picture.size_wh, 2) - [1, 1, 0, 0])
    left, top, right, bottom = (int(edge) for edge in wanted - np.tile(seen[:2], 2))
    crop = Image.fromarray(picture.crop(seen)).crop((left, top, right, bottom))
    return np.asarray(crop.resize((side, side), Image.Resampling.BICUBIC))
