"""Refuses a run that would write over one of its own inputs, or over any other file that Deixis did not write."""

import os
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from deixis.batch.folder.records import RUN_FILES, RunFolder
from deixis.batch.samples import folder_name
from deixis.errors import InputError
from deixis.notices import Option
from deixis.outputs.folder import OUR_FILES, unwritable


def check_inputs_are_safe(out: Path, ids: Iterable[str], inputs: Iterable[Path]) -> None:
    """Raise if an input is, by any path or link, a file that the run or the folder of one of these ids could get."""
    if not out.is_dir():
        return
    real = cache(lambda folder: os.path.realpath(folder).casefold())  # Many file systems ignore letter case.
    names = {folder_name(id).casefold() for id in ids}
    taken = [entry for entry in out.iterdir() if entry.name.casefold() in names]
    top, records = real(out), real(out / "records")
    queries = {real(place) for entry in taken for place in (entry, entry / "failed")}
    for path in dict.fromkeys(inputs):
        if not os.path.lexists(path):
            continue
        for place in (path, path.resolve()) if path.is_symlink() else (path,):
            folder, name = real(place.parent), place.name.casefold()
            if (
                (folder == top and (name in RUN_FILES or name in names))
                or (folder in queries and OUR_FILES.fullmatch(name))
                or (folder == records and name.removesuffix(".json") in names)
                or folder.startswith(os.path.join(records, "superseded"))
            ):
                raise _would_replace(path)


def check_others_are_safe(folder: RunFolder, ids: Iterable[str], names: Iterable[str] = ()) -> None:
    """Raise if the user has a file where a summary, a page, a record or a file with one of these names would go."""
    try:
        folder.written.check(("summary.json", "samples.jsonl", "run.html", *names))
        if (folder.path / "records").is_dir() and not (folder.path / "run.json").exists():
            for id in ids:
                if os.path.lexists(path := folder.file_of(id)) and folder.record(id) is None:
                    raise _would_replace(path)
    except OSError as error:
        raise unwritable(folder.path, error) from error


def _would_replace(path: Path) -> InputError:
    return InputError("The results would replace your file ", path, "; choose another ", Option("out"), ".")
