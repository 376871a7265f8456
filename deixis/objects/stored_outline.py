"""An outline as a file holds it."""

from typing import Annotated, Self

import numpy as np
import shapely
from pydantic import BaseModel, Field, model_validator

from deixis.imagery.patch import Packed, Patch
from deixis.imagery.shape import Shape

_Pixel = Annotated[int, Field(ge=0, lt=2**31)]
_UNPACKED = 1 << 22  # A mask whose box has no more pixels than this is held as a plain array.


class StoredOutline(BaseModel, frozen=True):
    """Either a mask, or an exact shape and the pixels that it spans.

    Attributes:
        runs: Three numbers for each run of a mask's pixels: its row, its first column, and the column after its last.
        whole: The uncut shape, if `wkt` is only the part of it that lies on the picture.
    """

    runs: tuple[_Pixel, ...] = ()
    wkt: str | None = None
    box: tuple[int, int, int, int] = (0, 0, 1, 1)
    whole: str | None = None

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if self.wkt is not None:
            if any(shapely.from_wkt(each, on_invalid="ignore") is None for each in (self.wkt, self.whole or self.wkt)):
                raise ValueError("wkt is no geometry")
        elif not self.runs or len(self.runs) % 3:
            raise ValueError("runs must hold three numbers for each run")
        elif (np.diff(self.runs[::3]) < 0).any() or np.less_equal(self.runs[2::3], self.runs[1::3]).any():
            raise ValueError("runs must go from top to bottom, and from left to right")
        return self

    @classmethod
    def of(cls, patch: Patch) -> "StoredOutline":
        """A patch, in its own pixels."""
        if patch.geometry is None:
            return cls.model_construct(runs=tuple(patch.runs().ravel().tolist()))
        box, whole = tuple(map(int, patch.xyxy)), shapely.to_wkt(patch.whole, -1)
        return cls.model_construct(wkt=shapely.to_wkt(patch.geometry, -1), box=box, whole=whole)  # type: ignore[arg-type]

    def patch(self) -> Patch:
        """The outline again."""
        if self.wkt is not None:
            shape = Shape(shapely.from_wkt(self.wkt), self.box)
            shape.whole = shapely.from_wkt(self.whole)
            return shape
        packed = Packed(np.array(self.runs, np.int32).reshape(-1, 3))
        return Patch(packed.x, packed.y, packed.mask) if packed.width * packed.height <= _UNPACKED else packed
