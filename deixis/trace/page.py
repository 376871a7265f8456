"""Pages that hold everything they show, and so work offline."""

import base64
import hashlib
from collections.abc import Iterator, Mapping
from fnmatch import fnmatch
from functools import cache
from importlib import resources
from pathlib import PureWindowsPath
from typing import Any

import jinja2
from markupsafe import Markup

from deixis.arrays import Pixels
from deixis.imagery.rasters.write import jpeg
from deixis.trace.drawn import Drawn, close_ups
from deixis.trace.page_data import page_data
from deixis.trace.paths import outlines_of
from deixis.trace.stored import Answer, Trace
from deixis.trace.wording import counted

_SHARED = ("common", "stage")


@cache
def _environment(package: str = __package__) -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.ChoiceLoader([jinja2.PackageLoader(package), jinja2.PackageLoader(__package__)]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals["counted"] = counted
    return environment


@cache
def _assets(package: str, page: str, suffix: str) -> str:
    """The scripts or styles that all pages share, followed by the page's own, in the order of their names."""
    shared, own = (resources.files(name) / "templates" for name in (__package__, package))
    files = [file for name in _SHARED if (file := shared / f"{name}.{suffix}").is_file()]
    files += sorted((file for file in own.iterdir() if fnmatch(file.name, f"{page}*.{suffix}")), key=lambda f: f.name)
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


def trace_page(trace: Trace, images: Mapping[str, bytes], drawn: Drawn | None) -> str:
    """The answer, and then each step on the picture. A failed query has nothing `drawn`."""
    data = page_data(trace) | {"images": {name: _inline(content) for name, content in images.items()}}
    data["outlines"] = outlines_of(drawn.patches) if drawn else []
    data["truth"] = outlines_of([drawn.truth])[0] if drawn and drawn.truth else None
    pieces = close_ups(trace, drawn) if drawn else ()
    data["closeUps"] = [{"xyxy": window, "source": _inline(content)} for window, content in pieces]
    name = PureWindowsPath(trace.image or "An image").name  # A page that is mailed keeps its folders to itself.
    run = {"in_run": drawn and drawn.in_run, "scored": drawn and drawn.scored}
    return "".join(render(__package__, "trace", "img-src data:", trace=trace, name=name, data=data, **run))


def card(answer: Answer, overlay: Pixels) -> str:
    """A result as a notebook shows it."""
    return (
        _environment().get_template("card.html").render(answer=answer, why=None, overlay=_inline(jpeg(overlay, 1024)))
    )
