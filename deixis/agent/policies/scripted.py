"""The `scripted` policy: a ladder of rungs, each of which is tried only when those above it fail.

A rung fails by returning its reason. A broken model raises an error instead, and so is never mistaken for absence.
"""

from collections.abc import Callable
from dataclasses import replace

from deixis.agent.compiling import vet
from deixis.agent.plan import Outcome
from deixis.agent.policies.direct import select_directly
from deixis.agent.session import Session
from deixis.detectors.change.pair import state_on
from deixis.grammar import Unhonoured
from deixis.imagery.ground import NoScale
from deixis.models.chat.capability import compiler_role, is_capable
from deixis.notices import warn
from deixis.program import tree
from deixis.program.text import ProgramError
from deixis.program.tree import Node
from deixis.selection import relax
from deixis.selection.search import choose, closest_fit
from deixis.tools.compile import compile_with_model
from deixis.trace import steps
from deixis.vocabulary.nouns import synonym

_NO_PROGRAM = "the phrase could not be compiled"


def climb_down(session: Session) -> Outcome:
    """The answer of the first rung that has one, or `none` with the reason."""
    reason = ""
    for rung in (_program, _revised, _fields, _direct):
        outcome = rung(session)
        session.recorder.add(steps.Ladder(rung=outcome.rung, answered=bool(outcome.chosen), reason=outcome.reason))
        if outcome.chosen:
            return outcome
        reason = reason or outcome.reason
    return give_up(session, reason)


def give_up(session: Session, reason: str) -> Outcome:
    """The last rung. It answers with nothing, or under `--always-answer` with the best guess."""
    chosen: tuple[int, ...] = ()
    if session.config.always_answer and (program := session.plan.program) is not None:
        for noun in tree.targets(program):
            if not session.detect(noun):
                session.detect(noun, "desperate")
        scene = session.scene(program)
        chosen = closest_fit(relax.as_guess(program, scene), scene).chosen or tuple(scene.source[:1].tolist())
    if chosen:
        warn(f"This is only a guess, because {reason}.")
    told = f"{reason}; taking the best guess" if chosen else reason
    session.recorder.add(steps.Ladder(rung="none", answered=True, reason=told))
    return Outcome("none", chosen, 0.0, reason)


def _missing(session: Session, nouns: list[str]) -> list[str]:
    return [noun for noun in nouns if not session.finder.named(noun)]


def _complete(session: Session, nouns: list[str]) -> bool:
    """Whether the candidates of these nouns are known to be all that there are."""
    return all(map(session.finder.is_complete, nouns))


def _program(session: Session) -> Outcome:
    """Execute the current program, and accept what it chooses."""
    if (program := session.plan.program) is None:
        return Outcome("program", reason=_NO_PROGRAM)
    if session.execute().chosen:
        return session.accept()
    absent = _missing(session, tree.targets(program)) or _missing(session, tree.nouns(program))
    reason = (
        f'no "{absent[0]}" was {"found" if session.store.on(absent[0]) else "detected"}'
        if absent
        else _too_few(session, program) or "no candidate satisfies the program"
    )
    return Outcome(session.plan.rung, reason=reason)


def _too_few(session: Session, program: Node) -> str | None:
    """How many there are, if the program counts past the last of them."""
    for node in tree.walk(program):
        if isinstance(node, tree.Nth) and node.n > 1 and node.anchor is None:
            count = len(choose(group := tree.as_group(node.of), session.scene(group)).chosen)
            if 0 < count < node.n:
                return f"only {count} {'was' if count == 1 else 'were'} found"
    return None


def _revised(session: Session) -> Outcome:
    """Try the remedies in turn, each on the program that the one before left."""
    outcome, tries = Outcome("revised", reason="there is nothing to revise"), 0
    remedies: list[Callable[[Session, Node], bool]] = [_look_harder, _try_synonyms, _recompile, _drop_clauses]
    for remedy in remedies:
        if session.plan.program is None or tries == session.config.agent.revisions or outcome.chosen:
            break
        if remedy(session, session.plan.program):
            outcome, tries = _program(session), tries + 1
    return outcome


def _look_harder(session: Session, program: Node) -> bool:
    """Search again for the targets, unless it is an anchor that is missing."""
    wanted = tree.targets(program)
    if _complete(session, wanted) or (not _missing(session, wanted) and _missing(session, tree.nouns(program))):
        return False
    before = len(session.pool.active)
    for noun in wanted:
        session.detect(noun, "thorough")
    if len(session.pool.active) <= before:
        return False
    session.revise(program, "detected again, with a lower threshold")
    return True


def _try_synonyms(session: Session, program: Node) -> bool:
    """Search under another name, where the detector reads the noun and has not tried its other names itself."""
    detectors = {noun: session.finder.routes[noun].detector for noun in _missing(session, tree.targets(program))}
    other = {
        noun: name
        for noun, detector in detectors.items()
        if detector.labels is None and not (detector.traits.tries_synonyms or session.finder.is_complete(noun))
        if (name := synonym(noun))
    }
    if not [name for name in other.values() if session.detect(name)]:
        return False
    session.revise(tree.renamed(program, other), "detected under another name")
    for noun, name in other.items():
        warn(f'Nothing was found as "{noun}", so "{name}" was searched for instead.')
    return True


def _recompile(session: Session, program: Node) -> bool:
    """Have a language model read the phrase again, where our reading was in doubt."""
    if session.plan.by == "user" or not session.unused_words or not compiler_role(session.models):
        return False
    problem = "it leaves out words, and finds nothing."
    try:
        tries = session.config.agent.compile_tries
        again = compile_with_model(session.conversation.ask, session.text, tries, (program, problem), session.catalogue)
        if again == program or isinstance(again, tree.QuestionOperator):
            return False
        vet(session, again)
        session.revise(again, "compiled again with feedback", unused=())
    except (ProgramError, NoScale, Unhonoured):
        return False
    return True


def _drop_clauses(session: Session, program: Node) -> bool:
    """Drop what is said of things that were not detected. That would widen a group, which therefore stays empty."""
    missing = _missing(session, tree.nouns(program))
    if set(tree.targets(program)) <= set(missing):
        return False
    if tree.is_group(program):
        if not session.config.always_answer:
            return False
        missing = [noun for noun in missing if not _complete(session, [noun])]
    if (relaxed := relax.without_anchors(program, missing)) == program:
        return False
    dropped = [noun for noun in missing if noun not in tree.nouns(relaxed)]
    unused = [*session.plan.unused, *dropped]
    session.revise(relaxed, f"dropped the clause about {', '.join(missing)}", weakened=1, unused=unused)
    for noun in dropped:
        warn(f'No "{noun}" was found, so what the phrase says about it was left out.')
    return True


def _fields(session: Session) -> Outcome:
    """Take the candidate that fits the program's positions best, although none satisfies it."""
    if (program := session.plan.program) is None:
        return Outcome("fields", reason=_NO_PROGRAM)
    if _missing(session, wanted := tree.targets(program)) == wanted:
        return Outcome("fields", reason="there is no candidate to rank")
    if not relax.may_guess(program, exhaustive=_complete(session, wanted)):
        return Outcome("fields", reason="the closest fit would contradict the phrase")
    session.revise(
        relax.as_guess(program, session.scene(program)), "keeping only the fields", rung="fields", weakened=2
    )
    if not (outcome := _program(session)).chosen:
        return replace(outcome, reason="no candidate fits the fields")
    warn("No object satisfies the whole phrase, so this is the one that comes closest.")
    return outcome


def _direct(session: Session) -> Outcome:
    """Have a capable VLM draw the box, where the detector offers nothing."""
    wanted = tree.targets(session.plan.program) if session.plan.program else []
    if not session.picture.has_pixels or (wanted and _complete(session, wanted)):
        return Outcome("direct", reason="the candidates are known to be all that there are")
    if _missing(session, wanted) != wanted:
        return Outcome("direct", reason="the detector offered candidates")
    if any(state_on(session.picture, noun) for noun in wanted):
        return Outcome("direct", reason="a box on one image cannot show a change")
    if not is_capable(session.models):
        return Outcome("direct", reason=f"{session.models.name('vlm')} cannot draw boxes")
    return select_directly(session)
