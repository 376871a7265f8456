"""Overlap, by each benchmark's own rules."""

from dataclasses import dataclass
from typing import NamedTuple, SupportsFloat

import numpy as np
from PIL import Image
from pydantic import BaseModel

from deixis.arrays import Floats, Mask
from deixis.errors import InputError

THRESHOLDS = (0.5, 0.6, 0.7, 0.8, 0.9)
_RESAMPLES = 1000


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


NATIVE = Protocol(name="native size; absent targets apart", absent_apart=True)
SQUARE_480 = Protocol(name="480 x 480 nearest; empty union 0 (LAVT, RMSIN, GeoSelect)", side=480)
RANGES = Protocol(name="numbers within the stored range; words exact (SQuID)", answers=True)
LISA = Protocol(name="native size; ignore regions; empty union 1 (LISA)", empty_union=1.0)


def resized(mask: Mask, size_wh: tuple[int, int]) -> Mask:
    """Nearest-neighbour resizing as PIL does it, which the published figures depend on."""
    return np.asarray(Image.fromarray(mask.astype(np.uint8)).resize(size_wh, Image.Resampling.NEAREST)) > 0


def percent(share: SupportsFloat) -> float:
    """A share as the summaries give it."""
    return round(100 * float(share), 2)


def interval(tops: Floats, bottoms: Floats, images: list[str]) -> tuple[float, float]:
    """A seeded 95% bootstrap interval on sum(tops) / sum(bottoms), in percent.

    Whole images are resampled, because the queries about one image succeed and fail together.
    """
    groups = np.unique(images, return_inverse=True)[1]
    top, bottom = np.bincount(groups, tops), np.bincount(groups, bottoms)
    rng = np.random.default_rng(0)
    draws = (rng.integers(len(top), size=len(top)) for _ in range(_RESAMPLES))
    low, high = np.percentile([top[draw].sum() / max(bottom[draw].sum(), 1) for draw in draws], [2.5, 97.5])
    return percent(low), percent(high)
