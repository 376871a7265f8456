"""Sends a noun such as "new building" to the detector of "building", wrapped so that it compares two dates."""

from dataclasses import replace
from functools import partial

from deixis.arrays import Floats
from deixis.detectors.change.changes import Changes, Means
from deixis.detectors.change.own_data import GivenChanges, LayerChanges
from deixis.detectors.given import GivenObjects
from deixis.detectors.land_cover.cover import ClassRaster, Cover
from deixis.detectors.protocol import Route
from deixis.detectors.routing import DetectorRouter
from deixis.errors import InputError
from deixis.imagery.patch import Patch
from deixis.imagery.picture import Earlier, Picture
from deixis.imagery.rasters.classes import parse_legend, read_classes, shown_as_classes
from deixis.imagery.rasters.earlier import with_earlier
from deixis.imagery.rasters.read import ImageSource
from deixis.notices import Option, warn
from deixis.tools import segment
from deixis.vocabulary.dates import state_of, undated
from deixis.vocabulary.layers import is_visible
from deixis.vocabulary.nouns import is_cover, is_region, key


class DatedRouter(DetectorRouter):
    """A label of the user's that begins with such a word is a label like any other."""

    def dated(self, picture: Picture, before: ImageSource) -> Picture:
        """A picture with its earlier image. If it is its own class raster, then so is that."""

        def painted(earlier: Picture) -> Picture:
            if earlier.path is None:
                raise InputError(
                    "The image is a class raster, so give ", Option("before"), " that of the earlier date."
                )
            return shown_as_classes(earlier, read_classes(earlier.path, parse_legend(str(config.legend)), earlier))

        config = self._config
        return with_earlier(
            picture, before, config.bands, config.change, painted if self._only_classes(picture) else None
        )

    def route(self, noun: str, picture: Picture) -> Route:
        """Without an earlier image, the word is one that plays no part."""
        if (state := state_of(noun)) is None or key(noun) in map(key, self.classes()):
            return super().route(noun, picture)
        if picture.earlier:
            return self.changes(undated(noun), picture, picture.earlier).route(state)
        if (route := super().route(noun, picture)).detector.labels is not None:
            return route
        route = super().route(undated(noun), picture)
        return Route(route.detector, replace(route.match, ignored=(noun.split()[0], *route.match.ignored)))

    def changes(self, noun: str, picture: Picture, earlier: Earlier) -> Changes:
        """What compares a plain noun on the two dates."""
        plain, means = super().route(noun, picture), Means(self.detect, self._outlines, self._config)
        if isinstance(given := plain.detector, GivenObjects):
            if _names_both(given, list(plain.match.labels), picture, earlier):
                return GivenChanges(plain, means, given, is_region=is_cover(noun))
            if is_cover(noun):
                warn(f'Your shapes of "{noun}" have no date, so what has changed was mapped from the two images.')
                return Changes(self.by_name(noun), means, is_region=True)
            if not is_visible(noun) and len(noun.split()) < 2:
                raise InputError(
                    f'Your objects of "{noun}" have no date, and an image cannot show whether one is there. Ask what '
                    "has changed in them, as in \"how many new buildings are in each parcel?\".",
                )  # fmt: skip
            return LayerChanges(plain, means, partial(self.by_name, noun))
        if isinstance(cover := plain.detector, Cover) and isinstance(cover.source, ClassRaster):
            reader = Cover(self._earlier_classes(cover.source, picture, earlier))
            reader.unions = cover.unions
            return GivenChanges(plain, means, reader, is_region=True)
        return Changes(plain, means, is_region=is_region(noun))

    def _outlines(self, picture: Picture, boxes: Floats) -> list[Patch]:
        settings, patches = self._config.segmentation, list[Patch]()
        if not self._config.outlines or not len(boxes):
            return [Patch.box(box) for box in boxes]
        for window, some in segment.plan_views(picture, boxes, settings.zoom, settings.shared_zoom):
            hints, labels = [None] * len(some), [""] * len(some)
            patches += segment.outline(self._encoders, picture, window, boxes[some], hints, labels, settings)
        return patches

    def _earlier_classes(self, raster: ClassRaster, picture: Picture, earlier: Earlier) -> ClassRaster:
        own = earlier.source.path if self._only_classes(picture) else None
        if (path := own or raster.file_for(earlier.unmoved)) == raster.file_for(picture) and not own:
            raise InputError(
                path, " gives the classes of one date. Give ", Option("land_cover"), " a folder with a class raster "
                "for each image, named as that image is; the two images then need different names.",
            )  # fmt: skip
        return ClassRaster(path, self._config.legend)


def _names_both(given: GivenObjects, labels: list[str], picture: Picture, earlier: Earlier) -> bool:
    """Whether the files of some classes have the earlier image's objects too, in pixels that are also ours."""
    files = [file for file in given.files if not file.labels.isdisjoint(labels)]
    if not (earlier.same_grid and earlier.source.path and picture.path) or any(file.layer for file in files):
        return False
    return any(file.name_for(earlier.source) not in (None, file.name_for(picture)) for file in files)
