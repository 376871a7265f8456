"""Answers a query again, with another program or with corrections, on the findings that it has kept."""

from collections.abc import Sequence

from deixis.agent.compiling import compile_text
from deixis.agent.corrections import Add, Correction, Corrector, Threshold
from deixis.agent.engine import decide
from deixis.agent.findings import Findings
from deixis.agent.plan import Outcome
from deixis.agent.session import Session
from deixis.config import Config
from deixis.program.load import load_program
from deixis.program.tree import Program
from deixis.trace import steps


def unassisted(config: Config) -> Config:
    """The same settings with no second look and no language model, since a person is now the judge."""
    agent = config.agent.model_copy(update={"verify": "off"})
    chat = config.chat.model_copy(update={"capable": False, "base_url": None})
    alone = {"policy": "scripted", "vlm": None, "compiler": None, "always_answer": False}
    return config.model_copy(update=alone | {"agent": agent, "chat": chat})


def decide_again(
    session: Session, findings: Findings, program: Program | None, corrections: Sequence[Correction]
) -> Outcome:
    """The outcome of a program, or else of the phrase as it was first read, once the corrections have been taken."""
    if program or findings.program:
        session.set_program(program or load_program(findings.program or ""), "user" if program else findings.by)
    else:
        compile_text(session)
    pool, current = session.pool, session.plan.question or session.plan.program
    if current and (corrections or findings.rejected or findings.preferred):
        session.find_nouns(current)
        if rejected := [id for each in findings.rejected if (id := each.among(session)) in pool.active]:
            pool.reject(rejected)
            session.recorder.add(
                steps.Note(text=f"{steps.listed_ids(rejected)} failed a second look before, and stay out.")
            )
        if corrections:
            Corrector(session).take(corrections)
    outcome = decide(session)
    # A model's preference stands until the person changes what there is to choose from.
    preferred = {id for each in findings.preferred if (id := each.among(session)) in pool.active}
    stands = not program and not any(isinstance(each, Add | Threshold) for each in corrections)
    return session.accept(sorted(preferred)) if stands and preferred - set(outcome.chosen) else outcome
