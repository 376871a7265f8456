"""The grammar of a noun phrase up to its noun: determiners, counts, orders, places and attributes."""

from deixis.program import lexicon as lex
from deixis.program import tree
from deixis.program.cursor import Cursor, Spot
from deixis.program.description import Clause, Description
from deixis.program.nouns import MEANINGS, WORN, key, singular

_PARTS = ("back", "front", "edge", "inside", "rear")
_SEEN_BY = lex.VIEWERS | {"the"}


class Heads(Cursor):
    """The two methods left open are those by which the grammar recurses."""

    def __init__(self, tokens: list[str]) -> None:
        super().__init__(tokens)
        self.unused: list[str] = []
        self.descriptive: list[str] = []

    def _phrase(self, depth: int, inherited: str) -> Description:
        raise NotImplementedError

    def _superlative(self, phrase: Description, depth: int) -> bool:
        raise NotImplementedError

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
        if (
            not phrase.words
            and not phrase.pronoun
            and self.peek(-1) in lex.ATTRIBUTES
            and key(self.peek(-1)) in MEANINGS
            and self.peek(-1) in phrase.colours
        ):  # "the orange", "the light"
            phrase.words.append(phrase.colours.pop())

    def _noun(self, phrase: Description, words: list[str]) -> None:
        owner = singular(self.peek()) in WORN  # "the girls arm" has lost its apostrophe.
        if "of" not in phrase.words:  # "a bowl of apples" is one bowl.
            plural = singular(words[-1]) != words[-1] and singular(words[-1]) not in WORN
            phrase.plural_noun = plural and not owner and not phrase.indefinite
        phrase.words += [*words[:-1], singular(words[-1])]

    def _more_noun(self, phrase: Description) -> bool:
        """Extend a noun that has begun: "oil refinery", "glass of milk", "red shirt guy"."""
        word, named = self.peek(), any(key(" ".join(phrase.words[i:])) in MEANINGS for i in range(len(phrase.words)))
        start = self.at
        if self.sizes() or (self.meaning(lex.BOUNDS) and self.quantity()):
            self.at = start
            return False
        self.at = start
        if word == "of":
            self.next()
            self.skip(lex.ARTICLES)
            if (
                self.peek() in lex.FRAMES
                or self.peek() in lex.SIDES
                or self.peek() in lex.COUNTS
                or (named and self.peek(-1) == "the")
            ):
                self.at = start
                return False
            if phrase.words[-1] in lex.PARTITIVES | lex.COLLECTIVES | WORN | {"row", "line"}:
                phrase.countable = phrase.words[-1] in lex.PATCHES
                phrase.plural |= phrase.words[-1] in lex.COLLECTIVES or (phrase.countable and phrase.plural_noun)
                phrase.words.clear()
            else:
                phrase.words.append("of")
            return True
        if singular(word) in lex.PATCHES and (named or word.startswith("patch")) and not self._completes(phrase):
            phrase.countable, phrase.plural_noun = word not in ("cover", "coverage", "area"), singular(word) != word
            return bool(self.next())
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
                phrase.clauses.append(
                    Clause("relate", {"relation": "near", "anchor": tree.Select(noun=" ".join(owner))})
                )
            else:
                self.unused += owned.words
            return False
        if not named and word not in lex.PRONOUNS and self._follows_adjective():
            return self._premodifier(phrase)
        verb = word.endswith(("ing", "ed", "ly")) or (phrase.indefinite and singular(word) != word)
        verb = verb and key(word) not in MEANINGS
        if (
            word in lex.CLOSED
            or word in lex.ATTRIBUTES
            or word in lex.PRONOUNS
            or word == "number"
            or word[0].isdigit()
        ):
            return False
        if (verb and (named or key(self.peek(1)) not in MEANINGS)) or (named and singular(word) in WORN):
            return False
        self._noun(phrase, [self.next()])
        return True

    def _pose(self) -> bool:
        """Pass over "looking left" and "with his back to us", whose sides are no places."""
        start, after = self.at, self.peek(1)
        if self.wording(lex.IDIOMS):
            posed = True
        elif self.take(lex.TURNS):
            self.skip(("to", "toward", "towards", "the", "his", "her", "its", "our"))
            posed = self.take(lex.SIDES) is not None and key(self.peek()) not in MEANINGS
        else:
            owned = self.peek(-1) in ("with", "his", "her", "their", "across", "'s")
            turned = after in ("turned", "facing") or (
                after in ("to", "towards", "toward") and self.peek(2) in _SEEN_BY
            )
            posed = self.take(("back",)) is not None and (owned or turned)
        if not posed:
            self.at = start
        self.unused += [word for word in self.tokens[start : self.at] if word not in lex.ARTICLES]
        return posed

    def _completes(self, phrase: Description) -> bool:
        """Whether this word ends a known noun, as "area" does in "service area"."""
        return key(f"{phrase.words[-1]} {self.peek()}") in MEANINGS

    def _follows_adjective(self) -> bool:
        """Whether an unknown word was an adjective, as in "old red barn": a known one and a noun follow."""
        following = self.peek(1)
        return self.peek() in lex.ATTRIBUTES and bool(following) and following not in lex.CLOSED

    def _premodifier(self, phrase: Description) -> bool:
        word, after = self.peek(), self.peek(1)
        if self._pose():
            return True
        if line := self.line():
            phrase.line = line
            self.take(("of",))
        elif (rank := self.ordinal()) is not None:
            phrase.rank = rank
        elif word in _PARTS and after == "of" and phrase.empty and self.peek(2) not in lex.FRAMES | {"the"}:
            self.unused.append(self.next())  # "the back of a woman" is taken as that woman.
            self.next()
        elif word.isdigit() and int(word[:9]) > 1000 and after not in lex.CLOSED:  # A year or a number on it.
            self.unused.append(self.next())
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
        elif (
            word == "of"
            and not phrase.words
            and not phrase.empty
            and after not in lex.FRAMES
            and self.peek(2) not in lex.FRAMES
        ):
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
        elif spot.extreme or (
            spot.far and not negated and phrase.order is None and "_" not in spot.place and not phrase.group
        ):
            phrase.rank_by(spot.place)
        else:
            phrase.place(spot.place, negated)
