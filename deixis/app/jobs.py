"""The queue. One thread runs the models, a query at a time, and another writes the files of those that are answered."""

import contextlib
import logging
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any, TypeAlias, TypeVar

from deixis import notices, progress
from deixis.app.answering.screen import Screen
from deixis.app.wording import told
from deixis.app.workspace.folder import Unknown, WorkFolder
from deixis.app.workspace.records import Query
from deixis.config.options import as_control
from deixis.errors import DeixisError, InputError
from deixis.trace.recorder import Listener
from deixis.trace.steps import Step
from deixis.trace.stored import Answer

_INTERRUPTED = "The server was stopped before this query ended; ask it again."
Given = TypeVar("Given")


class Busy(DeixisError):
    """The queue is full."""


class _Stopped(BaseException):
    """Unwinds a query that was cancelled. It is no `Exception`, so that nothing takes it for a model's fault."""


@dataclass(frozen=True)
class Shown:
    """An answer whose files are not written yet.

    Attributes:
        keep: Keeps its verdicts. That is done before anyone sees the answer, and not at all if it was cancelled.
        save: Writes its files.
    """

    answer: Answer
    screen: Screen
    keep: Callable[[], None]
    save: Callable[[], None]


Work: TypeAlias = Callable[[Query, Listener], Shown]


@dataclass
class QueuedQuery:
    """A query that waits, runs, or is `shown` while its files are written."""

    query: Query
    doing: str = ""
    deleted: bool = False
    shown: Shown | None = None
    ended: Future[None] = field(default_factory=Future)


class Jobs:
    """At most `places` queries run or wait. One that has its answer takes no place."""

    def __init__(self, folder: WorkFolder, places: int) -> None:
        self._folder, self._places = folder, threading.BoundedSemaphore(places)
        self._worker, self._writer = ThreadPoolExecutor(1), ThreadPoolExecutor(1)
        self._jobs: dict[str, QueuedQuery] = {}
        self.changing = threading.RLock()  # Held while a query's state changes, or its folder goes.

    def close(self) -> None:
        """Drop what waits, stop the running query at its next step, and write the files of those with answers."""
        with self.changing:
            for job in [job for job in self._jobs.values() if not job.shown]:
                self._end(job, "failed", InputError(_INTERRUPTED))
        self._worker.shutdown(wait=False, cancel_futures=True)
        self._writer.shutdown()

    def get(self, id: str) -> QueuedQuery | None:
        """A query's job, unless that has ended."""
        return self._jobs.get(id)

    def query(self, id: str) -> Query:
        """A query as it is now."""
        with self.changing:
            if job := self._jobs.get(id):
                return job.query.model_copy()
            if (query := self._folder.recorded_query(id)) is None:
                raise Unknown("There is no such query; it may have been deleted. Ask it again.")
        if query.state in ("queued", "running"):
            query.state, query.error, query.message = "failed", _INTERRUPTED, _INTERRUPTED
        return query

    def amend(self, id: str, **changes: Any) -> None:
        """Change a query's record."""
        with self.changing:
            query = self._jobs[id].query if id in self._jobs else self.query(id)
            for name, value in changes.items():
                setattr(query, name, value)
            self._folder.save(query)

    def cancel(self, id: str) -> None:
        """Stop a query that has no answer yet. Its place is free at once."""
        with self.changing:
            if (job := self._jobs.get(id)) and not job.shown:
                self._end(job, "cancelled")

    def remove(self, id: str) -> None:
        """Delete a query's folder. One whose files are being written loses them afterwards."""
        with self.changing:
            if job := self._jobs.get(id):
                job.deleted = True
                self._end(job, "cancelled")
            if job and job.shown:
                self._writer.submit(self._folder.remove, self._folder.query_folder(id))
            else:
                self._folder.remove(self._folder.query_folder(id))

    def settle(self) -> None:
        """Wait until all that was to be written or deleted has been."""
        self._writer.submit(lambda: None).result()

    def later(self, work: Callable[[], object]) -> None:
        """Have the models' thread do something, once the queries before it are answered."""
        self._worker.submit(work)

    def call(self, work: Callable[[], Given]) -> Given:
        """Do something with the models that makes no query, and wait for it."""

        def worded() -> Given:
            with notices.wording(as_control):
                return work()

        self._take_a_place()
        try:
            return self._worker.submit(worded).result()
        finally:
            self._places.release()

    def start(self, query: Query, work: Work) -> tuple[Query, Future[None]]:
        """Queue a query, and return it with what tells when it has ended."""
        self._take_a_place()
        with self.changing:
            self._jobs[query.id] = job = QueuedQuery(query)
            try:
                self._folder.save(query)
            except InputError as error:
                self._end(job, "failed", error)
                raise
            self._worker.submit(self._run, job, work)
            return query.model_copy(), job.ended

    def _take_a_place(self) -> None:
        if not self._places.acquire(blocking=False):
            raise Busy("The server is busy and its queue is full; try again in a few seconds.")

    def _run(self, job: QueuedQuery, work: Work) -> None:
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
            with self.changing:
                go_on()
                query.state = "running"
            with progress.listening(doing), notices.wording(as_control):
                shown = work(query, listen)
            with self.changing:
                go_on()
                shown.keep()
                self._writer.submit(self._write, job, shown)
                query.headline, job.doing, job.shown = shown.answer.headline(), "Saving the files", shown
                self._places.release()
        except _Stopped:
            pass
        except Exception as error:
            self._fail(job, error)
        if job.deleted and not job.shown:  # It may have saved its trace after its folder was deleted.
            self._folder.remove(self._folder.query_folder(query.id))

    def _write(self, job: QueuedQuery, shown: Shown) -> None:
        try:
            if not job.deleted:
                with notices.wording(as_control):
                    shown.save()
        except Exception as error:
            self._fail(job, error)
        else:
            self._end(job, "done")

    def _fail(self, job: QueuedQuery, error: Exception) -> None:
        if not isinstance(error, DeixisError) and not job.deleted:
            logging.getLogger("uvicorn.error").exception("The query %s failed.", job.query.id)
        self._end(job, "failed", error)

    def _end(self, job: QueuedQuery, state: Any, error: Exception | None = None) -> None:
        """The first to end a job decides its state."""
        with self.changing:
            if self._jobs.pop((query := job.query).id, None) is None:
                return
            query.state = state
            if error:
                query.error, query.message = told(error)
            with contextlib.suppress(InputError):  # The disk may be full, and waiters must be told.
                self._folder.save(query)
            if not job.shown:
                self._places.release()
            job.ended.set_result(None)
