"""Python's keywords, which come from the table of options, and checks of its other arguments."""

import inspect
import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar

from deixis.config.options import OPTIONS, row_of
from deixis.errors import InputError
from deixis.notices import Option
from deixis.program.load import load_program
from deixis.program.tree import Program

Function = TypeVar("Function", bound=Callable[..., Any])


def wrong_type(name: str, value: Any, wanted: str) -> InputError:
    """The error for an argument of a type that cannot be used."""
    return InputError(f"{name} cannot be of type {type(value).__name__}; give {wanted}.")


def as_path(name: str, value: Any) -> Path:
    """An argument that must be a path."""
    if not isinstance(value, str | os.PathLike) or not isinstance(os.fspath(value), str):
        raise wrong_type(name, value, "a path")
    return Path(value)


def as_program(value: Any) -> Program | None:
    """The `program` argument, checked."""
    if value is not None and not isinstance(value, str):
        raise wrong_type("program", value, """text, such as 'nth(select("ship"), 2, left)'""")
    return None if value is None else load_program(value)


def text_of(text: str | None, program: str | None, columns: Mapping[str, str] | None) -> str:
    """What a query is called: its phrase, or else its program or its columns' questions."""
    if columns:
        from deixis.agent.questions.columns import as_text

        if text is not None or program is not None:
            other = Option("program" if text is None else "text")
            raise InputError(Option("columns"), " takes the place of ", other, "; give only one of them.")
        return as_text(columns)
    if (text := program if text is None else text) is None:
        raise InputError("Say what to find with ", Option("text"), ', such as "the largest ship".')
    return text


def checked(keywords: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The options for `Setup.of`, and by role the models that were given as objects."""
    if "program" in keywords:
        raise InputError("A program belongs to one query; give it to ask or execute.")
    own = {name: value for name, value in keywords.items() if row_of(name).is_own_model(value)}
    return {name: value for name, value in keywords.items() if name not in own}, own


def with_options(function: Function) -> Function:
    """Show the options that a function takes as `**options`, in its signature and its help."""
    signature = inspect.signature(function)
    own = [each for each in signature.parameters.values() if each.kind != each.VAR_KEYWORD]
    rows = [row for row in OPTIONS.values() if row.name not in (*signature.parameters, "program")]
    added = [inspect.Parameter(row.name, inspect.Parameter.KEYWORD_ONLY, default=None) for row in rows]
    function.__signature__ = signature.replace(parameters=own + added)  # type: ignore[attr-defined]
    listed = "".join(f"\n    {row.name}: {row.help}" for row in rows)
    function.__doc__ = f"{inspect.getdoc(function)}\n\nKeyword Args:{listed}"
    return function
