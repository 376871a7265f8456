"""Turns a session's text into its first program, and sees that no program answers a wider question than the text."""

from deixis import grammar
from deixis.agent.session import Session
from deixis.detectors.change.pair import state_on
from deixis.detectors.routing import DetectorRouter
from deixis.detectors.text.objects import TextDetector
from deixis.grammar import widening
from deixis.grammar.dates import read_dated
from deixis.imagery.ground import NoScale
from deixis.models.chat.capability import compiler_role
from deixis.notices import warn
from deixis.program import tree
from deixis.program.text import ProgramError
from deixis.program.tree import Program
from deixis.tools.compile import compile_with_model
from deixis.trace import steps
from deixis.vocabulary.adjectives import CHANGES, describing_words
from deixis.vocabulary.dates import state_of, undated
from deixis.vocabulary.layers import is_one_kind
from deixis.vocabulary.nouns import MEANINGS, PARTICULAR, key, words_of


def compile_text(session: Session) -> None:
    """Use the grammar first, and a language model, if there is one, for what the grammar declines or half reads."""
    by_policy = session.config.policy == "model"  # That policy's model writes the program itself.
    role = None if by_policy else compiler_role(session.models)
    try:
        reading = _read(session)
        refusal = reading.refusal
    except grammar.Declined as error:
        if not role and (not by_policy or error.words):
            raise
        session.recorder.add(steps.Note(text=error.notice.partition("\n")[0].partition(";")[0].rstrip(".") + "."))
        reading, refusal = None, error if error.words else None
    if role and (reading is None or reading.doubtful or refusal) and (program := _by_model(session)):
        vet(session, program)
        session.set_program(program, session.models.name(role))
        return
    if refusal and not (session.config.always_answer and reading):
        raise refusal
    if reading:
        vet(session, reading.program, own=True)
        for sentence in reading.warnings:
            warn(sentence)
        if refusal:
            warn("This is the answer to a wider question, as the phrase could not be honoured in full.")
        session.set_program(reading.program, "grammar", reading.unused, reading.descriptive)


def take_program(session: Session, program: Program) -> None:
    """Go on with a program that the user wrote."""
    vet(session, program, own=True)
    session.set_program(program, "user")


def _classes(session: Session) -> set[str]:
    router = session.finder.router
    return router.classes() if isinstance(router, DetectorRouter) else set()


def _read(session: Session) -> grammar.Reading:
    try:
        scaled = bool(session.ground())
    except NoScale:
        scaled = False
    read = read_dated if session.picture.earlier else grammar.read
    return read(session.text, session.catalogue, _classes(session), scaled=scaled)


def _by_model(session: Session) -> Program | None:
    try:
        tries = session.config.agent.compile_tries
        return compile_with_model(session.conversation.ask, session.text, tries, catalogue=session.catalogue)
    except ProgramError as error:
        session.recorder.add(steps.Note(text=f"The model wrote no legal program. {error}"))
        return None


def vet(session: Session, program: Program, *, own: bool = False) -> None:
    """Raise `Unhonoured` if a program for a group or a question is wider than the text, or than its own nouns.

    Args:
        own: The user or the grammar wrote it, so it is not compared with the text.
    """
    if not widening.is_several(program):
        return
    lost = [] if own else _left_out(session, program)
    plain = {noun: undated(noun) if state_on(session.picture, noun) else noun for noun in tree.nouns(program)}
    lost = lost or [word for noun in plain.values() for word in _untold(session, noun)]
    lost = lost or [plain[noun] for noun in tree.targets(program) if _is_one_kind(session, plain[noun])]
    if lost and not session.config.always_answer:
        raise widening.refusal(lost, program, session.catalogue)
    if lost:
        warn(f"This may be the answer to a wider question, as nothing can tell this: {', '.join(dict.fromkeys(lost))}.")


def check_dates(session: Session, program: Program) -> None:
    """Refuse a user's program for a group or a question, if it compares two dates and there is only one."""
    dated = [noun for noun in tree.nouns(program) if state_of(noun) and not session.picture.earlier]
    lost = [word for noun in dated for word in _untold(session, noun) if word in CHANGES]
    if lost and widening.is_several(program) and not session.config.always_answer:
        raise widening.refusal(lost, program, session.catalogue)


def _left_out(session: Session, program: Program) -> list[str]:
    """The words of the text that a model's program does not honour."""
    if nouns := list(widening.misplaced(program, session.catalogue, _classes(session))):
        return nouns
    try:
        reading = _read(session)
    except grammar.Declined as error:
        return widening.left_out_by(program, error.wider, error.words) if error.wider else []
    if dropped := {state_on(session.picture, noun) for noun in tree.nouns(reading.program)} - {None}:
        dropped -= {state_of(noun) for noun in tree.nouns(program)}
    if dropped:
        return sorted(map(str, dropped))
    if reading.refusal:
        return widening.left_out_by(program, reading.program, reading.refusal.words)
    return widening.left_out_by(program, reading.program, ()) if widening.is_several(reading.program) else []


def _is_one_kind(session: Session, noun: str) -> bool:
    """Whether a noun names only some of what its label does, as "tanker" does of boxes that say "ship"."""
    if not session.picture.has_pixels or not is_one_kind(noun):
        return False
    route = session.finder.router.route(noun, session.picture)
    labels = {key(label) for label in route.match.labels}
    return (
        route.detector.labels is not None and key(noun) not in labels and bool(labels & (MEANINGS.keys() - PARTICULAR))
    )


def _untold(session: Session, noun: str) -> list[str]:
    """The words of a noun that its detector would pass over, as it would the "dead" of "dead tree"."""
    if (dated := [word for word in noun.split() if word in CHANGES]) and key(noun) not in map(key, _classes(session)):
        route = session.finder.router.route(noun, session.picture)
        if not any(set(words_of(" ".join(dated))) <= set(words_of(label)) for label in route.detector.labels or ()):
            return dated
    if " " not in noun or key(noun) in MEANINGS:
        return []
    route = session.finder.router.route(noun, session.picture)
    if route.detector.labels is not None:
        return list(route.match.ignored)
    return [word for word in describing_words(noun) if route.detector.name == TextDetector.name]
