"""What the page does with slips of the hand, and with an analyst's files."""

from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.app.asking import table
from tests.app.browsing import answered, ask, download, drop
from tests.driving import send

pytestmark = pytest.mark.browser


def test_a_double_click_deletes_nothing_and_each_row_of_work_tells_itself_apart(page, app, port):
    page.goto(app)
    drop(page, port)
    ask(page, "   ")
    expect(page.locator("#message")).to_contain_text("Type what should be found")
    for scale, area in (("2", "6,400 m²"), ("0.5", "400 m²")):
        page.goto(f"{app}/#{page.url.partition('#')[2].partition('&')[0]}")
        expect(page.locator("#answer")).to_be_hidden()
        page.locator("#gsd").fill(scale)
        ask(page, "how large is the bridge?", area)
    expect(page.locator("#work ul ul .quiet")).to_contain_text(["scale 0.5", "scale 2"])
    for button in page.locator("#work").get_by_text("Delete", exact=True).all():
        button.dblclick()
    assert (len(send(app, "/api/images")[1]), len(send(app, "/api/queries")[1])) == (1, 2)
    page.get_by_role("link", name="port.png").click()
    page.reload()
    expect(page.locator("#gsd")).to_have_value("0.5")


def test_points_columns_over_zones_and_a_refusal(page, app, port):
    Path("trees.csv").write_text("pixel_x,pixel_y,species\n10,10,oak\n20,100,elm\n300,100,oak\n")
    Path("plots.csv").write_bytes(table([[0, 0, 200, 200], [200, 0, 320, 200]]))
    page.goto(app)
    drop(page, port, Path("trees.csv"))
    expect(page.locator("#layers")).to_contain_text("trees.csv")
    ask(page, "how many trees are diseased?")
    expect(page.locator("#message")).to_contain_text('"diseased" cannot be honoured')
    expect(page.locator("#message")).to_contain_text("species")
    page.get_by_label("Always answer").check()
    answered(page, "3")
    expect(page.locator("#verdict")).to_contain_text("wider question")
    page.get_by_label("Always answer").uncheck()
    expect(page.locator("#message")).to_contain_text("cannot be honoured")
    ask(page, "how many trees are oak?", "2")
    page.locator("#text").fill("how many sh")
    page.locator("#zones-file").set_input_files("plots.csv")
    expect(page.locator("#zones td")).to_have_text(["0", "1", "1", "1"])
    expect(page.locator("#text")).to_have_value("how many sh")
    page.locator("#columns").fill("trees=how many trees are there?\nships=how many ships are there?")
    page.get_by_text("Make the table").click()
    expect(page.locator("#zones td")).to_have_text(["0", "2", "2", "1", "1", "1"])
    assert Path(download(page, "Zones' table")).read_text().count("\n") == 3
