"""A thing with limbs is one object, and the ground between its limbs is none."""

import numpy as np
import pytest

from deixis.config import Objects
from deixis.detectors.instances.parts import wholes_before_parts, without_scraps
from deixis.detectors.instances.proposals import Proposal
from deixis.detectors.instances.table import Surveyor
from deixis.imagery.patch import Patch, joined
from measurements.scripted import draw
from tests.detectors.test_blobs import GRID, SIZE

BODY, WINGS = Patch.box(np.array([90, 40, 110, 160])), Patch.box(np.array([40, 90, 160, 110]))
AIRPLANE = joined([BODY, WINGS])
BETWEEN_LIMBS, ELSEWHERE = Patch.box(np.array([112, 112, 132, 132])), Patch.box(np.array([250, 112, 270, 132]))


def table_of(*patches):
    return Surveyor(draw(SIZE, {}), GRID).table([], [Proposal(patch, 1, 1) for patch in patches])


@pytest.mark.parametrize(
    ("merit_behind", "wings_heat", "winner"),
    [(0.6, 0.9, AIRPLANE), (0.6, 0.5, BODY), (3, 0.9, BODY)],
    ids=["hot wings", "cold wings", "a far poorer whole"],
)
def test_a_whole_outranks_its_part_if_the_rest_is_as_hot(merit_behind, wings_heat, winner):
    table = table_of(BODY, AIRPLANE)
    heat = np.array([1, (BODY.area + wings_heat * (AIRPLANE.area - BODY.area)) / AIRPLANE.area])
    merit = wholes_before_parts(table, np.array([20.0, 20 - merit_behind]), heat, Objects())
    assert [table.regions[index].patch for index in table.one_each(merit)] == [winner]


@pytest.mark.parametrize(
    ("airplane_lead", "twin", "stays"),
    [(3, 0, False), (3, 1, True), (-1, 0, True)],
    ids=["beside an object", "beside its twin", "beside what is no object"],
)
def test_what_lies_between_an_objects_limbs_is_a_scrap(airplane_lead, twin, stays):
    table, lead = table_of(AIRPLANE, BETWEEN_LIMBS, ELSEWHERE), np.array([airplane_lead, 1.0, 1.0])
    after = without_scraps(table, np.arange(3), lead, np.full((3, 3), twin), Objects())
    assert (after[1] > 0) == stays
    assert after[2] == 1
