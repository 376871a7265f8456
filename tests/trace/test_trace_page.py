import base64
import io
import json
import re
import shutil

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

import deixis
from deixis.trace.page import trace_page
from deixis.trace.stored import Trace, read_stored
from measurements.scripted import draw
from tests.driving import TRAP, click_at, score_by_left_edge, view_of
from tests.helpers import ROOT, SHIPS, ScriptedChat, save_tiff

pytestmark = pytest.mark.browser


def open_alone(page, result, tmp_path):
    """The page as someone gets it by mail, without the files beside it."""
    page.goto(shutil.copy(result.save("out") / "trace.html", tmp_path / "mailed.html").as_uri())


def column(page, number):
    return page.locator(f"#standings td:nth-child({number})")


def test_a_trace_opens_on_the_choice_and_steps_through_the_reasoning(page, models, port, tmp_path):
    models["detector"].relevance = lambda picture, label: np.eye(5, 8)
    open_alone(page, deixis.segment(port, "the second ship from the left near the harbor", device="cpu"), tmp_path)
    expect(page.locator("#verdict")).to_contain_text("Found one ship")
    expect(page.locator("#verdict")).to_contain_text('Warning: No "harbor" was found')
    expect(page.locator("#why")).to_contain_text("is 150 px, against 40 px for the first and 255 px for the third")
    expect(column(page, 1)).to_have_text(["1", "2 ✓", "3"])
    assert page.locator("svg .chosen text").all_text_contents() == ["2", "150 px"]
    assert sorted(page.locator("svg .value").all_text_contents()) == ["150 px", "255 px", "40 px"]
    expect(page.locator("svg .chosen .line")).to_have_attribute("d", "M150 155 0 155")
    expect(page.locator("#detail")).to_contain_text('gave no answer: no "harbor" was detected')
    page.keyboard.press("ArrowRight")
    page.locator("#tree .node").first.hover()
    expect(page.locator("#phrase .lit")).to_have_text(["second", "left"])
    page.keyboard.press("ArrowRight")
    expect(page.locator("#key")).to_contain_text("where the detector saw “ship”")
    tint = base64.b64decode(page.locator(".tint").get_attribute("href").partition(",")[2])
    assert ((np.array(Image.open(io.BytesIO(tint)))[..., 1] > 100) == np.eye(5, 8)).all()
    page.locator("tr[data-id='1']").hover()
    expect(page.locator("svg .lit")).to_have_attribute("data-id", "1")
    page.locator("svg [data-id='2'] rect").hover()
    expect(page.locator("tr.lit")).to_have_attribute("data-id", "2")
    page.locator("[data-kind=revise]").click()
    expect(page.locator("del").last).to_contain_text("harbor")
    page.keyboard.press("ArrowRight")
    expect(page.locator("svg .chosen")).to_have_count(1)
    assert page.locator(".tint").get_attribute("href").startswith("data:image/png")
    page.locator("#tree .node").last.click()
    assert page.locator(".tint").get_attribute("href") is None
    page.keyboard.press("End")
    expect(page.locator("#detail")).to_contain_text("1,800 pixels")


def test_a_reach_shows_its_buffer_and_a_count_past_the_end_shows_what_there_is(page, models, port, tmp_path):
    open_alone(page, deixis.segment(port, "the ships within 20 m of the bridge", gsd=0.5, device="cpu"), tmp_path)
    expect(column(page, 2)).to_have_text([re.compile(r"^11\.\d+ m"), re.compile(r"65"), re.compile(r"92")])
    expect(page.locator("svg .guide")).to_have_count(1)
    expect(page.locator("svg .box.anchor")).to_have_text("bridge")
    open_alone(page, deixis.segment(port, "the fifth ship from the left", device="cpu"), tmp_path)
    expect(page.locator("#why")).to_have_text("There is no fifth ship from the left: only 3 ships could be counted.")
    expect(column(page, 1)).to_have_text(["1", "2", "3"])
    titles = page.locator("#steps button").all_text_contents()
    assert sum(title.endswith(("Outcome", "No answer yet")) for title in titles) <= 2


def test_zoom_keyboard_and_phone(page, models, port, tmp_path):
    open_alone(page, deixis.segment(port, "the ship on the left", device="cpu"), tmp_path)
    page.get_by_label("Zoom in").click()
    assert view_of(page) == [60, 37.5, 200, 125]
    page.mouse.move(400, 300)
    page.mouse.down()
    page.mouse.move(300, 300)
    page.mouse.up()
    assert (moved := view_of(page))[0] > 70
    for button in page.locator("#steps button").all():
        button.click()
        assert view_of(page) == moved
    page.keyboard.press("Home")
    page.locator("#steps button").first.focus()
    while not page.locator("tr:focus").count():
        page.keyboard.press("Tab")
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    left, top, width, height = view_of(page)
    assert (left + width / 2, top + height) == (150, 200)
    page.get_by_text("Fit", exact=True).click()
    click_at(page, 255, 40)
    expect(page.locator("tr:focus")).to_contain_text("255 px")
    page.set_viewport_size({"width": 375, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 375
    expect(page.locator("#key")).to_be_visible()


def test_every_chosen_object_of_a_large_scene_is_drawn_and_sharp(page, models, tmp_path):
    boxes = [[x, y, x + 6, y + 6] for x in range(10, 4200, 14) for y in range(10, 100, 12)]
    layer = [{"label": "ship", "xyxy": box} for box in boxes]
    scene = draw((4200, 120), {"ship": boxes})
    open_alone(page, deixis.segment(scene, "all ships", boxes=layer, no_outlines=True, device="cpu"), tmp_path)
    expect(page.locator("#objects h2")).to_have_text("2,400 objects")
    assert page.locator("svg .mask").get_attribute("d").count("Z") == len(boxes)
    piece = page.locator("svg .sharp image").first
    sharp = Image.open(io.BytesIO(base64.b64decode(piece.get_attribute("href").partition(",")[2])))
    assert sharp.width == int(piece.get_attribute("width"))
    page.get_by_text("Show more").click()
    expect(page.locator("#objects tbody tr")).to_have_count(600)


def test_a_long_ranking_is_near_for_the_keyboard_and_opens_at_the_chosen_row(page, models, tmp_path):
    boxes = [[x, 10, x + 6, 16] for x in range(10, 4010, 10)]
    layer, scene = [{"label": "ship", "xyxy": box} for box in boxes], draw((4020, 30), {"ship": boxes})
    result = deixis.segment(scene, "the 350th ship from the left", boxes=layer, no_outlines=True, device="cpu")
    open_alone(page, result, tmp_path)
    page.locator("[data-kind=execute]").click()
    expect(page.locator("#standings tr.chosen")).to_be_in_viewport()
    page.locator("#print").focus()
    for _ in range(8):
        if not page.locator("tr:focus").count():
            page.keyboard.press("Tab")
    expect(page.locator("tr:focus td").first).to_have_text("350 ✓")
    page.keyboard.press("Enter")
    page.keyboard.press("ArrowUp")
    expect(page.locator("tr:focus td").first).to_have_text("349")
    labels = page.locator("svg .box:not(.lit) text:visible")
    places = labels.evaluate_all("all => all.map(each => each.getBoundingClientRect())")
    spans = [(place["left"], place["right"], place["bottom"]) for place in places if 16 < place["left"] < 740]
    assert len(spans) > 4
    assert not any(a != b and a[0] < b[1] and b[0] < a[1] and abs(a[2] - b[2]) < 10 for a in spans for b in spans)


def test_land_cover_and_the_operators_of_a_question(page, models, tmp_path):
    classes = np.ones((100, 200), np.uint8)
    classes[10:50, 10:60], classes[60:90, 120:190], classes[:, 90:94] = 2, 2, 3
    cover = {"land_cover": save_tiff("cover.tif", classes), "legend": "1=grass,2=forest,3=road"}
    program = 'area(within(select("forest"), 14, select("road")), m2)'
    open_alone(page, deixis.segment("cover.tif", "the forest by the road", program=program, **cover), tmp_path)
    expect(page.locator("#verdict")).to_contain_text("525 m²")
    expect(page.locator("#why")).to_contain_text("Of 2 forest patches, 1 is within 14 m of a road")
    expect(page.locator("#checks")).to_contain_text("cover.tif")
    expect(page.locator("svg .guide")).to_have_count(1)
    shown = []
    for button in page.locator("#tree .node").all():
        button.click()
        shown.append(column(page, 2).all_text_contents())
    assert shown == [["525 m²"], ["13.5 m", "15.5 m"], ["1.00", "1.00"], ["1.00"]]


def test_a_models_exchanges_and_sheets_are_shown(page, models, port, tmp_path):
    score_by_left_edge(models["detector"], {20: 0.9, 120: 0.45, 240: 0.9})
    models["vlm"] = ScriptedChat("[1]")
    result = deixis.segment(port, "how many ships are there?", review=1, device="cpu")
    (sheet,) = (step for step in result.trace if step["kind"] == "review")
    open_alone(page, result, tmp_path)
    expect(page.locator("#checks")).to_contain_text("1 sheet of what was most in doubt was put to scripted-7B")
    page.locator("[data-kind=ask]").first.click()
    expect(page.locator("#detail pre").last).to_have_text("[1]")
    page.locator("[data-kind=review]").click()
    expect(page.locator("#detail pre")).to_have_text(sheet["prompt"])
    expect(page.locator("#detail")).to_contain_text(sheet["outcome"])
    expect(page.locator("#detail canvas")).to_have_attribute("width", re.compile(r"\d{3}"))
    expect(page.locator("svg .window")).to_have_count(1)


def test_a_verification_step_of_an_earlier_release_is_still_shown(page, tmp_path):
    trace = read_stored(ROOT / "tests/formats/1/a/trace.json", Trace)
    (tmp_path / "old.html").write_text(trace_page(trace, {}, None), encoding="utf-8")
    page.goto((tmp_path / "old.html").as_uri())
    for button in page.locator("#steps button").all():
        button.click()
    page.locator("[data-kind=verify]").click()
    expect(page.locator("#detail")).to_contain_text("accepted")


def test_phrases_labels_names_and_replies_stay_text_in_a_trace(page, models, port, tmp_path):
    models["vlm"] = ScriptedChat(TRAP)
    named = port.rename(tmp_path / "<img src=x onerror=alert(1)>.png")
    boxes = [{"label": TRAP, "xyxy": box, "score": 0.5} for box in SHIPS]
    result = deixis.segment(named, TRAP, program=f"select({json.dumps(TRAP)})", boxes=boxes)
    assert "<script>" not in result._repr_html_()
    open_alone(page, result, tmp_path)
    expect(page.locator("h1")).to_have_text(TRAP)
    expect(page.locator("footer")).to_contain_text(named.name)
    for button in page.locator("#steps button").all():
        button.click()
        assert page.locator("img").count() == 0
    page.locator("[data-kind=ask]").first.click()
    expect(page.locator("#detail pre").last).to_have_text(TRAP)


def test_the_page_of_a_failed_run_says_why(page, models, tmp_path):
    with pytest.raises(deixis.InputError):
        deixis.segment("missing.png", "the ship", out="out")
    page.goto((tmp_path / "out/trace.html").as_uri())
    expect(page.locator("#detail")).to_contain_text("Cannot read the image")
