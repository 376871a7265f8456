"""The shapes that labelling tools draw, as objects. Angles are in degrees, clockwise as the image is seen."""

from collections.abc import Hashable, Iterable, Sequence
from typing import Any

import numpy as np
import shapely
from shapely import affinity

from deixis.arrays import Mask
from deixis.errors import InputError
from deixis.files import validated
from deixis.imagery.labels.boxes import Box, Feature
from deixis.imagery.patch import Patch
from deixis.imagery.shape import geometry_of
from deixis.imagery.tracing import made_valid
from deixis.notices import Notice

_ELLIPSE_EDGES = 32  # In each quarter.


class DrawnLabel:
    """Makes one object of a file, whichever shape it has. A rectangle is a detection, and any other shape is kept.

    Args:
        where: The object's place in its file, for a message.
    """

    def __init__(self, where: Notice, label: str | None, score: float | str | None = None) -> None:
        self._where, self._fields = where, {"label": label, "score": score}
        if not label:
            raise InputError(where, " has no class; give it one, and export the file again.")

    def box(self, corners: Any) -> Box:
        """The upright box around some points."""
        points = self._points(corners, 1)
        return validated(Box, self._fields | {"xyxy": (*points.min(axis=0), *points.max(axis=0))}, self._where)

    def turned(self, xyxy: Sequence[float], angle: float, about: Sequence[float] | None = None) -> Box:
        """A box that is turned about a point, or else about its centre."""
        if not (angle := self._points([angle, 0], 1)[0, 0]) % 360:
            return self.box(xyxy)
        upright = shapely.box(*self.box(xyxy).xyxy)
        shape = affinity.rotate(upright, angle, "center" if about is None else tuple(about))
        return self.polygon(shapely.get_coordinates(shape)[:4].round(6), kept=False)

    def polygon(self, corners: Any, *, kept: bool = True) -> Box:
        """A polygon. One that is not `kept` is a turned box, within which the object is outlined."""
        (shape,) = made_valid(np.array([shapely.Polygon(self._points(corners, 3))], object))
        return self.box(corners) if shape.is_empty else self.shape(shape, kept=kept)

    def ellipse(self, centre: Sequence[float], radii: Sequence[float], angle: float = 0) -> Box:
        """An ellipse, as a polygon."""
        circle = shapely.Point(self._points([*centre, *radii, angle, 0], 3)[0]).buffer(1, _ELLIPSE_EDGES)
        return self.polygon(shapely.get_coordinates(affinity.rotate(affinity.scale(circle, *radii), angle)).round(6))

    def line(self, points: Any) -> Box:
        """An open line."""
        return self.shape(shapely.LineString(self._points(points, 2)))

    def points(self, points: Any) -> list[Box]:
        """An object for each point."""
        return [self.box(point) for point in self._points(points, 1)]

    def mask(self, mask: Mask, left: int, top: int) -> Box:
        """A mask that starts at a pixel."""
        if (patch := Patch.tight(mask)) is None:
            raise InputError(self._where, " has an empty mask; delete it, and export the file again.")
        patch = patch.moved(left, top)
        return validated(
            Feature, self._fields | {"xyxy": patch.xyxy.tolist(), "mask": patch, "kept": True}, self._where
        )

    def shape(self, shape: Any, *, kept: bool = True) -> Box:
        """Any geometry."""
        return validated(Feature, self._fields | {"xyxy": shape.bounds, "geometry": shape, "kept": kept}, self._where)

    def _points(self, given: Any, least: int) -> Any:
        try:
            points = np.array(given, float).reshape(-1, 2)
        except (TypeError, ValueError):
            points = np.zeros((0, 2))
        if len(points) < least or not np.isfinite(points).all():
            raise InputError(self._where, " lacks some coordinates, or they are not numbers; draw it again.")
        return points


def with_groups_joined(objects: Iterable[tuple[Box, Hashable]]) -> list[Box]:
    """Objects, each given with its group or None. The outlines of one class in one group are parts of one object."""
    parts: dict[Hashable, list[Box]] = {}
    for index, (box, group) in enumerate(objects):
        is_outline = isinstance(box, Feature) and box.kept and (box.mask is not None or box.geometry.area)
        parts.setdefault((box.label, group) if is_outline and group is not None else index, []).append(box)
    return [each[0] if len(each) == 1 else _joined(each) for each in parts.values()]


def _joined(parts: list[Any]) -> Box:
    whole = shapely.union_all([geometry_of(part.mask) if part.mask else part.geometry for part in parts])
    return Feature(label=parts[0].label, score=parts[0].score, xyxy=whole.bounds, geometry=whole, kept=True)
