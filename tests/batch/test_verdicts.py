"""In a batch, verdicts hold for later queries on their image, and teach on the other images."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import deixis
from measurements.scripted import ColourDetector, draw
from tests.batch.tiles import answers
from tests.helpers import load, mask_of, save_lines, save_mask

COUNT = "how many ships are there?"
REAL = [[20 + 70 * x, 20, 70 + 70 * x, 50] for x in range(4)]
SPECKS = [[20 + 70 * x, 120, 30 + 70 * x, 130] for x in range(4)]


@pytest.fixture(autouse=True)
def tiles(models):
    """Three images, in each of which the detector half believes in four ships and four specks."""
    models["detector"] = ColourDetector(score=0.6)
    Path("tiles").mkdir()
    for shift, name in enumerate("abc"):
        Image.fromarray(draw((320, 200), {"ship": np.add(REAL + SPECKS, shift)})).save(f"tiles/{name}.png")


def only_on_a(sheet):
    if sheet.kind == "objects" and sheet.image_path.stem == "a":
        return np.flatnonzero(sheet.detections.box_area > 500).tolist()
    return None


def counts(folder="out"):
    return [int(row["answer"]) for row in answers(folder)]


def run(**options):
    return deixis.run_batch("tiles", COUNT, **{"out": "out", "traces": "none", "resume": True} | options)


@pytest.mark.parametrize("stopped_after", [3, 1])
def test_verdicts_on_the_first_image_teach_the_later_ones_also_after_a_stop(stopped_after):
    run(out="alone")
    run(judge=only_on_a, limit=stopped_after)
    run(judge=only_on_a)
    assert (counts("alone"), counts()) == ([8, 8, 8], [4, 4, 4])


def test_a_runs_folder_gives_its_verdicts_to_another_run_which_notices_them():
    run(judge=only_on_a, limit=1, out="judged")
    run()
    run(verdicts="judged")
    assert counts() == [4, 4, 4]


def test_verdicts_are_not_lost_when_their_answer_is_made_anew():
    run(judge=only_on_a, limit=1)
    given = load("out/a/verdicts.json")["images"][0]["verdicts"]
    for shift in (5, 6):
        Image.fromarray(draw((320, 200), {"ship": np.add(REAL, shift)})).save("tiles/a.png")
        run(judge=only_on_a, limit=1)
    assert load("out/a/verdicts.json")["images"][0]["verdicts"] == given


def test_the_queries_of_an_eval_do_not_help_each_other(tmp_path):
    for shift, name in enumerate("ab"):
        save_mask(tmp_path / f"{name}.png", mask_of(np.add(REAL, shift)))
    save_lines("q.jsonl", [{"id": n, "image": f"tiles/{n}.png", "text": "all ships", "mask": f"{n}.png"} for n in "ab"])
    deixis.evaluate("queries", "q.jsonl", judge=only_on_a, out="out", traces="none")
    assert load("out/records/a.json")["iou"] == 1 > load("out/records/b.json")["iou"]
