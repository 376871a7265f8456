"""Queries about a list of boxes, with no pixels. They go through the same session and ladder as any other."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from deixis import grammar, notices
from deixis.agent.compiling import vet
from deixis.agent.plan import Outcome
from deixis.agent.policies.scripted import climb_down
from deixis.agent.results.finishing import report_unused_words
from deixis.agent.session import Session
from deixis.detectors import candidates
from deixis.detectors.protocol import BaseDetector, Effort, Route, Traits
from deixis.imagery.labels.boxes import Box
from deixis.imagery.picture import EmptyFrame, Picture
from deixis.models.encoders import Encoders
from deixis.objects.candidate import Candidate
from deixis.objects.store import Store
from deixis.program import tree
from deixis.program.tree import Node
from deixis.trace.recorder import Recorder
from deixis.trace.stored import Trace
from deixis.vocabulary.labels import match

if TYPE_CHECKING:
    import supervision as sv


class _InThePool(BaseDetector):
    """The boxes are put in the pool at the start, so that each one's id is its index. Nothing is left to find."""

    name = "boxes"
    traits = Traits(complete=True)

    def detect(self, picture: Picture, labels: Sequence[str], effort: Effort) -> "sv.Detections":
        return candidates.make([], [], [])


@dataclass(frozen=True)
class _ByLabel:
    """The router of such a query, which only has to match nouns to the boxes' labels."""

    detector: BaseDetector
    encoders: Encoders

    def route(self, noun: str, picture: Picture) -> Route:
        models = self.encoders.models
        least = models.config.selection.noun_similarity
        return Route(self.detector, match(noun, self.detector.labels or (), models.embed, least, loose=True))

    def detect(
        self, detector: BaseDetector, picture: Picture, labels: Sequence[str], effort: Effort
    ) -> "sv.Detections":
        return detector.detect(picture, labels, effort)


def select_among(
    text: str, boxes: Sequence[Box], size_wh: tuple[float, float], encoders: Encoders
) -> tuple[Session, Outcome]:
    """Choose among boxes. The chosen ids are indices into them, and the warnings are on the session's recorder."""
    config, detector = encoders.models.config, _InThePool()
    detector.labels = {box.label for box in boxes}
    # With no pixels there is nobody to ask, so no language model is given a part.
    alone = config.model_copy(update={"compiler": None, "chat": config.chat.model_copy(update={"capable": False})})
    recorder = Recorder(Trace(text=text), encoders.models.meter, pictured=False)
    session = Session(Store(EmptyFrame(size_wh)), encoders.under(alone), _ByLabel(detector, encoders), recorder)
    session.pool.add(
        [
            Candidate(b.label, np.array(b.xyxy), 1.0 if b.score is None else b.score, None, detector.traits)
            for b in boxes
        ]
    )
    with notices.collecting(recorder.warnings):
        try:
            program, reading = grammar.read_phrase(text)
        except grammar.Declined as error:
            notices.warn(str(error))
            return session, Outcome("none", reason=str(error))
        if not config.always_answer:
            _refuse_wider(session, program, reading)
        for sentence in reading.warnings:
            notices.warn(sentence)
        session.set_program(program, "grammar", reading.unused, reading.descriptive)
        if config.always_answer:
            _widen_unknown_nouns(session, program)
        outcome = climb_down(session)
        report_unused_words(session)
    return session, outcome


def _refuse_wider(session: Session, program: Node, reading: grammar.Reading) -> None:
    """Raise `Unhonoured` for a group that leaves out words, or whose noun has words that no label accounts for."""
    if reading.refusal:
        raise reading.refusal
    vet(session, program, own=True)


def _widen_unknown_nouns(session: Session, program: Node) -> None:
    """Where there must be an answer, let a target that names no box stand for them all."""
    wanted = tree.targets(program)
    if not any(session.detect(noun) for noun in wanted):
        anything = tree.renamed(program, dict.fromkeys(wanted, tree.ANYTHING))
        session.revise(anything, "no box has that name", unused=[*session.plan.unused, *wanted])
