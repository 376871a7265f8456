"""Puts the review's sheets, and the cells of a sample, to the person at the page."""

import base64
import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from deixis.agent.actions.desk import Desk
from deixis.agent.actions.reviewing import AnswerSheetAction, NextSheetAction, SampleAction
from deixis.agent.questions.table import ZonedOutcome
from deixis.agent.session import Refused
from deixis.app.answering.answerer import Change, answer_again
from deixis.app.answering.bench import Bench
from deixis.app.workspace.records import Query
from deixis.arrays import Floats
from deixis.geometry import sides
from deixis.imagery.labels.boxes import Four
from deixis.imagery.rasters.write import jpeg
from deixis.review import drawing
from deixis.review.sampling import Survey
from deixis.review.sheet import Sheet, subject_of
from deixis.trace.stored import FORMAT_VERSION

SAMPLE = "sample.json"
_LEAST_BOX = 8  # The side of a click's box, in pixels, where nothing else gives it one.


class SheetReply(BaseModel):
    """A reply to the sheet with this id. On a sheet of gaps, each of the `clicks` does as well as a box."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)
    sheet: str = Field(max_length=64)
    reply: list[int] | list[Four] | None
    clicks: list[tuple[float, float]] = Field([], max_length=1000)


class SampleSoFar(BaseModel):
    """What `sample.json` holds. The cells follow from the answer, and so from the verdicts with this stamp."""

    format_version: int = FORMAT_VERSION
    cells: Annotated[int, Field(ge=1, le=10_000)]
    honoured: str
    replies: list[SheetReply] = []


def _id_of(sheet: Sheet) -> str:
    subject = subject_of(sheet)
    shown = (
        sheet.kind,
        sheet.noun,
        sheet.window,
        sheet.points.tolist(),
        [each.xyxy.tolist() for each in subject.patches],
    )
    return hashlib.sha256(repr(shown).encode()).hexdigest()[:16]


def _described(desk: Desk, sheet: Sheet) -> dict[str, Any]:
    """A sheet for the page. A close-up is `chosen` at first if that is how its object now stands."""
    subject, session = subject_of(sheet), desk.session
    told: dict[str, Any] = {
        "id": _id_of(sheet), "kind": sheet.kind, "noun": sheet.noun, "prompt": sheet.prompt, "window": sheet.window,
        "size": sheet.image.size, "outlined": len(subject.patches),
        "image": "data:image/jpeg;base64," + base64.b64encode(jpeg(np.asarray(sheet.image))).decode(),
    }  # fmt: skip
    if sheet.kind == "gaps":
        return told | {"view": (drawing.view_of(subject) + subject.picture.origin * 2).tolist()}
    owners = subject.owners or range(len(subject.points))

    def chosen(index: int) -> bool:
        if sheet.kind == "objects":
            return session.chance_of(subject.ids[index]) >= 0.5
        return sheet.kind == "outlines" and owners.index(owners[index]) == index

    panels = drawing.panels(subject)
    return told | {"panels": [{"xyxy": p.xyxy, "object": owners[p.index], "chosen": chosen(p.index)} for p in panels]}


def _box_at(desk: Desk, noun: str, click: tuple[float, float]) -> Floats:
    """The box of the object under a click. A cell of a sample only counts boxes, and needs no outline."""
    session, (point,), side = desk.session, desk.points([click]), np.full(2, _LEAST_BOX)
    if desk.survey:
        side = np.minimum(side, 2 * np.minimum(point, session.picture.size_wh - point).clip(0.01))
    else:
        try:
            return desk.witness.at_point(noun, point).xyxy
        except Refused:
            peers = session.pool.boxes(session.finder.named(noun))
            side = np.median(sides(peers), axis=0).clip(1) if len(peers) else side
    return np.concatenate([point - side / 2, point + side / 2])


def _next_sheet(desk: Desk) -> Sheet | None:
    """The sheet that waits for a reply. The columns of a table take turns, for as long as each has any to ask."""
    session, columns = desk.session, desk.outcome.plans if isinstance(desk.outcome, ZonedOutcome) else None
    plans = list(columns.values()) if columns and not desk.sheet else []
    turn = len({each.turn for each in session.store.verdicts}) % max(len(plans), 1)
    for plan in plans[turn:] + plans[:turn]:
        with session.recorder.muted():
            session.resume(plan)
        if sheet := NextSheetAction().run(desk).sheet:
            return sheet
    return None if plans else NextSheetAction().run(desk).sheet


def _answer(desk: Desk, said: SheetReply) -> None:
    sheet = _next_sheet(desk)
    if sheet is None or _id_of(sheet) != said.sheet:
        raise Refused("The objects have changed since that sheet was drawn; answer the one that is there now.")
    reply: list[Any] | None = said.reply
    if reply is not None and said.clicks:
        if sheet.kind != "gaps":
            raise Refused("Only a sheet of gaps takes clicks; give the numbers of the close-ups.")
        origin = desk.session.picture.origin * 2
        reply = [*reply, *((_box_at(desk, sheet.noun, click) + origin).tolist() for click in said.clicks)]
    recorder = desk.session.recorder
    was, recorder.pictured = recorder.pictured, False  # Or each later edit would hold every sheet's picture so far.
    try:
        AnswerSheetAction.model_construct(reply=reply).run(desk)
    finally:
        recorder.pictured = was


def reply_to_sheet(said: SheetReply) -> Change:
    """The edit that answers a sheet."""

    def change(desk: Desk) -> None:
        if desk.survey:
            desk.survey = desk.sheet = None
        _answer(desk, said)

    return change


def whole_sample(sample: SampleSoFar) -> Change:
    """The edit that checks a sample from its first cell on. The trace lists the cells of the last sample only."""

    def change(desk: Desk) -> None:
        steps = desk.session.recorder.trace.steps
        steps[:] = [step for step in steps if not (step.kind == "review" and step.sampled)]
        SampleAction(cells=sample.cells).run(desk)
        for said in sample.replies:
            _answer(desk, said)
        if desk.survey:
            desk.survey.next_sheet()  # This passes over any cells in which the image has no data.

    return change


class Sheets:
    """The answer does not change while a sample is checked, so its cells make no edits until the last."""

    def __init__(self, bench: Bench) -> None:
        self._bench = bench
        self._taken: tuple[Survey | None, SampleSoFar] | None = None

    @contextmanager
    def _desk(self, query: Query, sample: SampleSoFar | None) -> Iterator[Desk]:
        with self._bench.place_for(query) as place:
            desk = place.desk
            if desk.outcome is None:
                answer_again(place)
            with desk.session.recorder.muted():
                if sample and (desk.survey is None or self._taken != (desk.survey, sample)):
                    whole_sample(sample)(desk)
                    self._taken = desk.survey, sample
                elif desk.survey and not sample:
                    desk.survey = desk.sheet = None
                yield desk

    def next(self, query: Query, sample: SampleSoFar | None) -> dict[str, Any]:
        """The sheet that waits for a reply, if any is worth asking, and how far a sample has come."""
        with self._desk(query, sample) as desk:
            sheet, survey = _next_sheet(desk), desk.survey
            return {
                "sheet": sheet and _described(desk, sheet),
                "sample": survey and {"cells": len(survey.cells), "left": survey.left},
            }

    def check_cell(self, query: Query, sample: SampleSoFar, said: SheetReply) -> tuple[SampleSoFar, bool]:
        """The sample with one more reply, and whether that was the last."""
        with self._desk(query, sample) as desk:
            _answer(desk, said)
            self._taken = desk.survey, (sample := sample.model_copy(update={"replies": [*sample.replies, said]}))
            return sample, not (desk.survey and desk.survey.next_sheet())
