"""The `deixis` command."""

import gc
import os
import sys
from collections.abc import Sequence

import typer

from deixis.cli import check, commands, mcp, runs, serve  # noqa: F401  Importing them registers their commands.
from deixis.cli.shared import errors
from deixis.cli.terminal import show_error, showing_warnings
from deixis.errors import DeixisError, InputError, one_line
from deixis.progress import heeding_ctrl_c

_OBJECTS_BETWEEN_COLLECTIONS = 100_000


def run(arguments: Sequence[str]) -> int:
    """Run the command and return its exit status. Every failure is one line, unless DEIXIS_DEBUG is set."""
    try:
        with heeding_ctrl_c(), showing_warnings(errors()):
            return int(commands.app(list(arguments) or ["--help"], prog_name="deixis", standalone_mode=False) or 0)
    except (typer.Abort, KeyboardInterrupt):
        return 130
    except Exception as error:
        if os.environ.get("DEIXIS_DEBUG"):
            raise
        if isinstance(error, DeixisError):
            message, status = str(error), 2 if isinstance(error, InputError) else 1
        elif explain := getattr(error, "format_message", None):  # Typer's usage errors.
            message, status = f"{explain()} See deixis --help.", 2
        else:
            message, status = f"{type(error).__name__}: {one_line(error)}. Set DEIXIS_DEBUG=1 to see where.", 1
        show_error(errors(), message)
        return status


def main() -> None:
    """The entry point of `deixis` and `main.py`."""
    # torch and transformers make a million objects that live to the end. Python would spend seconds searching them for
    # garbage, again and again while they load and once more as it exits.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    status = run(sys.argv[1:])
    gc.freeze()
    sys.exit(status)
