"""What the user's layers hold, as a compiler is told it: their nouns, columns and values."""

import datetime
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, TypeAlias

from deixis.program import cells, units

ColumnKind: TypeAlias = Literal["number", "yes_no", "date", "text"]
_SHOWN, _LONGEST = 8, 40


@dataclass(frozen=True)
class ColumnFacts:
    """One column. Its cells are read from the file when something about them is first asked."""

    name: str
    read: Callable[[], Iterable[Any]]

    @cached_property
    def _counts(self) -> Counter[Any]:
        return Counter(map(cells.tidied, self.read()))

    @cached_property
    def values(self) -> tuple[Any, ...]:
        """Its different values, the commonest first. Texts are stripped, and empty cells are left out."""
        return tuple(value for value, _ in self._counts.most_common() if value is not None)

    @property
    def has_gaps(self) -> bool:
        """Whether any cell is empty."""
        return None in self._counts

    @cached_property
    def kind(self) -> ColumnKind:
        """Numbers that were saved as text are numbers, and a column of only 0 and 1 is of yes and no."""
        if not self.values:
            return "text"
        if all(cells.as_truth(value) is not None for value in self.values):
            return "yes_no"
        if all(cells.as_number(value) is not None for value in self.values):
            return "number"
        return "date" if all(cells.as_date(value) for value in self.values) else "text"

    @property
    def unit(self) -> str | None:
        """The unit that its name ends in, such as "m" for `height_m`."""
        return units.of_column(self.name)

    @cached_property
    def span(self) -> tuple[Any, Any] | None:
        """Its least and greatest value, if it holds numbers or dates."""
        if self.kind not in ("number", "date"):
            return None
        found: list[Any] = [(cells.as_number if self.kind == "number" else cells.as_date)(v) for v in self.values]
        return min(found), max(found)

    def described(self) -> str:
        """Its name with a few of its values, for a message or a prompt."""
        if self.span:
            return f"{_short(self.name)} ({_short(self.span[0])} to {_short(self.span[1])})"
        more = f" and {len(self.values) - _SHOWN:,} more" if len(self.values) > _SHOWN else ""
        return f"{_short(self.name)} ({', '.join(map(_short, self.values[:_SHOWN])) or 'empty'}{more})"


def _short(value: Any) -> str:
    if isinstance(value, datetime.date):
        return value.isoformat()[:10]
    text = " ".join(cells.as_text(value).split())
    return text if len(text) <= _LONGEST else text[: _LONGEST - 1] + "…"


@dataclass(frozen=True)
class LayerFacts:
    """One of the user's layers.

    Attributes:
        noun: What selects all its features, or None if only its `labels` name them.
        labels: The other nouns that it answers to, which are the values of the column that gives its classes.
        geometry: What its features are, if they are all of one kind.
    """

    noun: str | None
    columns: Sequence[ColumnFacts] = ()
    labels: Sequence[str] = ()
    geometry: Literal["point", "line", "polygon"] | None = None

    def column(self, name: str) -> ColumnFacts | None:
        """The column of this name, in any letter case and with spaces or underscores."""
        found = cells.column_named(name, [column.name for column in self.columns])
        return next((column for column in self.columns if column.name == found), None)

    def described(self) -> str:
        """Its nouns, columns and a few of their values, on one line."""
        nouns = _short(self.noun) if self.noun else ", ".join(map(_short, self.labels[:_SHOWN]))
        columns = "; ".join(column.described() for column in self.columns) or "no columns"
        return f"{nouns}{f' ({self.geometry}s)' if self.geometry else ''}: {columns}"


Catalogue: TypeAlias = Sequence[LayerFacts]
