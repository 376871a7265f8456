"""What the models found for a query, kept so that it can be edited and corrected without asking them again.

The user's own boxes, layers and land cover are not kept, since reading them again gives the same.
"""

import base64
import zlib
from collections.abc import Sequence
from dataclasses import asdict

import numpy as np
import supervision as sv
from pydantic import BaseModel

from deixis.agent.corrections import Named
from deixis.agent.plan import Outcome
from deixis.agent.pool import Candidate
from deixis.agent.session import Session
from deixis.arrays import Floats
from deixis.detectors import candidates
from deixis.detectors.protocol import Detector, Effort, Route, Router, Traits
from deixis.imagery.labels.boxes import Four
from deixis.imagery.patch import Patch
from deixis.imagery.picture import Picture
from deixis.notices import warn
from deixis.program.text import show
from deixis.trace import steps
from deixis.trace.stored import FORMAT_VERSION, Trace
from deixis.vocabulary.labels import Match


class _Mask(BaseModel):
    box: tuple[int, int, int, int]  # x, y, width, height
    bits: str

    @classmethod
    def of(cls, patch: Patch) -> "_Mask":
        bits = base64.b64encode(zlib.compress(np.packbits(patch.mask).tobytes(), 1)).decode()
        return cls(box=(patch.x, patch.y, patch.width, patch.height), bits=bits)

    def patch(self) -> Patch:
        x, y, width, height = self.box
        bits = np.unpackbits(
            np.frombuffer(zlib.decompress(base64.b64decode(self.bits)), np.uint8), count=width * height
        )
        return Patch(x, y, bits.reshape(height, width).astype(bool))


class _Find(BaseModel):
    xyxy: Four
    score: float
    soundness: float = 1.0
    outline: _Mask | None = None

    @classmethod
    def of(cls, found: Candidate) -> "_Find":
        outline = found.outline and _Mask.of(found.outline)
        return cls(xyxy=found.xyxy.tolist(), score=found.score, soundness=found.soundness, outline=outline)


class _Search(BaseModel):
    """How one noun was searched for. Without `traits`, its finds are not kept and it is routed anew."""

    detector: str
    labels: dict[str, float]
    ignored: tuple[str, ...] = ()
    traits: dict[str, bool] | None = None
    warnings: list[str] = []
    heat: steps.Grid | None = None


class Findings(BaseModel):
    """The candidates of every noun that a query and its edits have searched for.

    Attributes:
        program: What a language model made of the phrase, and `by` its name. The grammar's reading is not kept.
        rejected: The candidates that failed a second look.
        preferred: Those that a model chose in place of the program's own choice.
        masks: The outlines that SAM has drawn, under the outliner's keys.
    """

    format_version: int = FORMAT_VERSION
    searches: dict[str, _Search] = {}
    finds: dict[str, list[_Find]] = {}
    program: str | None = None
    by: str = "user"
    rejected: list[Named] = []
    preferred: list[Named] = []
    masks: dict[str, _Mask] = {}

    @classmethod
    def of_trace(cls, trace: Trace) -> "Findings":
        """As much as a trace says, for a query that has no findings of its own: the boxes, but not their outlines."""
        found = cls(program=trace.result and trace.result.program)
        for step in trace.steps:
            if isinstance(step, steps.Detect) and step.detector != steps.CUT:
                traits = None if step.exact else {"complete": True}
                found.searches[step.noun] = _Search(detector=step.detector, labels=step.labels, traits=traits)
        for label in (label for search in found.searches.values() if search.traits for label in search.labels):
            found.finds[label] = [
                _Find(xyxy=each.xyxy, score=each.score) for each in trace.in_play() if each.label == label
            ]
        return found

    def keep_verdicts(self, session: Session, outcome: Outcome) -> None:
        """Keep what the language models and the second look decided, at the end of the first query."""
        pool, plan, choice = session.pool, session.plan, session.choice
        program = plan.question or plan.program
        asked = {step.purpose for step in session.recorder.trace.steps if isinstance(step, steps.Ask)}
        if program and asked & {"compile", "policy"}:
            self.program, self.by = show(program), plan.by
        self.rejected = [Named.of(session, id) for id in sorted(pool.rejected - set(outcome.chosen))]
        if not plan.question and set(outcome.chosen) != set(choice.chosen if choice else ()) and outcome.rung != "none":
            self.preferred = [Named.of(session, id) for id in outcome.chosen]

    def keep(self, session: Session) -> None:
        """Add the nouns that a query was the first to search for, and the masks that it drew."""
        finder, pool = session.finder, session.pool
        heat = {
            step.noun: step.heat
            for step in session.recorder.trace.steps
            if isinstance(step, steps.Detect) and step.heat
        }
        drawn = [id for id in sorted(pool.active) if pool[id].drawn]
        for noun, route in finder.routes.items():
            if noun in self.searches:
                continue
            traits = None if route.detector.traits.complete else asdict(route.detector.traits)
            self.searches[noun] = _Search(
                detector=route.detector.name, labels=route.match.labels, ignored=route.match.ignored, traits=traits,
                warnings=finder.warnings.get(noun, []), heat=heat.get(noun),
            )  # fmt: skip
            for label in route.match.labels.keys() - self.finds.keys() if traits else ():
                redrawn = {id for id in finder.found_as(label) if pool[pool.successor(id)].drawn}
                ids = [id for id in finder.found_as(label) if id not in redrawn]
                self.finds[label] = [
                    _Find.of(pool[id]) for id in ids + [id for id in drawn if pool[id].label in (label, noun)]
                ]
        self.masks |= {key: _Mask.of(patch) for key, patch in session.outliner.memory.items() if key not in self.masks}

    def lend(self, session: Session, *, searching: bool = True) -> None:
        """Let a new session find what is kept here. Unless it is `searching`, any other noun finds nothing."""
        session.finder.router = _Recall(self, session.finder.router, searching)
        session.finder.exhausted |= self.finds.keys()
        session.outliner.memory |= {key: mask.patch() for key, mask in self.masks.items()}


class _Kept(Detector):
    """Stands in for the detector of one search."""

    def __init__(self, search: _Search, finds: dict[str, list[_Find]]) -> None:
        self.name, self.labels, self.traits = search.detector, search.labels, Traits(**search.traits or {})
        self._search, self._finds = search, finds

    def detect(self, picture: Picture, labels: Sequence[str], effort: Effort) -> sv.Detections:
        found = [(label, each) for label in labels for each in self._finds.get(label, ())]
        return candidates.make(
            [each.xyxy for _, each in found],
            [each.score for _, each in found],
            [label for label, _ in found],
            [each.outline.patch() if each.outline else None for _, each in found],
            [each.soundness for _, each in found],
        )

    def heat(self, picture: Picture, label: str) -> Floats | None:
        if (grid := self._search.heat) is None:
            return None
        return np.frombuffer(bytes.fromhex(grid.cells), np.uint8).reshape(-1, grid.columns) / 255


class _Recall:
    """A router that answers from findings, and hands the rest to the real one."""

    def __init__(self, findings: Findings, real: Router, searching: bool) -> None:
        self._findings, self._real, self._searching = findings, real, searching

    def route(self, noun: str, picture: Picture) -> Route:
        search = self._findings.searches.get(noun)
        if search is None and not self._searching:
            search = _Search(detector="the earlier search", labels={}, traits={"complete": True})
        if search is None or search.traits is None:
            route = self._real.route(noun, picture)
            if search and route.detector.name != search.detector:
                warn(f'"{noun}" came from {search.detector} at first, but now from {route.detector.name}.')
            return route
        for sentence in search.warnings:
            warn(sentence)
        return Route(_Kept(search, self._findings.finds), Match(dict(search.labels), search.ignored))

    def detect(self, detector: Detector, picture: Picture, labels: Sequence[str], effort: Effort) -> sv.Detections:
        if isinstance(detector, _Kept):
            return detector.detect(picture, labels, effort)
        return self._real.detect(detector, picture, labels, effort)
