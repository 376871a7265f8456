"""Looks for more objects like those that a judge has added, on any image.

`reweighing` can only weigh what the detector has listed. Here the verdicts teach a map of the objects' middles, and
each peak where nothing stands is outlined as a guess. The map weighs the listed finds too.

Only a window that a judge has searched shows what is no object. So the map is trusted by the number of objects in such
windows. Without any, a guess stays doubtful, and is not counted until a judge keeps it.
"""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import shapely
from scipy.special import expit, logit

from deixis.arrays import Floats, Ints, Mask
from deixis.detectors.instances import proposals
from deixis.detectors.protocol import Traits
from deixis.errors import InputError
from deixis.geometry import areas, centres, iou, nearest, sides
from deixis.imagery.patch import Patch
from deixis.imagery.picture import Picture
from deixis.models.encoders import Encoders
from deixis.objects.candidate import Candidate, boxes_of
from deixis.objects.standing import Standing, on_picture, standings
from deixis.objects.store import Store
from deixis.objects.synonyms import holds_for
from deixis.objects.verdicts import ImageVerdicts, OnObject, Searched, Verdict
from deixis.review import looks
from deixis.review.planning import WORTH_A_LOOK
from deixis.review.teaching.middles import Lesson, MiddleMap, distances, places_of, weights_from
from deixis.review.teaching.reweighing import MOST_IMAGES, SUREST
from deixis.tools.segment import on_data

_MOST_VIEWS = 16  # Of a larger scene, only the views nearest to the judged objects are searched.
_SAM_OBJECTS, _LEAST_SAM_STEP = 12, 192  # SAM outlines the guesses in squares this many objects, and pixels, wide.
_MOST_KEPT = 20_000


class _Taught(NamedTuple):
    """What one image teaches, its objects' boxes, and how many of them lie in searched windows."""

    lessons: list[Lesson]
    boxes: Floats
    searched: int


class Scout:
    """Keeps what other images have taught, and the outlines that it has drawn, so that a verdict shows at once."""

    def __init__(self) -> None:
        self._kept: dict[object, _Taught] = {}
        self._outlines: dict[object, Patch] = {}

    def guesses(
        self, label: str, objects: Sequence[Standing], store: Store, encoders: Encoders, traits: Traits
    ) -> list[Standing]:
        """The objects that are guessed beside these, whose own chances may change too."""
        settings, picture, own = encoders.models.config.judging, store.picture, store.on(label)
        others = [(each, _on(each, label)) for each in store.elsewhere]
        others = [(each, said) for each, said in others if said][-MOST_IMAGES:]
        everywhere = [*own, *(verdict for _, said in others for verdict in said)]
        added = sum(isinstance(each, OnObject) and each.action == "add" for each in everywhere)
        if added < settings.least_lessons or not len(views := _views(picture, own, encoders)):
            return []
        for each in objects:
            if isinstance(each.key, OnObject) and each.succeeds is None:
                each.succeeds = _key(on_picture(each.key.was or each.key.xyxy, picture))
        shown = _shown_guesses(label, objects, own, picture, traits)
        likely = boxes_of([each.candidate for each in (*objects, *shown) if _is_likely(each)])
        taught = [self._lessons_of(judged, said, label, encoders) for judged, said in others]
        lessons = [lesson for each in taught for lesson in each.lessons]
        if not len(usual := likely if len(likely) else np.vstack([likely, *(each.boxes for each in taught)])):
            return shown
        lessons += _lessons(picture, views, likely, own, encoders, settings.unjudged_trust)
        if (weights := weights_from(lessons)) is None:
            return shown
        maps = [MiddleMap(looks.features_in(encoders, picture, view), weights) for view in views]
        searched = _in_searched(centres(likely), own, picture) + sum(each.searched for each in taught)
        trust = searched / (searched + settings.searched_objects)
        _weigh(objects, views, maps, trust * settings.middle_slope, settings.middle_bar)
        peaks = _free_peaks(views, maps, [*objects, *shown], own, picture, _size(usual), settings.guess_bar)
        for place, value in peaks:
            chance = min(float(expit(settings.middle_slope * (value - settings.guess_bar))), SUREST) * (1 + trust) / 2
            if chance < WORTH_A_LOOK:
                break
            outline = self._outline(store, place, usual, encoders)
            found = Candidate(label, outline.xyxy, chance, outline, replace(traits, final_outlines=True), 0.0)
            shown.append(Standing(_key(outline.xyxy), replace(found, chance=chance)))
        return list({each.key: each for each in shown}.values())

    def _lessons_of(self, judged: ImageVerdicts, said: Sequence[Verdict], label: str, encoders: Encoders) -> _Taught:
        """What another image teaches. `Reweigher` warns of one that cannot be read."""
        if (key := (judged.image.pixels, judged.image.file, label, *said)) not in self._kept:
            if len(self._kept) > 2 * MOST_IMAGES:
                self._kept.clear()
            self._kept[key] = _Taught([], np.empty((0, 4)), 0)
            with suppress(InputError):
                picture = looks.picture_of(judged, encoders)
                shown = _shown(said, picture)
                finds = [Candidate(label, box, 1.0, None, Traits(), chance=1.0) for box in shown]
                objects = standings(label, finds, said, picture, Traits())
                boxes = boxes_of([each.candidate for each in objects if _is_likely(each)])
                lessons = _lessons(picture, _views(picture, said, encoders), boxes, said, encoders, 0)
                self._kept[key] = _Taught(lessons, boxes, _in_searched(centres(boxes), said, picture))
        return self._kept[key]

    def _outline(self, store: Store, place: Floats, usual: Floats, encoders: Encoders) -> Patch:
        """The one of SAM's masks at a place that is nearest to the usual size. Failing that, a square."""
        picture, size = store.picture, _rounded(_size(usual))
        reach = _rounded(float(np.median(sides(usual).max(axis=1)))) * 0.6
        if (key := (store.image.pixels, store.image.file, picture.origin, *place, size, reach)) not in self._outlines:
            if len(self._outlines) > _MOST_KEPT:
                self._outlines.clear()
            square = Patch.box(_square(place, size / 2).clip(0, picture.size_wh * 2))
            drawn = list[proposals.Proposal]()
            if encoders.models.config.outlines:
                step = max(_SAM_OBJECTS * size, _LEAST_SAM_STEP)
                view = picture.window(np.tile((place // step + 0.5) * step, 2), 1, step * 4 / 3)
                drawn = proposals.prompt(encoders.segmenter(), encoders.encoding(picture, view), view, place[None])
            pieces = filter(None, (_no_longer(each.patch, place, reach) for each in drawn))
            best = max(pieces, key=lambda each: float(iou(each.xyxy, square.xyxy)), default=square)
            self._outlines[key] = on_data(best, picture)
        return self._outlines[key]


def _square(middle: Floats, reach: float) -> Floats:
    return np.concatenate([middle - reach, middle + reach]).round()


def _no_longer(patch: Patch, place: Floats, reach: float) -> Patch | None:
    """A mask, or its part around a place if it is a clump."""
    if max(patch.width, patch.height) <= 2 * reach:
        return patch
    return (part := patch.cut(_square(place, reach))) and part.trimmed()


def _on(judged: ImageVerdicts, label: str) -> list[Verdict]:
    return [each for each in judged.verdicts if holds_for(each, label) and not each.before]


def _key(xyxy: Floats) -> object:
    return "guess", *xyxy.tolist()


def _is_likely(each: Standing) -> bool:
    return each.in_play and (each.candidate.chance or 0) >= 0.5


def _size(boxes: Floats) -> float:
    return float(np.median(np.sqrt(areas(boxes))))


def _rounded(size: float) -> float:
    """To steps of a fifth, so that one more verdict seldom changes SAM's views or a guess's outline."""
    return float(2 ** (round(4 * math.log2(size)) / 4))


def _boxes(verdicts: Sequence[Verdict], kind: type[OnObject | Searched], picture: Picture) -> Floats:
    return on_picture(np.reshape([each.xyxy for each in verdicts if isinstance(each, kind)], (-1, 4)), picture)


def _shown(verdicts: Sequence[Verdict], picture: Picture) -> Floats:
    boxes = dict.fromkeys(box for each in verdicts if isinstance(each, Searched) for box in each.shown)
    return on_picture(np.reshape(list(boxes), (-1, 4)), picture)


def _within(places: Floats, boxes: Floats) -> Mask:
    inside = np.zeros(len(places), bool)
    inside[shapely.STRtree(shapely.box(*boxes.T)).query(shapely.points(places))[0]] = True
    return inside


def _in_searched(places: Floats, verdicts: Sequence[Verdict], picture: Picture) -> int:
    return int(_within(places, _boxes(verdicts, Searched, picture)).sum())


def _views(picture: Picture, verdicts: Sequence[Verdict], encoders: Encoders) -> Ints:
    views = looks.views_of(picture, encoders)
    if len(views) <= _MOST_VIEWS:
        return views
    away = distances(centres(views * 1.0), centres(_boxes(verdicts, OnObject, picture)))
    return views[np.sort(np.argsort(away, kind="stable")[: _MOST_VIEWS if np.isfinite(away).any() else 0])]


def _lessons(
    picture: Picture, views: Ints, objects: Floats, verdicts: Sequence[Verdict], encoders: Encoders, unjudged: float
) -> list[Lesson]:
    """A cell is trusted if it lies in a searched window or on a judged object, and otherwise by `unjudged`."""
    lessons, judged = [], np.vstack([_boxes(verdicts, kind, picture) for kind in (OnObject, Searched)])
    for view in views if len(objects) else ():
        grid = looks.features_in(encoders, picture, view)
        reach = np.concatenate([-grid.cell, grid.cell]) / 2
        trust = np.where(_within(places_of(grid), judged + reach), 1.0, unjudged)
        lessons.append(Lesson.of(grid, centres(objects), _size(objects), trust))
    return lessons


def _shown_guesses(
    label: str, objects: Sequence[Standing], verdicts: Sequence[Verdict], picture: Picture, traits: Traits
) -> list[Standing]:
    """A guess that stood on a sheet of gaps was not boxed for that very reason. So it stays when the map changes."""
    listed = {_key(each.candidate.xyxy) for each in objects}
    boxes = [box for box in _shown(verdicts, picture) if _key(box) not in listed and iou(box, picture.frame)]
    standing = boxes_of([each.candidate for each in objects if _is_likely(each)])
    finds = [Candidate(label, box, 0.5, None, traits, 0.0, chance=0.5) for box in boxes]
    finds = [each for each in finds if iou(standing, each.xyxy).max(initial=0) < 0.5]
    left = standings(label, finds, verdicts, picture, traits)[: len(finds)]
    left = [each for each in left if each.in_play and not each.candidate.checked_by]
    return [replace(each, key=_key(each.candidate.xyxy)) for each in left]


def _by_view(places: Floats, views: Ints) -> Iterator[tuple[int, Ints]]:
    """Each view with the places that lie in it, and nearer to its middle than to that of another."""
    homes = nearest(places, centres(views * 1.0), 1)[:, 0] if len(places) else np.empty(0, int)
    for index, view in enumerate(views):
        yield index, np.flatnonzero((homes == index) & ((view[:2] <= places) & (places < view[2:])).all(axis=1))


def _weigh(objects: Sequence[Standing], views: Ints, maps: Sequence[MiddleMap], slope: float, bar: float) -> None:
    unjudged = [each for each in objects if slope and each.in_play and not (each.searched or each.candidate.checked_by)]
    places = centres(boxes_of([each.candidate for each in unjudged]))
    for index, members in _by_view(places, views):
        for member, value in zip(members.tolist(), maps[index].at(places[members]).tolist(), strict=True):
            each = unjudged[member]
            before = logit(np.clip(each.candidate.chance or 0, 1 - SUREST, SUREST))
            each.belief = float(expit(before + slope * (value - bar)))
            each.change(chance=each.belief)


def _free_peaks(
    views: Ints, maps: Sequence[MiddleMap], objects: Sequence[Standing], verdicts: Sequence[Verdict], picture: Picture,
    size: float, least: float,
) -> list[tuple[Floats, float]]:  # fmt: skip
    """The peaks that stand clear of the objects, of each other and of all that was judged, highest first."""
    likely = boxes_of([each.candidate for each in objects if _is_likely(each)])
    taken = np.vstack([likely, *(_boxes(verdicts, kind, picture) for kind in (OnObject, Searched))])
    peaks: list[tuple[Floats, float]] = []
    for index, each in enumerate(maps):
        places = each.peaks(least)
        places = places[dict(_by_view(places, views))[index]]
        places = places[~_within(places, taken) & (distances(places, centres(likely)) > size)]
        peaks += zip(places, each.at(places).tolist(), strict=True)
    free: list[tuple[Floats, float]] = []
    for place, value in sorted(peaks, key=lambda peak: -peak[1]):
        valid = picture.valid_in(np.concatenate([np.floor(place), np.floor(place) + 1]).astype(int))
        if (valid is None or valid.all()) and all(math.dist(place, other) > size for other, _ in free):
            free.append((place, value))
    return free
