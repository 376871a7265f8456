import socket
import threading

import pytest
import uvicorn

from deixis.agent.options import Setup
from deixis.app.server import build_app
from deixis.app.service import Service
from tests.helpers import wait_for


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
