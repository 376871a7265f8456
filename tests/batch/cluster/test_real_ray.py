"""Ray itself, with one node on loopback."""

import os
import secrets
import subprocess
import sys
import tempfile
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest

from tests.batch.runs import figures, many_lakes, recorded, start
from tests.helpers import ROOT, free_port, wait_for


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
