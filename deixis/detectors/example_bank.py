"""The user's labelled examples, turned into features."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from deixis.arrays import Floats
from deixis.config import Lookalikes
from deixis.detectors import regions
from deixis.detectors.lookalikes import Background, Known, misfit_boxes, without_likes
from deixis.errors import InputError
from deixis.geometry import areas, iou
from deixis.imagery.annotations import Annotations, Box
from deixis.imagery.patch import Patch
from deixis.imagery.picture import Picture
from deixis.imagery.read import read_picture
from deixis.models.cache import Arrays
from deixis.models.encoders import Encoders
from deixis.progress import track

_MOST_EACH = 30  # Examples of a class; more add time and little else.
_BACKGROUND = 10_000  # Patches, over all the example images.
_RIVALS = 4000
_STRANGERS = 12  # Crops of background, for each view.


@dataclass(frozen=True)
class Bank:
    """Every class's examples, the background they were seen against, and the scale of both."""

    background: Background
    known: dict[str, Known]
    scale: float


class Sources:
    """Where the examples are drawn. A COCO file names its images; other files' are on the image asked about."""

    def __init__(self, annotations: Annotations) -> None:
        self.annotations, self._files = annotations, _example_images(annotations)
        listed = [box for boxes in annotations.by_image.values() for box in boxes]
        self.labels = {box.label for box in listed} | {box.label for box, _ in annotations.shapes}
        if not self.labels:
            raise InputError(f"{annotations.path} holds no examples; draw at least one box.")
        self._latest: list[tuple[Path | Picture, list[Box]]] = list(self._files.items())

    def on(self, picture: Picture) -> list[tuple[Path | Picture, list[Box]]]:
        """The examples to use. Those on a query's own image are kept until one comes that has others."""
        same = self._latest and self._latest[0][0] is picture
        if not self._files and not same and (boxes := self.annotations.boxes_for(picture)):
            self._latest = [(picture, boxes)]
        if not self._latest:
            raise InputError(
                f"No example in {self.annotations.path} lies on this image; draw one on it, or use a COCO file."
            )
        return self._latest


def _example_images(annotations: Annotations) -> dict[Path, list[Box]]:
    """The files that a COCO file's examples are drawn on, found beside it."""
    found: dict[Path, list[Box]] = {}
    taken: dict[str, int] = defaultdict(int)
    for name, boxes in annotations.by_image.items():
        if name and any(taken[box.label] < _MOST_EACH for box in boxes):
            folder = annotations.path.parent
            places = [
                folder / name,
                folder / "images" / name,
                folder / Path(name).name,
                folder / "images" / Path(name).name,
            ]
            if (path := next((place for place in places if place.is_file()), None)) is None:
                raise InputError(
                    f"{annotations.path} names the image {name}, which is not at {places[0]}; put it there."
                )
            found[path] = boxes
            for label, count in Counter(box.label for box in boxes).items():
                taken[label] += min(count, _MOST_EACH // 3)  # Three images show more than one crowded one.
    return found


def build(
    encoders: Encoders,
    sources: list[tuple[Path | Picture, list[Box]]],
    bands: tuple[int, ...] | None,
    settings: Lookalikes,
) -> Bank:
    """Embed the examples, or fetch them from the cache."""
    sizes = defaultdict(list)
    for box in (box for _, boxes in sources for box in boxes):
        sizes[box.label].append(areas(np.array(box.xyxy)) ** 0.5)
    smallest = min(float(np.median(each)) for each in sizes.values())
    scale = float(2 ** np.clip(np.ceil(np.log2(settings.least_size / smallest)), -4, 2))
    names, seen = sorted(sizes), []
    for source, boxes in track(sources, "Reading the examples"):
        picture = source if isinstance(source, Picture) else read_picture(source, bands)
        shapes = [(box.label, box.xyxy, box.polygons) for box in boxes]
        identity = ("examples", encoders.identities, picture.digest, shapes, names, scale, settings.window)
        seen.append(
            encoders.cache.get(identity, partial(_embed, encoders, picture, boxes, names, scale, settings.window))
        )
    part = {name: np.concatenate([arrays[name] for arrays in seen]) for name in seen[0]}
    rng = np.random.default_rng(0)
    background = Background.of(rng.permutation(part["ground"])[:_BACKGROUND].astype(np.float32), settings.shrinkage)
    ground, patches = (
        background.whiten(background.patches[:_RIVALS]),
        background.whiten(part["patches"].astype(np.float32)),
    )
    crop_mean = np.concatenate([part["crops"], part["misfits"], part["strangers"]]).mean(axis=0)
    known = {}
    for number, name in enumerate(names):
        own, on_own = part["class"] == number, part["patch_class"] == number
        if not own.any():
            raise InputError(f'Every example of "{name}" lies outside its image; check the boxes.')
        crops, misfits = np.repeat(own, 4), np.repeat(own, 3)
        rivals = [
            without_likes(ground, patches[on_own], settings.unlabelled_bar),
            rng.permutation(patches[~on_own])[: _RIVALS // 2],
        ]
        size, stretch = np.median(part["shape"][own], axis=0).tolist()
        known[name] = Known(
            patches=rng.permutation(patches[on_own])[:_RIVALS],
            rivals=np.concatenate(rivals),
            crops=part["crops"][crops],
            misfits=part["misfits"][misfits],
            strangers=np.concatenate([part["strangers"], part["crops"][~crops], part["misfits"][~misfits]]),
            crop_mean=crop_mean,
            size=size,
            stretch=stretch,
        )
    return Bank(background, known, scale)


def _embed(encoders: Encoders, picture: Picture, boxes: list[Box], names: list[str], scale: float, side: int) -> Arrays:
    """The features of one image's examples, and of the ground around them."""
    frame, rng = np.tile(picture.size_wh, 2), np.random.default_rng(0)
    part: dict[str, list[Floats]] = defaultdict(list)
    corners = np.array([box.xyxy for box in boxes]).clip(0, frame)
    taken: dict[str, int] = defaultdict(int)
    windows: list[Floats] = []
    for box, xyxy in zip(boxes, corners, strict=True):
        if (xyxy[2:] - xyxy[:2]).min() < 1 or taken[box.label] >= _MOST_EACH:
            continue
        taken[box.label] += 1
        window = next((w for w in windows if (w[:2] <= xyxy[:2]).all() and (xyxy[2:] <= w[2:]).all()), None)
        if window is None:
            windows.append(window := picture.window(xyxy, 2, side / scale))
            grid = encoders.grid(picture, window, scale)
            free = np.sum([grid.cover(Patch.box(other)) for other in corners], axis=0) == 0
            part["ground"].append(
                rng.permutation(grid.features[free] if free.any() else grid.features[0])[:1500].astype(np.float16)
            )
            spots = rng.uniform(window[:2], window[2:], (_STRANGERS, 2))
            random = np.concatenate([spots, spots + rng.uniform(40, 160, (_STRANGERS, 1)) / scale], axis=1)
            clear = random[np.argsort(iou(random[:, None], corners).max(axis=1), kind="stable")[: _STRANGERS * 2 // 3]]
            part["strangers"].append(encoders.appearance(picture, clear))
        patch = outline_of(encoders, picture, box, xyxy)
        under = encoders.grid(picture, window, scale).under(patch)
        part["patches"].append(under.astype(np.float16))
        part["patch_class"].append(np.full(len(under), names.index(box.label)))
        part["class"].append(np.array([names.index(box.label)]))
        part["shape"].append(np.array([[areas(xyxy) ** 0.5, regions.stretch(patch)]]))
        part["crops"].append(encoders.appearance(picture, [xyxy], turns=4))
        part["misfits"].append(encoders.appearance(picture, misfit_boxes(xyxy, taken[box.label])))
    if not part:
        raise InputError(f"Every example on {picture.path or 'the image'} lies outside it; check the boxes.")
    return {name: np.concatenate(arrays) for name, arrays in part.items()}


def outline_of(encoders: Encoders, picture: Picture, box: Box, xyxy: Floats) -> Patch:
    """The example's polygon; where it has none, or only a rectangle, what SAM finds in its box."""
    whole, drawn = Patch.box(xyxy), box.patch().cut(picture.frame)
    if drawn and 0 < drawn.mask.mean() < 0.9:
        return drawn
    window = picture.window(xyxy, 4)
    found = regions.prompt(encoders.segmenter(), encoders.encoding(picture, window), window, xyxy[None])
    return max(found, key=lambda region: region.quality + 2 * iou(region.patch.xyxy, xyxy)).patch if found else whole
