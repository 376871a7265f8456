"""The agent's loop, from a phrase to an outcome.

    compile ─> detect ─> execute ─> the sheet that could change the most ─> judge ─> verdicts
                            ^                                                           │
                            └───────────────── until none is worth asking ──────────────┘

A question is then measured, and a phrase goes to the policy, which falls down the ladder if nothing satisfies it.
"""

from collections.abc import Mapping
from dataclasses import replace

from deixis.agent.compiling import check_dates, compile_text
from deixis.agent.judging import estimating, reviewer
from deixis.agent.plan import Outcome, Plan
from deixis.agent.policies.model import follow_model
from deixis.agent.policies.scripted import climb_down
from deixis.agent.questions import columns
from deixis.agent.questions.answer import answer_question
from deixis.agent.session import Session
from deixis.errors import InputError
from deixis.models.chat.capability import is_capable
from deixis.notices import Option, warn
from deixis.program.tree import Program
from deixis.review.judges import Judge, model_judge

_MOST_PASSES = 3  # A judge that cannot tell so many sheets in a row is asked no more.


def decide(session: Session, program: Program | None = None) -> Outcome:
    """Answer the session's text, or a program that is given in its place."""
    if not program and (asked := session.scenes.areas.columns) and session.text == columns.as_text(asked):
        with session.reading():
            plans = columns.compiled(session, asked)
        return decide_columns(session, plans)
    with session.reading():
        if program:
            check_dates(session, program)
            session.set_program(program, "user")
        elif not session.plan.by:
            compile_text(session)
    sampler = _sampler(session)
    outcome = _answer(session, session.config.agent.review)
    return replace(outcome, estimate=estimating.sampled(session, outcome, sampler)) if sampler else outcome


def decide_columns(session: Session, plans: Mapping[str, Plan]) -> Outcome:
    """Answer several questions in one table."""
    return columns.answer_in_columns(session, plans, lambda sheets: _answer(session, sheets))


def _answer(session: Session, sheets: int) -> Outcome:
    question, by_model = session.plan.question, session.config.policy == "model"
    if question or session.judge or not by_model:  # Otherwise the model looks for itself, with the actions.
        review(session, sheets)
    if question:
        return answer_question(session, question)
    return follow_model(session) if by_model else climb_down(session)


def judge_of(session: Session) -> Judge | None:
    """The user's function, or else the vision-language model if it is capable."""
    if session.judge or not is_capable(session.models):
        return session.judge
    return model_judge(session.models.name("vlm"), session.conversation.ask, session.conversation.convention)


def review(session: Session, sheets: int) -> None:
    """Put sheets to the judge until none is worth asking, or so many have been put."""
    if not sheets or (judge := judge_of(session)) is None:
        return
    passes = 0
    for _ in range(sheets):
        if passes == _MOST_PASSES or (sheet := reviewer.next_sheet(session)) is None:
            break
        reviewer.take(session, sheet, reply := judge.answer(sheet), judge.name)
        passes = passes + 1 if reply is None else 0
    if passes:
        warn(f"The judge, {judge.name}, could not answer every sheet, so some of what it was shown is unchecked.")


def _sampler(session: Session) -> Judge | None:
    """The judge of the sample, if one is wanted. What cannot be sampled is refused before any work."""
    if not session.config.agent.sample:
        return None
    estimating.amount_asked(session.plan.question or session.plan.program)
    if (judge := judge_of(session)) is None:
        raise InputError(
            Option("sample"), " needs a judge to check the cells; name a capable model with ", Option("vlm"),
            ", give judge= in Python, or check them yourself in the app.",
        )  # fmt: skip
    return judge
