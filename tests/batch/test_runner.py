import contextlib
import os
import secrets
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import psutil
import pytest
from PIL import Image

import deixis
from deixis.batch.folder import records
from tests.batch.runs import five_queries
from tests.helpers import BRIDGE, ROOT, free_port, load, mask_of, save_lines, save_mask, wait_for

COVER = ["--land-cover", "images", "--legend", "1=lake"]


@pytest.fixture
def queries(port, tmp_path):
    return five_queries(tmp_path)


@pytest.fixture
def long_run(tmp_path):
    """A run that needs no model, and so is the same in any process."""
    (tmp_path / "images").mkdir()
    rows = []
    for number in range(60):
        lakes = [[number, 5, number + 20, 30], [100, number, 140, number + 30]]
        Image.fromarray(mask_of(lakes).astype(np.uint8)).save(f"images/{number}.png")
        save_mask(tmp_path / f"masks/{number}.png", mask_of([lakes[number % 3 > 0]]))
        rows.append(
            {"id": number, "image": f"images/{number}.png", "text": "the largest lake", "mask": f"masks/{number}.png"}
        )
    return ["eval", "queries", "--root", str(save_lines(tmp_path / "q.jsonl", rows)), *COVER]


def figures(folder):
    return {name: value for name, value in load(f"{folder}/summary.json").items() if name != "median_seconds"}


def start(*arguments, **env):
    def heed_ctrl_c():  # A shell's background jobs ignore it, and pass that on.
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    command = [sys.executable, ROOT / "main.py", *arguments]
    return subprocess.Popen(command, env=os.environ | env, stdout=subprocess.DEVNULL, preexec_fn=heed_ctrl_c)


def recorded(folder):
    return {path: path.stat().st_mtime_ns for path in Path(folder).glob("records/*.json")}


def test_a_sample_that_fails_scores_zero_and_only_it_is_redone(deixis_cli, models, queries, port, tmp_path):
    text = queries[-1].read_text()
    queries[-1].write_text(text.replace("port.png", "late.png", 1))
    summary = deixis_cli(*queries, "--out", "out", "--json").json
    assert (summary["n_scored"], summary["failed"], summary["miou"]) == (4, 1, 10)
    (tmp_path / "late.png").write_bytes(port.read_bytes())
    looks = models["detector"].looks
    assert deixis_cli(*queries, "--out", "out", "--json").json["miou"] == 35
    assert models["detector"].looks == looks + 1


def test_other_settings_in_the_same_folder_are_refused(deixis_cli, models, queries):
    deixis_cli(*queries, "--out", "out")
    assert "always_answer" in deixis_cli(*queries, "--out", "out", "--always-answer").error
    assert deixis_cli(*queries, "--out", "out", "--no-cache").status == 0
    assert {"deixis", "torch"} <= set(load("out/run.json")["versions"])


def test_a_dead_model_stops_the_run_early(deixis_cli, models, queries):
    def dead(*_):
        raise deixis.ModelError("It is down.")

    models["detector"].detect = dead
    run = deixis_cli(*queries, "--out", "out")
    assert (run.status, load("out/summary.json")["n"]) == (1, 3)
    assert "It is down." in run.error


@pytest.mark.parametrize(("traces", "kept"), [("all", "01234"), ("failures", "123"), ("none", "")])
def test_traces_are_kept_as_asked(deixis_cli, models, queries, tmp_path, traces, kept):
    deixis_cli(*queries, "--out", "out", "--traces", traces)
    assert "".join(sorted(path.parent.name for path in tmp_path.glob("out/*/trace.json"))) == kept


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
def test_a_killed_run_resumes_to_the_same_summary(deixis_cli, long_run, stop):
    deixis_cli(*long_run, "--out", "whole", "--traces", "none")
    with start(*long_run, "--out", "broken") as process:
        wait_for(lambda: len(recorded("broken")) >= 5)
        process.send_signal(stop)
    before = recorded("broken")
    assert len(before) < 60
    assert deixis_cli(*long_run, "--out", "broken", "--traces", "none").status == 0
    assert figures("broken") == figures("whole")
    assert figures("whole")["miou"] == 66.67
    assert before.items() <= recorded("broken").items()


@pytest.mark.parametrize("becomes", [None, ValueError])
def test_a_ctrl_c_that_a_library_swallows_still_stops_the_run(deixis_cli, models, queries, becomes):
    detect, handler = models["detector"].detect, signal.signal(signal.SIGINT, signal.default_int_handler)

    def swallowing(picture, labels, effort):
        if "bridge" in labels:
            with contextlib.suppress(KeyboardInterrupt):
                signal.raise_signal(signal.SIGINT)
            if becomes:
                raise becomes
        return detect(picture, labels, effort)

    models["detector"].detect = swallowing
    run = deixis_cli(*queries, "--out", "out", "--traces", "none")
    assert signal.signal(signal.SIGINT, handler) is signal.default_int_handler
    assert (run.status, "The same command resumes" in run.err) == (130, True)
    assert [path.name for path in recorded("out")] == ["0.json"]


def test_a_full_disk_stops_the_run_and_it_resumes(deixis_cli, models, queries, monkeypatch):
    write = records.write_whole

    def filling(path, content):
        if path.name == "2.json":
            raise OSError(28, "No space left on device")
        write(path, content)

    with monkeypatch.context() as patch:
        patch.setattr(records, "write_whole", filling)
        assert "No space left" in deixis_cli(*queries, "--out", "out").error
    assert deixis_cli(*queries, "--out", "out", "--json").json["miou"] == 35


def test_merged_shards_equal_one_run(deixis_cli, long_run):
    short = [*long_run, "--limit", "10", "--traces", "none"]
    deixis_cli(*short, "--out", "whole")
    for shard in "123":
        assert not deixis_cli(*short, "--shard", f"{shard}/3", "--out", shard, "--json").json["complete"]
    deixis_cli("merge", "1", "2", "3", "--out", "merged")
    assert figures("merged") == figures("whole")


def test_ray_redoes_a_lost_workers_samples(deixis_cli, long_run, tmp_path):
    # Without this file in the home folder, a head asks the cloud metadata addresses where it runs, reports off or not.
    (tmp_path / "ray_bootstrap_config.yaml").write_text("{}")
    local = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "PYTHONPATH": str(ROOT)}
    local |= {"HOME": str(tmp_path), "RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": secrets.token_hex()}
    local["RAY_raylet_start_wait_time_s"] = "110"  # A busy machine needs more than the default.
    port = free_port()
    deixis_cli(*long_run, "--out", "whole", "--traces", "none")
    with tempfile.TemporaryDirectory() as short:  # Its sockets' paths are limited in length.
        options = [
            "--node-ip-address=127.0.0.1",
            f"--port={port}",
            "--num-cpus=1",
            "--num-gpus=0",
            f"--temp-dir={short}",
        ]
        quiet = ["--disable-usage-stats", "--include-dashboard=false", "--object-store-memory=100000000"]
        command = [Path(sys.executable).with_name("ray"), "start", "--head", "--block", *options, *quiet]
        with subprocess.Popen(command, env=os.environ | local, stdout=subprocess.DEVNULL) as head:

            def family():
                return psutil.Process(head.pid).children(recursive=True)

            try:
                wait_for(lambda: Path(short, "ray_current_cluster").exists() or head.poll() is not None)
                with start(*long_run, "--out", "on_ray", "--ray", f"127.0.0.1:{port}", **local) as driver:
                    wait_for(lambda: len(recorded("on_ray")) >= 5 or driver.poll() is not None)
                    (worker,) = (child for child in family() if "ray::_Worker" in " ".join(child.cmdline()))
                    worker.kill()
                    assert len(recorded("on_ray")) < 60
                    assert driver.wait(180) == 0
            finally:
                for process in (*family(), head):
                    process.kill()
    assert figures("on_ray") == figures("whole")


def test_a_batchs_ids_stay_inside_its_folder(deixis_cli, models, port, tmp_path):
    ids = ["../up", "/abs", "..", "records", "run.json", "a\\b", "x" * 400, "plain"]
    save_lines("q.jsonl", [{"id": id, "image": "port.png", "text": "the bridge"} for id in ids])
    assert deixis_cli("batch", "q.jsonl", "--out", "deep/out").status == 0
    assert len(list(tmp_path.rglob("result.json"))) == len(list(tmp_path.glob("deep/out/*/result.json"))) == len(ids)
    assert load("deep/out/plain/result.json")["objects"][0]["xyxy"] == BRIDGE
    assert models["segmenter"].encodings == 1
