"""Holds the last query's engine, store and desk in memory, so that the next correction to it shows at once."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from deixis import notices
from deixis.agent.actions.desk import Desk
from deixis.agent.actions.editing import UndoAction
from deixis.agent.engine import Engine
from deixis.agent.options import Setup
from deixis.agent.session import Session
from deixis.app.corrections import HAND
from deixis.app.options import applied
from deixis.app.workspace.finds import read_finds
from deixis.app.workspace.folder import WorkFolder
from deixis.app.workspace.layers import LayerFiles
from deixis.app.workspace.ledger import Ledger
from deixis.app.workspace.records import Inquiry, KeptLayer, Query, Upload
from deixis.app.workspace.uploads import Uploads
from deixis.config import Config
from deixis.config.options import as_control
from deixis.errors import as_model_error
from deixis.imagery.labels.boxes import Box
from deixis.imagery.labels.sources import Source, sources_of
from deixis.imagery.rasters.earlier import with_earlier
from deixis.models.chat.capability import compiler_role
from deixis.objects.store import Store
from deixis.objects.verdicts import ImageVerdicts, Verdict
from deixis.trace.recorder import Listener
from deixis.trace.steps import Step


def _unassisted(config: Config) -> Config:
    """The same settings with no language model, since a person is now the judge."""
    chat = config.chat.model_copy(update={"capable": False, "base_url": None})
    agent = config.agent.model_copy(update={"review": 0, "sample": 0})
    return config.model_copy(update={"policy": "scripted", "vlm": None, "compiler": None, "chat": chat, "agent": agent})


def _asks_a_model(engine: Engine) -> bool:
    config = engine.config
    return bool(config.vlm or config.policy == "model" or config.agent.sample or compiler_role(engine.encoders.models))


@dataclass
class _Held:
    """One picture's store.

    Attributes:
        key: All that decides the picture and what the detectors find on it.
        given: The verdicts of the server's `--verdicts` on this image, and `lessons` those on others.
        lines: The first queries whose finds it has.
        inherited: Its finds were read from disk, and may be those of other settings, so no new question uses them.
        passed: By query, the sheets that the person could not tell by then.
    """

    key: object
    store: Store
    bbox: str | None
    given: list[Verdict]
    lessons: list[ImageVerdicts]
    inherited: bool
    lines: set[str] = field(default_factory=set)
    passed: dict[str, frozenset[object]] = field(default_factory=dict)


@dataclass
class Place:
    """A desk for one query.

    Attributes:
        known: The image's verdicts when the work began.
        before: How many verdicts the store then had. Those after them are new.
    """

    desk: Desk
    query: Query
    known: list[Verdict]
    before: int


class Bench:
    """Only `check` may be called from other threads than the queue's."""

    def __init__(self, setup: Setup, folder: WorkFolder, uploads: Uploads, ledger: Ledger) -> None:
        self._setup, self._folder, self._uploads, self._ledger = setup, folder, uploads, ledger
        with notices.wording(as_control):
            self._plain = setup.engine()
        self._engine: tuple[object, Engine] | None = None
        self._held: _Held | None = None
        self._last: Place | None = None
        self._listener: Listener | None = None

    def _engine_for(
        self, image: str, layers: Sequence[KeptLayer], examples: Sequence[Box] = (),
        columns: dict[str, str] | None = None,
    ) -> Engine:  # fmt: skip
        """The server's engine, with an image's layers. Examples take the place of its own boxes and examples."""
        if not (layers or examples or columns):
            return self._plain
        setup, files = replace(self._setup, columns=columns), LayerFiles(self._folder, image)

        def used_as(role: str) -> list[Source]:
            wanted = (each for each in layers if each.role == role)
            return [Source(files.path_of(each), each.noun if role == "layer" else None) for each in wanted]

        setup = replace(setup, layers=[*used_as("layer"), *sources_of(setup.layers, "layers")])
        setup = replace(setup, zones=used_as("zones") or setup.zones, aoi=used_as("aoi") or setup.aoi)
        setup = replace(setup, before=next((each.given for each in used_as("before")), setup.before))
        if examples:
            setup = replace(setup, boxes=None, examples=list(examples))
        return setup.engine(self._plain.encoders)

    def check(self, image: Upload, layers: Sequence[KeptLayer]) -> None:
        """Raise an `InputError` unless an image's files can be read, and any new earlier image can be laid on it."""
        self._engine_for(image.id, layers)
        config, files = self._setup.config, LayerFiles(self._folder, image.id)
        for each in (each for each in layers if each.role == "before" and each not in image.layers):
            with_earlier(self._uploads.examined(image), files.path_of(each), config.bands, config.change)

    def clear(self) -> None:
        """Let go of the picture."""
        self._held = self._last = self._engine = None

    @contextmanager
    def place_for(
        self, query: Query, listener: Listener | None = None, *, assisted: bool = False, saved: bool = True
    ) -> Iterator[Place]:
        """A desk whose store has the image's verdicts. It is the last one again, if that was asked the same.

        Args:
            assisted: Language models may be asked.
            saved: What comes of it may be saved, so that its trace needs pictures.
        """
        last, self._last, self._listener = self._last, None, listener
        request, known = query.request, self._ledger.on(query.request.image)
        image, framing = self._folder.image(request.image), [e for e in request.layers if e.role in ("aoi", "before")]
        key, held = (image.id, request.placed, request.examples, framing), self._held
        if held and (held.key != key or (query.first not in held.lines and (query.searched or held.inherited))):
            held = self._held = None
        if held and last and saved and self._goes_on(last, query, held.given + known):
            lasting = True
            with self._resumed(last.desk, len(held.given + known)):
                yield (place := self._placed(last.desk, query, known, held, last.query))
        else:
            engine = self._engine_of(request)
            lasting = saved and not (assisted and _asks_a_model(engine))
            engine = engine.under(_unassisted(engine.config)) if not assisted and _asks_a_model(engine) else engine
            source = held.store if held else self._folder.path_of(image.model_copy(update={"placed": request.placed}))
            failed_in = self._folder.query_folder(query.id) if listener else None
            with engine.open(source, request.text, self._report, failed_in=failed_in, pictured=saved) as session:
                held = self._held = held or self._hold(key, session, query)
                session.keep_warnings(image.warnings if image.placed == request.placed else [])
                session.recorder.trace.config["bbox"], session.store.verdicts = held.bbox, held.given + known
                yield (place := self._placed(Desk.in_file_pixels(session, HAND), query, known, held, None))
        place.desk.session.recorder.pause()
        held.lines.add(query.first)
        held.passed[query.id] = frozenset(held.store.passed)
        self._last = place if lasting else None

    def _report(self, step: Step) -> None:
        if self._listener:
            self._listener(step)

    def _engine_of(self, request: Inquiry) -> Engine:
        key = request.image, request.layers, request.examples, request.columns
        if self._engine is None or self._engine[0] != key:
            self._engine = key, self._engine_for(*key)
        return self._engine[1].under(applied(self._engine[1].config, request))

    def _hold(self, key: object, session: Session, query: Query) -> _Held:
        store, inherited = session.store, bool(query.searched)
        if inherited:
            store.finds |= read_finds(self._folder.query_folder(query.first), store.picture.origin)
        bbox = session.recorder.trace.config["bbox"]
        return _Held(key, store, bbox, list(store.verdicts), list(store.elsewhere), inherited)

    @staticmethod
    def _goes_on(last: Place, query: Query, verdicts: list[Verdict]) -> bool:
        """Whether the last desk serves, once it has undone any turns that have been taken back since."""
        ours = last.desk.session.store.verdicts
        if last.query.first != query.first or not last.query.request.asks_as(query.request):
            return False
        edge = ours[max(len(verdicts) - 1, 0) : len(verdicts) + 1] if verdicts else []
        return ours[: len(verdicts)] == verdicts and (len(edge) < 2 or edge[0].turn != edge[1].turn)

    @staticmethod
    @contextmanager
    def _resumed(desk: Desk, verdicts: int) -> Iterator[None]:
        desk.session.recorder.resume()
        try:
            with notices.collecting(desk.session.recorder.warnings):
                while len(desk.session.store.verdicts) > verdicts:
                    UndoAction().run(desk)
                yield
        except RuntimeError as error:
            raise as_model_error(error) from None

    def _placed(self, desk: Desk, query: Query, known: list[Verdict], held: _Held, last: Query | None) -> Place:
        store = held.store
        others = [each for each in self._ledger.all_but(query.request.image) if not each.image.is_same(store.image)]
        store.elsewhere = held.lessons + others
        if last is None or last.id not in (query.id, query.parent):
            store.passed = set(held.passed.get(query.id, held.passed.get(query.parent or "", store.passed)))
            desk.sheet = desk.survey = None
        return Place(desk, query, known, len(store.verdicts))
