"""What a text may be about: the layers, columns, values and other nouns that its words name."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

from deixis.grammar.analysis.text import Wording
from deixis.grammar.words import lexicon as lex
from deixis.program import cells
from deixis.program.catalogue import Catalogue, ColumnFacts, LayerFacts
from deixis.program.units import SPELLINGS
from deixis.vocabulary import layers
from deixis.vocabulary.columns import columns_named, parts_of, values_like, values_named
from deixis.vocabulary.nouns import MEANINGS, concepts_of, is_region, key, singular

_LONGEST_NAME, _LONGEST_VALUE = 4, 8
_EXTENTS = lex.words("zone area plain floodplain reserve buffer district region corridor catchment park extent")
_PLOTS = lex.words("parcel property field lot plot yard garden orchard vineyard pitch paddock block stand tract ward")
_SITES = lex.words("town city site estate farm campus")  # Beside the user's layers, these are the whole of the place.
_ID_PARTS = frozenset("id fid ref name no num number nr code".split())
_SMALL_WORDS = frozenset().union(
    lex.ARTICLES, lex.UNIVERSALS, lex.NEGATIONS, lex.RELATIVES, lex.COPULAS, lex.PREPOSITIONS, lex.PLACE_PREPOSITIONS,
    lex.CONJUNCTIONS, ("with", "none", "how", "what", "have", "has", "do", "does"),
)  # fmt: skip
Span = tuple[int, int]


@dataclass(frozen=True)
class Subject:
    """A kind of thing, which is one of the user's layers or is to be found in the image."""

    noun: str
    layer: LayerFacts | None = field(default=None, compare=False)
    vouched: bool = field(default=False, compare=False)  # The user has examples of it, or has put it in quotes.

    @property
    def columns(self) -> list[ColumnFacts]:
        """Its layer's columns."""
        return list(self.layer.columns) if self.layer else []

    @property
    def linear(self) -> bool:
        """Whether an amount of it is a length."""
        geometry = self.layer and self.layer.geometry
        return geometry == "line" if geometry else concepts_of(self.noun) == {"road"}

    @property
    def has_area(self) -> bool:
        """Whether it covers ground, and so can hold other things."""
        return not self.layer or self.layer.geometry not in ("point", "line")

    @property
    def extensive(self) -> bool:
        """Whether it spreads over other things, as a road, a forest or a flood zone does."""
        head = singular(self.noun.lower().rpartition(" ")[2])
        return self.linear or head in _EXTENTS or (is_region(self.noun) and head not in ("pond", "lake", "reservoir"))

    @property
    def is_plot(self) -> bool:
        """Whether it is a piece of land, which shares its edges with others, and not an object that stands apart."""
        land = not layers.is_visible(self.noun) or is_region(self.noun) or self.is_holder
        return self.layer is not None and self.has_area and land

    @property
    def is_holder(self) -> bool:
        """Whether its noun says that other things stand in it."""
        return singular(self.noun.lower().rpartition(" ")[2]) in _PLOTS | _EXTENTS

    def is_smaller(self, other: "Subject") -> bool:
        """Whether it is an object, such as a building, and the other is a plot that may hold it."""
        return layers.is_visible(self.noun) and not layers.is_visible(other.noun)

    @property
    def known(self) -> bool:
        """Whether it is sure to be a thing on the ground. "Basement" and "permit" are not."""
        return self.layer is not None or self.vouched or layers.is_visible(self.noun)

    def is_own_id(self, column: ColumnFacts, catalogue: Catalogue) -> bool:
        """Whether a column names these features, and not those of another layer, as a building's `parcel_id` does."""
        parts = parts_of(column)
        foreign = any(layer is not self.layer for layer in layers.layers_called(parts[0], catalogue))
        named = parts[-1] in _ID_PARTS and (len(parts) == 1 or self.noun.lower().startswith(parts[0][0]))
        unique = len(column.values) > 1 and all(re.search(r"\d", cells.as_text(value)) for value in column.values[:9])
        return not foreign and (named or (column is self.columns[0] and column.kind == "text" and unique))


@dataclass(frozen=True)
class Cell:
    """A value of a column. `guessed_from` is the word that was typed, if that is not how the value is spelt."""

    column: ColumnFacts
    value: str
    guessed_from: str | None = None


class Names:
    """What each run of a text's words names.

    Args:
        classes: What the user's boxes, examples and land cover are of.
        reserved: The words of the grammar, which are never taken for an unknown noun.

    Attributes:
        nouns: The subject that each run names as a noun.
        cells: For each subject, the values that each run names.
        doubts: A sentence for each run that a rule found ambiguous.
    """

    def __init__(
        self, text: Wording, catalogue: Catalogue, classes: Collection[str], reserved: Collection[str]
    ) -> None:
        self.text, self.catalogue, self.classes, self._reserved = text, catalogue, classes, reserved
        self._class_keys = {key(name) for name in classes}
        self.doubts: dict[str, str] = {}
        self._columns: dict[tuple[int, str, Span], list[ColumnFacts]] = {}
        self._cells = {id(layer): self._cells_of(layer) for layer in catalogue}
        self._wholes = [Subject(layer.noun or "", layer) for layer in catalogue]
        self.nouns = {span: subject for span in self.spans(_LONGEST_NAME) if (subject := self._noun(span))}
        self.nouns = {span: each for span, each in self.nouns.items() if not self._in_a_longer_name(span, each)}
        implied = [each for each in self._wholes if each.noun and (self.cells(each) or self._names_a_column(each))]
        self.subjects = list(dict.fromkeys([*self.nouns.values(), *implied]))

    def spans(self, longest: int, start: int | None = None) -> Iterator[Span]:
        """The runs of words, the longest first."""
        for at in range(len(self.text)) if start is None else [start]:
            yield from ((at, stop) for stop in range(min(at + longest, len(self.text)), at, -1))

    def cells(self, subject: Subject) -> dict[Span, list[Cell]]:
        """The values of a subject's columns that the text names."""
        return self._cells.get(id(subject.layer), {})

    def columns(self, subject: Subject, span: Span) -> list[ColumnFacts]:
        """The columns that a run names. A layer's noun is no column, unless it is the column's whole name."""
        if (asked := (id(subject.layer), subject.noun, span)) not in self._columns:
            words = [self.text.as_typed(at, at + 1).casefold() for at in range(*span)]
            fair = all(re.match(r"\w", word) for word in words) and not _SMALL_WORDS.issuperset(words)
            whole = bool(layers.layers_called(" ".join(words), self.catalogue)) or lex.CLOSED.issuperset(words)
            found = columns_named(words, subject.columns, whole=whole) if fair else []
            self._columns[asked] = [] if whole and key(" ".join(words)) == key(subject.noun) else found
        return self._columns[asked]

    def doubt(self, typed: str, meanings: list[str]) -> None:
        """Note that some words have several meanings. It is told if the text then has no reading."""
        self.doubts[typed] = f'"{typed}" could mean {" or ".join(meanings)}'

    def is_small(self, span: Span) -> bool:
        """Whether a run is a number, a letter or a word such as "no", which is a value only beside its column."""
        word = self.text[span[0]]
        return span[1] == span[0] + 1 and (word in _SMALL_WORDS or len(word) == 1 or word.isdigit())

    def of(self, text: Wording) -> "Names":
        """The names in another text."""
        return self if text is self.text else Names(text, self.catalogue, self.classes, self._reserved)

    def of_the_files(self) -> set[int]:
        """The places of the words that name a column or a value, and are not a layer's noun."""
        spans = [span for each in self._wholes for span in self.cells(each) if not self.is_small(span)]
        spans += [span for span in self.spans(_LONGEST_NAME) if self._is_column(span)]
        return {at for span in spans for at in range(*span)} - self.of_the_layers()

    def of_the_layers(self) -> set[int]:
        """The places of the words that name a layer."""
        return {at for span, subject in self.nouns.items() if subject.layer for at in range(*span)}

    def _is_column(self, span: Span) -> bool:
        return any(self.columns(each, span) for each in self._wholes)

    def _names_a_column(self, subject: Subject) -> bool:
        return any(self.columns(subject, span) for span in self.spans(_LONGEST_NAME))

    def _cells_of(self, layer: LayerFacts) -> dict[Span, list[Cell]]:
        found = {}
        for span in self.spans(_LONGEST_VALUE) if layer.columns else ():
            ends = (self.text[span[0]], self.text[span[1] - 1])
            if span[1] > span[0] + 1 and not all(re.match(r"\w", word) for word in ends):
                continue
            typed = self.text.as_typed(*span)
            named = [Cell(column, value) for column in layer.columns for value in values_named(typed, column)]
            free = ends[1] not in self._reserved or ends[1].endswith("ed")
            own = typed.replace(" ", "").isalpha() and free and key(typed) not in MEANINGS
            if not named and own and span[1] - span[0] <= 2:
                named = [Cell(each, value, typed) for each in layer.columns for value in values_like(typed, each)]
            if named:
                found[span] = named
        return found

    def _noun(self, span: Span) -> Subject | None:
        words, catalogue = self.text.plain(*span), self.catalogue
        if not all(re.match(r"""["`]?[^\W\d]""", word) for word in words[:1]) or not re.search(r"\w", words[-1]):
            return None
        quoted = len(words) == 1 and self.text.is_quoted(span[0])
        words = self.text.as_typed(*span).casefold().split() if quoted else words
        noun = " ".join([*words[:-1], singular(words[-1])])
        if found := layers.layers_called(noun, catalogue):
            return Subject(str(found[0].noun), found[0])
        if found := layers.layers_labelled(noun, catalogue):
            return Subject(noun, found[0])
        if any(span in each for each in self._cells.values()):
            return None
        if (found := layers.layers_meant(noun, catalogue)) and not self.columns(Subject("", found[0]), span):
            if noun == "area":  # It is no short name for a layer of protected areas.
                return None
            return Subject(noun if len(found) > 1 else str(found[0].noun), found[0])
        if self._is_column(span) or " ".join(words) in SPELLINGS or words[-1] == "cover":
            return None
        if quoted or key(noun) in self._class_keys:
            return Subject(noun, vouched=True)
        if layers.layers_wider(noun, catalogue) or (catalogue and " ".join(words) in _SITES):
            return None
        if layers.is_visible(noun) and (len(words) > 1 or words[0] not in lex.CLOSED):
            return Subject(noun)
        word, counted = words[0], self.text.words[span[0]].definite or self.text[span[0] - 1] in ("a", "each", "any")
        plain = len(words) == 1 and word.isalpha() and not ({word, noun} & {*self._reserved, *lex.CLOSED})
        return Subject(noun) if plain and (noun != word or counted) and not word.endswith("ed") else None

    def _in_a_longer_name(self, span: Span, subject: Subject) -> bool:
        """Whether a noun is only a part of another's name, as "road" is of "road sign"."""
        return any(
            other[0] <= span[0] and span[1] <= other[1] and other != span and theirs != subject
            for other, theirs in self.nouns.items()
        )
