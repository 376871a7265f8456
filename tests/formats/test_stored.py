"""Each numbered folder here is a run as that format version stored it. Add folders; never change one."""

import hashlib
import json
import os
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
    query = ["a.png", Path("images/a.png").stat().st_size, stored["text"], None, None, None]
    stored["fingerprint"] = hashlib.sha256(json.dumps(query).encode()).hexdigest()[:16]
    Path("run/records/a.json").write_text(json.dumps(stored))
    return ["eval", "queries", "--root", "q.jsonl", "--land-cover", "images", "--legend", "1=lake", "--out", "run"]


@pytest.mark.parametrize("settings", [["--gsd", "1"], ["--config", "run/settings.toml"]])
def test_a_first_release_run_resumes_and_says_that_its_defaults_were_others(deixis_cli, first_run, settings):
    kept = {name: Path("run", name).read_bytes() for name in ("records/a.json", "settings.toml")}
    run = deixis_cli(*first_run, *settings, "--json")
    assert (run.json["n"], run.json["miou"], sorted(run.json["defaults"].values())) == (2, 100, [1, 1])
    assert kept == {name: Path("run", name).read_bytes() for name in kept}
    assert "without noting the content" in run.err
    assert "1 of the records were made under earlier defaults" in deixis_cli("report", "run").err


def test_a_first_release_run_refuses_other_choices(deixis_cli, first_run):
    assert "gsd = 1.0, not None" in deixis_cli(*first_run).error
    Path("s.toml").write_text("[selection]\nseed = 1")
    assert "selection.seed = 0, not 1" in deixis_cli(*first_run, "--gsd", "1", "--config", "s.toml").error


def test_a_first_release_record_is_redone_if_its_image_is_newer(deixis_cli, first_run):
    os.utime("run/records/a.json", (1, 1))
    summary = deixis_cli(*first_run, "--gsd", "1", "--json").json
    assert (list(summary["defaults"].values()), summary["warnings"]) == ([2], [])


def test_retired_settings_load_with_a_warning(caplog):
    assert load_config(Path(__file__).with_name("1") / "settings.toml").gsd == 1
    assert "are retired, and they were ignored" in caplog.text
