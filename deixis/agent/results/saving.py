"""A query's verdicts and its store as files, and verdicts read back from them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path

import shapely

from deixis.agent.plan import Outcome
from deixis.agent.questions.table import ZonedOutcome
from deixis.agent.session import Session
from deixis.errors import InputError
from deixis.imagery.areas import Zone
from deixis.notices import Option
from deixis.objects import saved, verdicts
from deixis.objects.candidate import Candidate
from deixis.objects.saved import SavedClass, SavedColumn, SavedNoun, SavedObject, SavedPlan, SavedStore, SavedZone
from deixis.objects.verdicts import ImageVerdicts, VerdictFile
from deixis.program.text import show
from deixis.trace.stored import read_stored
from deixis.vocabulary.dates import State


def verdict_files(path: Path) -> list[Path]:
    """A `verdicts.json` itself, that of a query's folder, or those of a run's queries, the oldest first."""
    if path.is_file():
        return [path]
    if not path.is_dir():
        raise InputError("There is no ", path, "; give ", Option("verdicts"), " a query's or a run's folder.")
    files = [each for pattern in ("", "*/") for each in path.glob(pattern + verdicts.FILE_NAME)]
    if not files and not any((path / name).is_file() for name in ("result.json", "run.json")):
        raise InputError(path, " holds no verdicts.json; give ", Option("verdicts"), " a query's or a run's folder.")
    return sorted(files, key=lambda each: (each.stat().st_mtime_ns, each))


def read_verdicts(path: Path) -> list[ImageVerdicts]:
    """The verdicts in those files."""
    return [judged for file in verdict_files(path) for judged in read_stored(file, VerdictFile).images]


def carried_in(folder: Path | None) -> list[ImageVerdicts]:
    """The verdicts that a result would replace if it were saved in a folder."""
    return read_verdicts(file) if folder and (file := folder / verdicts.FILE_NAME).is_file() else []


def stored_files(
    session: Session, outcome: Outcome, states: Mapping[int, State | None]
) -> dict[str, Callable[[], bytes]]:
    """Functions that give each file as things stand now, whatever the session goes on to do."""
    store, files = session.store, {saved.FILE_NAME: _snapshot(session, outcome, states)}
    ours = store.as_file().images if store.verdicts else []
    known = {*store.verdicts, *store.undone}
    carried = [
        each.model_copy(update={"verdicts": [v for v in each.verdicts if v not in known]})
        if each.image.is_same(store.image) else each
        for each in store.carried
    ]  # fmt: skip
    if images := [each for each in (*carried, *ours) if each.verdicts]:
        files[verdicts.FILE_NAME] = lambda: VerdictFile(images=images).model_dump_json(exclude_none=True).encode()
    return files


def _shapes(zones: Sequence[Zone]) -> list[SavedZone]:
    return [SavedZone(wkt=shapely.to_wkt(zone.shape, -1), columns=saved.plain(zone.columns)) for zone in zones]


def _snapshot(session: Session, outcome: Outcome, states: Mapping[int, State | None]) -> Callable[[], bytes]:
    finder, pool, plan, active = session.finder, session.pool, session.plan, session.pool.active
    reread = session.config.land_cover not in (None, "examples")

    def as_it_is(id: int) -> Candidate:
        mask, found = session.outliner.settled(id), replace(pool[id], change=states[id]) if states.get(id) else pool[id]
        return found if mask is None or mask is found.outline else replace(found, mask=mask)

    classes: dict[str, tuple[SavedClass, list[Candidate]]] = {}
    for label, each in finder.classes.items():
        traits = each.detector.traits
        if not (reread and traits.complete and traits.final_outlines and not each.honoured):
            about = SavedClass(
                detector=each.detector.name, traits=asdict(traits), searched=each.is_searched,
                warnings=[told for told in each.finds.warnings if told in session.recorder.warnings],
            )  # fmt: skip
            classes[label] = about, [as_it_is(id) for id in sorted(each.ids.values()) if id in active]
    nouns = {
        noun: SavedNoun(labels=route.match.labels, ignored=route.match.ignored, guess=route.match.guess)
        for noun, route in finder.routes.items()
        if route.match.labels.keys() <= classes.keys()
    }
    picked = [as_it_is(id) for id in outcome.chosen] if outcome.rung == "direct" else None
    zones, texts = session.scenes.areas.zones, session.scenes.areas.columns
    off_picture = session.scenes.read_off_picture()
    plans = outcome.plans if isinstance(outcome, ZonedOutcome) else None
    columns = {
        name: SavedColumn(
            text=texts[name], program=show(asked), **{key: getattr(each, key) for key in SavedPlan.model_fields}
        )
        for name, each in (plans or {}).items()
        if texts and (asked := each.question or each.first)
    }

    def content() -> bytes:
        store = SavedStore(
            format_version=1, columns=columns,
            nouns={
                noun: about.model_copy(update={"off_picture": _shapes(off_picture.get(noun, ()))})
                for noun, about in nouns.items()
            },
            classes={
                label: about.model_copy(update={"objects": list(map(SavedObject.of, objects))})
                for label, (about, objects) in classes.items()
            },
            zones=zones and _shapes(zones),
            plan=SavedPlan.model_validate(plan, from_attributes=True),
            picked=picked and [(each.label, SavedObject.of(each)) for each in picked],
        )  # fmt: skip
        return store.model_dump_json(exclude_defaults=True).encode()

    return content
