"""A query's folder: what goes in it, and how it is replaced without losing an earlier result."""

import contextlib
import re
import tempfile
from collections.abc import Mapping
from pathlib import Path

from deixis.arrays import Pixels
from deixis.errors import InputError, one_line
from deixis.imagery.rasters.write import jpeg
from deixis.migrations.query_folders import written_by_a_release
from deixis.notices import Option
from deixis.outputs.written import WrittenFiles, recover
from deixis.trace.drawn import Drawn
from deixis.trace.recorder import Recorder
from deixis.trace.stored import Trace

OUR_FILES = re.compile(
    r"mask\.(png|tif)|overlay\.png|objects\.(geojson|gpkg|qml)|(result|trace|verdicts|store)\.json|trace\.html"
    r"|settings\.toml|zones\.(gpkg|qml)|answers\.csv|(compare|trace-\d+-\w+)\.jpg"
)
"""The names that a query's files may have. Only `written_in` knows whether a file of such a name is Deixis's."""
ZONES_NOTE = "The answer for each zone is in answers.csv."
_TABLES = frozenset(("zones.gpkg", "zones.qml", "answers.csv"))
_RESULT, _FAILED = "result.json", "failed"


def trace_files(
    trace: Trace, images: Mapping[str, Pixels], drawn: Drawn | None = None, in_run: bool = False
) -> dict[str, bytes]:
    """The trace, its page and its images, by file name."""
    from deixis.trace.page import trace_page

    files = {name: jpeg(pixels) for name, pixels in images.items()}
    page = trace_page(trace, files, drawn, in_run).encode(errors="replace")
    return files | {"trace.json": trace.model_dump_json(indent=1).encode(), "trace.html": page}


class Unwritable(InputError):
    """A folder cannot take our files."""


def unwritable(folder: Path, error: OSError) -> Unwritable:
    """Say why, and what to do."""
    return Unwritable(
        "Cannot write to ", folder, f": {one_line(error)}. Free some space, or choose another ", Option("out"), "."
    )


def written_in(folder: Path) -> WrittenFiles:
    """The files that a query wrote in a folder."""
    return WrittenFiles(folder, "query", written_by_a_release)


def check_writable(folder: Path, *inputs: Path | None) -> None:
    """Fail before the work, not after it; and never write over one of the run's own inputs."""
    for path in inputs:
        if path and OUR_FILES.fullmatch(path.name) and path.resolve().parent == folder.resolve():
            raise InputError("The results would replace your file ", path, "; choose another ", Option("out"), ".")
    try:
        existing = next(place for place in (folder, *folder.absolute().parents) if place.exists())
        tempfile.TemporaryFile(dir=existing).close()
    except OSError as error:
        raise unwritable(folder, error) from error


def check_replaceable(folder: Path, *inputs: Path | None, tables: bool) -> None:
    """As `check_writable`, and refuse a folder where a query's files would replace any of the user's.

    Args:
        tables: Whether the query is known to give a table of zones. Users often have files of those names.
    """
    check_writable(folder, *inputs)
    try:
        recover(folder, _RESULT)
        present = {path.name.lower() for path in folder.glob("*")}  # Some file systems ignore letter case.
        written_in(folder).check(filter(OUR_FILES.fullmatch, present if tables else present - _TABLES))
    except OSError as error:
        raise unwritable(folder, error) from error


def replace_files(folder: Path, files: Mapping[str, bytes], source: Path | None = None) -> None:
    """Swap an earlier query's files in a folder for these, together or not at all, and leave the user's alone."""
    check_writable(folder, source)
    try:
        written_in(folder).replace_all(files, last=_RESULT)
    except OSError as error:
        raise unwritable(folder, error) from error


def save_failure(folder: Path, recorder: Recorder) -> None:
    """Keep a failed run's trace: in the folder, or under `failed` if a result is there."""
    with contextlib.suppress(InputError, OSError):  # The run's own error is the one to report.
        folder = folder / _FAILED if (folder / _RESULT).exists() else folder
        replace_files(
            folder, trace_files(recorder.trace, recorder.images, in_run=(folder.parent / "run.json").is_file())
        )
