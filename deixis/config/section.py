"""The base of every group of settings, and the kinds of number that they hold."""

from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field

Share = Annotated[float, Field(ge=0, le=1)]
Positive = Annotated[float, Field(gt=0)]
Weight = Annotated[float, Field(ge=0)]
Number = Annotated[int, Field(ge=1)]
Overlap = Annotated[float, Field(ge=0, le=0.8)]


class Section(BaseModel):
    """A misspelt setting is an error, not a silent default."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


def setting(default: Any, description: str) -> Any:
    """Declare a field that a user is meant to set. Any other field is a tuning constant."""
    return Field(default, description=description)
