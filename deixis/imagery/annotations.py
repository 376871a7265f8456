"""Users' own boxes and examples: COCO annotations, COCO results, plain lists and GeoJSON."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Annotated, Any, Self

import numpy as np
from pydantic import AliasChoices, BaseModel, ConfigDict, Field, StringConstraints, model_validator

from deixis.errors import InputError, one_line
from deixis.files import parse_json, read_text, validated
from deixis.imagery.picture import Picture

Label = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
Four = tuple[float, float, float, float]
_LABEL_KEYS = ("label", "category_name", "class", "class_name", "category", "name")


class _Entry(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False, coerce_numbers_to_str=True)


class Box(_Entry):
    """A labelled box in pixels. With no score it is taken as certain."""

    label: Label
    xyxy: Four
    score: Annotated[float, Field(ge=0, le=1)] | None = None
    polygons: list[list[float]] = Field(default_factory=list, exclude=True)

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.xyxy[2] < self.xyxy[0] or self.xyxy[3] < self.xyxy[1]:
            raise ValueError(f"the box {list(self.xyxy)} ends before it starts; xyxy is left, top, right, bottom")
        return self


class _Annotation(_Entry):
    image_id: str | None = None
    file_name: str | None = None
    category_id: str | None = None
    label: Label | None = Field(None, validation_alias=AliasChoices(*_LABEL_KEYS))
    bbox: Four | None = None
    xyxy: Four | None = None
    score: float | None = Field(None, validation_alias=AliasChoices("score", "confidence"))
    segmentation: Any = None
    iscrowd: bool = False


class _Image(_Entry):
    id: str
    file_name: str
    width: int | None = None
    height: int | None = None


class _Category(_Entry):
    id: str
    name: Label


class _Coco(_Entry):
    images: list[_Image] = []
    categories: list[_Category] = []
    annotations: list[_Annotation]


class _Feature(_Entry):
    geometry: dict[str, Any] | None
    properties: dict[str, Any] | None = None


class _GeoJson(_Entry):
    features: list[_Feature]
    crs: dict[str, Any] | None = None


@dataclass
class Annotations:
    """One file's objects.

    Attributes:
        labels: Every class that the file speaks for, even where it lists no object.
        by_image: Boxes by the image's name in the file; "" holds those for whichever image is asked about.
        lists_images: Whether an image that is not named was left out, rather than found empty.
    """

    path: Path
    labels: set[str] = field(default_factory=set)
    by_image: dict[str, list[Box]] = field(default_factory=dict)
    sizes: dict[str, tuple[int, int]] = field(default_factory=dict)
    lists_images: bool = False
    nameless: bool = False
    shapes: list[tuple[Box, Any]] = field(default_factory=list)
    crs: str | None = None
    _by_stem: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))

    def boxes_for(self, picture: Picture) -> list[Box]:
        """The objects on this picture, in its pixels."""
        if self.shapes:
            return self._projected(picture)
        name = self._name_of(picture)
        if name in self.sizes and self.sizes[name] != picture.size_wh:
            raise InputError(
                f"{self.path} describes {name} at {self.sizes[name]} pixels but the image is {picture.size_wh}; "
                "use the image that the boxes were drawn on."
            )
        return self.by_image.get(name, [])

    def _name_of(self, picture: Picture) -> str:
        if set(self.by_image) <= {""}:
            return ""
        if picture.path is None:
            if len(self.by_image) > 1:
                raise InputError(f"{self.path} covers several images; pass the image as a path so that it can be matched.")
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
            raise InputError(f"{self.path} does not list the image {picture.path.name}; add it, or check its file_name.")
        return found[0] if found else ""

    def _projected(self, picture: Picture) -> list[Box]:
        import shapely
        from rasterio import warp
        from shapely.affinity import affine_transform

        place, boxes = picture.georeference, []
        if place is None or place.crs is None:
            raise InputError(f"{self.path} is GeoJSON but the image has no CRS; use a GeoTIFF, or COCO boxes in pixels.")
        for box, geometry in self.shapes:
            try:
                on_map = shapely.geometry.shape(warp.transform_geom(self.crs or "EPSG:4326", place.crs, geometry))
            except Exception as error:  # GDAL's errors have no public base class.
                raise InputError(f"Cannot place {self.path} on the image ({one_line(error)}); save it in WGS 84.") from error
            outline = affine_transform(on_map, (~place.transform).to_shapely())
            if outline.intersects(shapely.box(0, 0, *picture.size_wh)):
                rings = [np.ravel(part.exterior.coords.xy, "F").tolist() for part in shapely.get_parts(outline)]
                boxes.append(box.model_copy(update={"xyxy": outline.bounds, "polygons": rings}))
        return boxes


def _stem(name: str) -> str:
    stem = PurePosixPath(name).stem.casefold()
    return stem.lstrip("0") if stem.isdigit() else stem  # COCO's image 154 is 000000000154.jpg.


def _lower_keys(data: Any, depth: int = 4) -> Any:
    if isinstance(data, dict) and depth:
        return {key.strip().lower(): _lower_keys(value, depth - 1) for key, value in data.items()}
    if isinstance(data, list) and depth and data and isinstance(data[0], dict):
        return [_lower_keys(item, depth) for item in data]
    return data


def read_annotations(path: Path) -> Annotations:
    """Read a file, whichever of the formats it is in."""
    data = _lower_keys(parse_json(read_text(path), str(path)))
    if isinstance(data, dict) and ("features" in data or "geometry" in data):
        return _from_geojson(path, validated(_GeoJson, data if "features" in data else {"features": [data]}, str(path)))
    if isinstance(data, list) or (isinstance(data, dict) and "annotations" in data):
        return _from_coco(path, validated(_Coco, {"annotations": data} if isinstance(data, list) else data, str(path)))
    raise InputError(f'{path} is neither COCO nor GeoJSON; it needs "annotations" or "features", or to be a list of boxes.')


def from_boxes(boxes: Sequence[Any]) -> Annotations:
    """Boxes given in Python, for whichever image they are passed with."""
    checked = [validated(Box, box, f"boxes[{index}]") for index, box in enumerate(boxes)]
    return Annotations(Path("boxes"), {box.label for box in checked}, {"": checked})


def _from_coco(path: Path, coco: _Coco) -> Annotations:
    classes = {category.id: category.name for category in coco.categories}
    names = {image.id: image.file_name.replace("\\", "/") for image in coco.images}
    result = Annotations(path, set(classes.values()), {name: [] for name in names.values()}, lists_images=bool(names))
    result.sizes = {names[image.id]: (image.width, image.height) for image in coco.images if image.width and image.height}
    for number, entry in enumerate(coco.annotations, 1):
        where = f"{path}, annotation {number}"
        label = classes.get(entry.category_id or "", entry.label)
        if label is None and (classes or entry.category_id is None):
            raise InputError(f'{where} has no known category; give it a "label", or list its category_id under "categories".')
        if names and not entry.file_name and entry.image_id not in names:
            raise InputError(f'{where} has image_id {entry.image_id}, which is not under "images"; add that image.')
        if (xyxy := entry.xyxy) is None:
            if entry.bbox is None:
                raise InputError(f'{where} has no box; give "bbox" as [x, y, width, height].')
            x, y, width, height = entry.bbox
            if min(width, height) < 0:
                raise InputError(f'{where} has a negative size; "bbox" is [x, y, width, height].')
            xyxy = (x, y, x + width, y + height)
        result.nameless |= label is None
        polygons = entry.segmentation if isinstance(entry.segmentation, list) else []
        fields = {"label": label or f"category {entry.category_id}", "xyxy": xyxy, "score": entry.score}
        box = validated(Box, fields | {"polygons": [ring for ring in polygons if isinstance(ring, list) and len(ring) >= 6]}, where)
        result.labels.add(box.label)
        if not entry.iscrowd:
            name = (entry.file_name or names.get(entry.image_id or "", entry.image_id) or "").replace("\\", "/")
            result.by_image.setdefault(name, []).append(box)
    return result


def _from_geojson(path: Path, collection: _GeoJson) -> Annotations:
    import shapely

    result = Annotations(path, crs=_crs_code(path, collection.crs))
    for number, feature in enumerate(collection.features, 1):
        where, properties = f"{path}, feature {number}", feature.properties or {}
        if feature.geometry is None:
            continue
        label = next((properties[key] for key in _LABEL_KEYS if properties.get(key) is not None), None)
        if label is None:
            raise InputError(f'{where} has no class; add a "label" property.')
        try:
            outline = shapely.geometry.shape(feature.geometry)
        except (ValueError, TypeError, KeyError, IndexError, AttributeError, shapely.errors.ShapelyError) as error:
            raise InputError(f"{where} has a broken geometry ({one_line(error)}); draw it again.") from error
        if not outline.geom_type.endswith("Polygon") or outline.is_empty:
            raise InputError(f"{where} is a {outline.geom_type}; draw a polygon or rectangle around each object.")
        if result.crs is None and (np.abs(outline.bounds) > [360, 90, 360, 90]).any():
            raise InputError(f"{where} is not in longitude and latitude, and the file names no CRS; save it in WGS 84.")
        score = properties.get("score", properties.get("confidence"))
        box = validated(Box, {"label": label, "xyxy": outline.bounds, "score": score}, where)
        result.labels.add(box.label)
        result.shapes.append((box, outline))
    return result


def _crs_code(path: Path, member: dict[str, Any] | None) -> str | None:
    """Only an authority's code reaches GDAL, which would open a path or a URL."""
    if member is None:
        return None
    properties = member.get("properties")
    name = str(properties.get("name", "")) if isinstance(properties, dict) else ""
    if name.upper().endswith("CRS84"):
        return None
    if code := re.search(r"(EPSG|ESRI)\W.*?(\d+)$", name, re.IGNORECASE):
        return f"{code[1].upper()}:{code[2]}"
    raise InputError(f"{path} names a CRS with no EPSG code; save it in WGS 84.")
