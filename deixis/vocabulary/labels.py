"""Which labels a noun names. Spelling comes first, then the thesaurus, and an embedding last."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from difflib import get_close_matches

from deixis.arrays import Floats
from deixis.program.tree import ANYTHING
from deixis.vocabulary.nouns import (
    FOUND_IN,
    GARMENTS,
    KNOWN_NOUNS,
    LIMBS,
    MEANINGS,
    PARTICULAR,
    STAND_INS,
    VAGUE,
    WORN,
    concepts_of,
    is_animate,
    key,
    seen_from_the_ground,
    words_of,
)
from deixis.vocabulary.spelling import is_english, one_slip

Embed = Callable[[Sequence[str]], Floats]
"""Texts to unit vectors, one a row."""

_PARTS = frozenset("slice piece part half end top tail nose head trunk neck butt body leg face".split())
_LEAST_LIKENESS = 0.75
_LEAST_RESPELT = 4
_MISSPELT = "as if it were misspelt"
_PREFERRED, _RELATED = 1.0, 0.7


@dataclass(frozen=True)
class Match:
    """The labels that a noun names, each with a weight.

    Attributes:
        ignored: The noun's words that played no part.
        guess: A sentence for the user, if the labels rest on a repair or on a guess.
    """

    labels: dict[str, float]
    ignored: tuple[str, ...] = ()
    guess: str | None = None


def _guessed(noun: str, labels: dict[str, float], why: str, ignored: Sequence[str] = ()) -> Match:
    named = " or ".join(f'"{label}"' for label in sorted(labels))
    return Match(labels, tuple(ignored), f'"{noun}" was taken to mean {named}, {why}.' if labels else None)


def match(
    noun: str, labels: Iterable[str], embed: Embed | None = None, least_similarity: float = 1.0, *, loose: bool = False
) -> Match:
    """Map a noun to labels. A noun that matches nothing gets none.

    Args:
        loose: In a photograph, let a noun name what only holds it, as a pillow does its couch. That is the best of
            some boxes, but no outline or count of the thing. The noun is then reported as ignored.
    """
    names, words = sorted(set(labels)), words_of(noun)
    if noun == ANYTHING:
        return Match(dict.fromkeys(names, 1.0))
    if codes := _codes(noun):
        names = [name for name in names if _codes(name) <= codes]
    known = False
    for start, stop in _heads(words):
        name, rest = (
            " ".join(words[start:stop]),
            [word for word in words[:start] + words[stop:] if word not in ("of", "a")],
        )
        if found := _by_name(name, names):
            if max(found.values()) < _PREFERRED:
                return _guessed(name, found, "the nearest class that there is", rest)
            return Match(found, tuple(rest))
        if (mended := respelt(words[start:stop], names)) and (found := _by_name(mended, names)):
            return _guessed(name, found, _MISSPELT, rest)
        name = mended if mended and stop - start > 1 else name
        if key(name) in MEANINGS:  # "tennis court" is settled: its last word alone must not match more.
            known = True
            break
    if not known:
        everyday = loose and any(map(seen_from_the_ground, names))
        if everyday and VAGUE.issuperset(words):
            return Match(dict.fromkeys(names, _RELATED), tuple(words))
        if everyday and (found := _by_whole(words, names)):
            return Match(found, () if words[-1] in WORN else tuple(words))
        if found := _by_fragment(words, names):
            return _guessed(noun, found, _MISSPELT)
        if WORN.intersection(words):
            return Match(_by_name("person", names))
        for start, word in enumerate(words[:-1]):  # The last words were no part of the noun.
            if found := _by_name(" ".join(words[start : start + 2]), names) or _by_name(word, names):
                return Match(dict.fromkeys(found, _RELATED), tuple(words[:start] + words[start + 1 :]))
        if everyday and (found := _by_likeness(words, names)):
            return _guessed(noun, found, _MISSPELT)
    # Two things that the thesaurus tells apart are different, however alike their names sound.
    open_names = [name for name in names if not known or not concepts_of(name)]
    if embed is None or not open_names or not words:
        return Match({})
    found = _by_meaning(" ".join(words), open_names, embed, least_similarity)
    return _guessed(noun, found, "which a model finds close in meaning")


def _heads(words: list[str]) -> Iterator[tuple[int, int]]:
    """The spans that could name the object, likeliest first. English compounds end with their head."""
    stops = [len(words)]
    if "of" in words[1:]:
        stops.insert(0, words.index("of", 1))
        yield 0, len(words)
    if len(words) > 1 and words[-1] in _PARTS:
        stops.insert(0, len(words) - 1)
        yield 0, len(words)
    for stop in stops:
        yield from ((start, stop) for start in range(stop))


def _codes(name: str) -> set[str]:
    """The numbers and lone letters of a name. Another one is another thing, and no slip: a 737 is not a 747."""
    return set(re.findall(r"\d+|\b[a-z]\b", " ".join(words_of(name))))


def respelt(words: list[str], labels: Iterable[str] = ()) -> str | None:
    """The label or known noun that some words are one slip away from, unless they are all real words."""
    typed = key(" ".join(words))
    if len(typed) < _LEAST_RESPELT or typed in MEANINGS:
        return None
    slip = next((name for name in (*labels, *KNOWN_NOUNS) if one_slip(typed, key(name))), None)
    return None if slip is None or all(map(is_english, words)) else slip


def _by_name(name: str, labels: list[str]) -> dict[str, float]:
    wanted, concepts = key(name), MEANINGS.get(key(name), frozenset())
    size = len(words_of(name))
    exact = {label: _PREFERRED for label in labels if key(label) == wanted}
    kinds = {}
    for label in labels:
        theirs = concepts_of(label)
        if not (concepts and theirs):
            if key(" ".join(words_of(label)[-size:])) == wanted:  # "crater" names "impact crater".
                kinds[label] = _PREFERRED
        elif theirs <= concepts and not (wanted in PARTICULAR and (exact or key(label) in PARTICULAR)):
            kinds[label] = _PREFERRED
    if exact or kinds:
        return kinds | exact
    # "car" where the detector only says "vehicle"; failing that, "car" for a truck.
    broader = {label: _RELATED for label in labels if concepts and concepts < concepts_of(label)}
    stand_ins = {other for concept in concepts for other in STAND_INS.get(concept, ())}
    return broader or {label: _RELATED for label in labels if concepts_of(label) & stand_ins and len(concepts) == 1}


def _by_whole(words: list[str], labels: list[str]) -> dict[str, float]:
    """A wheel is found as its car, and a shirt as its wearer. Limbs are those of animals too."""
    last = words[-1] if words else ""
    if last in WORN:
        owners = [word for word in words[:-1] if is_animate(word)] or ["person", "animal"][: 1 + (last in LIMBS)]
        return next(filter(None, (_by_name(owner, labels) for owner in owners)), {})
    return {label: _RELATED for label in labels if not concepts_of(label).isdisjoint(FOUND_IN.get(last, ()))}


def _by_likeness(words: list[str], labels: list[str]) -> dict[str, float]:
    """A label's own name, badly spelt or cut short: "girafee", "zeb"."""
    spelt = {key(label): label for label in labels}
    for word in (word for word in reversed(words) if not is_english(word)):
        begun = [name for name, label in spelt.items() if name.startswith(word) and " " not in label]
        close = begun if len(begun) == 1 and (len(word) > 2 or len(words) == 1) else []
        if not close and len(word) > 4:
            close = get_close_matches(word, spelt, 1, _LEAST_LIKENESS)
        if close:
            return {spelt[close[0]]: _RELATED}
        if len(word) > 3 and any(one_slip(word, garment) for garment in GARMENTS if len(garment) > 4):
            return _by_name("person", labels)
    return {}


def _by_fragment(words: list[str], labels: list[str]) -> dict[str, float]:
    """A name that is run together with another word, cut short or shuffled."""
    last = words[-1] if words else ""
    for name in (*labels, *KNOWN_NOUNS):
        spelt = key(name)
        joined = len(spelt) > 4 and last.endswith(spelt)
        short = len(last) > 4 and spelt.startswith(last) and " " not in name
        shuffled = len(last) > 2 and sorted(last) == sorted(spelt) and (len(last) > 5 or one_slip(last, spelt))
        if (joined or short or shuffled) and (found := _by_name(name, labels)) and not is_english(last):
            return dict.fromkeys(found, _RELATED)
    return {}


def _by_meaning(noun: str, labels: list[str], embed: Embed, least: float) -> dict[str, float]:
    """The labels of the nearest name. The whole thesaurus competes, so a zebra is not the nearest ship."""
    rivals = [" ".join(words_of(label)) for label in labels]
    if key(noun) not in MEANINGS:
        rivals += KNOWN_NOUNS
    similarity = embed(rivals) @ embed([noun])[0]
    for index in similarity.argsort()[::-1]:
        if similarity[index] < max(least, similarity.max() - 0.05):
            break
        if found := _by_name(labels[index] if index < len(labels) else rivals[index], labels):
            # An embedding is swayed by spelling: it puts "cart" beside "car".
            return {} if any(one_slip(key(noun), key(label)) for label in found) else dict.fromkeys(found, _RELATED)
    return {}
