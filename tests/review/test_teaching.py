"""Verdicts on some finds change the chances of others."""

import numpy as np
import pytest
import supervision as sv
from PIL import Image

import deixis
from deixis.agent.actions.editing import EditAction
from deixis.api.session import act
from measurements.scripted import draw

pytestmark = pytest.mark.usefixtures("models")
COUNT = "how many ships are there?"


def row(y, count=8):
    return [[10 + 36 * n, y, 36 + 36 * n, y + 16] for n in range(count)]


def tile(name, y):
    """White ships, and as many red things that the detector is just as sure of."""
    Image.fromarray(draw((320, 200), {"ship": row(y), "bridge": row(y + 40)})).save(name)
    found = sv.Detections(np.array(row(y) + row(y + 40), float), confidence=np.full(16, 0.8))
    return {"image": name, "detector": lambda *_: found}


def judged(**options):
    session = deixis.open(**options)
    session.execute(COUNT)  # Marks go from left to right, so the ships have the odd ones.
    session.edit(confirm=[1, 3, 5], reject=[2, 4, 6])
    return session


def test_a_few_verdicts_sort_the_rest_of_the_image():
    session = judged(**tile("a.png", 20))
    assert sorted(session.execute()) == list(range(1, 16, 2))
    session.undo()
    assert session.execute().answer == 16


def test_they_teach_on_another_image_which_must_still_be_there(tmp_path):
    judged(**tile("a.png", 20)).segment().save("out")
    result = deixis.segment(text=COUNT, verdicts="out", **tile("b.png", 90))
    assert result.answer == 8 and {each["xyxy"][1] for each in result.objects} == {90}
    (tmp_path / "a.png").unlink()
    untaught = deixis.segment(text=COUNT, verdicts="out", **tile("b.png", 90))
    assert untaught.answer == 16 and "taught nothing" in untaught.warnings[0]


def test_dropping_a_few_of_many_alike_leaves_the_others():
    session = deixis.open(draw((320, 200), {"ship": row(20) + row(60)}))
    session.execute(COUNT)
    session.reject([1, 2, 3, 4, 5])
    assert session.ask(COUNT).answer == 11


def test_parts_that_are_merged_into_their_whole_teach_nothing_against_their_like():
    session = deixis.open(**tile("a.png", 20))
    session.execute(COUNT)
    session.edit(confirm=[1, 3, 5], reject=[2, 4, 6], draw=[{"polygon": [[5, 55], [112, 55], [112, 80], [5, 80]]}])
    assert session.execute().answer == 14


def test_an_edit_tells_which_other_marks_it_has_put_in_doubt():
    session = deixis.open(**tile("a.png", 20))
    session.execute(COUNT)
    told = act(session, EditAction(confirm=[1, 3, 5], reject=[2, 4, 6])).text
    assert "Marks 8, 10, 12, 14, 16 are now doubted" in told
