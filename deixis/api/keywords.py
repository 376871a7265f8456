"""Checks the types of Python's keywords, and puts them in the form that the command's options have."""

import difflib
import os
import re
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from deixis.errors import InputError
from deixis.program.load import load_program
from deixis.program.tree import Program

Test = Callable[[Any], bool]
MODEL_ROLES = ("detector", "segmenter", "vlm", "compiler")


def _is(*kinds: Any) -> Test:
    return lambda value: isinstance(value, kinds)


def _has(*names: str) -> Test:
    return lambda value: not isinstance(value, type) and all(hasattr(value, name) for name in names)


def is_list(value: Any) -> bool:
    """Whether it holds several values, as a list, a tuple or an array does."""
    return (
        isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping) and getattr(value, "ndim", 1) > 0
    )


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float | np.integer | np.floating) and not isinstance(value, bool)


_text, _file, _mapping = _is(str), _is(str, os.PathLike), _is(Mapping)
_switch = (lambda value: isinstance(value, int | np.bool_) and value in (0, 1)), "True or False"
_name = _text, "text"
_chat = _file, _has("ask"), "a model's name, or an object with an ask method"
# For each keyword, the tests of which it must pass one, and then what to tell a user whose value passes none.
_KEYWORDS: dict[str, tuple[Any, ...]] = {
    **dict.fromkeys(("boxes", "examples", "layers", "aoi", "zones", "config"), (_is(object), "")),  # `Setup` checks.
    "detector": (_file, callable, "a model's name, or a function of pixels and a noun"),
    "segmenter": (_file, _has("encode", "decode"), "a model's name, or an object with encode and decode methods"),
    "vlm": _chat,
    "compiler": _chat,
    "profile": _name,
    "base_url": _name,
    "policy": _name,
    "view": _name,
    "device": (_text, _has("type", "index"), 'a name such as "cuda:1"'),
    "always_answer": _switch,
    "no_cache": _switch,
    "no_outlines": _switch,
    "square_corners": _switch,
    "bands": (is_list, _text, "a list of band numbers, such as [4, 1, 2]"),
    "gsd": (_is_number, _text, "the metres that a pixel spans, as a number"),
    "bbox": (is_list, _text, "four numbers: xmin, ymin, xmax, ymax"),
    "land_cover": (_file, "a path, or a model's name"),
    "legend": (_mapping, _text, 'a dict such as {1: "water"}'),
}


def wrong_type(name: str, value: Any, wanted: str) -> InputError:
    """The error for an argument of a type that cannot be used."""
    return InputError(f"{name} cannot be of type {type(value).__name__}; give {wanted}.")


def as_path(name: str, value: Any) -> Path:
    """An argument that must be a path."""
    if not _file(value) or not isinstance(os.fspath(value), str):
        raise wrong_type(name, value, "a path")
    return Path(value)


def as_program(value: Any) -> Program | None:
    """The `program` argument, checked."""
    if value is not None and not isinstance(value, str):
        raise wrong_type("program", value, """text, such as 'nth(select("ship"), 2, left)'""")
    return None if value is None else load_program(value)


def checked(keywords: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The options for `Setup.of`, and by role the models that were given as objects. None is the same as left out."""
    for name, value in keywords.items():
        if name not in _KEYWORDS:
            close = difflib.get_close_matches(name, _KEYWORDS, 1)
            advice = f"did you mean {close[0]}?" if close else "other settings go in config."
            raise InputError(f"There is no option {name}; {advice}")
        *tests, wanted = _KEYWORDS[name]
        if value is not None and not any(test(value) for test in tests):
            raise wrong_type(name, value, wanted)
    options = {name: value for name, value in keywords.items() if value is not None}
    own = {role: options.pop(role) for role in MODEL_ROLES if role in options and not _file(options[role])}
    for name in options.keys() & {*MODEL_ROLES, "land_cover"}:
        options[name] = os.fspath(options[name])
    for name in options.keys() & {"device", "profile", "policy", "view"}:
        options[name] = str(options[name]).lower()
    if _mapping(legend := options.get("legend", "")):
        options["legend"] = ",".join(f"{code}={name}" for code, name in legend.items())
    if is_list(bbox := options.get("bbox", "")):
        options["bbox"] = ",".join(np.format_float_positional(e, trim="-") if _is_number(e) else str(e) for e in bbox)
    if "bands" in options:
        bands = options["bands"]
        options["bands"] = re.split("[, ]+", bands.strip()) if _text(bands) else list(bands)
    for name in ("cache", "outlines"):
        if options.pop(f"no_{name}", False):
            options[name] = False
    return options, own
