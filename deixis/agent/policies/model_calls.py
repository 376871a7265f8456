"""The session's actions as function calls for a VLM.

Each class is one call. Its fields are the schema, and `run` turns marks into ids, takes the action and words the reply.
"""

import re
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from deixis.agent.plan import Outcome
from deixis.agent.questions.answer import answer_question
from deixis.agent.session import Refused, Session
from deixis.arrays import Pixels
from deixis.imagery.overlay import overlay
from deixis.program import tree
from deixis.program.load import load_program
from deixis.program.text import show
from deixis.tools.locate import View
from deixis.tools.mark import fitted

Marks = Annotated[list[int], Field(min_length=1, max_length=1000, description="Mark numbers.")]


@dataclass(frozen=True)
class Observation:
    """What the model is told after a call, or the outcome if the call ends the run."""

    text: str
    image: Pixels | None = None
    outcome: Outcome | None = None


class ActionCall(BaseModel):
    """The docstring of a subclass is its description for the model."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    def run(self, session: Session) -> Observation:
        """Carry the call out."""
        raise NotImplementedError

    def signature(self, session: Session) -> str:
        """The call with the state that its result depends on. The same signature twice is a repeat."""
        return repr(
            (
                self,
                session.plan.program,
                len(session.pool),
                session.pool.rejected,
                session.choice if isinstance(self, ShowMarks) else None,
            )
        )


def _id(session: Session, mark: int) -> int:
    ids = session.pool.marks()
    if mark not in ids:
        raise Refused(
            f"There is no mark {mark}. "
            + (f"The marks are {sorted(ids)}." if ids else "Call execute or show_marks first.")
        )
    return ids[mark]


def _described(session: Session, ids: list[int]) -> str:
    view = View(session.picture, session.verifier.convention)
    shown = ids[: session.config.agent.most_marks]
    lines = [
        f"mark {session.pool.number(id)}: {session.pool[id].label!r} at {view.written(session.pool[id].xyxy)}"
        for id in shown
    ]
    return "\n".join(lines + [f"and {len(ids) - len(shown)} more"] * (len(ids) > len(shown)))


class SetProgram(ActionCall):
    """Write the program, or replace it with a corrected one. One that counts or measures ends the run."""

    program: str = Field(description='For example nth(select("ship"), 2, left).')

    def run(self, session: Session) -> Observation:
        """Check the program and make it the current one."""
        program = load_program(self.program)
        if isinstance(program, tree.QuestionOperator):
            session.set_program(program, session.models.name("vlm"))
            return Observation("Measured.", outcome=answer_question(session, program))
        if session.plan.program is None:
            session.set_program(program, session.models.name("vlm"))
        elif program != session.plan.program:
            session.revise(program, "the VLM changed the program", unused=())
        return Observation(f"The program is now {show(program)}.")


class Detect(ActionCall):
    """Find the candidates for a noun. Be thorough to lower the threshold and look closer."""

    noun: str = Field(min_length=1, max_length=120, pattern=r"\w")
    thorough: bool = False

    def run(self, session: Session) -> Observation:
        """Detect, and list what was found."""
        ids = session.detect(self.noun, "thorough" if self.thorough else "normal")
        return Observation(f"{len(ids)} candidate(s).\n{_described(session, ids)}".strip())


class Execute(ActionCall):
    """Run the program over the candidates, detecting its nouns if need be."""

    def run(self, session: Session) -> Observation:
        """Execute, and say what was chosen."""
        if not (choice := session.execute()).chosen:
            counts = {noun: len(session.finder.named(noun)) for noun in session.finder.routes}
            return Observation(f"No candidate satisfies the program. Candidates by noun: {counts}.")
        return Observation(
            f"Chosen, with stability {choice.stability:.2f}:\n{_described(session, list(choice.chosen))}"
        )


class ShowMarks(ActionCall):
    """See the image with numbered boxes on the likeliest candidates."""

    def run(self, session: Session) -> Observation:
        """Draw the overlay."""
        marks = session.show_marks()
        return Observation(_described(session, list(marks.ids.values())), marks.image())


class Zoom(ActionCall):
    """See one marked candidate close up."""

    mark: int

    def run(self, session: Session) -> Observation:
        """Draw the close view."""
        return Observation(f"Mark {self.mark}, close up.", session.zoom(_id(session, self.mark)))


class Refine(ActionCall):
    """Correct a mark's box. Leave the mark out to draw a box around something that was not detected."""

    box: list[float] = Field(min_length=4, max_length=4, description="In the first image, written as all boxes are.")
    mark: int | None = None

    def run(self, session: Session) -> Observation:
        """Verify the new box, and let it take over the mark."""
        old = None if self.mark is None else _id(session, self.mark)
        try:
            xyxy = View(session.picture, session.verifier.convention).read(self.box)
        except ValueError as error:
            raise Refused(f"Not usable: {error}.") from None
        if (new := session.refine(xyxy, old)) is None:
            return Observation("On a second look that box does not show it, so it was dropped.")
        return Observation(_described(session, [new]), session.zoom(new))


class Segment(ActionCall):
    """See the mask that these marks would give."""

    marks: Marks

    def run(self, session: Session) -> Observation:
        """Outline them."""
        patches = session.segment([_id(session, mark) for mark in self.marks])
        drawn = np.asarray(fitted(overlay(session.picture, patches), 896))
        return Observation(f"The mask has {sum(patch.area for patch in patches)} pixels.", drawn)


class Accept(ActionCall):
    """Finish with these marks as the answer. Give none to accept all that the program chose."""

    marks: list[int] = Field([], max_length=1000)

    def run(self, session: Session) -> Observation:
        """End the run, unless verification turns the answer down."""
        outcome = session.accept([_id(session, mark) for mark in self.marks])
        if not outcome.chosen:
            return Observation("On a second look that does not fit the request, so it was dropped. Try another.")
        return Observation("Accepted.", outcome=outcome)


class NothingMatches(ActionCall):
    """Finish by reporting that the image does not show it."""

    reason: str = Field("", max_length=2000)

    def run(self, session: Session) -> Observation:
        """End the run."""
        return Observation(
            "Noted.", outcome=Outcome("none", reason=f"the VLM finds no match: {self.reason}".rstrip(": "))
        )


CALLS: dict[str, type[ActionCall]] = {
    re.sub(r"(?<!^)(?=[A-Z])", "_", kind.__name__).lower(): kind for kind in ActionCall.__subclasses__()
}


def schemas() -> list[dict[str, Any]]:
    """The calls as function schemas."""
    described = []
    for name, kind in CALLS.items():
        parameters = kind.model_json_schema()
        del parameters["title"]
        described.append({"name": name, "description": parameters.pop("description"), "parameters": parameters})
    return described
