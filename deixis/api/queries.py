"""`deixis.segment`, `deixis.open` and `deixis.select`."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel, ConfigDict

from deixis import notices
from deixis.api.engines import encoders_for, engine_for, one_at_a_time
from deixis.api.keywords import as_path, as_program, checked, text_of, with_options, wrong_type
from deixis.api.selected import Selected
from deixis.config import Positive, load_config
from deixis.config.forms import File
from deixis.config.options import OPTIONS
from deixis.errors import InputError
from deixis.files import validated
from deixis.imagery.labels.boxes import Box
from deixis.imagery.labels.sources import is_detections
from deixis.imagery.rasters.read import ImageSource
from deixis.outputs.result import Result
from deixis.program.text import show

if TYPE_CHECKING:
    import supervision as sv

    from deixis.api.session import ImageSession


@with_options
def segment(
    image: ImageSource, text: str | None = None, *, program: str | None = None, out: File | None = None,
    ray: str | None = None, **options: Any,
) -> Result:  # fmt: skip
    """Outline what a phrase names, or answer a question. The keywords are the command's options.

    Where the command takes a file, they also take objects: `supervision.Detections`, anything with
    `__geo_interface__`, or a dict for `layers` and `config`. Your own objects may stand in for the models.

    Args:
        image: A path, a PIL image, an RGB array (height, width, channels) or an open rasterio data set.
        text: The phrase or question. It may be left out beside a `program`, and must be beside `columns`.
        program: A program to run in place of the phrase's.
        out: Save the result here, or the trace if the run fails. Without it nothing is written.
        ray: Share a large scene's tiles out over the Ray cluster at this HOST:PORT.

    Raises:
        InputError: An argument cannot be used.
        ModelError: A model or server fails, or cannot be loaded or reached.
    """
    from deixis.batch.cluster.tiles import tiles_on_ray

    parsed, folder = as_program(program), None if out is None else as_path("out", out)
    if not isinstance(ray, str | None):
        raise wrong_type("ray", ray, "the cluster's HOST:PORT")
    with one_at_a_time:
        if ray and checked(options)[1]:
            raise InputError("Your own objects cannot go to Ray's workers; leave ray out, or name the models.")
        engine = engine_for(options)
        text = text_of(text, program, OPTIONS["columns"].checked(options.get("columns")))
        with tiles_on_ray(ray, engine.config):
            return engine.run(image, text, parsed, out=folder)


@with_options
def open(image: ImageSource, **options: Any) -> "ImageSession":
    """Open a picture, to ask about it many times or to work on it step by step.

    It takes what `segment` does, except `ray` and `program`, which goes to `ask` or `execute`. With `out`, each result
    is saved there in place of the one before.
    """
    from deixis.api.session import ImageSession

    return ImageSession(image, **options)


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


@notices.wording(notices.as_keyword)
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
