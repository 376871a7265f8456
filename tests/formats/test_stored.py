"""Each folder here is what a release stored: `1` is the first one's. Add folders; never change one."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from deixis.config import load_config, without_retired
from deixis.trace.stored import FORMAT_VERSION, Answer, read_stored
from tests.helpers import load, mask_of, save_lines, save_mask

VERSIONS = range(1, FORMAT_VERSION + 1)


def holds(whole, part):
    if isinstance(part, dict):
        return all(name in whole and holds(whole[name], value) for name, value in part.items())
    return all(holds(*pair) for pair in zip(whole, part, strict=True)) if isinstance(part, list) else whole == part


def files_in(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("version", VERSIONS)
def test_what_a_release_stored_opens_whole(deixis_cli, version):
    run = Path(shutil.copytree(Path(__file__).with_name(str(version)), "run"))
    assert holds(deixis_cli("trace", run / "a", "--json").json, load(run / "a/trace.json"))
    assert holds(read_stored(run / "a/result.json", Answer).model_dump(mode="json"), load(run / "a/result.json"))
    kept = without_retired(load(run / "a/trace.json")["config"])[0]
    assert holds(load_config(run / "settings.toml").model_dump(mode="json"), kept)
    assert deixis_cli("report", run, "--json").json["miou"] == 100


@pytest.fixture
def first_run(tmp_path):
    """The first release's run, with files that its record fits, and the command that goes on with it."""
    stored = load(Path(__file__).with_name("1") / "records/a.json")
    lakes = mask_of([[1, 1, 5, 5], [10, 2, 18, 9]], (20, 12))
    for name in "ab":
        save_mask(tmp_path / f"images/{name}.png", lakes)
        Image.fromarray(lakes.astype(np.uint8)).save(f"images/{name}.png")
        save_mask(tmp_path / f"{name}.png", mask_of([[10, 2, 18, 9]], (20, 12)))
    rows = [{"id": id, "image": f"images/{id}.png", "text": stored["text"], "mask": f"{id}.png"} for id in "ab"]
    save_lines("q.jsonl", rows)
    shutil.copytree(Path(__file__).with_name("1"), "run", copy_function=shutil.copyfile)
    return ["eval", "queries", "--root", "q.jsonl", "--land-cover", "images", "--legend", "1=lake", "--out", "run"]


@pytest.mark.parametrize("settings", [["--gsd", "1"], ["--config", "run/settings.toml"]])
def test_a_first_release_run_is_answered_anew_and_kept_whole(deixis_cli, first_run, settings):
    stored = files_in(Path("run"))
    run = deixis_cli(*first_run, *settings, "--json")
    assert (run.json["n"], run.json["miou"], list(run.json["defaults"].values())) == (2, 100, [2])
    assert files_in(Path("run/records/earlier/0.1.0")) == stored


def test_a_first_release_run_refuses_other_choices(deixis_cli, first_run):
    assert "gsd = 1.0, not None" in deixis_cli(*first_run).error
    Path("s.toml").write_text("[selection]\nseed = 1")
    assert "selection.seed = 0, not 1" in deixis_cli(*first_run, "--gsd", "1", "--config", "s.toml").error


def test_retired_settings_load_with_a_warning(caplog):
    assert load_config(Path(__file__).with_name("1") / "settings.toml").gsd == 1
    assert "are retired, and they were ignored" in caplog.text
