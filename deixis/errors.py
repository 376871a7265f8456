"""The errors Deixis raises on purpose. Each message names the cause and the fix."""

from collections.abc import Iterator
from contextlib import contextmanager

from pydantic import ValidationError

from deixis.notices import Notice, Option, Part, Quoted

OUT_OF_MEMORY_ADVICE = Notice(
    "Close other programs that use the device, or choose smaller models with ", Option("profile", "cpu"), " or ",
    Option("vlm"), ", or run with ", Option("device", "cpu"), ".",
)  # fmt: skip


class DeixisError(Exception):
    """Base class of every error that Deixis raises on purpose.

    It takes the parts of a notice. Its message gives whole paths, and its `notice` is fit for a page.
    """

    def __init__(self, *parts: Part) -> None:
        self.notice = Notice(*parts)
        super().__init__(self.notice.with_folders())


class InputError(DeixisError):
    """A file, phrase, program or option cannot be used. The command exits with status 2."""


class ModelError(DeixisError):
    """A model or service cannot be loaded or reached. The command exits with status 1."""


def one_line(error: BaseException) -> str:
    """The gist of a library's exception, short enough to quote in one of our messages."""
    if isinstance(error, ValidationError):
        first = error.errors()[0]
        where = ".".join(str(part) for part in first["loc"])
        message = first["msg"].removeprefix("Value error, ")
        return f"{where}: {message}" if where else message
    if isinstance(error, OSError) and error.strerror:
        return error.strerror
    lines = str(error).strip().splitlines()
    return lines[0][:240].rstrip(". ") if lines else type(error).__name__


def quoted(error: BaseException) -> Part:
    """An error as a part of a notice: one of ours whole, and the gist of any other."""
    return error.notice if isinstance(error, DeixisError) else Quoted(one_line(error))


def how_to_install(extra: str) -> str:
    """The advice for an optional part of Deixis that is not installed."""
    return f'In the Deixis folder, run pip install ".[{extra}]".'


@contextmanager
def needing(extra: str, what: Part) -> Iterator[None]:
    """If the block imports a package that only an extra brings, say `what` needs it and how to install it."""
    try:
        yield
    except ImportError as error:
        raise InputError(what, f" needs {error.name}, which is not installed. {how_to_install(extra)}") from error


def encodable(text: str) -> str:
    """Text that can be stored, even if it quotes a file name that is not UTF-8."""
    return text.encode(errors="replace").decode()


def described(error: BaseException) -> str:
    """Any failure as one line for a trace, a record or a page."""
    return encodable(Notice("" if isinstance(error, DeixisError) else f"{type(error).__name__}: ", quoted(error)))


def is_out_of_memory(error: BaseException) -> bool:
    """Whether torch found no room on a device. It says so with several types, and may not be imported to ask."""
    said = str(error).lower()
    return isinstance(error, RuntimeError) and ("out of memory" in said or "can't allocate memory" in said)


def as_model_error(error: BaseException) -> BaseException:
    """A full device as a `ModelError` that says what to do, and any other error as it is."""
    if not is_out_of_memory(error):
        return error
    return ModelError("A model ran out of memory (", quoted(error), "). ", OUT_OF_MEMORY_ADVICE)
