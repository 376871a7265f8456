"""A run holds the answers of one version of Deixis. Those of another are moved aside whole, as a run of their own."""

import contextlib
import os
from itertools import count
from pathlib import Path

from deixis.batch.folder.identity import Run
from deixis.batch.folder.records import RunFolder, query_files
from deixis.batch.samples import folder_name
from deixis.errors import InputError
from deixis.files import slug
from deixis.notices import Option, warn
from deixis.outputs.folder import check_writable, unwritable

_EARLIER = Path("records", "earlier")


def take_folder(folder: RunFolder, run: Run) -> Run:
    """Start a run in a folder or join the one that is there, and return it. Refuse a folder that holds another."""
    check_writable(folder.path)
    moving = RunFolder(folder.path / _EARLIER / ".moving")
    try:
        if (folder.path / "run.json").exists():
            present = folder.run()
            if difference := present.difference(run):
                raise InputError(
                    folder.path, f" holds a run with other settings ({difference}); choose another ", Option("out"), "."
                )
            if present.id == run.id and not moving.path.exists():
                run = present.continued_by(run)
            else:
                _move_run(folder, moving.path)
        if (moving.path / "run.json").exists():
            _shelve(moving)
    except OSError as error:
        raise unwritable(folder.path, error) from error
    folder.note(run)
    return run


def _move_run(folder: RunFolder, target: Path) -> None:
    """Files go before their records, and `run.json` goes last, so the next command ends a move that was cut off."""
    (target / "records").mkdir(parents=True, exist_ok=True)
    for id in [record.id for record in folder.all_records()]:
        query = folder.path / folder_name(id)
        for place in (query / "failed", query):
            for path in query_files(place):
                os.renames(path, target / path.relative_to(folder.path))
        os.replace(folder.file_of(id), RunFolder(target).file_of(id))
    with contextlib.suppress(FileNotFoundError):
        os.replace(folder.path / "records" / "superseded", target / "records" / "superseded")
    with contextlib.suppress(OSError):  # A run that kept only samples.jsonl is read from that.
        (target / "records").rmdir()
    written = folder.written
    for name in (*written.names(), written.listing.name, "run.json"):
        if (folder.path / name).is_file():
            os.replace(folder.path / name, target / name)


def _shelve(moved: RunFolder) -> None:
    version = moved.run().versions.get("deixis", "")
    name = ".".join(slug(part, otherwise="0") for part in version.split("."))
    names = (name + f"-{number}" * (number > 1) for number in count(1))
    place = next(place for each in names if not (place := moved.path.with_name(each)).exists())
    os.rename(moved.path, place)
    warn(
        f"Another version of Deixis ({version}) began this run, so every query is answered again. "
        f"Its answers are kept as a run of their own, in {(_EARLIER / place.name).as_posix()}."
    )
