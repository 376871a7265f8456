"""What every operator of the language has in common."""

from collections.abc import Callable
from typing import Annotated, Any, ClassVar, TypeAlias

from pydantic import BaseModel, BeforeValidator, ConfigDict, SerializeAsAny


class Operator(BaseModel):
    """The fields after `op` are the arguments of the text form, in order.

    Attributes:
        gives_group: Its answer is every member of its set, and not the one that fits best.
        needs_scale: It speaks of metres, so the size of a pixel must be known.
        counts_peers: It counts along its set, so one missing member changes which object it means.
    """

    model_config = ConfigDict(frozen=True, extra="forbid")
    gives_group: ClassVar[bool] = False
    needs_scale: ClassVar[bool] = False
    counts_peers: ClassVar[bool] = False


class ValueOperator(Operator):
    """Something that can be worked out for one object. Each subclass is a value of the language."""

    op: str

    @property
    def unit(self) -> str | None:
        """What it is measured in, such as "m2", "%" or "count"; None if that is not known."""
        return None

    def called(self, name: Callable[[Any], str]) -> str:
        """A noun phrase for it, given a function that names a set or an amount."""
        raise NotImplementedError


def value_kinds() -> dict[str, type[ValueOperator]]:
    """The values of the language, by name."""
    return {kind.model_fields["op"].default: kind for kind in ValueOperator.__subclasses__()}


def _as_value(given: Any) -> ValueOperator:
    if isinstance(given, dict) and isinstance(op := given.get("op"), str) and op in value_kinds():
        return value_kinds()[op].model_validate(given)
    if not isinstance(given, ValueOperator):
        raise ValueError("should be a value, such as size(area)")
    return given


Value: TypeAlias = Annotated[SerializeAsAny[ValueOperator], BeforeValidator(_as_value)]
