"""The objects that several images show, each once."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import shapely

from deixis.batch.merged.query_layers import MapFeature, QueryLayers, shapes_of, with_origin
from deixis.batch.merged.seams import Overlaps, Part, Tile, joined, objects_across
from deixis.imagery.vectors.write import measured


def overlaps_of(queries: Sequence[QueryLayers]) -> Overlaps:
    """Which of the queries' images meet."""
    return Overlaps.of([q.footprint for q in queries], [q.frame for q in queries], [q.pixel for q in queries])


@dataclass(frozen=True)
class Mosaic:
    """What some images found for one question, in one CRS.

    Attributes:
        found: For each query, its objects.
    """

    queries: Sequence[QueryLayers]
    found: Sequence[Sequence[MapFeature]]
    crs: Any

    @cached_property
    def overlaps(self) -> Overlaps:
        """Which of the images meet."""
        return overlaps_of(self.queries)

    @cached_property
    def groups(self) -> list[list[Part]]:
        """The parts of each object."""
        varying = {"id", "score", "checked", "checked_by", *measured([], self.crs)}

        def feature(query: QueryLayers, row: dict[str, Any]) -> str | None:
            if not query.is_from_layer(row["label"]):  # Such columns as an image's name say nothing of it.
                return None
            return repr([(name, cell) for name, cell in row.items() if name not in varying and cell is not None])

        tiles = [
            Tile(
                q.footprint,
                q.pixel,
                shapes_of(own),
                [row["label"] for _, row in own],
                [feature(q, row) for _, row in own],
            )
            for q, own in zip(self.queries, self.found, strict=True)
        ]
        return objects_across(tiles, self.overlaps)

    def owner(self, group: list[Part]) -> Part:
        """The part that stands for an object: the largest, and of equals the first."""

        def size(part: Part) -> tuple[float, float]:
            shape, pixel = self.found[part[0]][part[1]].shape, self.queries[part[0]].pixel
            return round(shape.area / pixel**2), round(shape.length / pixel)

        return max(group, key=size) if len(group) > 1 else group[0]

    @cached_property
    def objects(self) -> list[MapFeature]:
        """Each group as one feature, whose row says where it came from."""
        merged, rejoined = list[MapFeature](), list[MapFeature]()
        for group in self.groups:
            sources = [self.queries[tile] for tile in dict.fromkeys(tile for tile, _ in group)]
            tile, index = self.owner(group)
            shape, row = self.found[tile][index]
            merged.append(MapFeature(shape, with_origin(row, [source.record for source in sources])))
            if len(group) > 1:
                parts = [self.found[tile][index] for tile, index in group]
                merged[-1].row["score"] = max(part.row.get("score") or 0.0 for part in parts)
                if not self._is_whole(shape, self.queries[tile]):
                    whole = joined(shapes_of(parts), max(source.pixel for source in sources))
                    rejoined.append(merged.pop()._replace(shape=whole))
                    merged.append(rejoined[-1])
        for name, column in measured(shapes_of(rejoined), self.crs).items():
            for feature, cell in zip(rejoined, np.asarray(column).tolist(), strict=True):
                feature.row[name] = cell
        return merged

    @staticmethod
    def _is_whole(shape: Any, query: QueryLayers) -> bool:
        """One image has seen all of it. Joining another's outline of it would only make it larger."""
        return not shapely.dwithin(query.footprint.boundary, shape, 2 * query.pixel)
