import json

import numpy as np
import pytest

import deixis
from deixis.detectors import candidates
from deixis.geometry import intersection
from deixis.imagery.picture import Picture
from deixis.tools import locate, mark
from measurements.scripted import ColourDetector, draw
from tests.helpers import BRIDGE, SHIPS, ScriptedChat, boxes_of, load, steps_of

pytestmark = pytest.mark.usefixtures("models")
TWINS = [[40, 90, 70, 110], [250, 90, 280, 110]]


def test_unused_words_lower_the_confidence(port):
    result = deixis.segment(port, "the leftmost ship that is not sinking")
    assert (result.unused_words, result.confidence) == (["not", "sinking"], pytest.approx(0.64))


def test_a_clause_about_something_absent_is_dropped_and_reported(port):
    result = deixis.segment(port, "the largest ship near the harbor")
    assert (result.rung, boxes_of(result), result.unused_words) == ("revised", [SHIPS[1]], ["harbor"])
    assert [(step["rung"], step["answered"]) for step in steps_of(result, "rung")] == [
        ("program", False),
        ("revised", True),
    ]


def test_what_is_missed_is_looked_for_harder(models, port):
    class Shy(ColourDetector):
        def detect(self, picture, labels, effort):
            return candidates.make([], [], []) if effort == "normal" else super().detect(picture, labels, effort)

    models["detector"] = Shy()
    result = deixis.segment(port, "the bridge")
    assert (result.rung, boxes_of(result)) == ("revised", [BRIDGE])


@pytest.mark.parametrize("boxes", [None, [{"label": "ship", "xyxy": box} for box in SHIPS]])
def test_an_ordinal_past_the_last_object_is_not_found_unless_a_guess_is_asked_for(port, boxes):
    result = deixis.segment(port, "the fifth ship from the right", boxes=boxes)
    assert (result.status, result.reason) == ("not_found", "only 3 were found")
    guess = deixis.segment(port, "the fifth ship from the right", boxes=boxes, always_answer=True)
    assert (guess.status, guess.confidence) == ("found", 0)
    assert "only a guess" in guess.warnings[-1]


def test_colour_and_shape_are_measured_on_pixels():
    pixels = draw((320, 200), {"bridge": [TWINS[0]], "airplane": [TWINS[1]], "ship": [[100, 20, 220, 30]]})
    boxes = [{"label": "car", "xyxy": box} for box in (*TWINS, [100, 20, 220, 30])]
    for text, box in [("the red car", TWINS[0]), ("the blue car", TWINS[1]), ("the slender car", [100, 20, 220, 30])]:
        assert boxes_of(deixis.segment(pixels, text, boxes=boxes)) == [box]


def thousandths(box, flip=False):
    a, b, c, d = np.divide(box, [0.32, 0.2, 0.32, 0.2]).round().tolist()
    return json.dumps({"bbox_2d": [1000 - c, b, 1000 - a, d] if flip else [a, b, c, d]})


def test_the_direct_rung_proposes_chooses_and_refines(models, port):
    rough = [24, 40, 60, 60]
    proposals = [thousandths(rough), thousandths(rough, flip=True), thousandths(BRIDGE)]
    vlm = models["vlm"] = ScriptedChat(*proposals, "1", thousandths(SHIPS[0]))
    result = deixis.segment(port, "the airplane on the left", review=0)
    assert result.rung == "direct"
    assert boxes_of(result)[0] == pytest.approx(SHIPS[0], abs=2)
    assert "on the right" in vlm.requests[1].messages[0].text
    assert list(steps_of(result, "mark")[0]["marks"]) == ["1", "2"]


@pytest.mark.parametrize("convention", ["pixels", "thousandths", "fractions"])
def test_boxes_survive_each_convention(convention):
    view = locate.View(Picture(np.zeros((300, 1100, 3), np.uint8)), convention)
    assert view.read(view.written(np.array([100.0, 50, 700, 250]))) == pytest.approx([100, 50, 700, 250], abs=1)


def test_the_compiler_is_told_the_checkers_errors(models, port):
    compiler = models["compiler"] = ScriptedChat('nth(select("ship"), 1, nearest)', 'nth(select("ship"), 1, left)')
    assert boxes_of(deixis.segment(port, "最左边的船")) == [SHIPS[0]]
    assert "needs an anchor" in compiler.requests[1].messages[-1].text


def test_a_compiler_that_never_writes_a_program_is_asked_a_bounded_number_of_times(models, port):
    models["compiler"] = ScriptedChat("import os")
    assert deixis.segment(port, "where would a tanker unload?").reason == "the phrase could not be compiled"
    assert len(models["compiler"].requests) == 3


def test_numbers_cover_neither_small_objects_nor_each_other():
    boxes = np.array([[x, y, x + 10, y + 10] for x in (0, 14, 28, 42) for y in (0, 14, 28)], float)
    tags = mark.place_tags(boxes, [26.0] * 12, (512, 512))
    assert not intersection(tags[:, None], boxes).any()
    assert not np.triu(intersection(tags[:, None], tags), 1).any()
    assert tags.min() >= 0


def test_replay_runs_another_program_without_detecting(deixis_cli, models, port, tmp_path):
    deixis.segment(port, "the leftmost ship", bbox="10,10,320,200").save("first")
    looks, edited = models["detector"].looks, 'nth(select("ship"), 1, right)'
    assert deixis_cli("replay", "first", "--program", edited, "--json").json["objects"][0]["xyxy"] == SHIPS[2]
    assert deixis_cli("replay", "first", "--program", 'select("bridge")', "--json").json["status"] == "not_found"
    assert models["detector"].looks == looks
    port.rename(tmp_path / "moved.png")
    assert "--image" in deixis_cli("replay", "first").error
    assert (
        deixis_cli("replay", "first", "--image", "moved.png", "--json").json["objects"]
        == load("first/result.json")["objects"]
    )


def test_pixels_that_two_outlines_share_are_counted_once(port):
    boxes = [{"label": "ship", "xyxy": SHIPS[0]}, {"label": "barge", "xyxy": SHIPS[0]}]
    result = deixis.segment(port, "all objects", boxes=boxes)
    assert len(result.objects) == 2
    assert steps_of(result, "segment")[-1]["pixels"] == result.mask.sum()
