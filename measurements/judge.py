"""A judge that answers sheets from the true objects. Its figures are ceilings, and say nothing of a real judge."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from deixis import Sheet
from deixis.arrays import Floats, Mask
from deixis.geometry import centres, iou, sides
from deixis.imagery.patch import Patch, union

_FAIR = 0.5  # The IoU of a fair outline, and the share of an outline that must lie on the noun.


class ScriptedJudge:
    """Knows each noun's true objects. A noun that it does not know has none.

    Args:
        errs: The share of its verdicts that are wrong. Its boxes are also off by up to this share of their sides.
        by_boxes: The true objects are only boxes, so outlines are compared with them by their own boxes.
    """

    name = "scripted judge"

    def __init__(
        self, truth: dict[str, Sequence[Patch]], errs: float = 0.0, seed: int = 0, by_boxes: bool = False
    ) -> None:
        self._truth, self._errs, self._random, self._by_boxes = truth, errs, np.random.default_rng(seed), by_boxes
        self.sheets: list[str] = []

    def __call__(self, sheet: Sheet) -> Any:
        """The reply that a sheet's kind asks for."""
        self.sheets.append(sheet.kind)
        true = self._truth.get(sheet.noun, ())
        if sheet.kind == "points":
            cells = (Patch.box(np.tile(np.floor(point), 2)) for point in sheet.points)
            return self._chosen([any(each.shared(cell) for each in true) for cell in cells])
        masks: Any = sheet.detections.mask if len(sheet.detections) else ()
        shown = [Patch.tight(mask) or Patch(0, 0, mask[:1, :1]) for mask in masks]
        if sheet.kind == "objects":
            whole = union(true, masks[0].shape[::-1])
            return self._chosen([self._lies_on(each, whole) for each in shown])
        fits = np.reshape([[self._fit(each, other) for other in true] for each in shown], (len(shown), len(true)))
        if sheet.kind == "outlines":
            owners = np.asarray(sheet.detections["object"])
            return [self._best(np.flatnonzero(owners == owner), fits) for owner in np.unique(owners)]
        boxes, window = np.reshape([each.xyxy for each in true], (-1, 4)), np.array(sheet.window)
        inside = ((window[:2] <= centres(boxes)) & (centres(boxes) < window[2:])).all(axis=1)
        missed = boxes[inside & (fits.max(axis=0, initial=0) < _FAIR)]
        missed = missed[~self._wrong(len(missed))]
        return missed + np.tile(sides(missed), 2) * self._random.uniform(-self._errs, self._errs, missed.shape)

    def _wrong(self, count: int) -> Mask:
        return np.asarray(self._random.random(count) < self._errs)

    def _chosen(self, right: Sequence[bool]) -> list[int]:
        return [int(index) for index in np.flatnonzero(np.array(right) != self._wrong(len(right)))]

    def _lies_on(self, outline: Patch, whole: Mask) -> bool:
        """A true box says little of an object's extent, so there it is enough for the middle to be in one."""
        x, y = centres(outline.xyxy).astype(int).tolist()
        return bool(whole[outline.slices][outline.mask].mean() >= _FAIR or (self._by_boxes and whole[y, x]))

    def _fit(self, outline: Patch, true: Patch) -> float:
        if self._by_boxes:
            return float(iou(outline.xyxy, true.xyxy))
        return outline.iou(true)

    def _best(self, own: Any, fits: Floats) -> int:
        """The best outline of the true object that the first outline lies on."""
        if self._wrong(1)[0]:
            return int(self._random.choice(own))
        return int(own[fits[own, fits[own[0]].argmax()].argmax()]) if fits[own[0]].any() else int(own[0])
