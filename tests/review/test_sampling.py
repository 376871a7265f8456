"""The estimate from a random sample."""

import numpy as np
import pytest
import supervision as sv

import deixis
from deixis.config import Judging
from deixis.imagery.patch import Patch
from deixis.imagery.picture import EmptyFrame, Picture
from deixis.review.sampling import Survey, SurveySite
from measurements.judge import ScriptedJudge
from measurements.scripted import draw

SHIPS = [[8 + 20 * column, 8 + 20 * row, 20 + 20 * column, 16 + 20 * row] for column in range(24) for row in range(16)]


def boxes_around(points):
    return np.hstack([points - 3, points + 3])


def test_the_interval_holds_the_truth_even_where_whole_places_were_missed():
    random, frame = np.random.default_rng(0), EmptyFrame((2000, 2000))
    true = boxes_around(
        np.clip(random.normal(random.uniform(0, 2000, (40, 1, 2)), 120, (40, 50, 2)), 4, 1995).reshape(-1, 2)
    )
    found = np.vstack(
        [true[(true[:, 0] < 1500) & (random.random(len(true)) < 0.8)], boxes_around(random.uniform(4, 1995, (150, 2)))]
    )
    estimates = []
    for seed in range(100):
        survey = Survey([SurveySite(frame.size_wh, lambda: frame, found)], "tree", 40, seed, Judging(), area=False)
        while survey.next_sheet():
            survey.take(true[np.abs(true[:, :2] - survey.next_sheet().window[:2]).max(axis=1) < 300])
        estimates.append(survey.estimate())
    assert len(survey.cells) == 40 and len(found) < 0.75 * len(true)
    assert sum(each.low <= len(true) <= each.high for each in estimates) >= 90
    assert np.mean([each.value for each in estimates]) == pytest.approx(len(true), rel=0.02)


def test_an_areas_interval_holds_the_truth():
    picture, true = Picture(np.zeros((300, 300, 3), np.uint8)), Patch.box(np.array([40, 40, 240, 190]))
    found, held = Patch.box(np.array([100, 20, 200, 220])), 0
    for seed in range(40):
        site = SurveySite(picture.size_wh, lambda: picture, found.xyxy[None], [found], pixel=0.25)
        (survey := Survey([site], "water", 20, seed, Judging(), area=True)).run(ScriptedJudge({"water": [true]}))
        held += survey.estimate().low <= true.area / 4 <= survey.estimate().high < true.area / 2
    assert held >= 36


@pytest.fixture
def fleet(models):
    found = sv.Detections(np.array(SHIPS[::2], float), confidence=np.full(len(SHIPS) // 2, 0.9))
    judge = ScriptedJudge({"ship": [Patch.box(np.array(box)) for box in SHIPS]})
    return {"image": draw((490, 330), {"ship": SHIPS}), "detector": lambda *_: found, "no_outlines": True}, judge


def test_the_estimate_includes_what_was_missed_and_the_answer_stays_the_layers(fleet):
    options, judge = fleet
    result = deixis.segment(text="how many ships are there?", judge=judge, review=0, sample=8, **options)
    assert result.answer == len(SHIPS) / 2 and result.estimate["low"] <= len(SHIPS) <= result.estimate["high"]
    assert judge.sheets == ["gaps"] * 8 and result.estimate["low"] > result.answer
    assert result.confidence <= 0.05 and "too low" in result.warnings[0]
    assert deixis.segment(text="all ships", judge=judge, review=0, sample=999, **options).estimate["low"] == len(SHIPS)
    assert deixis.segment(text="all ships", **options).estimate is None


def test_a_person_may_check_the_cells(fleet):
    options, judge = fleet
    session = deixis.open(**options)
    session.execute("how many ships are there?")
    session.sample(6)
    for _ in range(6):
        assert session.segment().estimate is None
        session.answer_sheet(judge(session.next_sheet()))
    assert session.segment().estimate["value"] == pytest.approx(len(SHIPS), rel=0.15)


@pytest.mark.parametrize(
    ("text", "judged", "size", "said"),
    [("the left ship", True, 8, "of one noun"), ("how many red ships?", True, 8, "of one noun"),
     ("how many ships?", False, 8, "needs a judge"), ("how many ships?", True, 2, "at least 4")],
)  # fmt: skip
def test_what_cannot_be_sampled_is_refused_before_any_sheet(fleet, text, judged, size, said):
    options, judge = fleet
    with pytest.raises(deixis.InputError, match=said):
        deixis.segment(text=text, judge=judge if judged else None, sample=size, **options)
    assert judge.sheets == []
