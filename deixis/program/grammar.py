"""Compiles English to a program by recursive descent, with no model.

    query    = [request] phrase {("and" | "or") phrase}
    phrase   = {determiner | count | ordinal | superlative | place | attribute} noun {modifier}
    modifier = [not] (place | row | "from" place | superlative | relation phrase | between | exception)

A modifier belongs to the nearest noun; a comma, "and" or a main verb returns to the subject. Once
the subject is located, its main clause only describes. Words that fit nowhere are reported.
"""

from dataclasses import dataclass
from functools import reduce

from pydantic import ValidationError

from deixis.errors import InputError
from deixis.program import lexicon as lex
from deixis.program import tree
from deixis.program.check import check
from deixis.program.cursor import Cursor, Spot
from deixis.program.description import Clause, Description
from deixis.program.nouns import MEANINGS, WORN, key, singular
from deixis.program.tokens import tokenize
from deixis.program.tree import Node

MAX_PHRASE = 1000
_MAX_NESTING = 3
_MAX_NOUN_WORDS = 6
_SILENT = frozenset().union(
    lex.ARTICLES, lex.RELATIVES, lex.COPULAS, lex.PLACERS, lex.FILLERS, lex.CONJUNCTIONS, lex.PUNCTUATION,
    lex.PRONOUNS, lex.FRAMES, ("of", "to", "'s", "for"),
)  # fmt: skip
_COMMANDS = lex.REQUESTS - lex.COPULAS - {"to", "of", "for", "out", "me", "us", "like"}
_MEASURES = ("how many", "how much", "how far", "how large", "how big", "what percentage", "what share", "what fraction")


class Declined(InputError):
    """The grammar cannot compile this phrase; a language model may."""


@dataclass(frozen=True)
class Reading:
    """A phrase's program, and the words that it does not account for.

    Attributes:
        unused: Words that may have restricted the choice.
        descriptive: Words of later clauses, said of an object that was already located.
    """

    program: Node
    unused: tuple[str, ...] = ()
    descriptive: tuple[str, ...] = ()

    @property
    def doubtful(self) -> bool:
        """Whether a language model would read it better: words are left over, or a noun is a whole clause."""
        strange = (noun for noun in tree.nouns(self.program) if not any(key(word) in MEANINGS for word in noun.split()))
        return len(self.unused) > 1 or "not" in self.unused or any(len(noun.split()) > 2 for noun in strange)


def check_phrase(text: str) -> None:
    """Refuse a phrase that no compiler should be given."""
    if not isinstance(text, str):
        raise InputError(f"The phrase is a {type(text).__name__}; give it as text.")
    if len(text) > MAX_PHRASE:
        raise InputError(f"The phrase has {len(text)} characters; shorten it to {MAX_PHRASE}.")
    if not any(character.isalnum() for character in text):
        raise InputError('The phrase is empty; name an object, as in "the ship on the left".')
    if any("\ud800" <= character <= "\udfff" for character in text):
        raise InputError("The phrase holds bytes that are not UTF-8; type it again.")


def read(text: str) -> Reading:
    """Compile a phrase, or raise `Declined` with the reason."""
    check_phrase(text)
    parser = _Parser(tokenize(text))
    try:
        program = parser.query()
    except ValidationError:
        raise Declined("The phrase holds a number or a noun out of range; counts run from 1 to 1000.") from None
    if check(program):
        raise Declined("The phrase has too many clauses; keep those that single the object out.")
    return Reading(program, tuple(parser.unused), tuple(parser.descriptive))


class _Parser(Cursor):
    def __init__(self, tokens: list[str]) -> None:
        super().__init__(tokens)
        self.unused: list[str] = []
        self.descriptive: list[str] = []

    def query(self) -> Node:
        if self.wording(_MEASURES) or self.wording(["count the", "count all"]):
            raise InputError('Questions that count or measure are not supported; name the objects, as in "all ships".')
        self._request()
        phrases, joint = [self._phrase(0, tree.ANYTHING)], "and"
        while self.peek():
            self.skip(lex.PUNCTUATION)
            joint = self.take(lex.CONJUNCTIONS) or joint
            phrases.append(self._phrase(0, phrases[-1].noun))
        if any(phrase.empty for phrase in phrases):
            raise Declined('The phrase names no object; say what to find, as in "the ship on the left".')
        if any(len(phrase.words) > _MAX_NOUN_WORDS or not _latin(phrase.noun) for phrase in phrases):
            raise Declined("The grammar reads English only; reword the phrase, or name a --compiler model.")
        for earlier, later in zip(phrases[-2::-1], phrases[:0:-1], strict=True):
            if earlier.group and later.group and not earlier.located:  # "ships and planes on the left"
                earlier.clauses += [clause for clause in later.clauses if clause.op != "is"] * later.bare
        parts = [phrase.program(one=len(phrases) > 1 and joint != "or") for phrase in phrases]
        return reduce(lambda one, other: tree.Or(of=one, other=other), parts)

    def _request(self) -> None:
        """Pass over "please outline", "where is", "in this image, find"."""
        if self.frame():
            self.skip(lex.PUNCTUATION)
        if self.peek() in ("where", "what", "which", "who", "why", "something", "somewhere") and lex.MODALS.intersection(self.tokens[1:6]):
            if self.tokens[1:3] not in (["can", "i"], ["can", "we"], ["can", "you"]):
                raise Declined("The phrase does not say which kind of object it means; name it, or name a --compiler model.")
        if self.peek() not in _COMMANDS and self.peek() not in ("can", "is", "are"):
            return
        while self.peek(1) and (self.peek() in lex.REQUESTS or self.peek() in (",", ":")):
            if self.peek() in ("circle", "mask", "label", "display", "mark") and self.peek(1) in lex.PLACE_PREPOSITIONS:
                break  # A noun after all.
            self.next()
            self.wording(["a mask of", "a mask for", "the mask of", "the mask for", "an outline around", "around"])

    def _phrase(self, depth: int, inherited: str) -> Description:
        phrase = Description(inherited=inherited, bare=self.peek() not in lex.ARTICLES)
        self._head(phrase)
        if depth == 0 or not (phrase.empty or _worn(phrase)):
            self._modifiers(phrase, depth)
        return phrase

    def _head(self, phrase: Description) -> None:
        """Everything up to and including the noun."""
        while self.peek():
            word = self.peek()
            if size := self.compound():
                self._noun(phrase, [self.next() for _ in range(size)])
            elif phrase.words and phrase.words[-1] != "of":
                if not self._more_noun(phrase):
                    break
            elif self._premodifier(phrase):
                continue
            elif word in lex.PRONOUNS:
                phrase.pronoun = True
                phrase.plural |= self.next() in ("ones", "things", "objects", "items", "everything")
                break
            elif word in lex.CLOSED:
                break
            else:
                self._noun(phrase, [self.next()])
        if phrase.words[-1:] == ["of"]:
            phrase.words.pop()
        if not phrase.words and not phrase.pronoun and self.peek(-1) in lex.ATTRIBUTES and key(self.peek(-1)) in MEANINGS:
            if self.peek(-1) in phrase.colours:  # "the orange", "the light"
                phrase.words.append(phrase.colours.pop())

    def _noun(self, phrase: Description, words: list[str]) -> None:
        phrase.plural_noun = singular(words[-1]) != words[-1] and singular(words[-1]) not in WORN
        phrase.words += [*words[:-1], singular(words[-1])]

    def _more_noun(self, phrase: Description) -> bool:
        """Extend a noun that has begun: "oil refinery", "glass of milk", "red shirt guy"."""
        word, named = self.peek(), any(key(" ".join(phrase.words[i:])) in MEANINGS for i in range(len(phrase.words)))
        if word == "of":
            start = self.at
            self.next()
            self.skip(lex.ARTICLES)
            if self.peek() in lex.FRAMES or self.peek() in lex.SIDES or self.peek() in lex.COUNTS or (named and self.peek(-1) == "the"):
                self.at = start
                return False
            if phrase.words[-1] in lex.PARTITIVES | lex.COLLECTIVES | WORN | {"row", "line"}:
                phrase.plural |= phrase.words[-1] in lex.COLLECTIVES
                phrase.words.clear()
            else:
                phrase.words.append("of")
            return True
        if not named and word in ("row", "colored", "coloured", "shaped", "sized"):
            self.unused += phrase.words
            phrase.words.clear()
            return bool(self.next())
        if word == "'s":
            self.next()
            owner, owned = phrase.words, Description()
            self._head(owned)
            if key(owned.noun) in MEANINGS:  # "the man's bag" is a bag; his arm is still him.
                phrase.words, phrase.plural_noun = owned.words, owned.plural_noun
                phrase.clauses.append(Clause("relate", {"relation": "near", "anchor": tree.Select(noun=" ".join(owner))}))
            else:
                self.unused += owned.words
            return False
        if not named and word not in lex.PRONOUNS and self._follows_adjective():
            return self._premodifier(phrase)
        verb = word.endswith(("ing", "ed", "ly")) and key(word) not in MEANINGS
        if word in lex.CLOSED or word in lex.ATTRIBUTES or word in lex.PRONOUNS or word == "number" or word[0].isdigit():
            return False
        if (verb and (named or key(self.peek(1)) not in MEANINGS)) or (named and singular(word) in WORN):
            return False
        self._noun(phrase, [self.next()])
        return True

    def _follows_adjective(self) -> bool:
        """Whether an unknown word was an adjective, as in "old red barn": a known one and a noun follow."""
        following = self.peek(1)
        return self.peek() in lex.ATTRIBUTES and bool(following) and following not in lex.CLOSED

    def _premodifier(self, phrase: Description) -> bool:
        word, after = self.peek(), self.peek(1)
        if line := self.line():
            phrase.line = line
            self.take(("of",))
        elif (rank := self.ordinal()) is not None:
            phrase.rank = rank
        elif spot := self.spot():
            self._apply(phrase, spot)
        elif word in lex.SUPERLATIVES and after not in ("than", "to", "from") and not self._directed(1):
            phrase.rank_by(lex.SUPERLATIVES[self.next()])
        elif word in lex.SUPERLATIVES and self._directed(1) and after in lex.SIDES:
            self._superlative(phrase, 0)
        elif word in lex.ATTRIBUTES:
            self._attribute(phrase)
        elif word in ("non", "not") and after in lex.ATTRIBUTES:
            self.next()
            self._attribute(phrase, negated=True)
        elif word in lex.UNIVERSALS:
            phrase.plural = self.next() is not None
            if self.peek() == "but" and self.peek(1):  # "all but the largest ship"
                self.next()
                exception = self._phrase(1, phrase.noun)
                phrase.words = list(exception.words)
                phrase.exceptions.append(exception.program(one=True))
        elif word == "one" and (not after or after in lex.CLOSED) and after != "of":
            return False
        elif word == "of" and not phrase.words and not phrase.empty and after not in lex.FRAMES and self.peek(2) not in lex.FRAMES:
            self.next()  # "the largest of the three ships": the plural is the pool, not the answer.
            self.skip(lex.ARTICLES, lex.UNIVERSALS)
            self.count()
            phrase.count = phrase.count or 1
        elif (count := self.count()) is not None:
            phrase.count = count
            if word in ("one", "pair", "couple", "both") or self.peek(1) == "the":
                self.take(("of",))
        elif word in lex.ARTICLES or word in lex.FILLERS or (word == "of" and self.peek(-1) in lex.UNIVERSALS):
            self.next()
        elif word in lex.PLACERS and after and after not in lex.CLOSED:  # "the parked car"
            self.unused.append(self.next())
        elif word in (",", "and") and self.peek(-1) in lex.ATTRIBUTES and after in lex.ATTRIBUTES:
            self.next()
        else:
            return False
        return True

    def _directed(self, ahead: int) -> bool:
        return lex.SUPERLATIVES[self.peek()] in ("nearest", "farthest") and self.peek(ahead) in lex.SIDES

    def _attribute(self, phrase: Description, negated: bool = False) -> None:
        if self.peek() in ("dark", "light", "bright", "pale") and self.peek(1) in lex.COLOURS:
            self.next()
        attribute = lex.ATTRIBUTES[self.next()]
        if attribute in tree.COLOURS and not negated:
            phrase.colours.append(attribute)
        else:
            phrase.clauses.append(Clause("is", {"attribute": attribute}, negated))

    @staticmethod
    def _apply(phrase: Description, spot: Spot, negated: bool = False) -> None:
        if spot.extreme and negated:
            phrase.clauses.append(Clause("nth", {"n": 1, "order": spot.place.partition("+")[0]}, negated))
        elif spot.extreme or (spot.far and not negated and phrase.order is None and "_" not in spot.place and not phrase.group):
            phrase.rank_by(spot.place)
        else:
            phrase.place(spot.place, negated)

    def _modifiers(self, phrase: Description, depth: int) -> None:
        negated, describing, relative = False, False, False
        while word := self.peek():
            verb = word in lex.COPULAS or word in lex.VERBS or word in ("has", "have")
            if depth and (word in lex.PUNCTUATION or word in lex.CONJUNCTIONS or word == "nor" or word in lex.EXCEPTIONS or (verb and not relative)):
                break
            if not depth and not describing and self._starts_another(phrase):
                break
            participle = word == "," and self.peek(1).endswith(("ing", "ed")) and self.peek(1) not in (*lex.PLACERS, *lex.RELATIONS, *lex.EXCEPTIONS)
            if phrase.located and (phrase.words or phrase.pronoun) and not depth and ((verb and not relative) or word in (".", ";") or participle):
                describing = describing or not self._restricts()
            relative = word in lex.RELATIVES or (relative and (verb or word in lex.FILLERS or word in lex.NEGATIONS))
            if self.frame() or self.wording(("on it", "in it", "inside it", "on them", "in them")):
                continue
            if describing:
                if self.next() not in _SILENT:
                    self.descriptive.append(word)
            elif word in lex.NEGATIONS and word not in ("without", "outside", "no"):
                negated = self.next() is not None
            elif not (depth or negated) and self._late_noun(phrase):
                continue
            elif self._modifier(phrase, depth, negated):
                negated = False
            elif self.next() not in _SILENT:
                self.unused += ["not", word] if negated else [word]
                negated = False
        if negated:
            self.unused.append("not")

    def _late_noun(self, phrase: Description) -> bool:
        """A noun after its modifiers: "from the left, the second ship"."""
        start = self.at
        if phrase.words or phrase.pronoun:  # What passed for a noun was not one: "old rusty red ship".
            known = any(key(word) in MEANINGS or word in WORN for word in (phrase.noun, *phrase.words))
            related = any("anchor" in clause.arguments for clause in phrase.clauses)
            if known or related or self.unused or self.peek(-1) in _SILENT - lex.FILLERS or not (key(self.peek()) in MEANINGS or self.compound()):
                return False
            self.unused += phrase.words
            phrase.words.clear()
            self._head(phrase)
        elif self.peek() in lex.ARTICLES or self.peek(-1) == "," or (self.peek() not in lex.CLOSED and not self.peek().endswith("ing")):
            self.skip(_COMMANDS)
            self._head(phrase)
        return self.at > start

    def _restricts(self) -> bool:
        """Whether the clause that starts here still says where the object is, or is not."""
        start = self.at
        self.skip(lex.COPULAS)
        negated = self.peek() == "not" and self.peek(1) not in lex.FILLERS | {"visible"}
        self.skip(lex.PLACERS, lex.FILLERS)
        preposition = self.take(lex.PLACE_PREPOSITIONS)
        self.skip(lex.ARTICLES)
        placed = preposition is not None and self.spot() is not None
        self.at = start
        return negated or placed

    def _starts_another(self, phrase: Description) -> bool:
        """Whether "and", "or" or a comma brings in a second object to find."""
        joined = 2 if self.peek() == "," and self.peek(1) in lex.CONJUNCTIONS else 1
        word = self.peek(joined)
        if not (self.peek() in lex.CONJUNCTIONS or self.peek() == ",") or phrase.empty or phrase.accompanied:
            return False
        if self.peek() == "," and joined == 1 and not lex.CONJUNCTIONS.intersection(self.tokens[self.at :]):
            return False
        if word in ("the", "a", "an", "all", "every", "each", "both"):
            return singular(self.peek(joined + 1)) not in WORN and singular(self.peek(joined + 2)) not in WORN
        return bool(word) and (key(word) in MEANINGS or singular(word) != word) and word not in lex.CLOSED and singular(word) not in WORN

    def _modifier(self, phrase: Description, depth: int, negated: bool) -> bool:
        start, unused = self.at, len(self.unused)
        rules = (self._exception, self._counted_from, self._comparison, self._nearest, self._between, self._position, self._relation, self._quality)
        for rule in rules:
            if rule(phrase, depth, negated):
                return True
            self.at = start
            del self.unused[unused:]
        return False

    def _anchor(self, phrase: Description, depth: int) -> Description | None:
        if depth >= _MAX_NESTING:
            return None
        self.skip(lex.FILLERS - {"most", "far", "very", "extreme"})
        if self.peek() in ("it", "them") or self.peek() in lex.VIEWERS:
            return None
        anchor = self._phrase(depth + 1, phrase.noun)
        return None if anchor.empty else anchor

    def _exception(self, phrase: Description, depth: int, negated: bool) -> bool:
        if not negated and not self.wording(lex.EXCEPTIONS):
            return False
        if self.peek() not in lex.ARTICLES and self.peek() not in lex.PRONOUNS and (negated or self.peek() in lex.CLOSED):
            # "but not in the harbor", "except near the bridge"
            return not negated and self.peek(-1) != "but" and self._modifier(phrase, depth, negated=True)
        while True:
            those = self.peek() in ("those", "these", "any")
            exception = self._phrase(depth + 1, phrase.noun) if depth < _MAX_NESTING and not those else Description(inherited=phrase.noun)
            if those:
                self.next()
                exception.plural = exception.pronoun = True
                self._modifiers(exception, depth + 1)
            if exception.empty:
                return False
            phrase.exceptions.append(exception.program(one=True))
            if not (self.peek(1) == "the" and self.take(("and", "or", "nor"))):
                return True

    def _counted_from(self, phrase: Description, depth: int, negated: bool) -> bool:
        """ "from the left", "from left to right", "second from the top", "from the bridge"."""
        rank = self.ordinal()
        if rank is not None:
            self.take(("one",))
            phrase.rank = phrase.rank or rank
        if rank is None and self.peek() == "number" and (self.peek(1).isdigit() or self.peek(1) in lex.COUNTS):
            self.next()
            phrase.rank = rank = self.count()
        if negated or not self.take(("from",)):
            return rank is not None and not negated and self.peek() not in ("row", "column") and not self._undo_rank(phrase, rank)
        self.take(("the",))
        if spot := self.spot():
            if self.take(("to",)):
                self.take(("the",))
                self.spot()
            if phrase.rank or phrase.count:
                phrase.rank_by(spot.place)
            else:
                self._apply(phrase, spot)
            return True
        if phrase.rank and not phrase.order and (anchor := self._anchor(phrase, depth)):
            phrase.rank_by("nearest", anchor.program())
            return True
        return False

    def _undo_rank(self, phrase: Description, rank: int) -> bool:
        """An ordinal before another noun ("first base") does not count the subject."""
        if self.peek() and self.peek() not in lex.CLOSED and phrase.rank == rank:
            phrase.rank = None
            return True
        return False

    def _comparison(self, phrase: Description, depth: int, negated: bool) -> bool:
        degree = self.meaning(lex.DEGREES)
        relation = self.meaning(lex.COMPARATIVES)
        if relation is None and self.take(("further", "farther", "more")):
            self.wording(["to the"])
            relation = spot.place if (spot := self.spot()) and spot.place in tree.DIRECTIONS else None
        self.wording(["in size"])
        if not (relation and self.take(("than",)) and (anchor := self._anchor(phrase, depth))):
            return False
        if degree and relation in ("larger", "smaller"):
            relation = f"{degree}_{relation}"
        phrase.clauses.append(Clause("relate", {"relation": relation, "anchor": anchor.program()}, negated))
        return True

    def _nearest(self, phrase: Description, depth: int, negated: bool) -> bool:
        if phrase.order in ("nearest", "farthest") and phrase.order_anchor is None and self.peek() in ("to", "from"):
            order, phrase.order = phrase.order, None  # "the closest ship to the bridge"
            self._measured_from(phrase, depth, order)
            return True
        if self.wording(["with the", "has the", "having the", "covering the"]):
            size = self.meaning(lex.SUPERLATIVES | {"greatest": "largest", "most": "largest", "least": "smallest"})
            if size and not negated and self.take(("area", "size", "footprint", "extent")):
                phrase.rank_by(size)
                return True
            return False
        if not negated:
            return self._superlative(phrase, depth)
        other = Description(inherited=phrase.noun)
        if self._superlative(other, depth):
            phrase.exceptions.append(other.program(one=True))
        return not other.empty

    def _superlative(self, phrase: Description, depth: int) -> bool:
        """ "farthest to the left", "closest to the bridge", "the larger of the two"."""
        order = "farthest" if self.wording(["most distant"]) else self.meaning(lex.SUPERLATIVES)
        if order is None:
            return False
        if order not in ("nearest", "farthest"):
            self.take(("up", "down"))
            if self.take(("of",)):
                self.skip(lex.ARTICLES, lex.UNIVERSALS, lex.COUNTS, ("them",))
                self.wording([phrase.noun + "s"])
            phrase.rank_by(order)
            return True
        self.take(("away", "over"))
        self._measured_from(phrase, depth, order)
        return True

    def _measured_from(self, phrase: Description, depth: int, order: str) -> None:
        preposition = self.take(("to", "from", "toward", "towards", "on", "at", "in"))
        start = self.at
        self.take(("the",))
        spot = self.spot()
        if spot and self._ends_place(phrase):
            self.frame()
            place = spot.place.partition("+")[0]
            phrase.rank_by(lex.OPPOSITES.get(place, place) if (order, preposition) == ("farthest", "from") else place)
        elif not spot and self.take(lex.VIEWERS):
            phrase.rank_by(order)
        else:
            self.at = start
            anchor = self._anchor(phrase, depth) if preposition in (None, "to", "from") and self.peek() not in lex.PLACE_PREPOSITIONS else None
            phrase.rank_by(order, anchor.program() if anchor else None)

    def _ends_place(self, phrase: Description) -> bool:
        """Whether a place stands alone, and is not the start of "the left ship"."""
        word = self.peek()
        return not phrase.words or not word or word in lex.CLOSED or not (key(word) in MEANINGS or self.compound() or word in lex.PRONOUNS or word in lex.ATTRIBUTES or singular(word) in WORN)

    def _between(self, phrase: Description, depth: int, negated: bool) -> bool:
        if not (self.wording(["between", "in between"]) and (one := self._anchor(phrase, depth))):
            return False
        other = self._anchor(one, depth) if self.take(("and",)) else one
        if other is None:
            return False
        if not one.words:  # "between the red and the blue car"
            one.inherited = other.noun
        if other is one and not one.order:
            one.count = None
        phrase.clauses.append(Clause("between", {"anchor": one.program(), "other": other.program()}, negated))
        return True

    def _position(self, phrase: Description, depth: int, negated: bool) -> bool:
        """A place in the frame, or with "of" a direction from another object."""
        preposition = self.wording(["close to", "next to"]) or self.take(lex.PLACE_PREPOSITIONS)
        article = self.take(("the", "a", "its", "our", "your", "my"))
        if self.peek() in lex.FRAMES and self.peek(1) == "'s":
            self.at += 2
        if line := self.line():
            if negated:
                phrase.clauses.append(Clause("line", {"n": line[0], "side": line[1]}, negated))
            else:
                phrase.line = line
            return True
        spot = self.spot()
        if spot is None or (article and not self._ends_place(phrase)):
            return False
        if self.frame() or self.peek() not in ("of", "from") or (self.peek() == "from" and phrase.rank):
            self._apply(phrase, spot, negated)
            return True
        self.next()
        if not (anchor := self._anchor(phrase, depth)):
            self._apply(phrase, spot, negated)
            return True
        relation = spot.place.partition("+")[0]
        if (preposition, article, relation) == ("on", None, "top"):
            relation = "overlaps"
        elif relation in ("center", "corner", "edge") or (preposition == "in" and article and relation in tree.DIRECTIONS and self._part_of(anchor, phrase)):
            if anchor.noun == phrase.noun:  # "in the middle of the three ships"
                phrase.place(relation, negated)
                return True
            if relation in tree.DIRECTIONS and not negated:
                phrase.clauses.append(Clause("relate", {"relation": relation, "anchor": anchor.program()}))
            relation = "along" if relation == "edge" else "inside"
        phrase.clauses.append(Clause("relate", {"relation": relation, "anchor": anchor.program()}, negated))
        return True

    def _part_of(self, anchor: Description, phrase: Description) -> bool:
        return anchor.noun != phrase.noun and bool(lex.PLACE_NOUNS.intersection(self.tokens[: self.at]))

    def _relation(self, phrase: Description, depth: int, negated: bool) -> bool:
        if word := self.wording(["without", "with no", "has no", "have no", "outside", "outside of", "out of"]):
            relation, negated = "inside" if word.startswith("out") else "contains", not negated
        elif found := self.meaning(lex.RELATIONS):
            relation = found
        else:
            return False
        if self.peek(-1) == "within" and self.peek()[:1].isdigit():  # A distance, which is not measured.
            while self.peek() not in ("of", "from", ""):
                self.unused.append(self.next())
            self.next()
            relation = "near"
        if not (anchor := self._anchor(phrase, depth)):
            return False
        phrase.accompanied |= relation in ("contains", "overlaps") and not phrase.group
        if _worn(anchor) or (not anchor.words and not anchor.pronoun and anchor.colours):  # "the man in the red shirt"
            self.unused += ["not"] * negated + anchor.words
            phrase.colours += [] if negated else anchor.colours
            return True
        anchors = [anchor]
        while self.peek(1) in lex.ARTICLES and (self.peek() in ("or", "nor")) and self.next() and (more := self._anchor(phrase, depth)):
            anchors.append(more)
        node = reduce(lambda one, other: tree.Or(of=one, other=other), [each.program() for each in anchors])
        phrase.clauses.append(Clause("relate", {"relation": relation, "anchor": node}, negated))
        return True

    def _quality(self, phrase: Description, depth: int, negated: bool) -> bool:
        """An attribute after the noun: "the car that is red"."""
        following = self.peek(1)
        if self.peek() not in lex.ATTRIBUTES or self.compound():
            return False
        if following and following not in lex.CLOSED and following not in lex.ATTRIBUTES and singular(following) not in WORN:
            return False
        self._attribute(phrase, negated)
        self.wording(["in color", "in colour", "in shape", "in size"])
        return True


def _worn(phrase: Description) -> bool:
    return bool(phrase.words) and phrase.words[-1] in WORN


def _latin(noun: str) -> bool:
    return all(ord(character) < 0x250 for character in noun)
