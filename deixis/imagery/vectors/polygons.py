"""Reads `--aoi` and `--zones`, and lays them on a picture."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import shapely

from deixis.errors import InputError
from deixis.imagery.areas import Zone
from deixis.imagery.labels.labelled import open_source
from deixis.imagery.labels.sources import Source
from deixis.imagery.picture import Picture
from deixis.imagery.shape import cut_to
from deixis.imagery.tracing import made_valid
from deixis.imagery.vectors.layers import Layer
from deixis.notices import Option, some_of, warn

_MOST_LISTED = 10_000  # Of a layer with more zones than this, only those on the image get a row.


class Polygons:
    """The polygons that one option was given."""

    def __init__(self, layers: Sequence[Layer], stored: Any = None) -> None:
        self._layers, self._stored = layers, stored

    @classmethod
    def read(cls, sources: Sequence[Source], option: str) -> "Polygons":
        """Open them. A file with several layers must say which is meant."""
        layers: list[Layer] = []
        for source in sources:
            found = open_source(source, option)
            if not isinstance(first := found[0], Layer):
                raise InputError(
                    Option(option), " takes polygons in a GIS format, and ", first.path, " holds boxes in pixels."
                )
            if len(found) > 1:
                names = some_of(each.name for each in found if isinstance(each, Layer))
                raise InputError(
                    first.path, f" has the layers {names}; choose one, as in ", first.path, f"::{first.name}."
                )
            layers.append(first)
        return cls(layers)

    @classmethod
    def from_wkt(cls, wkt: str) -> "Polygons":
        """The area that a trace has stored, in the pixels of the whole file."""
        area = shapely.from_wkt(wkt, on_invalid="ignore")
        if area is None or not (area.is_empty or np.isfinite(area.bounds).all()):
            raise InputError("The trace holds a shape that cannot be read; run the query again instead.")
        return cls([], made_valid(np.array([area], object))[0])

    def area_on(self, picture: Picture, *, may_miss: bool) -> Any:
        """Their union, as far as it lies on a picture."""
        if self._stored is not None:
            return shapely.transform(self._stored, lambda points: points - picture.origin)
        shapes = [zone.shape for zone in self._placed(picture, "aoi", 0, may_miss)]
        return cut_to([shapely.union_all(shapes) if shapes else shapely.Polygon()], shapely.box(*picture.frame))[0]

    def zones_on(self, picture: Picture, *, may_miss: bool) -> list[Zone]:
        """Each polygon whole, in a picture's pixels."""
        return self._placed(picture, "zones", _MOST_LISTED, may_miss)

    def _placed(self, picture: Picture, option: str, most: int, may_miss: bool) -> list[Zone]:
        zones, frame = [], shapely.box(*picture.frame)
        for layer in self._layers:
            found = layer.whole(picture, most) if most and not may_miss else layer.on(picture)
            solid = shapely.get_dimensions(found.shapes) == 2
            if len(solid) and not solid.any():
                raise InputError(
                    Option(option), " takes polygons, and ", layer.path, " has only lines or points; buffer them."
                )
            if not solid.all():
                warn(
                    "The lines and points in ",
                    layer.path,
                    " were skipped, as ",
                    Option(option),
                    " takes only polygons.",
                )
            if not shapely.intersects(found.shapes[solid], frame).any():
                if not may_miss:
                    raise InputError(layer.why_missing(picture))
                warn(layer.why_missing(picture))
            elif most and layer.count > max(most, len(solid)):
                warn(f"Only the zones that lie on the image are listed, of the {layer.count:,} in ", layer.path, ".")
            zones += [Zone(found.shapes[index], found.rows[index]) for index in np.flatnonzero(solid).tolist()]
        return zones
