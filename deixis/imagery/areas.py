"""The polygons that a query is limited to, or answered for: `--aoi` and `--zones`."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Zone:
    """One polygon, in a picture's pixels, with the user's own columns."""

    shape: Any
    columns: Mapping[str, Any]


@dataclass(frozen=True)
class ZoneAnswer:
    """The answer for one zone. There is none for a zone that is not on the picture."""

    zone: Zone
    answer: int | float | str | None
    unit: str | None


@dataclass(frozen=True)
class Areas:
    """A query's polygons, in its picture's pixels. Either kind may be absent.

    Attributes:
        offered: The classes in each of the user's files of objects, so that one that plays no part can be reported.
    """

    aoi: Any = None
    zones: Sequence[Zone] | None = None
    offered: Mapping[str, Collection[str]] = field(default_factory=dict)


EVERYWHERE = Areas()
