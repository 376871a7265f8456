"""Reads and writes settings as TOML, and lays the options over them."""

import os
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import tomli_w
from pydantic import ValidationError

from deixis.config.options import OPTIONS, row_of
from deixis.config.settings import SETTINGS, Config
from deixis.errors import InputError, one_line
from deixis.files import read_text
from deixis.migrations.settings import migrated
from deixis.notices import Option, Part, warn

_NAMED_IN_WARNING = 4


def without_retired(settings: Mapping[str, Any]) -> tuple[dict[str, Any], list[str]]:
    """A copy of some stored settings as this release knows them, and the dotted names of those that it dropped."""
    return migrated(settings, SETTINGS)


def load_config(path: Path | Mapping[str, Any] | None = None, **options: Any) -> Config:
    """Start from the defaults, apply the settings of a TOML file or a dict, and then the options that are not None.

    A setting that has no section may be given like an option, as in `cache=False`.
    """
    try:
        given = tomllib.loads(read_text(path)) if isinstance(path, Path) else _as_dicts(path or {})
    except tomllib.TOMLDecodeError as error:
        raise InputError(Path(str(path)), f" is not valid TOML: {one_line(error)}.") from error
    settings, dropped = without_retired(given)
    where: Part = path if isinstance(path, Path) else Option("config")
    if dropped:
        others = len(dropped) - _NAMED_IN_WARNING
        listed = ", ".join(dropped[:_NAMED_IN_WARNING]) + (f" and {others} more" if others > 0 else "")
        warn(where, f" has settings that are retired, and they were ignored: {listed}.")
    for name, value in options.items():
        if value is not None:
            _apply(settings, name, value)
    try:
        return Config.model_validate(settings)
    except ValidationError as error:
        places = [" in the options or in ", where] if path else []
        raise InputError(f"Bad setting: {one_line(error)}. Correct it", *places, ".") from None


def _apply(settings: dict[str, Any], name: str, value: Any) -> None:
    if name in SETTINGS and name not in OPTIONS:
        settings[name] = value
        return
    row = row_of(name)
    value, (*sections, key) = row.checked(value), (row.setting or name).split(".")
    for section in sections:
        if not isinstance(settings := settings.setdefault(section, {}), dict):
            return  # The check of the whole config names this fault.
    if not row.offer.off:
        settings[key] = value
    elif value:
        settings[key] = False


def _as_dicts(given: Any) -> Any:
    """Settings from Python as TOML would give them, with text for paths."""
    if isinstance(given, Mapping):
        return {name: _as_dicts(value) for name, value in given.items()}
    return os.fspath(given) if isinstance(given, os.PathLike) else given


def as_toml(config: Config) -> str:
    """A file that `--config` reads back."""
    return tomli_w.dumps(config.model_dump(mode="json", exclude_none=True))
