"""The grammar of whole phrases, by recursive descent.

    query    = [request] phrase {("and" | "or") phrase}
    phrase   = {determiner | count | ordinal | superlative | place | attribute} noun {modifier}
    modifier = [not] (place | row | "from" place | superlative | relation phrase | between | measure | exception)

A modifier belongs to the nearest noun; a comma, "and" or a main verb returns to the subject. Once
the subject is located, its main clause only describes. Words that fit nowhere are reported.
"""

from functools import reduce

from deixis.errors import InputError
from deixis.program import lexicon as lex
from deixis.program import tree
from deixis.program.description import Description
from deixis.program.modifiers import Modifiers
from deixis.program.nouns import MEANINGS, WORN, is_person, key, singular
from deixis.program.tree import Node

_MAX_NOUN_WORDS = 6
_SILENT = frozenset().union(
    lex.ARTICLES, lex.RELATIVES, lex.COPULAS, lex.PLACERS, lex.FILLERS, lex.CONJUNCTIONS, lex.PUNCTUATION,
    lex.PRONOUNS, lex.FRAMES, ("of", "to", "'s", "for"),
)  # fmt: skip
_COMMANDS = lex.REQUESTS - lex.COPULAS - {"to", "of", "for", "out", "me", "us", "like"}


class Declined(InputError):
    """The grammar cannot compile this phrase; a language model may."""


class Phrases(Modifiers):
    """Reads a list of tokens once."""

    def query(self) -> Node:
        """The program of a request to find something."""
        self._request()
        phrases = self.phrases()
        listed = len(phrases) > 1 and self._joint != "or"
        parts = [
            phrase.program(one=listed, clip=phrase.mass and not phrase.countable and _reaches(phrase))
            for phrase in phrases
        ]
        return reduce(lambda one, other: tree.Or(of=one, other=other), parts)

    def phrases(self) -> list[Description]:
        """One noun phrase, or several joined by "and" or "or"."""
        phrases, self._joint = [self._phrase(0, tree.ANYTHING)], "and"
        while self.peek():
            self.skip(lex.PUNCTUATION)
            self._joint = self.take(lex.CONJUNCTIONS) or self._joint
            phrases.append(self._phrase(0, phrases[-1].noun))
        if not (phrases[0].words or phrases[0].pronoun) and lex.POSTURES.keys() & phrases[0].bearings:  # "sitting down"
            phrases[0].pronoun, phrases[0].inherited = True, "person"
        if phrases[0].empty and lex.TURNS.intersection(self.tokens[:1]):  # "facing us"
            phrases[0].pronoun = True
        if any(phrase.empty for phrase in phrases):
            raise Declined('The phrase names no object; say what to find, as in "the ship on the left".')
        if any(len(phrase.words) > _MAX_NOUN_WORDS or not _latin(phrase.noun) for phrase in phrases):
            raise Declined("The grammar reads English only; reword the phrase, or name a --compiler model.")
        for earlier, later in zip(phrases[-2::-1], phrases[:0:-1], strict=True):
            if earlier.group and later.group and not earlier.located:  # "ships and planes on the left"
                earlier.clauses += [clause for clause in later.clauses if clause.op != "is"] * later.bare
        return phrases

    def _request(self) -> None:
        """Pass over "please outline", "where is", "in this image, find"."""
        if self.frame():
            self.skip(lex.PUNCTUATION)
        if self.wording(lex.OPENINGS) and self.peek() in ("", *lex.PLACE_PREPOSITIONS):
            self.at = 0
        opens = self.peek() in ("where", "what", "which", "who", "why", "something", "somewhere")
        polite = self.peek(1) == "can" and self.peek(2) in ("i", "we", "you")
        if opens and not polite and lex.MODALS.intersection(self.tokens[1:6]):
            raise Declined(
                "The phrase does not say which kind of object it means; name it, or name a --compiler model."
            )
        if self.peek() not in _COMMANDS and self.peek() not in ("can", "is", "are"):
            return
        while self.peek(1) and (self.peek() in lex.REQUESTS or self.peek() in (",", ":")):
            if self.peek() in ("circle", "mask", "label", "display", "mark") and self.peek(1) in lex.PLACE_PREPOSITIONS:
                break  # A noun after all.
            self.next()
            self.wording(["a mask of", "a mask for", "the mask of", "the mask for", "an outline around", "around"])

    def _phrase(self, depth: int, inherited: str, incidental: bool = False) -> Description:
        phrase = Description(inherited=inherited, bare=self.peek() not in lex.ARTICLES, definite=self.peek() == "the")
        phrase.indefinite = self.peek() in ("a", "an") and self.peek(1) not in lex.COLLECTIVES | {"few", "row", "line"}
        phrase.incidental = incidental
        self._head(phrase, depth)
        if depth == 0 or not (phrase.empty or phrase.worn or (phrase.only_colour and phrase.bare)):
            self._modifiers(phrase, depth)
        if phrase.group:  # A box is too weak a sign of these to decide who belongs.
            self.unused += phrase.apt_bearings
            phrase.bearings.clear()
        return phrase

    def _modifiers(self, phrase: Description, depth: int) -> None:
        negated, describing, relative = False, False, False
        while word := self.peek():
            verb = word in lex.COPULAS or word in lex.VERBS or word in ("has", "have")
            if depth and (
                word in lex.PUNCTUATION
                or word in lex.CONJUNCTIONS
                or word == "nor"
                or word in lex.EXCEPTIONS
                or (verb and not relative)
                or (phrase.incidental and self._back_to_subject(phrase))
            ):
                break
            if depth and word in lex.DOINGS and "person" not in MEANINGS.get(key(phrase.head), ("person",)):
                break  # "a woman on a bench holding a bag": the bench holds nothing.
            if not depth and not describing and self._starts_another(phrase):
                break
            participle = (
                word == ","
                and self.peek(1).endswith(("ing", "ed"))
                and self.peek(1) not in (*lex.PLACERS, *lex.RELATIONS, *lex.EXCEPTIONS, *lex.ATTRIBUTES)
            )
            if (
                phrase.located
                and (phrase.words or phrase.pronoun)
                and not depth
                and ((verb and not relative) or word in (".", ";") or participle)
            ):
                describing = describing or not self._restricts()
            relative = word in lex.RELATIVES or (relative and (verb or word in lex.FILLERS or word in lex.NEGATIONS))
            if self.frame() or self.just() or self.wording(("on it", "in it", "inside it", "on them", "in them")):
                continue
            if describing:
                if self.next() not in _SILENT:
                    self.descriptive.append(word)
            elif word in lex.NEGATIONS and word not in ("without", "outside", "no"):
                negated = self.next() is not None
            elif (
                self._pose()
                or (not negated and self._bearing(phrase))
                or (not (depth or negated) and self._late_noun(phrase))
            ):
                continue
            elif self._modifier(phrase, depth, negated):
                negated = False
            elif self.next() not in _SILENT:
                self.unused += ["not", word] if negated else [word]
                negated = False
        if negated:
            self.unused.append("not")

    def _back_to_subject(self, anchor: Description) -> bool:
        """Whether what comes next is said of the subject, and not of the thing that it has or holds."""
        start = self.at
        reflexive = self.meaning(lex.RELATIONS) is not None and self.peek() in lex.OBJECT_PRONOUNS
        reflexive &= self.tokens[start] not in ("on", "in", "inside")
        self.at = start
        return reflexive or self.place_ahead() or (self.peek() in ("in", "wearing") and not is_person(anchor.head))

    def _late_noun(self, phrase: Description) -> bool:
        """A noun after its modifiers: "from the left, the second ship"."""
        start = self.at
        if self.peek() in lex.VIEWERS:
            return False
        if phrase.words or phrase.pronoun:  # What passed for a noun was not one: "old rusty red ship".
            known = any(key(word) in MEANINGS or word in WORN for word in (phrase.noun, *phrase.words))
            related = any("anchor" in clause.arguments for clause in phrase.clauses)
            if (
                known
                or related
                or self.peek(-1) in (_SILENT | lex.PREPOSITIONS) - lex.FILLERS
                or not (key(self.peek()) in MEANINGS or self.compound())
            ):
                return False
            self.unused += phrase.words
            phrase.words.clear()
            self._head(phrase)
        elif (
            self.peek() in lex.ARTICLES
            or self.peek(-1) == ","
            or (self.peek() not in lex.CLOSED and not self.peek().endswith("ing"))
        ):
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
        ends_in_noun = "of" in phrase.words or phrase.open_ended
        if ends_in_noun and not phrase.group and not phrase.definite and word not in ("the", "all", "every", "each"):
            return False  # "a bed next to a man and a dog", "a plate of ham and eggs"
        if word in ("the", "a", "an", "all", "every", "each", "both"):
            return singular(self.peek(joined + 1)) not in WORN and singular(self.peek(joined + 2)) not in WORN
        return (
            bool(word)
            and (key(word) in MEANINGS or singular(word) != word)
            and word not in lex.CLOSED
            and singular(word) not in WORN
        )


def _reaches(phrase: Description) -> bool:
    return any(clause.op in ("within", "beyond") for clause in phrase.clauses)


def _latin(noun: str) -> bool:
    return all(ord(character) < 0x250 for character in noun)
