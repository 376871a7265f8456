"""Answers a query, or an edit of one, at the bench. Nothing is written here."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

from deixis import notices
from deixis.agent.actions.desk import Desk
from deixis.agent.actions.reviewing import estimate_at
from deixis.agent.compiling import compile_text
from deixis.agent.judging.verdicts import Witness
from deixis.agent.loop import decide
from deixis.agent.plan import Outcome, Plan
from deixis.agent.results.finishing import finish
from deixis.agent.session import Session
from deixis.app.answering.bench import Bench, Place
from deixis.app.answering.screen import Screen
from deixis.app.corrections import Named, take
from deixis.app.workspace.finds import ByKey
from deixis.app.workspace.ledger import stamp_of
from deixis.app.workspace.records import Query
from deixis.detectors.protocol import Effort
from deixis.imagery.labels.boxes import Box
from deixis.notices import warn
from deixis.objects.standing import on_picture
from deixis.objects.verdicts import JudgedImage, Verdict
from deixis.outputs.query_files import Finished
from deixis.outputs.result import finished
from deixis.program import tree
from deixis.program.load import load_program
from deixis.program.text import show
from deixis.trace.recorder import Listener
from deixis.trace.stored import Answer
from deixis.trace.wording import amount

Change: TypeAlias = Callable[[Desk], None]
_LASTING_STEPS = ("detect", "correct", "review", "ask")  # The others belong to one answer, and go with it.


@dataclass(frozen=True)
class Answered:
    """An answer that can be shown, and what is to be kept of it.

    Attributes:
        verdicts: Those that it gave, on the `image`.
        finds: Those of its nouns, if it has searched for a new one.
    """

    done: Finished
    screen: Screen
    image: JudgedImage
    verdicts: list[Verdict]
    finds: ByKey


def answer(
    bench: Bench, query: Query, listener: Listener, change: Change | None = None, before: Answer | None = None
) -> Answered:
    """Run a query, and note in its record what an edit of it must know.

    Args:
        change: The edit's actions.
        before: The answer to the same question, which they are to correct.
    """
    request, assisted = query.request, not (query.parent or query.request.corrections)
    with bench.place_for(query, listener, assisted=assisted) as place:
        desk, session = place.desk, place.desk.session
        if assisted:
            outcome = _decided(session, query)
            plan = session.plan
            if plan.by not in ("", "user", "grammar") and (program := plan.question or plan.first):
                query.compiled = plan.by, show(program)
        else:
            outcome = _edited(place, change if query.parent else _corrections_of(query), before)
        desk.outcome = outcome
        _check_examples(session, request.examples)
        done = finished((record := finish(session, outcome)).result)
        screen = Screen.of(session, done, record.outcome.chosen, in_columns=bool(request.columns))
    said, finds = session.store.verdicts[place.before :], _note_searches(session, query)
    query.honoured, query.steps = stamp_of(place.known + said), []
    for step in done.trace.steps:
        query.note(step)
    return Answered(done, screen, session.store.image, said, finds)


def preview(bench: Bench, query: Query) -> dict[str, Any]:
    """What an edit would choose. Nothing is saved or searched for, and only a measurement needs outlines."""
    nouns = tree.nouns(load_program(query.request.program)) if query.request.program else []
    outcome, candidates = Outcome("none"), []
    if not (unsearched := [noun for noun in nouns if noun not in (query.searched or ())]):
        with bench.place_for(query, saved=False) as place:
            outcome, session = answer_again(place), place.desk.session
        ids = [*outcome.chosen, *sorted(session.pool.active - set(outcome.chosen))]
        candidates = [
            Named.of(session, id).model_dump() | {"chosen": n < len(outcome.chosen)} for n, id in enumerate(ids)
        ]
    return {
        "candidates": candidates,
        "answer": outcome.answer,
        "unit": outcome.unit,
        "reason": outcome.reason,
        "headline": None if outcome.answer is None else amount(outcome.answer, outcome.unit),
        "unsearched": unsearched,
    }


def _corrections_of(query: Query) -> Change:
    def change(desk: Desk) -> None:
        for correction in query.request.corrections:
            take(desk, correction)

    return change


def _read(session: Session, query: Query) -> None:
    """Set the program afresh, since what the last answer had to give up of it may now hold."""
    session.resume(Plan())
    with session.reading():
        if query.request.program:
            session.set_program(load_program(query.request.program), "user")
        elif query.compiled:
            session.set_program(load_program(query.compiled[1]), query.compiled[0])
        elif not query.request.columns:
            compile_text(session)


def _decided(session: Session, query: Query) -> Outcome:
    _read(session, query)
    return decide(session)


def _recall(session: Session, query: Query) -> None:
    """Bring in what the query's line has found. It is not searched for any harder, whatever the person drops."""
    searched, program = query.searched or {}, session.plan.question or session.plan.program
    nouns = searched if program is None or query.request.columns else tree.nouns(program)
    for noun in (noun for noun in nouns if noun in searched):
        if noun not in session.finder.routes:
            _adopt_finds(session, noun)
        session.detect(noun, searched[noun])
    for each in (each for noun in searched for each in session.finder.classes_of(noun)):
        each.effort = "desperate"


def _adopt_finds(session: Session, noun: str) -> None:
    """An edit rests on the finds of its first answer, even if the server now has another detector."""
    with notices.collecting([]), notices.unlogged():
        route, finds = session.finder.router.route(noun, session.picture), session.store.finds
    told = f'The finds of "{noun}" are those of the first answer. Ask again to have the present detector search.'
    for (_, label, effort), each in list(finds.items()):
        if label in route.match.labels and not route.detector.traits.complete:
            finds.setdefault((route.detector.name, label, effort), replace(each, warnings=[*each.warnings, told]))


def _prepare(place: Place) -> None:
    session = place.desk.session
    if not session.plan.by:
        _read(session, place.query)
    _recall(session, place.query)


def answer_again(place: Place) -> Outcome:
    """The answer under the verdicts as they are now. It takes the place of the last one in the trace."""
    _prepare(place)
    session, steps = place.desk.session, place.desk.session.recorder.trace.steps
    steps[:] = [step for step in steps if step.kind in _LASTING_STEPS]
    session.withdraw_warnings()
    place.desk.outcome = outcome = _decided(session, place.query)
    steps.sort(key=lambda step: step.kind != "compile")
    return outcome


def _edited(place: Place, change: Change | None, before: Answer | None) -> Outcome:
    desk, session = place.desk, place.desk.session
    _prepare(place)
    if change and desk.outcome is None:
        answer_again(place)
    picked = _picked(session, before) if before and before.rung == "direct" else []
    known = len(session.store.verdicts)
    if change:
        change(desk)
    estimate, outcome = before.estimate if before else None, answer_again(place)
    if desk.survey and not desk.survey.left:
        estimate, desk.survey = estimate_at(desk), None
    # A model's own choice stands until the person changes what there is to choose from.
    if picked and all(each.action in ("outline", "keep") for each in session.store.verdicts[known:]):
        ids = tuple(id for each in picked if (id := each.among(session)) is not None)
        outcome = Outcome("direct", ids, session.confidence(1.0, ids)) if ids else outcome
    return replace(outcome, estimate=estimate)


def _picked(session: Session, before: Answer) -> list[Named]:
    """The objects that a model chose itself. One that it also drew becomes its verdict, so that it can be corrected."""
    picked = [Named(label=found.label, xyxy=found.xyxy) for found in before.objects]
    witness = Witness(session, before.models.get("vlm", "a model"))
    for each in picked:
        if each.among(session) is None:
            shapes = witness.outlined(on_picture([each.xyxy], session.picture), each.label)  # type: ignore[arg-type]
            session.record(witness.added(each.label, shapes), "add", f"took up the box that {witness.by} drew")
    return picked


def _note_searches(session: Session, query: Query) -> ByKey:
    """Note how hard each noun was looked for, and return the finds if there is a new noun among them."""
    known = query.searched or {}
    classes_of = session.finder.classes_of
    efforts: dict[str, Effort] = {
        noun: next((each.effort for each in classes_of(noun) if not each.detector.traits.complete), "normal")
        for noun in session.finder.routes
    }
    query.searched = efforts | known
    if query.searched == known:
        return {}
    classes = {(each.detector.name, label) for label, each in session.finder.classes.items()}
    return {key: finds for key, finds in session.store.finds.items() if key[:2] in classes}


def _check_examples(session: Session, examples: list[Box]) -> None:
    """Say so if examples are of a noun that the user's own files supply, or the last is of nothing in the phrase."""
    sources = {
        part.casefold(): route.detector.name
        for noun, route in session.finder.routes.items()
        for label in (noun, *route.match.labels)
        for part in (label, *label.split(" or "))
    }
    for label in dict.fromkeys(each.label for each in examples):
        if (source := sources.get(label.casefold(), "examples")) != "examples":
            own = "one of your layers" if source == "layers" else "your land cover"
            warn(f'Your example of "{label}" played no part, because {own} supplies that. Use "Add one" to add to it.')
    if examples and (label := examples[-1].label).casefold() not in sources:
        warn(f'Your example of "{label}" played no part, because the phrase does not name that.')
