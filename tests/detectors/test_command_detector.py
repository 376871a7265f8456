import gc
import shlex
import sys
import time
from types import SimpleNamespace

import psutil
import pytest

import deixis
from deixis.api import engines
from deixis.detectors.external import command
from deixis.detectors.external.command_process import CommandProcess, split_command
from measurements.scripted import draw
from tests.helpers import SHIPS, boxes_of, load, save_lines

PROLOGUE = """
import json, sys, time
from PIL import Image
(request,) = json.load(open(sys.argv[2]))["requests"]
width, height = Image.open(request["image_path"]).size
def answer(**fields):
    response = {"image_w": width, "image_h": height, "error": None, "detections": []} | fields
    json.dump({"version": 1, "responses": [response]}, open(sys.argv[4], "w"))
"""


@pytest.fixture
def with_script(models, port, tmp_path):
    del models["detector"]

    def run(body, image=port, timeout=60):
        if not (script := tmp_path / "my detector.py").exists():
            script.write_text(PROLOGUE + body)
        (tmp_path / "s.toml").write_text(f"[detection]\ncommand_timeout = {timeout}")
        named = "command:" + shlex.join([sys.executable, "my detector.py"])
        return deixis.segment(image, "all ships", detector=named, config="s.toml")

    return run


def test_only_the_requested_labels_are_taken(with_script):
    found = [{"bbox_xyxy": SHIPS[0], "score": 0.8, "label": "Ship"}, {"bbox_xyxy": SHIPS[1], "score": 1, "label": "x"}]
    assert boxes_of(with_script(f"assert request['prompts'] == ['ship']; answer(detections={found})")) == [SHIPS[0]]


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("sys.exit('out of memory')", "status 1: out of memory"),
        ("answer(error='no weights', image_w=0, image_h=0)", "reported: no weights"),
        ("pass", "no usable response"),
        ("time.sleep(60)", "no answer in 2 s"),
    ],
)
def test_its_failure_is_an_error_and_not_an_empty_answer(with_script, body, cause):
    with pytest.raises(deixis.ModelError, match=cause):
        with_script(body, timeout=2 if "sleep" in body else 60)


def test_an_interrupted_search_resumes_days_later_at_the_tile_that_failed(with_script, monkeypatch, tmp_path):
    monkeypatch.setattr(command, "_LARGEST_SIDE", 200)
    body = """
print(end="x", file=open("calls", "a"), flush=True)
assert open("calls").read() != "xxx"
answer(detections=[{"bbox_xyxy": [50, 50, 60, 60], "score": 0.9, "label": "ship"}])"""
    image = draw((560, 200), {"ship": [[10, 10, 20, 20], [280, 30, 290, 40]]})
    with pytest.raises(deixis.ModelError):
        with_script(body, image)
    engines.loaded.cache_clear()
    days, now = 3, time.time
    monkeypatch.setattr(command, "time", SimpleNamespace(time=lambda: now() + days * 86400))
    assert len(with_script(body, image).objects) == 4
    assert (tmp_path / "calls").read_text() == "xxx" + "xx"  # Then only the third tile, and the overview.
    for days, asked in ((3.5, 5), (5, 9)):  # noqa: B007  A finished search is kept for a day.
        engines.loaded.cache_clear()
        with_script(body, image)
        assert len((tmp_path / "calls").read_text()) == asked


STAYING = """
import json, os, sys
paths = {"requests": sys.argv[2], "responses": sys.argv[4]}
while paths:
    print(os.getpid(), file=open("served", "a"), flush=True)
    found = [{"bbox_xyxy": [20, 40, 60, 60], "score": 0.9, "label": "ship"}]
    with open(paths["responses"], "w") as file:
        json.dump({"keep_alive": True, "responses": [{"image_w": 320, "image_h": 200, "detections": found}]}, file)
    paths = json.loads(sys.stdin.readline() or "null")
"""


def test_a_command_that_offers_to_stay_is_started_once_in_a_run(deixis_cli, models, port, tmp_path):
    del models["detector"]
    (tmp_path / "stay.py").write_text(STAYING)
    save_lines("q.jsonl", [{"image": "port.png", "text": "all ships"}] * 3)
    named = "command:" + shlex.join([sys.executable, "stay.py"])
    assert deixis_cli("batch", "q.jsonl", "--detector", named, "--out", "out").status == 0
    assert load("out/3/result.json")["objects"][0]["xyxy"] == SHIPS[0]
    served = (tmp_path / "served").read_text().split()
    assert (len(served) >= 3, len(set(served))) == (True, 1)
    gc.collect()
    assert not psutil.pid_exists(int(served[0]))


def test_a_command_that_died_between_requests_is_started_again(tmp_path):
    (tmp_path / "stay.py").write_text(STAYING)
    process = CommandProcess([sys.executable, "stay.py"], 60)
    process.exchange(tmp_path / "requests", tmp_path / "first")
    process._process.kill()
    process._process.wait()
    process.exchange(tmp_path / "requests", tmp_path / "second")
    assert load("second") == load("first")


def test_a_quoted_windows_path_loses_only_its_quotes():
    words = split_command(r""""C:\Program Files\env\python.exe" D:\O'Neil\detect.py""", windows=True)
    assert words == [r"C:\Program Files\env\python.exe", r"D:\O'Neil\detect.py"]
