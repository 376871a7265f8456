"""What an action is, and the state that lies between one action and the next.

A session knows a candidate by its id, and in the pixels of the part that it looks at. Whoever takes the actions knows
it by its mark, and in coordinates of their own. The desk translates between the two.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from types import ModuleType
from typing import Annotated, ClassVar

import numpy as np
from PIL import Image
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from deixis.agent.judging.verdicts import Witness
from deixis.agent.plan import Outcome
from deixis.agent.questions.answer import answer_question
from deixis.agent.session import Refused, Session
from deixis.arrays import Floats, Ints, Pixels
from deixis.detectors.change.pair import showing
from deixis.geometry import intersection
from deixis.imagery.patch import Patch
from deixis.review.drawing import with_outlines
from deixis.review.sampling import Survey
from deixis.review.sheet import Sheet
from deixis.tools.mark import draw_numbers, fitted, with_ticks


def _four_numbers(box: object) -> object:
    if not isinstance(box, list | tuple) or len(box) != 4:
        raise ValueError("a box is four numbers, which are its edges")
    return box


Marks = Annotated[list[int], Field(max_length=100_000, description="Mark numbers.")]
Box = Annotated[list[float], Field(min_length=4, max_length=4), BeforeValidator(_four_numbers)]
Point = Annotated[list[float], Field(min_length=2, max_length=2)]
Noun = Annotated[str, Field(min_length=1, max_length=120, pattern=r"\w")]
_LISTED, _MOST_NUMBERED = 20, 60
_VIEW_SIDE, _LEAST_VIEW = 840, 128  # Pixels. A tiny object can only be told in its surroundings.


@dataclass(frozen=True)
class Coordinates:
    """How places are written: as the picture's pixels, times `scale`, plus `offset`, and perhaps with y first."""

    scale: Floats
    offset: Floats
    y_first: bool = False
    reach: float = np.inf  # The share of the picture's size by which a box may pass its edge.

    def _ordered(self, values: Floats) -> Floats:
        return values[:, ::-1] if self.y_first else values

    def read(self, written: Sequence[float] | Sequence[Sequence[float]]) -> Floats:
        """Some points, or the two corners of a box, as (N, 2) in the picture's pixels."""
        return np.asarray((self._ordered(np.reshape(written, (-1, 2)).astype(float)) - self.offset) / self.scale)

    def written(self, xyxy: Floats) -> list[float]:
        """A box of the picture, to about a tenth of a pixel."""
        digits = max(0, int(np.ceil(-np.log10(self.scale.min() / 5))))
        return list(self._ordered(xyxy.reshape(2, 2) * self.scale + self.offset).ravel().round(digits).tolist())


@dataclass(frozen=True)
class Observation:
    """What an action gives back.

    Attributes:
        ids: The candidates that it is about.
        picture: A function that draws what it has to show.
        outcome: What the program now chooses or measures, if the action ran it.
        unlisted: How many other candidates are in play.
    """

    text: str
    ids: Sequence[int] = ()
    picture: Callable[[], Pixels] | None = None
    outcome: Outcome | None = None
    sheet: Sheet | None = None
    unlisted: int = 0


@dataclass
class Desk:
    """One person's, assistant's or model's work on a session.

    Attributes:
        by: The name under which their verdicts are kept.
        outcome: What the program last gave, unless a verdict has come since.
        offered: For each id, the outlines that were last shown for it.
        sheet: The one that waits for a reply, and `survey` the sample that it may belong to.
    """

    session: Session
    by: str
    coordinates: Coordinates
    outcome: Outcome | None = None
    offered: dict[int, list[Patch]] = field(default_factory=dict)
    sheet: Sheet | None = None
    survey: Survey | None = None

    @classmethod
    def in_file_pixels(cls, session: Session, by: str) -> "Desk":
        """A desk whose places are in the pixels of the whole file, as those of a result are."""
        return cls(session, by, Coordinates(np.ones(2), np.array(session.picture.origin, float)))

    @property
    def witness(self) -> Witness:
        """Makes this desk's verdicts."""
        return Witness(self.session, self.by)

    def marks(self) -> dict[int, int]:
        """The id behind each mark: those in play, and any pieces that the program has cut from them."""
        pool = self.session.pool
        self.numbered(pool.active)
        return pool.marks() | {pool.number(id): id for id in (self.outcome.chosen if self.outcome else ())}

    def numbered(self, ids: Iterable[int]) -> list[int]:
        """Some candidates from left to right. Those that have no mark yet get one, in that order."""
        ordered = self.session.pool.left_to_right(ids)
        for id in ordered:
            self.session.pool.number(id)
        return ordered

    def ids(self, marks: Iterable[int]) -> list[int]:
        """The candidates behind some marks."""
        known, marks = self.marks(), list(dict.fromkeys(marks))
        if unknown := [mark for mark in marks if mark not in known]:
            listed = ", ".join(map(str, sorted(known)[:_LISTED])) + (" and more" if len(known) > _LISTED else "")
            advice = f"the marks are {listed}." if known else "call detect first."
            raise Refused(f"There is no mark {unknown[0]}; {advice}")
        return [known[mark] for mark in marks]

    def box(self, written: Sequence[float]) -> Floats:
        """A box as it was written, as far as it lies on the picture."""
        box, size = self.coordinates.read(written).ravel(), self.session.picture.size_wh * 2
        inside = box.clip(0, size)
        if (inside[2:] <= inside[:2]).any() or (np.abs(box - inside) / size > self.coordinates.reach).any():
            order = "top, left, bottom, right" if self.coordinates.y_first else "left, top, right, bottom"
            raise Refused(
                f"The box {list(written)} is empty, inverted or off the image; give {order} in {self._frame()}."
            )
        return np.asarray(inside)

    def points(self, written: Sequence[Sequence[float]]) -> Floats:
        """Points as they were written, which must lie on the picture."""
        points, size = self.coordinates.read(written), self.session.picture.size_wh
        if ((points < 0) | (points > size)).any():
            raise Refused(f"A point is off the image; give points within {self._frame()}.")
        return np.asarray(np.minimum(points, np.subtract(size, 0.01)))

    def _frame(self) -> list[float]:
        return [
            int(edge) if edge == int(edge) else edge
            for edge in self.coordinates.written(self.session.picture.frame * 1.0)
        ]

    def likely(self) -> set[int]:
        """The candidates in play that are more likely real than not."""
        return set(self.session.likely(self.session.pool.active))

    def changed(self) -> None:
        """After a verdict, the last answer and any sheet that was chosen for it no longer hold."""
        self.outcome = None
        self.sheet = self.sheet if self.survey and self.survey.left else None
        self.numbered(self.session.pool.active)

    def answer(self) -> Outcome:
        """What the current program chooses or measures. Nothing is revised, and no judge is asked."""
        session, self.outcome = self.session, None  # In case the program fails.
        session.withdraw_warnings()
        if session.plan.question is None and session.plan.program is None:
            raise Refused("There is no program yet; give execute a program or a phrase.")
        if session.plan.question:
            self.outcome = answer_question(session, session.plan.question)
        else:
            session.execute()
            self.outcome = session.accept()
        self.numbered(session.pool.active)
        return self.outcome

    def view(self, window: Ints, ids: Sequence[int]) -> Pixels:
        """A window close up, with some candidates outlined and numbered, and ticks in this desk's coordinates."""
        pool = self.session.pool
        picture = showing(self.session.picture, pool[ids[0]].label if ids else "")
        ids = [id for id, shared in zip(ids, intersection(pool.boxes(ids), window), strict=True) if shared]
        patches = self.session.segment(ids)
        image = Image.fromarray(with_outlines(np.array(fitted(picture.crop(window), _VIEW_SIDE)), window, patches))
        if 0 < len(ids) <= _MOST_NUMBERED:
            boxes = (pool.boxes(ids) - np.tile(window[:2], 2)) * image.width / (window[2] - window[0])
            draw_numbers(image, [pool.number(id) for id in ids], boxes)
        return with_ticks(np.asarray(image), *(window.reshape(2, 2) * self.coordinates.scale + self.coordinates.offset))

    def view_of(self, ids: Sequence[int], others: Sequence[int] = ()) -> Callable[[], Pixels]:
        """A function that draws the masks of some candidates close up, with those of others that are in the view."""

        def draw() -> Pixels:
            boxes = self.session.pool.boxes(ids) if ids else self.session.picture.frame[None] * 1.0
            hull, active = (
                np.concatenate([boxes[:, :2].min(axis=0), boxes[:, 2:].max(axis=0)]),
                self.session.pool.active,
            )
            shown = [
                id for id in dict.fromkeys([*ids, *others]) if id in active or id not in self.session.pool.rejected
            ]
            return self.view(self.session.picture.window(hull, 1.8 if len(ids) == 1 else 1.2, _LEAST_VIEW), shown)

        return draw


class Action(BaseModel):
    """Its fields are its arguments, and its docstring is what a model or an assistant reads.

    A misspelt argument is an error, because to ignore it would answer another question.
    """

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)
    read_only: ClassVar[bool] = False

    def run(self, desk: Desk) -> Observation:
        """Take the action."""
        raise NotImplementedError


def name_of(kind: type) -> str:
    """The name of an action or a tool, which is that of its class, as in `show_marks`."""
    return re.sub(r"(?<!^)(?=[A-Z])", "_", re.sub("(Action|Call|Tool)$", "", kind.__name__)).lower()


def table_of(*modules: ModuleType) -> dict[str, type[Action]]:
    """The actions that some modules define, by name."""
    kinds = (each for module in modules for each in vars(module).values() if isinstance(each, type))
    return {name_of(kind): kind for kind in kinds if issubclass(kind, Action) and kind is not Action}
