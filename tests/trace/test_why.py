"""Each operator's ranks and quantity, and the sentence on a choice, against values worked out by hand."""

import pytest
import shapely
from rasterio.warp import transform_geom
from shapely.affinity import affine_transform

import deixis
from deixis.trace.wording import amount, counted
from measurements.scripted import draw
from tests.helpers import UTM, save_tiff

SHIPS = [[20, 40, 60, 60], [120, 140, 180, 170], [240, 30, 270, 50], [20, 100, 50, 120]]
SCENE = draw((320, 200), {"ship": SHIPS, "bridge": [[200, 140, 300, 170]], "harbor": [[90, 40, 130, 60]]})
S, B, H = 'select("ship")', 'select("bridge")', 'select("harbor")'
ROAD, PLOT, TO_MAP = 'select("road")', 'select("plot")', UTM["transform"].to_shapely()


def run(program):
    return deixis.segment(SCENE, "a phrase", program=program, gsd=0.5, device="cpu", no_cache=True).trace


def standings_of(trace, standings):
    """The ships' places in `SHIPS`, with their ranks and values."""
    ship = {each["id"]: each["xyxy"] for step in trace for each in step.get("candidates", ())}
    return [(SHIPS.index(ship[row["id"]]), row["rank"], row["value"]) for row in standings["rows"]]


@pytest.mark.parametrize(
    ("program", "first_rows", "why"),
    [
        (
            f"nth({S}, 3, left)",
            [(3, 1, 17.5), (0, 2, 20), (1, 3, 75), (2, 4, 127.5)],
            "75 m, against 20 m for the second",
        ),
        (f"nth({S}, 1, north)", [(2, 1, 20), (0, 2, 25)], "north edge is 20 m, against 25 m for the runner-up"),
        (f"nth({S}, 2, largest)", [(1, 1, 450), (0, 2, 200)], "second largest: its area is 200 m²"),
        (f"nth({S}, 1, medium)", [], "3 tie for nearest the median size"),
        (f"nth({S}, 2, right, {H})", [(1, 1, 20), (2, 2, 72.5)], "right of the harbor is 72.5 m"),
        (f"nth({S}, 1, nearest, {H})", [(0, 1, 35)], "distance from the harbor (centre to centre) is 35 m"),
        (f"first({S}, 2, top)", [(2, 1, 20), (0, 2, 25)], "25 m, against 55 m for the next"),
        (f"at({S}, right)", [(2, 1, 32.5)], "right edge is 32.5 m"),
        (f"all(band({S}, left, 0.4, 0.6))", [(1, 1, 46.875)], "from the left: its place from the left is 46.9%"),
        (f"all(line({S}, 1, top))", [(2, 1, 20), (0, 2, 25), (3, 3, 55)], "from 20 m to 25 m, against 55 m"),
        (f"relate({S}, near, {B})", [(1, 1, 10)], "distance from the bridge (box to box) is 10 m"),
        (f"relate({S}, left, {H})", [(0, 1, 0)], "angle from straight left of the harbor is 0°"),
        (f"relate({S}, larger, {H})", [(1, 1, 2.25)], "2.25 times"),
        (f"relate({S}, same_row, {B})", [(1, 1, 0), (3, 2, 22.5)], "the bridge's row is 0 m"),
        (f"tally({S}, near, {B}, most)", [(1, 1, 1)], "its bridge count is 1, against 0"),
        (f"across({S}, {H})", [(1, 1, 20)], "faces the harbor is 20 m"),
        (f"all(within({S}, 12, {B}))", [(1, 1, 10.5)], "bridge (edge to edge) is 10.5 m"),
        (f"all(within({S}, 1, {B}))", [], "Of 4 ships, none is within 1 m"),
        (f"all(sized({S}, over, 180, m2))", [(1, 1, 450), (0, 2, 200)], "against 150 m²"),
        (f"all(and({S}, not(relate({S}, near, {B}))))", [(1, 1, 10)], "against 10 m for the nearest miss"),
    ],
)
def test_an_operator_shows_the_quantity_that_decided(models, program, first_rows, why):
    trace = run(program)
    step = next(step for step in trace if step["kind"] == "execute")
    rows = standings_of(trace, step["nodes"][step["decider"]]["standings"])
    assert len(rows) == len(SHIPS)
    assert rows[: len(first_rows)] == first_rows
    assert why in step["why"]


@pytest.mark.parametrize(
    ("program", "values"),
    [
        (f"nth({S}, 1, nearest, {ROAD})", {1: 0, 3: 12.2, 2: 70.9}),
        (f"relate({S}, near, {ROAD})", {1: 0, 3: 12.2, 2: 70.9}),
        (f"all(relate({S}, north, {ROAD}))", {0: 0, 3: 180}),
        (f"all(relate({S}, inside, {PLOT}))", {2: 100, 0: 0}),
    ],
)
def test_a_slanting_shape_is_measured_by_its_shape(models, program, values):
    shapes = {"road": shapely.LineString([(0, 20), (300, 300)]), "plot": shapely.Polygon([(0, 0), (320, 0), (320, 90)])}
    layers = {
        noun: {"type": "Feature", "geometry": transform_geom(UTM["crs"], "EPSG:4326", affine_transform(shape, TO_MAP))}
        for noun, shape in shapes.items()
    }
    result = deixis.segment(save_tiff("a.tif", SCENE), "a phrase", program=program, layers=layers, device="cpu")
    step = next(step for step in result.trace if step["kind"] == "execute")
    standings = step["nodes"][0]["standings"]
    rows = standings_of(result.trace, standings)
    assert {ship: value for ship, _, value in rows if ship in values} == pytest.approx(values, abs=0.1)
    assert len(standings["anchor_outlines"]) == 1


def test_a_tie_is_shown_as_one(models):
    trace = run(f"nth({S}, 1, smallest)")
    step = next(step for step in trace if step["kind"] == "execute")
    assert [row[1:] for row in standings_of(trace, step["nodes"][0]["standings"])] == [
        (1, 150),
        (1, 150),
        (3, 200),
        (4, 450),
    ]
    assert step["why"].startswith("Of 4 ships, 2 tie for smallest")


def test_an_ordinals_field_is_brightest_at_the_winner(models):
    field = next(step for step in run(f"nth({S}, 3, left)") if step["kind"] == "execute")["nodes"][0]["field"]
    first_row = list(bytes.fromhex(field)[:32])
    assert first_row.index(255) in (14, 15)


@pytest.mark.parametrize(
    ("program", "first_row", "line"),
    [
        (f"distance({S}, {B}, m)", (1, 1, 10), (180, 200)),
        (f"area({S}, ha)", (1, 1, 0.045), None),
    ],
)
def test_a_measurement_lists_each_objects_value(models, program, first_row, line):
    trace = run(program)
    standings = [step for step in trace if step["kind"] == "measure"][-1]["standings"]
    assert standings_of(trace, standings)[0] == first_row
    drawn = standings["rows"][0]["line"]
    assert (drawn and (drawn[0], drawn[2])) == line


def test_numbers_read_as_people_write_them(deixis_cli, models, port):
    values = [
        (4, "count"),
        (1250.04, "m2"),
        (1.96441, "%"),
        (12345678.9, "per km2"),
        (0.000123456, "ha"),
        ("yes", None),
    ]
    assert [amount(*each) for each in values] == ["4", "1,250 m²", "1.96%", "12,345,679 per km²", "0.0001235 ha", "yes"]
    assert [counted(2, noun) for noun in ("bus", "ferry", "person", "cars")] == [
        "2 buses",
        "2 ferries",
        "2 people",
        "2 cars",
    ]
    said = deixis_cli("--image", port, "--text", "how many bridges are there?", "--device", "cpu").out
    assert "answer: 1 (1 object in the mask" in said


def test_what_is_anothers_does_not_explain_a_choice(models):
    """The second ship lies nearly as near the harbor as its owner does."""
    scene = draw((320, 200), {"ship": [[20, 40, 86, 60], [136, 40, 200, 60]], "harbor": [[90, 40, 130, 60]]})
    program = f"all(relate({S}, has, {H}))"
    trace = deixis.segment(scene, "a phrase", program=program, gsd=0.5, device="cpu", no_cache=True).trace
    step = next(step for step in trace if step["kind"] == "execute")
    assert [row["value"] for row in step["nodes"][step["decider"]]["standings"]["rows"]] == [2, None]
    assert step["why"] == "Of 2 ships, 1 has a harbor."


def test_a_doubtful_owner_takes_nothing_from_a_likely_one():
    boxes = [
        {"label": "house", "xyxy": [10, 10, 60, 60], "score": 0.9},
        {"label": "house", "xyxy": [76, 10, 120, 60], "score": 0.4},
        {"label": "pool", "xyxy": [63, 20, 75, 40], "score": 0.9},
    ]
    assert deixis.select("all houses with a pool", boxes, (200, 200), view="above") == [0]
