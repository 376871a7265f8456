"""`batch FOLDER --text`: which files it takes, and how it resumes."""

import os
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from rasterio import Affine

from deixis.agent.options import Setup
from deixis.batch.folder.inputs import Inputs
from deixis.batch.samples import Sample
from measurements.scripted import draw
from tests.batch.tiles import BATCH, SHIPS, answers, layer, save_shapes, save_tiles
from tests.helpers import UTM, save_tiff

pytestmark = pytest.mark.usefixtures("models")


def test_a_folder_gives_a_row_for_each_image_and_resumes(deixis_cli, models):
    save_tiles(west=(0, 160))
    Path("tiles/notes.txt").write_text("flown in May")
    Path("tiles/west.tif.aux.xml").write_text("<PAMDataset/>")
    Path("tiles/broken.TIF").write_text("no image")
    run = deixis_cli(*BATCH)
    assert (run.status, "were skipped: notes.txt." in run.err) == (2, True)
    broken, west = answers()
    assert list(west) == ["id", "image", "text", "status", "answer", "unit", "confidence", "warnings"]
    assert (west["id"], west["status"], west["answer"], broken["status"]) == ("west", "found", "3", "error")
    assert "broken.TIF" in broken["warnings"]
    Path("tiles/broken.TIF").unlink()
    save_tiles(east=(160, 320))
    looks = models["detector"].looks
    assert deixis_cli(*BATCH).status == 0
    assert ([row["id"] for row in answers()], len(layer()["id"])) == (["east", "west"], 5)
    assert models["detector"].looks == looks + 1
    assert "--text" in deixis_cli("batch", "tiles", "--text", "all bridges", "--out", "out").error


def test_a_folder_needs_a_text_and_images(deixis_cli):
    save_tiles(a=(0, 160))
    assert "--text" in deixis_cli("batch", "tiles").error
    assert "such as tiles" in deixis_cli("batch", ".", "--text", "all ships").error


def test_the_tile_that_holds_the_examples_is_an_input_of_every_other():
    save_tiles(west=(0, 160), east=(160, 320))
    save_shapes("ships.gpkg", SHIPS[:1], label=["ship"])
    setup = replace(Setup.of(examples="ships.gpkg"), images=(Path("tiles/east.tif"), Path("tiles/west.tif")))

    def fingerprint():
        return Inputs(setup, setup.engine().example_images()).fingerprint(Sample("east", setup.images[0], "all ships"))

    before = fingerprint()
    save_tiff("tiles/west.tif", draw((160, 200), {"bridge": SHIPS[:1]}))
    assert fingerprint() != before


@pytest.mark.skipif(sys.platform != "linux", reason="needs a file system that tells letter case, and takes any bytes")
def test_names_that_differ_only_in_case_or_are_not_utf8_are_all_answered(deixis_cli):
    names = {b"A.tif": "A.tif", b"a.tif": "a.tif+2", b"caf\xe8.tif": "caf\\xe8", b"caf\xe9.tif": "caf\\xe9"}
    Path("tiles").mkdir()
    for number, name in enumerate(names):
        place = UTM["transform"] @ Affine.translation(1000 * number, 0)
        save_tiff("new.tif", draw((320, 200), {"ship": SHIPS[:number]}), transform=place)
        os.rename(b"new.tif", b"tiles/" + name)
    for _ in range(2):
        run = deixis_cli(*BATCH, "--traces", "all")
        assert (run.status, "has changed" in run.err) == (0, False), run.err
        assert [(row["id"], int(row["answer"])) for row in answers()] == list(
            zip(names.values(), range(len(names)), strict=True)
        )
    assert len(layer()["id"]) == sum(range(len(names)))
