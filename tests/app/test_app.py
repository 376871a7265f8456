import re
from pathlib import Path

import numpy as np
import pytest
import rasterio
import shapely.affinity
from PIL import Image
from playwright.sync_api import expect
from pyogrio import raw

from measurements.scripted import COLOURS, ColourDetector, draw
from tests.app.browsing import answered, ask, download, drop, mask_is
from tests.driving import TRAP, click_at, drag_over, score_by_left_edge, send, view_of
from tests.helpers import ROOT, SHIPS, UTM, load, mask_of, port_picture, said, save_tiff, wait_for

pytestmark = pytest.mark.browser


def test_what_is_on_screen_is_what_is_downloaded(page, app):
    page.goto(app)
    page.locator("#file").set_input_files({"name": "x.png", "mimeType": "image/png", "buffer": b"no picture"})
    expect(page.locator("#message")).to_contain_text("x.png is not")
    content = save_tiff("port.tif", port_picture()).read_bytes()
    page.locator("#file").set_input_files({"name": TRAP, "mimeType": "image/tiff", "buffer": content})
    expect(page.locator("#about")).to_contain_text(f"{TRAP}, 320")
    drop(page, save_tiff("Old Port.tif", port_picture()))
    ask(page, "the second ship from the left", "Found one ship")
    first = page.locator("#program").input_value()
    page.locator("#program").fill(f"nth({TRAP}")
    expect(page.locator("#preview")).to_contain_text("Found '<'")
    expect(page.locator("#files a")).to_have_count(0)
    page.locator("#program").fill(first.replace("2", "3"))
    expect(page.locator("svg .chosen rect")).to_have_attribute("x", str(SHIPS[2][0]))
    assert mask_is(page, [SHIPS[2]])
    assert download(page, "GeoJSON") == "Old Port-the-second-ship-from-the-left-objects.geojson"
    assert load(download(page, "GeoJSON"))["features"][0]["properties"]["area_m2"] == 150
    expect(page.locator("#objects td").nth(3)).to_have_text("150 m²")
    page.locator("#program").fill('select("bridge")')
    expect(page.locator("#preview")).to_contain_text("search for “bridge”")
    page.locator("#apply").click()
    answered(page, "Found one bridge")
    page.locator("#program").fill(first)
    answered(page, "Found one ship")
    assert mask_is(page, [SHIPS[1]])


def test_corrections_change_the_count_and_outlast_a_restart(page, served, models, tmp_path):
    missed, stern, pixels = [40, 130, 70, 150], [60, 40, 70, 60], port_picture()
    pixels[mask_of([missed, stern])] = COLOURS["harbor"]
    Image.fromarray(pixels).save(tmp_path / "port.png")
    page.goto(served.start())
    drop(page, tmp_path / "port.png")
    ask(page, "how many ships are there?", "3")
    looks = models["detector"].looks
    page.get_by_text("Drop an object").click()
    click_at(page, 150, 155)
    answered(page, "2", 1)
    page.get_by_text("Add one").click()
    click_at(page, 50, 140)
    answered(page, "3", 2)
    page.get_by_text("Fix an outline").click()
    click_at(page, 40, 50)
    click_at(page, 65, 50)
    answered(page, "3", 3)
    assert mask_is(page, [SHIPS[0], stern, SHIPS[2], missed])
    click_at(page, 65, 50)
    answered(page, "3", 4)
    assert mask_is(page, [SHIPS[0], SHIPS[2], missed])
    page.locator("#undo").click()
    answered(page, "3", 3)

    page.goto(served.start())
    page.get_by_role("link", name="how many ships are there?").click()
    answered(page, "3", 3)
    page.reload()
    page.locator("#objects tr", has_text="0.90").get_by_text("Drop").click()
    answered(page, "2", 4)
    assert mask_is(page, [SHIPS[0], stern, missed])
    assert models["detector"].looks == looks
    with page.expect_popup() as trace:
        page.get_by_text("See why").click()
    expect(trace.value.locator("[data-kind=correct]")).to_have_text([re.compile("verdicts"), re.compile("Drop")])
    page.get_by_label("Delete port.png").click()
    page.get_by_text("Delete for good").click()
    expect(page.locator("#work")).to_have_text("")
    assert not list(served.folder.glob("*/*"))


def test_the_slider_lets_doubtful_finds_in_and_out(page, app, models, port):
    score_by_left_edge(models["detector"], {20: 0.9, 120: 0.6, 240: 0.05})
    page.goto(app)
    drop(page, port)
    ask(page, "all ships", "Found 2 ships")
    for score, headline, boxes in (("0.7", "Found one ship", SHIPS[:1]), ("0.05", "Found 3 ships", SHIPS)):
        page.locator("#sure").fill(score)
        answered(page, headline, 1)
        assert mask_is(page, boxes)


def test_a_new_image_starts_afresh_and_its_scale_is_asked_for_in_plain_words(page, app, port, tmp_path):
    page.goto(app)
    drop(page, port)
    ask(page, "how large is the bridge?")
    expect(page.locator("#message")).to_contain_text('give "Scale", in metres a pixel')
    for scale, area in (("2", "6,400 m²"), ("0.5", "400 m²")):
        page.locator("#gsd").fill(scale)
        page.keyboard.press("Enter")
        answered(page, area)
    expect(page.locator("#label")).to_have_value("bridge")
    page.get_by_label("Zoom in").click()
    page.locator("#draw").click()
    drop(page, port.rename(tmp_path / "other.png"))
    assert view_of(page) == [0, 0, 320, 200]
    expect(page.locator("#draw")).to_have_attribute("aria-pressed", "false")
    expect(page.locator("#label")).to_have_value("")
    expect(page.locator("#answer")).to_be_hidden()
    page.go_back()
    answered(page, "400 m²")


def test_nothing_but_cancel_abandons_a_running_query(page, app, held, port):
    page.goto(app)
    drop(page, port)
    page.locator("#text").fill("the leftmost ship")
    page.locator("#find").dblclick()
    expect(page.locator("#cancel")).to_be_visible()
    (query,) = send(app, "/api/queries")[1]
    page.locator("#file").set_input_files({"name": "x.png", "mimeType": "image/png", "buffer": b"no picture"})
    expect(page.locator("#message")).to_contain_text("x.png")
    others = [send(app, "/api/queries", {"image": query["image"], "text": "the bridge"})[1] for _ in range(2)]
    ask(page, "the bridge")
    expect(page.locator("#message")).to_contain_text("queue is full")
    for other in others:
        assert send(app, f"/api/queries/{other['id']}/cancel", {})[1]["state"] == "cancelled"
    page.route(f"**/queries/{query['id']}", lambda route: route.abort("connectionreset"), times=1)
    expect(page.locator("#progress")).to_contain_text("Trying again")
    held.set()
    answered(page, "Found one ship")
    assert mask_is(page, [SHIPS[0]])


def test_a_model_server_that_fails_or_stalls_leaves_the_app_working(page, served, server, port):
    settings = {"chat": {"retries": 0, "capable": True}}
    page.goto(served.start(vlm="m", base_url=server.url, config=settings))
    drop(page, port)
    server.replies = [(503, {}, {"error": {"message": "RuntimeError('boom')"}})]
    ask(page, "the ship")
    expect(page.locator("#message")).to_contain_text(f"The server at {server.url}")
    expect(page.locator("#message")).not_to_contain_text(re.compile("boom|--"))
    server.replies, asked = ["hang", said("yes")], len(server.requests)
    ask(page, "the ship")
    expect(page.locator("#progress")).to_contain_text("Waiting for m")
    wait_for(lambda: len(server.requests) > asked)
    page.locator("#cancel").click()
    expect(page.locator("#message")).to_have_text("Cancelled.")
    ask(page, "how many ships are there?")
    expect(page.locator("#verdict b").first).to_have_text("3", timeout=15_000)  # The stalled reply takes 30 s.


def test_a_world_file_a_layer_and_zones_come_with_an_image(page, app, port):
    def layer(name, **shapes):
        on_map = (shapely.affinity.affine_transform(shape, UTM["transform"].to_shapely()) for shape in shapes.values())
        columns = {"field_data": [np.array(list(shapes), object)], "fields": ["plot"], "crs": UTM["crs"]}
        raw.write(name, shapely.to_wkb(list(on_map)), geometry_type="Unknown", **columns)
        return sorted(Path().glob(f"{Path(name).stem}.*"))

    Path("any.pgw").write_text("0.5\r\n0\r\n0\r\n-0.5\r\n500000.25\r\n4999999.75\r\n")
    Path("any.prj").write_text(rasterio.CRS.from_string(UTM["crs"]).to_wkt())
    page.goto(app)
    drop(page, port, Path("any.pgw"), Path("any.prj"), *layer("roads.shp", r=shapely.LineString([(0, 0), (200, 200)])))
    expect(page.locator("#about")).to_contain_text("georeferenced")
    expect(page.locator("#layers")).to_contain_text("roads.shp")
    ask(page, "how many ships are within 10 m of the road?", "2")
    page.locator("#objects").get_by_text("Drop").first.click()
    answered(page, "1", 1)
    page.locator("#undo").click()
    answered(page, "2")
    page.locator("#zones-file").set_input_files(
        layer("z.gpkg", W=shapely.box(0, 0, 200, 200), E=shapely.box(200, 0, 320, 200))
    )
    expect(page.locator("#zones td")).to_have_text(["W", "2", "E", "0"])
    assert "W,2,count" in Path(download(page, "Zones' table")).read_text()
    page.get_by_label("Remove z.gpkg").click()
    expect(page.locator("#zones td")).to_have_count(0)


def test_a_large_scene_is_sharp_when_zoomed(page, app, models):
    models["detector"] = ColourDetector(tile=8192)
    page.goto(app)
    drop(page, save_tiff("long.tif", draw((6000, 300), {"ship": [[5000, 100, 5012, 106]]}), compress="deflate"))
    ask(page, "the ship", "Found one ship")
    page.locator("#objects td").first.click()
    piece = page.locator("svg .sharp image")
    expect(piece).to_have_count(1)
    left, top, width, height = (int(piece.get_attribute(name)) for name in ("x", "y", "width", "height"))
    with open("piece.jpg", "wb") as file:
        file.write(send(app, f"/{piece.get_attribute('href')}")[1])
    bright = np.array(Image.open("piece.jpg"))[..., 0] > 140
    assert (bright == mask_of([[5000 - left, 100 - top, 5012 - left, 106 - top]], (width, height))).all()


@pytest.mark.models
def test_a_drawn_box_becomes_an_example(page, models, request):
    from tests.models.test_real import box_of, truths

    del models["segmenter"]
    courts = truths("tennis court")
    page.goto(request.getfixturevalue("served").start())
    drop(page, ROOT / "examples/drawn_park.tif")
    page.locator("#label").fill("thingamajig")
    page.locator("#draw").click()
    drag_over(page, np.array(box_of(courts[0])).tolist())
    expect(page.locator("#verdict")).to_contain_text(f"Found {len(courts)} thingamajigs", timeout=240_000)
