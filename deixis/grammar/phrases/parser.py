"""The state that the grammar's rules share while they read one phrase."""

from collections.abc import Callable
from dataclasses import dataclass

from deixis.grammar.phrases.description import Description
from deixis.grammar.words.cursor import Cursor
from deixis.program import tree


@dataclass(frozen=True)
class Context:
    """What the earlier steps of a text leave for the next.

    Attributes:
        noun: The noun that "the other one" borrows.
        referent: What "it" and "them" mean.
        among: Whether the next step chooses from the referent even without saying "of them".
    """

    noun: str = tree.ANYTHING
    referent: Description | None = None
    among: bool = False


class Parser(Cursor):
    """A cursor that also collects the words that no rule could use.

    Attributes:
        noun_phrase: The rule for a whole noun phrase. Rules call it through here when one phrase holds another,
            so that the modules of the grammar need not import each other in a circle.
        unused: Words that may have restricted the choice.
        descriptive: Words that were said of an object after it had been located.
    """

    def __init__(self, tokens: list[str], noun_phrase: Callable[..., Description], context: Context) -> None:
        super().__init__(tokens)
        self.noun_phrase, self.context = noun_phrase, context
        self.unused: list[str] = []
        self.descriptive: list[str] = []
