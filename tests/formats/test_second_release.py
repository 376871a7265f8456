"""`534c848` holds a query with zones, a batch and an eval as that release wrote them, beside their inputs."""

import json
import shutil
from pathlib import Path

import pytest

from deixis.batch.folder.records import RunFolder
from deixis.config import load_config
from deixis.trace.stored import Answer, read_stored
from tests.batch.tiles import layer
from tests.formats.test_stored import files_in, holds
from tests.helpers import load

ASKED = ("--text", "how many ships are there?", "--layer", "ship=ships.geojson", "--zones", "zones.geojson")


@pytest.fixture(autouse=True)
def stored(scratch, models):
    shutil.copytree(Path(__file__).with_name("534c848"), ".", copy_function=shutil.copyfile, dirs_exist_ok=True)


def test_a_query_with_zones_opens_whole(deixis_cli):
    assert holds(deixis_cli("trace", "query", "--json").json, load("query/trace.json"))
    assert holds(read_stored(Path("query/result.json"), Answer).model_dump(mode="json"), load("query/result.json"))
    assert deixis_cli("replay", "query", "--out", "again", "--json").json["answer"] == 2


def test_its_settings_keep_what_was_chosen():
    config = load_config(Path("query/settings.toml"))
    assert (config.always_answer, config.selection.seed) == (True, 3)


def test_its_folder_takes_a_new_answer(deixis_cli):
    assert deixis_cli("--image", "tiles/east.tif", *ASKED, "--out", "query").status == 0
    assert sorted(layer("query")["name"]) == ["Bea", "Cy"]


@pytest.mark.parametrize("run", ["batch", "eval"])
def test_a_run_opens_whole(deixis_cli, run):
    summary, folder = load(f"{run}/summary.json"), RunFolder(Path(run))
    assert holds(folder.run().model_dump(mode="json"), load(f"{run}/run.json"))
    for line in Path(run, "samples.jsonl").read_text().splitlines():
        assert holds(folder.record((record := json.loads(line))["id"]).model_dump(mode="json"), record)
    assert holds(deixis_cli("report", run, "--json").json, summary)


def test_its_batch_is_merged_into_the_same_layers(deixis_cli):
    assert deixis_cli("merge", "batch", "--out", "whole").status == 0
    assert sorted(layer("whole")["name"]) == ["Ada", "Bea", "Cy"]
    assert sorted(layer("whole", "zones")["answer"]) == sorted(layer("batch", "zones")["answer"]) == [1, 2]


def test_its_batch_is_answered_anew_and_kept_whole(deixis_cli):
    before = files_in(Path("batch"))
    assert deixis_cli("batch", "tiles", *ASKED, "--traces", "none", "--out", "batch").status == 0
    assert files_in(Path("batch/records/earlier/0.1.0")) == before
    assert load("batch/run.json")["versions"]["deixis"] != "0.1.0"
    assert len(layer("batch")["id"]) == 3


def test_a_run_that_it_resumed_under_other_defaults_still_says_so(deixis_cli):
    Path("eval/records/left.json").write_text(json.dumps(load("eval/records/left.json") | {"defaults": "0123abcd"}))
    assert "1 of the records were made under earlier defaults" in deixis_cli("report", "eval").err
