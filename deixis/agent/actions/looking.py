"""The actions that find things, run programs and show pictures. They give no verdict."""

import math
import re
from typing import Self

import numpy as np
from pydantic import Field, model_validator

from deixis import grammar
from deixis.agent.actions.desk import Action, Box, Desk, Marks, Noun, Observation
from deixis.agent.compiling import compile_text, take_program
from deixis.agent.session import Refused, Session
from deixis.geometry import intersection, sides
from deixis.grammar.reading import MAX_PHRASE
from deixis.program.load import load_program
from deixis.program.text import show
from deixis.program.tree import Program
from deixis.trace.wording import amount, counted

_PROGRAM = re.compile(r'\s*(\{|\w+\(|\w+\s+\(.*")')
_MOST_OUTLINED = 60
_LEAST_ZOOM = 48  # Pixels.


class DetectAction(Action):
    """Find the candidates for a noun, and give each a numbered mark. Look at them with show_marks."""

    noun: Noun = Field(description='A short, singular English noun, such as "ship".')
    thorough: bool = Field(False, description="Lower the detector's bar and look closer. The finds get new marks.")

    def run(self, desk: Desk) -> Observation:
        """Detect, and list what is in play."""
        grammar.check_phrase(self.noun)
        before = desk.session.pool.active
        ids = desk.numbered(desk.session.detect(self.noun.strip(), "thorough" if self.thorough else "normal"))
        if self.thorough and before != desk.session.pool.active:
            desk.changed()
        return Observation(f"{counted(len(ids), 'candidate')}.", ids)


class ExecuteAction(Action):
    """Run a program over the candidates, detecting its nouns if need be, and see what it chooses or measures.

    Programs compute order, distance, counts and areas exactly, so leave those to them.
    """

    program: str | None = Field(
        None, description='Such as nth(select("ship"), 2, left), or a phrase. Without it the last one runs again.'
    )
    text: str | None = Field(None, description="The user's own words for this program, which the trace shows.")

    def run(self, desk: Desk) -> Observation:
        """Take the program, if there is one, and answer."""
        if self.program is not None and self.text is None and not _PROGRAM.match(self.program):
            _restate(desk, self.program, None)
        elif self.program is not None:
            program = load_program(self.program)
            _restate(desk, self.text or show(program)[:MAX_PHRASE], program)
        elif self.text is not None:
            _restate(desk, self.text, None)
        return answered(desk)


def answered(desk: Desk, before: str = "") -> Observation:
    """What the current program gives, with a picture of its masks."""
    outcome, session = desk.answer(), desk.session
    if outcome.answer is not None:
        told = f"The answer is {amount(outcome.answer, outcome.unit)}."
    elif outcome.chosen:
        told = f"The program chooses {counted(len(outcome.chosen), 'object')}."
    else:
        counts = ", ".join(f"{len(session.finder.named(noun))} of {noun!r}" for noun in session.finder.routes)
        told = f"No candidate satisfies the program. There are {counts}."
    return Observation(f"{before} {told}".strip(), outcome.chosen, desk.view_of(outcome.chosen), outcome)


def _restate(desk: Desk, text: str, program: Program | None) -> None:
    """Go on with another phrase, which is compiled unless its program is given. If that fails, nothing changes."""
    session: Session = desk.session
    grammar.check_phrase(text)
    if grammar.stated_gsd(text):
        raise Refused("A session has one scale; leave it out of the phrase, and give gsd when you open the image.")
    before, plan, session.text = session.text, session.plan, text
    try:
        with session.reading():
            take_program(session, program) if program else compile_text(session)
            if session.plan is plan:
                raise Refused("That phrase could not be compiled; word it differently, or give a program.")
    except BaseException:
        session.text = before
        raise
    session.recorder.trace.text, desk.sheet, desk.survey = text, None, None


class ShowMarksAction(Action):
    """See the image with numbered boxes on some marks, or else on all of them, a page at a time, the doubtful first."""

    read_only = True
    marks: Marks = Field([])
    page: int = Field(1, ge=1)

    def run(self, desk: Desk) -> Observation:
        """Draw one page of marks."""
        session, most = desk.session, desk.session.config.agent.most_marks
        if len(ids := desk.ids(self.marks)) > most:
            raise Refused(f"One picture shows at most {most} marks; give fewer at a time.")
        active, pages = desk.numbered(session.pool.active), 1
        if not ids:
            if not active:
                raise Refused("There are no candidates to mark; call detect.")
            if self.page > (pages := math.ceil(len(active) / most)):
                raise Refused(f"There is no page {self.page}; the last is {pages}.")
            chosen = desk.outcome.chosen if desk.outcome and len(desk.outcome.chosen) == 1 else ()
            active.sort(key=lambda id: (id not in chosen, abs(session.chance_of(id) - 0.5)))
            ids = active[(self.page - 1) * most :][:most]
        image, ids = session.show_marks(ids), sorted(ids, key=session.pool.number)
        return Observation(f"Page {self.page} of {pages}.", ids, lambda: image, unlisted=len(set(active) - set(ids)))


class ZoomAction(Action):
    """See one mark, or any box, close up. The candidates there are outlined, and ticks give the coordinates."""

    read_only = True
    mark: int | None = None
    box: Box | None = None

    @model_validator(mode="after")
    def _has_one_place(self) -> Self:
        if (self.mark is None) == (self.box is None):
            raise ValueError("give either mark or box")
        return self

    def run(self, desk: Desk) -> Observation:
        """Draw the close view."""
        if self.mark is not None:
            ids = desk.ids([self.mark])
            return Observation(f"Mark {self.mark}, close up.", ids, desk.view_of(ids))
        box, session = desk.box(self.box or ()), desk.session
        likely = desk.numbered(desk.likely())
        ids = [id for id, shared in zip(likely, intersection(session.pool.boxes(likely), box), strict=True) if shared]
        margin = np.maximum(_LEAST_ZOOM - sides(box), 0) / 2  # The view keeps the shape that was asked for.
        window = np.concatenate([np.floor(box[:2] - margin), np.ceil(box[2:] + margin)]).astype(int)
        window = window.clip(0, session.picture.size_wh * 2)
        return Observation("That box, close up.", ids, lambda: desk.view(window, ids[:_MOST_OUTLINED]))
