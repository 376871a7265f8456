"""Finds the images that the user's examples are drawn on, so that examples given once serve any other image."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import chain
from pathlib import Path

import shapely

from deixis.errors import InputError
from deixis.imagery.labels.annotations import Annotations
from deixis.imagery.labels.boxes import Box, Feature
from deixis.imagery.labels.image_names import IMAGE_ENDINGS, stem_of, stems_of
from deixis.imagery.picture import EmptyFrame, Picture
from deixis.imagery.rasters.confinement import check_reach, may_read
from deixis.imagery.rasters.read import frame_of, size_of
from deixis.imagery.vectors.layers import Layer
from deixis.notices import collecting, unlogged, warn

MOST_EACH = 30  # More examples of a class than this add time and little else.
_LINE_WIDTH = 4  # Pixels.
_MOST_SEARCHED = 2000  # The files beside an image that are opened in search of the examples' own.

Drawn = list[tuple[Path | Picture, list[Box]]]
"""Pictures, or their files, each with the examples that are on it."""


class Sources:
    """Where the examples are drawn.

    A file in pixels names its images, or else is on the image that is asked about. A GIS layer is on whichever images
    it lies on: those of the run, or else the image that is asked about and those beside it or beside the layer.

    Args:
        images: The run's images, if it has several.
    """

    def __init__(self, files: Sequence[Annotations], images: Sequence[Path] = ()) -> None:
        self.annotations, self._files, self._images = files[0], files, sorted(set(images))
        listed = {box.label for file in files for boxes in file.by_image.values() for box in boxes}
        self.labels = listed.union(*(file.labels for file in files if file.layer and file.layer.layer.count))
        if not self.labels:
            raise InputError(self.annotations.path, " holds no examples; draw at least one box.")
        self._frame_of = cache(frame_of)
        self._of_run: dict[int, Drawn] = {}
        self._picture: Picture | None = None
        self._latest: Drawn = []
        self._told: list[str] = []

    def images(self) -> list[Path]:
        """The files that the examples are read from, as far as that is known before any image is asked about."""
        found = (self._fixed(number, None) for number in range(len(self._files)))
        return [source for drawn in found for source, _ in drawn if isinstance(source, Path)]

    def on(self, picture: Picture) -> Drawn:
        """The examples to use for a picture. The same list is given again for as long as it holds."""
        picture = picture.later or picture  # They were drawn on the later date, and serve the earlier one too.
        if picture is not self._picture:
            with collecting([]) as told, unlogged():
                drawn = [each for number in range(len(self._files)) for each in self._for(number, picture)]
            self._picture, self._told = picture, told
            self._latest = self._latest if not drawn or drawn == self._latest else drawn
        if not self._latest:
            raise InputError(
                "No example in ", self.annotations.path, " lies on this image, or on one beside it; put the image "
                "that they were drawn on beside that file, and check its CRS.",
            )  # fmt: skip
        for sentence in self._told:
            warn(sentence)
        return self._latest

    def _for(self, number: int, picture: Picture) -> Drawn:
        file = self._files[number]
        if file.layer is None:
            own = _plain(file.boxes_for(picture, "")) if "" in file.by_image else []
            return [*([(picture, own)] if own else []), *self._fixed(number, picture)]
        if of_run := self._fixed(number, picture):
            return of_run
        own = _plain(file.boxes_for(picture)) if _may_lie_on(file.layer.layer, picture) else []
        drawn: Drawn = [(picture, own)] if own else []
        if len(own) < file.layer.layer.count and len(own) < MOST_EACH * len(file.labels):
            others = self._lying_on(file, self._beside(file, picture), picture if own else None)
            for path in (source for source, _ in others if isinstance(source, Path)):
                warn("Some examples in ", file.path, " lie off this image, and were read from ", path, ".")
            if not (drawn := drawn + others) and picture.georeference:
                file.layer.layer.why_missing(picture)  # It raises if the layer is surely misplaced.
            if own and not others:
                warn(f"Only {len(own)} of the {file.layer.layer.count} examples in ", file.path, " lie on the image.")
        return drawn

    def _fixed(self, number: int, picture: Picture | None) -> Drawn:
        """A file's examples on the images that it names, or on those of the run. No order changes them."""
        file = self._files[number]
        if number not in self._of_run or (file.named_loosely and len(self._images) < 2):
            many = len(self._images) > 1
            self._of_run[number] = (
                self._lying_on(file, self._images * many, None) if file.layer else self._named(file, picture)
            )
        return self._of_run[number]

    def _lying_on(self, file: Annotations, paths: Sequence[Path], known: Picture | None) -> Drawn:
        """A layer's examples on some images. Each is taken from the first that holds it, unless `known` does."""
        drawn: Drawn = []
        taken = {_identity(box) for box in file.boxes_for(known)} if known else set()
        counts = Counter[str]()
        for path in paths:
            if (found := self._frame_of(path)) and found[0].georeference and found[0].georeference.on_earth:
                boxes = [box for box in file.boxes_for(found[0]) if _identity(box) not in taken]
                if any(counts[box.label] < MOST_EACH for box in boxes):
                    drawn.append((path, _plain(boxes)))
                    taken.update(map(_identity, boxes))
                    counts += _counted(boxes)
        return drawn

    def _beside(self, file: Annotations, picture: Picture) -> list[Path]:
        """The images that a layer may have been drawn on. They have as many bands as the one that is asked about."""
        ours = picture.path and self._frame_of(picture.path)
        paths = sorted(
            _images_in(_folders(file, picture)), key=lambda path: stem_of(path.name) != stem_of(file.path.name)
        )
        frames = ((path, self._frame_of(path)) for path in paths[:_MOST_SEARCHED] if may_read(path, picture.path))
        return [path for path, found in frames if found and (found[1] == ours[1] if ours else found[1] >= 3)]

    def _named(self, file: Annotations, picture: Picture | None) -> Drawn:
        """The examples on the images that a file names."""
        drawn: Drawn = []
        counts = Counter[str]()
        for name, boxes in file.by_image.items():
            if not name or not any(counts[box.label] < MOST_EACH for box in boxes):
                continue
            stated = file.stated_images.get(name)
            if path := self._find(name, file, picture) or (stated and self._find(stated, file, picture)):
                check_reach(path, file.path if file.path.exists() else None)
                frame = EmptyFrame(size_of(path)) if file.relative or name in file.sizes else None
                drawn.append((path, _plain(file.boxes_for(frame, name) if frame else boxes)))
            elif not file.named_loosely:
                place = file.path.parent / (stated or name)
                raise InputError(
                    file.path, f" names the image {stated or name}, which is not at ", place, "; put it there."
                )
            elif picture:
                drawn.append((picture, _plain(file.boxes_for(picture, name))))
            counts += _counted(boxes)
        return drawn

    def _find(self, name: str, file: Annotations, picture: Picture | None) -> Path | None:
        """An image beside the file that names it, or else one of that stem among those that are known."""
        folder, last = file.path.parent, Path(name).name
        places = (folder / name, folder / "images" / name, folder / last, folder / "images" / last)
        if found := next(
            (place for place in places if place.suffix.lower() in IMAGE_ENDINGS and place.is_file()), None
        ):
            return found
        own = [picture.path] if picture and picture.path else []
        folders = [*_folders(file, picture), *(file.path / each for each in (Path(name).parent, "images"))]
        folders += [folder.joinpath(*Path(name).parent.parts[-2:])]
        known = chain(own, self._images, _images_in(folders))
        stems = stems_of(name)
        alike = [path for path in known if stem_of(path.name) in stems]
        return min(alike, key=lambda path: path.stem != Path(name).stem, default=None)


def _may_lie_on(layer: Layer, picture: Picture) -> bool:
    """A layer with a CRS lies on a picture that has none only if it was drawn over it in QGIS."""
    if picture.georeference or not layer.crs:
        return True
    try:
        return layer.is_in_pixels(picture)
    except InputError:
        return False


def _folders(file: Annotations, picture: Picture | None) -> list[Path]:
    beside = [picture.path.parent] if picture and picture.path else []
    folder = file.path.absolute().parent
    if not file.path.exists():
        return beside
    mirrored = Path(
        *("images" if part == "labels" else part for part in (file.path if file.path.is_dir() else folder).parts)
    )
    return [*beside, folder, folder / "images", folder.parent / "images", mirrored]


def _images_in(folders: Sequence[Path]) -> Iterator[Path]:
    for folder in dict.fromkeys(folder.resolve() for folder in folders if folder.is_dir()):
        yield from sorted(path for path in folder.iterdir() if path.suffix.lower() in IMAGE_ENDINGS)


def _identity(box: Box) -> object:
    return box.number if isinstance(box, Feature) else None


def _counted(boxes: Sequence[Box]) -> Counter[str]:
    """What an image adds to each class. Three images show more than one crowded one."""
    return Counter({label: min(n, MOST_EACH // 3) for label, n in Counter(box.label for box in boxes).items()})


def _plain(boxes: Sequence[Box]) -> list[Box]:
    """Boxes with polygons, which is how the detectors take examples. A line stands for the strip along it."""
    plain = []
    for box in boxes:
        if isinstance(box, Feature) and box.geometry is not None and not box.geometry.area:
            parts = shapely.get_parts(box.geometry.buffer(_LINE_WIDTH / 2) if box.geometry.length else box.geometry)
            plain += [box.model_copy(update={"geometry": part, "xyxy": part.bounds}).as_box() for part in parts]
        else:
            plain.append(box.as_box() if isinstance(box, Feature) else box)
    return plain
