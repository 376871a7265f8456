import json
import logging

import numpy as np
import pytest

import deixis
from deixis.config import Selection
from deixis.program.text import parse
from deixis.selection.scene import Scene
from deixis.selection.search import choose
from deixis.vocabulary.labels import match

SIZE = (1000, 1000)


def box(label, x, y, side=40, score=None):
    return {"label": label, "xyxy": [x - side / 2, y - side / 2, x + side / 2, y + side / 2], "score": score}


HARBOUR = [
    box("ship", 100, 500), box("ship", 300, 120, 80), box("ship", 520, 500), box("ship", 900, 880, 20),
    box("harbor", 120, 500, 200), box("bridge", 900, 500, 60),
]  # fmt: skip


@pytest.mark.parametrize(
    ("text", "chosen"),
    [
        ("the left ship", {0}),
        ("the ship in the middle", {2}),
        ("the ship just right of the centre", {2}),
        ("the second ship from the right", {2}),
        ("the largest boat", {1}),
        ("the southernmost ship", {3}),
        ("the ship in the harbor", {0}),
        ("the ship between the harbor and the bridge", {2}),
        ("the ship below the bridge", {3}),
        ("the ship farthest from the harbor", {3}),
        ("the two ships on the right", {2, 3}),
        ("all ships", {0, 1, 2, 3}),
        ("ships that are not in the harbor", {1, 2, 3}),
        ("all ships except the smallest", {0, 1, 2}),
        ("the largest ship and the bridge", {1, 5}),
        ("the ship nearest to the largest ship", {0}),
        ("how many ships are on the left?", {0, 1}),
        ("the fifth ship from the left", set()),
        ("the zebra", set()),
    ],
)
def test_phrases_choose_the_right_boxes(text, chosen):
    assert set(deixis.select(text, HARBOUR, SIZE)) == chosen


def test_rows_are_counted_in_a_grid():
    cars = [box("car", x, y + x / 50) for y in (200, 400, 600) for x in (200, 400, 600)]
    assert deixis.select("the third car in the second row", cars, SIZE) == [5]


def test_a_weak_false_box_and_a_duplicate_do_not_shift_an_ordinal():
    ships = [
        box("ship", x, 500, score=score) for x, score in [(50, 0.12), (300, 0.9), (303, 0.7), (500, 0.85), (700, 0.9)]
    ]
    assert deixis.select("the leftmost ship", ships, SIZE) == [1]
    assert deixis.select("the second ship from the left", ships, SIZE) == [3]


def test_a_direction_from_an_undetected_anchor_still_hints_at_a_side():
    assert deixis.select("the ship right of the airplane", HARBOUR, SIZE) == [3]


def test_a_partial_object_is_one_that_the_frame_cuts():
    ships = [box("ship", 500, 880, 60), box("ship", 500, 980)]
    assert deixis.select("the partially visible ship", ships, SIZE) == [1]


def test_without_pixels_a_colour_is_reported_as_unused():
    chosen = deixis.select("the red car", [box("car", 500, 500, 60), box("car", 200, 300)], SIZE)
    assert any("is red could not be told" in sentence for sentence in chosen.warnings)


def test_the_score_breaks_a_tie():
    ships = [box("ship", 100, 480, score=0.6), box("ship", 100, 560, score=0.95)]
    assert deixis.select("the ship on the left", ships, SIZE) == [1]


def test_a_likely_anchor_outweighs_an_unlikely_one():
    boxes = [
        box("ship", 100, 100),
        box("ship", 800, 800),
        box("dam", 140, 100, score=0.2),
        box("dam", 870, 800, score=0.9),
    ]
    assert deixis.select("the ship near the dam", boxes, SIZE) == [1]


@pytest.mark.parametrize(
    ("text", "said"),
    [("the ship that is not sinking", "not, sinking"), ("the ship within 50 m of the bridge", "No scale is known")],
)
def test_a_phrase_answered_only_in_part_says_so(text, said, caplog):
    with caplog.at_level(logging.WARNING, "deixis"):
        chosen = deixis.select(text, HARBOUR, SIZE)
    assert chosen
    assert said in " ".join(chosen.warnings)
    assert all(sentence in caplog.text for sentence in chosen.warnings)


@pytest.mark.parametrize("boxes", [[{"label": "a"}], [{"label": "a", "xyxy": [5, 5, 1, 1]}], [box("a", np.nan, 1)]])
def test_bad_boxes_are_refused(boxes):
    with pytest.raises(deixis.InputError, match="boxes"):
        deixis.select("the a", boxes, SIZE)


@pytest.mark.parametrize(
    ("noun", "label"),
    [
        ("plane", "airplane"), ("aircraft", "Airplane"), ("girl", "person"), ("tennis courts", "tennis_court"),
        ("ground track field", "groundtrackfield"), ("car", "vehicle"), ("airplnae", "airplane"), ("lake", "water"),
        ("tenis court", "tennis_court"), ("ground trak field", "groundtrackfield"), ("padle court", "paddle_court"),
    ],
)  # fmt: skip
def test_nouns_name_labels_without_a_model(noun, label):
    assert set(match(noun, [label, "basketball_court", "ship"]).labels) == {label}


def test_a_misspelt_compound_does_not_name_its_relatives():
    assert match("tenis court", ["basketball_court"]).labels == {}
    assert set(match("police van", ["person", "van"]).labels) == {"van"}


@pytest.mark.parametrize(
    ("text", "label", "other"),
    [
        ("the Boeing 737", "Boeing737", "Boeing747"), ("boeing737 on the left", "Boeing 737", "Boeing 747"),
        ("zone 12 on the left", "zone_12", "zone_21"), ("the A320", "A320", "A330"),
        ("the type C ship", "type c ship", "type b ship"),
    ],
)  # fmt: skip
def test_another_number_or_letter_is_another_thing(text, label, other):
    boxes = [box(other, 100, 100), box(label, 300, 100)]
    assert deixis.select(text, boxes, SIZE) == [1]
    assert deixis.select(text, boxes[:1], SIZE) == []


@pytest.mark.models
def test_an_embedding_joins_names_that_the_thesaurus_lacks():
    boxes = [box("excavator", 100, 100), box("lighthouse", 500, 500)]
    assert deixis.select("the excavation machine", boxes, SIZE) == [0]
    assert deixis.select("the saxophone", boxes, SIZE) == []


def test_search_estimates_how_often_the_answer_stays():
    xyxy = np.array([[x, 0, x + 10, 10] for x in range(0, 160, 20)])
    scores = np.array([0.46, 0.42, 0.40, 0.44, 0.41, 0.43, 0.42, 0.9])
    scene = Scene.build(xyxy, scores, ["a"] * 8, (200, 200), {"a": {"a": 1}}, Selection())
    choice = choose(parse('nth(select("a"), 1, left)'), scene, "search")
    assert choice.chosen == (0,)
    assert choice.stability == pytest.approx(scene.presence[scene.source == 0][0], abs=0.05)
    assert choice == choose(parse('nth(select("a"), 1, left)'), scene, "search")


def test_true_boxes_give_the_right_objects_on_vhr10(shared):
    from measurements.selection import vhr10_accuracy

    assert vhr10_accuracy(shared / "vhr10") >= 99


def test_eval_selection_scores_each_selector(deixis_cli, tmp_path):
    case = {"size": SIZE, "boxes": HARBOUR, "kind": "k"}
    rows = [
        case | {"id": 1, "text": "the left ship", "target": 0},
        case | {"id": 2, "text": "the top ship", "target": 3},
    ]
    (tmp_path / "s.jsonl").write_text("\n".join(map(json.dumps, rows)))
    summary = deixis_cli("eval", "selection", "--root", "s.jsonl", "--selectors", "all", "--json").json
    assert summary["accuracy"] == 50
    assert summary["selectors"] == dict.fromkeys(["program", "search", "sampling", "fields", "geoselect"], 50) | {
        "confidence": 0,
        "oracle": 100,
    }
