"""Reads the words that compare two dates, such as "new", "was lost" and "built since".

They stand in a sentence wherever a colour can, and belong to the same noun. So each is put as a colour that the text
does not use, the text is read as ever, and the colour then becomes the state of its noun, as in "removed forest".
"""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

from deixis.grammar.reading import Reading, read
from deixis.grammar.refusals import Declined, Unhonoured
from deixis.grammar.words import lexicon as lex
from deixis.grammar.words.dated import States, reworded
from deixis.program import tree
from deixis.program.catalogue import Catalogue
from deixis.program.tree import Program
from deixis.vocabulary.columns import values_named
from deixis.vocabulary.dates import state_of, undated
from deixis.vocabulary.nouns import key, words_of

_STAND_INS = ("purple", "pink", "cyan", "yellow", "brown", "blue", "red", "green")
_LONGEST_NAME = 4


def read_dated(text: str, catalogue: Catalogue = (), classes: Collection[str] = (), *, scaled: bool = True) -> Reading:
    """As `read`, for a picture that has an earlier one. The user's own names and columns keep their words."""
    said = {lex.COLOURS.get(word) for word in re.findall(r"\w+", text.lower())}
    free = [each for each in _STAND_INS if each not in said and not _is_own(each, catalogue, classes)]
    colours: dict[States, str] = {}
    typed: dict[str, str] = {}

    def stand_in(states: States, words: str) -> str:
        if states not in colours and not free:
            return words
        colours[states] = colours.get(states) or free.pop(0)
        typed.setdefault(colours[states], words)
        return colours[states]

    warnings: list[str] = []
    coloured = reworded(text, _own_spans(text, catalogue, classes), stand_in, warnings)
    if not colours:
        reading = read(text, catalogue, classes, scaled=scaled)
        if vague := [noun for noun in tree.nouns(reading.program) if "change" in words_of(noun)]:
            raise _refusal(vague)
        return reading
    if by_columns := _by_columns(text, catalogue, classes, scaled):
        return by_columns
    try:
        reading = read(coloured, catalogue, classes, scaled=scaled)
    except Declined as error:
        raise _as_typed(error, typed, None) from None
    states = {colour: each for each, colour in colours.items()}
    used = {node.attribute for node in tree.operators(reading.program) if isinstance(node, tree.Is)}
    if lost := [typed[each] for each in typed if each not in used or each in (*reading.unused, *reading.descriptive)]:
        raise _refusal(lost)
    program = _with_twins(_lowered(reading.program, states, typed))
    refusal = reading.refusal and _as_typed(reading.refusal, typed, program)
    return replace(reading, program=program, warnings=(*reading.warnings, *warnings), refusal=refusal)


def _is_own(name: str, catalogue: Catalogue, classes: Collection[str]) -> bool:
    names = (*classes, *(each for layer in catalogue for each in (layer.noun or "", *layer.labels)))
    columns = (column for layer in catalogue for column in layer.columns)
    return key(name) in map(key, names) or any(values_named(name, column) for column in columns)


def _own_spans(text: str, catalogue: Catalogue, classes: Collection[str]) -> list[tuple[int, int]]:
    """What is in quotes, and names of several words that the user's files have, such as "New Road"."""
    words = list(re.finditer(r"\w+", text))
    runs = [
        (first.start(), last.end()) for at, first in enumerate(words) for last in words[at + 1 : at + _LONGEST_NAME]
    ]
    quoted = [found.span() for found in re.finditer(r"""(?<!\w)(?:'[^']*'|"[^"]*")(?!\w)""", text)]
    return quoted + [(start, stop) for start, stop in runs if _is_own(text[start:stop], catalogue, classes)]


def _by_columns(text: str, catalogue: Catalogue, classes: Collection[str], scaled: bool) -> Reading | None:
    """The text's reading as it stands, if the user's columns account for it, as `year_built` does for "built since"."""
    try:
        reading = read(text, catalogue, classes, scaled=scaled) if catalogue else None
    except Declined:
        return None
    by_column = reading and any(isinstance(node, tree.Column) for node in tree.operators(reading.program))
    return reading if reading and by_column and not reading.refusal else None


def _refusal(words: Sequence[str]) -> Unhonoured:
    quoted = ", ".join(f'"{word}"' for word in words)
    return Unhonoured(
        f'There is no answer, because {quoted} cannot be honoured there. Say it of one kind of thing, as in "how many '
        'new buildings are there?" or "how much forest was lost?".', words=words,
    )  # fmt: skip


def _as_typed(error: Declined, typed: Mapping[str, str], wider: Program | None) -> Declined:
    def restored(part: Any) -> Any:
        return re.sub(rf"\b({'|'.join(typed)})\b", lambda found: typed[found[0]], part) if type(part) is str else part

    return type(error)(*map(restored, error.notice.parts), words=[*map(restored, error.words)], wider=wider)


def _mapped(node: Any, rule: Callable[[Any], Any]) -> Any:
    """Apply a rule to every operator, the inner ones first."""
    inner = {name: _mapped(each, rule) for name, each in node if isinstance(each, tree.Operator)}
    return rule(node.model_copy(update=inner))


def _in_states(noun: str, states: Collection[str]) -> tree.Node:
    return tree.any_of([tree.Select(noun=f"{state} {noun}") for state in sorted(states)])


def _lowered(program: Program, states: Mapping[str, States], typed: Mapping[str, str]) -> Any:
    def narrowed(node: Any, colour: str) -> Any:
        if isinstance(node, tree.Select) and node.noun != tree.ANYTHING and not state_of(node.noun):
            return _in_states(node.noun, states[colour])
        if isinstance(node, tree.Select) and state_of(node.noun) in states[colour]:
            return node
        if isinstance(node, tree.Select | tree.Not | tree.Nth | tree.Take | tree.First | tree.Ranking):
            raise _refusal([typed[colour]])  # The largest of the new ones is not the largest one, if that is new.
        sides = ["of", "other"] if isinstance(node, tree.Or) else ["of"]
        return node.model_copy(update={side: narrowed(getattr(node, side), colour) for side in sides})

    def rule(node: Any) -> Any:
        return narrowed(node.of, node.attribute) if isinstance(node, tree.Is) and node.attribute in states else node

    return _mapped(program, rule)


def _with_twins(program: Program) -> Any:
    """Beside "new building", "building" is the new and the unchanged ones, so that no object is in the pool twice.

    What was lost is a share, or an exception, of what there was.
    """
    nouns = tree.nouns(program)
    of_a_whole = any(isinstance(node, tree.Ratio | tree.Not) for node in tree.operators(program))

    def rule(node: Any) -> Any:
        if not isinstance(node, tree.Select) or state_of(node.noun):
            return node
        said = {state_of(noun) for noun in nouns if undated(noun) == node.noun} - {None}
        others = {"new", "removed"} & said if of_a_whole and "new" in said else {"removed" if of_a_whole else "new"}
        return _in_states(node.noun, {"unchanged", *map(str, others)}) if said else node

    return _mapped(program, rule)
