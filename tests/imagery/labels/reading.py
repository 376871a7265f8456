"""Writes a label file, and reads it on an image of 200 x 100 pixels with no query around it."""

import json
from pathlib import Path

import numpy as np
import shapely

from deixis.imagery.labels.labelled import read_source
from deixis.imagery.labels.sources import sources_of
from deixis.imagery.rasters.read import read_picture
from deixis.imagery.shape import geometry_of
from tests.helpers import save_tiff


def saved(name, content):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes((content if isinstance(content, str) else json.dumps(content)).encode())
    return name


def image(name="i.tif", **profile):
    return Path(name) if Path(name).exists() else save_tiff(name, np.zeros((100, 200), np.uint8), **profile)


def objects(given, on="i.tif", option="boxes"):
    (file,) = read_source(sources_of(given, option)[0], option)
    return file.boxes_for(read_picture(image(on)), next(iter(file.by_image)) if file.named_loosely else None)


def edges(given, on="i.tif", option="boxes"):
    return [np.round(box.xyxy, 1).tolist() for box in objects(given, on, option)]


def area(box):
    if getattr(box, "mask", None):
        return geometry_of(box.mask).area
    return (getattr(box, "geometry", None) or shapely.box(*box.xyxy)).area


def is_kept(box):
    return getattr(box, "kept", False)
