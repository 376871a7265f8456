"""A user's values come out as they went in."""

import datetime
from pathlib import Path

import numpy as np
import pyogrio.raw
import pytest
import shapely

import deixis
from deixis.imagery.rasters.read import read_picture
from deixis.imagery.vectors import layer_files
from tests.helpers import UTM
from tests.imagery.labels.reading import image
from tests.imagery.layers import on_map, read_rows, save_layer

ID, SEEN = 622236750694711295, "2024-05-01T10:00:00.250+05:45"


def plots(name):
    columns = {
        'cell "id"': np.array([ID, 0]),
        "seen": np.array([SEEN[:-6]] * 2, "datetime64[ms]"),
        "day": np.array(["2024-05-01"] * 2, "datetime64[D]"),
        "h3": np.array([-ID, 0]),
        "share": np.array([0.1, 0], np.float32),
    }
    pyogrio.raw.write(
        name, shapely.to_wkb(on_map(shapely.box([0, 100], 0, [100, 200], 100))), list(columns.values()), list(columns),
        field_mask=[np.array([False, True])] * 5, gdal_tz_offsets={"seen": np.array([123, 0])}, crs=UTM["crs"],
        geometry_type="Polygon",
    )  # fmt: skip
    return Path(name)


def shown(rows):
    return sorted(
        ([str(value).removesuffix(" 00:00:00") for value in row.values()][:5] for row in rows), key=lambda row: row[0]
    )


RIGHT = [[str(ID), str(datetime.datetime.fromisoformat(SEEN)), "2024-05-01", str(-ID), "0.1"], ["None"] * 5]


@pytest.mark.parametrize("read_whole", [0, 10])
@pytest.mark.parametrize("name", ["p.gpkg", "p.fgb"])
def test_ids_beside_a_null_and_time_zones_are_read_whole(name, read_whole, monkeypatch):
    monkeypatch.setattr(layer_files, "_READ_WHOLE", read_whole)
    (layer,) = layer_files.open_layers(plots(name), None)
    assert shown(layer.on(read_picture(image())).rows) == RIGHT


def test_they_reach_the_table_and_the_layer_of_zones():
    trees = save_layer("trees.gpkg", [shapely.Point(5, 5)])
    out = deixis.segment(image(), "how many trees are there?", layers=trees, zones=plots("p.gpkg")).save("out")
    assert shown(layer_files.open_layers(out / "zones.gpkg", None)[0].read(None).rows) == RIGHT
    first = read_rows(out / "answers.csv")[0]
    assert (first['cell "id"'], first["seen"][-6:]) == (str(ID), "+05:45")


def test_a_shapefiles_id_of_nineteen_digits():
    (layer,) = layer_files.open_layers(save_layer("t.shp", [shapely.Point(5, 5)], cell=[ID * 10 + 1]), None)
    assert layer.read(None).rows == [{"cell": ID * 10 + 1}]


def test_a_key_that_the_user_named_is_a_column():
    point = shapely.to_wkb(on_map(shapely.points([(5, 5)])))
    options = {"crs": UTM["crs"], "geometry_type": "Point", "layer_options": {"FID": "tree_id"}}
    pyogrio.raw.write("t.gpkg", point, [np.array([42])], ["tree_id"], **options)
    assert layer_files.open_layers(Path("t.gpkg"), None)[0].read(None).rows == [{"tree_id": 42}]
