"""The polygons that a query is limited to, or answered for: `--aoi` and `--zones`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Zone:
    """One polygon, in a picture's pixels, with the user's own columns."""

    shape: Any
    columns: Mapping[str, Any]


@dataclass(frozen=True)
class Areas:
    """A query's polygons, in its picture's pixels. Either kind may be absent."""

    aoi: Any = None
    zones: Sequence[Zone] | None = None


EVERYWHERE = Areas()
