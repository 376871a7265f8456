"""Fills a query's pool, and remembers which nouns have been searched for and how hard."""

from collections.abc import Mapping, Sequence
from typing import get_args

import cv2
import numpy as np
import shapely

from deixis.agent.explaining import packed
from deixis.agent.pool import Candidate, Pool, listed
from deixis.detectors.protocol import Detector, Effort, Route, Router
from deixis.imagery.picture import Picture
from deixis.imagery.shape import geometry_of
from deixis.notices import warn
from deixis.trace import steps
from deixis.trace.recorder import Recorder
from deixis.vocabulary.labels import Match

_EFFORTS = get_args(Effort)
_HEAT_CELLS = 192  # The trace keeps at most this many cells across a heat map.


class Finder:
    """Every addition to the pool goes through here, and leaves a step in the trace."""

    def __init__(self, router: Router, picture: Picture, pool: Pool, recorder: Recorder) -> None:
        self.router, self._picture, self._pool, self._recorder = router, picture, pool, recorder
        self.exhausted: set[str] = set()  # The labels that are searched for once, and never harder.
        self.warnings: dict[str, list[str]] = {}  # Those that the search for each noun has raised.
        self._routes: dict[str, Route] = {}
        self._searched: dict[str, tuple[Effort, list[int]]] = {}

    @property
    def routes(self) -> Mapping[str, Route]:
        """The route of each noun that has been searched for."""
        return self._routes

    def named(self, noun: str) -> list[int]:
        """The candidates in play that a noun names."""
        labels = self._routes[noun].match.labels if noun in self._routes else {}
        return [id for id in sorted(self._pool.active) if self._pool[id].label in labels]

    def detect(self, noun: str, effort: Effort) -> list[int]:
        """Search for those of a noun's labels that have not had this much effort, and return its candidates."""
        first, warned = noun not in self._routes, len(self._recorder.warnings)
        if first:
            self._routes[noun] = self.router.route(noun, self._picture)
            if guess := self._routes[noun].match.guess:
                warn(guess)
        detector, match = self._routes[noun].detector, self._routes[noun].match
        again = [
            label
            for label, (tried, _) in self._searched.items()
            if not (detector.traits.complete or label in self.exhausted)
            and _EFFORTS.index(effort) > _EFFORTS.index(tried)
        ]
        labels = [label for label in match.labels if label not in self._searched or label in again]
        if labels or first:
            found = (
                listed(self.router.detect(detector, self._picture, labels, effort), detector.traits) if labels else []
            )
            earlier = [id for label in labels if label in self._searched for id in self._searched[label][1]]
            step = steps.Detect(
                noun=noun, detector=detector.name, labels=match.labels, effort=effort, replaces=earlier,
                exact=detector.traits.final_outlines, candidates=[],
            )  # fmt: skip
            step.heat = self._heat(detector, labels) if self._recorder.pictured else None
            ids = self.enter(found, step)
            self._searched |= {label: (effort, [id for id in ids if self._pool[id].label == label]) for label in labels}
            self.warnings.setdefault(noun, []).extend(self._recorder.warnings[warned:])
        return self.named(noun)

    def found_as(self, label: str) -> list[int]:
        """The ids from the latest search for a label, whether or not they are still in play."""
        return self._searched[label][1] if label in self._searched else []

    def _heat(self, detector: Detector, labels: Sequence[str]) -> steps.Grid | None:
        """Where a detector saw any of some labels, if it can say."""
        maps = [heat for label in labels if (heat := detector.heat(self._picture, label)) is not None]
        if not maps:
            return None
        size = np.ceil(np.multiply(maps[0].shape[::-1], min(1, _HEAT_CELLS / max(maps[0].shape)))).astype(int).tolist()
        heat = np.max(
            [cv2.resize(each.astype(np.float32), size, interpolation=cv2.INTER_AREA) for each in maps], axis=0
        )
        return steps.Grid(columns=size[0], cells=packed(heat))

    def add(
        self, found: Sequence[Candidate], noun: str, by: str, replaces: Sequence[int] = (), *, in_play: bool = True
    ) -> list[int]:
        """Add candidates that no detector found: a box that the VLM drew, or pieces cut from others."""
        step = steps.Detect(
            noun=noun, detector=by, labels={each.label: 1.0 for each in found}, effort="normal",
            replaces=list(replaces), exact=by == steps.CUT, candidates=[],
        )  # fmt: skip
        return self.enter(found, step, in_play)

    def label_for(self, noun: str) -> str:
        """The label under which a noun's object is added by hand. The noun is searched for first."""
        self.detect(noun, "normal")
        route = self._routes[noun]
        if not route.match.labels:  # The detector has no such class, so it must never be asked for this one.
            self._routes[noun] = route = Route(route.detector, Match({noun: 1.0}))
            self._searched.setdefault(noun, (_EFFORTS[-1], []))
        return max(route.match.labels, key=route.match.labels.__getitem__)

    def enter(
        self, found: Sequence[Candidate], step: steps.Detect | steps.Correction, in_play: bool = True
    ) -> list[int]:
        """Put candidates in the pool, and record the step that brought them."""
        if by_hand := isinstance(step, steps.Correction):  # It is in play even where a rejected one lies.
            self._pool.add([], step.replaces)
        ids = self._pool.add(found, () if by_hand else step.replaces, in_play=in_play)
        boxes = self._pool.boxes(ids).round(1).tolist()
        step.candidates = [_recorded(*each, by_hand) for each in zip(ids, found, boxes, strict=True)]
        self._recorder.add(step)
        return ids


def _recorded(id: int, candidate: Candidate, xyxy: list[float], by_hand: bool) -> steps.Candidate:
    """A shape that a person gave or drew is kept, so that a replay does not draw it again."""
    geometry = candidate.outline and (geometry_of(candidate.outline) if by_hand else candidate.outline.geometry)
    return steps.Candidate(
        id=id, label=candidate.label, xyxy=xyxy, score=round(candidate.score, 4),
        shape=None if geometry is None else shapely.to_wkt(geometry, 4),
        kept=geometry is not None and candidate.traits.final_outlines,
    )  # fmt: skip
