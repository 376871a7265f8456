"""A table of boxes, points or geometries: which of its columns give the shapes, and in what coordinates."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from deixis.errors import InputError, encodable
from deixis.files import validated
from deixis.imagery.labels.annotations import Annotations
from deixis.imagery.labels.boxes import LABEL_KEYS, SCORE_KEYS, Feature, label_in
from deixis.imagery.labels.image_names import IMAGE_KEYS, is_image_name, plain_key
from deixis.imagery.labels.layer_objects import are_rectangles
from deixis.imagery.tracing import made_valid
from deixis.imagery.vectors.csv_layers import SpatialTable, stated_columns
from deixis.imagery.vectors.layers import HeldLayer, Layer
from deixis.imagery.vectors.placing import WGS84, is_huddled, may_be_degrees
from deixis.notices import warn
from deixis.tables import Table, read_table

TABLE_ENDINGS = (".csv", ".tsv", ".psv")
_WIDEST_IMAGE = 100_000  # Pixels. Larger coordinates are first tried as those of a map.
_GEOMETRY = re.compile(r"(the)?geom(etry)?|shape|geo(json)?|.*wk[tb].*")
_LIKE_GEOMETRY = re.compile(r"(srid=\d+;)?[a-z ]+(\(|empty)|\{|0[01][0-9a-f]{16}", re.IGNORECASE)
_IMAGE_KEYS = (*IMAGE_KEYS, "imageid", "imgid", "tile", "tileid", "tilename", "frame")
_SIZES = (("imagewidth", "imageheight"), ("imgwidth", "imgheight"), ("imgw", "imgh"))
_ANGLES = ("angle", "rotation", "theta", "angledeg", "rotationdeg", "anglerad", "rotationrad")


@dataclass(frozen=True)
class _Layout:
    """Columns that together give a shape.

    Attributes:
        units: `degrees`, `map` or `pixels` if the columns' names say which.
    """

    kind: str
    keys: list[str]
    units: str | None = None


def _layouts(kind: str, *spellings: str, units: str | None = None) -> list[_Layout]:
    return [_Layout(kind, keys.split(), units) for keys in spellings]


def _sized(kind: str, *starts: str) -> list[_Layout]:
    return _layouts(kind, *(f"{start} {size}" for start in starts for size in ("width height", "w h")))


_BOXES = [
    *_layouts("corners", "x1 y1 x2 y2 x3 y3 x4 y4", "x0 y0 x1 y1 x2 y2 x3 y3"),
    *_layouts("edges", "xmin ymin xmax ymax", "x1 y1 x2 y2", "x0 y0 x1 y1", "minx miny maxx maxy", "xtl ytl xbr ybr"),
    *_layouts("edges", "left top right bottom"),
    *_sized("corner and size", "left top", "xmin ymin"),
    *_layouts("corner and size", "bboxx bboxy bboxwidth bboxheight", "bboxx bboxy bboxw bboxh"),
    *_sized("centre and size", "xcenter ycenter", "centerx centery", "xcentre ycentre", "cx cy", "xc yc"),
]
_DEGREES = _layouts(
    "point", "longitude latitude", "lon lat", "lng lat", "long lat", "decimallongitude decimallatitude", units="degrees"
)
_POINTS = [
    *_layouts("point", "pixelx pixely", units="pixels"),
    *_layouts("point", "easting northing", units="map"),
    *_layouts("point", "x y", "pointx pointy", "xcoord ycoord", "xcoordinate ycoordinate"),
]


def no_header(path: Path) -> InputError:
    """The error for a table in which no columns give shapes."""
    return InputError(
        path, " holds no shapes. The header of a table must name the columns xmin, ymin, xmax and ymax, or x and y, "
        "or lon and lat, or WKT.",
    )  # fmt: skip


def from_csv(path: Path) -> Annotations | Layer | None:
    """Objects in pixels, or a layer if the coordinates may be a map's. None if no line is a header with shapes."""
    width, stated = stated_columns(path)

    def is_header(names: list[str]) -> bool:
        keys = set(map(plain_key, names))
        named = any(keys.issuperset(each.keys) for each in (*_BOXES, *_DEGREES, *_POINTS))
        return named or any(map(_GEOMETRY.fullmatch, keys)) or (bool(stated) and len(names) == width)

    if (table := read_table(path, is_header)) is None:
        return None
    keys, image = [plain_key(name) for name in table.names], _image_column(table)
    if not (choices := _shape_columns(table, keys, stated)):
        return None
    (layout, columns), has_images = choices[0], image is not None
    spatial = SpatialTable.read(table, columns[0] if layout.kind == "geometry" else None)
    shapes = spatial.shapes if layout.kind == "geometry" else _shapes(table, keys, layout, columns)
    boxes = next((each for each in choices[1:] if each[0] in _BOXES), None)
    if has_images and boxes and (layout.units == "degrees" or not _are_pixels(shapes, layout, has_images=True)):
        layout, columns = boxes  # DeepForest keeps each tile's own boxes beside their places on the map.
        shapes, spatial = _shapes(table, keys, layout, columns), replace(spatial, crs=None)
    units = layout.units
    if units == "pixels" or (not units and not spatial.crs and _are_pixels(shapes, layout, has_images=has_images)):
        if layout.kind == "point" and ({"width", "height"} <= set(keys) or {"w", "h"} <= set(keys)) and not units:
            raise InputError(
                path, " has x, y and a size, and does not say whether x and y are a box's corner or its centre. Call "
                "them left and top, or x_center and y_center, or pixel_x and pixel_y for points.",
            )  # fmt: skip
        result = _in_pixels(spatial, shapes, layout, columns, image)
        result.may_be_on_map = not units and layout not in _BOXES and image is None
        return result
    in_degrees = units == "degrees" and np.nanmax(np.abs(shapely.bounds(shapes)), initial=0) <= 360
    crs = spatial.crs or (WGS84 if in_degrees else None)
    layer = HeldLayer(path, path.stem, crs, shapes, spatial.rows(without=columns * (layout.kind == "geometry")))
    layer.may_be_pixels = units is None
    return layer


def _image_column(table: Table) -> int | None:
    """A column of image files' names, whatever it is called, or else one that is called as such columns are."""
    keys, first = [plain_key(name) for name in table.names], table.rows[0] if table.rows else []
    usual = [keys.index(key) for key in _IMAGE_KEYS if key in keys and any(table.cells(keys.index(key)))]
    named = [column for column, cell in enumerate(first) if is_image_name(cell)]
    return next(iter([column for column in usual if column in named] or named or usual), None)


def _shape_columns(table: Table, keys: list[str], stated: list[int]) -> list[tuple[_Layout, list[int]]]:
    """Each set of columns that gives the shapes, with the fullest first."""
    if stated:
        return [(_Layout("point" if len(stated) == 2 else "geometry", []), stated)]
    geometries = [
        _Layout("geometry", [key], "pixels" if "pix" in key else None)
        for column, key in enumerate(keys)
        if _GEOMETRY.fullmatch(key) and _LIKE_GEOMETRY.match(next(filter(None, table.cells(column)), ""))
    ]
    layouts = [each for each in (*geometries, *_DEGREES, *_BOXES, *_POINTS) if set(each.keys) <= set(keys)]
    if not layouts:  # A column of geometries cannot be told by its values if the table has no rows.
        return [] if table.rows else [(_Layout("point", []), [0, 0])]
    if twice := next((key for key in layouts[0].keys if keys.count(key) > 1), None):
        raise InputError(table.path, f' has two columns called "{twice}"; rename one.')
    return [(layout, [keys.index(key) for key in layout.keys]) for layout in layouts]


def _shapes(table: Table, keys: list[str], layout: _Layout, columns: list[int]) -> Any:
    """A shape for each row, or None where the row has no coordinates."""
    values = np.array(table.numbers(columns), float).reshape(-1, len(columns))
    if len(partly := np.flatnonzero(np.isnan(values).any(axis=1) & ~np.isnan(values).all(axis=1))):
        missing = table.names[columns[np.isnan(values[partly[0]]).argmax()]]
        raise InputError(table.where(partly[0]), f" has no {missing}; write a number there, or delete the row.")
    if layout.kind == "point":
        return np.where(np.isnan(values[:, 0]), None, shapely.points(values))
    given = np.nan_to_num(values).any(axis=1)  # DeepForest lists an image that has no object with a box of zeros.
    values = np.nan_to_num(values)
    if layout.kind == "corners":
        return np.where(given, shapely.polygons(values.reshape(-1, 4, 2)), None)
    for column in (keys.index(key) for key in _ANGLES if key in keys):
        if any(cell.strip("-0.,") for cell in table.cells(column)):
            raise InputError(
                table.path, f' has boxes with a column "{table.names[column]}", and tools differ in how they measure '
                "that. Give turned boxes by their corners, x1, y1 to x4, y4, or rename the column if it turns nothing.",
            )  # fmt: skip
    start = values[:, :2] - values[:, 2:] / 2 * (layout.kind == "centre and size")
    stop = values[:, 2:] + start * (layout.kind != "edges")
    backwards = (stop < start)[:, : 1 if "top" in layout.keys else 2].any(axis=1)  # On a map, the top has the larger y.
    if backwards.any() and "x1" not in layout.keys:
        raise InputError(table.where(backwards.argmax()), " has a box that ends before it starts; check its columns.")
    boxes = np.where((start == stop).all(axis=1), shapely.points(start), shapely.box(*start.T, *stop.T))
    return np.where(given, boxes, None)


def _are_pixels(shapes: Any, layout: _Layout, *, has_images: bool) -> bool:
    """Whether the shapes are in pixels whatever the image is. If not, that is decided on each image."""
    bounds = shapely.bounds(shapes[~shapely.is_missing(shapes)]).reshape(-1, 4)
    if not len(bounds):
        return True
    if np.abs(bounds).max() >= _WIDEST_IMAGE or np.median(bounds[:, 2:], axis=0).min() < 0:
        return False
    if layout in _BOXES:
        return not may_be_degrees(shapes) or bool((bounds[:, 2:] - bounds[:, :2]).max() >= 1)
    if has_images:
        return not (may_be_degrees(shapes) and is_huddled(shapely.total_bounds(shapes)))
    return layout.kind == "point" and not may_be_degrees(shapes)


def _in_pixels(
    spatial: SpatialTable, shapes: Any, layout: _Layout, columns: Sequence[int], image: int | None
) -> Annotations:
    table, keys = spatial.table, [plain_key(name) for name in spatial.table.names]
    result, rows = Annotations(table.path, named_loosely=image is None), spatial.rows(without=columns)
    names = [table.path.name] * len(rows) if image is None else table.cells(image)
    scores = table.numbers([keys.index(key) for key in SCORE_KEYS if key in keys][:1]) or [[None]] * len(rows)
    pairs = (*_SIZES, *[("width", "height")] * (layout.kind in ("edges", "corners") and "filename" in keys))
    size_columns = next(([keys.index(key) for key in pair] for pair in pairs if set(pair) <= set(keys)), [])
    sizes, exact = table.numbers(size_columns), layout.kind in ("geometry", "corners")
    if exact:
        shapes = made_valid(shapes.copy())
    kept = ~are_rectangles(shapes) if layout.kind == "geometry" else np.zeros(len(rows), bool)
    classes = {key: keys.index(plain_key(key)) for key in LABEL_KEYS if plain_key(key) in keys}
    for row, (name, shape, cells) in enumerate(zip(names, shapes, table.rows, strict=True)):
        if not name:
            raise InputError(table.where(row), " names no image, though other rows do; fill that cell in.")
        result.by_image.setdefault(name := name.replace("\\", "/"), [])
        if shape is None or shape.is_empty:
            if image is None:
                warn("The rows of ", table.path, " that have no coordinates were skipped.")
            continue
        own_size = np.subtract(shape.bounds[2:], shape.bounds[:2]) if sizes else 0
        if sizes and not np.allclose(np.array(sizes[row], float), own_size, atol=1):  # They may be the box's instead.
            result.state_size(name, *sizes[row])
        label = label_in({key: cells[column] for key, column in classes.items() if column < len(cells)})
        if classes and not label:
            warn("Some rows of ", table.path, f' have no class, so they were called "{table.path.stem}".')
        for part in shapely.get_parts(shape) if shape.geom_type == "MultiPoint" else [shape]:
            fields = {"label": label or encodable(table.path.stem), "xyxy": part.bounds, "score": scores[row][0]}
            more = {"geometry": part if exact else None, "kept": kept[row], "columns": rows[row]}
            result.add(name, validated(Feature, fields | more, table.where(row)))
    if table.rows and image is None and not result.labels:
        raise InputError("No row of ", table.path, " has coordinates; export it again with them.")
    return result
