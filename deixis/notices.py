"""Warnings for the user: whatever was dropped, repaired, skipped or guessed.

Any part of Deixis calls `warn`. Each warning goes to the `deixis` logger, and a query also keeps those that were
raised while it ran, to show them beside its answer.
"""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

log = logging.getLogger("deixis")
_collected: ContextVar[list[str] | None] = ContextVar("warnings", default=None)


def warn(sentence: str) -> None:
    """Tell the user something, in a plain sentence. Inside `collecting`, the same sentence is told only once."""
    collected = _collected.get()
    if collected is None or sentence not in collected:
        log.warning("%s", sentence)
        if collected is not None:
            collected.append(sentence)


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
