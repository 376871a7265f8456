"""The answer as a map that can be sent to a client."""

import json
import re

import numpy as np
import pytest
import shapely
from playwright.sync_api import expect
from rasterio import Affine

import deixis
from deixis.outputs.result import finished
from deixis.trace import steps
from deixis.trace.batch_map import Features, MapText, batch_map
from deixis.trace.drawn import Drawn
from deixis.trace.map_data import features_data
from deixis.trace.page import trace_page
from deixis.trace.paths import paths_within
from deixis.trace.stored import Estimate
from tests.driving import TRAP, click_at, view_of
from tests.helpers import ROOT, UTM, port_picture, save_tiff

PARK, OBJECTS, PLOTS = (
    ROOT / "examples" / name for name in ("drawn_park.tif", "drawn_park.geojson", "park_plots.geojson")
)


def cells(page, table, number):
    return page.locator(f"#{table} td:nth-child({number})")


def pages_of(page):
    return len(re.findall(rb"/Type\s*/Page\b", page.pdf(format="A4")))


@pytest.mark.browser
def test_zones_are_shaded_sorted_and_linked_both_ways(page, models, tmp_path):
    result = deixis.segment(PARK, "how many cars are there?", layers=OBJECTS, zones=PLOTS, device="cpu")
    page.goto((result.save(tmp_path / "out") / "trace.html").as_uri())
    expect(page.locator("#reading")).to_contain_text("The number of cars.")
    expect(page.locator("#checks")).to_contain_text("The cars came from drawn_park.geojson.")
    expect(page.locator("#zones th")).to_have_text(["plot", "answer", "keeper", "confidence", "% seen"])
    expect(page.locator("#key")).to_contain_text("answer:04")
    assert [path.get_attribute("d").count("Z") for path in page.locator("svg .shades path").all()] == [2, 1]
    page.locator("#shade").select_option(label="keeper")
    expect(page.locator("#key")).to_contain_text("keeper:schooltennis clubtown")
    page.locator("#zones").get_by_text("keeper").click()
    expect(cells(page, "zones", 1)).to_have_text(["B", "A", "C"])
    click_at(page, 100, 400)
    expect(page.locator("#zones tr:focus")).to_contain_text("tennis club")
    click_at(page, 457, 404)
    expect(page.locator("#objects tr:focus")).to_contain_text("20.25")
    page.keyboard.press("Enter")
    left, _, width, _ = view_of(page)
    assert (left + width / 2, width < 200) == (pytest.approx(457, abs=1), True)
    bar = page.locator(".scale-bar .rule").evaluate(
        "bar => bar.getBBox().width * bar.getCTM().a / bar.ownerSVGElement.getScreenCTM().a"
    )
    assert f"{bar * 0.25:.0f} m" == page.locator(".scale-bar text").text_content()
    expect(page.locator(".north g")).to_have_attribute("transform", "rotate(0)")
    assert pages_of(page) == 1


@pytest.mark.browser
def test_a_batch_is_one_map_that_prints_on_two_pages(page, tmp_path):
    places = [UTM["transform"] @ Affine.translation(4000 * column, 0) for column in range(2)]
    images = [save_tiff(tmp_path / f"{at}.tif", port_picture(), transform=place) for at, place in enumerate(places)]
    west = 500_000 + 20 * np.arange(100)
    columns = {"name": [TRAP, *map(str, range(99))], "id": [2**60 + 1] * 100, "ships": [None, *range(99)]}
    zones = Features(shapely.box(west, 4_999_900, west + 20, 5_000_000), columns, answers=["ships"])
    words = MapText("how many ships?", "6", estimate=Estimate(value=7, low=5, high=9), warnings=[TRAP] * 3)
    (tmp_path / "map.html").write_bytes(batch_map(words, [*images, tmp_path / "gone.tif"], UTM["crs"], None, zones))
    page.goto((tmp_path / "map.html").as_uri())
    expect(page.locator("#estimate")).to_contain_text("is 7, with a 95% interval from 5 to 9")
    expect(page.locator("#verdict")).to_contain_text("leaves out 1 image")
    expect(page.locator("#key")).to_contain_text("ships:0 to 1920 to 3940 to 5960 to 7980 to 98no value")
    expect(page.locator("#zones tbody tr").first).to_have_text(f"{TRAP}{2**60 + 1}")
    one, other = (each.bounding_box() for each in page.locator("svg .sharp image").all())
    assert (other["x"] - one["x"]) / one["width"] == pytest.approx(4000 / 320, rel=0.01)
    assert pages_of(page) == 2


def test_a_page_names_files_but_not_their_folders(models, tmp_path):
    (folder := tmp_path / "secret client").mkdir()
    image = save_tiff(folder / "cover.tif", np.ones((20, 20), np.uint8))
    query = finished(deixis.segment(image, "all forest", land_cover=image, legend="1=forest"))
    query.answer.models["detector"] = str(folder / "weights.pt")
    query.answer.warnings.append(f"{image} is odd.")
    query.trace.steps.append(steps.Note(text=f"ran {folder / 'weights.pt'}"))
    text = trace_page(query.trace, {}, Drawn(query.picture, query.patches))
    assert ("secret" in text, "ran weights.pt" in text, "cover.tif is odd" in text) == (False, True, True)


def test_outlines_and_tables_are_thinned_to_their_room():
    rng = np.random.default_rng(0)
    specks = shapely.buffer(shapely.points(rng.uniform(0, 5000, (3000, 2))), 3, quad_segs=2)
    shapes = np.append(specks, shapely.Point(2500, 2500).buffer(2000, 1000))
    paths, tolerance = paths_within(shapes, 40_000)
    assert sum(map(len, paths)) <= 40_000
    assert sum(map(bool, paths)) > 2900
    ring = shapely.Polygon(np.reshape(paths[-1].strip("MZ").split(), (-1, 2)).astype(float))
    assert ring.hausdorff_distance(shapes[-1]) <= tolerance + 1
    columns = {"note": ["<" * 300] * len(shapes), "answer": list(range(len(shapes)))}
    table = features_data(Features(shapes, columns, answers=["answer"]), "zones", (5000, 5000))
    assert table["listed"] < table["total"] == len(table["columns"][1]["values"])
    assert len(json.dumps(table["columns"]).replace("<", "\\u003c")) < 850_000
