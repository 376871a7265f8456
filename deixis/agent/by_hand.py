"""A query whose policy is a person or an outside assistant. Nothing here revises or verifies a choice."""

from collections.abc import Iterable, Sequence

from deixis import grammar
from deixis.agent.compiling import compile_text
from deixis.agent.plan import Outcome
from deixis.agent.questions.answer import answer_question
from deixis.agent.session import Refused, Session
from deixis.program import tree
from deixis.program.tree import Program


class Doubts:
    """Follows a query's steps, to tell which of its warnings are about one execution, such as that of a tie.

    They are those raised between an execution and the next step, unless that step is a detection.
    """

    def __init__(self, warnings: list[str]) -> None:
        self._warnings, self._passing = warnings, set[str]()
        self._since: int | None = None

    def after(self, kind: str | None) -> None:
        """Note a step of some kind, or with None the end of an action."""
        if self._since is not None and kind != "detect":
            self._passing.update(self._warnings[self._since :])
        self._since = len(self._warnings) if kind == "execute" else None

    def withdraw(self) -> None:
        """Remove them. The next execution raises again those that still hold."""
        self._warnings[:] = [each for each in self._warnings if each not in self._passing]
        self._passing.clear()


def numbered(session: Session, ids: Iterable[int]) -> list[int]:
    """Some candidates from left to right. Those that have no mark yet get one, in that order."""
    ordered = session.pool.left_to_right(ids)
    for id in ordered:
        session.pool.number(id)
    return ordered


def restate(session: Session, text: str, program: Program | None) -> None:
    """Go on with another phrase, which is compiled unless its program is given. If that fails, nothing changes."""
    grammar.check_phrase(text)
    if grammar.stated_gsd(text):
        raise Refused("A session has one scale; leave it out of the phrase, and give gsd when you open the image.")
    before, plan, session.text = session.text, session.plan, text
    try:
        session.set_program(program, "user") if program else compile_text(session)
        if session.plan is plan:
            raise Refused("That phrase could not be compiled; word it differently, or give a program.")
    except BaseException:
        session.text = before
        raise
    session.recorder.trace.text = text


def executed(session: Session) -> Outcome:
    """What the current program chooses or measures."""
    if session.plan.question:
        return answer_question(session, session.plan.question)
    if session.plan.program is None:
        raise Refused("There is no program yet; give execute a program or a phrase.")
    if not (choice := session.execute()).chosen:
        return Outcome("none", reason="no candidate satisfies the program")
    return Outcome(session.plan.rung, choice.chosen, session.confidence(choice.stability, choice.chosen))


def picked(session: Session, ids: Sequence[int]) -> Outcome:
    """The caller's own choice, which leaves only the doubt about the detector."""
    if session.plan.question and session.scenes.areas.zones is not None:
        raise Refused("Each zone's answer comes from the program; reject or add marks, and call segment without any.")
    if not ids:
        return Outcome("none", reason="nothing was chosen by hand")
    return Outcome("direct", tuple(ids), session.confidence(1.0, ids))


def sought_noun(session: Session) -> str:
    """What an object is if it is added with no noun: the program's target, or else the one noun that was detected."""
    program = session.plan.question or session.plan.program
    nouns = tree.targets(program) if program else list(session.finder.routes)
    if len(nouns) != 1:
        raise Refused('Say what the new object is, as in noun="ship", or give the mark whose box it replaces.')
    return nouns[0]
