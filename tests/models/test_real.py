"""The real models, end to end."""

import os

import numpy as np
import pytest
import rasterio
import shapely
from rasterio import features, warp

import deixis
from deixis.config import Config
from deixis.models.loader import Models
from tests.helpers import ROOT, load

pytestmark = pytest.mark.models
PARK = ROOT / "examples/drawn_park.tif"


def truths(label):
    """The drawn objects' masks, from left to right."""
    with rasterio.open(PARK) as park:
        drawn = [
            each["geometry"]
            for each in load(PARK.with_suffix(".geojson"))["features"]
            if each["properties"]["label"] == label
        ]
        shapes = sorted(
            warp.transform_geom("EPSG:4326", park.crs, drawn), key=lambda g: shapely.geometry.shape(g).bounds
        )
        return [features.geometry_mask([shape], park.shape, park.transform, invert=True) for shape in shapes]


def iou(one, other):
    return (one & other).sum() / (one | other).sum()


def box_of(mask):
    rows, columns = np.nonzero(mask)
    return [int(columns.min()), int(rows.min()), int(columns.max()) + 1, int(rows.max()) + 1]


def test_the_demo_runs_from_text_alone():
    result = deixis.segment(PARK, "the second tennis court from the left")
    assert iou(result.mask, truths("tennis court")[1]) > 0.8
    assert result.models["detector"] == "text"


def test_text_alone_gives_the_same_mask_every_time():
    result, (pool,) = deixis.segment(PARK, "the swimming pool", no_cache=True), truths("swimming pool")
    assert result.mask[pool].mean() > 0.95
    assert result.mask.sum() < 3 * pool.sum()  # It may take the deck as well.
    assert {"matcher", "features", "segmenter"} <= set(result.models)
    assert (deixis.segment(PARK, "the swimming pool").mask == result.mask).all()


def test_one_example_on_the_image_finds_the_others():
    courts = truths("tennis court")
    result = deixis.segment(
        PARK, "how many courts are there?", examples=[{"label": "court", "xyxy": box_of(courts[0])}]
    )
    assert result.answer == len(courts)
    assert iou(result.mask, np.any(courts, axis=0)) > 0.8


def test_an_example_on_a_real_image_does_not_outshine_its_kind(shared):
    image = shared / "vhr10/images/031.jpg"
    planes = deixis.segment(image, "all airplanes", boxes=shared / "vhr10/instances.json").objects
    assert deixis.segment(image, "how many airplanes?", examples=planes[:1]).answer == pytest.approx(len(planes), abs=2)


def test_land_cover_from_examples():
    pixels = np.random.default_rng(0).integers(0, 30, (280, 420, 3), np.uint8)
    pixels[:, :140, 2] += 120
    pixels[:, 140:, 1] += np.kron(
        np.random.default_rng(1).integers(40, 160, (40, 40), np.uint8), np.ones((7, 7), np.uint8)
    )
    areas = [{"label": "water", "xyxy": [20, 20, 90, 90]}, {"label": "forest", "xyxy": [250, 150, 330, 230]}]
    assert deixis.segment(pixels, "what share of the image is water?", examples=areas).answer == pytest.approx(
        33, abs=4
    )


@pytest.mark.parametrize(
    ("photo", "text", "box"),
    [("154", "the zebra in the middle", [43, 193, 313, 331]), ("605", "the cup on the left", [296, 123, 513, 300])],
)
def test_detr_finds_everyday_objects(shared, photo, text, box):
    result = deixis.segment(shared / f"photos/000000000{photo}.jpg", text, detector="facebook/detr-resnet-50")
    assert [found["xyxy"] for found in result.objects] == [pytest.approx(box, abs=15)]


def test_a_small_local_compiler_can_only_write_programs():
    from deixis.program.check import check
    from deixis.tools.compile import compile_with_model

    models = Models(Config(compiler="HuggingFaceTB/SmolLM2-135M-Instruct"))
    assert check(compile_with_model(lambda _, request: models.ask(request, "compiler"), "das rote Auto", 3)) == []


def test_the_first_siglip_serves_as_matcher_and_as_scorer():
    if not os.environ.get("DEIXIS_MORE_MODELS"):
        pytest.skip("downloads another 800 MB; set DEIXIS_MORE_MODELS=1")
    from transformers import AutoTokenizer

    name = "google/siglip-base-patch16-224"
    models = Models(Config(matcher=name, scorer=name))
    squares, names = [np.full((224, 224, 3), colour, np.uint8) for colour in np.eye(3) * 255], ["red", "green", "blue"]
    assert models.scorer().score(squares, [f"{each} wall" for each in names]).argmax(axis=1).tolist() == [0, 1, 2]
    texts, words = [f"a photo of a {each} wall." for each in names], models.matcher_text()
    assert (models.matcher().embed(squares)[0] @ words.embed(texts).T).argmax(axis=1).tolist() == [0, 1, 2]
    official = AutoTokenizer.from_pretrained(name)(texts[0], padding="max_length", max_length=64)["input_ids"]
    assert words._tokenizer.encode(texts[0]).ids == official


def test_buses_are_not_counted_row_by_row(shared):
    (image,) = (path for path in shared.glob("dota/P1888.*") if path.suffix != ".txt")
    true = image.with_suffix(".txt").read_text().count("large-vehicle")
    assert deixis.segment(image, "how many buses?").answer == pytest.approx(true, rel=0.4)


def test_airplanes_are_not_counted_wing_by_wing(shared):
    image = shared / "vhr10/images/052.jpg"
    planes = deixis.segment(image, "all airplanes", boxes=shared / "vhr10/instances.json").objects
    assert deixis.segment(image, "how many airplanes?").answer == pytest.approx(len(planes), abs=3)
