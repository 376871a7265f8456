"""The grammar of the modifiers that name another object, called the anchor.

A rule that fails may leave the cursor anywhere, and its caller puts it back.
"""

from dataclasses import replace

from deixis.errors import InputError
from deixis.grammar.phrases.before_noun import ends_in_preposition
from deixis.grammar.phrases.description import Clause, Description
from deixis.grammar.phrases.parser import Parser
from deixis.grammar.words import lexicon as lex
from deixis.program import tree
from deixis.program.tree import Node
from deixis.program.units import Quantity
from deixis.vocabulary.nouns import MEANINGS, akin, is_person, key

MAX_NESTING = 3
_TALLIES = lex.BOUNDS | dict.fromkeys(("exactly", "only", "just"), "exactly")
_OPEN_TALLIES = lex.table(at_least="or more", at_most="or fewer, or less")
_EXTREME_TALLIES = lex.table(
    most="the most, most, the largest number of, the greatest number of, the highest number of",
    fewest="the fewest, fewest, the least, the smallest number of, the lowest number of",
)
_NO_HEIGHT = 'Height cannot be measured from above; go by length or area, as in "longer than 10 m".'


def read_anchor(parser: Parser, phrase: Description, depth: int, incidental: bool = False) -> Description | None:
    if depth >= MAX_NESTING:
        return None
    parser.skip(lex.FILLERS - {"most", "far", "very", "extreme"})
    if (parser.peek() in ("it", "them", "him") and not parser.context.referent) or parser.peek() in lex.VIEWERS:
        return None
    # In "the car on the road closest to the house", it is the car that is closest.
    hosts = parser.peek(-1) in ("on", "in", "inside", "at") and not (depth or phrase.order or phrase.group)
    anchor = parser.noun_phrase(parser, depth + 1, phrase.noun, incidental, hosts)
    phrase.open_ended = not anchor.definite
    return None if anchor.empty else anchor


def _alternatives(parser: Parser, first: Description, phrase: Description, depth: int, *, one: bool = False) -> Node:
    """An anchor, and any others after "or".

    Args:
        one: The anchors will be taken as a group, so "the ship on the left" must be kept to one.
    """
    anchors = [first]
    while (
        parser.peek() in ("or", "nor") and (one or first.incidental or parser.peek(1) in lex.ARTICLES) and parser.next()
    ):
        anchors += filter(None, [read_anchor(parser, phrase, depth, first.incidental)])
    nodes = [each.program(one=one and each.definite and bool(each.clauses)) for each in anchors]
    nodes = [node.of if one and isinstance(node, tree.All) else node for node in nodes]
    return tree.any_of(nodes)


def read_measurement(parser: Parser, phrase: Description, depth: int, negated: bool) -> bool:
    """ "larger than 2 ha", "within 100 m of the road", "more than a mile from water"."""
    if sizes := parser.sizes():
        phrase.clauses += [Clause("sized", size, negated) for size in sizes]
        return True
    if parser.peek() in ("taller", "higher") and parser.peek(1) == "than" and parser.numeral(2):
        raise InputError(_NO_HEIGHT)
    ring = parser.number() if parser.take(("between",)) else None
    if ring is not None:
        parser.unit()
        parser.take(("and",))
    bound = "at_most" if ring is not None or parser.take(("in", "inside")) else parser.meaning(lex.BOUNDS)
    if bound and parser.numeral(0) and parser.peek(2) in ("tall", "high"):
        raise InputError(_NO_HEIGHT)
    parser.wording(["a distance of", "a radius of", "a buffer of"])
    if not (bound and (reach := parser.quantity())) or reach.is_area:
        return False
    parser.skip(("radius", "buffer", "zone", "distance", "away"))
    if not (parser.take(("of", "from", "to", "around")) and (anchor := read_anchor(parser, phrase, depth))):
        return False
    within = (bound in ("under", "at_most")) != negated
    node = _alternatives(parser, anchor, phrase, depth, one=True)
    phrase.clauses.append(Clause("within" if within else "beyond", {"metres": reach.base, "anchor": node}))
    if ring is not None:
        phrase.clauses.append(Clause("beyond", {"metres": Quantity(ring, reach.unit).base, "anchor": node}))
    return True


def read_comparison(parser: Parser, phrase: Description, depth: int, negated: bool) -> bool:
    degree = parser.meaning(lex.DEGREES)
    relation = parser.meaning(lex.COMPARATIVES)
    if relation is None and parser.take(("further", "farther", "more")):
        parser.wording(["to the"])
        relation = spot.place if (spot := parser.spot()) and spot.place in tree.DIRECTIONS else None
    parser.wording(["in size"])
    if not (relation and parser.take(("than",)) and (anchor := read_anchor(parser, phrase, depth))):
        return False
    if degree and relation in ("larger", "smaller"):
        relation = f"{degree}_{relation}"
    phrase.clauses.append(Clause("relate", {"relation": relation, "anchor": anchor.program()}, negated))
    return True


def read_between(parser: Parser, phrase: Description, depth: int, negated: bool) -> bool:
    if not (parser.wording(["between", "in between"]) and (one := read_anchor(parser, phrase, depth))):
        return False
    other = read_anchor(parser, one, depth) if parser.take(("and",)) else one
    if other is None:
        return False
    if not one.words:  # "between the red and the blue car"
        one.inherited = other.noun
    if other is one and not one.order:
        one.count = None
    phrase.clauses.append(Clause("between", {"anchor": one.program(), "other": other.program()}, negated))
    return True


def read_relation(parser: Parser, phrase: Description, depth: int, negated: bool) -> bool:
    if word := parser.wording(
        ["without", "with no", "has no", "have no", "having no", "outside", "outside of", "out of"]
    ):
        relation, negated = "inside" if word.startswith("out") else "has", not negated
    elif found := parser.meaning(lex.RELATIONS):
        relation = found
    else:
        return False
    if parser.peek(-1) == "within" and parser.peek()[:1].isdigit():  # A distance in no unit that we know.
        while parser.peek() not in ("of", "from", ""):
            parser.unused.append(parser.next())
        parser.next()
        relation = "near"
    goes_with = _goes_with(parser, phrase, relation)
    if relation in ("contains", "has") and _read_tally(parser, phrase, depth, relation, negated):
        return True
    if not parser.peek() and relation in ("back", "top", "bottom"):  # "the one behind"
        phrase.place(relation, negated)
        return True
    if not (anchor := read_anchor(parser, phrase, depth, incidental=goes_with)):
        return False
    if not negated and phrase.off_centre(relation, anchor):
        return True
    holds, others = relation in ("contains", "has"), None
    if holds and not (anchor.worn or anchor.only_colour):
        others = _alternatives(parser, anchor, phrase, depth)
    parser.skip(lex.PLACERS if holds and parser.peek(1) in (*lex.RELATIONS, "to", "out") else ())
    if relation == "inside" and not negated and is_person(phrase.head) and goes_with:  # In a car, or in a tie.
        relation = "overlaps"
    if holds and not anchor.worn and (converse := _converse(parser)):
        relation = converse
    elif (
        holds
        and not phrase.animate
        and parser.peek(2) not in ("of", *lex.FRAMES)
        and (where := parser.wording(lex.ABOUT_IT))
    ):
        parser.descriptive += [word for word in where.split() if word in lex.SIDES or word == "behind"]
    elif holds and (where := parser.wording(lex.ON_ITSELF)):  # "a pizza with olives on top"
        parser.descriptive.append(where.split()[-1])
    phrase.accompanied |= relation in ("contains", "has", "overlaps") and not phrase.group
    worn = anchor.worn and (phrase.could_wear or holds)
    if (worn or anchor.only_colour) and relation in ("inside", "contains", "has", "overlaps"):
        parser.unused += ["not"] * negated + anchor.words  # "the man in the red shirt"
        phrase.colours += [] if negated else anchor.colours
        phrase.clauses += [clause for clause in anchor.clauses if anchor.only_colour and clause.op != "is"]
        return True
    node = others or _alternatives(parser, anchor.as_rest_of(phrase), phrase, depth)
    phrase.clauses.append(Clause("relate", {"relation": relation, "anchor": node}, negated))
    while holds and not anchor.definite and (also_lacks := _one_more(parser, phrase, anchor)) is not None:
        if more := read_anchor(parser, phrase, depth, incidental=True):
            phrase.clauses.append(
                Clause("relate", {"relation": relation, "anchor": more.program()}, also_lacks or negated)
            )
    return True


def _read_tally(parser: Parser, phrase: Description, depth: int, relation: str, negated: bool) -> bool:
    """How many it has: "two pools", "more than one tree", "the most cars"."""
    start, n = parser.at, 0
    if not (bound := parser.meaning(_EXTREME_TALLIES)):
        bound = parser.meaning(_TALLIES)
        n = parser.count() or (2 if parser.take(("multiple", "several")) else 0)
        bound = "at_least" if parser.peek(-1) in ("multiple", "several") else bound
        bound = parser.meaning(_OPEN_TALLIES) or bound or "exactly"
    anchor = read_anchor(parser, phrase, depth, incidental=True) if n or bound in ("most", "fewest") else None
    if not anchor or not anchor.words or anchor.worn or anchor.order or parser.tokens[start] in ("pair", "couple"):
        parser.at = start
        return False
    relation = _converse(parser) or relation
    arguments = {"relation": relation, "anchor": replace(anchor, plural=True).program(), "bound": bound, "n": n}
    phrase.clauses.append(Clause("tally", arguments, negated))
    end = parser.at
    if not (parser.take(("and",)) and _read_tally(parser, phrase, depth, relation, negated)):
        parser.at = end
    return True


def _one_more(parser: Parser, owner: Description, first: Description) -> bool | None:
    """Read the "and" of "with a pool and a garage". Give whether the next thing is lacking, if there is one."""
    if parser.wording(["and no", "but no"]):
        return True
    word = parser.peek(1 + (parser.peek(1) in ("a", "an")))
    alike = (parser.peek(1) in ("a", "an")) == first.indefinite
    alike &= key(word) in MEANINGS or (owner.group and first.indefinite)
    return False if alike and parser.take(("and",)) else None


def read_owner(parser: Parser, phrase: Description, depth: int, negated: bool) -> bool:
    """ "the pool of the bottom right house"."""
    if not (phrase.words and parser.take(("of",)) and parser.peek() in ("the", "it", "them")):
        return False
    if not (owner := read_anchor(parser, phrase, depth)) or not owner.words or akin(owner.noun, phrase.noun):
        return False
    if key(owner.noun) not in MEANINGS and not owner.located:
        return False
    phrase.clauses.append(Clause("relate", {"relation": "belongs", "anchor": owner.program()}, negated))
    return True


def _goes_with(parser: Parser, phrase: Description, relation: str) -> bool:
    """Whether the anchor to come only accompanies its subject, and needs no singling out of its own."""
    if parser.peek() == "the":
        return False
    held = relation in ("contains", "has") or parser.peek(-1) in lex.DOINGS
    ridden = relation in ("overlaps", "inside") and is_person(phrase.head)
    clipped = phrase.bare and not phrase.group and parser.peek() not in lex.ARTICLES  # "man by car on left"
    return held or ridden or clipped


def _converse(parser: Parser) -> str | None:
    """How the subject stands to what it has "to its left" or "behind it"."""
    start = parser.at
    if parser.take(("to", "on", "at")) and parser.take(("its", "their")) and (spot := parser.spot()):
        said = spot.place if spot.place in tree.DIRECTIONS else None
    else:
        parser.at = start
        said = parser.meaning(lex.RELATIONS)
        said = said if parser.take(lex.OBJECT_PRONOUNS) else None
    if said in ("inside", "overlaps"):
        return "contains" if said == "inside" else "has"
    if said in ("near", "beside", "along"):
        return said
    if said not in lex.OPPOSITES:
        parser.at = start
    return lex.OPPOSITES.get(said or "")


def read_acted_on(parser: Parser, phrase: Description, depth: int, negated: bool) -> bool:
    """A clause whose subject is another object: "the bench that the woman is sitting on"."""
    opens = parser.peek() in lex.ARTICLES or key(parser.peek()) in MEANINGS
    if depth or negated or not (phrase.words or phrase.pronoun) or not (opens and ends_in_preposition(parser)):
        return False
    parser.take(("that",))
    if not ((anchor := read_anchor(parser, phrase, depth)) and anchor.words and parser.take(("is", "are"))):
        return False
    verb = [word for word in parser.tokens[parser.at :] if word not in lex.PUNCTUATION]
    if not 0 < len(verb) <= 3:
        return False
    relation = lex.RELATIONS.get(" ".join(verb[-2:])) or lex.RELATIONS[verb[-1]]
    converse = {"inside": "contains", "contains": "inside", "has": "belongs", **lex.OPPOSITES}.get(relation, relation)
    phrase.clauses.append(Clause("relate", {"relation": converse, "anchor": anchor.program()}))
    parser.at = len(parser.tokens)
    return True
