"""The grammar of the modifiers that speak of how objects are laid out: offsets, flanks, facing rows and strips.

A rule that fails may leave the cursor anywhere, and its caller puts it back.
"""

from deixis.grammar.phrases.anchors import read_anchor
from deixis.grammar.phrases.description import Clause, Description
from deixis.grammar.phrases.parser import Parser
from deixis.grammar.words import lexicon as lex
from deixis.program import tree
from deixis.vocabulary.nouns import is_region, singular

_PARTS = {"third": 3, "quarter": 4, "fourth": 4, "fifth": 5, "tenth": 10, "percent": 100}
_UPRIGHT = {"north": "top", "south": "bottom", "east": "right", "west": "left"}
_WAYS = {"after": "right", "before": "left", "above": "top", "below": "bottom", "down": "bottom", "up": "top"}


def read_offset(parser: Parser, phrase: Description, depth: int, negated: bool) -> bool:
    """ "two to the left of the truck", "three places after it", "two rows below the red car"."""
    steps = parser.count() if parser.numeral(0) else None
    if negated or not (phrase.words or phrase.pronoun) or (steps is None and parser.peek() not in ("after", "before")):
        return False
    if singular(parser.peek()) in (phrase.head, "row", "column") or (parser.peek() in lex.STEPS_ASIDE - _WAYS.keys()):
        parser.next()
    if not (way := _WAYS.get(parser.take(_WAYS) or "")):
        parser.wording(["to the", "to"])
        way = spot.place if (spot := parser.spot()) and parser.peek() in ("of", "from") else None
    parser.take(("of", "from"))
    if way not in tree.DIRECTIONS or not (anchor := read_anchor(parser, phrase, depth)):
        return False
    if phrase.group and not (steps or phrase.count):  # "all cars after the truck"
        line = "same_row" if way in ("left", "right") else "same_column"
        phrase.clauses += [Clause("relate", {"relation": each, "anchor": anchor.program()}) for each in (way, line)]
        return True
    phrase.rank, phrase.order, phrase.order_anchor = steps or phrase.rank or 1, way, anchor.program()
    return True


def read_either_side(parser: Parser, phrase: Description, depth: int, negated: bool) -> bool:
    """ "on either side of the dog": its nearest neighbour to the left, and its nearest to the right."""
    wordings = ("on either side of", "either side of", "on both sides of", "on each side of", "flanking")
    if negated or not (parser.wording(wordings) and (anchor := read_anchor(parser, phrase, depth))):
        return False
    if phrase.order:  # "the largest on each side" asks for two orders.
        parser.unused += ["each", "side"]
    if is_region(anchor.noun) or anchor.head in ("runway", "bridge", "pier"):  # They line it, and are not just two.
        phrase.clauses.append(Clause("relate", {"relation": "beside", "anchor": anchor.program()}))
    else:
        pool = phrase.base or tree.Select(noun=phrase.noun)
        flanks = (tree.Nth(of=pool, n=1, order=side, anchor=anchor.program()) for side in ("left", "right"))
        phrase.base = tree.any_of([tree.All(of=flank) for flank in flanks])
    phrase.count, phrase.plural = None, True
    return True


def read_across(parser: Parser, phrase: Description, depth: int, negated: bool) -> bool:
    """ "across from the church", "opposite the gate", "across the road from the red house"."""
    divider = None
    if not parser.wording(["across from", "opposite", "opposite to", "opposite from", "opposite of"]):
        if not parser.wording(["across", "on the other side of", "on the opposite side of", "on the far side of"]):
            return False
        ahead = parser.tokens[parser.at : parser.at + 4]
        if "from" not in ahead:
            return False
        divider = " ".join(word for word in ahead[: ahead.index("from")] if word not in lex.ARTICLES)
        parser.at += ahead.index("from") + 1
    if not (anchor := read_anchor(parser, phrase, depth)):
        return False
    other = tree.Select(noun=divider) if divider else None
    phrase.clauses.append(Clause("across", {"anchor": anchor.program(), "other": other}, negated))
    return True


def read_band(parser: Parser, phrase: Description, depth: int, negated: bool) -> bool:
    """ "in the left third", "in the top two thirds of the image", "in the middle third"."""
    if not ((opening := parser.take(lex.PLACE_PREPOSITIONS)) and parser.take(("the",))):
        return False
    side = lex.SIDES.get(parser.next(), "")
    parser.take(("most", "hand"))
    count = parser.count() or 1
    if not (parts := _PARTS.get(singular(parser.next()))) or count >= parts or parser.peek() == "from":
        return False
    if opening == "from" and parser.peek() not in ("", "of"):  # "from the right, third ship"
        return False
    side, share = _UPRIGHT.get(side, side), count / parts
    if side not in ("left", "right", "top", "bottom", "center"):
        return False
    start = (1 - share) / 2 if side == "center" else 0
    ends = {"start": round(start, 4), "stop": round(start + share, 4)}
    phrase.clauses.append(Clause("band", {"side": "left" if side == "center" else side, **ends}, negated))
    return True


def read_group_corners(parser: Parser, phrase: Description, depth: int, negated: bool) -> bool:
    """ "at the four corners", "in the corners of the grid". Without either, the corners are the picture's."""
    if negated or not (parser.take(("at", "in", "on")) and parser.take(("the", "each", "all"))):
        return False
    four = parser.count() == 4 or phrase.count == 4
    if not parser.take(("corners", "corner")) or parser.frame():
        return False
    if not (parser.wording([f"of the {group}" for group in lex.LAYOUTS]) or four):
        if parser.peek(-1) == "corners":
            phrase.place("corner")
        return parser.peek(-1) == "corners"
    phrase.corners = True
    return True
