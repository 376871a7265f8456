"""The user's own detections."""

from collections.abc import Sequence

import supervision as sv

from deixis.detectors import candidates
from deixis.detectors.protocol import Detector, Effort, Traits
from deixis.imagery.annotations import Annotations
from deixis.imagery.picture import Picture


class GivenBoxes(Detector):
    """Boxes from a file, taken to be all there are of the classes that it names."""

    name = "boxes"
    traits = Traits(complete=True)

    def __init__(self, annotations: Annotations) -> None:
        self.annotations = annotations
        self.labels = annotations.labels

    def detect(self, picture: Picture, labels: Sequence[str], effort: Effort) -> sv.Detections:
        """The picture's boxes of these classes."""
        boxes = [box for box in self.annotations.boxes_for(picture) if box.label in labels]
        scores = [1.0 if box.score is None else box.score for box in boxes]
        return candidates.make([box.xyxy for box in boxes], scores, [box.label for box in boxes])
