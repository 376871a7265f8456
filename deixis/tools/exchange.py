"""Asking a language model, and finding the JSON in what it wrote."""

import json
import re
from collections.abc import Callable, Iterator
from typing import Any, Protocol

from deixis.models.protocols import Reply, Request

_LONGEST_READ = 20_000


class Asker(Protocol):
    """Puts a request to a model, and records the exchange under its purpose."""

    def __call__(self, purpose: str, request: Request, /) -> Reply:
        """The model's reply."""


def json_values(text: str, accept: Callable[[Any], bool]) -> Iterator[Any]:
    """The acceptable JSON objects and arrays in a reply, whatever prose, fences or tags surround them."""
    decoder, end, text = json.JSONDecoder(), 0, text.rpartition("</think>")[2][:_LONGEST_READ]
    for opening in re.finditer(r"[{\[]", text):
        if opening.start() >= end:
            try:
                value, stop = decoder.raw_decode(text, opening.start())
            except (ValueError, RecursionError):
                continue
            if accept(value):
                end = stop
                yield value
