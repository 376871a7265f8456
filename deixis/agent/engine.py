"""Runs queries from image and phrase to result, and keeps the models loaded between them."""

import copy
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from deixis import grammar, notices
from deixis.agent.compiling import compile_text
from deixis.agent.finishing import finish
from deixis.agent.plan import Outcome
from deixis.agent.policies.model import follow_model
from deixis.agent.policies.scripted import climb_down
from deixis.agent.question import answer_question
from deixis.agent.session import Session
from deixis.config import Config
from deixis.detectors.routing import DetectorRouter
from deixis.errors import described, encodable
from deixis.imagery.annotations import Annotations
from deixis.imagery.picture import Picture
from deixis.imagery.read import ImageSource, read_picture
from deixis.models.encoders import Encoders
from deixis.outputs import folder
from deixis.outputs.result import Result
from deixis.program.tree import Program
from deixis.trace import steps
from deixis.trace.recorder import Listener, Recorder
from deixis.trace.stored import Trace, versions

_PICTURE, _PICTURE_SIDE = "trace-00-picture.jpg", 2048


def decide(session: Session, program: Program | None = None) -> Outcome:
    """Compile the session's text, unless a program is given, and let the policy choose the objects."""
    if program:
        session.set_program(program, "user")
    elif not session.plan.by:
        compile_text(session)
    if session.plan.question:
        return answer_question(session, session.plan.question)
    return follow_model(session) if session.config.policy == "model" else climb_down(session)


class Engine:
    """One configuration's models and detectors. It answers one query at a time.

    Args:
        warnings: Those that were raised while the run's settings and files were read. Every result repeats them.
    """

    def __init__(
        self, encoders: Encoders, boxes: Annotations | None = None, examples: Annotations | None = None,
        warnings: Sequence[str] = (),
    ) -> None:  # fmt: skip
        self.encoders, self.config, self._warnings = encoders, encoders.models.config, warnings
        self._router = DetectorRouter(encoders, boxes, examples)
        self._inputs = [each.path for each in (boxes, examples) if each and not each.closed]
        self._inputs.append(Path(self.config.land_cover or ""))

    def under(self, config: Config) -> "Engine":
        """The same models and detectors, under settings that differ only for a query, such as its scale."""
        other = copy.copy(self)
        other.encoders, other.config = self.encoders.under(config), config
        return other

    @contextmanager
    def open(
        self,
        image: ImageSource | Picture,
        text: str,
        listener: Listener | None = None,
        *,
        failed_in: Path | None = None,
        pictured: bool = True,
        gsd: float | None = None,
    ) -> Iterator[Session]:
        """Start a query, and give its session before any action has been taken.

        Args:
            failed_in: Where to save the steps so far if the query fails.
            pictured: False if the trace will not be saved, so that it needs no pictures.
            gsd: The scale that a data set gives for this image.
        """
        grammar.check_phrase(text)
        config, meter = self.config, self.encoders.models.meter
        meter.reset()
        trace = Trace(text=text, config=config.model_dump(mode="json"), versions=versions())
        recorder = Recorder(trace, meter, listener, pictured)
        recorder.warnings += self._warnings
        try:
            with notices.collecting(recorder.warnings):
                picture = image if isinstance(image, Picture) else read_picture(image, config.bands, config.bbox)
                self._router.check(picture)
                picture = self._router.shown(picture)
                trace.size, trace.origin = picture.size_wh, picture.origin
                if picture.path:
                    trace.image, trace.source = encodable(str(picture.path)), encodable(str(picture.path.resolve()))
                if pictured:
                    recorder.images[_PICTURE], trace.picture = picture.reduced(_PICTURE_SIDE).pixels, _PICTURE
                yield Session(picture, self.encoders, self._router, recorder, gsd)
        except BaseException as error:
            recorder.add(steps.Note(kind="error", text=described(error)))
            if failed_in:
                folder.save_failure(failed_in, recorder)
            raise

    def run(
        self, image: ImageSource | Picture, text: str, program: Program | None = None, listener: Listener | None = None,
        out: Path | None = None,
    ) -> Result:  # fmt: skip
        """Answer a query. Given a folder, check first that it can be written, and then save the result there."""
        if out:
            path = image.path if isinstance(image, Picture) else image
            folder.check_writable(out, Path(path) if isinstance(path, str | os.PathLike) else None, *self._inputs)
        with self.open(image, text, listener, failed_in=out) as session:
            result = finish(session, decide(session, program)).result
        if out:
            result.save(out)
        return result
