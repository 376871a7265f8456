"""Finds the words that a program for a group or a question does not honour, and words the refusal."""

import re
from collections.abc import Collection, Iterator, Sequence

from deixis.grammar.analysis.patterns import vocabulary
from deixis.grammar.analysis.reader import Analysis
from deixis.grammar.analysis.subjects import Names
from deixis.grammar.refusals import Declined, Unhonoured
from deixis.grammar.words import lexicon as lex
from deixis.grammar.words.tokens import tokenize
from deixis.notices import Option, Part
from deixis.program import tree, units
from deixis.program.catalogue import Catalogue, LayerFacts
from deixis.program.english import plural
from deixis.program.text import show
from deixis.program.tree import Program
from deixis.vocabulary import layers
from deixis.vocabulary.adjectives import CHANGES
from deixis.vocabulary.columns import columns_named, stem, values_named
from deixis.vocabulary.nouns import MEANINGS, key, singular, words_of

_LISTED = 6  # A refusal lists the columns of at most this many layers.
_NO_THINGS = lex.words(
    "share total buffer percent percentage proportion fraction sum average mean count number overlap covered"
)
# Words that the grammar of phrases passes over, although they change which features are meant.
_EXACTING = re.compile(
    r"\b(?:completely|entirely|fully|wholly|partly|partially|mostly)"
    r"(?= (?:in|inside|within|outside|covered|under|beneath|over|on)\b)|\bjust(?= (?:inside|outside)\b)|!?=",
    re.IGNORECASE,
)
# It takes "or" for "and" where a second place follows. "50 m or above" is a bound.
_OR_ELSEWHERE = re.compile(
    r"\bor(?= (?:(?:that |which )?(?:is|are) )?(?:in|on|at|near|next|close|far|beside|along|behind|between|within|"
    r"inside|outside|above|below|left|right|north|south|east|west|to the|(?:more|less) than \d\S*) \w)",
    re.IGNORECASE,
)
# It takes the edge of anything for that of the picture.
_OF_SHAPES = re.compile(
    r"(?:\bits|\btheir|'s) (?:edge|boundary|border)|\bboundar(?:y|ies)\b(?! of the (?:image|picture))"
)
# It takes "near all the wells" and "nearest to the most wells" for "near any well".
_QUANTIFIED = re.compile(
    r"(?:\bwithin \d\S*(?: \w+)? of|\b(?:contain|touch|cross|intersect|overlap)\w*) (all)\b"
    r"|\b(?:closest|nearest) to the (most|fewest) \w+s\b"
)
_PICTORIAL = frozenset().union(
    lex.CLOSED - lex.FILLERS - lex.PLACERS - lex.VERBS, lex.ATTRIBUTES, lex.PLACE_NOUNS, lex.FRAMES, lex.PRONOUNS,
    lex.REQUESTS, lex.RATE_WORDS, lex.EMPTY_IN_QUESTIONS, lex.LAYOUTS, units.WATTS, " ".join(lex.RELATIONS).split(),
    lex.words("most far row rows column columns corner corners"),
    lex.words("ignore ignoring parked moored docked visible then oclock"),
)  # fmt: skip
_NARROWING = tree.At | tree.Band | tree.Is | tree.Relational | tree.Nth | tree.First | tree.Line | tree.Metric


def is_several(program: Program) -> bool:
    """Whether it is a question, or is for a group. "The ship and the car" is a list of single objects."""
    if isinstance(program, tree.And | tree.Or):
        return is_several(program.of) or (isinstance(program, tree.Or) and is_several(program.other))
    if isinstance(program, tree.QuestionOperator):
        return True
    one = (isinstance(program, tree.Take) and program.n == 1) or isinstance(getattr(program, "of", None), tree.Nth)
    return program.gives_group and not one


def layers_of(noun: str, catalogue: Catalogue) -> list[LayerFacts]:
    """The layers that a noun names, in any way."""
    ways = (layers.layers_called, layers.layers_labelled, layers.layers_meant)
    return next(filter(None, (way(noun, catalogue) for way in ways)), [])


def unhonoured(program: Program, dropped: Sequence[str], analysis: Analysis) -> list[str]:
    """The words that the forgiving grammar's program may not do without. One object can spare those that describe it.

    Args:
        dropped: The words that it is known to leave out.
    """
    names = analysis.names
    vouched = [*names.classes, *(subject.noun for subject in names.subjects if subject.vouched)]
    lost = [*misplaced(program, names.catalogue, vouched), *dropped]
    of_files = names.of_the_layers() or any(map(names.cells, names.subjects))
    if not (
        of_files or lost[: len(lost) - len(dropped)] or any(_is_in_files([word], names.catalogue) for word in dropped)
    ):
        return [*lost, *_passed_over(names.text.typed, program)] if is_several(program) else []
    if not is_several(program) and _is_one_placed(program, names):
        described = {singular(names.text[at]) for at in analysis.strange}
        return [word for word in lost if not described.issuperset(words_of(word))] + _unread(program, analysis, ())
    return [*lost, *_passed_over(names.text.typed, program)] or _unread(program, analysis, analysis.strange)


def _is_one_placed(program: Program, names: Names) -> bool:
    """Whether one object is asked for, and its place, order or neighbour singles it out."""
    first = min(names.nouns, default=None)
    plural_noun = first is not None and singular(names.text[first[1] - 1]) != names.text[first[1] - 1]
    has = any(getattr(node, "relation", "") == "has" for node in tree.walk(program))
    return not (isinstance(program, tree.Select) or has or (plural_noun and names.text[0] == "which"))


def _unread(program: Program, analysis: Analysis, strange: Sequence[int]) -> list[str]:
    """The words about a layer that the forgiving grammar has taken in, although it cannot know what they mean."""
    names, text = analysis.names, analysis.names.text
    nouns = {at for span in names.nouns for at in range(*span)}
    places = (at for at in (*strange, *names.of_the_files()) if at not in nouns)
    unread = [text[at] for at in places if not all(word in _PICTORIAL for word in tokenize(text[at]))]
    # A map has no front, back or height, and these are what is made of "set back", "furthest inside" and "whose".
    keywords = {value for node in tree.walk(program) for _, value in node if isinstance(value, str)}
    unseen = keywords & {"front", "back", "tallest"} or (
        tree.ANYTHING in keywords and not lex.PRONOUNS & {*text.plain()}
    )
    return unread or list(_misread(program, names)) or ([analysis.stuck_at] if unseen else [])


def _misread(program: Program, names: Names) -> Iterator[str]:
    """The words that mean something in an analyst's question, and that the forgiving grammar read as something else."""
    text, nouns, nodes = names.text, tree.nouns(program), list(tree.walk(program))
    words, typed = text.plain(), text.typed.lower()
    for noun in nouns:  # "Fields split by" are no "field splits".
        if key(noun) not in MEANINGS and not layers_of(noun, names.catalogue):
            yield from (word for word in noun.split() if word in vocabulary() and key(word) not in MEANINGS)
    used = {key(word) for noun in nouns for word in noun.split()}
    yield from (text[at] for at in names.of_the_layers() if text[at] in lex.VERBS and key(text[at]) not in used)
    yield from _OF_SHAPES.findall(typed)
    yield from map("".join, _QUANTIFIED.findall(typed))
    for compound in re.findall(r"[a-z]+(?:-[a-z]+)+|\bone \w+", typed):  # It would pass over both halves of "one-way".
        if any(word in lex.FILLERS and key(word) not in used for word in re.split("[- ]", compound)):
            yield compound
    if isinstance(program, tree.Area | tree.Length | tree.Distance) and "every" in words:
        yield "every"
    if isinstance(program, tree.Density) and any(each.layer and each.linear for each in names.nouns.values()):
        yield from re.findall(r"\bdensity\b", typed)  # That of roads is their length, and not their number, by area.
    if not any(isinstance(node, tree.Nth | tree.First | tree.Tally | tree.At) for node in nodes):
        yield from re.findall(r"(?<!at )\b(?:most|fewest|least)\b", typed)
    if any(isinstance(node, tree.Take | tree.First) and node.n > 1 for node in nodes):
        yield from re.findall(r"\b(?:\d+|two|three|four)-[a-z]+", typed)
    zoned = any(getattr(node, "relation", "") == "inside" or isinstance(node, tree.Question) for node in nodes)
    if not zoned and any(isinstance(node, tree.Nth) for node in nodes):
        yield from re.findall(r"(?<=\w )each\b(?! other| of| side)", typed)


def _passed_over(text: str, program: Program) -> list[str]:
    """The exacting words of a text that the grammar of phrases reads as if they were not there."""
    words = _EXACTING.findall(text)
    if not any(isinstance(node, tree.Or) for node in tree.walk(program)):
        words += _OR_ELSEWHERE.findall(text)
        if sum(isinstance(node, tree.Not) for node in tree.walk(program)) == 1:
            words += re.findall(r"\bnot \w+ (or) \w", text.lower())
    words += re.findall(r"\bno \w+(?: \w+)?,? (but) an? ", text.lower())  # It would be taken for "except".
    if isinstance(program, tree.Exists):
        words += re.findall(r"^\W*(?:are|is|do|does) (all|both|every)\b", text.lower())
    if isinstance(program, tree.CountEach):
        words += re.findall(r"\beach other\b", text.lower())
    for_each = tree.Each | tree.CountEach | tree.Density | tree.Rate
    if isinstance(program, tree.QuestionOperator) and not isinstance(program, for_each | tree.Compare):
        listed = getattr(program, "summary", "") == "each"
        words += (
            [] if listed else re.findall(r"\b(?:per(?! cent| pixel| px)|(?<!^count )each(?! other))\b", text.lower())
        )
    return words


def misplaced(program: Program, catalogue: Catalogue, vouched: Collection[str] = ()) -> Iterator[str]:
    """The words of a program's nouns that must not be sought in the image, nor matched loosely to a layer.

    Args:
        vouched: Nouns that the user has examples of, or has put in quotes.
    """
    known = {key(noun) for noun in vouched}
    for noun in tree.nouns(program):
        words = noun.split()
        if (
            key(noun) in known
            or layers_of(noun, catalogue)
            or any(key(noun) == key(x) for each in catalogue for x in each.labels)
        ):
            continue
        no_thing = noun in _NO_THINGS or (catalogue and noun in ("area", "land"))  # Beside layers, it is the ground.
        if _is_in_files(words, catalogue) or layers.layers_wider(noun, catalogue) or no_thing:
            yield noun
        elif key(noun) not in MEANINGS:
            rests = (words[:at] for at in range(1, len(words)) if layers_of(" ".join(words[at:]), catalogue))
            yield from next(rests, [word for word in words if _is_in_files([word], catalogue) or word in _NO_THINGS])
    for node in tree.operators(program):
        if isinstance(node, tree.Relate | tree.Tally) and node.relation in ("has", "inside", "overlaps"):
            held = [
                noun for noun in tree.targets(node.anchor) if key(noun) not in known and not layers_of(noun, catalogue)
            ]
            if any(layers_of(noun, catalogue) for noun in tree.targets(node)):
                yield from (noun for noun in held if noun != tree.ANYTHING and not layers.is_visible(noun))


def _is_in_files(words: Sequence[str], catalogue: Catalogue) -> bool:
    return any(
        columns_named(words, layer.columns) or any(values_named(" ".join(words), each) for each in layer.columns)
        for layer in catalogue
    )


def _conditions(program: Program) -> int:
    return sum(isinstance(node, _NARROWING | tree.Covered) for node in tree.operators(program))


def left_out_by(program: Program, ours: Program, lost: Sequence[str]) -> list[str]:
    """What a model's program leaves out, judged by the grammar's program for the text and the words that it lost."""
    written = {stem(word) for word in re.findall(r"[^\W_]+", show(program).casefold())}
    said = sum(len(noun.split()) - 1 for noun in tree.nouns(program) if key(noun) not in MEANINGS)
    missing = [word for word in lost if not {stem(part) for part in re.findall(r"[^\W_]+", word.casefold())} <= written]
    gained = _conditions(program) + said - _conditions(ours)
    if gained < 0 and not lost:
        return [noun for noun in tree.nouns(ours) if noun not in tree.nouns(program)] or ["a condition of the phrase"]
    grammatical = all(word in vocabulary() or word in lex.CLOSED for word in missing)
    return [] if gained > 0 or (grammatical and program != ours) else missing


def _example(layer: LayerFacts) -> str | None:
    """A phrase that selects by one of a layer's columns. One of a few kinds makes the best example."""
    fit = [each for each in layer.columns if each.values and re.fullmatch(r"[^\W\d]\w*", each.name)]
    for column in sorted(
        fit, key=lambda each: (each.kind != "text" or len(each.values) > 12, each is layer.columns[0])
    ):
        value = column.span[1] if column.span else "yes" if column.kind == "yes_no" else column.values[0]
        if re.fullmatch(r"[\w .-]{1,40}", typed := f"{value:.12g}" if isinstance(value, float) else str(value)):
            noun = plural(layer.noun or layer.labels[0])
            return f"{noun} where {column.name} = {typed if column.span else repr(typed)}"
    return None


def refusal(
    words: Sequence[str],
    wider: Program | None,
    catalogue: Catalogue,
    *,
    why: str | None = None,
    without: str | None = None,
) -> Declined:
    """The error that names the words, lists the columns that there are, and offers a wording that works.

    Args:
        wider: The program that leaves them out.
        why: The reason, if it is not that nothing says what they mean.
        without: The text without them.
    """
    nouns = tree.nouns(wider) if wider else []
    named = [layer for noun in nouns for layer in layers_of(noun.split()[-1], catalogue) + layers_of(noun, catalogue)]
    listed = list({id(layer): layer for layer in named or catalogue}.values())[:_LISTED]
    quoted = ", ".join(f'"{word}"' for word in dict.fromkeys(words))
    reason = "neither your layers nor the image can tell that" if listed else "Deixis cannot tell that from the image"
    lines = [f"There is no answer, because {quoted} cannot be honoured: {why or reason}."]
    lines += [f"  {layer.described()}" for layer in listed]
    example = next(filter(None, map(_example, listed)), None)
    noun = plural(nouns[0].split()[-1]) if nouns else "ships"
    offer = example or without or f"all {noun} on the left"
    lines.append(f'A wording that works is "{offer}".')
    if listed:
        lines[-1] += " To have a word looked for in the image, put it in double quotes."
    ending = f' answers the wider "{without}".' if without else " answers without it."
    parts: tuple[Part, ...] = (" ", Option("always_answer"), ending) if wider else ()
    if CHANGES.intersection(" ".join(words).lower().split()):
        parts = (" To compare two dates, give the earlier image with ", Option("before"), ".", *parts)
    return Unhonoured("\n".join(lines), *parts, words=words, wider=wider)
