"""The settings that each query may have for itself: those whose row in the table of options names a control."""

from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel, ConfigDict, TypeAdapter, create_model

from deixis.config import Config
from deixis.config.options import OPTIONS, OptionRow

_UNITS = {"M": "metres a pixel"}
# A control's own label is in quotes. Any other words only say what the user can do in the option's place.
_ROWS = [row for row in OPTIONS.values() if row.setting == row.name and row.offer.control.startswith('"')]
_FIELDS: dict[str, Any] = {row.name: (row.kind | None, None) for row in _ROWS}

QueryOptions: Any = create_model("QueryOptions", __config__=ConfigDict(allow_inf_nan=False), **_FIELDS)
"""A model with a field for each. None leaves the server's own setting as it is."""


def applied(config: Config, options: BaseModel) -> Config:
    """The server's settings with those of one query."""
    return config.model_copy(update=options.model_dump(include=set(_FIELDS), exclude_none=True))


@dataclass(frozen=True)
class Control:
    """What the page shows for one option: a switch, a list of `choices`, or a number from `least` to `most`."""

    name: str
    label: str
    help: str
    unit: str
    switch: bool
    choices: list[str]
    least: float | None
    most: float | None

    @classmethod
    def of(cls, row: OptionRow) -> "Control":
        """The control for a row of the table."""
        schema = TypeAdapter(row.kind).json_schema()
        schema = schema.get("anyOf", [schema])[0]
        return cls(
            row.name, row.offer.control.strip('"'), row.description, _UNITS.get(row.offer.shown, ""),
            schema.get("type") == "boolean", schema.get("enum", []), schema.get("minimum"), schema.get("maximum"),
        )  # fmt: skip


CONTROLS = [Control.of(row) for row in _ROWS]
