"""The grammar of what follows a noun: it tries each kind of modifier in turn, and reports the words that fit none."""

import re

from deixis.grammar.phrases.anchors import (
    MAX_NESTING,
    read_acted_on,
    read_between,
    read_comparison,
    read_measurement,
    read_owner,
    read_relation,
)
from deixis.grammar.phrases.arrangements import (
    read_across,
    read_band,
    read_either_side,
    read_group_corners,
    read_offset,
)
from deixis.grammar.phrases.before_noun import read_attribute, read_posture, read_to_noun, skip_pose
from deixis.grammar.phrases.description import Description
from deixis.grammar.phrases.parser import Parser
from deixis.grammar.phrases.places import read_counted_from, read_nearest, read_position
from deixis.grammar.words import lexicon as lex
from deixis.vocabulary.nouns import MEANINGS, WORN, is_person, key, singular

_SILENT = frozenset().union(
    lex.ARTICLES, lex.RELATIVES, lex.COPULAS, lex.PLACERS, lex.FILLERS, lex.CONJUNCTIONS, lex.PUNCTUATION,
    lex.PRONOUNS, lex.FRAMES, ("of", "to", "'s", "for"),
)  # fmt: skip
_ON_ITSELF = ("on it", "in it", "inside it", "on them", "in them")


def read_modifiers(parser: Parser, phrase: Description, depth: int) -> None:
    negated, describing, relative = False, False, False
    while word := parser.peek():
        verb = word in lex.COPULAS or word in lex.VERBS or word in ("has", "have")
        if depth and (
            word in lex.PUNCTUATION
            or word in lex.CONJUNCTIONS
            or word == "nor"
            or word in lex.EXCEPTIONS
            or (verb and not relative)
            or (phrase.hosts and not relative and lex.SUPERLATIVES.get(word) in ("nearest", "farthest"))
            or (phrase.incidental and _back_to_subject(parser, phrase))
        ):
            break
        if depth and word in lex.DOINGS and "person" not in MEANINGS.get(key(phrase.head), ("person",)):
            break  # "a woman on a bench holding a bag": the bench holds nothing.
        if not depth and not describing and _starts_another(parser, phrase):
            break
        participle = (
            word == ","
            and parser.peek(1).endswith(("ing", "ed"))
            and parser.peek(1) not in (*lex.PLACERS, *lex.RELATIONS, *lex.EXCEPTIONS, *lex.ATTRIBUTES)
        )
        if (
            phrase.located
            and (phrase.words or phrase.pronoun)
            and not depth
            and ((verb and not relative) or word in (".", ";") or participle)
        ):
            describing = describing or not _restricts(parser)
        relative = word in lex.RELATIVES or (relative and (verb or word in lex.FILLERS or word in lex.NEGATIONS))
        if parser.frame() or parser.just() or (not parser.context.referent and parser.wording(_ON_ITSELF)):
            continue
        if describing:
            if parser.next() not in _SILENT:
                parser.descriptive.append(word)
        elif word in lex.NEGATIONS and word not in ("without", "outside", "no"):
            negated = parser.next() is not None
        elif (
            skip_pose(parser)
            or (not negated and read_posture(parser, phrase))
            or (not (depth or negated) and _late_noun(parser, phrase))
        ):
            continue
        elif _modifier(parser, phrase, depth, negated):
            negated = False
        elif parser.next() not in _SILENT and word != "but":
            parser.unused += ["not", word] if negated else [word]
            negated = False
    if negated:
        parser.unused.append("not")


def _modifier(parser: Parser, phrase: Description, depth: int, negated: bool) -> bool:
    start, unused = parser.at, len(parser.unused)
    rules = (
        read_measurement,
        read_acted_on,
        _exception,
        read_offset,
        read_either_side,
        read_across,
        read_band,
        read_group_corners,
        read_counted_from,
        read_comparison,
        read_nearest,
        read_between,
        read_position,
        read_relation,
        read_owner,
        _quality,
    )
    for rule in rules:
        if rule(parser, phrase, depth, negated):
            return True
        parser.at = start
        del parser.unused[unused:]
    return False


def _exception(parser: Parser, phrase: Description, depth: int, negated: bool) -> bool:
    if not negated and not parser.wording(lex.EXCEPTIONS):
        return False
    if (
        parser.peek() not in lex.ARTICLES
        and parser.peek() not in lex.PRONOUNS
        and (negated or parser.peek() in lex.CLOSED)
    ):
        # "but not in the harbor", "except near the bridge"
        return not negated and parser.peek(-1) != "but" and _modifier(parser, phrase, depth, negated=True)
    while True:
        those = parser.peek() in ("those", "these", "any")
        exception = (
            parser.noun_phrase(parser, depth + 1, phrase.noun)
            if depth < MAX_NESTING and not those
            else Description(inherited=phrase.noun)
        )
        if those:
            parser.next()
            exception.plural = exception.pronoun = True
            read_modifiers(parser, exception, depth + 1)
        if exception.empty:
            return False
        phrase.exceptions.append(exception.program(one=True))
        another = parser.peek(1) == "the" or (exception.bare and key(parser.peek(1)) in MEANINGS)
        if not (another and parser.take(("and", "or", "nor", ","))):
            return True


def _quality(parser: Parser, phrase: Description, depth: int, negated: bool) -> bool:
    """An attribute after the noun: "the car that is red"."""
    following = parser.peek(1)
    if parser.peek() not in lex.ATTRIBUTES or parser.compound():
        return False
    if (
        following
        and following not in lex.CLOSED
        and following not in lex.ATTRIBUTES
        and singular(following) not in WORN
    ):
        return False
    read_attribute(parser, phrase, negated)
    parser.wording(["in color", "in colour", "in shape", "in size"])
    return True


def _back_to_subject(parser: Parser, anchor: Description) -> bool:
    """Whether what comes next is said of the subject, and not of the thing that it has or holds."""
    start = parser.at
    reflexive = parser.meaning(lex.RELATIONS) is not None and parser.peek() in lex.OBJECT_PRONOUNS
    reflexive &= parser.tokens[start] not in ("on", "in", "inside")
    parser.at = start
    reflexive |= parser.peek() == "nearby" and parser.peek(1) in ("", *lex.PUNCTUATION)
    return reflexive or parser.place_ahead() or (parser.peek() in ("in", "wearing") and not is_person(anchor.head))


def _late_noun(parser: Parser, phrase: Description) -> bool:
    """A noun after its modifiers: "from the left, the second ship"."""
    start = parser.at
    if parser.peek() in lex.VIEWERS:
        return False
    if phrase.words or phrase.pronoun:  # What passed for a noun was not one: "old rusty red ship".
        known = any(key(word) in MEANINGS or word in WORN for word in (phrase.noun, *phrase.words))
        related = any("anchor" in clause.arguments for clause in phrase.clauses)
        if (
            known
            or related
            or parser.peek(-1) in (_SILENT | lex.PREPOSITIONS) - lex.FILLERS
            or not (key(parser.peek()) in MEANINGS or parser.compound())
        ):
            return False
        parser.unused += phrase.words
        phrase.words.clear()
        read_to_noun(parser, phrase)
    elif (
        parser.peek() in lex.ARTICLES
        or parser.peek(-1) == ","
        or (parser.peek() not in lex.CLOSED and not parser.peek().endswith("ing"))
    ):
        parser.skip(lex.COMMANDS)
        read_to_noun(parser, phrase)
    return parser.at > start


def _restricts(parser: Parser) -> bool:
    """Whether the clause that starts here still says where the object is, or is not."""
    start = parser.at
    parser.skip(lex.COPULAS)
    negated = parser.peek() == "not" and parser.peek(1) not in lex.FILLERS | {"visible"}
    parser.skip(lex.PLACERS, lex.FILLERS)
    preposition = parser.take(lex.PLACE_PREPOSITIONS)
    parser.skip(lex.ARTICLES)
    placed = preposition is not None and parser.spot() is not None
    parser.at = start
    return negated or placed


def _starts_another(parser: Parser, phrase: Description) -> bool:
    """Whether "and", "or" or a comma brings in a second object to find."""
    joined = 2 if parser.peek() == "," and parser.peek(1) in lex.CONJUNCTIONS else 1
    word = parser.peek(joined)
    if parser.peek() in (",", ".", ";") and phrase.words and not phrase.located and _lists_classes(parser):
        return True
    if not (parser.peek() in lex.CONJUNCTIONS or parser.peek() == ",") or phrase.empty:
        return False
    if phrase.accompanied and not (joined == 2 and word == "the"):
        return False
    if parser.peek() == "," and joined == 1 and not lex.CONJUNCTIONS.intersection(parser.tokens[parser.at :]):
        return False
    ends_in_noun = "of" in phrase.words or phrase.open_ended
    if ends_in_noun and not phrase.group and not phrase.definite and word not in ("the", "all", "every", "each"):
        return False  # "a bed next to a man and a dog", "a plate of ham and eggs"
    if word in ("the", "a", "an", "all", "every", "each", "both"):
        return singular(parser.peek(joined + 1)) not in WORN and singular(parser.peek(joined + 2)) not in WORN
    return (
        bool(word)
        and (key(word) in MEANINGS or singular(word) != word)
        and word not in lex.CLOSED
        and singular(word) not in WORN
    )


def _lists_classes(parser: Parser) -> bool:
    """Whether all that follows is more names, as in "trees, cars, pools" and "ship . bridge ."."""
    items = re.split(r" (?:[,.;] )*(?:[,.;]|and) ", " ".join(["", *parser.tokens[parser.at :], ". "]))
    names = [[word for word in item.split() if word not in ("the", "all", *lex.PUNCTUATION)] for item in items]
    names = [name for name in names if name]
    plain = all(len(name) < 4 and not lex.CLOSED.intersection(name) and name[-1] not in WORN for name in names)
    known = [
        key(name[-1]) in MEANINGS or key(" ".join(name)) in MEANINGS or singular(name[-1]) != name[-1] for name in names
    ]
    return bool(names) and plain and (all(known) or len(names) > 1 or parser.peek() == ".")
