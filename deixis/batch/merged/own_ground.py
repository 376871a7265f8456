"""Gives each point of the ground to one of the images that show it."""

from typing import Any

import numpy as np
import shapely

from deixis.batch.merged.objects import Mosaic
from deixis.batch.merged.query_layers import reprojected


def own_ground(mosaic: Mosaic) -> list[Any]:
    """For each image, in its file's pixels, the ground whose nearest image it is, going by their middles.

    So two images part in the middle of their overlap, where both see an object whole.
    """
    queries = mosaic.queries
    own = [query.footprint for query in queries]
    for pair in mosaic.overlaps.neighbours:
        for ours, theirs in (pair, pair[::-1]):
            lost = queries[theirs].footprint
            here, there = (shapely.get_coordinates(queries[tile].frame.centroid)[0] for tile in (ours, theirs))
            if apart := float(np.linalg.norm(there - here)):
                across = (there - here) / apart * (queries[ours].frame.length + queries[theirs].frame.length)
                along, middle = across[::-1] * [1, -1], (here + there) / 2
                lost &= shapely.Polygon(middle + np.array([along, along + across, across - along, -along]))
            elif ours < theirs:
                continue
            own[ours] = own[ours] - lost
    return [
        shapely.transform(
            reprojected(shape, mosaic.crs, query.own_crs),
            lambda points, back=~query.transform: np.column_stack(back @ tuple(points.T)),
        )
        for shape, query in zip(own, queries, strict=True)
    ]
