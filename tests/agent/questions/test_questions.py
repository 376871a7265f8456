"""Each kind of question, against scipy, shapely and pyproj."""

import numpy as np
import pyproj
import pytest
import rasterio
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from scipy import ndimage

import deixis
from deixis.tools import measure
from tests.helpers import BRIDGE, SHIPS, boxes_of, mask_of, port_picture, save_tiff, steps_of

LEGEND = "1=water,2=forest,3=building,4=agriculture"


def ask(path, text, **options):
    return deixis.segment(path, text, **({"land_cover": path, "legend": LEGEND} | options))


def expected_answers(water, forest, buildings, farmland, step, reach, least):
    """Questions and their answers. `step` is a pixel's height and width, `least` an area in square metres."""
    cell = step[0] * step[1]

    def patches(mask):
        labels, count = ndimage.label(mask, np.ones((3, 3)))
        return labels, np.bincount(labels.ravel(), minlength=count + 1)[1:] * cell

    def polygons(mask):
        rows, columns = np.nonzero(mask & ~ndimage.binary_erosion(mask))
        return shapely.box(columns * step[1], rows * step[0], (columns + 1) * step[1], (rows + 1) * step[0])

    near = ndimage.distance_transform_edt(~water, sampling=step) <= reach if water.any() else water
    (labels, sizes), (houses, house_sizes) = patches(forest), patches(buildings)
    large, kept = np.isin(labels, np.flatnonzero(sizes > least) + 1), sizes[sizes >= least]
    reached = np.isin(np.arange(1, len(house_sizes) + 1), houses[near])
    apart = shapely.STRtree(polygons(water)).query_nearest(polygons(buildings), return_distance=True)[1]
    ha, half, yes = f"{least / 1e4:.8f} hectares", len(forest) // 2, {True: "yes", False: "no"}
    return {
        "What percentage of the image is forest?": 100 * forest.mean(),
        "What share of the top half is forest?": 100 * forest[:half].mean(),
        "What is the total forest area in hectares?": forest.sum() * cell / 1e4,
        f"How many patches of forest are there? Ignore those smaller than {ha}.": len(kept),
        "How many vegetation regions are there?": len(patches(forest | farmland)[1]),
        f"How many forest patches between {least} and {least * 9} m2 are there?": (kept < least * 9).sum(),
        "What percentage of the image is the largest forest region?": 100 * sizes.max(initial=0) / cell / forest.size,
        f"How large is the smallest forest patch (excluding ones under {ha})?": min(kept, default=0),
        f"What is the average area of forest patches of at least {ha}?": kept.mean() if len(kept) else None,
        "Is there more forest than water?": yes[forest.sum() > water.sum()],
        f"What percentage of the image is forest within {reach} m of water?": 100 * (forest & near).mean(),
        f"How many m² of forest lie more than {reach} m from water?": (forest & ~near).sum() * cell,
        f"Is there any forest within {reach}m of water bodies?": yes[(forest & near).any()],
        f"Is the forest connected or fragmented (more than 5 patches larger than {ha})?": (
            "fragmented" if (sizes > least).sum() > 5 else "connected"
        ),
        f"How many buildings (over {ha}) are within {reach} m of water?": (reached & (house_sizes > least)).sum(),
        f"How many buildings are beyond {reach} m of water?": (~reached).sum(),
        f"Find forest patches over {ha}, then measure how much of their area is within {reach} m of water": (
            (large & near).sum() * cell
        ),
        f"Are there any buildings larger than {ha}?": yes[(house_sizes > least).any()],
        f"Is there more than {least * 20} m2 of forest?": yes[forest.sum() * cell > least * 20],
        "Are there multiple buildings?": yes[len(house_sizes) > 1],
        "What would the buildings produce in MW at 200 W/m²?": buildings.sum() * cell * 200 / 1e6,
        "How far are the buildings from the water?": apart.min() if len(apart) else None,
    }


def check(path, answers, **options):
    for text, expected in answers.items():
        result = ask(path, text, **options)
        wanted = expected if expected is None or isinstance(expected, str) else pytest.approx(expected, rel=1e-6)
        assert result.answer == wanted, (text, result.program)
        assert set(result.models) == {"land_cover"}


@settings(max_examples=8)
@given(st.integers(0, 10**6), st.sampled_from([(1, 1), (0.5, 0.5), (2, 0.5)]), st.sampled_from([2, 5, 12.5]))
def test_answers_on_random_class_rasters(seed, step, reach):
    noise = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=(5, 60, 80)), (0, 3, 3))
    classes = noise.argmax(axis=0).astype(np.uint8)
    path = save_tiff("c.tif", classes, transform=rasterio.Affine(step[1], 0, 500_000, 0, -step[0], 5_000_000))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(measure, "_BLOCK", 16)
        check(path, expected_answers(*(classes == n for n in (1, 2, 3, 4)), step, reach, 20))


def test_answers_on_loveda(shared):
    path = shared / "landcover/loveda/ann_dir/1.png"
    classes = np.array(Image.open(path))
    answers = expected_answers(*(classes == n for n in (4, 6, 2, 7)), (0.3, 0.3), 20, 100)
    check(path, answers, gsd=0.3, legend="2=building,3=road,4=water,5=barren,6=forest,7=agriculture")


def test_answers_on_deepglobes_colours(shared):
    path = shared / "landcover/deepglobe/6399_mask.png"
    pixels = np.array(Image.open(path).convert("RGB")) > 127
    colours, counts = np.unique(pixels @ [4, 2, 1], return_counts=True)
    codes = [*colours[np.argsort(-counts)], 8, 8, 8][:4]
    names = zip(codes, ("agriculture", "forest", "building", "water"), strict=True)
    shades = {code: "#" + "".join("ff" if code & bit else "00" for bit in (4, 2, 1)) for code in range(8)}
    legend = ",".join(f"{shades.get(code, f'#80{n}080')}={name}" for n, (code, name) in enumerate(names))
    masks = [pixels @ [4, 2, 1] == code for code in codes]
    answers = expected_answers(masks[3], masks[1], masks[2], masks[0], (0.5, 0.5), 50, 1000)
    check(path, dict(list(answers.items())[::3]), gsd=0.5, legend=legend)


@pytest.mark.parametrize(
    ("crs", "transform"),
    [
        ("EPSG:32631", (30, 0, 700_000, 0, -30, 6_000_000)),
        ("EPSG:4326", (1e-5, 0, 10, 0, -1e-5, 60)),
        ("EPSG:4326", (0.1, 0, 10, 0, -0.2, 70)),
        ("EPSG:3857", (2, 0, 1e6, 0, -2, 8e6)),
        ("EPSG:2263", (3, 0, 1e6, 0, -1, 2e5)),
        ("EPSG:32631", (0.8, 0.6, 500_000, 0.6, -0.8, 5_000_000)),
    ],
)
def test_areas_and_distances_are_those_on_the_ground(crs, transform):
    classes, transform = np.zeros((100, 100), np.uint8), rasterio.Affine(*transform)
    classes[10:50, 10:40], classes[49, 70] = 1, 2
    path = save_tiff("c.tif", classes, crs=crs, transform=transform)
    earth, degrees = pyproj.Geod(ellps="WGS84"), pyproj.Transformer.from_crs(crs, "EPSG:4326", always_xy=True)

    def placed(shape):
        return degrees.transform(*(transform @ tuple(shapely.get_coordinates(shapely.segmentize(shape, 1)).T)))

    area = abs(earth.polygon_area_perimeter(*placed(shapely.box(10, 10, 40, 50)))[0])
    result = ask(path, "What is the area of the water?")
    assert (result.answer, result.unit) == (pytest.approx(area, rel=0.005), "m2")
    assert result.objects[0]["area_m2"] == pytest.approx(area, rel=0.005)
    apart = earth.line_length(*placed(shapely.LineString([(40, 49), (70, 49)])))
    assert ask(path, "How far is the forest from the water?").answer == pytest.approx(apart, rel=0.005)


def test_nearest_goes_by_a_regions_edge_and_not_its_box():
    classes = np.zeros((200, 200), np.uint8)
    classes[:5], classes[:, :5], classes[90:100, 90:100], classes[8:18, 180:190] = 1, 1, 3, 3
    for text in ("the building closest to the water", "buildings near water"):
        assert boxes_of(ask(save_tiff("c.tif", classes), text)) == [[180, 8, 190, 18]]


def test_a_class_raster_on_another_grid_is_laid_on_the_image(models):
    coarse = rasterio.Affine(10, 0, 499_990, 0, -10, 5_000_000)
    save_tiff("c.tif", np.tile(np.arange(20, dtype=np.uint8) < 6, (12, 1)).astype(np.uint8), transform=coarse)
    image = save_tiff("port.tif", port_picture())
    assert ask(image, "how large is the water?", land_cover="c.tif").answer == 50 * 100
    result = ask(image, "how many ships are within 20 m of water?", land_cover="c.tif")
    assert (result.answer, sorted(boxes_of(result))) == (2, SHIPS[:2])


def test_a_question_shows_its_mask_and_its_working(models, port):
    result = deixis.segment(port, "how many ships are within 50 m of the bridge?", gsd=1)
    assert (result.answer, result.unit) == (1, "count")
    assert (result.mask == mask_of([SHIPS[1]])).all()
    assert [step["value"] for step in steps_of(result, "measure")] == [1, 1]
    assert models["segmenter"].encodings <= 2


@pytest.mark.parametrize(
    ("text", "answer"),
    [
        ("How many airplanes are there?", 0),
        ("Is there an airplane?", "no"),
        ("How far is the bridge from the airplane?", None),
        ("How far apart are the two ships on the left?", 100),
        ("Is the largest ship larger than the bridge?", "yes"),
        ("How long is the bridge?", BRIDGE[2] - BRIDGE[0]),
        ("How many ships are within 105 m of another ship?", 2),
        ("What percentage of ships are within 50 m of the bridge?", pytest.approx(100 / 3)),
        ("Which are there more of, bridges or ships?", "ship"),
        ("What is the area of the ship on the left? (GSD: 2m)", 800),
    ],
)
def test_questions_about_detected_objects(models, port, text, answer):
    assert deixis.segment(port, text, gsd=1).answer == answer


def test_distances_work_in_phrases(models, port):
    assert boxes_of(deixis.segment(port, "the leftmost ship within 135 m of the bridge", gsd=1)) == [SHIPS[1]]
    assert deixis.segment(port, "the ship within 5 m of the bridge", gsd=1).status == "not_found"
    assert deixis.segment(port, "the ship within 5 m of the bridge", always_answer=True).status == "found"


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"legend": None}, "needs legend="),
        ({"legend": "water"}, 'Cannot read "water"'),
        ({"legend": "1=water,1=forest"}, "two names"),
        ({"legend": "1=road"}, "none of the classes"),
        ({"legend": "#0000ff=water"}, "its values"),
        ({"land_cover": "port.png"}, "make them match"),
    ],
)
def test_unusable_land_cover_says_why(port, options, cause):
    with pytest.raises(deixis.InputError, match=cause):
        ask(save_tiff("c.tif", np.eye(9, dtype=np.uint8)), "how much water is there?", **options)
