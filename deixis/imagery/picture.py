"""An image as the models see it, with its place on the ground if it has one."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from deixis.arrays import Floats, Ints, Mask, Pixels
from deixis.geometry import UPRIGHT, Compass
from deixis.imagery.tiles import blocks

_TRUE_ENOUGH = 1e-3  # Radians. North is taken to lie along the grid if it is this close.


@dataclass(frozen=True)
class Georeference:
    """An affine transform from pixels to map coordinates, and their CRS if the file states one."""

    transform: Any
    crs: Any | None

    def moved(self, x: int, y: int) -> "Georeference":
        """The same, for a picture that starts at this pixel."""
        from rasterio import Affine

        return Georeference(self.transform @ Affine.translation(x, y), self.crs)

    def on_map(self, points: Floats) -> Floats:
        """Pixel (x, y) points in map coordinates."""
        return np.column_stack(self.transform @ tuple(points.T))

    @property
    def on_earth(self) -> bool:
        """Whether its coordinates can be turned into longitude and latitude."""
        return bool(self.crs and (self.crs.is_geographic or self.crs.is_projected))

    def degrees_per_pixel(self, pixel: Floats) -> Floats | None:
        """How far east and north (rows), in degrees of arc, one step across and down (columns) goes from a pixel."""
        from rasterio import warp

        if not self.on_earth:
            return None
        points = pixel + np.array([[-0.5, 0], [0, -0.5], [0.5, 0], [0, 0.5]])
        try:
            degrees = np.array(warp.transform(self.crs, "EPSG:4326", *(self.transform @ tuple(points.T))))
        except Exception:  # GDAL's errors have no public base class.
            return None
        steps = (degrees[:, 2:] - degrees[:, :2] + 180) % 360 - 180 if np.isfinite(degrees).all() else np.zeros((2, 2))
        steps[0] *= np.cos(np.radians(np.nan_to_num(degrees[1].mean(), posinf=0)))
        return steps if np.linalg.det(steps) else None

    def compass(self, pixel: Floats) -> Compass:
        """The directions at a pixel. They are the grid's if the CRS is not known."""
        steps = self.degrees_per_pixel(pixel)
        steps = np.reshape(self.transform[:6], (2, 3))[:, :2] if steps is None else steps
        unit = steps / np.linalg.norm(steps, axis=1, keepdims=True)
        east, north = np.where(np.abs(unit).min(axis=1, keepdims=True) < _TRUE_ENOUGH, unit.round(), unit).tolist()
        return north[0], north[1], east[0], east[1]


@dataclass(frozen=True)
class Earlier:
    """An earlier image of a picture's place.

    Attributes:
        picture: It on the later one's grid, and moved by `shift` pixels to fit. It has no data where it does not reach.
        source: It as it was read, on its own grid.
        unmoved: It on the later one's grid, before that move.
        same_grid: Whether a pixel of its file is the same pixel of the later one's.
        coarseness: The width of the coarser image's pixels, in those of the later one.
    """

    picture: "Picture"
    source: "Picture"
    unmoved: "Picture"
    same_grid: bool
    shift: tuple[int, int]
    coarseness: float


class Picture:
    """RGB pixels, the right way up.

    Attributes:
        origin: Where it starts in its file, whose size is `file_wh`. They matter after `--bbox`.
        earlier: What `--before` gave. A part of the picture does not have it.
        later: The picture whose `earlier` this one is.
    """

    has_pixels = True
    earlier: Earlier | None = None
    later: "Picture | None" = None

    def __init__(
        self,
        pixels: Pixels,
        path: Path | None = None,
        georeference: Georeference | None = None,
        valid: Mask | None = None,
    ) -> None:
        self._held = pixels, None if valid is None or valid.all() else valid
        self.path, self.georeference = path, georeference
        self.size_wh = self.file_wh = pixels.shape[1], pixels.shape[0]
        self.origin = 0, 0

    def _whole(self) -> tuple[Pixels, Mask | None]:
        return self._held

    def _read(self, window: Ints) -> tuple[Pixels, Mask | None]:
        (pixels, valid), place = self._held, np.s_[window[1] : window[3], window[0] : window[2]]
        return pixels[place], None if valid is None else valid[place]

    @property
    def pixels(self) -> Pixels:
        """All of it. Of a scene too large to hold, this is a reduced copy."""
        return self._whole()[0]

    @property
    def valid(self) -> Mask | None:
        """For `pixels`: False where the file holds no data; None if it all does."""
        return self._whole()[1]

    @property
    def frame(self) -> Ints:
        """The window that is the whole picture."""
        return np.array([0, 0, *self.size_wh])

    @cached_property
    def digest(self) -> str:
        """A name for the content."""
        content = hashlib.sha256(repr(self.pixels.shape).encode())
        content.update(np.ascontiguousarray(self.pixels).data)
        return content.hexdigest()

    @cached_property
    def north(self) -> Compass:
        """Where true north and east lie in the middle of the picture. With no georeference, north is up."""
        return UPRIGHT if self.georeference is None else self.georeference.compass(np.divide(self.size_wh, 2))

    def window(self, xyxy: Floats, zoom: float = 1.0, least: float = 1.0) -> Ints:
        """A square `zoom` times the box's longer side and at least `least` wide, moved into the frame."""
        side = np.minimum(max(float((xyxy[2:] - xyxy[:2]).max()) * zoom, least, 1.0), self.size_wh)
        corner = np.clip((xyxy[:2] + xyxy[2:] - side) / 2, 0, self.size_wh - side)
        return np.concatenate([np.floor(corner), np.ceil(corner + side)]).astype(int).clip(0, self.size_wh * 2)

    def crop(self, window: Ints) -> Pixels:
        """The pixels in a window. A large scene reduces a very large one."""
        return self._read(window)[0]

    def valid_in(self, window: Ints) -> Mask | None:
        """Where `crop` holds data; None if everywhere."""
        return self._read(window)[1]

    def reduced(self, side: int) -> "Picture":
        """A copy that is no longer than `side`, with no georeference."""
        image = Image.fromarray(self.pixels)
        image.thumbnail((side, side), Image.Resampling.LANCZOS)
        return Picture(np.asarray(image))

    def blanked(self, values: Any) -> Any:
        """Zero a full-size array, in place, where the picture holds no data."""
        for window in blocks(self.size_wh, 4096):
            if (valid := self.valid_in(window)) is not None:
                values[window[1] : window[3], window[0] : window[2]] *= valid
        return values

    def repainted(self, pixels: Pixels, valid: Mask | None = None) -> "Picture":
        """The same place with other pixels, given at full size. They hold data where these do, unless `valid` says."""
        valid = self.blanked(np.ones(pixels.shape[:2], bool)) if valid is None else valid
        other = Picture(pixels, self.path, self.georeference, valid)
        other.origin, other.file_wh = self.origin, self.file_wh
        return other

    def part(self, window: Ints) -> "Picture":
        """A window as a picture of its own."""
        pixels, valid = self._read(window)
        part = Picture(pixels, self.path, self.georeference and self.georeference.moved(*window[:2].tolist()), valid)
        part.origin, part.file_wh = (self.origin[0] + int(window[0]), self.origin[1] + int(window[1])), self.file_wh
        return part


class EmptyFrame(Picture):
    """The frame of a picture whose pixels are not at hand, for choosing among boxes alone."""

    has_pixels = False

    def __init__(self, size_wh: tuple[float, float]) -> None:
        super().__init__(np.zeros((1, 1, 3), np.uint8))
        self.size_wh = self.file_wh = size_wh
