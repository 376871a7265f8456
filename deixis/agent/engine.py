"""Runs queries from image and phrase to result, with the models kept loaded between them."""

import contextlib
import copy
import os
from pathlib import Path

from deixis import grammar
from deixis.agent.ladder import climb_down
from deixis.agent.policies.model import drive
from deixis.agent.question import answer_question
from deixis.agent.session import Outcome, Session
from deixis.detectors import candidates
from deixis.detectors.routing import Detectors
from deixis.errors import described, encodable
from deixis.imagery.annotations import Annotations
from deixis.imagery.ground import NoScale
from deixis.imagery.patch import by_blocks
from deixis.imagery.read import ImageSource, read_picture
from deixis.models.stack import Stack
from deixis.outputs import folder
from deixis.outputs.result import Result
from deixis.program import tree
from deixis.program.text import ProgramError, show
from deixis.program.tree import Program
from deixis.selection.relax import without_metres
from deixis.tools.compile import compile_with_model
from deixis.trace import steps
from deixis.trace.recorder import Listener, Recorder
from deixis.trace.stored import Answer, Found, Trace, versions

_PICTURE, _PICTURE_SIDE = "trace-00-picture.jpg", 2048
_IN_METRES = (
    tree.Within, tree.Beyond, tree.Sized, tree.Clip, tree.Area, tree.MeanArea, tree.Length, tree.Distance, tree.Rate,
)  # fmt: skip


class Engine:
    """One configuration's models and detectors. It answers one query at a time.

    Attributes:
        session: The last query's state, for comparing other selectors on the same candidates.
    """

    def __init__(self, stack: Stack, boxes: Annotations | None = None, examples: Annotations | None = None) -> None:
        self.stack, self.config = stack, stack.config
        self.detectors = Detectors(stack, boxes, examples)
        self.session: Session | None = None
        self._inputs = [each.path for each in (boxes, examples) if each and not each.closed]
        self._inputs.append(Path(self.config.land_cover or ""))

    def on(self, stack: Stack) -> "Engine":
        """The same detectors under other settings for a query, as `Stack.under` gives them."""
        other = copy.copy(self)
        other.stack, other.config = stack, stack.config
        return other

    def run(
        self,
        image: ImageSource,
        text: str,
        program: Program | None = None,
        listener: Listener | None = None,
        *,
        failed_in: Path | None = None,
        pictured: bool = True,
        gsd: float | None = None,
    ) -> Result:
        """Answer a query.

        Args:
            program: Run this instead of compiling the phrase.
            failed_in: Where to save the steps so far if the run fails.
            pictured: False if the trace will not be saved.
            gsd: The scale that a data set gives for this image.
        """
        recorder = self._recorder(text, listener, pictured)
        try:
            return _finish(*self._decide(recorder, image, program, gsd))
        except BaseException as error:
            recorder.add(steps.Note(kind="error", text=described(error)))
            if failed_in:
                folder.save_failure(failed_in, recorder)
            raise

    def decide(self, image: ImageSource, text: str, program: Program) -> tuple[Session, Outcome]:
        """Choose the objects, and stop short of outlining them."""
        return self._decide(self._recorder(text, None, pictured=False), image, program, None)

    def _recorder(self, text: str, listener: Listener | None, pictured: bool) -> Recorder:
        grammar.check_phrase(text)
        self.stack.meter.reset()
        self.session = None
        trace = Trace(text=text, config=self.config.model_dump(mode="json"), versions=versions())
        return Recorder(trace, self.stack.meter, listener, pictured)

    def _decide(
        self, recorder: Recorder, image: ImageSource, program: Program | None, gsd: float | None
    ) -> tuple[Session, Outcome]:
        trace, config = recorder.trace, self.config
        picture = self.detectors.shown(read_picture(image, config.bands, config.bbox))
        trace.size, trace.origin = picture.size_wh, picture.origin
        if picture.path:
            trace.image, trace.source = encodable(str(picture.path)), encodable(str(picture.path.resolve()))
        session = self.session = Session(picture, trace.text, self.stack, self.detectors, recorder)
        session.gsd = gsd
        session.set_program(program, "user") if program else _compile(session)
        _check_scale(session)
        self.detectors.check(picture)
        if recorder.pictured:
            recorder.images[_PICTURE], trace.picture = picture.reduced(_PICTURE_SIDE).pixels, _PICTURE
        if session.question:
            return session, answer_question(session, session.question)
        return session, drive(session) if config.policy == "model" else climb_down(session)

    def answer(
        self, image: ImageSource, text: str, out: Path, program: Program | None = None, listener: Listener | None = None
    ) -> Result:
        """Answer a query and save it, knowing beforehand that it can be."""
        folder.check_writable(out, Path(image) if isinstance(image, str | os.PathLike) else None, *self._inputs)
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
        session.recorder.add(steps.Note(text=str(error).partition(";")[0] + "."))
        reading = None
    if (
        (reading is None or reading.doubtful)
        and session.config.policy != "model"
        and (role := session.stack.compiler_role)
    ):
        try:
            program = compile_with_model(session.ask, session.text, session.config.agent.compile_tries)
        except ProgramError as error:
            session.recorder.add(steps.Note(text=f"The model wrote no legal program. {error}"))
        else:
            session.set_program(program, session.stack.name(role))
            return
    if reading:
        session.set_program(reading.program, "grammar", reading.unused, reading.descriptive)


def _check_scale(session: Session) -> None:
    """Ask for a missing scale before any model runs. A benchmark's phrase goes on without its metres."""
    program = session.question or session.program
    if program is None or not any(isinstance(node, _IN_METRES) for node in tree.walk(program)):
        return
    try:
        _ = session.ground
    except NoScale:
        if not session.config.always_answer or session.program is None:
            raise
        session.revise(without_metres(session.program), "the image has no scale")


def _finish(session: Session, outcome: Outcome) -> Result:
    """Outline the answer and sum the run up."""
    patches, recorder, picture = session.outline(outcome.chosen), session.recorder, session.picture
    if patches:
        pixels = sum(block.area for block in by_blocks(patches, picture.size_wh))
        recorder.add(steps.Segment(chosen=list(outcome.chosen), pixels=pixels))
    scores = candidates.scores_of(session.pool).round(4).tolist()
    objects = [
        Found(label=session.label(id), xyxy=tuple(patch.moved(*picture.origin).xyxy.tolist()), score=scores[id])
        for id, patch in zip(outcome.chosen, patches, strict=True)
    ]
    with contextlib.suppress(NoScale):
        for found, patch in zip(objects, patches, strict=True):
            found.area_m2 = round(session.ground.area(patch), 4)
    program = session.question or (session.program if patches else session.compiled)
    recorder.trace.result = Answer(
        status="found" if patches else "not_found",
        text=session.text,
        program=program and show(program),
        rung=outcome.rung,
        confidence=round(outcome.confidence, 4),
        objects=objects,
        answer=outcome.answer,
        unit=outcome.unit,
        reason=outcome.reason or None,
        unused_words=[*session.unused, *session.descriptive],
        models=dict(session.stack.meter.models),
        seconds=recorder.seconds(),
    )
    session.outcome = outcome
    return Result(recorder.trace, recorder.images, picture, patches)
