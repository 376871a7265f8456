"""Each numbered folder here is a run as that format version stored it. Add folders; never change one."""

import shutil
from pathlib import Path

import pytest

from deixis.benchmarks.records import RunFolder, deciding
from deixis.config import load_config, without_retired
from deixis.trace.stored import FORMAT_VERSION, Answer, read_stored
from tests.helpers import load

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


@pytest.mark.parametrize("version", VERSIONS)
def test_a_stored_run_resumes_although_defaults_have_changed(version):
    stored = RunFolder(folder := Path(__file__).with_name(str(version))).run()

    def under(**changes):
        config = load_config(
            folder / "settings.toml", selection=without_retired(stored.settings)[0]["selection"] | changes
        )
        return stored.model_copy(update={"settings": deciding(config)})

    assert stored.difference(under()) is None
    assert stored.difference(under(seed=1)) == "selection.seed = 0, not 1"


def test_retired_settings_load_with_a_warning(caplog):
    assert load_config(Path(__file__).with_name("1") / "settings.toml").gsd == 1
    assert "are retired, and they were ignored" in caplog.text
