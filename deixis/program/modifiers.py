"""The grammar of what follows a noun. Each rule reads one kind of modifier into a description."""

from functools import reduce

from deixis.program import lexicon as lex
from deixis.program import tree
from deixis.program.description import Clause, Description
from deixis.program.heads import Heads
from deixis.program.nouns import MEANINGS, WORN, key, singular
from deixis.program.tree import Node
from deixis.program.units import Quantity

_MAX_NESTING = 3


class Modifiers(Heads):
    """A rule that fails may leave the cursor anywhere; `_modifier` puts it back."""

    def _modifiers(self, phrase: Description, depth: int) -> None:
        raise NotImplementedError

    def _modifier(self, phrase: Description, depth: int, negated: bool) -> bool:
        start, unused = self.at, len(self.unused)
        rules = (
            self._measured,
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

    def _anchor(self, phrase: Description, depth: int) -> Description | None:
        if depth >= _MAX_NESTING:
            return None
        self.skip(lex.FILLERS - {"most", "far", "very", "extreme"})
        if self.peek() in ("it", "them", "him") or self.peek() in lex.VIEWERS:
            return None
        anchor = self._phrase(depth + 1, phrase.noun)
        return None if anchor.empty else anchor

    def _measured(self, phrase: Description, depth: int, negated: bool) -> bool:
        """ "larger than 2 ha", "within 100 m of the road", "more than a mile from water"."""
        if sizes := self.sizes():
            phrase.clauses += [Clause("sized", size, negated) for size in sizes]
            return True
        ring = self.number() if self.take(("between",)) else None
        if ring is not None:
            self.unit()
            self.take(("and",))
        bound = "at_most" if ring is not None or self.take(("in", "inside")) else self.meaning(lex.BOUNDS)
        self.wording(["a distance of", "a radius of", "a buffer of"])
        if not (bound and (reach := self.quantity())) or reach.is_area:
            return False
        self.skip(("radius", "buffer", "zone", "distance", "away"))
        if not (self.take(("of", "from", "to", "around")) and (anchor := self._anchor(phrase, depth))):
            return False
        within = (bound in ("under", "at_most")) != negated
        node = self._alternatives(anchor, phrase, depth, one=True)
        phrase.clauses.append(Clause("within" if within else "beyond", {"metres": reach.base, "anchor": node}))
        if ring is not None:
            phrase.clauses.append(Clause("beyond", {"metres": Quantity(ring, reach.unit).base, "anchor": node}))
        return True

    def _alternatives(self, first: Description, phrase: Description, depth: int, *, one: bool = False) -> Node:
        """An anchor, and any others after "or".

        Args:
            one: The anchors will be taken as a group, so "the ship on the left" must be kept to one.
        """
        anchors = [first]
        while self.peek() in ("or", "nor") and (one or self.peek(1) in lex.ARTICLES) and self.next():
            anchors += filter(None, [self._anchor(phrase, depth)])
        nodes = [each.program(one=one and each.definite and bool(each.clauses)) for each in anchors]
        nodes = [node.of if one and isinstance(node, tree.All) else node for node in nodes]
        return reduce(lambda node, other: tree.Or(of=node, other=other), nodes)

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
                if depth < _MAX_NESTING and not those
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
        if rank is None and self.peek() == "number" and (self.peek(1).isdigit() or self.peek(1) in lex.COUNTS):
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
        elif relation in ("center", "corner", "edge") or (
            preposition == "in" and article and relation in tree.DIRECTIONS and self._part_of(anchor, phrase)
        ):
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
        if self.peek(-1) == "within" and self.peek()[:1].isdigit():  # A distance in no unit that we know.
            while self.peek() not in ("of", "from", ""):
                self.unused.append(self.next())
            self.next()
            relation = "near"
        if not (anchor := self._anchor(phrase, depth)):
            return False
        phrase.accompanied |= relation in ("contains", "overlaps") and not phrase.group
        if anchor.worn or (not anchor.words and not anchor.pronoun and anchor.colours):  # "the man in the red shirt"
            self.unused += ["not"] * negated + anchor.words
            phrase.colours += [] if negated else anchor.colours
            return True
        node = self._alternatives(anchor, phrase, depth)
        phrase.clauses.append(Clause("relate", {"relation": relation, "anchor": node}, negated))
        return True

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
