"""A row of objects comes apart if one of its kind stands alone."""

import numpy as np
import pytest

from tests.detectors.test_blobs import heat_of, likely

ROW = [20, 40, 260, 100]
MEMBERS = [[20 + 20 * number, 40, 40 + 20 * number, 100] for number in range(12)]
FACETS = [[20, 40, 40, 100], [80, 40, 105, 100], [140, 40, 156, 100]]
ALONE = [[100, 200, 120, 260], [200, 200, 220, 260]]


def found(others, members=MEMBERS):
    """SAM is surer of the row than of its members, as it is of parked buses."""
    boxes = [ROW, *others, *members]
    quality = np.where(np.arange(len(boxes)) <= len(others), 1.0, 0.1)
    return likely(boxes, heat_of(*((box, 1) for box in boxes)), quality)


def test_a_row_comes_apart_into_the_twins_of_a_lone_object():
    assert found(ALONE) == sorted(MEMBERS + ALONE)


@pytest.mark.parametrize(
    ("others", "members"),
    [([], MEMBERS), ([[100, 200, 160, 260]], MEMBERS), (ALONE, MEMBERS[:2]), (ALONE, FACETS)],
    ids=["nothing stands alone", "what stands alone is unlike the parts", "too few parts", "the parts differ"],
)
def test_a_large_object_stays_whole_without_that_proof(others, members):
    assert found(others, members) == sorted([ROW, *others])
