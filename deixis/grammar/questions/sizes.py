"""The questions that sum up a dimension of several objects, or ask for a number for each, or for a density."""

from deixis.grammar.questions.parts import LINKS, QuestionParser
from deixis.grammar.words import lexicon as lex
from deixis.program import tree, units
from deixis.program.tree import Question

_SUMMARIES = lex.table(
    total="total, combined, overall, sum of the, sum of, summed, in total, altogether, together",
    mean="average, mean, on average", median="median",
    smallest="smallest, minimum, min, least, shortest, narrowest",
    largest="largest, biggest, maximum, max, greatest, longest, widest",
)  # fmt: skip
_DIMENSIONS = lex.table(
    area="area, areas, size, sizes, surface area, footprint, footprint area",
    perimeter="perimeter, perimeters, circumference, boundary length",
    length="length, lengths", width="width, widths, breadth, diameter, diameters",
    height="height, heights, elevation, altitude",
)  # fmt: skip
_HOW = {"large": "area", "big": "area", "long": "length", "wide": "width", "tall": "height", "high": "height"}
_EACH = ("each", "every", "per")


def read_statistic(parser: QuestionParser) -> Question | None:
    """ "the median area of the houses", "average ship length", "how wide is each pool?"."""
    summary = parser.meaning(_SUMMARIES)
    if parser.peek() == "how" and parser.peek(1) in _HOW and parser.peek(2) in LINKS:
        dimension, parser.at = _HOW[parser.peek(1)], parser.at + 3
        words = parser.rest()
    elif (found := parser.meaning(_DIMENSIONS)) and parser.take(("of", "among", "for")):
        dimension, words = found, parser.rest()
    elif not found and (noun := parser.until(frozenset(_DIMENSIONS))) and len(noun) < 3 and not lex.CLOSED & set(noun):
        dimension, words = _DIMENSIONS[parser.peek(-1)], ["all", *noun, *parser.rest()]
        if not (summary and parser.asks):
            return None
    else:
        return None
    for size in (2, 1):  # "how long are the ships on average?"
        last = [word for word in words if word not in lex.PUNCTUATION][-size:]
        if " ".join(last) in ("on average", "in total", "altogether", "together", "each"):
            summary, words = (
                _SUMMARIES.get(" ".join(last), "each"),
                words[: len(words) - words[::-1].index(last[0]) - 1],
            )
            break
    if words[:1] in (["each"], ["every"]):
        summary, words = summary or "each", ["all", *(word for word in words[1:] if word != "of" or words[1] != "of")]
    if dimension == "area" and (
        summary in (None, "total", "mean") or not (parser.asks or summary in ("median", "each"))
    ):
        return parser.area_of(words, "mean_area") if summary == "mean" else None
    of, several = parser.set_of(words), any(phrase.group for phrase in parser.described(words))
    if dimension == "length" and summary is None and not several:
        return tree.build_question("length", of=of, unit=parser.length_unit())
    unit = parser.area_unit() if dimension == "area" else parser.length_unit()
    summary = summary or (
        "each" if several and dimension != "perimeter" else "total" if dimension == "perimeter" else "largest"
    )
    return tree.build_question("statistic", of=of, summary=summary, dimension=dimension, unit=unit)


def read_density(parser: QuestionParser) -> Question | None:
    """ "the density of trees", "building density", "how many cars are there per hectare?"."""
    words, unit = [word for word in parser.tokens[parser.at :] if word != "?"], parser.answer_unit
    if (
        "per" in words
        and (per := units.SPELLINGS.get(" ".join(words[words.index("per") + 1 :]))) in units.SQUARE_METRES
    ):
        words, unit = words[: words.index("per")], per
        if any(word[0].isdigit() for word in words[-2:]):
            return None
    elif "density" not in words and words[:2] != ["how", "dense"]:
        return None
    if not words or words[0] in ("what", "the", "calculate", "compute", "estimate"):
        return None  # These are passed over first.
    opening = {"how", "many", "dense", "number", "density", "of", "count"}
    words = [word for at, word in enumerate(words) if word != "density" and not opening.issuperset(words[: at + 1])]
    return tree.build_question(
        "density", of=parser.set_of(["all", *words]), unit=unit if unit in units.SQUARE_METRES else "km2"
    )


def read_count_each(parser: QuestionParser) -> Question | None:
    """ "how many cars are in each parking lot?", "how many pools does each house have?"."""
    if not parser.wording(["how many", "count", "number of", "count the number of"]) or not (
        words := parser.until(_EACH)
    ):
        return None
    anchor, relation = [word for word in parser.rest() if word != "?"], "inside"
    if words[-1] in ("does", "do") and anchor[-1:] and anchor[-1] in lex.RELATIONS:
        words, relation, anchor = words[:-1], "belongs" if anchor[-1] == "have" else "inside", anchor[:-1]
    elif size := next(
        (size for size in (3, 2, 1) if " ".join(words[-size:]) in lex.RELATIONS and len(words) > size), 0
    ):
        words, relation = words[:-size], lex.RELATIONS[" ".join(words[-size:])]
    elif parser.tokens[parser.tokens.index(words[-1]) + 1] != "per" and words[-1] != "for":
        return None
    else:
        words, relation = [word for word in words if word != "for"], "belongs"
    return tree.build_question(
        "count_each", of=parser.set_of(words), relation=relation, anchor=parser.set_of(["all", *anchor])
    )
