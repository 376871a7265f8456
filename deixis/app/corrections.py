"""A person's corrections as the API takes them. Each is carried out by the table of actions, which makes its verdicts.

Marks last for one query only, so a correction names its object by its label and its box. Places are in the
pixels of the whole file, of which a query with an area of interest may read only a part.
"""

from typing import Annotated, Literal, Self, TypeAlias

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, model_validator

from deixis.agent.actions.desk import Desk
from deixis.agent.actions.editing import EditAction, RefineAction
from deixis.agent.session import Refused, Session
from deixis.geometry import areas, intersection, iou
from deixis.imagery.labels.boxes import Four

HAND = "hand"  # The judge of the verdicts that are given in the page.
_HELD = 0.7  # A candidate is the one that a box means if it holds this much of that box.
_SLACK = np.array([-0.5, -0.5, 0.5, 0.5])  # So that a point and a level line have boxes too.


class _Data(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Named(_Data):
    """One candidate."""

    label: str
    xyxy: Four

    @staticmethod
    def of(session: Session, id: int) -> "Named":
        """The name of a session's candidate."""
        return Named(label=session.pool[id].label, xyxy=(session.pool[id].xyxy + session.picture.origin * 2).tolist())

    def among(self, session: Session) -> int | None:
        """Its id. A piece names the whole that it was cut from."""
        pool, box = session.pool, np.subtract(self.xyxy, session.picture.origin * 2)
        ids = [id for id in sorted(pool.active) if pool[id].label == self.label]
        boxes, box = pool.boxes(ids) + _SLACK, box + _SLACK
        fit = iou(boxes, box) * (intersection(boxes, box) >= _HELD * areas(box))
        return ids[fit.argmax()] if fit.any() else None


class Drop(Named):
    """It is not what it was taken for."""

    action: Literal["drop"] = "drop"


class Keep(Named):
    """It is what it was taken for, however unsure the detector is."""

    action: Literal["keep"] = "keep"


class Steer(Named):
    """Its outline should hold a point, or with `on` false, should not."""

    action: Literal["outline"] = "outline"
    xy: tuple[float, float]
    on: bool = True


class Add(_Data):
    """An object was missed, at a point or in a box."""

    action: Literal["add"] = "add"
    noun: str = Field(min_length=1, max_length=120, pattern=r"\w")
    xy: tuple[float, float] | None = None
    xyxy: Four | None = None

    @model_validator(mode="after")
    def _has_one_place(self) -> Self:
        if (self.xy is None) == (self.xyxy is None):
            raise ValueError("give either xy or xyxy")
        return self


class Threshold(_Data):
    """How sure a find must be."""

    action: Literal["threshold"] = "threshold"
    score: float = Field(ge=0, le=1)


PageCorrection: TypeAlias = Annotated[Drop | Keep | Steer | Add | Threshold, Field(discriminator="action")]


def take(desk: Desk, correction: PageCorrection) -> None:
    """Make a correction, on a session whose nouns have been searched for. To drop what is not there changes nothing."""
    session = desk.session
    if isinstance(correction, Threshold):
        said = desk.witness.threshold(correction.score)
        session.record(said, "threshold", f"set the least score to {correction.score:g}, by {desk.by}")
        desk.changed()
    elif isinstance(correction, Add):
        place = {"include": [correction.xy]} if correction.xy else {"box": correction.xyxy}
        RefineAction.model_validate({"noun": correction.noun, **place}).run(desk)
    elif (id := correction.among(session)) is None:
        if not isinstance(correction, Drop):
            raise Refused(f"No {correction.label} is there any more; choose another, or add it.")
    elif isinstance(correction, Steer):
        clicks = {"include" if correction.on else "exclude": [correction.xy]}
        RefineAction.model_validate({"mark": _mark(desk, id), **clicks}).run(desk)
    else:
        EditAction.model_validate({"reject" if isinstance(correction, Drop) else "confirm": [_mark(desk, id)]}).run(
            desk
        )


def _mark(desk: Desk, id: int) -> int:
    desk.numbered(desk.session.pool.active)
    return desk.session.pool.number(id)
