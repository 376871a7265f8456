"""Each contact, on shapes whose answer can be seen at a glance."""

import numpy as np
import pytest
import shapely

from deixis.tools.overlay import contacts, pieces

FIELD = np.array([shapely.segmentize(shapely.box(0, 0, 100, 100), 0.5)])  # It has enough vertices to be divided.
SHAPES = {
    "within": shapely.box(10, 10, 90, 90),
    "flush": shapely.box(0, 0, 20, 20),
    "astride": shapely.box(90, 10, 110, 20),
    "beside": shapely.box(100 - 1e-5, 0, 120, 50),
    "away": shapely.box(101, 0, 120, 50),
    "around": shapely.box(-5, -5, 105, 105),
    "through": shapely.LineString([(-10, 50), (110, 50)]),
    "point": shapely.Point(50, 50),
}


@pytest.mark.parametrize(
    ("contact", "wanted"),
    [
        ("touching", "within flush astride beside around through point"),
        ("overlapping", "within flush astride around through point"),
        ("wholly_inside", "within flush point"),
        ("partly_inside", "astride around through"),
        ("wholly_outside", "beside away"),
        ("adjacent", "beside through"),
        ("crossing", "astride through"),
        ("holding", "around"),
    ],
)
def test_a_contact(contact, wanted):
    shapes = np.array(list(SHAPES.values()))
    holds = contacts.lying(shapes, contact, FIELD, (np.arange(len(shapes)), np.array([-1])))
    assert np.array(list(SHAPES))[holds].tolist() == wanted.split()


def test_a_shape_across_two_neighbours_is_inside_them_and_a_line_on_their_border_counts_once():
    halves, ids = shapely.box([0, 50], 0, [50, 100], 100), (np.array([0, 1]), np.array([2, 3]))
    shapes = np.array([shapely.box(40, 40, 60, 60), shapely.LineString([(50, -50), (50, 50)])])
    assert contacts.lying(shapes, "wholly_inside", halves, ids).tolist() == [True, False]
    assert pieces.extents(pieces.cut(shapes, halves, keep=True)).tolist() == [400, 50]


def test_nothing_is_its_own_neighbour_but_a_twin_is():
    points, ids = shapely.points([[0, 0], [0, 0], [3, 4]]), np.arange(3)
    assert pieces.nearest(points, points, (ids, ids)).tolist() == [0, 0, 5]
