"""What a sample may be scored against, and by which rules. A run stores both with its records."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from PIL import Image
from pydantic import BaseModel

from deixis.arrays import Mask
from deixis.errors import InputError

GOOD_IOU = 0.5  # An answer with less has failed, and some stage is to blame.


@dataclass(frozen=True)
class Truth:
    """The right mask, and the pixels that count neither way."""

    mask: Mask
    ignore: Mask | None = None


@dataclass(frozen=True)
class Expected:
    """A question's right answer. A number must lie in the range; a word, or yes or no, must be `exact`."""

    answer: str
    tier: int
    exact: bool
    low: float | None = None
    high: float | None = None

    def accepts(self, answer: float | str | None) -> bool:
        """No answer is wrong, and so is any number where there is no range."""
        if self.exact:
            spellings = {"yes": ("yes", "1", "1.0"), "no": ("no", "0", "0.0")}
            return isinstance(answer, str) and self.answer.strip().lower() in spellings.get(answer, (answer,))
        ranged = self.low is not None and self.high is not None
        return ranged and isinstance(answer, int | float) and (self.low or 0) <= answer <= (self.high or 0)


class Overlap(NamedTuple):
    """One prediction against its truth."""

    intersection: int
    union: int
    iou: float


class Protocol(BaseModel, frozen=True):
    """How a benchmark scores.

    Attributes:
        side: Both masks are resized, each on its own, to a square of this side; None keeps them.
        empty_union: The IoU when both are empty.
        absent_apart: Queries with an empty truth are reported as abstentions and left out of mIoU.
        answers: Answers are scored, and masks are not.
    """

    name: str
    side: int | None = None
    empty_union: float = 0.0
    absent_apart: bool = False
    answers: bool = False

    def overlap(self, prediction: Mask, truth: Truth) -> Overlap:
        """Score one mask."""
        ours, theirs = self._sized(prediction), self._sized(truth.mask)
        if ours.shape != theirs.shape:
            raise InputError(
                f"The true mask is {theirs.shape[::-1]} pixels but the image is {ours.shape[::-1]}; make them match."
            )
        if truth.ignore is not None:
            counted = ~self._sized(truth.ignore)
            ours, theirs = ours & counted, theirs & counted
        shared, either = int(np.count_nonzero(ours & theirs)), int(np.count_nonzero(ours | theirs))
        return Overlap(shared, either, shared / either if either else self.empty_union)

    def _sized(self, mask: Mask) -> Mask:
        return mask if self.side is None else resized(mask, (self.side, self.side))


def resized(mask: Mask, size_wh: tuple[int, int]) -> Mask:
    """Nearest-neighbour resizing as PIL does it, which the published figures depend on."""
    return np.asarray(Image.fromarray(mask.astype(np.uint8)).resize(size_wh, Image.Resampling.NEAREST)) > 0
