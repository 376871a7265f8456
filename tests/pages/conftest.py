import os
import shutil
import socket
import threading

import pytest
import uvicorn
from playwright.sync_api import expect, sync_playwright

from deixis.agent.options import Setup
from deixis.app.server import build_app
from deixis.app.service import Service
from tests.helpers import wait_for

CUT_OFF = "net::ERR_CONNECTION_"  # The browser logs this when a test stops the server, or cuts a request off.


class Served:
    """A real server on loopback, with a queue of 3 and a limit of 1 MB. It keeps its port when it is restarted."""

    def __init__(self, folder):
        self.folder, self._port, self._thread = folder, 0, None

    def start(self, **options):
        self.stop()
        application = build_app(Service(Setup.of(device="cpu", **options), self.folder, 3), "127.0.0.1", 1)
        self._running = uvicorn.Server(uvicorn.Config(application, log_level="warning"))
        listener = socket.create_server(("127.0.0.1", self._port))
        self._port, self._thread = (
            listener.getsockname()[1],
            threading.Thread(target=self._running.run, args=([listener],)),
        )
        self._thread.start()
        wait_for(lambda: self._running.started)
        return f"http://127.0.0.1:{self._port}"

    def stop(self):
        if self._thread:
            self._running.should_exit = True
            self._thread.join()


@pytest.fixture
def served(models, tmp_path):
    yield (server := Served(tmp_path / "served"))
    server.stop()


@pytest.fixture
def app(served):
    """The address of a server with scripted models."""
    return served.start()


@pytest.fixture
def held(models):
    """Until this event is set, the detector does not return."""
    release, detect = threading.Event(), models["detector"].detect
    models["detector"].detect = lambda *given: release.wait(60) and detect(*given)
    yield release
    release.set()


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
