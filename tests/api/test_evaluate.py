"""`deixis.evaluate`."""

import numpy as np
import pytest
import supervision as sv

import deixis
from tests.helpers import SHIPS, load, mask_of, save_lines, save_mask


@pytest.fixture
def queries(port, tmp_path):
    rows = []
    for text, box in (("the left ship", SHIPS[0]), ("the right ship", SHIPS[2])):
        save_mask(tmp_path / f"{text}.png", mask_of([box]))
        rows.append({"id": text, "image": "port.png", "text": text, "mask": f"{text}.png"})
    return save_lines("queries.jsonl", rows)


def finds(boxes):
    return lambda pixels, noun: sv.Detections(np.array(boxes, float))


def test_it_gives_what_the_command_gives(models, queries, deixis_cli):
    summary = deixis.evaluate("queries", queries, selectors=["oracle"], limit=1, out="ours")
    theirs = deixis_cli("eval", "queries", "--root", queries, "--limit", 1, "--out", "theirs", "--json").json
    assert (summary["n"], summary["miou"]) == (theirs["n"], theirs["miou"]) == (1, 100)
    looks = models["detector"].looks
    assert deixis.evaluate("queries", queries, selectors=["oracle"], limit=1, out="ours")["miou"] == 100
    assert models["detector"].looks == looks and deixis_cli("report", summary["out"]).status == 0


def test_a_changed_detector_never_gets_the_old_scores(models, queries, deixis_cli):
    assert deixis.evaluate("queries", queries, detector=finds(SHIPS))["miou"] == 100
    assert deixis.evaluate("queries", queries, detector=finds(SHIPS[:1]))["miou"] == 50
    deixis.evaluate("queries", queries, detector=finds(SHIPS), out="run", limit=1)
    with pytest.raises(deixis.InputError, match="resume=True"):
        deixis.evaluate("queries", queries, detector=finds(SHIPS[:1]), out="run")
    assert deixis_cli("eval", "queries", "--root", queries, "--out", "run").status == 2
    assert deixis.evaluate("queries", queries, detector=finds(SHIPS), out="run", resume=True)["n"] == 2
    assert load("run/run.json")["models"]["detector"] == "<lambda>"


@pytest.mark.parametrize(
    "wrong",
    [{"dataset": 5}, {"root": 5}, {"limit": 0}, {"traces": "some"}, {"selectors": 5}, {"predictions": 5}, {"shard": 2},
     {"boxs": "a.json"}, {"ray": "127.0.0.1:1", "detector": finds(SHIPS)}],
)  # fmt: skip
def test_bad_arguments_are_input_errors(models, queries, wrong):
    with pytest.raises(deixis.InputError):
        deixis.evaluate(**{"dataset": "queries", "root": queries} | wrong)
