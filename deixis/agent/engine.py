"""Runs queries from image and phrase to result, with the models kept loaded between them."""

import os
from pathlib import Path

from deixis.agent import folder, steps
from deixis.agent.driven import drive
from deixis.agent.journal import Journal, Listener
from deixis.agent.ladder import climb_down
from deixis.agent.result import Result
from deixis.agent.session import Outcome, Session
from deixis.agent.trace import Answer, Found, Trace, versions
from deixis.errors import described, encodable
from deixis.imagery.annotations import Annotations
from deixis.imagery.patch import union
from deixis.imagery.read import ImageSource, read_picture
from deixis.models import candidates
from deixis.models.stack import Meter, Stack
from deixis.program import grammar
from deixis.program.text import ProgramError, show
from deixis.program.tree import Node
from deixis.tools.compile import compile_with_model
from deixis.tools.detect import Detectors


class Engine:
    """One configuration's models and detectors. It answers one query at a time.

    Attributes:
        session: The last query's state, for comparing other selectors on the same candidates.
    """

    def __init__(self, stack: Stack, boxes: Annotations | None = None, examples: Annotations | None = None) -> None:
        self.stack, self.config = stack, stack.config
        self.detectors = Detectors(stack, boxes, examples)
        self.session: Session | None = None

    def run(
        self, image: ImageSource, text: str, program: Node | None = None, listener: Listener | None = None, failed_in: Path | None = None
    ) -> Result:
        """Answer a query.

        Args:
            program: Run this instead of compiling the phrase.
            failed_in: Where to save the steps so far if the run fails.
        """
        grammar.check_phrase(text)
        meter = self.stack.meter = Meter()
        trace = Trace(text=text, config=self.config.model_dump(mode="json"), versions=versions())
        journal, self.session = Journal(trace, meter, listener), None
        try:
            picture = read_picture(image, self.config.bands)
            trace.image, trace.size = encodable(str(picture.path)) if picture.path else None, picture.size_wh
            session = self.session = Session(picture, text, self.stack, self.detectors, journal)
            session.set_program(program, "user") if program else _compile(session)
            return _finish(session, drive(session) if self.config.policy == "model" else climb_down(session))
        except BaseException as error:
            journal.add(steps.Note(kind="error", text=described(error)))
            if failed_in:
                folder.save_failure(failed_in, journal)
            raise

    def answer(self, image: ImageSource, text: str, out: Path, program: Node | None = None, listener: Listener | None = None) -> Result:
        """Answer a query and save it, knowing beforehand that it can be."""
        folder.check_writable(out, Path(image) if isinstance(image, str | os.PathLike) else None)
        result = self.run(image, text, program, listener, failed_in=out)
        result.save(out)
        return result


def _compile(session: Session) -> None:
    """The grammar first; a language model, if there is one, for what the grammar declines or half reads."""
    try:
        reading = grammar.read(session.text)
    except grammar.Declined as error:
        if not session.stack.compiler_role and session.config.policy != "model":
            raise
        session.journal.add(steps.Note(text=str(error).partition(";")[0] + "."))
        reading = None
    if (reading is None or reading.doubtful) and session.config.policy != "model" and (role := session.stack.compiler_role):
        try:
            program = compile_with_model(session.ask, session.text, session.config.agent.compile_tries)
        except ProgramError as error:
            session.journal.add(steps.Note(text=f"The model wrote no legal program. {error}"))
        else:
            session.set_program(program, session.stack.name(role))
            return
    if reading:
        session.set_program(reading.program, "grammar", reading.unused, reading.descriptive)


def _finish(session: Session, outcome: Outcome) -> Result:
    """Outline the answer and sum the run up."""
    patches, journal = session.outline(outcome.chosen), session.journal
    mask = union(patches, session.picture.size_wh)
    if patches:
        journal.add(steps.Segment(chosen=list(outcome.chosen), pixels=int(mask.sum())))
    scores = candidates.scores_of(session.pool)
    objects = [
        Found(label=session.label(id), xyxy=tuple(patch.xyxy.tolist()), score=round(float(scores[id]), 4))
        for id, patch in zip(outcome.chosen, patches, strict=True)
    ]
    program = session.program if patches else session.compiled
    journal.trace.result = Answer(
        status="found" if patches else "not_found", text=session.text, program=program and show(program), rung=outcome.rung,
        confidence=round(outcome.confidence, 4), objects=objects, reason=outcome.reason or None,
        unused_words=[*session.unused, *session.descriptive], models=session.stack.meter.models, seconds=journal.seconds(),
    )  # fmt: skip
    session.outcome = outcome
    return Result(journal.trace, journal.images, session.picture, patches, mask)
