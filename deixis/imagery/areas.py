"""The polygons that a query is limited to, or answered for: `--aoi` and `--zones`."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from deixis.imagery.patch import Patch

ANSWER = "answer"  # The name of the only column of answers, where the user names none.


@dataclass(frozen=True)
class Zone:
    """One polygon, in a picture's pixels, with the user's own columns."""

    shape: Any
    columns: Mapping[str, Any]


@dataclass(frozen=True)
class Asked:
    """One column of answers.

    Attributes:
        question: The program that was asked in each zone, or None if the answer is a value of the feature itself.
        patches: The objects on which that was measured, with their `labels`.
        in_image: It was measured only as far as the image goes. Otherwise it rests on the user's layers, whole.
    """

    name: str
    unit: str | None
    question: str | None = None
    patches: Sequence[Patch] = ()
    labels: Sequence[str] = ()
    in_image: bool = True


@dataclass(frozen=True)
class ZoneAnswer:
    """One zone's answer to each thing that was `asked`. A zone that is not on the picture has None for all.

    Attributes:
        confidence: The chance that the least sure of its answers is right.
        seen: The share of the zone, from 0 to 1, on which the picture has data.
    """

    zone: Zone
    answers: tuple[Any, ...]
    asked: tuple[Asked, ...]
    confidence: float
    seen: float


@dataclass(frozen=True)
class Areas:
    """A query's polygons, in its picture's pixels. Either kind may be absent.

    Attributes:
        offered: The classes in each of the user's files of objects, so that one that plays no part can be reported.
        columns: The questions of `--column`, by name.
        in_batch: The picture is one of several, so zones may well lie off it.
    """

    aoi: Any = None
    zones: Sequence[Zone] | None = None
    offered: Mapping[str, Collection[str]] = field(default_factory=dict)
    columns: Mapping[str, str] | None = None
    in_batch: bool = False


EVERYWHERE = Areas()
