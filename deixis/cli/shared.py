"""The options that every command which runs queries has."""

import dataclasses
import functools
import inspect
import json
import re
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer
from rich.console import Console

from deixis.agent.options import Setup
from deixis.errors import InputError
from deixis.files import new_folder
from deixis.program.load import load_program
from deixis.program.tree import Program


def errors() -> Console:
    """Where steps, progress and errors go."""
    return Console(stderr=True, highlight=False)


def _option(text: str, metavar: str | None = None, *names: str, panel: str | None = None) -> Any:
    return typer.Option(*names, help=text, metavar=metavar, rich_help_panel=panel, show_default=False)


AsJson = Annotated[bool, _option("Print the result as JSON on stdout, and all else on stderr.", None, "--json")]


@dataclasses.dataclass(frozen=True)
class Shared:
    """Each field is one option."""

    out: Annotated[Path | None, _option("Where to write. By default, a new folder in runs/.", "DIR")] = None
    as_json: AsJson = False
    boxes: Annotated[
        list[Path] | None, _option("Your own detections: COCO, YOLO, DOTA, CSV or a GIS layer. Repeatable.", "FILE")
    ] = None
    examples: Annotated[
        list[Path] | None, _option("A few labelled objects or points of each class, in the same formats.", "FILE")
    ] = None
    program: Annotated[str | None, _option("Run this program instead of compiling the phrase.", "TEXT")] = None
    always_answer: Annotated[bool, _option("Give the best guess instead of not_found.", None, "--always-answer")] = (
        False
    )
    view: Annotated[str | None, _option("How the picture is seen: above, or ground for a photograph.", "NAME")] = None
    bands: Annotated[str | None, _option("The bands to show as red, green and blue, such as 4,1,2.", "R,G,B")] = None
    gsd: Annotated[float | None, _option("Metres a pixel, for an image with no CRS.", "M", panel="GIS")] = None
    bbox: Annotated[
        str | None, _option("Only this part: xmin,ymin,xmax,ymax in the image's CRS.", "BOX", panel="GIS")
    ] = None
    layer: Annotated[
        list[str] | None, _option("Your polygons, lines or points, as they are. Repeatable.", "NOUN=FILE", panel="GIS")
    ] = None
    aoi: Annotated[Path | None, _option("Only what lies in these polygons.", "FILE", panel="GIS")] = None
    zones: Annotated[Path | None, _option("Answer for each of these polygons too.", "FILE", panel="GIS")] = None
    no_outlines: Annotated[
        bool, _option("Let boxes stand for their objects, which is much faster.", None, "--no-outlines", panel="GIS")
    ] = False
    square_corners: Annotated[
        bool, _option("Give the objects' polygons right angles.", None, "--square-corners", panel="GIS")
    ] = False
    land_cover: Annotated[str | None, _option("A class raster, a checkpoint, or examples.", "FILE", panel="GIS")] = None
    legend: Annotated[str | None, _option("The raster's classes, as 1=water,2=forest.", "TEXT", panel="GIS")] = None
    profile: Annotated[str | None, _option("The default models: cpu or gpu.", "NAME", panel="Models")] = None
    detector: Annotated[str | None, _option("text, a hub id, a folder, or command:...", "MODEL", panel="Models")] = None
    vlm: Annotated[str | None, _option("A hub id, a folder, or a name on the server.", "MODEL", panel="Models")] = None
    compiler: Annotated[
        str | None, _option("A language model for phrases beyond the grammar.", "MODEL", panel="Models")
    ] = None
    base_url: Annotated[
        str | None, _option("An OpenAI-compatible server. Its key is DEIXIS_API_KEY.", "URL", panel="Models")
    ] = None
    policy: Annotated[str | None, _option("Who chooses the tool calls: scripted or model.", "NAME", panel="Models")] = (
        None
    )
    device: Annotated[str | None, _option("auto, cpu, cuda, cuda:1 or mps.", "NAME", panel="Models")] = None
    config: Annotated[Path | None, _option("Settings, as TOML.", "FILE", panel="Models")] = None
    no_cache: Annotated[bool, _option("Keep no model outputs on disk.", None, "--no-cache", panel="Models")] = False

    def setup(self) -> Setup:
        """The run's settings and files."""
        if self.bands is not None and not re.fullmatch(r"[0-9]+([, ]+[0-9]+)*", self.bands.strip()):
            raise InputError(f'Cannot read --bands "{self.bands}"; give band numbers from 1, such as 4,1,2.')
        return Setup.of(
            boxes=_one_or_all(self.boxes), examples=_one_or_all(self.examples), layers=self.layer or None,
            aoi=self.aoi, zones=self.zones, outlines=False if self.no_outlines else None,
            square_corners=self.square_corners or None, config=self.config, detector=self.detector, vlm=self.vlm,
            compiler=self.compiler, base_url=self.base_url, always_answer=self.always_answer or None,
            profile=self.profile and self.profile.lower(), policy=self.policy and self.policy.lower(),
            device=self.device and self.device.lower(), cache=False if self.no_cache else None,
            bands=self.bands and re.findall("[0-9]+", self.bands), gsd=self.gsd, bbox=self.bbox,
            land_cover=self.land_cover, legend=self.legend, view=self.view and self.view.lower(),
        )  # fmt: skip

    def parsed_program(self) -> Program | None:
        """The checked `--program`."""
        return None if self.program is None else load_program(self.program)

    def new_folder(self, about: str) -> Path:
        """`--out`, or a folder in `runs` that does not exist yet."""
        return self.out or new_folder(about)


def _one_or_all(paths: list[Path] | None) -> Path | list[Path] | None:
    return paths[0] if paths and len(paths) == 1 else paths or None


def output(as_json: bool) -> Console:
    """Where tables and answers for people go."""
    return errors() if as_json else Console(highlight=False)


def print_json(data: Any) -> None:
    """Write JSON to stdout."""
    print(json.dumps(data, indent=2))


def with_shared(command: Callable[..., Any]) -> Callable[..., Any]:
    """Offer the fields of `Shared` as options, and hand them to the command as its `shared`."""
    own = [parameter for name, parameter in inspect.signature(command).parameters.items() if name != "shared"]
    common = inspect.signature(Shared).parameters

    @functools.wraps(command)
    def wrapper(**given: Any) -> Any:
        return command(shared=Shared(**{name: given.pop(name) for name in common}), **given)

    parameters = [parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY) for parameter in (*own, *common.values())]
    wrapper.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    wrapper.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return wrapper
