"""What the reader of a data set builds its samples with."""

from pathlib import Path

import numpy as np
from PIL import Image

from deixis.arrays import Ints, Mask
from deixis.batch.samples import Dataset, Sample, TrueClasses
from deixis.errors import InputError, quoted
from deixis.notices import Option

__all__ = ["Dataset", "Sample", "TrueClasses", "find", "mask_values", "read_mask"]


def mask_values(path: Path) -> Ints:
    """A mask image's values (height, width, channels)."""
    try:
        with Image.open(path) as image:
            values = np.asarray(image.convert("RGB") if image.mode in ("RGBA", "LA") else image)
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise InputError("Cannot read the mask ", path, ": ", quoted(error), ". Restore that file.") from error
    return values.reshape(*values.shape[:2], -1)


def read_mask(path: Path) -> Mask:
    """A mask image: any colour but black is the object."""
    return np.asarray(mask_values(path).any(axis=2))


def find(root: Path, what: str, *places: str) -> Path:
    """The first of these places under the root that exists."""
    for place in places:
        if (root / place).exists():
            return root / place
    raise InputError(
        f"Cannot find {what} under ",
        root,
        f": looked for {' and '.join(places)}. Point ",
        Option("root"),
        " at the data set's folder.",
    )
