"""How a long stage says that it is alive, which is silent unless a caller listens, and how it is stopped."""

import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, wait
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from typing import TypeVar

Item = TypeVar("Item")
Listener = Callable[[str, int, int], None]
"""Called with a task's name, the parts done and the parts in all. It may stop the work by raising."""
_PULSE_SECONDS = 0.2

_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)
_interrupted = ContextVar("interrupted", default=False)


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    """Send progress to the listener while the block runs."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


@contextmanager
def heeding_ctrl_c() -> Iterator[None]:
    """See to it that Ctrl-C stops the block.

    Python raises `KeyboardInterrupt` wherever the program happens to be, and some places swallow it: pydantic's
    compiled validators, a finaliser, a callback from GDAL. So the signal is also noted, and the exception is raised
    again at the next report of progress, or at the end of the block.
    """

    def note(*_: object) -> None:
        _interrupted.set(True)
        raise KeyboardInterrupt

    in_main = threading.current_thread() is threading.main_thread()
    if not in_main or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield  # An outer block sees to it, or the program has its own plans for the signal.
        return
    signal.signal(signal.SIGINT, note)
    try:
        yield
    except Exception:  # A library may have turned it into an error of its own.
        stop_if_interrupted()
        raise
    else:
        stop_if_interrupted()
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        _interrupted.set(False)


def stop_if_interrupted() -> None:
    """Raise a Ctrl-C that `heeding_ctrl_c` has noted."""
    if _interrupted.get():
        raise KeyboardInterrupt


def has_listener() -> bool:
    """Whether anyone is shown the progress."""
    return _listener.get() is not None


def report(task: str, done: int, total: int) -> None:
    """Say how far a task is."""
    if done < total:  # A task's end is also reported while an exception is on its way out.
        stop_if_interrupted()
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


def waiting(task: str, call: Callable[[], Item]) -> Item:
    """Make a call that may block for long, such as one to a server, while the listener can still stop the work.

    If it does, the call is left to end by itself, and its result is thrown away.
    """
    if not has_listener():
        return call()
    future: Future[Item] = Future()

    def run() -> None:
        try:
            future.set_result(call())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=copy_context().run, args=(run,), daemon=True).start()
    if not wait([future], _PULSE_SECONDS).done:
        for _ in track([future], task):
            while not wait([future], _PULSE_SECONDS).done:
                report(task, 0, 1)
    return future.result()
