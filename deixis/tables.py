"""The one reader of CSV files, as programs and spreadsheets save them.

The header is the first line that names the columns that are wanted, and it shows the separator. Whatever stands above
it, such as a title or Excel's `sep=;`, is passed over.
"""

import csv
import io
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel

from deixis.errors import InputError
from deixis.files import MAX_TEXT_BYTES, read_text, validated
from deixis.notices import Notice

Record = TypeVar("Record", bound=BaseModel)
_reader = partial(csv.reader, skipinitialspace=True)
_LINES_SEARCHED = 50
_NO_VALUE = ("", "na", "n/a", "nan", "null")
_SPACES = " '\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}"  # These may stand between the thousands too.
_NUMBERS = {
    mark: re.compile(
        rf"[-+]?(([0-9]+|[1-9][0-9]{{0,2}}([{other}{_SPACES}][0-9]{{3}})+)([{mark}][0-9]*)?|[{mark}][0-9]+)"
        r"([eE][-+]?[0-9]{1,2})?"
    )
    for mark, other in (".,", ",.")
}
"""How a number is written with each decimal mark."""


@dataclass(frozen=True)
class Table:
    """The rows that are not empty. Cells have no spaces around them, and a row may be shorter than the header.

    Attributes:
        lines: The line of the file on which each row ends.
    """

    path: Path
    separator: str
    names: list[str]
    rows: list[list[str]]
    lines: list[int]

    def where(self, row: int) -> Notice:
        """A row's place, for a message."""
        return Notice(self.path, f", line {self.lines[row]}")

    def cells(self, column: int) -> list[str]:
        """A column's text."""
        return [row[column] if column < len(row) else "" for row in self.rows]

    def numbers(self, columns: Sequence[int]) -> list[list[float | None]]:
        """Each row's numbers in some columns, which share one decimal mark. A cell with no value is None."""
        rows = list(zip(*map(self.cells, columns), strict=True))
        cells = [
            (row, column, cell)
            for row, texts in enumerate(rows)
            for column, cell in zip(columns, texts, strict=True)
            if cell.lower() not in _NO_VALUE
        ]
        mark = self._decimal_mark(cells)
        plain = str.maketrans({mark: "."} | dict.fromkeys(_SPACES + ",.".replace(mark, "")))
        return [[None if cell.lower() in _NO_VALUE else float(cell.translate(plain)) for cell in row] for row in rows]

    def _decimal_mark(self, cells: list[tuple[int, int, str]]) -> str:
        """A point, unless only a comma fits. Where both do, as in 1,234, a comma is one only between semicolons."""
        misfits = {
            mark: next((each for each in cells if not number.fullmatch(each[2])), None)
            for mark, number in _NUMBERS.items()
        }
        if misfits["."] and misfits[","]:
            row, column, cell = max(misfits["."], misfits[","])
            fix = "write a number such as 1234.5, with the same decimal mark everywhere"
        elif misfits["."] or misfits[","]:
            return "," if misfits["."] else "."
        elif (with_comma := next((each for each in cells if "," in each[2]), None)) is None:
            return "."
        elif self.separator == ";" and not any("." in cell for *_, cell in cells):
            return ","
        else:
            (row, column, cell), fix = with_comma, "write it with a decimal point, or with no mark between thousands"
        raise InputError(self.where(row), f': {self.names[column]} is "{cell}"; {fix}.')


def read_table(path: Path, is_header: Callable[[list[str]], bool]) -> Table | None:
    """A file's table, or None if none of its first lines is the header."""
    csv.field_size_limit(MAX_TEXT_BYTES)  # A cell may hold a whole polygon.
    lines = io.StringIO(read_text(path)).readlines()
    headers = (
        (start, separator, names)
        for start, line in enumerate(lines[:_LINES_SEARCHED], 1)
        for separator in sorted(",;\t|", key=line.count, reverse=True)
        if is_header(names := [name.strip() for name in next(_reader([line.strip("\n")], delimiter=separator))])
    )
    if (header := next(headers, None)) is None:
        return None
    start, separator, names = header
    table, reader = Table(path, separator, names, [], []), _reader(lines[start:], delimiter=separator, strict=True)
    repeated = [name.lower() for name in names]
    try:
        for row in ([cell.strip() for cell in row] for row in reader):
            if any(row[len(names) :]):
                raise InputError(
                    path, f", line {start + reader.line_num} has more cells than the header; put quotes around text "
                    f'or a number that holds "{separator}".',
                )  # fmt: skip
            if any(row) and [cell.lower() for cell in row[: len(names)]] != repeated:
                table.rows.append(row[: len(names)])
                table.lines.append(start + reader.line_num)
    except csv.Error as error:
        raise InputError(path, f", line {start + reader.line_num}: {error}. Close the quotes there.") from error
    return table


def read_rows(path: Path, kind: type[Record], usual_header: str) -> Iterator[Record]:
    """A table's rows as records. The header names each required field, in any letter case."""
    required = [name for name, field in kind.model_fields.items() if field.is_required()]
    if (table := read_table(path, lambda names: set(required) <= set(map(str.lower, names)))) is None:
        wanted = " and ".join(f'"{name}"' for name in required)
        raise InputError(path, f" has no header with {wanted}; start it with the line {usual_header}.")
    names = [name.lower() for name in table.names]
    if repeated := [name for name in kind.model_fields if names.count(name) > 1]:
        raise InputError(path, f' has two columns called "{repeated[0]}"; rename one.')
    for number, row in enumerate(table.rows):
        yield validated(kind, dict(zip(names, row, strict=False)), table.where(number))
