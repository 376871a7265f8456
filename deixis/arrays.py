"""Names for the arrays that pass between the parts. Boxes are always xyxy, in pixels."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[Any]  # NumPy's stubs lose the float type in ordinary arithmetic.
Ints: TypeAlias = NDArray[np.integer[Any]]
Mask: TypeAlias = NDArray[np.bool_]
Pixels: TypeAlias = NDArray[np.uint8]  # (height, width, 3), RGB
