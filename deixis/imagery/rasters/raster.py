"""Rasters, through rasterio. A large scene stays on disk and is read by windows."""

import hashlib
import os
import re
import uuid
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from deixis.arrays import Ints, Mask, Pixels
from deixis.errors import InputError, quoted
from deixis.imagery.picture import Picture
from deixis.imagery.rasters.bands import colour_bands
from deixis.imagery.rasters.bbox import window_of
from deixis.imagery.rasters.gdal import gdal, georeference_of
from deixis.imagery.rasters.levels import (
    MAX_SCENE_PIXELS,
    check_size,
    choose_bands,
    fill_values,
    is_alpha,
    is_fill,
    stretch_of,
    to_bytes,
)
from deixis.notices import Option

HELD_PIXELS = 25_000_000  # A larger raster, or window of one, is not read whole.
_OVERVIEW_SIDE = 2048


def read_raster(dataset: Any, path: Path | None, bands: Sequence[int] | None, bbox: str | None) -> Picture:
    """An open raster as a picture. If that is a `WindowedRaster`, the raster must stay open."""
    with gdal():
        scene = WindowedRaster(dataset, path, bands, bbox)
    return scene if np.prod(scene.size_wh) > HELD_PIXELS else scene.part(scene.frame)


class WindowedRaster(Picture):
    """An open raster. One sample of the whole sets the stretch and judges the alpha band, for all windows."""

    def __init__(self, dataset: Any, path: Path | None, bands: Sequence[int] | None, bbox: str | None) -> None:
        self._dataset, self.path, place = dataset, path, georeference_of(dataset, path)
        self.file_wh = dataset.width, dataset.height
        left, top, right, bottom = window_of(bbox, self.file_wh, place).tolist()
        self.origin, self.size_wh = (left, top), (right - left, bottom - top)
        check_size(*self.size_wh, MAX_SCENE_PIXELS)
        self.georeference = place and place.moved(left, top)
        roles = [role.name for role in dataset.colorinterp]
        self._bands = choose_bands(bands or colour_bands(dataset), dataset.count)
        self._alpha = roles.index("alpha") + 1 if "alpha" in roles else None
        self._palette = dataset.colormap(self._bands[0]) if roles[self._bands[0] - 1] == "palette" else None
        self._fills: list[float] = []
        files = [Path(name).resolve() for name in dataset.files]  # A mosaic's content is that of its sources.
        self._file = [(str(each), each.stat().st_size, each.stat().st_mtime_ns) for each in files if each.exists()]
        self._file += [] if self._file and dataset.mode == "r" else [(uuid.uuid4().hex, 0, 0)]

    @cached_property
    def digest(self) -> str:
        """A name for the file as it is now; reading all its pixels would take too long."""
        name = self._dataset.name
        source = os.path.realpath(name) if os.path.exists(name) else name
        return hashlib.sha256(repr((self._file, source, self.origin, self.size_wh, self._bands)).encode()).hexdigest()

    def _whole(self) -> tuple[Pixels, Mask | None]:
        return self._overview[0]

    @cached_property
    def _overview(self) -> tuple[tuple[Pixels, Mask | None], tuple[float, float]]:
        values, valid, alpha = self._values(self.frame, min(1.0, _OVERVIEW_SIDE / max(self.size_wh)))
        if alpha is not None and is_alpha(alpha):
            valid &= alpha > 0
        else:
            self._alpha = None
        self._fills = fill_values(values, valid)
        valid &= ~is_fill(values, self._fills)
        stretch = (0.0, 255.0) if values.dtype == np.uint8 else stretch_of(values, valid)
        return _shown(values, valid, stretch), stretch

    def _read(self, window: Ints) -> tuple[Pixels, Mask | None]:
        whole, stretch = self._overview
        if (window == self.frame).all() and max(self.size_wh) <= _OVERVIEW_SIDE:
            return whole
        values, valid, alpha = self._values(window, min(1.0, (HELD_PIXELS / np.prod(window[2:] - window[:2])) ** 0.5))
        valid &= ~is_fill(values, self._fills)
        return _shown(values, valid if alpha is None else valid & (alpha > 0), stretch)

    def _values(self, window: Ints, scale: float) -> tuple[Any, Mask, Any]:
        """A window's three bands, where they hold data, and its alpha band if it has one."""
        dataset, (width, height) = self._dataset, (window[2:] - window[:2]).tolist()
        shape = max(1, round(height * scale)), max(1, round(width * scale))
        with gdal() as rasterio:
            where = rasterio.windows.Window(*(window[:2] + self.origin).tolist(), width, height)
            try:
                values = np.moveaxis(dataset.read(self._bands, window=where, out_shape=shape), 0, -1)
                values = np.abs(values) if values.dtype.kind == "c" else values
                valid = np.isfinite(values).all(axis=2) if values.dtype.kind == "f" else np.ones(shape, bool)
                if not {"alpha", "all_valid"} & {flag.name for flag in dataset.mask_flag_enums[self._bands[0] - 1]}:
                    valid &= dataset.read_masks(self._bands, window=where, out_shape=(3, *shape)).any(axis=0)
                masks = self._alpha and self._alpha not in self._bands
                alpha = dataset.read(self._alpha, window=where, out_shape=shape) if masks else None
            except rasterio.errors.RasterioIOError as error:
                raise self._damaged(error) from error
        if self._palette:
            table = np.zeros((int(values.max()) + 1, 3), np.uint8)
            for index, colour in self._palette.items():
                table[index : index + 1] = colour[:3]
            values = table[values[..., 0]]
        return values, valid, alpha

    def _damaged(self, error: Exception) -> InputError:
        cause, path = error.__cause__ or error, self.path or Path(self._dataset.name)
        if missing := [
            name for name in self._dataset.files if not Path(name).exists() and self._dataset.driver == "VRT"
        ]:
            return InputError(
                "The mosaic ", path, " needs ", Path(missing[0]), ", which is not a file here; put it there."
            )
        if not (block := re.search(r"X offset (\d+), Y offset (\d+)", str(cause))):
            return InputError("The image ", path, " is damaged or cut short (", quoted(cause), "); copy it again.")
        height, width = self._dataset.block_shapes[0]
        x, y = int(block[1]) * width, int(block[2]) * height
        return InputError(
            "The image ", path, f" is damaged or cut short in its tile {block[1]},{block[2]} (columns {x} to "
            f"{x + width}, rows {y} to {y + height}); copy it again, or leave that part out with ", Option("bbox"), ".",
        )  # fmt: skip


def _shown(values: Any, valid: Mask, stretch: tuple[float, float]) -> tuple[Pixels, Mask | None]:
    pixels = to_bytes(values, valid, stretch)
    if valid.all():
        return pixels, None
    pixels[~valid] = 0
    return pixels, valid
