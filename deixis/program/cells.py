"""The cells of a user's table, read as numbers, dates, yes and no, or text, and how a test judges one."""

import datetime
import math
import re
from collections.abc import Callable, Iterable
from typing import Any

from deixis.program.nodes.words import BOUND_TESTS

_TRUTHS = dict.fromkeys(("yes", "y", "true", "t", "1"), True) | dict.fromkeys(("no", "n", "false", "f", "0"), False)
_NUMBER = re.compile(r"[-+]?(([0-9]+|[1-9][0-9]{0,2}(,[0-9]{3})+)(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]{1,2})?")
_DATE = re.compile(r"([0-9]{4})[-/]([0-9]{2})[-/]([0-9]{2})([T ].*)?")
_TEXT_TESTS = {"contains": str.__contains__, "starts_with": str.startswith, "ends_with": str.endswith}


def tidied(cell: Any) -> Any:
    """A cell as a plain, hashable value. One that is blank or NaN is None."""
    if isinstance(cell, str):
        return cell.strip() or None
    if isinstance(cell, float):
        return float(cell) if math.isfinite(cell) else None
    if cell is None or isinstance(cell, int | datetime.date):
        return cell
    return tidied(cell.item()) if getattr(cell, "shape", None) == () else str(cell)


def as_text(cell: Any) -> str:
    """A cell as a person would write it."""
    if isinstance(cell, bool):
        return "yes" if cell else "no"
    return str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)


def as_number(cell: Any) -> int | float | None:
    """A number, also if it was saved as text. Whole numbers stay exact."""
    if isinstance(cell, int | float):
        return cell
    if not isinstance(cell, str) or len(cell) > 40 or not _NUMBER.fullmatch(cell):
        return None
    digits = cell.replace(",", "")
    return int(digits) if digits.lstrip("+-").isdigit() else float(digits)


def as_truth(cell: Any) -> bool | None:
    """Yes or no, however it is spelt."""
    return _TRUTHS.get(as_text(cell).casefold())


def as_date(cell: Any) -> datetime.date | None:
    """The day of a date, or of a text that begins with one in the order year, month, day."""
    if isinstance(cell, datetime.date):
        return datetime.date(cell.year, cell.month, cell.day)
    try:
        found = _DATE.fullmatch(cell) if isinstance(cell, str) else None
        return datetime.date(*map(int, found.groups()[:3])) if found else None
    except ValueError:
        return None


def folded(cell: Any) -> str:
    """A text as it is compared: without letter case, and with one space for each run of spaces and underscores."""
    return " ".join(as_text(cell).casefold().replace("_", " ").split())


def column_named(name: str, columns: Iterable[str]) -> str | None:
    """The column that a name means. Its exact spelling comes first."""
    alike = [column for column in columns if folded(column) == folded(name)]
    return name if name in alike else next(iter(alike), None)


def judge(test: str, literal: Any) -> Callable[[Any], bool | None]:
    """A function that says whether a tidied cell passes a test, or None if the two cannot be compared."""
    wanted, number, truth, day = folded(literal), as_number(literal), as_truth(literal), as_date(literal)

    def pair(cell: Any) -> tuple[Any, Any] | None:
        if number is not None and (ours := as_number(cell)) is not None:
            return ours, number
        if (number is not None or day) and (date := as_date(cell)):  # A number beside a date is a year.
            return (date, day) if day else (date.year, number)
        if test in BOUND_TESTS:
            return None
        return (as_truth(cell), truth) if truth is not None and as_truth(cell) is not None else (folded(cell), wanted)

    def passes(cell: Any) -> bool | None:
        if test in ("empty", "not_empty") or cell is None:
            return test == ("empty" if cell is None else "not_empty")
        if test in _TEXT_TESTS:
            return bool(_TEXT_TESTS[test](folded(cell), wanted))
        if (both := pair(cell)) is None:
            return None
        return bool(BOUND_TESTS[test](*both) if test in BOUND_TESTS else (both[0] == both[1]) == (test == "is"))

    return passes
