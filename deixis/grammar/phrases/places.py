"""The grammar of the modifiers that give a place or an order, such as "on the left" and "closest to the bridge".

A rule that fails may leave the cursor anywhere, and its caller puts it back.
"""

from deixis.grammar.phrases.anchors import read_anchor
from deixis.grammar.phrases.before_noun import apply_spot
from deixis.grammar.phrases.description import Clause, Description
from deixis.grammar.phrases.parser import Parser
from deixis.grammar.words import lexicon as lex
from deixis.program import tree
from deixis.vocabulary.nouns import MEANINGS, WORN, is_person, key, singular


def read_counted_from(parser: Parser, phrase: Description, depth: int, negated: bool) -> bool:
    """ "from the left", "from left to right", "second from the top", "from the bridge"."""
    rank = parser.ordinal()
    if rank is not None:
        parser.take(("one",))
        phrase.rank = phrase.rank or rank
    unordered = phrase.rank and not (phrase.order or negated)
    if unordered and parser.peek(1) in ("", *lex.PUNCTUATION) and (way := parser.take(("down", "up"))):
        phrase.rank_by("top" if way == "down" else "bottom")  # "the third one down"
        return True
    numbered = parser.peek() == "number" and parser.numeral(1)
    if rank is None and numbered and (parser.peek(2) == "from" or not is_person(phrase.head)):
        parser.next()
        phrase.rank = rank = parser.count()
    if negated or not parser.take(("from",)):
        return (
            rank is not None
            and not negated
            and parser.peek() not in ("row", "column")
            and not _undo_rank(parser, phrase, rank)
        )
    parser.take(("the",))
    if spot := parser.spot():
        if parser.take(("to",)):
            parser.take(("the",))
            parser.spot()
        if phrase.rank or phrase.count or _ordinal_ahead(parser):
            phrase.rank_by(spot.place)
        else:
            apply_spot(phrase, spot)
        return True
    if phrase.rank and not phrase.order and (anchor := read_anchor(parser, phrase, depth)):
        phrase.rank_by("nearest", anchor.program())
        return True
    return False


def _undo_rank(parser: Parser, phrase: Description, rank: int) -> bool:
    """An ordinal before another noun ("first base") does not count the subject."""
    if parser.peek() and parser.peek() not in lex.CLOSED and phrase.rank == rank and not _is_subject(parser, phrase):
        phrase.rank = None
        return True
    return False


def _is_subject(parser: Parser, phrase: Description) -> bool:
    """Whether the next word is the noun that is still to come, as in "from the right, third car"."""
    return not phrase.words and key(parser.peek()) in MEANINGS


def read_nearest(parser: Parser, phrase: Description, depth: int, negated: bool) -> bool:
    if phrase.order in ("nearest", "farthest") and phrase.order_anchor is None and parser.peek() in ("to", "from"):
        order, phrase.order = phrase.order, None  # "the closest ship to the bridge"
        _measured_from(parser, phrase, depth, order)
        return True
    if parser.wording(["with the", "has the", "having the", "covering the"]):
        size = parser.meaning(lex.SUPERLATIVES | {"greatest": "largest", "most": "largest", "least": "smallest"})
        if size and not negated and parser.take(("area", "size", "footprint", "extent")):
            phrase.rank_by(size)
            return True
        return False
    if not negated:
        return _superlative(parser, phrase, depth)
    other = Description(inherited=phrase.noun)
    if _superlative(parser, other, depth):
        phrase.exceptions.append(other.program(one=True))
    return not other.empty


def _superlative(parser: Parser, phrase: Description, depth: int) -> bool:
    """ "farthest to the left", "closest to the bridge", "the larger of the two"."""
    order = "farthest" if parser.wording(["most distant"]) else parser.meaning(lex.SUPERLATIVES)
    if order is None:
        return False
    if order not in ("nearest", "farthest"):
        parser.take(("up", "down"))
        if parser.take(("of",)):
            parser.skip(lex.ARTICLES, lex.UNIVERSALS, lex.COUNTS, ("them",))
            parser.wording([phrase.noun + "s"])
        phrase.rank_by(order)
        return True
    parser.take(("away", "over"))
    _measured_from(parser, phrase, depth, order)
    return True


def _measured_from(parser: Parser, phrase: Description, depth: int, order: str) -> None:
    preposition = parser.take(("to", "from", "toward", "towards", "on", "at", "in"))
    start = parser.at
    article = parser.take(("the",))
    spot = parser.spot()
    if spot and _ends_place(parser, phrase):
        parser.frame()
        place = spot.place.partition("+")[0]
        if order == "nearest" and not (preposition or article) and place in ("left", "right"):  # To us.
            phrase.place(f"front+{spot.place}")
            return
        phrase.rank_by(lex.OPPOSITES.get(place, place) if (order, preposition) == ("farthest", "from") else place)
    elif not spot and parser.take(lex.VIEWERS):
        phrase.rank_by(order)
    else:
        parser.at = start
        anchor = (
            read_anchor(parser, phrase, depth)
            if preposition in (None, "to", "from") and parser.peek() not in lex.PLACE_PREPOSITIONS
            else None
        )
        phrase.rank_by(order, anchor.program() if anchor else None)


def _ends_place(parser: Parser, phrase: Description) -> bool:
    """Whether a place stands alone, and is not the start of "the left ship"."""
    word = parser.peek()
    return (
        not phrase.words
        or not word
        or word in lex.CLOSED
        or not (
            key(word) in MEANINGS
            or parser.compound()
            or word in lex.PRONOUNS
            or word in lex.ATTRIBUTES
            or singular(word) in WORN
        )
    )


def read_position(parser: Parser, phrase: Description, depth: int, negated: bool) -> bool:
    """A place in the frame, or with "of" a direction from another object."""
    preposition = parser.wording(["close to", "next to", "touching"]) or parser.take(lex.PLACE_PREPOSITIONS)
    article = parser.take(("the", "a", "its", "our", "your", "my"))
    parser.take(("our", "your", "my"))
    if parser.peek() in lex.FRAMES and (parser.peek(1) == "'s" or (article and parser.peek(1) in lex.SIDES)):
        parser.next()
        parser.take(("'s",))
    if preposition and not negated and not phrase.rank and _ordinal_ahead(parser, "from"):
        return True  # "at the second from the left" goes on as an order.
    if line := parser.line():
        if negated:
            phrase.clauses.append(Clause("line", {"n": line[0], "side": line[1]}, negated))
        else:
            phrase.line = line
        if parser.peek() == "of" and parser.numeral(1):  # "in a row of four"
            parser.at += 2
        return True
    spot = parser.spot()
    if spot is None or (article and not _ends_place(parser, phrase)):
        return False
    if (preposition, article) == ("in", "the") and phrase.words and _last_noun(parser):  # "in the left parcel"
        return False
    if phrase.rank and parser.peek() == "to" and lex.SIDES.get(parser.peek(1)) == lex.OPPOSITES.get(spot.place, ""):
        parser.at += 2  # "the second car, left to right"
        phrase.rank_by(spot.place)
        return True
    if parser.frame() or parser.peek() not in ("of", "from") or (parser.peek() == "from" and phrase.rank):
        apply_spot(phrase, spot, negated)
        return True
    parser.next()
    if not (anchor := read_anchor(parser, phrase, depth)):
        apply_spot(phrase, spot, negated)
        return True
    relation = spot.place.partition("+")[0]
    if not negated and phrase.off_centre(relation, anchor):
        return True
    if (preposition, article, relation) == ("on", None, "top"):
        relation = "overlaps"
    elif relation in ("center", "corner", "edge") or (
        preposition == "in" and article and relation in tree.DIRECTIONS and _part_of(parser, anchor, phrase)
    ):
        if anchor.noun == phrase.noun:  # "in the middle of the three ships"
            phrase.place(relation, negated)
            return True
        if relation in tree.DIRECTIONS and not negated:
            phrase.clauses.append(Clause("relate", {"relation": relation, "anchor": anchor.program()}))
        relation = "along" if relation == "edge" else "inside"
    node = anchor.as_rest_of(phrase).program()
    phrase.clauses.append(Clause("relate", {"relation": relation, "anchor": node}, negated))
    return True


def _last_noun(parser: Parser) -> bool:
    """Whether one more word ends the clause, and could be a noun that the thesaurus lacks."""
    word = parser.peek()
    plain = word.isalpha() and word not in lex.CLOSED | lex.FRAMES and not word.endswith(("ing", "ed", "ly"))
    return plain and parser.peek(1) in ("", *lex.PUNCTUATION)


def _ordinal_ahead(parser: Parser, then: str | None = None) -> bool:
    start = parser.at
    parser.skip(lex.ARTICLES, (",",))
    found = parser.ordinal() is not None and then in (None, parser.peek())
    parser.at = start
    return found


def _part_of(parser: Parser, anchor: Description, phrase: Description) -> bool:
    return anchor.noun != phrase.noun and bool(lex.PLACE_NOUNS.intersection(parser.tokens[: parser.at]))
