"""`--sample` in a batch."""

from pathlib import Path

import pytest
import rasterio

import deixis
from deixis.imagery.patch import Patch
from measurements.scripted import COLOURS, draw
from tests.batch.tiles import SHIPS, save_tiles
from tests.helpers import UTM, load, save_tiff

pytestmark = pytest.mark.usefixtures("models")
COUNT = "how many ships are there?"
MISSED = [[60, 150, 80, 170], [166, 20, 186, 40]]  # They are painted as airplanes, so only the judge knows better.


class TrueJudge:
    """It sees the ships and the missed ones in an image's own pixels, as a person would."""

    name = "truth"

    def __init__(self):
        self.sheets = []

    def __call__(self, sheet):
        self.sheets.append(sheet)
        with rasterio.open(sheet.image_path) as image:
            mask = (image.read(3) > 200) & (image.read(1) != COLOURS["bridge"][0])
        if sheet.kind == "points":
            return [index for index, (x, y) in enumerate(sheet.points.astype(int)) if mask[y, x]]
        boxes = [part.xyxy for part in Patch(0, 0, mask).parts()]
        left, top, right, bottom = sheet.window
        return [b for b in boxes if left <= (b[0] + b[2]) / 2 < right and top <= (b[1] + b[3]) / 2 < bottom]


def save_scene(**spans):
    Path("tiles").mkdir()
    pixels = draw((320, 200), {"ship": SHIPS, "airplane": MISSED})
    for name, (left, right) in spans.items():
        place = UTM["transform"] @ rasterio.Affine.translation(left, 0)
        save_tiff(f"tiles/{name}.tif", pixels[:, left:right], transform=place)


def run(text=COUNT, **options):
    return deixis.run_batch("tiles", text, **{"out": "out", "review": 0, "traces": "none", "resume": True} | options)


@pytest.mark.parametrize(("west", "east"), [((0, 160), (160, 320)), ((0, 210), (110, 320))])
def test_a_full_sample_gives_the_true_count_with_each_object_once(west, east):
    save_scene(west=west, east=east)
    summary = run(judge=TrueJudge(), sample=500)
    assert (summary["totals"][0]["answer"], summary["estimate"]) == (5, {"value": 7, "low": 7, "high": 7})
    assert load("out/west/result.json")["estimate"] is None
    assert "estimate for the whole batch is 7" in Path("out/run.html").read_text()


@pytest.mark.parametrize(
    ("text", "true"), [("what is the area of ships?", 1062.5), ("what share of the area is ships?", 6.64)]
)
def test_an_area_is_estimated_on_ground_that_is_counted_once(text, true):
    save_scene(west=(0, 210), east=(110, 320))
    estimate = run(text, judge=TrueJudge(), sample=150)["estimate"]
    assert estimate["low"] <= true <= estimate["high"] < 1.5 * true


def test_a_sample_can_be_added_to_a_finished_batch_and_holds_only_for_its_answers(deixis_cli, models):
    save_scene(west=(0, 160), east=(160, 320))
    judge = TrueJudge()
    assert run(judge=judge)["estimate"] is None
    looks = models["detector"].looks
    estimate, asked = run(judge=judge, sample=8)["estimate"], len(judge.sheets)
    assert run(judge=judge, sample=8)["estimate"] == deixis_cli("report", "out", "--json").json["estimate"] == estimate
    assert (models["detector"].looks, len(judge.sheets)) == (looks, asked)
    assert len(load("out/run.json")["sample"]["cells"]) == asked
    save_tiles(east=(160, 300))
    assert run(judge=judge)["estimate"] is None


def test_a_batch_with_a_failed_image_has_no_estimate(caplog):
    save_scene(west=(0, 160))
    Path("tiles/x.tif").write_text("no image")
    assert run(judge=TrueJudge(), sample=8)["estimate"] is None
    assert "these have none: x" in caplog.text


@pytest.mark.parametrize(
    ("text", "judge", "cause"), [("the leftmost ship", TrueJudge(), "count, the area"), (COUNT, None, "needs a judge")]
)
def test_what_cannot_be_sampled_is_refused_before_any_work(text, judge, cause):
    save_scene(west=(0, 160))
    with pytest.raises(deixis.InputError, match=cause):
        run(text, judge=judge, sample=8)
    assert not Path("out").exists()
