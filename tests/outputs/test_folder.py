"""A query replaces only what Deixis is known to have written in its folder."""

import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
import shapely

import deixis
from deixis.config import load_config
from deixis.outputs import folder, written
from tests.helpers import ROOT, load
from tests.imagery.layers import blank, save_layer

RELEASED = ROOT / "tests/formats/534c848"
NAMES = sorted(path.name for path in (RELEASED / "query").iterdir())
SECOND = "the second ship from the left"
pytestmark = pytest.mark.usefixtures("models")


def contents(path):
    return {file.name: file.read_bytes() if file.is_file() else None for file in Path(path).iterdir()}


def count_houses(*, zoned=True):
    layers = {"house": save_layer("houses.geojson", [shapely.box(2, 2, 8, 8), shapely.box(20, 4, 26, 12)])}
    zones = save_layer("parcels.geojson", [shapely.box(0, 0, 16, 24)]) if zoned else None
    return deixis.segment(blank(), "how many houses are there?", layers=layers, zones=zones, out="out")


@pytest.fixture
def released():
    return Path(shutil.copytree(RELEASED / "query", "out", copy_function=shutil.copyfile))


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("beside", ["nothing", "a release's result"])
def test_a_file_of_the_users_is_never_taken_for_ours(name, beside, request):
    out = request.getfixturevalue("released") if beside != "nothing" else Path("out")
    out.mkdir(exist_ok=True)
    (out / name).write_text('{"mine": true}')
    before = contents(out)
    with pytest.raises(deixis.InputError, match="would replace your file"):
        folder.check_replaceable(out, tables=True)
    assert name not in folder.written_in(out).names() and contents(out) == before


def test_a_releases_folder_is_replaced_and_its_settings_open(released):
    assert folder.written_in(released).names() == NAMES
    assert load_config(released / "settings.toml").cache_megabytes == 2048
    (released / "notes.txt").write_text("mine")
    count_houses(zoned=False)
    assert {"answers.csv", "zones.gpkg", "notes.txt"} & contents(released).keys() == {"notes.txt"}


def test_a_releases_file_that_was_edited_later_is_the_users(released):
    later = (released / "result.json").stat().st_mtime + 600
    os.utime(released / "objects.gpkg", (later, later))
    assert "objects.gpkg" not in folder.written_in(released).names()


def test_an_edited_result_is_kept_but_one_that_was_only_opened_is_replaced():
    count_houses()
    with closing(sqlite3.connect("out/objects.gpkg")) as opened:  # As QGIS does.
        opened.executescript("pragma journal_mode=wal; pragma journal_mode=delete")
    result = count_houses()
    with closing(sqlite3.connect("out/objects.gpkg")) as opened, opened:
        opened.execute("delete from objects where fid = 1")
    before = contents("out")
    with pytest.raises(deixis.InputError, match=r"objects\.gpkg, and it has changed since"):
        result.save("out")
    assert contents("out") == before


def test_the_users_table_stays_beside_a_result_that_has_none():
    count_houses()
    Path("out/answers.csv").write_text("mine")
    count_houses(zoned=False)
    assert Path("out/answers.csv").read_text() == "mine" and not Path("out/zones.gpkg").exists()


def test_the_list_cannot_lead_outside_its_folder(port):
    deixis.segment(port, SECOND, out="out")
    shutil.copy("out/mask.png", "mine.png")
    listing = folder.written_in(Path("out")).listing
    listing.write_text(listing.read_text() + listing.read_text().replace(" mask.png", " ../mine.png"))
    deixis.segment(port, SECOND, out="out")
    assert Path("mine.png").exists()


def test_a_failed_run_leaves_the_earlier_result_whole(deixis_cli, port):
    deixis_cli("--image", port, "--text", SECOND, "--out", "out")
    before = contents("out")
    assert deixis_cli("--image", "missing.png", "--text", SECOND, "--out", "out").status == 2
    assert contents("out") == before | {"failed": None}
    assert load("out/failed/trace.json")["steps"][-1]["kind"] == "error"


def test_a_save_that_fails_midway_is_undone(monkeypatch):
    folder.replace_files(Path("out"), {"result.json": b"1", "mask.png": b"1"})
    moves, replace = [], os.replace

    def failing(source, target):
        moves.append(target)
        if len(moves) == 4:
            raise OSError(28, "No space left on device")
        replace(source, target)

    monkeypatch.setattr(written.os, "replace", failing)
    with pytest.raises(deixis.InputError, match="No space left"):
        folder.replace_files(Path("out"), {"result.json": b"2", "mask.png": b"2"})
    assert contents("out").items() > {"result.json": b"1", "mask.png": b"1"}.items()
    assert folder.written_in(Path("out")).names() == ["mask.png", "result.json"]


@pytest.mark.parametrize("moves", range(6))
def test_after_a_kill_the_next_query_finds_one_whole_result_and_no_litter(monkeypatch, moves):
    out, done, replace = Path("out"), [], os.replace
    folder.replace_files(out, {"result.json": b"1", "mask.png": b"1"})

    def watched(source, target):
        if len(done) == moves:
            shutil.copytree(out, "killed")
        done.append(replace(source, target))

    with monkeypatch.context() as patch:
        patch.setattr(written.os, "replace", watched)
        folder.replace_files(out, {"result.json": b"2", "mask.png": b"2", "mask.tif": b"2"})
    assert list(Path("killed").glob(".deixis-*"))
    folder.check_replaceable(Path("killed"), tables=True)
    left = contents("killed")
    assert left["result.json"] == left["mask.png"] and None not in left.values()
    assert ("mask.tif" in left) == (left["result.json"] == b"2")


def test_results_never_replace_the_input(deixis_cli, port, tmp_path):
    port.rename(tmp_path / "overlay.png")
    assert "would replace your file" in deixis_cli("--image", "overlay.png", "--text", SECOND, "--out", ".").error
    (tmp_path / "overlay.png").rename(port)
    (tmp_path / "objects.geojson").write_text('{"features": []}')
    run = deixis_cli("--image", port, "--text", SECOND, "--boxes", "objects.geojson", "--out", ".")
    assert "would replace your file objects.geojson" in run.error
