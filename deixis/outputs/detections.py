"""Objects as `supervision.Detections`, for Python's callers."""

from collections.abc import Sequence

import numpy as np
import supervision as sv

from deixis.arrays import Floats, Mask
from deixis.imagery.patch import Patch
from deixis.notices import warn

_DENSE_BYTES = 1 << 29
_COMPACT_SIDE = 32_768  # The most that `CompactMask` takes.


def as_detections(
    xyxy: Floats | Sequence[Sequence[float]], scores: Sequence[float], labels: Sequence[str],
    patches: Sequence[Patch] | None, size_wh: tuple[int, int],
) -> sv.Detections:  # fmt: skip
    """Each has a `class_id` as well as a name, because supervision's annotators colour by it."""
    names = np.array(labels, str)
    return sv.Detections(
        xyxy=np.array(xyxy, float).reshape(-1, 4),
        mask=None if patches is None else _masks(patches, size_wh),
        confidence=np.array(scores, float),
        class_id=np.unique(names, return_inverse=True)[1],
        data={"class_name": names},
    )


def _masks(patches: Sequence[Patch], size_wh: tuple[int, int]) -> Mask | sv.CompactMask | None:
    """An array (N, height, width), or the same run-length encoded where that would be too large."""
    shape, frame = size_wh[::-1], np.array([0, 0, *size_wh])
    parts = [patch.cut(frame) or Patch(0, 0, np.zeros((1, 1), bool)) for patch in patches]
    if len(parts) * shape[0] * shape[1] <= _DENSE_BYTES:
        masks = np.zeros((len(parts), *shape), bool)
        for mask, part in zip(masks, parts, strict=True):
            mask[part.slices] = part.mask
        return masks
    if max(shape) <= _COMPACT_SIDE:
        return sv.CompactMask.from_crops([part.mask for part in parts], np.array([[p.x, p.y] for p in parts]), shape)
    warn(f"supervision holds no mask over {_COMPACT_SIDE} pixels long, so these detections have only boxes.")
    return None
