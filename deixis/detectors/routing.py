"""Sends each noun to the first detector that covers it: layers, boxes, land cover, examples, then the general one."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path

import numpy as np
import supervision as sv

from deixis.detectors import candidates
from deixis.detectors.examples.objects import Examples
from deixis.detectors.examples.sources import Sources
from deixis.detectors.external import command
from deixis.detectors.given import GivenObjects
from deixis.detectors.land_cover.cover import RASTER_ENDINGS, ClassMap, ClassRaster, Cover, check_extent
from deixis.detectors.land_cover.from_examples import CoverFromExamples
from deixis.detectors.protocol import BaseDetector, Effort, Route
from deixis.detectors.text import objects as text
from deixis.errors import InputError, encodable
from deixis.imagery.labels.annotations import Annotations
from deixis.imagery.patch import Patch
from deixis.imagery.picture import Picture
from deixis.imagery.rasters.classes import shown_as_classes
from deixis.imagery.rasters.read import read_picture
from deixis.models.encoders import Encoders
from deixis.notices import Option, warn
from deixis.vocabulary.labels import Match, match, respelt
from deixis.vocabulary.nouns import is_cover, words_of

_BY_EXAMPLES = "examples"


class DetectorRouter:
    """The detectors of a run, in their order of precedence."""

    def __init__(
        self, encoders: Encoders, boxes: Sequence[Annotations] = (), examples: Sequence[Annotations] = (),
        layers: Sequence[Annotations] = (), images: Sequence[Path] = (),
    ) -> None:  # fmt: skip
        self._encoders, self._models, self._boxes = encoders, encoders.models, boxes
        self._config = config = encoders.models.config
        self._sources = Sources(examples, images) if examples else None
        given = (("layers", layers), ("boxes", boxes))
        self._given = [GivenObjects(name, files, in_batch=len(images) > 1) for name, files in given if files]
        self._raster: Cover | None = None
        self._inputs: dict[BaseDetector, tuple[str, str]] = {}  # The role and name under which a result lists each.
        if config.land_cover == _BY_EXAMPLES and not examples:
            raise InputError(
                Option("land_cover", "examples"), " needs ", Option("examples"), ", with a few areas of each class."
            )
        if config.land_cover not in (None, _BY_EXAMPLES) and _is_raster(path := Path(str(config.land_cover))):
            self._raster = Cover(ClassRaster(path, config.legend))

    @cached_property
    def _own(self) -> list[BaseDetector]:
        """The detectors that are made from the user's own files."""
        config, listed = self._config, self._inputs
        for given in self._given:
            listed[given] = given.name, ", ".join(dict.fromkeys(file.path.name for file in given.files))
        if config.land_cover not in (None, _BY_EXAMPLES):
            cover = self._raster or Cover(self._models.load("land_cover", self._cover_checkpoint))
            listed[cover] = "land_cover", cover.name
        if self._sources:
            read, names = partial(read_picture, bands=config.bands), self._sources.labels
            mapped = CoverFromExamples(self._sources, self._encoders, config.cover, read)
            areas = Cover(mapped, config.cover.mask_quality)
            areas.labels = {name for name in names if config.land_cover == _BY_EXAMPLES or is_cover(name)}
            objects = Examples(self._sources, self._encoders)
            objects.labels = names - set(areas.labels)
            listed |= {objects: ("examples", self._sources.annotations.path.name), areas: ("land_cover", areas.name)}
        return list(listed)

    def offered(self) -> dict[str, set[str]]:
        """The classes in each of the user's files of objects."""
        return {name: labels for each in self._given for name, labels in each.offered().items()}

    def classes(self) -> set[str]:
        """Every label of the user's own layers, boxes, land cover and examples. Only a checkpoint is loaded for it."""
        return {label for detector in self._own for label in detector.labels or ()}

    def example_images(self) -> list[Path]:
        """The files that the examples are read from."""
        return self._sources.images() if self._sources else []

    def _cover_checkpoint(self, name: str) -> ClassMap:
        from deixis.detectors.land_cover.checkpoint import CoverCheckpoint

        config, models = self._config, self._models
        return CoverCheckpoint(
            name, models.device, config.legend, config.cover.tile, self._encoders.cache, models.identity(name)
        )

    def _general(self, name: str) -> BaseDetector:
        """The detector for the nouns that the user's files do not cover."""
        config, cache = self._config, self._encoders.cache
        if name.startswith(command.PREFIX):
            return command.Command(name, config.detection, cache)
        if name == text.TextDetector.name:
            return text.TextDetector(self._encoders)
        from deixis.detectors.external import checkpoint

        return checkpoint.load(name, self._models.device, config.detection, cache)

    def _only_classes(self, picture: Picture) -> bool:
        """Whether the image is the class raster itself, and so has nothing for a model to see."""
        raster = self._raster and self._raster.source
        if not isinstance(raster, ClassRaster) or picture.path is None:
            return False
        return raster.file_for(picture).resolve() == picture.path.resolve()

    def check(self, picture: Picture) -> None:
        """Refuse a picture that is too large for land cover, before any of it is read."""
        if self._config.land_cover:
            check_extent(picture)

    def shown(self, picture: Picture) -> Picture:
        """The picture, or if it is a raster of class numbers, the classes in colour."""
        raster = self._raster and self._raster.source
        if not isinstance(raster, ClassRaster) or not self._only_classes(picture):
            return picture
        check_extent(picture)
        return shown_as_classes(picture, raster.read(picture))

    def route(self, noun: str, picture: Picture) -> Route:
        """Who looks for a noun."""
        embedder, blind = self._models.embed, self._only_classes(picture)
        least = self._config.selection.noun_similarity
        # The same name in any detector comes before a kindred name, and that comes before a guess by meaning.
        for embed, weight in [(None, 1.0), (None, 0.0)] + [(embedder, 0.0)] * (not blind):
            for detector in self._own:
                given = detector if isinstance(detector, GivenObjects) else None
                found = (
                    given.named_by(noun, embed, least) if given else match(noun, detector.labels or (), embed, least)
                )
                if found.labels and max(found.labels.values()) >= weight:
                    if given and (doubt := given.missing(picture, list(found.labels))):
                        found = replace(found, guess=found.guess or doubt)
                    return Route(detector, detector.to_search(found))
        if blind and self._raster:
            raise InputError(
                f'"{noun}" is none of the classes in ',
                Option("legend"),
                f"; use {', '.join(self._raster.source.names)}.",
            )
        if nameless := next((file for given in self._given for file in given.files if file.nameless), None):
            raise InputError(
                nameless.path,
                f' numbers its classes but does not name them, so "{noun}" cannot be matched; give each '
                f'box a "category_name", put data.yaml beside YOLO labels, or name them all: "{noun}=',
                nameless.path,
                '".',
            )
        # A list with no box at all says that the user's detector found nothing.
        if self._boxes and not any(file.labels for file in self._boxes) and len(self._own) == len(self._given):
            return Route(self._given[-1], Match({}))
        return self.by_name(noun)

    def by_name(self, noun: str) -> Route:
        """The route to the general detector, whatever the user's files hold."""
        general, least = self._models.load("detector", self._general), self._config.selection.noun_similarity
        if general.labels is not None:
            return Route(general, match(noun, general.labels, self._models.embed, least))
        if mended := respelt(words_of(noun)):
            return Route(general.for_noun(mended), Match({mended: 1.0}, guess=f'"{noun}" was read as "{mended}".'))
        return Route(general.for_noun(noun), Match({noun: 1.0}))

    def detect(self, detector: BaseDetector, picture: Picture, labels: Sequence[str], effort: Effort) -> sv.Detections:
        """Candidates in the frame and on valid pixels, surest first whatever order they were found in."""
        if detector in self._inputs:
            role, name = self._inputs[detector]
            self._models.meter.models[role] = encodable(name)
        found = detector.detect(picture, labels, effort)
        if detector.traits.final_outlines:
            return found
        kept = np.asarray(found.data.get("kept", np.zeros(len(found))), bool)
        found.xyxy = found.xyxy.clip(0, np.tile(picture.size_wh, 2))
        keep = (found.xyxy[:, 2:] - found.xyxy[:, :2]).min(axis=1) > 0
        for index in np.flatnonzero(keep & ~kept) if not kept.all() and picture.valid is not None else ():
            valid = picture.valid_in(Patch.box(found.xyxy[index]).xyxy.astype(int))
            keep[index] = valid is None or valid.mean() > 0.25
        if detector in self._given and not keep.all():
            warn(f"The image holds no data under {np.sum(~keep):,} of your boxes, and such boxes are left out.")
        in_file = detector.name == "layers"  # A table of zones then has the layer's order.
        order = np.arange(len(found)) if in_file else np.lexsort((*found.xyxy.T[::-1], -candidates.scores_of(found)))
        return candidates.subset(found, order[keep[order]])


def _is_raster(path: Path) -> bool:
    """Whether `--land-cover` names class rasters, and not a checkpoint's folder or hub id."""
    if path.is_dir():
        return not (path / "config.json").exists()
    named_like_one = path.suffix.lower() in (*RASTER_ENDINGS, ".jpg", ".jpeg", ".gif")
    if named_like_one and not path.exists():
        raise InputError("Cannot read ", Option("land_cover"), " ", path, ": no such file. Check the path.")
    return path.exists()
