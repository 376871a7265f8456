"""How the plugin runs the command. That part needs no QGIS."""

import importlib.util
import sys
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest

from tests.helpers import ROOT, wait_for

spec = importlib.util.spec_from_file_location("command", ROOT / "qgis" / "deixis_processing" / "command.py")
spec.loader.exec_module(command := importlib.util.module_from_spec(spec))


def run(script, cancelled=lambda: False):
    told = []
    feedback = SimpleNamespace(
        isCanceled=cancelled, pushConsoleInfo=told.append, setProgress=told.append, setProgressText=told.append
    )
    return command.run(
        sys.executable, ["-c", f"import json, os, signal, subprocess, sys, time\n{script}"], feedback
    ), told


@pytest.mark.parametrize(
    ("extent", "whole", "edges", "unit"),
    [
        ((10, -150, 90, 5), (0, -200, 320, 0), [10, -5, 90, 150], "px"),
        ((10, -150, 90, -5), (0, -400, 640, 0), [10, -150, 90, -5], None),
    ],
)
def test_only_a_plain_photographs_extent_is_sent_in_pixels(extent, whole, edges, unit):
    parts = [*command.bbox_option(extent, whole, (320, 200)).removeprefix("--bbox=").split(","), None]
    assert ([float(part) for part in parts[:4]], parts[4]) == (edges, unit)


def test_it_clears_the_variables_of_qgis_and_relays_progress(monkeypatch):
    theirs = {"PROJ_LIB", "PROJ_DATA", "GDAL_DATA", "GDAL_DRIVER_PATH", "PYTHONHOME", "PYTHONPATH"}
    for name in (*theirs, "HF_HOME"):
        monkeypatch.setenv(name, "/nowhere")
    lines = r"' compile  x\nprogress 1/4 Detecting\nprogress 2/4 Detecting\n warning  y\n'"
    variables, told = run(f"sys.stderr.write({lines}); print(json.dumps(dict(os.environ)))")
    assert not theirs & variables.keys() and variables["HF_HOME"] == "/nowhere"
    assert told == ["compile  x", "Detecting", 25, 50]


def test_cancelling_stops_a_silent_command_and_its_children(monkeypatch):
    monkeypatch.setattr(command, "_GRACE_SECONDS", 0.1)
    script = """
signal.signal(signal.SIGINT, signal.SIG_IGN)
child = subprocess.Popen(["sleep", "60"])
open("draft", "w").write(f"{os.getpid()} {child.pid}")
os.rename("draft", "started")
time.sleep(60)"""
    assert run(script, Path("started").exists)[0] is None
    for id in map(int, Path("started").read_text().split()):
        wait_for(lambda id=id: not psutil.pid_exists(id) or psutil.Process(id).status() == "zombie", 20)


def test_failures_name_the_cause_and_the_fix(monkeypatch):
    with pytest.raises(command.Failed, match=r"^No such file\.$"):
        run("sys.exit('error: No such file.')")
    with pytest.raises(command.Failed, match=r"no answer.*--version"):
        run("print('I am another program')")
    monkeypatch.setenv("PATH", "")
    monkeypatch.delenv("DEIXIS_COMMAND", raising=False)
    for setting in ("", "/nowhere/deixis"):
        with pytest.raises(command.Failed, match="pip install"):
            command.find(setting)
    assert command.find(f'"{sys.executable}"') == sys.executable
