"""Turns what a judge does with a query's candidates into verdicts, which name places and not candidates."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
import shapely

from deixis.agent.session import Refused, Session
from deixis.arrays import Floats, Ints
from deixis.detectors.change.pair import showing
from deixis.geometry import centres, intersection, iou, sides
from deixis.imagery.patch import Patch
from deixis.objects.stored_outline import StoredOutline
from deixis.objects.verdicts import Edges, LeastScore, OnObject, OnPoint, Searched, Verdict
from deixis.tools import steer
from deixis.tools.steer import Click

_SAME = 0.5  # The IoU of two boxes on one object.
_LEAST_FILL = 0.3  # If SAM fills less than this share of a turned box, the box itself is the outline.


class Witness:
    """One judge's verdicts on a session's picture. Nothing is recorded until they are given to `Session.record`."""

    def __init__(self, session: Session, by: str) -> None:
        self._session, self._pool, self._picture, self.by = session, session.pool, session.picture, by

    def in_file(self, xyxy: Floats | Ints) -> Edges:
        """A box of the picture, in the pixels of the whole file."""
        left, top, right, bottom = (xyxy + self._picture.origin * 2).tolist()
        return left, top, right, bottom

    def _stored(self, patch: Patch | None) -> StoredOutline | None:
        return StoredOutline.of(patch.moved(*self._picture.origin)) if patch else None

    def _chance_found(self, id: int) -> float | None:
        """How likely the detector held a candidate to be. The user's own objects teach nothing."""
        objects = self._session.finder.classes.get(self._pool[id].label)
        if objects is None or objects.detector.traits.complete or id not in objects.objects:
            return None
        key = objects.objects[id].key
        return objects.weighed[key].chance if isinstance(key, int) else None

    def on(self, id: int, action: Literal["keep", "drop"]) -> OnObject:
        """That a candidate is what it is taken for, or is not."""
        found = self._pool[id]
        outline = self._stored(found.outline or self._session.outliner.drawn(id))
        return OnObject(
            action=action, noun=found.label, by=self.by, xyxy=self.in_file(found.xyxy), outline=outline,
            chance=self._chance_found(id),
        )  # fmt: skip

    def redrawn(self, id: int, shape: Floats | Patch) -> OnObject:
        """That a candidate has another outline, or only another box."""
        xyxy, patch = (shape.xyxy, shape) if isinstance(shape, Patch) else (shape, None)
        return OnObject(
            action="outline", noun=self._pool[id].label, by=self.by, xyxy=self.in_file(xyxy),
            outline=self._stored(patch), was=self.in_file(self._pool[id].xyxy),
        )  # fmt: skip

    def added(self, noun: str, shapes: Sequence[Floats | Patch]) -> list[OnObject]:
        """That there are objects with these outlines or boxes. One that lies on a find takes that find's class."""
        self._session.detect(noun)
        label, peers, verdicts = self._session.finder.label_for(noun), self._session.finder.named(noun), []
        boxes = self._pool.boxes(peers)
        for shape in shapes:
            xyxy, patch = (shape.xyxy, shape) if isinstance(shape, Patch) else (shape, None)
            fit = iou(boxes, xyxy)
            same = peers[fit.argmax()] if fit.max(initial=0) >= _SAME else None
            verdicts.append(
                OnObject(
                    action="add", noun=label if same is None else self._pool[same].label, by=self.by,
                    xyxy=self.in_file(xyxy), outline=self._stored(patch),
                    chance=None if same is None else self._chance_found(same),
                )
            )  # fmt: skip
        return verdicts

    def searched(self, noun: str, window: Ints, shown: Sequence[int], boxes: Floats) -> list[Verdict]:
        """That a window holds no more of a noun than the candidates that were `shown`, and those in these boxes."""
        verdicts: list[Verdict] = [*self.added(noun, self.outlined(boxes, noun))]
        ids = [id for id in self._session.finder.named(noun) if id not in shown and not self._pool[id].checked_by]
        theirs = self._pool.boxes(ids)
        inside = ((window[:2] <= centres(theirs)) & (centres(theirs) < window[2:])).all(axis=1)
        untouched = intersection(theirs[:, None], np.vstack([boxes, self._pool.boxes(shown)])).max(axis=1, initial=0)
        false = inside & (untouched < _SAME * sides(theirs).prod(axis=1))
        verdicts += [
            self.on(id, "drop")
            for id, is_false in zip(ids, false, strict=True)
            if is_false and not self._pool[id].is_given
        ]
        for objects in self._session.finder.classes_of(noun):
            own = (self.in_file(self._pool[id].xyxy) for id in shown if self._pool[id].label == objects.label)
            verdicts.append(Searched(noun=objects.label, by=self.by, xyxy=self.in_file(window), shown=tuple(own)))
        return verdicts

    def absent(self, noun: str) -> list[Verdict]:
        """That the picture shows none of a noun."""
        dropped = [self.on(id, "drop") for id in self._session.detect(noun)]
        self._session.finder.label_for(noun)
        labels, frame = (
            (each.label for each in self._session.finder.classes_of(noun)),
            self.in_file(self._picture.frame),
        )
        return [*dropped, *(Searched(noun=label, by=self.by, xyxy=frame) for label in labels)]

    def points(self, noun: str, points: Floats, on: Sequence[bool]) -> list[OnPoint]:
        """That some points lie on a noun, or do not."""
        label, places = self._session.finder.label_for(noun), (points + self._picture.origin).round(1).tolist()
        return [OnPoint(noun=label, by=self.by, xy=xy, on=said) for xy, said in zip(places, on, strict=True)]

    def threshold(self, score: float) -> list[LeastScore]:
        """That finds of every class in the query are real from this score on."""
        return [LeastScore(noun=label, by=self.by, score=score) for label in self._session.finder.classes]

    def outlined(self, boxes: Floats, noun: str = "") -> list[Floats | Patch]:
        """SAM's outline in each box, or the box itself where boxes stand for their objects."""
        return [patch or box for patch, box in zip(self._session.outliner.of_boxes(boxes, noun), boxes, strict=True)]

    def within_corners(self, corners: Floats, noun: str = "") -> Patch:
        """SAM's outline of the object in a turned box."""
        if (turned := steer.polygon(corners, self._picture)) is None:
            raise Refused("Those corners hold nothing of the image; give the four corners of the object.")
        (drawn,) = self._session.outliner.of_boxes(turned.xyxy[None], noun)
        inside = drawn and drawn.where(lambda band: turned.within(band.xyxy)).trimmed()
        return inside if inside and inside.area >= _LEAST_FILL * turned.area else turned

    def traced(self, points: Floats) -> Patch:
        """The pixels within an outline that was drawn point by point."""
        if not (patch := steer.pixels_within(shapely.Polygon(points).buffer(0), self._picture)):
            raise Refused("That polygon holds nothing of the image; give the points of the outline in their order.")
        return patch

    def at_point(self, noun: str, point: Floats) -> Patch:
        """SAM's outline of the object under a point, at about the size of the noun's other objects."""
        peers = self._session.likely(self._session.detect(noun))
        picture = showing(self._picture, noun)
        if (patch := steer.outline_at(self._session.encoders, picture, point, self._pool.boxes(peers))) is None:
            raise Refused("No object could be outlined at that point; draw a box around it instead.")
        return patch

    def steered(self, outline: Patch, clicks: Sequence[Click], noun: str = "") -> Patch:
        """An outline drawn again to hold some points, and to leave others out."""
        if (patch := steer.steered(self._session.encoders, showing(self._picture, noun), outline, clicks)) is None:
            raise Refused("SAM found no outline that follows that point; try another point, or give a box.")
        return patch
