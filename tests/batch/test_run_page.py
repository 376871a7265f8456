import pytest
from playwright.sync_api import expect

from deixis.batch.folder.records import RunFolder, SampleRecord
from deixis.batch.run_page import write_run_page
from tests.driving import TRAP
from tests.helpers import SHIPS, load, mask_of, save_lines, save_mask

pytestmark = pytest.mark.browser


def test_filters_count_as_the_summary_does_and_survive_a_visit_to_a_trace(page, deixis_cli, models, port, tmp_path):
    save_mask(tmp_path / "m.png", mask_of([SHIPS[0]]))
    save_mask(tmp_path / "none.png", mask_of([]))
    rows = {
        "a": ("the leftmost ship", "port.png", "m.png"),
        "b c#": ("the largest ship", "port.png", "m.png"),
        TRAP: (f"the airplane {TRAP}", "port.png", "m.png"),
        "absent": ("the bridge", "port.png", "none.png"),
        "10": ("the the", "port.png", "m.png"),
        "9": ("the ship", "missing.png", "m.png"),
    }
    save_lines(
        "q.jsonl", [{"id": id} | dict(zip(("text", "image", "mask"), row, strict=True)) for id, row in rows.items()]
    )
    deixis_cli("eval", "queries", "--root", "q.jsonl", "--out", "out", "--device", "cpu")
    page.goto((tmp_path / "out/run.html").as_uri())
    ids, summary = page.locator("td.id"), load("out/summary.json")
    expect(ids).to_have_text(list(rows))
    strata = {name: part["n"] for name, part in summary["by_stratum"].items()}
    for menu, counts in (("#stage", summary["failure_stages"]), ("#strata", strata)):
        for name, count in counts.items():
            page.locator(menu).select_option(name)
            expect(ids).to_have_count(count)
        page.locator(menu).select_option("")
    assert summary["failure_stages"] == {"compile": 1, "detect": 1, "error": 1, "select": 1}
    page.locator("#outcome").select_option("failed")
    expect(ids).to_have_text(["10", "9"])
    page.locator("[data-sort=id]").click()
    expect(ids).to_have_text(["9", "10"])
    ids.locator("a").first.click()
    page.get_by_text("Back to the run").click()
    expect(ids).to_have_text(["9", "10"])
    page.locator("#outcome").select_option("")
    page.locator("[data-sort=iou]").click()
    expect(ids.first).to_have_text("absent")
    expect(ids.last).to_have_text("a")
    page.locator("#high").fill("0.5")
    page.locator("#stage").select_option("select")
    expect(page.locator("#rows img")).to_have_js_property("naturalWidth", 320)
    for way_back in (page.go_back, page.get_by_text("Back to the run").click):
        ids.locator("a").click()
        expect(page.locator("h1")).to_have_text("the largest ship")
        expect(page.locator("#scored")).to_contain_text("IoU is 0.00")
        expect(page.locator("svg .truth")).to_have_count(1)
        way_back()
        expect(ids).to_have_text(["b c#"])
        expect(page.locator("#high")).to_have_value("0.5")


def test_predictions_are_plotted_as_they_are_filtered_and_a_phone_shows_every_column(page, deixis_cli, port, tmp_path):
    given = {"right": [0, 0, 40, 20], "half": [0, 0, 20, 20], "poor": [0, 0, 4, 20]}
    for id, box in given.items():
        save_mask(tmp_path / f"theirs/{id}.png", mask_of([box]))
    shared = {"image": "port.png", "text": "the ship on the left of the long bridge", "mask": "theirs/right.png"}
    save_lines("q.jsonl", [{"id": id} | shared for id in (*given, "missing")])
    (tmp_path / "scored.csv").write_text("id,mask,score\nright,theirs/right.png,0.75\nhalf,theirs/half.png,\n")
    deixis_cli("eval", "queries", "--root", "q.jsonl", "--predictions", "scored.csv", "--out", "scored")
    page.goto((tmp_path / "scored/run.html").as_uri())
    expect(page.locator("td.confidence")).to_have_text(["0.75", "", "", ""])
    deixis_cli("eval", "queries", "--root", "q.jsonl", "--predictions", "theirs", "--out", "out")
    page.set_viewport_size({"width": 375, "height": 700})
    page.goto((tmp_path / "out/run.html").as_uri())
    assert load("out/summary.json")["failure_stages"] == {"error": 1, "prediction": 1}
    page.locator("#high").fill("0.5")
    expect(page.locator("td.id")).to_have_text(["poor", "missing"])
    expect(page.locator("td.confidence")).to_have_count(0)
    assert (
        page.evaluate("Math.max(...[...$('rows').querySelectorAll('td')].map(c => c.getBoundingClientRect().right))")
        <= 375
    )


def test_a_run_of_16000_shows_one_page_of_rows_and_sorts_answers_as_numbers(page, tmp_path):
    class Large(RunFolder):
        def records(self):
            shared = {"image": "a", "text": "the ship", "fingerprint": "", "status": "found", "unit": "m2"}
            return (
                SampleRecord(
                    id=str(n), index=n, iou=n % 100 / 100, answer=n / 4, warnings=["Guessed."] * (n == 2), **shared
                )
                for n in range(16_000)
            )

    counts = dict.fromkeys(("n", "found", "not_found", "failed"), 0)
    write_run_page(
        Large(tmp_path), counts | {"dataset": "x", "split": None, "complete": True, "rungs": {}, "median_seconds": {}}
    )
    page.goto((tmp_path / "run.html").as_uri())
    expect(page.locator("td.text").nth(2)).to_contain_text("Warning: Guessed.")
    page.locator("#low").fill("0.5")
    expect(page.locator("#count")).to_have_text("1 to 50 of 8000.")
    expect(page.locator("#rows tbody tr")).to_have_count(50)
    page.locator("[data-sort=answer]").dblclick()
    expect(page.locator("td.answer").first).to_have_text("4,000 m²")
