"""Reading users' text files, and writing ours so that a crash never leaves half of one."""

import csv
import io
import json
import os
import re
import time
import unicodedata
import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO, TypeVar

from pydantic import BaseModel, ValidationError

from deixis.errors import InputError, one_line
from deixis.notices import Notice, Part

Record = TypeVar("Record", bound=BaseModel)
MAX_TEXT_BYTES = 1 << 30


def read_text(path: Path) -> str:
    """A UTF-8 file's text, with or without a byte order mark."""
    try:
        if path.stat().st_size > MAX_TEXT_BYTES:
            raise InputError(path, f" is over {MAX_TEXT_BYTES >> 30} GiB; split it.")
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError("Cannot read ", path, f": {one_line(error)}. Check the path.") from error
    except ValueError as error:
        raise InputError(path, " is not UTF-8 text; save it as UTF-8.") from error


def parse_json(text: str, where: Part) -> Any:
    """Parse JSON, naming `where` it came from if it is broken."""
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(where, f" is not valid JSON ({one_line(error)}); fix or export it again.") from error


def validated(kind: type[Record], data: Any, where: Part) -> Record:
    """Check parsed data against its type, naming `where` it came from if it does not fit."""
    try:
        return kind.model_validate(data)
    except ValidationError as error:
        raise InputError(where, f": {one_line(error)}. Correct that entry.") from error


def read_lines(path: Path, kind: type[Record]) -> Iterator[Record]:
    """The records of a JSON Lines file. Blank lines and the letter case of keys do not matter."""
    for number, line in enumerate(read_text(path).split("\n"), 1):
        if line.strip():
            where = Notice(path, f", line {number}")
            data = parse_json(line, where)
            yield validated(
                kind, {k.strip().lower(): v for k, v in data.items()} if isinstance(data, dict) else data, where
            )


def csv_table(rows: Iterable[Sequence[object]]) -> bytes:
    """A table as CSV. Text that a spreadsheet would run as a formula gets an apostrophe before it."""

    def harmless(cell: object) -> object:
        return f"'{cell}" if isinstance(cell, str) and cell.startswith(("=", "+", "-", "@", "\t", "\r")) else cell

    csv.writer(text := io.StringIO()).writerows([harmless(cell) for cell in row] for row in rows)
    return text.getvalue().encode(errors="replace")


@contextmanager
def drafting(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the path's place in one step, once the block has ended well."""
    draft = path.with_name(f".{uuid.uuid4().hex}.part")
    try:
        with draft.open("wb") as file:
            yield file
        os.replace(draft, path)
    finally:
        draft.unlink(missing_ok=True)


def write_whole(path: Path, content: bytes) -> None:
    """Replace a file in one step."""
    with drafting(path) as file:
        file.write(content)


def slug(text: str, most: int = 48, otherwise: str = "query") -> str:
    """A few words that are safe in a path and in an address."""
    plain = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode().lower()
    return "-".join(re.findall("[a-z0-9]+", plain))[:most].strip("-") or otherwise


def new_folder(about: str) -> Path:
    """A folder in `runs` that does not exist yet, named after the time and a few words."""
    name = f"{time.strftime('%Y%m%d-%H%M%S')}-{slug(about)}"
    return next(path for n in range(1, 10_000) if not (path := Path("runs", name + f"-{n}" * (n > 1))).exists())
