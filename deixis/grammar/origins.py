"""Which words of a phrase each operator came from, told by their meaning, whoever wrote the program."""

import re
from collections.abc import Iterator

from deixis.grammar.words import lexicon as lex
from deixis.grammar.words.tokens import tokenize
from deixis.program import tree, units
from deixis.program.tree import Program
from deixis.vocabulary.labels import match
from deixis.vocabulary.nouns import singular, words_of

_OPENERS = {
    "all": "all every each", "not": "not except excluding without outside non", "or": "or and", "between": "between",
    "line": "row column line", "count": "how many count number", "area": "area how much large big size",
    "mean_area": "average mean size area", "share": "percentage percent share fraction proportion",
    "ratio": "percentage percent share fraction proportion", "distance": "how far distance",
    "length": "how long length",
    "exists": "is are there any", "fragmented": "fragmented connected", "more": "more less fewer than",
    "greater": "which more", "compare": "more less than least most multiple", "rate": "output power per w",
    "within": "within", "beyond": "beyond from", "clip": "within beyond",
    "sized": "larger smaller longer than over under",
}  # fmt: skip
_COMPASS = ("north", "south", "east", "west")


def origins(text: str, program: Program) -> list[tuple[str, int | None]]:
    """The text in pieces, each with the place in `tree.walk` of the operator that it stands for, or None."""
    pieces = re.findall(r"[^\W_]+(?:[.,][0-9]+\w*)?|[\W_]+", text)
    tokens = [tokenize(piece) if piece[0].isalnum() else [] for piece in pieces]
    nodes, owner = list(tree.walk(program)), dict[int, int]()
    nouns: dict[int, int] = {}
    for index, node in enumerate(nodes):
        if isinstance(node, tree.Select):
            places = _claim(tokens, owner, index, set(words_of(node.noun)), 0) or _by_meaning(
                tokens, owner, index, node
            )
            nouns[id(node)] = places[0] if places else 0
    for index, node in reversed(list(enumerate(nodes))):
        subject = next(leaf for leaf in tree.walk(node) if isinstance(leaf, tree.Select))
        for group in _wanted(node):
            _claim(tokens, owner, index, group, nouns[id(subject)], one=True)
    return [(piece, owner.get(place)) for place, piece in enumerate(pieces)]


def _claim(
    tokens: list[list[str]], owner: dict[int, int], index: int, words: set[str], near: int, *, one: bool = False
) -> list[int]:
    """Take the free run of these words that is nearest a place."""
    free = {at for at, some in enumerate(tokens) if at not in owner and words & {*some, *map(singular, some)}}
    if not free:
        return []
    run = [min(free, key=lambda at: (abs(at - near), -at) if one else (at, 0))]
    while run[0] - 2 in free:
        run.insert(0, run[0] - 2)
    while run[-1] + 2 in free:
        run.append(run[-1] + 2)
    owner |= dict.fromkeys(run, index)
    return run


def _by_meaning(tokens: list[list[str]], owner: dict[int, int], index: int, node: tree.Select) -> list[int]:
    words = {word for some in tokens for word in some if word not in lex.CLOSED and match(word, [node.noun]).labels}
    return _claim(tokens, owner, index, words, 0)


def _meaning(table: dict[str, str], meaning: str) -> set[str]:
    said = {word for wording, means in table.items() if means == meaning for word in wording.split()}
    return said - {"the", "of", "to", "as", "a"}


def _wanted(node: Program) -> Iterator[set[str]]:
    """Groups of words, of which the phrase should hold one run each."""
    yield set(_OPENERS.get(node.op, "").split())
    for name, value in node:
        if name in ("place", "order", "relation", "side") and value:
            sides = [side for side in _COMPASS if side in value] or value.split("_")
            tables = (lex.SIDES, lex.SUPERLATIVES, lex.RELATIONS if name == "relation" else {}, lex.COMPARATIVES)
            yield {word for side in (*sides, value) for table in tables for word in _meaning(table, side)}
        elif name == "attribute":
            yield _meaning(lex.ATTRIBUTES, value)
        elif name == "n":
            yield {word for word, n in (lex.ORDINALS | lex.COUNTS).items() if n == value} - {"one"} | {
                f"{value}{ending}" for ending in ("", "st", "nd", "rd", "th")
            }
        elif name in ("metres", "number"):
            sizes = (*units.METRES.values(), *units.SQUARE_METRES.values())
            yield {f"{value / size:.10g}" for size in sizes} | {word for word in units.SPELLINGS if " " not in word}
