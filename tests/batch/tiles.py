"""Tiles that are cut from one drawn scene, and the files of their batch."""

import csv
from pathlib import Path

import numpy as np
import rasterio
import shapely
from pyogrio import raw

from measurements.scripted import draw
from tests.helpers import UTM, save_tiff

# One ship in each half, one across the middle, and two that only come near it.
SHIPS = [[20, 20, 60, 40], [140, 60, 190, 80], [250, 20, 280, 40], [130, 120, 160, 135], [160, 150, 200, 165]]
BATCH = ("batch", "tiles", "--text", "how many ships are there?", "--out", "out", "--traces", "none")


def save_tiles(**spans):
    Path("tiles").mkdir(exist_ok=True)
    pixels = draw((320, 200), {"ship": SHIPS})
    for name, (left, right) in spans.items():
        moved = UTM["transform"] @ rasterio.Affine.translation(left, 0)
        save_tiff(f"tiles/{name}.tif", pixels[:, left:right], transform=moved)


def answers(folder="out"):
    with open(f"{folder}/answers.csv", newline="") as file:
        return list(csv.DictReader(file))


def layer(folder="out", name="objects"):
    about, _, shapes, values = raw.read(f"{folder}/{name}.gpkg")
    return {"shapes": shapely.from_wkb(shapes)} | {k: v.tolist() for k, v in zip(about["fields"], values, strict=True)}


def save_shapes(path, boxes, **columns):
    """Boxes in the pixels of the whole scene, as a layer."""
    shapes = [shapely.box(*(UTM["transform"] @ box[:2]), *(UTM["transform"] @ box[2:])) for box in boxes]
    values = [np.array(each, object if isinstance(each[0], str) else None) for each in columns.values()]
    raw.write(path, shapely.to_wkb(shapes), values, list(columns), geometry_type="Polygon", crs=UTM["crs"])
