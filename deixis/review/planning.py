"""Decides what to ask next: the sheet that is expected to change the largest share of the answer."""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import shapely

from deixis.arrays import Floats, Ints
from deixis.config import Judging
from deixis.geometry import areas, centres, intersection
from deixis.imagery.picture import Picture
from deixis.objects.candidate import Candidate, boxes_of
from deixis.objects.standing import Standing, on_picture
from deixis.objects.verdicts import OnObject, Searched, Verdict
from deixis.review.content import Kind

WORTH_A_LOOK = 0.3  # A find that is less likely than this is left to the search for gaps.
_LEAST_VIEW, _LARGEST_VIEW = 192, 2048  # Pixels.
_SECOND_LOOK = 0.2  # A second search of a window is expected to bring this share of what the first did.


@dataclass(frozen=True)
class Sought:
    """One noun of a query, and how much each of its objects matters to the answer.

    Attributes:
        objects: Those that are in play, by id.
        finds: What the detector found, before any verdict.
        weight: The share of the answer that depends on the noun at all.
        if_false: For each id, the share of the answer that changes if the object is not what it is taken for.
        if_misdrawn: Likewise, the share that depends on its outline.
        may_be_wrong: Its objects came from a detector, and are not the user's own word.
        region: The polygon outside which its objects do not matter, if there is one.
    """

    noun: str
    objects: Mapping[int, Standing]
    finds: Sequence[Candidate]
    verdicts: Sequence[Verdict]
    weight: float
    if_false: Mapping[int, float]
    if_misdrawn: Mapping[int, float]
    may_be_wrong: bool
    margin: Floats | None = None
    region: Any = None


@dataclass(frozen=True)
class Wish:
    """A sheet that could be asked, and its gain."""

    gain: float
    kind: Kind
    noun: str
    ids: Sequence[int] = ()
    window: Ints | None = None
    points: Floats = field(default_factory=lambda: np.empty((0, 2)))


def wishes(sought: Sought, picture: Picture, passed: Collection[object], settings: Judging) -> Iterator[Wish]:
    """The best sheet of each kind for a noun of separate objects.

    Args:
        passed: The `topic` of each thing that the judge could not tell.
    """
    if sought.may_be_wrong:
        yield _objects(sought, passed, settings)
        yield _gaps(sought, picture, passed, settings)
    yield _outlines(sought, passed, settings)


def topic(kind: Kind, noun: str, place: Floats | Ints) -> object:
    """A name for one thing that a sheet asks."""
    return kind, noun, *np.round(place).tolist()


def _best(gains: Mapping[int, float], count: int, kind: Kind, noun: str) -> Wish:
    ids = sorted((id for id in gains if gains[id] > 0), key=lambda id: -gains[id])[:count]
    return Wish(sum(gains[id] for id in ids), kind, noun, ids)


def _objects(sought: Sought, passed: Collection[object], settings: Judging) -> Wish:
    """Even the surest find is doubted a little, and more if others like it have been dropped."""
    said = [each.action for each in sought.verdicts if isinstance(each, OnObject) and (each.chance or 0) >= 0.5]
    least, gains = (said.count("drop") + 1) / (len(said) + 2) / 3, {}
    for id, each in sought.objects.items():
        found = each.candidate
        if found.checked_by or found.is_given or topic("objects", sought.noun, found.xyxy) in passed:
            continue
        chance = found.chance or 0.0
        if chance >= 0.5:
            gains[id] = max(1 - (chance if each.belief is None else each.belief), least) * sought.if_false[id]
        elif chance >= WORTH_A_LOOK:
            gains[id] = chance / 2 * sought.if_false[id]
    return _best(gains, settings.close_ups, "objects", sought.noun)


def _outlines(sought: Sought, passed: Collection[object], settings: Judging) -> Wish:
    """An outline is only asked about once the object is known to be the noun."""
    gains = {
        id: share * settings.misdrawn_share
        for id, share in sought.if_misdrawn.items()
        if (each := sought.objects[id]).candidate.checked_by or not sought.may_be_wrong
        if not (each.candidate.is_given or (isinstance(each.key, OnObject) and each.key.action == "outline"))
        if topic("outlines", sought.noun, each.candidate.xyxy) not in passed
    }
    return _best(gains, settings.outline_rows, "outlines", sought.noun)


def grid_of(size_wh: tuple[int, int], side: float) -> Ints:
    """Equal windows that cover a picture without overlap, each about so long a side or less."""
    xs, ys = (np.linspace(0, length, max(math.ceil(length / side - 0.2), 1) + 1).round() for length in size_wh)
    left, top = np.meshgrid(xs[:-1], ys[:-1])
    right, bottom = np.meshgrid(xs[1:], ys[1:])
    return np.stack([left, top, right, bottom], axis=-1).reshape(-1, 4).astype(int)


def counts_in(windows: Ints, points: Floats, weights: Floats | None = None) -> Floats:
    """How many points, or how much of their weight, lies in each window of a `grid_of`."""
    edges = [np.unique(windows[:, [axis, axis + 2]]) for axis in (1, 0)]
    return np.asarray(np.histogram2d(points[:, 1], points[:, 0], edges, weights=weights)[0].ravel())


def widest_view(boxes: Floats, settings: Judging) -> float:
    """The side of the largest window in which objects like these can still be made out."""
    typical = np.median(np.sqrt(areas(boxes))) if len(boxes) else _LARGEST_VIEW
    return float(np.clip(typical * settings.view_objects, _LEAST_VIEW, _LARGEST_VIEW))


def _windows(sought: Sought, picture: Picture, settings: Judging) -> Ints:
    """They depend on the finds alone, so that they stay the same while the verdicts come in."""
    best = max((each.score for each in sought.finds), default=0)
    boxes = boxes_of([each for each in sought.finds if each.score >= best / 2])
    side = widest_view(boxes, settings)
    while counts_in(windows := grid_of(picture.size_wh, side), centres(boxes)).max() > settings.view_finds:
        if (side := side / 1.2) < _LEAST_VIEW:
            break
    return windows


def _gaps(sought: Sought, picture: Picture, passed: Collection[object], settings: Judging) -> Wish:
    """Missed objects are expected where others were found, where the detector saw signs, and a little everywhere."""
    windows = _windows(sought, picture, settings)
    clues = [areas(windows * 1.0), counts_in(windows, centres(boxes_of(sought.finds)))]
    if sought.margin is not None:
        cells = (np.indices(sought.margin.shape)[::-1].reshape(2, -1).T + 0.5) / sought.margin.shape[::-1]
        clues.append(counts_in(windows, cells * picture.size_wh, np.maximum(sought.margin.ravel() + 0.5, 0) ** 2))
    matters = (
        np.ones(len(windows)) if sought.region is None else shapely.intersects(sought.region, shapely.box(*windows.T))
    )
    shares = np.mean([each * matters / max((each * matters).sum(), 1e-9) for each in clues if each.any()], axis=0)
    searches = [each for each in sought.verdicts if isinstance(each, Searched)]
    turns = [each.turn for each in sought.verdicts if isinstance(each, OnObject) and each.action == "add"]
    added, shown = sum(map(turns.count, {each.turn for each in searches})), sum(len(each.shown) for each in searches)
    missed = (added + 5 * settings.missed_share) / (added + shown + 5)
    gains = sought.weight * missed * shares * _left_to_search(windows, sought.verdicts, picture)
    for index in np.argsort(-gains, kind="stable").tolist():
        if topic("gaps", sought.noun, windows[index]) not in passed:
            return Wish(float(gains[index]), "gaps", sought.noun, window=windows[index])
    return Wish(0.0, "gaps", sought.noun)


def _left_to_search(windows: Ints, verdicts: Sequence[Verdict], picture: Picture) -> Floats:
    """1 for a window that nobody has searched. One that has changed since its one search is worth a second look."""
    times, last = np.zeros(len(windows)), np.zeros(len(windows))
    for each in verdicts:
        if isinstance(each, Searched):
            share = intersection(windows * 1.0, on_picture(each.xyxy, picture)) / areas(windows * 1.0)
            times, last = times + share, np.where(share > 0.5, each.turn, last)
    changed = np.zeros(len(windows), bool)
    for each in verdicts:
        if isinstance(each, OnObject) and (
            each.action == "add" or (each.action == "drop" and (each.chance or 0) >= 0.5)
        ):
            changed |= (intersection(windows * 1.0, on_picture(each.xyxy, picture)) > 0) & (each.turn >= last)
    return np.where(times < 0.9, 1 - times, _SECOND_LOOK * (changed & (times < 1.5)))


def all_searched(verdicts: Sequence[Verdict], picture: Picture, region: Any = None) -> bool:
    """Whether a judge has searched the whole picture, or all of it that matters."""
    windows = [on_picture(each.xyxy, picture) for each in verdicts if isinstance(each, Searched)]
    if not windows:
        return False
    wanted = shapely.box(*picture.frame) if region is None else shapely.box(*picture.frame).intersection(region)
    return bool(wanted.difference(shapely.union_all(shapely.box(*np.array(windows).T))).area < 1)
