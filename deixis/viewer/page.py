"""Pages that hold everything they show, and so work offline."""

import base64
from collections.abc import Mapping
from functools import cache
from typing import Any

import jinja2
import numpy as np
from PIL import Image

from deixis.agent.trace import Answer, Trace
from deixis.arrays import Pixels
from deixis.imagery.write import jpeg

_LARGEST_SIDE = 1600


@cache
def _environment() -> jinja2.Environment:
    loader = jinja2.PackageLoader("deixis.viewer")
    return jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True)


def render(template: str, **values: Any) -> str:
    """Fill in a page. Every value is escaped."""
    return _environment().get_template(template).render(**values)


def _inline(content: bytes) -> str:
    return "data:image/jpeg;base64," + base64.b64encode(content).decode()


def _reduced(pixels: Pixels) -> str:
    image = Image.fromarray(pixels)
    image.thumbnail((_LARGEST_SIDE, _LARGEST_SIDE))
    return _inline(jpeg(np.asarray(image)))


def trace_page(trace: Trace, images: Mapping[str, bytes], overlay: Pixels | None) -> str:
    """The answer, and then each step with the image that it showed."""
    inline = {name: _inline(content) for name, content in images.items()}
    return render("trace.html", trace=trace, images=inline, overlay=None if overlay is None else _reduced(overlay))


def card(answer: Answer, overlay: Pixels) -> str:
    """A result as a notebook shows it."""
    return render("card.html", answer=answer, overlay=_reduced(overlay))
