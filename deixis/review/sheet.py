"""A sheet is one picture with one narrow question about what things are."""

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from deixis import prompts
from deixis.arrays import Floats
from deixis.review.content import SheetContent
from deixis.review.drawing import drawn
from deixis.vocabulary.dates import undated

if TYPE_CHECKING:
    import supervision as sv
    from PIL import Image


class Sheet:
    """One question for a judge. Places are in the whole image's pixels, and indices count from 0.

    Attributes:
        kind: "objects", "outlines", "gaps" or "points". It decides the form of the reply.
        noun: What the question is about, such as "ship".
        prompt: The question in words, for a model or a person.
        window: The part of the image that the question is about, as left, top, right and bottom.
        points: The (x, y) of each numbered point, (N, 2).
        image_path: The image's file, if it came from one.
    """

    def __init__(self, subject: SheetContent) -> None:
        self._subject, picture = subject, subject.picture
        self.kind, self.noun, self.image_path = subject.kind, subject.noun, picture.path
        self.window: tuple[int, ...] = tuple((subject.window + picture.origin * 2).tolist())
        self.points: Floats = subject.points + picture.origin
        count = len(subject.points) or len(set(subject.ids))
        noun = undated(self.noun) if subject.state and self.kind == "outlines" else self.noun
        self.prompt = prompts.render(f"sheets/{self.kind}", noun=noun, count=count)
        if len(subject.dates) > 1:
            dates = prompts.render("sheets/dates", kind=self.kind, state=subject.state, noun=noun, plain=undated(noun))
            self.prompt = f"{dates}\n{self.prompt}"

    @cached_property
    def image(self) -> "Image.Image":
        """What a model or a person is shown."""
        return drawn(self._subject)

    @cached_property
    def detections(self) -> "sv.Detections":
        """The outlines on the sheet, with their masks. On a sheet of outlines, `["object"]` says whose each is."""
        from deixis.outputs.detections import as_detections

        picture = self._subject.picture
        patches = [patch.moved(*picture.origin) for patch in self._subject.patches]
        boxes, count = [patch.xyxy.tolist() for patch in patches], len(patches)
        found = as_detections(boxes, [1.0] * count, [self.noun] * count, patches, picture.file_wh)
        found.data["object"] = np.array(self._subject.owners, int)
        return found

    def __repr__(self) -> str:
        return f"<Sheet of {self.kind} for {self.noun!r} in {self.window}>"


def subject_of(sheet: Sheet) -> SheetContent:
    """What lies behind a sheet, for our own use."""
    return sheet._subject


JudgeFunction: TypeAlias = Callable[[Sheet], Any]
"""Answers a sheet with indices or boxes, or with None if it cannot tell."""
