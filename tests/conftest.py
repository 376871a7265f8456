import contextlib
import json
import os
import shutil
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import HealthCheck, settings
from PIL import Image
from playwright.sync_api import expect, sync_playwright

from deixis import cli
from deixis.models.loader import provided
from measurements.scripted import ColourDetector, ColourSegmenter
from tests.helpers import ROOT, ScriptedServer, port_picture

CUT_OFF = "net::ERR_CONNECTION_"  # The browser logs this when a test stops the server, or cuts a request off.

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=60, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    """The files that run real models take longest, so they begin first, and no worker is left waiting at the end."""
    slow = {item.path for item in items if item.get_closest_marker("models")}
    items.sort(key=lambda item: item.path not in slow)


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    os.environ["DEIXIS_CACHE"] = str(tmp_path_factory.mktemp("cache"))
    for name in ("DEIXIS_API_KEY", "DEIXIS_DEBUG", "FORCE_COLOR"):
        os.environ.pop(name, None)


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def shared():
    folder = Path(os.environ.get("DEIXIS_DATA", ROOT.parent / "shared" / "data"))
    if not (folder / "vhr10").is_dir():
        pytest.skip("needs the evaluation data; set DEIXIS_DATA to its folder")
    return folder


@pytest.fixture
def models(monkeypatch, tmp_path):
    """Every run that starts gets these, by role. A test may add or remove some."""
    no_guess = SimpleNamespace(name="no-embedder", embed=lambda texts: np.zeros((len(texts), 2)))
    ready = {"segmenter": ColourSegmenter(), "detector": ColourDetector(), "embedder": no_guess}
    monkeypatch.setenv("DEIXIS_CACHE", str(tmp_path / ".cache"))
    with provided(ready):
        yield ready


@pytest.fixture
def port(tmp_path):
    Image.fromarray(port_picture()).save(tmp_path / "port.png")
    return tmp_path / "port.png"


@pytest.fixture
def deixis_cli(capsys):
    def run(*arguments):
        capsys.readouterr()
        status = cli.run([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        data = None
        with contextlib.suppress(ValueError):
            data = json.loads(out)
        return SimpleNamespace(status=status, out=out, err=err, json=data, error=(err.strip().splitlines() or [""])[-1])

    return run


@pytest.fixture
def server():
    with ScriptedServer() as running:
        yield running


@pytest.fixture(scope="module")
def browser():
    names = (os.environ.get("CHROMIUM", "chromium"), "chromium-browser", "google-chrome")
    if not (path := next(filter(None, map(shutil.which, names)), None)):
        pytest.skip("needs Chromium on PATH, or at CHROMIUM")
    with sync_playwright() as playwright:
        offline = ["--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
        expect.set_options(timeout=30_000)
        yield playwright.chromium.launch(executable_path=path, args=offline)


@pytest.fixture
def page(browser):
    """A page that fails its test on any console error, dialog or request to another host."""
    problems, opened = [], browser.new_page(viewport={"width": 1280, "height": 800})
    ours = ("file:", "data:", "http://127.0.0.1:")
    opened.on("console", lambda said: said.type == "error" and CUT_OFF not in said.text and problems.append(said.text))
    opened.on("pageerror", lambda error: problems.append(str(error)))
    opened.on("dialog", lambda dialog: (problems.append("a dialog opened"), dialog.dismiss()))
    opened.on("request", lambda request: request.url.startswith(ours) or problems.append(request.url))
    yield opened
    opened.close()
    assert problems == []
