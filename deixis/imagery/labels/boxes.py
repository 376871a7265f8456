"""One object of a user's file: a labelled box, perhaps with the exact shape that it stands for."""

from collections.abc import Mapping
from typing import Annotated, Any, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, StringConstraints, model_validator

from deixis.errors import InputError
from deixis.imagery.patch import Patch
from deixis.imagery.picture import Picture
from deixis.imagery.rasters.levels import MAX_PIXELS

Label = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
Four = tuple[float, float, float, float]
LABEL_KEYS = ("label", "category_name", "category_n", "class", "class_name", "label_name", "category", "name")
SCORE_KEYS = ("score", "confidence", "conf")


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


class Feature(Box):
    """A box with more to it.

    Attributes:
        geometry: Its shape, in the same pixels as the box.
        kept: That shape is the object. Otherwise it is a turned rectangle, within which the object is outlined.
        number: Which feature of its layer it is.
        whole: Its shape before the picture's edge cut a part off, if that happened.
        mask: The user's own mask, which is kept.
        run_lengths: A mask in COCO's encoding, which is decoded only where it is to be the object.
        columns: The user's own attributes.
    """

    geometry: Any = None
    kept: bool = False
    number: int = 0
    whole: Any = None
    mask: Any = None
    run_lengths: Any = None
    columns: Any = None

    def decoded(self) -> "Feature":
        """The object with its run lengths as its mask, if it has any."""
        if self.run_lengths is None:
            return self
        if (mask := from_run_lengths(self.run_lengths)) is None:
            raise InputError(
                f'The mask of the "{self.label}" at {list(self.xyxy)} is empty or broken; export it again.'
            )
        return self.model_copy(update={"xyxy": tuple(mask.xyxy.tolist()), "mask": mask, "kept": True})

    def patch(self) -> Patch:
        """The pixels of its mask or its shape."""
        from deixis.imagery.shape import as_patches

        if self.mask is not None or self.geometry is None:
            return self.mask or super().patch()
        return as_patches([self.geometry], (int(self.xyxy[2]) + 1, int(self.xyxy[3]) + 1))[0]

    def as_box(self) -> Box:
        """A plain box, with its outline as polygons."""
        import shapely

        from deixis.imagery.shape import geometry_of

        geometry = geometry_of(self.mask) if self.mask else self.geometry
        rings = [] if geometry is None else shapely.get_rings(shapely.get_parts(geometry))
        polygons = [shapely.get_coordinates(ring).ravel().tolist() for ring in rings]
        return Box(label=self.label, xyxy=self.xyxy, score=self.score, polygons=polygons)

    def in_part(self, picture: Picture) -> "Box | None":
        """What lies in a part of the file, in that part's pixels."""
        import shapely

        from deixis.imagery.shape import cut_to

        x, y = picture.origin
        if self.mask is not None:
            mask = (cut := self.mask.moved(-x, -y).cut(picture.frame)) and cut.trimmed()
            return self.model_copy(update={"xyxy": tuple(mask.xyxy.tolist()), "mask": mask}) if mask else None
        if self.geometry is None:
            return super().in_part(picture)
        moved = shapely.transform(self.geometry, lambda points: points - picture.origin)
        (part,) = cut_to([moved], shapely.box(*picture.frame))
        whole = moved if self.kept and part is not moved else None
        return (
            None if part.is_empty else self.model_copy(update={"xyxy": part.bounds, "geometry": part, "whole": whole})
        )


def from_run_lengths(encoded: Any) -> Patch | None:
    """A mask in COCO's encoding. None if it is empty, broken or too large."""
    import supervision as sv

    try:
        height, width = encoded["size"]
        if height * width > MAX_PIXELS:
            return None
        return Patch.tight(sv.rle_to_mask(encoded["counts"], (width, height)) > 0)
    except (KeyError, TypeError, ValueError, IndexError, AssertionError):
        return None


def is_number(value: object) -> bool:
    """Whether a class is only given by its number."""
    return str(value).strip().lstrip("-").replace(".", "", 1).isdigit()


def label_in(record: Mapping[str, Any]) -> str | None:
    """A record's class. A name comes before a number, whichever key it is under."""
    values = (record.get(key) for key in LABEL_KEYS)
    given = [str(value).strip() for value in values if isinstance(value, str | int | float) and str(value).strip()]
    return min(given, key=is_number, default=None)
