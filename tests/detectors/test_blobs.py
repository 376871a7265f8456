"""What the separate hot places of a heat map say of the regions on them, and of a crowd."""

from types import SimpleNamespace

import numpy as np
import pytest

from deixis.config import Objects
from deixis.detectors.instances.objectness import judge
from deixis.detectors.instances.proposals import Proposal
from deixis.detectors.instances.search import objects_in
from deixis.detectors.instances.table import Surveyor
from deixis.imagery.patch import Patch
from deixis.imagery.picture import Picture
from deixis.models.encoders import Grid
from measurements.scripted import draw
from tests.detectors.test_text_detector import BlobSegmenter

CELL, SIZE = 10, (400, 300)
GRID = Grid(np.ones((30, 40, 1), np.float32), np.array([0, 0, *SIZE]))
CLEAR, FAINT = [40, 40, 80, 80], [200, 40, 240, 80]


def heat_of(*places):
    heat = np.zeros(GRID.features.shape[:2])
    for box, level in places:
        heat[Patch.box(np.array(box) / CELL).slices] = level
    return heat


def likely(boxes, heat, quality=0.9, clarity=None):
    qualities = np.broadcast_to(quality, len(boxes))
    regions = [Proposal(Patch.box(np.array(box)), each, 0.9) for box, each in zip(boxes, qualities, strict=True)]
    table = Surveyor(draw(SIZE, {"ship": boxes}), GRID).table(regions, ())
    return sorted(region.patch.xyxy.tolist() for region in judge(table, heat, Objects(), clarity=clarity).likely)


@pytest.mark.parametrize(("hot_place", "found"), [(FAINT, [CLEAR, FAINT]), ([200, 40, 400, 200], [CLEAR])])
def test_a_faint_region_is_doubted_if_it_is_only_a_corner_of_a_hot_place(hot_place, found):
    assert likely([CLEAR, FAINT], heat_of((CLEAR, 1), (hot_place, 0.7))) == found


@pytest.mark.parametrize(("clarity", "found"), [(0.9, [CLEAR, FAINT]), (0.4, [CLEAR])])
def test_a_faint_region_that_fills_its_hot_place_is_real_only_if_no_other_name_fits_as_well(clarity, found):
    heat = heat_of((CLEAR, 1), (FAINT, 0.45))
    assert likely([CLEAR, FAINT], heat, clarity=np.full_like(heat, clarity)) == found


def test_objects_that_share_one_hot_place_are_all_kept():
    row = [[20 + 22 * number, 40, 40 + 22 * number, 80] for number in range(16)]
    assert likely(row, heat_of(([20, 40, 370, 80], 1))) == row


def test_objects_far_smaller_than_their_hot_places_are_kept():
    specks = [[58, 58, 63, 63], [218, 58, 223, 63]]
    assert likely(specks, heat_of((CLEAR, 1), (FAINT, 1))) == specks


@pytest.mark.parametrize(("faint", "found"), [(39, 40), (5, 1)])
def test_many_faint_hot_places_are_a_crowd_and_a_few_are_not(faint, found):
    boxes = [[10 + 50 * x, 20 + 50 * y, 30 + 50 * x, 40 + 50 * y] for x in range(8) for y in range(5)][: 1 + faint]
    heat = heat_of((boxes[0], 1), *((box, 0.3) for box in boxes[1:]))
    sam = BlobSegmenter()
    encoders = SimpleNamespace(segmenter=lambda: sam, encoding=lambda picture, view: sam.encode(picture.crop(view)))
    judged = objects_in(encoders, Picture(draw(SIZE, {"ship": boxes})), heat, GRID, Objects(), levelling=0.6)
    assert sorted(region.patch.xyxy.tolist() for region in judged.likely) == boxes[:found]
