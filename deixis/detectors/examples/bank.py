"""Turns the user's examples into features, and those into a relevance map on any picture."""

import hashlib
from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from deixis.arrays import Floats, Ints
from deixis.config import Lookalikes
from deixis.detectors import candidates
from deixis.detectors.examples.sources import MOST_EACH
from deixis.detectors.instances import proposals
from deixis.detectors.instances.objectness import forms_of
from deixis.errors import InputError
from deixis.geometry import iou
from deixis.imagery.labels.boxes import Box
from deixis.imagery.patch import Patch
from deixis.imagery.picture import Picture
from deixis.imagery.rasters.read import read_picture
from deixis.models.cache import Arrays
from deixis.models.encoders import Encoders, Grid, unit
from deixis.progress import track

_SAMPLE = 4000  # The cells that stand for a class, or for the ground.
_NEIGHBOURS = 3
_POINT_VIEW = 192  # The pixels that SAM is shown around a point.

Outlined = list[tuple[str, Patch]]
"""Examples on one picture, each with its label and its mask."""


def nearest_mean(queries: Floats, among: Floats, count: int = _NEIGHBOURS) -> Floats:
    """Each query's mean similarity to its nearest few."""
    if not (count := min(count, len(among))):
        return np.zeros(len(queries), np.float32)
    blocks = (queries[start : start + 4096] @ among.T for start in range(0, max(len(queries), 1), 4096))
    return np.concatenate([np.partition(block, -count, axis=1)[:, -count:].mean(axis=1) for block in blocks])


@dataclass(frozen=True)
class Bank:
    """Every class's examples, in a metric in which the usual variation of the ground counts for little.

    Attributes:
        scale: How much a picture is enlarged before it is compared.
        own: For each class, the cells that lie on its examples. `rivals` are cells of everything else.
        forms: For each class, the size and shape of each example.
    """

    scale: float
    mean: Floats
    basis: Floats
    own: dict[str, Floats]
    rivals: dict[str, Floats]
    forms: dict[str, Floats]

    def digest(self, label: str) -> str:
        """Changes whenever what is known of a class does."""
        known = self.own[label].tobytes() + self.rivals[label][::16].tobytes() + str(self.scale).encode()
        return hashlib.sha256(known).hexdigest()

    def whitened(self, grid: Grid) -> Floats:
        """A grid's features as unit vectors in this metric."""
        return unit((grid.features - self.mean) @ self.basis)

    def typical(self, label: str) -> Floats:
        """The direction of the mean of a class's cells."""
        return unit(self.own[label].mean(axis=0))

    def relevance(self, grid: Grid, label: str) -> Floats:
        """How much more each cell is like the class than like anything else."""
        cells = self.whitened(grid).reshape(-1, len(self.mean))
        nearer = nearest_mean(cells, self.own[label]) - nearest_mean(cells, self.rivals[label])
        return np.asarray(nearer + cells @ self.typical(label)).reshape(grid.features.shape[:2])


def build(
    encoders: Encoders,
    sources: list[tuple[Path | Picture, list[Box]]],
    bands: tuple[int, ...] | None,
    settings: Lookalikes,
) -> Bank:
    """Outline and embed the examples, or fetch them from the cache."""

    def opened(source: Path | Picture) -> Picture:
        return source if isinstance(source, Picture) else read_picture(source, bands)

    drawn = [outlined(encoders, opened(source), boxes) for source, boxes in track(sources, "Outlining the examples")]
    by_label = defaultdict(list)
    for label, patch in (example for examples in drawn for example in examples):
        by_label[label].append(proposals.Proposal(patch, 1, 1))
    if lost := sorted({box.label for _, boxes in sources for box in boxes} - by_label.keys()):
        raise InputError(f'Every example of "{lost[0]}" lies outside its image; check the boxes.')
    smallest = min(float(np.median([region.size for region in each])) for each in by_label.values())
    scale, seen = float(2 ** np.clip(np.ceil(np.log2(settings.least_size / smallest)), -4, 2)), []
    for (source, boxes), examples in zip(track(sources, "Reading the examples"), drawn, strict=True):
        if examples:
            picture = opened(source)
            identity = ("examples", encoders.identities, picture.digest, _shapes(boxes), scale, settings.window)
            embed = partial(_cells, encoders, picture, examples, boxes, scale, settings.window)
            seen.append(encoders.cache.get(identity, embed))
    cells = {name: np.concatenate([arrays[name] for arrays in seen]) for name in seen[0]}
    return _bank(cells, scale, {label: forms_of(each) for label, each in by_label.items()}, settings)


def _bank(cells: Arrays, scale: float, forms: dict[str, Floats], settings: Lookalikes) -> Bank:
    """Whiten by the ground's covariance, shrunk toward a sphere, and give each class its rivals.

    A user may mark only a few of the objects. If much of the ground looks like a class, it is more of them, and it is
    left out, or else the whitening would erase just what sets the class apart.
    """
    rng = np.random.default_rng(0)
    ground, objects = rng.permutation(cells["ground"])[: 2 * _SAMPLE].astype(np.float32), cells["objects"]
    middle, members = ground.mean(axis=0), {label: cells["labels"] == label for label in np.unique(cells["labels"])}
    typical = unit(np.stack([unit(objects[ours] - middle).mean(axis=0) for ours in members.values()]))
    likeness = unit(ground - middle) @ typical.T
    common = (likeness > 1.5 * settings.unlabelled_bar).mean(axis=0) > settings.common_share
    unlike = (likeness < settings.unlabelled_bar) | ~common
    plain = ground[unlike.all(axis=1)] if unlike.all(axis=1).sum() > 1 else ground
    mean = plain.mean(axis=0)
    variances, axes = np.linalg.eigh(((plain - mean).T @ (plain - mean)).astype(float) / len(plain))
    basis = (axes / np.sqrt(np.maximum(variances, 0) + settings.shrinkage * variances.mean() + 1e-6)).astype(np.float32)
    ground, on_objects = (unit((each - mean) @ basis) for each in (ground[:_SAMPLE], objects))
    own, rivals = {}, {}
    for (label, ours), differs in zip(members.items(), unlike[:_SAMPLE].T, strict=True):
        own[str(label)] = rng.permutation(on_objects[ours])[:_SAMPLE]
        apart = differs & (ground @ unit(own[str(label)].mean(axis=0)) < settings.unlabelled_bar)
        rivals[str(label)] = np.concatenate([ground[apart], rng.permutation(on_objects[~ours])[: _SAMPLE // 2]])
    return Bank(scale, mean, basis, own, rivals, forms)


def _shapes(boxes: list[Box]) -> object:
    return [(box.label, box.xyxy, box.polygons) for box in boxes]


def _cells(
    encoders: Encoders, picture: Picture, examples: Outlined, boxes: list[Box], scale: float, side: int
) -> Arrays:
    """The features on one image's examples, and on the ground around them."""
    rng, windows = np.random.default_rng(0), list[Ints]()
    ground, objects, labels = [], [], []
    labelled = [*(patch for _, patch in examples), *(Patch.box(np.array(box.xyxy)) for box in boxes)]
    for label, patch in examples:
        window = next((w for w in windows if (w[:2] <= patch.xyxy[:2]).all() and (patch.xyxy[2:] <= w[2:]).all()), None)
        if window is None:
            windows.append(window := picture.window(patch.xyxy, 2, side / scale))
            grid = encoders.grid(picture, window, scale)
            free = sum(grid.cover(Patch.box(other.xyxy)) for other in labelled) == 0
            ground.append(rng.permutation(grid.features[free] if np.any(free) else grid.features[0])[: _SAMPLE // 2])
        objects.append(encoders.grid(picture, window, scale).under(patch))
        labels += [label] * len(objects[-1])
    ground_cells, object_cells = (np.concatenate(each).astype(np.float16) for each in (ground, objects))
    return {"ground": ground_cells, "objects": object_cells, "labels": np.array(labels, str)}


def outlined(encoders: Encoders, picture: Picture, boxes: list[Box]) -> Outlined:
    """The masks of the examples that lie on a picture, up to `MOST_EACH` of a class."""

    def draw() -> Arrays:
        taken, kept = Counter[str](), []
        for box in boxes:
            if taken[box.label] < MOST_EACH and box.patch().cut(picture.frame):
                taken[box.label] += 1
                kept.append(box)
        patches = [_outline(encoders, picture, box) for box in kept]
        corners, labels = [patch.xyxy.tolist() for patch in patches], [box.label for box in kept]
        return candidates.pack(candidates.make(corners, np.ones(len(kept)), labels, patches))

    found = candidates.unpack(
        encoders.cache.get(("outlined examples", encoders.identities, picture.digest, _shapes(boxes)), draw)
    )
    return [
        (label, patch)
        for label, patch in zip(candidates.labels_of(found), candidates.patches_of(found), strict=True)
        if patch
    ]


def _outline(encoders: Encoders, picture: Picture, box: Box) -> Patch:
    """The example's own polygon. Where it has only a rectangle or a point, this is what SAM finds there."""
    xyxy, drawn = np.array(box.xyxy).clip(0, np.tile(picture.size_wh, 2)), box.patch().cut(picture.frame)
    if drawn and 0 < drawn.mask.mean() < 0.9:
        return drawn
    # The view is snapped to a coarse grid, so that neighbouring examples share its encoding.
    side = _POINT_VIEW if box.is_point else 2 ** np.ceil(np.log2(max(4 * (xyxy[2:] - xyxy[:2]).max(), 128)))
    middle = np.round((xyxy[:2] + xyxy[2:]) / side) * side / 2
    window = picture.window(np.tile(middle, 2), 1, side)
    prompt = xyxy[None, :2] if box.is_point else xyxy[None]
    found = proposals.prompt(encoders.segmenter(), encoders.encoding(picture, window), window, prompt)

    def fit(region: proposals.Proposal) -> float:
        if not box.is_point:
            return region.quality + 2 * float(iou(region.patch.xyxy, xyxy))
        return region.quality + region.solidity - float((np.abs(region.patch.xyxy - window) < 2).sum())

    return max(found, key=fit).patch if found else Patch.box(xyxy)
