"""The `text` and examples detectors, on models that read flat colours."""

import cv2
import numpy as np
import pytest

import deixis
from deixis.detectors import candidates
from deixis.detectors.protocol import BaseDetector, Traits
from measurements.scripted import COLOURS, GROUND, ColourSegmenter, draw
from tests.helpers import boxes_of, save_tiff

WATER = (30, 160, 200)
MEANINGS = {"ship": COLOURS["ship"], "bridge": COLOURS["bridge"], "water": WATER, "grass": GROUND}
FLEET = [[40, 40, 100, 70], [150, 150, 210, 180], [300, 60, 360, 90]]


def colour_cells(images, cell):
    """For each cell, the share of it that has each colour."""
    planes = [(np.abs(np.stack(images) - np.array(colour)).max(axis=-1) < 40) * 1.0 for colour in MEANINGS.values()]
    shares = np.stack([*planes, np.full_like(planes[0], 1e-3)], axis=-1)
    cells = np.stack([cv2.blur(each, (cell, cell))[cell // 2 :: cell, cell // 2 :: cell] for each in shares])
    unit = cells / np.linalg.norm(cells, axis=-1, keepdims=True)
    return unit.mean(axis=(1, 2)).astype(np.float32), unit.astype(np.float32)


class ColourCells:
    name, side, patch = "colour-cells", 112, 14

    def __init__(self, cell):
        self.cell, self.calls = cell, 0

    def embed(self, images):
        self.calls += 1
        return colour_cells(images, self.cell)


class ColourWords:
    name = "colour-words"

    def __init__(self):
        self.seen = []

    def embed(self, texts):
        self.seen += texts
        known = [[f" {noun}." in text for noun in MEANINGS] for text in texts]
        return np.array([[*row, not any(row)] for row in known], np.float32)


class BlobSegmenter(ColourSegmenter):
    """It keeps only the blob at the prompt, as SAM would."""

    def decode(self, encoding, prompts):
        logits, quality = super().decode(encoding, prompts)
        for three, (x, y) in zip(logits, prompts.reshape(len(prompts), -1, 2).mean(axis=1).astype(int), strict=True):
            blobs = cv2.connectedComponents((three[0] > 0).astype(np.uint8))[1]
            three[:, blobs != blobs[y, x]] = -8
        return logits, quality


@pytest.fixture(autouse=True)
def by_text(models):
    del models["detector"]
    models["segmenter"] = BlobSegmenter()
    models |= {"matcher": ColourCells(8), "features": ColourCells(14), "matcher_text": ColourWords()}
    return models


def harbour():
    return draw((400, 240), {"ship": FLEET})


def test_every_object_is_found_from_its_name():
    result = deixis.segment(harbour(), "all ships")
    assert sorted(boxes_of(result)) == FLEET
    assert result.confidence > 0.8


@pytest.mark.parametrize("text", ["the bridge", "all giraffes"])
def test_looking_harder_invents_nothing(text):
    assert deixis.segment(harbour(), text).status == "not_found"
    assert deixis.segment(harbour(), "how many bridges are there?").answer == 0


def test_the_picture_is_encoded_once_and_each_name_once(by_text):
    deixis.segment(harbour(), "the left ship")
    calls, names = (by_text["matcher"].calls, by_text["features"].calls), by_text["matcher_text"].seen
    deixis.segment(harbour(), "how many giraffes are there?")
    assert (by_text["matcher"].calls, by_text["features"].calls) == calls
    assert len(names) == len(set(names))


def test_a_region_needs_no_land_cover(tmp_path):
    pixels = harbour()
    pixels[:, 370:] = WATER
    image = save_tiff(tmp_path / "coast.tif", pixels)  # Half a metre a pixel.
    assert deixis.segment(image, "what share of the image is water?").answer == pytest.approx(7.5, abs=2)
    assert boxes_of(deixis.segment(image, "ships within 20 m of water")) == FLEET[2:]


@pytest.mark.parametrize("example", [{"xyxy": FLEET[0]}, {"xy": [70, 55]}])
def test_one_box_or_point_finds_the_others(example):
    result = deixis.segment(harbour(), "all hulls", examples=[{"label": "hull", **example}])
    assert sorted(boxes_of(result)) == FLEET


def test_objects_that_were_not_marked_are_not_taken_for_ground():
    crowd = [[20 + 60 * x, 20 + 56 * y, 60 + 60 * x, 50 + 56 * y] for x in range(6) for y in range(4)]
    pixels, example = draw((400, 240), {"ship": crowd}), {"label": "hull", "xyxy": crowd[0]}
    assert deixis.segment(pixels, "how many hulls are there?", examples=[example]).answer == len(crowd)


def test_a_long_list_of_other_names_gives_the_same_objects():
    names = ["grass", *(f"thing {number}" for number in range(600))]
    assert sorted(boxes_of(deixis.segment(harbour(), "all ships", config={"text": {"other_names": names}}))) == FLEET


def moorings(shape):
    """Eighteen single ships, and then three that overlap in a row."""
    pixels = draw((420, 280), {})
    middles = [(40 + 66 * x, 35 + 66 * y) for x in range(6) for y in range(3)] + [(150, 236), (180, 236), (210, 236)]
    for x, y in middles:
        if shape == "round":
            cv2.circle(pixels, (x, y), 17, COLOURS["ship"], -1)
        else:
            cv2.rectangle(pixels, (x - 17, y - 17), (x + 17, y + 17), COLOURS["ship"], -1)
    return pixels


@pytest.mark.parametrize(("shape", "count", "warned"), [("round", 21, True), ("square", 19, False)])
def test_only_a_clump_of_round_things_is_parted_and_it_says_so(shape, count, warned):
    pixels = moorings(shape)
    result = deixis.segment(pixels, "how many ships are there?")
    assert result.answer == count
    assert any("clumps" in warning for warning in result.warnings) == warned
    assert np.array_equal(result.mask, (pixels == COLOURS["ship"]).all(axis=2))


@pytest.mark.parametrize(("side", "count", "closer"), [(30, 49, True), (60, 49, False), (30, 5, False)])
def test_only_a_crowd_of_tiny_things_is_searched_again_in_smaller_tiles(by_text, side, count, closer):
    def embed(images, embed=by_text["features"].embed):
        looks.append(len(images))
        return embed(images)

    looks, by_text["features"].embed = [], embed
    boxes = [[x, y, x + side, y + side] for x in range(40, 900, 125) for y in range(40, 900, 125)][:count]
    result = deixis.segment(draw((920, 920), {"ship": boxes}), "how many ships are there?")
    assert len(looks) == (5 if closer else 1)
    assert result.answer == count


def test_a_clump_that_the_user_drew_as_one_example_stays_whole():
    examples = [{"label": "hull", "xyxy": box} for box in ([133, 219, 228, 254], [23, 18, 58, 53])]
    assert [133, 219, 228, 254] in boxes_of(deixis.segment(moorings("round"), "all hulls", examples=examples))


def test_a_repeated_query_asks_no_model(by_text):
    first = deixis.segment(harbour(), "all ships")
    for role, method in [("segmenter", "decode"), ("segmenter", "encode"), ("matcher", "embed"), ("features", "embed")]:
        setattr(by_text[role], method, None)
    assert np.array_equal(deixis.segment(harbour(), "all ships").mask, first.mask)


def test_a_thing_that_is_clear_at_one_scale_is_found_although_another_scale_denies_it(by_text):
    def embed(images):
        wholes, cells = colour_cells(images, 8)
        if len(images) > 1:  # Closer up, everything is a bridge.
            cells[:] = np.eye(cells.shape[-1])[list(MEANINGS).index("bridge")]
        return wholes, cells

    by_text["matcher"].embed = embed
    assert sorted(boxes_of(deixis.segment(harbour(), "all ships"))) == FLEET


@pytest.mark.parametrize(("chances", "count", "told"), [([0.95, 0.65, 0.35], 2, True), ([0.95, 0.9, 0.9], 3, False)])
def test_a_group_says_how_many_doubtful_finds_it_takes_and_leaves_out(by_text, chances, count, told):
    class Unsure(BaseDetector):
        name, labels, traits = "unsure", ("ship",), Traits(gives_chances=True)

        def detect(self, picture, labels, effort):
            return candidates.make(FLEET, chances, ["ship"] * 3)

    by_text["detector"] = Unsure()
    result = deixis.segment(harbour(), "all ships")
    assert sorted(boxes_of(result)) == FLEET[:count]
    assert result.warnings == ["Some finds are doubtful. The answer takes 1 of those and leaves out 1."] * told


def test_a_region_follows_its_colour_where_the_cells_are_too_coarse():
    pixels = draw((400, 240), {})
    pixels[:, 203:218] = WATER
    found, true = deixis.segment(pixels, "all the water").mask, (pixels == WATER).all(axis=2)
    assert (found & true).sum() / (found | true).sum() > 0.75


def test_a_picture_that_is_all_one_region_is_not_parted():
    pixels = (np.array(WATER) + np.random.default_rng(0).integers(-20, 20, (240, 400, 3))).astype(np.uint8)
    assert deixis.segment(pixels, "all the water").mask.all()


def test_regions_that_exclude_each_other_share_hardly_a_pixel():
    pixels = draw((400, 240), {})
    pixels[:, 250:] = WATER
    water, grass = (deixis.segment(pixels, f"all the {noun}").mask for noun in ("water", "grass"))
    assert (water & grass).mean() < 0.01
    assert (water | grass).mean() > 0.97


def test_ground_that_could_be_either_of_two_regions_goes_to_one(monkeypatch):
    monkeypatch.setitem(MEANINGS, "road", (90, 160, 200))
    pixels = draw((400, 240), {})
    pixels[:, :80], pixels[:, 120:200], pixels[:, 240:320] = WATER, (60, 160, 200), MEANINGS["road"]
    water, road = (deixis.segment(pixels, f"all the {noun}").mask for noun in ("water", "roads"))
    assert water[:, :70].all() and road[:, 250:310].all()
    assert not (water & road).any()


@pytest.mark.parametrize(
    "given", [{}, {"boxes": [{"label": "ship", "xyxy": [100, 60, 220, 180]}]}], ids=["text", "box"]
)
@pytest.mark.parametrize(("inside", "area"), [(GROUND, 120**2 - 60**2), ((205, 205, 205), 120**2)])
def test_a_large_hole_is_filled_only_if_it_shows_the_noun_and_a_speck_always(by_text, given, inside, area):
    def decode(encoding, prompts):
        ring = np.where((encoding.features[0] == COLOURS["ship"]).all(axis=2), 8, -8).astype(np.float32)
        return np.tile(ring, (len(prompts), 3, 1, 1)), np.full((len(prompts), 3), 0.9)

    pixels, by_text["segmenter"].decode = draw((400, 240), {"ship": [[100, 60, 220, 180]]}), decode
    pixels[90:150, 130:190], pixels[70:74, 110:114] = inside, GROUND
    assert deixis.segment(pixels, "the ship", **given).mask.sum() == area


def test_an_adjective_that_cannot_be_told_is_never_passed_over_in_silence():
    one = deixis.segment(harbour(), "the leftmost sunken ship")
    assert one.confidence <= 0.5
    assert any('cannot tell "sunken"' in warning for warning in one.warnings)
    with pytest.raises(deixis.InputError, match="sunken"):
        deixis.segment(harbour(), "how many sunken ships are there?")
