"""What the server does with queries, apart from HTTP."""

import contextlib
from concurrent.futures import Future
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

from deixis import notices
from deixis.agent.options import Setup
from deixis.agent.questions.columns import as_text
from deixis.app.answering import answerer
from deixis.app.answering.answerer import Answered, Change
from deixis.app.answering.bench import Bench
from deixis.app.answering.screen import SCREEN, Screen
from deixis.app.answering.sheets import SAMPLE, SampleSoFar, SheetReply, Sheets, reply_to_sheet, whole_sample
from deixis.app.corrections import PageCorrection, Threshold, take
from deixis.app.images import Images
from deixis.app.jobs import Jobs, Shown
from deixis.app.workspace.finds import add_finds
from deixis.app.workspace.folder import Unknown, WorkFolder, new_id
from deixis.app.workspace.ledger import Ledger
from deixis.app.workspace.records import WITHOUT_FOLDERS, Inquiry, Query
from deixis.app.workspace.upgrade import upgrade
from deixis.app.workspace.uploads import Uploads
from deixis.errors import InputError
from deixis.grammar import check_phrase
from deixis.imagery.picture import Picture
from deixis.imagery.rasters.confinement import confine
from deixis.imagery.rasters.read import read_picture
from deixis.notices import Option
from deixis.outputs.folder import OUR_FILES, replace_files
from deixis.program.load import load_program
from deixis.program.text import show
from deixis.trace.recorder import Listener
from deixis.trace.stored import Answer, read_stored

Started: TypeAlias = tuple[Query, Future[None] | None]
"""A query, and if it is a new one, what tells when it has ended."""
_INNER = {"format_version", "request", "update", "turns", "honoured", "searched", "compiled"}


class Service:
    """Everything that it writes is under `folder`."""

    def __init__(self, setup: Setup, folder: Path, queue: int) -> None:
        for name, given in (("bbox", setup.config.bbox), ("columns", setup.columns)):
            if given:
                raise InputError(Option(name), " belongs to one query; leave it out when serving.")
        confine(folder / "images")
        self.folder = WorkFolder(folder)
        self.uploads, self.ledger = Uploads(self.folder, setup.config.bands), Ledger(self.folder)
        self._bench = Bench(setup, self.folder, self.uploads, self.ledger)
        self.images = Images(self.folder, self.uploads, self.ledger, self._bench)
        self._jobs, self._sheets, self._bands = Jobs(self.folder, queue), Sheets(self._bench), setup.config.bands
        self.query, self.close = self._jobs.query, self._jobs.close
        upgrade(self.folder, self.uploads, self.ledger)

    def queries(self, image: str | None = None) -> list[Query]:
        """Every query and edit, or those about one image, the newest first."""
        found = []
        for id in list(self.folder.ids("queries")):
            with contextlib.suppress(InputError):
                found.append(self.query(id))
        return sorted((query for query in found if image in (None, query.request.image)), key=lambda q: -q.created)

    def described(self, id: str, query: Query | None = None) -> dict[str, Any]:
        """A query as the API gives it. One of a list, which is given, has no steps, corrections or result."""
        with self._jobs.changing:
            whole, job, query = query is None, self._jobs.get(id), query or self.query(id)
            shown = job and job.shown
        told = query.model_dump(mode="json", exclude=_INNER)
        told |= query.request.model_dump(mode="json", exclude=WITHOUT_FOLDERS)
        folder, done = self.folder.query_folder(id), query.state == "done"
        names = sorted(path.name for path in folder.glob("*") if OUR_FILES.fullmatch(path.name)) if done else []
        told |= {"doing": job.doing if job else "", "files": {name: f"/files/{id}/{name}" for name in names}}
        told["message"] = query.message or query.error
        with contextlib.suppress(InputError):  # A damaged file of verdicts is reported by the next query.
            told["current"] = query.honoured == self.ledger.stamp(query.request.image)
        if not whole:
            return {name: value for name, value in told.items() if name not in ("steps", "corrections")}
        return told | {"result": self._answer(id).model_dump(mode="json") if done or shown else None}

    def screen(self, id: str) -> Screen:
        """What the page draws for a query that has its answer."""
        if (job := self._jobs.get(id)) and job.shown:
            return job.shown.screen
        path = self.folder.query_folder(self._answered(id).id) / SCREEN
        return read_stored(path, Screen) if path.is_file() else Screen.of_answer(self._answer(id))

    def ask(self, request: Inquiry) -> Started:
        """Queue a query. It uses its image's layers and verdicts as they are now."""
        if request.columns:
            if request.text or request.program:
                raise InputError(Option("columns"), " takes the place of a phrase and a program; give only one.")
            request.text = as_text(request.columns)
        check_phrase(request.text)
        request.layers, request.placed = self.images.layers_of(request.image), self.folder.image(request.image).placed
        request.program = show(load_program(request.program)) if request.program else None
        query = Query(id=(id := new_id(request.text, "query")), first=id, request=request, searched={})
        return self._jobs.start(query, self._work)

    def replay(self, id: str, changes: dict[str, Any]) -> Started:
        """Queue an edit with another program or other options. With no change, it takes up later verdicts."""
        query = self._edit_of(parent := self._answered(id), changes)
        query.update = query.request.asks_as(parent.request)
        return self._jobs.start(query, partial(self._work, before=self._answer(id) if query.update else None))

    def correct(self, id: str, correction: PageCorrection) -> Started:
        """Queue an edit that makes one correction."""
        query = self._edit_of(self._answered(id))
        kept = [each for each in query.request.corrections if not type(each) is type(correction) is Threshold]
        query.request.corrections = [*kept, correction]
        return self._change(query, partial(take, correction=correction))

    def preview(self, id: str, changes: dict[str, Any]) -> dict[str, Any]:
        """What an edit would choose."""
        return self._jobs.call(partial(answerer.preview, self._bench, self._edit_of(self._answered(id), changes)))

    def sheet(self, id: str) -> dict[str, Any]:
        """The sheet that is likeliest to change a query's answer, or the next cell of its sample."""
        query = self._answered(id)
        return self._jobs.call(lambda: self._sheets.next(query, self._sample(query)))

    def reply(self, id: str, said: SheetReply) -> Started:
        """Queue the edit that answers a sheet. In a sample, only the last cell makes one."""
        query = self._answered(id)
        if (sample := self._sample(query)) is None:
            return self._change(self._edit_of(query), reply_to_sheet(said))
        sample, last = self._jobs.call(partial(self._sheets.check_cell, query, sample, said))
        if last:
            return self._change(self._edit_of(query), whole_sample(sample))
        self.folder.write(self.folder.query_folder(id) / SAMPLE, sample)
        return query, None

    def sample(self, id: str, cells: int) -> dict[str, Any]:
        """Begin a sample of so many cells, or with none end it, and give the next sheet."""
        query, path = self._answered(id), self.folder.query_folder(id) / SAMPLE
        sample = SampleSoFar(cells=cells, honoured=self.ledger.stamp(query.request.image)) if cells else None
        sheet = self._jobs.call(partial(self._sheets.next, query, sample))
        self.folder.write(path, sample) if sample else path.unlink(missing_ok=True)
        return sheet

    def cancel(self, id: str) -> None:
        """Stop a query if it has no answer yet."""
        self._jobs.cancel(id)

    def undo(self, id: str) -> Started:
        """Take back a cell of the sample, or the edit, or else the last verdicts on the image, whoever gave them."""
        with self._jobs.changing:
            self._jobs.cancel(id)
            query = self.query(id)
            if (sample := self._sample(query)) and sample.replies:
                del sample.replies[-1]
                self.folder.write(self.folder.query_folder(id) / SAMPLE, sample)
                return query, None
            verdicts = self.ledger.on(image := query.request.image)
            if query.parent and not (query.update and verdicts):
                self._take_back(query, query.turns)
                return self.query(query.parent), None
            if not verdicts:
                raise InputError("That query is no edit and its image has no verdicts, so there is nothing to undo.")
            self._answered(id)
            turn = verdicts[-1].turn
            if giver := next((each for each in self.queries(image) if turn in each.turns), None):
                self._take_back(giver, giver.turns if giver.parent else [turn])
            else:
                self.ledger.take_back(image, [turn])
        return self.replay(id, {})

    def delete_query(self, id: str) -> None:
        """Delete a query, and every edit that was made of it. Its verdicts are the image's, and stay."""
        doomed = {self.query(id).id}
        for query in reversed(self.queries()):
            doomed |= {query.id} if query.parent in doomed or query.first == id else set()
        for each in doomed:
            self._jobs.remove(each)
        self._jobs.settle()

    def delete_image(self, id: str) -> None:
        """Delete an image, with its layers, its verdicts and its queries."""
        for query in self.queries(self.folder.image(id).id):
            self._jobs.remove(query.id)
        self._jobs.settle()
        self._jobs.later(self._bench.clear)
        self.uploads.forget()
        self.folder.remove(self.folder.image_folder(id))
        self.ledger.forget(id)

    def _take_back(self, query: Query, turns: list[int]) -> None:
        self.ledger.take_back(query.request.image, turns)
        self._jobs.amend(query.id, undone=bool(query.parent), turns=[each for each in query.turns if each not in turns])

    def _answered(self, id: str) -> Query:
        with self._jobs.changing:
            query, job = self.query(id), self._jobs.get(id)
        if query.state != "done" and not (job and job.shown):
            raise Unknown("No finished query has that id; wait for it, or ask it again.")
        return query

    def _answer(self, id: str) -> Answer:
        if (job := self._jobs.get(id)) and job.shown:
            return job.shown.answer
        return read_stored(self.folder.query_folder(id) / "result.json", Answer)

    def _sample(self, query: Query) -> SampleSoFar | None:
        sample = self.folder.read(self.folder.query_folder(query.id) / SAMPLE, SampleSoFar)
        return sample if sample and sample.honoured == self.ledger.stamp(query.request.image) else None

    def _edit_of(self, parent: Query, changes: dict[str, Any] | None = None) -> Query:
        """To type the first answer's program again is to go back to what the first query asked."""
        request = parent.request.model_copy(update=changes)
        if changes and "program" in changes:
            if request.columns:
                raise InputError("A table with columns has no one program; change its questions, and ask again.")
            request.program = show(load_program(changes["program"]))
            with contextlib.suppress(InputError):  # The first query may have been interrupted.
                if request.program == self._answer(parent.first).program:
                    request.program = self.query(parent.first).request.program
        return Query(
            id=new_id(request.text, "query"), first=parent.first, parent=parent.id, request=request,
            searched=parent.searched, compiled=parent.compiled,
        )  # fmt: skip

    def _change(self, query: Query, change: Change) -> Started:
        return self._jobs.start(query, partial(self._work, change=change, before=self._answer(query.parent or "")))

    def _work(
        self, query: Query, listener: Listener, change: Change | None = None, before: Answer | None = None
    ) -> Shown:
        if query.parent and not change and (same := self._answered_alike(query)):
            query.steps, query.honoured = same.steps, same.honoured
            return Shown(self._answer(same.id), self.screen(same.id), lambda: None, partial(self._copy, same, query))
        answered = answerer.answer(self._bench, query, listener, change, before)

        def keep() -> None:
            query.turns = self.ledger.add(query.request.image, answered.image, answered.verdicts)

        return Shown(answered.done.answer, answered.screen, keep, partial(self._save, query, answered))

    def _answered_alike(self, query: Query) -> Query | None:
        """The first query of a line, if an edit asks the very same again. A model may have had a part in its answer."""
        first = self.query(query.first)
        alike = first.request.asks_as(query.request) and first.honoured == self.ledger.stamp(query.request.image)
        return first if alike and first.state == "done" and not query.update else None

    def _copy(self, earlier: Query, query: Query) -> None:
        source, out = (self.folder.query_folder(each.id) for each in (earlier, query))
        replace_files(
            out, {path.name: path.read_bytes() for path in source.iterdir() if OUR_FILES.fullmatch(path.name)}
        )
        self.folder.write(out / SCREEN, self.screen(earlier.id))

    def _save(self, query: Query, answered: Answered) -> None:
        done, out = answered.done, self.folder.query_folder(query.id)
        if type(done.picture) is not Picture and done.picture.path:  # An open raster serves one thread at a time.
            with notices.collecting(list(done.answer.warnings)):
                picture = read_picture(done.picture.path, self._bands, done.trace.config["bbox"])
            picture.earlier = done.picture.earlier
            done = replace(done, picture=picture)
        if answered.finds:
            add_finds(self.folder, query.first, answered.finds, done.picture.origin)
        done.save(out)
        self.folder.write(out / SCREEN, answered.screen)
