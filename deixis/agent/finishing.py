"""Ends a query: outlines what was chosen, and writes the answer into the trace."""

import contextlib
from collections.abc import Mapping
from dataclasses import dataclass

from deixis.agent.plan import Outcome, Plan
from deixis.agent.pool import Candidate
from deixis.agent.session import Session
from deixis.imagery.ground import NoScale
from deixis.imagery.patch import by_blocks
from deixis.notices import warn
from deixis.outputs.result import Result
from deixis.program.text import show
from deixis.trace import steps
from deixis.trace.stored import Answer, Found


@dataclass(frozen=True)
class QueryRecord:
    """What a finished query found and chose, for scoring. Nothing in it changes afterwards.

    Attributes:
        candidates: By id, those that were in play at the end, and those that were rejected.
    """

    result: Result
    outcome: Outcome
    plan: Plan
    candidates: Mapping[int, Candidate]


def report_unused_words(session: Session) -> list[str]:
    """Warn of the words that played no part in the answer, and return them."""
    if words := [*session.unused_words, *session.plan.descriptive]:
        warn(f"These words played no part in the answer: {', '.join(dict.fromkeys(words))}.")
    return words


def finish(session: Session, outcome: Outcome) -> QueryRecord:
    """Outline the answer and sum the query up."""
    patches, recorder, picture = session.segment(outcome.chosen), session.recorder, session.picture
    pool, plan = session.pool, session.plan
    if patches:
        pixels = sum(block.area for block in by_blocks(patches, picture.size_wh))
        recorder.add(steps.Segment(chosen=list(outcome.chosen), pixels=pixels))
    objects = [
        Found(label=pool[id].label, xyxy=patch.moved(*picture.origin).xyxy.tolist(), score=round(pool[id].score, 4))
        for id, patch in zip(outcome.chosen, patches, strict=True)
    ]
    with contextlib.suppress(NoScale):
        for found, patch in zip(objects, patches, strict=True):
            found.area_m2 = round(session.ground().area(patch), 4)
    program, unused = plan.question or (plan.program if patches else plan.first), report_unused_words(session)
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
        unused_words=unused,
        warnings=recorder.warnings,
        models=dict(session.models.meter.models),
        seconds=recorder.seconds(),
    )
    considered = {id: pool[id] for id in sorted(pool.active | pool.rejected | set(outcome.chosen))}
    return QueryRecord(Result(recorder.trace, recorder.images, picture, patches), outcome, plan, considered)
