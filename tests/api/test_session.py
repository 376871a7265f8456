"""`deixis.open`."""

import numpy as np
import pytest
import supervision as sv

import deixis
from deixis.agent.actions import ACTIONS
from deixis.trace.stored import Trace, read_stored
from tests.helpers import SHIPS, boxes_of, mask_of

SECOND = 'nth(select("ship"), 2, left)'


def test_each_action_of_the_table_is_a_method(models, port):
    with deixis.open(port) as session:
        assert [name for name in ACTIONS if not callable(getattr(session, name, None))] == []


def test_the_actions_end_in_an_ordinary_trace(models, port, deixis_cli, tmp_path):
    with deixis.open(port) as session:
        ships = session.detect("ship")
        assert ships.xyxy.tolist() == SHIPS and ships["mark"].tolist() == [1, 2, 3]
        assert session.show_marks().info["marks"] == [1, 2, 3] and max(session.zoom(2).size) > 512
        assert session.execute(SECOND) == [2]
        before = session.segment()
        session.reject(ships[:1])
        after = session.segment()
    assert boxes_of(before) == [SHIPS[1]] and np.array_equal(after.mask, mask_of([SHIPS[2]]))
    assert "correct" not in [step["kind"] for step in before.trace]
    saved = read_stored(after.save(tmp_path / "out") / "trace.json", Trace)
    assert [step.kind for step in saved.steps][-3:] == ["correct", "execute", "segment"] and saved.text == SECOND
    assert deixis_cli("replay", "out", "--json").json["objects"][0]["xyxy"] == SHIPS[2]
    with pytest.raises(deixis.InputError, match="closed"):
        session.detect("ship")


def test_asking_again_encodes_nothing_again(models, port):
    session = deixis.open(port, no_cache=True)
    first, encodings = session.ask("the left ship"), models["segmenter"].encodings
    port.unlink()
    again = session.ask("the leftmost ship")
    assert boxes_of(first) == boxes_of(again) == [SHIPS[0]] and models["segmenter"].encodings == encodings > 0
    assert (first.text, again.text) == ("the left ship", "the leftmost ship")


def test_corrections_change_a_count_and_the_next_question_honours_them(models, port):
    session = deixis.open(port)
    assert session.ask("How many ships are there?").answer == 3
    session.reject([1, 3])
    assert session.execute().answer == 1
    assert session.refine([200, 180, 300, 196]) == 4
    assert session.segment().answer == 2
    fresh = session.ask("How many ships are there?")
    (warning,) = fresh.warnings  # The one find that nobody judged looks just like the two that were dropped.
    assert fresh.answer == 2 and warning.startswith("The detector is unsure of 1 of its finds")


def test_rejecting_the_surest_find_promotes_no_doubtful_one(models, port):
    found = sv.Detections(np.array(SHIPS, float), confidence=np.array([0.9, 0.12, 0.12]))
    session = deixis.open(port, detector=lambda *_: found)
    assert session.execute("How many ships are there?").answer == 1
    session.reject(1)
    assert session.execute().answer == 0


def test_boxes_are_in_the_files_pixels_under_a_bbox(models, port):
    session = deixis.open(port, bbox=(100, 0, 320, 200), out="out")
    assert session.detect("ship").xyxy.tolist() == SHIPS[1:]
    assert session.refine([120, 140, 150, 170], 1) == 1
    assert session.detect("ship").xyxy[0].tolist() == [120, 140, 150, 170]
    assert session.execute("the right ship") == [2]
    assert boxes_of(session.segment()) == [SHIPS[2]]
    assert read_stored(port.parent / "out" / "trace.json", Trace).text == "the right ship"


def test_a_choice_by_hand_is_marked_as_one(models, port):
    session = deixis.open(port)
    session.execute(SECOND, text="das zweite Schiff")
    overruled = session.segment(1)
    assert boxes_of(overruled) == [SHIPS[0]] and "by hand" in overruled.warnings[0]
    assert session.segment([]).status == "not_found"
    assert session.segment().warnings == [] and overruled.text == "das zweite Schiff"


def test_a_warning_goes_when_it_no_longer_holds(models, port):
    session = deixis.open(port)
    misspelt, several = session.ask("the shipp").warnings
    assert "misspelt" in misspelt and "3 objects" in several
    session.reject(1)
    assert [each[:9] for each in session.execute().warnings] == [misspelt[:9], "2 objects"]
    session.reject(2)
    assert session.segment().warnings == [misspelt]


def test_two_sessions_keep_apart(models, port):
    one, other = deixis.open(port), deixis.open(port)
    one.reject(one.detect("ship"))
    assert other.ask("the left ship").status == "found"
    assert one.execute("the left ship") == [] and one.segment().models == {"detector": "colours"}


def test_a_mistake_says_how_to_mend_it_and_loses_nothing(models, port):
    session = deixis.open(port)
    for call, said in [
        (session.show_marks, "call detect"),
        (session.execute, "no program yet"),
        (session.segment, "call execute"),
        (lambda: session.zoom(1), "call detect"),
        (lambda: session.refine([0, 0, 9, 9]), "noun="),
    ]:
        with pytest.raises(deixis.InputError, match=said):
            call()
    session.execute(SECOND)
    for call, said in [
        (lambda: session.reject([1, 9]), "the marks are 1, 2, 3"),
        (lambda: session.zoom("1"), "type str"),
        (lambda: session.refine([400, 0, 500, 9], 1), "off the image"),
        (lambda: session.refine(5), "four numbers"),
        (lambda: session.detect(5), "text"),
        (lambda: session.execute({}), "type dict"),
        (lambda: session.execute("nth(select("), "."),
        (lambda: session.execute("the ships within 5 m of the bridge"), "gsd"),
        (lambda: session.ask(""), "empty"),
    ]:
        with pytest.raises(deixis.InputError, match=said):
            call()
    result = session.segment()
    assert boxes_of(result) == [SHIPS[1]] and result.text == SECOND
