"""`deixis.open`: the table of actions as the methods of one open picture."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, Self, TypeAlias

import numpy as np
import supervision as sv
from PIL import Image
from pydantic import ValidationError

from deixis import grammar, notices, progress
from deixis.agent.actions import ACTIONS
from deixis.agent.actions.desk import Action, Desk, Observation
from deixis.agent.actions.reviewing import estimate_at
from deixis.agent.loop import decide
from deixis.agent.plan import Outcome
from deixis.agent.results.finishing import finish
from deixis.agent.results.saving import carried_in
from deixis.api.engines import engine_for, one_at_a_time
from deixis.api.keywords import as_path, as_program, wrong_type
from deixis.api.selected import Selected
from deixis.config.forms import File, is_list
from deixis.errors import InputError, one_line
from deixis.imagery.rasters.read import ImageSource
from deixis.outputs.detections import as_detections
from deixis.outputs.result import Result
from deixis.program.text import show
from deixis.review.sheet import Sheet
from deixis.trace.steps import Step

Marks: TypeAlias = int | Iterable[int] | sv.Detections
Points: TypeAlias = Sequence[Sequence[float]]
_BY_HAND = "chosen by hand"  # The text of a query that has had no phrase or program yet.


class ImageSession:
    """One open picture, with all that has been found and judged in it. `deixis.open` makes one.

    Each candidate has a mark, which is the number that `show_marks` draws beside it and that the other methods take.
    Places are in the pixels of the whole image.
    """

    def __init__(self, image: ImageSource, *, out: File | None = None, **options: Any) -> None:
        self._out = None if out is None else as_path("out", out)
        self._engine, self._closed, self._seen = engine_for(options), False, Observation("")
        with one_at_a_time:
            if self._out:
                self._engine.check_writable(self._out, image)
            with self._engine.open(image, _BY_HAND, _report) as query:
                self._desk, self._reading_warnings = Desk.in_file_pixels(query, "hand"), list(query.recorder.warnings)
                query.store.carried = carried_in(self._out)
        query.recorder.pause()

    @property
    def warnings(self) -> list[str]:
        """A sentence for each thing that has been dropped, repaired or guessed in the current query."""
        return list(self._desk.session.recorder.warnings)

    def ask(self, text: str, *, program: str | None = None) -> Result:
        """Answer a phrase or a question as `deixis.segment` does, honouring every correction so far.

        This starts a new query, with new marks. The other methods then carry on from where it ended.
        """
        parsed = as_program(program)
        with self._acting() as old, self._engine.open(old.session.store, text, _report, failed_in=self._out) as query:
            query.recorder.trace.config["bbox"] = old.session.recorder.trace.config["bbox"]
            query.keep_warnings(self._reading_warnings)
            outcome = decide(query, parsed)
            self._desk = replace(Desk.in_file_pixels(query, old.by), outcome=outcome)
            return self._finish(outcome)

    def detect(self, noun: str, *, thorough: bool = False) -> sv.Detections:
        """The candidates for a noun, from left to right, with their marks in `data["mark"]`.

        Args:
            thorough: Lower the detector's bar and look closer. What is then found has new marks.
        """
        grammar.check_phrase(noun)
        return self._detections(self._act("detect", noun=noun, thorough=thorough).ids)

    def execute(self, program: str | None = None, *, text: str | None = None) -> Selected:
        """Run a program over the candidates, and return the marks that it chooses. No judge is asked.

        Args:
            program: A program, or a phrase to compile into one. Without it, the last program runs again.
            text: The phrase that the program stands for, which the trace shows.
        """
        if not isinstance(program, str | None):
            raise wrong_type("program", program, "a program or a phrase, as text")
        return self._selected(self._act("execute", program=program, text=text))

    def show_marks(self, marks: Marks | None = None, *, page: int = 1) -> Image.Image:
        """The picture with numbered boxes on these marks, or else on one page of all. `info["marks"]` lists them."""
        seen = self._act("show_marks", marks=_marks(marks), page=page)
        image = self.picture()
        image.info["marks"] = self._numbers(seen.ids)
        return image

    def zoom(self, mark: int | None = None, *, box: Sequence[float] | None = None) -> Image.Image:
        """A close view of one mark or of any box, with ticks that give the coordinates."""
        self._act("zoom", mark=_mark(mark), box=box)
        return self.picture()

    def picture(self) -> Image.Image:
        """What the last action has to show, such as the masks that an edit or a program gave, close up."""
        with self._acting() as desk:
            return Image.fromarray((self._seen.picture or desk.view_of(()))())

    def reject(self, marks: Marks) -> None:
        """Take candidates out of play, so that no program chooses, counts or refers to them."""
        if listed := _marks(marks):
            self._act("reject", marks=listed)

    def refine(self, box: Sequence[float] | None = None, mark: int | None = None, **drawing: Any) -> int:
        """Give a mark a better outline, or add an object that the detector missed. Return its mark.

        Args:
            box: Left, top, right and bottom.
            drawing: `corners` of a turned box, an exact `polygon`, points to `include` or `exclude`, the number of an
                `outline` that `show_outlines` has shown, and the `noun` of a new object.
        """
        return self._numbers(self._act("refine", box=box, mark=_mark(mark), **drawing).ids)[0]

    def edit(self, *, reject: Marks = (), confirm: Marks = (), draw: Sequence[Mapping[str, Any]] = ()) -> list[int]:
        """Make many corrections at once. Each drawing has the arguments of `refine`, and its mark is returned."""
        return self._numbers(self._act("edit", reject=_marks(reject), confirm=_marks(confirm), draw=draw).ids)

    def show_outlines(self, mark: int) -> Image.Image:
        """Other outlines for a mark, each with the number that `refine` takes as `outline`."""
        self._act("show_outlines", mark=_mark(mark))
        return self.picture()

    def paint(self, *, on: Points = (), off: Points = (), noun: str | None = None) -> None:
        """Correct a region, such as water, by points that lie on it and points that do not."""
        self._act("paint", on=on, off=off, noun=noun)

    def absent(self, noun: str | None = None) -> None:
        """Say that the picture shows none of a noun."""
        self._act("absent", noun=noun)

    def undo(self) -> None:
        """Take back the last correction, or the reply to the last sheet."""
        self._act("undo")

    def next_sheet(self) -> Sheet | None:
        """The question that is likeliest to change the current answer, or None if none is worth asking."""
        return self._act("next_sheet").sheet

    def answer_sheet(self, reply: Any) -> Selected:
        """Reply to that sheet as a judge would, and return what the program now chooses."""
        return self._selected(self._act("answer_sheet", reply=getattr(reply, "xyxy", reply)))

    def sample(self, cells: int) -> None:
        """Draw random cells, which `next_sheet` then gives. Once all are answered, `segment` has an `estimate`."""
        self._act("sample", cells=cells)

    def segment(self, marks: Marks | None = None) -> Result:
        """Outline these marks, or else what the program chooses. An empty list says that nothing matches."""
        with self._acting() as desk:
            ids, query = None if marks is None else desk.ids(_marks(marks)), desk.session
            if desk.outcome is None and (query.plan.program or query.plan.question):
                desk.answer()
            if desk.outcome and (ids is None or set(ids) == set(desk.outcome.chosen)):
                return self._finish(replace(desk.outcome, estimate=estimate_at(desk) or desk.outcome.estimate))
            if ids is None:
                raise InputError("Nothing is chosen yet; give some marks, or call execute first.")
            if query.plan.question and query.scenes.areas.zones is not None:
                raise InputError(
                    "Each zone's answer comes from the program; edit the marks, and call segment without any."
                )
            picked = Outcome("direct", tuple(ids), query.confidence(1.0, ids))
            told = "The answer was chosen by hand, and is not what the program gives." if desk.outcome else None
            return self._finish(picked if ids else Outcome("none", reason="nothing was chosen by hand"), told)

    def close(self) -> None:
        """Let go of the picture and the candidates. Results that were returned stay whole."""
        with one_at_a_time:
            if not self._closed:
                self._closed = True
                del self._desk, self._engine, self._seen

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @contextmanager
    def _acting(self) -> Iterator[Desk]:
        """Take a turn with the models, collect warnings, and count only this time as the query's."""
        with one_at_a_time:
            if self._closed:
                raise InputError("This session is closed; open the image again.")
            self._desk.session.recorder.resume()
            try:
                with notices.collecting(self._desk.session.recorder.warnings):
                    yield self._desk
            finally:
                self._desk.session.recorder.pause()

    def _act(self, name: str, **arguments: Any) -> Observation:
        try:
            action = ACTIONS[name].model_validate(_plain(arguments))
        except ValidationError as error:
            raise InputError(f"{name} cannot take that: {one_line(error)}.") from None
        return act(self, action)

    def _finish(self, outcome: Outcome, warning: str | None = None) -> Result:
        """The warnings that this raises belong to the one result, and not to those that the query may give later."""
        query = self._desk.session
        before = len(query.recorder.warnings)
        self._desk.numbered(query.pool.active)
        try:
            if warning:
                notices.warn(warning)
            result = finish(query, outcome).result
        finally:
            del query.recorder.warnings[before:]
        if self._out:
            result.save(self._out)
        return result

    def _numbers(self, ids: Iterable[int]) -> list[int]:
        return [self._desk.session.pool.number(id) for id in ids]

    def _selected(self, seen: Observation) -> Selected:
        query, outcome = self._desk.session, seen.outcome or Outcome("none")
        current = query.plan.question or query.plan.program
        return Selected(
            self._numbers(outcome.chosen), show(current) if current else None, round(outcome.confidence, 4),
            query.recorder.warnings, outcome.answer, outcome.unit,
        )  # fmt: skip

    def _detections(self, ids: Sequence[int]) -> sv.Detections:
        pool, picture = self._desk.session.pool, self._desk.session.picture
        outlines = [outline.moved(*picture.origin) for id in ids if (outline := pool[id].outline)]
        found = as_detections(
            pool.boxes(ids) + picture.origin * 2, [pool[id].score for id in ids], [pool[id].label for id in ids],
            outlines if ids and len(outlines) == len(ids) else None, picture.file_wh,
        )  # fmt: skip
        found.data["mark"] = np.array(self._numbers(ids), int)
        return found


def act(session: ImageSession, action: Action) -> Observation:
    """Take any action of the table, for our own use."""
    with session._acting() as desk:
        session._seen = action.run(desk)
        return session._seen


def desk_of(session: ImageSession) -> Desk:
    """What lies behind a session, for our own use."""
    return session._desk


def _report(step: Step) -> None:
    progress.report(step.summary(), 1, 1)


def _plain(value: Any) -> Any:
    """Arguments with numpy's arrays and numbers as Python's own."""
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, Mapping):
        return {name: _plain(each) for name, each in value.items()}
    return [_plain(each) for each in value] if isinstance(value, list | tuple) else value


def _mark(mark: Any) -> int | None:
    if mark is not None and (not isinstance(mark, int | np.integer) or isinstance(mark, bool)):
        raise wrong_type("A mark", mark, "a number that detect, execute or show_marks gave")
    return None if mark is None else int(mark)


def _marks(marks: Any) -> list[int]:
    if isinstance(marks, sv.Detections) and "mark" in marks.data:
        marks = marks.data["mark"]
    listed = map(_mark, marks if is_list(marks) else [marks])
    return [mark for mark in listed if mark is not None]
