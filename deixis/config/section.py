"""The base of every group of settings, and the kinds of number that they hold."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, field_validator

from deixis.errors import encodable

Share = Annotated[float, Field(ge=0, le=1)]
Positive = Annotated[float, Field(gt=0)]
Weight = Annotated[float, Field(ge=0)]
Number = Annotated[int, Field(ge=1)]
Overlap = Annotated[float, Field(ge=0, le=0.8)]


class Section(BaseModel):
    """A misspelt setting is an error, not a silent default."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @field_validator("*")
    @classmethod
    def _storable(cls, value: Any) -> Any:
        if isinstance(value, str) and value != encodable(value):
            raise ValueError(f'"{encodable(value)}" is saved with each result, but is not UTF-8; rename it')
        return value


@dataclass(frozen=True)
class Offer:
    """Makes a setting, or a field of `UserData`, an option of every way in. `config/options.py` gathers them.

    Attributes:
        shown: What stands for its value in the command's help, such as "FILE". A switch has none.
        group: Its heading in that help.
        page: Where the manual explains it, such as "gis.md#areas-and-zones".
        off: The help of a switch that is on by default. Its option is called `no_` and its name.
        per_image: Whether an assistant may give it over MCP, for the image that it opens.
        control: What the app calls the control that stands for it, if it has one.
        methods: Python also takes an object that has these methods, in place of a model's name.
        python_only: Whether it cannot be written as text.
    """

    shown: str = ""
    group: Literal["Query", "Your data", "Review", "Image", "Models"] = "Query"
    page: str = ""
    off: str = ""
    per_image: bool = False
    control: str = ""
    methods: tuple[str, ...] = ()
    python_only: bool = False


def setting(default: Any, description: str, offer: Offer | None = None) -> Any:
    """Declare a field that a user is meant to set, and with an `offer` an option. Any other is a tuning constant."""
    field = Field(default, description=description)
    field.metadata += [offer] if offer else []
    return field
