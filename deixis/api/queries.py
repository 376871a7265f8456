"""`deixis.segment`, `deixis.open` and `deixis.select`."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel, ConfigDict

from deixis.agent.options import Boxes, File, Shapes
from deixis.api.engines import encoders_for, engine_for, one_at_a_time
from deixis.api.keywords import as_path, as_program
from deixis.api.protocols import Chat, Detector, Segmenter
from deixis.config import Positive, load_config
from deixis.errors import InputError
from deixis.files import validated
from deixis.imagery.labels.annotations import Box
from deixis.imagery.labels.sources import is_detections
from deixis.imagery.rasters.read import ImageSource
from deixis.outputs.result import Result
from deixis.program.text import show

if TYPE_CHECKING:
    import supervision as sv

    from deixis.api.session import Session


def segment(
    image: ImageSource,
    text: str,
    *,
    boxes: Boxes | None = None,
    examples: Boxes | None = None,
    layers: Shapes | None = None,
    aoi: Shapes | None = None,
    zones: Shapes | None = None,
    program: str | None = None,
    profile: str | None = None,
    detector: File | Detector | None = None,
    segmenter: File | Segmenter | None = None,
    vlm: File | Chat | None = None,
    compiler: File | Chat | None = None,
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
    config: File | Mapping[str, Any] | None = None,
    no_cache: bool = False,
    no_outlines: bool = False,
    square_corners: bool | None = None,
    out: File | None = None,
) -> Result:
    """Outline what a phrase names, or answer a question. The keywords are the command's options.

    Args:
        image: A path, a PIL image, an RGB array (height, width, channels) or an open rasterio data set.
        boxes: Your own detections: a file, `supervision.Detections`, or a list as `select` takes.
        examples: A few labelled objects, in the same forms.
        layers: Your own shapes by noun, each a file or an object with `__geo_interface__`.
        detector: A model's name, or a function `f(pixels, noun)` that returns `supervision.Detections`.
        config: Settings, as a dict or a TOML file.
        out: Save the result here, or the trace if the run fails. Without it nothing is written.

    Raises:
        InputError: An argument cannot be used.
        ModelError: A model or server fails, or cannot be loaded or reached.
    """
    options = {name: value for name, value in locals().items() if name not in ("image", "text", "program", "out")}
    parsed, folder = as_program(program), None if out is None else as_path("out", out)
    with one_at_a_time:
        return engine_for(options).run(image, text, parsed, out=folder)


def open(image: ImageSource, **options: Any) -> "Session":
    """Open a picture, to ask about it many times or to work on it step by step.

    Args:
        image: As for `segment`.
        options: The keywords of `segment`, except `program`, which goes to `ask` or `execute`. With `out`, each
            result is saved there in place of the one before.
    """
    from deixis.api.session import Session

    return Session(image, **options)


class Selected(list[int]):
    """What was chosen, best first: the indices that `select` gives, or the marks that a session's `execute` gives.

    Attributes:
        program: The program that answered, or None if the phrase could not be read.
        confidence: The chance that the answer is right.
        warnings: A sentence for each thing that was dropped, repaired or guessed.
        answer: The answer, in its `unit`, if the program is a question.
    """

    def __init__(
        self,
        indices: Iterable[int] = (),
        program: str | None = None,
        confidence: float = 0.0,
        warnings: Iterable[str] = (),
        answer: int | float | str | None = None,
        unit: str | None = None,
    ) -> None:
        super().__init__(indices)
        self.program, self.confidence, self.warnings = program, confidence, list(warnings)
        self.answer, self.unit = answer, unit


class _Frame(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)
    size: tuple[Positive, Positive]
    boxes: list[Box]


def _listed(found: Any) -> list[dict[str, Any]]:
    if len(found) and "class_name" not in found.data:
        raise InputError('These detections do not name their classes; put the names in data["class_name"].')
    scores = [None] * len(found) if found.confidence is None else found.confidence.tolist()
    rows = zip(found.data.get("class_name", ()), found.xyxy.tolist(), scores, strict=True)
    return [{"label": str(label), "xyxy": xyxy, "score": score} for label, xyxy, score in rows]


def select(
    text: str,
    boxes: "Sequence[Mapping[str, Any]] | sv.Detections",
    size: tuple[float, float],
    *,
    view: str | None = None,
) -> Selected:
    """Choose among your own boxes, with no pixels.

    Args:
        boxes: Each has a `label`, an `xyxy` in pixels, and perhaps a `score` from 0 to 1. They may also be
            `supervision.Detections` with class names.
        size: The image's width and height.
        view: "above" or "ground", which decides what "in front" and "behind" mean.

    Returns:
        A list of the chosen boxes' indices, best first, which is empty if nothing fits. It also has the attributes
        `program`, `confidence` and `warnings`.
    """
    from deixis import grammar
    from deixis.agent.boxes_only import select_among

    grammar.check_phrase(text)
    if is_detections(boxes):
        boxes = _listed(boxes)
    frame = validated(_Frame, {"size": size, "boxes": boxes}, "select")
    session, outcome = select_among(text, frame.boxes, frame.size, encoders_for(load_config(device="cpu", view=view)))
    program = session.plan.program if outcome.chosen else session.plan.first
    shown = show(program) if program else None
    return Selected(outcome.chosen, shown, round(outcome.confidence, 4), session.recorder.warnings)
