"""The grammar of the modifiers that name another object. Each rule reads one kind into a description."""

from functools import reduce

from deixis.program import lexicon as lex
from deixis.program import tree
from deixis.program.description import Clause, Description
from deixis.program.heads import Heads
from deixis.program.nouns import MEANINGS, is_person, key
from deixis.program.tree import Node
from deixis.program.units import Quantity

MAX_NESTING = 3


class Anchors(Heads):
    """A rule that fails may leave the cursor anywhere; its caller puts it back."""

    def _anchor(self, phrase: Description, depth: int, incidental: bool = False) -> Description | None:
        if depth >= MAX_NESTING:
            return None
        self.skip(lex.FILLERS - {"most", "far", "very", "extreme"})
        if self.peek() in ("it", "them", "him") or self.peek() in lex.VIEWERS:
            return None
        anchor = self._phrase(depth + 1, phrase.noun, incidental)
        phrase.open_ended = not anchor.definite
        return None if anchor.empty else anchor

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
        goes_with = self._goes_with(phrase, relation)
        if not self.peek() and relation in ("back", "top", "bottom"):  # "the one behind"
            phrase.place(relation, negated)
            return True
        if not (anchor := self._anchor(phrase, depth, incidental=goes_with)):
            return False
        if not negated and phrase.off_centre(relation, anchor):
            return True
        self.skip(lex.PLACERS if relation == "contains" and self.peek(1) in (*lex.RELATIONS, "to") else ())
        if relation == "inside" and not negated and is_person(phrase.head) and goes_with:  # In a car, or in a tie.
            relation = "overlaps"
        if relation == "contains" and not (negated or anchor.worn) and (converse := self._converse()):
            relation = converse
        elif relation == "contains" and (where := self.wording(lex.ON_ITSELF)):  # "a pizza with olives on top"
            self.descriptive.append(where.split()[-1])
        phrase.accompanied |= relation in ("contains", "overlaps") and not phrase.group
        worn = anchor.worn and (phrase.could_wear or relation == "contains")
        if (worn or anchor.only_colour) and relation in ("inside", "contains", "overlaps"):
            self.unused += ["not"] * negated + anchor.words  # "the man in the red shirt"
            phrase.colours += [] if negated else anchor.colours
            phrase.clauses += [clause for clause in anchor.clauses if anchor.only_colour and clause.op != "is"]
            return True
        node = self._alternatives(anchor.as_rest_of(phrase), phrase, depth)
        phrase.clauses.append(Clause("relate", {"relation": relation, "anchor": node}, negated))
        return True

    def _goes_with(self, phrase: Description, relation: str) -> bool:
        """Whether the anchor to come only accompanies its subject, and needs no singling out of its own."""
        if self.peek() == "the":
            return False
        held = relation == "contains" or self.peek(-1) in lex.DOINGS
        ridden = relation in ("overlaps", "inside") and is_person(phrase.head)
        clipped = phrase.bare and not phrase.group and self.peek() not in lex.ARTICLES  # "man by car on left"
        return held or ridden or clipped

    def _converse(self) -> str | None:
        """How the subject stands to what it has "to its left" or "behind it"."""
        start = self.at
        if self.take(("to", "on", "at")) and self.take(("its", "their")) and (spot := self.spot()):
            said = spot.place if spot.place in tree.DIRECTIONS else None
        else:
            self.at = start
            said = self.meaning(lex.RELATIONS)
            said = said if self.take(lex.OBJECT_PRONOUNS) else None
        if said in ("near", "beside", "along"):
            return said
        if said not in lex.OPPOSITES:
            self.at = start
        return lex.OPPOSITES.get(said or "")

    def _acted_on(self, phrase: Description, depth: int, negated: bool) -> bool:
        """A clause whose subject is another object: "the bench that the woman is sitting on"."""
        opens = self.peek() in lex.ARTICLES or key(self.peek()) in MEANINGS
        if depth or negated or not (phrase.words or phrase.pronoun) or not (opens and self._stranded()):
            return False
        self.take(("that",))
        if not ((anchor := self._anchor(phrase, depth)) and anchor.words and self.take(("is", "are"))):
            return False
        verb = [word for word in self.tokens[self.at :] if word not in lex.PUNCTUATION]
        if not 0 < len(verb) <= 3:
            return False
        relation = lex.RELATIONS.get(" ".join(verb[-2:])) or lex.RELATIONS[verb[-1]]
        converse = {"inside": "contains", "contains": "inside", **lex.OPPOSITES}.get(relation, relation)
        phrase.clauses.append(Clause("relate", {"relation": converse, "anchor": anchor.program()}))
        self.at = len(self.tokens)
        return True
