"""Finds the images that the user's examples are drawn on."""

from collections import Counter, defaultdict
from pathlib import Path

from deixis.errors import InputError
from deixis.imagery.annotations import Annotations, Box
from deixis.imagery.picture import Picture

MOST_EACH = 30  # More examples of a class than this add time and little else.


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
        if name and any(taken[box.label] < MOST_EACH for box in boxes):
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
                taken[label] += min(count, MOST_EACH // 3)  # Three images show more than one crowded one.
    return found
