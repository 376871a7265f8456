"""The grammar of a noun phrase up to its noun: determiners, counts, orders, places and attributes."""

from deixis.program import lexicon as lex
from deixis.program import tree
from deixis.program.cursor import Cursor, Spot
from deixis.program.description import Clause, Description
from deixis.program.nouns import GARMENTS, MEANINGS, WORN, is_animate, key, singular

_PARTS = ("back", "front", "edge", "inside", "rear", "top", "bottom", "side")
_BEFORE_NOUNS = frozenset({*lex.CLOSED, *lex.ATTRIBUTES, *WORN})
_SUBJECTS = frozenset("i we you he she they".split())
_PARTICIPLES = frozenset("held worn stuck ridden hidden eaten taken made cut".split())


class Heads(Cursor):
    """The two methods left open are those by which the grammar recurses."""

    def __init__(self, tokens: list[str]) -> None:
        super().__init__(tokens)
        self.unused: list[str] = []
        self.descriptive: list[str] = []

    def _phrase(self, depth: int, inherited: str, incidental: bool = False) -> Description:
        raise NotImplementedError

    def _superlative(self, phrase: Description, depth: int) -> bool:
        raise NotImplementedError

    def _head(self, phrase: Description, depth: int = 0) -> None:
        """Everything up to and including the noun."""
        while self.peek():
            word = self.peek()
            if size := self.compound():
                self._noun(phrase, [self.next() for _ in range(size)])
            elif phrase.words and phrase.words[-1] != "of":
                if not self._more_noun(phrase):
                    break
            elif phrase.only_colour and self._ends_colour(phrase, depth):
                break
            elif self._premodifier(phrase, depth):
                continue
            elif word in lex.PRONOUNS:
                phrase.pronoun = True
                phrase.plural |= self.next() in ("ones", "things", "objects", "items", "everything")
                break
            elif word in lex.CLOSED or (phrase.pronoun and key(word) not in MEANINGS):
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

    def _ends_colour(self, phrase: Description, depth: int) -> bool:
        """Whether the colour just read has no noun to come: "in red on the left"; or is of a top, the garment."""
        after = self.peek(1)
        closes = not after or (after in lex.CLOSED and after not in ("of", "row"))
        if self.peek() == "top" and closes and (depth or after not in lex.SIDES):
            if depth:
                self.unused.append(self.next())
            else:
                self.next()
                phrase.words.append("shirt")
            return True
        doing = self.peek().endswith("ing") and key(self.peek()) not in MEANINGS and self.peek() not in WORN
        return bool(depth) and phrase.bare and (doing or self.place_ahead())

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
        if not named and word.isdigit() and self._ends_code():
            self._noun(phrase, [self.next()])
            return True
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
        if named and key(word) in MEANINGS and self.peek(1) in ("is", "are") and self._stranded():
            return False
        if phrase.worn and phrase.incidental and singular(word) not in WORN and key(word) not in MEANINGS:
            return False
        if named and singular(word) in GARMENTS and phrase.incidental:  # "with blonde hair", "in a chef hat"
            self._noun(phrase, [self.next()])
            return True
        ends = (word in _PARTICIPLES or word in lex.BEARINGS) and (not self.peek(1) or self.peek(1) in lex.CLOSED)
        if ends or word in _SUBJECTS:  # "a car stuck in traffic", but "a man made lake"
            return False
        if (verb and (named or key(self.peek(1)) not in MEANINGS)) or (named and singular(word) in WORN):
            return False
        self._noun(phrase, [self.next()])
        return True

    def _ends_code(self) -> bool:
        """Whether this number is part of a name, as in "the Boeing 737", and not a rank, a count or an hour."""
        after = self.peek(1)
        return not after or (after in lex.CLOSED and after not in ("from", "oclock", "of", "to"))

    def _pose(self) -> bool:
        """Pass over "looking left" and "with his back to us", whose sides are no places."""
        start = self.at
        if self.wording(lex.IDIOMS):
            posed = True
        elif self.take(lex.TURNS):
            self.skip(("to", "toward", "towards", "the", "his", "her", "its", "our"))
            posed = self.take(lex.SIDES) is not None and key(self.peek()) not in MEANINGS
        else:
            owned = self.peek(-1) in ("with", "his", "her", "their", "across", "'s")
            turned = self.turned_away()
            posed = self.take(("back",)) is not None and (owned or turned)
            if turned and self.take(("to", "towards", "toward")):
                self.skip(("the",), lex.VIEWERS)
        if not posed:
            self.at = start
        self.unused += [word for word in self.tokens[start : self.at] if word not in lex.ARTICLES]
        return posed

    def _stranded(self) -> bool:
        """Whether the phrase ends in a word that wants an object: "the bench she is sitting on"."""
        last = next((word for word in reversed(self.tokens) if word not in lex.PUNCTUATION), "")
        return last in lex.RELATIONS and last not in ("nearby", "above", "below", "around")

    def _bearing(self, phrase: Description) -> bool:
        """ "sitting", "cut off"."""
        noun = self.compound() or (self.peek() == "stands" and self.peek(-1) in (*lex.ARTICLES, "in"))
        wording = None if noun else self.wording(lex.BEARINGS)
        phrase.bearings += [wording] if wording else []
        return wording is not None

    def _completes(self, phrase: Description) -> bool:
        """Whether this word ends a known noun, as "area" does in "service area"."""
        return key(f"{phrase.words[-1]} {self.peek()}") in MEANINGS

    def _follows_adjective(self) -> bool:
        """Whether an unknown word was an adjective, as in "old red barn": a known one and a noun follow."""
        following = self.peek(1)
        return self.peek() in lex.ATTRIBUTES and bool(following) and following not in lex.CLOSED

    def _premodifier(self, phrase: Description, depth: int = 0) -> bool:
        word, after = self.peek(), self.peek(1)
        of_a_thing = word in lex.POSTURES and after.isalpha() and not (after in _BEFORE_NOUNS or is_animate(after))
        if self._pose() or (not of_a_thing and self._bearing(phrase)):  # A sleeping bag has no posture.
            return True
        if line := self.line():
            phrase.line = line
            self.take(("of",))
        elif (rank := self.ordinal()) is not None:
            phrase.rank = rank
        elif word in _PARTS and after == "of" and phrase.empty and self._one_thing(2):
            self.unused.append(self.next())  # "the back of a woman" is taken as that woman.
            self.next()
        elif word.isdigit() and int(word[:9]) > 1000 and after not in lex.CLOSED:  # A year or a number on it.
            self.unused.append(self.next())
        elif phrase.bare and phrase.empty and self._numbered():
            phrase.pronoun = True
        elif word in ("left", "right") and after == "of" and phrase.bare and self._one_thing(2):
            return False  # "left of the bridge" is not the bridge.
        elif spot := self.spot():
            if self.peek(-1) in lex.PARTITIVES and self.peek() == "of" and self._placed(1):
                self.unused.append(word)  # "the left half of the right sandwich"
                self.next()
            else:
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
            and (phrase.count or not phrase.empty)
            and after not in lex.FRAMES
            and self.peek(2) not in lex.FRAMES
        ):
            self.next()  # "the largest of the three ships": the plural is the pool, not the answer.
            self.skip(lex.ARTICLES, lex.UNIVERSALS)
            self.count()
            phrase.count = phrase.count or 1
        elif word.isdigit() and depth and (not after or after in lex.PLACE_PREPOSITIONS | lex.PUNCTUATION):
            self.unused.append(self.next())  # "with 945 on it"
        elif (count := self.count()) is not None:
            phrase.count = count
            if word in ("pair", "couple", "both") or (self.peek(1) == "the" and count > 1):
                self.take(("of",))
        elif word in ("other", "another") and (not after or after in lex.PUNCTUATION):
            phrase.pronoun = bool(self.next())
        elif word in lex.ARTICLES or word in lex.FILLERS or (word == "of" and self.peek(-1) in lex.UNIVERSALS):
            self.next()
        elif word in lex.PLACERS and after and after not in lex.CLOSED:  # "the parked car"
            self.unused.append(self.next())
        elif word in (",", "and") and self.peek(-1) in lex.ATTRIBUTES and after in lex.ATTRIBUTES:
            self.next()
        else:
            return False
        return True

    def _one_thing(self, ahead: int) -> bool:
        """Whether a single object is named this far on, and neither the frame nor several to choose from."""
        ahead += self.peek(ahead) in lex.ARTICLES
        word = self.peek(ahead)
        several = self.numeral(ahead) or word in lex.COLLECTIVES or singular(word) != word
        return bool(word) and word not in lex.FRAMES and not several

    def _placed(self, ahead: int) -> bool:
        return self.peek(ahead + (self.peek(ahead) == "the")) in lex.SIDES

    def _numbered(self) -> bool:
        """ "number 10", or "10" alone: it is written on the object."""
        said = self.peek() == "number"
        if not (self.peek(said).isdigit() and (said or len(self.tokens) == 1)):
            return False
        self.at += said
        self.unused.append(self.next())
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
