"""Sends each noun to the first detector that covers it: boxes, land cover, examples, then the general one."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

import numpy as np
import supervision as sv

from deixis.detectors import candidates
from deixis.detectors.cover_examples import CoverFromExamples
from deixis.detectors.example_bank import Sources
from deixis.detectors.examples import Examples
from deixis.detectors.given import GivenBoxes
from deixis.detectors.land_cover import ClassRaster, Cover, check_extent
from deixis.errors import InputError
from deixis.imagery.annotations import Annotations
from deixis.imagery.classes import coloured
from deixis.imagery.patch import Patch
from deixis.imagery.picture import Picture
from deixis.imagery.read import read_picture
from deixis.models.protocols import Detector, Effort
from deixis.models.stack import Stack
from deixis.vocabulary.labels import Match, match
from deixis.vocabulary.nouns import is_cover

_BY_EXAMPLES = "examples"


@dataclass(frozen=True)
class Route:
    """The detector for a noun, and its labels that the noun names. `exhaustive`: it misses nothing."""

    detector: Detector
    match: Match
    exhaustive: bool = False

    @property
    def exact(self) -> bool:
        """Whether its outlines are final."""
        return isinstance(self.detector, Cover)


class Detectors:
    """The detectors of a run, in their order of precedence."""

    def __init__(self, stack: Stack, boxes: Annotations | None = None, examples: Annotations | None = None) -> None:
        self._stack, self._boxes, config = stack, boxes, stack.config
        self._given: list[Detector] = [GivenBoxes(boxes)] if boxes else []
        self._sources = examples and Sources(examples)
        self._raster: Cover | None = None
        if config.land_cover == _BY_EXAMPLES and not examples:
            raise InputError("--land-cover examples needs --examples, with a few areas of each class.")
        if config.land_cover not in (None, _BY_EXAMPLES) and _is_raster(path := Path(str(config.land_cover))):
            self._raster = Cover(ClassRaster(path, config.legend))

    @cached_property
    def _own(self) -> list[Detector]:
        stack, config, own = self._stack, self._stack.config, list(self._given)
        if config.land_cover not in (None, _BY_EXAMPLES):
            own.append(self._raster or Cover(stack.semantic()))
        if self._sources:
            dense = Cover(
                CoverFromExamples(
                    self._sources, stack.encoders, config.cover, partial(read_picture, bands=config.bands)
                )
            )
            dense.labels = {name for name in dense.labels if config.land_cover == _BY_EXAMPLES or is_cover(name)}
            objects = Examples(self._sources, stack.encoders, config)
            objects.labels = objects.labels - dense.labels
            own += [objects, dense]
        return own

    def _only_classes(self, picture: Picture) -> bool:
        """Whether the image is the class raster itself, and so has nothing for a model to see."""
        raster = self._raster and self._raster.source
        if not isinstance(raster, ClassRaster) or picture.path is None:
            return False
        return raster.file_for(picture).resolve() == picture.path.resolve()

    def check(self, picture: Picture) -> None:
        """Refuse a picture that is too large for land cover, before any of it is read."""
        if self._stack.config.land_cover:
            check_extent(picture)

    def shown(self, picture: Picture) -> Picture:
        """The picture, or if it is a raster of class numbers, the classes in colour."""
        if not self._raster or not self._only_classes(picture):
            return picture
        classes = self._raster.classes(picture)
        return picture if np.ptp(picture.pixels, axis=2).any() else picture.repainted(coloured(classes))

    def route(self, noun: str, picture: Picture) -> Route:
        """Who looks for a noun."""
        stack, blind = self._stack, self._only_classes(picture)
        least = stack.config.selection.noun_similarity
        # The same name anywhere comes before a kindred one, and that before a guess.
        for embed, weight in [(None, 1.0), (None, 0.0)] + [(stack.embed, 0.0)] * (not blind):
            for detector in self._own:
                found = match(noun, detector.labels or (), embed, least)
                if found.labels and max(found.labels.values()) >= weight:
                    if isinstance(detector, Cover):
                        return Route(detector, Match({detector.union(list(found.labels)): 1.0}, found.ignored), True)
                    return Route(detector, found, isinstance(detector, GivenBoxes))
        if blind and self._raster:
            raise InputError(
                f'"{noun}" is none of the classes in --legend; use {", ".join(self._raster.source.names)}.'
            )
        if self._boxes and self._boxes.nameless:
            raise InputError(
                f'{self._boxes.path} numbers its classes but does not name them, so "{noun}" cannot be matched; '
                'give each box a "category_name", or list them under "annotations" beside "categories".'
            )
        # A list with no box at all says that the user's detector found nothing.
        if self._boxes and (self._boxes.closed or (not self._boxes.labels and len(self._own) == 1)):
            return Route(self._own[0], Match({}), exhaustive=True)
        general = stack.detector()
        known = general.labels
        return Route(general, Match({noun: 1.0}) if known is None else match(noun, known, stack.embed, least))

    def detect(self, detector: Detector, picture: Picture, labels: Sequence[str], effort: Effort) -> sv.Detections:
        """Candidates in the frame and on valid pixels, surest first whatever order they were found in."""
        if isinstance(detector, Examples):
            with self._stack.loading():
                detector.prepare(picture)
        if isinstance(detector, GivenBoxes | Examples):
            self._stack.meter.models[detector.name] = detector.annotations.path.name
        if isinstance(detector, Cover):
            self._stack.meter.models["land_cover"] = detector.name
            return detector.detect(picture, labels, effort)
        found = detector.detect(picture, labels, effort)
        found.xyxy = found.xyxy.clip(0, np.tile(picture.size_wh, 2))
        keep = (found.xyxy[:, 2:] - found.xyxy[:, :2]).min(axis=1) > 0
        for index in np.flatnonzero(keep) if len(found) and picture.valid is not None else ():
            valid = picture.valid_in(Patch.box(found.xyxy[index]).xyxy.astype(int))
            keep[index] = valid is None or valid.mean() > 0.25
        order = np.lexsort((*found.xyxy.T[::-1], -candidates.scores_of(found)))
        return candidates.subset(found, order[keep[order]])


def _is_raster(path: Path) -> bool:
    """Whether `--land-cover` names class rasters, and not a checkpoint's folder or hub id."""
    if path.is_dir():
        return not (path / "config.json").exists()
    named_like_one = path.suffix.lower() in (".tif", ".tiff", ".png", ".bmp", ".jpg", ".jpeg", ".gif")
    if named_like_one and not path.exists():
        raise InputError(f"Cannot read --land-cover {path}: no such file. Check the path.")
    return path.exists()
