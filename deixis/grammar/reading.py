"""Reads a text as a question if it is one, and otherwise as a phrase."""

import re
from dataclasses import dataclass

from pydantic import ValidationError

from deixis.errors import InputError
from deixis.grammar.parser import Parser
from deixis.grammar.phrases import Declined, new_parser, read_query
from deixis.grammar.question_parts import QuestionParser
from deixis.grammar.questions import read_question
from deixis.grammar.tokens import tokenize
from deixis.program import tree, units
from deixis.program.check import check
from deixis.program.tree import Node, Program
from deixis.vocabulary.nouns import MEANINGS, key

MAX_PHRASE = 1000
_GSD = re.compile(
    r"\(?\bGSD\b(?: ?[:=]| of| is)? ?([0-9]{0,6}\.?[0-9]+) ?(cm|m)?\b(?: ?/ ?(?:px|pixel))?\)?", re.IGNORECASE
)


@dataclass(frozen=True)
class Reading:
    """A phrase's program, and the words that it does not account for.

    Attributes:
        unused: Words that may have restricted the choice.
        descriptive: Words of later clauses, said of an object that was already located.
    """

    program: Program
    unused: tuple[str, ...] = ()
    descriptive: tuple[str, ...] = ()

    @property
    def doubtful(self) -> bool:
        """Whether a language model would read it better: words are left over, or a noun is a whole clause."""
        strange = (noun for noun in tree.nouns(self.program) if not any(key(word) in MEANINGS for word in noun.split()))
        return len(self.unused) > 1 or "not" in self.unused or any(len(noun.split()) > 2 for noun in strange)


def check_phrase(text: str) -> None:
    """Refuse a phrase that no compiler should be given."""
    if not isinstance(text, str):
        raise InputError(f"The phrase is a {type(text).__name__}; give it as text.")
    if len(text) > MAX_PHRASE:
        raise InputError(f"The phrase has {len(text)} characters; shorten it to {MAX_PHRASE}.")
    if not any(character.isalnum() for character in text):
        raise InputError('The phrase is empty; name an object, as in "the ship on the left".')
    if any("\ud800" <= character <= "\udfff" for character in text):
        raise InputError("The phrase holds bytes that are not UTF-8; type it again.")


def stated_gsd(text: str) -> float | None:
    """The metres a pixel that a phrase states, as in "(GSD: 0.5 m)"."""
    found = _GSD.search(text)
    return (float(found[1]) * units.METRES[(found[2] or "m").lower()] or None) if found else None


def read(text: str) -> Reading:
    """Compile a phrase or a question, or raise `Declined` with the reason."""
    check_phrase(text)
    tokens = tokenize(_GSD.sub(" ", text))
    parser: QuestionParser | Parser
    try:
        program: Program | None = read_question(parser := QuestionParser(tokens))
        program = program or read_query(parser := new_parser(tokens))
    except ValidationError:
        raise Declined("The phrase holds a number or a noun out of range; counts run from 1 to 1000.") from None
    if check(program):
        raise Declined("The phrase has too many clauses; keep those that single the object out.")
    unused = dict.fromkeys(parser.unused) if isinstance(parser, QuestionParser) else parser.unused
    return Reading(program, tuple(unused), tuple(parser.descriptive))


def read_phrase(text: str) -> tuple[Node, Reading]:
    """The objects that a text is about. Of a question, they are those that it would count or measure."""
    reading = read(text)
    node = reading.program
    while isinstance(node, tree.QuestionOperator):
        node = node.of if isinstance(node.of, tree.QuestionOperator) else tree.as_group(node.of)
    return node, reading
