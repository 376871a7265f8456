"""Several questions in one table."""

import pytest
import shapely

import deixis
from tests.helpers import SHIPS, port_picture, save_tiff
from tests.imagery.layers import read_layer, read_rows, save_layer

COLUMNS = {"ships": "how many ships are there?", "cover": "what share of the image is ships?", "wells": "all wells"}
ZONES = [shapely.box(0, 0, 110, 200), shapely.box(110, 0, 530, 200), shapely.box(900, 0, 950, 50)]


@pytest.fixture
def ask(models):
    image, zones = (
        save_tiff("port.tif", port_picture()),
        save_layer("z.gpkg", ZONES, name=["a", "b", "c"], ships=[7, 8, 9]),
    )
    wells = save_layer("w.gpkg", shapely.points([[5, 5], [300, 5], [400, 5]]))

    def ask(columns=COLUMNS, **options):
        options = {"zones": zones, "layers": {"well": wells}, "no_cache": True} | options
        return deixis.segment(image, columns=columns, **options)

    return ask


def test_each_question_has_its_column_from_one_search(ask, models):
    result, ships = ask(out="out"), shapely.box(*zip(*SHIPS, strict=True))
    counts = [shapely.contains(zone, shapely.centroid(ships)).sum() for zone in ZONES[:2]]
    seen = [zone & shapely.box(0, 0, 320, 200) for zone in ZONES[:2]]
    shares = [100 * shapely.area(ships & zone).sum() / zone.area for zone in seen]
    assert [row["ships"] for row in result.zones] == [*counts, None]
    assert [row["cover"] for row in result.zones][:2] == pytest.approx(shares)
    assert [row["share_seen"] for row in result.zones] == [1, 0.5, 0]
    first, second, third = (row["confidence"] for row in result.zones)
    assert first > 0.5 >= second > third == 0
    assert models["detector"].looks == 1
    assert list(read_rows("out/answers.csv")[0]) == [
        "name", "source_ships", "ships", "ships_unit", "cover", "cover_unit", "wells", "wells_unit", "confidence",
        "share_seen",
    ]  # fmt: skip
    assert read_layer("out/zones.gpkg")[1]["cover_unit"] == ["%"] * 3
    assert result.answer.startswith(f"ships: {len(SHIPS)}, cover: ") and result.program.count("=") == 3


def test_a_table_is_replayed(ask, deixis_cli):
    result = ask(out="out")
    assert deixis_cli("replay", "out", "--out", "again", "--json").json["answer"] == result.answer
    assert read_rows("again/answers.csv") == read_rows("out/answers.csv")


@pytest.mark.parametrize(
    ("columns", "options", "cause"),
    [
        (COLUMNS, {"zones": None}, "zones"),
        ({"a": "how many ships?", "A_unit": "how many wells?"}, {}, 'two columns called "a_unit"'),
        ({"a": "how many ships?", "b": "how many ships are in each harbor?"}, {}, 'column "b": Ask for one answer'),
    ],
)
def test_a_table_that_cannot_be_made_is_refused_before_any_search(ask, models, columns, options, cause):
    with pytest.raises(deixis.InputError, match=cause):
        ask(columns, **options)
    assert models["detector"].looks == 0
