"""`eval --predictions`, which scores someone else's masks."""

import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from tests.benchmarks import layouts
from tests.helpers import SHIPS, load, mask_of, port_picture, save_lines, save_mask

HALF = [20, 40, 40, 60]
PREDICTED = {"whole": mask_of([SHIPS[0]]), "half": mask_of([HALF])}


@pytest.fixture
def score(deixis_cli, port, tmp_path):
    save_mask(tmp_path / "truth.png", mask_of([SHIPS[0]]))
    rows = [{"id": id, "image": "port.png", "text": "the leftmost ship", "mask": "truth.png"} for id in PREDICTED]
    save_lines("q.jsonl", rows)
    return lambda source, *more: deixis_cli(
        "eval", "queries", "--root", "q.jsonl", "--predictions", source, "--json", *more
    )


def as_images(pattern):
    for id, mask in PREDICTED.items():
        save_mask(Path(pattern.format(id)), mask)


@pytest.mark.parametrize("form", ["png", "folders", "npy", "rle", "polygons", "csv"])
def test_each_form_gives_the_same_figures(score, form):
    source = Path("theirs")
    source.mkdir()
    if form in ("png", "folders", "csv"):
        as_images("theirs/{}/mask.png" if form == "folders" else "theirs/{}.PNG")
    if form == "npy":
        for id, mask in PREDICTED.items():
            np.save(source / id, mask[None])
    elif form == "rle":
        rows = [{"id": id, "segmentation": layouts.rle(mask)} for id, mask in PREDICTED.items()]
        (source := Path("p.json")).write_text(json.dumps(rows, indent=1), encoding="utf-8-sig")
    elif form == "polygons":
        outlines = {id: [[20, 40, right, 40, right, 60, 20, 60]] for id, right in (("whole", 60), ("half", 40))}
        source = save_lines("p.jsonl", [{"ID": id, "segmentation": each} for id, each in outlines.items()])
    elif form == "csv":
        (source := source / "list.csv").write_text("Id;Mask\r\nwhole;whole.PNG\r\nhalf;half.PNG\r\n")
    summary = score(source).json
    assert (summary["miou"], summary["oiou"], summary["warnings"], summary["models"]) == (75, 75, [], {})
    assert (summary["subject"], summary["selectors"]) == ("predictions", {})


def test_a_reports_predictions_score_as_their_run_did(deixis_cli, models, tmp_path):
    cases = [(port_picture(), text, mask_of([HALF])) for text in ("the leftmost ship", "the airplane")]
    layouts.risbench(tmp_path / "data", cases)
    own = deixis_cli("eval", "risbench", "--root", "data", "--out", "own", "--traces", "none", "--json").json
    deixis_cli("report", "own")
    again = ["eval", "risbench", "--root", "data", "--predictions", "own/predictions.json", "--json", "--out"]
    assert "would replace your file" in deixis_cli(*again, "own").error
    theirs = deixis_cli(*again, "theirs").json
    assert [theirs[name] for name in ("miou", "oiou", "precision")] == [
        own[name] for name in ("miou", "oiou", "precision")
    ]
    assert deixis_cli("report", "own", "--against", "theirs", "--json").json["difference"] == 0
    assert "predictions" in deixis_cli("report", "theirs").out


def test_a_missing_prediction_scores_zero_until_it_is_there(score):
    as_images("theirs/{}.png")
    Path("theirs/half.png").rename("theirs/other.png")
    run = score("theirs")
    assert (run.status, run.json["n"], run.json["miou"]) == (0, 2, 50)
    assert "no prediction, and score zero: half" in run.err
    assert "for no sample, and were left out: other" in run.err
    Path("theirs/other.png").rename("theirs/half.png")
    save_mask(Path("theirs/whole.png"), mask_of([HALF]))
    assert score("theirs").json["oiou"] == 50
    assert len(list(Path("runs").iterdir())) == 1


@pytest.mark.parametrize(
    ("prediction", "cause"),
    [
        ({"segmentation": {"size": [200, 320], "counts": "11"}}, "cannot be decoded"),
        ({"segmentation": {"size": [10**6, 10**6], "counts": [10**12]}}, "over the limit"),
        ({"segmentation": layouts.rle(np.ones((5, 5)))}, "size of its image"),
        ({"mask": "nowhere.png"}, "Cannot read the mask"),
        ({}, "neither"),
    ],
)
def test_a_bad_prediction_fails_only_its_sample(score, prediction, cause):
    save_lines("p.jsonl", [{"id": "whole", "mask": "truth.png"}, {"id": "half"} | prediction])
    assert score("p.jsonl", "--out", "out").json["miou"] == 50
    assert cause in load("out/records/half.json")["error"]


def test_predictions_that_are_ambiguous_or_for_other_data_are_refused(score):
    assert "more than one" in score(save_lines("p.jsonl", [{"id": "half", "mask": "truth.png"}] * 2)).error
    assert "such as whole" in score(save_lines("p.jsonl", [{"id": 7, "mask": "truth.png"}])).error
    assert "Check the path" in score("nowhere").error


def test_a_map_of_chances_is_not_taken_for_a_mask_in_silence(score):
    as_images("theirs/{}.png")
    Image.linear_gradient("L").resize((320, 200)).save("theirs/half.png")
    assert "more than two values" in score("theirs").err


def test_answers_are_scored_by_squids_ranges(deixis_cli):
    common = {"image": "a.png", "question": "?", "tier": 1}
    count = common | {"type": "count", "answer": 3, "acceptable_range": [2, 4]}
    rows = [count, count, common | {"type": "binary", "answer": 1}, common | {"type": "binary", "answer": 0}]
    Path("qvlm_benchmark.json").write_text(json.dumps([row | {"id": n} for n, row in enumerate(rows)]))
    save_lines("p.jsonl", [{"id": n, "answer": answer} for n, answer in enumerate([4, "5", True, "No"])])
    assert deixis_cli("eval", "squid", "--root", ".", "--predictions", "p.jsonl", "--json").json["accuracy"] == 75
