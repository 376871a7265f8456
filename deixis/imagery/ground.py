"""From pixels to metres on the ground."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import shapely

from deixis.arrays import Floats, Ints
from deixis.errors import InputError
from deixis.imagery.patch import Patch
from deixis.imagery.picture import Georeference, Picture
from deixis.notices import Option

_RADIUS, _SQUASH = 6378137.0, 0.00669437999014  # WGS 84: the semi-major axis, and the eccentricity squared.
_LATTICE = 33
TRUE_SCALE = 0.0015  # A map this near its stated scale, as UTM is, is measured in its own units.


class NoScale(InputError):
    """The size of a pixel is not known."""

    def __init__(self) -> None:
        super().__init__(
            "This needs metres, but the image states no CRS and scale; give ", Option("gsd"), ", in metres a pixel."
        )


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

    def flat(self, geometries: Any) -> Any:
        """Geometries in pixels, on a plane whose unit is the metre."""
        return shapely.transform(geometries, self.metres)

    def area(self, patch: Patch) -> float:
        """Square metres."""
        (a, b), (c, d) = self._matrix.tolist()
        return float((patch.area if patch.geometry is None else patch.geometry.area) * abs(a * d - b * c))

    def cells(self, rows: Floats, columns: Floats) -> Floats:
        """The square metres of the pixels whose centres are at some rising rows and columns, (rows, columns)."""
        return np.full((len(rows), len(columns)), abs(np.linalg.det(self._matrix)))

    def areas(self, patches: Sequence[Patch]) -> Floats:
        """The square metres of each."""
        found = np.array(shapely.area(self.flat(np.array([patch.geometry for patch in patches], object))))
        for index in np.flatnonzero(np.isnan(found)).tolist():
            found[index] = self.area(patches[index])
        return found


class _Curved(Ground):
    """Degrees, Web Mercator and the like, measured on the ellipsoid. Distances are chords."""

    def __init__(self, place: Georeference, size_wh: tuple[int, int]) -> None:
        from scipy.interpolate import RectBivariateSpline

        self._place, self._middle = place, (size_wh[0] / 2, size_wh[1] / 2)
        self._longest_edge = max(size_wh) / 8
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

    def cells(self, rows: Floats, columns: Floats) -> Floats:
        return np.asarray(self._cells(rows, columns))

    def area(self, patch: Patch) -> float:
        if patch.geometry is not None:
            return float(self.flat(patch.geometry).area)
        total = 0.0
        for band in patch.bands():
            rows, columns = (np.arange(span.start, span.stop) + 0.5 for span in band.slices)
            strips = range(0, len(rows), 256)
            total += sum(self._cells(rows[at : at + 256], columns)[band.mask[at : at + 256]].sum() for at in strips)
        return float(total)

    def flat(self, geometries: Any) -> Any:
        """The plane keeps areas, and touches the earth in the middle of the picture."""
        place = self._place
        on_map = shapely.transform(shapely.segmentize(geometries, self._longest_edge), place.on_map)
        return flattened(on_map, place.crs, place.transform @ self._middle)


def flattened(geometries: Any, crs: Any, middle: Sequence[float]) -> Any:
    """Geometries in a CRS, on an equal-area plane in metres whose y axis points north at a point of that CRS."""
    from rasterio import warp

    (longitude,), (latitude,) = warp.transform(crs, "EPSG:4326", [middle[0]], [middle[1]])
    plane = f"+proj=laea +lat_0={latitude} +lon_0={longitude} +datum=WGS84"
    return shapely.transform(
        geometries, lambda points: np.column_stack(warp.transform(crs, plane, *points.T)) if len(points) else points
    )


def squaring(picture: Picture) -> Floats:
    """The matrix that gives a picture's pixels the shape that they have on the ground, and keeps their area."""
    place = picture.georeference
    if place is None or (steps := place.degrees_per_pixel(np.divide(picture.size_wh, 2))) is None:
        return np.eye(2)
    _, stretch, axes = np.linalg.svd(steps)
    if stretch[0] < 1.01 * stretch[1]:
        return np.eye(2)
    return np.asarray(axes.T @ np.diag(stretch / np.sqrt(stretch.prod())) @ axes)


def ground_of(picture: Picture, gsd: float | None) -> Ground:
    """The picture's scale: `gsd` if it is given, else what its CRS says. Raises `NoScale`."""
    if gsd is not None:
        return Ground(np.eye(2) * gsd)
    if (place := picture.georeference) is None or not place.on_earth:
        raise NoScale
    curved = _Curved(place, picture.size_wh)
    if place.crs and place.crs.is_projected:
        flat = Ground(np.reshape(place.transform[:6], (2, 3))[:, :2] * place.crs.linear_units_factor[1])
        if np.abs(curved.lengths / flat.steps(picture.frame) - 1).max() < TRUE_SCALE:
            return flat
    return curved
