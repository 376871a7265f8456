"""The loop, with a function or a model as the judge."""

import json

import cv2
import numpy as np
import pytest
import supervision as sv

import deixis
from deixis.detectors import candidates
from deixis.detectors.protocol import BaseDetector, Traits
from deixis.imagery.patch import Patch
from measurements.judge import ScriptedJudge
from measurements.scripted import draw
from tests.helpers import BRIDGE, SHIPS, ScriptedChat, boxes_of, mask_of, steps_of

pytestmark = pytest.mark.usefixtures("models")


def knowing(**truth):
    return ScriptedJudge({noun: [Patch.box(np.array(box)) for box in boxes] for noun, boxes in truth.items()})


def poor(pixels, noun):
    """It misses the first ship, and takes the bridge for one. It finds no bridge."""
    boxes = [*SHIPS[1:], BRIDGE] if noun == "ship" else []
    return sv.Detections(np.array(boxes, float).reshape(-1, 4), confidence=np.full(len(boxes), 0.9))


@pytest.mark.parametrize(
    ("text", "wanted"),
    [("all ships", SHIPS), ("the leftmost ship", SHIPS[:1]), ("how many ships are there?", SHIPS),
     ("the ship nearest the bridge", SHIPS[1:2])],
)  # fmt: skip
def test_a_judge_mends_groups_counts_single_objects_and_anchors(port, text, wanted):
    judge = knowing(ship=SHIPS, bridge=[BRIDGE])
    result = deixis.segment(port, text, detector=poor, judge=judge)
    assert (sorted(boxes_of(result)), result.rung, result.warnings) == (wanted, "program", [])
    assert {each["checked_by"] for each in result.objects} == {"scripted judge"} and result.confidence > 0.9
    assert [step["sheet"] for step in steps_of(result, "review")] == judge.sheets and len(judge.sheets) < 8
    assert len(steps_of(result, "execute")) == 1


@pytest.mark.parametrize("budget", [0, 1, 2])
def test_no_more_sheets_are_asked_than_the_budget(port, budget):
    deixis.segment(port, "all ships", detector=poor, judge=(judge := knowing(ship=SHIPS)), review=budget)
    assert len(judge.sheets) == budget


def test_what_has_been_judged_is_not_asked_again(port):
    deixis.segment(port, "all ships", detector=poor, judge=knowing(ship=SHIPS), out="out")
    result = deixis.segment(port, "how many ships?", detector=poor, judge=(judge := knowing()), verdicts="out")
    assert (result.answer, judge.sheets) == (3, [])


def test_a_thing_that_the_judge_finds_nowhere_is_absent_for_sure(port):
    result = deixis.segment(port, "how many ships are there?", detector=poor, judge=knowing())
    assert (result.answer, result.confidence) == (0, 1)
    assert deixis.segment(port, "the left ship", detector=poor, judge=knowing()).status == "not_found"


def test_a_sheet_is_in_the_whole_images_pixels_and_never_holds_the_phrase(port):
    seen, judge = [], knowing(ship=SHIPS)
    result = deixis.segment(
        port, "the rightmost ship", bbox=(100, 10, 320, 200), judge=lambda sheet: seen.append(sheet) or judge(sheet)
    )
    by_kind = {sheet.kind: sheet for sheet in seen}
    assert boxes_of(result) == [SHIPS[2]] and by_kind["gaps"].window == (100, 10, 320, 200)
    assert by_kind["objects"].detections.xyxy.tolist() == SHIPS[1:]
    assert np.array_equal(by_kind["objects"].detections.mask[0], mask_of(SHIPS[1:2]))
    assert all(
        '"ship"' in sheet.prompt and "rightmost" not in sheet.prompt and sheet.image.width > 300 for sheet in seen
    )


def test_the_judge_may_choose_another_outline():
    pixels = draw((320, 200), {"ship": [[100, 60, 200, 120]]})
    part = sv.Detections(np.array([[100.0, 60, 170, 120]]), confidence=np.array([0.9]))
    judge = knowing(ship=[[100, 60, 200, 120]])
    assert boxes_of(deixis.segment(pixels, "the ship", detector=lambda *_: part, judge=judge)) == [[100, 60, 200, 120]]
    assert "outlines" in judge.sheets


WEDGE = np.array([[104, 64], [196, 64], [196, 116]])


def is_wedge(mask):
    wedge = cv2.fillPoly(np.zeros((200, 320), np.uint8), [WEDGE], 1) > 0
    return (mask & wedge).sum() / (mask | wedge).sum() > 0.9


def wide_ship(**options):
    part = sv.Detections(np.array([[100.0, 60, 170, 120]]), confidence=np.array([0.9]))
    pixels = draw((320, 200), {"ship": [[100, 60, 200, 120]]})
    return deixis.segment(pixels, "the ship", detector=lambda *_: part, **options)


@pytest.mark.parametrize(("shift", "taken"), [(0, True), (70, False)], ids=["on the object", "beside it"])
def test_the_judge_may_trace_an_outline(shift, taken):
    replies = {"objects": [0], "gaps": [], "outlines": [WEDGE + np.array([0, shift])]}
    result = wide_ship(judge=lambda sheet: replies[sheet.kind])
    assert is_wedge(result.mask) == taken and not result.mask[125:].any()


def test_a_model_traces_on_a_close_up(models):
    def look(request):
        if "Which outline" not in (prompt := request.messages[0].text):
            return "[]" if "Draw a tight box" in prompt else "[0]"
        sheet = request.messages[0].image
        first = sheet[:, : round(sheet.shape[0] * 400 / 426)]
        left, top, width, height = cv2.boundingRect((first.min(axis=2) > 150).astype(np.uint8))
        points = (WEDGE - [100, 60]) / [100, 60] * [width, height] + [left, top]
        return json.dumps([(1000 * points / sheet.shape[1::-1]).round().tolist()])

    models["vlm"] = ScriptedChat(look)
    assert is_wedge(wide_ship().mask)


def test_the_users_own_shapes_are_not_questioned(port):
    points = [{"label": "ship", "xy": [40, 50]}]
    assert deixis.segment(port, "how many ships?", boxes=points, judge=(judge := knowing())).answer == 1
    assert judge.sheets == []


def test_a_judge_that_cannot_tell_changes_nothing_and_is_not_asked_the_same_again(port):
    seen = []
    result = deixis.segment(
        port, "all ships", detector=poor, judge=lambda sheet: seen.append((sheet.kind, sheet.window))
    )
    assert len(result.objects) == 3 and len(seen) == len(set(seen)) and "could not answer" in result.warnings[0]


@pytest.mark.parametrize("reply", ["yes", [7], [[1, 2, 3]], [-1], 3])
def test_a_reply_of_the_wrong_form_is_an_error_that_names_the_judge(port, reply):
    def careless(sheet):
        return reply

    with pytest.raises(deixis.ModelError, match="careless"):
        deixis.segment(port, "all ships", judge=careless)


def test_a_capable_model_is_the_judge_and_a_weak_one_is_not_asked(models, port):
    def look(request):
        if "Draw a tight box" not in (prompt := request.messages[0].text):
            return "They are [0, 2]." if "3 close-ups" in prompt else "null"
        return json.dumps([{"bbox_2d": [62, 200, 188, 300], "label": "ship"}])

    models["vlm"] = ScriptedChat(look)
    result = deixis.segment(port, "how many ships?", detector=poor)
    assert sorted(boxes_of(result)) == SHIPS and result.objects[0]["checked_by"] == "scripted-7B"
    models["vlm"] = ScriptedChat(look, name="tiny-256M")
    assert BRIDGE in boxes_of(deixis.segment(port, "all ships", detector=poor)) and not models["vlm"].requests


def test_a_models_boxes_that_are_cut_off_do_not_count_as_a_search(models, port):
    models["vlm"] = ScriptedChat("[[62, 200, 188, 300], [100, 2")
    result = deixis.segment(port, "how many airplanes?")
    assert result.answer == 0 and result.confidence <= 0.5


def test_a_person_answers_the_same_sheets_one_at_a_time(port):
    session, judge = deixis.open(port, detector=poor), knowing(ship=SHIPS)
    session.execute("all ships")
    assert session.next_sheet() is session.next_sheet()
    while sheet := session.next_sheet():
        chosen = session.answer_sheet(judge(sheet))
    assert len(chosen) == 3 and sorted(boxes_of(session.segment())) == SHIPS
    with pytest.raises(deixis.InputError, match="No sheet"):
        session.answer_sheet([])


class Flooding(BaseDetector):
    """It maps water over the white patch too."""

    name, traits = "flooding", Traits(final_outlines=True, gives_chances=True)

    def detect(self, picture, labels, effort):
        return candidates.from_patches([Patch.box(np.array([0, 0, 200, 100]))], np.array([0.9]), labels[0])


def test_points_teach_a_region(models):
    water = [[0, 0, 100, 100], [220, 120, 320, 200]]
    pixels, models["detector"] = draw((320, 200), {"airplane": water, "ship": [[100, 0, 200, 100]]}), Flooding()
    judge, true = knowing(water=water), mask_of(water)
    result = deixis.segment(pixels, "all the water", judge=judge, out="out")
    assert set(judge.sheets) == {"points"} and (result.mask & true).sum() / (result.mask | true).sum() > 0.9
    assert np.array_equal(deixis.segment(pixels, "all the water", verdicts="out").mask, result.mask)
