"""A packed row is told from one large object by a member that stands alone."""

import numpy as np
import pytest

from deixis.detectors.instances.proposals import Proposal
from deixis.detectors.instances.rows import members_of_rows
from deixis.detectors.instances.table import Surveyor
from deixis.imagery.patch import Patch
from deixis.models.encoders import Grid

ALONE, ROW = [20, 20, 40, 80], [100, 100, 200, 160]
MEMBERS = [[x, 100, x + 20, 160] for x in (100, 120, 140)]
PANES = [[x, 110, x + 20, 130] for x in (100, 120, 140)]


@pytest.mark.parametrize(
    ("likely", "inside", "examples"),
    [([ALONE, ROW], MEMBERS, [ALONE]), ([ALONE, ROW], PANES, []), ([ROW, ALONE], MEMBERS, []), ([ROW], MEMBERS, [])],
    ids=["twins", "other parts", "the large find is the best", "none stands alone"],
)
def test_a_row_holds_twins_of_a_find_that_stands_alone(likely, inside, examples):
    grid = Grid(np.ones((20, 30, 1), np.float32), np.array([0, 0, 300, 200]))
    proposals = [Proposal(Patch.box(np.array(box)), 0.9, 0.9) for box in likely + inside]
    table = Surveyor(np.zeros((200, 300, 3), np.uint8), grid).table(proposals, ())
    assert [each.patch.xyxy.tolist() for each in members_of_rows(table, np.arange(len(likely)))] == examples
