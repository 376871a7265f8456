"""Declines what the grammar would otherwise answer wrongly, and says which words it cannot read."""

from collections.abc import Sequence

from deixis.errors import InputError
from deixis.grammar.words import lexicon as lex
from deixis.notices import Option, Part
from deixis.program import tree, units
from deixis.program.tree import Program
from deixis.vocabulary.nouns import MEANINGS, key
from deixis.vocabulary.spelling import is_english

_MAX_NOUN_WORDS = 6
# The small words of other languages that are written in Latin letters.
_FOREIGN = lex.words(
    "où est sont le la les un une des du dans sur gauche droite combien quel quelle trouve trouver "
    "der die das ist sind wo ein eine dem den und links rechts wie viele finde alle zeige "
    "el los las dónde donde está están del una cuántos cuántas izquierda derecha todos todas más "
    "il gli dove sono quanti tutti più sinistra destra onde os uma quantos esquerda het een waar hoeveel de en et"
)
# Words that change which number a question asks for.
_QUANTITIES = lex.words(
    "average mean median mode variance deviation percentile range sum difference ratio minimum maximum per times twice "
    "perimeter circumference width height volume depth density diameter radius elevation altitude weight speed age "
    "distance length angle orientation bearing slope population capacity cost coordinates min max "
    "than rows columns kinds types classes groups clusters pairs"
)
_SOUGHT = ("color", "colour", "kind", "type", "time", "year", "brand", "model", "shape", "direction")
_WAYS_TO_ASK = (
    'Ask for a count, an area, a length, a width, a perimeter, a share or a distance, as in "what is the median area '
    'of the buildings within 100 m of water?"'
)


class Declined(InputError):
    """The grammar cannot compile this phrase; a language model may.

    Attributes:
        words: Those that could not be honoured, if the rest was read.
        wider: The program of the rest.
    """

    def __init__(self, *parts: Part, words: Sequence[str] = (), wider: Program | None = None) -> None:
        super().__init__(*parts)
        self.words, self.wider = tuple(words), wider


class Unhonoured(Declined):
    """A word restricts a group or a question, and a program that left it out would answer a wider one."""


def refuse_other_languages(tokens: Sequence[str]) -> None:
    """Decline a text that is in another script, or that has another language's small words and none of ours."""
    words = [word for word in tokens if word.isalpha()]
    foreign = [word for word in words if word in _FOREIGN]
    ours = any(len(word) > 2 and word in lex.CLOSED for word in words)
    other_script = sum(any(ord(letter) >= 0x250 for letter in word) for word in words) > len(words) / 2
    if other_script or (foreign and not ours and (len(foreign) > 1 or not all(map(is_english, set(words) - _FOREIGN)))):
        raise Declined(
            "The grammar reads English only; reword the phrase, or name a model with ", Option("compiler"), "."
        )


def refuse_misread(tokens: Sequence[str], program: Program, unused: Sequence[str], descriptive: Sequence[str]) -> None:
    """Decline a reading whose noun is no noun, or that would give the number of a different question."""
    strange = [noun.split() for noun in tree.nouns(program) if key(noun) not in MEANINGS]
    if clause := next((words for words in strange if len(words) > _MAX_NOUN_WORDS), None):
        raise Declined(f'The grammar cannot read "{" ".join(clause)}"; name one kind of object, as in "the left ship".')
    asks = isinstance(program, tree.QuestionOperator)
    opens = (
        (tokens[0] == "how" and not asks)
        or tokens[0] in ("why", "when")
        or (tokens[0] == "what" and tokens[1:2] and tokens[1] in _SOUGHT)
    )
    if not (asks or opens or tokens[0] in ("what", "calculate", "compute", "measure")):
        return
    in_nouns = [word for words in strange for word in words if words == [word] or word not in ("range", "density")]
    lost = [word for word in (*unused, *descriptive) if word[0].isdigit() or word in units.SPELLINGS or word == "not"]
    lost += [word for word in (*unused, *descriptive, *in_nouns) if word in _QUANTITIES]
    lost += [word for word in (*unused, *descriptive) if asks and _narrows(word)]
    lost += [words[0] for words in strange if len(words) == 1 and words[0] in units.SPELLINGS]
    if lost or opens:
        quoted = " ".join(dict.fromkeys(lost or tokens[:2]))
        raise Declined(
            f'The grammar cannot read "{quoted}" in this question. {_WAYS_TO_ASK}.', words=lost, wider=program
        )


def _narrows(word: str) -> bool:
    """Whether leaving a word out would change what is measured: it names a thing, a place, an order or a relation."""
    relates = word in lex.RELATIONS and word not in lex.PLACE_PREPOSITIONS | {"with"}
    return relates or key(word) in MEANINGS or word in lex.SIDES or word in lex.SUPERLATIVES or word == "each"
