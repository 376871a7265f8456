"""Objects that a judge adds lead to more of the same, which the detector had not listed."""

import pytest
from PIL import Image

import deixis
from deixis.detectors import candidates
from deixis.detectors.protocol import BaseDetector, Traits
from measurements.scripted import draw
from tests.detectors.test_text_detector import BlobSegmenter, ColourCells
from tests.helpers import boxes_of

COUNT = "how many ships are there?"


def row(y, count=6):
    return [[20 + 64 * n, y, 44 + 64 * n, y + 24] for n in range(count)]


class SeesOneRow(BaseDetector):
    """It stands for the text detector, and misses every ship but those of the top row."""

    name, labels, traits = "text", ("ship",), Traits(gives_chances=True, reads_nouns=True)

    def detect(self, picture, labels, effort):
        return candidates.make(row(20), [0.9] * 6, ["ship"] * 6)


@pytest.fixture(autouse=True)
def stand_ins(models):
    models |= {"detector": SeesOneRow(), "segmenter": BlobSegmenter(), "features": ColourCells(14)}


def tile(name, y):
    """Ships in white and in red, of which the detector sees only the white."""
    Image.fromarray(draw((420, 280), {"ship": row(20), "bridge": row(y)})).save(name)
    return name


def taught(added=3):
    session = deixis.open(tile("a.png", 120))
    session.execute(COUNT)
    session.edit(draw=[{"box": box} for box in row(120, added)])
    return session


def test_three_added_objects_bring_the_rest_of_their_kind_and_two_do_not():
    assert taught(2).ask(COUNT).answer == 8
    session = taught()
    result = session.ask(COUNT)
    assert sorted(boxes_of(result)) == sorted(row(20) + row(120))
    assert sum(bool(each.get("checked_by")) for each in result.objects) == 3
    session.undo()
    assert session.ask(COUNT).answer == 6


def test_they_are_found_on_another_image_and_a_replay_keeps_them(deixis_cli):
    taught().segment().save("out")
    result = deixis.segment(tile("b.png", 200), COUNT, verdicts="out")
    assert sorted(boxes_of(result)) == sorted(row(20) + row(200))
    result.save("b")
    replayed = deixis_cli("replay", "b", "--json").json
    assert [each["xyxy"] for each in replayed["objects"]] == [each["xyxy"] for each in result.objects]


def test_a_guess_that_is_dropped_stays_dropped_and_one_that_is_kept_is_one_object():
    session = taught()
    found = session.detect("ship")
    marks = dict(zip(map(tuple, found.xyxy.tolist()), found["mark"].tolist(), strict=True))
    session.edit(reject=[marks[tuple(row(120)[5])]], confirm=[marks[tuple(row(120)[4])]])
    found = boxes_of(session.ask(COUNT))
    assert row(120)[5] not in found and found.count(row(120)[4]) == 1


def test_guesses_that_stood_on_a_sheet_of_gaps_outlast_the_search():
    taught().segment().save("out")
    kinds = []

    def sees_no_gap(sheet):
        kinds.append(sheet.kind)
        return [] if sheet.kind == "gaps" else None

    assert deixis.segment(tile("b.png", 200), COUNT, verdicts="out", judge=sees_no_gap).answer == 12
    assert "gaps" in kinds


def test_nothing_is_guessed_where_a_judge_has_searched():
    def boxes_three(sheet):
        return row(120, 3) if sheet.kind == "gaps" else None

    assert deixis.segment(tile("a.png", 120), COUNT, judge=boxes_three).answer == 9
