"""Those who answer sheets by themselves: a user's function, or a vision-language model (VLM)."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from deixis import prompts
from deixis.errors import DeixisError, ModelError, quoted
from deixis.imagery.picture import Picture
from deixis.models.protocols import Message, Request
from deixis.review import replies
from deixis.review.drawing import SIDE, view_of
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
    return replies.indices(reply, subject)


def model_judge(name: str, ask: Asker, convention: str) -> Judge:
    """A VLM. A reply that makes no sense counts as "cannot tell"."""

    def answer(sheet: Sheet) -> Any:
        pixels = np.asarray(sheet.image)
        view = View(Picture(pixels), convention, SIDE)
        prompt = prompts.render("sheets/reply", question=sheet.prompt, kind=sheet.kind, **view.terms)
        gaps = sheet.kind == "gaps"
        message = Message("user", prompt, view.image() if gaps else pixels)
        said = ask("review", Request([message], _BOX_TOKENS if gaps else _LIST_TOKENS)).text
        try:
            return _checked(_boxes_in(said, sheet, view) if gaps else _numbers_in(said), sheet)
        except (replies.BadReply, ValueError):
            return None

    return Judge(name, answer)


def _is_numbers(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(each, int | float | None) for each in value)


def _numbers_in(said: str) -> Any:
    """The last list, since a model may name some numbers while it thinks."""
    return [None, *json_values(said, _is_numbers)][-1]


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
