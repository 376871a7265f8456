"""What the page does with slips of the hand, and with an analyst's files."""

import re
from pathlib import Path

import pytest
from PIL import Image
from playwright.sync_api import expect

from measurements.scripted import draw
from tests.app.asking import table
from tests.app.browsing import answered, ask, download, drop
from tests.driving import send
from tests.helpers import SHIPS, port_picture, save_tiff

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


def test_points_columns_over_zones_and_a_refusal(page, app):
    Path("trees.csv").write_text("easting,northing,species\n500005,4999990,oak\n500010,4999950,elm\n500150,4999950,oak")
    Path("plots.csv").write_bytes(table([[0, 0, 200, 200], [200, 0, 320, 200]]))
    page.goto(app)
    drop(page, save_tiff("port.tif", port_picture()), Path("trees.csv"))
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
    expect(page.locator("#objects tbody tr")).to_contain_text(["oak", "oak"])
    page.locator("#text").fill("how many sh")
    page.locator("#zones-file").set_input_files("plots.csv")
    expect(page.locator("#zones td")).to_have_text(["0", "1", "1", "1"])
    expect(page.locator("#text")).to_have_value("how many sh")
    page.locator("#columns").fill("trees=how many trees are there?\nships=how many ships are there?")
    page.get_by_text("Make the table").click()
    expect(page.locator("#zones td")).to_have_text(["0", "2", "2", "1", "1", "1"])
    expect(page.locator("#verdict")).to_contain_text(re.compile("Read as: .*trees.*ships"))
    assert Path(download(page, "Zones' table")).read_text().count("\n") == 3


def test_an_earlier_image_tells_what_is_new_and_a_wrong_one_is_refused(page, served, port):
    Image.fromarray(draw((320, 200), {"ship": SHIPS[:1]})).save("2019.png")
    page.goto(served.start())
    drop(page, port)
    page.locator("#earlier-file").set_input_files("2019.png")
    expect(page.locator("#layers")).to_contain_text("the earlier image")
    ask(page, "how many new ships are there?", "2")
    Image.new("RGB", (50, 50)).save("2019.png")
    page.locator("#earlier-file").set_input_files("2019.png")
    expect(page.locator("#message")).to_contain_text('"Earlier image" is 50 x 50')
    page.get_by_label("Show the earlier image").check()
    expect(page.locator("svg .earlier")).to_have_attribute("href", re.compile("jpg$"))
    served.start()
    page.get_by_label("Drop new ship 1").click()
    answered(page, "1", 1)
    ask(page, "how many ships are there?", "3")
