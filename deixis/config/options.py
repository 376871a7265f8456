"""The table of options. The command line, Python's keywords, MCP, the app and the manual are all made from it.

An option is declared once, with an `Offer`: on its setting in `Config`, or on its field of `UserData`.
"""

import dataclasses
import difflib
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import TypeAdapter, ValidationError

from deixis.config.section import Offer
from deixis.config.settings import SETTINGS
from deixis.config.user_data import UserData
from deixis.errors import InputError
from deixis.notices import Option, as_flag


@dataclass(frozen=True)
class OptionRow:
    """One option.

    Attributes:
        name: Its keyword in Python.
        kind: The type that checks its value.
        setting: The dotted name of the setting that it sets, if it sets one.
        repeated: Whether the command takes it many times.
        holds_objects: Whether it takes the files and objects that `sources_of` reads.
        in_json: Its type over MCP, where that is not `kind`.
    """

    name: str
    kind: Any
    description: str
    offer: Offer
    setting: str | None = None
    repeated: bool = False
    holds_objects: bool = False
    in_json: Any = None

    @property
    def flag(self) -> str:
        """Its name on the command line."""
        return as_flag(Option(self.name))

    @property
    def help(self) -> str:
        """Its description, with any default that is worth telling."""
        default = SETTINGS[self.setting].default if self.setting and self.offer.shown else None
        return self.description + ("" if default in (None, "auto") else f" By default it is {default}.")

    @cached_property
    def _adapter(self) -> TypeAdapter[Any]:
        return TypeAdapter(self.kind)

    def is_own_model(self, value: Any) -> bool:
        """Whether a value is an object of the user's that stands in a model's place."""
        methods = self.offer.methods
        if methods == ("__call__",):
            return callable(value)
        return bool(methods) and not isinstance(value, type) and all(hasattr(value, name) for name in methods)

    def checked(self, value: Any) -> Any:
        """A value in the one form that Deixis works with."""
        if self.holds_objects:
            return value
        if isinstance(value, os.PathLike | np.generic):
            value = value.item() if isinstance(value, np.generic) else os.fspath(value)
        if isinstance(value, bytes) or (isinstance(value, bool) and self.offer.shown):
            raise self._wrong_type(value)
        try:
            return self._adapter.validate_python(value)
        except ValidationError as error:
            first = error.errors()[0]
            if first["type"].endswith("_type") and not first["loc"] and not isinstance(value, str):
                raise self._wrong_type(value) from None
            fault = first["msg"].removeprefix("Value error, ")
            raise InputError("Bad setting of ", Option(self.name), f": {fault}. {self._meaning}") from None

    def _wrong_type(self, value: Any) -> InputError:
        methods = " and ".join(self.offer.methods)
        also = "a function" if methods == "__call__" else f"an object with {methods}"
        advice = self._meaning + (f" It may also be {also}." if methods else "")
        return InputError(Option(self.name), f" cannot be of type {type(value).__name__}. {advice}")

    @property
    def _meaning(self) -> str:
        if not self.offer.shown:
            return "It takes True or False."
        return f"It takes {self.description[0].lower()}{self.description[1:]}"


def _rows() -> Iterator[OptionRow]:
    yield OptionRow("out", Path, "The folder to write to. By default it is a new one in runs/.", Offer("DIR"))
    yield OptionRow(
        "program", str, "A program to run in place of the phrase's.", Offer("TEXT", page="language.md#operators")
    )
    for field in dataclasses.fields(UserData):
        yield OptionRow(field.name, field.type, **field.metadata)
    for dotted, info in SETTINGS.items():
        for offer in (each for each in info.metadata if isinstance(each, Offer)):
            name = "no_" * bool(offer.off) + dotted.rpartition(".")[2]
            kind = Annotated[info.annotation, *info.metadata]  # type: ignore[name-defined]
            yield OptionRow(name, kind, offer.off or info.description or "", offer, dotted)
    yield OptionRow(
        "config", Path | Mapping[str, Any], "A TOML file of settings, which the other options override.",
        Offer("FILE", "Models", "usage.md#settings"),
    )  # fmt: skip


OPTIONS = {row.name: row for row in _rows()}


def row_of(name: str) -> OptionRow:
    """The option with this keyword."""
    if name not in OPTIONS:
        close = difflib.get_close_matches(name, OPTIONS, 1)
        advice = f"did you mean {close[0]}?" if close else "other settings go in config."
        raise InputError(f"There is no option {name}; {advice}")
    return OPTIONS[name]


def as_control(option: Option) -> str:
    """An option as the app names it: by its control, or else as something that the server is started with."""
    row = OPTIONS.get(option.name)
    if row is None or not row.offer.control:
        return f"the server's {as_flag(option)} option"
    return row.offer.control if option.value is None else f"{row.offer.control} ({option.value})"
