"""Conditions on what a feature has, and on how many others it meets."""

from dataclasses import replace

from deixis.grammar.analysis.meanings import (
    Condition,
    Measure,
    Referent,
    all_of,
    any_of,
    conjuncts,
    where,
)
from deixis.grammar.analysis.patterns import rule, same
from deixis.grammar.analysis.rules.figures import Comparison, Figure, passes
from deixis.grammar.analysis.rules.overlays import Link, inside_of, lying, metres_of, related, within
from deixis.grammar.analysis.subjects import Subject
from deixis.program import tree
from deixis.vocabulary.nouns import concepts_of


@rule("reach", "<comparison> [away]")
def _reach(subject: Subject, comparison: Comparison) -> float | None:
    (test, figure), *more = comparison
    return metres_of(figure) if test in ("under", "at_most") and not more else None


rule("contact", "$meets")(lambda subject: "touching")
rule("contact", "$overlaps", "straddle~", "span~", "(split|divided|shared) (between|by|across|among)")(
    lambda subject: "overlapping"
)
rule("contact", "$adjoins")(lambda subject: "adjacent")
same("contact", "$lie within <metres> of")


@rule("place", "<contact> <comparison> [different|separate] <other>")
def _meets_so_many(subject: Subject, contact: Link, comparison: Comparison, other: Referent) -> Condition | None:
    """ "crosses more than one parcel", "within 50 m of two or more hydrants"."""
    return _has_so_many(subject, comparison, other, contact) if contact != "adjacent" or subject.layer else None


@rule("place", "(whose|where [its|their]) <@holder:other>")
def _whose(subject: Subject, other: Referent) -> Condition | None:
    """A building's parcel is around it, and a parcel's building is in it."""
    if subject.is_holder == other.subject.is_holder:
        return None
    return _has(subject, other) if subject.is_holder else inside_of(subject, other)


@rule("holder", "<noun> ['s] <clause>")
def _holder(subject: Subject, noun: Referent, clause: Condition) -> Referent | None:
    """The "parcel has no permit" of "buildings whose parcel has no permit"."""
    return noun.that(clause) if subject.layer and not noun.plural else None


def _is_building(subject: Subject) -> bool:
    return concepts_of(subject.noun) == {"building"}


@rule("link", "[$be] $lie (within|in|inside) <metres> [(of|from|around) $them]")
@rule("link", "[$be] $lie (no more than|at most|less than|under|up to) <metres> (away|from $them)")
@rule("link", "[$be] (nearer|closer) than <metres> [to $them]")
def _link_within(subject: Subject, metres: float) -> Link:
    return metres


rule("link", "[that] $lie $inside $them", "inside", "on site")(lambda subject: "inside")
rule(
    "link", "[that] ($meets|$overlaps) $them", "overhanging", "(run~|pass~) through", "[grow~|hang~] (over|above) $them"
)(lambda subject: "touching")
rule("link", "[that $be] $adjoins $them")(lambda subject: "adjacent")
rule("link", "nearby", "(near|close to) $them")(lambda subject: "near")


def number_of(subject: Subject, other: Referent, link: Link | None) -> Measure | None:
    """How many of some others a feature has, or has in a certain relation."""
    if not other.subject.known or other.ground or other.each:
        return None
    if isinstance(link, float):
        return Measure(tree.InIt(amount=tree.CountOf(of=other.node()), metres=link))
    if link in (None, "inside") and (not subject.has_area or (other.subject == subject and not _is_building(subject))):
        return None
    if link in (None, "inside") and other.subject.extensive:
        link = "overlapping"
    owned = "inside" if subject.layer and not _is_building(subject) else "belongs"
    return Measure(tree.NumberOf.model_validate({"anchor": other.node(), "link": link or owned}))


@rule("item", "<comparison> <other> [<link>]")
def _has_so_many(
    subject: Subject, comparison: Comparison, other: Referent, link: Link | None = None
) -> Condition | None:
    return None if comparison[0][1].unit else passes(number_of(subject, other, link), comparison)


@rule("item", "more <other> than <other:fewer>", "fewer <other:fewer> than <other>")
def _has_more(subject: Subject, other: Referent, fewer: Referent) -> Condition | None:
    many, few = (number_of(subject, each, None) if each.plural else None for each in (other, fewer))
    return many and few and where(tree.Combine(value=many.value, sign="minus", by=few.value), "over", 0)


@rule("item", "(multiple|several) <other> [<link>]")
def _has_several(subject: Subject, other: Referent, link: Link | None = None) -> Condition | None:
    return _has_so_many(subject, (("over", Figure(1)),), other, link)


@rule("item", "(only|nothing but|all (its|their)) <other>", "every <other>")
def _has_only(subject: Subject, other: Referent) -> Condition | None:
    """It has some of them, and no others of their kind."""
    if not other.conditions or other.rank or other.also or other.named or other.indefinite:
        return None
    some = number_of(subject, other, None)
    others = _has_more(subject, Referent(other.subject, plural=True), replace(other, plural=True))
    return some and others and all_of(where(some.value, "over", 0), others.opposite())


def _has(subject: Subject, other: Referent, link: Link | None = None) -> Condition | None:
    if other.universal:
        return _has_only(subject, other) if link is None else None
    if isinstance(link, float):
        return within(subject, link, other)
    if other.subject == subject and other.plural and len(other.conditions) > 1:
        return None  # "Houses with a flat roof and shops with a tiled one" are two groups.
    count = number_of(subject, replace(other, ground=False), link)
    if not count or not isinstance(count.value, tree.NumberOf):
        return None
    if count.value.link in tree.CONTACTS:
        return lying(count.value.link, other)
    if count.value.link == "inside":
        return where(count.value, "over", 0)
    return related("near" if link == "near" else "has", other)


@rule("place", "<other> ($be $lie|lie~|sit~|stand~|fall~) $inside", "in which <other> ($be $lie|lie~|sit~|stand~)")
def _holds(subject: Subject, other: Referent) -> Condition | None:
    return _has(subject, other, "inside")


# "Houses with a garage" have another building, but "fields with wheat" have a value.
rule("item", "a <other> [<link>]", "<other> [<link>] at all")(_has)
same("item", "[a|its|their] <test> [(in|on) $them]")
rule("item", "<other> [<link>]")(_has)
same("place", "$has <items>", "[(on|in) which] there $be <items>")


@rule("item", "not a single <other> [<link>]")
@rule("place", "without a single <other> [<link>]", "not $has a single <other> [<link>]")
def _has_none(subject: Subject, other: Referent, link: Link | None = None) -> Condition | None:
    return (some := _has(subject, other, link)) and some.opposite()


@rule("item", "a single <other> [<link>]")
def _has_one(subject: Subject, other: Referent, link: Link | None = None) -> Condition | None:
    return _has_so_many(subject, (("is", Figure(1)),), other, link)


@rule("item", "<number> <other> <onward> [<link>]")
def _has_or_more(
    subject: Subject, number: float, other: Referent, onward: str, link: Link | None = None
) -> Condition | None:
    return _has_so_many(subject, ((onward, Figure(number)),), other, link)


@rule("item", "(no|zero|not) <item>")
def _no(subject: Subject, item: Condition) -> Condition:
    return item.opposite()


@rule("items", "[both] <item> [([,] (and|but|yet|as well as|plus)|,) <items>]")
def _items(subject: Subject, item: Condition, items: Condition | None = None) -> Condition:
    return all_of(item, items)


@rule("items", "[either] <item> (or|nor) <items>")
def _any_item(subject: Subject, item: Condition, items: Condition) -> Condition:
    return any_of([item, items])


@rule("place", "(without|lack~|missing|(free|empty|devoid) of|$has (neither|no)) <items>")
def _without(subject: Subject, items: Condition) -> Condition | None:
    return items.opposite() if len(conjuncts(items)) == 1 else None
