"""Ray itself, with one node on loopback."""

import os
import secrets
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest

from measurements.scripted import draw
from tests.batch.runs import figures, many_lakes, recorded, start
from tests.helpers import ROOT, free_port, load, save_tiff, wait_for

FINDER = """
import json, os, sys
from PIL import Image
(request,) = json.load(open(sys.argv[2]))["requests"]
image = Image.open(request["image_path"])
print(os.environ["DEIXIS_CACHE"], file=open("calls", "a"), flush=True)
assert len(open("calls").readlines()) != 2, "the second call fails"
box = image.convert("L").point(lambda grey: 255 * (grey > 200)).getbbox()
found = [{"bbox_xyxy": box, "score": 0.9, "label": "ship"}] if box and image.height > 100 else []
answer = {"image_w": image.width, "image_h": image.height, "detections": found}
json.dump({"responses": [answer]}, open(sys.argv[4], "w"))
"""


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    # Without this file in the home folder, a head asks the cloud metadata addresses where it runs, reports off or not.
    ((home := tmp_path_factory.mktemp("home")) / "ray_bootstrap_config.yaml").write_text("{}")
    local = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "PYTHONPATH": str(ROOT)}
    local |= {"HOME": str(home), "RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": secrets.token_hex()}
    local["RAY_raylet_start_wait_time_s"] = "110"  # A busy machine needs more than the default.
    port, cache = free_port(), home / "cache"
    with tempfile.TemporaryDirectory() as short:  # Its sockets' paths are limited in length.
        options = ["--node-ip-address=127.0.0.1", f"--port={port}", "--num-cpus=1", "--num-gpus=0"]
        quiet = ["--disable-usage-stats", "--include-dashboard=false", "--object-store-memory=100000000"]
        command = [Path(sys.executable).with_name("ray"), "start", "--head", "--block", f"--temp-dir={short}"]
        env = os.environ | local | {"DEIXIS_CACHE": str(cache)}
        with subprocess.Popen([*command, *options, *quiet], env=env, stdout=subprocess.DEVNULL) as head:

            def family():
                return psutil.Process(head.pid).children(recursive=True)

            try:
                wait_for(lambda: Path(short, "ray_current_cluster").exists() or head.poll() is not None)
                yield SimpleNamespace(option=("--ray", f"127.0.0.1:{port}"), env=local, family=family, cache=cache)
            finally:
                for process in (*family(), head):
                    process.kill()


def test_a_lost_workers_samples_are_done_again(deixis_cli, cluster, tmp_path):
    run = many_lakes(tmp_path)
    deixis_cli(*run, "--out", "whole", "--traces", "none")
    with start(*run, "--out", "on_ray", *cluster.option, **cluster.env) as driver:
        wait_for(lambda: len(recorded("on_ray")) >= 5 or driver.poll() is not None)
        (worker,) = (child for child in cluster.family() if "ray::_SampleWorker" in " ".join(child.cmdline()))
        worker.kill()
        assert len(recorded("on_ray")) < 60
        assert driver.wait(180) == 0
    assert figures("on_ray") == figures("whole")


def test_a_scenes_tiles_are_spread_and_resume_when_the_node_has_forgotten_them(cluster):
    ships = [[100, 20, 160, 50], [5000, 60, 5060, 90], [9000, 10, 9060, 40]]
    save_tiff("scene.tif", draw((9500, 120), {"ship": ships}), compress="deflate")
    Path("finder.py").write_text(FINDER)
    detector = "command:" + shlex.join([sys.executable, "finder.py"])
    query = ("--image", "scene.tif", "--text", "all ships", "--detector", detector, "--no-outlines", "--out", "out")
    for status in (1, 0):
        with start(*query, *cluster.option, **cluster.env) as driver:
            assert driver.wait(180) == status
        for entry in cluster.cache.rglob("*.npz"):
            entry.unlink()
    assert sorted(found["xyxy"] for found in load("out/result.json")["objects"]) == ships
    # One tile and the failure, then the other two tiles. Only the overview is the driver's.
    assert [line == str(cluster.cache) for line in Path("calls").read_text().splitlines()] == [True] * 4 + [False]
