"""The functions of the Python interface."""

import os
import threading
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel, ConfigDict

from deixis.agent.options import Boxes, File, Setup
from deixis.config import Config, Positive, load_config
from deixis.files import validated
from deixis.imagery.annotations import Box
from deixis.imagery.read import ImageSource
from deixis.outputs.result import Result
from deixis.program.load import load_program
from deixis.program.text import show

if TYPE_CHECKING:
    from deixis.models.encoders import Encoders

_one_at_a_time = threading.Lock()
_QUERY_SETTINGS = {
    "bands",
    "gsd",
    "bbox",
    "always_answer",
    "policy",
    "view",
    "selection",
    "agent",
}  # They name no model.


@lru_cache(maxsize=2)
def _loaded(settings: str, cache_folder: str | None) -> "Encoders":
    """Models stay loaded for the next call that names the same ones. `segment` and `select` each keep a set."""
    from deixis.models.encoders import Encoders

    return Encoders.of(Config.model_validate_json(settings))


def _encoders(config: Config) -> "Encoders":
    return _loaded(config.model_dump_json(exclude=_QUERY_SETTINGS), os.environ.get("DEIXIS_CACHE")).under(config)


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
    view: str | None = None,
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
        land_cover=land_cover and os.fspath(land_cover), cache=False if no_cache else None, view=view,
    )  # fmt: skip
    parsed = None if program is None else load_program(program)
    with _one_at_a_time:
        return setup.engine(_encoders(setup.config)).run(image, text, parsed, out=None if out is None else Path(out))


class Selected(list[int]):
    """The indices that `select` chose, best first.

    Attributes:
        program: The program that answered, or None if the phrase could not be read.
        confidence: The chance that the answer is right.
        warnings: A sentence for each thing that was dropped, repaired or guessed.
    """

    def __init__(
        self,
        indices: Iterable[int] = (),
        program: str | None = None,
        confidence: float = 0.0,
        warnings: Iterable[str] = (),
    ) -> None:
        super().__init__(indices)
        self.program, self.confidence, self.warnings = program, confidence, list(warnings)


class _Frame(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)
    size: tuple[Positive, Positive]
    boxes: list[Box]


def select(
    text: str, boxes: Sequence[Mapping[str, Any]], size: tuple[float, float], *, view: str | None = None
) -> Selected:
    """Choose among your own boxes, with no pixels.

    Args:
        boxes: Each has a `label`, an `xyxy` in pixels, and perhaps a `score` from 0 to 1.
        size: The image's width and height.
        view: "above" or "ground", which decides what "in front" and "behind" mean.

    Returns:
        A list of the chosen boxes' indices, best first, which is empty if nothing fits. It also has the attributes
        `program`, `confidence` and `warnings`.
    """
    from deixis.agent.boxes_only import select_among

    frame = validated(_Frame, {"size": size, "boxes": boxes}, "select")
    session, outcome = select_among(text, frame.boxes, frame.size, _encoders(load_config(device="cpu", view=view)))
    program = session.plan.program if outcome.chosen else session.plan.first
    shown = show(program) if program else None
    return Selected(outcome.chosen, shown, round(outcome.confidence, 4), session.recorder.warnings)
