"""Objects that are handed over in Python: a list of dicts, or a `supervision.Detections`."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from deixis.files import validated
from deixis.imagery.labels.annotations import Annotations
from deixis.imagery.labels.boxes import Box, Feature
from deixis.imagery.labels.formats.drawn import DrawnLabel
from deixis.imagery.labels.image_names import image_in
from deixis.imagery.patch import Patch
from deixis.notices import Notice, warn


def from_boxes(boxes: Sequence[Any], option: str = "boxes") -> Annotations:
    """Each box is on the `image` that it names, or else on whichever image it is passed with."""
    result = Annotations(Path(option))
    for index, given in enumerate(boxes):
        box = validated(Box, given, f"{option}[{index}]")
        image = image_in(given) if isinstance(given, Mapping) else None
        result.by_image.setdefault(Path(image).absolute().as_posix() if image else "", []).append(box)
        result.labels.add(box.label)
    return result


def from_detections(found: Any, option: str) -> Annotations:
    """A `supervision.Detections`. Its masks are kept as they are."""
    result, names = Annotations(Path(option), by_image={"": []}), found.data.get("class_name")
    result.nameless = names is None and len(found) > 0
    for index, xyxy in enumerate(found.xyxy.tolist()):
        label = f"class {found.class_id[index] if found.class_id is not None else 0}" if names is None else names[index]
        score = None if found.confidence is None else float(found.confidence[index])
        fields, where = {"label": str(label), "xyxy": xyxy, "score": score}, Notice(f"{option}[{index}]")
        if found.mask is not None:
            mask = np.asarray(found.mask[index], bool)
            result.sizes[""] = mask.shape[1], mask.shape[0]
            if patch := Patch.tight(mask):
                fields |= {"xyxy": patch.xyxy.tolist(), "mask": patch, "kept": True}
            else:
                warn(f"Some masks in {option} are empty, so their boxes were used instead.")
        box: Box = validated(Feature, fields, where)
        if found.mask is None and (corners := found.data.get("xyxyxyxy")) is not None:
            box = DrawnLabel(where, str(label), score).polygon(corners[index], kept=False)
        result.add("", box)
    return result
