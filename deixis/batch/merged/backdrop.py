"""The picture under a batch's map: all its images, laid out in one frame."""

import io
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import shapely
from PIL import Image

from deixis.arrays import Floats
from deixis.batch.merged.query_layers import QueryLayers
from deixis.errors import InputError
from deixis.imagery.ground import NoScale, ground_of
from deixis.imagery.picture import EmptyFrame, Georeference
from deixis.imagery.rasters.read import read_picture
from deixis.imagery.rasters.write import jpeg
from deixis.notices import collecting, unlogged
from deixis.progress import track
from deixis.trace.drawn import PICTURE_SIDE
from deixis.trace.map_data import inline
from deixis.trace.page import PICTURE_BYTES

_MOST_PIXELS = 2_000_000  # Across the whole map. A browser cannot place anything finer.
_MOST_SHARP = 500  # With no more images than this, each is also held on its own, sharper than in the mosaic.
_MARGIN, _BLANK = 0.02, 235
_BYTES_A_PIXEL = 0.4  # About what a pixel of an aerial image takes in a page.
_CORNERS = np.array([[0, 0], [1, 0], [1, 1], [0, 1]])


class Backdrop:
    """A frame around some queries' images, whose pixels are square on the ground and as fine as the finest image's.

    Attributes:
        missing: How many of the images `pictures` could not read.
    """

    def __init__(self, queries: Sequence[QueryLayers], crs: Any) -> None:
        from rasterio import Affine

        self._queries, self.missing = list({query.record.image_key: query for query in queries}.values()), 0
        low, high = shapely.total_bounds([query.frame for query in queries]).reshape(2, 2)
        stretch = np.array([1 / np.cos(np.radians((low[1] + high[1]) / 2)) if crs.is_geographic else 1.0, 1.0])
        finest = min(query.pixel for query in queries) / np.sqrt(stretch[0])
        steps = stretch * max(finest, ((high - low) / stretch).max() / _MOST_PIXELS)
        margin = _MARGIN * ((high - low) / steps).max()
        self.frame = EmptyFrame(tuple(np.ceil((high - low) / steps + 2 * margin).astype(int).tolist()))
        self._transform = Affine(steps[0], 0, low[0] - margin * steps[0], 0, -steps[1], high[1] + margin * steps[1])
        self.frame.georeference = Georeference(self._transform, crs)

    def placed(self, shapes: Any) -> Any:
        """Shapes on the map, in the frame's pixels."""
        return shapely.transform(shapes, lambda points: np.column_stack(~self._transform @ tuple(points.T)))

    @property
    def metres(self) -> float | None:
        """The width of one of those pixels on the ground."""
        try:
            return float(ground_of(self.frame, None).steps(self.frame.frame)[0])
        except NoScale:
            return None

    def pictures(self, bands: Sequence[int] | None, room: int) -> tuple[str, list[dict[str, Any]]]:
        """The mosaic, and the sharper images in no more than `room` bytes. The images are read one at a time."""
        size, count = self.frame.size_wh, len(self._queries)
        reduction, each = min(1.0, PICTURE_SIDE / max(size)), room / count - 300
        mosaic = np.full((*np.ceil(np.multiply(size[::-1], reduction)).astype(int), 3), _BLANK, np.uint8)
        sharp_side = int(np.sqrt(max(each, 0) / _BYTES_A_PIXEL)) * (count <= _MOST_SHARP and reduction < 1)
        sharp = []
        for query in track(self._queries, "Drawing the map"):
            if (image := _image_of(query, bands)) is None:
                self.missing += 1
                continue
            corners = shapely.get_coordinates(self.placed(query.corners))
            side = max(2, int(np.ptp(corners, axis=0).max() * reduction))
            if sharp_side > side:
                image.thumbnail((min(sharp_side, PICTURE_SIDE),) * 2)
                image.save(buffer := io.BytesIO(), "webp", quality=80, method=1)
                matrix = np.concatenate([corners[1] - corners[0], corners[3] - corners[0], corners[0]]).round(2)
                source = inline(buffer.getvalue(), each, "webp")
                sharp.append({"xyxy": [0, 0, 1, 1], "matrix": matrix.tolist(), "source": source})
            image.thumbnail((side + 1, side + 1))
            _paint(mosaic, np.asarray(image.convert("RGBA")), corners * reduction)
        return inline(jpeg(mosaic), PICTURE_BYTES), sharp


def _image_of(query: QueryLayers, bands: Sequence[int] | None) -> Image.Image | None:
    """A query's image, clear where it has no data. None if that is no longer where the query found it."""
    try:
        with collecting([]), unlogged():  # The query has told of whatever is odd about it.
            picture = read_picture(Path(query.record.image), bands)
            pixels = picture.pixels
    except InputError:
        return None
    if picture.georeference is None or not picture.georeference.transform.almost_equals(query.transform):
        return None
    image = Image.fromarray(pixels)
    if picture.valid is not None:
        image.putalpha(Image.fromarray(picture.valid).convert("L").resize(image.size))
    return image


def _paint(mosaic: Any, pixels: Any, corners: Floats) -> None:
    """Lay an RGBA image on the mosaic, between its corners."""
    low = np.floor(corners.min(axis=0)).astype(int).clip(0)
    window = mosaic[low[1] : int(corners[:, 1].max()) + 2, low[0] : int(corners[:, 0].max()) + 2]
    ends = (_CORNERS * pixels.shape[1::-1] - 0.5, corners - low - 0.5)
    matrix, size = cv2.getPerspectiveTransform(*(each.astype(np.float32) for each in ends)), window.shape[1::-1]
    colours = cv2.warpPerspective(pixels[..., :3], matrix, size, borderMode=cv2.BORDER_REPLICATE)
    held = cv2.warpPerspective(pixels[..., 3], matrix, size) > 64
    window[held] = colours[held]
