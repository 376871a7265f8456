"""The options that every command which runs queries has."""

import functools
import inspect
import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any

import typer
from rich.console import Console

from deixis.agent.options import Setup
from deixis.config.options import OPTIONS, OptionRow
from deixis.files import new_folder
from deixis.program.load import load_program
from deixis.program.tree import Program

_KEYWORD = inspect.Parameter.KEYWORD_ONLY
AsJson = Annotated[bool, typer.Option("--json", help="Print the result as JSON on stdout, and all else on stderr.")]


def errors() -> Console:
    """Where steps, progress and errors go."""
    return Console(stderr=True, highlight=False)


@dataclass(frozen=True)
class Shared:
    """What such a command was given.

    Attributes:
        options: Those that hold for a whole run, by their keywords in Python.
    """

    out: Path | None = None
    program: str | None = None
    as_json: bool = False
    options: Mapping[str, Any] = field(default_factory=dict)

    def setup(self) -> Setup:
        """The run's settings and files."""
        return Setup.of(**self.options)

    def parsed_program(self) -> Program | None:
        """The checked `--program`."""
        return None if self.program is None else load_program(self.program)

    def new_folder(self, about: str) -> Path:
        """`--out`, or a folder in `runs` that does not exist yet."""
        return self.out or new_folder(about)


def output(as_json: bool) -> Console:
    """Where tables and answers for people go."""
    return errors() if as_json else Console(highlight=False)


def print_json(data: Any) -> None:
    """Write JSON to stdout."""
    print(json.dumps(data, indent=2))


def _parameter(row: OptionRow) -> inspect.Parameter:
    """Typer only gathers the text. The table checks it, as it does for every other way in."""
    kind, default = (list[str] | None if row.repeated else str | None, None) if row.offer.shown else (bool, False)
    option = typer.Option(
        row.flag, help=row.help + " Repeatable." * row.repeated, metavar=row.offer.shown or None,
        rich_help_panel=row.offer.group, show_default=False,
    )  # fmt: skip
    return inspect.Parameter(row.name, _KEYWORD, default=default, annotation=Annotated[kind, option])


def with_shared(command: Callable[..., Any]) -> Callable[..., Any]:
    """Offer a command the table's options and `--json`, and hand them to it as its `shared`."""
    common = [_parameter(row) for row in OPTIONS.values() if not row.offer.python_only]
    common.append(inspect.Parameter("as_json", _KEYWORD, default=False, annotation=AsJson))

    @functools.wraps(command)
    def wrapper(**given: Any) -> Any:
        options = {each.name: value for each in common if (value := given.pop(each.name)) not in (None, False, [])}
        out, program, as_json = options.pop("out", None), options.pop("program", None), options.pop("as_json", False)
        return command(shared=Shared(None if out is None else Path(out), program, as_json, options), **given)

    own = inspect.signature(command).parameters.values()
    parameters = [each.replace(kind=_KEYWORD) for each in own if each.name != "shared"] + common
    wrapper.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    wrapper.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return wrapper
