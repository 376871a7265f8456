"""The actions that give verdicts. Each call is one step for `undo`, and holds for every later question."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, model_validator

from deixis import grammar
from deixis.agent.actions.desk import Action, Box, Desk, Marks, Noun, Observation, Point
from deixis.agent.judging.reviewer import other_outlines
from deixis.agent.session import Refused, Session
from deixis.arrays import Floats
from deixis.geometry import iou
from deixis.imagery.patch import Patch
from deixis.notices import some_of
from deixis.objects.standing import on_picture
from deixis.objects.verdicts import OnObject, Verdict
from deixis.program import tree
from deixis.review.content import SheetContent
from deixis.review.sheet import Sheet
from deixis.trace import steps
from deixis.trace.wording import counted


class Drawing(BaseModel):
    """A new outline for a mark, or without a mark, an object that was missed."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)
    mark: int | None = None
    box: Box | None = Field(None, description="A tight box around the object.")
    corners: list[Point] | None = Field(None, min_length=3, max_length=64, description="Those of a turned box.")
    polygon: list[Point] | None = Field(None, min_length=3, max_length=256, description="An outline to take as it is.")
    include: list[Point] = Field([], max_length=64, description="Points that lie on the object.")
    exclude: list[Point] = Field([], max_length=64, description="Points that do not, such as one on its shadow.")
    outline: int | None = Field(None, ge=0, description="The number of one that show_outlines has shown for the mark.")
    noun: Noun | None = Field(None, description="What a new object is. By default, what the program looks for.")

    @model_validator(mode="after")
    def _says_where(self) -> Self:
        shapes = sum(each is not None for each in (self.box, self.corners, self.polygon, self.outline))
        if shapes > 1:
            raise ValueError("give only one of box, corners, polygon and outline")
        if not (shapes or self.include or (self.exclude and self.mark is not None)):
            raise ValueError("give a box, corners, a polygon, points to include, or an outline's number")
        if self.mark is not None and self.noun is not None:
            raise ValueError("a mark keeps its class; reject it, and add the box with a noun and no mark")
        return self


def _sought_noun(session: Session) -> str:
    """What an object is if it is added with no noun: the program's target, or else the one noun that was detected."""
    program = session.plan.question or session.plan.program
    nouns = tree.targets(program) if program else list(session.finder.routes)
    if len(nouns) != 1:
        raise Refused('Say what the new object is, as in noun="ship", or give the mark whose box it replaces.')
    return nouns[0]


def _drawn(desk: Desk, drawings: Sequence[Drawing]) -> list[OnObject]:
    """The boxes are outlined together, so that neighbours share SAM's views."""
    witness, verdicts = desk.witness, []
    boxes = {index: desk.box(each.box) for index, each in enumerate(drawings) if each.box is not None}
    olds = [None if each.mark is None else desk.ids([each.mark])[0] for each in drawings]
    nouns = [
        (drawing.noun or _sought_noun(desk.session)).strip() if old is None else desk.session.pool[old].label
        for drawing, old in zip(drawings, olds, strict=True)
    ]
    outlined: dict[int, Floats | Patch] = {}
    for noun in dict.fromkeys(nouns):
        grammar.check_phrase(noun)
        own = {index: box for index, box in boxes.items() if nouns[index] == noun}
        outlined |= zip(own, witness.outlined(np.reshape(list(own.values()), (-1, 4)), noun), strict=True)
    for index, (drawing, old, noun) in enumerate(zip(drawings, olds, nouns, strict=True)):
        shape = _shape(desk, drawing, old, noun, outlined.get(index))
        (verdict,) = witness.added(noun, [shape]) if old is None else [witness.redrawn(old, shape)]
        if shape is outlined.get(index):  # The object keeps the very box that it was given.
            verdict = verdict.model_copy(update={"xyxy": witness.in_file(boxes[index])})
        verdicts.append(verdict)
    return verdicts


def _shape(desk: Desk, drawing: Drawing, old: int | None, noun: str, shape: Floats | Patch | None) -> Floats | Patch:
    witness, include, exclude = desk.witness, desk.points(drawing.include), desk.points(drawing.exclude)
    if drawing.corners is not None:
        shape = witness.within_corners(desk.coordinates.read(drawing.corners), noun)
    elif drawing.polygon is not None:
        shape = witness.traced(desk.coordinates.read(drawing.polygon))
    elif drawing.outline is not None:
        if old is None or drawing.outline >= len(desk.offered.get(old, ())):
            raise Refused(f"No outline {drawing.outline} has been shown for that mark; call show_outlines first.")
        shape = desk.offered[old][drawing.outline]
    elif shape is None and old is not None:
        (shape,) = desk.session.segment([old])
    elif shape is None:
        shape, include = witness.at_point(noun, include[0]), include[1:]
    if clicks := [(x, y, on) for on, points in ((True, include), (False, exclude)) for x, y in points.tolist()]:
        return witness.steered(shape if isinstance(shape, Patch) else Patch.box(shape), clicks, noun)
    return shape


def _standing_for(session: Session, verdict: OnObject) -> int:
    """The candidate that a verdict has brought, or the user's own that it has confirmed."""
    ids = sorted(session.finder.classes[verdict.noun].objects, key=lambda id: (not session.pool[id].checked_by, -id))
    return ids[int(iou(session.pool.boxes(ids), on_picture(verdict.xyxy, session.picture)).argmax())]


def _side_effects(desk: Desk, untouched: set[int], known: set[int]) -> str:
    """Verdicts teach, and so they may change the standing of marks that the call did not name."""
    pool, likely = desk.session.pool, desk.likely()
    fallen, risen = (untouched & pool.active) - likely, likely - known
    return "".join(
        f" Marks {some_of(map(pool.number, desk.numbered(ids)), 30)} {what}."
        for ids, what in ((fallen, "are now doubted, so confirm any that are right"), (risen, "now count too"))
        if ids
    )


class EditAction(Action):
    """Make many corrections in one call: reject false marks, confirm true ones, redraw some and add missed objects."""

    reject: Marks = Field([])
    confirm: Marks = Field([])
    draw: list[Drawing] = Field([], max_length=1000)

    def run(self, desk: Desk) -> Observation:
        """Nothing changes unless every part can be done. The ids are those of the drawings, in their order."""
        session, witness, dropped, kept = desk.session, desk.witness, desk.ids(self.reject), desk.ids(self.confirm)
        if both := set(self.reject) & {*self.confirm, *(each.mark for each in self.draw)}:
            raise Refused(f"Mark {min(both)} is rejected, and also kept; choose one.")
        drawn, likely = _drawn(desk, self.draw), desk.likely()
        verdicts: list[Verdict] = [
            *(witness.on(id, "drop") for id in dropped),
            *(witness.on(id, "keep") for id in kept),
        ]
        if not (verdicts := verdicts + list(drawn)):
            return Observation("Nothing was changed.")
        redrawn = [id for each in self.draw if each.mark is not None for id in desk.ids([each.mark])]
        done: dict[steps.Change, str] = {}
        for action, word, ids in (
            ("drop", "dropped", dropped),
            ("keep", "confirmed", kept),
            ("outline", "redrew", redrawn),
        ):
            done |= {action: f"{word} {steps.listed_ids(ids)}"} if ids else {}  # type: ignore[dict-item]
        if added := [each for each in drawn if each.action == "add"]:
            done["add"] = (
                f"added {counted(len(added), added[0].noun if len({e.noun for e in added}) == 1 else 'object')}"
            )
        session.record(verdicts, next(iter(done)), f"{', '.join(done.values())}, by {desk.by}")
        desk.changed()
        new = [_standing_for(session, each) for each in drawn]
        told = f"Rejected {len(dropped)}, confirmed {len(kept)}, redrew {len(redrawn)} and added {len(added)}."
        told += _side_effects(desk, likely - {*dropped, *kept, *redrawn}, {*likely, *new, *kept})
        others = [id for id in sorted(desk.likely()) if session.outliner.drawn(id)]
        return Observation(told, new, desk.view_of([*new, *kept, *dropped], others))


class RejectAction(Action):
    """Take false candidates out of play, so that no program chooses or counts them. Gives those that are left."""

    marks: Marks = Field(min_length=1)

    def run(self, desk: Desk) -> Observation:
        """Drop them, and show what is left that is likely."""
        told = EditAction(reject=self.marks).run(desk).text
        left = sorted(desk.session.pool.active, key=desk.session.pool.number)
        return Observation(f"{told} {counted(len(left), 'candidate')} left.", left, desk.view_of(sorted(desk.likely())))


class RefineAction(Action, Drawing):
    """Give a mark a better outline, or leave the mark out to add an object that was missed. Shows the mask close up."""

    def run(self, desk: Desk) -> Observation:
        """Draw one object."""
        return EditAction(draw=[self]).run(desk)


class ShowOutlinesAction(Action):
    """See other outlines for a mark, numbered from 0. To take one, give its number as the outline in refine or edit."""

    read_only = True
    mark: int

    def run(self, desk: Desk) -> Observation:
        """Ask SAM for them."""
        session, (id,) = desk.session, desk.ids([self.mark])
        (current,) = session.segment([id])
        desk.offered[id] = offers = other_outlines(session, id, current)
        sheet = Sheet(
            SheetContent(
                "outlines", session.pool[id].label, session.picture, session.picture.frame, offers, [id] * len(offers)
            )
        )
        told = f"{counted(len(offers), 'outline')}. Number 0 is the one that it has now."
        return Observation(told, [id], lambda: np.asarray(sheet.image), sheet=sheet)


class PaintAction(Action):
    """Correct a region, such as water or road, by points that lie on it and points that do not. Its like follows."""

    on: list[Point] = Field([], max_length=200)
    off: list[Point] = Field([], max_length=200)
    noun: Noun | None = Field(None, description="By default, what the program looks for.")

    def run(self, desk: Desk) -> Observation:
        """Record the points, and show the region."""
        session, points = desk.session, desk.points([*self.on, *self.off])
        session.detect(noun := self.noun or _sought_noun(session))
        if not any(each.is_region for each in session.finder.classes_of(noun)) or not len(points):
            raise Refused("Give some points, for a region that a model has mapped. For separate objects, use edit.")
        said = desk.witness.points(noun, points, [True] * len(self.on) + [False] * len(self.off))
        session.record(said, "outline", f'redrew "{noun}" from {counted(len(said), "point")}, by {desk.by}')
        desk.changed()
        ids = desk.numbered(session.finder.named(noun))
        return Observation(f"The region now has {counted(len(ids), 'patch')}.", ids, desk.view_of((), ids))


class AbsentAction(Action):
    """Say that the program is right, but that the image shows none of a noun. All its candidates are rejected."""

    noun: Noun | None = Field(None, description="By default, what the program looks for.")

    def run(self, desk: Desk) -> Observation:
        """Record that the whole picture was searched in vain."""
        noun = self.noun or _sought_noun(desk.session)
        desk.session.record(desk.witness.absent(noun), "drop", f'found no "{noun}" anywhere, by {desk.by}')
        desk.changed()
        return Observation(f"There is now no {noun!r}.")


class UndoAction(Action):
    """Take back the last correction, or the reply to the last sheet, even if it was made for an earlier question."""

    def run(self, desk: Desk) -> Observation:
        """Undo one step, and show what is now likely."""
        told = f"Took back {counted(desk.session.undo(), 'verdict')}."
        desk.changed()
        return Observation(told, desk.numbered(desk.session.pool.active), desk.view_of(sorted(desk.likely())))
