"""The tools as a VLM calls them. Each class is one tool: its fields are the schema, `run` the effect."""

import re
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from deixis.agent.question import answer_question
from deixis.agent.session import Outcome, Session
from deixis.arrays import Pixels
from deixis.imagery.overlay import overlay
from deixis.program import tree
from deixis.program.load import load_program
from deixis.program.text import show
from deixis.selection.resolve import Rung
from deixis.tools.locate import View
from deixis.tools.mark import close_view, fitted
from deixis.tools.verify import verify_each

Marks = Annotated[list[int], Field(min_length=1, max_length=1000, description="Mark numbers.")]


class Refused(Exception):
    """The call cannot be made. The message goes back to the model."""


@dataclass(frozen=True)
class Observation:
    """What the model is told after a call, or the outcome if the call ends the run."""

    text: str
    image: Pixels | None = None
    outcome: Outcome | None = None


class Tool(BaseModel):
    """The docstring of a subclass is its description for the model."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    def run(self, session: Session) -> Observation:
        """Carry the call out."""
        raise NotImplementedError

    def signature(self, session: Session) -> str:
        """The call with the state that its result depends on. The same signature twice is a repeat."""
        return repr((self, session.program, len(session.pool), session.last if isinstance(self, ShowMarks) else None))


def _id(session: Session, mark: int) -> int:
    ids = {number: id for id, number in session.numbers.items() if id in session.active}
    if mark not in ids:
        raise Refused(
            f"There is no mark {mark}. "
            + (f"The marks are {sorted(ids)}." if ids else "Call execute or show_marks first.")
        )
    return ids[mark]


def _described(session: Session, ids: list[int]) -> str:
    view = View(session.picture, session.convention)
    shown = ids[: session.config.agent.most_marks]
    lines = [
        f"mark {session.number(id)}: {session.label(id)!r} at {view.written(session.pool.xyxy[id])}" for id in shown
    ]
    return "\n".join(lines + [f"and {len(ids) - len(shown)} more"] * (len(ids) > len(shown)))


class SetProgram(Tool):
    """Write the program, or replace it with a corrected one. One that counts or measures ends the run."""

    program: str = Field(description='For example nth(select("ship"), 2, left).')

    def run(self, session: Session) -> Observation:
        """Check the program and make it the current one."""
        program = load_program(self.program)
        if isinstance(program, tree.QuestionOperator):
            session.set_program(program, session.stack.name("vlm"))
            return Observation("Measured.", outcome=answer_question(session, program))
        if session.program is None:
            session.set_program(program, session.stack.name("vlm"))
        elif program != session.program:
            session.unused, session.descriptive = [], []
            session.revise(program, "the VLM changed the program")
        return Observation(f"The program is now {show(program)}.")


class Detect(Tool):
    """Find the candidates for a noun. Be thorough to lower the threshold and look closer."""

    noun: str = Field(min_length=1, max_length=120, pattern=r"\w")
    thorough: bool = False

    def run(self, session: Session) -> Observation:
        """Detect, and list what was found."""
        ids = session.detect(self.noun, "thorough" if self.thorough else "normal")
        return Observation(f"{len(ids)} candidate(s).\n{_described(session, ids)}".strip())


class Execute(Tool):
    """Run the program over the candidates, detecting its nouns if need be."""

    def run(self, session: Session) -> Observation:
        """Execute, and say what was chosen."""
        if session.program is None:
            raise Refused("There is no program yet; call set_program.")
        choice = session.execute(session.program)
        if not choice.chosen:
            counts = {noun: len(session.named(noun)) for noun in tree.nouns(session.program)}
            return Observation(f"No candidate satisfies the program. Candidates by noun: {counts}.")
        return Observation(
            f"Chosen, with stability {choice.stability:.2f}:\n{_described(session, list(choice.chosen))}"
        )


class ShowMarks(Tool):
    """See the image with numbered boxes on the likeliest candidates."""

    def run(self, session: Session) -> Observation:
        """Draw the overlay."""
        ranked = [*session.last.chosen, *(id for id, _ in session.last.ranking)] if session.last else []
        if not (ids := [id for id in [*ranked, *sorted(session.active)] if id in session.active]):
            raise Refused("There are no candidates to mark; call detect.")
        image, marks = session.mark(ids)
        return Observation(_described(session, list(marks.values())), image())


class Zoom(Tool):
    """See one marked candidate close up."""

    mark: int

    def run(self, session: Session) -> Observation:
        """Draw the close view."""
        return Observation(
            f"Mark {self.mark}, close up.", close_view(session.picture, session.pool.xyxy[_id(session, self.mark)], 512)
        )


class Refine(Tool):
    """Correct a mark's box. Leave the mark out to draw a box around something that was not detected."""

    box: list[float] = Field(min_length=4, max_length=4, description="[left, top, right, bottom] in the first image.")
    mark: int | None = None

    def run(self, session: Session) -> Observation:
        """Verify the new box, and let it take over the mark."""
        old = None if self.mark is None else _id(session, self.mark)
        try:
            xyxy = View(session.picture, session.convention).read(self.box)
        except ValueError as error:
            raise Refused(f"Not usable: {error}.") from None
        belief = None
        if session.config.agent.verify != "off":
            belief = verify_each(session.ask, session.picture, xyxy, session.text, tree.ANYTHING, capable=True)
            if belief is not None and belief < 0.5:
                return Observation("On a second look that box does not show it, so it was dropped.")
        new = session.add_drawn(xyxy, belief or 0.5, replaces=old)
        return Observation(_described(session, [new]), close_view(session.picture, xyxy, 512))


class Segment(Tool):
    """See the mask that these marks would give."""

    marks: Marks

    def run(self, session: Session) -> Observation:
        """Outline them."""
        patches = session.outline([_id(session, mark) for mark in self.marks])
        drawn = np.asarray(fitted(overlay(session.picture, patches), 896))
        return Observation(f"The mask has {sum(patch.area for patch in patches)} pixels.", drawn)


class Accept(Tool):
    """Finish with these marks as the answer. Give none to accept all that the program chose."""

    marks: list[int] = Field([], max_length=1000)

    def run(self, session: Session) -> Observation:
        """End the run."""
        executed = tuple(session.successor(id) for id in session.last.chosen) if session.last else ()
        chosen = tuple(dict.fromkeys(_id(session, mark) for mark in self.marks)) or executed
        if not chosen:
            raise Refused("Nothing is chosen; give marks, or execute a program that chooses something.")
        agreed = session.last is not None and set(chosen) == set(executed)
        unchanged = agreed and session.program == session.compiled and not session.drawn.intersection(chosen)
        rung: Rung = "program" if unchanged else "direct" if session.unprompted.intersection(chosen) else "revised"
        stability = session.last.stability if session.last and agreed else 0.0
        return Observation("Accepted.", outcome=Outcome(rung, chosen, (1 + stability) / 2))


class NothingMatches(Tool):
    """Finish by reporting that the image does not show it."""

    reason: str = Field("", max_length=2000)

    def run(self, session: Session) -> Observation:
        """End the run."""
        return Observation(
            "Noted.", outcome=Outcome("none", reason=f"the VLM finds no match: {self.reason}".rstrip(": "))
        )


TOOLS: dict[str, type[Tool]] = {
    re.sub(r"(?<!^)(?=[A-Z])", "_", kind.__name__).lower(): kind for kind in Tool.__subclasses__()
}


def schemas() -> list[dict[str, Any]]:
    """The tools as function schemas."""
    described = []
    for name, kind in TOOLS.items():
        parameters = kind.model_json_schema()
        del parameters["title"]
        described.append({"name": name, "description": parameters.pop("description"), "parameters": parameters})
    return described
