"""YOLO's and DOTA's lines."""

import pytest

from deixis.errors import InputError
from tests.imagery.labels.reading import edges, is_kept, objects, saved

BOX = [[150, 75, 170, 85]]


@pytest.mark.parametrize(
    ("settings", "line", "score"),
    [
        ("kpt_shape: [1, 3]", "0 0.8 0.8 0.1 0.1 0.8 0.8 2", None),
        ("kpt_shape: [2, 2]", "0 0.8 0.8 0.1 0.1 0.8 0.8 0.82 0.79", None),
        ("kpt_shape: [1, 3]", "0 0.8 0.8 0.1 0.1 0.8 0.8 0.97 0.6", 0.6),
        ("kpt_shape: [1, 3]", "0 0.8 0.8 0.1 0.1 0.8 0.8 0.97 0.6 12", 0.6),
        ("", "0 0.8 0.8 0.1 0.1 0.8 0.8 2 0 0 0", None),
        ("", "0 0.8 0.8 0.1 0.1 0.6 1", 0.6),
        ("", "0 0.8 0.8 0.1 0.1 12", None),
        ("", "0 0,8 0,8 0,1 0,1", None),
        ("", "0, 0.8, 0.8, 0.1, 0.1", None),
        ("", "150 75 170 75 170 85 150 85 airplane 0.6", 0.6),
    ],
)
def test_what_follows_a_box_is_no_polygon(settings, line, score):
    saved("data.yaml", f"{settings}\nnames: [airplane]")
    (box,) = objects(saved("labels/i.txt", line))
    assert (edges("labels/i.txt"), box.label, box.score, is_kept(box)) == (BOX, "airplane", score, False)


def test_a_nearer_list_of_names_does_not_hide_the_keypoints():
    saved("data.yaml", "kpt_shape: [1, 2]\nnames: [airplane]"), saved("labels/classes.txt", "airplane")
    assert edges(saved("labels/i.txt", "0 0.8 0.8 0.1 0.1 0.8 0.8")) == BOX


def test_four_corners_are_kept_unless_they_are_a_turned_box():
    lines = "0 0.5 0.1 0.7 0.5 0.6 0.7 0.4 0.3\n0 0.1 0.1 0.4 0.1 0.2 0.2 0.1 0.6\n0 0.7 0.7 0.8 0.7 0.7 0.8"
    assert list(map(is_kept, objects(saved("i.txt", lines)))) == [False, True, True]


@pytest.mark.parametrize(
    ("settings", "line", "cause"),
    [
        ("", "0 0.8 0.8 0.1 0.1 0.8 0.8 0.82 0.79", "keypoints, or polygons"),
        ("", "0 0.8 0.8 0.1 0.1 0.8 0.8 0.9 0.82 0.79 0.7", "keypoints, or polygons"),
        ("kpt_shape: [17, 3]", "0 0.8 0.8 0.1 0.1 0.8 0.8 2", "kpt_shape"),
        ("", "0 0.8 0.8 0.1 0.1 1.57", "an angle"),
        ("", "0 0.8 0.8 0.1 0.1 -0.3", "an angle"),
        ("task: obb", "0 0.8 0.8 0.1 0.1 0.3", "an angle"),
    ],
)
def test_a_line_that_may_mean_two_things_is_refused(settings, line, cause):
    saved("data.yaml", f"{settings}\nnames: [airplane]")
    with pytest.raises(InputError, match=cause):
        objects(saved("i.txt", line))


def test_a_data_set_whose_labels_are_elsewhere_is_not_an_empty_one():
    with pytest.raises(InputError, match="no label file"):
        objects(saved("set/data.yaml", "path: ../elsewhere\nnames: [airplane]"))
