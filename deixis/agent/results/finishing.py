"""Ends a query: outlines what was chosen, and writes the answer into the trace."""

import contextlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import PurePath

from deixis.agent.dates.states import states_of
from deixis.agent.judging.estimating import beside_its_estimate
from deixis.agent.plan import Outcome, Plan
from deixis.agent.questions.columns import as_text
from deixis.agent.questions.table import ZonedOutcome
from deixis.agent.questions.zones import with_zones
from deixis.agent.results.saving import stored_files
from deixis.agent.session import Session
from deixis.agent.values.sizes import sizes
from deixis.agent.values.things import forms_of
from deixis.imagery.ground import NoScale
from deixis.imagery.labels.annotations import some_of
from deixis.imagery.patch import by_blocks
from deixis.notices import warn
from deixis.objects.candidate import Candidate
from deixis.outputs.result import Result
from deixis.program import tree
from deixis.program.reading import sentence
from deixis.program.text import show
from deixis.program.tree import Program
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


def _report_unused_files(session: Session) -> None:
    """Warn of each file of objects that the phrase names nothing in, if a noun had to be looked for elsewhere."""
    program, routes = session.plan.question or session.plan.first, session.finder.routes
    if program is None or not routes.keys() >= set(tree.nouns(program)):
        return
    given = [route for route in routes.values() if route.detector.traits.complete]
    if len(given) == len(routes):
        return
    used = {label for route in given for label in route.match.labels}
    for name, labels in session.scenes.areas.offered.items():
        if labels and used.isdisjoint(labels):
            warn(PurePath(name), f" was not used, as the phrase names none of its classes: {some_of(sorted(labels))}.")


def _said(outcome: Outcome, program: Program | None, say: Callable[[Program], str]) -> str | None:
    """A program in words. A table of several questions has one for each column."""
    if not isinstance(outcome, ZonedOutcome) or not outcome.plans:
        return say(program) if program else None
    programs = {name: plan.question or plan.first for name, plan in outcome.plans.items()}
    return as_text({name: say(each) for name, each in programs.items() if each})


def finish(session: Session, outcome: Outcome) -> QueryRecord:
    """Outline the answer, give it for each zone, and sum the query up."""
    outcome = with_zones(session, beside_its_estimate(outcome))
    patches, recorder, picture = session.segment(outcome.chosen), session.recorder, session.picture
    pool, plan = session.pool, session.plan
    if isinstance(outcome, ZonedOutcome):
        recorder.add(steps.Note(text="The answer for each zone is in answers.csv."))
    _report_unused_files(session)
    states = dict(zip(outcome.chosen, states_of(session, outcome.chosen), strict=True))
    if patches:
        pixels = sum(block.area for block in by_blocks(patches, picture.size_wh))
        recorder.add(steps.Segment(chosen=list(outcome.chosen), pixels=pixels))
    objects = [
        Found(
            label=pool[id].label,
            xyxy=(patch.xyxy + picture.origin * 2).tolist(),
            score=round(pool[id].score, 4),
            checked_by=pool[id].checked_by,
            change=states[id],
        )
        for id, patch in zip(outcome.chosen, patches, strict=True)
    ]
    with contextlib.suppress(NoScale):
        wholes = session.scenes.things(tree.Select(noun=tree.ANYTHING), outcome.chosen, forms_of(patches))
        for found, area in zip(objects, sizes(wholes, "area", session.ground()).tolist(), strict=True):
            found.area_m2 = round(area, 4)
    program, unused = plan.question or (plan.program if patches else plan.first), report_unused_words(session)
    recorder.trace.result = Answer(
        status="found" if patches else "not_found",
        text=session.text,
        program=_said(outcome, program, show),
        reading=_said(outcome, program, sentence),
        rung=outcome.rung,
        confidence=round(outcome.confidence, 4),
        objects=objects,
        answer=outcome.answer,
        unit=outcome.unit,
        estimate=outcome.estimate,
        reason=outcome.reason or None,
        unused_words=unused,
        warnings=recorder.warnings,
        models=dict(session.models.meter.models),
        seconds=recorder.seconds(),
    )
    considered = {id: pool[id] for id in sorted(pool.active | pool.rejected | set(outcome.chosen))}
    result = Result(
        recorder.trace, recorder.images, picture, patches, columns=[pool[id].columns for id in outcome.chosen],
        kept=[pool[id].traits.final_outlines and not pool[id].redrawn for id in outcome.chosen],
        stored=stored_files(session, outcome, states),
        zone_answers=outcome.zones if isinstance(outcome, ZonedOutcome) else None,
    )  # fmt: skip
    return QueryRecord(result, outcome, plan, considered)
