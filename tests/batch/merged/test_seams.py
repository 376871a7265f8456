import pytest
import shapely

from deixis.batch.merged.seams import Overlaps, Tile, joined, objects_across


def groups(tiles):
    footprints = [tile.footprint for tile in tiles]
    return objects_across(tiles, Overlaps.of(footprints, footprints, [1] * len(tiles)))


def test_an_object_on_a_corner_of_four_tiles_is_one_and_other_kinds_stay_apart():
    whole, corners = shapely.Point(0, 0).buffer(8), [(-50, -50), (0, -50), (-50, 0), (0, 0)]
    frames = [shapely.box(x, y, x + 50, y + 50) for x, y in corners]
    parts = [whole.intersection(frame.buffer(-0.5)) for frame in frames]
    tiles = [Tile(frame, 1, [part], ["tank"], [None]) for frame, part in zip(frames, parts, strict=True)]
    assert len(groups(tiles)) == 1
    assert (joined(parts, 1).geom_type, joined(parts, 1).area) == ("Polygon", pytest.approx(whole.area, rel=0.02))
    assert len(groups([*tiles[:3], Tile(frames[3], 1, parts[3:], ["pool"], [None])])) == 2


def test_a_sliver_on_two_objects_of_the_next_tile_does_not_make_them_one():
    west = Tile(
        shapely.box(0, 0, 100, 100),
        1,
        [shapely.box(70, 10, 84, 30), shapely.box(72, 18, 86, 38)],
        ["tree"] * 2,
        [None] * 2,
    )
    east = Tile(shapely.box(80, 0, 180, 100), 1, [shapely.box(80, 10, 84, 30)], ["tree"], [None])
    assert groups([west, east]) == [[(0, 0), (1, 0)], [(0, 1)]]


def test_one_outline_under_two_labels_is_one_object():
    west = Tile(shapely.box(0, 0, 100, 100), 1, [shapely.box(85, 10, 95, 30)], ["car"], [None])
    east = Tile(shapely.box(80, 0, 180, 100), 1, [shapely.box(85, 11, 95, 31)], ["van"], [None])
    assert groups([west, east]) == [[(0, 0), (1, 0)]]
