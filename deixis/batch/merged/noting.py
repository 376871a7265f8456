"""Notes in a query's record what will be needed to merge it with the others."""

import cv2
import numpy as np
import shapely

from deixis.batch.folder.records import ForMerging, ZoneColumn
from deixis.imagery.areas import ANSWER, Asked
from deixis.imagery.outlines import polygons_of
from deixis.imagery.patch import Patch
from deixis.imagery.picture import Picture
from deixis.imagery.shape import geometry_of
from deixis.outputs.query_files import Finished
from deixis.trace.sentences.checks import searches_in
from deixis.trace.steps import Detect

_SPECK = 5  # Pixels. A smaller gap in the data is a dark shadow, and no part of the image's outline.


def noted(query: Finished) -> ForMerging:
    """The note on a finished query."""
    searches = (step for step in query.trace.steps if isinstance(step, Detect) and step.detector == "layers")
    note = ForMerging(layer_labels=sorted({label for step in searches for label in step.labels}))
    asked, place = query.zone_answers[0].asked if query.zone_answers else (), query.picture.georeference
    if place and place.on_earth:
        note.ground, note.columns = _ground(query.picture), [_column(query, each) for each in asked]
        note.aoi, note.reading = _edge_of_interest(query), query.answer.reading
        note.detectors = {noun: step.detector for noun, step in searches_in(query.trace).items()}
    elif any(each.name != ANSWER for each in asked):
        note.rows = query.zones
    return note


def _column(query: Finished, asked: Asked) -> ZoneColumn:
    column = ZoneColumn(name=asked.name, question=asked.question, in_image=asked.in_image)
    if asked.question and asked.in_image and set(map(id, asked.patches)) != set(map(id, query.patches)):
        shapes = polygons_of(asked.patches, [patch.geometry is not None for patch in asked.patches])
        shapes = shapely.transform(shapes, lambda points: points + query.picture.origin)
        column.objects = list(zip(asked.labels, shapely.to_wkt(shapes, 4).tolist(), strict=True))
    return column


def _edge_of_interest(query: Finished) -> str | None:
    if query.trace.aoi is None:
        return None
    edge = shapely.from_wkt(query.trace.aoi).boundary & shapely.box(0, 0, *query.picture.file_wh).buffer(0.5)
    return None if edge.is_empty else str(shapely.to_wkt(edge.simplify(0.5), 1))


def _ground(picture: Picture) -> str | None:
    if (valid := picture.valid) is None:
        if picture.size_wh == picture.file_wh:
            return None
        shape, scale = shapely.box(*picture.frame), np.ones(2)
    else:
        patch = Patch.tight(cv2.medianBlur(valid.astype(np.uint8), _SPECK) > 0)
        shape = geometry_of(patch).simplify(0.5) if patch else shapely.Polygon()
        scale = np.divide(picture.size_wh, valid.shape[::-1])  # A large scene gives a reduced copy.
    return str(shapely.to_wkt(shapely.transform(shape, lambda points: points * scale + picture.origin), 2))
