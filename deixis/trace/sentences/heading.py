"""The words at the head of a map, where the answer is a table and no single value."""

import contextlib
import re
from collections.abc import Sequence

from deixis.program import tree
from deixis.program.short_forms import in_full
from deixis.program.text import ProgramError, parse
from deixis.trace.map_data import MapFeatures
from deixis.trace.wording import counted


def rows_called(program: str | None) -> str | None:
    """What each row stands for, if a program lists a value for each object or for each group."""
    with contextlib.suppress(ProgramError):
        asked = parse(program or "")
        full = in_full(asked) if isinstance(asked, tree.QuestionOperator) else None
        if isinstance(full, tree.Grouped):
            return "group"
        if isinstance(full, tree.Summarise) and full.summary == "each":
            nouns = tree.targets(full.of)
            return nouns[0] if len(nouns) == 1 else "object"
    return None


def by_column(text: str, names: Sequence[str]) -> str:
    """The text or the reading of several columns, with a line for each."""
    starts = "|".join(map(re.escape, names)) or "(?!)"
    return re.sub(f"(?:^|; )({starts})=", r"\n\1: ", text).lstrip("\n")


def for_each(rows: MapFeatures) -> str:
    """A headline for a table of answers."""
    return f"An answer for {'each of ' * (len(rows.shapes) > 1)}{counted(len(rows.shapes), rows.noun)}"
