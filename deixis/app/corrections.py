"""A person's corrections as data that can be stored, and taken again as actions on a session.

Ids last for one query only, so a correction names its object by its label and its box. Places are in the
pixels of the whole file, of which a query with an area of interest may read only a part.
"""

from collections.abc import Sequence
from typing import Annotated, Literal, Self, TypeAlias

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, model_validator

from deixis.agent.actions.desk import Desk
from deixis.agent.actions.editing import EditAction, RefineAction
from deixis.agent.session import Session
from deixis.geometry import areas, intersection, iou
from deixis.imagery.labels.boxes import Four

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


class Steer(Named):
    """Its outline should hold a point, or with `on` false, should not."""

    action: Literal["outline"] = "outline"
    xy: tuple[float, float]
    on: bool = True


class Add(_Data):
    """An object was missed, at a point or in a box."""

    action: Literal["add"] = "add"
    noun: str = Field(min_length=1, max_length=120)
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


Correction: TypeAlias = Annotated[Drop | Steer | Add | Threshold, Field(discriminator="action")]


def take(session: Session, corrections: Sequence[Correction]) -> None:
    """Make each correction in turn, on a session whose nouns have been searched for."""
    desk = Desk.in_file_pixels(session, "hand")
    for each in corrections:
        if isinstance(each, Threshold):
            session.record(desk.witness.threshold(each.score), "threshold", f"set the least score to {each.score:g}")
        elif isinstance(each, Add):
            if each.noun in session.finder.routes:
                place = {"include": [each.xy]} if each.xy else {"box": each.xyxy}
                RefineAction.model_validate({"noun": each.noun, **place}).run(desk)
        elif (id := each.among(session)) is not None:
            desk.numbered(session.pool.active)
            mark = session.pool.number(id)
            if isinstance(each, Drop):
                EditAction(reject=[mark]).run(desk)
            else:
                RefineAction.model_validate({"mark": mark, "include" if each.on else "exclude": [each.xy]}).run(desk)
