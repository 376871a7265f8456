import pytest

import deixis
from deixis.tools.locate import mirror_words
from deixis.vocabulary.labels import match

SIZE = (1000, 1000)


def box(label, *xyxy):
    return {"label": label, "xyxy": xyxy}


def mirrored(boxes):
    return [box(one["label"], 1000 - (b := one["xyxy"])[2], b[1], 1000 - b[0], b[3]) for one in boxes]


FAMILY = [box("person", 100, 100, 300, 900), box("person", 380, 450, 680, 900), box("person", 800, 250, 1000, 900)]
ROW = [box("cup", x, 400, x + 200, 700) for x in (400, 600, 800)]
CROWD = [box("person", 300, 400, 700, 800), box("person", 20, 290, 45, 315), box("person", 725, 45, 875, 195)]
HERD = [box("cow", 50, 520, 800, 980), box("cow", 120, 320, 720, 540), box("cow", 540, 150, 780, 250)]
TEAM = [box("person", x, y, x + 200, y + 600) for y in (150, 300) for x in (50, 400, 750)]


@pytest.mark.parametrize(
    ("boxes", "text", "chosen"),
    [
        (FAMILY, "the person standing", [0]),
        (FAMILY, "sitting down", [1]),
        (FAMILY, "the person who is cut off", [2]),
        (FAMILY, "the child on the right", [2]),
        (ROW, "the middle cup", [1]),
        ([box("cup", 400, y, 700, y + 200) for y in (400, 600, 800)], "the middle cup", [1]),
        (ROW, "the left cup", [0]),
        (CROWD, "the leftmost man", [1]),
        (CROWD, "the smallest man", [1]),
        (CROWD, "the man at the top right", [2]),
        (CROWD, "all people", [0, 1, 2]),
        (HERD, "the top cow", [2]),
        (HERD, "the cow in the background", [2]),
        (HERD, "the front cow", [0]),
        (TEAM, "front row, second from the left", [4]),
        (TEAM, "the left one in the back row", [0]),
    ],
)
def test_phrases_choose_the_right_boxes_whichever_way_round(boxes, text, chosen):
    assert sorted(deixis.select(text, boxes, SIZE)) == chosen
    assert sorted(deixis.select(mirror_words(text), mirrored(boxes), SIZE)) == chosen


def test_a_label_that_tells_the_kind_is_not_second_guessed():
    children = [box("child", 350, 100, 650, 900), box("child", 50, 500, 300, 900)]
    assert deixis.select("the child", children, SIZE) == [0]


@pytest.mark.parametrize(
    ("noun", "labels"),
    [
        ("rice", {"bowl"}), ("pillow", {"couch"}), ("blue shirt", {"person"}), ("zebra leg", {"zebra"}),
        ("zeb", {"zebra"}), ("blur", {"bowl", "couch", "person", "zebra"}), ("dog", set()), ("wheel", set()),
    ],
)  # fmt: skip
def test_a_part_or_a_content_names_its_whole(noun, labels):
    assert set(match(noun, ["bowl", "couch", "person", "zebra"], loose=True).labels) == labels


@pytest.mark.parametrize("noun", ["area", "wheel", "s"])
def test_from_above_such_nouns_name_nothing(noun):
    assert match(noun, ["ship", "car"], loose=True).labels == {}


def test_a_whole_is_chosen_with_a_warning_but_never_outlined_or_counted_as_its_part(caplog):
    assert deixis.select("the pillow", [box("couch", 0, 0, 500, 500)], SIZE) == [0]
    assert "no part in the answer: pillow" in caplog.text
    assert match("pillow", ["couch"]).labels == {}


@pytest.mark.parametrize("text", ["the child", "the woman", "the batter"])
def test_age_sex_and_role_are_not_guessed_from_boxes(text):
    chosen, plain = (deixis.select(each, FAMILY, SIZE) for each in (text, "the person"))
    assert chosen == plain
    assert chosen.confidence < 0.6
    assert chosen.warnings
