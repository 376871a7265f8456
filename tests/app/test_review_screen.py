"""A person reviews and corrects in the page, and it lasts."""

import pytest
from PIL import Image
from playwright.sync_api import expect

from measurements.scripted import COLOURS, draw
from tests.agent.dates import scenes
from tests.app.browsing import answered, ask, drop, mask_is
from tests.driving import click_at, score_by_left_edge
from tests.helpers import SHIPS, mask_of, port_picture

pytestmark = pytest.mark.browser
COUNT, MISSED = "how many ships are there?", [40, 130, 70, 150]


def sheet_in(page):
    expect(page.locator("#sheet:not(.waiting)")).to_be_attached()
    return page.evaluate("review.sheet")


def mark(page, sheet, boxes):
    """Click the middle of each box that the sheet asks about."""
    frame, (left, top, right, bottom), window = page.locator("#sheet").bounding_box(), sheet["view"], sheet["window"]
    for x, y in (((box[0] + box[2]) / 2, (box[1] + box[3]) / 2) for box in boxes):
        if window[0] <= x < window[2] and window[1] <= y < window[3]:
            page.mouse.click(
                frame["x"] + frame["width"] * (x - left) / (right - left),
                frame["y"] + frame["height"] * (y - top) / (bottom - top),
            )


def test_a_correction_holds_for_another_phrase_and_is_undone_from_there(page, app, port):
    page.goto(app)
    drop(page, port)
    ask(page, COUNT, "3")
    page.get_by_text("Drop an object").click()
    click_at(page, 40, 50)
    answered(page, "2", 1)
    ask(page, "the leftmost vessel", "Found one ship")
    expect(page.locator("#verdict")).to_contain_text("Read as: ")
    assert mask_is(page, [SHIPS[1]])
    page.locator("#undo").click()
    expect(page.locator("#verdict")).not_to_contain_text("You made")
    assert mask_is(page, [SHIPS[0]])


def test_a_review_goes_by_the_keyboard_and_the_answer_follows(page, app, models, tmp_path):
    score_by_left_edge(models["detector"], {20: 0.9, 120: 0.4, 240: 0.4})
    (pixels := port_picture())[mask_of([MISSED])] = COLOURS["harbor"]
    Image.fromarray(pixels).save(tmp_path / "port.png")
    page.goto(app)
    drop(page, tmp_path / "port.png")
    ask(page, COUNT, "1")
    page.locator("#start-review").click()
    while sheet := sheet_in(page):
        if sheet["kind"] == "gaps":
            mark(page, sheet, [MISSED])
        else:  # The rightmost is no ship.
            for key in ("a", *["ArrowRight"] * len(sheet["panels"]), "Space"):
                page.keyboard.press(key)
        page.keyboard.press("Enter")
    expect(page.locator("#question")).to_contain_text("Nothing is left")
    expect(page.locator("#verdict")).to_contain_text("3, with confidence 1.00")
    page.keyboard.press("u")
    assert sheet_in(page)
    page.keyboard.press("Escape")
    expect(page.locator("#viewer")).to_be_visible()


def test_a_sample_gives_an_estimate_and_a_crowd_has_no_labels(page, app, tmp_path):
    ships = [[x, y, x + 8, y + 8] for x in range(10, 300, 30) for y in range(10, 190, 30)]
    Image.fromarray(draw((320, 200), {"ship": ships})).save(tmp_path / "fleet.png")
    page.goto(app)
    drop(page, tmp_path / "fleet.png")
    ask(page, COUNT, "60")
    expect(page.locator("svg .box text:visible")).to_have_count(0)
    page.locator("#start-review").click()
    sheet_in(page)
    page.locator("#cells").fill(page.locator("#cells").get_attribute("min"))
    page.keyboard.press("Enter")
    while (sheet := sheet_in(page)) and page.locator("#in-sample").is_visible():
        mark(page, sheet, ships)
        page.keyboard.press("Enter")
    expect(page.locator("#verdict")).to_contain_text("the sample gives 60, and a 95% interval of")


def test_two_dates_are_reviewed_side_by_side(page, app, tmp_path):
    page.goto(app)
    drop(page, scenes.saved(tmp_path / "now.png", scenes.LATER))
    page.locator("#earlier-file").set_input_files(scenes.saved(tmp_path / "then.png", scenes.EARLIER))
    expect(page.get_by_label("Remove then.png")).to_be_visible()
    ask(page, "how many new ships are there?", "1")
    page.locator("#start-review").click()
    while sheet := sheet_in(page):
        if sheet["kind"] == "gaps":  # The bridge is taken for a new ship, on the half that shows the later date.
            mark(page, sheet, [scenes.BRIDGE] * (page.locator("#verdict b").first.inner_text() == "1"))
        else:
            page.keyboard.press("a")
        page.keyboard.press("Enter")
    page.keyboard.press("Escape")
    expect(page.locator("#verdict b").first).to_have_text("2")
    assert mask_is(page, [scenes.COME, scenes.BRIDGE])
