"""Compiles a question that counts or measures.

question = count | area | share | distance | comparison | presence | fragmentation | rate
           {aside}
aside    = "in" unit | ("ignoring" | "among") noun size | "at" number unit "per" unit
"""

from collections.abc import Callable

from deixis.program import lexicon as lex
from deixis.program import tree, units
from deixis.program.asked import IDLE, LINKS, Asked
from deixis.program.description import Clause
from deixis.program.phrases import Declined
from deixis.program.tree import Question

_POLITE = lex.wordings(
    "please, can you, could you, tell me, give me, what is, what are, calculate, compute, estimate, measure, "
    "determine, work out, report, find, i want to know, roughly, about, approximately, the, ',', :"
)
_COUNT = lex.wordings("how many, count, count how many, number of, the number of, total number of, count the number of")
_SHARE = lex.wordings("percentage, percent, share, fraction, proportion, portion, part")
_EXTENT = lex.wordings("area, size, extent, coverage, surface, surface area, footprint, acreage")
_COVERED = lex.wordings(
    "covered by, covered in, covered with, occupied by, taken up by, made up of, made of, classified as, used for, "
    "consists of, composed of, shows, contains"
)
_COVERS = lex.wordings("cover, covers, occupy, occupies, take up, takes up, make up, makes up")
_THERE = lex.wordings("is there, are there, can you see, do you see, do we have")
_HAS = lex.wordings("contain, have, show, include, hold")
_TOTALS = {"total", "combined", "overall", "average", "mean"}
_NEAREST = ("nearest", "closest")
_WHOLE = lex.FRAMES | {"land", "ground", "area"}


class Asking(Asked):
    """`question` gives None for a phrase that asks for no number and no yes or no."""

    def question(self) -> Question | None:
        """Try each form from the first word that is not politeness."""
        self._asides()
        if self.frame():
            self.skip(lex.PUNCTUATION)
        rules: list[Callable[[], Question | None]] = [
            self._rate, self._two_steps, self._fragmentation, self._distance, self._which, self._share, self._count,
            self._area, self._presence,
        ]  # fmt: skip
        while self.peek():
            start = self.at
            for rule in rules:
                if question := rule():
                    return question
                self.at = start
            if not self.wording(_POLITE):
                break
        return None

    def _count(self) -> Question | None:
        if not self.wording(_COUNT):
            return None
        start = self.at
        if (unit := self.unit()) in units.SQUARE_METRES:
            self._unit = unit
            self.skip(LINKS, ("of", "the"))
            self.wording(_COVERED)
            return self._area_of([word for word in self._rest() if word not in _COVERS])
        self.at = start
        self.wording(["of the", "of"])
        return tree.CountOf(of=self._set(self._rest()))

    def _area(self) -> Question | None:
        if self.wording(["how large", "how big"]):
            self.wording(["an area"])
            self.skip(LINKS)
            return self._area_of([word for word in self._rest() if word not in _COVERS])
        if self.wording(["how long is", "length of", "the length of"]):
            return tree.build_question("length", of=self._set(self._rest()), unit=self._length_unit())
        asked = self.wording(["how much", "what"])
        total = self.take(_TOTALS)
        kind = "mean_area" if total in ("average", "mean") else "area"
        self.wording(["land"] if self.peek(1) in _EXTENT else [])
        if self.wording(_EXTENT):
            self.skip(LINKS)
            # "the area of the image near the road" asks for a place, not a number.
            linked = self.take(("of",)) or self.wording(_COVERED) or _COVERS.intersection(self.tokens)
            if not linked or self.peek(1) in lex.FRAMES or not (asked or total or self._unit or self._asks()):
                return None
            return self._area_of([word for word in self._rest() if word not in _COVERS], kind)
        if asked == "how much" or ((total or self._unit or self._asks()) and self._names_extent()):
            return self._area_of(self._rest(), kind)
        return None

    def _asks(self) -> bool:
        """Whether a word of asking came first, or "area" did: "the area of forest on the left" is a request."""
        return self.tokens[0] not in ("the", "find") or "?" in self.tokens

    def _names_extent(self) -> bool:
        """ "total forest area", but not "the service area"."""
        ahead = next((n for n in range(1, 5) if self.peek(n) in _EXTENT), None)
        if ahead is None or self.peek() in lex.CLOSED | _POLITE | _TOTALS or not self._asks_what():
            return False
        del self.tokens[self.at + ahead]
        return True

    def _asks_what(self) -> bool:
        asked = self.tokens[0] in ("what", "calculate", "compute", "measure") and self.peek(1) in _EXTENT
        return asked or self.peek(-1) in _TOTALS or self._unit is not None

    def _share(self) -> Question | None:
        if (words := [word for word in self.tokens[self.at :] if word != "?"])[1:][-1:] == ["percentage"]:
            return (
                None if words[0] in _POLITE | lex.CLOSED | {"what"} else tree.Share(of=self._set(words[:-1], clip=True))
            )
        if not self.wording(["how much of"]):
            asked = self.take(("what", "which"))
            if not (word := self.wording(_SHARE)) or (word in ("part", "portion") and asked != "what"):
                return None
            if not self.take(("of",)):
                return None
        start = self.at
        self.skip(lex.ARTICLES, ("total", "whole", "entire"))
        spot = self.spot()
        self.frame()
        if self.take(_WHOLE) or (spot and (self.peek() in LINKS or self.peek() in ("covered", "occupied"))):
            self.skip(_WHOLE, ("'s", "that"), LINKS)
            self.wording(_COVERED)
            words = [word for word in self._rest() if word not in _COVERS]
            if self._unit in units.SQUARE_METRES and not spot:
                return self._area_of(words)
            return tree.build_question("share", of=self._set(words, clip=True), place=spot and spot.place)
        self.at = start
        whole = self._until(frozenset(LINKS))
        if whole is None or all(word in IDLE for word in self.tokens[self.at :]):  # "the share of forest"
            self.at = start
            return tree.Share(of=self._set(self._rest(), clip=True))
        words = [*whole, ",", *self._rest()]
        if self._unit in units.SQUARE_METRES:
            return self._area_of(words)
        countable = not any(phrase.mass for phrase in self._described(whole)) and "area" not in whole
        part = self._set(words, clip=not countable)
        if countable:
            return tree.Ratio(of=tree.CountOf(of=part), other=tree.CountOf(of=self._set(whole)))
        return tree.Ratio(of=tree.Area(of=part, unit="m2"), other=tree.Area(of=self._set(whole, clip=True), unit="m2"))

    def _distance(self) -> Question | None:
        if self.take(("how",)) and self.take(("many",)) and (unit := self.unit()) in units.METRES:
            self._unit = unit
        elif self.peek(-1) == "how" and self.take(("far", "close")):
            self.take(("away", "apart"))
        elif not self.wording(["distance", "shortest distance", "minimum distance", "gap"]):
            return None
        opening = self.peek()
        self.skip(LINKS, ("it", "there", "apart"))
        opening = self.take(("between", "from", "of")) or opening
        if opening not in LINKS and opening not in ("between", "from", "of", "apart"):
            return None
        if opening in ("between", "are", "apart") and not {"and", "from"} & set(
            self.tokens[self.at :]
        ):  # "the two ships"
            both = self._set(self._rest())
            return tree.build_question(
                "distance", of=tree.Nth(of=both, n=1, order="left"), anchor=both, unit=self._length_unit()
            )
        one = self._until(("and",) if opening == "between" else ("to",) if opening == "from" else ("from", "to", "and"))
        while one and one[-1] in lex.SUPERLATIVES | lex.ORDINALS and (more := self._until(("from", "to", "and"))):
            one = [*one, self.tokens[self.at - len(more) - 2], *more]  # "the ship closest to the bridge"
        while one and self.peek(1) in lex.SIDES and set(one) & set(lex.ORDINALS) and (more := self._until(("from",))):
            one = [*one, "from", *more]  # "the second ship from the left"
        if not one:
            raise Declined('Name both ends of the distance, as in "how far is the ship from the bridge?".')
        other = [word for word in self._rest() if word not in _NEAREST]  # The shortest way finds it.
        one = [word for word, after in zip(one, [*one[1:], ""], strict=True) if word not in _NEAREST or after == "to"]
        ends = self._set([word for word in one if word != "away"]), self._set(other)
        return tree.build_question("distance", of=ends[0], anchor=ends[1], unit=self._length_unit())

    def _which(self) -> Question | None:
        """ "which covers more, forest or water?"."""
        if not (self.take(("which", "what")) and (before := self._until((",", ":"))) and "or" in self.tokens):
            return None
        if not {"more", "larger", "bigger", "greater"} & set(before) or not (one := self._until(("or",))):
            return None
        counted = not any(phrase.mass for phrase in self._described(one)) and not (_EXTENT | _COVERS) & set(before)
        first, second = self._amounts(one, self._rest(), counted)
        return tree.Greater(of=first, other=second)

    def _presence(self) -> Question | None:
        if self.wording(_THERE):
            return self._how_many_there(self.tokens[self.at - 2] == "are")
        if not (verb := self.take(("does", "do", "is", "are"))):
            return None
        start = self.at
        if self.take(lex.ARTICLES) and self.take(lex.FRAMES) and self.take(_HAS):
            return self._how_many_there(None)
        self.at = start
        if verb in ("does", "do") and (subject := self._until(_COVERS)):
            return self._covers(subject)
        if self.peek() in ("more", "less", "over", "under", "at"):  # "is more than 20% of the image forest?"
            return self._how_many_there(None)
        if self.take(("any",)) or self.tokens[-2:] in (["present", "?"], ["visible", "?"]) or self.tokens[-1] == "?":
            return self._predicate()
        return None

    def _predicate(self) -> Question:
        """ "is any forest within 50 m of water?", "is the largest lake over 2 ha?"."""
        start = self.at
        if self.peek() == "the" and (subject := self._until(tuple(lex.BOUNDS))):
            self.at = start + len(subject)
            bound, quantity = self.meaning(lex.BOUNDS), self.quantity()
            if not quantity and self.peek(-1) == "than" and self.peek(-2) in ("larger", "bigger", "greater", "smaller"):
                order = 1 if bound == "over" else -1
                first, second = self._amounts(subject, self._rest(), counted=False)[::order]
                return tree.More(of=first, other=second)
            if quantity and quantity.is_area:
                self._unit = quantity.unit
                named = (
                    subject[subject.index("of") + 1 :]
                    if _EXTENT.intersection(subject[:3]) and "of" in subject
                    else subject
                )
                return tree.build_question("compare", of=self._area_of(named), bound=bound, number=quantity.number)
        self.at = start
        phrases = self._described(words := self._rest())
        if any(phrase.order and phrase.clauses for phrase in phrases):
            raise Declined('That question cannot be read; ask for the number, as in "how far is ... from ...?".')
        return tree.Exists(of=self._set(words))

    def _covers(self, subject: list[str]) -> Question | None:
        start = self.at
        if (bound := self.meaning(lex.BOUNDS)) and (quantity := self.quantity()):
            self._unit = quantity.unit
            return tree.build_question("compare", of=self._area_of(subject), bound=bound, number=quantity.number)
        if bound and (number := self._percent()) is not None:
            return tree.build_question("compare", of=tree.Share(of=self._set(subject)), bound=bound, number=number)
        self.at = start
        more = self.peek() not in ("less",) and "smaller" not in self.tokens[start : start + 2]
        if self._until(("than",)) is None:
            return None
        first, second = self._amounts(subject, self._rest(), counted=False)[:: 1 if more else -1]
        return tree.More(of=first, other=second)

    def _how_many_there(self, plural: bool | None) -> Question:
        start = self.at
        if self.wording(["multiple", "several"]):
            return tree.Compare(of=tree.CountOf(of=self._set(self._rest())), bound="over", number=1)
        if bound := self.meaning(lex.BOUNDS):
            amount: Question | None = None
            if (number := self._percent()) is not None:
                self.frame()
                self.skip(LINKS, ("of",))
                self.wording(_COVERED)
                amount = tree.Share(of=self._set(self._rest(), clip=True))
            elif (quantity := self.quantity()) and quantity.is_area:
                self.take(("of",))
                self._unit, number = quantity.unit, quantity.number
                amount = self._area_of(self._rest())
            elif (number := self.number()) is not None:
                amount = tree.CountOf(of=self._set(self._rest()))
            if amount:
                return tree.build_question("compare", of=amount, bound=bound, number=number)
        self.at = start
        if (word := self.take(("more", "less", "fewer"))) and (one := self._until(("than",))):
            counted = plural is not False and not any(phrase.mass for phrase in self._described(one))
            first, second = self._amounts(one, self._rest(), counted)[:: 1 if word == "more" else -1]
            return tree.More(of=first, other=second)
        self.at = start
        if (number := None if self.peek() in ("a", "one") else self.count()) is not None:
            return tree.Compare(of=tree.CountOf(of=self._set(self._rest())), bound="at_least", number=number)
        if self.take(("no",)):
            return tree.Compare(of=tree.CountOf(of=self._set(self._rest())), bound="at_most", number=0)
        return tree.Exists(of=self._set(self._rest()))

    def _fragmentation(self) -> Question | None:
        states = ("connected", "fragmented", "contiguous", "continuous")
        opening = self.wording(["is", "are", "how fragmented is", "how fragmented are"])
        if not opening or not (opening.startswith("how") or "fragmented" in self.tokens):
            return None
        subject, most = self._until(states) or self._rest(), 5
        while self.peek():
            if sizes := self.sizes():
                self._sizes += [Clause("sized", size) for size in sizes]
            elif self.wording(["more than", "over"]):
                most = self.count() or most
            else:
                self.next()
        return tree.Fragmented(of=self._set(subject), n=most)

    def _two_steps(self) -> Question | None:
        """ "find X, then calculate how much of their area is ...": the second step is asked of X."""
        if not (self.take(("find", "select", "take", "identify")) and (subject := self._until((", then", "then")))):
            return None
        rest = self._rest()
        back = next((n for n, word in enumerate(rest) if word in ("their", "them", "its", "these", "those")), None)
        if back is None:
            return None
        after = [word for word in rest[back + 1 :] if word not in _EXTENT]
        if "many" in rest[:back] or "count" in rest[:back]:
            return tree.CountOf(of=self._set([*subject, ",", *after]))
        return self._area_of([*subject, ",", *after]) if "much" in rest or _EXTENT.intersection(rest) else None

    def _rate(self) -> Question | None:
        """ "the solar output in MW at 200 W/m²", "how many tonnes does the forest hold at 150 tonnes per hectare?"."""
        start = self.at
        while self.peek() and not (self.peek(2) == "per" and self.peek()[0].isdigit()):
            self.next()
        before, number, what = self.tokens[start : self.at], self.number(), self.next()
        if number is None or not self.take(("per",)) or (per := self.unit()) not in units.SQUARE_METRES:
            return None
        words, rate = [*before, *self._rest()], number / units.SQUARE_METRES[per or ""]
        if what in units.WATTS:
            wanted = next((word for word in words if word in units.WATTS), what)
            rate *= units.WATTS[what] / units.WATTS[wanted]
            what = {1.0: "W", 1e3: "kW", 1e6: "MW", 1e9: "GW"}[units.WATTS[wanted]]
        idle = lex.RATE_WORDS | LINKS | set(units.WATTS) | lex.REQUESTS - {"of"} | {what, "many", "much", "how"}
        pairs = zip(words, [*words[1:], ""], strict=True)  # "solar output" names no object.
        named = [word for word, after in pairs if word not in idle and not (word == "solar" and after in idle)]
        while named and named[0] in lex.CLOSED:
            del named[0]
        while named and named[-1] in lex.CLOSED and named[-1] not in lex.SIDES:
            named.pop()
        if not named and what.endswith("W"):
            named = ["solar", "panels"]
        return tree.Rate(of=self._set(named, clip=True), number=float(f"{rate:.12g}"), label=what)
