"""From pixels to metres on the ground."""

from functools import cached_property
from typing import Any

import numpy as np

from deixis.arrays import Floats, Ints
from deixis.errors import InputError
from deixis.imagery.patch import Patch
from deixis.imagery.picture import Georeference, Picture

_RADIUS, _SQUASH = 6378137.0, 0.00669437999014  # WGS 84: the semi-major axis, and the eccentricity squared.
_LATTICE = 33
_TRUE_SCALE = 0.0015  # A map this near its stated scale, as UTM is, is measured in its own units.


class NoScale(InputError):
    """The size of a pixel is not known."""

    def __init__(self) -> None:
        super().__init__("This needs metres, but the image states no CRS and scale; give --gsd, in metres a pixel.")


class Ground:
    """A flat grid. The columns of `matrix` are the steps, in metres, of one pixel across and one down."""

    def __init__(self, matrix: Floats) -> None:
        self._matrix = matrix

    def metres(self, points: Floats) -> Floats:
        """Pixel (x, y) points in a space where straight lines have their ground length."""
        return points @ self._matrix.T

    def steps(self, window: Floats | Ints) -> Floats:
        """A pixel's width and height in the middle of a window."""
        ends = self.metres((window[:2] + window[2:]) / 2 + np.array([[0.0, 0], [1, 0], [0, 1]]))
        return np.asarray(np.linalg.norm(ends[1:] - ends[0], axis=1))

    @cached_property
    def least_step(self) -> float:
        """No two neighbouring pixels are closer than this."""
        return float(np.linalg.svd(self._matrix, compute_uv=False).min())

    def area(self, patch: Patch) -> float:
        """Square metres."""
        (a, b), (c, d) = self._matrix.tolist()
        return float(patch.area * abs(a * d - b * c))


class _Curved(Ground):
    """Degrees, Web Mercator and the like, measured on the ellipsoid. Distances are chords."""

    def __init__(self, place: Georeference, size_wh: tuple[int, int]) -> None:
        from scipy.interpolate import RectBivariateSpline

        self._place = place
        xs, ys = (np.linspace(0, side, _LATTICE) for side in size_wh)
        points = np.stack(np.meshgrid(xs, ys), axis=-1).reshape(-1, 2)
        inward = np.where(points < np.divide(size_wh, 2), 0.01, -0.01)
        here = self.metres(points)
        across, down = ((self.metres(points + inward * axis) - here) * 100 for axis in np.eye(2))
        self.lengths = np.linalg.norm(np.stack([across, down], axis=1), axis=2)
        cells = np.linalg.norm(np.cross(across, down), axis=1).reshape(_LATTICE, _LATTICE)
        self._cells = RectBivariateSpline(ys, xs, cells)

    def metres(self, points: Floats) -> Floats:
        from rasterio import warp

        try:
            degrees: Any = warp.transform(self._place.crs, "EPSG:4326", *(self._place.transform @ tuple(points.T)))
        except Exception as error:  # GDAL's errors have no public base class.
            raise NoScale from error
        if not np.isfinite(degrees).all():
            raise NoScale
        longitude, latitude = np.radians(degrees)
        normal = _RADIUS / np.sqrt(1 - _SQUASH * np.sin(latitude) ** 2)
        ring, height = normal * np.cos(latitude), normal * (1 - _SQUASH) * np.sin(latitude)
        return np.column_stack([ring * np.cos(longitude), ring * np.sin(longitude), height])

    @cached_property
    def least_step(self) -> float:
        return max(float(self.lengths.min()) * 0.7, 1e-9)  # Less, as the axes need not be square to each other.

    def area(self, patch: Patch) -> float:
        rows, columns = (np.arange(span.start, span.stop) + 0.5 for span in patch.slices)
        strips = range(0, len(rows), 256)
        return float(sum(self._cells(rows[at : at + 256], columns)[patch.mask[at : at + 256]].sum() for at in strips))


def ground_of(picture: Picture, gsd: float | None) -> Ground:
    """The picture's scale: `gsd` if it is given, else what its CRS says. Raises `NoScale`."""
    if gsd is not None:
        return Ground(np.eye(2) * gsd)
    if (place := picture.georeference) is None or not place.on_earth:
        raise NoScale
    curved = _Curved(place, picture.size_wh)
    if place.crs and place.crs.is_projected:
        flat = Ground(np.reshape(place.transform[:6], (2, 3))[:, :2] * place.crs.linear_units_factor[1])
        if np.abs(curved.lengths / flat.steps(picture.frame) - 1).max() < _TRUE_SCALE:
            return flat
    return curved
