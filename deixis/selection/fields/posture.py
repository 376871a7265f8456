"""What a box shows of a figure: its posture, and whether the frame cuts it.

These are weak signs. They rank candidates that the rest of a phrase leaves level.
"""

import numpy as np

from deixis.arrays import Floats
from deixis.geometry import areas, sides, sigmoid
from deixis.selection.fields.degree import Degree
from deixis.selection.scene import Scene


def posture_field(scene: Scene, pose: str, peers: Floats) -> Degree:
    """How far each candidate is standing, sitting, lying, partial or whole.

    Args:
        peers: (contexts, candidates) membership of the set that the word describes.
    """
    settings = scene.settings.photo
    if pose in ("partial", "whole"):
        margins = np.concatenate([scene.unit[:, :2], 1 - scene.unit[:, 2:]], axis=1)
        cut = margins.min(axis=1) < settings.cut_margin
        truth = (cut == (pose == "partial")) * 1.0
        return Degree(truth, settings.cut_floor + (1 - settings.cut_floor) * truth)
    width, height = sides(scene.xyxy).T
    upright = np.log(height / width)
    slender = settings.posture_shape * (upright - _typical(scene, upright, peers))
    high = settings.posture_height * _head_height(scene, peers)
    lean = {"standing": high + slender, "sitting": -high, "lying": -high - slender}[pose]
    return Degree(sigmoid(lean + 1), sigmoid(lean))


def _typical(scene: Scene, values: Floats, peers: Floats) -> Floats:
    weight = peers * areas(scene.unit)
    return np.asarray((weight @ values / np.maximum(weight.sum(axis=1), 1e-300))[:, None])


def _head_height(scene: Scene, peers: Floats) -> Floats:
    """How far each box's top rises over those of its peers, in their heights."""
    top = scene.unit[:, 1]
    return np.asarray(
        (_typical(scene, top, peers) - top) / np.maximum(_typical(scene, sides(scene.unit)[:, 1], peers), 1e-9)
    )
