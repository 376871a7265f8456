"""One object's mask, kept no larger than the object."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from deixis.arrays import Floats, Ints, Mask


@dataclass(frozen=True, eq=False)
class Patch:
    """A mask whose top left corner lies at pixel (x, y)."""

    x: int
    y: int
    mask: Mask

    @classmethod
    def tight(cls, mask: Mask, x: int = 0, y: int = 0) -> "Patch | None":
        """Trim a mask to its pixels; None if it has none."""
        rows, columns = np.flatnonzero(mask.any(axis=1)), np.flatnonzero(mask.any(axis=0))
        if not len(rows):
            return None
        return cls(
            int(x + columns[0]), int(y + rows[0]), mask[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1].copy()
        )

    @classmethod
    def box(cls, xyxy: Floats | Ints) -> "Patch":
        """Every pixel that a box touches."""
        left, top = np.floor(xyxy[:2]).astype(int)
        right, bottom = np.ceil(xyxy[2:]).astype(int)
        return cls(int(left), int(top), np.ones((max(bottom - top, 1), max(right - left, 1)), bool))

    @property
    def xyxy(self) -> Floats:
        """Its box."""
        return np.array([self.x, self.y, self.x + self.mask.shape[1], self.y + self.mask.shape[0]], float)

    @property
    def area(self) -> int:
        """Its pixel count."""
        return int(np.count_nonzero(self.mask))

    @property
    def slices(self) -> tuple[slice, slice]:
        """Its rows and columns in the picture."""
        return slice(self.y, self.y + self.mask.shape[0]), slice(self.x, self.x + self.mask.shape[1])

    def moved(self, x: int, y: int) -> "Patch":
        """The same mask, this much further across and down."""
        return Patch(self.x + x, self.y + y, self.mask)

    def scaled(self, from_wh: tuple[int, int], to_wh: tuple[int, int]) -> "Patch":
        """The mask in a resized copy of its picture, where it keeps at least one pixel."""
        if from_wh == to_wh:
            return self
        factor = np.divide(to_wh, from_wh)
        box = Patch.box((self.xyxy * np.tile(factor, 2)).clip(0, to_wh * 2))
        rows, columns = (
            np.clip(((np.arange(span.start, span.stop) + 0.5) / scale).astype(int) - start, 0, size - 1)
            for span, scale, start, size in zip(
                box.slices, factor[::-1], (self.y, self.x), self.mask.shape, strict=True
            )
        )
        mask = self.mask[np.ix_(rows, columns)]
        return Patch(box.x, box.y, mask) if mask.any() else box

    def cut(self, window: Floats | Ints) -> "Patch | None":
        """The part of its box that lies in a window."""
        left, top = max(int(window[0]), self.x), max(int(window[1]), self.y)
        right = min(int(window[2]), self.x + self.mask.shape[1])
        bottom = min(int(window[3]), self.y + self.mask.shape[0])
        if left >= right or top >= bottom:
            return None
        return Patch(left, top, self.mask[top - self.y : bottom - self.y, left - self.x : right - self.x])

    def within(self, window: Floats | Ints) -> Mask:
        """The mask as seen through a window of the picture."""
        return _painted([self], window).mask

    def shared(self, other: "Patch") -> int:
        """The number of pixels in both."""
        ours, theirs = self.cut(other.xyxy), other.cut(self.xyxy)
        return int(np.count_nonzero(ours.mask & theirs.mask)) if ours and theirs else 0

    def without(self, others: Sequence["Patch"]) -> "Patch":
        """What is left of it outside some other masks. It is kept whole if nothing would be."""
        return Patch.tight(self.mask & ~_painted(others, self.xyxy).mask, self.x, self.y) or self

    def parts(self, most: int | None = None) -> list["Patch"]:
        """Its 8-connected pieces. Raises `OverflowError` if there are more than `most`."""
        import cv2

        count, labels, stats, _ = cv2.connectedComponentsWithStats(self.mask.astype(np.uint8))
        if most is not None and count - 1 > most:
            raise OverflowError
        boxes = enumerate(stats[1:, :4].tolist(), 1)
        return [Patch(self.x + x, self.y + y, labels[y : y + h, x : x + w] == n) for n, (x, y, w, h) in boxes]


def _painted(patches: Sequence[Patch], window: Floats | Ints | Sequence[int]) -> Patch:
    left, top, right, bottom = edges = np.asarray(window, int)
    mask = np.zeros((bottom - top, right - left), bool)
    for patch in patches:
        if cut := patch.cut(edges):
            mask[cut.moved(-left, -top).slices] |= cut.mask
    return Patch(int(left), int(top), mask)


def union(patches: Sequence[Patch], size_wh: tuple[int, int]) -> Mask:
    """The patches on one mask of the picture's size."""
    return _painted(patches, [0, 0, *size_wh]).mask


def joined(patches: Sequence[Patch]) -> Patch:
    """One or more patches as one."""
    boxes = np.array([patch.xyxy for patch in patches])
    return _painted(patches, [*boxes[:, :2].min(axis=0), *boxes[:, 2:].max(axis=0)])


def by_blocks(patches: Sequence[Patch], size_wh: tuple[int, int], side: int = 2048) -> Iterator[Patch]:
    """Their union, in those blocks of a grid that they touch. A whole scene's mask is never held."""
    touching = defaultdict(list)
    for cut in filter(None, (patch.cut(np.array([0, 0, *size_wh])) for patch in patches)):
        rows, columns = cut.slices
        for y in range(rows.start // side * side, rows.stop, side):
            for x in range(columns.start // side * side, columns.stop, side):
                touching[y, x].append(cut)
    for (y, x), some in sorted(touching.items()):
        yield _painted(some, [x, y, min(x + side, size_wh[0]), min(y + side, size_wh[1])])
