"""What the local server does, apart from HTTP: it keeps a workspace, and runs one query at a time."""

import contextlib
import logging
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from deixis import progress
from deixis.agent.options import Setup
from deixis.app.advice import advice_for, in_page_terms
from deixis.app.answering import SCREEN, Answerer
from deixis.app.corrections import Correction, Threshold
from deixis.app.screen import Screen
from deixis.app.uploads import Uploads
from deixis.app.workspace import LAYERS, Image, Layer, Query, Request, Unknown, Workspace, file_name, new_id
from deixis.errors import DeixisError, InputError, described
from deixis.grammar import check_phrase
from deixis.imagery.rasters.confinement import confine
from deixis.outputs.folder import OUR_FILES
from deixis.program.load import load_program
from deixis.program.text import show
from deixis.trace.steps import Step
from deixis.trace.stored import Answer, read_stored

_INTERRUPTED = "The server was stopped before this query ended; ask it again."


class Busy(DeixisError):
    """The queue is full."""


class _Stopped(BaseException):
    """Unwinds a query that was cancelled. It is no `Exception`, so that nothing takes it for a model's fault."""


@dataclass
class _Job:
    """A query that waits or runs."""

    query: Query
    doing: str = ""
    deleted: bool = False
    ended: Future[None] = field(default_factory=Future)


class Service:
    """Everything that it writes is under `folder`."""

    def __init__(self, setup: Setup, folder: Path, queue: int) -> None:
        if setup.config.bbox:
            raise InputError("--bbox belongs to one image; leave it out when serving.")
        confine(folder / "images")
        self.folder, self.workspace = folder, Workspace(folder)
        self.uploads = Uploads(self.workspace, setup.config.bands)
        self._answerer = Answerer(setup, self.workspace, self.uploads)
        self._places, self._worker = threading.BoundedSemaphore(queue), ThreadPoolExecutor(1)
        self._jobs: dict[str, _Job] = {}
        self._changing = threading.RLock()  # Held while a query's state changes, or its folder goes.

    def close(self) -> None:
        """Drop what waits, and stop the running query at its next step."""
        for job in list(self._jobs.values()):
            self._end(job, "failed", InputError(_INTERRUPTED))
        self._worker.shutdown(wait=False, cancel_futures=True)

    def images(self) -> list[Image]:
        """Every image, the newest first."""
        return _newest_first(self.uploads.get, list(self.workspace.ids("images")))

    def queries(self, image: str | None = None) -> list[Query]:
        """Every query and edit, or those about one image, the newest first."""
        found = _newest_first(self.query, list(self.workspace.ids("queries")))
        return [query for query in found if image in (None, query.request.image)]

    def query(self, id: str) -> Query:
        """A query as it is now."""
        with self._changing:
            if job := self._jobs.get(id):
                return job.query.model_copy()
            query = self.workspace.query(id)
        if query.state in ("queued", "running"):
            query.state, query.error, query.message = "failed", _INTERRUPTED, _INTERRUPTED
        return query

    def described(self, query: Query, *, whole: bool = True) -> dict[str, Any]:
        """A query as the API gives it. In a list it is not `whole`: it has no steps, corrections or result."""
        job, folder, done = self._jobs.get(query.id), self.workspace.query_folder(query.id), query.state == "done"
        told = query.model_dump(mode="json", exclude={"format_version", "request"}) | query.request.model_dump(
            mode="json"
        )
        names = sorted(path.name for path in folder.glob("*") if OUR_FILES.fullmatch(path.name)) if done else []
        told |= {"doing": job.doing if job else "", "files": {name: f"/files/{query.id}/{name}" for name in names}}
        told["message"] = query.message or (query.error and in_page_terms(query.error))
        if not whole:
            return {name: value for name, value in told.items() if name not in ("steps", "corrections")}
        return told | {"result": self._answer(query).model_dump(mode="json") if done else None}

    def screen(self, id: str) -> Screen:
        """What the page draws for a finished query."""
        query, path = self._finished(id), self.workspace.query_folder(id) / SCREEN
        return read_stored(path, Screen) if path.is_file() else Screen.of_answer(self._answer(query), in_page_terms)

    def use_layers(self, id: str, layers: Sequence[Layer]) -> Image:
        """Say which of an image's vector files its next queries use, and as what. They are read now, to check them."""
        image = self.uploads.get(id)
        for layer in layers:
            if not (self.workspace.image_folder(id) / LAYERS / file_name(layer.file)).is_file():
                raise Unknown(f"{layer.file} has not been uploaded for this image; upload it first.")
        if any(sum(layer.role == role for layer in layers) > 1 for role in ("zones", "aoi")):
            raise InputError("Only one file can give the zones, and one the area of interest; remove the other first.")
        try:
            self._answerer.with_files(id, list(layers), [])
        except InputError as error:
            raise InputError(self.uploads.named(str(error), image)) from None
        image.layers = list(layers)
        self.workspace.save(image)
        return image

    def ask(self, request: Request) -> tuple[Query, Future[None]]:
        """Queue a query. It uses its image's layers as they are now."""
        check_phrase(request.text)
        request.layers = self.uploads.get(request.image).layers
        request.program = show(load_program(request.program)) if request.program else None
        return self._start(Query(id=(id := new_id(request.text, "query")), first=id, request=request))

    def edit(
        self, id: str, changes: dict[str, Any], correction: Correction | None = None
    ) -> tuple[Query, Future[None]]:
        """Queue an edit of a finished query: another program, scale or view, or one more correction."""
        parent = self._finished(id)
        request = self._edited(parent, changes)
        if correction:
            kept = [
                each
                for each in request.corrections
                if not (isinstance(each, Threshold) and isinstance(correction, Threshold))
            ]
            request.corrections = [*kept, correction]
        return self._start(Query(id=new_id(request.text, "query"), first=parent.first, parent=id, request=request))

    def preview(self, id: str, changes: dict[str, Any]) -> Future[dict[str, Any]]:
        """What an edit would choose."""
        parent = self._finished(id)
        request = self._edited(parent, changes)
        self._take_a_place()

        def work() -> dict[str, Any]:
            try:
                return self._answerer.preview(parent.first, request)
            finally:
                self._places.release()

        return self._worker.submit(work)

    def cancel(self, id: str) -> Query:
        """Stop a query if it waits or runs. Its place in the queue is free at once."""
        if job := self._jobs.get(id):
            self._end(job, "cancelled")
        return self.query(id)

    def undo(self, id: str) -> Query:
        """Take an edit back, and return the query that it was made to."""
        if (query := self.cancel(id)).parent is None:
            raise InputError("That query is not an edit, so there is nothing to undo.")
        query.undone = True
        self.workspace.save(query)
        return self.query(query.parent)

    def delete_query(self, id: str) -> None:
        """Delete a query, and every edit that was made of it."""
        doomed = {self.query(id).id}
        for query in reversed(self.queries()):
            doomed |= {query.id} if query.parent in doomed or query.first == id else set()
        for each in doomed:
            self._remove(each)

    def delete_image(self, id: str) -> None:
        """Delete an image, its layers and its queries."""
        for query in self.queries(self.uploads.get(id).id):
            self._remove(query.id)
        self.uploads.forget()
        self.workspace.remove(self.workspace.image_folder(id))

    def _remove(self, id: str) -> None:
        with self._changing:
            if job := self._jobs.get(id):
                job.deleted = True
                self._end(job, "cancelled")
            self.workspace.remove(self.workspace.query_folder(id))

    def _answer(self, query: Query) -> Answer:
        return read_stored(self.workspace.query_folder(query.id) / "result.json", Answer)

    def _finished(self, id: str) -> Query:
        if (query := self.query(id)).state != "done":
            raise Unknown("No finished query has that id; wait for it, or ask it again.")
        return query

    def _edited(self, parent: Query, changes: dict[str, Any]) -> Request:
        """To type the first answer's program again is to go back to what the first query asked."""
        request = parent.request.model_copy(update=changes)
        if "program" in changes:
            first, request.program = self.query(parent.first), show(load_program(changes["program"]))
            if request.program == self._answer(first).program:
                request.program = first.request.program
        return request

    def _take_a_place(self) -> None:
        if not self._places.acquire(blocking=False):
            raise Busy("The server is busy and its queue is full; try again in a few seconds.")

    def _start(self, query: Query) -> tuple[Query, Future[None]]:
        self._take_a_place()
        with self._changing:
            self._jobs[query.id] = job = _Job(query)
            try:
                self.workspace.save(query)
            except InputError as error:
                self._end(job, "failed", error)
                raise
            self._worker.submit(self._work, job)
            return query.model_copy(), job.ended

    def _work(self, job: _Job) -> None:
        query = job.query

        def go_on() -> None:
            if job.ended.done():
                raise _Stopped

        def doing(task: str, done: int, total: int) -> None:
            job.doing = "" if done >= total else task + (f" ({done} of {total})" if total > 1 else "")
            if done < total:
                go_on()

        def listen(step: Step) -> None:
            go_on()
            query.note(step)

        try:
            with self._changing:
                go_on()
                query.state = "running"
            earlier = self.queries(query.request.image) if query.parent else []
            same = [
                each
                for each in earlier
                if (each.first, each.state, each.request) == (query.first, "done", query.request)
            ]
            with progress.listening(doing):
                answer = self._answerer.repeat(same[-1], query) if same else self._answerer.answer(query, listen)
        except _Stopped:
            pass
        except Exception as error:
            if not isinstance(error, DeixisError) and not job.deleted:
                logging.getLogger("uvicorn.error").exception("The query %s failed.", query.id)
            self._end(job, "failed", error)
        else:
            self._end(job, "done", headline=answer.headline())
        if job.deleted:  # It may have saved its files after they were deleted.
            self.workspace.remove(self.workspace.query_folder(query.id))

    def _end(self, job: _Job, state: Any, error: Exception | None = None, headline: str | None = None) -> None:
        """The first to end a job decides its state."""
        with self._changing:
            if self._jobs.pop((query := job.query).id, None) is None:
                return
            query.state, query.headline = state, headline
            with contextlib.suppress(InputError):  # The disk may be full or the image gone, and waiters must be told.
                if error:
                    query.error = described(error)
                    query.message = self.uploads.named(advice_for(error), self.uploads.get(query.request.image))
                self.workspace.save(query)
            self._places.release()
            job.ended.set_result(None)


def _newest_first(read: Callable[[str], Any], ids: Sequence[str]) -> list[Any]:
    """A folder that holds no record, such as that of an upload which is still arriving, is left out."""
    found = []
    for id in ids:
        with contextlib.suppress(InputError):
            found.append(read(id))
    return sorted(found, key=lambda record: -record.created)
