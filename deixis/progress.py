"""How a long stage says that it is alive. Silent unless a caller listens."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

Item = TypeVar("Item")
Listener = Callable[[str, int, int], None]
"""Called with a task's name, the parts done and the parts in all."""

_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    """Send progress to the listener while the block runs."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def report(task: str, done: int, total: int) -> None:
    """Say how far a task is."""
    if listener := _listener.get():
        listener(task, done, total)


def track(items: Sequence[Item], task: str) -> Iterator[Item]:
    """Iterate, reporting each item as it is finished."""
    try:
        for done, item in enumerate(items):
            report(task, done, len(items))
            yield item
    finally:
        report(task, len(items), len(items))
