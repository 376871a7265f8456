"""What the user is told, as typed parts: warnings, notes and the messages of errors.

A `Notice` is made of words, options and files, as in `warn(path, " has no scale; give ", Option("gsd"), ".")`. Each
way in says with `wording` what it calls an option, so no sentence has to be matched or reworded afterwards.

Any part of Deixis calls `warn` for whatever was dropped, repaired, skipped or guessed. Each warning goes to the
`deixis` logger, and a query also keeps those that were raised while it ran, to show them beside its answer.
"""

import logging
import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import PurePath
from typing import Self, TypeAlias

log = logging.getLogger("deixis")
_ONE_AT_A_TIME = {"layers": "layer", "columns": "column"}  # The command repeats these, where Python takes them all.
_FOLDERS = re.compile(r"""(?<![^\s'"`(=])(?:[A-Za-z]:|~|\.\.?)?[\\/](?:[^\s'"\\/]*[\\/])+""")


@dataclass(frozen=True)
class Option:
    """An option, by its keyword in Python, and perhaps a value to give it. In a sentence it stands as a name."""

    name: str
    value: str | None = None


@dataclass(frozen=True)
class Quoted:
    """A library's own words, which may hold the paths of files."""

    text: str


Part: TypeAlias = str | Option | Quoted | PurePath
Naming: TypeAlias = Callable[[Option], str]


def as_flag(option: Option) -> str:
    """An option as the command line has it, such as `--view ground`."""
    flag = "--" + _ONE_AT_A_TIME.get(option.name, option.name).replace("_", "-")
    return flag if option.value is None else f"{flag} {option.value}"


def as_keyword(option: Option) -> str:
    """An option as Python has it, such as `view="ground"`."""
    return f"{option.name}=" if option.value is None else f'{option.name}="{option.value}"'


_naming: ContextVar[Naming] = ContextVar("naming", default=as_flag)
_collected: ContextVar[list[str] | None] = ContextVar("warnings", default=None)


class Notice(str):
    """A sentence that keeps its parts.

    As a string it is worded for the way in that is at work, and names files without their folders. So it can be
    stored, and shown on a page that is then mailed. A notice may be a part of another.
    """

    parts: tuple[Part, ...]

    def __new__(cls, *parts: Part) -> Self:
        flat = tuple(each for part in parts for each in (part.parts if isinstance(part, Notice) else (part,)))
        self = super().__new__(cls, _worded(flat, folders=False))
        self.parts = flat
        return self

    def with_folders(self) -> str:
        """The sentence with each file's whole path, for a terminal or a log."""
        return _worded(self.parts, folders=True)


def _worded(parts: tuple[Part, ...], *, folders: bool) -> str:
    def word(part: Part) -> str:
        if isinstance(part, Option):
            return _naming.get()(part)
        if isinstance(part, PurePath):
            return str(part) if folders else part.name or str(part)
        if isinstance(part, Quoted):
            return part.text if folders else _without_folders(part.text, parts)
        return str(part)

    text = ""
    for part in parts:
        words = word(part)
        opens = isinstance(part, Option) and words.startswith(("the ", "a ")) and (not text or text.endswith(". "))
        text += words[0].upper() + words[1:] if opens else words
    return text.encode(errors="replace").decode()  # A file's name need not be UTF-8.


def _without_folders(text: str, parts: tuple[Part, ...]) -> str:
    for part in parts:  # A folder with a space in its name can be told only where the notice names it too.
        if isinstance(part, PurePath) and part.parent.name:
            text = text.replace(f"{part.parent}{os.sep}", "")
    return _FOLDERS.sub("", text)


@contextmanager
def wording(naming: Naming) -> Iterator[None]:
    """Name options in this way while the block runs. Without it, and in a new thread, they are the command's flags."""
    token = _naming.set(naming)
    try:
        yield
    finally:
        _naming.reset(token)


def warn(*parts: Part) -> None:
    """Tell the user something, in a plain sentence. Inside `collecting`, the same sentence is told only once."""
    notice, collected = Notice(*parts), _collected.get()
    if collected is None or notice not in collected:
        log.warning("%s", notice.with_folders())
        if collected is not None:
            collected.append(notice)


@contextmanager
def collecting(into: list[str]) -> Iterator[list[str]]:
    """Add to a list the warnings that are raised while the block runs."""
    token = _collected.set(into)
    try:
        yield into
    finally:
        _collected.reset(token)


@contextmanager
def unlogged() -> Iterator[None]:
    """Keep the block's warnings out of the log. They are still collected."""
    was, log.disabled = log.disabled, True
    try:
        yield
    finally:
        log.disabled = was


def some_of(names: Iterable[object], most: int = 5) -> str:
    """The first few of some names, for a message."""
    listed = [str(name) for name in names]
    return ", ".join(listed[:most]) + (f" and {len(listed) - most:,} more" if len(listed) > most else "")
