"""Verdicts on some objects change the chances of the finds that nobody has judged, on any image.

The detector's own chance is the starting point. A Gaussian process then learns how far off that is: for all finds
alike, which moves the bar, and for those that look like the judged ones, which ranks them anew.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
import shapely
from scipy.special import expit, logit

from deixis.arrays import Floats
from deixis.errors import InputError
from deixis.imagery.patch import Patch
from deixis.imagery.picture import Picture
from deixis.models.encoders import Encoders
from deixis.notices import warn
from deixis.objects.standing import Standing, on_picture
from deixis.objects.store import Store
from deixis.objects.synonyms import holds_for
from deixis.objects.verdicts import ImageVerdicts, OnObject
from deixis.review.looks import learned_looks, picture_of, plain_looks, squared_distances

_MOST_LESSONS, MOST_IMAGES = 400, 12  # Only the latest are used, so that a long batch does not slow down.
SUREST = 0.92  # No detector's chance is believed beyond this, either way.
_PART = 0.7  # The share of a part that lies in its whole.
_STEPS = 12
_MOST_KEPT = 50_000


@dataclass(frozen=True)
class Looked:
    """Some objects, each with the detector's chance and its looks. `learned` is None where no model is used."""

    chances: Floats
    plain: Floats
    learned: Floats | None

    @property
    def logits(self) -> Floats:
        """The chances as the process starts from them."""
        return np.asarray(logit(self.chances.clip(1 - SUREST, SUREST)))

    def only(self, rows: Sequence[int]) -> "Looked":
        """Some of them."""
        return Looked(self.chances[rows], self.plain[rows], None if self.learned is None else self.learned[rows])


def _joined(some: Sequence[Looked]) -> Looked:
    learned = [each.learned for each in some if each.learned is not None]
    return Looked(
        np.concatenate([each.chances for each in some]), np.vstack([each.plain for each in some]),
        np.vstack(learned) if learned else None,
    )  # fmt: skip


class Reweigher:
    """Keeps the looks that it has measured, so that the next verdict shows at once."""

    def __init__(self) -> None:
        self._looks: dict[object, tuple[Floats, Floats | None]] = {}

    def reweigh(
        self, label: str, objects: Sequence[Standing], store: Store, encoders: Encoders, *, learned: bool
    ) -> None:
        """Change the chances of the objects that no verdict speaks of.

        Args:
            learned: Compare DINOv2's features too, and not only colours and sizes.
        """
        settings, picture = encoders.models.config.judging, store.picture
        unjudged = [each for each in objects if each.in_play and isinstance(each.key, int)]
        unjudged = [each for each in unjudged if not each.candidate.checked_by and each.candidate.chance]
        lessons = self._lessons(label, store, encoders, learned) if unjudged else []
        if sum(len(truths) for _, truths in lessons) < settings.least_lessons:
            return
        found = [each.candidate for each in unjudged]
        ours = self._described(
            [(store.image.pixels, store.image.file, picture.origin, label, *each.xyxy) for each in found],
            [each.chance or 0 for each in found], lambda: (picture, [each.shape for each in found]), encoders, learned,
        )  # fmt: skip
        judged, truths = _joined([each for each, _ in lessons]), np.concatenate([each for _, each in lessons])
        everywhere = chain(store.verdicts, *(each.verdicts for each in store.elsewhere))
        if not any(
            isinstance(each, OnObject) and each.action == "keep" and holds_for(each, label) for each in everywhere
        ):
            # Whoever only mends what is wrong lets the other finds stand, which says as much for those.
            standing = np.flatnonzero(ours.chances >= 0.5)[:_MOST_LESSONS].tolist()
            judged, truths = _joined([judged, ours.only(standing)]), np.append(truths, np.ones(len(standing)))

        def likeness(one: Looked, other: Looked) -> Floats:
            alike = np.exp(-squared_distances(one.plain, other.plain) / 4)
            if one.learned is not None and other.learned is not None:
                alike = (alike + np.exp(-squared_distances(one.learned, other.learned))) / 2
            return np.asarray(settings.bar_spread**2 + settings.look_spread**2 * alike)

        weights = _fitted(likeness(judged, judged), judged.logits, truths)
        for each, chance in zip(unjudged, expit(ours.logits + likeness(ours, judged) @ weights).tolist(), strict=True):
            each.belief = chance
            if not each.searched:
                each.change(chance=chance)

    def _lessons(self, label: str, store: Store, encoders: Encoders, learned: bool) -> list[tuple[Looked, Floats]]:
        """The judged finds of each image, and whether each was real."""
        lessons, left = list[tuple[Looked, Floats]](), _MOST_LESSONS
        for judged in [None, *reversed(store.elsewhere)]:
            verdicts = _on_finds(store.verdicts if judged is None else judged.verdicts, label)[-left:]
            if judged is None:
                frame = store.picture.frame
                verdicts = [each for each in verdicts if _lies_in(on_picture(each.xyxy, store.picture), frame)]
            if not verdicts:
                continue
            image = store.image if judged is None else judged.image

            def look(
                judged: ImageVerdicts | None = judged, verdicts: Sequence[OnObject] = verdicts
            ) -> tuple[Picture, list[Patch]]:
                picture = store.picture if judged is None else picture_of(judged, encoders)
                return picture, [_shape(each).moved(-picture.origin[0], -picture.origin[1]) for each in verdicts]

            try:
                keys = [(image.pixels, image.file, each) for each in verdicts]
                examples = self._described(
                    keys, [0.5 if each.chance is None else each.chance for each in verdicts], look, encoders, learned
                )
            except InputError as error:
                warn("The verdicts on another image taught nothing. ", error.notice)
                continue
            lessons.append((examples, np.array([each.action != "drop" for each in verdicts], float)))
            if (left := left - len(verdicts)) == 0 or len(lessons) == MOST_IMAGES:
                break
        return lessons

    def _described(
        self, names: Sequence[object], chances: Sequence[float], look: Callable[[], tuple[Picture, list[Patch]]],
        encoders: Encoders, learned: bool,
    ) -> Looked:  # fmt: skip
        keys = [(name, learned) for name in names]
        if len(self._looks) > _MOST_KEPT:
            self._looks.clear()
        if new := [index for index, key in enumerate(keys) if key not in self._looks]:
            picture, patches = look()
            plain = plain_looks(picture, some := [patches[index] for index in new])
            deep = learned_looks(encoders, picture, some) if learned else [None] * len(new)
            self._looks |= {keys[index]: pair for index, *pair in zip(new, plain, deep, strict=True)}  # type: ignore[misc]
        plains, deeps = zip(*(self._looks[key] for key in keys), strict=True)
        return Looked(np.array(chances), np.array(plains), np.array(deeps) if learned else None)


def _on_finds(verdicts: Sequence[object], label: str) -> list[OnObject]:
    """The latest verdict on each object that a detector had found, and those that add one that it missed.

    A find that was dropped as only a part of an object that the judge drew does look like the noun, so it is left out.
    """
    said = [each for each in verdicts if isinstance(each, OnObject) and holds_for(each, label) and not each.before]
    wholes = [each for each in said if each.action in ("add", "outline")]
    index = shapely.STRtree([shapely.box(*each.xyxy) for each in wholes])

    def is_part(dropped: OnObject) -> bool:
        near = index.query(shapely.box(*dropped.xyxy)).tolist()
        return any(_shape(dropped).shared(_shape(wholes[at])) >= _PART * _shape(dropped).area for at in near)

    latest = list({each.xyxy: each for each in said if each.chance is not None or each.action == "add"}.values())[
        -_MOST_LESSONS:
    ]
    return [each for each in latest if not (each.action == "drop" and is_part(each))]


def _shape(verdict: OnObject) -> Patch:
    return verdict.patch or Patch.box(np.array(verdict.xyxy))


def _lies_in(box: Floats, frame: Floats) -> bool:
    return bool((box[:2] < frame[2:]).all() and (box[2:] > frame[:2]).all())


def _fitted(likeness: Floats, prior: Floats, truths: Floats) -> Floats:
    """The weights of the likeliest correction to the prior logits, by Newton's method."""
    weights = np.zeros(len(truths))
    for _ in range(_STEPS):
        chances = expit(prior + likeness @ weights)
        slopes = chances * (1 - chances)
        step = np.linalg.solve(np.eye(len(truths)) + slopes[:, None] * likeness, truths - chances - weights)
        weights += step / max(1.0, np.abs(likeness @ step).max() / 2)
    return weights
