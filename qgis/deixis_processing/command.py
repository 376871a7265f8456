"""Finds the `deixis` command and runs it. This file does not import QGIS, so it can be tested without it."""

from __future__ import annotations

import contextlib
import json
import os
import queue
import re
import shutil
import signal
import subprocess
import tempfile
import threading
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import IO, Any, Protocol

HOW_TO_INSTALL = (
    "Deixis runs in a Python environment of its own. In a clone of Deixis, with Python 3.11 or later, run "
    '"python3 -m venv .venv" and then ".venv/bin/pip install ." (on Windows, "py -m venv .venv" and '
    '".venv\\Scripts\\pip install ."). Then choose the deixis program in that bin or Scripts folder under '
    "Settings > Options > Processing > Providers > Deixis, or name it in the variable DEIXIS_COMMAND."
)
# QGIS points these at its own Python, GDAL and PROJ, whose files do not suit the releases that Deixis brings.
_QGIS_VARIABLES = re.compile(r"PYTHON.*|PROJ_(LIB|DATA)|GDAL_(DATA|DRIVER_PATH)|GEOTIFF_CSV|__PYVENV_LAUNCHER__", re.I)
_PROGRESS = re.compile(r"progress (\d+)/(\d+) (.*)")
_POLL_SECONDS, _GRACE_SECONDS = 0.1, 3


class Failed(Exception):
    """The command is missing or gave no answer. The message is for the user."""


class Feedback(Protocol):
    """The part of `QgsProcessingFeedback` that is used here."""

    def isCanceled(self) -> bool: ...
    def pushConsoleInfo(self, text: str) -> None: ...
    def setProgress(self, percent: float) -> None: ...
    def setProgressText(self, text: str) -> None: ...


def find(setting: str | None) -> str:
    """The program that `DEIXIS_COMMAND` or the setting names, or else the one on the path."""
    named = (os.environ.get("DEIXIS_COMMAND") or setting or "").strip().strip('"')
    if found := shutil.which(os.path.expanduser(named) or "deixis"):
        return found
    missing = f"There is no program at {named}." if named else "The deixis command was not found."
    raise Failed(f"{missing} {HOW_TO_INSTALL}")


def bbox_option(extent: Sequence[float], whole: Sequence[float], size: Sequence[int]) -> str:
    """The option for an extent on the map, of a raster of this size in pixels that spans `whole` there.

    QGIS hangs a plain photograph below the origin, one unit to a pixel, where Deixis counts its rows downwards.
    """
    left, bottom, right, top = extent
    is_plain = tuple(whole) == (0, -size[1], size[0], 0)
    edges = (left, -top, right, -bottom) if is_plain else extent
    return "--bbox=" + ",".join(f"{edge:.9f}" for edge in edges) + ",px" * is_plain


def environment(inherited: Mapping[str, str]) -> dict[str, str]:
    """QGIS's variables, without those that would lead Deixis to QGIS's libraries."""
    kept = {name: value for name, value in inherited.items() if not _QGIS_VARIABLES.fullmatch(name)}
    return {**kept, "DEIXIS_PROGRESS": "lines", "TTY_COMPATIBLE": "0"}


def run(program: str, arguments: Sequence[str], feedback: Feedback) -> dict[str, Any] | None:
    """Answer a query and return its `result.json`, or None if the user cancels it."""
    with tempfile.TemporaryFile() as printed:
        try:
            process = subprocess.Popen(
                [program, *arguments, "--json"], stdin=subprocess.DEVNULL, stdout=printed, stderr=subprocess.PIPE,
                text=True, errors="replace", env=environment(os.environ), start_new_session=True,
                creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
            )  # fmt: skip
        except OSError as error:
            raise Failed(f"Cannot start {program}: {error.strerror}. {HOW_TO_INSTALL}") from error
        try:
            last = _relay(process, feedback)
        finally:
            _stop(process)
        if feedback.isCanceled():
            return None
        if process.returncode and last.startswith("error: "):
            raise Failed(last.removeprefix("error: "))
        printed.seek(0)
        with contextlib.suppress(ValueError):
            if not process.returncode and isinstance(result := json.load(printed), dict):
                return result
    said = f' Its last words were "{last}".' if last else ""
    raise Failed(
        f"{Path(program).name} ended with status {process.returncode} and no answer.{said} "
        f"Run {program} --version in a terminal to check that it is Deixis and that it works."
    )


def _relay(process: subprocess.Popen[str], feedback: Feedback) -> str:
    """Show the command's steps and progress until it ends or is cancelled, and return its last line."""
    last, task = "", ""
    for line in _lines(process):
        if feedback.isCanceled():
            break
        if progress := _PROGRESS.fullmatch(line):
            if progress[3] != task:
                feedback.setProgressText(task := progress[3])
            feedback.setProgress(100 * int(progress[1]) / max(int(progress[2]), 1))
        elif line:
            last = line
            if not line.startswith(("warning ", "error: ")):  # The algorithm shows these in their own colours.
                feedback.pushConsoleInfo(line)
    return last


def _lines(process: subprocess.Popen[str]) -> Iterator[str]:
    """Each line of stderr, and an empty one whenever there is a pause, until the process has ended."""
    waiting: queue.SimpleQueue[str] = queue.SimpleQueue()

    def read(stream: IO[str]) -> None:
        with stream:
            for line in stream:
                waiting.put(line.strip())

    reader = threading.Thread(target=read, args=(process.stderr,), daemon=True)
    reader.start()
    while reader.is_alive() or not waiting.empty() or process.poll() is None:
        try:
            yield waiting.get(timeout=_POLL_SECONDS)
        except queue.Empty:
            yield ""


def _stop(process: subprocess.Popen[str]) -> None:
    """Interrupt it as Ctrl-C would, so that it stops its own children and saves its steps. Then insist."""
    if process.poll() is None and os.name == "posix":
        with contextlib.suppress(ProcessLookupError, subprocess.TimeoutExpired):
            os.killpg(process.pid, signal.SIGINT)
            process.wait(_GRACE_SECONDS)
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
    process.kill()
    process.wait()
