"""The state that the grammar's rules share while they read one phrase."""

from collections.abc import Callable

from deixis.grammar.cursor import Cursor
from deixis.grammar.description import Description


class Parser(Cursor):
    """A cursor that also collects the words that no rule could use.

    Attributes:
        noun_phrase: The rule for a whole noun phrase. Rules call it through here when one phrase holds another,
            so that the modules of the grammar need not import each other in a circle.
        unused: Words that may have restricted the choice.
        descriptive: Words that were said of an object after it had been located.
    """

    def __init__(self, tokens: list[str], noun_phrase: Callable[..., Description]) -> None:
        super().__init__(tokens)
        self.noun_phrase = noun_phrase
        self.unused: list[str] = []
        self.descriptive: list[str] = []
