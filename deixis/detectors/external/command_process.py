"""The process behind a detector command, which is kept alive between requests if it offers that."""

import contextlib
import json
import os
import shlex
import signal
import subprocess
import tempfile
import time
import weakref
from pathlib import Path
from typing import IO

from deixis import progress
from deixis.errors import ModelError, one_line

_POLL_SECONDS = 0.02
_LAST_SECONDS = 2  # A command that is told to end has this long to do so.
_TASK = "Waiting for the detector"


def split_command(command: str, *, windows: bool = os.name == "nt") -> list[str]:
    """A command's words, without their quotes. On Windows, backslashes and apostrophes belong to paths."""
    words = shlex.shlex(command, posix=True)
    words.whitespace_split, words.commenters = True, ""
    if windows:
        words.escape, words.quotes = "", '"'
    return list(words)


def _stop(process: "subprocess.Popen[bytes]", log: IO[bytes], patience: float) -> None:
    with contextlib.suppress(OSError):
        if process.stdin:
            process.stdin.close()
    with contextlib.suppress(subprocess.TimeoutExpired):
        process.wait(patience)
    if process.poll() is None:  # Wrappers such as `conda run` have children to stop too.
        with contextlib.suppress(AttributeError, ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.kill()
        process.wait()
    log.close()


def _offers_to_stay(responses: Path) -> bool:
    """Whether the file is whole yet, and says that its writer awaits another request."""
    try:
        return json.loads(responses.read_text(encoding="utf-8-sig"))["keep_alive"] is True
    except (OSError, ValueError, TypeError, KeyError, RecursionError):
        return False


class CommandProcess:
    """Runs `COMMAND --requests FILE --responses FILE`, with no shell.

    A command that writes `"keep_alive": true` in its responses is not started again. It is sent the next two paths as a
    line of JSON on its standard input, which is closed when the run ends.
    """

    def __init__(self, words: list[str], timeout: float) -> None:
        self._words, self._timeout = words, timeout
        self._process: subprocess.Popen[bytes] | None = None

    def exchange(self, requests: Path, responses: Path) -> None:
        """Have the requests in one file answered in the other."""
        process = self._continued(requests, responses) or self._started(requests, responses)
        self._process = None
        try:
            if self._wait(process, responses):
                self._process = process
            elif process.returncode:
                self._log.seek(max(self._log.seek(0, os.SEEK_END) - 2000, 0))
                last = self._log.read().decode(errors="replace").strip().splitlines()[-1:]
                raise self.failure(f"exited with status {process.returncode}: {''.join(last)[:240]}")
        finally:
            if self._process is None:
                self._discard(process)

    def failure(self, what: str) -> ModelError:
        """An error that names the command."""
        return ModelError(f"The detector `{shlex.join(self._words)}` {what}. Run it by hand to see why.")

    def _started(self, requests: Path, responses: Path) -> "subprocess.Popen[bytes]":
        command = [*self._words, "--requests", str(requests), "--responses", str(responses)]
        self._log = log = tempfile.TemporaryFile()  # noqa: SIM115  It lives as long as the process.
        try:
            process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=log, stderr=log, start_new_session=True)
        except OSError as error:
            log.close()
            raise self.failure(f"cannot start: {one_line(error)}") from error
        self._at_end = weakref.finalize(self, _stop, process, log, _LAST_SECONDS)
        return process

    def _continued(self, requests: Path, responses: Path) -> "subprocess.Popen[bytes] | None":
        """The process that stayed, once it has been sent the paths; None if there is none, or it has ended since."""
        if (process := self._process) is None:
            return None
        with contextlib.suppress(OSError):
            if process.poll() is None and process.stdin:
                line = json.dumps({"requests": str(requests), "responses": str(responses)})
                process.stdin.write(line.encode() + b"\n")
                process.stdin.flush()
                return process
        self._process = None
        self._discard(process)
        return None

    def _discard(self, process: "subprocess.Popen[bytes]") -> None:
        self._at_end.detach()
        _stop(process, self._log, 0)

    def _wait(self, process: "subprocess.Popen[bytes]", responses: Path) -> bool:
        """Wait until the command ends or has answered, and return whether it stays."""
        start, told = time.monotonic(), 0
        try:
            while process.poll() is None:
                if _offers_to_stay(responses):
                    return True
                if (waited := time.monotonic() - start) > self._timeout:
                    raise self.failure(f"gave no answer in {self._timeout:g} s (detection.command_timeout)")
                if int(waited) > told:  # Each second, the listener has a chance to stop the query.
                    progress.report(_TASK, 0, 1)
                    told = int(waited)
                time.sleep(_POLL_SECONDS)
        finally:
            if told:
                progress.report(_TASK, 1, 1)
        return False
