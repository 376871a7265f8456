"""The nouns that compare two dates, such as "new building". Each is a state and then a plain noun."""

from typing import Literal, TypeAlias

State: TypeAlias = Literal["new", "removed", "unchanged"]

STATES: dict[str, State] = {
    **dict.fromkeys("new added gained".split(), "new"),
    **dict.fromkeys("removed lost demolished vanished disappeared former".split(), "removed"),
    "unchanged": "unchanged",
}
"""The words that a noun may begin with. A label always begins with the state's own name."""


def state_of(noun: str) -> State | None:
    """What the first word of a noun says has become of the thing, if it says."""
    first, _, rest = noun.partition(" ")
    return STATES.get(first.lower()) if rest.strip() else None


def undated(noun: str) -> str:
    """The noun without that word."""
    return noun.partition(" ")[2].strip() if state_of(noun) else noun
