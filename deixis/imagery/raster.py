"""GeoTIFFs and world files, through rasterio."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from deixis.imagery.levels import check_size, choose_bands, to_bytes
from deixis.imagery.picture import Georeference, Picture

_SOLID_ALPHA = 0.9  # A real alpha band is nearly all clear or opaque; near-infrared is not.


@contextmanager
def _opened(path: Path, driver: str) -> Iterator[Any]:
    """Open a local file with one named driver, so that no file can send GDAL to the network."""
    import rasterio

    with warnings.catch_warnings():
        warnings.simplefilter("ignore", rasterio.errors.NotGeoreferencedWarning)
        warnings.simplefilter("ignore", rasterio.errors.NodataShadowWarning)
        with rasterio.open(path.resolve(), driver=driver) as dataset:
            yield dataset


def _georeference(dataset: Any) -> Georeference | None:
    if dataset.transform.is_identity or dataset.transform.is_degenerate:
        return None
    return Georeference(dataset.transform, dataset.crs or None)


def sidecar_georeference(path: Path, image_format: str | None) -> Georeference | None:
    """What a world file or `.aux.xml` beside a JPEG or PNG says."""
    if image_format not in ("JPEG", "PNG"):
        return None
    with _opened(path, image_format) as dataset:
        return _georeference(dataset)


def read_raster(path: Path, bands: Sequence[int] | None, photograph: bool) -> Picture | None:
    """Read a TIFF; None if it is a `photograph` with no georeference, which PIL shows better."""
    from rasterio.enums import ColorInterp, MaskFlags

    with _opened(path, "GTiff") as dataset:
        georeference, roles = _georeference(dataset), list(dataset.colorinterp)
        if photograph and georeference is None:
            return None
        check_size(dataset.width, dataset.height)
        colours = (ColorInterp.red, ColorInterp.green, ColorInterp.blue)
        if not bands and all(colour in roles for colour in colours):
            bands = [roles.index(colour) + 1 for colour in colours]
        chosen = choose_bands(bands, dataset.count)
        values = np.moveaxis(dataset.read(chosen), 0, -1)
        values = np.abs(values) if values.dtype.kind == "c" else values
        valid = np.isfinite(values).all(axis=2)
        if MaskFlags.alpha not in dataset.mask_flag_enums[chosen[0] - 1]:
            valid &= dataset.read_masks(chosen).any(axis=0)
        if ColorInterp.alpha in roles and roles.index(ColorInterp.alpha) + 1 not in chosen:
            alpha = dataset.read(roles.index(ColorInterp.alpha) + 1)
            if ((alpha == 0) | (alpha == alpha.max())).mean() >= _SOLID_ALPHA and alpha.any():
                valid &= alpha > 0
        if roles[chosen[0] - 1] == ColorInterp.palette:
            table = np.zeros((int(values.max()) + 1, 3), np.uint8)
            for index, colour in dataset.colormap(chosen[0]).items():
                table[index : index + 1] = colour[:3]
            values = table[values[..., 0]]
    pixels = to_bytes(values, valid)
    pixels[~valid] = 0
    return Picture(pixels, path, georeference, None if valid.all() else valid)
