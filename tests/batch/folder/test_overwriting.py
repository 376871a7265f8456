"""A run never replaces or deletes a file that Deixis did not write."""

import os
import shutil
from pathlib import Path

import pytest

from tests.batch.tiles import BATCH, save_shapes, save_tiles
from tests.helpers import ROOT, save_lines

pytestmark = pytest.mark.usefixtures("models")


def mine(name):
    (path := Path("out", name)).parent.mkdir(parents=True, exist_ok=True)
    path.write_text("mine")
    return path


@pytest.mark.parametrize(
    "name",
    "answers.csv objects.gpkg objects.qml zones.gpkg summary.json samples.jsonl run.json run.html map.html "
    "records/west.json west/mask.tif west/answers.csv".split(),
)
def test_a_file_of_the_users_stops_a_batch_before_any_work(deixis_cli, models, name):
    save_tiles(west=(0, 160))
    save_shapes("zones.gpkg", [(0, 0, 100, 100)], name=["a"])
    path = mine(name)
    run = deixis_cli(*BATCH, "--zones", "zones.gpkg")
    assert (run.status, str(path) in run.error, path.read_text(), models["detector"].looks) == (2, True, "mine", 0)


def test_files_that_a_batch_would_not_write_are_left_alone(deixis_cli):
    paths = [mine(name) for name in ("zones.gpkg", "settings.toml", "report.md", "records/x.json", "west/answers.csv")]
    for right in (160, 170):
        save_tiles(west=(0, right))
        assert deixis_cli(*BATCH).status == 0
    assert "report.md" in deixis_cli("report", "out").error
    assert {path.read_text() for path in paths} == {"mine"}


@pytest.mark.parametrize("name", ["answers.csv", "west/objects.geojson"])
def test_a_result_that_was_edited_is_the_users(deixis_cli, name):
    save_tiles(west=(0, 160))
    deixis_cli(*BATCH)
    path = mine(name)
    save_tiles(west=(0, 170))
    assert (deixis_cli(*BATCH).status, path.read_text()) == (2, "mine")
    path.unlink()
    assert deixis_cli(*BATCH).status == 0


@pytest.mark.parametrize("name", ["answers.csv", "west/mask.tif"])
def test_a_merge_spares_them_too(deixis_cli, name):
    save_tiles(west=(0, 160))
    deixis_cli(*BATCH, "--out", "shard")
    path = mine(name)
    assert (deixis_cli("merge", "shard", "--out", "out").status, path.read_text()) == (2, "mine")


def test_an_eval_of_selection_replaces_only_its_own_summary(deixis_cli):
    case = {
        "id": 1,
        "text": "the ship",
        "size": [9, 9],
        "boxes": [{"xyxy": [1, 1, 4, 4], "label": "ship"}],
        "target": 0,
    }
    command = ("eval", "selection", "--root", save_lines("s.jsonl", [case]), "--out", "out")
    assert deixis_cli(*command).status == deixis_cli(*command).status == 0
    path = mine("summary.json")
    assert (deixis_cli(*command).status, path.read_text()) == (2, "mine")


def test_a_table_that_was_edited_in_an_earlier_releases_run_is_the_users(deixis_cli):
    shutil.copytree(ROOT / "tests/formats/534c848/batch", "out", copy_function=shutil.copyfile)
    later = os.stat("out/summary.json").st_mtime + 3600
    os.utime("out/answers.csv", (later, later))
    assert "out/answers.csv" in deixis_cli("merge", "out", "--out", "out").error
