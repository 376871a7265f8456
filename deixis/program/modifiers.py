"""The grammar of what follows a noun: the rules in their order, and those for places, orders and exceptions."""

from deixis.program import lexicon as lex
from deixis.program import tree
from deixis.program.anchors import MAX_NESTING, Anchors
from deixis.program.description import Clause, Description
from deixis.program.nouns import MEANINGS, WORN, is_person, key, singular


class Modifiers(Anchors):
    """A rule that fails may leave the cursor anywhere; `_modifier` puts it back."""

    def _modifiers(self, phrase: Description, depth: int) -> None:
        raise NotImplementedError

    def _modifier(self, phrase: Description, depth: int, negated: bool) -> bool:
        start, unused = self.at, len(self.unused)
        rules = (
            self._measured,
            self._acted_on,
            self._exception,
            self._counted_from,
            self._comparison,
            self._nearest,
            self._between,
            self._position,
            self._relation,
            self._quality,
        )
        for rule in rules:
            if rule(phrase, depth, negated):
                return True
            self.at = start
            del self.unused[unused:]
        return False

    def _exception(self, phrase: Description, depth: int, negated: bool) -> bool:
        if not negated and not self.wording(lex.EXCEPTIONS):
            return False
        if (
            self.peek() not in lex.ARTICLES
            and self.peek() not in lex.PRONOUNS
            and (negated or self.peek() in lex.CLOSED)
        ):
            # "but not in the harbor", "except near the bridge"
            return not negated and self.peek(-1) != "but" and self._modifier(phrase, depth, negated=True)
        while True:
            those = self.peek() in ("those", "these", "any")
            exception = (
                self._phrase(depth + 1, phrase.noun)
                if depth < MAX_NESTING and not those
                else Description(inherited=phrase.noun)
            )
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
        unordered = phrase.rank and not (phrase.order or negated)
        if unordered and self.peek(1) in ("", *lex.PUNCTUATION) and (way := self.take(("down", "up"))):
            phrase.rank_by("top" if way == "down" else "bottom")  # "the third one down"
            return True
        numbered = self.peek() == "number" and self.numeral(1)
        if rank is None and numbered and (self.peek(2) == "from" or not is_person(phrase.head)):
            self.next()
            phrase.rank = rank = self.count()
        if negated or not self.take(("from",)):
            return (
                rank is not None
                and not negated
                and self.peek() not in ("row", "column")
                and not self._undo_rank(phrase, rank)
            )
        self.take(("the",))
        if spot := self.spot():
            if self.take(("to",)):
                self.take(("the",))
                self.spot()
            if phrase.rank or phrase.count or self._ordinal_ahead():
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
        if self.peek() and self.peek() not in lex.CLOSED and phrase.rank == rank and not self._is_subject(phrase):
            phrase.rank = None
            return True
        return False

    def _is_subject(self, phrase: Description) -> bool:
        """Whether the next word is the noun that is still to come, as in "from the right, third car"."""
        return not phrase.words and key(self.peek()) in MEANINGS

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
        article = self.take(("the",))
        spot = self.spot()
        if spot and self._ends_place(phrase):
            self.frame()
            place = spot.place.partition("+")[0]
            if order == "nearest" and not (preposition or article) and place in ("left", "right"):  # To us.
                phrase.place(f"front+{spot.place}")
                return
            phrase.rank_by(lex.OPPOSITES.get(place, place) if (order, preposition) == ("farthest", "from") else place)
        elif not spot and self.take(lex.VIEWERS):
            phrase.rank_by(order)
        else:
            self.at = start
            anchor = (
                self._anchor(phrase, depth)
                if preposition in (None, "to", "from") and self.peek() not in lex.PLACE_PREPOSITIONS
                else None
            )
            phrase.rank_by(order, anchor.program() if anchor else None)

    def _ends_place(self, phrase: Description) -> bool:
        """Whether a place stands alone, and is not the start of "the left ship"."""
        word = self.peek()
        return (
            not phrase.words
            or not word
            or word in lex.CLOSED
            or not (
                key(word) in MEANINGS
                or self.compound()
                or word in lex.PRONOUNS
                or word in lex.ATTRIBUTES
                or singular(word) in WORN
            )
        )

    def _position(self, phrase: Description, depth: int, negated: bool) -> bool:
        """A place in the frame, or with "of" a direction from another object."""
        preposition = self.wording(["close to", "next to", "touching"]) or self.take(lex.PLACE_PREPOSITIONS)
        article = self.take(("the", "a", "its", "our", "your", "my"))
        self.take(("our", "your", "my"))
        if self.peek() in lex.FRAMES and (self.peek(1) == "'s" or (article and self.peek(1) in lex.SIDES)):
            self.next()
            self.take(("'s",))
        if preposition and not negated and not phrase.rank and self._ordinal_ahead("from"):
            return True  # "at the second from the left" goes on as an order.
        if line := self.line():
            if negated:
                phrase.clauses.append(Clause("line", {"n": line[0], "side": line[1]}, negated))
            else:
                phrase.line = line
            if self.peek() == "of" and self.numeral(1):  # "in a row of four"
                self.at += 2
            return True
        spot = self.spot()
        if spot is None or (article and not self._ends_place(phrase)):
            return False
        if phrase.rank and self.peek() == "to" and lex.SIDES.get(self.peek(1)) == lex.OPPOSITES.get(spot.place, ""):
            self.at += 2  # "the second car, left to right"
            phrase.rank_by(spot.place)
            return True
        if self.frame() or self.peek() not in ("of", "from") or (self.peek() == "from" and phrase.rank):
            self._apply(phrase, spot, negated)
            return True
        self.next()
        if not (anchor := self._anchor(phrase, depth)):
            self._apply(phrase, spot, negated)
            return True
        relation = spot.place.partition("+")[0]
        if not negated and phrase.off_centre(relation, anchor):
            return True
        if (preposition, article, relation) == ("on", None, "top"):
            relation = "overlaps"
        elif relation in ("center", "corner", "edge") or (
            preposition == "in" and article and relation in tree.DIRECTIONS and self._part_of(anchor, phrase)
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

    def _ordinal_ahead(self, then: str | None = None) -> bool:
        start = self.at
        self.skip(lex.ARTICLES, (",",))
        found = self.ordinal() is not None and then in (None, self.peek())
        self.at = start
        return found

    def _part_of(self, anchor: Description, phrase: Description) -> bool:
        return anchor.noun != phrase.noun and bool(lex.PLACE_NOUNS.intersection(self.tokens[: self.at]))

    def _quality(self, phrase: Description, depth: int, negated: bool) -> bool:
        """An attribute after the noun: "the car that is red"."""
        following = self.peek(1)
        if self.peek() not in lex.ATTRIBUTES or self.compound():
            return False
        if (
            following
            and following not in lex.CLOSED
            and following not in lex.ATTRIBUTES
            and singular(following) not in WORN
        ):
            return False
        self._attribute(phrase, negated)
        self.wording(["in color", "in colour", "in shape", "in size"])
        return True
