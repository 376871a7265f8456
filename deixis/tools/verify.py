"""The two narrow questions a VLM is asked about candidates."""

import re
from collections.abc import Mapping, Sequence

from deixis import prompts
from deixis.arrays import Floats, Pixels
from deixis.imagery.crops import square
from deixis.imagery.picture import Picture
from deixis.models.protocols import Message, Request
from deixis.tools.exchange import Ask
from deixis.tools.mark import in_context

_SPOKEN = 0.9  # How far an answer without probabilities is believed.
_ANSWER_TOKENS = 8


def _mass(odds: Mapping[str, float], word: str) -> float:
    return sum(chance for token, chance in odds.items() if token.strip(" \n.*▁Ġ").casefold() == word)


def verify_each(ask: Ask, picture: Picture, xyxy: Floats, text: str, noun: str, *, capable: bool) -> float | None:
    """The chance that one candidate is right; None if the reply says neither yes nor no.

    A small model cannot judge a description, so it is only asked what the object is.
    """
    image = in_context(picture, xyxy) if capable else square(picture, xyxy, 1.4, 512)
    question = prompts.render("verify_each", text=text, noun=noun, capable=capable)
    tokens = _ANSWER_TOKENS if capable else 2
    reply = ask("verify", Request([Message("user", question, image)], tokens, odds=True, opening=r"\W*(yes|no)\b"))
    yes, no = _mass(reply.odds, "yes"), _mass(reply.odds, "no")
    if yes + no > 0.3:
        return yes / (yes + no)
    said = re.search(r"\b(yes|no)\b", reply.text, re.IGNORECASE)
    return None if said is None else _SPOKEN if said[1].lower() == "yes" else 1 - _SPOKEN


def verify_choice(ask: Ask, marked: Pixels, numbers: Sequence[int], text: str) -> dict[int, float] | None:
    """The chance of each mark, which together fall short of 1 by the chance of none; None if unreadable."""
    question = prompts.render("verify_choice", text=text, numbers=sorted(numbers))
    reply = ask("choose", Request([Message("user", question, marked)], _ANSWER_TOKENS, odds=True, opening=r"\W*\d"))
    masses = {number: _mass(reply.odds, str(number)) for number in (0, *numbers)}
    if max(numbers) < 10 and (total := sum(masses.values())) > 0.3:  # A first token "1" could begin "12".
        return {number: masses[number] / total for number in numbers}
    said = re.search(r"[0-9]{1,6}", reply.text)
    if said is None or int(said[0]) not in masses:
        return None
    return {number: _SPOKEN if number == int(said[0]) else (1 - _SPOKEN) / len(numbers) for number in numbers}
