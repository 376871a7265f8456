"""Measures a candidate's colour or shape on the picture."""

import cv2
import numpy as np

from deixis.arrays import Floats
from deixis.imagery.patch import Patch
from deixis.imagery.picture import Picture
from deixis.program import tree
from deixis.selection.appearance import colour_truth, shape_truth

_MOST_PIXELS = 16_000_000


def truth(attribute: str, picture: Picture, xyxy: Floats, outline: Patch | None) -> float | None:
    """How true a colour or shape is of an object, from 0 to 1, or None if that cannot be told."""
    if attribute in tree.SHAPES:
        return shape_truth(attribute, outline.mask) if outline else None
    patch = outline or _core(Patch.box(xyxy))
    if patch.width * patch.height > _MOST_PIXELS:  # A road across a whole scene is judged on one stretch of it.
        patch = next(patch.bands(patch.y + patch.height // 2), patch)
    pixels = picture.crop(patch.xyxy.astype(int))
    mask = cv2.resize(patch.mask.astype(np.uint8), pixels.shape[1::-1], interpolation=cv2.INTER_NEAREST)
    return colour_truth(attribute, pixels[mask > 0]) if mask.any() else None


def _core(box: Patch) -> Patch:
    """The middle of a box, which is most likely to be the object."""
    height, width = box.mask.shape
    core = cv2.ellipse(
        np.zeros((height, width), np.uint8), (width // 2, height // 2), (width // 3, height // 3), 0, 0, 360, (1,), -1
    )
    return Patch(box.x, box.y, core > 0)


def measured_nouns(program: tree.Program) -> list[str]:
    """The nouns whose candidates need an outline, because a colour or shape is asked of them."""
    measured = tree.COLOURS + tree.SHAPES
    nodes = (node for node in tree.walk(program) if isinstance(node, tree.Is) and node.attribute in measured)
    return list(dict.fromkeys(noun for node in nodes for noun in tree.targets(node)))


def sized_nouns(program: tree.Program) -> list[str]:
    """The nouns whose candidates a program compares by size."""
    found: list[str] = []
    for node in tree.walk(program):
        if getattr(node, "order", "") in tree.SIZE_ORDERS:
            found += tree.targets(node)
        elif isinstance(node, tree.Is) and node.attribute in tree.SIZES:
            found += [noun for noun in tree.targets(node) if noun in tree.targets(program)]
        elif isinstance(node, tree.Relate) and node.relation.endswith(("larger", "smaller", "same_size")):
            found += [*tree.targets(node), *tree.targets(node.anchor)]
    return list(dict.fromkeys(found))
