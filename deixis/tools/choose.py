"""Asks a VLM which of the boxes that it proposed fits a phrase."""

import re
from collections.abc import Mapping, Sequence

from deixis import prompts
from deixis.arrays import Pixels
from deixis.models.protocols import Message, Request
from deixis.tools.exchange import Asker

_SPOKEN = 0.9  # How far an answer without probabilities is believed.
_ANSWER_TOKENS = 8


def _mass(odds: Mapping[str, float], word: str) -> float:
    return sum(chance for token, chance in odds.items() if token.strip(" \n.*▁Ġ").casefold() == word)


def choose_mark(ask: Asker, marked: Pixels, numbers: Sequence[int], text: str) -> dict[int, float] | None:
    """The chance of each mark, which together fall short of 1 by the chance of none; None if unreadable."""
    question = prompts.render("choose_mark", text=text, numbers=sorted(numbers))
    reply = ask("choose", Request([Message("user", question, marked)], _ANSWER_TOKENS, odds=True, opening=r"\W*\d"))
    masses = {number: _mass(reply.odds, str(number)) for number in (0, *numbers)}
    if max(numbers) < 10 and (total := sum(masses.values())) > 0.3:  # A first token "1" could begin "12".
        return {number: masses[number] / total for number in numbers}
    said = re.search(r"[0-9]{1,6}", reply.text)
    if said is None or int(said[0]) not in masses:
        return None
    return {number: _SPOKEN if number == int(said[0]) else (1 - _SPOKEN) / len(numbers) for number in numbers}
