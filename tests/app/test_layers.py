"""A layer that an answer rests on is never replaced."""

from pathlib import Path

import numpy as np
import pytest
import rasterio
import shapely
from pyogrio import raw

from tests.app.asking import answer, ask, attach, drop, table, upload, use
from tests.driving import send
from tests.helpers import SHIPS, UTM, port_picture, save_tiff

CARS, COUNT = [[x, 10, x + 20, 20] for x in (10, 50, 90, 130)], "how many cars are there?"


@pytest.fixture
def image(app, port):
    attach(app, image := upload(app, port), "cars.csv", table(CARS))
    use(app, image, {"file": "cars.csv", "noun": "car"})
    return image


@pytest.mark.parametrize(("content", "status", "later"), [(table(CARS[:2]), 200, 1), (b"\0broken", 400, 3)])
def test_a_new_upload_under_its_name_serves_only_later_queries(app, image, content, status, later):
    first = ask(app, image, COUNT)
    got, reply = attach(app, image, "cars.csv", content)
    assert got == status
    assert "images" not in reply.get("message", "")
    assert use(app, image, {"file": "cars.csv", "noun": "car"})[0] == 200
    assert answer(drop(app, first, CARS[0], "car")) == 3
    assert answer(ask(app, image, COUNT)) == later


def test_a_new_world_file_serves_only_later_queries(app, port):
    def area(size):
        world = f"{size}\n0\n0\n-{size}\n500000\n5000000\n".encode()
        return attach(app, image, "port.pgw", world)[0], ask(app, image, "what is the total area of the ships?")

    image = upload(app, port)
    attach(app, image, "port.prj", rasterio.CRS.from_string(UTM["crs"]).to_wkt().encode())
    (_, first), (_, later), (status, last) = area(1), area(2), area("x")
    assert (answer(later), status, answer(last)) == (4 * answer(first), 400, answer(later))
    assert answer(drop(app, first, SHIPS[0])) == answer(first) - 800


def test_nor_is_one_that_was_removed_and_then_refused(app, image):
    first = ask(app, image, COUNT)
    use(app, image)
    attach(app, image, "cars.csv", b"\0broken")
    assert use(app, image, {"file": "cars.csv"})[0] == 400
    assert answer(drop(app, first, CARS[0], "car")) == 3


def test_a_shapefiles_parts_are_renewed_together_or_not_at_all(app):
    def send_shapefile(count, *endings):
        shapes = [shapely.box(500_005 + 20 * n, 4_999_990, 500_015 + 20 * n, 4_999_995) for n in range(count)]
        raw.write(
            "cars.shp", shapely.to_wkb(shapes), [np.arange(count)], ["n"], geometry_type="Polygon", crs=UTM["crs"]
        )
        for ending in endings:
            attach(app, image, f"cars.{ending}", Path(f"cars.{ending}").read_bytes())

    image = upload(app, save_tiff("port.tif", port_picture()))
    send_shapefile(4, "shp", "shx", "dbf", "prj")
    use(app, image, {"file": "cars.shp"})
    first = ask(app, image, COUNT)
    attach(app, image, "cars.shp", b"broken")
    assert use(app, image, {"file": "cars.shp"})[0] == 400
    send_shapefile(4, "prj")
    assert answer(ask(app, image, COUNT)) == 4
    send_shapefile(2, "shp", "shx", "dbf", "prj")
    assert answer(ask(app, image, COUNT)) == 2
    assert answer(drop(app, first, CARS[0], "cars")) == 3


def test_an_example_of_what_a_layer_supplies_is_not_ignored_without_a_word(app, image):
    query = ask(app, image, COUNT, examples=[{"label": "car", "xyxy": [200, 100, 220, 110]}])
    assert "one of your layers supplies that" in " ".join(query["result"]["warnings"])


def test_columns_give_one_table_that_follows_corrections(app, image):
    attach(app, image, "plots.csv", table([[0, 0, 80, 200], [80, 0, 320, 200]]))
    use(app, image, {"file": "cars.csv", "noun": "car"}, {"file": "plots.csv", "role": "zones"})
    query = ask(app, image, "", columns={"cars": COUNT, "ships": "how many ships are there?"})
    query = drop(app, query, CARS[0], "car")
    assert send(app, f"/api/queries/{query['id']}/screen")[1]["zones"] == [
        ["n", "cars", "ships"], ["0", "1", "1"], ["1", "2", "2"]
    ]  # fmt: skip
    assert send(app, query["files"]["answers.csv"])[0] == 200
