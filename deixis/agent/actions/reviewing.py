"""The actions by which a person or an assistant is the judge, and answers sheets one at a time."""

import numpy as np
from pydantic import Field

from deixis.agent.actions.desk import Action, Desk, Observation
from deixis.agent.actions.looking import answered
from deixis.agent.judging import estimating, reviewer
from deixis.agent.session import Refused
from deixis.arrays import Pixels
from deixis.config.agent import LEAST_CELLS
from deixis.review.drawing import view_of
from deixis.review.sheet import Sheet, subject_of
from deixis.tools.mark import with_ticks
from deixis.trace.stored import Estimate
from deixis.trace.wording import counted


class NextSheetAction(Action):
    """Get the question that is likeliest to change the current answer, as a picture. Reply with answer_sheet."""

    def run(self, desk: Desk) -> Observation:
        """The same sheet is given until it is answered. While a sample is being checked, its cells come first."""
        session = desk.session
        if session.plan.question is None and session.plan.program is None:
            raise Refused("There is no program yet; give execute a program or a phrase.")
        if desk.sheet is None:
            cell = desk.survey.next_sheet() if desk.survey else None
            desk.sheet = Sheet(cell) if cell else reviewer.next_sheet(session)
        if (sheet := desk.sheet) is None:
            return Observation("Nothing is left that is worth asking.")
        return Observation(sheet.prompt, picture=lambda: _pictured(desk, sheet), sheet=sheet)


def _pictured(desk: Desk, sheet: Sheet) -> Pixels:
    """A sheet of gaps gets ticks, from which its boxes can be read."""
    pixels, where = np.asarray(sheet.image), desk.coordinates
    if sheet.kind != "gaps":
        return pixels
    return with_ticks(pixels, *(view_of(subject_of(sheet)).reshape(2, 2) * where.scale + where.offset))


class AnswerSheetAction(Action):
    """Reply to the sheet that next_sheet gave, and see how the answer stands."""

    reply: list[int] | list[list[float]] | None = Field(
        description="The numbers of the close-ups that you choose. For a sheet of gaps, boxes as left, top, right and "
        "bottom in the image's pixels, which its ticks give. Null if you cannot tell."
    )

    def run(self, desk: Desk) -> Observation:
        """Record the reply."""
        if (sheet := desk.sheet) is None:
            raise Refused("No sheet is waiting for a reply; call next_sheet.")
        if desk.survey and desk.survey.left:
            estimating.record_cell(desk.session, desk.by, sheet, desk.survey.take(self.reply))
            desk.sheet = None
            return Observation(f"{counted(desk.survey.left, 'cell')} of the sample left.", outcome=desk.outcome)
        told = reviewer.take(desk.session, sheet, self.reply, desk.by)
        desk.changed()
        return answered(desk, f"You {told}.")


class SampleAction(Action):
    """Draw random cells, for an estimate of the current count or area that includes what the detector missed.

    next_sheet then gives them one by one. Once all are answered, the result has an estimate with a 95% interval.
    """

    cells: int = Field(ge=LEAST_CELLS, le=10_000)

    def run(self, desk: Desk) -> Observation:
        """Begin the sample."""
        desk.survey, desk.sheet = estimating.survey_of(desk.session, desk.outcome or desk.answer(), self.cells), None
        return Observation(f"{counted(desk.survey.left, 'cell')} to check; call next_sheet.")


def estimate_at(desk: Desk) -> Estimate | None:
    """The estimate of the desk's sample, once all its cells are answered."""
    return desk.survey.estimate() if desk.survey and not desk.survey.left else None
