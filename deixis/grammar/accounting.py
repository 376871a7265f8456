"""Finds the words of a text that its program does not account for, whichever rule let them pass."""

import re
from collections.abc import Callable, Collection

from deixis.grammar.words import lexicon as lex
from deixis.program import tree, units
from deixis.program.text import show
from deixis.program.tree import Program
from deixis.vocabulary.nouns import akin, singular

_MEANINGS = lex.SIDES | lex.SUPERLATIVES | lex.ATTRIBUTES
# Words that only hold a sentence together, or make a request of it. Leaving one out changes no meaning.
_EMPTY = frozenset().union(
    lex.ARTICLES, lex.UNIVERSALS, lex.RELATIVES, lex.COPULAS, lex.PLACERS, lex.FILLERS - {"far"}, lex.PREPOSITIONS,
    lex.PLACE_PREPOSITIONS, lex.CONJUNCTIONS, lex.PUNCTUATION, lex.REQUESTS, lex.PRONOUNS, lex.FRAMES, lex.VIEWERS,
    lex.PLACE_NOUNS, lex.PARTITIVES, lex.COLLECTIVES, lex.PATCHES, lex.EMPTY_IN_QUESTIONS, lex.STEPS_ASIDE,
    " ".join([*units.SPELLINGS, *units.WATTS, *lex.OPENINGS, *lex.RELATIONS, *lex.EXCEPTIONS, *lex.BOUNDS]).split(),
    lex.words("'s corner corners edge aerial satellite given number counting next both either sides through oclock"),
    {"but", "take"}, lex.LAYOUTS,
) - lex.NEGATIONS - (_MEANINGS.keys() - {"corner", "edge"}) - {"far"}  # fmt: skip


def unaccounted(
    tokens: list[str], program: Program, reported: Collection[str], compile: Callable[[list[str]], Program | None]
) -> list[str]:
    """The meaningful words that the program does not mention, and whose removal leaves it the same.

    Args:
        reported: The words that are already known to be unused.
        compile: Reads other tokens as these were read.
    """
    text = show(program)
    named = {word for noun in tree.nouns(program) for word in noun.split()}
    said = set(re.findall(r"[a-z]+|\d+(?:\.\d+)?", text)) | {side for side in tree.DIRECTIONS if side in text}
    said |= set(re.findall(r"\w+", text))
    lost = []
    for at, word in enumerate(tokens):
        meaning = _MEANINGS.get(word) or str(lex.COUNTS.get(word) or lex.ORDINALS.get(word) or word).removesuffix("th")
        if (
            word in _EMPTY
            or singular(word) in lex.PATCHES
            or word in reported
            or {word, singular(word)} & named
            or meaning in said
        ):
            continue
        if tokens[at + 1 : at + 2] == ["are"] and any(akin(word, noun) for noun in tree.targets(program)):
            continue  # "How many vehicles are trucks?"
        if ")" in tokens[at:] and "(" in tokens[:at] and tokens[tokens.index(")", at) - 1] in lex.PURPOSES:
            continue
        if not _restates(tokens, at, said) and compile(tokens[:at] + tokens[at + 1 :]) == program:
            lost.append(word)
    return lost


def _restates(tokens: list[str], at: int, said: set[str]) -> bool:
    """Whether a word adds nothing to its neighbour: "left to right", "middle left", "dark blue", "of the three"."""
    before, word, after = [" ", *tokens, " "][at : at + 3]
    if word == "right" and (after in lex.PREPOSITIONS | lex.RELATIONS.keys() or after in ("next", "between")):
        return after != "of"  # "right next to", "right in the middle"
    if (word == "top" and (after in lex.COUNTS or after.isdigit())) or (word == "down" and before.endswith("ing")):
        return True
    if word == "first" and (after in lex.COMMANDS or after == ","):
        return True
    if word == "square":
        return f"square {after}" in units.SPELLINGS
    if (word in ("nearest", "closest", "smallest", "shortest", "minimum") and "distance" in said) or (
        word in lex.RATE_WORDS and "rate" in said
    ):
        return True
    if word == "two" and {"either", "both"} & set(tokens):
        return True
    if word in lex.SIDES:
        beside_another = lex.SIDES[word] == "center" and (before in lex.SIDES or after in lex.SIDES)
        return beside_another or (before in ("to", "the") and lex.OPPOSITES.get(lex.SIDES[word]) in said)
    if word == "far":
        return after in lex.SIDES and "nth" in said
    counts_pool = (word in lex.COUNTS or word.isdigit()) and "of" in tokens[max(at - 2, 0) : at]
    return counts_pool or (word in lex.COLOURS and after in lex.COLOURS and after != word and word in ("dark", "light"))
