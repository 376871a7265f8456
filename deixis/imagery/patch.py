"""One object's mask, kept no larger than the object."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from deixis.arrays import Floats, Ints, Mask

_BAND = 256  # The rows of a large mask that are unpacked at a time.
_SPARSE, _SMALL = 8, 1024  # A mask is packed if its box has this many times its pixels, and is not small.


class Patch:
    """A mask whose top left corner lies at pixel (x, y). It never changes.

    Attributes:
        geometry: The exact shape that it stands for, if it is a `Shape`.
        whole: The user's shape before the picture's edge cut it, if that happened.
    """

    geometry: Any = None
    whole: Any = None

    def __init__(self, x: int, y: int, mask: Mask) -> None:
        self.x, self.y, self._mask = x, y, mask
        self.height, self.width = mask.shape

    @property
    def mask(self) -> Mask:
        """Its pixels, (height, width). A packed patch builds this anew each time, so prefer `bands`."""
        return self._mask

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
        return np.array([self.x, self.y, self.x + self.width, self.y + self.height], float)

    @property
    def area(self) -> int:
        """Its pixel count."""
        return sum(int(np.count_nonzero(band.mask)) for band in self.bands())

    @property
    def slices(self) -> tuple[slice, slice]:
        """Its rows and columns in the picture."""
        return slice(self.y, self.y + self.height), slice(self.x, self.x + self.width)

    def bands(self, top: int | None = None, bottom: int | None = None) -> Iterator["Patch"]:
        """Plain patches, small enough to hold, that make up all of it, or at least its part between two rows."""
        yield self

    def runs(self) -> Ints:
        """Its pixels, row by row. Each run is a row, a first column and the column after its last."""
        bands = (_runs_of(band.mask) + np.array([band.y, band.x, band.x], np.int32) for band in self.bands())
        return np.concatenate([np.empty((0, 3), np.int32), *bands])

    def _row_spans(self, top: int | None, bottom: int | None) -> Iterator[tuple[int, int]]:
        first = self.y if top is None else max(top, self.y)
        last = self.y + self.height if bottom is None else min(bottom, self.y + self.height)
        return ((start, min(start + _BAND, last)) for start in range(first, last, _BAND))

    def where(self, keep: Callable[["Patch"], Mask]) -> "Patch":
        """The pixels of it for which a function of each band is true. There may be none."""
        return Patch(self.x, self.y, self.mask & keep(self))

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
                box.slices, factor[::-1], (self.y, self.x), (self.height, self.width), strict=True
            )
        )
        mask = self.mask[np.ix_(rows, columns)]
        return Patch(box.x, box.y, mask) if mask.any() else box

    def cut(self, window: Floats | Ints) -> "Patch | None":
        """The part of its box that lies in a window, as a plain patch."""
        left, top = max(int(window[0]), self.x), max(int(window[1]), self.y)
        right, bottom = min(int(window[2]), self.x + self.width), min(int(window[3]), self.y + self.height)
        return Patch(left, top, self._pixels(left, top, right, bottom)) if left < right and top < bottom else None

    def _pixels(self, left: int, top: int, right: int, bottom: int) -> Mask:
        return self.mask[top - self.y : bottom - self.y, left - self.x : right - self.x]

    def within(self, window: Floats | Ints) -> Mask:
        """The mask as seen through a window of the picture."""
        return _painted([self], window).mask

    def shared(self, other: "Patch") -> int:
        """The number of pixels in both."""
        count = 0
        for band in self.bands(other.y, other.y + other.height):
            left, right = max(band.x, other.x), min(band.x + band.width, other.x + other.width)
            top, bottom = max(band.y, other.y), min(band.y + band.height, other.y + other.height)
            if left < right and top < bottom:
                edges = left, top, right, bottom
                count += int(np.count_nonzero(band._pixels(*edges) & other._pixels(*edges)))
        return count

    def iou(self, other: "Patch") -> float:
        """The pixels that are in both, as a share of those that are in either."""
        shared = self.shared(other)
        return shared / max(self.area + other.area - shared, 1)

    def without(self, others: Sequence["Patch"]) -> "Patch":
        """What is left of it outside some other masks. It is kept whole if nothing would be."""
        if not others:
            return self
        left = self.where(lambda band: ~_painted(others, band.xyxy).mask).trimmed()
        return left if left and left.area < self.area else self

    def trimmed(self) -> "Patch | None":
        """The same pixels in their tightest box; None if there are none."""
        return Patch.tight(self.mask, self.x, self.y)

    def parts(self, most: int | None = None) -> list["Patch"]:
        """Its 8-connected pieces. Raises `OverflowError` if there are more than `most`.

        Pieces that fill little of their boxes, such as slanting strips, are packed, so that together they take
        memory in proportion to their pixels.
        """
        import cv2

        count, labels, stats, _ = cv2.connectedComponentsWithStats(np.ascontiguousarray(self.mask).view(np.uint8))
        if most is not None and count - 1 > most:
            raise OverflowError
        sparse = stats[:, 2].astype(np.int64) * stats[:, 3] > np.maximum(_SPARSE * stats[:, 4], _SMALL)
        sparse[0] = False
        packed = _packed_pieces(labels, sparse, self.x, self.y) if sparse.any() else {}
        return [
            packed.get(n) or Patch(self.x + x, self.y + y, labels[y : y + h, x : x + w] == n)
            for n, (x, y, w, h) in enumerate(stats[1:, :4].tolist(), 1)
        ]


class Packed(Patch):
    """A mask that is kept as its `runs`."""

    def __init__(self, runs: Ints) -> None:
        self._runs = runs  # In the picture's pixels, by row. There is at least one.
        self.x, self.y = int(runs[:, 1].min()), int(runs[0, 0])
        self.width, self.height = int(runs[:, 2].max()) - self.x, int(runs[-1, 0]) + 1 - self.y

    @classmethod
    def of(cls, bands: Iterable[Patch]) -> Patch:
        """Pack some plain patches, given from top to bottom."""
        runs = np.concatenate([np.empty((0, 3), np.int32), *(band.runs() for band in bands)])
        return cls(runs) if len(runs) else Patch(0, 0, np.zeros((1, 1), bool))

    @property
    def mask(self) -> Mask:
        """Its pixels, unpacked."""
        return self._pixels(self.x, self.y, self.x + self.width, self.y + self.height)

    @property
    def area(self) -> int:
        """Its pixel count."""
        return int((self._runs[:, 2] - self._runs[:, 1]).sum())

    def runs(self) -> Ints:
        """Its pixels, row by row."""
        return self._runs

    def _in_rows(self, top: int, bottom: int) -> Ints:
        return self._runs[slice(*np.searchsorted(self._runs[:, 0], [top, bottom]))]

    def _pixels(self, left: int, top: int, right: int, bottom: int) -> Mask:
        runs, mask = self._in_rows(top, bottom).astype(np.int64), np.zeros((bottom - top, right - left), bool)
        starts, stops = (runs[:, 1:].clip(left, right) - left).T
        lengths = stops - starts
        first = (runs[:, 0] - top) * (right - left) + starts - (np.cumsum(lengths) - lengths)
        mask.ravel()[np.repeat(first, lengths) + np.arange(lengths.sum())] = True
        return mask

    def bands(self, top: int | None = None, bottom: int | None = None) -> Iterator[Patch]:
        """A few rows at a time, each no wider than its pixels."""
        for start, stop in self._row_spans(top, bottom):
            if len(runs := self._in_rows(start, stop)):
                band = Packed(runs)
                yield Patch(band.x, band.y, band.mask)

    def where(self, keep: Callable[[Patch], Mask]) -> Patch:
        """The pixels of it for which a function of each band is true."""
        return Packed.of(band.where(keep) for band in self.bands())

    def trimmed(self) -> Patch:
        """Itself, as it is always tight."""
        return self

    def moved(self, x: int, y: int) -> Patch:
        """The same mask, this much further across and down."""
        return Packed(self._runs + np.array([y, x, x], np.int32)) if x or y else self

    def scaled(self, from_wh: tuple[int, int], to_wh: tuple[int, int]) -> Patch:
        """The mask in a smaller copy of its picture, where no run is lost."""
        if to_wh[1] >= from_wh[1]:
            return super().scaled(from_wh, to_wh)
        runs = (self._runs * np.divide(to_wh, from_wh)[[1, 0, 0]]).astype(np.int32)
        runs[:, 2] = np.maximum(runs[:, 2], runs[:, 1] + 1)
        return Packed(runs)


def _runs_of(mask: Mask) -> Ints:
    rows, columns = np.nonzero(np.diff(mask, axis=1, prepend=False, append=False))
    return np.column_stack([rows[::2], columns[::2], columns[1::2]]).astype(np.int32)


def _packed_pieces(labels: Ints, wanted: Mask, x: int, y: int) -> dict[int, Patch]:
    """The wanted pieces of a labelled image, in one pass over it. Two pieces never touch, so a run has one label."""
    bands = range(0, len(labels), _BAND)
    runs = np.concatenate(
        [_runs_of(wanted[labels[top : top + _BAND]]) + np.array([top, 0, 0], np.int32) for top in bands]
    )
    owners = labels[runs[:, 0], runs[:, 1]]
    order = np.argsort(owners, kind="stable")
    numbers, starts = np.unique(owners[order], return_index=True)
    pieces = np.split(runs[order] + np.array([y, x, x], np.int32), starts[1:])
    return {number: Packed(piece) for number, piece in zip(numbers.tolist(), pieces, strict=True)}


def _painted(patches: Sequence[Patch], window: Floats | Ints | Sequence[int]) -> Patch:
    left, top, right, bottom = edges = np.asarray(window, int).tolist()
    mask = np.zeros((bottom - top, right - left), bool)
    for patch in patches:
        for band in patch.bands(top, bottom):
            if cut := band.cut(edges):
                mask[cut.y - top : cut.y - top + cut.height, cut.x - left : cut.x - left + cut.width] |= cut.mask
    return Patch(left, top, mask)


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
    for patch in patches:
        rows, columns = patch.slices
        for y in range(max(rows.start, 0) // side * side, min(rows.stop, size_wh[1]), side):
            for x in range(max(columns.start, 0) // side * side, min(columns.stop, size_wh[0]), side):
                touching[y, x].append(patch)
    for (y, x), some in sorted(touching.items()):
        yield _painted(some, [x, y, min(x + side, size_wh[0]), min(y + side, size_wh[1])])
