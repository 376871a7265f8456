"""The `scripted` policy: an ordered list of rungs, each tried only when those above it fail.

A rung fails by returning its reason. A broken model raises, and so is never mistaken for absence.
"""

from collections.abc import Callable

from deixis.agent.direct import select_directly
from deixis.agent.session import Outcome, Session
from deixis.agent.verification import judge
from deixis.program import tree
from deixis.program.text import ProgramError
from deixis.program.tree import Node
from deixis.selection import relax
from deixis.selection.resolve import Rung, best_guess
from deixis.tools.compile import compile_with_model
from deixis.trace import steps
from deixis.vocabulary.nouns import synonym

_NO_PROGRAM = "the phrase could not be compiled"


def climb_down(session: Session) -> Outcome:
    """The first rung's answer, or `none` with the reason."""
    reason = ""
    for rung in (_program, _revised, _fields, _direct):
        outcome = rung(session)
        session.recorder.add(steps.Ladder(rung=outcome.rung, answered=bool(outcome.chosen), reason=outcome.reason))
        if outcome.chosen:
            return outcome
        reason = reason or outcome.reason
    return give_up(session, reason)


def give_up(session: Session, reason: str) -> Outcome:
    """The last rung: nothing, or the best guess where a target is known to exist."""
    chosen: tuple[int, ...] = ()
    if session.config.always_answer and session.program is not None:
        session.active |= session.rejected
        for noun in tree.targets(session.program):
            if not session.detect(noun):
                session.detect(noun, "desperate")
        scene = session.scene(session.program)
        chosen = best_guess(session.program, scene).choice.chosen or tuple(scene.source[:1].tolist())
    session.recorder.add(
        steps.Ladder(rung="none", answered=True, reason=f"{reason}; taking the best guess" if chosen else reason)
    )
    return Outcome("none", chosen, 0.0, reason)


def _missing(session: Session, nouns: list[str]) -> list[str]:
    return [noun for noun in nouns if not session.named(noun)]


def _attempt(session: Session, rung: Rung, program: Node, trust: float = 1.0) -> Outcome:
    choice = session.execute(program)
    if choice.chosen:
        chosen, confidence = judge(session, program, choice, trust)
        return Outcome(rung, chosen, confidence, "" if chosen else "the VLM rejected what the program chose")
    absent = _missing(session, tree.targets(program)) or _missing(session, tree.nouns(program))
    return Outcome(rung, reason=f'no "{absent[0]}" was detected' if absent else "no candidate satisfies the program")


def _program(session: Session) -> Outcome:
    if session.program is None:
        return Outcome("program", reason=_NO_PROGRAM)
    return _attempt(session, "program" if session.program == session.compiled else "revised", session.program)


def _revised(session: Session) -> Outcome:
    """Try the remedies in turn, each on the program that the one before left."""
    outcome, trust, tries = Outcome("revised", reason="there is nothing to revise"), 1.0, 0
    remedies: list[Callable[[Session, Node], bool]] = [
        _after_rejection,
        _look_harder,
        _try_synonyms,
        _recompile,
        _drop_clauses,
    ]
    for remedy in remedies:
        if session.program is None or tries == session.config.agent.revisions:
            break
        if remedy(session, session.program):
            trust = session.config.agent.weaker_rung if remedy is _drop_clauses else trust
            outcome, tries = _attempt(session, "revised", session.program, trust), tries + 1
            if outcome.chosen:
                break
    return outcome


def _after_rejection(session: Session, program: Node) -> bool:
    """Run again without the rejected. Not on the user's boxes: the second of what is left is not the second."""
    wanted = tree.targets(program)
    counts = any(isinstance(node, tree.Nth | tree.Line) for node in tree.walk(program))
    if (
        not session.rejected
        or len(_missing(session, wanted)) == len(wanted)
        or (counts and _exhaustive(session, program))
    ):
        return False
    session.revise(program, "running again without the rejected candidates")
    return True


def _exhaustive(session: Session, program: Node) -> bool:
    return all(session.routes[noun].exhaustive for noun in tree.targets(program))


def _look_harder(session: Session, program: Node) -> bool:
    """Search again for the targets, unless an anchor is what is missing."""
    wanted = tree.targets(program)
    if not _missing(session, wanted) and _missing(session, tree.nouns(program)):
        return False
    before = len(session.active)
    for noun in wanted:
        if not session.routes[noun].exhaustive:
            session.detect(noun, "thorough")
    if len(session.active) <= before:
        return False
    session.revise(program, "detected again, with a lower threshold")
    return True


def _try_synonyms(session: Session, program: Node) -> bool:
    """Only a detector that reads the noun can tell synonyms apart; `proposals` tries them all at once."""
    other = {
        noun: name
        for noun in _missing(session, tree.targets(program))
        if session.routes[noun].detector.labels is None
        and session.routes[noun].detector.name != "proposals"
        and (name := synonym(noun))
    }
    if not [name for name in other.values() if session.detect(name)]:
        return False
    renamed = tree.rewrite(
        program,
        lambda node: tree.Select(noun=other.get(node.noun, node.noun)) if isinstance(node, tree.Select) else node,
    )
    session.revise(renamed, "detected under another name")
    return True


def _recompile(session: Session, program: Node) -> bool:
    """Have a language model read the phrase again, where ours was in doubt or its answer was rejected."""
    if session.by == "user" or not (session.rejected or session.unused) or not session.stack.compiler_role:
        return False
    problem = (
        "what it chose does not fit the request." if session.rejected else "it leaves out words, and finds nothing."
    )
    try:
        again = compile_with_model(session.ask, session.text, session.config.agent.compile_tries, (program, problem))
    except ProgramError:
        return False
    if again == program or isinstance(again, tree.QuestionOperator):
        return False
    session.unused = []
    session.revise(again, "compiled again with feedback")
    return True


def _drop_clauses(session: Session, program: Node) -> bool:
    """Drop what is said of undetected things. If the user's boxes have none, a group about them is empty."""
    missing = _missing(session, tree.nouns(program))
    if set(tree.targets(program)) <= set(missing):
        return False
    if tree.is_group(program):
        missing = [noun for noun in missing if not session.routes[noun].exhaustive]
    relaxed = relax.without_anchors(program, missing)
    if relaxed == program:
        return False
    session.unused += [noun for noun in missing if noun not in tree.nouns(relaxed)]
    session.revise(relaxed, f"dropped the clause about {', '.join(missing)}")
    return True


def _fields(session: Session) -> Outcome:
    program = session.program
    if program is None:
        return Outcome("fields", reason=_NO_PROGRAM)
    if not any(session.named(noun) for noun in tree.targets(program)):
        return Outcome("fields", reason="there is no candidate to rank")
    if not relax.may_guess(program, exhaustive=_exhaustive(session, program)):
        return Outcome("fields", reason="the closest fit would contradict the phrase")
    guess = best_guess(program, scene := session.scene(program))
    session.revise(guess.program, "keeping only the fields")
    session.record(guess.program, scene, guess.choice)
    chosen, confidence = (
        judge(session, guess.program, guess.choice, session.config.agent.weaker_rung**2)
        if guess.choice.chosen
        else ((), 0.0)
    )
    return Outcome("fields", chosen, confidence, "" if chosen else "no candidate fits the fields")


def _direct(session: Session) -> Outcome:
    program = session.program
    if program is not None and _exhaustive(session, program):
        return Outcome("direct", reason="your boxes are taken to be complete")
    if program is not None and any(session.named(noun) for noun in tree.targets(program)) and not session.rejected:
        return Outcome("direct", reason="the detector offered candidates")
    if not session.stack.capable:
        return Outcome("direct", reason=f"{session.stack.name('vlm')} cannot draw boxes")
    return select_directly(session)
