import json
import shutil

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

import deixis
from deixis.benchmarks.records import Record, RunFolder
from deixis.benchmarks.run_page import write_run_page
from tests.helpers import ROOT, SHIPS, ScriptedChat, load, mask_of, port_picture, save_lines, save_mask, save_tiff

pytestmark = pytest.mark.browser
TRAP = '</script><script>alert(1)</script><img src=x onerror="alert(1)">'


def open_alone(page, result, tmp_path):
    """The page as someone gets it by mail, without the files beside it."""
    page.goto(shutil.copy(result.save("out") / "trace.html", tmp_path / "mailed.html").as_uri())


def test_stepping_through_a_trace(page, models, port, tmp_path):
    open_alone(page, deixis.segment(port, "the second ship from the left near the harbor"), tmp_path)
    expect(page.locator("#verdict")).to_contain_text("Found one ship")
    expect(page.locator("#detail")).to_contain_text('program did not answer: no "harbor" was detected')
    page.keyboard.press("ArrowRight")
    page.locator("#tree .node").first.hover()
    expect(page.locator("#phrase .lit")).to_have_text(["second", "left"])
    page.keyboard.press("ArrowRight")
    expect(page.locator("svg .box")).to_have_count(3)
    page.locator("tr[data-id='1']").hover()
    expect(page.locator("svg .lit")).to_have_attribute("data-id", "1")
    page.locator("svg [data-id='2'] rect").hover()
    expect(page.locator("tr.lit")).to_have_attribute("data-id", "2")
    page.locator("[data-kind=revise]").click()
    expect(page.locator("del").last).to_contain_text("harbor")
    page.keyboard.press("ArrowRight")
    expect(page.locator("svg .chosen")).to_have_count(1)
    assert page.locator(".heat").get_attribute("href").startswith("data:image/png")
    page.locator("#tree .node").last.click()
    assert page.locator(".heat").get_attribute("href") is None
    while page.locator("#on").is_enabled():
        page.keyboard.press("ArrowRight")
    expect(page.locator("#detail")).to_contain_text("1800 pixels")


def test_zoom_and_pan(page, models, port, tmp_path):
    open_alone(page, deixis.segment(port, "how many ships are on the left?"), tmp_path)

    def view():
        return [float(number) for number in page.locator("svg").get_attribute("viewBox").split()]

    page.get_by_label("Zoom in").click()
    assert view() == [60, 37.5, 200, 125]
    page.mouse.move(400, 300)
    page.mouse.down()
    page.mouse.move(300, 300)
    page.mouse.up()
    assert view()[0] > 70
    page.set_viewport_size({"width": 375, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 375


def test_phrases_labels_names_and_replies_stay_text_in_a_trace(page, models, port, tmp_path):
    models["vlm"] = ScriptedChat(TRAP)
    named = port.rename(tmp_path / "<img src=x onerror=alert(1)>.png")
    (tmp_path / "s.toml").write_text("[agent]\naccept = 1.0")
    boxes = [{"label": TRAP, "xyxy": box} for box in SHIPS]
    result = deixis.segment(named, TRAP, program=f"select({json.dumps(TRAP)})", boxes=boxes, config="s.toml")
    assert "<script>" not in result._repr_html_()
    open_alone(page, result, tmp_path)
    expect(page.locator("h1")).to_have_text(TRAP)
    expect(page.locator("footer")).to_contain_text(named.name)
    for button in page.locator("#steps button").all():
        button.click()
        assert page.locator("img").count() == 0
    page.locator("[data-kind=ask]").click()
    expect(page.locator("#detail pre").last).to_have_text(TRAP)


def test_the_page_of_a_failed_run_says_why(page, models, tmp_path):
    with pytest.raises(deixis.InputError):
        deixis.segment("missing.png", "the ship", out="out")
    page.goto((tmp_path / "out/trace.html").as_uri())
    expect(page.locator("#detail")).to_contain_text("Cannot read the image")


def test_filtering_and_sorting_a_run(page, deixis_cli, models, port, tmp_path):
    save_mask(tmp_path / "m.png", mask_of([SHIPS[0]]))
    texts = {"a": "the leftmost ship", "b c#": "the largest ship", TRAP: f"the airplane {TRAP}"}
    save_lines(
        "q.jsonl", [{"id": id, "image": "port.png", "text": text, "mask": "m.png"} for id, text in texts.items()]
    )
    deixis_cli("eval", "queries", "--root", "q.jsonl", "--out", "out")
    page.goto((tmp_path / "out/run.html").as_uri())
    ids = page.locator("td.index")
    expect(ids).to_have_text(list(texts))
    page.locator("[data-sort=iou]").click()
    expect(ids.last).to_have_text("a")
    page.locator("#high").fill("0.5")
    expect(ids).to_have_count(2)
    page.locator("#stage").select_option("select")
    expect(ids).to_have_text(["b c#"])
    expect(page.locator("#rows img")).to_have_js_property("naturalWidth", 320)
    ids.locator("a").click()
    expect(page.locator("h1")).to_have_text("the largest ship")


def test_a_run_of_16000_shows_one_page_of_rows(page, tmp_path):
    class Large(RunFolder):
        def records(self):
            shared = {"image": "a", "text": "the ship", "fingerprint": "", "status": "found", "rung": "program"}
            return (Record(id=str(n), index=n, iou=n % 100 / 100, **shared) for n in range(16_000))

    counts = dict.fromkeys(("n", "found", "not_found", "failed"), 0)
    write_run_page(
        Large(tmp_path), counts | {"dataset": "x", "split": None, "complete": True, "rungs": {}, "median_seconds": {}}
    )
    page.goto((tmp_path / "run.html").as_uri())
    page.locator("#low").fill("0.5")
    expect(page.locator("#count")).to_have_text("1 to 50 of 8000.")
    expect(page.locator("#rows tbody tr")).to_have_count(50)


def test_upload_query_edit_download(page, app, tmp_path):
    page.goto(app)
    page.locator("#file").set_input_files({"name": "x.png", "mimeType": "image/png", "buffer": b"no picture"})
    expect(page.locator("#message")).to_contain_text("not an image")
    content = save_tiff("port.tif", port_picture()).read_bytes()
    page.locator("#file").set_input_files({"name": TRAP, "mimeType": "image/tiff", "buffer": content})
    expect(page.locator("#about")).to_contain_text(f"{TRAP}, 320")  # The name alone shows while it is still read.
    page.locator("#text").fill("the leftmost ship")
    page.keyboard.press("Enter")
    expect(page.locator("#verdict")).to_contain_text("Found one ship")
    expect(page.locator("#steps")).to_contain_text('3 for "ship"')
    page.locator("#program").fill(f"nth({TRAP}")
    expect(page.locator("#preview")).to_contain_text("Found '<'")
    page.locator("#program").fill('nth(select("ship"), 1, right)')
    expect(page.locator("svg .chosen rect")).to_have_attribute("x", str(SHIPS[2][0]))
    page.locator("#apply").click()
    expect(page.locator("#steps")).to_contain_text("1, right")
    for title, name in (("Mask", "got.png"), ("GeoJSON", "got.json")):
        with page.expect_download() as download:
            page.get_by_text(f" {title}", exact=False).filter(has_not_text="GeoTIFF").last.click()
        download.value.save_as(tmp_path / name)
    assert ((np.array(Image.open("got.png")) > 0) == mask_of([SHIPS[2]])).all()
    assert load("got.json")["features"][0]["properties"]["area_m2"] == 150


@pytest.mark.models
def test_a_drawn_box_becomes_an_example(page, models, request):
    from tests.models.test_real import box_of, truths

    del models["segmenter"]
    courts = truths("tennis court")
    page.goto(request.getfixturevalue("app"))
    page.locator("#file").set_input_files(ROOT / "examples/drawn_park.tif")
    page.locator("#label").fill("thingamajig")
    page.locator("#draw").click()
    frame = page.locator("svg image").first.bounding_box()
    corners = np.reshape(box_of(courts[0]), (2, 2)) * frame["width"] / courts[0].shape[1] + [frame["x"], frame["y"]]
    page.mouse.move(*corners[0].tolist())
    page.mouse.down()
    page.mouse.move(*corners[1].tolist())
    page.mouse.up()
    expect(page.locator("#verdict")).to_contain_text(f"Found {len(courts)} objects", timeout=240_000)
