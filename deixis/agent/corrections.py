"""A person's corrections as data that can be stored, and taken again as actions on a session.

Ids last for one query only, so a correction names its object by its label and its box. Places are in the
pixels of the whole file, of which a query with an area of interest may read only a part.
"""

from collections.abc import Callable, Sequence
from typing import Annotated, Literal, Self, TypeAlias

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, model_validator

from deixis.agent.session import Session
from deixis.arrays import Floats
from deixis.errors import InputError
from deixis.geometry import areas, intersection, iou
from deixis.imagery.labels.boxes import Four
from deixis.imagery.patch import Patch
from deixis.notices import warn
from deixis.tools import steer
from deixis.tools.steer import Click

_HELD = 0.7  # A candidate is the one that a box means if it holds this much of that box.
_SLACK = np.array([-0.5, -0.5, 0.5, 0.5])  # So that a point and a level line have boxes too.
_SAME = 0.5  # An added object takes the place of a candidate that it overlaps by this much.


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
        """Its id, or that of the candidate which has taken its place. A piece names the whole that it was cut from."""
        pool, box = session.pool, np.subtract(self.xyxy, session.picture.origin * 2)
        ids = [id for id in range(len(pool)) if pool[id].label == self.label]
        boxes, in_play = pool.boxes(ids), np.isin(ids, list(pool.active))
        boxes, box = boxes + _SLACK, box + _SLACK
        fit = (iou(boxes, box) + 1e-6 * in_play) * (intersection(boxes, box) >= _HELD * areas(box))
        return pool.successor(ids[fit.argmax()]) if fit.any() else None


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


class Corrector:
    """Takes corrections on a session whose nouns have been searched for."""

    def __init__(self, session: Session) -> None:
        self._session, self._pool = session, session.pool
        self._clicked: dict[int, tuple[Patch, list[Click]]] = {}  # A redrawn object's first outline, and its clicks.

    def take(self, corrections: Sequence[Correction]) -> None:
        """Take them in order, but only the last threshold, and that at the end, so that it can be lowered again."""
        self._session.fix_chances()
        for each in corrections:
            if isinstance(each, Add):
                self._add(each)
            elif isinstance(each, Named) and (id := each.among(self._session)) in self._pool.active:
                self._session.reject([id]) if isinstance(each, Drop) else self._steer(id, each)
        for threshold in [each for each in corrections if isinstance(each, Threshold)][-1:]:
            self._session.require(threshold.score)

    def _on_picture(self, points: Sequence[float]) -> Floats:
        """Points of the file, as those of the picture."""
        found = np.reshape(points, (-1, 2)) - self._session.picture.origin
        if (found < 0).any() or (found > self._session.picture.size_wh).any():
            raise InputError("That place is not on the picture, or is far from the area of interest; choose another.")
        return np.asarray(found.ravel(), float)

    def _remembered(self, key: object, draw: Callable[[], Patch | None]) -> Patch | None:
        memory = self._session.outliner.memory
        if str(key) not in memory and (patch := draw()):
            memory[str(key)] = patch
        return memory.get(str(key))

    def _add(self, added: Add) -> None:
        session, pool = self._session, self._pool
        if added.noun not in session.finder.routes:  # The program no longer speaks of it.
            return
        peers, place = session.finder.named(added.noun), self._on_picture(added.xy or added.xyxy or ())
        shape: Floats | Patch | None = place
        clicks = [(place[0], place[1], True)] if added.xy else []
        if clicks:
            real = pool.boxes(id for id in peers if pool.fixed_chances.get(id, 1.0) >= 0.5)
            shape = self._remembered(added, lambda: steer.outline_at(session.encoders, session.picture, place, real))
        elif (place[2:] - place[:2] < 1).any():
            raise InputError("That box is empty; draw it around the object.")
        if shape is None:
            warn("No object could be outlined where you clicked; draw a box around it instead.")
            return
        fit = iou(pool.boxes(peers), shape.xyxy if isinstance(shape, Patch) else shape)
        same = peers[fit.argmax()] if fit.max(initial=0.0) >= _SAME else None
        session.place(self._apart(shape, peers, same) if isinstance(shape, Patch) else shape, added.noun, same, clicks)

    def _steer(self, id: int, click: Steer) -> None:
        session, label, (x, y) = self._session, self._pool[id].label, self._on_picture(click.xy).tolist()
        first, clicks = self._clicked.get(id) or (session.segment([id])[0], [])
        clicks = [*clicks, (x, y, click.on)]
        key = (first.xyxy.tolist(), clicks)
        if (
            patch := self._remembered(key, lambda: steer.steered(session.encoders, session.picture, first, clicks))
        ) is None:
            warn(f"SAM found no outline of the {label} that follows one of your clicks, so that click was left out.")
            return
        peers = [other for other in self._pool.active if self._pool[other].label == label]
        self._clicked[session.place(self._apart(patch, peers, id), label, id, clicks)] = first, clicks

    def _apart(self, patch: Patch, peers: Sequence[int], replaced: int | None) -> Patch:
        """A new outline without the pixels that its real neighbours have."""
        others = [id for id in peers if id != replaced and self._pool.fixed_chances.get(id, 1.0) >= 0.5]
        touching = np.flatnonzero(intersection(self._pool.boxes(others), patch.xyxy))
        return patch.without(self._session.outliner.outlines([others[at] for at in touching]))
