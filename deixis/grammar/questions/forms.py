"""Compiles a question that counts or measures.

question = count | area | share | distance | comparison | presence | fragmentation | rate
           {aside}
aside    = "in" unit | ("ignoring" | "among") noun size | "at" number unit "per" unit
"""

import re
from collections.abc import Callable
from dataclasses import replace

from deixis.grammar.phrases.description import Clause, Description
from deixis.grammar.questions.parts import IDLE, LINKS, QuestionParser
from deixis.grammar.questions.sizes import read_count_each, read_density, read_statistic
from deixis.grammar.refusals import Declined
from deixis.grammar.words import lexicon as lex
from deixis.program import tree, units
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
_DISTANCES = lex.wordings(
    "distance, shortest distance, minimum distance, smallest distance, closest distance, least distance, gap"
)
_OWNS = ("have", "has")
_TOTALS = {"total", "combined", "overall", "average", "mean"}
_WHOLE = lex.FRAMES | {"land", "ground", "area"}


def read_question(parser: QuestionParser) -> Question | None:
    """Try each form from the first word that is not politeness. A phrase that asks nothing gives None."""
    parser.take_asides()
    if parser.frame():
        parser.skip(lex.PUNCTUATION)
    rules: list[Callable[[QuestionParser], Question | None]] = [
        _for_each, read_density, _rate, _fragmentation, _distance, _which, _percent_cover, _share, read_count_each,
        _count, read_statistic, _area, _presence,
    ]  # fmt: skip
    while parser.peek():
        start = parser.at
        for rule in rules:
            if question := rule(parser):
                return question
            parser.at = start
        if not parser.wording(_POLITE):
            break
    return None


def _for_each(parser: QuestionParser) -> Question | None:
    """ "the area of forest in each parcel". A plain count for each has a rule of its own."""
    text = " ".join(parser.tokens[parser.at :])
    clause = r"(?:(?:in|inside|within) (?:each|every)|per) (\w+(?: \w+)?)"
    if found := re.fullmatch(r"(?:for|in) (?:each|every) (\w+(?: \w+)?) , (.+)", text):
        zones, rest = found[1], found[2]
    elif found := re.fullmatch(rf"(.+?) (?:is |are |is there |are there |lies )?{clause}(?: [?.])?", text):
        zones, rest = found[2], found[1]
    elif found := re.fullmatch(r"(.+ of) (?:each|every) (\w+(?: \w+)?) (is .+)", text):
        zones, rest = found[2], f"{found[1]} the image {found[3]}"
    else:
        return None
    if zones in units.SPELLINGS or lex.CLOSED & set(zones.split()):
        return None
    inner = QuestionParser([*parser.tokens[: parser.at], *rest.split()], parser.context)
    inner.answer_unit, inner.size_limits = parser.answer_unit, parser.size_limits
    amount = read_question(inner)
    if not isinstance(amount, tree.Area | tree.MeanArea | tree.Share | tree.Density | tree.Statistic | tree.CountOf):
        return None
    if isinstance(amount, tree.CountOf) and not text.startswith(("for ", "in ")):
        return None
    parser.unused += inner.unused
    return tree.Each(of=amount, anchor=parser.set_of(["all", *zones.split()]))


def _count(parser: QuestionParser) -> Question | None:
    if not parser.wording(_COUNT):
        return None
    start = parser.at
    if (unit := parser.unit()) in units.SQUARE_METRES:
        parser.answer_unit = unit
        parser.skip(LINKS, ("of", "the"))
        parser.wording(_COVERED)
        return parser.area_of([word for word in parser.rest() if word not in _COVERS])
    parser.at = start
    parser.wording(["of the", "of"])
    return tree.CountOf(of=parser.set_of(parser.rest()))


def _area(parser: QuestionParser) -> Question | None:
    if parser.wording(["how large", "how big"]):
        parser.wording(["an area"])
        parser.skip(LINKS)
        return parser.area_of([word for word in parser.rest() if word not in _COVERS])
    asked = parser.wording(["how much", "what"])
    total = parser.take(_TOTALS)
    kind = "mean_area" if total in ("average", "mean") else "area"
    parser.wording(["land"] if parser.peek(1) in _EXTENT else [])
    if parser.wording(_EXTENT):
        parser.skip(LINKS)
        # "the area of the image near the road" asks for a place, not a number.
        linked = parser.take(("of",)) or parser.wording(_COVERED) or _COVERS.intersection(parser.tokens)
        if not linked or parser.peek(1) in lex.FRAMES or not (asked or total or parser.answer_unit or parser.asks):
            return None
        return parser.area_of([word for word in parser.rest() if word not in _COVERS], kind)
    if asked == "how much" or ((total or parser.answer_unit or parser.asks) and _names_extent(parser)):
        return parser.area_of(parser.rest(), kind)
    return None


def _names_extent(parser: QuestionParser) -> bool:
    """ "total forest area", but not "the service area"."""
    ahead = next((n for n in range(1, 5) if parser.peek(n) in _EXTENT), None)
    if ahead is None or parser.peek() in lex.CLOSED | _POLITE | _TOTALS or not _asks_what(parser):
        return False
    del parser.tokens[parser.at + ahead]
    return True


def _asks_what(parser: QuestionParser) -> bool:
    asked = parser.tokens[0] in ("what", "calculate", "compute", "measure") and parser.peek(1) in _EXTENT
    return asked or parser.peek(-1) in _TOTALS or parser.answer_unit is not None


def _share(parser: QuestionParser) -> Question | None:
    if (words := [word for word in parser.tokens[parser.at :] if word != "?"])[1:][-1:] == ["percentage"]:
        return (
            None if words[0] in _POLITE | lex.CLOSED | {"what"} else tree.Share(of=parser.set_of(words[:-1], clip=True))
        )
    if not parser.wording(["how much of"]):
        asked = parser.take(("what", "which"))
        if not (word := parser.wording(_SHARE)) or (word in ("part", "portion") and asked != "what"):
            return None
        if not parser.take(("of",)):
            return None
    start = parser.at
    parser.skip(lex.ARTICLES, ("total", "whole", "entire"))
    spot = parser.spot()
    parser.frame()
    if parser.take(_WHOLE) or (spot and (parser.peek() in LINKS or parser.peek() in ("covered", "occupied"))):
        parser.skip(_WHOLE, ("'s", "that"), LINKS)
        parser.wording(_COVERED)
        words = [word for word in parser.rest() if word not in _COVERS]
        if parser.answer_unit in units.SQUARE_METRES and not spot:
            return parser.area_of(words)
        return tree.build_question("share", of=parser.set_of(words, clip=True), place=spot and spot.place)
    parser.at = start
    whole = parser.until(frozenset({*LINKS, *_OWNS}))
    owning = ["with"] * (parser.peek(-1) in _OWNS)
    if whole is None or all(word in IDLE for word in parser.tokens[parser.at :]):  # "the share of forest"
        parser.at = start
        return tree.Share(of=parser.set_of(parser.rest(), clip=True))
    words = [*whole, "is", *owning, *parser.rest()]
    if parser.answer_unit in units.SQUARE_METRES:
        return parser.area_of(words)
    countable = all(phrase.group and not phrase.mass for phrase in parser.described(whole)) and "area" not in whole
    words = words if countable else ["all", *words]  # One thing, such as "the zone", is cut like a region.
    part = parser.set_of(words, clip=not countable)
    if countable:
        return tree.Ratio(of=tree.CountOf(of=part), other=tree.CountOf(of=parser.set_of(whole)))
    return tree.Ratio(of=tree.Area(of=part, unit="m2"), other=tree.Area(of=parser.set_of(whole, clip=True), unit="m2"))


def _distance(parser: QuestionParser) -> Question | None:
    if parser.take(("how",)) and parser.take(("many",)) and (unit := parser.unit()) in units.METRES:
        parser.answer_unit = unit
    elif parser.peek(-1) == "how" and parser.take(("far", "close")):
        parser.take(("away", "apart"))
    elif not parser.wording(_DISTANCES):
        return None
    opening = parser.peek()
    parser.skip(LINKS, ("it", "there", "apart"))
    opening = parser.take(("between", "from", "of")) or opening
    if opening not in LINKS and opening not in ("between", "from", "of", "apart"):
        return None
    if opening in ("between", "are", "apart") and not {"and", "from"} & set(
        parser.tokens[parser.at :]
    ):  # "the two ships"
        words = parser.rest()
        both = parser.set_of(
            [word for word in words if word not in ("two", "2", "any")] if words[:1] != ["the"] else words
        )
        if words[:1] != ["the"]:  # Of any two, the nearest pair.
            both = tree.First(of=both, n=2, order="nearest", anchor=tree.as_group(both))
        return tree.build_question(
            "distance", of=tree.Nth(of=both, n=1, order="left"), anchor=both, unit=parser.length_unit()
        )
    one = parser.until(("and",) if opening == "between" else ("to",) if opening == "from" else ("from", "to", "and"))
    while one and one[-1] in lex.SUPERLATIVES | lex.ORDINALS and (more := parser.until(("from", "to", "and"))):
        one = [*one, parser.tokens[parser.at - len(more) - 2], *more]  # "the ship closest to the bridge"
    while one and parser.peek(1) in lex.SIDES and set(one) & set(lex.ORDINALS) and (more := parser.until(("from",))):
        one = [*one, "from", *more]  # "the second ship from the left"
    if not one:
        raise Declined('Name both ends of the distance, as in "how far is the ship from the bridge?".')
    ends = (
        parser.set_of(_any_nearest([word for word in one if word != "away"])),
        parser.set_of(_any_nearest(parser.rest())),
    )
    return tree.build_question("distance", of=ends[0], anchor=ends[1], unit=parser.length_unit())


def _any_nearest(words: list[str]) -> list[str]:
    """ "the nearest road" as "any road", because the shortest way finds the nearest."""
    return re.sub(r"\b(?:the )?(?:nearest|closest)\b(?! to)", "any", " ".join(words)).split()


def _percent_cover(parser: QuestionParser) -> Question | None:
    """ "percent cover of trees", "percentage tree cover", "the forest cover in percent"."""
    text = " ".join(word for word in parser.tokens[parser.at :] if word != "?")
    percent, cover = r"(?:percent|percentage|fractional)", r"(?:canopy )?cover(?:age)?"
    forms = (
        rf"{percent} {cover} (?:of|by) (.+)",
        rf"{percent} (?!of )(.+) {cover}",
        rf"(.+?) {cover} (?:in |as a )?{percent}",
    )
    found = next(filter(None, (re.fullmatch(form, text) for form in forms)), None)
    if not found or (
        found[1].split()[0] in ("what", "the", "calculate", "compute", "estimate") and found.start(1) == 0
    ):
        return None
    return tree.Share(of=parser.set_of(found[1].split(), clip=True))


def _which(parser: QuestionParser) -> Question | None:
    """ "which covers more, forest or water?"."""
    if not (parser.take(("which", "what")) and (before := parser.until((",", ":"))) and "or" in parser.tokens):
        return None
    if not {"more", "larger", "bigger", "greater"} & set(before) or not (one := parser.until(("or",))):
        return None
    by_size = (_EXTENT | _COVERS | {"larger", "bigger"}) & set(before)
    counted = not by_size and not any(phrase.mass for phrase in parser.described(one))
    first, second = parser.amounts(one, parser.rest(), counted)
    return tree.Greater(of=first, other=second)


def _presence(parser: QuestionParser) -> Question | None:
    if parser.wording(_THERE):
        return _how_many_there(parser, parser.tokens[parser.at - 2] == "are")
    if not (verb := parser.take(("does", "do", "is", "are"))):
        return None
    start = parser.at
    if parser.take(lex.ARTICLES) and parser.take(lex.FRAMES) and parser.take(_HAS):
        return _how_many_there(parser, None)
    parser.at = start
    if verb in ("does", "do") and (subject := parser.until(_COVERS)):
        return _covers(parser, subject)
    if parser.peek() in ("more", "less", "over", "under", "at"):  # "is more than 20% of the image forest?"
        return _how_many_there(parser, None)
    if verb in ("does", "do") and not lex.RELATIONS.keys() & parser.tokens[start:]:
        return None
    return _predicate(parser)


def _predicate(parser: QuestionParser) -> Question:
    """ "is any forest within 50 m of water?", "is the largest lake over 2 ha?"."""
    start = parser.at
    if parser.peek() == "the" and (subject := parser.until(tuple(lex.BOUNDS))):
        parser.at = start + len(subject)
        bound, quantity = parser.meaning(lex.BOUNDS), parser.quantity()
        if not quantity and parser.peek(-1) == "than" and parser.peek(-2) in ("larger", "bigger", "greater", "smaller"):
            order = 1 if bound == "over" else -1
            first, second = parser.amounts(subject, parser.rest(), counted=False)[::order]
            return tree.More(of=first, other=second)
        if quantity and quantity.is_area:
            parser.answer_unit = quantity.unit
            named = (
                subject[subject.index("of") + 1 :] if _EXTENT.intersection(subject[:3]) and "of" in subject else subject
            )
            return tree.build_question("compare", of=parser.area_of(named), bound=bound, number=quantity.number)
    parser.at = start
    words = [word for word in parser.rest() if word != "?"]
    plain = {"cross": "crosses", "have": "with", "contain": "containing"}
    words = [plain.get(word, word) for word in words]
    phrase, *others = parser.described(words)
    if others or not phrase.definite or phrase.group:
        if (
            words[:1] in (["all"], ["every"], ["each"], ["both"])
            and not others
            and len(phrase.clauses) > phrase.before_noun
        ):
            last = phrase.clauses.pop()  # It holds of all if there is none of which it does not.
            phrase.clauses.append(replace(last, negated=not last.negated))
            return tree.Compare(of=tree.CountOf(of=replace(phrase, plural=True).program()), bound="at_most", number=0)
        return tree.Exists(of=parser.set_of(words))
    return tree.Exists(of=_said_of(phrase, words))


def _said_of(subject: Description, words: list[str]) -> tree.Node:
    """The one object that a subject names, if the last thing that is said of it holds."""
    if words[-1] in lex.COLOURS and subject.colours:
        said = Clause("is", {"attribute": subject.colours.pop()})
    elif len(subject.clauses) > subject.before_noun and words[-1] not in (*lex.SUPERLATIVES, "most"):
        said = subject.clauses.pop()
    elif words[-1] in lex.SUPERLATIVES or words[-1] in ("most", "one"):
        raise Declined('That cannot be answered with yes or no; ask for the object, as in "the largest ship".')
    else:
        return subject.program(one=True)
    pool = subject if subject.located or subject.base else replace(subject, plural=True)
    return Description(
        words=subject.words, inherited=subject.inherited, base=pool.program(one=True), clauses=[said], plural=True
    ).program()


def _covers(parser: QuestionParser, subject: list[str]) -> Question | None:
    start = parser.at
    if (bound := parser.meaning(lex.BOUNDS)) and (quantity := parser.quantity()):
        parser.answer_unit = quantity.unit
        return tree.build_question("compare", of=parser.area_of(subject), bound=bound, number=quantity.number)
    if bound and (number := parser.percent()) is not None:
        return tree.build_question("compare", of=tree.Share(of=parser.set_of(subject)), bound=bound, number=number)
    parser.at = start
    more = parser.peek() not in ("less",) and "smaller" not in parser.tokens[start : start + 2]
    if parser.until(("than",)) is None:
        return None
    first, second = parser.amounts(subject, parser.rest(), counted=False)[:: 1 if more else -1]
    return tree.More(of=first, other=second)


def _how_many_there(parser: QuestionParser, plural: bool | None) -> Question:
    start = parser.at
    if parser.wording(["multiple", "several"]):
        return tree.Compare(of=tree.CountOf(of=parser.set_of(parser.rest())), bound="over", number=1)
    if bound := parser.meaning(lex.BOUNDS):
        amount: Question | None = None
        if (number := parser.percent()) is not None:
            parser.frame()
            parser.skip(LINKS, ("of",))
            parser.wording(_COVERED)
            amount = tree.Share(of=parser.set_of(parser.rest(), clip=True))
        elif (quantity := parser.quantity()) and quantity.is_area:
            parser.take(("of",))
            parser.answer_unit, number = quantity.unit, quantity.number
            amount = parser.area_of(parser.rest())
        elif (number := parser.number()) is not None:
            amount = tree.CountOf(of=parser.set_of(parser.rest()))
        if amount:
            return tree.build_question("compare", of=amount, bound=bound, number=number)
    parser.at = start
    if (word := parser.take(("more", "less", "fewer"))) and (one := parser.until(("than",))):
        counted = plural is not False and not any(phrase.mass for phrase in parser.described(one))
        first, second = parser.amounts(one, parser.rest(), counted)[:: 1 if word == "more" else -1]
        return tree.More(of=first, other=second)
    parser.at = start
    if (number := None if parser.peek() in ("a", "one") else parser.count()) is not None:
        return tree.Compare(of=tree.CountOf(of=parser.set_of(parser.rest())), bound="at_least", number=number)
    if parser.take(("no",)):
        return tree.Compare(of=tree.CountOf(of=parser.set_of(parser.rest())), bound="at_most", number=0)
    return tree.Exists(of=parser.set_of(parser.rest()))


def _fragmentation(parser: QuestionParser) -> Question | None:
    states = ("connected", "fragmented", "contiguous", "continuous")
    opening = parser.wording(["is", "are", "how fragmented is", "how fragmented are"])
    if not opening or not (opening.startswith("how") or "fragmented" in parser.tokens):
        return None
    subject, most = parser.until(states) or parser.rest(), 5
    while parser.peek():
        if sizes := parser.sizes():
            parser.size_limits += [Clause("sized", size) for size in sizes]
        elif parser.wording(["more than", "over"]):
            most = parser.count() or most
        else:
            parser.next()
    return tree.Fragmented(of=parser.set_of(subject), n=most)


def _rate(parser: QuestionParser) -> Question | None:
    """ "the solar output in MW at 200 W/m²", "how many tonnes does the forest hold at 150 tonnes per hectare?"."""
    start = parser.at
    while parser.peek() and not (parser.peek(2) == "per" and parser.peek()[0].isdigit()):
        parser.next()
    before, number, what = parser.tokens[start : parser.at], parser.number(), parser.next()
    if number is None or not parser.take(("per",)) or (per := parser.unit()) not in units.SQUARE_METRES:
        return None
    words, rate = [*before, *parser.rest()], number / units.SQUARE_METRES[per or ""]
    if what in units.WATTS:
        wanted = next((word for word in words if word in units.WATTS), what)
        rate *= units.WATTS[what] / units.WATTS[wanted]
        what = {1.0: "W", 1e3: "kW", 1e6: "MW", 1e9: "GW"}[units.WATTS[wanted]]
    idle = lex.RATE_WORDS | LINKS | set(units.WATTS) | lex.REQUESTS - {"of"} | {what, "many", "much", "how"}
    pairs = zip(words, [*words[1:], ""], strict=False)  # "solar output" names no object.
    named = [word for word, after in pairs if word not in idle and not (word == "solar" and after in idle)]
    while named and named[0] in lex.CLOSED:
        del named[0]
    while named and named[-1] in lex.CLOSED and named[-1] not in lex.SIDES:
        named.pop()
    if not named and "solar" not in words:
        raise Declined(
            f'Say what the rate applies to, as in "what do the roofs yield at {number:g} {what} per {per}?".'
        )
    named = named or ["solar"]
    return tree.Rate(of=parser.set_of(named, clip=True), number=float(f"{rate:.12g}"), label=what)
