"""The two functions of the Python interface."""

import logging
import os
import threading
from collections.abc import Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict

from deixis import grammar
from deixis.agent.options import Boxes, File, Setup
from deixis.config import Config, Positive
from deixis.files import validated
from deixis.imagery.annotations import Box
from deixis.imagery.read import ImageSource
from deixis.models.stack import Stack
from deixis.outputs.result import Result
from deixis.program.load import load_program
from deixis.program.text import show
from deixis.selection.resolve import resolve
from deixis.tools.select import scene_of_boxes

_log = logging.getLogger("deixis")
_one_at_a_time = threading.Lock()


_QUERY_SETTINGS = {"bands", "gsd", "bbox", "always_answer", "policy", "selection", "agent"}


@lru_cache(maxsize=1)
def _loaded(models: str) -> dict[str, Any]:
    """The models of the last call stay loaded for the next one that names the same."""
    return {}


_SELECTING = Stack(Config(device="cpu"))


def segment(
    image: ImageSource,
    text: str,
    *,
    boxes: Boxes | None = None,
    examples: Boxes | None = None,
    program: str | None = None,
    profile: str | None = None,
    detector: str | None = None,
    vlm: str | None = None,
    compiler: str | None = None,
    base_url: str | None = None,
    policy: str | None = None,
    always_answer: bool | None = None,
    bands: Sequence[int] | None = None,
    gsd: float | None = None,
    bbox: str | Sequence[float] | None = None,
    land_cover: File | None = None,
    legend: str | Mapping[int | str, str] | None = None,
    device: str | None = None,
    config: File | None = None,
    no_cache: bool = False,
    out: File | None = None,
) -> Result:
    """Outline what a phrase names, or answer a question. The keywords are the command's options.

    Args:
        image: A path, a PIL image, or an RGB array (height, width, channels).
        boxes: A file of your own detections, or a list of them as `select` takes.
        examples: A file, or a list of boxes on this image.
        out: Save the result here, or the trace if the run fails. Without it nothing is written.

    Raises:
        InputError: An argument cannot be used.
        ModelError: A model or server cannot be loaded or reached.
    """
    if isinstance(legend, Mapping):
        legend = ",".join(f"{code}={name}" for code, name in legend.items())
    setup = Setup.of(
        boxes=boxes, examples=examples, config=config, profile=profile, detector=detector, vlm=vlm, compiler=compiler,
        base_url=base_url, policy=policy, always_answer=always_answer, bands=bands, device=device, gsd=gsd,
        bbox=bbox if bbox is None or isinstance(bbox, str) else ",".join(map(str, bbox)), legend=legend,
        land_cover=land_cover and os.fspath(land_cover), cache=False if no_cache else None,
    )  # fmt: skip
    parsed = None if program is None else load_program(program)
    with _one_at_a_time:
        kept = _loaded(setup.config.model_dump_json(exclude=_QUERY_SETTINGS))
        if "stack" not in kept:
            kept["stack"] = Stack(setup.config)
        stack = kept["stack"].under(setup.config)
        skipped = stack.skipped
        engine = setup.engine(stack)
        result = engine.run(image, text, parsed) if out is None else engine.answer(image, text, Path(out), parsed)
    if stack.skipped != skipped:
        _log.warning("%s", stack.skipped)
    return result


class _Frame(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)
    size: tuple[Positive, Positive]
    boxes: list[Box]


def select(text: str, boxes: Sequence[Mapping[str, Any]], size: tuple[float, float]) -> list[int]:
    """Choose among your own boxes, with no pixels.

    Where part of the phrase could not be used, a warning goes to the `deixis` logger.

    Args:
        boxes: Each has a `label`, an `xyxy` in pixels, and perhaps a `score` from 0 to 1.
        size: The image's width and height.

    Returns:
        The indices of the chosen boxes, best first; none if nothing fits.
    """
    frame = validated(_Frame, {"size": size, "boxes": boxes}, "select")
    try:
        program, reading = grammar.read_phrase(text)
    except grammar.Declined as error:
        _log.warning("%s", error)
        return []
    scene, ignored = scene_of_boxes(program, frame.boxes, frame.size, _SELECTING)
    resolution = resolve(program, scene)
    unused = [*reading.unused, *ignored, *resolution.choice.unmeasured]
    if resolution.choice.chosen and (unused or resolution.rung != "program"):
        _log.warning(
            "%r was answered as %s%s", text, show(resolution.program), f", without the words {unused}" * bool(unused)
        )
    return list(resolution.choice.chosen)
