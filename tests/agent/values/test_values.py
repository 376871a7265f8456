"""The cases that random programs do not reach: odd cells, the image's edge, coarse pixels and detection."""

import numpy as np
import pytest
import rasterio
import shapely

import deixis
from tests.helpers import SHIPS, port_picture, save_tiff
from tests.imagery.layers import blank, save_layer

P, W = 'select("plot")', 'select("well")'
PLOTS = [
    shapely.box(0, 0, 100, 100),
    shapely.box(100, 0, 200, 100),
    shapely.box(200, 0, 300, 100),
    shapely.box(350, 0, 550, 100),
]
ROWS = [
    {"ref": "P-1", "use": "Shop ", "permit": "Y", "price": "1,200", "built": "1975-03-01", "code": 2**62 + 1},
    {"ref": "P-2", "use": "shop", "permit": "n", "price": "unknown", "built": "1990-12-31", "code": 2**62},
    {"ref": "P-3", "use": "", "permit": None, "price": "90", "built": None, "code": 3},
    {"ref": "P-4", "use": "old_mill", "permit": "yes", "price": "300.5", "built": "1901-01-01", "code": 4},
]


def ask(program, image=None, **options):
    columns = {name: np.array([row[name] for row in ROWS], None if name == "code" else object) for name in ROWS[0]}
    layers = {"plot": save_layer("plots.gpkg", PLOTS, **columns)} | options.pop("layers", {})
    return deixis.segment(image or blank(), "a question", program=program, layers=layers, **options)


def refs(result):
    return sorted(int(feature["properties"]["ref"][2:]) for feature in result.__geo_interface__["features"])


@pytest.mark.parametrize(
    ("test", "wanted", "warning"),
    [
        ('column("USE"), is, "shop"', [1, 2], "1 of the 4 plots has no USE"),
        ('column("use"), is_not, "shop"', [4], "has no use"),
        ('column("use"), is, "Old Mill"', [4], "has no use"),
        ('column("use"), empty', [3], None),
        ('column("ref"), ends_with, "-3"', [3], None),
        ('column("permit"), is, "true"', [1, 4], "has no permit"),
        ('column("permit"), is, "no"', [2], "has no permit"),
        ('column("price"), over, 300', [1, 4], '"unknown"'),
        ('column("built"), under, 1990', [1, 4], "has no built"),
        ('column("built"), at_least, "1990-06-01"', [2], "has no built"),
        (f'column("code"), is, {2**62 + 1}', [1], None),
    ],
)
def test_cells_are_read_as_people_mean_them(test, wanted, warning):
    result = ask(f"all(where({P}, {test}))")
    assert refs(result) == wanted
    assert [warning in each for each in result.warnings] == ([True] if warning else [])


@pytest.mark.parametrize(
    ("program", "cause"),
    [
        (f'count(where({P}, column("owner"), is, "x"))', 'no column "owner"; use one of built, code'),
        (f'count(where({P}, column("use"), over, 3))', "cannot be compared with 3"),
        (f'summary({P}, total, column("use"))', "which is no number"),
        (f"summary({P}, total, size(area), km)", "cannot be given in km"),
        (f"count(where({P}, size(area), is))", "takes a number or a text"),
    ],
)
def test_a_value_that_cannot_be_had_is_refused(program, cause):
    with pytest.raises(deixis.InputError, match=cause):
        ask(program)


@pytest.mark.parametrize(
    ("program", "answer", "unit"),
    [
        (f"area(nth({P}, 1, largest), m2)", 5000, "m2"),
        (f"summary({P}, each, size(area), ha)", "P-1: 0.25, P-2: 0.25, P-3: 0.25, P-4: 0.5", "ha"),
        (f'summary(ranked({P}, 1, lowest, column("built")), each, column("use"))', "old_mill", None),
        (f'summary({P}, largest, column("built"))', "1990-12-31", None),
        (f'summary({P}, distinct, column("use"))', 2, "count"),
        (f'grouped(area({P}, m2), column("use"))', "old_mill: 5000, Shop: 5000, no use: 2500", "m2"),
        (f"share({P})", 100 * 350 * 100 / 400**2, "%"),
        (f"summary({P}, each, count_of({W}))", "P-1: 1, P-2: 0, P-3: 0, P-4: 1", "count"),
        (f'summary({P}, largest, combine(count_of({W}), per, size(area)), "per ha")', 4, "per ha"),
        (f"summary({P}, each, distance_to({W}))", "P-1: 0, P-2: 25, P-3: 75, P-4: 0", "m"),
        (f'count(lying({P}, adjacent, where({P}, column("ref"), is, "P-2")))', 2, "count"),
        (f"area(clip({P}, within, 10, {W}), m2)", pytest.approx(200 * np.pi, 1e-3), "m2"),
    ],
)
def test_a_feature_is_measured_whole_with_what_lies_off_the_image(program, answer, unit, deixis_cli):
    result = ask(program, layers={"well": save_layer("w.gpkg", shapely.points([[50, 50], [500, 50]]))}, out="out")
    assert (result.answer, result.unit) == (answer, unit)
    assert deixis_cli("replay", "out", "--json").json["answer"] == result.answer


def test_the_largest_feature_has_its_whole_area_and_a_tie_keeps_all():
    assert [found["area_m2"] for found in ask(f"nth({P}, 1, largest)").objects] == [5000]
    result = ask(f"top({P}, 2, lowest, size(area))")
    assert (refs(result), ["tie" in warning for warning in result.warnings]) == ([1, 2, 3], [True])


def test_what_is_detected_mixes_with_columns_and_says_how_much_was_seen(models):
    image, ships = save_tiff("port.tif", port_picture()), shapely.box(*zip(*SHIPS, strict=True))
    lots = np.array([shapely.box(0, 0, 110, 200), shapely.box(110, 0, 530, 200)])
    layers = {"lot": save_layer("lots.gpkg", lots, zone=["R1", "R2"])}
    shares = [100 * shapely.area(ships & lot).sum() / (lot & shapely.box(0, 0, 320, 200)).area for lot in lots]
    result = ask('summary(select("lot"), each, overlap(select("ship"), share))', image, layers=layers)
    assert [(row["answer"], row["share_seen"]) for row in result.zones] == [
        (pytest.approx(shares[0]), 1), (pytest.approx(shares[1]), 0.5),
    ]  # fmt: skip
    assert any("partly off the image" in warning for warning in result.warnings)
    with_ships = 'where(where(select("lot"), column("zone"), is, "R1"), count_of(select("ship")), at_least, 1)'
    assert ask(f"count({with_ships})", image, layers=layers).answer == 1


def test_a_pixel_counts_by_the_share_that_a_zone_an_aoi_or_an_overlay_covers():
    classes = np.ones((20, 20), np.uint8)
    classes[:, 10:] = 2
    image = save_tiff("c.tif", classes, transform=rasterio.Affine(30, 0, 500_000, 0, -30, 5_000_000))
    plots = shapely.box(*np.array([[80, 80, 100, 100], [0, 130, 1200, 140], [590, 200, 630, 220]]).T)  # Half metres.
    options, forest = {"land_cover": image, "legend": "1=forest,2=water"}, 'select("forest")'
    path, areas = save_layer("small.gpkg", plots), [100, 1500, 50]
    assert [row["answer"] for row in ask(f"area({forest}, m2)", image, zones=path, **options).zones] == areas
    shares = [row["answer"] for row in ask(f"share({forest})", image, zones=path, **options).zones]
    assert shares == pytest.approx([100, 50, 25])
    assert ask(f"area({forest}, m2)", image, aoi=path, **options).answer == pytest.approx(1650)
    cut = ask(f'area(cut({forest}, inside, select("strip")), m2)', image, layers={"strip": path}, **options)
    assert cut.answer == pytest.approx(1650) == sum(found["area_m2"] for found in cut.objects)


def test_the_length_of_a_mapped_road_follows_its_bends():
    classes = np.zeros((400, 400), np.uint8)
    classes[100:112, 20:380] = classes[112:380, 200:212] = 1
    image = save_tiff("c.tif", classes)
    result = ask('summary(select("road"), total, size(length))', image, land_cover=image, legend="1=road")
    assert result.answer == pytest.approx((360 + 268) / 2, 0.02)
    assert any("estimated" in warning for warning in result.warnings)


def test_a_missing_anchor_gives_nothing_and_never_the_wider_group(models):
    image = save_tiff("port.tif", port_picture())
    for clause in ("relate({}, inside, {})", "lying({}, wholly_inside, {})", "cut({}, inside, {})"):
        assert ask(f"""all({clause.format('select("ship")', 'select("lighthouse")')})""", image).objects == []


@pytest.mark.parametrize(("side", "share"), [("west", 0.3), ("east", 0.7)])
def test_an_amount_to_one_side_of_a_feature_is_cut_there(side, share):
    lanes = [shapely.LineString([(10, 50), (110, 50)]), shapely.LineString([(40, 20), (40, 80)])]
    layers = {"lane": save_layer("lanes.gpkg", lanes, name=np.array(["Long Lane", "Cross Lane"], object))}
    part, whole = (
        deixis.segment(blank(), text, layers=layers).answer
        for text in (f"length of lane {side} of Cross Lane", "length of Long Lane")
    )
    assert part == pytest.approx(share * whole, rel=0.01)
