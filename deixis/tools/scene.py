"""Turns detections and pixels into the scene that a program runs over."""

from collections.abc import Collection, Mapping
from dataclasses import replace

import cv2
import numpy as np
import supervision as sv

from deixis.config import Selection
from deixis.detectors import candidates
from deixis.imagery.patch import Patch
from deixis.imagery.picture import Picture
from deixis.program import tree
from deixis.selection.appearance import colour_truth, shape_truth
from deixis.selection.scene import Scene
from deixis.tools.measure import pixels_apart
from deixis.vocabulary.labels import Match


def scene_of(
    picture: Picture,
    pool: sv.Detections,
    among: Collection[int],
    matches: Mapping[str, Match],
    outlines: Mapping[int, Patch],
    settings: Selection,
    exact: Collection[int] = (),
    settled: Mapping[tree.Node, Collection[int]] | None = None,
) -> Scene:
    """The scene of some of the pool's candidates. Its `source` holds their indices in the pool.

    Args:
        exact: Those whose outline is final.
        settled: The members of each metric operator. Those not `among` the candidates answer to no noun.
    """
    settled = settled or {}
    kept, labels, patches = (
        np.array(sorted(set(among).union(*settled.values())), int),
        candidates.labels_of(pool),
        candidates.patches_of(pool),
    )

    def looks(attribute: str, index: int) -> float | None:
        patch = outlines.get(index) or patches[index]
        if attribute in tree.SHAPES:
            return shape_truth(attribute, patch.mask) if patch else None
        patch = patch or _core(Patch.box(pool.xyxy[index]))
        pixels = picture.crop(patch.xyxy.astype(int))
        mask = cv2.resize(patch.mask.astype(np.uint8), pixels.shape[1::-1], interpolation=cv2.INTER_NEAREST)
        return colour_truth(attribute, pixels[mask > 0]) if mask.any() else None

    named = {noun: found.labels for noun, found in matches.items()}
    scene = Scene.build(
        pool.xyxy[kept], candidates.scores_of(pool)[kept], [labels[i] for i in kept], picture.size_wh, named, settings
    )
    source = kept[scene.source]
    final = (patches[index] if index in exact else None for index in source.tolist())
    return replace(
        scene,
        source=source,
        named={noun: fits * np.isin(source, list(among)) for noun, fits in scene.named.items()},
        looks=looks,
        north=picture.north,
        mapped=picture.georeference is not None,
        settled={node: np.isin(source, list(members)) * 1.0 for node, members in settled.items()},
        apart=pixels_apart(lambda index: patches[index] or Patch.box(pool.xyxy[index])),
        filled=np.array([patch.mask.mean() if patch else np.nan for patch in final]) if exact else None,
    )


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
