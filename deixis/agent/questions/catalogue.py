"""Describes the user's layers to whoever compiles a phrase."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any

from deixis.detectors.given import whole_name
from deixis.imagery.labels.annotations import Annotations, Feature
from deixis.program.catalogue import Catalogue, ColumnFacts, LayerFacts


def catalogue_of(files: Sequence[Annotations]) -> Catalogue:
    """The nouns and columns of the layers among some files. No cell is read until it is asked for."""
    found = []
    for file in files:
        if objects := file.layer:
            layer = objects.layer
            noun = objects.noun if file.labels <= {objects.noun} else whole_name(file)
            columns = [ColumnFacts(name, partial(layer.column, name)) for name in layer.fields]
            found.append(LayerFacts(noun, columns, sorted(file.labels - {noun}), layer.geometry))
        elif file.exact and (rows := [box.columns for box in _features(file) if box.columns]):
            names = dict.fromkeys(name for row in rows for name in row)
            columns = [ColumnFacts(name, partial(_cells, rows, name)) for name in names]
            noun = next(iter(file.labels)) if len(file.labels) == 1 else None
            found.append(LayerFacts(noun, columns, sorted(file.labels - {noun})))
    return found


def _features(file: Annotations) -> Iterator[Feature]:
    return (box for boxes in file.by_image.values() for box in boxes if isinstance(box, Feature))


def _cells(rows: Sequence[Mapping[str, Any]], name: str) -> list[Any]:
    return [row.get(name) for row in rows]
