"""The parts that every form of question has: its asides, and the sets and amounts that its words name."""

from dataclasses import replace
from typing import Any

from deixis.grammar.phrases.description import Clause, Description
from deixis.grammar.phrases.lists import new_parser, read_list
from deixis.grammar.phrases.parser import Context
from deixis.grammar.words import lexicon as lex
from deixis.grammar.words.cursor import Cursor
from deixis.program import tree, units
from deixis.program.tree import Node, Question
from deixis.vocabulary.nouns import akin, is_region

_IGNORE = lex.wordings("ignore, ignoring, exclude, excluding, not counting, leaving out, leave out, skip, disregard")
_ONLY = lex.wordings("among, only counting, counting only, count only, only count, considering only")
LINKS = (lex.COPULAS | {"falls", "fall", "exist", "exists", "do", "does"}) - {"can"}
IDLE = {"there", "separate", "distinct", "individual", "different", "total", "altogether", "present", "?", "overall"}
IDLE |= {"connected", "contiguous", "you", "see", "can"}
_FLIPPED = {"under": "at_least", "at_most": "over", "over": "at_most", "at_least": "under"}


class QuestionParser(Cursor):
    """A cursor over a question. It hands the noun phrases in it to the grammar of phrases."""

    def __init__(self, tokens: list[str], context: Context) -> None:
        super().__init__(list(tokens))
        self.context = context
        self.unused: list[str] = []
        self.descriptive: list[str] = []
        self.answer_unit: str | None = None
        self.size_limits: list[Clause] = []

    def take_asides(self) -> None:
        """Take out, wherever they stand, the unit of the answer and the sizes to leave out."""
        while self.peek():
            start = self.at
            self.wording(["when counting ,", "when counting"])
            if self.take(("in",)) and (unit := self.unit()):
                self.answer_unit = unit
            elif (word := self.wording(_IGNORE | _ONLY)) and (sizes := self._size_after_noun()):
                flip = _FLIPPED if word in _IGNORE else {}
                self.size_limits += [
                    Clause("sized", size | {"bound": flip.get(size["bound"], size["bound"])}) for size in sizes
                ]
            else:
                self.at = start + 1
                continue
            del self.tokens[start : self.at]
            self.at = start
        while "(" in self.tokens and ")" in self.tokens[(start := self.tokens.index("(")) :]:
            inside = self.tokens[start + 1 : (stop := self.tokens.index(")", start))]
            restricts = any(word[0].isdigit() or word in lex.SIDES or word == "not" for word in inside)
            why = bool(lex.PURPOSES.intersection(inside[-1:]))  # "(flood risk)" says why one asks, and narrows nothing.
            self.descriptive += [] if restricts or why else [word for word in inside if word not in lex.CLOSED]
            self.tokens[start : stop + 1] = inside if restricts else []
        self.at = 0

    def _size_after_noun(self) -> list[dict[str, Any]] | None:
        for _ in range(6):
            if sizes := self.sizes():
                return sizes
            self.next()
        return None

    def rest(self) -> list[str]:
        words, self.at = self.tokens[self.at :], len(self.tokens)
        return words

    def until(self, ends: frozenset[str] | tuple[str, ...]) -> list[str] | None:
        """The words before the next of these wordings, which is consumed."""
        start = self.at
        while self.peek():
            stop = self.at
            if self.wording(ends):
                return self.tokens[start:stop]
            self.next()
        self.at = start
        return None

    def described(self, words: list[str]) -> list[Description]:
        """A question's verb only joins the noun to what is said of it."""
        kept: list[str] = []
        for word in (word for word in words if word not in IDLE):
            kept.append("," if word in LINKS and not lex.RELATIVES.intersection(kept[-1:]) else word)
        while kept and kept[-1] in lex.PUNCTUATION | {"in"}:
            kept.pop()
        parser = new_parser(kept[kept[:1] == [","] :], self.context)
        phrases, _ = read_list(parser)
        self.unused += parser.unused + parser.descriptive
        if len(phrases) == 2 and not (lex.CONJUNCTIONS | lex.PUNCTUATION - {"?"}).intersection(words):
            wide, narrow = phrases  # "How many vehicles are trucks?" is no list of two kinds.
            if akin(wide.noun, narrow.noun):
                return [
                    replace(
                        wide,
                        words=narrow.words,
                        clauses=wide.clauses + narrow.clauses,
                        colours=wide.colours + narrow.colours,
                    )
                ]
            self.unused += narrow.words
            return [wide]
        return phrases

    def set_of(self, words: list[str], *, clip: bool = False) -> Node:
        """All that the words name. For an area, a region is cut where a distance or a part of the frame ends."""
        parts = []
        for phrase in self.described(words):
            single = phrase.definite and not phrase.group and not phrase.mass and not is_region(phrase.noun)
            phrase = replace(phrase, clauses=self.size_limits + phrase.clauses, plural=not single)
            node = phrase.program(one=True, clip=clip and not single)
            parts.append(node.of if isinstance(node, tree.All) else node)
        return tree.any_of(parts)

    @property
    def asks(self) -> bool:
        """Whether it is put as a question. "The area of forest on the left" is a request for that area's mask."""
        return self.tokens[0] not in ("the", "find") or "?" in self.tokens

    def area_of(self, words: list[str], kind: str = "area") -> Question:
        return tree.build_question(kind, of=self.set_of(words, clip=kind == "area"), unit=self.area_unit())

    def area_unit(self) -> str:
        return self.answer_unit if self.answer_unit in units.SQUARE_METRES else "m2"

    def length_unit(self) -> str:
        return self.answer_unit if self.answer_unit in units.METRES and self.answer_unit != "cm" else "m"

    def amounts(self, one: list[str], other: list[str], counted: bool) -> list[tree.Amount]:
        if counted:
            return [tree.CountOf(of=self.set_of(words)) for words in (one, other)]
        return [tree.Share(of=self.set_of(words, clip=True)) for words in (one, other)]

    def percent(self) -> float | None:
        start = self.at
        if self.take(("half",)):
            return 50.0
        if (number := self.number()) is not None and self.wording(["percent", "per cent"]):
            return number
        self.at = start
        return None
