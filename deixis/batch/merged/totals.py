"""Shares an amount out among the images, so that their answers add up and each object counts once."""

from collections import defaultdict
from typing import Any

import numpy as np
import shapely

from deixis.batch.merged.amounts import Sum, agree, size_of, tidy
from deixis.batch.merged.objects import Mosaic
from deixis.batch.merged.query_layers import MapFeature


def shares_of(mosaic: Mosaic, amount: Sum) -> list[int | float] | None:
    """Each image's part of the total. None if the answers cannot be added up.

    An object counts for the image that shows most of it. Ground that several show counts for the first of them.
    """
    answers: list[Any] = [query.record.answer for query in mosaic.queries]
    if amount.per_area or not all(isinstance(answer, int | float) for answer in answers):
        return None
    if not mosaic.overlaps.neighbours:
        return answers
    alone = [amount.over(objects, mosaic.crs) for objects in mosaic.found]
    if not agree(alone, answers):
        return None
    own = _by_ground(mosaic, amount) if amount.of_each is None else _by_object(mosaic, amount)
    return [
        answer if np.isclose(part, whole) else tidy(part * (answer / whole if whole else 1), answer)
        for answer, part, whole in zip(answers, own, alone, strict=True)
    ]


def _by_object(mosaic: Mosaic, amount: Sum) -> list[float]:
    owned = defaultdict[int, list[MapFeature]](list)
    for group, feature in zip(mosaic.groups, mosaic.objects, strict=True):
        owned[mosaic.owner(group)[0]].append(feature)
    return [amount.over(owned[tile], mosaic.crs) for tile in range(len(mosaic.queries))]


def _by_ground(mosaic: Mosaic, amount: Sum) -> list[float]:
    """An object that one image sees whole counts as that image drew it, and once."""
    owned, shared = defaultdict[int, list[Any]](list), defaultdict[int, list[int]](list)
    for group, feature in zip(mosaic.groups, mosaic.objects, strict=True):
        tile, index = mosaic.owner(group)
        parts = [(tile, index)] if feature.shape is mosaic.found[tile][index].shape else group
        for tile, index in parts:
            owned[tile].append(mosaic.found[tile][index].shape)
    for earlier, later in mosaic.overlaps.neighbours:
        shared[later].append(earlier)
    ground = [shapely.union_all(owned[tile]) for tile in range(len(mosaic.queries))]
    sizes = []
    for tile, own in enumerate(ground):
        for earlier in () if own.is_empty else shared[tile]:
            taken = ground[earlier]
            own = own - (taken if taken.area else taken.buffer(mosaic.queries[tile].pixel / 1000))
        sizes.append(amount.factor * size_of(own, mosaic.crs, amount.dimension))
    return sizes
