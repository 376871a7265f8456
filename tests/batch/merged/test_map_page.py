"""One map of all a batch's images."""

from pathlib import Path

import pytest
from playwright.sync_api import expect

import deixis
from tests.batch.tiles import BATCH, SHIPS, save_shapes, save_tiles
from tests.driving import TRAP, pages_of

pytestmark = pytest.mark.browser


def test_zones_of_all_tiles_are_one_map_that_prints_on_two_pages(page, deixis_cli, models, tmp_path):
    save_tiles(west=(0, 200), east=(120, 320))
    strips = [(3.2 * at, 0, 3.2 * (at + 1), 200) for at in range(100)]
    save_shapes("zones.gpkg", strips, name=[TRAP, *map(str, range(99))], parcel=[2**60 + 1] * 100)
    assert deixis_cli("batch", tmp_path / "tiles", *BATCH[2:], "--zones", tmp_path / "zones.gpkg").status == 0
    page.goto((tmp_path / "out/run.html").as_uri())
    page.get_by_text("on one map").click()
    expect(page.locator("#verdict")).to_contain_text("5, over 2 images.")
    expect(page.locator("#reading")).to_contain_text("The number of ships.")
    expect(page.locator("#zones tbody tr", has_text="script")).to_contain_text(f"{TRAP}0{2**60 + 1}")
    expect(page.locator("#objects h2")).to_have_text(f"{len(SHIPS)} objects")
    expect(page.locator("#key")).to_contain_text("answer:01")
    expect(page.locator(".scale-bar, .north")).to_have_count(2)
    assert str(tmp_path) not in Path("out/map.html").read_text(encoding="utf-8")
    assert pages_of(page) <= 2


def test_without_zones_each_image_is_shaded_and_what_is_missing_is_said(page, models, tmp_path):
    save_tiles(west=(0, 160), east=(160, 320))
    Path("tiles/broken.tif").write_text("no image")
    save_shapes("aoi.gpkg", [(10, 10, 300, 100)])
    deixis.run_batch("tiles", "how many ships are there?", out="out", aoi="aoi.gpkg", traces="none")
    page.goto((tmp_path / "out/map.html").as_uri())
    expect(page.locator("#zones h2")).to_have_text("2 images")
    expect(page.locator("#zones td:nth-child(2)")).to_have_text(["2", "1"])
    expect(page.locator("#verdict")).to_contain_text("not on the map: broken")
    expect(page.locator("#key")).to_contain_text("area of interest")
