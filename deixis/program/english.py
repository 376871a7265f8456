"""Plurals, ordinals and units as a person writes them."""

import re

_UNCHANGED = ("aircraft", "craft", "sheep", "deer", "fish", "people")
_UNCOUNTED = r"water|grass|sand|soil|snow|ice|ground|vegetation|agriculture|cover|(?!is)\w*land"
_IRREGULAR = {"person": "people", "man": "men", "woman": "women", "child": "children"}
_ORDINALS = ("first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth", "tenth")


def unit_name(unit: str) -> str:
    """A unit, or a text that holds one, with its square raised."""
    return re.sub(r"\b(m|km|ft|mi|px)2\b", r"\1²", unit)


def is_uncounted(noun: str) -> bool:
    """Whether a noun has no plural of its own, as "water" has none."""
    return re.fullmatch(_UNCOUNTED, noun.rpartition(" ")[2]) is not None


def plural(noun: str) -> str:
    """The plural of a noun or a label. One that ends in a plural's s is left as it is."""
    if " or " in noun:
        return " or ".join(map(plural, noun.split(" or ")))
    start, _, last = noun.rpartition(" ")
    if last in _IRREGULAR:
        return f"{start} {_IRREGULAR[last]}".strip()
    if is_uncounted(noun):
        return f"patches of {noun}"
    if last in _UNCHANGED or re.search(r"[^sui]s$", last):
        return noun
    return re.sub(r"(?<=[^aeiou])y$", "ie", noun) + ("es" if re.search(r"(s|x|z|ch|sh)$", last) else "s")


def ordinal(rank: int) -> str:
    """Such as "third" or "21st"."""
    if rank <= len(_ORDINALS):
        return _ORDINALS[rank - 1]
    return f"{rank}{'th' if rank % 100 in (11, 12, 13) else {1: 'st', 2: 'nd', 3: 'rd'}.get(rank % 10, 'th')}"
