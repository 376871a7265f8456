"""Parts of an object, and things that only resemble it, are not counted beside it."""

import cv2
import numpy as np
import pytest

from deixis.config import Objects
from deixis.detectors.instances.crowds import is_round_crowd
from deixis.detectors.instances.objectness import judge
from deixis.detectors.instances.proposals import Proposal
from deixis.detectors.instances.strays import without_strays
from deixis.detectors.instances.table import Surveyor
from deixis.imagery.patch import Patch, joined, union
from deixis.models.encoders import Grid

SIZE, CELL = (400, 200), 10
LOOSE = Objects(gap=9)  # So that every proposal is likely to begin with.


def box(*xyxy):
    return Patch.box(np.array(xyxy))


def disc(x, y, radius):
    return Patch.tight(cv2.circle(np.zeros(SIZE[::-1], np.uint8), (x, y), radius, 1, -1) > 0)


def cells(patches):
    return union(patches, SIZE)[CELL // 2 :: CELL, CELL // 2 :: CELL] * 1.0


def before_and_after(patches, named=None, settings=LOOSE):
    """The likely outlines. All the patches are relevant after the smoothing, and those that are `named` before it."""
    pixels = np.repeat(np.where(union(patches, SIZE), 240, 150).astype(np.uint8)[..., None], 3, axis=2)
    grid = Grid(np.eye(2, dtype=np.float32)[cells(patches).astype(int)], np.array([0, 0, *SIZE]))
    table = Surveyor(pixels, grid).table([Proposal(patch, 0.9, 0.9) for patch in patches], ())
    judged = judge(table, cells(patches), settings)
    tidied = without_strays(judged, table, cells(named or patches), settings)
    return ([each.patch for each in some.likely] for some in (judged, tidied))


def test_wings_are_joined_to_their_body_with_no_seam():
    parts = [box(40, 80, 160, 110), box(90, 40, 110, 79), box(90, 111, 110, 150)]
    before, (whole,) = before_and_after(parts)
    assert len(before) == 3
    assert whole.xyxy.tolist() == [40, 40, 160, 150] and len(whole.parts()) == 1
    assert whole.area == pytest.approx(sum(each.area for each in parts), rel=0.02)


@pytest.mark.parametrize(
    "patches",
    [
        [box(x, 40, x + 40, 120) for x in (20, 60, 100)],
        [box(40, 80, 160, 110), box(90, 20, 110, 60)],
        [disc(30 + 55 * n, y, radius) for n in range(7) for y, radius in ((60, 24), (97, 12))],
    ],
    ids=["alike", "apart", "a round crowd"],
)
def test_these_stay_separate(patches):
    before, after = before_and_after(patches)
    assert len(before) == len(after) == len(patches)


def test_a_lookalike_with_no_relevance_of_its_own_is_not_counted():
    things = [box(x, 40, x + 30, 70) for x in (20, 100, 180, 260)]
    before, after = before_and_after(things, named=things[:3], settings=Objects())
    assert len(before) == 4
    assert sorted(each.x for each in after) == [20, 100, 180]


def test_a_crowd_of_crosses_is_not_round():
    crosses = [joined([box(x, 90, x + 28, 96), box(x + 11, 79, x + 17, 107)]) for x in range(0, 390, 30)]
    assert not is_round_crowd(crosses, Objects())
    assert is_round_crowd([disc(x + 15, 90, 12) for x in range(0, 390, 30)], Objects())
