"""Pictures and masks as the bytes of files that other programs open."""

import io
from collections.abc import Sequence

import numpy as np
from PIL import Image

from deixis.arrays import Mask, Pixels
from deixis.imagery.patch import Patch, by_blocks
from deixis.imagery.picture import Georeference
from deixis.imagery.rasters.gdal import gdal


def png(pixels: Pixels | Mask) -> bytes:
    """A PNG; a mask becomes 0 and 255."""
    buffer = io.BytesIO()
    Image.fromarray(pixels * np.uint8(255) if pixels.dtype == bool else pixels).save(buffer, "PNG", compress_level=3)
    return buffer.getvalue()


def jpeg(pixels: Pixels, side: int | None = None) -> bytes:
    """A JPEG fine enough to read small numbers in, reduced if it is longer than `side`."""
    buffer, image = io.BytesIO(), Image.fromarray(pixels)
    if side:
        image.thumbnail((side, side))
    image.save(buffer, "JPEG", quality=90, subsampling=0)
    return buffer.getvalue()


def geotiff(patches: Sequence[Patch], size_wh: tuple[int, int], place: Georeference | None) -> bytes:
    """A tiled, compressed 0/255 mask on the source's grid. Only blocks that hold something are written."""
    placed = {"crs": place.crs, "transform": place.transform} if place else {}
    shape = {"width": size_wh[0], "height": size_wh[1], "count": 1, "dtype": "uint8"}
    with gdal() as rasterio, rasterio.MemoryFile() as file:
        with file.open(driver="GTiff", tiled=True, compress="deflate", **shape, **placed) as dataset:
            for block in by_blocks(patches, size_wh):
                dataset.write(block.mask * np.uint8(255), 1, window=rasterio.windows.Window.from_slices(*block.slices))
        return bytes(file.read())
