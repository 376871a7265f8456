"""The types of options. Each takes what the command line gives as text, and the forms that are usual in Python."""

import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any, TypeAlias

import numpy as np
from pydantic import BeforeValidator

File: TypeAlias = str | os.PathLike[str]
AnyImage: TypeAlias = Any
"""A path, a PIL image, an array or an open rasterio data set."""
Boxes: TypeAlias = Any
"""A file, a list of boxes, a `supervision.Detections`, anything with `__geo_interface__`, or a list of files."""
Shapes: TypeAlias = Any
"""A vector file, or anything with `__geo_interface__`. Layers may also be a list of them, or a mapping by noun."""


def is_list(value: Any) -> bool:
    """Whether it holds several values, as a list, a tuple or an array does."""
    return (
        isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping) and getattr(value, "ndim", 1) > 0
    )


def _lower_case(value: Any) -> Any:
    is_torch_device = hasattr(value, "type") and hasattr(value, "index")
    return str(value).lower() if isinstance(value, str) or is_torch_device else value


def _bands(value: Any) -> Any:
    return re.split("[, ]+", value.strip()) if isinstance(value, str) else list(value) if is_list(value) else value


def _bbox(value: Any) -> Any:
    if not is_list(value):
        return value
    numbers = int | float | np.integer | np.floating
    return ",".join(np.format_float_positional(e, trim="-") if isinstance(e, numbers) else str(e) for e in value)


def _legend(value: Any) -> Any:
    return ",".join(f"{code}={name}" for code, name in value.items()) if isinstance(value, Mapping) else value


def _named_questions(value: Any) -> Any:
    entries = [value] if isinstance(value, str) else value
    if is_list(entries):
        pairs = [entry.partition("=")[::2] if isinstance(entry, str) else ("", "") for entry in entries]
    else:
        pairs = list(entries.items()) if isinstance(entries, Mapping) else [("", "")]
    if not all(isinstance(text, str) and text.strip() for pair in pairs for text in pair):
        raise ValueError('each needs a name and a question, as in "pools=how many pools are there?"')
    names = [name.strip().casefold() for name, _ in pairs]
    if twice := [name for name in names if names.count(name) > 1]:
        raise ValueError(f'two are called "{twice[0]}", and each needs a name of its own')
    return {name.strip(): question.strip() for name, question in pairs}


LOWER_CASE = BeforeValidator(_lower_case)
Bands = Annotated[tuple[int, ...], BeforeValidator(_bands)]
Extent = Annotated[str, BeforeValidator(_bbox)]
ClassNames = Annotated[str, BeforeValidator(_legend)]
Paths = Annotated[tuple[Path, ...], BeforeValidator(lambda value: list(value) if is_list(value) else [value])]
NamedQuestions = Annotated[dict[str, str], BeforeValidator(_named_questions)]
