import numpy as np
import pytest

from deixis.batch.truth import Expected
from deixis.benchmarks.metrics import LISA, NATIVE, SQUARE_480, Truth, interval
from deixis.benchmarks.strata import strata
from tests.helpers import mask_of


def mask(*boxes, size=(4, 4)):
    return mask_of(boxes, size)


@pytest.mark.parametrize(
    ("protocol", "prediction", "truth", "overlap"),
    [
        (NATIVE, mask([0, 0, 2, 2]), Truth(mask([1, 0, 3, 2])), (2, 6, 1 / 3)),
        (SQUARE_480, mask([0, 0, 2, 2]), Truth(mask([1, 0, 3, 2])), (28_800, 86_400, 1 / 3)),
        (SQUARE_480, mask([0, 0, 2, 4]), Truth(mask([0, 0, 4, 2], size=(8, 2))), (115_200, 115_200, 1)),
        (SQUARE_480, mask(), Truth(mask()), (0, 0, 0)),
        (LISA, mask(), Truth(mask()), (0, 0, 1)),
        (LISA, mask([0, 0, 4, 1]), Truth(mask([0, 0, 2, 1]), mask([3, 0, 4, 4])), (2, 3, 2 / 3)),
    ],
)
def test_overlap_by_hand(protocol, prediction, truth, overlap):
    assert protocol.overlap(prediction, truth) == pytest.approx(overlap)


def test_intervals_resample_whole_images():
    ious, ones = np.repeat([0.0, 1.0], 50), np.ones(100)
    assert interval(ious, ones, ["a"] * 50 + ["b"] * 50) == (0, 100)
    apart = interval(ious, ones, list(map(str, range(100))))
    assert apart == pytest.approx((40, 60), abs=1.5)
    assert apart == interval(ious, ones, list(map(str, range(100))))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a gray stadium", ["attribute"]),
        ("the ship in the middle of the image", ["image"]),
        ("the ship beside the harbor", ["object"]),
        ("the top-most ship", ["image", "superlative"]),
        ("the two ships are docked", ["attribute", "group"]),
        ("the second ship on the left", ["image", "ordinal", "compositional"]),
    ],
)
def test_strata(text, expected):
    assert strata(text) == expected


@pytest.mark.parametrize(
    ("expected", "answer", "right"),
    [
        (Expected("5", 1, False, 4, 6), 6, True),
        (Expected("5", 1, False, 4, 6), 6.01, False),
        (Expected("0", 1, False, 0, 0), None, False),
        (Expected("5", 1, False), 5, False),
        (Expected("1", 1, True), "yes", True),
        (Expected("1", 1, True), "no", False),
        (Expected("connected", 2, True), "connected", True),
    ],
)
def test_range_scoring(expected, answer, right):
    assert expected.accepts(answer) is right
