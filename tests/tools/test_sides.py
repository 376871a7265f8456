"""The ground to one side of some shapes. North is up, so it is towards smaller y."""

import numpy as np
import pytest
import shapely

from deixis.tools.overlay.sides import beyond

FRAME = np.array([0, 0, 100, 100.0])


@pytest.mark.parametrize(
    ("shapes", "north", "south"),
    [
        (["POINT (30 40)"], 4000, 6000),
        (["LINESTRING (0 20, 100 60)"], 4000, 6000),
        (["LINESTRING (20 20, 60 60)"], 20 * 20 + 40 * 40 + 40 * 60, 5600),
        (["LINESTRING (0 20, 40 20)", "LINESTRING (60 40, 100 40)"], 3000, 7000),
        (["LINESTRING (0 20, 50 20, 50 40, 100 40)"], 3000, 7000),
        (["POLYGON ((20 20, 60 20, 60 70, 20 70, 20 20))", "POINT (30 30)"], 2000, 3000),
        (["MULTILINESTRING ((0 20, 100 20), (0 50, 100 50))"], 2000, 5000),
    ],
)
def test_each_side_has_its_area_and_none_of_the_shapes(shapes, north, south):
    shapes = shapely.from_wkt(shapes)
    for step, area in ((-1, north), (1, south)):
        ground = beyond(shapes, np.array([0, step]), np.array([1.0, 0]), FRAME)
        assert (ground & shapely.box(*FRAME)).area == pytest.approx(area, abs=0.05)
        assert not shapely.intersects(ground, shapes).any()
