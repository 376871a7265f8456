"""Selection among boxes with no pixels."""

from collections.abc import Sequence

import numpy as np

from deixis.imagery.annotations import Box
from deixis.models.stack import Stack
from deixis.program import tree
from deixis.program.tree import Node
from deixis.selection.scene import Scene
from deixis.vocabulary.labels import match


def scene_of_boxes(
    program: Node, boxes: Sequence[Box], size_wh: tuple[float, float], stack: Stack
) -> tuple[Scene, list[str]]:
    """The scene for a program, and the words of its nouns that no label accounts for."""
    labels, settings = [box.label for box in boxes], stack.config.selection
    matches = {
        noun: match(noun, labels, stack.embed, settings.noun_similarity, loose=True) for noun in tree.nouns(program)
    }
    scores = np.array([1.0 if box.score is None else box.score for box in boxes])
    named = {noun: found.labels for noun, found in matches.items()}
    scene = Scene.build(np.array([box.xyxy for box in boxes]), scores, labels, size_wh, named, settings)
    return scene, [word for found in matches.values() for word in found.ignored]
