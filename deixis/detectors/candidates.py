"""The candidate set: `supervision.Detections` with a label, and perhaps an outline, on each box."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import supervision as sv

from deixis.arrays import Floats
from deixis.imagery.patch import Patch
from deixis.models.cache import Arrays


def make(
    xyxy: Floats | Sequence[Sequence[float]],
    scores: Floats | Sequence[float],
    labels: Sequence[str],
    patches: Sequence[Patch | None] | None = None,
    mask_quality: Floats | Sequence[float] | None = None,
    *,
    kept: bool | Sequence[bool] = False,
    columns: Sequence[Mapping[str, Any] | None] | None = None,
) -> sv.Detections:
    """Build a set, which may be empty.

    Args:
        mask_quality: The chance that each outline is that of one whole object, if the detector can say.
        kept: Whether each outline is the user's own, and so is never redrawn.
        columns: The user's own attributes of each, which the objects' layer repeats.
    """
    outlines, attributes = np.full(len(labels), None, object), np.full(len(labels), None, object)
    if columns:
        attributes[:] = columns
    if patches:
        outlines[:] = patches
    return sv.Detections(
        xyxy=np.asarray(xyxy, float).reshape(-1, 4),
        confidence=np.asarray(scores, float),
        data={
            "class_name": np.array(labels, object),
            "patch": outlines,
            "mask_quality": np.ones(len(labels)) if mask_quality is None else np.asarray(mask_quality, float),
            "kept": np.zeros(len(labels), bool) | np.asarray(kept, bool),
            "columns": attributes,
        },
    )


def merge(sets: Sequence[sv.Detections]) -> sv.Detections:
    """The sets, one after another."""
    filled = [found for found in sets if len(found)]
    return sv.Detections.merge(filled) if filled else make([], [], [])


def labels_of(found: sv.Detections) -> list[str]:
    """Each candidate's label."""
    return [str(label) for label in found.data["class_name"]]


def scores_of(found: sv.Detections) -> Floats:
    """Each candidate's score."""
    return np.ones(len(found)) if found.confidence is None else found.confidence


def patches_of(found: sv.Detections) -> list[Patch | None]:
    """Each candidate's outline, where its detector drew one."""
    return list(found.data["patch"])


def mask_quality_of(found: sv.Detections) -> Floats:
    """The chance that each candidate's outline is that of one whole object."""
    return np.asarray(found.data["mask_quality"], float)


def subset(found: sv.Detections, keep: Sequence[int] | np.ndarray) -> sv.Detections:
    """The candidates at these indices, in this order."""
    labels, patches = labels_of(found), patches_of(found)
    keep = np.asarray(keep, int)
    return make(
        found.xyxy[keep],
        scores_of(found)[keep],
        [labels[i] for i in keep],
        [patches[i] for i in keep],
        mask_quality_of(found)[keep],
        kept=np.asarray(found.data["kept"])[keep].tolist(),
        columns=np.asarray(found.data["columns"])[keep].tolist(),
    )


def suppressed(found: sv.Detections, overlap: float) -> sv.Detections:
    """The set without boxes that overlap a surer one of the same label."""
    if not len(found):
        return found
    kinds = np.unique(labels_of(found), return_inverse=True)[1]
    numbered = sv.Detections(found.xyxy, confidence=scores_of(found), class_id=kinds, tracker_id=np.arange(len(found)))
    return subset(found, np.sort(np.asarray(numbered.with_nms(overlap).tracker_id)))


def from_patches(
    patches: Sequence[Patch], scores: Floats, label: str, mask_quality: Floats | None = None
) -> sv.Detections:
    """Outlined candidates of one class."""
    return make(
        [patch.xyxy.tolist() for patch in patches],
        np.clip(scores, 0, None),
        [label] * len(patches),
        patches,
        mask_quality,
    )


def pack(found: sv.Detections) -> Arrays:
    """Candidates as plain arrays, for the cache."""
    masks = {f"mask{index}": patch.mask for index, patch in enumerate(patches_of(found)) if patch}
    labels = np.array(labels_of(found), str)
    return {
        "xyxy": found.xyxy,
        "scores": scores_of(found),
        "mask_quality": mask_quality_of(found),
        "labels": labels,
        **masks,
    }


def unpack(arrays: Arrays, label: str | None = None) -> sv.Detections:
    """What `pack` was given, perhaps under another label."""
    masks = [arrays.get(f"mask{index}") for index in range(len(arrays["xyxy"]))]
    corners = arrays["xyxy"][:, :2].astype(int).tolist()
    patches = [None if mask is None else Patch(x, y, mask) for (x, y), mask in zip(corners, masks, strict=True)]
    return make(
        arrays["xyxy"],
        arrays["scores"],
        [label or name for name in arrays["labels"].tolist()],
        patches,
        arrays.get("mask_quality"),
    )
