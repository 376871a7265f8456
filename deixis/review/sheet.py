"""A sheet is one picture with one narrow question about what things are."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

import numpy as np

from deixis import prompts
from deixis.arrays import Floats, Ints
from deixis.detectors.change.pair import showing, state_on
from deixis.imagery.patch import Patch
from deixis.imagery.picture import Picture
from deixis.vocabulary.dates import State, undated

if TYPE_CHECKING:
    import supervision as sv
    from PIL import Image

Kind = Literal["objects", "outlines", "gaps", "points"]


@dataclass(frozen=True, eq=False)
class SheetContent:
    """What a sheet is about, in the picture's pixels.

    Attributes:
        window: The part of the picture that the question is about.
        patches: The outlines that it shows.
        ids: The candidate that each of them belongs to.
    """

    kind: Kind
    noun: str
    picture: Picture
    window: Ints
    patches: Sequence[Patch] = ()
    ids: Sequence[int] = ()
    points: Floats = field(default_factory=lambda: np.empty((0, 2)))

    @property
    def state(self) -> State | None:
        """The state that it asks about, if its noun compares two dates."""
        return state_on(self.picture, self.noun)

    @property
    def dates(self) -> list[Picture]:
        """The pictures that it shows side by side, the earlier first. An outline is judged on its own date alone."""
        if self.state and self.picture.earlier and self.kind != "outlines":
            return [self.picture.earlier.picture, self.picture]
        return [showing(self.picture, self.noun)]

    @property
    def owners(self) -> list[int]:
        """For each outline, the number of its object on the sheet, from 0."""
        numbers = {id: number for number, id in enumerate(dict.fromkeys(self.ids))}
        return [numbers[id] for id in self.ids]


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
        from deixis.review.drawing import drawn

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
