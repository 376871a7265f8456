"""The grammar of a noun phrase up to its noun: determiners, counts, orders, places and attributes."""

import copy

from deixis.grammar.phrases.description import Clause, Description
from deixis.grammar.phrases.parser import Parser
from deixis.grammar.words import lexicon as lex
from deixis.grammar.words.cursor import Spot
from deixis.program import tree
from deixis.vocabulary.nouns import GARMENTS, MEANINGS, WORN, is_animate, key, singular

_PARTS = ("back", "front", "edge", "inside", "rear", "top", "bottom", "side")
_BEFORE_NOUNS = frozenset({*lex.CLOSED, *lex.ATTRIBUTES, *WORN})
_SUBJECTS = frozenset("i we you he she they".split())
_PARTICIPLES = frozenset("held worn stuck ridden hidden eaten taken made cut".split())


def read_to_noun(parser: Parser, phrase: Description, depth: int = 0) -> None:
    """Everything up to and including the noun."""
    while parser.peek():
        word = parser.peek()
        if size := parser.compound():
            _noun(parser, phrase, [parser.next() for _ in range(size)])
        elif phrase.words and phrase.words[-1] != "of":
            if not _more_noun(parser, phrase):
                break
        elif phrase.only_colour and _ends_colour(parser, phrase, depth):
            break
        elif _premodifier(parser, phrase, depth):
            continue
        elif word in lex.PRONOUNS:
            phrase.pronoun = True
            phrase.inherited = tree.ANYTHING if word.endswith("thing") and word != "thing" else phrase.inherited
            phrase.plural |= parser.next() in ("ones", "things", "objects", "items", "everything")
            break
        elif word in lex.CLOSED or (phrase.pronoun and key(word) not in MEANINGS):
            break
        else:
            _noun(parser, phrase, [parser.next()])
    if phrase.words[-1:] == ["of"]:
        phrase.words.pop()
    if (
        not phrase.words
        and not phrase.pronoun
        and parser.peek(-1) in lex.ATTRIBUTES
        and key(parser.peek(-1)) in MEANINGS
        and parser.peek(-1) in phrase.colours
    ):  # "the orange", "the light"
        phrase.words.append(phrase.colours.pop())


def _ends_colour(parser: Parser, phrase: Description, depth: int) -> bool:
    """Whether the colour just read has no noun to come: "in red on the left"; or is of a top, the garment."""
    after = parser.peek(1)
    closes = not after or (after in lex.CLOSED and after not in ("of", "row"))
    if parser.peek() == "top" and closes and (depth or after not in lex.SIDES):
        if depth:
            parser.unused.append(parser.next())
        else:
            parser.next()
            phrase.words.append("shirt")
        return True
    doing = parser.peek().endswith("ing") and key(parser.peek()) not in MEANINGS and parser.peek() not in WORN
    return bool(depth) and phrase.bare and (doing or parser.place_ahead())


def _noun(parser: Parser, phrase: Description, words: list[str]) -> None:
    owner = singular(parser.peek()) in WORN  # "the girls arm" has lost its apostrophe.
    if "of" not in phrase.words:  # "a bowl of apples" is one bowl.
        plural = singular(words[-1]) != words[-1] and singular(words[-1]) not in WORN
        phrase.plural_noun = plural and not owner and not phrase.indefinite
    phrase.words += [*words[:-1], singular(words[-1])]


def _more_noun(parser: Parser, phrase: Description) -> bool:
    """Extend a noun that has begun: "oil refinery", "glass of milk", "red shirt guy"."""
    word, named = parser.peek(), any(key(" ".join(phrase.words[i:])) in MEANINGS for i in range(len(phrase.words)))
    start = parser.at
    if parser.sizes() or (parser.meaning(lex.BOUNDS) and parser.quantity()):
        parser.at = start
        return False
    parser.at = start
    if word == "of":
        parser.next()
        parser.skip(lex.ARTICLES)
        if (
            parser.peek() in lex.FRAMES
            or parser.peek() in lex.SIDES
            or parser.peek() in lex.COUNTS
            or parser.peek() in ("it", "them")
            or (named and parser.peek(-1) == "the")
        ):
            parser.at = start
            return False
        if phrase.words[-1] in lex.PARTITIVES | lex.COLLECTIVES | WORN | {"row", "line"}:
            parser.unused += ["half"] * (phrase.words[-1] == "half" and singular(parser.peek()) != parser.peek())
            phrase.countable = phrase.words[-1] in lex.PATCHES
            phrase.whole_line = "same_row" if phrase.words[-1] == "line" else None
            phrase.plural |= phrase.words[-1] in lex.COLLECTIVES or (phrase.countable and phrase.plural_noun)
            phrase.words.clear()
        else:
            phrase.words.append("of")
        return True
    if singular(word) in lex.PATCHES and (named or word.startswith("patch")) and not _completes(parser, phrase):
        phrase.countable, phrase.plural_noun = word not in ("cover", "coverage", "area"), singular(word) != word
        return bool(parser.next())
    if not named and word in ("row", "colored", "coloured", "shaped", "sized"):
        parser.unused += phrase.words
        phrase.words.clear()
        return bool(parser.next())
    if word == "'s":
        parser.next()
        owner, owned = copy.deepcopy(phrase), Description()
        read_to_noun(parser, owned)
        if key(owned.noun) in MEANINGS:  # "the man's bag" is a bag; his arm is still him.
            owned.clauses.append(Clause("relate", {"relation": "belongs", "anchor": owner.program()}))
            vars(phrase).update(vars(owned), definite=True)
        else:
            parser.unused += owned.words
        return False
    if not named and word not in lex.PRONOUNS and _follows_adjective(parser):
        return _premodifier(parser, phrase)
    if not named and word.isdigit() and _ends_code(parser):
        _noun(parser, phrase, [parser.next()])
        return True
    verb = word.endswith(("ing", "ed", "ly")) or (phrase.indefinite and singular(word) != word)
    verb = verb and key(word) not in MEANINGS
    if word == "cross" and phrase.plural_noun:  # A verb: "which roads cross the river?"
        return False
    if word in lex.CLOSED or word in lex.ATTRIBUTES or word in lex.PRONOUNS or word == "number" or word[0].isdigit():
        return False
    if named and key(word) in MEANINGS and parser.peek(1) in ("is", "are") and ends_in_preposition(parser):
        return False
    if phrase.worn and phrase.incidental and singular(word) not in WORN and key(word) not in MEANINGS:
        return False
    if named and singular(word) in GARMENTS and phrase.incidental:  # "with blonde hair", "in a chef hat"
        _noun(parser, phrase, [parser.next()])
        return True
    ends = (word in _PARTICIPLES or word in lex.POSES) and (not parser.peek(1) or parser.peek(1) in lex.CLOSED)
    if ends or word in _SUBJECTS:  # "a car stuck in traffic", but "a man made lake"
        return False
    if (verb and (named or key(parser.peek(1)) not in MEANINGS)) or (named and singular(word) in WORN):
        return False
    _noun(parser, phrase, [parser.next()])
    return True


def _ends_code(parser: Parser) -> bool:
    """Whether this number is part of a name, as in "the Boeing 737", and not a rank, a count or an hour."""
    after = parser.peek(1)
    return not after or (after in lex.CLOSED and after not in ("from", "oclock", "of", "to"))


def skip_pose(parser: Parser) -> bool:
    """Pass over "looking left" and "with his back to us", whose sides are no places."""
    start = parser.at
    if parser.wording(lex.IDIOMS):
        posed = True
    elif parser.take(lex.TURNS):
        parser.skip(("to", "toward", "towards", "the", "his", "her", "its", "our"))
        posed = parser.take(lex.SIDES) is not None and key(parser.peek()) not in MEANINGS
    else:
        owned = parser.peek(-1) in ("with", "his", "her", "their", "across", "'s")
        turned = parser.turned_away()
        posed = parser.take(("back",)) is not None and (owned or turned)
        if turned and parser.take(("to", "towards", "toward")):
            parser.skip(("the",), lex.VIEWERS)
    if not posed:
        parser.at = start
    parser.unused += [word for word in parser.tokens[start : parser.at] if word not in lex.ARTICLES]
    return posed


def ends_in_preposition(parser: Parser) -> bool:
    """Whether the phrase ends in a word that wants an object: "the bench she is sitting on"."""
    last = next((word for word in reversed(parser.tokens) if word not in lex.PUNCTUATION), "")
    return last in lex.RELATIONS and last not in ("nearby", "above", "below", "around")


def read_posture(parser: Parser, phrase: Description) -> bool:
    """ "sitting", "cut off"."""
    noun = parser.compound() or (parser.peek() == "stands" and parser.peek(-1) in (*lex.ARTICLES, "in"))
    wording = None if noun else parser.wording(lex.POSES)
    phrase.poses += [wording] if wording else []
    return wording is not None


def _completes(parser: Parser, phrase: Description) -> bool:
    """Whether this word ends a known noun, as "area" does in "service area"."""
    return key(f"{phrase.words[-1]} {parser.peek()}") in MEANINGS


def _follows_adjective(parser: Parser) -> bool:
    """Whether an unknown word was an adjective, as in "old red barn": a known one and a noun follow."""
    following = parser.peek(1)
    return parser.peek() in lex.ATTRIBUTES and bool(following) and following not in lex.CLOSED


def _premodifier(parser: Parser, phrase: Description, depth: int = 0) -> bool:
    word, after = parser.peek(), parser.peek(1)
    of_a_thing = word in lex.POSTURES and after.isalpha() and not (after in _BEFORE_NOUNS or is_animate(after))
    if skip_pose(parser) or (not of_a_thing and read_posture(parser, phrase)):  # A sleeping bag has no posture.
        return True
    if line := parser.line():
        phrase.line = line
        parser.take(("of",))
    elif word in ("row", "column") and after == "of":
        phrase.whole_line, parser.at = f"same_{word}", parser.at + 2
    elif word == "corner" and singular(after) != after and key(after) in MEANINGS:
        phrase.corners = bool(parser.next())
    elif word == "next" and after != "to" and after not in lex.CLOSED:
        phrase.rank = int(bool(parser.next()))
    elif (rank := parser.ordinal()) is not None:
        phrase.rank = rank
        phrase.last_rank = parser.ordinal() if parser.take(("through",)) else None
    elif word in _PARTS and after == "of" and phrase.empty and _one_thing(parser, 2):
        parser.unused.append(parser.next())  # "the back of a woman" is taken as that woman.
        parser.next()
    elif word.isdigit() and int(word[:9]) > 1000 and after not in lex.CLOSED:  # A year or a number on it.
        parser.unused.append(parser.next())
    elif phrase.bare and phrase.empty and _numbered(parser):
        phrase.pronoun = True
    elif word in ("left", "right") and after == "of" and phrase.bare and _one_thing(parser, 2):
        return False  # "left of the bridge" is not the bridge.
    elif spot := parser.spot():
        if parser.peek(-1) in lex.PARTITIVES and parser.peek() == "of" and _placed(parser, 1):
            parser.unused.append(word)  # "the left half of the right sandwich"
            parser.next()
        else:
            apply_spot(phrase, spot)
    elif word in lex.SUPERLATIVES and after not in ("than", "to", "from") and not _directed(parser, 1):
        phrase.rank_by(lex.SUPERLATIVES[parser.next()])
    elif word in lex.SUPERLATIVES and _directed(parser, 1) and after in lex.SIDES:
        _directed_order(parser, phrase)
    elif word in lex.ATTRIBUTES:
        read_attribute(parser, phrase)
    elif word in ("non", "not") and after in lex.ATTRIBUTES:
        parser.next()
        read_attribute(parser, phrase, negated=True)
    elif word in lex.UNIVERSALS:
        phrase.plural = parser.next() is not None
        if word == "every" and (after == "other" or after in lex.ORDINALS):  # No operator takes every n-th.
            parser.unused += [word, parser.next()]
        if parser.peek() == "but" and parser.peek(1):  # "all but the largest ship"
            parser.next()
            exception = parser.noun_phrase(parser, 1, phrase.noun)
            phrase.words = list(exception.words) if exception.located or exception.colours else []
            phrase.pronoun = not phrase.words
            phrase.exceptions.append(exception.program(one=True))
    elif word == "one" and (not after or after in lex.CLOSED) and after != "of":
        return False
    elif (
        word == "of"
        and not phrase.words
        and (phrase.count or not phrase.empty)
        and after not in lex.FRAMES
        and parser.peek(2) not in lex.FRAMES
    ):
        parser.next()  # "the largest of the three ships": the plural is the pool, not the answer.
        parser.skip(lex.ARTICLES, lex.UNIVERSALS)
        parser.count()
        phrase.count = phrase.count or 1
    elif word.isdigit() and depth and (not after or after in lex.PLACE_PREPOSITIONS | lex.PUNCTUATION):
        parser.unused.append(parser.next())  # "with 945 on it"
    elif (count := parser.count()) is not None:
        phrase.count = count
        if word in ("pair", "couple", "both") or (parser.peek(1) == "the" and count > 1):
            parser.take(("of",))
    elif word in ("other", "another") and (not after or after in lex.PUNCTUATION):
        phrase.pronoun = bool(parser.next())
    elif word in lex.ARTICLES or word in lex.FILLERS or (word == "of" and parser.peek(-1) in lex.UNIVERSALS):
        parser.next()
    elif word in lex.PLACERS and after and after not in lex.CLOSED:  # "the parked car"
        parser.unused.append(parser.next())
    elif word in (",", "and") and parser.peek(-1) in lex.ATTRIBUTES and after in lex.ATTRIBUTES:
        parser.next()
    else:
        return False
    return True


def _one_thing(parser: Parser, ahead: int) -> bool:
    """Whether a single object is named this far on, and neither the frame nor several to choose from."""
    ahead += parser.peek(ahead) in lex.ARTICLES
    word = parser.peek(ahead)
    several = parser.numeral(ahead) or word in lex.COLLECTIVES or singular(word) != word
    return bool(word) and word not in lex.FRAMES and not several


def _placed(parser: Parser, ahead: int) -> bool:
    return parser.peek(ahead + (parser.peek(ahead) == "the")) in lex.SIDES


def _numbered(parser: Parser) -> bool:
    """ "number 10", or "10" alone: it is written on the object."""
    said = parser.peek() == "number"
    if not (parser.peek(said).isdigit() and (said or len(parser.tokens) == 1)):
        return False
    parser.at += said
    parser.unused.append(parser.next())
    return True


def _directed(parser: Parser, ahead: int) -> bool:
    return lex.SUPERLATIVES[parser.peek()] in ("nearest", "farthest") and parser.peek(ahead) in lex.SIDES


def read_attribute(parser: Parser, phrase: Description, negated: bool = False) -> None:
    if parser.peek() in ("dark", "light", "bright", "pale") and parser.peek(1) in lex.COLOURS:
        parser.next()
    attribute = lex.ATTRIBUTES[parser.next()]
    if attribute in tree.COLOURS and not negated:
        phrase.colours.append(attribute)
    else:
        phrase.clauses.append(Clause("is", {"attribute": attribute}, negated))


def apply_spot(phrase: Description, spot: Spot, negated: bool = False) -> None:
    if spot.extreme and negated:
        phrase.clauses.append(Clause("nth", {"n": 1, "order": spot.place.partition("+")[0]}, negated))
    elif spot.extreme or (
        spot.far and not negated and phrase.order is None and "_" not in spot.place and not phrase.group
    ):
        phrase.rank_by(spot.place)
    else:
        phrase.place(spot.place, negated)


def _directed_order(parser: Parser, phrase: Description) -> None:
    """Read "farthest left", which orders, and "nearest left", which is the left one of those near the viewer."""
    order = lex.SUPERLATIVES[parser.next()]
    if (spot := parser.spot()) is None:
        phrase.rank_by(order)
        return
    parser.frame()
    place = spot.place.partition("+")[0]
    if order == "nearest" and place in ("left", "right"):
        phrase.place(f"front+{spot.place}")
    else:
        phrase.rank_by(place)
