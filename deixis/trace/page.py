"""Pages that hold everything they show, and so work offline."""

import base64
import hashlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from fnmatch import fnmatch
from functools import cache
from importlib import resources
from pathlib import PureWindowsPath
from typing import Any

import jinja2
import shapely
from markupsafe import Markup

from deixis.arrays import Pixels
from deixis.imagery.rasters.write import jpeg
from deixis.imagery.shape import geometries_of
from deixis.trace import steps
from deixis.trace.drawn import Drawn, close_ups
from deixis.trace.map_data import (
    COMPACT,
    PAGE_BYTES,
    MapFeatures,
    cut,
    features_data,
    inline,
    objects_of,
    outline,
    size_of,
)
from deixis.trace.page_data import page_data
from deixis.trace.sentences.checks import checks, names_in, without_folders
from deixis.trace.sentences.heading import by_column, for_each, rows_called
from deixis.trace.sentences.opening import opening
from deixis.trace.stored import Answer, Trace
from deixis.trace.wording import amount, counted

_SHOWN = {"text", "size", "picture", "earlier_picture", "usage"}
_SHARED = ("common", "stage")
PICTURE_BYTES, _SHEET_BYTES, FRAME_BYTES = 2_200_000, 1_000_000, 200_000  # The last is for the script and the words.
MOST_WARNINGS, LETTERS = 30, 600


@cache
def _environment(package: str = __package__) -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.ChoiceLoader([jinja2.PackageLoader(package), jinja2.PackageLoader(__package__)]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(counted=counted, amount=amount, cut=cut)
    environment.policies["json.dumps_kwargs"] = COMPACT
    return environment


@cache
def _assets(package: str, page: str, suffix: str, uses: tuple[str, ...]) -> str:
    """The scripts or styles that all pages share, followed by the page's own, in the order of their names."""
    shared, own = (resources.files(name) / "templates" for name in (__package__, package))
    files = [file for name in (*_SHARED, *uses) if (file := shared / f"{name}.{suffix}").is_file()]
    files += sorted((file for file in own.iterdir() if fnmatch(file.name, f"{page}*.{suffix}")), key=lambda f: f.name)
    return "\n".join(file.read_text(encoding="utf-8") for file in files)


def render(package: str, page: str, sources: str, uses: Sequence[str] = (), **values: Any) -> Iterator[str]:
    """A page in pieces. Every value is escaped, and the browser runs no script but our own.

    Args:
        package: The package whose `templates` folder holds the page.
        sources: What the page may load, as directives of a content security policy.
        uses: Further scripts and styles of this package that it needs, such as `map`.
    """
    script, style = (_assets(package, page, suffix, tuple(uses)) for suffix in ("js", "css"))
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    policy = f"default-src 'none'; base-uri 'none'; style-src 'unsafe-inline'; script-src 'sha256-{digest}'; {sources}"
    template = _environment(package).get_template(f"{page}.html")
    return template.generate(script=Markup(script), style=Markup(style), policy=policy, **values)


def trace_page(trace: Trace, images: Mapping[str, bytes], drawn: Drawn | None, in_run: bool = False) -> str:
    """The answer as a map, and then each step on the picture. A failed query has nothing `drawn`."""
    clean, answer, zones = without_folders(names_in(trace)), trace.result, drawn.zones if drawn else None
    trace = trace.model_copy(update={"text": by_column(trace.text, zones.answers if zones else ())})
    data = page_data(trace, clean) | trace.model_dump(mode="json", include=_SHOWN)
    dates = images.keys() & {trace.picture, trace.earlier_picture}
    shown = {step["image"] for step in data["steps"]} & images.keys() - dates
    data["images"] = {name: inline(images[name], _SHEET_BYTES / len(shown)) for name in sorted(shown)}
    data["images"] |= {name: inline(images[name], PICTURE_BYTES / len(dates)) for name in sorted(dates)}
    data["map"] = _map(trace, drawn)
    data["result"] = answer and answer.model_dump(mode="json", include={"program", "seconds"})
    data["gone"] = bool(answer and {found.change for found in answer.objects} == {"removed"})
    data["closeUps"] = list(close_ups(trace, drawn, PAGE_BYTES - FRAME_BYTES - size_of(data))) if drawn else []
    words: dict[str, Any] = {"name": PureWindowsPath(trace.image or "An image").name, "answer": None}
    words |= _words(trace, answer, zones, clean) if answer else {}
    run = {"in_run": in_run or (drawn and drawn.in_run), "scored": drawn and drawn.scored}
    return "".join(render(__package__, "trace", "img-src data:", ["map"], trace=trace, data=data, **words, **run))


def _words(trace: Trace, answer: Answer, zones: MapFeatures | None, clean: Callable[[str], str]) -> dict[str, Any]:
    """What the head of the page says. Where a choice came to nothing, its own sentence is the whole reason."""
    (why, deciding), listing = opening(trace), rows_called(answer.program)
    explained = why and isinstance(deciding, steps.Execute) and not deciding.chosen
    said = {
        "warnings": [cut(clean(each), LETTERS) for each in answer.warnings[:MOST_WARNINGS]],
        "reason": None if explained else answer.reason and clean(answer.reason),
        "reading": answer.reading and by_column(answer.reading, zones.answers if zones else ()),
        "models": {role: clean(name) for role, name in answer.models.items()},
    }
    return {
        "answer": answer.model_copy(update=said),
        "headline": for_each(zones) if zones and listing and len(zones.shapes) > 1 else answer.headline(),
        "zoned": len(zones.shapes) if zones and not listing and answer.answer is not None else 0,
        "why": cut(why, 4 * LETTERS),
        "checks": [cut(clean(line), LETTERS) for line in checks(trace, answer)],
    }


def _map(trace: Trace, drawn: Drawn | None) -> dict[str, Any]:
    aoi = shapely.transform(shapely.from_wkt(trace.aoi), lambda points: points - trace.origin) if trace.aoi else None
    data: dict[str, Any] = {"aoi": outline(aoi), "metres": trace.pixel_metres}
    if drawn is None:
        return data
    place, found = drawn.picture.georeference, objects_of(geometries_of(drawn.patches), drawn.objects)
    listed = drawn.zones is not None and drawn.zones.noun != "zone"  # The rows are then the objects themselves.
    if objects := features_data(None if listed else found, "objects", drawn.picture.size_wh):
        chosen = next(step.chosen for step in reversed(trace.steps) if isinstance(step, steps.Segment))
        objects["ids"] = chosen[: objects["listed"]]
    return data | {
        "objects": objects,
        "zones": features_data(drawn.zones, "zones", drawn.picture.size_wh),
        "truth": outline(geometries_of([drawn.truth])[0] if drawn.truth else None),
        "north": drawn.picture.north[:2] if place and place.on_earth else None,
    }


def card(answer: Answer, overlay: Pixels) -> str:
    """A result as a notebook shows it."""
    words = {"answer": answer, "headline": answer.headline(), "zoned": 0}
    return _environment().get_template("card.html").render(overlay=inline(jpeg(overlay, 1024)), **words)
