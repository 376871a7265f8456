"""Brings the store's objects into a query, searching for those that it lacks, and keeps them in step with verdicts."""

from collections.abc import Hashable, Mapping, Sequence
from typing import get_args

import cv2
import numpy as np
import shapely

from deixis import notices
from deixis.agent.finding.class_objects import ClassObjects
from deixis.agent.results.explaining import packed
from deixis.detectors.protocol import BaseDetector, Effort, Route, Router
from deixis.imagery.shape import geometry_of
from deixis.models.encoders import Encoders
from deixis.notices import warn
from deixis.objects.candidate import Candidate, listed
from deixis.objects.pool import Pool
from deixis.objects.store import Finds, Store
from deixis.objects.verdicts import OnObject, OnPoint
from deixis.review.teaching.teacher import Teacher
from deixis.trace import steps
from deixis.trace.recorder import Recorder
from deixis.trace.wording import counted
from deixis.vocabulary.labels import Match

_EFFORTS = get_args(Effort)
_MAP_CELLS = 192  # The trace keeps at most this many cells across a relevance map.


class Finder:
    """Every change to the pool goes through here, and leaves a step in the trace.

    Attributes:
        warnings: Those that the searches have raised.
    """

    def __init__(
        self, router: Router, store: Store, pool: Pool, recorder: Recorder, encoders: Encoders, teacher: Teacher
    ) -> None:
        self.router, self._store, self._pool, self._recorder = router, store, pool, recorder
        self._encoders, self._teacher, self._picture = encoders, teacher, store.picture
        self._routes: dict[str, Route] = {}
        self.classes: dict[str, ClassObjects] = {}
        self.warnings: list[str] = []

    @property
    def routes(self) -> Mapping[str, Route]:
        """The route of each noun that has been searched for."""
        return self._routes

    def named(self, noun: str) -> list[int]:
        """The candidates in play that a noun names."""
        labels = self._routes[noun].match.labels if noun in self._routes else {}
        return [id for id in sorted(self._pool.active) if self._pool[id].label in labels]

    def classes_of(self, noun: str) -> list[ClassObjects]:
        """The classes that a noun names, the best match first."""
        labels = self._routes[noun].match.labels if noun in self._routes else {}
        return [self.classes[label] for label in sorted(labels, key=lambda label: -labels[label])]

    def is_complete(self, noun: str) -> bool:
        """Whether none of a noun can have been missed: its objects are the user's, or a judge has searched for it."""
        if noun not in self._routes or self._routes[noun].detector.traits.complete:
            return noun in self._routes
        classes = self.classes_of(noun)
        return bool(classes) and all(each.is_searched for each in classes)

    def detect(self, noun: str, effort: Effort) -> list[int]:
        """Search for those of a noun's labels that have not had this much effort, and return its candidates."""
        if first := noun not in self._routes:
            with notices.collecting([]) as told, notices.unlogged():
                self._routes[noun] = route = self.router.route(noun, self._picture)
            self._warn([*told, *filter(None, [route.match.guess])])
        detector, match = self._routes[noun].detector, self._routes[noun].match
        labels = [label for label in match.labels if self._needs(label, effort)]
        if labels or first:
            finds, active = self._finds(detector, labels, effort), self._pool.active
            earlier = [
                id
                for label in labels
                if label in self.classes
                for id in self.classes[label].ids.values()
                if id in active
            ]
            step = steps.Detect(
                noun=noun, detector=detector.name, labels=match.labels, effort=effort, replaces=earlier,
                exact=detector.traits.final_outlines, candidates=[],
            )  # fmt: skip
            step.heat = self._relevance(detector, labels) if self._recorder.pictured else None
            found = sorted(
                ((label, index) for label in labels for index in range(len(finds[label].candidates))),
                key=lambda pair: finds[pair[0]].order[pair[1]],
            )
            ids = self._enter([finds[label].candidates[index] for label, index in found], step)
            for label in labels:
                own: dict[Hashable, int] = {
                    index: id for (name, index), id in zip(found, ids, strict=True) if name == label
                }
                self.classes[label] = ClassObjects(
                    label, detector, effort, finds[label], self._store, self._encoders, own
                )
            if first and not match.labels and any(isinstance(each, OnObject) for each in self._store.on(noun)):
                self.label_for(noun)
            self.honour()
        return self.named(noun)

    def _needs(self, label: str, effort: Effort) -> bool:
        if (known := self.classes.get(label)) is None:
            return True
        done = known.detector.traits.complete or known.finds.final
        return not done and _EFFORTS.index(effort) > _EFFORTS.index(known.effort)

    def _warn(self, told: Sequence[str]) -> None:
        self.warnings += told
        for notice in told:
            warn(notice)

    def _finds(self, detector: BaseDetector, labels: Sequence[str], effort: Effort) -> dict[str, Finds]:
        """The user's own objects are read anew for each query, and what a model found is taken from the store."""
        kept, models = self._store.finds, self._encoders.models.meter.models
        finds = {label: kept[key] for label in labels if (key := (detector.name, label, effort)) in kept}
        if new := [label for label in labels if label not in finds]:
            with notices.collecting([]) as told, notices.unlogged():
                found = listed(self.router.detect(detector, self._picture, new, effort), detector.traits)
            for label in new:
                order = [index for index, each in enumerate(found) if each.label == label]
                finds[label] = Finds([found[index] for index in order], order, told, dict(models))
                if not detector.traits.complete:
                    kept[detector.name, label, effort] = finds[label]
        for each in finds.values():
            models.update(each.models | models)
            self._warn(each.warnings)
        return finds

    def _relevance(self, detector: BaseDetector, labels: Sequence[str]) -> steps.PackedGrid | None:
        """Where a detector saw any of some labels, if it can say."""
        maps = [each for label in labels if (each := detector.relevance(self._picture, label)) is not None]
        if not maps:
            return None
        size = np.ceil(np.multiply(maps[0].shape[::-1], min(1, _MAP_CELLS / max(maps[0].shape)))).astype(int).tolist()
        reduced = [cv2.resize(each.astype(np.float32), size, interpolation=cv2.INTER_AREA) for each in maps]
        return steps.PackedGrid(columns=size[0], cells=packed(np.max(reduced, axis=0)))

    def add(
        self, found: Sequence[Candidate], noun: str, by: str, replaces: Sequence[int] = (), *, in_play: bool = True
    ) -> list[int]:
        """Add candidates that belong to this query alone: a box that the VLM drew, or pieces cut from others."""
        step = steps.Detect(
            noun=noun, detector=by, labels={each.label: 1.0 for each in found}, effort="normal",
            replaces=list(replaces), exact=by == steps.CUT, candidates=[],
        )  # fmt: skip
        return self._enter(found, step, in_play)

    def label_for(self, noun: str) -> str:
        """The label under which a noun's object is added. The noun must have been searched for."""
        route = self._routes[noun]
        if not route.match.labels:  # The detector has no such class, so it must never be asked for this one.
            self._routes[noun] = Route(route.detector, Match({noun: 1.0}))
            nothing = ClassObjects(
                noun, route.detector, "normal", Finds([], [], final=True), self._store, self._encoders, {}
            )
            self.classes.setdefault(noun, nothing)
        return self.classes_of(noun)[0].label

    def _enter(self, found: Sequence[Candidate], step: steps.Detect, in_play: bool = True) -> list[int]:
        ids = self._pool.add(found, step.replaces, in_play=in_play)
        step.candidates = self._recorded(ids)
        self._recorder.add(step)
        return ids

    def honour(self, step: steps.Correction | None = None) -> None:
        """Bring the pool in step with the store's verdicts.

        Args:
            step: Says what has just happened. Without it, the verdicts are those of earlier queries.
        """
        before, chances = self._pool.active, dict(self._pool.fixed_chances)
        changed = [each for each in self.classes.values() if self._restate(each)]
        if step is None and changed:
            count = len({verdict for each in changed for verdict in each.honoured})
            told = f"honoured {counted(count, 'earlier verdict')}" if count else "learned from verdicts on other images"
            step = (
                steps.Correction(action="recall", change=told) if count or chances != self._pool.fixed_chances else None
            )
        if step:
            step.replaces, step.candidates = (
                sorted(before - self._pool.active),
                self._recorded(sorted(self._pool.active - before)),
            )
            self._recorder.add(step)

    def _restate(self, searched: ClassObjects) -> bool:
        verdicts, pool = self._store.on(searched.label), self._pool
        if verdicts == list(searched.honoured) and (searched.taught or not self._store.elsewhere):
            return False
        before, objects = searched.objects, searched.stand(verdicts, self._teacher)
        for each in objects:
            if each.in_play and each.key not in searched.ids:
                (searched.ids[each.key],) = pool.add([each.candidate])
        now = {searched.ids[each.key]: each for each in objects if each.in_play}
        pool.reject(before.keys() - now.keys())
        successors = {each.key: each.succeeds for each in objects}
        for id, each in now.items():
            pool.restate(id, each.candidate)
            old = each.succeeds
            while old is not None and old not in searched.ids:
                old = successors.get(old)
            if old is not None:
                pool.succeed(searched.ids[old], id)
        searched.honoured, searched.taught, searched.objects = verdicts, True, now
        self._review_warnings(searched)
        return True

    def _review_warnings(self, searched: ClassObjects) -> None:
        """A detector's doubts about its finds no longer hold once a judge has checked them all."""
        if searched.detector.traits.complete:
            return
        likely = [each.candidate for each in searched.objects.values() if (each.candidate.chance or 0) >= 0.5]
        by_points = any(isinstance(each, OnPoint) for each in searched.honoured)
        settled = by_points or (searched.honoured and all(each.checked_by for each in likely))
        told, doubts = self._recorder.warnings, searched.finds.warnings
        told[:] = [each for each in told if each not in doubts] + ([] if settled else list(doubts))

    def _recorded(self, ids: Sequence[int]) -> list[steps.RecordedCandidate]:
        """A shape that a person gave, or that a judge chose, is kept in the trace for its page."""
        recorded = []
        for id, xyxy in zip(ids, self._pool.boxes(ids).round(1).tolist(), strict=True):
            found = self._pool[id]
            geometry = found.outline and (geometry_of(found.outline) if found.redrawn else found.outline.geometry)
            recorded.append(
                steps.RecordedCandidate(
                    id=id, label=found.label, xyxy=xyxy, score=round(found.score, 4),
                    shape=None if geometry is None else shapely.to_wkt(geometry, 4),
                    kept=geometry is not None and found.traits.final_outlines,
                )
            )  # fmt: skip
        return recorded
