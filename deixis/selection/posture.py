"""What a box shows of a figure: its posture, its stature, and whether the frame cuts it.

These are weak signs. They rank candidates that the rest of a phrase leaves level.
"""

import numpy as np

from deixis.arrays import Floats
from deixis.geometry import areas, centres, intersection, nearest, sides, sigmoid
from deixis.selection.fields import Degree
from deixis.selection.scene import Scene
from deixis.vocabulary.nouns import LIMBS, key, words_of

_GEAR_MET = 4
_SHORT = frozenset(
    """child kid baby toddler infant youngster young younger youngest son daughter calf cub foal lamb kitten puppy
    duckling short""".split()
)
_SHORTER = frozenset("boy girl lad woman lady".split())
_TALL = frozenset("man guy dude gentleman adult father dad mother mom parent tall".split())
_POSES = {"catcher": "sitting", "batter": "standing", "hitter": "standing"} | dict.fromkeys(LIMBS, "partial")
_ONLOOKERS = "umpire ump referee ref spectator"  # These are marked out by having none of their gear.
_GEAR = {
    role: gear.split(", ")
    for roles, gear in {
        "batter hitter": "baseball bat", "catcher pitcher fielder baseman": "baseball glove",
        "skier": "skis", "snowboarder": "snowboard", "surfer": "surfboard", "skater skateboarder": "skateboard",
        "rider jockey cowboy": "horse, motorcycle, bicycle, elephant",
        "cyclist biker motorcyclist": "bicycle, motorcycle", _ONLOOKERS: "baseball bat, baseball glove, tennis racket",
    }.items()
    for role in roles.split()
}  # fmt: skip


def posture_field(scene: Scene, pose: str, peers: Floats) -> Degree:
    """How far each candidate is standing, sitting, lying, partial or whole.

    Args:
        peers: (contexts, candidates) membership of the set that the word describes.
    """
    settings = scene.settings.photo
    if pose in ("partial", "whole"):
        margins = np.concatenate([scene.unit[:, :2], 1 - scene.unit[:, 2:]], axis=1)
        # The foot of a photograph cuts nearly everyone, so it says nothing.
        cut = margins[:, : 3 if scene.photograph else 4].min(axis=1) < settings.cut_margin
        truth = (cut == (pose == "partial")) * 1.0
        return Degree(truth, settings.cut_floor + (1 - settings.cut_floor) * truth)
    width, height = sides(scene.xyxy).T
    upright = np.log(height / width)
    slender = settings.posture_shape * (upright - _typical(scene, upright, peers))
    high = settings.posture_height * _head_height(scene, peers)
    lean = {"standing": high + slender, "sitting": -high, "lying": -high - slender}[pose]
    return Degree(sigmoid(lean + 1), sigmoid(lean))


def implied_by(scene: Scene, noun: str) -> Floats:
    """What a noun says beyond its label: a child is a short person, and a batter one with a bat."""
    settings, peers = scene.settings.photo, (scene.named[noun] * scene.foreground(scene.named[noun])[0])[None]
    told = {word for label in set(np.array(scene.labels)[peers[0] > 0].tolist()) for word in words_of(label)}
    words = [word for word in words_of(noun) if word not in told]
    fit = np.ones(len(scene))
    statures = ((_SHORT, -1.0), (_SHORTER, -settings.shorter), (_TALL, 1.0))  # In this order: a young man is young.
    if lean := next((lean for kinds, lean in statures if kinds.intersection(words)), None):
        fit *= sigmoid(settings.stature * lean * _head_height(scene, peers)[0])
    for word in words[-1:]:
        if word in _POSES:
            fit *= np.ravel(posture_field(scene, _POSES[word], peers).fit)
        if word in _GEAR:
            fit *= settings.gear_floor + (1 - settings.gear_floor) * _equipped_as(scene, word)
    return fit / fit[peers[0] > 0].max(initial=1e-300)


def _typical(scene: Scene, values: Floats, peers: Floats) -> Floats:
    weight = peers * areas(scene.unit)
    return (weight @ values / np.maximum(weight.sum(axis=1), 1e-300))[:, None]


def _head_height(scene: Scene, peers: Floats) -> Floats:
    """How far each box's top rises over those of its peers, in their heights."""
    top = scene.unit[:, 1]
    return (_typical(scene, top, peers) - top) / np.maximum(_typical(scene, sides(scene.unit)[:, 1], peers), 1e-9)


def _equipped_as(scene: Scene, role: str) -> Floats:
    wanted = set(map(key, _GEAR[role]))
    things = scene.xyxy[[key(label) in wanted for label in scene.labels]]
    if not len(things):
        return np.ones(len(scene))
    met = things[nearest(centres(scene.xyxy), centres(things), _GEAR_MET)]
    own = scene.xyxy[:, None]
    held = (intersection(own, met) / np.minimum(areas(own), areas(met))).max(axis=1)
    return 1 - held if role in _ONLOOKERS.split() else held
