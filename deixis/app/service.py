"""What the local server does, apart from HTTP: keeps uploads, and runs one query at a time."""

import secrets
import threading
from collections import OrderedDict
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from deixis import progress
from deixis.agent.engine import Engine, decide
from deixis.agent.options import Setup
from deixis.agent.replay import replay_engine
from deixis.errors import DeixisError, InputError, described
from deixis.grammar import check_phrase
from deixis.imagery.annotations import Box
from deixis.imagery.labelled import from_boxes
from deixis.imagery.read import read_picture
from deixis.imagery.write import jpeg
from deixis.outputs.result import finished
from deixis.program.load import load_program
from deixis.program.tree import Program
from deixis.trace.stored import Trace, read_stored

_REMEMBERED = 500


class Busy(DeixisError):
    """The queue is full."""


class Unknown(InputError):
    """No upload or query has that id."""


@dataclass
class Query:
    """One request's progress. Only the worker changes it, and `state` last of all."""

    id: str
    state: str = "queued"
    doing: str = ""
    steps: list[dict[str, Any]] = field(default_factory=list)
    result: dict[str, Any] | None = None
    files: dict[str, str] = field(default_factory=dict)
    error: str | None = None


def new_id() -> str:
    """A name that cannot be guessed."""
    return secrets.token_hex(12)


class Service:
    """Everything that it writes is under `folder`: `images/<id>/` and `queries/<id>/`."""

    def __init__(self, setup: Setup, folder: Path, queue: int) -> None:
        if setup.config.bbox:
            raise InputError("--bbox belongs to one image; leave it out when serving.")
        self.folder, self._engine = folder, setup.engine()
        self._places, self._worker = threading.BoundedSemaphore(queue), ThreadPoolExecutor(1)
        self._queries: OrderedDict[str, Query] = OrderedDict()
        self._closed = False

    def close(self) -> None:
        """Drop what waits, and stop the running query at its next step."""
        self._closed = True
        self._worker.shutdown(wait=False, cancel_futures=True)

    def _submit(self, work: Callable[[], Any]) -> Future[Any]:
        if not self._places.acquire(blocking=False):
            raise Busy("The server is busy and its queue is full; try again in a few seconds.")

        def placed() -> Any:
            try:
                return work()
            finally:
                self._places.release()

        return self._worker.submit(placed)

    def admit(self, upload: Path) -> dict[str, Any]:
        """Check an uploaded file, and make its preview."""
        try:
            picture = read_picture(upload, self._engine.config.bands)
            upload.with_name("preview.jpg").write_bytes(jpeg(picture.pixels, 2048))
        except InputError as error:
            raise InputError(
                str(error).replace(str(upload), "The upload").replace("image The upload", "image")
            ) from None
        placed = bool(picture.georeference and picture.georeference.on_earth)
        return {"id": upload.parent.name, "size": picture.size_wh, "georeferenced": placed}

    def image(self, id: str) -> Path:
        """An upload's file."""
        if not (self.folder / "images" / id / "preview.jpg").is_file():
            raise Unknown("There is no such image; upload it first.")
        return self.folder / "images" / id / "upload"

    def query(self, id: str) -> Query:
        """A recent query."""
        if (query := self._queries.get(id)) is None:
            raise Unknown("There is no such query; ask it again.")
        return query

    def ask(
        self, image: str, text: str, program: str | None, examples: Sequence[Box], gsd: float | None
    ) -> tuple[Query, Future[Any]]:
        """Queue a query. Its examples take the place of any that the server was started with."""
        check_phrase(text)
        path, parsed, ours = self.image(image), load_program(program) if program else None, self._engine

        def engine() -> Engine:
            scaled = ours.under(ours.config.model_copy(update={"gsd": gsd or ours.config.gsd}))
            return Engine(scaled.encoders, None, from_boxes(examples)) if examples else scaled

        return self._start(engine, path, text, parsed)

    def replay(self, id: str, program: str) -> tuple[Query, Future[Any]]:
        """Queue an edited program, on an earlier query's candidates."""
        trace, parsed = self._trace(id), load_program(program)
        return self._start(
            lambda: replay_engine(trace, self._engine.encoders), Path(str(trace.source)), trace.text, parsed
        )

    def select(self, id: str, program: str) -> Future[dict[str, Any]]:
        """What an edited program would choose. Nothing is saved, and only a measurement needs outlines."""
        trace, parsed = self._trace(id), load_program(program)

        def work() -> dict[str, Any]:
            engine = replay_engine(trace, self._engine.encoders)
            with engine.open(str(trace.source), trace.text, pictured=False) as session:
                outcome, pool = decide(session, parsed), session.pool
            ids = [*outcome.chosen, *sorted(pool.active - set(outcome.chosen))]
            listed = [
                {"label": pool[id].label, "xyxy": pool[id].xyxy.tolist(), "chosen": n < len(outcome.chosen)}
                for n, id in enumerate(ids)
            ]
            return {"candidates": listed, "answer": outcome.answer, "unit": outcome.unit, "reason": outcome.reason}

        return self._submit(work)

    def _trace(self, id: str) -> Trace:
        if not (self.folder / "queries" / id / "result.json").is_file():
            raise Unknown("No finished query has that id; wait for it, or ask it again.")
        return read_stored(self.folder / "queries" / id / "trace.json", Trace)

    def _start(
        self, engine: Callable[[], Engine], image: Path, text: str, program: Program | None
    ) -> tuple[Query, Future[Any]]:
        query = Query(new_id())
        out = self.folder / "queries" / query.id

        def doing(task: str, done: int, total: int) -> None:
            if self._closed and done < total:
                raise KeyboardInterrupt
            query.doing = "" if done >= total else task + (f" ({done} of {total})" if total > 1 else "")

        def listen(step: Any) -> None:
            query.steps.append({"kind": step.kind, "summary": step.summary(), "seconds": step.seconds})

        def work() -> None:
            query.state = "running"
            try:
                with progress.listening(doing):
                    result = engine().run(image, text, program, listen, out)
            except Exception as error:
                query.error, query.state = described(error), "failed"
            else:
                query.files = {path.name: f"/files/{query.id}/{path.name}" for path in sorted(out.iterdir())}
                query.result, query.state = finished(result).answer.model_dump(mode="json"), "done"

        future = self._submit(work)
        self._queries[query.id] = query
        while len(self._queries) > _REMEMBERED:
            self._queries.popitem(last=False)
        return query, future
