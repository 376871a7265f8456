"""Which of SAM's regions are taken for objects, among regions that are equally hot."""

import numpy as np
import pytest

from deixis.config import Objects
from deixis.detectors.instances.objectness import Known, forms_of, judge
from deixis.detectors.instances.proposals import Proposal
from deixis.detectors.instances.table import Surveyor
from deixis.imagery.patch import Patch
from deixis.models.encoders import Grid

CELL, GROUND, LIGHT, DARK = 10, 150, 240, 20
REGIONS = [Proposal(Patch(x, 40, np.ones((20, 20), bool)), 0.9, 0.9) for x in (20, 80, 140)]


def chances(*, last_grey=LIGHT, last_look=0, known=None, crowded=False):
    """The chance of each of three squares, of which the last may differ."""
    pixels, heat, looks = np.full((100, 200, 3), GROUND, np.uint8), np.zeros((10, 20)), np.full((10, 20), 2)
    for region, grey, look in zip(REGIONS, (LIGHT, LIGHT, last_grey), (0, 0, last_look), strict=True):
        cells = tuple(slice(each.start // CELL, each.stop // CELL) for each in region.patch.slices)
        pixels[region.patch.slices], heat[cells], looks[cells] = grey, 1, look
    surveyor = Surveyor(pixels, Grid(np.eye(3, dtype=np.float32)[looks], np.array([0, 0, 200, 100])))
    seeds = known.seeds if known else ()
    judged = judge(surveyor.table(REGIONS[len(seeds) :], seeds), heat, Objects(), known, crowded=crowded)
    by_place = {region.patch.x: chance for region, chance in zip(judged.regions, judged.chances, strict=True)}
    return [by_place.get(region.patch.x, 0) for region in REGIONS]


def test_a_region_as_dark_as_a_shadow_is_doubted_unless_there_are_examples():
    assert chances(last_grey=DARK)[-1] < 0.95 < chances()[-1]
    known = Known((), forms_of(REGIONS))
    assert chances(last_grey=DARK, known=known)[-1] == pytest.approx(chances(known=known)[-1], abs=0.02)


@pytest.mark.parametrize(
    ("known", "doubted"),
    [(None, True), (Known(REGIONS[:1], forms_of(REGIONS)), True), (Known((), forms_of(REGIONS)), False)],
    ids=["text", "an example on this picture", "examples on other pictures"],
)
def test_an_odd_look_counts_against_a_region_unless_the_examples_are_elsewhere(known, doubted):
    first, second, odd = chances(last_look=1, known=known)
    assert min(first, second) > 0.9
    assert (odd < 0.7) == doubted


def test_a_crowd_shows_how_its_class_looks_although_the_examples_are_elsewhere():
    usual, _, odd = chances(last_look=1, known=Known((), forms_of(REGIONS)), crowded=True)
    assert 1 - odd > 5 * (1 - usual)


@pytest.mark.parametrize(("seeds", "doubted"), [((), True), (REGIONS[:1], False)], ids=["elsewhere", "on this picture"])
def test_a_region_must_look_like_the_examples_as_a_whole_if_they_are_elsewhere(seeds, doubted):
    known = Known(seeds, forms_of(REGIONS), lambda table: np.array([1, 1, -0.5]))
    assert (chances(known=known)[-1] < 0.5) == doubted
