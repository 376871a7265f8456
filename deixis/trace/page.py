"""Pages that hold everything they show, and so work offline."""

import base64
import hashlib
from collections.abc import Iterator, Mapping
from functools import cache
from importlib import resources
from pathlib import PureWindowsPath
from typing import Any

import jinja2
from markupsafe import Markup

from deixis.arrays import Pixels
from deixis.imagery.write import jpeg
from deixis.trace.drawn import Drawn
from deixis.trace.page_data import page_data
from deixis.trace.stored import Answer, Trace

_LARGEST_SIDE = 2048


@cache
def _environment(package: str = __package__) -> jinja2.Environment:
    return jinja2.Environment(
        loader=jinja2.ChoiceLoader([jinja2.PackageLoader(package), jinja2.PackageLoader(__package__)]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )


@cache
def _assets(package: str, page: str, suffix: str) -> str:
    """The script or style that all pages share, followed by the page's own."""
    files = (
        resources.files(__package__) / "templates" / f"common.{suffix}",
        resources.files(package) / "templates" / f"{page}.{suffix}",
    )
    return "\n".join(file.read_text(encoding="utf-8") for file in files)


def render(package: str, page: str, sources: str, **values: Any) -> Iterator[str]:
    """A page in pieces. Every value is escaped, and the browser runs no script but our own.

    Args:
        package: The package whose `templates` folder holds the page.
        sources: What the page may load, as directives of a content security policy.
    """
    script, style = _assets(package, page, "js"), _assets(package, page, "css")
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    policy = f"default-src 'none'; base-uri 'none'; style-src 'unsafe-inline'; script-src 'sha256-{digest}'; {sources}"
    template = _environment(package).get_template(f"{page}.html")
    return template.generate(script=Markup(script), style=Markup(style), policy=policy, **values)


def _inline(content: bytes) -> str:
    return "data:image/jpeg;base64," + base64.b64encode(content).decode()


def trace_page(trace: Trace, images: Mapping[str, bytes], overlay: Drawn | Pixels | None) -> str:
    """The answer, and then each step on the picture."""
    if isinstance(overlay, Drawn):
        overlay = overlay.picture.pixels
    inline = {name: _inline(content) for name, content in images.items()}
    if overlay is not None:
        inline["overlay"] = _inline(jpeg(overlay, _LARGEST_SIDE))
    name = PureWindowsPath(trace.image or "An image").name  # A page that is mailed keeps its folders to itself.
    return "".join(
        render(
            __package__, "trace", "img-src data:", trace=trace, name=name, data=page_data(trace) | {"images": inline}
        )
    )


def card(answer: Answer, overlay: Pixels) -> str:
    """A result as a notebook shows it."""
    return _environment().get_template("card.html").render(answer=answer, overlay=_inline(jpeg(overlay, 1024)))
