"""What a trace's page shows that the trace itself does not hold: outlines, close-ups, and in an eval the truth."""

from collections.abc import Sequence
from dataclasses import dataclass

from deixis.imagery.patch import Patch
from deixis.imagery.picture import Picture


@dataclass(frozen=True)
class Scored:
    """How an eval judged a query: by its mask's IoU, or by whether its answer is the expected one."""

    iou: float | None = None
    absent: bool = False
    expected: str | None = None
    correct: bool | None = None


@dataclass(frozen=True)
class Drawn:
    """A finished query's picture, and the masks of its answer and of the truth, in that picture's pixels.

    Attributes:
        in_run: The query is a row of a batch or an eval, whose page lies one folder up.
    """

    picture: Picture
    patches: Sequence[Patch]
    truth: Patch | None = None
    scored: Scored | None = None
    in_run: bool = False
