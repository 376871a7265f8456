"""Opens rasters through GDAL, and reads where they lie."""

import atexit
import os
import shutil
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from deixis.errors import InputError, encodable
from deixis.files import read_text
from deixis.imagery.picture import Georeference
from deixis.imagery.rasters.confinement import RASTER_DRIVERS, is_confined, refusal
from deixis.notices import Notice, warn

_TIFF_STARTS = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_NO_NETWORK = {"CPL_VSIL_CURL_ALLOWED_FILENAME": "none", "GDAL_VRT_ENABLE_PYTHON": "NO"}


@contextmanager
def gdal() -> Iterator[Any]:
    """rasterio, with a bounded block cache and with no URL allowed."""
    import rasterio

    with warnings.catch_warnings(), rasterio.Env(GDAL_CACHEMAX=384 << 20, **_NO_NETWORK):
        warnings.simplefilter("ignore", rasterio.errors.NotGeoreferencedWarning)
        warnings.simplefilter("ignore", rasterio.errors.NodataShadowWarning)
        if fault := _mend_proj():
            warn(fault)
        yield rasterio


@cache
def _mend_proj() -> str | None:
    """Another program's PROJ database, named by the environment, makes every CRS read as none. Use our own."""
    if not (name := next((name for name in ("PROJ_DATA", "PROJ_LIB") if name in os.environ), None)):
        return None
    from rasterio import crs, env

    def works() -> bool:
        try:
            return bool(crs.CRS.from_epsg(32631).to_epsg())
        except ValueError:
            return False

    if works():
        return None
    cause = f"{name} points at {os.environ[name]}, which is not a PROJ database that this GDAL can use"
    if own := env.PROJDataFinder().search_wheel():
        env.set_proj_data_search_path(own)
    if not works():
        raise InputError(f"{cause}, so no CRS can be read; unset {name}.")
    return f"{cause}, so it was ignored."


def is_tiff(path: Path) -> bool:
    """Whether a file starts as a TIFF or a BigTIFF does, whatever its name."""
    with path.open("rb") as file:
        return file.read(4) in _TIFF_STARTS


def name_for_gdal(path: Path) -> Path:
    """A file's whole path. GDAL takes only UTF-8, so a name in another encoding is reached through temporary links."""
    real = path.resolve()
    if encodable(str(real)) == str(real):
        return real
    if encodable(real.name) == real.name:
        return _linked(real.parent, None) / real.name
    return _linked(real.parent, real.stem) / _in_utf8(real.name)


@cache
def _linked(folder: Path, stem: str | None) -> Path:
    """A link to a folder, or a folder of links to its files that start with a stem, so that sidecars are found too."""
    links = Path(tempfile.mkdtemp(prefix="deixis-links-"))
    atexit.register(shutil.rmtree, links, ignore_errors=True)
    if stem is None:
        (links / "folder").symlink_to(folder)
        return links / "folder"
    for each in folder.iterdir():
        if each.name.startswith(stem) and not (link := links / _in_utf8(each.name)).is_symlink():
            link.symlink_to(each)
    return links


def _in_utf8(name: str) -> str:
    """Latin-1 has a letter for every byte, and is the likeliest encoding of a name that is not UTF-8."""
    return os.fsencode(name).decode("latin-1")


def open_raster(path: Path, part: str | None = None, driver: str | None = None) -> Any:
    """Open a raster, or the `part` of it that is named, inside `gdal`. Raises `OSError` if GDAL cannot."""
    import rasterio

    if is_confined(path):
        return _open_confined(path, driver)
    dataset = rasterio.open(name_for_gdal(path), driver=driver)
    if dataset.count and part is None:
        return dataset
    with dataset:
        parts = {name.rpartition(":")[2].strip('/"'): name for name in dataset.subdatasets}
    if part not in parts:
        example = Notice(f"choose one of {', '.join(parts)}, as in ", path, f"::{next(iter(parts), '')}")
        raise InputError(
            path, f" holds {len(parts) or 'no'} named rasters; ", example if parts else "give its path only", "."
        )
    return rasterio.open(parts[part])


def _open_confined(path: Path, driver: str | None) -> Any:
    """Only formats that hold their own pixels, and only if nothing leads GDAL from them to another file."""
    import rasterio

    formats = "a GeoTIFF, JPEG 2000, JPEG, PNG or WebP"
    real = path.resolve()
    for other in real.parent.iterdir():
        ending = other.name.lower().removeprefix(real.stem.lower())
        if ending != other.name.lower() and ending.endswith((".ovr", ".msk", ".aux", ".rrd")) and not is_tiff(other):
            raise refusal(path, "an image", formats)
    for each in [driver] if driver else RASTER_DRIVERS:
        try:
            dataset = rasterio.open(name_for_gdal(real), driver=each)
        except rasterio.errors.RasterioIOError as error:
            if "not recognized" not in str(error):
                raise
            continue
        if not dataset.tags(ns="OVERVIEWS"):
            return dataset
        dataset.close()
    raise refusal(path, "an image", formats)


def georeference_of(dataset: Any, path: Path | None = None) -> Georeference | None:
    """What an open raster says of its place. A world file has no CRS, so a `.prj` file beside it may give one."""
    if dataset.transform.is_identity or dataset.transform.is_degenerate:
        return _from_control_points(dataset) or (_from_world_file(path) if path else None)
    return Georeference(dataset.transform, dataset.crs or (path and prj_of(path)) or None)


def beside(path: Path, *endings: str) -> list[Path]:
    """The files that have a file's stem and one of some endings."""
    named = (path.resolve().with_name(path.stem + each) for ending in endings for each in (ending, ending.upper()))
    return [each for each in named if each.is_file()]


def _world_files(path: Path) -> list[Path]:
    ending = path.suffix.lower()
    return beside(path, f"{ending[:2]}{ending[-1:]}w", f"{ending}w", ".wld") if ending else []


def _from_world_file(path: Path) -> Georeference | None:
    """GDAL passes over a world file in silence if it starts with a byte order mark, or is broken."""
    from rasterio import Affine

    if not (found := _world_files(path)):
        return None
    try:
        a, d, b, e, c, f = map(float, read_text(found[0]).split()[:6])
    except (ValueError, InputError):
        a = b = c = d = e = f = 0.0
    if not (a * e - b * d) or not np.isfinite([a, b, c, d, e, f]).all():
        warn(found[0], " does not hold the six numbers of a world file, so it was ignored.")
        return None
    return Georeference(Affine(a, b, c, d, e, f) @ Affine.translation(-0.5, -0.5), prj_of(path))


def prj_of(path: Path) -> Any:
    """The CRS in the `.prj` file beside a file, or None."""
    from rasterio.crs import CRS

    if not (found := beside(path, ".prj")):
        return None
    try:
        return CRS.from_wkt(read_text(found[0]))
    except ValueError:
        warn(found[0], " holds no CRS that GDAL knows, so it was ignored.")
        return None


def _from_control_points(dataset: Any) -> Georeference | None:
    """The affine transform that fits a raster's control points, or its camera model, best."""
    import rasterio

    points, crs = dataset.gcps
    pixels, placed = np.array([(p.col, p.row) for p in points]), np.array([(p.x, p.y) for p in points])
    if not points and dataset.rpcs:
        pixels = np.stack(np.meshgrid(*[np.linspace(0, 1, 5)] * 2), axis=-1).reshape(-1, 2) * dataset.shape[::-1]
        with rasterio.transform.RPCTransformer(dataset.rpcs) as camera:
            placed = np.column_stack(camera.xy(pixels[:, 1], pixels[:, 0], dataset.rpcs.height_off, offset="ul"))
        crs = rasterio.CRS.from_epsg(4326)
        warn("The image is not orthorectified. It was placed by its camera model, as if the ground were flat.")
    if not len(pixels):
        return None
    known = np.column_stack([pixels, np.ones(len(pixels))])
    fit, _, rank, _ = np.linalg.lstsq(known, np.nan_to_num(placed))
    if rank < 3 or (transform := rasterio.Affine(*fit.T.ravel())).is_degenerate:
        warn("The image's control points are too few, or lie on one line, so they were ignored.")
        return None
    if (error := np.hypot(*(np.array(~transform @ tuple(placed.T)) - pixels.T)).max()) > 1:
        warn(
            f"The image's control points do not fit one flat grid, so places may be out by {error:.0f} pixels or more. "
            "Warp it with gdalwarp for exact ones."
        )
    return Georeference(transform, crs or None)


def sidecar_georeference(path: Path, image_format: str | None) -> Georeference | None:
    """What a world file or `.aux.xml` beside an ordinary picture says."""
    driver = "JPEG" if image_format == "MPO" else image_format  # Drones write MPO.
    if driver not in RASTER_DRIVERS or not (_world_files(path) or beside(path, f"{path.suffix}.aux.xml")):
        return None
    with gdal(), open_raster(path, driver=driver) as dataset:
        return georeference_of(dataset, path)
