"""Splits a text that has several steps, or that corrects itself, before its last part is read."""

import re
from dataclasses import dataclass
from typing import Literal

from deixis.grammar.words import lexicon as lex
from deixis.vocabulary.nouns import MEANINGS, key

_BREAK = r" (?:[.?!;]|, then|, and then|and then|then|, and now|and(?= (?:find|show|give|tell|select|segment|count) )) "
_COMMANDS = "|".join(sorted(lex.COMMANDS))
_LEADING = (
    r"^(?:(?:first|firstly|then|now|next|and|also|finally|after that|,) )+"
    rf"(?=(?:{_COMMANDS}|take|count|how|measure|calculate|the)\b)"
)
_PRONOUN = (
    r"\b(?:it|its|them|they|their|that one|this one|"
    r"(?:those|these|(?<=to )that)(?= *$| [?.,]| (?:is|are|that|have|lie)\b))\b"
)
_OPENS = rf"(?:{_COMMANDS}|count|how|measure|calculate|compute|the|all|every|is|are|does|do|of|among)\b"
_RANKS = "|".join([*lex.SUPERLATIVES, *lex.ORDINALS, *lex.SIDES, *lex.COUNTS, "most", "last", "from the"])
_CHOOSES = rf"(?:(?:{_COMMANDS}|is|are|me) )+the(?: (?:{_RANKS}))+(?: ones?)?(?: from the \w+)?(?: [.?!])?"
_CORRECTION = (
    r" (?:[,.;!] )?(?:no , wait|no wait|wait , no|sorry , i meant?|sorry i meant?|i meant?|scratch that|or rather|"
    r"make that|(?<=[,.;!] )(?:no|sorry|actually|oops|wait|rather)(?= ,| the | on | in ))(?: ,)? "
)


@dataclass(frozen=True)
class Parts:
    """The words of a first step, and those that the answer is about.

    Attributes:
        link: `refers` if "it" or "them" in the last part means the first; `among` if the last part chooses from the
            first; `corrects` if it takes its place, keeping only its noun.
    """

    first: list[str]
    last: list[str]
    link: Literal["refers", "among", "corrects"]


def split(tokens: list[str]) -> Parts | None:
    """The two parts of a text that has them. The first may have two parts of its own."""
    text = " ".join(tokens)
    if corrections := list(re.finditer(_CORRECTION, text)):
        said, meant = text[: corrections[-1].start()].split(), text[corrections[-1].end() :].split()
        return Parts(said, _with_new_noun(said, meant), "corrects")
    if found := re.fullmatch(r"not (the .+?) (?:, but|but|,) (the .+)", text):
        return Parts(found[1].split(), found[2].split(), "corrects")
    for gap in reversed(list(re.finditer(_BREAK, text))):
        first, last = _stripped(text[: gap.start()]), _stripped(text[gap.end() :])
        if first and re.match(_OPENS, last) and re.search(_PRONOUN, last):
            return Parts(first.split(), _with_plain_pronouns(last).split(), "refers")
        if first and re.fullmatch(_CHOOSES, last):
            return Parts(first.split(), last.split(), "among")
    if (found := re.fullmatch(r"(?:out of|of|among|amongst) (.+?) , (.+)", text)) and not re.search(
        r"\d", found[1][:1]
    ):
        return Parts(found[1].split(), found[2].split(), "among")
    return None


def _with_new_noun(first: list[str], last: list[str]) -> list[str]:
    """A correction that is only a noun keeps the rest: "the largest tank, I mean ship" is the largest ship."""
    noun = [word for word in last if word not in lex.PUNCTUATION]
    old = [at for at, word in enumerate(first) if key(word) in MEANINGS and word not in lex.ATTRIBUTES]
    if len(old) == 1 and key(" ".join(noun)) in MEANINGS:
        return [*first[: old[0]], *noun, *first[old[0] + 1 :]]
    return last


def joined_requests(tokens: list[str]) -> list[str]:
    """Several requests as one: "Find X. Also find Y." is a list, and "ignore X, just Y" is Y except X."""
    text = " ".join(tokens)
    looking = r"(?:look at|focus on|consider|go to|take) (the [^.;,]*(?:row|column|half|side|corner|third))"
    if found := re.fullmatch(rf"{looking} (?:[.;,]|and|, then|and then) (?:then |now )?(.+?)(?: [.!?])?", text):
        text = f"{found[2]} in {found[1]}"
    ignore = r"(?:please )?(?:ignore|ignoring|forget|forget about|skip|disregard|excluding|never mind|leave out)"
    wanted = r"(?:and |but )?(?:i )?(?:just |only )?(.+?)(?: only)?(?: [.!])?"
    # With a number in it, what is ignored is a size, which the grammar of questions reads.
    if found := re.fullmatch(rf"{ignore} ([^,.;\d]+) (?:[,.;]|and) {wanted}", text):
        text = f"{found[2].removesuffix(' ?')} , except {found[1]}"
    text = re.sub(rf"(?:[,.;] |but |and ){ignore} (?=[^\d]+$)", ", except ", text)
    commands = "|".join(
        lex.COMMANDS - {"which", "what", "where", "there", "i", "we", "you", "see", "can", "will", "would"}
    )
    pause = r" (?:[.;]|, then|and then|, and|and) (?:(?:and|also|then|now|next) )*"
    again = rf"{pause}(?:(?:{commands}) )+(?:me |also )*(?=the |all |every )"
    return re.sub(again, " , and ", text).split()


def _stripped(sentence: str) -> str:
    return re.sub(r"^take\b", "find", re.sub(_LEADING, "", sentence.strip()))


def _with_plain_pronouns(sentence: str) -> str:
    """Every pronoun as "it" or "them": "their total area" becomes "the total area of them"."""
    sentence = re.sub(r"\bhow much of their area\b", "how much area of them", sentence)
    sentence = re.sub(r"\b(to|on) (?:its|their) (left|right|north|south|east|west)\b", r"\1 the \2 of it", sentence)
    sentence = re.sub(r"\b(?:that|this) one\b|(?<=to )that(?= *$| [?.,])", "it", sentence)
    sentence = re.sub(r"\b(?:they|those|these)\b(?= *$| [?.,]| (?:is|are|that|have|lie)\b)", "them", sentence)
    owned = r"\b(its|their) ((?:total |average |mean |median |combined |swimming )?\w+)"
    return re.sub(owned, lambda found: f"the {found[2]} of {'it' if found[1] == 'its' else 'them'}", sentence)
