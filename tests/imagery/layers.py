"""Layers for the tests. Shapes are given in the pixels of the grid `UTM`, whose pixel is half a metre."""

import csv
from pathlib import Path

import numpy as np
import pyogrio.raw
import pyproj
import shapely

from tests.helpers import UTM, save_tiff


def on_map(shapes, crs=UTM["crs"]):
    placed = shapely.transform(shapes, lambda points: np.column_stack(UTM["transform"] @ tuple(points.T)))
    project = pyproj.Transformer.from_crs(UTM["crs"], crs, always_xy=True).transform
    return shapely.transform(placed, project, interleaved=False)


def in_pixels(shapes):
    return shapely.transform(shapes, lambda points: np.column_stack(~UTM["transform"] @ tuple(points.T)))


def save_layer(path, shapes, crs=UTM["crs"], *, layer=None, stated=None, **columns):
    shapes = np.array(shapes, object)
    values = [np.array(each, object if isinstance(each[0], str) else None) for each in columns.values()]
    kinds = {shape.geom_type for shape in shapes if shape}
    pyogrio.raw.write(
        str(path), shapely.to_wkb(on_map(shapes, crs)), values, list(columns), crs=stated or crs, layer=layer,
        driver={".kml": "KML", ".gdb": "OpenFileGDB"}.get(Path(path).suffix),
        geometry_type=kinds.pop() if len(kinds) == 1 else "Unknown",
    )  # fmt: skip
    return Path(path)


def read_layer(path):
    about, _, shapes, columns = pyogrio.raw.read(path)
    return shapely.from_wkb(shapes), {name: each.tolist() for name, each in zip(about["fields"], columns, strict=True)}


def read_rows(path):
    with open(path, newline="") as file:
        return list(csv.DictReader(file))


def blank(name="town.tif", side=400):
    return save_tiff(name, np.full((side, side, 3), 90, np.uint8))


def houses(seed, count=60):
    """Turned, L-shaped footprints, one in each of some cells of a grid."""
    rng, ell = np.random.default_rng(seed), shapely.box(-8, -6, 8, 6) - shapely.box(2, 1, 9, 7)
    cells = np.column_stack(np.divmod(rng.permutation(144)[:count], 12)) * 32 + 24 + rng.uniform(-3, 3, (count, 2))
    turned = (shapely.affinity.rotate(ell, rng.uniform(0, 360)) for _ in cells)
    sized = (shapely.affinity.scale(shape, *[rng.uniform(0.7, 1.1)] * 2) for shape in turned)
    return np.array([shapely.affinity.translate(shape, *cell) for shape, cell in zip(sized, cells, strict=True)])
