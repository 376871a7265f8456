"""Reads a text as a question if it is one, and otherwise as a phrase."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from operator import gt

from pydantic import ValidationError

from deixis.errors import InputError
from deixis.grammar.accounting import unaccounted
from deixis.grammar.analysis.reader import Analysis
from deixis.grammar.phrases.lists import new_parser, read_query, read_step
from deixis.grammar.phrases.parser import Context, Parser
from deixis.grammar.questions.forms import read_question
from deixis.grammar.questions.parts import QuestionParser
from deixis.grammar.refusals import Declined, refuse_misread, refuse_other_languages
from deixis.grammar.widening import is_several, layers_of, refusal, unhonoured
from deixis.grammar.words.discourse import Parts, joined_requests, split
from deixis.grammar.words.rewording import reworded
from deixis.grammar.words.tokens import tokenize
from deixis.program import tree, units
from deixis.program.catalogue import Catalogue
from deixis.program.check import check
from deixis.program.tree import Node, Program
from deixis.vocabulary.nouns import MEANINGS, key

MAX_PHRASE = 1000
_GSD = re.compile(
    r"\(?\bGSD\b(?: ?[:=]| of| is)? ?([0-9]{0,6}\.?[0-9]+) ?(cm|m)?\b(?: ?/ ?(?:px|pixel))?\)?", re.IGNORECASE
)


@dataclass(frozen=True)
class Reading:
    """A phrase's program, and the words that it does not account for.

    Attributes:
        unused: Words that may have restricted the choice.
        descriptive: Words of later clauses, said of an object that was already located.
        warnings: A sentence for each repair that was made to the text.
        refusal: Why the program must not answer the text, if it is that of a wider group or question.
    """

    program: Program
    unused: tuple[str, ...] = ()
    descriptive: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    refusal: Declined | None = None

    @property
    def doubtful(self) -> bool:
        """Whether a language model would read it better: words are left over, or a noun is a whole clause."""
        strange = (noun for noun in tree.nouns(self.program) if not any(key(word) in MEANINGS for word in noun.split()))
        return len(self.unused) > 1 or "not" in self.unused or any(len(noun.split()) > 2 for noun in strange)


def check_phrase(text: str) -> None:
    """Refuse a phrase that no compiler should be given."""
    if not isinstance(text, str):
        raise InputError(f"The phrase is a {type(text).__name__}; give it as text.")
    if len(text) > MAX_PHRASE:
        raise InputError(f"The phrase has {len(text)} characters; shorten it to {MAX_PHRASE}.")
    if not any(character.isalnum() for character in text):
        raise InputError('The phrase is empty; name an object, as in "the ship on the left".')
    if any("\ud800" <= character <= "\udfff" for character in text):
        raise InputError("The phrase holds bytes that are not UTF-8; type it again.")


def stated_gsd(text: str) -> float | None:
    """The metres a pixel that a phrase states, as in "(GSD: 0.5 m)"."""
    found = _GSD.search(text)
    return (float(found[1]) * units.METRES[(found[2] or "m").lower()] or None) if found else None


def read(text: str, catalogue: Catalogue = (), classes: Collection[str] = (), *, scaled: bool = True) -> Reading:
    """Compile a phrase or a question, or raise `Declined` with the reason.

    The strict grammar of `analysis` reads what speaks of the user's layers, or of values. The grammar of phrases reads
    the rest. It is forgiving, so what it leaves out of a group or a question becomes the reading's `refusal`.

    Args:
        classes: What the user's boxes, examples and land cover are of.
        scaled: Whether the size of a pixel is known.
    """
    check_phrase(text)
    analysis = Analysis(_GSD.sub(" ", text), catalogue, classes)
    strict = analysis.program and Reading(analysis.program, warnings=tuple(analysis.warnings))
    of_layers = any(subject.layer for subject in analysis.names.subjects)
    names_a_layer = strict and any(layers_of(noun, catalogue) for noun in tree.nouns(strict.program))
    if strict and names_a_layer and (scaled or not tree.needs_scale(strict.program)):
        return strict
    try:
        loose = _read_loosely(text)
    except Declined as error:
        if strict:
            return strict
        if of_layers:
            return _refused(analysis, error.words, error.wider)
        raise
    lost = unhonoured(loose.program, _dropped(loose, text), analysis)
    if strict and (lost or (_says_more(strict.program, loose.program) and (scaled or not of_layers))):
        return strict
    if lost and of_layers:
        return _refused(analysis, lost, loose.program)
    without = analysis.wider.text if lost and analysis.wider else None
    return replace(loose, refusal=refusal(lost, loose.program, catalogue, without=without)) if lost else loose


def _dropped(loose: Reading, text: str) -> list[str]:
    """The words left out that may restrict. "The ships on the left are rusty" only tells of ships that it has named."""
    tells = text.lstrip().lower().startswith("the ") and "?" not in text
    return [
        *loose.unused,
        *(() if tells and not isinstance(loose.program, tree.QuestionOperator) else loose.descriptive),
    ]


def _says_more(strict: Program, loose: Program) -> bool:
    """Whether a program has what the grammar of phrases cannot say, and would read as something else."""
    if isinstance(loose, tree.Each):
        return False
    operators = list(tree.operators(strict))
    if any(isinstance(node, tree.Covered | tree.Cut | tree.Ranked) for node in operators):
        return True
    if isinstance(strict, tree.Share | tree.CountOf) and not isinstance(loose, tree.QuestionOperator):
        return True
    if isinstance(strict, tree.Compare) and isinstance(loose, tree.Exists):  # "Are all the cars white?"
        return True
    lengths = (
        isinstance(strict, tree.Summarise) and strict.summary == "total" and isinstance(loose, tree.Length | tree.Area)
    )
    several = is_several(loose) or isinstance(strict, tree.QuestionOperator)
    valued = any(isinstance(node, tree.DistanceTo | tree.InIt | tree.Combine) for node in operators)
    return lengths or (several and (valued or any(map(gt, _structure(strict), _structure(loose)))))


def _structure(program: Program) -> tuple[int, int]:
    """How many alternatives a program has, and how many conditions on what a rank has taken.

    The grammar of phrases joins conditions by "and" alone, and puts a group's rank after them.
    """
    nodes = list(tree.walk(program))
    narrowing = (node for node in nodes if isinstance(node, tree.At | tree.Is | tree.Relational | tree.Filter))
    return sum(isinstance(node, tree.Or) for node in nodes), sum(isinstance(node.of, tree.First) for node in narrowing)


def _refused(analysis: Analysis, lost: Sequence[str], loose: Program | None) -> Reading:
    """The refusal of a text about the user's layers, with the wider reading. If there is none, it is raised."""
    names, wider = analysis.names, analysis.wider
    words, why = analysis.words_at(analysis.strange), None
    if not words and names.doubts:
        words, why = list(names.doubts)[:1], f"{next(iter(names.doubts.values()))}; name the column and the layer"
    elif not words:
        words, why = [wider.left_out if wider else analysis.stuck_at], "the grammar cannot read that here"
    program = wider.program if wider else loose
    error = refusal(words, program, names.catalogue, why=why, without=wider.text if wider else None)
    if program is None:
        raise error
    return Reading(program, tuple(words if wider else lost), refusal=error)


def _read_loosely(text: str) -> Reading:
    warnings: list[str] = []
    tokens = tokenize(_GSD.sub(" ", text), warnings)
    refuse_other_languages(tokens)
    try:
        program, unused, descriptive = _read(tokens, warnings)
    except ValidationError:
        raise Declined("The phrase holds a number or a noun out of range; counts run from 1 to 1000.") from None
    if check(program):
        raise Declined("The phrase has too many clauses; keep those that single the object out.")
    if not any(parts.link == "corrects" for parts in _steps(tokens)):
        unused += unaccounted(tokens, program, {*unused, *descriptive}, _program_of)
    refuse_misread(tokens, program, unused, descriptive)
    return Reading(program, tuple(dict.fromkeys(unused)), tuple(descriptive), tuple(warnings))


def _steps(tokens: list[str]) -> list[Parts]:
    """The splits of a text, from its first step to its last."""
    parts = split(tokens)
    return [*_steps(parts.first), parts] if parts else []


def _program_of(tokens: list[str]) -> Program | None:
    try:
        return _read(tokens, [])[0]
    except (InputError, ValidationError):
        return None


def _read(tokens: list[str], warnings: list[str]) -> tuple[Program, list[str], list[str]]:
    """The program, the unused words and the descriptive ones."""
    context, unused, descriptive = Context(), list[str](), list[str]()
    steps = _steps(tokens)
    for index, parts in enumerate(steps):
        earlier = new_parser(reworded(steps[index - 1].last if index else parts.first), context)
        context = read_step(earlier, parts.link)
        if parts.link == "corrects":
            warnings.append(f'The phrase corrects itself, so only "{" ".join(parts.last).strip(" .,")}" was followed.')
        else:
            unused, descriptive = unused + earlier.unused, descriptive + earlier.descriptive
    last = reworded(joined_requests(steps[-1].last if steps else tokens))
    parser: QuestionParser | Parser
    program: Program | None = read_question(parser := QuestionParser(last, context))
    program = program or read_query(parser := new_parser(last, context))
    return program, unused + parser.unused, descriptive + parser.descriptive


def read_phrase(text: str) -> tuple[Node, Reading]:
    """The objects that a text is about. Of a question, they are those that it would count or measure."""
    check_phrase(text)
    reading = _read_loosely(text)
    if is_several(reading.program) and (lost := _dropped(reading, text)):
        reading = replace(reading, refusal=refusal(lost, reading.program, ()))
    node = reading.program
    while isinstance(node, tree.QuestionOperator):
        node = node.of if isinstance(node.of, tree.QuestionOperator) else tree.as_measured(node.of)
    return node, reading
