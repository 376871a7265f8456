import contextlib
import json
import os
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import HealthCheck, settings
from PIL import Image

from deixis import cli
from deixis.models.loader import provided
from measurements.scripted import ColourDetector, ColourSegmenter
from tests.helpers import ROOT, ScriptedServer, port_picture

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=60, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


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
