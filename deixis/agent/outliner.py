"""Gives each candidate of a query its mask, once."""

from collections.abc import Iterable, Sequence

from deixis.agent.pool import Pool
from deixis.config import Segmentation
from deixis.imagery.patch import Patch
from deixis.imagery.picture import Picture
from deixis.models.encoders import Encoders
from deixis.tools import segment

_ROUGH_ZOOM = 32  # A view this many times an object's size holds many objects, and so is cheap.


class Outliner:
    """Keeps the masks that SAM has drawn, so that every use of a candidate sees the same one."""

    def __init__(self, encoders: Encoders, picture: Picture, pool: Pool, settings: Segmentation) -> None:
        self._encoders, self._picture, self._pool, self._settings = encoders, picture, pool, settings
        self._final: dict[int, Patch] = {}
        self._rough: dict[int, Patch] = {}

    def outlines(self, ids: Sequence[int]) -> list[Patch]:
        """The candidates' masks. SAM draws each that is not final, unless there are many and they already have one."""
        pool, settings = self._pool, self._settings
        for id in ids:
            if (patch := pool[id].outline) and (pool[id].traits.final_outlines or len(ids) > settings.most_zoomed):
                self._final.setdefault(id, patch)
        if new := [id for id in dict.fromkeys(ids) if id not in self._final]:
            hints = [pool[id].outline for id in new]
            patches = segment.outline(self._encoders, self._picture, pool.boxes(new), settings, hints)
            self._final |= dict(zip(new, patches, strict=True))
        return [self._final[id] for id in ids]

    def sketch(self, ids: Iterable[int]) -> None:
        """Draw quick masks for those that have none, good enough to measure a colour or a shape."""
        bare = sorted({id for id in ids if not self.sketched(id)})
        if self._picture.has_pixels and 1 < len(bare) <= self._settings.most_measured:
            boxes = self._pool.boxes(bare)
            rough = segment.outline(self._encoders, self._picture, boxes, self._settings, zoom=_ROUGH_ZOOM)
            self._rough |= dict(zip(bare, rough, strict=True))

    def sketched(self, id: int) -> Patch | None:
        """A candidate's quick mask, or its detector's, if it has either."""
        return self._rough.get(id) or self._pool[id].outline
