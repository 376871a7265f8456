"""Users' own boxes and examples, and which of them lie on a picture."""

from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Annotated, Any, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, StringConstraints, model_validator

from deixis.errors import InputError, one_line
from deixis.imagery.patch import Patch
from deixis.imagery.picture import Picture

Label = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
Four = tuple[float, float, float, float]
LABEL_KEYS = ("label", "category_name", "class", "class_name", "category", "name")


class Entry(BaseModel):
    """A record of a user's file. Ids may be numbers or text."""

    model_config = ConfigDict(allow_inf_nan=False, coerce_numbers_to_str=True)


class Box(Entry):
    """A labelled box in pixels. With no score it is taken as certain."""

    label: Label
    xyxy: Four
    score: Annotated[float, Field(ge=0, le=1)] | None = None
    polygons: list[list[float]] = Field(default_factory=list, exclude=True)

    @model_validator(mode="before")
    @classmethod
    def _from_point(cls, given: Any) -> Any:
        """A point, given as `xy`, is a box with no extent."""
        point = given.get("xy") if isinstance(given, dict) and "xyxy" not in given else None
        return given if not isinstance(point, list | tuple) else given | {"xyxy": [*point, *point]}

    @property
    def is_point(self) -> bool:
        """Whether it only marks a place."""
        return self.xyxy[:2] == self.xyxy[2:]

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.xyxy[2] < self.xyxy[0] or self.xyxy[3] < self.xyxy[1]:
            raise ValueError(f"the box {list(self.xyxy)} ends before it starts; xyxy is left, top, right, bottom")
        return self

    def patch(self) -> Patch:
        """The pixels in its polygons, or in its box if it has none. A ring inside another is a hole."""
        import cv2

        whole = Patch.box(np.array(self.xyxy))
        rings = [
            np.reshape(ring[: len(ring) // 2 * 2], (-1, 2)) - [whole.x + 0.5, whole.y + 0.5] for ring in self.polygons
        ]
        drawn = np.zeros(whole.mask.shape, np.uint8)
        if rings:
            cv2.fillPoly(drawn, [ring.round().astype(np.int32) for ring in rings], (1,))
        return Patch(whole.x, whole.y, drawn > 0) if drawn.any() else whole

    def in_part(self, picture: Picture) -> "Box | None":
        """The box, given in a file's pixels, in those of a part of that file; None if it lies outside."""
        xyxy = (np.subtract(self.xyxy, picture.origin * 2)).clip(0, picture.size_wh * 2)
        rings = [(np.subtract(ring, np.resize(picture.origin, len(ring)))).tolist() for ring in self.polygons]
        on_it = (xyxy == np.subtract(self.xyxy, picture.origin * 2)).all()
        inside = on_it if self.is_point else (xyxy[2:] > xyxy[:2]).all()
        return self.model_copy(update={"xyxy": tuple(xyxy.tolist()), "polygons": rings}) if inside else None


@dataclass
class Annotations:
    """One file's objects.

    Attributes:
        labels: Every class that the file speaks for, even where it lists no object.
        by_image: Boxes by the image's name in the file; "" holds those for whichever image is asked about.
        lists_images: Whether an image that is not named was left out, rather than found empty.
        closed: No other detector may look for the classes that it lacks,
        mapped_again: except for these regions, which a trace names but holds no outlines of.
    """

    path: Path
    labels: set[str] = field(default_factory=set)
    by_image: dict[str, list[Box]] = field(default_factory=dict)
    sizes: dict[str, tuple[int, int]] = field(default_factory=dict)
    lists_images: bool = False
    closed: bool = False
    mapped_again: frozenset[str] = frozenset()
    nameless: bool = False
    shapes: list[tuple[Box, Any]] = field(default_factory=list)
    crs: str | None = None
    _by_stem: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))

    def boxes_for(self, picture: Picture) -> list[Box]:
        """The objects on this picture, in its pixels."""
        if self.shapes:
            return self._projected(picture)
        name = self._name_of(picture)
        if name in self.sizes and self.sizes[name] != picture.file_wh:
            raise InputError(
                f"{self.path} describes {name} at {self.sizes[name]} pixels but the image is {picture.file_wh}; "
                "use the image that the boxes were drawn on."
            )
        boxes = self.by_image.get(name, [])
        return (
            boxes if picture.size_wh == picture.file_wh else [part for box in boxes if (part := box.in_part(picture))]
        )

    def _name_of(self, picture: Picture) -> str:
        if set(self.by_image) <= {""}:
            return ""
        if picture.path is None:
            if len(self.by_image) > 1:
                raise InputError(
                    f"{self.path} covers several images; pass the image as a path so that it can be matched."
                )
            return next(iter(self.by_image))
        if not self._by_stem:
            for name in self.by_image:
                self._by_stem[_stem(name)].append(name)
        ours = [part.casefold() for part in picture.path.absolute().parts[::-1]]

        def agreement(name: str) -> int:
            theirs = PurePosixPath(name.casefold()).parts[::-1]
            return next((i for i, (a, b) in enumerate(zip(ours, theirs, strict=False)) if a != b), len(theirs))

        found = sorted(self._by_stem.get(_stem(picture.path.name), []), key=agreement, reverse=True)
        if len(found) > 1 and agreement(found[0]) == agreement(found[1]):
            raise InputError(f"{self.path} lists both {found[0]} and {found[1]}; keep the one that is {picture.path}.")
        if not found and self.lists_images:
            raise InputError(
                f"{self.path} does not list the image {picture.path.name}; add it, or check its file_name."
            )
        return found[0] if found else ""

    def _projected(self, picture: Picture) -> list[Box]:
        import shapely
        from rasterio import warp
        from shapely.affinity import affine_transform

        place, boxes = picture.georeference, []
        if place is None or place.crs is None:
            raise InputError(
                f"{self.path} is in map coordinates but the image has no CRS; use a GeoTIFF, or COCO boxes in pixels."
            )
        for box, geometry in self.shapes:
            try:
                on_map = shapely.geometry.shape(warp.transform_geom(self.crs or "EPSG:4326", place.crs, geometry))
            except Exception as error:  # GDAL's errors have no public base class.
                raise InputError(
                    f"Cannot place {self.path} on the image ({one_line(error)}); save it in WGS 84."
                ) from error
            outline = affine_transform(on_map, (~place.transform).to_shapely())
            if outline.intersects(shapely.box(0, 0, *picture.size_wh)):
                rings = [
                    np.ravel(ring.coords.xy, "F").tolist() for ring in shapely.get_rings(shapely.get_parts(outline))
                ]
                xyxy = tuple(np.round(outline.bounds, 4).clip(0, picture.size_wh * 2).tolist())
                boxes.append(box.model_copy(update={"xyxy": xyxy, "polygons": rings}))
        return boxes


def _stem(name: str) -> str:
    stem = PurePosixPath(name).stem.casefold()
    return stem.lstrip("0") if stem.isdigit() else stem  # COCO's image 154 is 000000000154.jpg.
