import os
import subprocess
import sys
import tomllib

import numpy as np
import pytest
from PIL import Image

import deixis
from tests.helpers import ROOT, SHIPS, boxes_of, load, mask_of, port_picture

pytestmark = pytest.mark.usefixtures("models")
SECOND = "the second ship from the left"


def test_a_query_writes_its_folder_and_prints_its_result(deixis_cli, port, tmp_path):
    run = deixis_cli("--image", port, "--text", SECOND, "--out", "out", "--json")
    assert run.status == 0
    assert run.json == load("out/result.json")
    assert (run.json["status"], run.json["rung"], run.json["format_version"]) == ("found", "program", 1)
    assert run.json["program"] == 'nth(select("ship"), 2, left)'
    assert (np.array(Image.open("out/mask.png")) == mask_of([SHIPS[1]]) * 255).all()
    assert Image.open("out/overlay.png").size == (320, 200)
    trace = load("out/trace.json")
    assert [step["kind"] for step in trace["steps"]] == [
        "compile",
        "detect",
        "execute",
        "rung",
        "segment",
    ]
    assert all((tmp_path / "out" / step["image"]).exists() for step in trace["steps"] if step["image"])
    assert "compile" in run.err
    assert "chose #" in deixis_cli("trace", "out").out


def test_saved_settings_give_the_same_run_again(deixis_cli, port, tmp_path):
    (tmp_path / "mine.toml").write_bytes(b"\xef\xbb\xbf[agent]\r\nsteps = 25\r\n")
    deixis_cli("--image", port, "--text", SECOND, "--out", "a", "--config", "mine.toml")
    deixis_cli("--image", port, "--text", SECOND, "--out", "b", "--config", "a/settings.toml")
    assert tomllib.loads((tmp_path / "b/settings.toml").read_text())["agent"]["steps"] == 25


def test_nothing_found_is_an_empty_mask_and_status_zero(deixis_cli, port, models):
    run = deixis_cli("--image", port, "--text", "the airplane", "--out", "out", "--json")
    assert (run.status, run.json["status"], run.json["rung"]) == (0, "not_found", "none")
    assert not np.array(Image.open("out/mask.png")).any()
    assert models["segmenter"].encodings == 0


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"--image": "missing.png"}, "Cannot read the image"),
        ({"--image": "empty.png"}, "is empty"),
        ({"--image": "cut.png"}, "cut short"),
        ({"--image": "words.png"}, "not an image"),
        ({"--image": "."}, "Cannot read the image"),
        ({"--text": " "}, "phrase is empty"),
        ({"--text": "ship " * 500}, "shorten"),
        ({"--text": "how large is the ship?"}, "--gsd"),
        ({"--program": "nth(ship"}, "close every bracket"),
        ({"--boxes": "words.png"}, "no format of objects"),
        ({"--boxes": "missing.json"}, "Cannot read"),
        ({"--out": "words.png/under"}, "Cannot write"),
        ({"--config": "words.png"}, "not valid TOML"),
        ({"--config": "typo.toml"}, "agent.acept"),
        ({"--policy": "clever"}, "policy"),
        ({"--bands": "1,2,9"}, "--bands"),
        ({"--gsd": "-1"}, "gsd"),
        ({"--bbox": "900,900,950,950"}, "misses the image"),
        ({"--legend": "1=water"}, "needs --land-cover"),
        ({"--land-cover": "gone.tif"}, "no such file"),
        ({"--base-url": "http://127.0.0.1:1/v1"}, "needs --vlm"),
        ({"--column": "n=how many ships?"}, "--column takes the place of --text"),
        ({"--frobnicate": "1"}, "No such option"),
    ],
    ids=str,
)
def test_bad_input_gets_one_line_and_status_two(deixis_cli, port, tmp_path, options, cause):
    (tmp_path / "empty.png").touch()
    (tmp_path / "cut.png").write_bytes(port.read_bytes()[:200])
    (tmp_path / "words.png").write_text("only words")
    (tmp_path / "typo.toml").write_text("[agent]\nacept = 1")
    run = deixis_cli(*(part for pair in ({"--image": port, "--text": SECOND} | options).items() for part in pair))
    assert run.status == 2
    assert run.error.startswith("error: ")
    assert cause in run.error
    assert "Traceback" not in run.err


def test_a_model_that_cannot_be_loaded_is_status_one_and_leaves_a_trace(deixis_cli, port, models, tmp_path):
    del models["detector"]
    (tmp_path / "hollow").mkdir()
    run = deixis_cli("--image", port, "--text", SECOND, "--detector", "hollow", "--out", "out")
    assert run.status == 1
    assert "Cannot load the model hollow" in run.error
    assert [step["kind"] for step in load("out/trace.json")["steps"]] == ["compile", "error"]
    assert not (tmp_path / "out/result.json").exists()


@pytest.mark.parametrize("form", [np.asarray, Image.fromarray])
def test_python_takes_arrays_and_pil_images(form, tmp_path):
    result = deixis.segment(form(port_picture()), "the <b>bold</b> largest ship")
    assert boxes_of(result) == [SHIPS[1]]
    assert (result.mask == mask_of([SHIPS[1]])).all()
    assert "<img" in result._repr_html_()
    assert "nth(" in result._repr_html_()
    assert not (tmp_path / "runs").exists()


def test_a_trace_from_a_later_format_asks_for_an_upgrade(deixis_cli, tmp_path):
    (tmp_path / "trace.json").write_text('{"format_version": 99}')
    assert "upgrade" in deixis_cli("trace", ".").error


def test_import_help_and_trace_do_not_load_torch(port):
    deixis.segment(port, SECOND).save("out")
    code = """if True:
        import sys, deixis, deixis.cli
        assert deixis.cli.run(["--help"]) == deixis.cli.run(["trace", "out"]) == 0
        assert deixis.select("the boat", [{"label": "ship", "xyxy": [0, 0, 1, 1]}], (9, 9)) == [0]
        sys.exit("torch" in sys.modules)"""
    done = subprocess.run([sys.executable, "-c", code], env=os.environ | {"PYTHONPATH": str(ROOT)}, capture_output=True)
    assert done.returncode == 0, done.stderr
