"""Reads a whole text by the rules, and says what stood in the way if it cannot."""

import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from pydantic import ValidationError

from deixis.grammar.analysis.patterns import Chart, vocabulary
from deixis.grammar.analysis.rules import asking, things, truths  # noqa: F401  Importing them adds their rules.
from deixis.grammar.analysis.subjects import Names
from deixis.grammar.analysis.text import Wording, split
from deixis.grammar.words import lexicon as lex
from deixis.grammar.words.numbers import NUMBER_WORDS
from deixis.program import tree, units
from deixis.program.catalogue import Catalogue
from deixis.program.check import check
from deixis.program.tree import Program
from deixis.vocabulary.layers import words_in
from deixis.vocabulary.nouns import singular
from deixis.vocabulary.spelling import is_english, one_slip

_MOST_WORDS = 60
_MOST_STEPS = 400_000  # About a second, for all the readings of one text together.
_AROUND = 3  # So many words on each side of one that is left out may go with it, as "with" does in "with a basement".
_INERT = [
    wording.split()
    for wording in (
        "together, altogether, in total, in all, overall, all told, also, then, now, today, really, simply, right now, "
        "exact, actual, located, situated, positioned, sited, got, "
        "mapped, physically, itself, themselves, of them, that exist, for me, for us, at present, "
        "at the moment, in question, on record, on file, anywhere, somewhere, ever, out there, thank you, again, "
        "whatsoever"
    ).split(", ")
]
_AS_SHARE = re.compile(r"(?:in|as(?: a)?) (?:percent|percentage|share|proportion)")


@dataclass(frozen=True)
class Wider:
    """The program of a text without some of its words."""

    program: Program
    left_out: str
    text: str


class Analysis:
    """One text, read against the user's layers.

    Attributes:
        program: None if no rule accounts for all its words, or if they can be read in two ways.
        warnings: A sentence for each guess on which the program rests.
    """

    def __init__(self, typed: str, catalogue: Catalogue, classes: Collection[str] = ()) -> None:
        self.warnings: list[str] = []
        self.names = Names(split(typed, self.warnings), catalogue, classes, vocabulary())
        if catalogue and (slips := self._slips()):
            self.warnings += [f'"{self.names.text[at]}" was read as "{word}".' for at, word in slips.items()]
            self.names = self.names.of(self.names.text.respelt(slips))
        if canopies := self._bare_canopies():
            self.names = self.names.of(self.names.text.respelt(dict.fromkeys(canopies, "tree canopy")))
        self._reached, self._steps = 0, _MOST_STEPS
        self.program = next(filter(None, map(self._read, _plainer(self.names.text))), None)
        literals = (
            {node.literal for node in tree.operators(self.program) if isinstance(node, tree.Where)}
            if self.program
            else set()
        )
        self.warnings += [
            f'"{cell.guessed_from}" was taken to mean {cell.column.name} = "{cell.value}".'
            for subject in self.names.subjects
            for found in self.names.cells(subject).values()
            for cell in found
            if cell.guessed_from and cell.value in literals
        ]

    def _slips(self) -> dict[int, str]:
        """The words that are one slip from just one word of the user's files or of the rules. Names are left alone."""
        text, found = self.names.text, {}
        typed = {at: text[at] for at in self.strange if len(text[at]) > 4 and text.as_typed(at, at + 1).islower()}
        known = vocabulary() | words_in(self.names.catalogue) if typed else set()
        for at, word in typed.items():
            near = {singular(each): each for each in sorted(known, reverse=True) if one_slip(word, each)}
            if len(near) == 1 and word.isalpha() and not is_english(word):
                found[at] = near.popitem()[1]
        return found

    def _bare_canopies(self) -> list[int]:
        """The places of a "canopy" that is of no plant that the text names, and so is that of trees."""
        names = self.names
        known = names.of_the_files() | names.of_the_layers()
        places = [at for at, word in enumerate(names.text.plain()) if word == "canopy" and at not in known]
        said = [each for each in names.subjects if each in names.nouns.values() or names.cells(each)]
        return places if said and all(each.is_holder or each.extensive for each in said) else []

    @property
    def strange(self) -> list[int]:
        """The places of the words that neither a rule nor the user's files know."""
        names, text = self.names, self.names.text
        known = names.of_the_files() | {at for span, each in names.nouns.items() if each.known for at in range(*span)}
        return [
            at
            for at, word in enumerate(text.plain())
            if at not in known
            and re.match(r"""["']?[^\W\d]""", word)
            and not any(word in words for words in _INERT)
            and not any(word in words for words in (vocabulary(), NUMBER_WORDS, lex.ORDINALS, lex.SIDES, lex.ARTICLES))
        ]

    def words_at(self, places: Iterable[int]) -> list[str]:
        """Some words as they were typed, each with those that a hyphen joins to it."""
        text = self.names.text
        chunks = list(re.finditer(r"""[^\s,;:?!()]*[^\s,;:?!().]""", text.typed))
        starts = [text.words[at].start for at in places]
        return [chunk[0].strip("'\"") for chunk in chunks if any(chunk.start() <= at < chunk.end() for at in starts)]

    @property
    def stuck_at(self) -> str:
        """The words from where the rules could go no further."""
        text = self.names.text
        return text.as_typed(max(min(self._reached, len(text) - 1), 0), len(text)) if len(text) else ""

    @cached_property
    def wider(self) -> Wider | None:
        """The reading of the text without the fewest words that take in the strange ones, or that make it readable."""
        text = self.names.text
        stuck = range(min(self._reached, len(text) - 1), max(self._reached - _AROUND - 1, -1), -1)
        cores = [(self.strange[0], self.strange[-1] + 1)] if self.strange else [(at, at + 1) for at in (*stuck, 0)]
        runs = dict.fromkeys(
            (first - before, last + after)
            for first, last in cores
            for before in range(_AROUND + 1)
            for after in range(_AROUND + 1)
        )
        for start, stop in sorted(runs, key=lambda run: run[1] - run[0]):
            if 0 <= start < stop <= len(text) and (program := self._read(text.without(start, stop))):
                rest = (
                    text.typed[: text.words[start].start].rstrip(" -")
                    + " "
                    + text.typed[text.words[stop - 1].stop :].lstrip(" -")
                )
                return Wider(program, text.as_typed(start, stop), re.sub(r"\s+(?=[?.,]|$)|^ ", "", rest))
        return None

    def _read(self, text: Wording) -> Program | None:
        if not 0 < len(text) <= _MOST_WORDS or self._steps <= 0:
            return None
        for rest, unit in [(text, None), *_without_unit(text)]:
            names = self.names.of(rest)
            chart = Chart(names, self._steps)
            try:
                found = [_in_unit(each, unit) if unit else each for each in chart.whole("request")]
            except ValidationError:  # A number or a name is out of range.
                return None
            self._steps = chart.steps
            if names is self.names:
                self._reached = chart.reached
            if programs := [each for each in found if each and not check(each)]:
                return None if self._is_ambiguous(programs, names) else programs[0]
        return None

    def _is_ambiguous(self, programs: list[Program], names: Names) -> bool:
        """Whether a value or a column stood for a layer that was not named, and could as well stand for another."""
        said = {subject.noun for subject in names.nouns.values()}
        first, *others = ({*tree.nouns(program)} - said for program in programs)
        rival = next((each for each in others if each - first and first - each), None)
        if rival:
            typed = " ".join(names.text.as_typed(at, at + 1) for at in sorted(names.of_the_files()))
            self.names.doubt(typed, [f'the layer "{noun}"' for noun in sorted(first ^ rival)])
        return rival is not None


def _plainer(text: Wording) -> Iterator[Wording]:
    """The text, and then the text without one or all of the words that can never narrow a question."""
    yield text
    spans = [
        (at, at + len(words))
        for at in range(len(text))
        for words in _INERT
        if words[0] == text[at] and text.plain(at, at + len(words)) == words
    ]
    yield from (text.without(*span) for span in spans[:4])
    if len(spans) > 1:
        inert = {at for span in spans for at in range(*span)}
        yield replace(text, words=tuple(word for at, word in enumerate(text.words) if at not in inert))


def _without_unit(text: Wording) -> Iterator[tuple[Wording, str]]:
    """The text without the words that give the answer's unit, such as "in hectares" or "(km)", and that unit."""
    for start in range(len(text)):
        for stop in range(start + 2, min(start + 6, len(text) + 1)):
            said = " ".join(text.plain(start, stop))
            bare = re.sub(
                r"^\( (?:in )?(.+) \)$|^(?:, )?(in .+|as .+)", lambda found: found[2] or f"in {found[1]}", said
            )
            bare = f"in {said[2:]}" if stop == len(text) and bare[:2] == ", " else bare
            unit = "%" if _AS_SHARE.fullmatch(bare) else units.SPELLINGS.get(bare[3:]) if bare[:3] == "in " else None
            if unit:
                yield text.without(start, stop + (text[stop] == ",")), unit


def _in_unit(program: Program, unit: str) -> Program | None:
    """A question with its answer in a unit; None if it cannot be."""
    if isinstance(program, tree.Grouped):
        return (amount := _in_unit(program.of, unit)) and program.model_copy(update={"of": amount})
    if (
        isinstance(program, tree.Summarise)
        and isinstance(program.value, tree.Covered)
        and program.value.unit == "%" != unit
    ):
        part = program.value.model_copy(update={"measure": "area" if unit in units.SQUARE_METRES else "length"})
        return program.model_copy(update={"value": part, "unit": unit})
    if isinstance(program, tree.Share) and unit in units.SQUARE_METRES:
        return tree.build_question("area", of=program.of, unit=unit)
    if isinstance(program, tree.Ratio):
        return program if unit == "%" else _in_unit(program.of, unit)
    if not isinstance(program, tree.Amounts) or units.factor(tree.unit_of(program), unit) is None:
        return None
    return program if tree.unit_of(program) == unit else type(program).model_validate(dict(program) | {"unit": unit})
