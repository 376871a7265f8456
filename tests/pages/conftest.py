import os
import shutil
import socket
import threading

import pytest
import uvicorn
from playwright.sync_api import sync_playwright

from deixis.agent.options import Setup
from deixis.app.server import build_app
from deixis.app.service import Service
from tests.helpers import wait_for


@pytest.fixture
def app(models, tmp_path):
    """The address of a real server on loopback, with scripted models, a queue of 3 and a 1 MB limit."""
    application = build_app(Service(Setup.of(), tmp_path / "served", 3), "127.0.0.1", 1)
    running = uvicorn.Server(uvicorn.Config(application, log_level="warning"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=running.run, args=([listener],))
        thread.start()
        wait_for(lambda: running.started)
        yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        running.should_exit = True
        thread.join()


@pytest.fixture(scope="module")
def browser():
    names = (os.environ.get("CHROMIUM", "chromium"), "chromium-browser", "google-chrome")
    if not (path := next(filter(None, map(shutil.which, names)), None)):
        pytest.skip("needs Chromium on PATH, or at CHROMIUM")
    with sync_playwright() as playwright:
        offline = ["--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
        yield playwright.chromium.launch(executable_path=path, args=offline)


@pytest.fixture
def page(browser):
    """A page that fails its test on any console error, dialog or request to another host."""
    problems, opened = [], browser.new_page(viewport={"width": 1280, "height": 800})
    ours = ("file:", "data:", "http://127.0.0.1:")
    opened.on("console", lambda message: message.type == "error" and problems.append(message.text))
    opened.on("pageerror", lambda error: problems.append(str(error)))
    opened.on("dialog", lambda dialog: (problems.append("a dialog opened"), dialog.dismiss()))
    opened.on("request", lambda request: request.url.startswith(ours) or problems.append(request.url))
    yield opened
    opened.close()
    assert problems == []
