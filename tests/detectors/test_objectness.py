"""Which of SAM's proposals are taken for objects, among those that are equally relevant."""

import numpy as np
import pytest

from deixis.config import Objects
from deixis.detectors.instances.objectness import Known, forms_of, judge
from deixis.detectors.instances.proposals import Proposal
from deixis.detectors.instances.table import Surveyor
from deixis.imagery.patch import Patch, joined
from deixis.models.encoders import Grid

CELL, GROUND, LIGHT, DARK = 10, 150, 240, 20
DEFAULTS = Objects()


def box(*xyxy):
    return Patch.box(np.array(xyxy))


SQUARES = [box(x, 40, x + 20, 60) for x in (20, 80, 140)]
PROPOSALS = [Proposal(patch, 0.9, 0.9) for patch in SQUARES]


def chances(offered, painted, settings=DEFAULTS, known=None):
    """The chance of each offered patch. Each painted patch is relevant, and has a grey and a look."""
    pixels, relevance, looks = np.full((200, 200, 3), GROUND, np.uint8), np.zeros((20, 20)), np.full((20, 20), 5)
    for patch, grey, look in painted:
        pixels[patch.slices][patch.mask] = grey
        cells = patch.within([0, 0, 200, 200])[CELL // 2 :: CELL, CELL // 2 :: CELL]
        relevance[cells], looks[cells] = 1, look
    surveyor = Surveyor(pixels, Grid(np.eye(6, dtype=np.float32)[looks], np.array([0, 0, 200, 200])))
    seeds = known.seeds if known else ()
    table = surveyor.table([Proposal(patch, 0.9, 0.9) for patch in offered[len(seeds) :]], seeds)
    judged = judge(table, relevance, settings, known)
    by_box = {tuple(each.patch.xyxy): chance for each, chance in zip(judged.proposals, judged.chances, strict=True)}
    return [by_box.get(tuple(patch.xyxy), 0) for patch in offered]


def squares(last_grey=LIGHT, last_look=0, **given):
    return chances(SQUARES, zip(SQUARES, (LIGHT, LIGHT, last_grey), (0, 0, last_look), strict=True), **given)


def test_what_is_as_dark_as_a_shadow_is_doubted_unless_there_are_examples():
    assert 1 - squares(DARK)[-1] > 3 * (1 - squares()[-1])
    given = {"settings": DEFAULTS.with_examples(here=False), "known": Known((), forms_of(PROPOSALS))}
    assert squares(DARK, **given)[-1] == pytest.approx(squares(**given)[-1], abs=0.02)


@pytest.mark.parametrize(("left", "counted"), [(50, False), (120, True)], ids=["beside it", "by itself"])
def test_a_dark_thing_beside_a_lit_one_is_its_shadow(left, counted):
    tower, dark = box(20, 40, 60, 80), box(left, 70, left + 60, 100)
    lit, shaded = chances([tower, dark], [(dark, DARK, 0), (tower, LIGHT, 0)])
    assert lit > 0.9
    assert (shaded > 0.5) == counted


def test_an_odd_look_counts_against_a_proposal():
    first, second, odd = squares(last_look=1)
    assert min(first, second) > 0.9 > odd


@pytest.mark.parametrize(("seeds", "doubted"), [((), True), (PROPOSALS[:1], False)], ids=["elsewhere", "here"])
def test_a_proposal_must_look_like_the_examples_as_a_whole_if_they_are_elsewhere(seeds, doubted):
    known = Known(seeds, forms_of(PROPOSALS), lambda table: np.array([1, 1, -0.5]))
    assert (squares(known=known)[-1] < 0.5) == doubted


def test_from_the_ground_a_whole_of_unlike_parts_beats_each_of_them():
    parts = [box(90, 20, 110, 40), box(80, 40, 120, 100), box(30, 40, 80, 50), box(90, 100, 110, 180)]
    painted = [(part, LIGHT, look) for look, part in enumerate(parts)]
    whole, *others = chances([joined(parts), *parts], painted, DEFAULTS.from_the_ground())
    assert whole > 0.9
    assert others == [0] * len(parts)


def test_a_block_of_repeated_things_comes_apart():
    courts = [box(x, 40, x + 40, 120) for x in (20, 70, 120)]
    block, *members = chances([box(20, 40, 160, 120), *courts], [(court, LIGHT, 0) for court in courts])
    assert block == 0
    assert min(members) > 0.9
