"""Turns a session's text into its first program."""

from deixis import grammar
from deixis.agent.session import Session
from deixis.models.chat.capability import compiler_role
from deixis.notices import warn
from deixis.program.text import ProgramError
from deixis.tools.compile import compile_with_model
from deixis.trace import steps


def compile_text(session: Session) -> None:
    """Use the grammar first, and a language model, if there is one, for what the grammar declines or half reads."""
    by_policy = session.config.policy == "model"  # That policy's model writes the program itself.
    try:
        reading = grammar.read(session.text)
    except grammar.Declined as error:
        if not by_policy and not compiler_role(session.models):
            raise
        session.recorder.add(steps.Note(text=str(error).partition(";")[0] + "."))
        reading = None
    if (reading is None or reading.doubtful) and not by_policy and (role := compiler_role(session.models)):
        try:
            program = compile_with_model(session.conversation.ask, session.text, session.config.agent.compile_tries)
        except ProgramError as error:
            session.recorder.add(steps.Note(text=f"The model wrote no legal program. {error}"))
        else:
            session.set_program(program, session.models.name(role))
            return
    if reading:
        for sentence in reading.warnings:
            warn(sentence)
        session.set_program(reading.program, "grammar", reading.unused, reading.descriptive)
