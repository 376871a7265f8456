"""Each benchmark's own rules for scoring, and the interval on a score."""

import numpy as np

from deixis.arrays import Floats
from deixis.batch.summary import percent
from deixis.batch.truth import Protocol, Truth

__all__ = ["LISA", "NATIVE", "RANGES", "SQUARE_480", "THRESHOLDS", "Protocol", "Truth", "interval"]

THRESHOLDS = (0.5, 0.6, 0.7, 0.8, 0.9)
_RESAMPLES = 1000


NATIVE = Protocol(name="native size; absent targets apart", absent_apart=True)
SQUARE_480 = Protocol(name="480 x 480 nearest; empty union 0 (LAVT, RMSIN, GeoSelect)", side=480)
RANGES = Protocol(name="numbers within the stored range; words exact (SQuID)", answers=True)
LISA = Protocol(name="native size; ignore regions; empty union 1 (LISA)", empty_union=1.0)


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
