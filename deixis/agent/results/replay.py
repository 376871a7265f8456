"""Runs a program on the store that a query saved. Its own program gives its own result again."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import shapely
import supervision as sv

from deixis.agent.dates.router import DatedRouter
from deixis.agent.engine import Engine
from deixis.agent.loop import decide, decide_columns
from deixis.agent.plan import Outcome, Plan
from deixis.agent.results.finishing import finish
from deixis.agent.results.saving import carried_in
from deixis.agent.session import Session
from deixis.arrays import Mask
from deixis.config import Config, without_retired
from deixis.detectors import candidates
from deixis.detectors.change.pair import common_ground, state_on
from deixis.detectors.protocol import BaseDetector, Effort, Route, Traits
from deixis.errors import InputError
from deixis.files import validated
from deixis.imagery.areas import Zone
from deixis.imagery.picture import Picture
from deixis.imagery.rasters.read import read_picture
from deixis.imagery.vectors.polygons import Polygons
from deixis.migrations.stores import store_from_trace
from deixis.models.encoders import Encoders
from deixis.notices import Option, warn
from deixis.objects import saved
from deixis.objects.saved import SavedPlan, SavedStore, SavedZone
from deixis.objects.store import Finds, Store
from deixis.outputs.result import Result
from deixis.program import tree
from deixis.program.load import load_program
from deixis.program.tree import Program
from deixis.trace import steps
from deixis.trace.recorder import Listener
from deixis.trace.stored import Trace, read_stored
from deixis.vocabulary.dates import state_of
from deixis.vocabulary.labels import Match, match

# A trace may come from someone else, so it chooses no command, server or language model.
_KEPT = (
    "selection",
    "segmentation",
    "segmenter",
    "profile",
    "precision",
    "int8",
    "bands",
    "gsd",
    "bbox",
    "cover",
    "change",
    "legend",
    "text",
    "view",
    "outlines",
    "square_corners",
    "always_answer",
)


def replay_config(trace: Trace) -> Config:
    """The trace's geometry and segmenter, with nobody to ask."""
    saved = without_retired(trace.config)[0]
    settings = {name: saved[name] for name in _KEPT if name in saved}
    if saved.get("land_cover") in (None, "examples"):
        settings.pop("legend", None)
    else:
        settings["land_cover"] = saved["land_cover"]
    quiet = {"agent": {"review": 0}, "chat": {"capable": False}}
    return validated(Config, settings | quiet, "The trace's settings")


class _Saved(BaseDetector):
    """Stands in for the detector of some saved classes. Their objects are in the store, so it has none to find."""

    def __init__(self, name: str, traits: Traits, labels: Iterable[str] = (), beyond: Sequence[SavedZone] = ()) -> None:
        self.name, self.traits, self.labels, self._beyond = name, traits, set(labels), beyond

    def detect(self, picture: Picture, labels: Sequence[str], effort: Effort) -> sv.Detections:
        return candidates.make([], [], [])

    def coverage(self, picture: Picture) -> Mask | None:
        return common_ground(picture) if any(map(state_of, self.labels or ())) else None

    def off_picture(self, picture: Picture, labels: Sequence[str], margin: float) -> list[tuple[Any, dict[str, Any]]]:
        return [(shapely.from_wkt(each.wkt), each.columns) for each in self._beyond]


class _SavedRouter(DatedRouter):
    """Sends each noun to its saved classes. Only land cover and regions that were not saved are mapped again."""

    def __init__(self, encoders: Encoders, store: SavedStore, mapped: set[str]) -> None:
        super().__init__(encoders)
        self._saved, self._mapped = store, mapped

    def route(self, noun: str, picture: Picture) -> Route:
        classes, known = self._saved.classes, self._saved.nouns.get(noun)
        classes = {
            label: each for label, each in classes.items() if state_on(picture, label) == state_on(picture, noun)
        }
        if known is None and noun in self._mapped:
            return super().route(noun, picture)
        found = Match(dict(known.labels), known.ignored, known.guess) if known else match(noun, classes)
        if first := next((classes[label] for label in found.labels if label in classes), None):
            alike = {label: each for label, each in classes.items() if each.detector == first.detector}
            labels = {label: fit for label, fit in found.labels.items() if label in alike}
            detector = _Saved(first.detector, first.detector_traits(), alike, known.off_picture if known else ())
            return Route(detector, replace(found, labels=labels))
        if (
            known is None
            and self._config.land_cover
            and (route := super().route(noun, picture)).detector.traits.complete
        ):
            return route
        if known is None:
            warn(f'That query never looked for "{noun}", and a replay detects nothing, so none was found.')
        return Route(_Saved("the earlier search", Traits(complete=known is not None)), Match({}))


def _plan(was: SavedPlan, program: Program | None) -> Plan:
    plan = Plan(by=was.by, rung=was.rung, weakened=was.weakened, unused=was.unused, descriptive=was.descriptive)
    if isinstance(program, tree.QuestionOperator):
        return replace(plan, question=program)
    return replace(plan, program=program, first=program)


class Replay:
    """A query's folder, opened to be run again.

    Args:
        image: Where its image is, if that has moved.
        loaded: Models that are loaded already.
        before: Where its earlier image is, if that has moved.
    """

    def __init__(
        self, folder: Path, image: Path | None = None, loaded: Encoders | None = None, before: Path | None = None
    ) -> None:
        file = folder if folder.is_file() else folder / "trace.json"
        self._folder, self.trace = file.parent, read_stored(file, Trace)
        searches = [step for step in self.trace.steps if isinstance(step, steps.Detect) and step.detector != steps.CUT]
        if not searches:
            raise InputError("That run ended before it detected anything; run the query again instead.")
        if (self._folder / saved.FILE_NAME).is_file():
            self._saved = read_stored(self._folder / saved.FILE_NAME, SavedStore)
        else:
            self._saved = validated(SavedStore, store_from_trace(self.trace.model_dump(mode="json")), str(file))
        mapped = [step for step in searches if step.exact and step.noun not in self._saved.nouns]
        if any(step.detector == "examples" for step in mapped):
            raise InputError("That query did not save its land cover; run it again with ", Option("program"), ".")
        config, warnings = replay_config(self.trace), list(self._saved.lacks)
        encoders = loaded.under(config) if loaded else Encoders.of(config)
        used = self.trace.result and self.trace.result.models.get("segmenter")
        if used and used != (ours := encoders.models.name("segmenter")):
            warnings.append(f"That query's outlines came from {used}. Any that it did not draw come from {ours}.")
        self._engine = Engine(
            encoders, warnings=warnings, aoi=Polygons.from_wkt(self.trace.aoi) if self.trace.aoi else None,
            router=_SavedRouter(encoders, self._saved, {step.noun for step in mapped}), before=self._earlier(before),
        )  # fmt: skip
        self._picture = self._read(image, config)

    def _earlier(self, before: Path | None) -> Path | None:
        saved = self.trace.earlier_source
        if saved is None and before:
            raise InputError("That query had no earlier image; run it again with ", Option("before"), ".")
        if saved is not None and before is None and not (before := Path(saved)).is_file():
            where = Path(saved) if saved else "a known path"
            raise InputError(
                "The earlier image of that query is not at ", where, "; give it with ", Option("before"), "."
            )
        return before

    def _read(self, image: Path | None, config: Config) -> Picture:
        trace = self.trace
        image = image or next(
            (Path(name) for name in (trace.source, trace.image) if name and Path(name).exists()), None
        )
        if image is None:
            where = Path(trace.source) if trace.source else "a known path"
            raise InputError("The image of that query is not at ", where, "; give it with --image.")
        if (picture := read_picture(image, config.bands, config.bbox)).size_wh != trace.size:
            raise InputError(image, " is not the size of that query's image; give the same one with --image.")
        return picture

    def run(self, program: Program | None = None, listener: Listener | None = None, out: Path | None = None) -> Result:
        """The result of a program, or else of the query's own."""
        answer, columns = self.trace.result, self._saved.columns
        own = load_program(answer.program) if answer and answer.program and not columns else None
        if (program := program or own) is None and self._saved.picked is None and not columns:
            raise InputError("The query in ", self._folder, " has no program; give one with ", Option("program"), ".")
        if out:
            self._engine.check_writable(out, self._picture)
        with self._engine.open(self._picture, self.trace.text, listener, failed_in=out) as session:
            self._fill(session, out)
            result = finish(session, self._again(session, own) if program == own else decide(session, program)).result
        if out:
            result.save(out)
        return result

    def _fill(self, session: Session, out: Path | None) -> None:
        store: Store = session.store
        store.carried = [*carried_in(out), *(() if out == self._folder else carried_in(self._folder))]
        for label, each in self._saved.classes.items():
            found = [one.candidate(label, each.detector_traits()) for one in each.objects]
            store.finds[each.detector, label, "normal"] = Finds(
                found, range(len(found)), each.warnings, final=True, searched=each.searched
            )
        if self._saved.zones is not None:
            zones = [Zone(shapely.from_wkt(each.wkt), each.columns) for each in self._saved.zones]
            session.scenes.areas = replace(session.scenes.areas, zones=zones)

    def _again(self, session: Session, program: Program | None) -> Outcome:
        """The query's own outcome, with the doubts that it had about its phrase."""
        if columns := self._saved.columns:
            texts = {name: each.text for name, each in columns.items()}
            session.scenes.areas = replace(session.scenes.areas, columns=texts)
            return decide_columns(session, {n: _plan(each, load_program(each.program)) for n, each in columns.items()})
        session.resume(_plan(self._saved.plan, program))
        answer = self.trace.result
        if self._saved.picked is None or answer is None:
            outcome = decide(session)
            return replace(outcome, estimate=answer.estimate) if answer else outcome
        picked = [each.candidate(label, Traits()) for label, each in self._saved.picked]
        warn("That query's answer was not chosen by its program, so it was taken as it was saved.")
        return Outcome(
            "direct", tuple(session.finder.add(picked, session.text, "the earlier query")), answer.confidence
        )
