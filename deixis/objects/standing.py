"""Works out where the objects of one class stand, from a detector's finds and the verdicts.

Nothing else decides that. So a verdict can be undone, or met by other finds, and the result is what it would have been
from the start.
"""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import shapely

from deixis.arrays import Floats
from deixis.detectors.protocol import Traits
from deixis.geometry import areas, centres, intersection, iou
from deixis.imagery.picture import Picture
from deixis.objects.candidate import Candidate, boxes_of
from deixis.objects.verdicts import Edges, LeastScore, OnObject, Searched, Verdict

_EXACT, _SAME, _HELD = 0.98, 0.5, 0.7  # The IoU of one box with itself, and of one object; the share of a part in it.
_CUT, _LEFT = 0.15, 0.4  # A find that loses this share to added objects is cut, and goes unless this share is left.
_OVERLOOKED = 0.02  # The chance of a find that a judge's search of its window did not bring up.
_SLACK = np.array([-0.5, -0.5, 0.5, 0.5])  # So that a point and a level line have boxes too.


@dataclass
class Standing:
    """One object.

    Attributes:
        key: The index of a find, or else what made the object. It is the same whenever the object is.
        succeeds: The key of the object whose place it takes.
        searched: A judge has searched the window that it lies in.
        belief: Its chance by what the verdicts on others teach, even where that of the candidate must stand.
    """

    key: Hashable
    candidate: Candidate
    in_play: bool = True
    succeeds: Hashable = None
    searched: bool = False
    belief: float | None = None

    def change(self, **changes: object) -> None:
        """Give the candidate other values."""
        self.candidate = replace(self.candidate, **changes)  # type: ignore[arg-type]

    def confirm(self, by: str) -> None:
        """Take it as real."""
        self.in_play = True
        self.change(score=1.0, chance=1.0, mask_quality=1.0, checked_by=by)


def on_picture(edges: Edges | Floats, picture: Picture) -> Floats:
    """Boxes in the pixels of the whole file, in those of the picture."""
    return np.asarray(np.array(edges, float) - picture.origin * 2)


def standings(
    label: str, finds: Sequence[Candidate], verdicts: Sequence[Verdict], picture: Picture, traits: Traits
) -> list[Standing]:
    """The finds, in their order, and then the objects that the verdicts bring.

    Args:
        finds: Each has its `chance`.
        traits: Those of the detector.
    """
    judged = [
        (verdict, _object_of(verdict, label, picture, traits)) for verdict in verdicts if isinstance(verdict, OnObject)
    ]
    objects = _Objects(finds, [new for _, new in judged if new], picture)
    for least in [each for each in verdicts if isinstance(each, LeastScore)][-1:]:
        objects.require(least.score)
    for verdict, new in judged:
        if new:
            objects.take(verdict, new)
    for searched in verdicts:
        if isinstance(searched, Searched):
            objects.search(searched)
    return objects.all


def _object_of(verdict: OnObject, label: str, picture: Picture, traits: Traits) -> Candidate | None:
    """What a verdict is about, as far as that lies on the picture."""
    xyxy, outline = on_picture(verdict.xyxy, picture), verdict.patch
    if not intersection(xyxy + _SLACK, picture.frame):
        return None
    if outline:
        outline = outline.moved(-picture.origin[0], -picture.origin[1])
        if (outline.xyxy != outline.xyxy.clip(0, picture.size_wh * 2)).any():
            outline = (part := outline.cut(picture.frame)) and part.trimmed()
    own = replace(traits, final_outlines=outline is not None)
    return Candidate(
        label, xyxy.clip(0, picture.size_wh * 2), 1.0, outline, own, chance=1.0, checked_by=verdict.by, redrawn=True
    )


def _overlap(one: Candidate, other: Candidate) -> tuple[float, float, float]:
    """Their IoU, the share of the first that lies in the second, and the other way round."""
    ours, theirs = one.outline, other.outline
    if ours and theirs and not any(each.geometry is not None and not each.geometry.area for each in (ours, theirs)):
        shared, sizes = float(ours.shared(theirs)), [float(ours.area), float(theirs.area)]
    else:
        boxes = boxes_of([one, other]) + _SLACK
        shared, sizes = float(intersection(*boxes)), areas(boxes).tolist()
    return shared / max(sum(sizes) - shared, 1), shared / max(sizes[0], 1), shared / max(sizes[1], 1)


def _is_point(each: Candidate) -> bool:
    return bool(each.outline and each.outline.geometry is not None and not each.outline.geometry.length)


class _Objects:
    """The objects of one class while the verdicts are taken in turn."""

    def __init__(self, finds: Sequence[Candidate], judged: Sequence[Candidate], picture: Picture) -> None:
        self.all, self._picture = [Standing(index, each) for index, each in enumerate(finds)], picture
        # Each find and each verdict has a slot in one index, which holds the objects that have come from it.
        self._index = shapely.STRtree(shapely.box(*(boxes_of([*finds, *judged]) + _SLACK).T))
        self._slots: list[list[Standing]] = [[each] for each in self.all] + [[] for _ in judged]
        self._slot = len(finds) - 1
        self._slot_of: dict[Hashable, int] = {index: index for index in range(len(finds))}

    def _near(self, xyxy: Floats) -> list[Standing]:
        slots = np.sort(self._index.query(shapely.box(*(xyxy + _SLACK))))
        return [each for slot in slots.tolist() for each in self._slots[slot]]

    def _exactly(self, xyxy: Floats) -> Standing | None:
        """The object with this very box. One that is in play, and then the surest, comes first."""
        same = [each for each in self._near(xyxy) if iou(each.candidate.xyxy + _SLACK, xyxy + _SLACK) > _EXACT]
        return max(same, key=lambda each: (each.in_play, each.candidate.chance or 0), default=None)

    def _bring(self, new: Standing, slot: int) -> None:
        self.all.append(new)
        self._slots[slot].append(new)
        self._slot_of[new.key] = slot

    def require(self, score: float) -> None:
        """Take the finds with this score as real, and drop the rest. A second box on one object stays doubted."""
        passing = [each for each in self.all if round(each.candidate.score, 4) >= score]
        for each in self.all:
            each.in_play = False
        for each in sorted(passing, key=lambda each: -each.candidate.score):
            rivals = (other.candidate for other in self._near(each.candidate.xyxy) if other.in_play)
            if not any(_overlap(each.candidate, other)[0] > _SAME for other in rivals):
                each.change(chance=1.0)
            each.in_play = True

    def take(self, verdict: OnObject, new: Candidate) -> None:
        """Take the next verdict on an object."""
        self._slot += 1
        exact = self._exactly(new.xyxy if verdict.was is None else on_picture(verdict.was, self._picture))
        if exact and verdict.action == "drop":
            exact.in_play = False
        elif exact and verdict.action == "keep":
            exact.confirm(verdict.by)
        else:
            near = [(each, _overlap(each.candidate, new)) for each in self._near(new.xyxy) if each.in_play]
            if verdict.action == "drop":
                self._drop(near)
            elif verdict.action == "keep":
                self._keep(verdict, new, near)
            else:
                self._add(verdict, new, near, exact)

    def _drop(self, near: Sequence[tuple[Standing, tuple[float, float, float]]]) -> None:
        """Another search has cut the picture otherwise. What is the dropped thing, or only a part of it, goes."""
        for each, (same, inside, holds) in near:
            is_part = inside >= _HELD and not (each.candidate.checked_by or each.candidate.is_given)
            is_its_whole = holds >= _EXACT and each.candidate.is_given  # The verdict was on a piece of this shape.
            if same >= _SAME or is_part or (is_its_whole and same >= _CUT) or (inside and _is_point(each.candidate)):
                each.in_play = False

    def _keep(
        self, verdict: OnObject, new: Candidate, near: Sequence[tuple[Standing, tuple[float, float, float]]]
    ) -> None:
        """Confirm the find that is most like the kept thing. If none is, the thing is there all the same."""
        alike = [(overlap[0], each) for each, overlap in near if overlap[0] >= _SAME or max(overlap[1:]) >= _HELD]
        if alike:
            max(alike, key=lambda pair: pair[0])[1].confirm(verdict.by)
        else:
            self._bring(Standing(verdict, new), self._slot)

    def _add(
        self, verdict: OnObject, new: Candidate, near: Sequence[tuple[Standing, tuple[float, float, float]]],
        old: Standing | None,
    ) -> None:  # fmt: skip
        """The new object takes the place of any that is the same, or a part of it, and is cut out of a larger one."""
        same = [each for each, overlap in near if overlap[0] >= _SAME or (overlap[1] and _is_point(each.candidate))]
        old = old or next(iter(same), None)
        if old and old.candidate.is_given and verdict.action == "add":
            old.confirm(verdict.by)
            return
        for each, (_, inside, holds) in near:
            found = each.candidate
            if each is old or (found.is_given and not verdict.was):
                continue
            if each in same or inside >= (_HELD if found.redrawn or not found.outline else 1 - _LEFT):
                each.in_play = found.is_given
            elif not found.is_given and (holds >= _HELD or (inside >= _CUT and not found.redrawn)):
                self._cut(each, new)
        if old:
            old.in_play, new = False, replace(new, columns=old.candidate.columns)
        self._bring(Standing(verdict, new, succeeds=old and old.key), self._slot)

    def _cut(self, whole: Standing, taken: Candidate) -> None:
        """What is left of a find that merged several objects is a new find, which nobody has checked."""
        found = whole.candidate
        if found.outline is None:
            return
        left = found.outline.where(lambda band: ~taken.shape.within(band.xyxy)).trimmed()
        if left and not found.traits.final_outlines:
            left = max(left.parts(), key=lambda part: part.area)
        whole.in_play = False
        if left and left.area >= _LEFT * min(found.outline.area, taken.shape.area):
            chance, traits = min(found.chance or 1.0, 0.6), replace(found.traits, final_outlines=True)
            rest = replace(found, xyxy=left.xyxy, outline=left, traits=traits, chance=chance, checked_by=None)
            self._bring(Standing((whole.key, left.area), rest, succeeds=whole.key), self._slot_of[whole.key])

    def search(self, searched: Searched) -> None:
        """In a window that was searched, what was shown stands, and any other find is most likely false."""
        window = on_picture(searched.xyxy, self._picture)
        shown = on_picture(np.reshape(searched.shown, (-1, 4)), self._picture)
        for each in self._near(window):
            found, middle = each.candidate, centres(each.candidate.xyxy)
            if each.searched or not ((window[:2] <= middle) & (middle < window[2:])).all():
                continue
            each.searched = True
            if found.checked_by or found.is_given or not isinstance(each.key, int):
                continue
            was_shown = iou(shown, found.xyxy).max(initial=0) >= _SAME
            each.change(chance=max(found.chance or 0, 0.5) if was_shown else min(found.chance or 0, _OVERLOOKED))
