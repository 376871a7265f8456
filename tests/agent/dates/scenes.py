"""A port on two dates. One ship has left, one has stayed and one has come."""

import numpy as np
from PIL import Image

from measurements.scripted import draw

GONE, KEPT, COME = [20, 40, 60, 60], [120, 140, 180, 170], [240, 30, 270, 50]
BRIDGE = [200, 100, 300, 116]


def dated(ships, **others):
    """The ground has a texture, which is the same on both dates."""
    grain = np.random.default_rng(0).integers(-8, 9, (100, 160, 1)).repeat(2, axis=0).repeat(2, axis=1)
    return (draw((320, 200), {"ship": ships, "bridge": [BRIDGE], **others}) + grain).clip(0, 255).astype(np.uint8)


EARLIER, LATER = dated([GONE, KEPT]), dated([KEPT, COME])


def saved(name, pixels):
    Image.fromarray(pixels).save(name)
    return name
