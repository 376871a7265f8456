"""What a predicate says of each candidate, and the quantities that it went by.

A predicate gives two values for each candidate. `truth` says whether it holds at all, and decides
groups, negations and what ordinals count. `fit` says how typical the candidate is, and ranks.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from deixis.arrays import Floats, Ints

ANCHOR = "<anchor>"  # In a cue's name, this stands for what the anchor is called.
_NOISE_PIXELS, _NOISE_FRAME, _NOISE_METRES = 0.02, 1e-4, 0.005
_NOISES = {"°": 0.05, "%": 1e-3, "times": 1e-3, "count": 0.05}


@dataclass(frozen=True)
class Cue:
    """One quantity that a predicate goes by, with a value for each candidate, or NaN.

    Attributes:
        unit: Lengths and areas on the picture are in "px" and "px2".
        factor: The part of the fit that this quantity accounts for.
        more: The higher value is the better one.
        lines: Where each value was measured, as x, y, x, y; or else how it was measured from the anchor.
        anchors: For each candidate, a row of the anchors that it was measured from, or of -1.
    """

    name: str
    unit: str | None
    values: Floats
    factor: Floats | float = 1.0
    more: bool = False
    lines: Floats | Literal["centres", "spine", "edges", "x", "y", "between"] | None = None
    anchors: Ints | None = None

    def noise(self, size_wh: tuple[float, float]) -> Floats:
        """How far two values may differ through the rounding of stored coordinates alone."""
        sizes, step = np.abs(np.nan_to_num(self.values)), min(_NOISE_PIXELS, _NOISE_FRAME * max(size_wh))
        if self.unit in ("px", "px2", "m", "m2"):
            step = step if self.unit.startswith("px") else _NOISE_METRES
            return np.asarray(step * (2 * np.sqrt(sizes) if self.unit.endswith("2") else np.ones_like(sizes)))
        return np.asarray(_NOISES.get(self.unit or "", 0.0) + 1e-9 * sizes)


class Degree(NamedTuple):
    """A predicate's two values, each in [0, 1]. Its `cues` are worked out only for a choice that is explained."""

    truth: Floats
    fit: Floats
    cues: Callable[[], Sequence[Cue]] = tuple
