"""Describes the user's layers to whoever compiles a phrase."""

from collections.abc import Sequence
from functools import partial

from deixis.detectors.given import whole_name
from deixis.imagery.labels.annotations import Annotations
from deixis.program.catalogue import Catalogue, ColumnFacts, LayerFacts


def catalogue_of(files: Sequence[Annotations]) -> Catalogue:
    """The nouns and columns of the GIS layers among some files. No cell is read until it is asked for."""
    found = []
    for file in files:
        if objects := file.layer:
            layer = objects.layer
            noun = objects.noun if file.labels <= {objects.noun} else whole_name(file)
            columns = [ColumnFacts(name, partial(layer.column, name)) for name in layer.fields]
            found.append(LayerFacts(noun, columns, sorted(file.labels - {noun}), layer.geometry))
    return found
