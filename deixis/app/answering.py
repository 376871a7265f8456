"""Answers the app's queries into its workspace. Only the worker's thread calls this."""

from dataclasses import replace
from typing import Any

from deixis.agent.compiling import compile_text
from deixis.agent.engine import Engine
from deixis.agent.finishing import finish
from deixis.agent.loop import decide
from deixis.agent.options import Setup
from deixis.agent.plan import Outcome
from deixis.agent.session import Session
from deixis.app.advice import in_page_terms
from deixis.app.corrections import Named, take
from deixis.app.screen import Screen
from deixis.app.uploads import Uploads
from deixis.app.workspace import LAYERS, Layer, Query, Request, Workspace, file_name
from deixis.config import Config
from deixis.imagery.labels.annotations import Box
from deixis.imagery.labels.sources import Source, sources_of
from deixis.notices import warn
from deixis.outputs.folder import OUR_FILES, replace_files
from deixis.outputs.result import finished
from deixis.program.load import load_program
from deixis.program.tree import Program
from deixis.trace.recorder import Listener
from deixis.trace.stored import Answer, read_stored
from deixis.trace.wording import amount

SCREEN = "screen.json"


def unassisted(config: Config) -> Config:
    """The same settings with no language model, since a person is now the judge."""
    chat = config.chat.model_copy(update={"capable": False, "base_url": None})
    return config.model_copy(
        update={"policy": "scripted", "vlm": None, "compiler": None, "always_answer": False, "chat": chat}
    )


def _decided(session: Session, program: Program | None, request: Request) -> Outcome:
    if not request.corrections:
        return decide(session, program)
    session.set_program(program, "user") if program else compile_text(session)
    if current := session.plan.question or session.plan.program:
        session.find_nouns(current)
        take(session, request.corrections)
    return decide(session)


class Answerer:
    """A line of edits shares one set of findings, which lies in the folder of its first query."""

    def __init__(self, setup: Setup, workspace: Workspace, uploads: Uploads) -> None:
        self._setup, self._workspace, self._uploads, self._plain = setup, workspace, uploads, setup.engine()
        self._last: tuple[object, Engine] | None = None

    def with_files(self, image: str, layers: list[Layer], examples: list[Box]) -> Engine:
        """The server's engine, with an image's layers. Examples take the place of its own boxes and examples."""
        if not layers and not examples:
            return self._plain
        setup, folder = self._setup, self._workspace.image_folder(image) / LAYERS

        def used_as(role: str) -> list[Source]:
            wanted = (each for each in layers if each.role == role)
            return [Source(folder / file_name(each.file), each.noun if role == "layer" else None) for each in wanted]

        setup = replace(setup, layers=[*used_as("layer"), *sources_of(setup.layers, "layers")])
        setup = replace(setup, zones=used_as("zones") or setup.zones, aoi=used_as("aoi") or setup.aoi)
        if examples:
            setup = replace(setup, boxes=None, examples=examples)
        return setup.engine(self._plain.encoders)

    def _engine(self, request: Request, *, edited: bool) -> Engine:
        folder = self._workspace.image_folder(request.image) / LAYERS
        key = request.image, request.layers, request.examples, [path.stat().st_mtime_ns for path in folder.glob("*")]
        if self._last is None or self._last[0] != key:
            self._last = key, self.with_files(request.image, request.layers, request.examples)
        config = (engine := self._last[1]).config
        config = config.model_copy(update={"gsd": request.gsd or config.gsd, "view": request.view or config.view})
        return engine.under(unassisted(config) if edited else config)

    def answer(self, query: Query, listener: Listener) -> Answer:
        """Run a query and save its files."""
        request, out, image = (
            query.request,
            self._workspace.query_folder(query.id),
            self._uploads.get(query.request.image),
        )
        edited, program = (
            bool(query.parent or request.corrections),
            load_program(request.program) if request.program else None,
        )
        with self._engine(request, edited=edited).open(
            self._workspace.path_of(image), request.text, listener, failed_in=out
        ) as session:
            outcome = _decided(session, program, request)
            _check_examples(session, request.examples)
            done = finished((record := finish(session, outcome)).result)
            screen = Screen.of(
                session, done, record.outcome.chosen, lambda text: in_page_terms(self._uploads.named(text, image))
            )
        done.save(out)
        self._workspace.write(out / SCREEN, screen)
        return done.answer

    def repeat(self, earlier: Query, query: Query) -> Answer:
        """Give a query the files of an earlier one that asked the very same, so that the answer is the very same."""
        source, out = (self._workspace.query_folder(each.id) for each in (earlier, query))
        ours = (path for path in source.iterdir() if OUR_FILES.fullmatch(path.name) or path.name == SCREEN)
        replace_files(out, {path.name: path.read_bytes() for path in ours})
        query.steps = list(earlier.steps)
        return read_stored(out / "result.json", Answer)

    def preview(self, first: str, request: Request) -> dict[str, Any]:
        """What an edit would choose. Nothing is saved or searched for, and only a measurement needs outlines."""
        program = load_program(request.program) if request.program else None
        path = self._workspace.path_of(self._uploads.get(request.image))
        with self._engine(request, edited=True).open(path, request.text, pictured=False) as session:
            outcome, pool = _decided(session, program, request), session.pool
        ids = [*outcome.chosen, *sorted(pool.active - set(outcome.chosen))]
        return {
            "candidates": [
                Named.of(session, id).model_dump() | {"chosen": n < len(outcome.chosen)} for n, id in enumerate(ids)
            ],
            "answer": outcome.answer,
            "unit": outcome.unit,
            "reason": outcome.reason,
            "headline": None if outcome.answer is None else amount(outcome.answer, outcome.unit),
            "unsearched": [],
        }


def _check_examples(session: Session, examples: list[Box]) -> None:
    """Say so if the example that was drawn last is of nothing that the phrase names."""
    used = {
        part
        for route in session.finder.routes.values()
        for label in route.match.labels
        for part in (label, *label.split(" or "))
    }
    if examples and (label := examples[-1].label) not in used:
        warn(f'Your example of "{label}" played no part, because the phrase does not name that.')
