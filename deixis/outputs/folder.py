"""A query's folder: what goes in it, and how it is replaced without losing an earlier result."""

import contextlib
import os
import re
import tempfile
from collections.abc import Mapping
from pathlib import Path

from deixis.arrays import Pixels
from deixis.errors import InputError, one_line
from deixis.imagery.rasters.write import jpeg
from deixis.trace.drawn import Drawn
from deixis.trace.recorder import Recorder
from deixis.trace.stored import Trace

OUR_FILES = re.compile(
    r"mask\.(png|tif)|overlay\.png|objects\.(geojson|gpkg|qml)|(result|trace)\.json|trace\.html|settings\.toml"
    r"|zones\.(gpkg|qml)|answers\.csv|(compare|trace-\d+-\w+)\.jpg"
)
ZONES_NOTE = "The answer for each zone is in answers.csv."
_ZONE_FILES = ("zones.gpkg", "zones.qml", "answers.csv")  # Users have files of their own with these names.
_FAILED = "failed"


def trace_files(trace: Trace, images: Mapping[str, Pixels], drawn: Drawn | None = None) -> dict[str, bytes]:
    """The trace, its page and its images, by file name."""
    from deixis.trace.page import trace_page

    files = {name: jpeg(pixels) for name, pixels in images.items()}
    page = trace_page(trace, files, drawn).encode(errors="replace")
    return files | {"trace.json": trace.model_dump_json(indent=1).encode(), "trace.html": page}


class Unwritable(InputError):
    """A folder cannot take our files."""


def unwritable(folder: Path, error: OSError) -> Unwritable:
    """Say why, and what to do."""
    return Unwritable(f"Cannot write to {folder}: {one_line(error)}. Choose another --out, or free some space.")


def check_writable(folder: Path, *inputs: Path | None) -> None:
    """Fail before the work, not after it; and never write over one of the run's own inputs."""
    for path in inputs:
        if path and OUR_FILES.fullmatch(path.name) and path.resolve().parent == folder.resolve():
            raise InputError(f"The results would replace your file {path}; choose another --out.")
    try:
        existing = next(place for place in (folder, *folder.absolute().parents) if place.exists())
        with tempfile.TemporaryDirectory(dir=existing, prefix=".deixis-"):
            pass
    except OSError as error:
        raise unwritable(folder, error) from error


def replace_files(folder: Path, files: Mapping[str, bytes], source: Path | None = None) -> None:
    """Swap our files in a folder for these, and leave everyone else's alone.

    All are written aside before any is moved, and a move that fails is undone. `result.json` goes
    first and comes last, so where it stands, the rest of its run does too.
    """
    check_writable(folder, source)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        old = [path.name for path in folder.iterdir() if path.name in files or _is_earlier_result(path)]
        if blocked := [name for name in old if (folder / name).is_dir()]:
            raise InputError(
                f"{folder / blocked[0]} is a folder, where a result file belongs; move it or choose another --out."
            )
        with tempfile.TemporaryDirectory(dir=folder, prefix=".deixis-") as aside:
            for name, content in files.items():
                Path(aside, name).write_bytes(content)
            moves = [
                (folder / name, Path(aside, f"old-{name}"))
                for name in sorted(old, key=lambda name: name != "result.json")
            ]
            _move_all(
                moves
                + [(Path(aside, name), folder / name) for name in sorted(files, key=lambda name: name == "result.json")]
            )
    except OSError as error:
        raise unwritable(folder, error) from error


def _is_earlier_result(path: Path) -> bool:
    trace = path.with_name("trace.json")
    if path.name in _ZONE_FILES:
        return trace.is_file() and ZONES_NOTE.encode() in trace.read_bytes()
    return bool(OUR_FILES.fullmatch(path.name)) and (trace.exists() or path.with_name("result.json").exists())


def _move_all(moves: list[tuple[Path, Path]]) -> None:
    done = []
    try:
        for source, target in moves:
            os.replace(source, target)
            done.append((source, target))
    except BaseException:
        for source, target in reversed(done):
            os.replace(target, source)
        raise


def save_failure(folder: Path, recorder: Recorder) -> None:
    """Keep a failed run's trace: in the folder, or under `failed` if a result is there."""
    with contextlib.suppress(InputError, OSError):  # The run's own error is the one to report.
        folder = folder / _FAILED if (folder / "result.json").exists() else folder
        replace_files(folder, trace_files(recorder.trace, recorder.images))
