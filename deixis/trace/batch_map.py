"""One map of all of a georeferenced batch's images, with the zones and the objects that were merged from them."""

import io
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import shapely
from PIL import Image

from deixis.arrays import Floats
from deixis.errors import InputError
from deixis.imagery.ground import NoScale, ground_of
from deixis.imagery.picture import EmptyFrame, Georeference, Picture
from deixis.imagery.rasters.read import frame_of, read_picture
from deixis.imagery.rasters.write import jpeg
from deixis.trace.drawn import PICTURE_SIDE
from deixis.trace.map_data import PAGE_BYTES, Features, cut, features_data, inline, outline, size_of
from deixis.trace.page import FRAME_BYTES, LETTERS, MOST_WARNINGS, PICTURE_BYTES, render
from deixis.trace.stored import Estimate
from deixis.trace.wording import counted

__all__ = ["Features", "MapText", "batch_map"]
_MOST_PIXELS = 2_000_000  # Across the whole map. A browser cannot place anything finer.
_MOST_SHARP = 500  # With no more images than this, each is also held on its own, sharper than in the mosaic.
_MARGIN, _BLANK = 0.02, 235
_BYTES_A_PIXEL = 0.4  # About what a pixel of an aerial image takes in a page.
_CORNERS = np.array([[0, 0], [1, 0], [1, 1], [0, 1]])


@dataclass(frozen=True)
class MapText:
    """The words on a batch's map.

    Attributes:
        text: The phrase, `reading` how it was understood, and `headline` the answer for all the images.
        unit: That of the `estimate`.
        checks: Sentences on where the objects came from and on what was checked.
    """

    text: str
    headline: str
    reading: str | None = None
    estimate: Estimate | None = None
    unit: str | None = None
    checks: Sequence[str] = ()
    warnings: Sequence[str] = ()


def batch_map(
    answer: MapText, images: Sequence[Path], crs: Any, objects: Features | None, zones: Features | None = None, *,
    aoi: Any = None, bands: Sequence[int] | None = None,
) -> bytes:  # fmt: skip
    """The page. The shapes are in `crs`, and the images, which are read one at a time, may be in any."""
    placed = {path: found for path in images if (found := _corners(path, crs)) is not None}
    if not placed:
        raise InputError("None of the images can be placed on a map; give georeferenced images.")
    frame, place = _frame(list(placed.values()), crs)

    def on_page(points: Floats) -> Floats:
        return np.column_stack(~place.transform @ tuple(points.T))

    def moved(features: Features | None) -> Features | None:
        return features and replace(features, shapes=shapely.transform(features.shapes, on_page))

    tiles = {path: on_page(corners) for path, (corners, _) in placed.items()}
    drawn = {
        "objects": features_data(moved(objects), "objects", frame.size_wh),
        "zones": features_data(moved(zones), "zones", frame.size_wh),
        "aoi": outline(None if aoi is None else shapely.transform(aoi, on_page)),
        "tiles": outline(shapely.multipolygons(np.array(list(tiles.values())))),
        "metres": _metres(frame),
        "north": frame.north[:2],
    }
    mosaic, sharp, read = _pictures(tiles, frame, bands, PAGE_BYTES - FRAME_BYTES - PICTURE_BYTES - size_of(drawn))
    warnings = [cut(each, LETTERS) for each in answer.warnings[:MOST_WARNINGS]]
    if missing := len(images) - read:
        warnings.append(f"The map leaves out {counted(missing, 'image')} that could not be read or placed.")
    data = {"map": drawn, "size": frame.size_wh, "picture": mosaic, "closeUps": sharp}
    values = {"answer": replace(answer, warnings=warnings), "checks": answer.checks, "count": len(images), "data": data}
    return "".join(render(__package__, "batch", "img-src data:", ["map"], **values)).encode(errors="replace")


def _corners(path: Path, crs: Any) -> tuple[Floats, Floats] | None:
    """An image's corners in the map's CRS, clockwise from its first pixel, and its size."""
    from rasterio import warp

    if (found := frame_of(path)) is None or (place := found[0].georeference) is None or not place.on_earth:
        return None
    size = np.array(found[0].size_wh, float)
    corners = np.column_stack(warp.transform(place.crs, crs, *place.on_map(_CORNERS * size).T))
    return (corners, size) if np.isfinite(corners).all() else None


def _frame(tiles: Sequence[tuple[Floats, Floats]], crs: Any) -> tuple[Picture, Georeference]:
    """A frame around all the images, whose pixels are square on the ground and as fine as the finest image's."""
    from rasterio import Affine
    from rasterio.crs import CRS

    points, crs = np.concatenate([corners for corners, _ in tiles]), CRS.from_user_input(crs)
    low, high = points.min(axis=0), points.max(axis=0)
    stretch = np.array([1 / np.cos(np.radians((low[1] + high[1]) / 2)) if crs.is_geographic else 1.0, 1.0])
    finest = min(np.sqrt(shapely.Polygon(corners / stretch).area / size.prod()) for corners, size in tiles)
    steps = stretch * max(finest, ((high - low) / stretch).max() / _MOST_PIXELS)
    margin = _MARGIN * ((high - low) / steps).max()
    frame = EmptyFrame(tuple(np.ceil((high - low) / steps + 2 * margin).astype(int).tolist()))
    west, north = low[0] - margin * steps[0], high[1] + margin * steps[1]
    frame.georeference = Georeference(Affine(steps[0], 0, west, 0, -steps[1], north), crs)
    return frame, frame.georeference


def _metres(frame: Picture) -> float | None:
    try:
        return float(ground_of(frame, None).steps(frame.frame)[0])
    except NoScale:
        return None


def _pictures(
    tiles: dict[Path, Floats], frame: Picture, bands: Sequence[int] | None, room: int
) -> tuple[str, list[dict[str, Any]], int]:
    """The mosaic, the sharper images in no more than `room` bytes, and how many images could be read."""
    reduction, each = min(1.0, PICTURE_SIDE / max(frame.size_wh)), room / len(tiles) - 300
    mosaic = np.full((*np.ceil(np.multiply(frame.size_wh[::-1], reduction)).astype(int), 3), _BLANK, np.uint8)
    sharp_side = int(np.sqrt(max(each, 0) / _BYTES_A_PIXEL)) * (len(tiles) <= _MOST_SHARP and reduction < 1)
    sharp, read = [], 0
    for path, corners in tiles.items():
        try:
            picture = read_picture(path, bands)
        except InputError:
            continue
        image, read = Image.fromarray(picture.pixels), read + 1
        if picture.valid is not None:
            image.putalpha(Image.fromarray(picture.valid).convert("L"))
        side = max(2, int(np.ptp(corners, axis=0).max() * reduction))
        if sharp_side > side:
            image.thumbnail((min(sharp_side, PICTURE_SIDE),) * 2)
            image.save(buffer := io.BytesIO(), "webp", quality=80, method=1)
            matrix = np.concatenate([corners[1] - corners[0], corners[3] - corners[0], corners[0]]).round(2).tolist()
            sharp.append({"xyxy": [0, 0, 1, 1], "matrix": matrix, "source": inline(buffer.getvalue(), each, "webp")})
        image.thumbnail((side + 1, side + 1))
        _paint(mosaic, np.asarray(image.convert("RGBA")), corners * reduction)
    return inline(jpeg(mosaic), PICTURE_BYTES), sharp, read


def _paint(mosaic: Any, pixels: Any, corners: Floats) -> None:
    """Lay an RGBA image on the mosaic, between its corners."""
    low = np.floor(corners.min(axis=0)).astype(int).clip(0)
    window = mosaic[low[1] : int(corners[:, 1].max()) + 2, low[0] : int(corners[:, 0].max()) + 2]
    ends = (_CORNERS * pixels.shape[1::-1] - 0.5, corners - low - 0.5)
    matrix, size = cv2.getPerspectiveTransform(*(each.astype(np.float32) for each in ends)), window.shape[1::-1]
    colours = cv2.warpPerspective(pixels[..., :3], matrix, size, borderMode=cv2.BORDER_REPLICATE)
    held = cv2.warpPerspective(pixels[..., 3], matrix, size) > 64
    window[held] = colours[held]
