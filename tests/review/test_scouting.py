"""Objects that a judge adds lead to more of the same, which the detector had not listed."""

import pytest
from PIL import Image

import deixis
from deixis.detectors import candidates
from deixis.detectors.protocol import BaseDetector, Traits
from measurements.scripted import draw
from tests.detectors.test_text_detector import BlobSegmenter, ColourCells
from tests.helpers import boxes_of, steps_of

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


def by_hand(added):
    session = deixis.open(tile("a.png", 120))
    session.execute(COUNT)
    session.edit(draw=[{"box": box} for box in row(120, added)])
    return session


def listed(session):
    found = session.detect("ship")
    return dict(zip(map(tuple, found.xyxy.tolist()), found["mark"].tolist(), strict=True))


def boxing(boxes):
    return lambda sheet: boxes if sheet.kind == "gaps" else None


@pytest.fixture
def taught():
    """The options under which one searched image, with its twelve ships, is enough to be trusted."""
    deixis.segment(tile("a.png", 120), COUNT, judge=boxing(row(120))).save("out")
    return {"verdicts": "out", "config": {"judging": {"searched_objects": 1}}}


def test_three_added_objects_bring_the_rest_of_their_kind_as_doubtful_finds():
    assert len(listed(by_hand(2))) == 8
    session = by_hand(3)
    assert sorted(map(list, listed(session))) == sorted(row(20) + row(120))
    assert session.ask(COUNT).answer == 9
    session.undo()
    assert len(listed(session)) == 6


def test_a_guess_that_is_dropped_stays_dropped_and_one_that_is_kept_is_one_object():
    session, (*_, kept, dropped) = by_hand(3), map(tuple, row(120))
    marks = listed(session)
    session.edit(reject=[marks[dropped]], confirm=[marks[kept]])
    assert dropped not in listed(session) and listed(session)[kept] == marks[kept]
    assert boxes_of(session.ask(COUNT)).count(list(kept)) == 1


def test_after_a_search_guesses_count_on_another_image_and_a_replay_keeps_them(taught, deixis_cli):
    result = deixis.segment(tile("b.png", 200), COUNT, **taught)
    assert sorted(boxes_of(result)) == sorted(row(20) + row(200))
    result.save("b")
    replayed = deixis_cli("replay", "b", "--json").json
    assert [each["xyxy"] for each in replayed["objects"]] == [each["xyxy"] for each in result.objects]


def test_guesses_that_stood_on_a_sheet_of_gaps_outlast_the_search(taught):
    result = deixis.segment(tile("b.png", 200), COUNT, judge=boxing([]), **taught)
    assert result.answer == 12
    assert "gaps" in [step["sheet"] for step in steps_of(result, "review")]


def test_nothing_is_guessed_where_a_judge_has_searched():
    trusting = {"judging": {"searched_objects": 1}}
    assert deixis.segment(tile("a.png", 120), COUNT, judge=boxing(row(120, 3)), config=trusting).answer == 9
