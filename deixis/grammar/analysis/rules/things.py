"""Noun phrases: a noun or a value that stands for one, with its conditions and its order.

A condition belongs to the nearest noun that can take it. A main verb, a comma, "and" or "but" returns to the subject.
"""

import re
from collections.abc import Iterator
from dataclasses import replace

from deixis.grammar.analysis.meanings import (
    Condition,
    Filter,
    Measure,
    Rank,
    Referent,
    all_of,
    any_of,
    is_spatial,
    where,
)
from deixis.grammar.analysis.patterns import Found, Reader, define, is_verb, reader, rule, same, wordings
from deixis.grammar.analysis.rules.attributes import Cells, is_one_of
from deixis.grammar.analysis.rules.having import number_of
from deixis.grammar.analysis.rules.orders import by_distance, by_value
from deixis.grammar.analysis.subjects import Names, Subject
from deixis.grammar.words import lexicon as lex
from deixis.program import tree
from deixis.vocabulary.nouns import singular

define(
    that="(that|which|who)",
    aux="[[has|have] $be|do|does|did|get|gets|go|goes]",
    ground="(land|area|ground|footprint|canopy [cover]|cover|surface|length|network|roofs|rooftops)",
    pieces="(features|footprints|polygons|segments|patches|areas|zones|points|layer|crown|crowns|canopies|sites|records)",
)
_PLURAL_VERBS, _SINGULAR_VERBS = lex.words("are were have do"), lex.words("is was has does")
wordings("look", lex.ATTRIBUTES)


@reader("noun")
def _noun(names: Names, at: int, subject: Subject) -> Iterator[Found]:
    for (start, stop), named in names.nouns.items():
        if start == at and named == subject:
            last = names.text[stop - 1]
            yield Referent(subject, plural=singular(last) != last), stop


@reader("standing_in")
def _standing_in(names: Names, at: int, subject: Subject) -> Iterator[Found]:
    """Whether a value here may stand for the subject's noun, and is plural. A layer's own id comes before a copy."""
    for span, found in names.cells(subject).items():
        if span[0] == at and span not in names.nouns and subject.layer and subject.noun == subject.layer.noun:
            owners = [
                each
                for each in names.subjects
                if any(each.is_own_id(cell.column, names.catalogue) for cell in names.cells(each).get(span, ()))
            ]
            if not owners or subject in owners:
                last = names.text[span[1] - 1]
                plural = singular(last) != last and not found[0].value.casefold().endswith(last)
                yield Referent(subject, plural=plural, named=bool(owners)), at
                return


@reader("id")
def _id(names: Names, at: int, subject: Subject) -> Iterator[Found]:
    """The 14 of "parcel 14"."""
    ids = [each for each in subject.columns if each.kind == "number" and subject.is_own_id(each, names.catalogue)]
    if len(ids) == 1 and re.fullmatch("[0-9]{1,20}", names.text[at]):
        yield where(tree.Column(name=ids[0].name), "is", int(names.text[at])), at + 1


def _pronoun(word: str) -> Reader:
    def read(names: Names, at: int, subject: Subject) -> Iterator[Found]:
        """In "wells outside the zone but near it", the wells are several, so "it" is the zone."""
        text = names.text
        before = sorted((span for span in names.nouns if span[1] <= at), key=lambda span: (span[1], -span[0]))
        if text[at] == word and len(before) > 1 and names.nouns[before[-1]] == subject:
            first, last = (text[span[1] - 1] for span in (before[0], before[-1]))
            bare = text.words[before[-1][0]].definite and text[before[-1][1]] in (",", "and", "but", "or")
            if bare and singular(first) != first and singular(last) == last:
                yield Referent(subject, definite=True), at + 1

    return read


reader("anchor")(_pronoun("it"))
reader("its")(_pronoun("its"))


@reader("definite")
def _definite(names: Names, at: int, subject: Subject) -> Iterator[Found]:
    yield at < len(names.text) and names.text.words[at].definite, at


@reader("nth")
def _nth(names: Names, at: int, subject: Subject) -> Iterator[Found]:
    word = names.text[at]
    if word in lex.ORDINALS or re.fullmatch(r"[1-9]\d?(st|nd|rd|th)", word):
        yield lex.ORDINALS.get(word) or int(word[:-2]), at + 1


@reader("verb")
def _verb(names: Names, at: int, subject: Subject) -> Iterator[Found]:
    """Looks ahead for a main verb, and gives the number of its subject: "one", "several", or "" if there is none."""
    word = names.text[at]
    finite = is_verb(word) and not word.endswith(("ing", "ed")) and not names.columns(subject, (at, at + 1))
    if word in _SINGULAR_VERBS or (finite and singular(word) != word):
        yield "one", at
    else:
        yield "several" if word in _PLURAL_VERBS or finite else "", at


@rule("head", "<noun> [number|id|named|called] <standing_in> <cells>")
def _noun_and_name(subject: Subject, noun: Referent, standing_in: Referent, cells: Cells) -> Referent | None:
    lone = len({cell.column.name for cell in cells}) == 1 and (standing_in.named or not noun.plural)
    return replace(noun, named=standing_in.named, plural=len(cells) > 1).that(is_one_of(cells)) if lone else None


@rule("head", "<noun> [number|id] <id>")
def _noun_and_id(subject: Subject, noun: Referent, id: Condition) -> Referent | None:
    return None if noun.plural else replace(noun, named=True).that(id)


@rule("head", "<noun> $pieces", "$pieces of <noun>")
def _pieces(subject: Subject, noun: Referent) -> Referent:
    return replace(noun, plural=True)


same("head", "<noun>")


@rule("named", "<prefix> ones")
def _ones(subject: Subject, prefix: Condition) -> Referent:
    return Referent(subject, plural=True).that(prefix)


@rule("head", "<standing_in> <lones> [$pieces]")
def _value_as_noun(subject: Subject, standing_in: Referent, lones: Cells) -> Referent:
    return replace(standing_in, plural=standing_in.plural or len(lones) > 1).that(is_one_of(lones))


@rule("named", "<prefix> [,] <named>")
def _prefixed(subject: Subject, prefix: Condition, named: Referent) -> Referent:
    return replace(named, conditions=(prefix, *named.conditions))


@rule("prefix", "<@noun> free")
def _free_of(subject: Subject, noun: Referent) -> Condition | None:
    return (count := number_of(subject, noun, None)) and where(count.value, "is", 0) if not noun.plural else None


@rule("named", "<head> $ground")
def _ground(subject: Subject, head: Referent) -> Referent:
    return replace(head, ground=True)


same("named", "<head>")


@rule("named", "<prefix> <noun> (and|, and) <prefix:other> <noun:again>")
def _two_kinds(subject: Subject, prefix: Condition, noun: Referent, other: Condition, again: Referent) -> Referent:
    """ "Oak trees and elm trees" are those that are either."""
    return replace(noun, plural=True).that(any_of([prefix, other]))


@rule("named", "<look> <noun>")
def _looking(subject: Subject, look: str, noun: Referent) -> Referent:
    return noun.that(Filter("is", {"attribute": look}))


@reader("colour")
def _colour(names: Names, at: int, subject: Subject) -> Iterator[Found]:
    """A colour that is to be seen in the image, since the user's files have no such value."""
    if names.text[at] in tree.COLOURS and names.text[at] not in ("light", "dark") and at not in names.of_the_files():
        yield Filter("is", {"attribute": names.text[at]}), at + 1


same("prefix", "<colour>")
same("atom", "<colour>")


wordings(
    "determiner",
    lex.table(
        each="each, every, each of, every single, individual, each individual",
        all="all, all of",
        several="any of, those, these",
        one="a",
        some="any, any one, some, another, at least one, at least 1, one or more, whole, entire, this",
    ),
)


@rule("brief", "[<determiner>] <definite> [other] [[top] <number:count>|<nth>] [<first>] <named>")
@rule("brief", "<definite> <first> <number:count> <named>")
def _brief(
    subject: Subject, named: Referent, definite: bool, determiner: str = "", count: float | None = None,
    nth: int | None = None, first: Rank | None = None,
) -> Referent | None:  # fmt: skip
    """A noun with what stands before it."""
    if (count or nth) and not first:
        return None
    several = named.plural or determiner in ("all", "several")
    things = replace(named, definite=definite, each=determiner == "each", plural=several, nth=nth)
    things = replace(things, indefinite=determiner == "one", universal=determiner == "all")
    return _ranked(things, first, count) if first and (count or not several) else None if first else things


def _ranked(things: Referent | None, rank: Rank | None, count: float | None = None) -> Referent | None:
    if things is None or rank is None:
        return things
    fair = things.rank is None and (count is None or (count.is_integer() and 1 <= count <= 1000))
    return replace(things, rank=rank, count=None if count is None else int(count)) if fair else None


same("atom", "<test>", "<place>", "\\( <conditions> \\)")


@rule("atom", "(except [for]|excluding|other than|apart from|but not|not counting) <anchor>")
def _except(subject: Subject, anchor: Referent) -> Condition:
    return Filter("and", {"other": tree.Not(of=anchor.node())})


@rule("things", "(all|every) <named> but <anchor>")
def _all_but(subject: Subject, named: Referent, anchor: Referent) -> Referent:
    return replace(named, plural=True).that(_except(subject, anchor))


@rule("atom", "(except [for]|excluding|other than|apart from) (those|ones|any) <clause>")
def _not_those(subject: Subject, clause: Condition) -> Condition:
    """It leaves whole features out, and cuts none."""
    return _not(subject, replace(clause, cut=None) if isinstance(clause, Filter) else clause)


@rule("atom", "neither [a] <atom>")
@rule("atom", "(not|never) $aux [a] <atom>", "(has|have|had) (not|never) [yet] been <atom>", "not yet <atom>")
def _not(subject: Subject, atom: Condition) -> Condition:
    return replace(atom.opposite(), denied=True)


@rule("atom", "neither <atom> nor <atom:other>")
def _neither(subject: Subject, atom: Condition, other: Condition) -> Condition:
    return any_of([atom, other]).opposite()


same("atom", "(where|whose|for which|in which|if) [its|their] <test>")
same("clause", "[$that|where] $aux [also|still|both|either] <atom>")


@rule("conjunction", "<clause> [[,] (and|but|yet) [also] <conjunction>]")
def _conjunction(subject: Subject, clause: Condition, conjunction: Condition | None = None) -> Condition:
    return all_of(clause, conjunction)


@rule("disjunction", "[either] <conjunction> [[,] or <disjunction>]")
def _disjunction(subject: Subject, conjunction: Condition, disjunction: Condition | None = None) -> Condition | None:
    if disjunction and conjunction.denied and not disjunction.denied:  # "Not A or B" can be read in two ways.
        return None
    return any_of([conjunction, disjunction]) if disjunction else conjunction


@rule("conditions", "<disjunction> [[,] <conditions>]")
def _conditions(subject: Subject, disjunction: Condition, conditions: Condition | None = None) -> Condition:
    return all_of(disjunction, conditions)


@rule("things", "<brief> <verb> [[,] [but] <conditions>] [[,] [$that] <order> [<verb:later> <conditions:more>]]")
@rule("things", "<number:count> <brief> [<conditions>] [$that] <order> [<verb:later> <conditions:more>]")
def _things(
    subject: Subject, brief: Referent, conditions: Condition | None = None, order: Rank | None = None,
    more: Condition | None = None, count: float | None = None, verb: str = "", later: str = "",
) -> Referent | None:  # fmt: skip
    """What a main verb says of some that were ranked is asked of those alone, and not of all before they are ranked."""
    things = (brief.of_which(conditions) if verb else brief.that(conditions)).that(None if later else more)
    ranked = None if things.is_contradictory else _ranked(things, order, count)
    return ranked.of_which(more) if ranked and later else ranked


wordings("top", {"top": "highest", "bottom": "lowest", "desc": "highest", "asc": "lowest"})


@rule("things", "<top> [<number:count>] <named> [<conditions>] [,] [ranked|sorted] (by|for|on|in terms of) <measure>")
@rule("things", "<number:count> <end:top> <named> [<conditions>] by <measure>", "<end:top> <named> by <measure>")
@rule(
    "things",
    "(rank|sort|order) <named> [<conditions>] by <measure> [,] [and] "
    "[keep|take|show|give|list] [me] <top> <number:count>",
)
@rule("things", "<named> [<conditions>] order by <measure> [<top>] limit <number:count>")
def _top(
    subject: Subject, named: Referent, measure: Measure, top: str = "lowest", count: float | None = None,
    conditions: Condition | None = None,
) -> Referent | None:  # fmt: skip
    rank = by_value(subject, measure, top)
    return _ranked(named.that(conditions), rank, count) if rank and (count or not named.plural) else None


@rule("things", "[<number:count>|<nth>] <way> <named> (to|from) <target>")
@rule("anchor", "[<number:count>|<nth>] <way> <named> (to|from) <target>")
def _nearest(
    subject: Subject, way: str, named: Referent, target: Measure, count: float | None = None, nth: int | None = None
) -> Referent | None:
    return _ranked(named, by_distance(subject, way, target, nth), count) if count or not named.plural else None


@rule("things", "<@anchor> 's <way> <named>")
def _its_nearest(subject: Subject, anchor: Referent, way: str, named: Referent) -> Referent | None:
    return _nearest(subject, way, named, Measure(tree.DistanceTo(anchor=anchor.node()))) if anchor.one else None


@rule("things", "[<determiner>] (land|area|ground) <conditions>")
def _land(subject: Subject, conditions: Condition, determiner: str = "") -> Referent | None:
    """ "land zoned commercial"."""
    things = Referent(subject, ground=True).that(conditions)
    return things if subject.layer and subject.has_area and not is_spatial(things.conditions[0]) else None


@rule("things", "<brief> [$that] <order> (among|of|out of) <things:pool>")
@rule("things", "(among|of|out of) <things:pool> [,] (which|what) [one|ones|<brief>] <order>")
def _among(subject: Subject, pool: Referent, order: Rank, brief: Referent | None = None) -> Referent | None:
    return _ranked(pool.that(*(brief.conditions if brief else ())), order) if pool.plural else None


@rule("anchor", "(land|ground|areas|zones) <attached>")
def _land_that(subject: Subject, attached: tuple[Condition, str]) -> Referent | None:
    return _land(subject, attached[0])


@rule("things", "<nth> <named> [<conditions>] from <spot>")
def _counted_from(
    subject: Subject, nth: int, named: Referent, spot: str, conditions: Condition | None = None
) -> Referent | None:
    return _ranked(named.that(conditions), Rank(spot, n=nth))


@rule("things", "$part of <things>")
def _parts(subject: Subject, things: Referent) -> Referent | None:
    cut = any(isinstance(each, Filter) and each.cut for each in things.conditions)
    return replace(things, parts=True) if cut and not (things.rank or things.each) else None


@rule("things", "(neighbours|neighbors|(neighbouring|neighboring|adjacent|adjoining) <noun>) (of|to) <anchor>")
@rule("things", "<anchor> 's (neighbours|neighbors|(neighbouring|neighboring|adjacent|adjoining) <noun>)")
def _neighbours(subject: Subject, anchor: Referent, noun: Referent | None = None) -> Referent | None:
    adjacent = Filter("lying", {"contact": "adjacent", "anchor": anchor.node()})
    return Referent(subject, (adjacent,), plural=True) if subject.layer else None


@rule("attached", "$that <verb> $aux <atom>")
def _relative(subject: Subject, verb: str, atom: Condition) -> tuple[Condition, str]:
    return atom, verb


@rule("attached", "<verb> <atom>")
def _unconjugated(subject: Subject, verb: str, atom: Condition) -> tuple[Condition, str] | None:
    return None if verb else (atom, "")


@rule("anchor", "<brief> [<attached:one> [<attached:two>]] [[$that] <order>]")
def _anchor(
    subject: Subject, brief: Referent, one: tuple[Condition, str] | None = None,
    two: tuple[Condition, str] | None = None, order: Rank | None = None,
) -> Referent | None:  # fmt: skip
    """A noun phrase inside another. "The flood zone" and "P-14" need no singling out, so what follows is not theirs."""
    settled = not brief.plural and not brief.rank and (brief.named or brief.definite or subject.extensive)
    if order and (brief.named or not brief.definite or subject.extensive):
        return None
    for condition, number in filter(None, (one, two)):
        if number == ("one" if brief.plural else "several") or (settled and is_spatial(condition)):
            return None
        brief = brief.that(condition)
    return _ranked(brief, order)


@rule("every", "<@anchor> [(or|nor) <other>]")
def _every(subject: Subject, anchor: Referent, other: Referent | None = None) -> Referent:
    return replace(anchor, also=(other,)) if other else anchor


@rule("other", "<every>")
def _other(subject: Subject, every: Referent) -> Referent | None:
    return None if every.each else every
