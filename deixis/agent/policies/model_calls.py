"""The calls that only the model policy has, beside the table of actions: it writes the program, and ends the run."""

from dataclasses import replace

from pydantic import Field

from deixis.agent.actions.desk import Action, Desk, Marks, Observation
from deixis.agent.actions.looking import answered
from deixis.agent.compiling import vet
from deixis.agent.plan import Outcome
from deixis.agent.session import Refused
from deixis.grammar import Unhonoured
from deixis.notices import warn
from deixis.program import tree
from deixis.program.load import load_program
from deixis.program.text import show
from deixis.trace.wording import counted


class ExecuteCall(Action):
    """Run the program, or a corrected one, detecting its nouns if need be. Shows the masks of what it chooses."""

    program: str | None = Field(None, description='For example nth(select("ship"), 2, left).')

    def run(self, desk: Desk) -> Observation:
        """Unlike a person's, the model's programs stand for the user's phrase, which stays as it is."""
        if self.program is not None:
            SetProgramCall(program=self.program).run(desk)
        return answered(desk)


class SetProgramCall(Action):
    """Write the program, or replace it with a corrected one."""

    program: str = Field(description='For example nth(select("ship"), 2, left).')

    def run(self, desk: Desk) -> Observation:
        """Check the program and make it the current one."""
        session, program = desk.session, load_program(self.program)
        with session.reading():
            try:
                vet(session, program)
            except Unhonoured as error:
                raise Refused(
                    f"That program leaves out {', '.join(error.words)}, so it would answer too widely."
                ) from None
            if isinstance(program, tree.QuestionOperator) or session.plan.program is None:
                session.set_program(program, desk.by)
            elif program != session.plan.program:
                session.revise(program, "the VLM changed the program", unused=())
        desk.outcome = None
        return Observation(f"The program is now {show(program)}.")


class SegmentCall(Action):
    """See the mask that these marks would give."""

    read_only = True
    marks: Marks = Field(min_length=1)

    def run(self, desk: Desk) -> Observation:
        """Outline them."""
        ids = desk.ids(self.marks)
        pixels = sum(patch.area for patch in desk.session.segment(ids))
        return Observation(f"The mask has {counted(pixels, 'pixel')}.", picture=desk.view_of(ids))


class AcceptCall(Action):
    """Finish with what the program gives, or with these marks if no program can say it."""

    marks: Marks = Field([])

    def run(self, desk: Desk) -> Observation:
        """End the run. An empty answer is accepted only of nouns that the model has called absent."""
        session, ids = desk.session, desk.ids(self.marks)
        program = session.plan.question or session.plan.program
        outcome = desk.answer() if program else None
        if ids and (outcome is None or set(ids) != set(outcome.chosen)):
            if session.plan.question:
                raise Refused("A question's answer comes from its program; correct the marks with edit, then accept.")
            if outcome and outcome.chosen:
                warn("The model chose other objects than its program does.")
            chances = [session.chance_of(id) for id in ids]
            return Observation(
                "Accepted.", outcome=Outcome("direct", tuple(ids), session.confidence(min(chances), ids))
            )
        if program and outcome and not outcome.chosen and any(map(session.finder.is_complete, tree.nouns(program))):
            outcome = outcome if session.plan.question else replace(outcome, reason="the image does not show it")
        elif outcome is None or not (outcome.chosen or session.plan.question):
            raise Refused("Nothing is chosen; give marks, execute a program that chooses something, or call absent.")
        return Observation("Accepted.", outcome=outcome)


class NothingMatchesCall(Action):
    """Finish by reporting that the image does not show what is described."""

    reason: str = Field("", max_length=2000)

    def run(self, desk: Desk) -> Observation:
        """End the run."""
        return Observation(
            "Noted.", outcome=Outcome("none", reason=f"the VLM finds no match: {self.reason}".rstrip(": "))
        )
