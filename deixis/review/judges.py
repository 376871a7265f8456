"""Those who answer sheets by themselves: a user's function, or a vision-language model (VLM)."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from deixis import prompts
from deixis.arrays import Floats
from deixis.errors import DeixisError, ModelError, quoted
from deixis.imagery.picture import Picture
from deixis.models.protocols import Message, Request
from deixis.review import replies
from deixis.review.drawing import SIDE, from_close_up, view_of
from deixis.review.sheet import JudgeFunction, Sheet, subject_of
from deixis.tools.exchange import Asker, json_values
from deixis.tools.locate import View

_LIST_TOKENS, _BOX_TOKENS = 128, 2048


@dataclass(frozen=True)
class Judge:
    """A function that answers sheets, and the name under which its verdicts are kept."""

    name: str
    answer: JudgeFunction


def own_judge(function: JudgeFunction) -> Judge:
    """A user's function. If it fails, or its reply has the wrong form, that is a `ModelError`."""
    name = str(getattr(function, "name", None) or getattr(function, "__name__", type(function).__name__))

    def answer(sheet: Sheet) -> Any:
        try:
            reply = function(sheet)
        except DeixisError:
            raise
        except Exception as error:
            raise ModelError(f"The judge {name} failed on a sheet of {sheet.kind}: ", quoted(error), ".") from error
        try:
            return _checked(reply, sheet)
        except replies.BadReply as error:
            raise ModelError(f"The judge {name} cannot be understood on a sheet of {sheet.kind}. {error}") from None

    return Judge(name, answer)


def _checked(reply: Any, sheet: Sheet) -> Any:
    if reply is None:
        return None
    subject = subject_of(sheet)
    if sheet.kind == "gaps":
        return replies.boxes(reply, subject) + subject.picture.origin * 2
    if sheet.kind == "outlines":
        replies.outlines(reply := replies.listed(reply), subject)
        return reply
    return replies.indices(reply, subject)


def model_judge(name: str, ask: Asker, convention: str) -> Judge:
    """A VLM. A reply that makes no sense counts as "cannot tell"."""

    def answer(sheet: Sheet) -> Any:
        pixels = np.asarray(sheet.image)
        view = View(Picture(pixels), convention, max(SIDE, *sheet.image.size))
        prompt = prompts.render("sheets/reply", question=sheet.prompt, kind=sheet.kind, **view.terms)
        read = {"gaps": _boxes_in, "outlines": _outlines_in}.get(sheet.kind)
        message = Message("user", prompt, view.image() if read else pixels)
        said = ask("review", Request([message], _BOX_TOKENS if read else _LIST_TOKENS)).text
        try:
            return _checked(read(said, sheet, view) if read else _numbers_in(said), sheet)
        except (replies.BadReply, ValueError):
            return None

    return Judge(name, answer)


def _is_numbers(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(each, int | float | None) for each in value)


def _numbers_in(said: str) -> Any:
    """The last list, since a model may name some numbers while it thinks."""
    return [None, *json_values(said, _is_numbers)][-1]


def _outlines_in(said: str, sheet: Sheet, view: View) -> Any:
    """A number for each object, or the points of an outline that was traced on one of its close-ups."""

    def is_traced(value: Any) -> bool:
        return isinstance(value, list) and len(value) > 2 and all(_is_numbers(e) and len(e) == 2 for e in value)

    def is_reply(value: Any) -> bool:
        return isinstance(value, list) and all(is_traced(each) or _is_numbers([each]) for each in value)

    def placed(written: list[list[float]]) -> Floats:
        points = np.array(written, float)[:, :: -1 if view.y_first else 1] / view.scale
        return from_close_up(subject_of(sheet), points)

    found = list(json_values(said, lambda value: is_traced(value) or is_reply(value)))
    if not found or said.count("[") > said.count("]"):  # In a reply that was cut off, a point would pass for numbers.
        return None
    return [placed(each) if is_traced(each) else each for each in ([found[-1]] if is_traced(found[-1]) else found[-1])]


def _boxes_in(said: str, sheet: Sheet, view: View) -> Any:
    """Models wrap their boxes in objects of their own design, so any four numbers together are taken as one."""
    lists = list(json_values(said, _is_numbers))
    if not lists or said.count("[") > said.count("]"):  # A reply that was cut off has not searched the whole window.
        return None
    subject = subject_of(sheet)
    seen = view_of(subject)
    scale = np.tile((seen[2:] - seen[:2]) / view.picture.size_wh, 2)
    corner = np.tile(seen[:2], 2) + subject.picture.origin * 2
    return [view.read(written) * scale + corner for written in lists if written]
