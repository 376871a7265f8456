"""Several questions in one table, with a column for each and a row for each zone. Each noun is detected only once."""

import math
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace

from deixis import grammar
from deixis.agent.compiling import compile_text
from deixis.agent.plan import Outcome, Plan
from deixis.agent.questions.table import ZonedOutcome
from deixis.agent.questions.zones import with_zones
from deixis.agent.session import Session
from deixis.errors import InputError
from deixis.imagery.areas import Asked, ZoneAnswer
from deixis.notices import Option
from deixis.outputs.zone_table import answer_columns
from deixis.program import tree
from deixis.program.short_forms import in_full
from deixis.trace import steps
from deixis.trace.wording import amount

_RESERVED = ("fid", "geom")  # A GeoPackage's own columns.


def as_text(columns: Mapping[str, str]) -> str:
    """The text of a query that asks these questions."""
    return "; ".join(f"{name}={question}" for name, question in columns.items())


def compiled(session: Session, columns: Mapping[str, str]) -> dict[str, Plan]:
    """The plan of each column. All are compiled before any is answered, so that none fails after the work has begun."""
    if session.scenes.areas.zones is None:
        raise InputError(Option("columns"), " gives a row for each zone; give the polygons with ", Option("zones"), ".")
    if session.config.agent.sample:
        raise InputError(Option("sample"), " estimates one answer; ask that question without ", Option("columns"), ".")
    names = [name.lower() for name in (*answer_columns([Asked(name, None) for name in columns]), *_RESERVED)]
    if twice := next((name for name in names if names.count(name) > 1), None):
        raise InputError(f'The table would have two columns called "{twice}"; choose another name.')
    return {name: _compiled(session, name, text) for name, text in columns.items()}


def answer_in_columns(session: Session, plans: Mapping[str, Plan], answer: Callable[[int], Outcome]) -> Outcome:
    """Answer each column's question in each zone.

    Args:
        answer: Answers the session's plan, and may put so many sheets to the judge. The columns share one budget.
    """
    outcomes: dict[str, Outcome] = {}
    texts, first = session.scenes.areas.columns or {}, len(session.recorder.trace.steps)
    for name, plan in plans.items():
        used = sum(isinstance(step, steps.Review) for step in session.recorder.trace.steps[first:])
        with _asking(session, name, texts.get(name, "")):
            session.resume(plan)
            sheets = math.ceil((session.config.agent.review - used) / (len(plans) - len(outcomes)))
            outcomes[name] = with_zones(session, answer(sheets))
    return _joined(outcomes, plans)


@contextmanager
def _asking(session: Session, name: str, question: str) -> Iterator[None]:
    was, session.text = session.text, question
    try:
        yield
    except InputError as error:
        raise InputError(f'In the column "{name}": ', error.notice) from error
    finally:
        session.text = was


def _compiled(session: Session, name: str, text: str) -> Plan:
    with _asking(session, name, text):
        grammar.check_phrase(text)
        before = session.plan
        compile_text(session)
        if session.plan is before:
            raise InputError("The question could not be compiled; word it as a count, an area or a share.")
        full = session.plan.question and in_full(session.plan.question)
        if isinstance(full, tree.Grouped) or getattr(full, "summary", None) == "each":
            raise InputError('Ask for one answer, as in "how many trees are there?". It is then asked in each zone.')
    return session.plan


def _joined(outcomes: Mapping[str, Outcome], plans: Mapping[str, Plan]) -> ZonedOutcome:
    """One table of all the columns. Its `answer` has each question's answer for the whole image."""
    tables = [outcome.zones if isinstance(outcome, ZonedOutcome) else () for outcome in outcomes.values()]
    asked = tuple(replace(rows[0].asked[0], name=name) for name, rows in zip(outcomes, tables, strict=True) if rows)
    rows = [
        ZoneAnswer(
            row[0].zone, tuple(each.answers[0] for each in row), asked,
            min((each.confidence for each in row if each.answers[0] is not None), default=0.0),
            min(each.seen for each in row),
        )
        for row in zip(*tables, strict=True)
    ]  # fmt: skip
    chosen = tuple(dict.fromkeys(id for outcome in outcomes.values() for id in outcome.chosen))
    answer = ", ".join(f"{name}: {_worded(outcome)}" for name, outcome in outcomes.items())
    weakest = min(outcomes.values(), key=lambda outcome: outcome.confidence)
    reason = "" if chosen else weakest.reason
    return ZonedOutcome(weakest.rung, chosen, weakest.confidence, reason, answer, zones=rows, plans=plans)


def _worded(outcome: Outcome) -> str:
    if outcome.answer is None:
        return str(len(outcome.chosen)) if outcome.chosen else "none"
    return amount(outcome.answer, outcome.unit)
