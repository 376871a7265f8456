"""The answer as a map that can be sent to a client."""

import json
import re

import numpy as np
import pytest
import shapely
from playwright.sync_api import expect

import deixis
from deixis.outputs.result import finished
from deixis.trace import steps
from deixis.trace.drawn import Drawn
from deixis.trace.map_data import MapFeatures, features_data
from deixis.trace.page import trace_page
from deixis.trace.paths import paths_within
from deixis.trace.sentences.checks import checks
from tests.agent.dates.scenes import EARLIER, LATER
from tests.driving import click_at, pages_of, view_of
from tests.helpers import ROOT, save_tiff

PARK, OBJECTS, PLOTS = (
    ROOT / "examples" / name for name in ("drawn_park.tif", "drawn_park.geojson", "park_plots.geojson")
)


def cells(page, table, number):
    return page.locator(f"#{table} td:nth-child({number})")


def test_a_noun_is_not_said_to_come_from_layers_that_lack_it(models):
    result = deixis.segment(PARK, "how many cars are there?", layers=[OBJECTS, PLOTS], device="cpu")
    trace = finished(result).trace
    assert checks(trace, trace.result)[0] == "The cars came from the layers that were given."


@pytest.mark.browser
def test_zones_are_shaded_sorted_and_linked_both_ways(page, models, tmp_path):
    result = deixis.segment(PARK, "how many cars are there?", layers=OBJECTS, zones=PLOTS, device="cpu")
    page.goto((result.save(tmp_path / "out") / "trace.html").as_uri())
    expect(page.locator("#reading")).to_contain_text("The number of cars.")
    expect(page.locator("#checks")).to_contain_text("The cars came from drawn_park.geojson.")
    expect(page.locator("#zones th")).to_have_text(["plot", "answer", "keeper", "confidence"])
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
def test_columns_and_lists_of_values_are_tables_on_the_map(page, models, tmp_path):
    columns = {"cars": "how many cars are there?", "courts": "what is the area of the tennis courts?"}
    result = deixis.segment(PARK, columns=columns, layers=OBJECTS, zones=PLOTS, device="cpu")
    page.goto((result.save(tmp_path / "columns") / "trace.html").as_uri())
    expect(page.locator("#zones th")).to_have_text(["plot", "cars", "courts (m²)", "keeper", "confidence"])
    expect(page.locator("#reading")).to_contain_text("cars: The number of cars. courts: The area covered by tennis")
    expect(page.locator("#why")).to_contain_text(re.compile("4 cars.*4 tennis courts"))
    result = deixis.segment(PARK, "what is the area of each tennis court?", layers=OBJECTS, device="cpu")
    page.goto((result.save(tmp_path / "list") / "trace.html").as_uri())
    expect(page.locator("#verdict b").first).to_have_text("An answer for each of 4 tennis courts")
    expect(page.locator(".features h2")).to_have_text(["4 tennis courts"])
    expect(cells(page, "zones", 2)).to_have_text(["261.3"] * 4)


@pytest.mark.browser
def test_both_dates_lie_under_the_same_outlines(page, models, tmp_path):
    result = deixis.segment(LATER, "all removed ships", before=EARLIER, device="cpu")
    page.goto((result.save(tmp_path / "out") / "trace.html").as_uri())
    expect(page.locator("#dates [aria-pressed=true]")).to_have_text("earlier")
    expect(page.locator("#objects tbody")).to_contain_text("removed")
    picture, outline = page.locator("svg > image").first, page.locator("svg .mask")
    earlier, drawn = picture.get_attribute("href"), outline.get_attribute("d")
    page.get_by_role("button", name="later").click()
    assert (picture.get_attribute("href") != earlier, outline.get_attribute("d")) == (True, drawn)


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
    table = features_data(MapFeatures(shapes, columns, answers=["answer"]), "zones", (5000, 5000))
    assert table["listed"] < table["total"] == len(table["columns"][1]["values"])
    assert len(json.dumps(table["columns"]).replace("<", "\\u003c")) < 850_000
