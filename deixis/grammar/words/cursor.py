"""A position in a phrase, and the small pieces of grammar that hold no noun phrase."""

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from deixis.grammar.words import lexicon as lex
from deixis.program.units import SPELLINGS, Quantity
from deixis.vocabulary.nouns import MEANINGS, key

_FROM_COMPASS = {"north": "top", "south": "bottom", "east": "right", "west": "left"}
_LONGEST_WORDING = 5
_UTMOST = ("far", "very", "extreme", "most", "way")


@dataclass(frozen=True)
class Spot:
    """A named part of the frame. `extreme` is set by "-most", `far` by "far left"."""

    place: str
    extreme: bool = False
    far: bool = False


class Cursor:
    """Each reader consumes what it recognises, or nothing."""

    def __init__(self, tokens: list[str]) -> None:
        self.tokens, self.at = tokens, 0

    def peek(self, ahead: int = 0) -> str:
        """The word this far on, or "" past either end."""
        return self.tokens[self.at + ahead] if 0 <= self.at + ahead < len(self.tokens) else ""

    def next(self) -> str:
        """Consume one word."""
        self.at += 1
        return self.peek(-1)

    def take(self, words: Collection[str]) -> str | None:
        """Consume one word if it is among these."""
        return self.next() if self.peek() in words else None

    def skip(self, *classes: Collection[str]) -> None:
        """Consume every word that is in one of the classes."""
        while any(self.peek() in words for words in classes):
            self.at += 1

    def wording(self, wordings: Collection[str]) -> str | None:
        """Consume the longest of these wordings that stands here."""
        for size in range(min(_LONGEST_WORDING, len(self.tokens) - self.at), 0, -1):
            if (text := " ".join(self.tokens[self.at : self.at + size])) in wordings:
                self.at += size
                return text
        return None

    def meaning(self, table: Mapping[str, str]) -> str | None:
        """Consume a wording, and give what it means."""
        return table.get(self.wording(table) or "")

    def compound(self) -> int:
        """The length of the known noun of several words that starts here, such as "hot dog"."""
        for size in (3, 2):
            words = self.tokens[self.at : self.at + size]
            if len(words) == size and all(map(str.isalpha, words)) and key(" ".join(words)) in MEANINGS:
                return size
        return 0

    def numeral(self, ahead: int) -> bool:
        """Whether the word this far on is a whole number, in digits or in letters. Nothing is consumed."""
        return self.peek(ahead).isdigit() or self.peek(ahead) in lex.COUNTS

    def count(self) -> int | None:
        """ "two", "2", "both"."""
        if re.fullmatch(r"[0-9]{1,9}", self.peek()):
            return int(self.next())
        return lex.COUNTS.get(self.take(lex.COUNTS) or "")

    def number(self) -> float | None:
        """A count, or a decimal."""
        return float(self.next()) if re.fullmatch(r"[0-9]{1,15}(\.[0-9]+)?", self.peek()) else self.count()

    def unit(self) -> str | None:
        """ "m", "square metres", "hectares"."""
        return self.meaning(SPELLINGS)

    def quantity(self) -> Quantity | None:
        """ "100 m", "half a hectare", "a mile"."""
        start = self.at
        self.skip(("about", "roughly", "approximately"))
        number = 0.5 if self.wording(["half a", "half an"]) else self.number()
        if number is None and self.take(("a", "an")):
            number = self.number() or 1
        if number is not None and (unit := self.unit()):
            return Quantity(number, unit)
        self.at = start
        return None

    def sizes(self) -> list[dict[str, Any]]:
        """ "larger than 2 ha", "between 1 and 5 hectares", "over 50 m long": the arguments of `sized`."""
        start, bounds = self.at, []
        self.wording(["with an area of", "with an area", "with area", "with a size of", "covering", "measuring", "of"])
        if self.take(("between", "from")):
            low, number = self.quantity(), self.number() if self.peek() not in ("and", "to") else None
            if self.take(("and", "to")) and (high := self.quantity()) and (low or number is not None):
                bounds = [("at_least", low or Quantity(number or 0, high.unit)), ("under", high)]
        elif (word := self.wording(lex.BOUNDS)) and (quantity := self.quantity()):
            bounds = [(lex.BOUNDS[word], quantity)]
        elif (quantity := self.quantity()) and self.take(("or",)) and (word := self.next()):
            bounds = [("at_most" if word in ("less", "smaller") else "at_least", quantity)]
        long = self.wording(["long", "in length"]) or {"longer", "shorter"} & set(self.tokens[start : self.at])
        if not bounds or not (bounds[0][1].is_area or long):
            self.at = start
            return []
        self.wording(["in area", "in size"])
        return [{"bound": bound, "number": size.base, "unit": "m2" if size.is_area else "m"} for bound, size in bounds]

    def ordinal(self) -> int | None:
        """ "second" or "2nd"; counted from the far end if negative: "last", "second to last"."""
        start = self.at
        if re.fullmatch(r"[0-9]{1,9}(st|nd|rd|th)", self.peek()):
            n = int(self.next()[:-2])
        elif self.take(("last", "final")):
            return -2 if self.wording(["but one"]) else -1
        elif self.wording(["penultimate", "next to last", "next to the last"]):
            return -2
        elif word := self.take(lex.ORDINALS):
            n = lex.ORDINALS[word]
        else:
            return None
        if self.peek() == "of" and self.tokens[start - 1] in ("one", "a"):  # A fraction.
            self.at = start
            return None
        return -n if self.wording(["last", "to last", "to the last", "from last", "from the last"]) else n

    def spot(self) -> Spot | None:
        """ "upper left corner", "far right", "left-hand side", "northernmost"."""
        start = self.at
        if self.peek(1) == "oclock" and (hour := self.count()) is not None:
            self.next()
            return Spot(lex.CLOCK[hour % 12])
        if self.just():
            self.at = start
            return None
        leading = []
        while self.peek() in _UTMOST or self.wording(["all the way", "all the way to the"]):
            leading.append(self.take(_UTMOST))
        sides: list[str] = []
        extreme = "most" in leading
        while not self.compound():
            if sides and (self.peek(1) in ("row", "column") or self.turned_away()):
                break
            if self.peek() in lex.SIDES and (self.peek() not in ("up", "down") or self._vertical(sides)):
                sides.append(lex.SIDES[self.next()])
            elif sides and self.take(("most",)):
                extreme = True
            elif (self.peek() == "third" and (self.peek(1) == "from" or key(self.peek(1)) in MEANINGS)) or not (
                sides and (self.take(lex.PLACE_NOUNS) or (self.peek(1) in lex.SIDES and self.take(("far",))))
            ):
                break
        if not sides:
            self.at = start
            return None
        return Spot(_combined(sides), extreme or self.peek(-1) == "uppermost", bool(leading))

    def turned_away(self) -> bool:
        """Whether the next word is the "back" of "back to us", which is no place."""
        towards = self.peek(1) in ("to", "towards", "toward") and self.peek(2) in (*lex.VIEWERS, "the")
        return self.peek() == "back" and (towards or self.peek(1) in ("turned", "facing"))

    def just(self) -> bool:
        """The "right" of "right behind", which is no side."""
        start = self.at
        placed = self.peek(-1) in lex.SIDES or self.peek(-1) in ("the", "on", "to", "at", "from", *_UTMOST)
        found = not placed and self.take(("right",)) is not None and self.wording(lex.AFTER_JUST) is not None
        self.at = start + found
        return found

    def place_ahead(self) -> bool:
        """Whether a place comes next, as "on the left" does. Nothing is consumed."""
        start = self.at
        self.skip(lex.PLACERS, lex.FILLERS)
        nearest = self.take(("closest", "nearest")) is not None
        self.take(lex.PLACE_PREPOSITIONS)
        self.skip(lex.ARTICLES)
        found = self.spot() is not None or (nearest and (not self.peek() or self.peek() in lex.VIEWERS))
        self.at = start
        return found

    def _vertical(self, sides: list[str]) -> bool:
        """Whether "up" or "down" is a place here, and no part of a verb."""
        return not sides and (self.peek(-1) in lex.SUPERLATIVES or self.peek(-1) in ("further", "farther"))

    def frame(self) -> bool:
        """ "of the image", "in this aerial photo"."""
        start = self.at
        if self.take(("of", "in", "within", "on", "across", "throughout", "from")):
            self.skip(lex.ARTICLES, ("aerial", "satellite", "whole", "entire", "given"))
            if self.peek() in lex.FRAMES and (self.peek() not in ("screen", "tile") or self.tokens[start] == "of"):
                self.next()
                return True
        self.at = start
        return False

    def line(self) -> tuple[int, str] | None:
        """ "top row", "second column from the right": its number, and the side counted from."""
        start = self.at
        n, spot = self.ordinal(), Spot("front") if self.take(("closest", "nearest")) else self.spot()
        self.take(("most",) if spot else ())
        kind = self.take(("row", "column", "line"))
        if kind is None or (n is None and spot is None):
            self.at = start
            return None
        before = self.at
        if not spot and self.take(("from",)):
            self.take(("the",))
            if not (spot := self.spot()):
                self.at = before
        side = spot.place if spot else "left" if kind == "column" else "top"
        side = {"front": "bottom", "back": "top", **_FROM_COMPASS}.get(side, side)
        if side not in ("left", "right", "top", "bottom"):
            return 1, "middle_column" if kind == "column" else "middle_row"
        return (-n, lex.OPPOSITES[side]) if n and n < 0 else (n or 1, side)


def _combined(sides: Iterable[str]) -> str:
    """One place from its words. A side outweighs "middle" and "edge": "middle left" is the left."""
    named = list(sides)
    across = next((side for side in named if side in ("left", "right", "east", "west")), None)
    down = next((side for side in named if side in ("top", "bottom", "north", "south")), None)
    depth = next((side for side in named if side in ("front", "back")), None)
    if across and down:
        if across in _FROM_COMPASS and down in _FROM_COMPASS:
            return down + across
        return f"{_FROM_COMPASS.get(down, down)}_{_FROM_COMPASS.get(across, across)}"
    flat = across or down or ("center" if "center" in named else None)
    return f"{flat}+{depth}" if flat and depth else flat or depth or named[0]
