"""What a trace's page shows that the trace itself does not hold: outlines, close-ups, and in an eval the truth."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from deixis.imagery.patch import Patch
from deixis.imagery.picture import Picture
from deixis.imagery.rasters.write import jpeg
from deixis.trace import steps
from deixis.trace.map_data import MapFeatures, inline
from deixis.trace.stored import Trace

PICTURE_SIDE = 2048  # A page holds a picture that is reduced to this.
_CONTEXT, _LEAST_WINDOW, _CLOSE_SIDE = 6, 384, 768
_MOST_CLOSE_UPS, _MOST_BYTES, _MOST_TRIED = 120, 5_000_000, 2000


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
        objects: The columns of the answer's objects, in the order of their `patches`.
    """

    picture: Picture
    patches: Sequence[Patch]
    truth: Patch | None = None
    scored: Scored | None = None
    in_run: bool = False
    objects: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    zones: MapFeatures | None = None


def close_ups(trace: Trace, drawn: Drawn, room: int) -> Iterator[dict[str, Any]]:
    """Windows around the objects of a large picture, each with a JPEG that is sharper than the reduced whole.

    The answer comes first, then the truth, the rivals and the other candidates, until they fill `room` bytes.
    """
    picture = drawn.picture
    if (reduction := max(picture.size_wh) / PICTURE_SIDE) <= 1:
        return
    boxes = {each.id: each.xyxy for step in trace.steps for each in getattr(step, "candidates", ())}
    rivals = [id for step in trace.steps if isinstance(step, steps.Execute) for id, _ in step.ranking]
    wanted = [patch.xyxy for patch in (*drawn.patches, drawn.truth) if patch] + [boxes[id] for id in (*rivals, *boxes)]
    windows, room = np.empty((0, 4), int), min(room, _MOST_BYTES)
    for box in map(np.array, wanted[:_MOST_TRIED]):
        seen = picture.window(box, 2)
        if ((windows[:, :2] <= seen[:2]) & (windows[:, 2:] >= seen[2:])).all(axis=1).any():
            continue
        window = picture.window(box, _CONTEXT, _LEAST_WINDOW)
        if (window[2:] - window[:2]).max() / _CLOSE_SIDE >= reduction:
            continue
        source = inline(jpeg(picture.crop(window), _CLOSE_SIDE))
        windows, room = np.vstack([windows, window]), room - len(source) - 100
        if room < 0 or len(windows) > _MOST_CLOSE_UPS:
            return
        yield {"xyxy": window.tolist(), "source": source}
