"""Several questions about each zone, over the tiles of a batch."""

import pytest

from tests.batch.tiles import answers, layer, save_shapes, save_tiles

pytestmark = pytest.mark.usefixtures("models")


def test_each_question_has_a_column_and_a_ship_on_two_tiles_counts_once(deixis_cli):
    save_tiles(west=(0, 210), east=(110, 320))
    save_shapes("wards.gpkg", [[0, 0, 320, 100], [0, 100, 320, 200]], ward=["north", "south"])
    columns = ("--column", "ships=how many ships are there?", "--column", "bridges=how many bridges are there?")
    done = deixis_cli("batch", "tiles", "--zones", "wards.gpkg", *columns, "--out", "out", "--traces", "none")
    assert done.status == 0, done.err
    zones = layer(name="zones")
    assert (zones["ward"], zones["ships"], zones["bridges"]) == (["north", "south"], [3, 2], [0, 0])
    assert len(answers()) == 2
