"""The grammar of whole phrases, by recursive descent.

    query    = [request] phrase {("and" | "or") phrase}
    phrase   = {determiner | count | ordinal | superlative | place | attribute} noun {modifier}
    modifier = [not] (place | row | "from" place | superlative | relation phrase | between | measure | exception)

A modifier belongs to the nearest noun; a comma, "and" or a main verb returns to the subject. Once
the subject is located, its main clause only describes. Words that fit nowhere are reported.
"""

from deixis.grammar.phrases.after_noun import read_modifiers
from deixis.grammar.phrases.before_noun import read_to_noun
from deixis.grammar.phrases.description import Description
from deixis.grammar.phrases.parser import Context, Parser
from deixis.grammar.refusals import Declined
from deixis.grammar.words import lexicon as lex
from deixis.notices import Option
from deixis.program import tree
from deixis.program.tree import Node

_MEETING = frozenset(("cross", "meet", "overlap", "intersect", "touch"))


def new_parser(tokens: list[str], context: Context) -> Parser:
    """A parser at the start of these words."""
    return Parser(tokens, _noun_phrase, context)


def read_query(parser: Parser) -> Node:
    """The program of a request to find something."""
    _request(parser)
    phrases, joint = read_list(parser)
    listed = len(phrases) > 1 and joint != "or"
    if listed and all(phrase.bare and phrase.words and not phrase.located for phrase in phrases):
        for phrase in phrases:  # "ship . bridge ." lists classes, as a detector's prompt does.
            phrase.plural = True
    return tree.any_of(
        [
            phrase.program(one=listed, clip=phrase.mass and not phrase.countable and _reaches(phrase))
            for phrase in phrases
        ]
    )


def read_step(parser: Parser, link: str) -> Context:
    """Read an earlier step of a text, and give what it leaves for the next."""
    _request(parser)
    phrases, _ = read_list(parser)
    if link == "corrects":
        return Context(phrases[-1].noun, phrases[-1])
    if len(phrases) == 1:
        return Context(phrases[0].noun, phrases[0], among=link == "among")
    every = Description(base=tree.any_of([phrase.program(one=True) for phrase in phrases]), plural=True, pronoun=True)
    return Context(referent=every, among=link == "among")


def read_list(parser: Parser) -> tuple[list[Description], str]:
    """One noun phrase or several, and the word that joins them, which is "and" or "or"."""
    phrases, joint = [_noun_phrase(parser, 0, parser.context.noun)], "and"
    while parser.peek():
        parser.skip(lex.PUNCTUATION)
        joint = parser.take(lex.CONJUNCTIONS) or joint
        if parser.peek() == "the" and not parser.context.referent and _refers_back(parser):
            parser.context = Context(phrases[-1].noun, phrases[-1])
        if parser.peek():
            phrases.append(_noun_phrase(parser, 0, phrases[-1].noun))
    if not (phrases[0].words or phrases[0].pronoun) and lex.POSTURES.keys() & phrases[0].poses:  # "sitting down"
        phrases[0].pronoun, phrases[0].inherited = True, "person"
    if phrases[0].empty and lex.TURNS.intersection(parser.tokens[:1]):  # "facing us"
        phrases[0].pronoun = True
    for phrase in phrases:  # "the top row" is all that are in it.
        phrase.plural |= bool(phrase.line) and not (phrase.words or phrase.pronoun or phrase.rank or phrase.clauses)
    if any(phrase.empty for phrase in phrases):
        raise Declined('The phrase names no object; say what to find, as in "the ship on the left".')
    for earlier, later in zip(phrases[-2::-1], phrases[:0:-1], strict=True):
        if earlier.group and later.group and not earlier.located:  # "ships and planes on the left"
            earlier.clauses += [clause for clause in later.clauses if clause.op != "is"] * later.bare
    return phrases, joint


def _refers_back(parser: Parser) -> bool:
    """Whether the next phrase of a list is placed by the last one, as in "the truck and the car next to it"."""
    rest = parser.tokens[parser.at :]
    return bool({"it", "them"}.intersection(rest)) and not {"with", "has", "have"}.intersection(rest)


def _request(parser: Parser) -> None:
    """Pass over "please outline", "where is", "in this image, find"."""
    if parser.frame():
        parser.skip(lex.PUNCTUATION)
    if parser.wording(lex.OPENINGS) and parser.peek() in ("", *lex.PLACE_PREPOSITIONS):
        parser.at = 0
    opens = parser.peek() in ("where", "what", "which", "who", "why", "something", "somewhere")
    polite = parser.peek(1) == "can" and parser.peek(2) in ("i", "we", "you")
    if opens and not polite and lex.MODALS.intersection(parser.tokens[1:6]):
        raise Declined(
            "The phrase does not say which kind of object it means; name it, or name a model with ",
            Option("compiler"),
            ".",
        )
    if parser.peek() == "where" and parser.peek(1) in ("do", "does") and _MEETING.intersection(parser.tokens):
        raise Declined('The phrase asks for the places where things meet; ask for "the part of A inside B" instead.')
    if parser.peek() not in lex.COMMANDS and parser.peek() not in ("can", "is", "are"):
        return
    while parser.peek(1) and (parser.peek() in lex.REQUESTS or parser.peek() in (",", ":")):
        if parser.peek() in ("circle", "mask", "label", "display", "mark") and parser.peek(1) in lex.PLACE_PREPOSITIONS:
            break  # A noun after all.
        parser.next()
        parser.wording(["a mask of", "a mask for", "the mask of", "the mask for", "an outline around", "around"])


def _noun_phrase(
    parser: Parser, depth: int, inherited: str, incidental: bool = False, hosts: bool = False
) -> Description:
    phrase = Description(inherited=inherited, bare=parser.peek() not in lex.ARTICLES, definite=parser.peek() == "the")
    phrase.indefinite = parser.peek() in ("a", "an") and parser.peek(1) not in lex.COLLECTIVES | {"few", "row", "line"}
    phrase.incidental, phrase.hosts = incidental, hosts
    if referent := _referent(parser, phrase, depth):
        return referent
    read_to_noun(parser, phrase, depth)
    phrase.before_noun, context = len(phrase.clauses), parser.context
    chooses = not depth and (context.among or parser.peek(-1) == "them") and phrase.noun == context.noun
    if context.referent and (parser.wording(["of them", "among them"]) or chooses):
        phrase.choose_from(context.referent)
    if depth == 0 or not (phrase.empty or phrase.worn or (phrase.only_colour and phrase.bare)):
        read_modifiers(parser, phrase, depth)
    if phrase.group:  # A box is too weak a sign of these to decide who belongs.
        parser.unused += phrase.apt_poses
        phrase.poses.clear()
    return phrase


def _referent(parser: Parser, phrase: Description, depth: int) -> Description | None:
    """Read "it" or "them" as what an earlier step named."""
    if not (earlier := parser.context.referent) or not parser.take(("it", "them")):
        return None
    if depth:
        return earlier
    phrase.choose_from(earlier)
    phrase.plural, phrase.definite = earlier.group, True
    read_modifiers(parser, phrase, depth)
    phrase.plural &= phrase.order is None
    return phrase


def _reaches(phrase: Description) -> bool:
    return any(clause.op in ("within", "beyond") for clause in phrase.clauses)
