"""One object's mask, kept no larger than the object."""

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
        return cls(int(x + columns[0]), int(y + rows[0]), mask[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1].copy())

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

    def within(self, window: Floats | Ints) -> Mask:
        """The mask as seen through a window of the picture."""
        left, top, right, bottom = (int(edge) for edge in window)
        seen = np.zeros((bottom - top, right - left), bool)
        x0, y0 = max(left, self.x), max(top, self.y)
        x1, y1 = min(right, self.x + self.mask.shape[1]), min(bottom, self.y + self.mask.shape[0])
        if x0 < x1 and y0 < y1:
            seen[y0 - top : y1 - top, x0 - left : x1 - left] = self.mask[y0 - self.y : y1 - self.y, x0 - self.x : x1 - self.x]
        return seen

    def shared(self, other: "Patch") -> int:
        """The number of pixels in both."""
        return int(np.count_nonzero(self.mask & other.within(self.xyxy)))


def union(patches: list[Patch], size_wh: tuple[int, int]) -> Mask:
    """The patches on one mask of the picture's size."""
    mask = np.zeros(size_wh[::-1], bool)
    for patch in patches:
        mask[patch.slices] |= patch.mask
    return mask
